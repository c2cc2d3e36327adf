//! Puts the provider where `terraform init` and `tofu init` find it without a registry.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

pub const SOURCE_ADDRESS: &str = "terraform.local/local/dataflow";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot tell where your home folder is; name a folder with --dir")]
    NoHome,
    #[error("cannot install into {}: {source}", folder.display())]
    Copy { folder: PathBuf, source: io::Error },
}

/// The mirror that both CLIs search unless their configuration has a `provider_installation` block.
pub fn implied_mirror() -> Result<PathBuf, InstallError> {
    let settings = if cfg!(windows) {
        env::var_os("APPDATA").map(|folder| Path::new(&folder).join("terraform.d"))
    } else {
        env::home_dir().map(|home| home.join(".terraform.d"))
    };
    Ok(settings.ok_or(InstallError::NoHome)?.join("plugins"))
}

/// Copies the running executable into the filesystem mirror at `mirror`, and returns the copy's path.
pub fn install(mirror: &Path) -> Result<PathBuf, InstallError> {
    let mut folder = mirror.to_owned();
    folder.extend(SOURCE_ADDRESS.split('/').chain([VERSION, &platform()]));
    let target = folder.join(format!("{}_v{VERSION}{EXE_SUFFIX}", env!("CARGO_PKG_NAME")));
    match replace_with_running_executable(&folder, &target) {
        Ok(()) => Ok(target),
        Err(source) => Err(InstallError::Copy { folder, source }),
    }
}

/// Renames a finished copy into place, so that a CLI never starts half a file and a running plugin is undisturbed.
fn replace_with_running_executable(folder: &Path, target: &Path) -> io::Result<()> {
    let mut executable = File::open(env::current_exe()?)?;
    fs::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut executable, copy.as_file_mut())?;
    copy.as_file().set_permissions(executable.metadata()?.permissions())?;
    copy.persist(target)?;
    Ok(())
}

/// Mirrors use Go's names for systems and processors.
fn platform() -> String {
    let system = if OS == "macos" { "darwin" } else { OS };
    let processor = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{system}_{processor}")
}

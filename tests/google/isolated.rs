//! Runs a test in a process of its own, because credentials, proxies and trusted roots come from the environment.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::server::{Server, like_google};

const MARK: &str = "DATAFLOW_TEST_ISOLATED";

/// The home folder is empty, and the metadata server and the proxy are the server that `test` is given.
/// Returns everything that was printed or logged, at any level. Inside the new process, it does not return.
pub fn isolated(test: impl AsyncFnOnce(&Server)) -> String {
    if std::env::var_os(MARK).is_some() {
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_ansi(false).init();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let server = Server::start(like_google).await;
            set_env("GCE_METADATA_HOST", server.address.to_string());
            set_env("HTTPS_PROXY", server.url(""));
            test(&server).await;
        });
        println!("{MARK} passed");
        std::process::exit(0);
    }
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    let output = command.env_clear().env(MARK, "1").env("HOME", home.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(printed.contains(&format!("{MARK} passed")), "{printed}");
    printed
}

pub fn set_env(name: &str, value: impl AsRef<OsStr>) {
    assert!(std::env::var_os(MARK).is_some(), "only an isolated test may change its environment");
    // SAFETY: this process runs one test, on one thread.
    unsafe { std::env::set_var(name, value) }
}

/// Writes a file in the isolated test's home folder, and gives its path.
pub fn write(name: &str, content: impl ToString) -> String {
    assert!(std::env::var_os(MARK).is_some(), "only an isolated test has a home folder to write to");
    let path = PathBuf::from(std::env::var_os("HOME").unwrap()).join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content.to_string()).unwrap();
    path.to_str().unwrap().to_owned()
}

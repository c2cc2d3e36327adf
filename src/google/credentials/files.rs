//! Finds and reads the files that hold credentials. No message repeats a setting, which may be a mangled secret.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::google::Secret;

/// A key has a few thousand.
const MAX_FILE_BYTES: usize = 1 << 20;
const DEFAULT_KEY_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// `setting` is the JSON of a credentials file, or its path.
pub fn key(setting: &Secret) -> Result<Value, String> {
    let setting = setting.expose().trim();
    if setting.starts_with('{') {
        return parse_key(setting);
    }
    let unreadable =
        |error: io::Error| format!("`credentials` is neither JSON nor the path of a readable file ({})", error.kind());
    parse_key(&read(&expand_home(setting)).map_err(unreadable)?)
}

/// The file of the application default credentials. `None` leaves the metadata server.
pub fn default_key() -> Result<Option<Value>, String> {
    if let Some(path) = path_in(DEFAULT_KEY_VARIABLE) {
        let unreadable = |error: io::Error| {
            format!("`{DEFAULT_KEY_VARIABLE}` is not the path of a readable file ({})", error.kind())
        };
        return parse_key(&read(&path).map_err(unreadable)?).map(Some);
    }
    let folder = if cfg!(windows) { path_in("APPDATA") } else { path_in("HOME").map(|home| home.join(".config")) };
    let Some(path) = folder.map(|folder| folder.join("gcloud/application_default_credentials.json")) else {
        return Ok(None);
    };
    match read(&path) {
        Ok(json) => parse_key(&json).map(Some),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(format!("{} cannot be read ({})", path.display(), error.kind())),
    }
}

/// `setting` is a token, or the path of a file that holds one.
pub fn access_token(setting: &Secret) -> Result<String, String> {
    let setting = setting.expose().trim();
    let path = expand_home(setting);
    if !(path.is_file() || path.is_absolute() || setting.starts_with('.')) {
        return Ok(setting.to_owned());
    }
    read(&path).map_err(|error| format!("the file that `access_token` names cannot be read ({})", error.kind()))
}

/// The text without the space around it, or the byte order mark that editors on Windows put first.
pub fn read(path: &Path) -> io::Result<String> {
    let mut content = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content)? > MAX_FILE_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let text = String::from_utf8(content).map_err(|_| ErrorKind::InvalidData)?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

fn parse_key(json: &str) -> Result<Value, String> {
    serde_json::from_str(json)
        .map_err(|error| format!("the key is not valid JSON, at line {} column {}", error.line(), error.column()))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.as_encoded_bytes().trim_ascii().is_empty()).map(PathBuf::from)
}

fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

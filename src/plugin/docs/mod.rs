//! Writes the Terraform Registry's reference pages from a provider's schemas and its `examples/` folder.

mod pages;
mod schema_section;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Provider;

/// Every page in these folders is generated. Guides live beside them and are left alone.
const GENERATED_FOLDERS: [&str; 4] = ["resources", "data-sources", "functions", "list-resources"];

#[derive(Debug, thiserror::Error)]
#[error("{}: {source}", path.display())]
pub struct FileError {
    path: PathBuf,
    source: io::Error,
}

/// Each page's text, by its path within the docs folder.
pub struct Reference(BTreeMap<PathBuf, String>);

impl Reference {
    /// `name` is the provider's short name, with which its type names begin.
    pub fn render(name: &str, provider: &impl Provider, examples: &Path) -> Result<Self, FileError> {
        // A mistyped folder would otherwise quietly strip every page of its examples.
        fs::read_dir(examples).map_err(at(examples))?;
        pages::render(name, provider, examples).map(Self)
    }

    /// The pages in `docs` that are missing, differ, or describe something that the provider no longer has.
    pub fn stale_pages(&self, docs: &Path) -> Result<Vec<PathBuf>, FileError> {
        let mut stale = self.leftovers(docs)?;
        for (page, text) in &self.0 {
            let path = docs.join(page);
            if read_if_present(&path)?.as_ref() != Some(text) {
                stale.push(path);
            }
        }
        Ok(stale)
    }

    pub fn write(&self, docs: &Path) -> Result<(), FileError> {
        for path in self.leftovers(docs)? {
            fs::remove_file(&path).map_err(at(&path))?;
        }
        for (page, text) in &self.0 {
            let path = docs.join(page);
            fs::create_dir_all(path.parent().unwrap_or(docs))
                .and_then(|()| fs::write(&path, text))
                .map_err(at(&path))?;
        }
        Ok(())
    }

    fn leftovers(&self, docs: &Path) -> Result<Vec<PathBuf>, FileError> {
        let mut leftovers = Vec::new();
        for folder in GENERATED_FOLDERS {
            let pages = file_names(&docs.join(folder))?.into_iter().filter(|name| name.ends_with(".md"));
            let unwanted = pages.map(|name| Path::new(folder).join(name)).filter(|page| !self.0.contains_key(page));
            leftovers.extend(unwanted.map(|page| docs.join(page)));
        }
        Ok(leftovers)
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> FileError {
    move |source| FileError { path: path.to_owned(), source }
}

fn if_present<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, FileError> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(at(path)),
    }
}

fn read_if_present(path: &Path) -> Result<Option<String>, FileError> {
    if_present(path, fs::read_to_string(path))
}

/// Sorted, and empty for a folder that does not exist.
fn file_names(folder: &Path) -> Result<Vec<String>, FileError> {
    let entries = if_present(folder, fs::read_dir(folder))?.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().map_err(at(folder))?;
    names.sort();
    Ok(names)
}

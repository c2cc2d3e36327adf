//! The generated reference pages.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use terraform_provider_dataflow::plugin::docs::Reference;

use crate::toy::Toy;

fn write(root: &Path, file: &str, text: &str) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn each_kind_of_page_shows_its_schema_and_examples() {
    let (examples, docs) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    for file in [
        "provider/provider.tf",
        "resources/toy_box/resource.tf",
        "resources/toy_box/import.sh",
        "resources/toy_box/import-by-identity.tf",
        "data-sources/toy_shelf/data-source.tf",
        "functions/echo/function.tf",
        "list-resources/toy_box/list-resource.tfquery.hcl",
    ] {
        write(examples.path(), file, &format!("# {file}\n"));
    }

    Reference::render("toy", &Toy::default(), examples.path()).unwrap().write(docs.path()).unwrap();

    let pages = ["index.md", "resources/box.md", "data-sources/shelf.md", "functions/echo.md", "list-resources/box.md"];
    let pages = pages.map(|page| format!("==> {page}\n{}", fs::read_to_string(docs.path().join(page)).unwrap()));
    insta::assert_snapshot!(pages.join("\n"));
}

#[test]
fn edited_and_orphaned_pages_are_stale_and_guides_are_left_alone() {
    let folder = TempDir::new().unwrap();
    let docs = folder.path();
    let reference = Reference::render("toy", &Toy::default(), docs).unwrap();
    reference.write(docs).unwrap();
    for file in ["resources/train.md", "index.md", "guides/playing.md"] {
        write(docs, file, "edited");
    }
    assert_eq!(reference.stale_pages(docs).unwrap(), [docs.join("resources/train.md"), docs.join("index.md")]);

    reference.write(docs).unwrap();

    assert!(reference.stale_pages(docs).unwrap().is_empty());
    assert!(docs.join("guides/playing.md").exists());
}

#[test]
fn a_missing_examples_folder_is_an_error() {
    let error = Reference::render("toy", &Toy::default(), Path::new("no-such-folder")).err().unwrap();
    assert!(error.to_string().starts_with("no-such-folder: "));
}

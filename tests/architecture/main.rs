//! Holds every crate to the tables of layers in `docs/architecture.md`, and keeps them free of
//! import cycles.

mod dependencies;
mod examples;
mod rules;
mod sources;

use std::fs;
use std::path::Path;

use sources::Files;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// Reads the library in a folder. The binaries are crates of their own.
fn read_library(folder: &str) -> Files {
    let root = Path::new(PROJECT).join(folder);

    let mut files = Files::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if name.ends_with(".rs") && !name.starts_with("bin/") {
            files.insert(name.to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    files
}

#[track_caller]
fn assert_layers_hold(folder: &str) {
    let page = fs::read_to_string(Path::new(PROJECT).join("docs/architecture.md")).unwrap();
    let layers = rules::parse_layers(&page, &format!("| Modules in `{folder}`"));

    let breaches = rules::breaches_of_layers(&read_library(folder), &layers);
    assert!(breaches.is_empty(), "in {folder}:\n{}", breaches.join("\n"));
}

#[track_caller]
fn assert_no_cycle(folder: &str) {
    let breaches = rules::breaches_of_acyclicity(&read_library(folder));
    assert!(breaches.is_empty(), "in {folder}:\n{}", breaches.join("\n"));
}

#[test]
fn modules_of_the_validator_use_only_the_rows_below_them() {
    assert_layers_hold("src/");
}

#[test]
fn modules_of_the_instrumenter_use_only_the_rows_below_them() {
    assert_layers_hold("instrument/src/");
}

#[test]
fn modules_of_the_model_use_only_the_rows_below_them() {
    assert_layers_hold("model/src/");
}

#[test]
fn files_of_the_model_and_of_the_sandbox_form_no_import_cycle() {
    assert_no_cycle("model/src/");
    assert_no_cycle("sandbox/src/");
}

#[test]
fn only_the_command_line_knows_of_clap_and_of_colours() {
    for (name, text) in read_library("src/") {
        let is_for_terminals = ["clap", "console", "indicatif"]
            .iter()
            .any(|library| text.contains(&format!("{library}::")));
        assert!(!is_for_terminals || name.starts_with("cli/"), "{name}");
    }
}

#[test]
fn files_of_the_validator_form_no_import_cycle() {
    assert_no_cycle("src/");
}

#[test]
fn files_of_the_instrumenter_form_no_import_cycle() {
    assert_no_cycle("instrument/src/");
}

#[test]
fn every_file_that_the_page_names_exists() {
    let page = fs::read_to_string(Path::new(PROJECT).join("docs/architecture.md")).unwrap();
    let folders = [
        "src/",
        "instrument/",
        "model/",
        "sandbox/",
        "harness/",
        "tests/",
        "docs/",
    ];

    let code_spans = page.split('`').skip(1).step_by(2);
    let paths: Vec<&str> = code_spans
        .filter(|span| folders.iter().any(|folder| span.starts_with(folder)))
        .collect();

    assert!(paths.len() > 20, "{paths:?}");
    for path in paths {
        assert!(Path::new(PROJECT).join(path).exists(), "{path}");
    }
}

//! The list that divides the tests between `make test` and `make test-all` is up to date.

use std::fs;

use crate::fixture::project;

#[test]
fn every_extended_test_exists() {
    let list = fs::read_to_string(project("tests/extended.txt")).unwrap();
    let lines = list.lines().filter(|line| !line.starts_with('#'));

    for test in lines.filter_map(|line| line.split_whitespace().next()) {
        let (file, function) = match test.split_once("::") {
            Some((module, function)) => (format!("tests/e2e/{module}.rs"), function),
            None => ("tests/differential/main.rs".to_owned(), test),
        };

        let source = fs::read_to_string(project(&file)).unwrap();
        let definition = format!("#[test]\nfn {function}()");
        assert!(source.contains(&definition), "{file} lacks {function}");
    }
}

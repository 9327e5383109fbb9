//! The list that divides the tests between `make test` and `make test-all` is up to date.

use std::fs;

use crate::fixture::project;

#[test]
fn every_extended_test_exists() {
    let list = fs::read_to_string(project("tests/extended.txt")).unwrap();
    let lines = list.lines().filter(|line| !line.starts_with('#'));

    for test in lines.filter_map(|line| line.split_whitespace().next()) {
        let (module, function) = match test.rsplit_once("::") {
            Some((module, function)) => (format!("e2e/{}", module.replace("::", "/")), function),
            None => ("differential/main".to_owned(), test),
        };

        let read = |ending| fs::read_to_string(project(&format!("tests/{module}{ending}")));
        let source = read(".rs").or(read("/mod.rs")).unwrap();
        let definition = format!("#[test]\nfn {function}()");
        assert!(source.contains(&definition), "{module} lacks {function}");
    }
}

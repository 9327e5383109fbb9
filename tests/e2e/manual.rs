//! The manual matches the product.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::fixture::{Fixture, SUITECOV, finish, project};

fn files(folder: impl AsRef<Path>, ending: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == ending))
        .collect()
}

fn pages() -> Vec<PathBuf> {
    [
        files(project("docs"), "md"),
        vec![project("README.md").into()],
    ]
    .concat()
}

#[test]
fn every_example_command_works() {
    let texts: Vec<String> = pages()
        .iter()
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    let blocks = |language: &str| -> Vec<&str> {
        texts
            .iter()
            .flat_map(|text| text.split(language).skip(1))
            .map(|rest| rest.split("```").next().unwrap())
            .collect()
    };
    let path = format!(
        "{}:{}",
        Path::new(SUITECOV).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    assert!(blocks("```sh\n").len() > 10);
    blocks("```sh\n").par_iter().for_each(|block| {
        let fixture = Fixture::new();
        fixture
            .tool(
                "cp",
                &format!("-R {} {} .", project("sv-samples"), project("examples")),
            )
            .exits(0);
        finish(fixture.command("sh", "-exc").arg(block).env("PATH", &path)).exits(0);
    });

    let fixture = Fixture::with(crate::fixture::SIGN, &[&[1]]);
    fixture.write("testers.toml", blocks("```toml\n")[0]);
    fixture
        .suitecov("cond run p.c --config testers.toml --testers mine,checker --time 1 -o g.zip")
        .exits(0)
        .says(&["checker  annotate"]);
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        for link in fs::read_to_string(&page)
            .unwrap()
            .split("](")
            .skip(1)
            .filter(|link| !link.starts_with("http"))
        {
            let file = link.split([')', '#']).next().unwrap();
            assert!(
                page.parent().unwrap().join(file).exists(),
                "{}: {file}",
                page.display()
            );
        }
    }
}

#[test]
fn the_librarys_example_validates_a_suite() {
    let example = Path::new(SUITECOV)
        .parent()
        .unwrap()
        .join("examples/validate");
    let fixture = Fixture::with(crate::fixture::SIGN, &[&[1], &[0], &[7]]);
    assert_eq!(
        fixture.tool(example, "p.c s.zip").exits(0).stdout,
        "DONE: 75.0% (3 of 4 goals)\nmissed: 4:3:then\n"
    );
}

//! The manual matches the product.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::fixture::{Fixture, SIGN, SUITECOV, finish, project};

/// The README and the pages in `docs`.
fn pages() -> Vec<PathBuf> {
    let mut pages = vec![PathBuf::from(project("README.md"))];
    for entry in walkdir::WalkDir::new(project("docs")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|ending| ending == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The text of each block of code in a language.
fn code_blocks(page: &Path, language: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let opening = format!("```{language}\n");

    let block = |rest: &str| rest.split("```").next().unwrap().to_owned();
    text.split(&opening).skip(1).map(block).collect()
}

fn binaries() -> &'static Path {
    Path::new(SUITECOV).parent().unwrap()
}

#[test]
fn every_example_command_works() {
    let pages = pages();
    let blocks: Vec<String> = pages
        .iter()
        .flat_map(|page| code_blocks(page, "sh"))
        .collect();
    assert!(blocks.len() > 10);

    let path = format!(
        "{}:{}",
        binaries().display(),
        std::env::var("PATH").unwrap()
    );
    let copy_samples = format!("-R {} {} .", project("sv-samples"), project("examples"));
    blocks.par_iter().for_each(|block| {
        let fixture = Fixture::new();
        fixture.tool("cp", &copy_samples).exits(0);
        finish(fixture.command("sh", "-exc").arg(block).env("PATH", &path)).exits(0);
    });
}

#[test]
fn the_example_of_a_testers_file_works() {
    let page = PathBuf::from(project("docs/generating.md"));
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write("testers.toml", &code_blocks(&page, "toml")[0]);

    let command = "cond run p.c --config testers.toml --testers mine,checker -o g.zip";
    let ran = fixture.suitecov(&format!("{command} --time 600"));
    ran.exits(0).says(&["checker  annotate"]);
}

/// The anchors that GitHub gives the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        let kept = words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.replace(' ', "-")
    };

    let text = fs::read_to_string(page).unwrap();
    text.lines()
        .filter(|line| line.starts_with('#'))
        .map(anchor)
        .collect()
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1);

        for link in links.filter(|link| !link.starts_with("http")) {
            let file = link.split([')', '#']).next().unwrap();
            let target = page.parent().unwrap().join(file);
            assert!(target.exists(), "{}: {file}", page.display());

            if let Some((_, anchor)) = link.split(')').next().unwrap().split_once('#') {
                let target = if file.is_empty() { &page } else { &target };
                let is_there = anchors(target).iter().any(|own| own == anchor);
                assert!(is_there, "{}: {file}#{anchor}", page.display());
            }
        }
    }
}

#[test]
fn the_librarys_example_validates_a_suite() {
    let fixture = Fixture::with(SIGN, &[&[1], &[0], &[7]]);

    let ran = fixture.tool(binaries().join("examples/validate"), "p.c s.zip");
    assert_eq!(
        ran.exits(0).stdout,
        "DONE: 75.0% (3 of 4 goals)\nmissed: 4:3:then\n"
    );
}

//! Many tasks: from `.set` files, task definitions, folders and BenchExec benchmark definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use instrument::Criterion;

use super::definition::{expand, is_definition};
use super::property;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

/// A task definition that was asked for.
#[derive(Debug, Clone)]
pub struct Listed {
    /// Absolute, with its folder free of links.
    pub path: PathBuf,
    pub categories: BTreeSet<String>,
}

#[derive(Default)]
struct Selection(BTreeMap<PathBuf, BTreeSet<String>>);

/// The tasks that some paths name, sorted, each once. A benchmark definition's categories for
/// another criterion than the given one are left out.
pub fn list(paths: &[PathBuf], criterion: Option<&Criterion>) -> Result<Vec<Listed>> {
    let mut selection = Selection::default();
    for path in paths {
        let is_folder = path.metadata().about(path)?.is_dir();
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if is_folder => selection.add(in_folder(path)?, None),
            _ if is_definition(path) => selection.add([path.clone()], None),
            Some("set") => selection.add(
                included_set(path)?,
                path.file_stem().and_then(|stem| stem.to_str()),
            ),
            Some("xml") => selection.add_benchmark(path, criterion)?,
            _ => {
                return Err(Error::input(
                    path,
                    "is not a .set file, a task definition, a benchmark definition or a folder",
                ));
            }
        }
    }
    Ok(selection
        .0
        .into_iter()
        .map(|(path, categories)| Listed { path, categories })
        .collect())
}

/// Witnesses and CI settings are YAML too. A file without `input_files` is passed over unless it
/// looks like a damaged task.
fn in_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    files::walk(folder, &mut |path, is_folder| {
        let is_task = |text: String| {
            let has = |key: &str| {
                text.lines()
                    .any(|line| line.trim_start_matches(['"', '\'', '{']).starts_with(key))
            };
            has("input_files") || has("format_version") || has("properties")
        };
        if !is_folder && is_definition(path) && files::read_text(path).map_or(true, is_task) {
            found.push(path.to_owned());
        }
        true
    })?;
    Ok(found)
}

fn matches(file: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.trim();
    expand(
        files::folder_of(file),
        &shellexpand::full(pattern).unwrap_or(pattern.into()),
    )
}

fn set(path: &Path) -> Result<Vec<PathBuf>> {
    let text = files::read_text(path)?;
    let patterns = text.split(['\n', '\r']).map(str::trim);
    let patterns = patterns
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"));
    Ok(patterns
        .flat_map(|pattern| matches(path, pattern))
        .collect())
}

fn included_set(path: &Path) -> Result<Vec<PathBuf>> {
    Some(set(path)?)
        .filter(|tasks| !tasks.is_empty())
        .ok_or_else(|| Error::input(path, "matches no task"))
}

/// A link keeps its own name, as a suite is found by it.
fn identity(task: &Path) -> PathBuf {
    files::resolved(files::folder_of(task)).join(task.file_name().unwrap_or_default())
}

impl Selection {
    /// Without a category, a task's folder is its category.
    fn add(&mut self, tasks: impl IntoIterator<Item = PathBuf>, category: Option<&str>) {
        for task in tasks.into_iter().map(|task| identity(&task)) {
            let category =
                category.map_or_else(|| files::file_name(files::folder_of(&task)), str::to_owned);
            self.0.entry(task).or_default().insert(category);
        }
    }

    fn add_benchmark(&mut self, path: &Path, criterion: Option<&Criterion>) -> Result<()> {
        let text = files::read_text(path)?;
        let options = roxmltree::ParsingOptions {
            allow_dtd: true,
            ..Default::default()
        };
        let document = roxmltree::Document::parse_with_options(&text, options).about(path)?;
        if !document.root_element().has_tag_name("benchmark") {
            return Err(Error::input(
                path,
                "is not a BenchExec benchmark definition",
            ));
        }
        for category in document
            .descendants()
            .filter(|node| node.has_tag_name("tasks"))
        {
            let property_of = |node: roxmltree::Node| {
                Some(
                    node.children()
                        .find(|child| child.has_tag_name("propertyfile"))?
                        .text()?
                        .to_owned(),
                )
            };
            let own = category
                .ancestors()
                .find_map(property_of)
                .and_then(|pattern| matches(path, &pattern).pop());
            if own
                .zip(criterion)
                .is_some_and(|(own, wanted)| !property::load(&own).is_ok_and(|own| own == *wanted))
            {
                continue;
            }
            let (mut included, mut excluded) = (Vec::new(), Vec::new());
            for rule in category.children() {
                let pattern = rule.text().unwrap_or("");
                match rule.tag_name().name() {
                    "include" => included.extend(matches(path, pattern)),
                    "exclude" => excluded.extend(matches(path, pattern)),
                    kind @ ("includesfile" | "excludesfile") => {
                        let sets = matches(path, pattern);
                        if sets.is_empty() {
                            return Err(Error::input(
                                path,
                                format!(
                                    "<{kind}> names `{}`, which does not exist",
                                    pattern.trim()
                                ),
                            ));
                        }
                        for file in sets {
                            if kind == "includesfile" {
                                included.extend(included_set(&file)?)
                            } else {
                                excluded.extend(set(&file)?)
                            }
                        }
                    }
                    _ => {}
                }
            }
            let excluded: BTreeSet<PathBuf> = excluded.iter().map(|task| identity(task)).collect();
            self.add(
                included
                    .into_iter()
                    .filter(|task| !excluded.contains(&identity(task))),
                category.attribute("name"),
            );
        }
        Ok(())
    }
}

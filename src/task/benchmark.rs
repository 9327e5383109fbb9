//! BenchExec's benchmark definitions, whose `<tasks>` elements group tasks into categories.

use std::path::{Path, PathBuf};

use instrument::Criterion;
use roxmltree::{Document, Node, ParsingOptions};

use super::patterns::{self, Matches};
use super::property;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

/// One `<tasks>` element, with its patterns expanded.
#[derive(Default)]
pub struct Category {
    pub name: Option<String>,
    pub included: Matches,
    pub excluded: Matches,
}

/// Reads the categories of a definition, apart from those for another criterion than the given one.
pub fn categories(path: &Path, criterion: Option<&Criterion>) -> Result<Vec<Category>> {
    let text = files::read_text(path)?;
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let document = Document::parse_with_options(&text, options).about(path)?;
    if !document.root_element().has_tag_name("benchmark") {
        let cause = "is not a BenchExec benchmark definition";
        return Err(Error::input(path, cause));
    }

    document
        .descendants()
        .filter(|node| node.has_tag_name("tasks"))
        .filter(|&tasks| criterion.is_none_or(|wanted| is_for(path, tasks, wanted)))
        .map(|tasks| read_category(path, tasks))
        .collect()
}

/// Whether the nearest `<propertyfile>` states the criterion. A category without one is for all.
fn is_for(path: &Path, tasks: Node, wanted: &Criterion) -> bool {
    let pattern = tasks.ancestors().find_map(|element| {
        let mut children = element.children();
        let child = children.find(|child| child.has_tag_name("propertyfile"))?;
        child.text()
    });

    match pattern.and_then(|pattern| patterns::expand_in(path, pattern).pop()) {
        Some(file) => property::load(&file).is_ok_and(|own| own == *wanted),
        None => true,
    }
}

fn read_category(path: &Path, tasks: Node) -> Result<Category> {
    let mut category = Category {
        name: tasks.attribute("name").map(str::to_owned),
        ..Category::default()
    };

    for rule in tasks.children() {
        let pattern = rule.text().unwrap_or("");
        let line = || rule.document().text_pos_at(rule.range().start).row;
        match rule.tag_name().name() {
            "include" => category.included.add_pattern(path, line(), pattern),
            "exclude" => category.excluded.add_pattern(path, line(), pattern),
            "includesfile" => {
                for set in set_files(path, rule)? {
                    category.included.extend(patterns::read_included_set(&set)?);
                }
            }
            "excludesfile" => {
                for set in set_files(path, rule)? {
                    category.excluded.extend(patterns::read_set(&set)?);
                }
            }
            _ => {}
        }
    }
    Ok(category)
}

/// Returns the `.set` files that an `<includesfile>` or an `<excludesfile>` names.
fn set_files(path: &Path, rule: Node) -> Result<Vec<PathBuf>> {
    let pattern = rule.text().unwrap_or("").trim();
    let sets = patterns::expand_in(path, pattern);

    if sets.is_empty() {
        let element = rule.tag_name().name();
        let cause = format!("<{element}> names `{pattern}`, which does not exist");
        return Err(Error::input(path, cause));
    }
    Ok(sets)
}

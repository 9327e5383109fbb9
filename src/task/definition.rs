//! Task definitions: the YAML files of sv-benchmarks, read as BenchExec reads them.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::DataModel;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a file name or a list of them")]
enum Patterns {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize, Default)]
struct Options {
    language: Option<String>,
    data_model: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task definition with the key input_files")]
struct Document {
    format_version: Option<serde_norway::Value>,
    input_files: Patterns,
    properties: Option<Vec<Property>>,
    options: Option<Options>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Property {
    /// As written, relative to the definition.
    pub property_file: String,
    pub expected_verdict: Option<bool>,
}

#[derive(Debug, Clone)]
pub struct Definition {
    pub path: PathBuf,
    pub text: String,
    pub format_version: Option<serde_norway::Value>,
    pub input_files: Vec<String>,
    pub properties: Vec<Property>,
    pub language: Option<String>,
    pub data_model: Option<DataModel>,
}

pub fn is_definition(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yml") || ending.eq_ignore_ascii_case("yaml")
    })
}

/// The files that a pattern matches, relative to `folder`, sorted.
pub fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let literal = folder.join(pattern);
    if !pattern.contains(['*', '?', '[']) {
        return literal.exists().then_some(literal).into_iter().collect();
    }
    // In BenchExec `**` is no more than `*`.
    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    let pattern = folder.join(pattern.replace("**", "*"));
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    glob::glob_with(&pattern.to_string_lossy(), options)
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

/// The parser's words do not name these characters, which look like spaces.
fn explained(text: &str, cause: serde_norway::Error) -> String {
    let culprit = |(line, number): (&str, u32)| {
        let indentation = &line[..line.len() - line.trim_start().len()];
        let what = if indentation.contains('\t') {
            "a tab"
        } else {
            line.contains('\u{a0}').then_some("a no-break space")?
        };
        Some(format!(
            "; YAML wants plain spaces, and there is {what} at line {number}"
        ))
    };
    format!(
        "{cause}{}",
        text.lines().zip(1..).find_map(culprit).unwrap_or_default()
    )
}

impl Definition {
    pub fn load(path: &Path) -> Result<Definition> {
        let text = files::read_text(path)?;
        let document: Document = serde_norway::from_str(&text)
            .map_err(|cause| explained(&text, cause))
            .about(path)?;
        let options = document.options.unwrap_or_default();
        let data_model = match options
            .data_model
            .as_deref()
            .map(|model| model.trim().to_ascii_uppercase())
            .as_deref()
        {
            None => None,
            Some("ILP32") => Some(DataModel::Ilp32),
            Some("LP64") => Some(DataModel::Lp64),
            Some(other) => {
                return Err(Error::input(
                    path,
                    format!("data_model is `{other}`; expected ILP32 or LP64"),
                ));
            }
        };
        Ok(Definition {
            path: path.to_owned(),
            text,
            format_version: document.format_version,
            input_files: match document.input_files {
                Patterns::One(pattern) => vec![pattern],
                Patterns::Many(patterns) => patterns,
            },
            properties: document.properties.unwrap_or_default(),
            language: options.language,
            data_model,
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// The line, from 1, on which some words first stand outside a comment.
    pub fn line_of(&self, words: &str) -> u32 {
        let position = self.text.lines().position(|line| {
            line.split('#')
                .next()
                .is_some_and(|code| code.contains(words))
        });
        position.map_or(1, |index| index as u32 + 1)
    }

    pub fn is_c(&self) -> bool {
        self.language
            .as_ref()
            .is_none_or(|language| language.trim().eq_ignore_ascii_case("C"))
    }

    pub fn property_file(&self, property: &Property) -> Result<PathBuf> {
        let name = &property.property_file;
        match <[PathBuf; 1]>::try_from(expand(self.folder(), name)) {
            Ok([file]) => Ok(file),
            Err(files) if files.is_empty() => Err(Error::input(
                &self.path,
                format!("property_file names `{name}`, which does not exist"),
            )),
            Err(_) => Err(Error::input(
                &self.path,
                format!("property_file `{name}` matches several files"),
            )),
        }
    }

    /// The one C file of the task.
    pub fn program(&self) -> Result<PathBuf> {
        let wrong = |cause: String| Err(Error::input(&self.path, cause));
        if let Some(language) = self.language.as_ref().filter(|_| !self.is_c()) {
            return wrong(format!("the language is {language}, not C"));
        }
        let mut programs = Vec::new();
        for pattern in &self.input_files {
            let found = expand(self.folder(), pattern);
            if found.is_empty() {
                return wrong(format!(
                    "input_files names `{pattern}`, which does not exist"
                ));
            }
            programs.extend(found);
        }
        match <[PathBuf; 1]>::try_from(programs) {
            Ok([program]) => Ok(program),
            Err(programs) => wrong(format!(
                "input_files names {} files; a task has one",
                programs.len()
            )),
        }
    }
}

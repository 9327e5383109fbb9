//! Tells which generator's suites, and which goal, the runs of another validator were about. A result
//! file has no field for the generator, so its name is looked for in the texts that the file has.

use std::path::Path;

use model::support::files;
use model::task::{GoalName, property};

use super::result_file::{BenchExecRun, ResultHeader};
use crate::commands::batch::entry::Entry;
use crate::commands::batch::plan::Plan;

/// The property of a run, for which the name of its run definition may stand.
pub fn stated_property<'a>(header: &'a ResultHeader, run: &'a BenchExecRun) -> &'a str {
    match run.property.as_str() {
        "" => &header.name,
        property => property,
    }
}

/// The name of the goal of a run, or `None` if its property is none of coverage.
pub fn goal(plan: &Plan, header: &ResultHeader, run: &BenchExecRun) -> Option<GoalName> {
    let stated = stated_property(header, run);
    let mut criteria = property::criteria().into_iter();
    let named = criteria.find(|criterion| {
        stated.contains(property::file_stem(criterion)) || stated == criterion.to_string()
    });

    // Without a property, a validator measures what it is told by its options.
    match (named, &plan.goals[..]) {
        (Some(criterion), _) => Some(GoalName::of(&criterion)),
        (None, [only]) if run.property.is_empty() => Some(*only),
        (None, _) => None,
    }
}

/// The value of the option that names the suite of a run, up to the part that names the task.
pub fn suite_folder<'a>(header: &'a ResultHeader, run: &'a BenchExecRun) -> &'a str {
    let value_in = |options: &'a str| {
        let (_, rest) = options
            .rsplit_once("--test-suite")
            .or(options.rsplit_once("--test_suite"))?;
        rest.trim_start_matches([' ', '=']).split(" -").next()
    };
    let path = value_in(&run.options).or(value_in(&header.options));
    let path = path.unwrap_or_default().trim();

    let task = run.name.rsplit('/').next().unwrap_or_default();
    let task = task.strip_suffix(".yml").unwrap_or(task);
    let mut ends = path.match_indices('/').map(|(slash, _)| slash);
    let names_task = |&slash: &usize| {
        let name = path[slash + 1..].split('/').next().unwrap_or_default();
        let stem = name.trim_end_matches(".zip").trim_end_matches(".yml");
        stem == task || stem == "test-suite" || name.starts_with("${taskdef_")
    };
    &path[..ends.find(names_task).unwrap_or(path.len())]
}

/// Whose suites some runs were about, by the entry's index in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Certain(usize),
    /// The suites are this entry's unless other runs have as good a claim.
    Likely(usize),
    Unknown,
}

/// Finds the owner of the runs of a file that have one folder of suites.
pub fn owner(plan: &Plan, suite_folder: &str, header: &ResultHeader, file: &Path) -> Owner {
    let own_folder = |tool: &String| {
        let folder = plan.folders.get(tool).map_or("", String::as_str);
        files::file_name(Path::new(folder))
    };
    let folders: Vec<String> = plan.entry_names().iter().map(own_folder).collect();

    // The name of a tool does not tell its repetitions apart, and an empty one fits nothing.
    let telling_name = |entry: Entry| match plan.repetitions_of(&entry.tool) {
        1 => entry.tool,
        _ => String::new(),
    };
    let tools: Vec<String> = plan.entries().map(telling_name).collect();

    let by_folder = only_part(&tools, suite_folder).or_else(|| only_part(&folders, suite_folder));
    if let Some(tool) = by_folder {
        return Owner::Certain(tool);
    }

    let file_name = files::file_name(file);
    let texts = [
        suite_folder,
        &header.name,
        &header.benchmark_name,
        &file_name,
        &header.tool,
    ];
    match texts.iter().find_map(|text| only_mention(&tools, text)) {
        Some(tool) if suite_folder.is_empty() => Owner::Certain(tool),
        Some(tool) => Owner::Likely(tool),
        None if tools.len() == 1 => Owner::Likely(0),
        None => Owner::Unknown,
    }
}

/// The index of the one name that is a whole part of a path. The competition puts a dot and a date
/// after it.
fn only_part(names: &[String], path: &str) -> Option<usize> {
    let path = path.to_lowercase();
    let is_part = |name: &str| {
        let name = name.to_lowercase();
        let mut rests = path.split('/').filter_map(|part| part.strip_prefix(&name));
        !name.is_empty() && rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    only_longest(names, is_part)
}

/// The index of the one name that stands in a text as a word.
fn only_mention(names: &[String], text: &str) -> Option<usize> {
    only_longest(names, |name| has_word(text, name))
}

/// The index of the one name that fits. A name within a longer one does not count, so `klee-new`
/// does not also stand for `klee`.
fn only_longest(names: &[String], fits: impl Fn(&str) -> bool) -> Option<usize> {
    let fitting: Vec<usize> = (0..names.len()).filter(|&nth| fits(&names[nth])).collect();
    let is_within = |name: &str, other: &str| other.len() > name.len() && has_word(other, name);
    let is_whole =
        |&nth: &usize| !(fitting.iter()).any(|&other| is_within(&names[nth], &names[other]));

    let mut whole = fitting.iter().copied().filter(is_whole);
    whole.next().filter(|_| whole.next().is_none())
}

/// Whether a word stands in a text, in any letter case, with no letter or digit beside it.
fn has_word(text: &str, word: &str) -> bool {
    let (text, word) = (text.to_lowercase(), word.to_lowercase());

    !word.is_empty()
        && text.match_indices(&word).any(|(start, _)| {
            let (before, after) = (&text[..start], &text[start + word.len()..]);
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_as_a_whole_word_and_alone() {
        let names = ["klee", "KLEEF", "klee-new", "owi"].map(String::from);

        for (text, as_part, as_word) in [
            (
                "../results-verified/klee.2026-01-01.files/run",
                Some(0),
                Some(0),
            ),
            ("validate-kleef", None, Some(1)),
            ("suites/klee-new", Some(2), Some(2)),
            ("klee/owi", None, None),
            ("following", None, None),
        ] {
            assert_eq!(
                (only_part(&names, text), only_mention(&names, text)),
                (as_part, as_word),
                "{text}"
            );
        }
    }

    #[test]
    fn the_name_of_a_task_is_no_part_of_the_folder() {
        let run = BenchExecRun {
            name: "../c/klee.yml".to_owned(),
            ..BenchExecRun::default()
        };

        for options in [
            "--format --test-suite my suites/owi/klee.yml/test-suite.zip --verbose",
            "--test-suite=my suites/owi/${taskdef_name}/test-suite.zip",
            "--test-suite my suites/owi/klee.zip",
        ] {
            let header = ResultHeader {
                options: options.to_owned(),
                ..ResultHeader::default()
            };
            assert_eq!(suite_folder(&header, &run), "my suites/owi");
        }
    }
}

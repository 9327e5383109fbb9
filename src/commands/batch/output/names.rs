//! The names of the files of a batch, and the removal of those that a new plan has no use for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use model::error::Result;
use model::support::files;
use model::task::GoalName;

use crate::commands::batch::entry::Entry;
use crate::commands::batch::journal;
use crate::commands::batch::plan::{Plan, PlannedTask};
use crate::commands::batch::reports::Reports;
use crate::commands::batch::scheme::{GroupLevel, Scheme};
use crate::output::{OutputFolder, Protected, layouts};

pub const AGAINST: &str = "against.csv";
pub const DIFF: &str = "diff.html";
const PLOTS: &str = "plots";
/// The most characters that a name from the user adds to the name of a plot.
const MOST_CHARACTERS: usize = 50;

/// A file that follows from a journal. Tools are given by their indices in the plan, and groups by theirs
/// in the scheme.
pub enum BatchFile {
    Overview,
    Results,
    Scores,
    Causes,
    Statistics,
    Latex,
    Markdown,
    Provenance,
    Timeline,
    BenchExec(Entry, GoalName),
    Quantiles { group: usize },
    OverTime { group: usize },
    Scatter { group: usize, across: usize },
}

/// The one list of what a batch claims, writes, removes and verifies, with paths from the output folder.
pub fn files_of(plan: &Plan, scheme: &Scheme) -> Vec<(PathBuf, BatchFile)> {
    let mut all: Vec<(PathBuf, BatchFile)> = vec![
        ("index.html".into(), BatchFile::Overview),
        ("results.csv".into(), BatchFile::Results),
        ("scores.csv".into(), BatchFile::Scores),
        ("causes.csv".into(), BatchFile::Causes),
        ("statistics.csv".into(), BatchFile::Statistics),
        ("scores.tex".into(), BatchFile::Latex),
        ("scores.md".into(), BatchFile::Markdown),
        ("provenance.json".into(), BatchFile::Provenance),
    ];

    for entry in plan.entries() {
        for &goal in &plan.goals {
            let name = match plan.goals.len() {
                1 => format!("{entry}.results.xml"),
                _ => format!("{entry}.{goal}.results.xml"),
            };
            let path = files::plain_name(&name).into();
            all.push((path, BatchFile::BenchExec(entry.clone(), goal)));
        }
    }

    let mut taken = HashSet::new();
    for (nth, group) in scheme.groups.iter().enumerate().rev() {
        let path = plot_path(&["quantile", &group.label()], &mut taken);
        all.push((path, BatchFile::Quantiles { group: nth }));
    }

    // All pairs of many tools would be hundreds of files, so the first tool meets each other one.
    for (group, own) in scheme.groups.iter().enumerate().rev() {
        let track = match own.level {
            GroupLevel::Category => continue,
            GroupLevel::Track => own.name.as_str(),
            GroupLevel::Overall => "",
        };
        if !plan.testers.is_empty() {
            let path = plot_path(&["time", &own.name], &mut taken);
            all.push((path, BatchFile::OverTime { group }));
        }
        for (across, rival) in plan.tools.iter().enumerate().skip(1) {
            let path = plot_path(&["scatter", &plan.tools[0], rival, track], &mut taken);
            all.push((path, BatchFile::Scatter { group, across }));
        }
    }

    if !plan.testers.is_empty() {
        all.push(("timeline.csv".into(), BatchFile::Timeline));
    }
    all
}

/// A path that LaTeX can take as it is, and that is not yet taken.
fn plot_path(parts: &[&str], taken: &mut HashSet<String>) -> PathBuf {
    let mut words = Vec::new();
    for part in parts {
        let start: String = part.chars().take(MOST_CHARACTERS).collect();
        let own = start.split(|c: char| !c.is_ascii_alphanumeric());
        words.extend(own.filter(|word| !word.is_empty()).map(str::to_owned));
    }

    let stem = words.join("-");
    let mut name = stem.clone();
    for number in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    Path::new(PLOTS).join(format!("{name}.svg"))
}

fn paths(plan: &Plan) -> HashSet<PathBuf> {
    let scheme = Scheme::new(&Vec::from_iter(plan.own_tasks()));
    let files = files_of(plan, &scheme).into_iter();
    files.map(|(path, _)| path).collect()
}

/// Claims the folder of a batch. `compares` says that the folder gets the table of `--against`.
pub fn claim(path: &Path, plan: &Plan, compares: bool, inputs: Protected) -> Result<OutputFolder> {
    let mut names = paths(plan);
    names.extend([plan.shard, None].map(|shard| journal::file_name(shard).into()));
    names.extend(compares.then(|| AGAINST.into()));

    OutputFolder::claim(path, layouts::BATCH, names, inputs)
}

/// Removes the comparisons from a folder whose results have changed.
pub fn remove_comparisons(folder: &OutputFolder) -> Result<()> {
    let update = folder.update();
    update.remove([AGAINST, DIFF]);
    update.commit()
}

/// Removes what the run of an earlier plan has written to a folder, and the run of a new one will not.
/// Nothing else in the folder is touched.
pub fn remove_stale(earlier: &Plan, new: &Plan, folder: &OutputFolder) -> Result<()> {
    let update = folder.update();
    update.remove(paths(earlier).difference(&paths(new)));
    update.commit()?;

    let reports = Reports::in_folder(folder.path());
    let kept_tasks: HashSet<_> = new.tasks.iter().map(PlannedTask::key).collect();
    let kept_entries: HashSet<Entry> = new.entries().collect();
    let entries = Vec::from_iter(earlier.entries());
    for task in earlier.own_tasks() {
        let is_task_kept = kept_tasks.contains(&task.key());
        let is_dropped = |entry: &&Entry| !is_task_kept || !kept_entries.contains(entry);
        let dropped = Vec::from_iter(entries.iter().filter(is_dropped));

        for entry in &dropped {
            reports.remove_with_folders(task, entry)?;
        }
        if !dropped.is_empty() {
            reports.remove_unused_source(&task.name, new)?;
        }
    }
    Ok(())
}

//! Finds the tasks and the suites of a finished batch, which may have been moved or published since.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::context::Context;
use model::error::{Error, Result};
use model::suite::store::{Named, Namesakes};
use model::support::{files, text};
use model::task::selection::{self, Listed};

use crate::commands::batch::entry::Entry;
use crate::commands::batch::plan::Plan;
use crate::commands::batch::supply::{SuiteSource, Supply};
use crate::commands::batch::task_names::TaskNames;

pub struct RecordedInputs {
    pub supplies: Vec<Supply>,
    pub namesakes: Namesakes,
    pub include_folders: Vec<PathBuf>,
}

/// The folders from which a recorded path may start: the working folder, those around the batch, and the
/// one in which the batch ran. The first that has the path counts.
struct Origins(Vec<PathBuf>);

impl Origins {
    fn new(plan: &Plan, batch: &Path) -> Origins {
        let mut folders = vec![PathBuf::new()];
        folders.extend(files::resolved(batch).ancestors().map(Path::to_owned));
        let known = plan.provenance.iter();
        folders.extend(known.flat_map(|known| &known.directory).map(PathBuf::from));
        Origins(folders)
    }

    fn find(&self, recorded: &str, is_it: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        let mut paths = self.0.iter().map(|origin| origin.join(recorded));
        paths.find(|path| is_it(path))
    }
}

impl RecordedInputs {
    /// Also gives each task of the plan its path. `tasks` and `suites` take the place of what was recorded.
    pub fn find(
        plan: &mut Plan,
        batch: &Path,
        tasks: &[PathBuf],
        suites: &[Named],
        context: &Context,
    ) -> Result<RecordedInputs> {
        let origins = Origins::new(plan, batch);
        if tasks.is_empty() {
            place_as_recorded(plan, batch, &origins)?;
        } else {
            place_among(plan, &selection::list(tasks, None, context)?.tasks)?;
        }

        refuse_unknown_tools(plan, suites)?;
        let supply = |entry: Entry| {
            if plan.testers.contains_key(&entry.tool) {
                let source = SuiteSource::Tester(None);
                return Ok(Supply { entry, source });
            }
            let mut given = suites.iter().filter(|named| named.name == entry.tool);
            let named = match given.nth(entry.repetition - 1) {
                Some(named) => named.clone(),
                None => recorded_folder(plan, &entry, batch, &origins)?,
            };
            Supply::in_folder(entry, &named, context)
        };

        let listed = plan.tasks.iter().map(|task| Listed {
            path: task.path.clone(),
            categories: BTreeSet::new(),
        });
        let headers = plan.include_folders.iter();
        Ok(RecordedInputs {
            supplies: plan.entries().map(supply).collect::<Result<_>>()?,
            namesakes: Namesakes::new(&Vec::from_iter(listed)),
            include_folders: headers
                .filter_map(|folder| origins.find(folder, |path| may_be_read(path, batch)))
                .collect(),
        })
    }
}

/// Whether a journal may open a folder of headers to the compilers. The journal is a stranger's, so the folder
/// must lie beside the batch or in the working folder. Others are for the verifier to name with `-I`.
fn may_be_read(folder: &Path, batch: &Path) -> bool {
    let (folder, batch) = (files::resolved(folder), files::resolved(batch));
    let is_visible = |inner: &Path| !inner.iter().any(files::is_hidden);
    let is_within =
        |top: &Path| top.parent().is_some() && folder.strip_prefix(top).is_ok_and(is_visible);

    folder.is_dir()
        && (is_within(files::folder_of(&batch)) || is_within(&files::resolved(Path::new("."))))
}

fn place_as_recorded(plan: &mut Plan, batch: &Path, origins: &Origins) -> Result<()> {
    let Some(recorded) = &plan.task_folder else {
        let cause = "is too old to say where its tasks are; name them with --tasks";
        return Err(Error::input(batch, cause));
    };

    let has_tasks =
        |folder: &Path| (plan.tasks.iter()).any(|task| folder.join(&task.name).is_file());
    let folder = origins.find(recorded, has_tasks).ok_or_else(|| {
        let recorded = text::quoted(recorded);
        let cause = format!("its tasks are no longer in `{recorded}`; name them with --tasks");
        Error::input(batch, cause)
    })?;

    let folder = files::resolved(&Path::new(".").join(folder));
    for task in &mut plan.tasks {
        task.path = folder.join(&task.name);
    }
    Ok(())
}

fn place_among(plan: &mut Plan, listed: &[Listed]) -> Result<()> {
    let planned = Vec::from_iter(&plan.tasks);
    let names = TaskNames::new(&planned);

    let mut paths = vec![None; planned.len()];
    for Listed { path, .. } in listed {
        let name = path.to_string_lossy();
        for task in (plan.goals.iter()).filter_map(|&goal| names.find(goal, &name)) {
            paths[task] = Some(path);
        }
    }

    for (task, path) in plan.tasks.iter_mut().zip(paths) {
        let name = text::quoted(&task.name);
        let absent = || Error::usage(format!("--tasks lacks {name}, which the batch has"));
        task.path = path.ok_or_else(absent)?.clone();
    }
    Ok(())
}

fn refuse_unknown_tools(plan: &Plan, suites: &[Named]) -> Result<()> {
    let has_folder = |entry: &Entry| !plan.testers.contains_key(&entry.tool);
    let with_folders = Vec::from_iter(plan.entries().filter(has_folder));

    for Named { name, .. } in suites {
        let given = suites.iter().filter(|other| other.name == *name).count();
        if given > with_folders.iter().filter(|own| own.tool == *name).count() {
            let entries = Vec::from_iter(with_folders.iter().map(Entry::to_string));
            return Err(Error::usage(format!(
                "--suites has {} for `{}`, but the batch has folders for: {}",
                text::count(given, "folder"),
                text::quoted(name),
                text::some_of(&entries, 30)
            )));
        }
    }
    Ok(())
}

fn recorded_folder(plan: &Plan, entry: &Entry, batch: &Path, origins: &Origins) -> Result<Named> {
    let recorded = plan.folders.get(&entry.to_string());
    let folder = recorded.and_then(|recorded| origins.find(recorded, Path::is_dir));

    let named = folder.map(|folder| Named {
        name: entry.tool.clone(),
        folder,
        is_stated: true,
    });
    named.ok_or_else(|| {
        let place = recorded.map_or(String::new(), |folder| {
            format!(" in `{}`", text::quoted(folder))
        });
        let tool = text::quoted(&entry.tool);
        let cause = format!(
            "the suites of {tool} are not found{place}; name them with --suites {tool}=DIR"
        );
        Error::input(batch, cause)
    })
}

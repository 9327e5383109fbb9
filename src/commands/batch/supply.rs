//! Where the suites of each entry come from.

use std::slice;
use std::sync::Arc;

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::store::{Named, Store};
use model::support::{files, text};

use super::entry::Entry;
use super::plan::Plan;
use super::testers::Experiment;
use crate::commands::cond::Config;
use crate::commands::cond::alone::LoneTester;
use crate::engine::Options;

/// An entry with its suites.
pub struct Supply {
    pub entry: Entry,
    pub source: SuiteSource,
}

pub enum SuiteSource {
    /// A folder that the user has filled.
    Folder(Store),
    /// A tester, which runs with the number of the repetition as its seed. Without one, only the runs
    /// that the output has kept count.
    Tester(Option<Arc<LoneTester>>),
}

impl Supply {
    /// The suites that a folder holds for an entry.
    pub fn in_folder(entry: Entry, named: &Named, context: &Context) -> Result<Supply> {
        let mut stores = Store::open_all(slice::from_ref(named), context)?;
        Ok(Supply {
            entry,
            source: SuiteSource::Folder(stores.remove(0)),
        })
    }
}

/// Adds an entry to the plan for each folder of suites.
pub fn add_folders(plan: &mut Plan, folders: &[Named], context: &Context) -> Result<Vec<Supply>> {
    let mut supplies = Vec::new();

    for (nth, named) in folders.iter().enumerate() {
        for earlier in folders[..nth].iter().filter(|own| own.name == named.name) {
            check_repetition(earlier, named, context)?;
        }

        let entry = plan.add_entry(&named.name)?;
        plan.folders
            .insert(entry.to_string(), named.folder.display().to_string());
        supplies.push(Supply::in_folder(entry, named, context)?);
    }
    Ok(supplies)
}

/// Adds an entry to the plan for each seed of each tester.
pub fn add_testers(
    plan: &mut Plan,
    experiment: &Experiment,
    options: &Options,
    context: &Context,
) -> Result<Vec<Supply>> {
    let config = Config::load(experiment.config, context)?;
    let mut supplies = Vec::new();

    for name in experiment.testers {
        if plan.testers.contains_key(name) {
            continue;
        }
        let tester = Arc::new(LoneTester::new(name, &config, experiment.time, options)?);
        if plan.tools.contains(name) || files::plain_name(name) != *name {
            let name = text::quoted(name);
            return Err(Error::usage(format!(
                "the tester `{name}` needs a name that can be part of a file name, and that --suites does not have"
            )));
        }

        plan.testers.insert(name.clone(), tester.info.clone());
        for _ in 0..experiment.seeds.get() {
            supplies.push(Supply {
                entry: plan.add_entry(name)?,
                source: SuiteSource::Tester(Some(tester.clone())),
            });
        }
    }
    Ok(supplies)
}

/// Fails unless two folders with one name are meant as repetitions. Those of two tools may well both be
/// called `output`.
fn check_repetition(one: &Named, other: &Named, context: &Context) -> Result<()> {
    let name = text::quoted(&one.name);
    if !one.is_stated && !other.is_stated {
        return Err(Error::usage(format!(
            "--suites has the name `{name}` twice; write NAME=DIR for each folder, with one name for \
             the repetitions of a tool"
        )));
    }

    if files::same_file(&one.folder, &other.folder) {
        let folder = text::quoted(&one.folder.to_string_lossy());
        let message =
            format!("{name} has the folder {folder} twice, so its intervals are too narrow");
        context.warn(Code::Usage, message);
    }
    Ok(())
}

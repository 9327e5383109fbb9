//! `suitecov check`: the CI of a benchmark repository.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::Args;
use instrument::Criterion;
use serde_json::json;

use super::arguments::EngineArgs;
use super::{Exit, terminal};
use crate::check::baseline::Baseline;
use crate::check::changes::Changes;
use crate::check::{self, Checked, Checker, render};
use crate::engine::{Engine, Options};
use crate::report::SCHEMA;
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::parallel::lock;
use crate::support::stop::Stop;
use crate::task::selection;

#[derive(Args)]
#[command(mut_arg("goal", |goal| goal.hide(true)), mut_arg("budget", |budget| budget.hide(true)))]
pub struct Check {
    /// Task definitions, .set files, folders or BenchExec benchmark definitions
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Check only the tasks that changed since this git revision
    #[arg(long, value_name = "REV")]
    changed_since: Option<String>,
    /// Replay the suites in this folder; may be repeated
    #[arg(long, value_name = "[NAME=]DIR")]
    suites: Vec<Named>,
    /// Fail where the suites do worse than this file says
    #[arg(long, value_name = "FILE", requires = "suites")]
    baseline: Option<PathBuf>,
    /// Write what the suites achieve to the baseline instead
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Write junit.xml and summary.md to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Check {
    fn load_baseline(&self, given: &[&str]) -> Result<Option<Baseline>> {
        let Some(path) = &self.baseline else {
            return Ok(None);
        };
        let baseline = if self.update_baseline && !path.exists() {
            Baseline::empty(path)
        } else {
            Baseline::load(path)?
        };
        // Such a baseline could never fail.
        let is_unrelated =
            !self.update_baseline && !baseline.names().any(|name| given.contains(&name));
        let other = baseline
            .names()
            .next()
            .filter(|_| is_unrelated)
            .map(str::to_owned);
        match other {
            Some(name) => Err(Error::input(
                path,
                format!("has nothing on the given suites, but on others; try --suites {name}=DIR"),
            )),
            None => Ok(Some(baseline)),
        }
    }

    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (listed, stores) = (
            selection::list(&self.paths, None)?,
            Store::open_all(&self.suites)?,
        );
        if listed.is_empty() {
            return Err(Error::input(&self.paths[0], "holds no task definition"));
        }
        let given: Vec<&str> = stores.iter().map(|store| store.name.as_str()).collect();
        let (baseline, namesakes) = (self.load_baseline(&given)?, Namesakes::new(&listed));
        let mut tasks: Vec<&Path> = listed.iter().map(|task| task.path.as_path()).collect();
        if let Some(revision) = &self.changed_since {
            let changes = Changes::since(revision, &self.paths)?;
            let suite_changed = |task: &Path, store: &Store, criterion: &Criterion| match store
                .find(task, &namesakes, criterion)
            {
                Ok(Some(suite)) => changes.include(suite),
                _ => baseline.as_ref().is_some_and(|baseline| {
                    baseline.has(task, &store.name, &criterion.to_string())
                }),
            };
            tasks.retain(|task| {
                changes.touch(task)
                    || stores.iter().any(|store| {
                        check::criteria()
                            .iter()
                            .any(|criterion| suite_changed(task, store, criterion))
                    })
            });
        }

        let options = Options {
            criterion: Criterion::Branches,
            stop_early: false,
            budget: None,
            ..self.engine.options()?
        };
        let (workers, options) = options.shared_out(tasks.len());
        let engine = Engine::new(options, stop);
        let checker = Checker {
            engine: &engine,
            stores: &stores,
            namesakes: &namesakes,
        };
        let state = Mutex::new((terminal::Progress::new("tasks"), Vec::new()));
        crate::support::parallel::for_each(&tasks, workers, |task| {
            let checked = checker.check(task)?;
            let (bar, all) = &mut *lock(&state);
            all.push(checked);
            bar.update(all.len(), tasks.len(), String::new);
            stop.check()
        })?;
        let mut checked: Vec<Checked> = std::mem::take(&mut lock(&state).1);
        drop(state);
        checked.sort_by(|one, other| one.task.cmp(&other.task));
        engine
            .isolator
            .warnings()
            .iter()
            .for_each(|warning| terminal::warn(warning));

        match baseline {
            Some(baseline) if self.update_baseline => baseline.update(&checked, &given)?,
            Some(baseline) => checked.iter_mut().for_each(|checked| {
                checked
                    .findings
                    .append(&mut baseline.regressions(checked, &given))
            }),
            None => {}
        }
        self.tell(&checked)?;
        Ok(Exit::unless(render::rejected(&checked) > 0))
    }

    fn tell(&self, checked: &[Checked]) -> Result<()> {
        if let Some(folder) = &self.output {
            files::write_with(&folder.join("junit.xml"), |out| render::junit(checked, out))?;
            files::write_with(&folder.join("summary.md"), |out| {
                render::markdown(checked, out)
            })?;
        }
        if self.json {
            let tasks: Vec<_> = checked.iter().map(|checked| json!({ "task": files::shown(&checked.task), "findings": checked.findings })).collect();
            return terminal::print_json(
                &json!({ "schema": SCHEMA, "rejected": render::rejected(checked), "tasks": tasks }),
            );
        }
        terminal::print(|out| {
            checked
                .iter()
                .flat_map(|checked| &checked.findings)
                .try_for_each(|finding| writeln!(out, "{finding}"))?;
            writeln!(out, "{}", render::headline(checked))
        })
    }
}

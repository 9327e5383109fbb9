//! Many tasks against many generators' suites: each task is built once, and nothing is done twice.

pub mod journal;
mod overview;
pub mod plan;
pub mod slurm;
pub mod tables;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use sha2::Digest;

use crate::build::Toolchain;
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine};
use crate::mutation::{Analysis, Schemata};
use crate::suite::Suite;
use crate::suite::store::{Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::parallel::lock;
use crate::support::{files, text};
use crate::task::{Task, includes};
use journal::{Journal, Outcome, Record};
use plan::{Plan, Planned};

pub struct Batch<'a> {
    pub engine: &'a Engine,
    pub plan: &'a Plan,
    pub stores: &'a [Store],
    pub namesakes: &'a Namesakes,
    pub journal: Mutex<Journal>,
}

/// A task that is built only if one of its suites needs replaying.
struct Subject<'a> {
    planned: &'a Planned,
    task: Result<Task>,
    fingerprint: String,
    built: Option<(Built, Vec<String>)>,
    schemata: Option<Result<Schemata>>,
}

impl Batch<'_> {
    /// Tells `progress` of each result, and whether it had to be computed.
    pub fn run(&self, workers: usize, progress: &(dyn Fn(bool) + Sync)) -> Result<()> {
        let tasks: Vec<&Planned> = self.plan.own_tasks().collect();
        crate::support::parallel::for_each(&tasks, workers, |planned| {
            let mut subject = self.subject(planned);
            self.stores
                .iter()
                .try_for_each(|store| self.settle(&mut subject, store).map(progress))
        })?;
        lock(&self.journal).append(&Record::Complete)
    }

    fn subject<'a>(&self, planned: &'a Planned) -> Subject<'a> {
        let task = planned.fault.clone().map_or_else(
            || Task::load(&planned.path, None),
            |fault| Err(Error::Input(fault)),
        );
        let mut digest = sha2::Sha256::new().chain_update(&self.plan.settings);
        digest.update(self.engine.toolchain.fingerprint());
        digest.update(format!(
            "{:?} {:?}",
            Toolchain::limits(),
            self.engine.options.rules
        ));
        digest.update([u8::from(self.plan.mutation)]);
        if let Ok(task) = &task {
            digest.update(format!("{} {}", task.model(), task.file_name()));
            for file in includes::closure(&task.program)
                .iter()
                .filter(|file| file.is_file())
            {
                let _ = files::digest_file(file, &mut digest);
            }
        }
        Subject {
            planned,
            task,
            fingerprint: text::hex(&digest.finalize()[..16]),
            built: None,
            schemata: None,
        }
    }

    fn settle(&self, subject: &mut Subject, store: &Store) -> Result<bool> {
        self.engine.stop.check()?;
        let name = &subject.planned.name;
        let blank = Outcome::new(name, &store.name);
        let found = subject.task.as_ref().map_err(Error::clone).and_then(|_| {
            store.find(
                &subject.planned.path,
                self.namesakes,
                &self.engine.options.criterion,
            )
        });
        let outcome = match found {
            Ok(Some(path)) => match self.replay(subject, path, blank.clone()) {
                Ok(None) => return Ok(false),
                Ok(Some(outcome)) => outcome,
                Err(error) => Outcome {
                    suite: path.display().to_string(),
                    ..blank.failed(&error)
                },
            },
            Ok(None) => blank,
            Err(error) => blank.failed(&error),
        };
        // A result that a signal has cut short is no result.
        self.engine.stop.check()?;
        let mut journal = lock(&self.journal);
        let is_new = journal.outcome(&outcome.task, &outcome.tool)?.as_ref() != Some(&outcome);
        if is_new {
            journal.append(&Record::Result(Box::new(outcome)))?;
        }
        Ok(is_new)
    }

    /// `None` if the journal has the result for these very inputs.
    fn replay(
        &self,
        subject: &mut Subject,
        path: &Path,
        blank: Outcome,
    ) -> Result<Option<Outcome>> {
        let suite = Suite::open(path)?;
        let inputs = format!(
            "{} {} {}",
            subject.fingerprint,
            path.display(),
            suite.digest::<sha2::Sha256>()?
        );
        let mut outcome = Outcome {
            fingerprint: text::sha256(inputs.as_bytes())[..32].to_owned(),
            suite: path.display().to_string(),
            ..blank
        };
        if lock(&self.journal)
            .outcome(&outcome.task, &outcome.tool)?
            .is_some_and(|known| known.fingerprint == outcome.fingerprint)
        {
            return Ok(None);
        }
        let (built, ids) = match &mut subject.built {
            Some(built) => built,
            empty => empty.insert(self.build(subject.task.clone()?, &outcome.task)?),
        };
        let installed = built
            .outcomes
            .iter()
            .filter(|(backend, _)| !built.missing.contains(backend));
        for error in installed.filter_map(|(_, build)| build.as_ref().err()) {
            outcome.doubt(error);
        }
        if let Some(error) = built.failure() {
            return Ok(Some(outcome.failed(&error)));
        }

        let started = Instant::now();
        let budget = self
            .plan
            .budget
            .map(|budget| budget.saturating_mul(built.distinct().count() as u32));
        let (engine, tests) = (
            self.engine.with_budget(budget),
            suite.scan(&self.engine.stop)?,
        );
        let report = engine.measure(built, &tests, &crate::support::observer::Silent)?;
        if let Some(matrix) = report.matrix() {
            let covered = matrix.covered(report.scoring);
            let numbers = covered
                .iter()
                .filter_map(|goal| ids.binary_search(&matrix.goals[goal].goal.id).ok());
            outcome.goals = numbers.collect::<GoalSet>().packed();
        }
        let rows = report.measured().flat_map(|(_, matrix)| &matrix.rows);
        outcome.cpu_seconds = rows.fold(0.0, |sum, row| sum + row.test.cpu_seconds);
        outcome.wall_seconds = started.elapsed().as_secs_f64();
        let mut outcome = outcome.measured(&report);
        if let (true, Ok(build)) = (self.plan.mutation, built.first()) {
            let schemata = subject
                .schemata
                .get_or_insert_with(|| Schemata::new(self.engine, built, build, None, 0));
            let judged = schemata
                .as_ref()
                .map_err(Error::clone)
                .and_then(|schemata| {
                    let analysis = Analysis {
                        schemata,
                        build,
                        engine: &self.engine.with_budget(self.plan.budget),
                        tests: &tests,
                        is_exhaustive: false,
                    };
                    analysis.judge(
                        report.matrix_of(build.backend).ok_or(Error::Stopped)?,
                        &mut |_, _| {},
                    )
                });
            // The coverage stands in any case.
            match judged {
                Ok((mutants, _)) => outcome.mutation_percent = mutants.percent,
                Err(error) => {
                    outcome.doubt(&error);
                    outcome.message = format!(
                        "{} no mutation score: {}",
                        outcome.message,
                        text::shortened(&error.to_string(), 300)
                    )
                    .trim()
                    .to_owned()
                }
            }
        }
        Ok(Some(outcome))
    }

    /// Also gives the ids of the goals that any backend keeps, sorted. Results number them so.
    fn build(&self, task: Task, name: &str) -> Result<(Built, Vec<String>)> {
        let built = self.engine.build(task);
        self.engine.stop.check()?;
        let ids: BTreeSet<&String> = built
            .distinct()
            .flat_map(|build| &build.goals.kept)
            .map(|goal| &goal.id)
            .collect();
        let ids: Vec<String> = ids.into_iter().cloned().collect();
        lock(&self.journal).append(&Record::Goals {
            task: name.to_owned(),
            ids: ids.clone(),
        })?;
        Ok((built, ids))
    }
}

/// What the machine has free, or the limit of this process's cgroup if that is lower.
pub fn available_memory() -> Option<u64> {
    let read = |path: &str| std::fs::read_to_string(path).ok();
    let info = read("/proc/meminfo")?;
    let free = info.lines().find_map(|line| {
        line.strip_prefix("MemAvailable:")?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    })? << 10;
    let group = read("/proc/self/cgroup")
        .and_then(|text| {
            Some(
                text.lines()
                    .find_map(|line| line.strip_prefix("0::"))?
                    .to_owned(),
            )
        })
        .unwrap_or_default();
    let limits = Path::new(&group).ancestors().filter_map(|group| {
        read(&format!("/sys/fs/cgroup{}/memory.max", group.display()))?
            .trim()
            .parse()
            .ok()
    });
    limits.chain([free]).min()
}

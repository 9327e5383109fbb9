//! Compares strategies as the SBFT competition does: trained on one subject, judged on others.
//!
//! A subject is a random sample of the tests in the [`pool`]. The [`experiment`] has each strategy
//! order each subject, and the [`measures`] say how early an order shows the faults.

mod experiment;
mod measures;
mod pool;
mod results;

use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::report::Report;
use model::suite::{Suite, Tests};
use model::support::text::count;
use model::task::Task;

use super::candidate;
use super::strategy::Ordering;
use crate::commands::request::Request;
use crate::engine::{BuiltTask, Machine, Options};
use crate::output::{OutputFolder, layouts};
use crate::passes::mutation::{Sample, Schemata, Thoroughness};
use experiment::Subjects;
pub use measures::Measure;
pub use pool::Faults;
use pool::PoolTest;
pub use results::{Evaluation, StrategyResult};

/// Runs a pool of tests once, and judges each strategy on the same subjects.
#[derive(bon::Builder)]
pub struct Evaluate<'a> {
    task: Task,
    /// The pool of tests.
    suite: &'a Suite,
    #[builder(default)]
    options: Options,
    /// By default, all that are built in. `random` is always among them.
    #[builder(default)]
    strategies: Vec<Ordering>,
    #[builder(default = Faults::Failing)]
    faults: Faults,
    /// The number of tests in a subject. The default is half the pool.
    size: Option<NonZero<usize>>,
    /// The number of subjects, including the first, which is for training.
    #[builder(default = 21)]
    subjects: usize,
    /// The mutants, if they are the faults. The seed of the sample is that of all random choices.
    #[builder(default)]
    sample: Sample,
    /// The wall time for each phase of an external strategy.
    #[builder(default = Duration::from_secs(60))]
    strategy_timeout: Duration,
    /// The folder for the results as JSON, CSV and SVG.
    output: Option<&'a Path>,
}

impl Request for Evaluate<'_> {
    type Outcome = Evaluation;

    fn run(self, context: &Context) -> Result<Evaluation> {
        if self.subjects < 2 {
            let cause = "an evaluation needs a subject for training, and at least one more";
            return Err(Error::usage(cause));
        }
        let strategies = self.strategies();
        for strategy in &strategies {
            strategy.check_isolation(&self.options)?;
        }
        let inputs = self.options.inputs(&self.task);
        let claim = |path| OutputFolder::claim(path, layouts::EVALUATION, results::FILES, inputs);
        let output = self.output.map(claim).transpose()?;

        let options = self.options.clone().with_one_backend();
        let (built, tests) =
            Machine::new(&options).build_for(self.task.clone(), self.suite, &options, context)?;
        let report = built.measure_whole(&tests, &[])?;
        let size = self.subject_size(&tests)?;
        let pool = self.pool(&built, &tests, &report)?;

        let subjects = Subjects::new(&pool, size, self.subjects, self.sample.seed);
        let judge = |strategy| subjects.judge(strategy, self.strategy_timeout, &context.stop);
        let evaluation = Evaluation {
            strategies: strategies.iter().map(judge).collect::<Result<_>>()?,
            faults: self.faults,
            fault_count: pool::fault_count(&pool),
            pool: pool.len(),
            size,
            subjects: self.subjects,
            seed: self.sample.seed,
        };
        warn(&evaluation, context);

        if let Some(folder) = &output {
            evaluation.save(folder, context)?;
        }
        Ok(evaluation)
    }
}

impl Evaluate<'_> {
    /// Returns the number of tests in a subject, if the pool is large enough for it.
    fn subject_size(&self, tests: &Tests) -> Result<usize> {
        let pool_size = tests.list.len();
        let size = self.size.map_or((pool_size / 2).max(1), NonZero::get);

        if pool_size / 2 < size {
            let cause = format!(
                "has {}; subjects of {size} need {}, as the tests for training are in no other",
                count(pool_size, "test"),
                size.saturating_mul(2)
            );
            return Err(Error::input(tests.suite.path(), cause));
        }
        Ok(size)
    }

    fn pool(&self, built: &BuiltTask, suite: &Tests, report: &Report) -> Result<Vec<PoolTest>> {
        let matrix = report.matrix().ok_or(Error::Stopped)?;
        let tests = candidate::of_suite(suite, matrix)?;

        // The subjects are drawn with the seed itself, and the faults must not follow that draw.
        let mut random = fastrand::Rng::with_seed(!self.sample.seed);

        match self.faults {
            Faults::Failing => Ok(pool::of_failures(tests, matrix)),
            Faults::Goals => Ok(pool::of_goals(tests, matrix.goals.len(), &mut random)),
            Faults::Mutants => {
                let schemata = Schemata::new(built, &self.sample)?;
                let judgement = schemata.judge(built, suite, report, Thoroughness::EveryKill)?;
                Ok(pool::of_mutants(tests, &judgement.killers, &mut random))
            }
        }
    }

    /// Returns the strategies to judge, each once. `random` comes first, as the point of comparison.
    fn strategies(&self) -> Vec<Ordering> {
        if self.strategies.is_empty() {
            return Ordering::BUILT_IN.to_vec();
        }

        let mut strategies = vec![Ordering::Random];
        for strategy in &self.strategies {
            if !strategies.contains(strategy) {
                strategies.push(strategy.clone());
            }
        }
        strategies
    }
}

fn warn(evaluation: &Evaluation, context: &Context) {
    for result in &evaluation.strategies {
        if let Some(cause) = result.failures.first() {
            let (strategy, times) = (&result.strategy, count(result.failures.len(), "time"));
            context.warn(Code::Usage, format!("{strategy} failed {times}: {cause}"));
        }
    }

    if evaluation.fault_count == 0 {
        let message = "no test of the pool shows a fault, so the measures are undefined; \
                       try --faults mutants";
        context.warn(Code::Usage, message);
    }
}

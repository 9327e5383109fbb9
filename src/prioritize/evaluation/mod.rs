//! Compares strategies as the SBFT competition does: trained on one subject, judged on others.
//!
//! A subject is a random sample of the tests in the [`pool`]. The [`experiment`] has each strategy
//! order each subject, and the [`measures`] say how early an order shows the faults.

mod experiment;
mod measures;
mod pool;
mod results;

use std::path::PathBuf;
use std::time::Duration;

use super::candidate;
use super::strategy::Strategy;
use crate::engine::{Engine, Measured, Options};
use crate::mutation::{self, Sample, Thoroughness};
use crate::output::{OutputFolder, Protected, layouts};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text::count;
use crate::task::Task;
use experiment::Experiment;
pub use measures::Measure;
pub use pool::Faults;
use pool::Pool;
pub use results::{Evaluation, Standing};

/// Which strategies are to be compared, and on what.
pub struct Request {
    pub task: Task,
    /// The suite that is the pool of tests.
    pub suite: PathBuf,
    /// The strategies, or none for all that are built in. `random` is always among them.
    pub strategies: Vec<Strategy>,
    pub faults: Faults,
    /// The number of tests in a subject. The default is half the pool.
    pub size: Option<usize>,
    /// The number of subjects, including the first, which is for training.
    pub subjects: usize,
    /// The size of the sample of mutants, if they are the faults. The default is all of them.
    pub max_mutants: Option<usize>,
    pub seed: u64,
    /// The wall time for each phase of an external strategy.
    pub strategy_timeout: Duration,
    /// The folder for the results as JSON, CSV and SVG.
    pub output: Option<PathBuf>,
}

/// Runs the pool once, and judges each strategy on the same subjects.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Evaluation> {
    let suite = Suite::open(&request.suite)?;
    let inputs = Protected::new(request.task.paths());
    let claim = |path| OutputFolder::claim(path, layouts::EVALUATION, results::FILES, inputs);
    let output = request.output.as_deref().map(claim).transpose()?;

    let options = options.with_one_backend().for_every_test();
    let engine = Engine::new(options, stop);
    let measured = engine.measure_all(request.task.clone(), &suite, observer)?;
    let size = subject_size(request, &measured.tests)?;
    let pool = make_pool(request, &measured, &engine, observer)?;

    let experiment = Experiment::new(&pool, size, request.subjects, request.seed);
    let mut standings = Vec::new();
    for strategy in strategies(request) {
        standings.push(experiment.judge(&strategy, request.strategy_timeout, stop)?);
    }

    let evaluation = Evaluation {
        faults: request.faults,
        fault_count: pool.fault_count(),
        pool: pool.tests.len(),
        size,
        subjects: request.subjects,
        seed: request.seed,
        standings,
    };
    if let Some(folder) = &output {
        evaluation.save(folder)?;
    }
    warn(&evaluation, observer);
    Ok(evaluation)
}

/// Returns the number of tests in a subject, if the pool is large enough for it.
fn subject_size(request: &Request, tests: &Tests) -> Result<usize> {
    let pool_size = tests.list.len();
    let size = request.size.unwrap_or((pool_size / 2).max(1));

    if pool_size < 2 * size {
        let cause = format!(
            "has {}; subjects of {size} need {}, as the tests for training are in no other",
            count(pool_size, "test"),
            2 * size
        );
        return Err(Error::input(tests.suite.path(), cause));
    }
    Ok(size)
}

fn make_pool(
    request: &Request,
    measured: &Measured,
    engine: &Engine,
    observer: &dyn Observer,
) -> Result<Pool> {
    let matrix = measured.report.matrix().ok_or(Error::Stopped)?;
    let tests = candidate::of_suite(&measured.tests, matrix)?;
    // The subjects are drawn with the seed itself, and the faults must not follow that draw.
    let mut random = fastrand::Rng::with_seed(!request.seed);

    match request.faults {
        Faults::Failing => Ok(Pool::of_failures(tests, matrix)),
        Faults::Goals => Ok(Pool::of_goals(tests, matrix.goals.len(), &mut random)),
        Faults::Mutants => {
            let sample = Sample {
                most: request.max_mutants,
                seed: request.seed,
            };
            let judgement = mutation::judge(
                engine,
                &measured.built,
                &measured.tests,
                &measured.report,
                &sample,
                Thoroughness::EveryKill,
                observer,
            )?;
            Ok(Pool::of_mutants(tests, judgement.killers, &mut random))
        }
    }
}

/// Returns the strategies to judge, each once. `random` comes first, as the point of comparison.
fn strategies(request: &Request) -> Vec<Strategy> {
    let requested = if request.strategies.is_empty() {
        Strategy::BUILT_IN.to_vec()
    } else {
        request.strategies.clone()
    };

    let mut strategies = vec![Strategy::Random];
    for strategy in requested {
        if !strategies.contains(&strategy) {
            strategies.push(strategy);
        }
    }
    strategies
}

fn warn(evaluation: &Evaluation, observer: &dyn Observer) {
    for standing in &evaluation.standings {
        if let Some(cause) = standing.failures.first() {
            let times = count(standing.failures.len(), "time");
            observer.warn(&format!("{} failed {times}: {cause}", standing.strategy));
        }
    }

    if evaluation.fault_count == 0 {
        observer.warn(
            "no test of the pool shows a fault, so the measures are undefined; try --faults mutants",
        );
    }
}

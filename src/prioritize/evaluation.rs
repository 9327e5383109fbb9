//! Compares strategies as the SBFT competition does: trained on one subject, judged on others.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::measures::{self, Measures, Statistics};
use super::{Candidate, Lesson, Prioritiser, Strategy};
use crate::coverage::GoalSet;
use crate::report::csv::cell;
use crate::report::plot::{self, Plot};
use crate::support::error::Result;
use crate::support::stop::Stop;

/// A test of the pool. No fault that it is judged on is in what a strategy sees of it.
pub struct Entry {
    pub test: Candidate,
    /// The number of faults that training tells of.
    pub taught: usize,
    pub judged: GoalSet,
}

/// Deals some faults out at random: each is either for training or for judging. `true` is judging.
pub fn deal(faults: usize, random: &mut fastrand::Rng) -> Vec<bool> {
    let mut is_judged: Vec<bool> = (0..faults).map(|nth| nth % 2 == 0).collect();
    random.shuffle(&mut is_judged);
    is_judged
}

pub struct Experiment<'a> {
    pool: &'a [Entry],
    lessons: Vec<Lesson>,
    subjects: Vec<Vec<&'a Entry>>,
    seed: u64,
}

#[derive(Serialize)]
pub struct Standing {
    pub strategy: String,
    pub failures: usize,
    /// The cause of the first.
    pub failure: Option<String>,
    /// The subjects in which no test shows a fault.
    pub undefined: usize,
    initialisation_time: Option<Statistics>,
    prioritisation_time: Option<Statistics>,
    apfd: Option<Statistics>,
    apfd_c: Option<Statistics>,
    time_to_first_fault: Option<Statistics>,
    time_to_last_fault: Option<Statistics>,
    #[serde(skip)]
    measures: Vec<Measures>,
}

impl<'a> Experiment<'a> {
    /// The pool has at least twice `size` tests: those of the first subject appear in no other.
    pub fn new(pool: &'a [Entry], size: usize, subjects: usize, seed: u64) -> Self {
        let (mut random, mut tests) = (
            fastrand::Rng::with_seed(seed),
            pool.iter().collect::<Vec<_>>(),
        );
        random.shuffle(&mut tests);
        let lessons = tests
            .drain(..size)
            .map(|entry| (entry.test.clone(), entry.taught))
            .collect();
        let draw = |_| {
            random.shuffle(&mut tests);
            tests[..size].to_vec()
        };
        Experiment {
            pool,
            lessons,
            subjects: (1..subjects).map(draw).collect(),
            seed,
        }
    }

    pub fn faults(&self) -> usize {
        let mut all = GoalSet::default();
        self.pool.iter().map(|entry| all.add(&entry.judged)).sum()
    }

    pub fn judge(&self, strategy: &Strategy, patience: Duration, stop: &Stop) -> Result<Standing> {
        let (mut initialising, mut ordering, mut all, mut failures) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut ready: Option<Result<Prioritiser, String>> = None;
        for subject in &self.subjects {
            let prioritiser = ready.get_or_insert_with(|| {
                let started = Instant::now();
                let prioritiser = Prioritiser::initialise(
                    strategy,
                    &self.lessons,
                    self.seed.wrapping_add(1),
                    patience,
                    stop,
                );
                prioritiser.inspect(|_| initialising.push(started.elapsed().as_secs_f64()))
            });
            let (tests, started) = (
                subject.iter().map(|entry| &entry.test).collect::<Vec<_>>(),
                Instant::now(),
            );
            match prioritiser
                .as_mut()
                .map(|prioritiser| prioritiser.order(&tests))
            {
                Ok(Ok(order)) => {
                    ordering.push(started.elapsed().as_secs_f64());
                    all.push(measures::of(
                        order
                            .into_iter()
                            .map(|test| (subject[test].test.cost, &subject[test].judged)),
                    ));
                }
                // It starts afresh for the next subject.
                Ok(Err(cause)) => {
                    failures.push(cause);
                    ready = None;
                }
                Err(cause) => failures.push(format!("in initialisation {cause}")),
            }
            stop.check()?;
        }
        let measures: Vec<Measures> = all.iter().flatten().copied().collect();
        let of = |measure: fn(&Measures) -> f64| Statistics::of(measures.iter().map(measure));
        Ok(Standing {
            strategy: strategy.to_string(),
            failures: failures.len(),
            failure: failures.into_iter().next(),
            undefined: all.len() - measures.len(),
            initialisation_time: Statistics::of(initialising.into_iter()),
            prioritisation_time: Statistics::of(ordering.into_iter()),
            apfd: of(|own| own.apfd),
            apfd_c: of(|own| own.apfd_c),
            time_to_first_fault: of(|own| own.time_to_first_fault),
            time_to_last_fault: of(|own| own.time_to_last_fault),
            measures,
        })
    }
}

impl Standing {
    /// For each measure its name, and its minimum, mean, maximum and standard deviation.
    pub fn rows(&self) -> [(&'static str, Option<[f64; 4]>); 6] {
        [
            ("apfd", self.apfd),
            ("apfd_c", self.apfd_c),
            ("time_to_first_fault", self.time_to_first_fault),
            ("time_to_last_fault", self.time_to_last_fault),
            ("initialisation_time", self.initialisation_time),
            ("prioritisation_time", self.prioritisation_time),
        ]
        .map(|(name, own)| {
            (
                name,
                own.map(
                    |Statistics {
                         min,
                         mean,
                         max,
                         std,
                     }| [min, mean, max, std],
                ),
            )
        })
    }
}

pub fn write_csv(standings: &[Standing], out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record([
        "strategy",
        "measure",
        "min",
        "mean",
        "max",
        "std",
        "failures",
        "undefined",
    ])?;
    for standing in standings {
        for (measure, values) in standing.rows() {
            let values = values.map_or([None; 4], |values| values.map(Some));
            table.serialize((
                cell(&standing.strategy),
                measure,
                values,
                standing.failures,
                standing.undefined,
            ))?;
        }
    }
    table.flush()
}

pub fn plot(standings: &[Standing]) -> String {
    let subjects = standings
        .iter()
        .map(|standing| standing.measures.len())
        .max()
        .unwrap_or(0);
    let mut plot = Plot::new(("n-th best subject", subjects as f64), ("APFD (%)", 100.0));
    for (nth, standing) in standings.iter().enumerate() {
        let percents = standing
            .measures
            .iter()
            .map(|own| 100.0 * own.apfd)
            .collect();
        plot.quantiles(
            &crate::support::text::shortened(&standing.strategy, 24),
            &plot::colour(nth),
            percents,
        );
    }
    plot.finish("APFD by strategy")
}

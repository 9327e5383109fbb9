//! Makes a suite of tests that were found: confirms them, drops the flaky ones and reduces the rest.

use std::path::Path;

use crate::diagnose::trust::Audit;
use crate::engine::{Built, Engine};
use crate::reduction::{self, Strategy};
use crate::report::Report;
use crate::suite::write::{self, NewTest, Provenance};
use crate::suite::{Inputs, Suite, Tests};
use crate::support::error::Result;
use crate::support::files;
use crate::support::stop::Stop;

/// Every test of a suite, in memory.
pub fn inputs_of(suite: &Suite, stop: &Stop) -> Result<Vec<Inputs>> {
    let tests = suite.scan(stop)?;
    (0..tests.list.len())
        .map(|test| Ok(tests.inputs(test)?.into_owned()))
        .collect()
}

pub struct Harvest<'a> {
    /// It runs all tests, and no deadline stops it.
    engine: Engine,
    built: &'a Built,
    /// There is time to compile twice more in the check for flaky tests.
    rebuilds: bool,
}

pub struct Crop {
    /// Of the suite as it was written.
    pub report: Report,
    pub flaky: usize,
}

impl<'a> Harvest<'a> {
    pub fn new(engine: &Engine, built: &'a Built, rebuilds: bool) -> Self {
        let mut engine = engine.clone();
        (engine.stop, engine.options.stop_early) = (Stop::default(), false);
        Harvest {
            engine,
            built,
            rebuilds,
        }
    }

    fn provenance(&self) -> Provenance<'_> {
        Provenance {
            producer: "suitecov",
            task: &self.built.task,
            criterion: &self.engine.options.criterion,
        }
    }

    /// Replays tests as any suite is replayed. A test that does not end is left out of the
    /// report, unless it is one of the first `given`.
    fn with_report<T>(
        &self,
        tests: &[Inputs],
        given: usize,
        then: impl FnOnce(&Tests, Report) -> Result<T>,
    ) -> Result<T> {
        let folder = files::temporary_folder()?;
        let path = folder.path().join("found.zip");
        let tests: Vec<NewTest> = tests
            .iter()
            .map(|inputs| NewTest {
                inputs,
                covers_error: false,
            })
            .collect();
        write::create(&tests, &self.provenance(), None, &path)?;
        let suite = Suite::open(&path)?;
        let tests = suite.scan(&self.engine.stop)?;
        let mut report =
            self.engine
                .measure(self.built, &tests, &crate::support::observer::Silent)?;
        report.retain_rows(|row| row.test.index < given || !row.test.ending.is_cut_off());
        then(&tests, report)
    }

    pub fn measure(&self, tests: &[Inputs]) -> Result<Report> {
        self.with_report(tests, 0, |_, report| Ok(report))
    }

    /// The first `trusted` tests are the user's own, and stay even if they are flaky or endless. With a fixed
    /// date the suite is the same, byte for byte, whenever the tests are.
    pub fn write(
        &self,
        tests: &[Inputs],
        trusted: usize,
        keeps_flaky: bool,
        date: Option<jiff::Timestamp>,
        path: &Path,
    ) -> Result<Crop> {
        let flaky = self.with_report(tests, trusted, |scanned, mut report| {
            let mut flaky = Vec::new();
            if let Some((build, matrix)) = report
                .coverage
                .backend
                .and_then(|best| self.built.get(best))
                .zip(report.matrix())
                .filter(|_| !keeps_flaky)
            {
                flaky = Audit::new(&self.engine, self.built, scanned, build, matrix)
                    .flaky(self.rebuilds)?;
            }
            let flaky: Vec<usize> = flaky
                .iter()
                .filter_map(|suspect| scanned.find(&suspect.test).ok())
                .filter(|&test| test >= trusted)
                .collect();
            report.retain_rows(|row| !flaky.contains(&row.test.index));
            let hits = |test| {
                report.measured().any(|(_, matrix)| {
                    matrix
                        .rows
                        .iter()
                        .any(|row| row.test.index == test && row.test.error_hit)
                })
            };
            let chosen = reduction::choose(
                &report,
                self.built,
                &self.engine.options.criterion,
                Strategy::Greedy,
            );
            let chosen: Vec<NewTest> = chosen
                .into_iter()
                .map(|test| NewTest {
                    inputs: &tests[test],
                    covers_error: hits(test),
                })
                .collect();
            write::create(&chosen, &self.provenance(), date, path).map(|()| flaky.len())
        })?;
        let suite = Suite::open(path)?;
        Ok(Crop {
            report: self.engine.measure(
                self.built,
                &suite.scan(&self.engine.stop)?,
                &crate::support::observer::Silent,
            )?,
            flaky,
        })
    }
}

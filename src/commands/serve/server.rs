//! Carries out requests on one build, whose sandbox stays up from one request to the next.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::report::json::frontier_of;
use model::suite::Inputs;
use model::suite::write::{Contents, Provenance};
use model::task::GoalName;

use super::answer::{Answer, Line, SessionGoal, TestAnswer, Trace};
use super::request::{Extras, PROTOCOL, Query};
use super::tally::{Counted, EndedTest, Tally};
use crate::build::{Build, Purpose};
use crate::engine::{BuiltTask, test_result};
use crate::output::{OutputSuite, Protected};
use crate::passes::trace;
use crate::replay::{Mode, Observation, Session};
use crate::search::{Distance, Gauge};

/// The expected time of a request from which it runs on all cores. That starts new sandboxes, which
/// a shorter request would not pay for.
const WORTH_ALL_CORES: Duration = Duration::from_millis(20);

/// The builds that the first request for a trace or for distances brings about.
#[derive(Default)]
pub struct LaterBuilds {
    traced: OnceCell<Build>,
    guided: OnceCell<Build>,
}

pub struct Server<'a> {
    built: &'a BuiltTask,
    build: &'a Build,
    /// The files that no suite may replace.
    inputs: Protected,
    session: Session<'a>,
    later_builds: &'a LaterBuilds,
    tracing: Option<(&'a Build, Session<'a>)>,
    gauge: Option<Gauge<'a>>,
    tally: Tally<'a>,
    /// The mean wall time of the tests of the last request.
    time_per_test: Duration,
    /// The number of warnings that answers have carried.
    warnings_sent: usize,
}

impl<'a> Server<'a> {
    pub fn new(
        built: &'a BuiltTask,
        build: &'a Build,
        later_builds: &'a LaterBuilds,
        inputs: Protected,
    ) -> Self {
        Server {
            built,
            build,
            inputs,
            session: built.lone_session(build, Mode::ORDINARY),
            later_builds,
            tracing: None,
            gauge: None,
            tally: Tally::new(build, built.scoring),
            time_per_test: Duration::from_micros(100),
            warnings_sent: 0,
        }
    }

    /// Writes the answer to a line. Whatever goes wrong with the request is an answer too.
    pub fn answer(&mut self, line: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let request = Query::parse(line).map_err(Error::usage);

        match request.and_then(|request| self.carry_out(request, out)) {
            Ok(written) => written,
            Err(error) => {
                let error = error.to_string();
                self.send(Answer::Error { error }, out)
            }
        }
    }

    /// The outer result is that of the request, and the inner one that of writing its answer.
    fn carry_out(&mut self, request: Query, out: &mut dyn Write) -> Result<io::Result<()>> {
        let build = self.build;

        Ok(match request {
            Query::Run {
                test,
                extras,
                trace,
            } => {
                // The trace comes first, so that a test whose request fails is not counted.
                let traced = trace.then(|| self.trace(&test)).transpose()?;
                let counted = self.run(std::slice::from_ref(&test), extras)?;

                let answer = Answer::Run {
                    test: TestAnswer::new(&counted[0], build, extras),
                    trace: traced
                        .as_ref()
                        .map(|(build, observation)| Trace::new(build, &test, observation)),
                };
                self.send(answer, out)
            }
            Query::RunMany { tests, extras } => {
                let counted = self.run(&tests, extras)?;

                let results = counted
                    .iter()
                    .map(|test| TestAnswer::new(test, build, extras));
                let (results, score) = (results.collect(), self.tally.coverage.score);
                self.send(Answer::RunMany { results, score }, out)
            }
            Query::Goals => self.send(self.goals(), out),
            Query::Frontier => {
                let matrix = self.tally.matrix();
                let scoring = self.built.scoring;

                let frontier = frontier_of(&matrix, scoring, &GoalSet::default());
                self.send(Answer::Frontier { frontier }, out)
            }
            Query::Write(path) => {
                let (written, tests) = (&path, self.write_suite(&path)?);
                self.send(Answer::Write { written, tests }, out)
            }
            Query::Info => self.send(self.info(), out),
        })
    }

    fn send(&mut self, answer: Answer, out: &mut dyn Write) -> io::Result<()> {
        let warnings = &self.built.context.warnings()[self.warnings_sent..];
        self.warnings_sent += warnings.len();

        Ok(serde_json::to_writer(out, &Line { answer, warnings })?)
    }

    /// Runs tests, and counts them in their order, whichever ends first. After an error none counts.
    fn run(&mut self, tests: &[Inputs], extras: Extras) -> Result<Vec<Counted>> {
        let mut distances = vec![Vec::new(); tests.len()];
        if extras.distances {
            self.measure(tests, &mut distances)?;
        }

        let (build, criterion) = (self.build, &self.built.criterion);
        let mut finished: Vec<Option<EndedTest>> = tests.iter().map(|_| None).collect();
        let mut time = Duration::ZERO;

        let receive = |index: usize, observation: Observation| {
            let result = test_result(&tests, index, &observation, criterion);
            finished[index] = Some(EndedTest::new(result, &observation, build));
            time += observation.wall;
        };
        let count = tests.len() as u32;
        if count > 1 && self.time_per_test * count >= WORTH_ALL_CORES {
            let mut on_all_cores = self.built.session(&[build], Mode::ORDINARY);
            on_all_cores.run_to_end(&tests, receive)?;
        } else {
            self.session.run_to_end(&tests, receive)?;
        }

        self.time_per_test = time.checked_div(count).unwrap_or(self.time_per_test);
        self.built
            .context
            .emit_all(self.built.machine.isolator.warnings());

        let finished: Option<Vec<EndedTest>> = finished.into_iter().collect();
        let pairs = tests.iter().zip(finished.ok_or(Error::Stopped)?);
        let counted = pairs
            .zip(distances)
            .map(|((inputs, finished), distances)| self.tally.add(inputs, finished, distances));
        Ok(counted.collect())
    }

    /// Finds the distances of each test to the open goals. These runs earn nothing.
    fn measure(&mut self, tests: &[Inputs], distances: &mut [Vec<Distance>]) -> Result<()> {
        let gauge = match &mut self.gauge {
            Some(gauge) => gauge,
            vacant => {
                let build = self.built.rebuild(self.build, Purpose::Comparisons)?;
                let build = self.later_builds.guided.get_or_init(|| build);
                vacant.insert(Gauge::new(self.built, build))
            }
        };

        let covered = &self.tally.coverage.covered;
        let open = covered.complement(self.build.goals.kept.len());
        gauge.measure(&tests, &open, |test, own| distances[test] = own)
    }

    /// Runs a test on the build that reports each step. This run earns nothing.
    fn trace(&mut self, test: &Inputs) -> Result<(&'a Build, Observation)> {
        let (build, session) = match &mut self.tracing {
            Some(tracing) => tracing,
            vacant => {
                let build = self.built.rebuild(self.build, Purpose::Trace)?;
                let build = self.later_builds.traced.get_or_init(|| build);
                vacant.insert((build, self.built.session(&[build], trace::MODE)))
            }
        };
        Ok((build, session.observe_one(test)?))
    }

    fn goals(&self) -> Answer<'a> {
        let goals = &self.build.goals;
        let listed = |index: usize| SessionGoal {
            goal: &goals.kept[index],
            parent: goals.parents[index].map(|parent| &*goals.kept[parent as usize].id),
            covered: self.tally.coverage.covered.contains(index),
        };

        let goals = (0..goals.kept.len()).map(listed).collect();
        Answer::Goals { goals }
    }

    /// Writes the tests that gained something, and returns their number.
    fn write_suite(&self, path: &Path) -> Result<usize> {
        let task = &self.built.task;
        let output = OutputSuite::claim(path, &self.inputs)?;

        let tests = self.tally.gainers();
        let provenance = Provenance::new(task, &self.built.criterion);
        output.replace(Contents::new(&tests, &provenance, None)?)?;
        Ok(tests.len())
    }

    fn info(&self) -> Answer<'a> {
        Answer::Info {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION"),
            backend: self.build.backend,
            data_model: self.built.task.model(),
            goal: GoalName::of(&self.built.criterion),
            scoring: self.built.scoring,
            tests_run: self.tally.tests_run,
            error_hit: self.tally.error_hit,
            score: self.tally.coverage.score,
        }
    }
}

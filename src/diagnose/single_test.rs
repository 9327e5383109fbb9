//! One test on its own: traced, written out as C, or in the debugger.

use std::path::Path;
use std::process::Command;

use super::places::Search;
use super::reproducer;
use super::trace::{self, Step};
use crate::build::{Build, Purpose};
use crate::coverage::{GoalSet, TestResult};
use crate::engine::{Engine, Options, test_result};
use crate::output::{OutputFile, Protected};
use crate::process::tool::Tool;
use crate::process::{self, Ending};
use crate::replay::{Observation, TestSource};
use crate::suite::{Inputs, Suite};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::task::Task;

static GDB: Tool = Tool::new("gdb");

/// The job of `suitecov replay`.
pub struct SingleTest<'a> {
    pub options: Options,
    pub task: Task,
    pub origin: Origin<'a>,
    /// Where to write a C file that holds the program and the test.
    pub emit: Option<&'a Path>,
    /// The argument from which the criterion was read, which may be a file.
    pub goal: &'a Path,
}

/// Where the test comes from.
pub enum Origin<'a> {
    /// A suite, with the test's path in it or its file name. A suite of one test needs no name.
    Suite(&'a Suite, Option<&'a str>),
    Inputs(&'a [Inputs; 1]),
}

/// What a test did, step by step.
pub struct Traced {
    pub build: Build,
    pub result: TestResult,
    pub observation: Observation,
    inputs: Inputs,
}

impl Traced {
    pub fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        trace::steps(&self.build, &self.inputs, &self.observation)
    }

    /// The number of goals that the test reached.
    pub fn goals_reached(&self) -> usize {
        GoalSet::from_iter(self.observation.goals(&self.build.goals)).len()
    }
}

/// A test that has been found, and a build to trace it on.
struct Prepared<'a> {
    engine: Engine,
    task: Task,
    build: Build,
    tests: Box<dyn TestSource + 'a>,
    index: usize,
}

impl Prepared<'_> {
    fn reproducer(&self) -> Result<Vec<u8>> {
        let (name, inputs) = (self.tests.name(self.index), self.tests.inputs(self.index)?);
        let criterion = &self.engine.options.criterion;

        Ok(reproducer::write(
            &self.task,
            &self.build,
            criterion,
            &name,
            &inputs,
            inputs.len(),
        ))
    }
}

impl<'a> SingleTest<'a> {
    /// Runs the test in the sandbox.
    pub fn trace(self, stop: &Stop, observer: &dyn Observer) -> Result<Traced> {
        let Prepared {
            engine,
            build,
            tests,
            index,
            task,
        } = self.prepare(stop)?;
        let inputs = tests.inputs(index)?.into_owned();

        let observation = trace::observe(&engine, &build, &inputs)?;
        for warning in engine.isolator.warnings() {
            observer.warn(&warning);
        }

        let mut result = test_result(&*tests, index, &observation, &engine.options.criterion);
        if let Some(warning) =
            Search::new(&engine, &task, &build, &*tests, [&mut result]).complete()
        {
            observer.warn(&warning);
        }

        Ok(Traced {
            build,
            result,
            observation,
            inputs,
        })
    }

    /// Opens the test's reproducer in gdb. It has the user's own lines, and no probes.
    pub fn debug(self, stop: &Stop, observer: &dyn Observer) -> Result<()> {
        let prepared = self.prepare(stop)?;
        let mut gdb = Command::new(GDB.path()?);

        let builder = prepared.engine.builder(&prepared.task);
        let compiler = builder.compiler(prepared.build.backend)?;
        let (_folder, executable) = compiler.build_for_debugger(&prepared.reproducer()?)?;

        observer.warn("under gdb the program runs outside the sandbox");
        let ending = process::interact(gdb.args(["-q", "-ex", "start"]).arg(executable))?;
        // Ctrl-C was meant for the debugger.
        stop.forget_signal();

        match ending {
            Ending::Exited(0) => Ok(()),
            _ => Err(Error::Tool(format!("gdb failed ({ending})"))),
        }
    }

    /// Finds the test, builds the task, and writes the reproducer if that is asked for.
    fn prepare(self, stop: &Stop) -> Result<Prepared<'a>> {
        let engine = Engine::new(self.options.with_one_backend(), stop);
        let inputs = match self.origin {
            Origin::Suite(suite, _) => Protected::new([suite.path()]),
            Origin::Inputs(_) => Protected::default(),
        };
        let inputs = inputs.and([self.goal]);
        let claim = |path| OutputFile::claim(path, &engine.builder(&self.task), inputs);
        let output = self.emit.map(claim).transpose()?;

        let (built, tests, index): (_, Box<dyn TestSource>, _) = match self.origin {
            Origin::Suite(suite, name) => {
                let (built, tests) = engine.prepare(self.task, suite)?;
                let index = name.map_or_else(|| tests.only(), |name| tests.find(name))?;
                (built, Box::new(tests), index)
            }
            Origin::Inputs(test) => (engine.build(self.task), Box::new(test.as_slice()), 0),
        };
        let build = engine.rebuild(&built.task, built.first()?, Purpose::Trace)?;

        let prepared = Prepared {
            engine,
            task: built.task,
            build,
            tests,
            index,
        };
        if let Some(output) = output {
            output.write(&prepared.reproducer()?)?;
        }
        Ok(prepared)
    }
}

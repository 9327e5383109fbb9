//! Finds the place of each test that a signal, an abort or a limit has ended.
//!
//! Nearly every such test has noted its frames in the run that gave its row. The others run again
//! and are watched more closely, which tells their place and nothing else.

pub(super) mod source_map;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use model::coverage::{Ending, Frames, TestResult};
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::report::Report;
use model::support::text::{count, some_of};

use crate::build::Build;
use crate::build::shortcuts;
use crate::engine::BuiltTask;
use crate::replay::{Flow, Mode, Subset, TestSource, Watch};
use source_map::{CodeOrigins, SourceMap};

/// A test that passed its memory limit unseen runs again only if it took fewer seconds than this.
const BRIEF_FOR_MEMORY: f64 = 0.25;
/// Single steps are thousands of times slower, so only a test that took fewer seconds gets them.
const BRIEF_FOR_STEPS: f64 = 0.02;
/// The time for following wild jumps, in one test and in all tests of a build.
const FOLLOWING_TEST: Duration = Duration::from_secs(2);
const FOLLOWING_ALL: Duration = Duration::from_secs(5);

/// Adds the places to every matrix of a report that a replay has made in which tests noted their frames.
pub fn add_to_report(built: &BuiltTask, tests: &dyn TestSource, report: &mut Report) {
    let mut searches = Vec::new();
    for backend in &mut report.backends {
        if let (Some(build), Some(matrix)) = (built.get(backend.name), &mut backend.matrix) {
            let results = Arc::make_mut(matrix)
                .rows
                .iter_mut()
                .map(|row| &mut row.test);
            searches.push(PlaceSearch::new(built, build, tests, results));
        }
    }
    searches.retain(|search| !search.open.is_empty());

    // The backends may compile side by side. Their tests share one limit on memory, and take turns.
    if searches.len() > 1 && built.workers > 1 {
        std::thread::scope(|scope| {
            for search in &mut searches {
                // A failure is remembered, and comes up again below.
                scope.spawn(|| _ = search.resolve());
            }
        });
    }
    let warnings = Vec::from_iter(searches.into_iter().filter_map(PlaceSearch::complete));
    built.warn_in(report, warnings);
}

/// The search for the places of the tests of one build.
pub struct PlaceSearch<'a> {
    built: &'a BuiltTask,
    build: &'a Build,
    tests: &'a dyn TestSource,
    source_map: SourceMap<'a>,
    /// The tests that are to get a place, and have none yet.
    open: Vec<&'a mut TestResult>,
}

impl<'a> PlaceSearch<'a> {
    /// `results` are those of `tests` on `build`, under [`Watch::Quietly`].
    pub fn new(
        built: &'a BuiltTask,
        build: &'a Build,
        tests: &'a dyn TestSource,
        results: impl IntoIterator<Item = &'a mut TestResult>,
    ) -> Self {
        let mut open = Vec::from_iter(results.into_iter().filter(|test| test.ending.has_place()));

        // A test that passed its memory limit unseen has the frames of whatever ended it later.
        for test in open
            .iter_mut()
            .filter(|test| outgrew_briefly(test) && test.signal.is_some())
        {
            test.frames = Frames::default();
        }

        PlaceSearch {
            built,
            build,
            tests,
            source_map: SourceMap::new(built, build),
            open,
        }
    }

    /// Gives the tests their places. Returns a warning if any has none.
    pub fn complete(mut self) -> Option<Diagnostic> {
        let cause = match self.try_everything() {
            Ok(()) => "no frame of the program was seen".to_owned(),
            Err(error) => error.to_string(),
        };

        let names: Vec<&str> = self.open.iter().map(|test| &*test.name).collect();
        let (backend, names) = (self.build.backend, some_of(&names, 3));
        let message = format!("{backend}: found no place for {names}: {cause}");
        (!self.open.is_empty()).then(|| Diagnostic::warning(Code::Incomplete, message))
    }

    fn try_everything(&mut self) -> Result<()> {
        self.resolve()?;

        let executable = &self.build.executable;
        let was_not_caught = |test: &TestResult| {
            let is_caught = |signal| Watch::catches_quietly(executable, signal);
            test.ending == Ending::Aborted
                || test.ending == Ending::Signal && !test.signal.is_some_and(is_caught)
        };
        self.run_again(self.built, Watch::Signals, was_not_caught)?;
        self.run_again(self.built, Watch::Memory, outgrew_briefly)?;

        self.follow_wild_jumps()?;
        self.built.stop().check()
    }

    /// A jump or a return to a wild address leaves nothing that tells where it came from. Such a
    /// test runs again with a stop at each return, and failing that at each instruction.
    fn follow_wild_jumps(&mut self) -> Result<()> {
        let crashed_within = |seconds| {
            move |test: &TestResult| !test.ending.is_cut_off() && test.cpu_seconds < seconds
        };
        let can_be_followed = crashed_within(FOLLOWING_TEST.as_secs_f64());
        if !shortcuts::is_taken("stepping") || !self.open.iter().any(|test| can_be_followed(test)) {
            return Ok(());
        }

        let Range { start, end } = self.source_map.program_code()?;
        let built = self
            .built
            .with_budget(Some(FOLLOWING_ALL))
            .with_time_limit(Some(FOLLOWING_TEST));

        self.run_again(&built, Watch::Returns { start, end }, can_be_followed)?;
        self.run_again(
            &built,
            Watch::Steps { start, end },
            crashed_within(BRIEF_FOR_STEPS),
        )
    }

    /// Runs some of the open tests again. The frames of one count if it ends as it did at first.
    fn run_again(
        &mut self,
        built: &BuiltTask,
        watch: Watch,
        is_chosen: impl Fn(&TestResult) -> bool,
    ) -> Result<()> {
        let mut chosen = Vec::from_iter(self.open.iter_mut().filter(|test| is_chosen(test)));
        if chosen.is_empty() {
            return Ok(());
        }
        let tests = count(chosen.len(), "test");
        log::debug!("running {tests} again for their places, to watch {watch:?}");

        let subset = Subset {
            source: self.tests,
            tests: chosen.iter().map(|test| test.index).collect(),
        };
        let mut session = built.session(&[self.build], Mode::ORDINARY.watched(watch));
        session.run(&subset, &mut |_, nth, again| {
            let first = &mut chosen[nth];
            let has_same_signal = again.signal == first.signal || watch == Watch::Memory;
            if again.ending == first.ending && has_same_signal {
                first.frames = again.frames;
            }
            Flow::Continue
        })?;
        self.resolve()
    }

    /// Gives a place to each open test whose frames tell one.
    fn resolve(&mut self) -> Result<()> {
        self.assign(self.source_map.without_lines(&self.open_frames())?);
        self.assign(self.source_map.by_lines(&self.open_frames())?);
        Ok(())
    }

    fn open_frames(&self) -> HashSet<Frames> {
        self.open.iter().map(|test| test.frames).collect()
    }

    fn assign(&mut self, origins: CodeOrigins) {
        let program = &self.built.task.program;
        let places: HashMap<_, _> = origins
            .into_iter()
            .map(|(frames, origin)| (frames, Arc::new(origin.place(program))))
            .collect();

        self.open.retain_mut(|test| {
            test.place = places.get(&test.frames).cloned();
            test.place.is_none()
        });
    }
}

fn outgrew_briefly(test: &TestResult) -> bool {
    test.ending == Ending::OutOfMemory && test.cpu_seconds < BRIEF_FOR_MEMORY
}

//! One replay of some tests on every build of a task, whose observations are recorded in a report.

use std::collections::BTreeSet;
use std::sync::Arc;

use model::context::Context;
use model::coverage::Score;
use model::diagnostic::Diagnostic;
use model::error::Result;
use model::isolation::Isolation;
use model::report::Report;
use model::suite::Inputs;
use model::support::parallel::lock;
use model::task::{DataModel, Task};

use super::long_tests::LongTests;
use super::recorder::Recorder;
use super::reporting::Replayed;
use super::warnings;
use super::{BuiltTask, Extent, Machine, Options};
use crate::build::Build;
use crate::replay::{Confirm, Flow, Mode, TestSource, Watch};

/// What a replay is to do.
pub struct Replaying<'a> {
    pub tests: &'a dyn TestSource,
    pub extent: Extent,
    /// Tests note the frames at which they end.
    pub notes_frames: bool,
}

impl BuiltTask {
    /// Replays tests from any source. If there is no build, the verdict is `ERROR`.
    pub fn replay(&self, replaying: Replaying) -> Result<Report> {
        let Replaying {
            tests,
            extent,
            notes_frames,
        } = replaying;
        let stops_early = extent == Extent::Score;
        let builds: Vec<&Build> = self.distinct().collect();
        let recorder = |build| Recorder::new(build, tests, self, stops_early);

        let mut recorders: Vec<Recorder> = builds.iter().copied().map(recorder).collect();
        let mut long_tests = LongTests::new(&builds, tests, &self.criterion);
        let mut address_dependent = BTreeSet::new();

        let watch = if notes_frames {
            Watch::Quietly
        } else {
            Watch::Nothing
        };
        let confirm = if extent == Extent::EveryRow {
            Confirm::All
        } else {
            Confirm::Gains
        };
        let mut session = self
            .session(&builds, Mode::ORDINARY.watched(watch))
            .confirming(confirm);

        session.run(tests, &mut |target, test, observation| {
            if observation.needs_known_address {
                address_dependent.insert(test);
            }

            let recorder = &mut recorders[target];
            let score_before = recorder.score();
            let is_slow = stops_early && long_tests.note(target, test, &observation);
            let mut flow = recorder.record(test, observation);

            let has_news =
                is_slow || recorder.score() != score_before || recorder.has_seen_every_test();
            if flow == Flow::Continue && has_news {
                flow = Flow::Advise(long_tests.advise(&recorders));
            }

            let finished = recorders.iter().map(Recorder::finished).sum();
            let best = recorders.iter().map(Recorder::score).max_by(Score::compare);
            self.context
                .progress("runs", finished, builds.len() * tests.count(), best);
            flow
        })?;

        let matrices = recorders
            .into_iter()
            .map(|recorder| Arc::new(recorder.finish()));
        let replayed = Replayed {
            built: self,
            stops_early,
            tests: tests.count(),
            matrices: builds
                .iter()
                .map(|build| build.backend)
                .zip(matrices)
                .collect(),
        };
        for (_, matrix) in &replayed.matrices {
            lock(&self.ledger).note_reached(matrix);
        }

        let mut report = replayed.report();
        let rows = || {
            replayed
                .matrices
                .iter()
                .flat_map(|(_, matrix)| &matrix.rows)
        };
        let mut all = self.warnings();
        all.extend(warnings::map_warning(rows()));
        all.extend(self.machine.isolator.warnings());
        all.extend(warnings::refusal_warnings(rows()));
        all.extend(warnings::address_warning(tests, &address_dependent));

        self.warn_in(&mut report, all);
        Ok(report)
    }

    /// Replays tests in memory, so that some can be chosen over others.
    pub fn replay_all(&self, tests: &[Inputs]) -> Result<Report> {
        self.replay(Replaying {
            tests: &tests,
            extent: Extent::EveryRow,
            notes_frames: false,
        })
    }

    /// Gives some warnings, and stores them in the report that they are about.
    pub fn warn_in(&self, report: &mut Report, warnings: impl IntoIterator<Item = Diagnostic>) {
        for warning in warnings {
            report.warnings.push(warning.to_string());
            self.context.emit(warning);
        }
    }
}

impl Machine {
    /// The level at which tests run here, if any can. To learn it, a small program is built and run.
    pub fn isolation(self: &Arc<Self>, options: &Options, context: &Context) -> Option<Isolation> {
        let task = Task::from_source(
            "empty.c",
            "int main(void) { return 0; }\n",
            Some(DataModel::Lp64),
        );
        let built = self.build(task, &options.clone().with_one_backend(), &context.quiet());

        let _ = built.replay_all(&[Inputs::default()]);
        Some(self.isolator.found()?.level)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::backend::Backend;
    use model::coverage::Scoring;

    /// Its inputs 0, 1 and 2 each cover other goals, and 2 crashes.
    const PROGRAM: &str = "int __VERIFIER_nondet_int(void); int zero;
        int main(void) { int x = __VERIFIER_nondet_int(); return x == 2 ? x / zero : x ? 1 : 2; }";

    fn replay(scoring: Scoring, extent: Extent, values: &[&str]) -> Report {
        let options = Options {
            backends: vec![Backend::Gcc],
            jobs: std::num::NonZero::new(1),
            cache: false,
            scoring,
            ..Options::default()
        };
        let task = Task::from_source("p.c", PROGRAM, None);
        let built = Machine::new(&options).build(task, &options, &Context::default());

        let tests = Vec::from_iter(values.iter().map(|&value| Inputs::from_iter([value])));
        let replaying = Replaying {
            tests: &tests.as_slice(),
            extent,
            notes_frames: false,
        };
        built.replay(replaying).unwrap()
    }

    #[test]
    fn a_replay_stops_at_full_coverage_only_if_the_score_is_all_that_is_asked() {
        let rows = |extent| {
            replay(Scoring::Reached, extent, &["0", "1", "2", "3"])
                .tests()
                .count()
        };
        assert_eq!([Extent::Score, Extent::EveryTest].map(rows), [3, 4]);
    }

    #[test]
    fn a_crash_counts_under_one_rule() {
        let score = |scoring| {
            replay(scoring, Extent::Score, &["0", "2"])
                .coverage
                .score
                .covered
        };
        assert_eq!([Scoring::Reached, Scoring::Testcov].map(score), [3, 2]);
    }
}

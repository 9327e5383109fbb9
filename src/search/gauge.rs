//! Measures how near tests come to goals. Their inputs are read exactly as in a replay.

use instrument::Formula;
use model::error::Result;

use super::guided_run::{GuidedRun, formulas};
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::{Mode, Parameterised, Session, TestSource};

/// The comparisons after which a test is cut off, which take some tenths of a second.
const FUEL: u32 = 20_000_000;

/// How narrowly a run has missed a goal whose decision it reached.
#[derive(Debug, Clone, Copy)]
pub struct Distance {
    pub goal: usize,
    /// The branch distance of the whole condition. It is below 1, and less is nearer.
    pub cost: f64,
    /// The outcome that is next in the way, with the least difference of its operands.
    pub obstacle: Option<(u32, f64)>,
}

pub struct Gauge<'a> {
    session: Session<'a>,
    /// For each goal, the outcomes that lead to it.
    formulas: Vec<Option<&'a Formula>>,
}

impl<'a> Gauge<'a> {
    /// `guided` is a build for [`Purpose::Comparisons`](crate::build::Purpose::Comparisons).
    pub fn new(built: &'a BuiltTask, guided: &'a Build) -> Self {
        Gauge {
            session: built.lone_session(guided, Mode::ORDINARY),
            formulas: formulas(guided),
        }
    }

    /// Runs tests, and passes on the distances of each to those of some goals that it came near.
    pub fn measure(
        &mut self,
        tests: &dyn TestSource,
        goals: &[usize],
        mut receive: impl FnMut(usize, Vec<Distance>) + Send,
    ) -> Result<()> {
        let with_formula = |&goal: &usize| Some((goal, self.formulas[goal]?));
        let formulas = Vec::from_iter(goals.iter().filter_map(with_formula));

        self.run(tests, &[], |test, run| {
            let distance = |&(goal, formula): &(usize, &Formula)| {
                let (cost, next) = run.cost(formula);
                let obstacle = next.and_then(|next| Some((next, run.nearness(next).distance()?)));
                (cost < 1.0).then_some(Distance {
                    goal,
                    cost,
                    obstacle,
                })
            };
            receive(test, formulas.iter().filter_map(distance).collect());
        })
    }

    /// Runs tests. Each that has an outcome in `foci` reports the operands with which it missed that.
    pub(super) fn run(
        &mut self,
        tests: &dyn TestSource,
        foci: &[u32],
        mut receive: impl FnMut(usize, GuidedRun) + Send,
    ) -> Result<()> {
        let focused = Parameterised {
            source: tests,
            parameter_of: &|test| foci.get(test).copied().unwrap_or(u32::MAX),
            fuel: FUEL,
        };
        self.session.run_to_end(&focused, |test, observation| {
            receive(test, GuidedRun::new(observation, FUEL))
        })
    }
}

//! Finds a branch that depends on uninitialised memory.
//!
//! The evidence is a test without any other fault, of which one of two things holds. Its goals change
//! with the contents of fresh memory and with nothing else, which the task's own build can show. Or
//! [`memory_sanitizer`] reports it, which also sees a comparison that no filling happens to turn.

use model::coverage::GoalSet;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::suite::Inputs;

use super::memory_sanitizer::{self, Use};
use super::runner::{Runner, SANITIZED};
use super::shrinking::{Trial, shrink};
use super::survey::Survey;
use crate::build::{Build, Purpose};
use crate::commands::check::definition::Claims;
use crate::commands::check::program::finding_at;
use crate::engine::stability::{self, FILLINGS};
use crate::passes::sanitizers::Fault;
use crate::replay::{Addresses, Layout, Mode, Observation};

const MESSAGE: &str = "a branch or an address depends on uninitialised memory";
/// The most suspects that are looked into for each filling.
const MOST_SUSPECTS: usize = 2;

/// A build, and the byte that its fresh stack and heap hold.
#[derive(Clone, Copy)]
struct Filling<'a> {
    build: &'a Build,
    byte: u8,
}

impl Filling<'_> {
    fn mode(self, addresses: Addresses) -> Mode {
        Mode::ORDINARY.poisoned(self.byte).at(addresses)
    }
}

pub fn find(runner: &Runner, survey: &Survey, claims: &Claims) -> Result<Vec<Diagnostic>> {
    if survey.clean_tests.is_empty() || claims.admits_undefined_behaviour() {
        return Ok(Vec::new());
    }

    // The two may name different lines for one use, so only one of them has a say.
    let mut uses = memory_sanitizer::find(runner, survey)?;
    if uses.is_empty() {
        uses.extend(by_fillings(runner, survey)?);
    }

    let finding = |Use { test, position }| {
        let (program, message) = (&runner.built.task.program, MESSAGE.to_owned());
        finding_at(program, position, Code::UndefinedBehaviour, message).shown_by(test.iter())
    };
    Ok(uses.into_iter().map(finding).collect())
}

/// The finding that may have gone unseen, for want of MemorySanitizer.
pub fn out_of_reach(runner: &Runner) -> Option<(Code, String)> {
    let finding = (Code::UndefinedBehaviour, MESSAGE.to_owned());
    runner.is_unwatched.get().then_some(finding)
}

fn by_fillings(runner: &Runner, survey: &Survey) -> Result<Option<Use>> {
    // The schedule of threads would change the goals too.
    if runner.ordinary.executable.uses_threads() {
        return Ok(None);
    }

    // The ordinary build gets a large number and a small one, and the pattern is negative.
    let with_pattern = runner.builds.with_pattern()?;
    let fillings = [
        (runner.ordinary, FILLINGS[0]),
        (with_pattern.unwrap_or(runner.ordinary), FILLINGS[1]),
        (runner.ordinary, FILLINGS[2]),
    ];

    let mut with_zeros = None;
    for (build, byte) in fillings {
        let filling = Filling { build, byte };
        for suspect in suspects(runner, survey, filling)? {
            if with_zeros.is_none() {
                with_zeros = runner
                    .built
                    .try_rebuild(runner.ordinary, Purpose::ZeroInLocals)?;
            }
            let zeros = Filling {
                build: with_zeros.as_ref().unwrap_or(runner.ordinary),
                byte: 0,
            };

            if let Some(found) = confirm(runner, &suspect, [zeros, filling])? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// The tests that reach other goals with a filling than under the sanitizers, which give zeros.
fn suspects(runner: &Runner, survey: &Survey, filling: Filling) -> Result<Vec<Inputs>> {
    let mut session = runner
        .built
        .lone_session(filling.build, filling.mode(Addresses::Fixed));

    let mut suspects = Vec::new();
    for (test, goals) in &survey.clean_tests {
        let run = session.observe_one(test)?;
        if has_other_goals(goals, &runner.goals(&run), &run) {
            suspects.push(test.clone());
        }
        if run.ending.is_cut_off() || suspects.len() == MOST_SUSPECTS {
            break;
        }
    }
    Ok(suspects)
}

/// Whether a run went another way.
fn has_other_goals(expected: &GoalSet, own: &GoalSet, run: &Observation) -> bool {
    let cut_short = run.ending.is_cut_off() || Fault::may_have_ended(run);
    stability::changed_goal(expected, own, cut_short).is_some()
}

/// Shrinks a suspect, and checks that each of the two fillings always gives the same goals.
fn confirm(runner: &Runner, suspect: &Inputs, fillings: [Filling; 2]) -> Result<Option<Use>> {
    let [mut with_zeros, mut filled] = fillings.map(|filling| {
        runner
            .built
            .lone_session(filling.build, filling.mode(Addresses::Fixed))
    });
    let mut sanitized = runner.built.lone_session(runner.sanitized, SANITIZED);

    let shrunk = shrink(suspect, |test| {
        let (first, second) = (with_zeros.observe_one(test)?, filled.observe_one(test)?);
        if first.ending.is_cut_off() {
            return Ok(Trial::CutOff);
        }

        let differs = has_other_goals(&runner.goals(&first), &runner.goals(&second), &second);
        Ok(
            if differs && !Fault::may_have_ended(&sanitized.observe_one(test)?) {
                Trial::Shows(first.inputs_used.max(second.inputs_used) as usize)
            } else {
                Trial::of(&second, |_| false)
            },
        )
    })?;
    let Some(test) = shrunk else {
        return Ok(None);
    };

    let first = runner.goals(&with_zeros.observe_one(&test)?);
    let second = runner.goals(&filled.observe_one(&test)?);
    if first == second || !is_steady(runner, &test, fillings[0], &first)? {
        return Ok(None);
    }
    if runner.goals(&filled.observe_one(&test)?) != second {
        return Ok(None);
    }

    let position = stability::changed_goal(&first, &second, false)
        .map(|goal| runner.ordinary.goals.kept[goal].position.clone());
    Ok(Some(Use { test, position }))
}

/// Whether a test reaches the same `goals` in further processes with other addresses. If not, they
/// depend on addresses, on the clock or on chance.
fn is_steady(runner: &Runner, test: &Inputs, filling: Filling, goals: &GoalSet) -> Result<bool> {
    let moved = Layout::ALL.map(Addresses::Moved);

    for addresses in moved.into_iter().chain([Addresses::Random; 3]) {
        let mut session = runner
            .built
            .lone_session(filling.build, filling.mode(addresses));
        if runner.goals(&session.observe_one(test)?) != *goals {
            return Ok(false);
        }
    }
    Ok(true)
}

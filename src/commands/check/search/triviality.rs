//! Finds that a task needs no generator: any test reaches its error, or covers all its goals.
//!
//! That many tests do so is thin evidence, as one value in billions may lead elsewhere. So no test
//! may have been cut off, and no way elsewhere may be left: either the inputs bring no missed outcome
//! nearer, or every missed goal is proved unreachable.

use instrument::Criterion;
use model::coverage::{Ending, GoalSet};
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::suite::Inputs;

use super::proofs::{EVERY_TEST, SearchProofs};
use super::runner::{Runner, SANITIZED};
use super::shrinking::{Trial, shrink};
use crate::commands::check::definition::{Claims, CoverageClaim};
use crate::commands::check::finding;
use crate::replay::{Mode, Observation};
use crate::search::Exploration;

/// The number of further runs of the search, all of which must reach the aim.
const RUNS: u64 = 2000;

pub fn find(
    runner: &Runner,
    exploration: &mut Exploration,
    prover: &SearchProofs,
    claim: &CoverageClaim,
    claims: &Claims,
) -> Result<Option<Diagnostic>> {
    // A program without any input has a finding of its own.
    if runner
        .ordinary
        .executable
        .input_functions()
        .next()
        .is_none()
    {
        return Ok(None);
    }

    let goals = runner.ordinary.goals.kept.len();
    let covers_all = |run: &Observation| runner.goals(run).len() == goals;
    let (succeeds, aim): (&dyn Fn(&Observation) -> bool, _) = match &claim.criterion {
        Criterion::Branches if goals > 0 => (&covers_all, "covers every branch"),
        criterion if *criterion == Criterion::error() => {
            (&Observation::hit_error, "reaches reach_error")
        }
        _ => return Ok(None),
    };

    let Some(Successes { example, reached }) = search_for_failure(runner, exploration, succeeds)?
    else {
        return Ok(None);
    };
    let message = if exploration.reads_nothing() {
        format!("the program {aim} without reading an input")
    } else if !exploration.may_have_missed_an_outcome() {
        format!("{EVERY_TEST} {aim}, and no input brings another outcome nearer")
    } else if prover.rules_out_all_but(&reached)? {
        format!("{EVERY_TEST} {aim}, and all other branches are proved unreachable")
    } else {
        return Ok(None);
    };

    // The other build shows that success rests on no undefined behaviour.
    let mut sanitized = runner.built.lone_session(runner.sanitized, SANITIZED);
    let run = |test: &Inputs| Ok(Trial::of(&sanitized.observe_one(test)?, succeeds));
    let Some(test) = shrink(&example, run)? else {
        return Ok(None);
    };
    let mut ordinary = runner.built.lone_session(runner.ordinary, Mode::ORDINARY);
    if !succeeds(&ordinary.observe_one(&test)?) {
        return Ok(None);
    }

    let finding = finding::at(&claims.path, claim.line, Code::Trivial, message);
    Ok(Some(finding.shown_by(test.iter())))
}

/// What is known of tests that have all succeeded.
struct Successes {
    example: Inputs,
    /// The goals that any of them reached.
    reached: GoalSet,
}

/// Searches on for a test that does not succeed. `None` means that such a test may exist.
fn search_for_failure(
    runner: &Runner,
    exploration: &mut Exploration,
    succeeds: &dyn Fn(&Observation) -> bool,
) -> Result<Option<Successes>> {
    let mut session = runner.built.lone_session(runner.ordinary, Mode::ORDINARY);
    let last_execution = exploration.executions() + RUNS;
    let mut tests = exploration.best_tests();
    let (mut example, mut reached) = (None, GoalSet::default());

    loop {
        if !exploration.unfinished().is_empty() && !exploration.reads_nothing() {
            return Ok(None);
        }
        for test in tests {
            let run = session.observe_one(&test)?;
            if succeeds(&run) {
                example.get_or_insert(test);
                reached.add(&runner.goals(&run));
            } else if run.ending != Ending::InputsExhausted {
                return Ok(None);
            }
        }

        let has_searched_enough =
            exploration.reads_nothing() || exploration.executions() >= last_execution;
        if example.is_none() || has_searched_enough {
            return Ok(example.map(|example| Successes { example, reached }));
        }

        runner.built.stop().check()?;
        tests = [exploration.advance()?, exploration.vary()?].concat();
    }
}

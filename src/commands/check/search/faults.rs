//! Confirms the tests that reach the error or that a sanitizer ends, and holds them to the verdicts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::suite::Inputs;
use model::support::files;
use model::task::{Task, own_files};

use super::runner::{REPORTED, Runner, SANITIZED, SYMBOLISED};
use super::shrinking::{Trial, shrink};
use super::survey::Survey;
use crate::commands::check::definition::{Claims, Expected};
use crate::commands::check::finding::{self, ERROR_IS_DENIED};
use crate::passes::sanitizers::{Fault, FaultKind, SourceLine};
use crate::replay::{Mode, Observation};

/// The most places that are looked into for each kind of fault.
pub const MOST_SPOTS: usize = 10;

/// Finds a test that reaches the error although the definition says that none can.
///
/// It must do so with and without the sanitizers. One that gets there through undefined behaviour,
/// a failed `malloc` or the excess precision of x87 refutes nothing.
pub fn reached_error(
    runner: &Runner,
    survey: &Survey,
    claims: &Claims,
) -> Result<Option<Diagnostic>> {
    let Some(Expected { holds: true, line }) = claims.unreach_call else {
        return Ok(None);
    };

    let mut ordinary = runner.built.lone_session(runner.ordinary, Mode::ORDINARY);
    let mut sanitized = runner.built.lone_session(runner.sanitized, SANITIZED);
    let mut run = |test: &Inputs| {
        let first = ordinary.observe_one(test)?;
        if !first.hit_error() {
            return Ok(Trial::of(&first, Observation::hit_error));
        }
        Ok(match sanitized.observe_one(test)? {
            // A program may loop for ever once it has reached the error.
            second if second.hit_error() => Trial::Shows(second.inputs_used as usize),
            second => Trial::of(&second, Observation::hit_error),
        })
    };

    for suspect in &survey.error_tests {
        if let Some(test) = shrink(suspect, &mut run)?
            && matches!(run(&test)?, Trial::Shows(_))
        {
            let message = format!("{ERROR_IS_DENIED}, but a test reaches reach_error");
            let finding = finding::at(&claims.path, line, Code::Verdict, message);
            return Ok(Some(finding.shown_by(test.iter())));
        }
    }
    Ok(None)
}

/// Gives a finding for each line with a fault that no verdict owns up to, or one for the verdict that
/// those faults refute.
pub fn sanitizer_reports(
    runner: &Runner,
    survey: &Survey,
    claims: &Claims,
) -> Result<Vec<Diagnostic>> {
    let mut findings = Vec::new();
    for (&kind, by_spot) in &survey.faulty_tests {
        let verdict = verdict_on(kind, claims);
        let is_admitted = verdict.is_some_and(|(_, expected)| !expected.holds);
        if kind == FaultKind::Exhaustion || is_admitted || claims.admits_undefined_behaviour() {
            continue;
        }

        let mut by_place = BTreeMap::new();
        for (spot, suspects) in by_spot.iter().take(MOST_SPOTS) {
            if let Some((test, fault)) = confirm(runner, kind, spot, suspects)? {
                let place = place(&fault, &runner.built.task);
                by_place.entry(place).or_insert((test, fault.description));
            }
            if verdict.is_some() && !by_place.is_empty() {
                break;
            }
        }

        for ((file, line), (test, what)) in by_place {
            let finding = match verdict {
                Some((property, expected)) => {
                    let name = files::file_name(&file);
                    let message = format!(
                        "{property} is said to hold, but a test fails at {name}:{line}: {what}"
                    );
                    finding::at(&claims.path, expected.line, Code::Verdict, message)
                }
                None => finding::at(&file, line, Code::UndefinedBehaviour, what),
            };
            findings.push(finding.shown_by(test.iter()));
        }
    }
    Ok(findings)
}

/// The property that a kind of fault violates, if the task has a verdict on it.
fn verdict_on(kind: FaultKind, claims: &Claims) -> Option<(&'static str, Expected)> {
    match kind {
        FaultKind::Overflow => Some(("no-overflow", claims.no_overflow?)),
        FaultKind::InvalidAccess => Some(("valid-memsafety", claims.valid_deref?)),
        FaultKind::InvalidFree => Some(("valid-memsafety", claims.valid_free?)),
        FaultKind::Other | FaultKind::Exhaustion => None,
    }
}

/// Shrinks the first suspect that has a fault of this kind at this spot again, and runs it in a fresh process.
fn confirm(
    runner: &Runner,
    kind: FaultKind,
    spot: &str,
    suspects: &[Inputs],
) -> Result<Option<(Inputs, Fault)>> {
    let fault_of = |test: &Inputs, run: &Observation| {
        runner
            .fault_of(test, run)
            .filter(|fault| fault.kind == kind)
    };
    let mut session = runner.built.lone_session(runner.sanitized, REPORTED);
    let mut run = |test: &Inputs| {
        let run = session.observe_one(test)?;
        Ok(Trial::of(&run, |run| {
            fault_of(test, run).is_some_and(|fault| fault.spot == spot)
        }))
    };

    for suspect in suspects {
        let Some(test) = shrink(suspect, &mut run)? else {
            continue;
        };
        let last_run = runner.patient_session(SYMBOLISED).observe_one(&test)?;
        if let Some(fault) = fault_of(&test, &last_run) {
            return Ok(Some((test, fault)));
        }
    }
    Ok(None)
}

/// The innermost place of a fault that is in the program or in one of its own headers.
fn place(fault: &Fault, task: &Task) -> (PathBuf, u32) {
    let headers = own_files::named_files(&task.program, &task.source, &|file| file.is_file());
    let own_place = |place: &SourceLine| {
        // The compiler may have put its own folder before the name.
        let name = Path::new(&place.file).file_name();
        let mut own_files = std::iter::once(&task.program).chain(&headers);
        let file = own_files.find(|file| file.file_name() == name)?;
        Some((file.clone(), place.line))
    };

    let innermost = fault.stack.iter().find_map(own_place);
    innermost.unwrap_or((task.program.clone(), 1))
}

//! Has MemorySanitizer look for a use of uninitialised memory, whatever value that memory holds.
//!
//! It exists only in clang, and only for 64 bits. A task for 32 bits is therefore built for 64, and
//! a report counts only where the wider types cannot be its cause.

use std::collections::HashSet;

use instrument::{Position, Program};
use memchr::memmem;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::Inputs;
use model::support::files;
use model::task::DataModel;

use super::faults::MOST_SPOTS;
use super::runner::{REPORTED, Runner, SANITIZED};
use super::shrinking::{Trial, shrink};
use super::survey::Survey;
use crate::build::Build;
use crate::build::symbols::{LineTable, Symbols};
use crate::passes::sanitizers::Fault;
use crate::replay::Observation;

const REPORT: &str = "WARNING: MemorySanitizer: use-of-uninitialized-value";
/// The search ends after so many reports that do not hold for the task.
const MOST_UNCONFIRMED: usize = 3;
/// These write as many bytes as they are told, whatever the type is.
const FILLING_FUNCTIONS: [&str; 4] = ["memset", "memcpy", "memmove", "bzero"];
/// Through these casts, a `long` may be read or written as a type that is as wide only with 32 bits.
const PUNNING_CASTS: [&str; 6] = [
    "long*)",
    "longint*)",
    "int*)&",
    "unsigned*)&",
    "short*)&",
    "char*)&",
];

/// A test that uses uninitialised memory, and where it does.
pub struct Use {
    pub test: Inputs,
    pub position: Option<Position>,
}

/// Whether a report about a task could be trusted.
pub fn suits(build: &Build) -> bool {
    // The harness is not instrumented, so what it writes would count as uninitialised.
    let is_filled_unseen = build.executable.imports().has("__VERIFIER_nondet_memory");
    let is_narrow = build.executable.model == DataModel::Ilp32;
    !(is_filled_unseen || is_narrow && may_fill_by_width(&build.program))
}

/// Runs the tests that have no other fault, and gives one use for each line. A machine without MemorySanitizer gets a warning.
pub fn find(runner: &Runner, survey: &Survey) -> Result<Vec<Use>> {
    if !suits(runner.ordinary) {
        return Ok(Vec::new());
    }

    let (code, warning) = match search(runner, survey) {
        // The task cannot be built so. The fillings look at it all the same.
        Err(Error::Input(_)) => return Ok(Vec::new()),
        Err(cause @ (Error::Tool(_) | Error::NotInstalled(_))) => {
            log::debug!("MemorySanitizer does not run: {cause}");
            let advice = "MemorySanitizer does not run, so some uses of uninitialised memory go \
                          unseen; it needs clang 14 or later and libclang-rt-dev, and -v says more";
            (Code::Machine, advice.to_owned())
        }
        Err(Error::Stopped) if !runner.built.stop().requested() => {
            let program = files::shown(&runner.built.task.program);
            let message =
                format!("{program}: MemorySanitizer is left out, as its build takes too long");
            (Code::Incomplete, message)
        }
        found => return found,
    };

    runner.user.warn(code, warning);
    runner.is_unwatched.set(true);
    Ok(Vec::new())
}

fn search(runner: &Runner, survey: &Survey) -> Result<Vec<Use>> {
    let watched = runner.builds.watched()?;
    let mut session = runner.built.lone_session(watched, REPORTED);
    let image = watched.executable.image()?;
    let (symbols, table) = (Symbols::read(&image)?, LineTable::read(&image)?);
    let place_of =
        |run: &Observation| Some(position_of(&report_of(run)?, watched, &symbols, &table));

    let (mut uses, mut unconfirmed) = (Vec::<Use>::new(), 0);
    for (suspect, _) in &survey.clean_tests {
        let run = session.observe_one(suspect)?;
        if run.ending.is_cut_off() || unconfirmed == MOST_UNCONFIRMED || uses.len() == MOST_SPOTS {
            break;
        }
        let is_new = |position: &Option<Position>| uses.iter().all(|own| own.position != *position);
        let Some(position) = place_of(&run).filter(is_new) else {
            continue;
        };

        let shows = |run: &Observation| place_of(run).as_ref() == Some(&position);
        let trial = |test: &Inputs| Ok(Trial::of(&session.observe_one(test)?, shows));
        // Shrinking may lead to a test with another fault, which the suspect has not.
        let mut confirmed = None;
        for test in shrink(suspect, trial)?.into_iter().chain([suspect.clone()]) {
            let run = session.observe_one(&test)?;
            if report_of(&run).is_some() && holds_for_task(runner, &test, &run)? {
                confirmed = Some(Use { test, position });
                break;
            }
        }
        unconfirmed += usize::from(confirmed.is_none());
        uses.extend(confirmed);
    }
    Ok(uses)
}

/// Whether a test that had a `reported` run has no other fault. In a task for 32 bits, it must also
/// have gone the same way with 64, and have overrun no object that has grown.
fn holds_for_task(runner: &Runner, test: &Inputs, reported: &Observation) -> Result<bool> {
    let run_on = |build: &Build| {
        runner
            .built
            .lone_session(build, SANITIZED)
            .observe_one(test)
    };
    let own = run_on(runner.sanitized)?;
    if Fault::may_have_ended(&own) || runner.built.task.model() == DataModel::Lp64 {
        return Ok(!Fault::may_have_ended(&own));
    }

    let wide = runner.builds.wide();
    if !goal_ids(reported, wide.first()?).is_subset(&goal_ids(&own, runner.ordinary)) {
        return Ok(false);
    }
    Ok(!Fault::may_have_ended(&run_on(
        runner.builds.wide_sanitized()?,
    )?))
}

fn goal_ids<'a>(run: &Observation, build: &'a Build) -> HashSet<&'a String> {
    let goals = run.goals(&build.goals);
    goals.map(|goal| &build.goals.kept[goal].id).collect()
}

/// Whether a program may fill all of an object with 32 bits, and only a part of it with 64: through
/// a union of its own or a cast, or with a number of bytes that is no `sizeof`.
fn may_fill_by_width(program: &Program) -> bool {
    let text = program.text();
    let has = |text: &[u8], word: &str| memmem::find(text, word.as_bytes()).is_some();
    let up_to = |end: u8, at: usize| text[at..].split(|&byte| byte == end).next().unwrap_or(&[]);

    // The members of the C library's unions have reserved names.
    let is_own_union = |at| has(up_to(b';', at), "{") && !has(up_to(b'}', at), " __");
    let is_fixed_fill = |at: usize| {
        let before = text[..at].trim_ascii_end();
        let is_declaration = [&b"*"[..], b"void", b"void explicit_"]
            .iter()
            .any(|end| before.ends_with(end));
        !is_declaration && !has(up_to(b';', at), "sizeof")
    };

    let packed = Vec::from_iter(
        text.iter()
            .copied()
            .filter(|byte| !byte.is_ascii_whitespace()),
    );

    memmem::find_iter(text, "union").any(is_own_union)
        || PUNNING_CASTS.iter().any(|cast| has(&packed, cast))
        || (FILLING_FUNCTIONS.iter()).any(|name| memmem::find_iter(text, name).any(is_fixed_fill))
}

/// The text of the report that ended a run, if one did.
fn report_of(run: &Observation) -> Option<String> {
    let output = String::from_utf8_lossy(&run.output);
    let (_, report) = output.rsplit_once(REPORT)?;
    Fault::may_have_ended(run).then(|| report.to_owned())
}

/// The innermost place in the program. A frame reads `#0 0xADDRESS (MODULE+0xOFFSET)`, as clang's
/// own symboliser is a program that may not be installed.
fn position_of(
    report: &str,
    build: &Build,
    symbols: &Symbols,
    table: &LineTable,
) -> Option<Position> {
    let position_of_frame = |frame: &str| {
        let (module, rest) = frame.split_once("+0x")?;
        let offset = u32::from_str_radix(rest.split(')').next()?, 16).ok()?;
        let function = symbols
            .function_at(offset)
            .filter(|_| !module.contains(".so"))?;

        let mut lines = table.lines(function, offset).into_iter();
        lines.find_map(|line| build.program.position_of_line(&line.path, line.number))
    };
    report.lines().find_map(position_of_frame)
}

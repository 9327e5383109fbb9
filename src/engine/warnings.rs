//! What a user should know to trust a result.

use std::collections::{BTreeMap, BTreeSet};

use instrument::Criterion;
use rustix::process::{Resource, getrlimit};

use super::built::Built;
use crate::coverage::Row;
use crate::replay::{Limits, TestSource};
use crate::report::{Report, Status, Verdict};
use crate::suite::Tests;
use crate::support::observer::Observer;
use crate::support::text;
use crate::task::Task;

/// The most skipped files that get a warning of their own. The report lists them all.
const SKIPPED_WARNINGS: usize = 100;

/// What is said of a suite without tests.
pub const NO_TESTS: &str =
    "has no test in the exchange format, where a test is an XML file with a <testcase>";

/// Passes on the warnings of a report, and the words of the compilers that failed.
pub fn pass_on_warnings(report: &Report, observer: &dyn Observer) {
    for warning in &report.warnings {
        observer.warn(warning);
    }

    // If every backend failed, the command ends with that error instead.
    if report.verdict == Verdict::Error {
        return;
    }
    let mut said = BTreeSet::new();
    for backend in &report.backends {
        if backend.status == Status::Failed
            && let Some(message) = &backend.message
            && said.insert(message)
        {
            observer.warn(&format!("{}: {message}", backend.name));
        }
    }
}

/// What is odd about a suite's metadata, and the files that are no tests.
pub fn suite_warnings(task: &Task, tests: &Tests) -> Vec<String> {
    let suite = text::quoted(&tests.suite.path().to_string_lossy());
    let mut warnings = tests.suite.warnings(task);

    for file in tests.skipped.iter().take(SKIPPED_WARNINGS) {
        let name = text::quoted(&file.name);
        warnings.push(format!("{suite}: skipped {name}: {}", file.cause));
    }
    if tests.skipped.len() > SKIPPED_WARNINGS {
        let more = tests.skipped.len() - SKIPPED_WARNINGS;
        warnings.push(format!("{suite}: skipped {more} more files"));
    }

    if tests.list.is_empty() {
        warnings.push(format!("{suite}: {NO_TESTS}"));
    }
    warnings
}

/// Names the symbols that nothing defines, and a call goal that the program lacks.
pub fn program_warnings(built: &Built, criterion: &Criterion) -> Vec<String> {
    let program = text::quoted(&built.task.program.to_string_lossy());
    let mut warnings = Vec::new();

    let undefined = built
        .distinct()
        .flat_map(|build| &build.executable.facts.undefined);
    let names: BTreeSet<&str> = undefined.map(|symbol| symbol.name.as_str()).collect();
    if !names.is_empty() {
        let names = text::some_of(&Vec::from_iter(names), 50);
        warnings.push(format!(
            "{program}: nothing defines {names}; a call ends its test, and a variable starts as zero"
        ));
    }

    let has_no_goal =
        built.failure().is_none() && built.distinct().all(|build| build.goals.kept.is_empty());
    if criterion.is_call() && has_no_goal {
        let function = criterion.error_function();
        warnings.push(format!("{program}: never calls {function}"));
    }
    warnings
}

/// Says so if the machine allows less stack than tests should have.
pub fn stack_warning(limits: &Limits) -> Option<String> {
    let hard_limit = getrlimit(Resource::Stack).maximum?;
    let mebibytes = hard_limit >> 20;

    (hard_limit < limits.stack_bytes).then(|| {
        format!("tests get a stack of only {mebibytes} MiB, the hard limit here (ulimit -Hs)")
    })
}

/// Names the tests that wrote over the coverage map, if any did.
pub fn map_warning<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<String> {
    let writers = rows.filter(|row| row.test.wrote_over_map);
    let names: BTreeSet<&str> = writers.map(|row| &*row.test.name).collect();

    let names = text::some_of(&Vec::from_iter(names), 20);
    (!names.is_empty())
        .then(|| format!("{names} wrote over the coverage map; only probes that ran are counted"))
}

/// Names the tests that got further only by knowing an address, if any did.
pub fn address_warning(tests: &dyn TestSource, refuted: &BTreeSet<usize>) -> Option<String> {
    let names = Vec::from_iter(refuted.iter().map(|&test| tests.name(test)));
    let names = text::some_of(&Vec::from_iter(names.iter().map(|name| &**name)), 20);

    (!names.is_empty()).then(|| {
        format!(
            "{names} relied on where the program lies in memory, which varies under TestCov; a run at another address is counted instead"
        )
    })
}

/// One warning for each system call that the sandbox refused, with the tests that made it.
pub fn refusal_warnings<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<String> {
    let mut callers: BTreeMap<&str, BTreeSet<(usize, &str)>> = BTreeMap::new();
    for Row { test, .. } in rows {
        for call in &test.refused_calls {
            callers
                .entry(call)
                .or_default()
                .insert((test.index, &test.name));
        }
    }

    let warning = |(call, tests): (&str, BTreeSet<(usize, &str)>)| {
        let names: Vec<&str> = tests.into_iter().map(|(_, name)| name).collect();
        let names = text::some_of(&names, 5);
        format!(
            "the sandbox refused the system call `{call}` in {names}; \
             the program may take other branches outside it"
        )
    };
    callers.into_iter().map(warning).collect()
}

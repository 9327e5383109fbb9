//! What a user should know to trust a result.

use std::collections::{BTreeMap, BTreeSet};

use instrument::Criterion;
use model::backend::Backend;
use model::cause::Cause;
use model::coverage::{Row, Rules};
use model::diagnostic::{Code, Diagnostic};
use model::limits::Limits;
use model::suite::Tests;
use model::support::text;
use model::task::Task;
use rustix::process::{Resource, getrlimit};

use crate::build::{Build, Toolchain};
use crate::replay::TestSource;

/// The most skipped files that get a warning of their own. The report lists them all.
const SKIPPED_WARNINGS: usize = 100;

const NO_TESTS: &str =
    "has no test in the exchange format, where a test is an XML file with a <testcase>";

/// What is odd about a suite's metadata, and the files that are no tests.
pub fn suite_warnings(task: &Task, tests: &Tests) -> Vec<Diagnostic> {
    let mut warnings = tests.suite.warnings(task);
    let mut warn = |cause: Cause, message| {
        warnings.push(Diagnostic::warning(cause, message).in_file(tests.suite.path()))
    };

    for file in tests.skipped.iter().take(SKIPPED_WARNINGS) {
        let name = text::quoted(&file.name);
        warn(
            Cause::SkippedFiles,
            format!("skipped {name}: {}", file.cause),
        );
    }
    if tests.skipped.len() > SKIPPED_WARNINGS {
        let more = tests.skipped.len() - SKIPPED_WARNINGS;
        warn(Cause::SkippedFiles, format!("skipped {more} more files"));
    }

    if tests.list.is_empty() {
        warn(Cause::NoTests, NO_TESTS.to_owned());
    }
    warnings
}

/// Names the symbols that nothing defines, and a call goal that the program lacks.
pub fn program_warnings(task: &Task, criterion: &Criterion, builds: &[&Build]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let mut warn = |code: Code, message| {
        warnings.push(Diagnostic::warning(code, message).in_file(&task.program))
    };

    let undefined = builds
        .iter()
        .flat_map(|build| &build.executable.facts.undefined);
    let names: BTreeSet<&str> = undefined.map(|symbol| symbol.name.as_str()).collect();
    if !names.is_empty() {
        let names = text::some_of(&Vec::from_iter(names), 50);
        warn(
            Code::Undefined,
            format!("nothing defines {names}; a call ends its test, and a variable starts as zero"),
        );
    }

    let has_no_goal = !builds.is_empty() && builds.iter().all(|build| build.goals.kept.is_empty());
    if criterion.is_call() && has_no_goal {
        warn(
            Code::NoErrorCall,
            format!("never calls {}", criterion.error_function()),
        );
    }
    warnings
}

/// Under rules, one warning for each backend that they expect and the machine lacks.
pub fn missing_backend_warnings(
    rules: Option<Rules>,
    toolchain: &Toolchain,
    backends: &[Backend],
) -> Vec<Diagnostic> {
    let warning = |&backend: &Backend| {
        let cause = rules.and_then(|_| toolchain.lacks(backend))?;
        let message = format!(
            "the backend {backend} is missing, so the result may be lower than the competition's: {cause}"
        );
        Some(Diagnostic::warning(Code::Machine, message))
    };
    backends.iter().filter_map(warning).collect()
}

/// Says so if the machine allows less stack than tests should have, or their memory is too small.
pub fn limit_warnings(limits: &Limits) -> impl Iterator<Item = Diagnostic> {
    let hard_limit = getrlimit(Resource::Stack).maximum;
    let of_stack = hard_limit
        .filter(|&most| most < limits.stack_bytes)
        .map(|most| {
            let message = format!(
                "tests get a stack of only {} MiB, the hard limit here (ulimit -Hs)",
                most >> 20
            );
            Diagnostic::warning(Code::Machine, message)
        });

    let of_memory = text::missing_unit("the memory limit", limits.memory_bytes);
    of_stack
        .into_iter()
        .chain(of_memory.map(|message| Diagnostic::warning(Code::Usage, message)))
}

/// Names the tests that wrote over the coverage map, if any did.
pub fn map_warning<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Diagnostic> {
    let writers = rows.filter(|row| row.test.wrote_over_map);
    let names: BTreeSet<&str> = writers.map(|row| &*row.test.name).collect();

    let names = text::some_of(&Vec::from_iter(names), 20);
    (!names.is_empty()).then(|| {
        Diagnostic::warning(
            Code::Test,
            format!("{names} wrote over the coverage map; only probes that ran are counted"),
        )
    })
}

/// Names the tests that got further only in their first run, if any did.
pub fn address_warning(tests: &dyn TestSource, dependent: &BTreeSet<usize>) -> Option<Diagnostic> {
    let names = Vec::from_iter(dependent.iter().map(|&test| tests.name(test)));
    let names = text::some_of(&Vec::from_iter(names.iter().map(|name| &**name)), 20);

    (!names.is_empty()).then(|| {
        Diagnostic::warning(Code::Test, format!(
            "{names} relied on where the program lies in memory, or on the order of its threads; either varies under TestCov, so a second run at another address is counted instead"
        ))
    })
}

/// One warning for each system call that the sandbox refused, with the tests that made it.
pub fn refusal_warnings<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Diagnostic> {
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
        Diagnostic::warning(
            Code::Test,
            format!(
                "the sandbox refused the system call `{call}` in {names}; \
             the program may take other branches outside it"
            ),
        )
    };
    callers.into_iter().map(warning).collect()
}

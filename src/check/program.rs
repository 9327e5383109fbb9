//! Checks what the builds of a task show: it links, declares its inputs rightly and has goals.

use std::path::{Path, PathBuf};

use instrument::{Criterion, INPUT_PREFIX, Position};

use super::definition::Promises;
use super::{Finding, cause, finding};
use crate::build::Build;
use crate::engine::{Built, Options};
use crate::protocol::{CLASS_DOUBLE, CLASS_FLOAT};
use crate::suite::value::InputFunction;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::task::DataModel;

pub fn check(
    built: &Built,
    promises: &Promises,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let program = &built.task.program;
    if let Some(error @ (Error::Tool(_) | Error::Stopped)) = built.failure() {
        return Err(error);
    }
    let mut found = Vec::new();
    for (backend, outcome) in &built.outcomes {
        match outcome {
            Ok(build) if build.backend == *backend => {
                found.extend(of_build(build, program, promises))
            }
            Ok(_) => {}
            Err(_) if options.backends.is_empty() && built.missing.contains(backend) => {}
            Err(error @ Error::Input(_)) => {
                // The formatted twin of a backend that fails has nothing to add.
                if !backend.is_formatted()
                    || built
                        .outcomes
                        .iter()
                        .all(|(twin, build)| *twin != backend.plain() || build.is_ok())
                {
                    let message = cause(error, program);
                    found.push(finding(
                        program,
                        first_line(&message, &built.task.file_name()),
                        "build",
                        message,
                    ));
                }
            }
            Err(error) => return Err(error.clone()),
        }
    }
    for finding in found {
        findings.extend((!findings.contains(&finding)).then_some(finding));
    }
    Ok(())
}

/// The first line of the program that a compiler's words name.
fn first_line(message: &str, file: &str) -> u32 {
    message
        .split(&format!("{file}:"))
        .skip(1)
        .find_map(|rest| rest.split(':').next()?.parse().ok())
        .unwrap_or(1)
}

fn of_build(build: &Build, program: &Path, promises: &Promises) -> Vec<Finding> {
    let at = |position: Option<Position>, kind, message: String| {
        let header = position
            .as_ref()
            .and_then(|position| position.file.as_ref());
        let file: PathBuf = header.map_or(program.to_owned(), |header| {
            files::folder_of(program).join(header)
        });
        finding(
            &file,
            position.map_or(1, |position| position.line),
            kind,
            message,
        )
    };
    let (parsed, facts, mut findings) = (&build.program, &build.executable.facts, Vec::new());
    for name in &facts.references {
        let is_undefined = facts.undefined.iter().any(|symbol| symbol.name == *name);
        let (kind, message) = match name.as_str() {
            "__VERIFIER_error" | "__VERIFIER_assume" => (
                "verifier-function",
                format!("{name} has been withdrawn from sv-benchmarks"),
            ),
            _ if !is_undefined => continue,
            _ if name.starts_with("__VERIFIER_") => (
                "verifier-function",
                format!("{name} is unknown, and the program does not define it"),
            ),
            _ => ("undefined", format!("nothing defines {name}")),
        };
        findings.push(at(
            parsed
                .first_use(name)
                .or_else(|| parsed.first_mention(name)),
            kind,
            message,
        ));
    }
    for function in build.executable.input_functions() {
        let name = format!("{INPUT_PREFIX}{}", function.name);
        let (words, how, position) = match parsed.declaration(&name) {
            Some((declaration, position)) => (
                declaration.type_words.join(" "),
                "is declared to return",
                Some(position),
            ),
            None if parsed.is_declared_in_block(&name) => continue,
            None => (
                "int".to_owned(),
                "is not declared, so it is taken to return",
                parsed.first_use(&name),
            ),
        };
        if !fits(&words, function, build.executable.model) {
            findings.push(at(
                position,
                "verifier-function",
                format!("{name} {how} `{words}`, but returns `{}`", function.c_type),
            ));
        }
    }

    let mut broken = |line: u32, kind, message: String| {
        findings.push(finding(&promises.path, line, kind, message))
    };
    if let Some((_, line)) = promises
        .coverage
        .first()
        .filter(|_| build.executable.input_functions().next().is_none())
    {
        broken(
            *line,
            "no-input",
            "is a coverage task, but its program reads no input".to_owned(),
        );
    }
    let targets = promises.coverage.iter().cloned().chain(
        promises
            .unreach_call
            .filter(|(holds, _)| !holds)
            .map(|(_, line)| (Criterion::error(), line)),
    );
    let mut named = Vec::new();
    for (criterion, line) in targets {
        match &criterion {
            Criterion::Branches if build.goals.kept.is_empty() => broken(
                line,
                "no-goals",
                "is a coverage task, but its program has no branch goal".to_owned(),
            ),
            Criterion::Call(name) if parsed.first_use(name).is_none() && !named.contains(name) => {
                broken(
                    line,
                    "no-error-call",
                    format!("is an error task, but its program never calls {name}"),
                );
                named.push(name.clone());
            }
            _ => {}
        }
    }
    findings
}

/// Whether a type, given as its words, holds the same values as the one that a function returns.
fn fits(words: &str, function: &InputFunction, model: DataModel) -> bool {
    let has = |wanted: &str| {
        words
            .split(' ')
            .any(|word| word.trim_matches('_') == wanted)
    };
    let longs = words.split(' ').filter(|word| *word == "long").count();
    // Its result is never used; and the width of these types is the kernel's choice.
    if function.form == "BYTES" || has("enum") || function.name == "sector_t" {
        return true;
    }
    if has("*") || function.c_type.ends_with('*') {
        return has("*") && function.c_type.ends_with('*');
    }
    if has("float") || has("double") || matches!(function.class, CLASS_FLOAT | CLASS_DOUBLE) {
        return has(function.c_type.trim_start_matches("long "))
            && (longs > 0) == function.c_type.starts_with("long");
    }
    let bits = match longs {
        _ if has("void") || has("struct") || has("union") => return false,
        _ if has("Bool") => 1,
        _ if has("char") => 8,
        _ if has("short") => 16,
        _ if has("int128") || has("int128_t") || has("uint128_t") => 128,
        0 => 32,
        1 => model.bits(),
        _ => 64,
    };
    let is_signed = !(has("unsigned") || has("Bool") || has("uint128_t"));
    (bits, is_signed) == (function.bits(model), function.is_signed())
}

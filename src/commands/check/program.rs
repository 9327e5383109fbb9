//! Checks what the builds of a task show: it links, declares its inputs rightly and has goals.

use std::path::Path;

use instrument::{Criterion, INPUT_PREFIX, Position};
use model::backend::Backend;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::support::files;
use model::task::Task;

use super::definition::Claims;
use super::finding;
use super::input_types;
use crate::build::{Build, diagnostics};
use crate::engine::BuiltTask;

const WITHDRAWN_FUNCTIONS: [&str; 2] = ["__VERIFIER_error", "__VERIFIER_assume"];

/// Returns the findings of every backend. A build that the machine spoilt is an error, as it says
/// nothing about the task.
pub fn check(built: &BuiltTask, claims: &Claims) -> Result<Vec<Diagnostic>> {
    if let Some(error) = built
        .failure()
        .filter(|error| !matches!(error, Error::Input(_)))
    {
        return Err(error);
    }

    let mut findings = Vec::new();
    for (backend, build) in built.backends.iter() {
        match build {
            Ok(build) if build.backend == *backend => {
                findings.extend(bad_symbols(build, &built.task.program));
                findings.extend(bad_input_declarations(build, &built.task.program));
                findings.extend(missing_inputs(build, claims));
                findings.extend(missing_goals(build, claims));
            }
            // This backend reuses the build of its twin.
            Ok(_) => {}
            Err(_) if built.skipped.contains(backend) => {}
            Err(Error::Input(_)) if repeats_failure_of_twin(*backend, built) => {}
            Err(error @ Error::Input(_)) => findings.push(build_failure(error, &built.task)),
            Err(error) => return Err(error.clone()),
        }
    }
    Ok(findings)
}

/// Whether a backend is the formatted twin of one that failed, and so has nothing to add.
fn repeats_failure_of_twin(backend: Backend, built: &BuiltTask) -> bool {
    let mut builds = built.backends.iter();
    backend.is_formatted() && builds.any(|(twin, build)| *twin == backend.plain() && build.is_err())
}

fn build_failure(error: &Error, task: &Task) -> Diagnostic {
    let message = error.seen_from(&task.program);
    let line = diagnostics::first_line_named(&message, &task.file_name());
    finding::at(&task.program, line.unwrap_or(1), Code::Build, message)
}

/// Makes a finding at a position in the program or in one of its headers.
pub fn finding_at(
    program: &Path,
    position: Option<Position>,
    kind: Code,
    message: String,
) -> Diagnostic {
    let Some(position) = position else {
        return finding::at(program, 1, kind, message);
    };

    let file = match &position.file {
        Some(header) => files::folder_of(program).join(header),
        None => program.to_owned(),
    };
    finding::at(&file, position.line, kind, message)
}

/// Finds the symbols that the program uses although they are withdrawn or undefined.
fn bad_symbols(build: &Build, program: &Path) -> Vec<Diagnostic> {
    let facts = &build.executable.facts;

    let mut findings = Vec::new();
    for name in &facts.references {
        let is_undefined = facts.undefined.iter().any(|symbol| symbol.name == *name);
        let (kind, message) = if WITHDRAWN_FUNCTIONS.contains(&name.as_str()) {
            let message = format!("{name} has been withdrawn from sv-benchmarks");
            (Code::VerifierFunction, message)
        } else if !is_undefined {
            continue;
        } else if name.starts_with("__VERIFIER_") {
            let message = format!("{name} is unknown, and the program does not define it");
            (Code::VerifierFunction, message)
        } else {
            (Code::Undefined, format!("nothing defines {name}"))
        };

        let first_use = build.program.first_use(name);
        let position = first_use.or_else(|| build.program.first_mention(name));
        findings.push(finding_at(program, position, kind, message));
    }
    findings
}

/// Finds the input functions whose declared type differs from the type that they return.
fn bad_input_declarations(build: &Build, program: &Path) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for function in build.executable.input_functions() {
        let name = format!("{INPUT_PREFIX}{}", function.name);
        let Some(declared) = declared_type(build, &name) else {
            continue;
        };
        if input_types::matches(&declared.words, function, build.executable.model) {
            continue;
        }

        let message = format!(
            "{name} {} `{}`, but returns `{}`",
            declared.phrase, declared.words, function.c_type
        );
        let kind = Code::VerifierFunction;
        findings.push(finding_at(program, declared.position, kind, message));
    }
    findings
}

/// The return type that the compiler takes a function to have.
struct DeclaredType {
    /// The words of the type, with spaces between them.
    words: String,
    /// The words with which a message says where the type comes from.
    phrase: &'static str,
    position: Option<Position>,
}

/// Returns `None` for a function that is declared only within a block, as its type is not known.
fn declared_type(build: &Build, function: &str) -> Option<DeclaredType> {
    match build.program.declaration(function) {
        Some((declaration, position)) => Some(DeclaredType {
            words: declaration.type_words.join(" "),
            phrase: "is declared to return",
            position: Some(position),
        }),
        None if build.program.is_declared_in_block(function) => None,
        None => Some(DeclaredType {
            words: "int".to_owned(),
            phrase: "is not declared, so it is taken to return",
            position: build.program.first_use(function),
        }),
    }
}

/// Finds that a coverage task reads no input, so that no test can matter.
fn missing_inputs(build: &Build, claims: &Claims) -> Option<Diagnostic> {
    let line = claims.coverage.first()?.line;
    if build.executable.input_functions().next().is_some() {
        return None;
    }

    let message = "is a coverage task, but its program reads no input";
    Some(finding::at(&claims.path, line, Code::NoInput, message))
}

/// Finds the properties for which the program has nothing to reach.
fn missing_goals(build: &Build, claims: &Claims) -> Vec<Diagnostic> {
    let error = Criterion::error();
    let coverage = claims.coverage.iter();
    let mut properties: Vec<_> = coverage.map(|own| (&own.criterion, own.line)).collect();
    if let Some(verdict) = claims.unreach_call
        && !verdict.holds
    {
        properties.push((&error, verdict.line));
    }

    let mut findings = Vec::new();
    let mut reported_functions = Vec::new();
    for (criterion, line) in properties {
        match criterion {
            Criterion::Branches if build.goals.kept.is_empty() => {
                let message = "is a coverage task, but its program has no branch goal";
                findings.push(finding::at(&claims.path, line, Code::NoGoals, message));
            }
            Criterion::Call(name) if reported_functions.contains(&name) => {}
            Criterion::Call(name) if build.program.first_use(name).is_none() => {
                let message = format!("is an error task, but its program never calls {name}");
                findings.push(finding::at(&claims.path, line, Code::NoErrorCall, message));
                reported_functions.push(name);
            }
            _ => {}
        }
    }
    findings
}

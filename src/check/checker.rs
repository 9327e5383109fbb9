//! Takes one task through all checks. Each check runs only if the one before left it enough to
//! work with.

use super::checked::Checked;
use super::definition::{self, TaskFile};
use super::finding::{Finding, Kind};
use super::program;
use super::suites::StoredSuites;
use crate::engine::Engine;
use crate::support::error::Result;
use crate::task::Task;
use crate::task::definition::Definition;

/// Checks a task's definition, its program and its stored suites.
pub fn check(file: &TaskFile, suites: &StoredSuites, engine: &Engine) -> Result<Checked> {
    let mut checked = Checked::new(&file.path);
    let definition = match &file.definition {
        Ok(definition) if definition.is_c() => definition,
        // A repository may hold tasks in other languages too.
        Ok(_) => return Ok(checked),
        Err(finding) => {
            checked.findings.push(finding.clone());
            return Ok(checked);
        }
    };

    let claims = definition::check(definition, &mut checked.findings);
    let task = match load_program(definition) {
        Ok(task) => task,
        Err(finding) => {
            checked.findings.push(finding);
            return Ok(checked);
        }
    };

    let built = engine.build(task);
    checked.add_distinct(program::check(&built, &claims, &engine.options)?);
    if built.failure().is_some() {
        return Ok(checked);
    }

    let replayed = suites.replay(&built, &claims, engine)?;
    checked.add_distinct(replayed.findings);
    checked.measurements = Some(replayed.measurements);
    Ok(checked)
}

fn load_program(definition: &Definition) -> Result<Task, Finding> {
    let finding = |message: String| {
        let line = definition.line_of("input_files");
        Finding::new(&definition.path, line, Kind::Definition, message)
    };

    let program = definition.program().map_err(|error| finding(error.cause))?;
    Task::of_definition(definition, &program).map_err(|error| finding(error.to_string()))
}

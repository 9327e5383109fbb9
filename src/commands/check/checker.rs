//! Takes one task through all checks. Each check runs only if the one before left it enough to
//! work with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use model::backend::Backend;
use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::suite::Inputs;
use model::task::Task;
use model::task::definition::Definition;

use super::checked::Checked;
use super::definition::{self, TaskFile};
use super::finding::{self, Stage};
use super::preprocessed;
use super::program;
use super::search::{self, SearchEffort};
use super::sets::Sets;
use super::suites::StoredSuites;
use crate::engine::{BuiltTask, Machine, Options};

/// What the checks of all tasks share.
pub struct Checker<'a> {
    pub machine: Arc<Machine>,
    pub options: Options,
    pub suites: &'a StoredSuites,
    /// The bounds of the search of each task, if tasks are searched.
    pub effort: Option<SearchEffort>,
    pub sets: &'a Sets,
    pub context: &'a Context,
}

impl Checker<'_> {
    /// Checks a task's definition, its program and its stored suites, and searches it for defects.
    pub fn check(&self, file: &TaskFile) -> Result<Checked> {
        let mut checked = Checked::new(&file.path);
        let definition = match &file.definition {
            Ok(definition) if definition.is_c() || names_c_file(definition) => definition,
            // A repository may hold tasks in other languages too.
            Ok(_) => return Ok(checked),
            Err(finding) => {
                checked.findings.push(finding.as_ref().clone());
                checked.add_distinct(file.unknown_keys());
                return Ok(checked);
            }
        };

        let claims = definition::check(definition, &mut checked.findings);
        checked.add_distinct(file.unknown_keys());
        checked.findings.extend(self.sets.check(&file.path));
        checked.stage = Stage::Parsed;

        let task = match load_program(definition) {
            Ok(task) => task,
            Err(finding) => {
                checked.findings.push(*finding);
                return Ok(checked);
            }
        };

        let staleness = preprocessed::check(&task, &self.machine, self.context)?;
        checked.findings.extend(staleness);

        // What would be warnings elsewhere are findings here.
        let built = self
            .machine
            .build(task, &self.options, &self.context.quiet());
        checked.add_distinct(program::check(&built, &claims)?);
        checked.stage = Stage::Compiled;
        checked.out_of_reach = unused_compilers(&built);
        if built.failure().is_some() {
            return Ok(checked);
        }

        let replayed = self.suites.replay(&built, &claims)?;
        checked.stage = Stage::Built;
        checked.was_given_suites = !self.suites.names().is_empty();
        checked.damaged_suites = replayed.damaged;
        checked.add_distinct(replayed.findings);
        checked.measurements = Some(replayed.measurements);

        // The program of a task for validators has a task of its own, which has its verdicts.
        if let (Some(effort), None) = (self.effort, &definition.witness) {
            search::run(&built, &claims, effort, &[], &mut checked, self.context)?;
        }
        Ok(checked)
    }

    /// The program of a task, and the headers of its own that the compilers read.
    pub fn files_of(&self, task: &Path) -> Vec<PathBuf> {
        let Ok(task) = Task::load(task, None) else {
            return Vec::new();
        };
        let builder = (self.machine).builder(&task, &self.options.criterion, &self.context.stop);

        let mut files = builder.own_headers(&self.options.wanted_backends());
        files.push(task.program.clone());
        files
    }

    /// Only searches a task, and tries the `given` tests too. One that cannot be built has no findings.
    pub fn search(&self, definition: &Definition, given: &[Inputs]) -> Result<Vec<Diagnostic>> {
        let (Some(effort), Ok(task)) = (self.effort, load_program(definition)) else {
            return Ok(Vec::new());
        };
        let (quiet, mut checked) = (self.context.quiet(), Checked::default());

        let claims = definition::check(definition, &mut Vec::new());
        let built = self.machine.build(task, &self.options, &quiet);
        if built.failure().is_none() {
            search::run(&built, &claims, effort, given, &mut checked, &quiet)?;
        }
        Ok(checked.findings)
    }
}

/// Whether a task has a C program, whatever language it states.
fn names_c_file(definition: &Definition) -> bool {
    let mut names = definition.input_files.iter();
    names.any(|name| name.ends_with(".c") || name.ends_with(".i"))
}

/// How the findings start of each compiler that has not tried to build a task.
fn unused_compilers(built: &BuiltTask) -> Vec<(Code, String)> {
    let backends = built.backends.iter().map(|(backend, _)| backend);
    let tried = backends.filter(|backend| !built.skipped.contains(backend));
    let tried = Vec::from_iter(tried.map(|backend| backend.plain()));

    let compilers = [Backend::Gcc, Backend::Clang].into_iter();
    let unused = compilers.filter(|own| !tried.contains(own));
    unused.map(|own| (Code::Build, own.to_string())).collect()
}

fn load_program(definition: &Definition) -> Result<Task, Box<Diagnostic>> {
    let finding = |message: String| {
        let line = definition.line_of("input_files");
        Box::new(finding::at(
            &definition.path,
            line,
            Code::Definition,
            message,
        ))
    };

    let program = definition
        .program()
        .map_err(|error| finding(error.cause().to_owned()))?;
    Task::of_definition(definition, &program).map_err(|error| finding(error.to_string()))
}

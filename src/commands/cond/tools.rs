//! CondTest's tools: the instrumenter, the extractor and the reducers.

use std::path::Path;
use std::time::Duration;

use instrument::Source;
use model::context::Context;
use model::coverage::GoalSet;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::suite::Suite;
use model::support::text;
use model::task::Task;
use serde::Serialize;

use super::goals::{NamedGoals, Reducer};
use crate::commands::request::{Outcome, Request};
use crate::engine::{BuiltTask, Machine, Options};
use crate::output::OutputFile;

/// Runs one of CondTest's tools, with one backend. If the program has labels `GOAL_n`, they are its
/// goals, unless the goal is a call.
#[derive(bon::Builder)]
pub struct Cond<'a> {
    task: Task,
    tool: CondTool<'a>,
    #[builder(default)]
    options: Options,
    /// The file to write.
    output: Option<&'a Path>,
}

/// What is made of a program.
#[derive(Clone, Copy)]
pub enum CondTool<'a> {
    /// The program with a label at each goal.
    Instrument,
    /// The goal file that lists what a suite covers.
    Extract(&'a Suite),
    /// The residual program for the goals that a goal file does not list, and that are not proved
    /// unreachable if the options ask for proofs.
    Reduce(Reducer, Option<&'a Path>),
}

/// A program or a goal file.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Rewritten {
    /// A program need not be UTF-8.
    pub bytes: Vec<u8>,
}

impl Outcome for Rewritten {}

impl Request for Cond<'_> {
    type Outcome = Rewritten;

    fn run(mut self, context: &Context) -> Result<Rewritten> {
        let options = self.options.with_one_backend();
        let machine = Machine::new(&options);

        let mut input = None;
        match self.tool {
            CondTool::Instrument => {}
            CondTool::Reduce(_, covered) => input = covered,
            CondTool::Extract(suite) => {
                input = Some(suite.path());
                self.task.data_model = self.task.data_model.or(suite.data_model());
            }
        }
        let builder = machine.builder(&self.task, &options.criterion, &context.stop);
        let claim = |path| OutputFile::claim(path, &builder, options.inputs(&self.task).and(input));
        let output = self.output.map(claim).transpose()?;
        drop(builder);

        let built = machine.build_labelled(self.task, &options, context);
        let goals = NamedGoals::new(&built)?;
        let bytes = match self.tool {
            CondTool::Instrument => warn_of_expansion(&built, goals.instrument()?),
            CondTool::Extract(suite) => extract(&goals, suite)?,
            CondTool::Reduce(reducer, covered) => {
                let open = open_goals(&goals, covered, options.attainable)?;
                warn_of_expansion(&built, goals.reduce(reducer, &open)?)
            }
        };

        if let Some(output) = output {
            output.write(&bytes)?;
        }
        Ok(Rewritten { bytes })
    }
}

fn open_goals(
    goals: &NamedGoals,
    covered: Option<&Path>,
    proof_time: Option<Duration>,
) -> Result<Vec<usize>> {
    let mut settled = GoalSet::default();
    if let Some(path) = covered {
        let unknown;
        (settled, unknown) = goals.read(path)?;
        if !unknown.is_empty() {
            let message = format!("the program has no goal {}", text::some_of(&unknown, 5));
            goals
                .built
                .context
                .emit(Diagnostic::warning(Code::Usage, message).in_file(path));
        }
    }

    if proof_time.is_some() {
        settled.add(&goals.built.unreachable(goals.build, proof_time)?);
    }
    Ok(goals.open(&settled))
}

fn extract(goals: &NamedGoals, suite: &Suite) -> Result<Vec<u8>> {
    let built = goals.built;
    let report = built.measure_whole(&suite.scan(built.stop())?, &[])?;

    let covered = report.matrix().map(|matrix| matrix.covered(report.scoring));
    Ok(goals.list(&covered.unwrap_or_default()).into())
}

/// Says so if a rewriting has expanded macros for a data model that the user has not chosen.
fn warn_of_expansion(built: &BuiltTask, rewritten: Vec<u8>) -> Vec<u8> {
    let task = &built.task;
    let has_macros = || Source::new(&task.source, "").needs_preprocessor();

    if task.data_model.is_none() && rewritten != task.source && has_macros() {
        let advice = "its macros are expanded for ILP32; give -32 or -64 to choose";
        built
            .context
            .emit(Diagnostic::warning(Code::Usage, advice).in_file(&task.program));
    }
    rewritten
}

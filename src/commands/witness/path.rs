//! A witness as both formats give it: the steps of its paths to the violation.

use std::ops::RangeInclusive;

use model::task::DataModel;

use super::automaton::Automaton;
use super::constraint::Constraint;
use super::expression::Constant;

/// A verifier's paths to a violation.
#[derive(Debug, Default)]
pub struct Witness {
    /// A step that is to be avoided leads back to the node at which that holds.
    pub(super) paths: Automaton<Waypoint>,
    pub data_model: Option<DataModel>,
    /// The function that its property says is never called.
    pub error_function: Option<String>,
    pub program_hash: Option<String>,
}

impl Witness {
    pub(super) fn steps(&self) -> impl Iterator<Item = &Waypoint> {
        self.paths
            .edges()
            .filter_map(|(_, edge)| edge.label.as_ref())
    }

    pub(super) fn has_branchings(&self) -> bool {
        self.steps().any(|step| step.branch.is_some())
    }
}

/// When the constraints of a step hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    /// Before its statement, as an assumption in YAML does.
    Before,
    After,
    /// When a function returns.
    AtReturn,
}

/// What one edge or waypoint says.
#[derive(Debug)]
pub(super) struct Waypoint {
    pub place: WitnessPlace,
    pub timing: Timing,
    /// The function that holds the place.
    pub scope: Option<String>,
    /// The function that `\result` stands for.
    pub callee: Option<String>,
    /// All constraints of one of these hold on the path, also if the step is to be avoided.
    pub alternatives: Vec<Vec<Constraint>>,
    /// The outcome of the decision at the place.
    pub branch: Option<Branching>,
    /// The path must not do this.
    pub is_avoided: bool,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(super) struct WitnessPlace {
    /// The first and the last line of the statement.
    pub lines: Option<RangeInclusive<u32>>,
    /// The column at which the statement starts, or that of a call's closing parenthesis.
    pub column: Option<u32>,
    /// The offsets in the file of the statement's first and last character.
    pub offsets: Option<RangeInclusive<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Branching {
    /// The outcome of a whole condition.
    Whole(bool),
    /// That of a condition or of one of its operands, of which the last decides.
    Operand(bool),
    /// The `case` of a `switch` that has this value, or its `default`.
    Label(Option<Constant>),
}

pub(super) fn data_model(architecture: &str) -> DataModel {
    if architecture.contains("64") {
        DataModel::Lp64
    } else {
        DataModel::Ilp32
    }
}

/// The name in a specification's `call(name())`.
pub(super) fn error_function(specification: &str) -> Option<String> {
    let (_, call) = specification.split_once("call(")?;
    let name = call.split_once('(')?.0.trim();

    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| name.to_owned())
}

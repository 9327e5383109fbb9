//! Groups goals by file and line, for the formats that report coverage line by line.

use std::collections::BTreeMap;

use instrument::GoalKind;

use super::model::Report;
use crate::coverage::Matrix;

/// The indices of the goals on each line of one file.
pub type Lines = BTreeMap<u32, Vec<usize>>;

/// The goals of a matrix by file and line.
pub struct Layout<'a> {
    /// The program's own file is here even if it has no goals.
    pub files: BTreeMap<&'a str, Lines>,
    /// The goals are branches or conditions, and not whole lines or calls.
    pub has_branches: bool,
}

impl<'a> Layout<'a> {
    pub fn new(report: &'a Report, matrix: Option<&'a Matrix>) -> Self {
        let program = report.program.path.as_str();
        let mut layout = Layout {
            files: BTreeMap::from([(program, Lines::new())]),
            has_branches: false,
        };

        let columns = matrix.into_iter().flat_map(|matrix| &matrix.goals);
        for (index, column) in columns.enumerate() {
            let position = &column.goal.position;
            let file = position.file.as_deref().unwrap_or(program);

            let lines = layout.files.entry(file).or_default();
            lines.entry(position.line).or_default().push(index);
            layout.has_branches |= !matches!(column.goal.kind, GoalKind::Line | GoalKind::Call);
        }
        layout
    }
}

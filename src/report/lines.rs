//! Groups goals by file and line, for the formats that report coverage line by line.

use std::collections::BTreeMap;

use instrument::GoalKind;
use model::report::Report;

/// The indices of the goals on each line of one file.
pub type Lines = BTreeMap<u32, Vec<usize>>;

/// The goals of the best backend by file and line.
pub struct LineLayout<'a> {
    /// The program's own file is here even if it has no goals.
    pub files: BTreeMap<String, Lines>,
    /// For each file, the goals of each of its functions.
    pub functions: BTreeMap<String, BTreeMap<&'a str, Vec<usize>>>,
    /// The goals are branches or conditions, and not whole lines or calls.
    pub has_branches: bool,
    /// Some test counts.
    pub has_tests: bool,
}

impl<'a> LineLayout<'a> {
    pub fn new(report: &'a Report) -> Self {
        let matrix = report.matrix();
        let mut layout = LineLayout {
            files: BTreeMap::from([(report.program.path.clone(), Lines::new())]),
            functions: BTreeMap::new(),
            has_branches: false,
            has_tests: matrix.is_some_and(|own| own.counting(report.scoring).next().is_some()),
        };

        let columns = matrix.into_iter().flat_map(|matrix| &matrix.goals);
        for (index, column) in columns.enumerate() {
            let position = &column.goal.position;
            let file = report.program.path_of(position);

            let functions = layout.functions.entry(file.clone()).or_default();
            functions
                .entry(&column.goal.function)
                .or_default()
                .push(index);

            let lines = layout.files.entry(file).or_default();
            lines.entry(position.line).or_default().push(index);
            layout.has_branches |= !matches!(column.goal.kind, GoalKind::Line | GoalKind::Call);
        }
        layout
    }
}

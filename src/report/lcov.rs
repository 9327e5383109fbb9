//! The lcov tracefile. A goal is a branch of its line, and a count is a number of tests.

use std::collections::BTreeMap;
use std::io::{self, Write};

use instrument::GoalKind;

use super::Report;
use crate::coverage::Matrix;
use crate::support::text;

/// The goals of a matrix by file and line.
pub struct Layout<'a> {
    pub files: BTreeMap<&'a str, BTreeMap<u32, Vec<usize>>>,
    pub has_branches: bool,
}

impl<'a> Layout<'a> {
    pub fn new(report: &'a Report, matrix: Option<&'a Matrix>) -> Self {
        let goals = matrix.map_or(&[][..], |matrix| &matrix.goals);
        let mut files = BTreeMap::from([(
            report.program.path.as_str(),
            BTreeMap::<u32, Vec<usize>>::new(),
        )]);
        for (index, column) in goals.iter().enumerate() {
            let position = &column.goal.position;
            let file = position.file.as_deref().unwrap_or(&report.program.path);
            files
                .entry(file)
                .or_default()
                .entry(position.line)
                .or_default()
                .push(index);
        }
        Layout {
            files,
            has_branches: goals
                .iter()
                .any(|column| !matches!(column.goal.kind, GoalKind::Line | GoalKind::Call)),
        }
    }

    /// `hits` gives the count for each goal.
    pub fn write(&self, hits: &dyn Fn(usize) -> usize, out: &mut dyn Write) -> io::Result<()> {
        for (file, lines) in &self.files {
            let path = std::path::absolute(file).unwrap_or_else(|_| file.into());
            writeln!(out, "TN:\nSF:{}", text::one_line(&path.to_string_lossy()))?;
            let (mut branches, mut taken, mut lines_hit) = (0, 0, 0);
            for (line, goals) in lines {
                let count = goals.iter().map(|&goal| hits(goal)).max().unwrap_or(0);
                lines_hit += usize::from(count > 0);
                writeln!(out, "DA:{line},{count}")?;
                for (branch, &goal) in goals.iter().enumerate().filter(|_| self.has_branches) {
                    (branches, taken) = (branches + 1, taken + usize::from(hits(goal) > 0));
                    match count {
                        0 => writeln!(out, "BRDA:{line},0,{branch},-")?,
                        _ => writeln!(out, "BRDA:{line},0,{branch},{}", hits(goal))?,
                    }
                }
            }
            if self.has_branches {
                writeln!(out, "BRF:{branches}\nBRH:{taken}")?;
            }
            writeln!(out, "LF:{}\nLH:{lines_hit}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let hits = report.hits();
    Layout::new(report, report.matrix()).write(&|goal| hits[goal], out)
}

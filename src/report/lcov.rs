//! The lcov tracefile. A goal is a branch of its line, and a count is a number of tests.

use std::io::{self, Write};

use model::report::Report;
use model::support::text;

pub use super::lines::LineLayout;
use super::lines::Lines;

/// Gives the number of tests that cover the goal with some index.
type Hits<'a> = &'a dyn Fn(usize) -> usize;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let hits = report.hits();
    LineLayout::new(report, report.matrix()).write(&|goal| hits[goal], out)
}

impl LineLayout<'_> {
    /// Writes a tracefile, with one record for each file.
    pub fn write(&self, hits: Hits, out: &mut dyn Write) -> io::Result<()> {
        for (file, lines) in &self.files {
            let path = std::path::absolute(file).unwrap_or_else(|_| file.into());
            writeln!(
                out,
                "TN:suitecov\nSF:{}",
                text::one_line(&path.to_string_lossy())
            )?;
            self.write_functions(file, hits, out)?;
            self.write_lines(lines, hits, out)?;
            writeln!(out, "end_of_record")?;
        }
        Ok(())
    }

    /// Only functions with goals are known. Each counts as often as its most covered goal.
    fn write_functions(&self, file: &str, hits: Hits, out: &mut dyn Write) -> io::Result<()> {
        let functions = || self.functions.get(file).into_iter().flatten();
        for (name, function) in functions() {
            writeln!(out, "FN:{},{}", function.line, text::one_line(name))?;
        }

        let mut functions_hit = 0;
        for (name, function) in functions() {
            let most = function
                .goals
                .iter()
                .map(|&goal| hits(goal))
                .max()
                .unwrap_or(0);
            functions_hit += usize::from(most > 0);
            writeln!(out, "FNDA:{most},{}", text::one_line(name))?;
        }
        writeln!(out, "FNF:{}\nFNH:{functions_hit}", functions().count())
    }

    fn write_lines(&self, lines: &Lines, hits: Hits, out: &mut dyn Write) -> io::Result<()> {
        let mut lines_hit = 0;
        for (line, goals) in lines {
            let line_hits = goals.iter().map(|&goal| hits(goal)).max().unwrap_or(0);
            lines_hit += usize::from(line_hits > 0);
            writeln!(out, "DA:{line},{line_hits}")?;

            if !self.has_branches {
                continue;
            }
            for (branch, &goal) in goals.iter().enumerate() {
                match line_hits {
                    0 => writeln!(out, "BRDA:{line},0,{branch},-")?,
                    _ => writeln!(out, "BRDA:{line},0,{branch},{}", hits(goal))?,
                }
            }
        }

        if self.has_branches {
            let branches = || lines.values().flatten();
            let branches_hit = branches().filter(|&&goal| hits(goal) > 0).count();
            writeln!(out, "BRF:{}\nBRH:{branches_hit}", branches().count())?;
        }
        writeln!(out, "LF:{}\nLH:{lines_hit}", lines.len())
    }
}

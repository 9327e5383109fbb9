//! The lcov tracefile. A goal is a branch of its line, and a count is a number of tests.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

use model::report::Report;
use model::support::text;

use super::lines::{LineLayout, Lines};

/// Gives the number of tests that cover the goal with some index.
type Hits<'a> = &'a dyn Fn(usize) -> usize;

/// A function, as far as its goals show it.
struct FunctionRecord<'a> {
    name: &'a str,
    first_line: u32,
    last_line: u32,
    /// The count of its most covered goal.
    hits: usize,
}

/// The functions of a file, in the order of their first lines.
struct FileFunctions<'a> {
    functions: Vec<FunctionRecord<'a>>,
    /// lcov 1 takes an end line for the function's name, so they are given only where lcov 2 needs them.
    needs_ends: bool,
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let hits = report.hits();
    LineLayout::new(report).write(&|goal| hits[goal], out)
}

impl LineLayout<'_> {
    /// Writes a tracefile, with one record for each file.
    pub fn write(&self, hits: Hits, out: &mut dyn Write) -> io::Result<()> {
        for (file, lines) in &self.files {
            let path = std::path::absolute(file).unwrap_or_else(|_| file.into());
            let path = text::one_line(&path.to_string_lossy());
            writeln!(out, "TN:suitecov\nSF:{path}")?;
            self.functions_in(file, lines, hits).write(out)?;
            self.write_lines(lines, hits, out)?;
            writeln!(out, "end_of_record")?;
        }
        Ok(())
    }

    /// The functions of a file that have goals.
    ///
    /// genhtml refuses a function that is not hit and holds a line that is, as a nested function or
    /// a neighbour on the same line can cause. So such a function gets only its first run of lines
    /// that are not hit, and is left out if it has none.
    fn functions_in(&self, file: &str, lines: &Lines, hits: Hits) -> FileFunctions<'_> {
        let (mut line_of_goal, mut hit_lines) = (HashMap::new(), BTreeSet::new());
        for (&line, goals) in lines {
            line_of_goal.extend(goals.iter().map(|&goal| (goal, line)));
            hit_lines.extend(goals.iter().any(|&goal| hits(goal) > 0).then_some(line));
        }

        let functions = self.functions.get(file).into_iter().flatten();
        let with_lines = functions.filter_map(|(&name, goals)| {
            let hits = goals.iter().map(|&goal| hits(goal)).max()?;
            let mut own = BTreeSet::from_iter(goals.iter().map(|goal| line_of_goal[goal]));
            if hits == 0 {
                own.retain(|line| !hit_lines.contains(line));
                let next_hit = hit_lines.range(own.first()?..).next();
                own.retain(|line| next_hit.is_none_or(|hit| line < hit));
            }

            Some(FunctionRecord {
                name,
                first_line: *own.first()?,
                last_line: *own.last()?,
                hits,
            })
        });
        let mut functions = Vec::from_iter(with_lines);

        // Without end lines, genhtml ends each function where the next one starts.
        functions.sort_by_key(|function| function.first_line);
        let starts = Vec::from_iter(functions.iter().map(|function| function.first_line));
        let is_misread = |function: &FunctionRecord| {
            let next = starts.get(starts.partition_point(|&start| start <= function.first_line));
            let first_hit = hit_lines.range(function.first_line..).next();
            let holds_hit = first_hit.is_some_and(|hit| next.is_none_or(|next| hit < next));
            holds_hit != (function.hits > 0) || next.is_some_and(|&next| next <= function.last_line)
        };
        let needs_ends = functions.iter().any(is_misread);
        FileFunctions {
            functions,
            needs_ends,
        }
    }

    fn write_lines(&self, lines: &Lines, hits: Hits, out: &mut dyn Write) -> io::Result<()> {
        // genhtml refuses a tracefile without lines. Any test covers a program without goals.
        if self.files.values().all(Lines::is_empty) {
            let hit = u8::from(self.has_tests);
            return writeln!(out, "DA:1,{hit}\nLF:1\nLH:{hit}");
        }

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

impl FileFunctions<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let functions = &self.functions;

        // genhtml takes functions that start on one line for one, which has one end.
        for group in functions.chunk_by(|one, other| one.first_line == other.first_line) {
            let last_line = group.iter().map(|function| function.last_line).max();
            let end = last_line.filter(|_| self.needs_ends);
            let end = end.map_or(String::new(), |line| format!("{line},"));

            for function in group {
                let (start, name) = (function.first_line, text::one_line(function.name));
                writeln!(out, "FN:{start},{end}{name}")?;
            }
        }

        for FunctionRecord { name, hits, .. } in functions {
            writeln!(out, "FNDA:{hits},{}", text::one_line(name))?;
        }
        let hit = functions.iter().filter(|function| function.hits > 0);
        writeln!(out, "FNF:{}\nFNH:{}", functions.len(), hit.count())
    }
}

//! Cobertura XML, which GitLab and Jenkins show beside a change.

use std::io::{self, Write};

use super::Report;
use super::lcov::Layout;
use crate::support::text::markup;

/// Covered and existing lines and branches.
#[derive(Default, Clone, Copy)]
struct Counts {
    lines: (usize, usize),
    branches: (usize, usize),
}

impl Counts {
    fn of<'a>(
        lines: impl Iterator<Item = &'a Vec<usize>>,
        hits: &[usize],
        has_branches: bool,
    ) -> Counts {
        let mut counts = Counts::default();
        for goals in lines {
            let covered = goals.iter().filter(|&&goal| hits[goal] > 0).count();
            counts.lines = (
                counts.lines.0 + usize::from(covered > 0),
                counts.lines.1 + 1,
            );
            if has_branches {
                counts.branches = (counts.branches.0 + covered, counts.branches.1 + goals.len());
            }
        }
        counts
    }

    fn rates(&self) -> String {
        let rate = |(covered, valid): (usize, usize)| {
            if valid == 0 {
                1.0
            } else {
                covered as f64 / valid as f64
            }
        };
        format!(
            r#"line-rate="{:.4}" branch-rate="{:.4}" complexity="0""#,
            rate(self.lines),
            rate(self.branches)
        )
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (layout, hits) = (Layout::new(report, report.matrix()), report.hits());
    let all = Counts::of(
        layout.files.values().flat_map(|lines| lines.values()),
        &hits,
        layout.has_branches,
    );
    let Counts {
        lines: (lines_covered, lines_valid),
        branches: (branches_covered, branches_valid),
    } = all;
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<coverage {} lines-covered="{lines_covered}" lines-valid="{lines_valid}" branches-covered="{branches_covered}" branches-valid="{branches_valid}" version="suitecov {}" timestamp="0">"#,
        all.rates(),
        markup(&report.version)
    )?;
    writeln!(out, "<sources><source>.</source></sources>")?;
    writeln!(
        out,
        r#"<packages><package name="program" {}><classes>"#,
        all.rates()
    )?;
    for (file, lines) in &layout.files {
        let (file, rates) = (
            markup(file),
            Counts::of(lines.values(), &hits, layout.has_branches).rates(),
        );
        writeln!(
            out,
            r#"<class name="{file}" filename="{file}" {rates}><methods/><lines>"#
        )?;
        for (line, goals) in lines {
            let count = goals.iter().map(|&goal| hits[goal]).max().unwrap_or(0);
            write!(
                out,
                r#"<line number="{line}" hits="{count}" branch="{}""#,
                layout.has_branches
            )?;
            if let (covered, valid @ 1..) =
                Counts::of([goals].into_iter(), &hits, layout.has_branches).branches
            {
                write!(
                    out,
                    r#" condition-coverage="{}% ({covered}/{valid})""#,
                    100 * covered / valid
                )?;
            }
            writeln!(out, "/>")?;
        }
        writeln!(out, "</lines></class>")?;
    }
    writeln!(out, "</classes></package></packages>\n</coverage>")
}

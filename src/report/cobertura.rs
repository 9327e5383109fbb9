//! Cobertura XML, which GitLab and Jenkins show beside a change.

use std::io::{self, Write};
use std::path::Path;

use model::coverage::GoalSet;
use model::report::Report;
use model::support::files;
use model::support::xml::{self, Attribute, XmlWriter};

use super::lines::{LineLayout, Lines};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let coverage = LineCoverage {
        layout: LineLayout::new(report),
        hits: report.hits(),
        unreachable: report.unreachable(),
    };
    let totals = coverage.count(coverage.layout.files.values().flat_map(Lines::values));

    let attributes: &[Attribute] = &[
        ("line-rate", &totals.lines.rate()),
        ("branch-rate", &totals.branches.rate()),
        ("complexity", &0),
        ("lines-covered", &totals.lines.covered),
        ("lines-valid", &totals.lines.valid),
        ("branches-covered", &totals.branches.covered),
        ("branches-valid", &totals.branches.valid),
        ("version", &format!("suitecov {}", report.version)),
        ("timestamp", &0),
    ];

    // GitLab and Jenkins join this folder and a class's file name, and look that up in the checkout.
    let source = files::resolved(Path::new("."));
    let source = source.to_string_lossy();

    xml::document(out, |xml| {
        xml.element("coverage", attributes, |xml| {
            xml.element("sources", &[], |xml| xml.text("source", &[], &source))?;
            xml.element("packages", &[], |xml| coverage.write_package(xml, &totals))
        })
    })
}

/// How many lines or branches there are, and how many of them are covered.
#[derive(Default)]
struct Count {
    covered: usize,
    valid: usize,
}

impl Count {
    fn rate(&self) -> String {
        let rate = match self.valid {
            0 => 1.0,
            valid => self.covered as f64 / valid as f64,
        };
        format!("{rate:.4}")
    }
}

#[derive(Default)]
struct LineTotals {
    lines: Count,
    branches: Count,
}

/// The goals on each line, and the number of tests that cover each goal.
struct LineCoverage<'a> {
    layout: LineLayout<'a>,
    hits: Vec<usize>,
    unreachable: GoalSet,
}

impl LineCoverage<'_> {
    /// Counts some lines, each given by its goals.
    fn count<'a>(&self, lines: impl IntoIterator<Item = &'a Vec<usize>>) -> LineTotals {
        let mut totals = LineTotals::default();

        for goals in lines {
            let covered = goals.iter().filter(|&&goal| self.hits[goal] > 0).count();
            totals.lines.covered += usize::from(covered > 0);
            totals.lines.valid += 1;

            if self.layout.has_branches {
                totals.branches.covered += covered;
                totals.branches.valid += goals.len();
            }
        }
        totals
    }

    /// Writes the program as a package.
    fn write_package(&self, xml: &mut XmlWriter, totals: &LineTotals) -> io::Result<()> {
        let attributes: &[Attribute] = &[
            ("name", &"program"),
            ("line-rate", &totals.lines.rate()),
            ("branch-rate", &totals.branches.rate()),
            ("complexity", &0),
        ];

        xml.element("package", attributes, |xml| {
            xml.element("classes", &[], |xml| {
                let mut files = self.layout.files.iter();
                files.try_for_each(|(file, lines)| self.write_class(xml, file, lines))
            })
        })
    }

    /// Writes a file as a class.
    fn write_class(&self, xml: &mut XmlWriter, file: &str, lines: &Lines) -> io::Result<()> {
        let file = files::shown(Path::new(file));
        let totals = self.count(lines.values());
        let attributes: &[Attribute] = &[
            ("name", &file),
            ("filename", &file),
            ("line-rate", &totals.lines.rate()),
            ("branch-rate", &totals.branches.rate()),
            ("complexity", &0),
        ];

        xml.element("class", attributes, |xml| {
            xml.empty("methods", &[])?;
            xml.element("lines", &[], |xml| {
                let mut lines = lines.iter();
                lines.try_for_each(|(&number, goals)| self.write_line(xml, number, goals))
            })
        })
    }

    /// Writes a line, with a condition for each of its goals that is proved unreachable.
    fn write_line(&self, xml: &mut XmlWriter, number: u32, goals: &Vec<usize>) -> io::Result<()> {
        let hits = goals.iter().map(|&goal| self.hits[goal]).max().unwrap_or(0);
        let Count { covered, valid } = self.count([goals]).branches;
        let has_branches = valid > 0;
        let conditions =
            has_branches.then(|| format!("{}% ({covered}/{valid})", 100 * covered / valid));

        let mut attributes: Vec<Attribute> = vec![
            ("number", &number),
            ("hits", &hits),
            ("branch", &has_branches),
        ];
        if let Some(conditions) = &conditions {
            attributes.push(("condition-coverage", conditions));
        }

        let is_unreachable = |&nth: &usize| self.unreachable.contains(goals[nth]);
        let unreachable: Vec<usize> = (0..goals.len()).filter(is_unreachable).collect();
        if unreachable.is_empty() {
            return xml.empty("line", &attributes);
        }
        xml.element("line", &attributes, |xml| {
            xml.element("conditions", &[], |xml| {
                unreachable
                    .iter()
                    .try_for_each(|nth| write_unreachable(xml, *nth))
            })
        })
    }
}

fn write_unreachable(xml: &mut XmlWriter, nth: usize) -> io::Result<()> {
    let attributes: &[Attribute] = &[
        ("number", &nth),
        ("type", &"unreachable"),
        ("coverage", &"0%"),
    ];
    xml.empty("condition", attributes)
}

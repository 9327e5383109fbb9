//! The formats in which a report can be saved. A new format gets a variant here and a module.

use std::io::{self, Write};

use model::report::{Report, compact, json};
use strum::{Display, EnumMessage, VariantArray};

use super::{cobertura, csv, html, junit, lcov};

/// A format in which a report can be saved.
#[non_exhaustive]
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumMessage, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    /// report.json, the whole matrix
    Json,
    /// report-compact.zip, the same in far less room
    Compact,
    /// report.html, one self-contained page
    Html,
    /// lcov.info, for genhtml
    Lcov,
    /// cobertura.xml
    Cobertura,
    /// junit.xml, one case for each test
    Junit,
    /// tests.csv, one row for each test
    Csv,
}

impl Format {
    /// Returns the formats of an output folder: those asked for, the page, and `report.json` unless
    /// the compact report takes its place.
    pub fn with_defaults(asked_for: &[Format]) -> Vec<Format> {
        let mut formats = [asked_for, &[Format::Html]].concat();
        if !formats.contains(&Format::Compact) {
            formats.push(Format::Json);
        }

        formats.sort_unstable();
        formats.dedup();
        formats
    }

    /// The name of its file in an output folder.
    pub fn file_name(self) -> &'static str {
        match self {
            Format::Json => json::FILE_NAME,
            Format::Compact => compact::FILE_NAME,
            Format::Html => "report.html",
            Format::Lcov => "lcov.info",
            Format::Cobertura => "cobertura.xml",
            Format::Junit => "junit.xml",
            Format::Csv => "tests.csv",
        }
    }

    /// Writes a report in this format.
    pub fn render(self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Format::Json => json::write(report, out),
            Format::Compact => compact::write(report, out),
            Format::Html => html::write(report, out),
            Format::Lcov => lcov::write(report, out),
            Format::Cobertura => cobertura::write(report, out),
            Format::Junit => junit::write(report, out),
            Format::Csv => csv::write(report, out),
        }
    }

    /// The format whose file has this name.
    pub fn named(file_name: &str) -> Option<Format> {
        let mut all = Format::VARIANTS.iter().copied();
        all.find(|format| format.file_name() == file_name)
    }

    /// Whether the format is a list of tests or of counts, in which a test that never ran would
    /// pass for one that is not there.
    pub fn needs_every_test(self) -> bool {
        use Format::*;
        matches!(self, Lcov | Cobertura | Junit | Csv)
    }
}

//! The files that are made from a complete journal.

mod benchexec;
pub mod figures;
mod names;
mod paper;
mod tables;

use std::io::{self, Write};
use std::path::Path;

use model::error::Result;
use model::report::SCHEMA;

use super::journal::Journal;
use super::plan::Plan;
use super::ranking::Ranking;
use super::reports::Reports;
use crate::output::Update;
use names::FileContent;
pub use names::{AGAINST, DIFF, claim, remove_comparisons, remove_stale};

/// A batch that is ready to be written to its folder.
pub struct Output<'a> {
    pub plan: &'a Plan,
    pub journal: &'a Journal,
    pub ranking: &'a Ranking,
    pub folder: &'a Path,
    pub update: &'a Update<'a>,
}

impl Output<'_> {
    /// Writes the tables, and the record of where their numbers come from.
    pub fn write_tables(&self) -> Result<()> {
        let Output { plan, ranking, .. } = self;
        let standings = &ranking.standings;
        let reports = Reports::in_folder(self.folder);

        self.update.write("results.csv", |out| {
            tables::write_results(plan, self.journal, &reports, out)
        })?;
        self.update.write("scores.csv", |out| {
            tables::write_scores(plan, standings, out)
        })?;
        self.update
            .write("causes.csv", |out| tables::write_causes(standings, out))?;
        self.update
            .write("scores.tex", |out| paper::write_latex(ranking, out))?;
        self.update
            .write("scores.md", |out| paper::write_markdown(ranking, out))?;
        self.update.write("provenance.json", |out| {
            write_provenance(plan, ranking.untraced, out)
        })
    }

    /// Writes the plots, and each tool's results for BenchExec.
    pub fn write_plots_and_xml(&self) -> Result<()> {
        let Output { plan, ranking, .. } = self;

        for (path, content) in names::of(plan, &ranking.scheme) {
            self.update.write(path, |out| match content {
                FileContent::Results { tool, goal } => {
                    benchexec::write(plan, self.journal, tool, goal, out)
                }
                FileContent::Quantiles { group } => {
                    let group = &ranking.scheme.groups[group];
                    writeln!(out, "{}", figures::quantiles(plan, ranking, group))
                }
                FileContent::Scatter { across, up } => {
                    writeln!(out, "{}", figures::scatter(plan, ranking, across, up))
                }
            })?;
        }
        Ok(())
    }
}

/// `untraced` is the number of results that an earlier release has made, with compilers unknown.
fn write_provenance(plan: &Plan, untraced: usize, out: &mut dyn Write) -> io::Result<()> {
    let known = plan.provenance.as_ref();
    let settings: serde_json::Value = serde_json::from_str(&plan.settings).unwrap_or_default();

    let document = serde_json::json!({
        "schema": SCHEMA,
        "suitecov": known.map(|known| &known.suitecov),
        "rules": known.and_then(|known| known.rules),
        "goals": plan.goals,
        "settings": settings,
        "compilers": known.map(|known| &known.compilers),
        "untraced_results": untraced,
        "machines": known.map(|known| &known.machines),
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

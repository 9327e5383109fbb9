//! The results of an evaluation, and their forms as JSON, CSV and SVG.

use std::io::{self, Write};

use model::context::Context;
use model::error::Result;
use model::support::text;
use serde::{Serialize, Serializer};
use serde_json::json;
use strum::VariantArray;

use super::measures::{Detection, Measure, Statistics};
use super::pool::Faults;
use crate::commands::request::Outcome;
use crate::output::OutputFolder;
use crate::report::csv::cell;
use crate::report::plot::Plot;

pub const FILES: [&str; 3] = ["evaluation.json", "evaluation.csv", "evaluation.svg"];

const CSV_COLUMNS: [&str; 8] = [
    "strategy",
    "measure",
    "min",
    "mean",
    "max",
    "std",
    "failures",
    "undefined",
];

/// The settings and the results of an evaluation.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// What counts as a fault.
    pub faults: Faults,
    /// The number of faults that the strategies are judged on.
    pub fault_count: usize,
    /// The number of tests in the pool.
    pub pool: usize,
    /// The number of tests in a subject.
    pub size: usize,
    /// The number of subjects.
    pub subjects: usize,
    /// The seed of all random choices.
    pub seed: u64,
    /// How each strategy did.
    pub strategies: Vec<StrategyResult>,
}

/// How one strategy did on all subjects.
#[derive(Default)]
pub struct StrategyResult {
    pub strategy: String,
    /// The cause of the failure on each subject that the strategy did not order.
    pub failures: Vec<String>,
    /// The number of ordered subjects in which no test shows a fault.
    pub undefined: usize,
    /// How good the order of each other subject was.
    pub detections: Vec<Detection>,
    /// The wall seconds of each training.
    pub initialisation_times: Vec<f64>,
    /// The wall seconds that each order took.
    pub prioritisation_times: Vec<f64>,
}

impl StrategyResult {
    /// Returns the statistics of a measure, or `None` if it has no values.
    pub fn statistics(&self, measure: Measure) -> Option<Statistics> {
        let of_each = |field: fn(&Detection) -> f64| self.detections.iter().map(field).collect();
        let values: Vec<f64> = match measure {
            Measure::Apfd => of_each(|order| order.apfd),
            Measure::ApfdC => of_each(|order| order.apfd_c),
            Measure::TimeToFirstFault => of_each(|order| order.time_to_first_fault),
            Measure::TimeToLastFault => of_each(|order| order.time_to_last_fault),
            Measure::InitialisationTime => self.initialisation_times.clone(),
            Measure::PrioritisationTime => self.prioritisation_times.clone(),
        };
        Statistics::of(&values)
    }
}

impl Serialize for StrategyResult {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut object = json!({
            "strategy": self.strategy,
            "failures": self.failures.len(),
            "failure": self.failures.first(),
            "undefined": self.undefined,
        });

        for &measure in Measure::VARIANTS {
            object[measure.to_string()] = json!(self.statistics(measure));
        }
        object.serialize(to)
    }
}

impl Outcome for Evaluation {}

impl Evaluation {
    /// Writes the [`FILES`].
    pub(super) fn save(&self, folder: &OutputFolder, context: &Context) -> Result<()> {
        let (update, [json, csv, plot]) = (folder.update(), FILES);
        update.write(json, |out| self.write_json(context, out))?;
        update.write(csv, |out| self.write_csv(out))?;
        update.write(plot, |out| write!(out, "{}", self.plot()))?;
        update.commit()
    }

    /// Writes one row for each strategy and measure.
    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(CSV_COLUMNS)?;

        for result in &self.strategies {
            for &measure in Measure::VARIANTS {
                let figures = match result.statistics(measure) {
                    Some(statistics) => statistics.columns().map(Some),
                    None => [None; 4],
                };
                table.serialize((
                    cell(&result.strategy),
                    measure.to_string(),
                    figures,
                    result.failures.len(),
                    result.undefined,
                ))?;
            }
        }
        table.flush()
    }

    /// Draws a quantile plot of each strategy's APFD, as SVG.
    fn plot(&self) -> String {
        let judged_subjects = self.strategies.iter().map(|own| own.detections.len());
        let subjects = judged_subjects.max().unwrap_or(0);
        let mut plot = Plot::new(("n-th best subject", subjects as f64), ("APFD (%)", 100.0));

        for result in &self.strategies {
            let label = text::shortened(&result.strategy, 24);
            let percents = result.detections.iter().map(|order| 100.0 * order.apfd);
            plot.quantiles(&label, percents.collect());
        }
        plot.finish("APFD by strategy")
    }
}

//! `statistics.csv`: each pair of tools, compared in each group of tasks.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::commands::batch::points::ToolPoints;
use crate::commands::batch::ranking::Ranking;
use crate::commands::batch::scheme::{Group, settled};
use crate::commands::batch::statistics;
use crate::report::csv::cell;

const COLUMNS: [&str; 6] = [
    "tool",
    "other",
    "category",
    "mean_difference",
    "p_value",
    "a12",
];

/// How one tool compares with another in one group.
struct PairFigures {
    difference: f64,
    /// The p-value before its correction for the number of comparisons.
    p_value: f64,
    a12: f64,
}

/// Writes each pair once, in the order of the plan's tools.
pub fn write(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let (tools, groups) = (&ranking.batch.plan.tools, &ranking.scheme.groups);
    let mut rows = Vec::new();
    for one in 0..tools.len() {
        for other in one + 1..tools.len() {
            rows.extend(groups.iter().map(|group| (one, other, group)));
        }
    }

    let compare_row = |&(one, other, group): &(usize, usize, &Group)| {
        compare(ranking.points(one), ranking.points(other), group)
    };
    let comparisons: Vec<PairFigures> = rows.par_iter().map(compare_row).collect();
    let p_values = statistics::holm(&Vec::from_iter(comparisons.iter().map(|each| each.p_value)));

    let mut table = csv::Writer::from_writer(out);
    table.write_record(COLUMNS)?;
    for (nth, &(one, other, group)) in rows.iter().enumerate() {
        table.write_record([
            cell(&tools[one]),
            cell(&tools[other]),
            cell(&group.label()),
            format!("{:.4}", comparisons[nth].difference),
            significant_digits(p_values[nth]),
            format!("{:.4}", comparisons[nth].a12),
        ])?;
    }
    table.flush()
}

/// Each task weighs what it does in the group's score, so that all three figures are about that score.
fn compare(one: &ToolPoints, other: &ToolPoints, group: &Group) -> PairFigures {
    // Repeated means have more digits than rounding keeps, so ties are found from the points themselves.
    let exact_mean = |points: &[f64]| points.iter().sum::<f64>() / points.len() as f64;
    let weighted_difference = |(&task, weight): (&usize, &f64)| {
        settled(weight * (exact_mean(one.on(task)) - exact_mean(other.on(task))))
    };
    let weighted_a12 = group.score(|task| statistics::a12(one.on(task), other.on(task)));

    PairFigures {
        difference: settled(one.score(group) - other.score(group)),
        p_value: statistics::signed_rank_test(
            group.weights.iter().map(weighted_difference).collect(),
        ),
        a12: weighted_a12 / group.size.max(1) as f64,
    }
}

fn significant_digits(p_value: f64) -> String {
    if p_value >= 0.001 {
        format!("{p_value:.6}")
    } else {
        format!("{p_value:.3e}")
    }
}

//! The plots of a batch.

use crate::commands::batch::plan::Plan;
use crate::commands::batch::ranking::Ranking;
use crate::commands::batch::scheme::Group;
use crate::report::plot::{self, Plot};

/// Plots, for each tool, its scores on the tasks of a group from the best to the worst.
pub fn quantiles(plan: &Plan, ranking: &Ranking, group: &Group) -> String {
    let mut plot = Plot::new(
        ("n-th best task", group.weights.len() as f64),
        ("Score on that task (%)", 100.0),
    );

    for (nth, (tool, points)) in plan.tools.iter().zip(&ranking.points).enumerate() {
        let percents = group.weights.keys().map(|&task| 100.0 * points[task]);
        plot.quantiles(tool, &plot::colour(nth), percents.collect());
    }
    plot.finish(&format!("Quantile plot: {}", group.label()))
}

/// Plots each task at the scores that two tools have on it. The tools are given by their indices.
pub fn scatter(plan: &Plan, ranking: &Ranking, across: usize, up: usize) -> String {
    let label = |tool: usize| format!("Score of {} (%)", plan.tools[tool]);
    let mut plot = Plot::new((&label(across), 100.0), (&label(up), 100.0));

    let pairs = ranking.points[across].iter().zip(&ranking.points[up]);
    let percents = pairs.map(|(x, y)| (100.0 * x, 100.0 * y));
    plot.scatter("Tasks", &plot::colour(0), percents);

    let (across, up) = (&plan.tools[across], &plan.tools[up]);
    plot.finish(&format!("Scatter plot: {up} against {across}"))
}

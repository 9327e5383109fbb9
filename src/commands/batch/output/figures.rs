//! The plots of a batch.

use crate::commands::batch::ranking::Ranking;
use crate::commands::batch::timeline::STEPS;
use crate::report::plot::Plot;

/// Plots, for each tool, its scores on the tasks of a group from the best to the worst.
pub fn quantiles(ranking: &Ranking, group: usize) -> String {
    let group = &ranking.scheme.groups[group];
    let x_axis = ("n-th best task", group.weights.len() as f64);
    let mut plot = Plot::square(x_axis, ("Score on that task (%)", 100.0));

    for (nth, tool) in ranking.batch.plan.tools.iter().enumerate() {
        let means = &ranking.points(nth).means;
        let percents = group.weights.keys().map(|&task| 100.0 * means[task]);
        plot.quantiles(tool, percents.collect());
    }
    plot.finish(&format!("Quantile plot: {}", group.label()))
}

/// Plots each task of a group at the scores of the first tool and of the one with the index `across`.
pub fn scatter(ranking: &Ranking, group: usize, across: usize) -> String {
    let (group, tools) = (&ranking.scheme.groups[group], &ranking.batch.plan.tools);
    let label = |tool: usize| format!("Score of {} (%)", tools[tool]);
    let mut plot = Plot::square((&label(across), 100.0), (&label(0), 100.0));

    let percent = |tool: usize, task: usize| 100.0 * ranking.points(tool).means[task];
    let points = (group.weights.keys()).map(|&task| (percent(across, task), percent(0, task)));
    plot.scatter("Tasks", points);

    let (group, across, up) = (group.label(), &tools[across], &tools[0]);
    plot.finish(&format!("Scatter plot of {group}: {up} against {across}"))
}

/// Plots, for each tester, how its mean score in a group grows with its time.
pub fn over_time(ranking: &Ranking, group: usize) -> String {
    let (plan, own) = (&ranking.batch.plan, &ranking.scheme.groups[group]);
    let seconds = plan.tester_seconds().unwrap_or(1.0);
    let x_axis = ("CPU time (s)", seconds);
    let mut plot = Plot::square(x_axis, ("Score (% of the maximum)", 100.0));

    let percent = |score: &f64| 100.0 * score / own.size.max(1) as f64;
    for (tool, scores) in ranking.over_time(group) {
        // A tool has the same colour in every plot.
        let colour = plan.tools.iter().position(|other| other == tool);
        let percents = Vec::from_iter(scores.iter().map(percent));
        plot.growth(tool, colour.unwrap_or(0), &percents, seconds / STEPS as f64);
    }
    plot.finish(&format!("Coverage over time: {}", own.label()))
}

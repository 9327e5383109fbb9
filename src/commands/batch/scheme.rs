//! The competition's scoring scheme: how the points of tasks add up to categories, tracks and the
//! overall score.
//!
//! A category's score is the sum of its tasks' points. Above that, each part weighs the same: for k
//! parts with scores s and sizes n, the score is (Σ s/n) × (Σ n) / k. So every score is a weighted sum
//! of points.

use std::collections::BTreeMap;

use model::task::GoalName;

use super::plan::PlannedTask;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupLevel {
    Category,
    /// All categories of one goal, in a batch with several goals.
    Track,
    Overall,
}

/// Some tasks that have a score together.
#[derive(Debug, Clone)]
pub struct Group {
    pub level: GroupLevel,
    pub name: String,
    /// The goal of its tasks, if the batch has several and the group lies within one.
    pub goal: Option<GoalName>,
    /// The highest score. A task counts once for each of its categories.
    pub size: usize,
    /// The weight of each of its tasks, by the task's index.
    pub weights: BTreeMap<usize, f64>,
}

impl Group {
    /// The name, with that of the track if another track may have a category of this name.
    pub fn label(&self) -> String {
        match self.goal {
            Some(goal) if self.level == GroupLevel::Category => {
                format!("{} / {}", track_name(goal), self.name)
            }
            _ => self.name.clone(),
        }
    }

    /// The score of the points that each task has, by its index.
    pub fn score(&self, points: impl Fn(usize) -> f64) -> f64 {
        let weighted = self
            .weights
            .iter()
            .map(|(&task, weight)| weight * points(task));
        settled(weighted.sum())
    }

    fn above(parts: &[Group], level: GroupLevel, name: String, goal: Option<GoalName>) -> Group {
        let size: usize = parts.iter().map(|part| part.size).sum();

        let mut weights = BTreeMap::new();
        for part in parts {
            let factor = size as f64 / (parts.len() * part.size) as f64;
            for (&task, weight) in &part.weights {
                *weights.entry(task).or_default() += factor * weight;
            }
        }

        Group {
            level,
            name,
            goal,
            size,
            weights,
        }
    }
}

/// The points for a coverage. The competition reads a percentage with two decimals.
pub fn points_of_percent(percent: f64) -> f64 {
    let hundredths: f64 = format!("{percent:.2}").parse().unwrap_or(0.0);
    (100.0 * hundredths).round() / 1e4
}

/// Rounds off the errors of a long sum, so that equal scores compare equal.
pub fn settled(score: f64) -> f64 {
    // Adding zero turns the -0 of an empty sum into 0.
    (score * 1e8).round() / 1e8 + 0.0
}

/// The competition's name for the track of a goal, such as `Cover-Error`.
fn track_name(goal: GoalName) -> String {
    let mut letters = goal.as_str().chars();
    let initial = letters.next().unwrap_or(' ').to_uppercase();
    format!("Cover-{initial}{}", letters.as_str())
}

/// All groups of some tasks: each track after its categories, and the overall score last.
pub struct Scheme {
    pub groups: Vec<Group>,
}

impl Scheme {
    pub fn new(tasks: &[&PlannedTask]) -> Scheme {
        let mut goals: Vec<GoalName> = Vec::new();
        for task in tasks {
            if !goals.contains(&task.goal) {
                goals.push(task.goal);
            }
        }

        let mut groups = Vec::new();
        let mut parts = Vec::new();
        for &goal in &goals {
            let shown_goal = (goals.len() > 1).then_some(goal);
            let categories = categories(tasks, goal, shown_goal);
            groups.extend_from_slice(&categories);

            if shown_goal.is_none() {
                parts = categories;
            } else if !categories.is_empty() {
                let track =
                    Group::above(&categories, GroupLevel::Track, track_name(goal), shown_goal);
                groups.push(track.clone());
                parts.push(track);
            }
        }

        let overall = Group::above(&parts, GroupLevel::Overall, "Overall".to_owned(), None);
        groups.push(overall);
        Scheme { groups }
    }

    pub fn overall(&self) -> &Group {
        &self.groups[self.groups.len() - 1]
    }
}

/// The categories of one goal, sorted by name.
fn categories(tasks: &[&PlannedTask], goal: GoalName, shown_goal: Option<GoalName>) -> Vec<Group> {
    let mut members: BTreeMap<&String, BTreeMap<usize, f64>> = BTreeMap::new();
    for (index, task) in tasks.iter().enumerate() {
        for name in task.categories.iter().filter(|_| task.goal == goal) {
            members.entry(name).or_default().insert(index, 1.0);
        }
    }

    let group = |(name, weights): (&String, BTreeMap<usize, f64>)| Group {
        level: GroupLevel::Category,
        name: name.clone(),
        goal: shown_goal,
        size: weights.len(),
        weights,
    };
    members.into_iter().map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scores some categories, each given by its goal, its name and the points of its tasks.
    fn scores(categories: &[(&str, &str, &[f64])]) -> Vec<(String, f64)> {
        let (mut tasks, mut points) = (Vec::new(), Vec::<f64>::new());
        for &(goal, category, own_points) in categories {
            let task = PlannedTask {
                goal: goal.parse().unwrap(),
                categories: [category.to_owned()].into(),
                ..PlannedTask::default()
            };
            tasks.extend(vec![task; own_points.len()]);
            points.extend(own_points);
        }

        let scheme = Scheme::new(&Vec::from_iter(&tasks));
        let scored = |group: &Group| (group.label(), group.score(|task| points[task]));
        scheme.groups.iter().map(scored).collect()
    }

    #[test]
    fn a_small_category_weighs_as_much_as_a_large_one() {
        let scores = scores(&[("branches", "A", &[1.0; 2]), ("branches", "B", &[0.0; 8])]);
        assert_eq!(scores[2], ("Overall".to_owned(), 5.0));
    }

    #[test]
    fn a_small_track_weighs_as_much_as_a_large_one() {
        let scores = scores(&[
            ("error", "A", &[1.0, 0.0]),
            ("branches", "A", &[0.5; 2]),
            ("branches", "B", &[0.0; 6]),
        ]);

        let expected = [
            ("Cover-Error / A", 1.0),
            ("Cover-Error", 1.0),
            ("Cover-Branches / A", 1.0),
            ("Cover-Branches / B", 0.0),
            ("Cover-Branches", 2.0),
            ("Overall", (1.0 / 2.0 + 2.0 / 8.0) * 10.0 / 2.0),
        ];
        assert_eq!(
            scores,
            expected.map(|(name, score)| (name.to_owned(), score))
        );
    }

    #[test]
    fn no_tasks_score_nothing() {
        assert_eq!(format!("{:?}", scores(&[])), r#"[("Overall", 0.0)]"#);
    }
}

//! Finds the task of a batch that a path from elsewhere means.
//!
//! A task's name starts at a folder that depends on which other tasks there are, and BenchExec names
//! a task by its path from the result file. So only the ends of two names can be compared.

use std::collections::HashMap;

use model::task::GoalName;

use super::plan::PlannedTask;

/// The tasks of a batch by their goal and the last part of their name.
pub struct TaskNames<'a> {
    tasks: &'a [&'a PlannedTask],
    by_file_name: HashMap<(GoalName, &'a str), Vec<usize>>,
}

impl<'a> TaskNames<'a> {
    pub fn new(tasks: &'a [&'a PlannedTask]) -> Self {
        let mut by_file_name: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, task) in tasks.iter().enumerate() {
            let file_name = last_parts(&task.name).next().unwrap_or_default();
            let namesakes = by_file_name.entry((task.goal, file_name));
            namesakes.or_default().push(index);
        }

        TaskNames {
            tasks,
            by_file_name,
        }
    }

    /// The index of the task with this goal whose name ends in `path`, or in which `path` ends.
    /// The longest such name wins. A path that fits several equally well means none.
    pub fn find(&self, goal: GoalName, path: &str) -> Option<usize> {
        let file_name = last_parts(path).next()?;
        let namesakes = self.by_file_name.get(&(goal, file_name))?;

        let mut fits: Vec<(Fit, usize)> = (namesakes.iter())
            .filter_map(|&index| Some((fit(&self.tasks[index].name, path)?, index)))
            .collect();
        fits.sort_unstable();

        match fits[..] {
            [.., (second, _), (best, _)] if second == best => None,
            [.., (_, index)] => Some(index),
            [] => None,
        }
    }
}

/// The number of parts that two names share, and whether these are all of the task's name.
type Fit = (usize, bool);

fn fit(name: &str, path: &str) -> Option<Fit> {
    let pairs = || last_parts(name).zip(last_parts(path));
    let shared = pairs().count();

    let agree = pairs().all(|(own, other)| own == other);
    agree.then(|| (shared, shared == last_parts(name).count()))
}

/// The parts of a path from its end, as far as they name something.
fn last_parts(path: &str) -> impl Iterator<Item = &str> {
    let parts = path.rsplit(['/', '\\']);
    let named = parts.filter(|part| !matches!(*part, "" | "."));
    named.take_while(|&part| part != "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_compared_from_their_ends() {
        let tasks = ["a/t.yml", "b/t.yml", "x/a/t.yml", "a/u.yml"].map(|name| PlannedTask {
            name: name.to_owned(),
            goal: GoalName::Branches,
            ..PlannedTask::default()
        });
        let tasks = Vec::from_iter(&tasks);
        let names = TaskNames::new(&tasks);

        for (path, expected) in [
            ("a/t.yml", Some(0)),
            ("../../c/b/t.yml", Some(1)),
            ("/repository/x/a/t.yml", Some(2)),
            ("../u.yml", Some(3)),
            ("t.yml", None),
            ("other/u.yml", None),
            ("..", None),
        ] {
            assert_eq!(names.find(GoalName::Branches, path), expected, "{path}");
        }
        assert_eq!(names.find(GoalName::Error, "a/t.yml"), None);
    }
}

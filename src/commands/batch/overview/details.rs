//! What the page shows of one task at a time: each result's figures and message, and the goals on
//! which the results differ.
//!
//! That is most of the page. It is compressed in parts, and the browser unpacks only the part with the
//! task that is selected, so a large batch opens as fast as its scores can be read.

use std::io;

use model::coverage::GoalSet;
use serde::Serialize;

use super::results::{ResultCell, TaskResults};
use crate::commands::batch::causes;
use crate::commands::batch::record::SuiteResult;
use crate::report::packed::packed;

/// The bytes that a page spends on all details, unless their figures and messages alone take more.
pub const ROOM: usize = 24_000_000;
pub const TASKS_IN_PART: usize = 32;
/// The most differing goals that are listed for one task.
const MOST_GOALS: usize = 16_384;

#[derive(Serialize)]
pub struct PackedDetails {
    tasks_in_part: usize,
    /// Each has a packed JSON list of [`TaskFigures`], and one of [`DifferingGoals`].
    parts: Vec<[String; 2]>,
    /// The number of tasks of whose differing goals only the first are listed.
    shortened: usize,
    /// The tasks that are in no part yet.
    #[serde(skip)]
    tasks_left: usize,
    #[serde(skip)]
    room: usize,
}

#[derive(Serialize)]
struct TaskFigures<'a> {
    program_changed: bool,
    /// For each entrant, one for each repetition.
    results: Vec<Vec<ResultDetail<'a>>>,
}

#[derive(Serialize)]
struct ResultDetail<'a> {
    /// The points, unless it was not measured.
    score: Option<f64>,
    covered: usize,
    total: usize,
    tests: usize,
    suite: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<&'a str>,
}

#[derive(Serialize)]
struct DifferingGoals<'a> {
    /// The number of differing goals, and the ids of the first.
    differing: usize,
    goals: Vec<&'a str>,
    /// Which of the listed goals each entrant covers, and which an edit has removed, packed.
    covered: Vec<String>,
    removed: String,
}

impl PackedDetails {
    pub fn new(tasks: usize, room: usize) -> PackedDetails {
        PackedDetails {
            tasks_in_part: TASKS_IN_PART,
            parts: Vec::new(),
            shortened: 0,
            tasks_left: tasks,
            room,
        }
    }

    /// Packs the next tasks into their share of the room that is left. If they do not fit, the
    /// longest lists of goals are halved until they do.
    pub fn add_part(&mut self, tasks: &[TaskResults]) -> io::Result<()> {
        let figures = pack(tasks.iter().map(figures))?;
        let share = (self.room / self.tasks_left * tasks.len()).saturating_sub(figures.len());

        let longest = tasks.iter().map(|task| task.differing.len()).max();
        let mut most = longest.filter(|_| share > 0).unwrap_or(0).min(MOST_GOALS);
        let goals = loop {
            let goals = pack(tasks.iter().map(|task| differing_goals(task, most)))?;
            if goals.len() <= share || most == 0 {
                break goals;
            }
            most /= 2;
        };

        let shortened = tasks.iter().filter(|task| task.differing.len() > most);
        self.shortened += shortened.count();
        self.tasks_left -= tasks.len();
        self.room = self.room.saturating_sub(figures.len() + goals.len());
        self.parts.push([figures, goals]);
        Ok(())
    }
}

fn pack(list: impl Iterator<Item = impl Serialize>) -> io::Result<String> {
    packed(&serde_json::to_vec(&Vec::from_iter(list))?)
}

fn figures(task: &TaskResults) -> TaskFigures<'_> {
    fn of_entrant(entry: &ResultCell) -> Vec<ResultDetail<'_>> {
        let results = entry.repeated.0.iter().zip(&entry.reports);
        results
            .map(|(result, report)| result_detail(result, report.as_deref()))
            .collect()
    }

    TaskFigures {
        program_changed: task.program_changed,
        results: task.entries.iter().map(of_entrant).collect(),
    }
}

fn result_detail<'a>(result: &'a SuiteResult, report: Option<&'a str>) -> ResultDetail<'a> {
    ResultDetail {
        score: causes::failure(result).is_none().then(|| result.points()),
        covered: result.coverage.covered,
        total: result.coverage.total,
        tests: result.tests,
        suite: &result.suite,
        message: &result.message,
        report,
    }
}

fn differing_goals(task: &TaskResults, most: usize) -> DifferingGoals<'_> {
    let listed = &task.differing[..task.differing.len().min(most)];
    let among_listed = |goals: &GoalSet| {
        let own = (0..listed.len()).filter(|&nth| goals.contains(listed[nth]));
        GoalSet::from_iter(own).packed()
    };

    let ids = listed.iter().map(|&goal| task.goal_ids[goal].as_str());
    let covered = task.entries.iter().map(|cell| among_listed(&cell.covered));

    DifferingGoals {
        differing: task.differing.len(),
        goals: ids.collect(),
        covered: covered.collect(),
        removed: among_listed(&task.removed),
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;
    use serde_json::Value;

    use super::*;
    use crate::commands::batch::repeated::Repeated;

    /// Two results that differ on every goal. The ids are random, so they do not compress.
    fn task(goals: usize, random: &mut fastrand::Rng) -> TaskResults {
        let entry = |parity: usize| ResultCell {
            repeated: Repeated(vec![SuiteResult::default()]),
            covered: (0..goals).filter(|goal| goal % 2 == parity).collect(),
            reports: vec![None],
            note: None,
        };

        let ids = (0..goals).map(|_| random.u64(..).to_string()).collect();
        TaskResults {
            differing: (0..goals).collect(),
            ..TaskResults::new(vec![entry(0), entry(1)], ids)
        }
    }

    fn unpack(part: &str) -> Vec<Value> {
        let bytes = BASE64_STANDARD.decode(part).unwrap();
        serde_json::from_reader(flate2::read::ZlibDecoder::new(&bytes[..])).unwrap()
    }

    #[test]
    fn only_the_longest_lists_are_cut_to_fit_the_room_and_their_lengths_stay_known() {
        let (tasks, room) = (TASKS_IN_PART + 8, 20_000);
        let mut random = fastrand::Rng::with_seed(1);
        let mut details = PackedDetails::new(tasks, room);
        let sizes = (0..tasks).map(|index| if index == 3 { 5000 } else { 10 });
        let results: Vec<TaskResults> = sizes.map(|goals| task(goals, &mut random)).collect();
        for part in results.chunks(TASKS_IN_PART) {
            details.add_part(part).unwrap();
        }

        assert!(details.parts.concat().concat().len() <= room);
        assert_eq!(details.shortened, 1);

        let all: Vec<Value> = details
            .parts
            .iter()
            .flat_map(|[_, goals]| unpack(goals))
            .collect();
        let listed = |task: usize| all[task]["goals"].as_array().unwrap().len();
        assert_eq!((all.len(), listed(2), listed(tasks - 1)), (tasks, 10, 10));
        assert!((100..5000).contains(&listed(3)), "{}", listed(3));
        assert_eq!(all[3]["differing"], 5000);
    }
}

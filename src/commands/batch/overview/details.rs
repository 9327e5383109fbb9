//! What the page shows of one task at a time: each result's figures and message, and the goals on
//! which the results differ.
//!
//! That is most of the page. It is compressed in parts, and the browser unpacks only the part with the
//! task that is selected, so a large batch opens as fast as its scores can be read.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use model::coverage::GoalSet;
use serde::Serialize;

use super::results::{ResultCell, TaskResults};

/// The bytes that a page spends on all details, unless their figures and messages alone take more.
pub const ROOM: usize = 24_000_000;
pub const TASKS_IN_PART: usize = 32;
/// The most differing goals that are listed for one task.
const MOST_GOALS: usize = 16_384;
/// A fast level, as a large batch has a hundred megabytes of details.
const COMPRESSION_LEVEL: u32 = 2;

#[derive(Serialize)]
pub struct PackedDetails {
    tasks_in_part: usize,
    /// Each is a JSON list of [`TaskDetail`], in zlib's format and then in Base64.
    parts: Vec<String>,
    /// The number of tasks of whose differing goals only the first are listed.
    shortened: usize,
    /// The tasks that are in no part yet.
    #[serde(skip)]
    tasks_left: usize,
    #[serde(skip)]
    room: usize,
}

/// The results on a task, with the goals that some of the measured ones cover and some do not.
struct Differences<'a> {
    results: &'a TaskResults,
    goals: Vec<usize>,
}

#[derive(Serialize)]
struct TaskDetail<'a> {
    program_changed: bool,
    /// The number of differing goals, and the ids of the first.
    differing: usize,
    goals: Vec<&'a str>,
    results: Vec<ResultDetail<'a>>,
}

#[derive(Serialize)]
struct ResultDetail<'a> {
    covered: usize,
    total: usize,
    tests: usize,
    suite: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<&'a str>,
    /// Which of the listed goals it covers, packed.
    goals: String,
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
    pub fn add_part(&mut self, results: &[TaskResults]) -> io::Result<()> {
        let tasks: Vec<Differences> = results.iter().map(Differences::of).collect();
        let share = self.room / self.tasks_left * tasks.len();

        let longest = tasks.iter().map(|task| task.goals.len()).max();
        let mut most = longest.unwrap_or(0).min(MOST_GOALS);
        let mut part = pack(&tasks, most)?;
        while part.len() > share && most > 0 {
            most /= 2;
            part = pack(&tasks, most)?;
        }

        self.shortened += tasks.iter().filter(|task| task.goals.len() > most).count();
        self.tasks_left -= tasks.len();
        self.room = self.room.saturating_sub(part.len());
        self.parts.push(part);
        Ok(())
    }
}

fn pack(tasks: &[Differences], most_goals: usize) -> io::Result<String> {
    let details: Vec<TaskDetail> = tasks.iter().map(|task| task.detail(most_goals)).collect();

    let mut packer = ZlibEncoder::new(Vec::new(), Compression::new(COMPRESSION_LEVEL));
    packer.write_all(&serde_json::to_vec(&details)?)?;
    Ok(BASE64_STANDARD.encode(packer.finish()?))
}

impl<'a> Differences<'a> {
    fn of(results: &'a TaskResults) -> Differences<'a> {
        let entries = results.entries.iter();
        let measured = entries.filter(|entry| entry.is_measured()).count();

        // Where only one entrant has a score, no goal is shared.
        let of_all = measured.max(results.entries.len().min(2));
        let differs = |&goal: &usize| (1..of_all).contains(&results.coverers[goal]);
        let goals = (0..results.goal_ids.len()).filter(differs).collect();
        Differences { results, goals }
    }

    fn detail(&self, most_goals: usize) -> TaskDetail<'_> {
        let listed = &self.goals[..self.goals.len().min(most_goals)];
        let id = |&goal: &usize| self.results.goal_ids[goal].as_str();
        let entries = self.results.entries.iter();

        TaskDetail {
            program_changed: self.results.program_changed,
            differing: self.goals.len(),
            goals: listed.iter().map(id).collect(),
            results: entries.map(|entry| result_detail(entry, listed)).collect(),
        }
    }
}

fn result_detail<'a>(entry: &'a ResultCell, listed: &[usize]) -> ResultDetail<'a> {
    let result = &entry.result;
    let covered = (0..listed.len()).filter(|&nth| entry.covered.contains(listed[nth]));

    ResultDetail {
        covered: result.coverage.covered,
        total: result.coverage.total,
        tests: result.tests,
        suite: &result.suite,
        message: &result.message,
        report: entry.report.as_deref(),
        goals: GoalSet::from_iter(covered).packed(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::commands::batch::record::SuiteResult;
    use model::report::Verdict;

    /// Two results that differ on every goal. The ids are random, so they do not compress.
    fn task(goals: usize, random: &mut fastrand::Rng) -> TaskResults {
        let entry = |parity: usize| ResultCell {
            result: SuiteResult {
                verdict: Some(Verdict::Done),
                ..SuiteResult::default()
            },
            covered: (0..goals).filter(|goal| goal % 2 == parity).collect(),
            report: None,
        };

        TaskResults {
            entries: vec![entry(0), entry(1)],
            goal_ids: (0..goals).map(|_| random.u64(..).to_string()).collect(),
            coverers: vec![1; goals],
            program_changed: false,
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

        assert!(details.parts.concat().len() <= room);
        assert_eq!(details.shortened, 1);

        let all: Vec<Value> = details.parts.iter().flat_map(|part| unpack(part)).collect();
        let listed = |task: usize| all[task]["goals"].as_array().unwrap().len();
        assert_eq!((all.len(), listed(2), listed(tasks - 1)), (tasks, 10, 10));
        assert!((100..5000).contains(&listed(3)), "{}", listed(3));
        assert_eq!(all[3]["differing"], 5000);
    }
}

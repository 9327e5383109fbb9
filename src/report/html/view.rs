//! What the page shows of one backend's matrix.

use std::collections::{BTreeMap, HashMap};

use instrument::CodeRange;
use model::backend::Backend;
use model::coverage::{
    Ending, GoalSet, Matrix, MatrixGoal, Place, PlaceGroup, Scoring, Step, by_place, frontier,
};
use model::report::Report;
use model::support::text::count;
use serde::Serialize;

use super::files::{Files, Located};
use super::sets::PageSets;
use crate::report::wording;

/// The bounds on what a page holds. Its counts are exact whatever it leaves out.
#[derive(Clone, Copy)]
pub struct Room {
    /// The tests that it lists for each backend.
    pub tests: usize,
    /// The bytes for the goals of single tests, for the best backend and for all others together.
    pub best_set_bytes: usize,
    pub other_set_bytes: usize,
    /// The bytes of the program's text.
    pub source_bytes: usize,
}

impl Room {
    pub const DEFAULT: Room = Room {
        tests: 50_000,
        // This holds any 10,000 tests of 10,000 goals.
        best_set_bytes: 17_000_000,
        other_set_bytes: 4_000_000,
        source_bytes: 20_000_000,
    };
}

#[derive(Serialize)]
pub struct View<'a> {
    goals: Vec<Located<GoalCounts<'a>>>,
    /// The indices of the goals that are proved unreachable.
    unreachable: Vec<usize>,
    frontier: Vec<frontier::FrontierEntry>,
    /// How many tests ran, and why not all did, in words.
    extent: String,
    tests_run: usize,
    endings: Vec<EndingGroup>,
    places: Vec<Located<PlaceCount>>,
    tests: Vec<TestView<'a>>,
    reach: PageSets,
    /// For some decisions, the indices of the tests that came there and took no goal.
    passed_by: &'a BTreeMap<u32, Vec<usize>>,
    /// The code that no test ran, if the report tells.
    never_ran: Option<Vec<Located<&'a CodeRange>>>,
}

#[derive(Serialize)]
struct GoalCounts<'a> {
    #[serde(flatten)]
    goal: &'a MatrixGoal,
    /// The tests that cover it.
    hits: usize,
    /// The tests that reached it, whether or not they count.
    reached: usize,
}

/// The tests that ended in one way.
#[derive(Serialize)]
struct EndingGroup {
    kind: Ending,
    words: String,
    /// Whether the goals of such a test count.
    counts: bool,
    tests: usize,
}

/// The tests that ended in one way at one place.
#[derive(Serialize)]
struct PlaceCount {
    #[serde(flatten)]
    place: Place,
    words: String,
    tests: usize,
}

#[derive(Serialize)]
struct TestView<'a> {
    index: usize,
    name: &'a str,
    /// An index into the view's endings.
    ending: usize,
    /// An index into the view's places.
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<i32>,
    /// The input function that got no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    error: bool,
    used: u32,
    given: u32,
    seconds: f32,
    reached: usize,
    gained: usize,
    /// The number of its set of goals.
    set: usize,
}

impl<'a> View<'a> {
    pub fn new(
        report: &'a Report,
        backend: Backend,
        matrix: &'a Matrix,
        files: &Files,
        room: Room,
    ) -> View<'a> {
        let scoring = report.scoring;
        let hits = matrix.hits(scoring);
        let steps = listed_steps(matrix, scoring, room.tests);

        let is_best = report
            .matrix()
            .is_some_and(|best| std::ptr::eq(best, matrix));
        let set_room = if is_best {
            room.best_set_bytes
        } else {
            room.other_set_bytes / (report.measured().count() - 1).max(1)
        };
        let reach = PageSets::new(&steps, &hits, matrix.counting(scoring).count(), set_room);
        let (endings, places) = (endings(matrix, scoring), by_place(matrix.tests()));

        // The proofs are about the best backend alone.
        let unreachable = if is_best {
            report.unreachable()
        } else {
            GoalSet::default()
        };

        View {
            goals: goals(report, matrix, &hits, files),
            unreachable: unreachable.iter().collect(),
            frontier: frontier::of(matrix, scoring, &unreachable),
            extent: wording::tests_heading(report, matrix),
            tests_run: matrix.rows.len(),
            tests: tests(&steps, &reach, &endings, &places),
            endings,
            places: place_counts(places, files),
            reach,
            passed_by: &matrix.passed_by,
            never_ran: never_ran(report, backend, files),
        }
    }

    /// Returns the index of each listed test, with the number of inputs in its file.
    pub fn input_counts(&self) -> impl Iterator<Item = (usize, u32)> {
        self.tests.iter().map(|test| (test.index, test.given))
    }

    /// Says what the view leaves out.
    pub fn omissions(&self) -> Vec<String> {
        const COMFORT: &str = "Every count includes them, and the stored report has them all.";
        let (listed, left_out) = (self.tests.len(), self.reach.tests_left_out());

        let mut omissions = Vec::new();
        if listed < self.tests_run {
            let all = count(self.tests_run, "test");
            omissions.push(format!(
                "the page lists {listed} of {all}, and leaves out the others. {COMFORT}"
            ));
        }
        if left_out > 0 {
            let all = count(listed, "test");
            omissions.push(format!(
                "the page leaves out which goals {left_out} of {all} reach. {COMFORT}"
            ));
        }
        omissions
    }
}

/// Returns at most `most` rows in suite order: the notable tests, and then the earliest others.
fn listed_steps(matrix: &Matrix, scoring: Scoring, most: usize) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = matrix.accumulated(scoring).collect();
    if steps.len() > most {
        let notable = matrix.notable_tests(scoring);
        steps.sort_by_key(|step| !notable.contains(&step.row.test.index));
        steps.truncate(most);
        steps.sort_by_key(|step| step.row.test.index);
    }
    steps
}

fn goals<'a>(
    report: &Report,
    matrix: &'a Matrix,
    hits: &[usize],
    files: &Files,
) -> Vec<Located<GoalCounts<'a>>> {
    let mut reached = hits.to_vec();
    let rows = matrix.rows.iter();
    for row in rows.filter(|row| !report.scoring.counts(row.test.ending)) {
        row.goals.iter().for_each(|goal| reached[goal] += 1);
    }

    let locate = |(index, goal): (usize, &'a MatrixGoal)| {
        let counts = GoalCounts {
            goal,
            hits: hits[index],
            reached: reached[index],
        };
        files.locate(report, &goal.goal.position, counts)
    };
    matrix.goals.iter().enumerate().map(locate).collect()
}

fn never_ran<'a>(
    report: &'a Report,
    backend: Backend,
    files: &Files,
) -> Option<Vec<Located<&'a CodeRange>>> {
    let ranges = report.excerpts.as_ref()?.never_ran.get(&backend)?.iter();
    Some(
        ranges
            .map(|range| files.locate(report, &range.start, range))
            .collect(),
    )
}

fn endings(matrix: &Matrix, scoring: Scoring) -> Vec<EndingGroup> {
    let mut counts = BTreeMap::new();
    for test in matrix.tests() {
        *counts
            .entry((test.ending, test.ending_group()))
            .or_default() += 1;
    }

    let group = |((kind, words), tests)| EndingGroup {
        kind,
        words,
        counts: scoring.counts(kind),
        tests,
    };
    counts.into_iter().map(group).collect()
}

fn place_counts(groups: Vec<PlaceGroup>, files: &Files) -> Vec<Located<PlaceCount>> {
    groups
        .into_iter()
        .map(|group| Located {
            source: files.index_of(&group.place.file),
            item: PlaceCount {
                place: Place::clone(&group.place),
                words: group.ending,
                tests: group.tests.len(),
            },
        })
        .collect()
}

fn tests<'a>(
    steps: &[Step<'a>],
    reach: &PageSets,
    endings: &[EndingGroup],
    places: &[PlaceGroup],
) -> Vec<TestView<'a>> {
    let ending_numbers: HashMap<&str, usize> = (endings.iter().enumerate())
        .map(|(number, group)| (group.words.as_str(), number))
        .collect();

    let mut place_numbers: HashMap<&str, usize> = HashMap::new();
    for (number, group) in places.iter().enumerate() {
        place_numbers.extend(group.tests.iter().map(|name| (&**name, number)));
    }

    let describe = |(step, &set): (&Step<'a>, &usize)| {
        let test = &step.row.test;
        TestView {
            index: test.index,
            name: &test.name,
            ending: ending_numbers[test.ending_group().as_str()],
            place: test
                .place
                .as_ref()
                .and(place_numbers.get(&*test.name).copied()),
            status: test.exit_status,
            function: test.function.as_deref(),
            error: test.error_hit,
            used: test.inputs_used,
            given: test.inputs_given,
            seconds: test.wall_seconds as f32,
            reached: step.row.goals.len(),
            gained: step.gained,
            set,
        }
    };
    steps.iter().zip(&reach.numbers).map(describe).collect()
}

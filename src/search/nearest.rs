//! Finds the test that came nearest to each of some missed goals, what it compared there, and which of
//! its inputs decide that.

use std::collections::{BTreeSet, HashMap};

use instrument::OperandType;
use model::coverage::{Matrix, Row, Scoring};
use model::error::Result;
use model::report::{Nearest, Operand};
use model::suite::Inputs;

use super::gauge::{Distance, Gauge};
use super::genes::{Gene, Number};
use super::guided_run::{GuidedRun, Operands};
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::passes::trace;
use crate::replay::{Mode, Subset, TestSource};

/// The steps by which an input is moved each way. A small one keeps to the path, and a large one gets
/// through a division, a shift or a mask.
const STEPS: [f64; 5] = [1.0, 11.0, 301.0, 70_001.0, 20_000_003.0];
/// Of a long test, only so many inputs at its start and before the comparison are changed.
const FIRST_INPUTS: usize = 16;
const LAST_INPUTS: usize = 64;

/// A missed goal, with what is known so far of the test that came nearest to it.
pub struct Miss<'a> {
    pub goal: usize,
    pub row: &'a Row,
    pub nearest: Nearest,
    distance: Option<Distance>,
    /// The inputs that the test had read when it came nearest.
    inputs_read: usize,
}

impl<'a> Miss<'a> {
    /// The misses as far as the matrix tells: each has the shortest test that reached the goal, or else
    /// its decision, or else the goal above it.
    pub fn all_of(matrix: &'a Matrix, goals: &[usize]) -> Vec<Miss<'a>> {
        let mut rows = Vec::from_iter(&matrix.rows);
        rows.sort_by_key(|row| row.test.inputs_used);

        let (mut of_goal, mut of_decision) = (vec![None; matrix.goals.len()], HashMap::new());
        for &row in &rows {
            for goal in row.goals.iter() {
                if of_goal[goal].is_none() {
                    of_goal[goal] = Some(row);
                    of_decision
                        .entry(matrix.goals[goal].decision)
                        .or_insert(row);
                }
            }
        }
        of_decision.remove(&None);

        let miss = |&goal: &usize| {
            let column = &matrix.goals[goal];
            let passer_by = || {
                let test = matrix.passed_by.get(&column.decision?)?.first()?;
                matrix.rows.iter().find(|row| row.test.index == *test)
            };
            let row = of_goal[goal]
                .or_else(|| of_decision.get(&column.decision).copied())
                .or_else(passer_by)
                .or_else(|| of_goal[column.parent? as usize])
                .or(rows.first().copied())?;
            Some(Miss::new(goal, row, None))
        };
        goals.iter().filter_map(miss).collect()
    }

    fn new(goal: usize, row: &'a Row, distance: Option<Distance>) -> Miss<'a> {
        Miss {
            goal,
            row,
            nearest: Nearest {
                test: row.test.name.to_string(),
                ..Nearest::default()
            },
            distance,
            inputs_read: row.test.inputs_used as usize,
        }
    }

    /// The outcome of a comparison that the test would have had to take next.
    fn obstacle(&self) -> Option<u32> {
        Some(self.distance?.obstacle?.0)
    }

    /// Whether another test came nearer. Of equal ones, the shorter and then the earlier is nearer. A test with
    /// a race may go further on the build with distances, so one whose row has the goal above comes first.
    fn is_beaten_by(&self, row: &Row, distance: Distance, matrix: &Matrix) -> bool {
        let parent = matrix.goals[self.goal].parent;
        let rank = |row: &Row, cost| {
            let is_astray = parent.is_some_and(|parent| !row.goals.contains(parent as usize));
            (is_astray, cost, row.test.inputs_used, row.test.index)
        };
        self.distance
            .is_none_or(|own| rank(row, distance.cost) < rank(self.row, own.cost))
    }
}

/// Gives each miss the test with the least distance. The tests that add something are measured first.
pub fn choose_tests<'a>(
    misses: &mut [Miss<'a>],
    matrix: &'a Matrix,
    tests: &dyn TestSource,
    gauge: &mut Gauge,
) -> Result<()> {
    let notable = matrix.notable_tests(Scoring::Reached);
    let mut rows = Vec::from_iter(&matrix.rows);
    rows.sort_by_key(|row| !notable.contains(&row.test.index));
    let in_order = Subset {
        source: tests,
        tests: rows.iter().map(|row| row.test.index).collect(),
    };

    let goals = Vec::from_iter(misses.iter().map(|miss| miss.goal));
    let place_of: HashMap<usize, usize> = goals.iter().copied().zip(0..).collect();
    gauge.measure(&in_order, &goals, |test, distances| {
        for distance in distances {
            let miss = &mut misses[place_of[&distance.goal]];
            if miss.is_beaten_by(rows[test], distance, matrix) {
                *miss = Miss::new(distance.goal, rows[test], Some(distance));
            }
        }
    })
}

/// Runs each nearest test again, to learn the operands of its obstacle.
pub fn read_operands(
    misses: &mut [Miss],
    guided: &Build,
    tests: &dyn TestSource,
    gauge: &mut Gauge,
) -> Result<()> {
    let mut misses = Vec::from_iter(misses.iter_mut().filter(|miss| miss.obstacle().is_some()));
    let foci = Vec::from_iter(misses.iter().filter_map(|miss| miss.obstacle()));
    let nearest_tests = Subset {
        source: tests,
        tests: misses.iter().map(|miss| miss.row.test.index).collect(),
    };

    gauge.run(&nearest_tests, &foci, |at, run| {
        let Some(Operands { sides, used }) = run.operands() else {
            return;
        };
        let operator = guided.legend.operators[foci[at] as usize / 2];
        let values = sides.map(|side| operand(side, run.operand_type()));

        misses[at].inputs_read = used;
        misses[at].nearest.operator = Some(operator.to_owned());
        misses[at].nearest.operands = values.into_iter().flatten().collect();
    })
}

/// The value that the program has compared, if the run has reported it.
fn operand(number: Number, of_type: OperandType) -> Option<Operand> {
    Some(match (number, of_type) {
        (_, OperandType::Other) => return None,
        (Number::Integer(bits), OperandType::Unsigned) => Operand::Number((bits as u64).into()),
        (Number::Integer(value), _) => Operand::Number(value.into()),
        // The digits of the float are wanted, and not the many that it has as a double.
        (Number::Real(value), OperandType::Float) => {
            Operand::of_real((value as f32).to_string().parse().ok()?)
        }
        (Number::Real(value), _) => Operand::of_real(value),
    })
}

/// Changes the inputs of each nearest test one by one. An input decides a comparison if that still runs,
/// and comes out nearer or further. Misses that share a test share these runs.
pub fn find_deciding_inputs(
    misses: &mut [Miss],
    built: &BuiltTask,
    traced: Option<&Build>,
    tests: &dyn TestSource,
    gauge: &mut Gauge,
) -> Result<()> {
    let mut is_done = BTreeSet::new();
    let mut tracing = traced.map(|build| (build, built.lone_session(build, Mode::TRACED)));

    for first in 0..misses.len() {
        let test = misses[first].row.test.index;
        if misses[first].obstacle().is_none() || !is_done.insert(test) {
            continue;
        }

        let inputs = tests.inputs(test)?;
        let is_own = |miss: &&mut Miss| miss.row.test.index == test && miss.obstacle().is_some();
        let mut own = Vec::from_iter(misses[first..].iter_mut().filter(is_own));
        vary_inputs(&mut own, &inputs, gauge)?;

        if let Some((build, session)) = &mut tracing
            && let Some(last) = own.iter().flat_map(|miss| &miss.nearest.inputs).max()
        {
            // Without its later inputs the test ends there, however long it would run.
            let start = Inputs::from_iter(inputs.iter().take(*last));
            let observation = session.observe_one(&start)?;
            let reads = trace::reads(build, &start, &observation);
            let sites = Vec::from_iter(reads.map(|read| read.site));

            for Miss { nearest, .. } in own {
                let site_of = |input: &usize| sites.get(input - 1).copied().flatten().cloned();
                nearest.read_at = nearest.inputs.iter().map(site_of).collect();
            }
        }
    }
    Ok(())
}

/// Notes which inputs of one test decide its misses.
fn vary_inputs(misses: &mut [&mut Miss], inputs: &Inputs, gauge: &mut Gauge) -> Result<()> {
    let mut candidates = BTreeSet::new();
    for miss in misses.iter() {
        let read = miss.inputs_read.min(inputs.len());
        candidates
            .extend((0..read.min(FIRST_INPUTS)).chain(read.saturating_sub(LAST_INPUTS)..read));
    }

    let is_changed = |miss: &Miss, run: &GuidedRun| {
        let obstacle = miss.distance.and_then(|distance| distance.obstacle);
        obstacle.is_some_and(|(outcome, gap)| {
            let nearness = run.nearness(outcome);
            nearness.is_taken()
                || (nearness.distance()).is_some_and(|new| new.total_cmp(&gap).is_ne())
        })
    };

    // The last inputs are the likeliest, and the time may run out.
    for at in candidates.into_iter().rev() {
        let with_value = |value: &String| {
            let values = inputs.iter().enumerate();
            Inputs::from_iter(values.map(|(own, text)| if own == at { value } else { text }))
        };
        let values = other_values(inputs.get(at).unwrap_or_default());
        let variants = Vec::from_iter(values.iter().map(with_value));

        gauge.run(&variants.as_slice(), &[], |_, run| {
            for miss in misses.iter_mut().filter(|miss| at < miss.inputs_read) {
                if miss.nearest.inputs.first() != Some(&(at + 1)) && is_changed(miss, &run) {
                    miss.nearest.inputs.insert(0, at + 1);
                    miss.nearest.read_at.push(None);
                }
            }
        })?;
    }
    Ok(())
}

/// The values to try in the place of an input.
fn other_values(text: &str) -> Vec<String> {
    let Some(number) = Number::parse(text) else {
        return ["0", "1", "\"\"", "\"other\""].map(str::to_owned).into();
    };

    let steps = STEPS.into_iter().flat_map(|step| [step, -step]);
    let moved = steps.chain([number.real()]).map(|step| number.plus(step));
    let values = [Number::Integer(0)].into_iter().chain(moved);
    values.map(|value| Gene::from(value).text()).collect()
}

//! Orders tests so that faults show early, and measures how well an order does that.

pub mod evaluation;
mod external;
pub mod measures;
mod orders;

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::coverage::{GoalSet, Row};
use crate::replay::Ending;
use crate::suite::Inputs;
use crate::support::stop::Stop;
use external::External;

/// What a strategy may know of a test.
#[derive(Debug, Clone, Default)]
pub struct Candidate {
    pub name: Arc<str>,
    pub inputs: Inputs,
    pub goals: GoalSet,
    /// CPU seconds.
    pub cost: f64,
}

/// A test with the number of faults that it showed.
pub type Lesson = (Candidate, usize);

impl Candidate {
    /// Takes what a run showed, apart from how it ended.
    pub fn after(self, row: &Row) -> Candidate {
        Candidate {
            goals: row.goals.clone(),
            cost: row.test.cpu_seconds.max(1e-6),
            ..self
        }
    }
}

/// It reaches the error, or crashes.
pub fn fails(row: &Row) -> bool {
    row.test.error_hit || row.test.ending == Ending::Signal
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Strategy {
    Random,
    Total,
    Additional,
    CostAware,
    Diversity,
    History,
    /// A shell command.
    External(String),
}

const NAMED: [(&str, Strategy); 6] = [
    ("random", Strategy::Random),
    ("total", Strategy::Total),
    ("additional", Strategy::Additional),
    ("cost-aware", Strategy::CostAware),
    ("diversity", Strategy::Diversity),
    ("history", Strategy::History),
];

impl Strategy {
    pub fn built_in() -> Vec<Strategy> {
        NAMED.map(|(_, strategy)| strategy).to_vec()
    }

    pub fn needs_coverage(&self) -> bool {
        !matches!(self, Strategy::Random | Strategy::Diversity)
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(text: &str) -> Result<Strategy, String> {
        let external = text
            .strip_prefix("cmd:")
            .filter(|command| !command.trim().is_empty())
            .map(|command| Strategy::External(command.to_owned()));
        let named = NAMED
            .into_iter()
            .find_map(|(name, strategy)| (name == text).then_some(strategy));
        external.or(named).ok_or(format!(
            "expected {} or cmd:COMMAND",
            NAMED.map(|(name, _)| name).join(", ")
        ))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Strategy::External(command) => write!(f, "cmd:{command}"),
            _ => f.write_str(
                NAMED
                    .iter()
                    .find(|(_, strategy)| strategy == self)
                    .map_or("", |(name, _)| name),
            ),
        }
    }
}

/// A strategy that has had its training data. Its errors are failures of the strategy.
pub struct Prioritiser {
    strategy: Strategy,
    random: fastrand::Rng,
    /// The tests that showed more faults than most, and the goals that only such tests reached.
    risky: (HashSet<Arc<str>>, GoalSet),
    external: Option<External>,
}

impl Prioritiser {
    /// `patience` bounds each phase of an outside tool.
    pub fn initialise(
        strategy: &Strategy,
        lessons: &[Lesson],
        seed: u64,
        patience: Duration,
        stop: &Stop,
    ) -> Result<Prioritiser, String> {
        let (mut risky, mut external) = <(_, Option<External>)>::default();
        match strategy {
            Strategy::History => risky = learn(lessons),
            Strategy::External(command) => external
                .insert(External::start(command, patience, stop)?)
                .initialise(lessons, seed)?,
            _ => {}
        }
        Ok(Prioritiser {
            strategy: strategy.clone(),
            random: fastrand::Rng::with_seed(seed),
            risky,
            external,
        })
    }

    /// A permutation of the indices of the tests.
    pub fn order(&mut self, tests: &[&Candidate]) -> Result<Vec<usize>, String> {
        let mut order: Vec<usize> = (0..tests.len()).collect();
        match (&self.strategy, &mut self.external) {
            (_, Some(external)) => return external.order(tests),
            (Strategy::Random, _) => self.random.shuffle(&mut order),
            (Strategy::Total, _) => {
                order.sort_by_cached_key(|&test| std::cmp::Reverse(tests[test].goals.len()))
            }
            (Strategy::Diversity, _) => order = orders::diverse(tests),
            (Strategy::CostAware, _) => {
                order = orders::additional(tests, order, |test| test.cost.max(1e-6))
            }
            (Strategy::History, _) => {
                let (names, goals) = &self.risky;
                let group = |test: &Candidate| {
                    if names.contains(&test.name) {
                        0
                    } else {
                        1 + u8::from(goals.gain_over(&test.goals) == goals.len())
                    }
                };
                let groups: Vec<u8> = tests.iter().map(|test| group(test)).collect();
                let members = |wanted| {
                    order
                        .iter()
                        .copied()
                        .filter(|&test| groups[test] == wanted)
                        .collect()
                };
                order = (0..3)
                    .flat_map(|wanted| orders::additional(tests, members(wanted), |_| 1.0))
                    .collect();
            }
            _ => order = orders::additional(tests, order, |_| 1.0),
        }
        Ok(order)
    }
}

fn learn(lessons: &[Lesson]) -> (HashSet<Arc<str>>, GoalSet) {
    let mut counts: Vec<usize> = lessons.iter().map(|(_, faults)| *faults).collect();
    counts.sort_unstable();
    // Where a test either fails or not, any failure is a risk, however many there are.
    let usual = if counts.last() <= Some(&1) {
        0
    } else {
        counts[(counts.len() - 1) / 2]
    };
    let (mut names, mut risky, mut safe) = (HashSet::new(), GoalSet::default(), GoalSet::default());
    for (test, faults) in lessons {
        if *faults > usual {
            names.insert(test.name.clone());
            risky.add(&test.goals);
        } else {
            safe.add(&test.goals);
        }
    }
    (
        names,
        risky.iter().filter(|&goal| !safe.contains(goal)).collect(),
    )
}

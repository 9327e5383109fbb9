//! The attempts that are left to make on a witness with several paths, or with a cycle.

use std::collections::VecDeque;
use std::rc::Rc;

use super::cursor::{PathChoice, WitnessReading};

/// A cycle may never end, so an attempt may at first use values again only so often.
const FIRST_REPEATS: usize = 256;
const MOST_REPEATS: usize = 1 << 20;
const MOST_PLANS: usize = 100_000;

/// How one attempt goes through a witness.
#[derive(Clone)]
pub struct AttemptPlan {
    pub reading: WitnessReading,
    /// The attempt makes so many of the choices of an earlier attempt, and then the `other` one.
    earlier: (Rc<[PathChoice]>, usize),
    other: Option<PathChoice>,
    pub most_repeats: usize,
}

impl AttemptPlan {
    pub fn new(reading: WitnessReading) -> AttemptPlan {
        AttemptPlan {
            reading,
            earlier: (Rc::new([]), 0),
            other: None,
            most_repeats: FIRST_REPEATS,
        }
    }

    pub fn choices(&self) -> Vec<PathChoice> {
        let (earlier, count) = &self.earlier;
        earlier[..*count]
            .iter()
            .copied()
            .chain(self.other)
            .collect()
    }
}

/// The plans that depart least often from the first options come first.
#[derive(Default)]
pub struct Plans(VecDeque<AttemptPlan>);

impl Plans {
    pub fn take(&mut self) -> Option<AttemptPlan> {
        self.0.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds each other option of the new choices of an attempt. One that has used up its repeats goes on first.
    pub fn branch_off(&mut self, plan: &AttemptPlan, choices: &[PathChoice], repeats: usize) {
        let made: Rc<[PathChoice]> = choices.into();
        let after = |count: usize, other, most_repeats| AttemptPlan {
            reading: plan.reading,
            earlier: (made.clone(), count),
            other,
            most_repeats,
        };

        if (plan.most_repeats..MOST_REPEATS).contains(&repeats) {
            self.0
                .push_back(after(made.len(), None, MOST_REPEATS.min(8 * repeats)));
        }

        let planned = plan.earlier.1 + usize::from(plan.other.is_some());
        for (count, &choice) in choices.iter().enumerate().skip(planned) {
            let others = (1..choice.options).map(|taken| Some(PathChoice { taken, ..choice }));
            let most_repeats = FIRST_REPEATS + repeats.min(8 * count);
            let room = MOST_PLANS.saturating_sub(self.0.len());
            let plans = others.map(|other| after(count, other, most_repeats));
            self.0.extend(plans.take(room));
        }
    }
}

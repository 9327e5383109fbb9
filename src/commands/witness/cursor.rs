//! Walks along the values of a witness as a run makes its calls.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;

use super::answers::{Call, WitnessValue, WitnessValues};
use super::automaton::ENTRY;

/// The most values that are passed over for one call, and the most of those that are kept.
const MOST_PASSED: usize = 1000;
/// The most values that are tried for one call.
const MOST_OPTIONS: usize = 32;

/// What is done if the next value does not fit a call. The witness does not say which is right.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WitnessReading {
    /// The witness is silent on the call.
    InOrder,
    /// The verifier has made the calls in another order, as a compiler may with arguments. So the first
    /// value that fits is taken, and those before it are kept for later calls.
    Reordering,
    /// The values before the first that fits belong to no call.
    Skipping,
}

pub const READINGS: [WitnessReading; 3] = [
    WitnessReading::InOrder,
    WitnessReading::Reordering,
    WitnessReading::Skipping,
];

/// The option that was taken where a witness had several for a call.
#[derive(Clone, Copy)]
pub struct PathChoice {
    pub taken: u8,
    pub options: u8,
}

#[derive(Clone)]
pub struct Cursor<'a> {
    answers: &'a WitnessValues<'a>,
    reading: WitnessReading,
    node: usize,
    passed: VecDeque<&'a WitnessValue<'a>>,
    is_used: Vec<bool>,
    /// The number of calls that got a value which an earlier call has had.
    pub repeats: usize,
    /// The choices to make, which grow as more are made. Those take the first option, unless there is `chance`.
    pub choices: Vec<PathChoice>,
    choices_made: usize,
    chance: Option<Rng>,
}

impl<'a> Cursor<'a> {
    pub fn new(
        answers: &'a WitnessValues<'a>,
        reading: WitnessReading,
        choices: Vec<PathChoice>,
        chance: Option<Rng>,
    ) -> Self {
        Cursor {
            answers,
            reading,
            node: ENTRY,
            passed: VecDeque::new(),
            is_used: vec![false; answers.count],
            repeats: 0,
            choices,
            choices_made: 0,
            chance,
        }
    }

    /// Takes the value for a call, if the witness has one, and says whether that is its first use.
    pub fn take(&mut self, call: Call) -> Option<(&'a WitnessValue<'a>, bool)> {
        let is_left_to_right = self.reading == WitnessReading::Reordering;
        self.take_if(&|value| value.fits(call, is_left_to_right))
    }

    /// Whether every path has another value before its violation.
    pub fn has_values_ahead(&self) -> bool {
        !self.answers.paths.may_end(self.node)
    }

    /// The next value, for a call that is not known yet.
    pub fn take_any(&mut self) -> Option<&'a WitnessValue<'a>> {
        Some(self.take_if(&|_| true)?.0)
    }

    fn take_if(
        &mut self,
        fits: &dyn Fn(&WitnessValue) -> bool,
    ) -> Option<(&'a WitnessValue<'a>, bool)> {
        let next = self.answers.paths.next(self.node);
        let options = Vec::from_iter(next.filter(|(value, _)| fits(value)));

        let value = match self.passed.iter().position(|value| fits(value)) {
            Some(place) => self.passed.remove(place)?,
            None if !options.is_empty() => self.choose_among(options, fits)?,
            None if self.reading == WitnessReading::InOrder => return None,
            None => self.look_ahead(fits)?,
        };

        let is_repeat = std::mem::replace(&mut self.is_used[value.number], true);
        self.repeats += usize::from(is_repeat);
        Some((value, !is_repeat))
    }

    /// If some path has no value for the call, taking none is the last option.
    fn choose_among(
        &mut self,
        mut options: Vec<(&'a WitnessValue<'a>, usize)>,
        fits: &dyn Fn(&WitnessValue) -> bool,
    ) -> Option<&'a WitnessValue<'a>> {
        let paths = &self.answers.paths;
        let is_elsewhere = |(value, _): (&WitnessValue, usize)| !value.is_avoidance && !fits(value);
        let is_optional = paths.may_end(self.node) || paths.next(self.node).any(is_elsewhere);

        options.sort_by_key(|(value, _)| self.is_used[value.number]);
        options.truncate(MOST_OPTIONS);
        let taken = self.choose(options.len() + usize::from(is_optional));

        let &(value, node) = options.get(taken)?;
        self.node = node;
        Some(value)
    }

    fn choose(&mut self, options: usize) -> usize {
        if options == 1 {
            return 0;
        }
        let options = options as u8;

        if self.choices_made == self.choices.len() {
            let taken = self
                .chance
                .as_mut()
                .map_or(0, |random| random.u8(..options));
            self.choices.push(PathChoice { taken, options });
        }
        self.choices_made += 1;
        self.choices[self.choices_made - 1].taken.into()
    }

    /// Goes on to the nearest value that fits, if there is one.
    fn look_ahead(&mut self, fits: &dyn Fn(&WitnessValue) -> bool) -> Option<&'a WitnessValue<'a>> {
        // Each value that was looked at, with the node after it and the place of the value before it.
        let mut way: Vec<(&WitnessValue, usize, Option<usize>)> = Vec::new();
        let mut seen = HashSet::from([self.node]);
        let (paths, mut at) = (&self.answers.paths, 0);
        way.extend(paths.next(self.node).map(|(value, to)| (value, to, None)));

        let (value, node, before) = loop {
            let &(value, node, before) = way.get(at).filter(|_| at < MOST_PASSED)?;
            if fits(value) {
                break (value, node, before);
            }
            if seen.insert(node) {
                way.extend(paths.next(node).map(|(value, to)| (value, to, Some(at))));
            }
            at += 1;
        };

        if self.reading == WitnessReading::Reordering {
            let places = Vec::from_iter(std::iter::successors(before, |&place| way[place].2));
            self.passed
                .extend(places.into_iter().rev().map(|place| way[place].0));
            self.passed
                .drain(..self.passed.len().saturating_sub(MOST_PASSED));
        }
        self.node = node;
        Some(value)
    }
}

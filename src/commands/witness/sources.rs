//! The calls whose result is an input, and which of them a place or a name in a witness may mean.

use std::collections::{BTreeMap, HashMap};

use instrument::{InputCall, Site};

use super::expression;
use super::members::Members;
use super::path::{Timing, Waypoint, WitnessPlace};
use super::subject::{Likeness, Subject};
use crate::build::Build;

/// A value is matched with no more than so many calls that set its variable, from the nearest.
const MOST_CANDIDATES: usize = 64;

/// A call whose result is an input.
pub struct InputSource<'a> {
    pub site: usize,
    pub call: &'a InputCall,
    target: Option<Subject>,
}

/// The sources in a program's own file. They are known by their indices, in the order of the text.
pub struct Sources<'a> {
    all: Vec<InputSource<'a>>,
    /// The sources that set a variable, by the outline of their target.
    by_target: HashMap<Subject, Vec<usize>>,
    /// Those that set a parameter, by its function and itself.
    by_parameter: HashMap<(&'a str, Subject), Vec<usize>>,
    /// The last line and the name of each function with such a parameter, by its first line.
    receivers: BTreeMap<u32, (u32, &'a str)>,
    members: Members<'a>,
    text: &'a [u8],
    /// The offset at which each line starts.
    line_starts: Vec<usize>,
}

impl<'a> std::ops::Index<usize> for Sources<'a> {
    type Output = InputSource<'a>;

    fn index(&self, source: usize) -> &InputSource<'a> {
        &self.all[source]
    }
}

impl<'a> Sources<'a> {
    /// `build` is for tracing, and `text` is the program as the verifier had it.
    pub fn new(build: &'a Build, text: &'a [u8]) -> Self {
        let mut all = Vec::new();
        for (site, Site { calls, .. }) in build.legend.sites.iter().enumerate() {
            for call in calls.iter().filter(|call| call.start.file.is_none()) {
                let tokens = call.target.as_deref().map(expression::tokens);
                let target = tokens.and_then(|tokens| Subject::parse(&tokens));
                all.push(InputSource { site, call, target });
            }
        }
        all.sort_by_key(|source| &source.call.start);

        let line_ends = memchr::memchr_iter(b'\n', text).map(|offset| offset + 1);
        let mut sources = Sources {
            all,
            by_target: HashMap::new(),
            by_parameter: HashMap::new(),
            receivers: BTreeMap::new(),
            members: Members::new(&build.text),
            text,
            line_starts: [0].into_iter().chain(line_ends).collect(),
        };
        (0..sources.all.len()).for_each(|source| sources.enter(source));
        sources
    }

    fn enter(&mut self, source: usize) {
        let InputSource { call, target, .. } = &self.all[source];
        let Some(target) = target else { return };

        let alike = match &call.receiver {
            Some((function, lines)) => {
                self.receivers
                    .insert(*lines.start(), (*lines.end(), function));
                self.by_parameter
                    .entry((function, target.clone()))
                    .or_default()
            }
            None => self
                .by_target
                .entry(target.outline(&self.members))
                .or_default(),
        };
        alike.push(source);
    }

    /// How well a subject fits what a source sets.
    pub fn likeness(&self, subject: &Subject, source: usize) -> Option<Likeness> {
        subject.likeness(self.all[source].target.as_ref()?, &self.members)
    }

    /// Whether a source sets a subject, as a step away from the call would name it.
    pub fn sets(&self, source: usize, subject: &Subject, step: &Waypoint) -> bool {
        let call = self.all[source].call;
        let is_in_scope = match &call.receiver {
            Some((function, _)) => self.receiver_at(step) == Some(function),
            None => step
                .scope
                .as_ref()
                .is_none_or(|scope| *scope == call.caller),
        };
        is_in_scope && self.likeness(subject, source) >= Some(Likeness::Element)
    }

    fn receiver_at<'w>(&self, step: &'w Waypoint) -> Option<&'w str>
    where
        'a: 'w,
    {
        let by_line = || {
            let line = self.first_line(&step.place)?;
            let (_, &(last, function)) = self.receivers.range(..=line).next_back()?;
            (line <= last).then_some(function)
        };
        step.scope.as_deref().or_else(by_line)
    }

    /// The sources that pass an input to a subject, if that is a parameter of the function around a step.
    pub fn of_parameter(&self, subject: &Subject, step: &Waypoint) -> Option<Vec<usize>> {
        let sources = self
            .by_parameter
            .get(&(self.receiver_at(step)?, subject.clone()))?;
        Some(sources.iter().copied().take(MOST_CANDIDATES).collect())
    }

    /// The first of the sources that set the same parameter as this one, if it sets one.
    pub fn first_of_parameter(&self, source: usize) -> Option<usize> {
        let InputSource { call, target, .. } = &self.all[source];
        let key = (call.receiver.as_ref()?.0.as_str(), target.clone()?);
        self.by_parameter.get(&key)?.first().copied()
    }

    /// The last source in the text before a step that sets a subject.
    pub fn last_before(&self, subject: &Subject, step: &Waypoint, timing: Timing) -> Option<usize> {
        let line = self.first_line(&step.place)?;
        let end = match timing {
            Timing::Before => (line, step.place.column.unwrap_or(0)),
            _ => (line, u32::MAX),
        };
        let is_before = |&source: &usize| {
            let start = &self.all[source].call.start;
            (start.line, start.column) < end
        };

        let outlines = [subject.outline(&self.members), subject.variable()];
        let lists = outlines
            .iter()
            .filter_map(|outline| self.by_target.get(outline));
        let last_of = |list: &Vec<usize>| {
            let earlier = list[..list.partition_point(is_before)]
                .iter()
                .rev()
                .copied();
            (earlier.take(MOST_CANDIDATES)).find(|&source| self.sets(source, subject, step))
        };
        lists.filter_map(last_of).max()
    }

    fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let column = (offset - self.line_starts[line - 1]).saturating_add(1);
        (line as u32, column as u32)
    }

    pub fn first_line(&self, place: &WitnessPlace) -> Option<u32> {
        let of_offset = || Some(self.line_and_column(*place.offsets.as_ref()?.start()).0);
        let line = place.lines.as_ref().map(|lines| *lines.start());
        line.or_else(of_offset)
    }

    fn character_at(&self, line: u32, column: u32) -> Option<u8> {
        let start = self.line_starts.get((line as usize).checked_sub(1)?)?;
        self.text
            .get(start + (column as usize).checked_sub(1)?)
            .copied()
    }

    /// The sources that the statement at a place may call.
    pub fn at(&self, place: &WitnessPlace, timing: Timing) -> Vec<usize> {
        let Some(first) = self.first_line(place) else {
            return Vec::new();
        };
        let ends = (place.offsets.as_ref())
            .map(|offsets| [offsets.start(), offsets.end()].map(|&at| self.line_and_column(at)));
        let last = place.lines.as_ref().map(|lines| *lines.end());
        let last = last.or(ends.map(|[_, end]| end.0));

        let call = |source: usize| self.all[source].call;
        let start = self
            .all
            .partition_point(|source| source.call.end.line < first);
        let on_lines =
            (start..self.all.len()).take_while(|&source| Some(call(source).start.line) <= last);
        let those = |fits: &dyn Fn(&InputCall) -> bool| {
            Vec::from_iter(on_lines.clone().filter(|&source| fits(call(source))))
        };

        // Offsets that contradict the lines are those of another version of the file.
        match (ends.filter(|[start, _]| start.0 == first), place.column) {
            (Some([start, end]), _) => those(&|call| {
                let [from, to] = [&call.start, &call.end].map(|at| (at.line, at.column));
                to >= start && (start == end || from <= end)
            }),
            (None, Some(column)) => {
                // At the parenthesis of another call, the result is that call's.
                let exact = those(&|call| call.end.column == column);
                let is_at_call =
                    timing == Timing::AtReturn && self.character_at(first, column) == Some(b')');
                if is_at_call || !exact.is_empty() {
                    return exact;
                }

                let later = those(&|call| call.end.column >= column);
                if later.is_empty() && timing != Timing::Before {
                    on_lines.collect()
                } else {
                    later
                }
            }
            (None, None) => on_lines.collect(),
        }
    }
}

//! Finds, in the steps of a witness, the values for the program's input calls.
//!
//! Verifiers state a value at the call, at the call of a wrapper, or at some later step, and many state
//! it several times. Each run of a call must get it once.

use std::collections::{HashMap, HashSet};

use instrument::{INPUT_PREFIX, InputCall, Site};
use model::suite::value::InputFunction;

use super::constraint::Constraint;
use super::expression::{self, Constant};
use super::path::{Waypoint, Witness, WitnessPlace};
use super::subject::{Likeness, Subject};

/// A value that a witness has for some call.
pub struct WitnessValue<'a> {
    /// The sites that it may be for. Empty if the witness does not say, or no call is known there.
    sites: Vec<usize>,
    function: Option<&'a str>,
    pub constraints: Vec<&'a Constraint>,
}

impl WitnessValue<'_> {
    /// Whether it may be meant for a call of `function`, at `site` if that is known.
    pub fn fits(&self, site: Option<usize>, function: &InputFunction) -> bool {
        let is_function = |name: &str| name.strip_prefix(INPUT_PREFIX) == Some(function.name);
        let fits_site = match site {
            _ if self.sites.is_empty() => true,
            Some(site) => self.sites.contains(&site),
            None => self.function.is_some(),
        };

        fits_site && self.function.is_none_or(is_function)
    }
}

/// The answers of a witness, in the order of its path. `source` is the program's text.
pub fn answers<'a>(witness: &'a Witness, sites: &[Site], source: &[u8]) -> Vec<WitnessValue<'a>> {
    let mut reader = ValueFinder::new(sites, source);
    for step in witness.steps.iter().filter(|step| !step.is_avoided) {
        reader.read(step);
    }
    reader.answers
}

/// A call whose result is an input, and what the path has said of it so far.
struct ValueSource<'s> {
    site: usize,
    call: &'s InputCall,
    target: Option<Subject>,
    /// The path has passed the call, and has not given its value yet.
    is_pending: bool,
    /// The number of its values so far.
    answered: usize,
}

struct ValueFinder<'a, 's> {
    /// In the order of the text.
    sources: Vec<ValueSource<'s>>,
    /// The offset at which each line starts.
    line_starts: Vec<usize>,
    answers: Vec<WitnessValue<'a>>,
    /// The ways in which the last answer has been stated, each a source and a subject.
    statements: HashSet<(usize, &'a Subject)>,
    /// The last value of each subject, and the line at which it was stated.
    known: HashMap<&'a Subject, (Constant, u32)>,
}

impl<'a, 's> ValueFinder<'a, 's> {
    fn new(sites: &'s [Site], text: &[u8]) -> Self {
        let mut sources = Vec::new();
        for (site, calls) in sites.iter().map(|site| &site.calls).enumerate() {
            sources.extend(
                calls
                    .iter()
                    .filter(|call| call.start.file.is_none())
                    .map(|call| ValueSource {
                        site,
                        call,
                        target: call
                            .target
                            .as_ref()
                            .and_then(|text| Subject::parse(&expression::tokens(text))),
                        is_pending: false,
                        answered: 0,
                    }),
            );
        }
        sources.sort_by_key(|source| &source.call.start);

        let line_ends = memchr::memchr_iter(b'\n', text).map(|offset| offset + 1);
        ValueFinder {
            sources,
            line_starts: [0].into_iter().chain(line_ends).collect(),
            answers: Vec::new(),
            statements: HashSet::new(),
            known: HashMap::new(),
        }
    }

    fn read(&mut self, step: &'a Waypoint) {
        let here = self.sources_at(&step.place);
        let line = self.first_line(&step.place);

        if let Some(line) = line {
            self.read_earlier_values(step, line, &here);
        }
        for &source in &here {
            self.sources[source].is_pending = true;
        }
        self.read_results(step, &here);
        for &source in &here {
            if let Some(subject) = self.assigned_subject(step, source) {
                self.add(step, subject, &[source], None);
            }
        }

        for constraint in &step.constraints {
            self.known.insert(
                &constraint.subject,
                (constraint.constant, line.unwrap_or(0)),
            );
        }
    }

    fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (
            line as u32,
            (offset - self.line_starts[line - 1] + 1) as u32,
        )
    }

    fn first_line(&self, place: &WitnessPlace) -> Option<u32> {
        let of_offset = || Some(self.line_and_column(*place.offsets.as_ref()?.start()).0);
        place
            .lines
            .as_ref()
            .map(|lines| *lines.start())
            .or_else(of_offset)
    }

    /// The sources that the statement at a place may call.
    fn sources_at(&self, place: &WitnessPlace) -> Vec<usize> {
        let Some(first) = self.first_line(place) else {
            return Vec::new();
        };
        let ends = (place.offsets.as_ref())
            .map(|offsets| [offsets.start(), offsets.end()].map(|&at| self.line_and_column(at)));
        let last = place
            .lines
            .as_ref()
            .map(|lines| *lines.end())
            .or(ends.map(|[_, end]| end.0));

        let call = |source: usize| self.sources[source].call;
        let start = self
            .sources
            .partition_point(|source| source.call.end.line < first);
        let on_lines: Vec<usize> = (start..self.sources.len())
            .take_while(|&source| Some(call(source).start.line) <= last)
            .collect();

        // Offsets that contradict the lines are those of another version of the file.
        let narrower: Vec<usize> = match (ends.filter(|[start, _]| start.0 == first), place.column)
        {
            (Some([start, end]), _) => {
                let overlaps = |&source: &usize| {
                    let InputCall {
                        start: from,
                        end: to,
                        ..
                    } = call(source);
                    (to.line, to.column) >= start
                        && (start == end || (from.line, from.column) <= end)
                };
                return on_lines.into_iter().filter(overlaps).collect();
            }
            (None, Some(column)) => {
                let from_column = on_lines
                    .iter()
                    .copied()
                    .filter(|&source| call(source).end.column >= column);
                let exact = from_column
                    .clone()
                    .filter(|&source| call(source).end.column == column);
                if exact.clone().next().is_some() {
                    exact.collect()
                } else {
                    from_column.collect()
                }
            }
            (None, None) => Vec::new(),
        };
        if narrower.is_empty() {
            on_lines
        } else {
            narrower
        }
    }

    /// Takes in what a step says of `\result` and of temporaries.
    fn read_results(&mut self, step: &'a Waypoint, here: &[usize]) {
        let mut seen = HashSet::new();
        let subjects = step
            .constraints
            .iter()
            .map(|constraint| &constraint.subject);

        for subject in
            subjects.filter(|&subject| !matches!(subject, Subject::Path(_)) && seen.insert(subject))
        {
            let callee = subject.callee().or(step.callee.as_deref());
            let is_callee = |&source: &usize| {
                callee.is_none_or(|name| self.sources[source].call.callee == name)
            };
            let sources: Vec<usize> = here.iter().copied().filter(is_callee).collect();

            let function = callee.filter(|name| name.starts_with(INPUT_PREFIX));
            if function.is_some() || !sources.is_empty() {
                self.add(step, subject, &sources, function);
            }
        }
    }

    /// The subject of a step that is the target of a call at that very step.
    fn assigned_subject(&self, step: &'a Waypoint, source: usize) -> Option<&'a Subject> {
        let ValueSource {
            target, answered, ..
        } = &self.sources[source];
        let likeness = |constraint: &Constraint| constraint.subject.likeness(target.as_ref()?);
        let best = step.constraints.iter().filter_map(likeness).max()?;
        let alike: Vec<&Constraint> = step
            .constraints
            .iter()
            .filter(|own| likeness(own) == Some(best))
            .collect();

        // Of a whole array or state, it is the part that has changed, or else the next in turn.
        let has_changed = |own: &&&Constraint| {
            self.known
                .get(&own.subject)
                .is_some_and(|known| known.0 != own.constant)
        };
        let is_new = |own: &&&Constraint| !self.known.contains_key(&own.subject);
        let chosen = match (&alike[..], best) {
            ([only], _) | ([only, ..], Likeness::Same) => only,
            _ => (alike.iter().find(has_changed))
                .or_else(|| alike.get(*answered).filter(|_| best == Likeness::Element))
                .or_else(|| alike.iter().find(is_new))?,
        };
        Some(&chosen.subject)
    }

    /// Takes in what a step says of variables that calls before its line have set.
    fn read_earlier_values(&mut self, step: &'a Waypoint, line: u32, here: &[usize]) {
        let mut found: Vec<(usize, &Subject)> = Vec::new();

        for subject in step
            .constraints
            .iter()
            .map(|constraint| &constraint.subject)
        {
            let is_target = |&source: &usize| {
                let ValueSource { call, target, .. } = &self.sources[source];
                let is_in_scope = step
                    .scope
                    .as_ref()
                    .is_none_or(|scope| *scope == call.caller);
                is_in_scope
                    && target.as_ref().and_then(|target| subject.likeness(target))
                        >= Some(Likeness::Element)
            };
            if here.iter().any(is_target) || found.iter().any(|(_, own)| *own == subject) {
                continue;
            }

            // Without a step at the call, a value is new if the path has gone round since it was stated.
            let all = (0..self.sources.len()).rev().filter(is_target);
            let pending = all.clone().find(|&source| self.sources[source].is_pending);
            let is_new = self
                .known
                .get(subject)
                .is_none_or(|&(_, stated_at)| line <= stated_at);
            let last_before = all
                .clone()
                .find(|&source| self.sources[source].call.start.line <= line);
            found.extend(
                pending
                    .or(last_before.filter(|_| is_new && self.may_be_skipped(step)))
                    .map(|source| (source, subject)),
            );
        }

        found.sort_by_key(|&(source, _)| source);
        for (source, subject) in found {
            self.add(step, subject, &[source], None);
        }
    }

    /// Whether the path may have passed a call without a step. One that lists the outcome of each
    /// operand lists its calls too, and restates its variables far from them.
    fn may_be_skipped(&self, step: &Waypoint) -> bool {
        step.branch.is_none() || self.answers.is_empty()
    }

    /// Adds an answer for one of some sources, unless it is the last answer in other words.
    fn add(
        &mut self,
        step: &'a Waypoint,
        subject: &'a Subject,
        sources: &[usize],
        function: Option<&'a str>,
    ) {
        let sites: Vec<usize> = sources
            .iter()
            .map(|&source| self.sources[source].site)
            .collect();
        let constraints = step
            .constraints
            .iter()
            .filter(|own| own.subject == *subject);
        let constraints: Vec<&Constraint> = constraints.collect();

        let statement = (sources.first().copied().unwrap_or(usize::MAX), subject);
        let is_restated = self.answers.last().is_some_and(|last| {
            let is_same_site = sites.iter().any(|site| last.sites.contains(site));
            let is_other_element = self.statements.iter().any(|&(source, own)| {
                source == statement.0
                    && matches!((own, subject), (Subject::Path(_), Subject::Path(_)))
            });
            is_same_site
                && !is_other_element
                && !self.statements.contains(&statement)
                && !contradict(&last.constraints, &constraints)
        });

        if !is_restated {
            self.statements.clear();
            self.answers.push(WitnessValue {
                sites,
                function,
                constraints,
            });
        }
        self.statements.insert(statement);

        for &source in sources {
            self.sources[source].is_pending = false;
            self.sources[source].answered += 1;
        }
    }
}

/// Whether two statements give different values. A conversion may change one, but not its low bits.
fn contradict(one: &[&Constraint], other: &[&Constraint]) -> bool {
    let low_bits = |all: &[&Constraint]| {
        all.iter()
            .find(|own| own.is_equality())
            .map(|own| own.constant.integer() as u8)
    };
    low_bits(one)
        .zip(low_bits(other))
        .is_some_and(|(one, other)| one != other)
}

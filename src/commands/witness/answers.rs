//! Finds, in the steps of a witness, the values for the program's input calls.
//!
//! Verifiers state a value at the call, at the call of a wrapper, or at some later step, and many state
//! it several times. Each run of a call must get it once.

use std::collections::{HashMap, HashSet, VecDeque};

use instrument::INPUT_PREFIX;
use model::suite::value::InputFunction;

use super::automaton::{Automaton, ENTRY};
use super::constraint::Constraint;
use super::expression::Constant;
use super::path::{Timing, Waypoint, Witness};
use super::sources::Sources;
use super::subject::{Likeness, Subject};

/// So many calls are remembered that a path has passed without giving their values.
const MOST_PENDING: usize = 64;

/// A call that a run has made, with its site if that is known.
pub type Call = (Option<usize>, &'static InputFunction);

/// A value that a witness has for some call.
#[derive(Clone)]
pub struct WitnessValue<'a> {
    /// The value's place among all values of the witness.
    pub number: usize,
    /// The sites that the value may be for. Empty if the witness does not say, or no call is known there.
    sites: Vec<usize>,
    /// The one of those sites that is meant if the verifier has made the calls from left to right.
    site_in_turn: Option<usize>,
    function: Option<&'a str>,
    pub constraints: Vec<&'a Constraint>,
    /// The value only keeps clear of what is to be avoided, so no call need take it, and any number may.
    pub is_avoidance: bool,
}

impl WitnessValue<'_> {
    pub fn fits(&self, (site, function): Call, is_left_to_right: bool) -> bool {
        let is_function = |name: &str| name.strip_prefix(INPUT_PREFIX) == Some(function.name);
        let fits_site = match site {
            _ if self.sites.is_empty() => true,
            Some(_) if is_left_to_right && self.site_in_turn.is_some() => site == self.site_in_turn,
            Some(site) => self.sites.contains(&site),
            None => self.function.is_some(),
        };

        fits_site && self.function.is_none_or(is_function)
    }

    pub fn first_site(&self) -> Option<usize> {
        self.sites.first().copied()
    }

    pub fn is_exact(&self) -> bool {
        self.constraints.iter().any(|own| own.is_equality())
    }

    fn shares_site(&self, other: &WitnessValue) -> bool {
        self.sites.iter().any(|site| other.sites.contains(site))
    }

    /// The low byte of an exact value, which a conversion to another width keeps.
    fn low_bits(&self) -> Option<u8> {
        let equality = self.constraints.iter().find(|own| own.is_equality())?;
        Some(equality.constant.integer() as u8)
    }
}

/// The paths of a witness, with nothing on them but the values.
pub struct WitnessValues<'a> {
    pub paths: Automaton<WitnessValue<'a>>,
    pub count: usize,
}

impl<'a> WitnessValues<'a> {
    /// With `assumptions_follow`, an assumption speaks of the state after its statement in either
    /// format, as some verifiers mean it.
    pub fn new(
        witness: &'a Witness,
        sources: &Sources,
        assumptions_follow: bool,
    ) -> WitnessValues<'a> {
        let mut answers = WitnessValues {
            paths: witness.paths.without_edges(),
            count: 0,
        };
        let finder = ValueFinder {
            sources,
            assumptions_follow,
            history: PathHistory::default(),
        };

        // Each edge is read once, with the history of the first path that comes to it.
        let mut is_reached = vec![false; witness.paths.node_count()];
        is_reached[ENTRY] = true;
        let mut open = vec![(ENTRY, finder)];
        while let Some((node, finder)) = open.pop() {
            let edges = witness.paths.leaving(node).iter();
            let (avoided, followed): (Vec<_>, Vec<_>) =
                edges.partition(|edge| edge.label.as_ref().is_some_and(|step| step.is_avoided));
            let mut avoidances = finder.avoidances(avoided.iter().flat_map(|edge| &edge.label));

            let mut reached = Vec::new();
            for (edge, mut finder) in followed
                .iter()
                .zip(std::iter::repeat_n(finder, followed.len()))
            {
                let alternatives = edge
                    .label
                    .as_ref()
                    .map_or(vec![Vec::new()], |step| finder.read(step));
                for mut values in alternatives {
                    narrow(&mut values, &mut avoidances);
                    answers.add_way(node, values, edge.to);
                }
                if !std::mem::replace(&mut is_reached[edge.to], true) {
                    reached.push((edge.to, finder));
                }
            }
            open.extend(reached.into_iter().rev());

            for value in avoidances {
                answers.add_way(node, vec![value], node);
            }
        }
        answers
    }

    /// Joins two nodes by some values in a row.
    fn add_way(&mut self, mut from: usize, values: Vec<WitnessValue<'a>>, to: usize) {
        if values.is_empty() {
            self.paths.add_edge(from, None, to);
        }

        for (left, value) in (0..values.len()).rev().zip(values) {
            let next = if left == 0 {
                to
            } else {
                self.paths.add_node(false)
            };
            let number = self.count;
            self.paths
                .add_edge(from, Some(WitnessValue { number, ..value }), next);
            (from, self.count) = (next, number + 1);
        }
    }
}

/// The call that a step has a value for is the first at its site, so what is to be avoided there
/// bears on that value alone.
fn narrow<'a>(values: &mut [WitnessValue<'a>], avoidances: &mut Vec<WitnessValue<'a>>) {
    for value in values {
        let own =
            Vec::from_iter(avoidances.extract_if(.., |avoidance| avoidance.shares_site(value)));
        if let Some(avoidance) = own.into_iter().next().filter(|_| !value.is_exact()) {
            value.constraints.extend(avoidance.constraints);
        }
    }
}

/// What one step says of one subject, which is the result of one of some sources.
struct Statement<'a> {
    subject: &'a Subject,
    sources: Vec<usize>,
    function: Option<&'a str>,
}

/// The last value of a path.
#[derive(Clone)]
struct LastValue<'a> {
    value: WitnessValue<'a>,
    /// The ways in which the value has been stated, each a source and a subject.
    statements: Vec<(Option<usize>, &'a Subject)>,
}

/// What a path has said so far.
#[derive(Clone, Default)]
struct PathHistory<'a> {
    /// The sources that the path has passed without giving their value, from the latest.
    pending: VecDeque<usize>,
    /// The number of values for each site.
    answered: HashMap<usize, usize>,
    last: Option<LastValue<'a>>,
    /// The last value of each variable, and the line at which it was stated.
    known: HashMap<&'a Subject, (Constant, u32)>,
    /// The line at which each parameter that takes an input was last stated, by its first source.
    parameters: HashMap<usize, u32>,
}

#[derive(Clone)]
struct ValueFinder<'a, 's> {
    sources: &'s Sources<'s>,
    assumptions_follow: bool,
    history: PathHistory<'a>,
}

/// Each subject of some constraints once, in their order.
fn subjects(constraints: &[Constraint]) -> impl Iterator<Item = &Subject> {
    let mut seen = HashSet::new();
    let all = constraints.iter().map(|constraint| &constraint.subject);
    all.filter(move |&subject| seen.insert(subject))
}

impl<'a> ValueFinder<'a, '_> {
    fn timing(&self, step: &Waypoint) -> Timing {
        match step.timing {
            Timing::Before if self.assumptions_follow => Timing::After,
            timing => timing,
        }
    }

    /// The new values of each alternative of a step. The path goes on as if the first one held.
    fn read(&mut self, step: &'a Waypoint) -> Vec<Vec<WitnessValue<'a>>> {
        let here = self.sources.at(&step.place, self.timing(step));
        let mut all = Vec::new();
        let mut first = None;

        for constraints in &step.alternatives {
            let statements = self.statements(step, constraints, &here);
            let mut last = self.history.last.clone();

            let values = self
                .values(&statements, constraints)
                .into_iter()
                .zip(&statements);
            let is_new =
                |(value, statement): &(_, &Statement<'a>)| !restates(&mut last, value, statement);
            all.push(Vec::from_iter(
                values.filter(is_new).map(|(value, _)| value),
            ));
            first.get_or_insert((constraints, statements, last));
        }

        if let Some((constraints, statements, last)) = first {
            self.history.last = last;
            self.remember(step, constraints, &statements, &here, &all[0]);
        }
        all
    }

    fn remember(
        &mut self,
        step: &Waypoint,
        constraints: &'a [Constraint],
        statements: &[Statement],
        here: &[usize],
        values: &[WitnessValue],
    ) {
        let (sources, is_before) = (self.sources, self.timing(step) == Timing::Before);
        let PathHistory {
            pending,
            answered,
            known,
            parameters,
            ..
        } = &mut self.history;

        let stated: HashSet<usize> = statements
            .iter()
            .flat_map(|own| own.sources.clone())
            .collect();
        pending.retain(|source| !stated.contains(source) && !here.contains(source));
        for &source in here
            .iter()
            .filter(|source| is_before || !stated.contains(source))
        {
            pending.push_front(source);
        }
        pending.truncate(MOST_PENDING);

        for site in values.iter().filter_map(WitnessValue::first_site) {
            *answered.entry(site).or_default() += 1;
        }

        // A parameter that has its value from the call is only restated anywhere in its function.
        for &source in here.iter().filter(|source| stated.contains(source)) {
            parameters.extend(sources.first_of_parameter(source).map(|first| (first, 0)));
        }
        let line = sources.first_line(&step.place).unwrap_or(0);
        for constraint in constraints {
            let subject = &constraint.subject;
            match sources.of_parameter(subject, step) {
                Some(own) => _ = parameters.insert(own[0], line),
                None => _ = known.insert(subject, (constraint.constant, line)),
            }
        }
    }

    /// The values that keep clear of some steps. Those for one call are joined, as it must miss them all.
    fn avoidances(&self, steps: impl Iterator<Item = &'a Waypoint>) -> Vec<WitnessValue<'a>> {
        let mut firm: Vec<WitnessValue> = Vec::new();
        let mut places = HashMap::new();
        let mut choices = Vec::new();

        for step in steps {
            let here = self.sources.at(&step.place, self.timing(step));
            for constraints in &step.alternatives {
                let values = self.values(&self.statements(step, constraints, &here), constraints);
                if step.alternatives.len() > 1 {
                    choices.extend(values);
                    continue;
                }

                for value in values {
                    let place = *places.entry(value.sites.clone()).or_insert(firm.len());
                    match firm.get_mut(place) {
                        Some(same) => same.constraints.extend(value.constraints),
                        None => firm.push(value),
                    }
                }
            }
        }

        for choice in &mut choices {
            let same = places
                .get(&choice.sites)
                .map(|&place| &firm[place].constraints);
            choice.constraints.extend(same.into_iter().flatten());
        }
        let as_avoidance = |value| WitnessValue {
            is_avoidance: true,
            site_in_turn: None,
            ..value
        };
        choices.into_iter().chain(firm).map(as_avoidance).collect()
    }

    /// The value of each statement.
    fn values(
        &self,
        statements: &[Statement<'a>],
        constraints: &'a [Constraint],
    ) -> Vec<WitnessValue<'a>> {
        let mut by_subject: HashMap<&Subject, Vec<&Constraint>> = HashMap::new();
        for constraint in constraints {
            by_subject
                .entry(&constraint.subject)
                .or_default()
                .push(constraint);
        }

        let value = |statement: &Statement<'a>| {
            let sources = statement.sources.iter();
            let sites = Vec::from_iter(sources.map(|&source| self.sources[source].site));
            let turn = |first| sites[self.answered(first) % sites.len()];

            WitnessValue {
                number: 0,
                site_in_turn: sites.first().copied().map(turn),
                function: statement.function,
                constraints: by_subject[statement.subject].clone(),
                is_avoidance: false,
                sites,
            }
        };
        statements.iter().map(value).collect()
    }

    fn answered(&self, site: usize) -> usize {
        self.history.answered.get(&site).copied().unwrap_or(0)
    }

    /// What some constraints of a step say of inputs, in the order of their calls.
    fn statements(
        &self,
        step: &'a Waypoint,
        constraints: &'a [Constraint],
        here: &[usize],
    ) -> Vec<Statement<'a>> {
        let setting = if self.timing(step) == Timing::Before {
            &[]
        } else {
            here
        };

        let mut statements = self.earlier_values(step, constraints, setting);
        statements.extend(self.results(step, constraints, here));
        statements.extend(setting.iter().filter_map(|&source| {
            Some(Statement {
                subject: self.assigned_subject(constraints, source)?,
                sources: vec![source],
                function: None,
            })
        }));
        statements
    }

    /// What a step says of `\result` and of temporaries.
    fn results(
        &self,
        step: &'a Waypoint,
        constraints: &'a [Constraint],
        here: &[usize],
    ) -> Vec<Statement<'a>> {
        let statement = |subject: &'a Subject| {
            let callee = subject.callee().or(step.callee.as_deref());
            let call = |source: &usize| self.sources[*source].call;
            let is_callee = |source: &usize| callee.is_none_or(|name| call(source).callee == name);
            let mut sources = Vec::from_iter(here.iter().copied().filter(is_callee));

            // CBMC 6 names the function that makes the call.
            if sources.is_empty() && subject.callee().is_none() && step.timing != Timing::AtReturn {
                let is_caller = |source: &usize| callee == Some(&call(source).caller);
                sources.extend(here.iter().copied().filter(is_caller));
            }

            let function = callee.filter(|name| name.starts_with(INPUT_PREFIX));
            (function.is_some() || !sources.is_empty()).then_some(Statement {
                subject,
                sources,
                function,
            })
        };

        let results = subjects(constraints).filter(|subject| !matches!(subject, Subject::Path(_)));
        results.filter_map(statement).collect()
    }

    /// The subject that is the target of a call at the very step.
    fn assigned_subject(
        &self,
        constraints: &'a [Constraint],
        source: usize,
    ) -> Option<&'a Subject> {
        let likeness = |constraint: &Constraint| self.sources.likeness(&constraint.subject, source);
        let best = constraints.iter().filter_map(likeness).max()?;
        let alike = Vec::from_iter(constraints.iter().filter(|own| likeness(own) == Some(best)));

        // Of a whole array or state, it is the part that has changed, or else the next in turn.
        let known = |own: &Constraint| self.history.known.get(&own.subject);
        let has_changed =
            |own: &&&Constraint| known(own).is_some_and(|known| known.0 != own.constant);
        let in_turn = alike.get(self.answered(self.sources[source].site));
        let chosen = match (&alike[..], best) {
            ([only], _) | ([only, ..], Likeness::Same) => only,
            _ => (alike.iter().find(has_changed))
                .or(in_turn.filter(|_| best == Likeness::Element))
                .or_else(|| alike.iter().find(|own| known(own).is_none()))?,
        };
        Some(&chosen.subject)
    }

    /// What a step says of variables that earlier calls have set, and that none of its own is `setting`.
    fn earlier_values(
        &self,
        step: &'a Waypoint,
        constraints: &'a [Constraint],
        setting: &[usize],
    ) -> Vec<Statement<'a>> {
        let Some(line) = self.sources.first_line(&step.place) else {
            return Vec::new();
        };
        let history = &self.history;

        // Without a step at the call, a value is new if the path has gone round since it was stated.
        let is_new = |stated_at: Option<u32>| {
            step.is_avoided
                || self.may_be_skipped(step) && stated_at.is_none_or(|stated_at| line <= stated_at)
        };
        let statement = |subject: &'a Subject| {
            let is_set_here =
                |&source: &usize| self.sources.likeness(subject, source) >= Some(Likeness::Element);
            if setting.iter().any(is_set_here) {
                return None;
            }

            let passed = history
                .pending
                .iter()
                .find(|&&source| self.sources.sets(source, subject, step));
            let sources = match (passed, self.sources.of_parameter(subject, step)) {
                (Some(&source), _) => vec![source],
                (None, Some(calls)) => {
                    is_new(history.parameters.get(&calls[0]).copied()).then_some(calls)?
                }
                (None, None) if !is_new(history.known.get(subject).map(|known| known.1)) => {
                    return None;
                }
                (None, None) => vec![self.sources.last_before(subject, step, self.timing(step))?],
            };
            Some(Statement {
                subject,
                sources,
                function: None,
            })
        };

        let mut statements = Vec::from_iter(subjects(constraints).filter_map(statement));
        statements.sort_by_key(|statement| statement.sources[0]);
        statements
    }

    /// Whether the path may have passed a call without a step. One that lists the outcome of each
    /// operand lists its calls too, and restates its variables far from them.
    fn may_be_skipped(&self, step: &Waypoint) -> bool {
        step.branch.is_none() || self.history.last.is_none()
    }
}

/// Whether a value is the last one in other words. If not, it becomes the last.
fn restates<'a>(
    last: &mut Option<LastValue<'a>>,
    value: &WitnessValue<'a>,
    statement: &Statement<'a>,
) -> bool {
    let (source, subject) = (statement.sources.first().copied(), statement.subject);
    let is_repeated = |&(own_source, own): &(Option<usize>, &Subject)| {
        own_source == source
            && (own == subject || matches!((own, subject), (Subject::Path(_), Subject::Path(_))))
    };
    let is_same = |last: &&mut LastValue| {
        let low_bits = last.value.low_bits().zip(value.low_bits());
        last.value.shares_site(value)
            && !last.statements.iter().any(is_repeated)
            && low_bits.is_none_or(|(one, other)| one == other)
    };

    if let Some(last) = last.as_mut().filter(is_same) {
        last.statements.push((source, subject));
        return true;
    }
    *last = Some(LastValue {
        value: value.clone(),
        statements: vec![(source, subject)],
    });
    false
}

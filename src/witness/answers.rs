//! Matches the steps of a witness with the program's input calls.

use instrument::{INPUT_PREFIX, Site};

use super::constraint::Constraint;
use super::formats::{Step, Witness};
use crate::suite::value::InputFunction;

/// A value that a witness has for some call.
pub struct Answer<'a> {
    /// The calls that it may be for. Empty if the witness does not say, or no call is known there.
    sites: Vec<usize>,
    function: Option<&'a str>,
    pub constraints: Vec<&'a Constraint>,
}

impl Answer<'_> {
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

/// The answers of a witness, in the order of its path.
pub fn answers<'a>(witness: &'a Witness, sites: &[Site]) -> Vec<Answer<'a>> {
    witness
        .steps
        .iter()
        .flat_map(|step| answers_of(step, sites))
        .collect()
}

/// One answer for each variable of a step that is an input, in the order of the calls.
fn answers_of<'a>(step: &'a Step, sites: &[Site]) -> Vec<Answer<'a>> {
    let mut answers: Vec<Answer> = Vec::new();

    for constraint in &step.constraints {
        let has_variable =
            |answer: &&mut Answer| answer.constraints[0].variable == constraint.variable;
        if let Some(answer) = answers.iter_mut().find(has_variable) {
            answer.constraints.push(constraint);
            continue;
        }

        let variable = constraint.variable.as_deref();
        let answer = Answer {
            sites: sites_of(step, variable, sites),
            function: step.function.as_deref().filter(|_| variable.is_none()),
            constraints: vec![constraint],
        };
        let is_input = match answer.function {
            Some(name) => name.starts_with(INPUT_PREFIX),
            None => !answer.sites.is_empty(),
        };
        if is_input {
            answers.push(answer);
        }
    }

    answers.sort_by_key(|answer| answer.sites.first().copied());
    answers
}

/// The calls that a step may speak of, about `variable` or else about the result of a call.
fn sites_of(step: &Step, variable: Option<&str>, sites: &[Site]) -> Vec<usize> {
    let Some((first, last)) = step.lines else {
        return Vec::new();
    };
    let line = |site: &usize| sites[*site].position.line;
    let mut candidates = (0..sites.len())
        .filter(|&site| variable.is_none() || sites[site].variable.as_deref() == variable);

    // What holds of a variable before a statement was read by the last call up to there.
    if variable.is_some() && step.is_before {
        return Vec::from_iter(candidates.rfind(|site| line(site) <= first));
    }
    candidates
        .filter(|site| (first..=last).contains(&line(site)))
        .collect()
}

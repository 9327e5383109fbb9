//! The part of a witness's assumptions that can give an input: a name against a constant.

use std::cmp::Ordering;

use crate::suite::value;

/// The comparison operators, each with the results of comparing that satisfy it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
];

/// A comparison of a variable with a constant.
#[derive(Debug)]
pub struct Constraint {
    /// `None` for the result of a call.
    pub variable: Option<String>,
    /// How the variable may compare with the constant.
    allowed: Vec<Ordering>,
    /// The constant, if it is written as an integer, and in any case as a real.
    integer: Option<i128>,
    real: f64,
}

/// One side of a comparison, without its parentheses and casts.
fn bare(side: &str) -> String {
    let after_casts = side.trim_end_matches([')', ' ']).rsplit(')').next();
    let operand = after_casts.unwrap_or("");

    // A character constant may itself be a blank or a parenthesis.
    if operand.contains('\'') {
        operand.trim_matches(['(', ' ']).to_owned()
    } else {
        operand.replace(['(', ' '], "")
    }
}

/// Whether a text is the name of a variable, or `\result`.
fn is_name(text: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "_$\\".contains(c);
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_letter)
}

impl Constraint {
    /// The conjuncts of an assumption that have this form. The rest say nothing about one input.
    pub fn parse_all(assumption: &str) -> Vec<Constraint> {
        assumption
            .split(';')
            .filter(|part| !part.contains("||"))
            .flat_map(|part| part.split("&&"))
            .filter_map(Constraint::parse)
            .collect()
    }

    fn parse(text: &str) -> Option<Constraint> {
        let ((left, right), allowed) = OPERATORS
            .iter()
            .find_map(|(operator, allowed)| Some((text.split_once(operator)?, allowed)))?;
        let (left, right) = (bare(left), bare(right));

        let mirrored = allowed.iter().map(|order| order.reverse());
        Constraint::new(&left, allowed.to_vec(), &right)
            .or_else(|| Constraint::new(&right, mirrored.collect(), &left))
    }

    fn new(name: &str, allowed: Vec<Ordering>, number: &str) -> Option<Constraint> {
        is_name(name).then_some(Constraint {
            variable: (!name.starts_with('\\')).then(|| name.to_owned()),
            allowed,
            integer: value::integer_of(number),
            real: value::number(number)?,
        })
    }

    pub fn is_equality(&self) -> bool {
        self.allowed == [Ordering::Equal]
    }

    fn integer_bound(&self) -> i128 {
        self.integer.unwrap_or(self.real as i128)
    }

    fn allows_integer(&self, value: i128) -> bool {
        self.allowed.contains(&value.cmp(&self.integer_bound()))
    }

    /// A witness that says `x == NaN` means that x is one.
    fn allows_real(&self, value: f64) -> bool {
        let both_nan = value.is_nan() && self.real.is_nan();
        let order = value
            .partial_cmp(&self.real)
            .or(both_nan.then_some(Ordering::Equal));
        order.is_some_and(|order| self.allowed.contains(&order))
    }
}

/// The text of an integer that satisfies every constraint: `preferred` if it does, or one at a bound.
pub fn solve_integer(constraints: &[&Constraint], preferred: Option<i64>) -> Option<String> {
    let near_bound =
        |own: &&Constraint| [0, 1, -1].map(|step| own.integer_bound().saturating_add(step));
    let mut candidates = preferred
        .map(i128::from)
        .into_iter()
        .chain(constraints.iter().flat_map(near_bound));

    let solution =
        candidates.find(|&value| constraints.iter().all(|own| own.allows_integer(value)))?;
    Some(solution.to_string())
}

/// The same for a floating-point number, which may also lie between the bounds.
pub fn solve_real(constraints: &[&Constraint], preferred: Option<i64>) -> Option<String> {
    let middle = constraints.iter().map(|own| own.real).sum::<f64>() / constraints.len() as f64;
    let near_bound = |own: &&Constraint| {
        let bound = own.real;
        [
            bound,
            middle,
            bound + 1.0 + bound.abs(),
            bound - 1.0 - bound.abs(),
        ]
    };
    let preferred = preferred.map(|value| value as f64);
    let mut candidates = preferred
        .into_iter()
        .chain(constraints.iter().flat_map(near_bound));

    let solution =
        candidates.find(|&value| constraints.iter().all(|own| own.allows_real(value)))?;
    Some(format!("{solution:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_solved_as_verifiers_spell_them() {
        for (assumption, is_real, expected) in [
            ("\\result == (-5LL);", false, Some("-5")),
            (
                "x = ((unsigned int) 4294967295U)",
                false,
                Some("4294967295"),
            ),
            ("(x > 3) && (5 > x)", false, Some("4")),
            ("\\result != 0", false, Some("1")),
            ("c == 'a'", false, Some("97")),
            ("\\result == 0x1.8p1", true, Some("3.0")),
            ("x > 0.25 && x < 0.75", true, Some("0.5")),
            ("x > 3 && x < 3", false, None),
            ("x == y", false, None),
            ("x == 1 || x == 2", false, None),
        ] {
            let constraints = Constraint::parse_all(assumption);
            let solve = if is_real { solve_real } else { solve_integer };
            assert_eq!(
                solve(&constraints.iter().collect::<Vec<_>>(), None).as_deref(),
                expected,
                "{assumption}"
            );
        }
    }
}

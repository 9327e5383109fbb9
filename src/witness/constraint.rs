//! The part of a witness's assumptions that can give an input: a name against a constant.

use std::cmp::Ordering;

use crate::suite::value;

/// Each with the results of comparing that satisfy it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
];

#[derive(Debug)]
pub struct Constraint {
    /// `None` for the result of a call.
    pub variable: Option<String>,
    allowed: Vec<Ordering>,
    integer: Option<i128>,
    real: f64,
}

/// Without parentheses and casts.
fn bare(text: &str) -> String {
    let last = text
        .trim_end_matches([')', ' '])
        .rsplit(')')
        .next()
        .unwrap_or("");
    if last.contains('\'') {
        last.trim_matches(['(', ' ']).to_owned()
    } else {
        last.replace(['(', ' '], "")
    }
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
        let (sides, allowed) = OPERATORS
            .iter()
            .find_map(|(operator, allowed)| Some((text.split_once(operator)?, allowed)))?;
        let (left, right) = (bare(sides.0), bare(sides.1));
        let read = |name: &str, number: &str, allowed: Vec<Ordering>| {
            let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_$\\".contains(c));
            let (integer, real) = (
                value::integer_of(number),
                value::number(number).filter(|_| is_name)?,
            );
            Some(Constraint {
                variable: (!name.starts_with('\\')).then(|| name.to_owned()),
                allowed,
                integer,
                real,
            })
        };
        read(&left, &right, allowed.to_vec()).or_else(|| {
            read(
                &right,
                &left,
                allowed.iter().map(|order| order.reverse()).collect(),
            )
        })
    }

    pub fn is_equality(&self) -> bool {
        self.allowed == [Ordering::Equal]
    }
}

/// The text of a value that satisfies every constraint: `preferred` if it does, or one at a bound.
pub fn solve(constraints: &[&Constraint], is_real: bool, preferred: Option<i64>) -> Option<String> {
    let holds = |compare: &dyn Fn(&Constraint) -> Option<Ordering>| {
        constraints
            .iter()
            .all(|own| compare(own).is_some_and(|order| own.allowed.contains(&order)))
    };
    if is_real {
        let middle = constraints.iter().map(|own| own.real).sum::<f64>() / constraints.len() as f64;
        let near = constraints.iter().flat_map(|own| {
            [
                own.real,
                middle,
                own.real + 1.0 + own.real.abs(),
                own.real - 1.0 - own.real.abs(),
            ]
        });
        let mut values = preferred.map(|value| value as f64).into_iter().chain(near);
        return values
            .find(|value| {
                holds(&|own| {
                    value
                        .partial_cmp(&own.real)
                        .or((value.is_nan() && own.real.is_nan()).then_some(Ordering::Equal))
                })
            })
            .map(|value| format!("{value:?}"));
    }
    let bound = |own: &Constraint| own.integer.unwrap_or(own.real as i128);
    let near = constraints
        .iter()
        .flat_map(|own| [0, 1, -1].map(|step| bound(own).saturating_add(step)));
    preferred
        .map(i128::from)
        .into_iter()
        .chain(near)
        .find(|value| holds(&|own| Some(value.cmp(&bound(own)))))
        .map(|value| value.to_string())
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
            assert_eq!(
                solve(&constraints.iter().collect::<Vec<_>>(), is_real, None).as_deref(),
                expected,
                "{assumption}"
            );
        }
    }
}

//! The part of a witness's assumptions that can give an input: something against a constant.

use std::cmp::Ordering;

use model::suite::value::InputFunction;
use model::task::DataModel;

use super::expression::{self, Constant};
use super::subject::Subject;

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
const ORDERS: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];
/// Conjunctions that are nested deeper are passed over.
const MOST_DEPTH: usize = 200;

/// A comparison of a variable, or of a call's result, with a constant.
#[derive(Debug)]
pub struct Constraint {
    pub subject: Subject,
    /// How the subject may compare with the constant.
    allowed: Vec<Ordering>,
    pub constant: Constant,
}

impl Constraint {
    /// The conjuncts of an assumption that have this form. The rest say nothing about one input.
    pub fn parse_all(assumption: &str) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        for statement in expression::tokens(assumption).split(|&token| token == ";") {
            add_conjuncts(statement, 0, &mut constraints);
        }
        constraints
    }

    fn parse(tokens: &[&str]) -> Option<Constraint> {
        let comparison = expression::outermost(tokens).into_iter().find_map(|at| {
            let (_, allowed) = OPERATORS
                .iter()
                .find(|(operator, _)| *operator == tokens[at])?;
            Some((&tokens[..at], allowed, &tokens[at + 1..]))
        });

        match (comparison, tokens) {
            (Some((left, allowed, right)), _) => {
                let mirrored = allowed.iter().map(|order| order.reverse());
                Constraint::new(left, allowed.to_vec(), right)
                    .or_else(|| Constraint::new(right, mirrored.collect(), left))
            }
            (None, ["!", "!", ..]) => None,
            (None, ["!", rest @ ..]) if !rest.contains(&"!") => {
                Some(Constraint::parse(expression::bare(rest))?.negated())
            }
            (None, _) => Some(Constraint::new(tokens, vec![Ordering::Equal], &["0"])?.negated()),
        }
    }

    fn new(subject: &[&str], allowed: Vec<Ordering>, constant: &[&str]) -> Option<Constraint> {
        Some(Constraint {
            constant: Constant::of(constant)?,
            subject: Subject::parse(subject)?,
            allowed,
        })
    }

    fn negated(self) -> Constraint {
        let others = ORDERS
            .into_iter()
            .filter(|order| !self.allowed.contains(order));
        Constraint {
            allowed: others.collect(),
            ..self
        }
    }

    pub fn is_equality(&self) -> bool {
        self.allowed == [Ordering::Equal]
    }

    /// A witness that says `x == NaN` means that x is one.
    fn allows_real(&self, value: f64) -> bool {
        let bound = self.constant.real();
        let both_nan = value.is_nan() && bound.is_nan();

        let order = value
            .partial_cmp(&bound)
            .or(both_nan.then_some(Ordering::Equal));
        order.is_some_and(|order| self.allowed.contains(&order))
    }
}

fn add_conjuncts(tokens: &[&str], depth: usize, constraints: &mut Vec<Constraint>) {
    let tokens = expression::bare(tokens);
    let outermost = expression::outermost(tokens);
    if depth > MOST_DEPTH || outermost.iter().any(|&at| matches!(tokens[at], "||" | "?")) {
        return;
    }

    let mut start = 0;
    for at in outermost.into_iter().filter(|&at| tokens[at] == "&&") {
        add_conjuncts(&tokens[start..at], depth + 1, constraints);
        start = at + 1;
    }
    match start {
        0 => constraints.extend(Constraint::parse(tokens)),
        _ => add_conjuncts(&tokens[start..], depth + 1, constraints),
    }
}

/// The text of a value for a call that satisfies every constraint: `preferred` if it does, or else one
/// at a bound.
pub fn solve(
    constraints: &[&Constraint],
    function: &InputFunction,
    model: DataModel,
    preferred: Option<i64>,
) -> Option<String> {
    if function.is_real() {
        return solve_real(constraints, preferred);
    }

    // A value of the other signedness stands for its bits, as it does in a comparison in C.
    let (bits, is_signed) = (function.bits(model), function.is_signed());
    let in_type = |value: i128| expression::wrapped(value, bits, is_signed);
    let bound = |own: &Constraint| match own.constant.integer() {
        value if bits == 1 && own.is_equality() => i128::from(value != 0),
        value if own.is_equality() || bits >= 32 && value < 0 && !is_signed => in_type(value),
        value => value,
    };

    let near_bound = |own: &&Constraint| [0, 1, -1].map(|step| bound(own).saturating_add(step));
    let candidates = preferred
        .map(i128::from)
        .into_iter()
        .chain(constraints.iter().flat_map(near_bound));
    let is_allowed = |&value: &i128| {
        constraints
            .iter()
            .all(|own| own.allowed.contains(&value.cmp(&bound(own))))
    };

    let solution = candidates.chain([0]).map(in_type).find(is_allowed)?;
    Some(if is_signed {
        solution.to_string()
    } else {
        (solution as u128).to_string()
    })
}

/// A floating-point number may also lie between the bounds.
fn solve_real(constraints: &[&Constraint], preferred: Option<i64>) -> Option<String> {
    let bounds = || constraints.iter().map(|own| own.constant.real());
    let middle = bounds().sum::<f64>() / constraints.len() as f64;
    let near = |bound: f64| {
        [
            bound,
            middle,
            bound + 1.0 + bound.abs(),
            bound - 1.0 - bound.abs(),
        ]
    };

    let preferred = preferred.map(|value| value as f64);
    let mut candidates = preferred.into_iter().chain(bounds().flat_map(near));
    let solution =
        candidates.find(|&value| constraints.iter().all(|own| own.allows_real(value)))?;
    Some(format!("{solution:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_solved_as_verifiers_spell_them() {
        for (assumption, name, expected) in [
            ("\\result == (-5LL);", "int", Some("-5")),
            (
                "x = ((unsigned int) 4294967295U)",
                "uint",
                Some("4294967295"),
            ),
            ("x = 4294967295U", "int", Some("-1")),
            ("x == -2", "uint", Some("4294967294")),
            ("x == -2", "uchar", Some("254")),
            ("x > -2", "uint", Some("4294967295")),
            ("x == -2147483647 - 1", "int", Some("-2147483648")),
            ("(x > 3) && (5 > x)", "int", Some("4")),
            ("\\result != 0", "int", Some("1")),
            ("!(x <= 6)", "int", Some("7")),
            ("!x", "int", Some("0")),
            ("x == 2", "bool", Some("1")),
            ("c == ';'; c > 0", "char", Some("59")),
            ("(int)(s.a[1]) == 7", "int", Some("7")),
            ("\\result == 0x1.8p1", "double", Some("3.0")),
            ("x = +NAN;", "double", Some("NaN")),
            ("x > 0.25 && x < 0.75", "double", Some("0.5")),
            ("x > 3 && x < 3", "int", None),
            ("x > 255", "uchar", None),
        ] {
            let constraints = Constraint::parse_all(assumption);
            assert!(!constraints.is_empty(), "{assumption}");

            let function = InputFunction::named(&format!("__VERIFIER_nondet_{name}")).unwrap();
            let solution = solve(
                &Vec::from_iter(&constraints),
                function,
                DataModel::Ilp32,
                None,
            );
            assert_eq!(solution.as_deref(), expected, "{assumption}");
        }
    }

    #[test]
    fn what_gives_no_single_input_is_passed_over() {
        for assumption in [
            "x == y",
            "x == 1 || x == 2",
            "x + y == 3",
            "f(x) == 1",
            "1",
            "!(x == 1 && y == 2)",
        ] {
            assert!(Constraint::parse_all(assumption).is_empty(), "{assumption}");
        }
    }
}

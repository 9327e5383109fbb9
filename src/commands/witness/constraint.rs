//! The part of a witness's assumptions that can give an input: something against a constant.

use std::cmp::Ordering;

use model::suite::value::{InputFunction, wrapped};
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
/// Operators and braces that are nested deeper are passed over.
const MOST_DEPTH: usize = 64;
/// A disjunction that would give an assumption more alternatives is passed over.
const MOST_ALTERNATIVES: usize = 32;

/// A comparison of a variable, or of a call's result, with a constant.
#[derive(Debug, Clone)]
pub struct Constraint {
    pub subject: Subject,
    /// How the subject may compare with the constant.
    allowed: Vec<Ordering>,
    pub constant: Constant,
}

impl Constraint {
    /// The ways in which an assumption holds, or in which it fails, each as constraints that all hold.
    /// There is at least one. What has another form says nothing about one input, and is left out.
    pub fn alternatives(assumption: &str, holds: bool) -> Vec<Vec<Constraint>> {
        alternatives(&expression::tokens(assumption), holds, 0)
    }

    fn parse(tokens: &[&str]) -> Option<Constraint> {
        let comparison = expression::outermost(tokens).into_iter().find_map(|at| {
            let (_, allowed) = OPERATORS
                .iter()
                .find(|(operator, _)| *operator == tokens[at])?;
            Some((&tokens[..at], allowed, &tokens[at + 1..]))
        });

        match comparison {
            Some((left, allowed, right)) => {
                let mirrored = allowed.iter().map(|order| order.reverse());
                Constraint::new(left, allowed.to_vec(), right)
                    .or_else(|| Constraint::new(right, mirrored.collect(), left))
            }
            None => Some(Constraint::new(tokens, vec![Ordering::Equal], &["0"])?.negated()),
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

type Alternatives = Vec<Vec<Constraint>>;

fn alternatives(tokens: &[&str], holds: bool, depth: usize) -> Alternatives {
    let tokens = expression::bare(tokens);
    let has = |operator| {
        expression::outermost(tokens)
            .iter()
            .any(|&at| tokens[at] == operator)
    };
    let of_parts = |operator| {
        let parts = expression::split(tokens, &[operator]).into_iter();
        parts.map(|part| alternatives(part, holds, depth + 1))
    };
    let joined = |operator, needs_all: bool| match needs_all {
        true => all_of(of_parts(operator)),
        false => any_of(of_parts(operator)),
    };

    match tokens {
        _ if depth > MOST_DEPTH => vec![Vec::new()],
        _ if has(";") => joined(";", holds),
        _ if has("?") => vec![Vec::new()],
        _ if has("||") => joined("||", !holds),
        _ if has("&&") => joined("&&", holds),
        ["!", rest @ ..] if !OPERATORS.iter().any(|(operator, _)| has(operator)) => {
            alternatives(rest, !holds, depth + 1)
        }
        [.., "}"] => vec![in_braces(tokens, holds)],
        _ => {
            let constraint =
                Constraint::parse(tokens).map(|own| if holds { own } else { own.negated() });
            vec![Vec::from_iter(constraint)]
        }
    }
}

fn all_of(parts: impl Iterator<Item = Alternatives>) -> Alternatives {
    let mut all = vec![Vec::new()];

    for part in parts {
        if let [only] = &part[..] {
            all.iter_mut().for_each(|own| own.extend_from_slice(only));
        } else if all.len() * part.len() <= MOST_ALTERNATIVES {
            let with_each = |own: &Vec<Constraint>| {
                Vec::from_iter(part.iter().map(|more| [&own[..], more].concat()))
            };
            all = all.iter().flat_map(with_each).collect();
        }
    }
    all
}

/// An alternative without constraints comes last, and once.
fn any_of(parts: impl Iterator<Item = Alternatives>) -> Alternatives {
    let (free, mut all): (Alternatives, Alternatives) = parts.flatten().partition(Vec::is_empty);
    if all.len() >= MOST_ALTERNATIVES {
        return vec![Vec::new()];
    }

    if all.is_empty() || !free.is_empty() {
        all.push(Vec::new());
    }
    all
}

/// The values of the parts, if some tokens say that an array or a struct equals what is in braces.
fn in_braces(tokens: &[&str], holds: bool) -> Vec<Constraint> {
    let operators: &[&str] = if holds { &["==", "="] } else { &["!="] };
    let mut constraints = Vec::new();

    if let [whole, value] = expression::split(tokens, operators)[..]
        && let Some(whole) = Subject::parse(whole)
    {
        add_parts(whole, value, 0, &mut constraints);
    }
    constraints
}

fn add_parts(subject: Subject, value: &[&str], depth: usize, constraints: &mut Vec<Constraint>) {
    // A compound literal has its type before the braces.
    let value = expression::bare(value);
    let (Some(brace), [.., "}"]) = (value.iter().position(|&token| token == "{"), value) else {
        let allowed = vec![Ordering::Equal];
        return constraints.extend(Constant::of(value).map(|constant| Constraint {
            subject,
            allowed,
            constant,
        }));
    };

    let mut place = 0;
    for element in expression::split(&value[brace + 1..value.len() - 1], &[","]) {
        let (designator, value) = match expression::split(element, &["="])[..] {
            [designator, value] => (designator, value),
            _ => (&[][..], element),
        };
        if let ["[", index @ .., "]"] = designator {
            place = Constant::of(index).map_or(place, Constant::integer);
        }

        if let Some(part) = subject
            .part(designator, place)
            .filter(|_| depth < MOST_DEPTH)
        {
            add_parts(part, value, depth + 1, constraints);
        }
        place = place.saturating_add(1);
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
    let in_type = |value: i128| wrapped(value, bits, is_signed);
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
    Some(function.value_of_bits(solution as u128, model).to_string())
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
            let constraints = Constraint::alternatives(assumption, true).remove(0);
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

    /// The least solution of each constraint, with bars between the alternatives.
    fn solutions(assumption: &str, holds: bool) -> String {
        let int = InputFunction::named("__VERIFIER_nondet_int").unwrap();
        let solution = |own: &Constraint| solve(&[own], int, DataModel::Ilp32, None).unwrap();
        let of_alternative =
            |all: &Vec<Constraint>| Vec::from_iter(all.iter().map(solution)).join(" ");

        let alternatives = Constraint::alternatives(assumption, holds);
        Vec::from_iter(alternatives.iter().map(of_alternative)).join("|")
    }

    #[test]
    fn disjunctions_negations_and_braces_are_taken_apart() {
        for (assumption, holds, expected) in [
            ("x == 1 || x == 2", true, "1|2"),
            ("(x == 1 || x == y) && z == 3;", true, "1 3|3"),
            ("!(x != 1 || y != 2)", true, "1 2"),
            ("x != 1 && x != 2", false, "1|2"),
            ("x < 3 || y > 4;", false, "3 4"),
            ("!!x", false, "0"),
            ("a = { 1, { 2, y }, 3 };", true, "1 2 3"),
            ("s == (struct s){ .a=1, .b={ [4] = 2 } }", true, "1 2"),
            ("a == { 1, 2 }", false, ""),
            ("x == y; x + y == 3; f(x) == 1; 1; c ? x == 1 : 0", true, ""),
            ("", false, ""),
            (&"!(".repeat(10_000), true, ""),
        ] {
            assert_eq!(solutions(assumption, holds), expected, "{assumption}");
        }
    }
}

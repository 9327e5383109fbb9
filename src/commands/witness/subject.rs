//! What a constraint speaks of, and how well that fits the place that a call's result is assigned to.

use instrument::INPUT_PREFIX;

use super::expression::{self, Constant};
use super::members::Members;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// `\result`.
    Result,
    /// A verifier's own variable for the result of a call, by its name.
    Temporary(String),
    /// A variable of the program, or a part of one.
    Path(Vec<Selector>),
}

/// One step from a variable to a part of it. `p->v` and `(*p).v` have the same parts.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Selector {
    Name(String),
    Member(String),
    /// An index, if it is a constant.
    Index(Option<i128>),
    Pointee,
}

/// How surely two subjects are the same thing, from the least sure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The program's target goes through a pointer, so the witness may have another name for it.
    Alias,
    /// The subjects differ only in indices that are not constant, or in members that one of them counts.
    Element,
    Same,
}

impl Subject {
    pub fn parse(tokens: &[&str]) -> Option<Subject> {
        let mut tokens = expression::bare(tokens);
        while let Some((_, operand)) = expression::as_cast(tokens) {
            tokens = expression::bare(operand);
        }

        match tokens {
            ["\\result"] => Some(Subject::Result),
            [name] if is_temporary(name) => Some(Subject::Temporary((*name).to_owned())),
            _ => parts(tokens, 0).map(Subject::Path),
        }
    }

    /// The callee that a temporary is named after, if it is.
    pub fn callee(&self) -> Option<&str> {
        let Subject::Temporary(name) = self else {
            return None;
        };

        // CBMC writes `return_value_f$1`, and ESBMC `return_value$_f$1`.
        let rest = name.strip_prefix("return_value")?.trim_start_matches('$');
        rest.strip_prefix('_')?.split('$').next()
    }

    /// The part that a designator such as `.a[1]` names, or else the one at a place in braces.
    pub fn part(&self, designator: &[&str], place: i128) -> Option<Subject> {
        let Subject::Path(whole) = self else {
            return None;
        };
        let part = match designator {
            [] => vec![Selector::Index(Some(place))],
            _ => parts(&[&["whole"], designator].concat(), 0)?.split_off(1),
        };
        Some(Subject::Path([whole.clone(), part].concat()))
    }

    /// The variable that the subject is a part of.
    pub fn variable(&self) -> Subject {
        match self {
            Subject::Path(path) => Subject::Path(path[..1].to_vec()),
            _ => self.clone(),
        }
    }

    /// The subject with each member as its index, which is one key for every spelling of it. With an
    /// index that is not constant, the key is just the variable.
    pub fn outline(&self, members: &Members) -> Subject {
        let counted = |selector: &Selector| match selector {
            Selector::Index(None) => None,
            Selector::Pointee => Some(Selector::Index(Some(0))),
            Selector::Member(name) => Some(Selector::Index(members.place_of(name))),
            _ => Some(selector.clone()),
        };

        match self {
            Subject::Path(path) => {
                let path: Option<_> = path.iter().map(counted).collect();
                path.map_or_else(|| self.variable(), Subject::Path)
            }
            _ => self.clone(),
        }
    }

    /// How well the subject in a witness fits a target in the program, if it may be the same at all.
    pub fn likeness(&self, target: &Subject, members: &Members) -> Option<Likeness> {
        let (Subject::Path(own), Subject::Path(target)) = (self, target) else {
            return (self == target).then_some(Likeness::Same);
        };
        if own == target {
            return Some(Likeness::Same);
        }

        let may_be_same = |(own, other): (&Selector, &Selector)| match (own, other) {
            (Selector::Index(None), Selector::Index(_))
            | (Selector::Index(_), Selector::Index(None)) => true,
            (Selector::Index(Some(0)), Selector::Pointee)
            | (Selector::Pointee, Selector::Index(Some(0))) => true,
            (Selector::Index(Some(place)), Selector::Member(name))
            | (Selector::Member(name), Selector::Index(Some(place))) => {
                members.place_of(name) == Some(*place)
            }
            _ => own == other,
        };
        if own.len() == target.len() && own.iter().zip(target).all(may_be_same) {
            return Some(Likeness::Element);
        }

        // What follows the last pointer must still be the same.
        let is_pointer =
            |part: &Selector| matches!(part, Selector::Pointee | Selector::Index(None));
        let tail = &target[target.iter().rposition(is_pointer)? + 1..];
        own.ends_with(tail).then_some(Likeness::Alias)
    }
}

fn is_temporary(name: &str) -> bool {
    let starts = ["return_value", "__CPAchecker_TMP", "#t~", "__retval"];
    starts.iter().any(|start| name.starts_with(start)) || name.contains(INPUT_PREFIX)
}

fn parts(tokens: &[&str], depth: usize) -> Option<Vec<Selector>> {
    const MOST_DEPTH: usize = 32;
    let inner = |tokens| parts(expression::bare(tokens), depth + 1).filter(|_| depth < MOST_DEPTH);

    let (mut parts, mut rest) = match tokens {
        _ if depth >= MOST_DEPTH => return None,
        ["*", rest @ ..] => return Some([inner(rest)?, vec![Selector::Pointee]].concat()),
        // The name of the variable's function may stand before it.
        [_, "::", rest @ ..] => return inner(rest),
        ["(", ..] => {
            let end = expression::closing(tokens)?;
            (inner(&tokens[..=end])?, &tokens[end + 1..])
        }
        [name, rest @ ..] if expression::is_name(name) => {
            (vec![Selector::Name((*name).to_owned())], rest)
        }
        _ => return None,
    };

    loop {
        rest = match rest {
            [] => return Some(parts),
            [operator @ ("." | "->"), name, rest @ ..] => {
                parts.extend((*operator == "->").then_some(Selector::Pointee));
                parts.push(Selector::Member((*name).to_owned()));
                rest
            }
            ["[", ..] => {
                let end = expression::closing(rest)?;
                parts.push(Selector::Index(
                    Constant::of(&rest[1..end]).map(Constant::integer),
                ));
                &rest[end + 1..]
            }
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Likeness::*;
    use super::*;

    fn subject(text: &str) -> Subject {
        Subject::parse(&expression::tokens(text)).unwrap()
    }

    #[test]
    fn a_witness_may_spell_a_target_in_its_own_way() {
        for (in_witness, in_program, expected) in [
            ("main::x", "x", Some(Same)),
            ("(*p).v", "p -> v", Some(Same)),
            ("(a[1l])", "a [ 1 ]", Some(Same)),
            ("a[1]", "a [ i + 1 ]", Some(Element)),
            ("dynamic_object1.v", "p -> v", Some(Alias)),
            ("x", "* p", Some(Alias)),
            ("s[1]", "s . v", Some(Element)),
            ("s[0]", "s . v", None),
            ("a[2]", "a [ 1 ]", None),
            ("s.w", "p -> v", None),
            ("y", "x", None),
        ] {
            assert_eq!(
                subject(in_witness).likeness(
                    &subject(in_program),
                    &Members::new(b"struct { int w, v; };")
                ),
                expected,
                "{in_witness}"
            );
        }
    }

    #[test]
    fn a_temporary_names_its_callee() {
        for name in [
            "return_value___VERIFIER_nondet_int",
            "return_value$___VERIFIER_nondet_int$1",
        ] {
            assert_eq!(subject(name).callee(), Some("__VERIFIER_nondet_int"));
        }
        assert_eq!(subject("__CPAchecker_TMP_0").callee(), None);
    }
}

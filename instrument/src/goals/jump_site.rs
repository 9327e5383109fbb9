//! Where a compiler notes the jump of a condition, by which its notes are matched with the text.

use crate::syntax::tree::Span;

/// The token at which a compiler notes the jump of a condition, if it leaves one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hint {
    /// The jump is there, or elsewhere in the head of its statement.
    At(usize),
    /// The jump of a `?:` is there, and is more often folded away than moved.
    Choice(usize),
    /// The condition has a jump only if one is left over.
    Unlikely,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Hints {
    pub gcc: Hint,
    pub clang: Hint,
}

impl Hints {
    pub fn both(hint: Hint) -> Hints {
        Hints {
            gcc: hint,
            clang: hint,
        }
    }

    /// The hints for the condition of a `?:`.
    pub fn of_choice(condition: Span, colon: usize) -> Hints {
        Hints {
            gcc: Hint::Choice(colon),
            clang: Hint::Choice(condition.first),
        }
    }

    /// The hints for the operands of a `&&` or `||` that has these.
    pub fn of_operands(self, operator: usize) -> [Hints; 2] {
        let at_operator = Hint::At(operator);
        let left = Hints {
            gcc: match self.gcc {
                Hint::Unlikely => at_operator,
                inherited => inherited,
            },
            clang: at_operator,
        };
        let right = Hints {
            gcc: at_operator,
            clang: self.clang,
        };
        [left, right]
    }

    /// The hints for the value, the condition and the arms of a `?:` that has these. clang always
    /// tests the arms, and gcc does so within a chain of `&&` and `||`.
    pub fn of_tested_choice(self, condition: Span, colon: usize, is_in_chain: bool) -> [Hints; 4] {
        use Hint::{At, Choice, Unlikely};

        let gcc = if is_in_chain {
            [Unlikely, self.gcc, self.gcc, At(colon)]
        } else {
            [self.gcc, Choice(colon), Unlikely, Unlikely]
        };
        let clang = [Unlikely, At(condition.first), self.clang, self.clang];
        std::array::from_fn(|nth| Hints {
            gcc: gcc[nth],
            clang: clang[nth],
        })
    }
}

/// Where the jump of a decision may be noted.
#[derive(Debug, Clone)]
pub(crate) struct JumpSite {
    /// The tokens of its statement, without the arms or the body.
    pub head: Span,
    pub condition: Span,
    pub hints: Hints,
    /// For a `?:`, the number of decisions within it. They follow its own.
    pub parts: usize,
}

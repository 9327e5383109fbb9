//! The conversions that Eva computes in another way than a build, and whether a program can have them.

use super::linkage::{Arithmetic, Linkage};
use crate::syntax::Program;

/// Both kinds need types that many programs lack, and only the others pay for them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Conversions {
    /// An integer of 64 bits may become a `float`. Eva rounds it twice, first to a `double`.
    pub may_round_twice: bool,
    /// A pointer of 32 bits may become an integer of 64. gcc extends its sign, and Eva does not.
    pub may_widen_pointers: bool,
}

impl Conversions {
    pub fn of(program: &Program, linkage: &Linkage) -> Conversions {
        let tokens = &program.tokens;
        let usage = program.usage();

        let may_give_long_long = |at: usize| match tokens.spelling(at) {
            b"long" => (at + 1..=at + 3).any(|next| tokens.is(next, "long")),
            word => matches!(word, b"typeof" | b"__typeof" | b"__typeof__"),
        };
        let has_narrow_pointers = linkage.arithmetic == Arithmetic::X87;

        Conversions {
            may_round_twice: usage.tokens().any(|at| {
                matches!(
                    tokens.spelling(at),
                    b"float" | b"_Float32" | b"typeof" | b"__typeof" | b"__typeof__"
                )
            }),
            may_widen_pointers: has_narrow_pointers && usage.tokens().any(may_give_long_long),
        }
    }
}

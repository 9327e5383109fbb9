//! Tells the programs that compute with plain variables alone, in which no input can choose an address.
//!
//! The tests of such a program need no second run (see `src/replay/confirmation.rs`). Whatever looks
//! as if it might follow a pointer counts as one that does.

use crate::syntax::{Kind, Program};

/// The beginning of the name of every input function.
pub const INPUT_PREFIX: &str = "__VERIFIER_nondet_";

/// These functions write to no memory that their caller names.
const HARMLESS: &str = "abort exit __assert_fail reach_error __VERIFIER_error __VERIFIER_assume \
    _exit abs rand srand puts putchar sleep usleep alarm clock getpid";

impl Program {
    /// Whether some function may read, write or call through a pointer.
    pub fn follows_pointers(&self) -> bool {
        let tokens = &self.tokens;
        // After anything but an operand, a `*` dereferences and a `(` calls nothing.
        let is_operand = |at: usize| {
            matches!(tokens.kind(at), Some(Kind::Word | Kind::Number))
                && !tokens.is_statement_keyword(at)
                && !matches!(tokens.spelling(at), b"sizeof" | b"__extension__")
        };
        let is_harmless = |name: String| {
            let is_input = name.starts_with(INPUT_PREFIX) && !name.ends_with("memory");
            is_input || self.defines(&name) || HARMLESS.split(' ').any(|own| own == name)
        };

        self.body_tokens().any(|at| match tokens.spelling(at) {
            b"[" | b"->" => true,
            b"*" => !is_operand(at - 1),
            b"(" => {
                tokens.is(at - 1, ")") || is_operand(at - 1) && !is_harmless(tokens.string(at - 1))
            }
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Detail, Program, Source};

    fn follows_pointers(text: &str) -> bool {
        let source = Source::new(text.as_bytes(), "p.c");
        let program = Program::parse(&source, None, None, Detail::Operators);
        program.unwrap().follows_pointers()
    }

    #[test]
    fn arithmetic_literals_and_declarations_follow_no_pointer() {
        assert!(!follows_pointers(
            r#"int puts(const char *); struct s { int a[2]; };
            int f(int x) { /* a[1] */ if (x & 1) puts("*p\"["); return (x * 2) + '[' + f(x); }"#
        ));
    }

    #[test]
    fn every_operator_that_may_follow_a_pointer_is_found() {
        for body in [
            "a[i] = 1",
            "a<:i:> = 1",
            "p->x = 1",
            "*p = 1",
            "if (x) *p = 1",
            "return *p",
            "goto *p",
            "((F)x)()",
            "memset(p, 0, 1)",
            "c = '\"'; *p = 1",
        ] {
            for head in ["int f(void)", "int f(x) int x;\n# 2 \"p.c\"\n"] {
                let text = format!("typedef void (*F)(); {head} {{ {body}; }}");
                assert!(follows_pointers(&text), "{text}");
            }
        }
    }
}

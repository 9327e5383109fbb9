//! Tells the harness of a loop that is endless by its text, so that a test need not wait in it.
//!
//! Linux drivers write an assumption as `STOP: goto STOP;`.

use crate::syntax::tree::{Part, Stmt, StmtKind};
use crate::syntax::{Edits, Position, Program};

const HOOK: &str = "__suitecov_endless";

impl Program {
    /// Puts a call of the hook into each such loop, after the loop's probes. The argument names a token
    /// of the loop.
    pub(super) fn hook_endless_loops(&self, edits: &mut Edits, prelude: &mut String) {
        let mut last_tokens = Vec::new();
        for function in &self.functions {
            self.with_deep_stack(|| self.find_endless_loops(&function.body, &mut last_tokens));
        }
        if !last_tokens.is_empty() {
            *prelude += &format!(" extern void {HOOK}(unsigned);");
        }

        // The replacement is one statement, as `goto` or `;` may be the whole body of another.
        for token in last_tokens {
            let own_text = self.tokens.string(token);
            let ending = if own_text == "}" { ";}" } else { &own_text };
            edits.replace(token, format!("for ({HOOK}({token});;) {ending}"));
        }
    }

    /// The place and the function of the loop that has called the hook with this argument.
    pub fn endless_loop(&self, token: u32) -> Option<(Position, String)> {
        let token = token as usize;
        let holds = |body: &Stmt| (body.span.first..body.span.last).contains(&token);

        let around = self
            .functions
            .iter()
            .filter(|function| holds(&function.body));
        let innermost = around.max_by_key(|function| function.name)?;
        Some((self.position(token), self.tokens.string(innermost.name)))
    }

    /// Collects the `goto` of each jump to itself, and the last token of each empty loop without an end.
    fn find_endless_loops(&self, statement: &Stmt, found: &mut Vec<usize>) {
        match &statement.kind {
            StmtKind::Label { name, end, .. } => {
                let is_filler = |&at: &usize| self.tokens.is(at, ";") || self.tokens.is(at, "{");
                let next = (end + 1..).find(|at| !is_filler(at)).unwrap_or(*end);

                let is_own_name = self.tokens.spelling(next + 1) == self.tokens.spelling(*name);
                found.extend((self.tokens.is(next, "goto") && is_own_name).then_some(next));
            }
            StmtKind::Loop {
                condition,
                step: None,
                body,
                ..
            } if self.does_nothing(body) => {
                let holds = condition.as_ref().is_none_or(|own| {
                    own.span.first == own.span.last && self.tokens.is(own.span.first, "1")
                });
                found.extend(holds.then_some(body.span.last));
            }
            _ => {}
        }

        for part in Part::Stmt(statement).parts() {
            if let Part::Stmt(inner) = part {
                self.find_endless_loops(inner, found);
            }
        }
    }

    fn does_nothing(&self, body: &Stmt) -> bool {
        matches!(
            &*self
                .tokens
                .joined(body.span.first..=body.span.last.min(body.span.first + 3)),
            ";" | "{ }" | "{ ; }"
        )
    }
}

//! Tells the harness of a loop that is endless by its text, so that a test need not wait in it.
//!
//! Linux drivers write an assumption as `STOP: goto STOP;`.

use crate::syntax::tree::{Stmt, StmtKind};
use crate::syntax::{Edits, Position, Program};

const HOOK: &str = "__suitecov_endless";

impl Program {
    /// Puts a call of the hook into each such loop, after the loop's probes. The argument names a token
    /// of the loop.
    pub(super) fn hook_endless_loops(&self, edits: &mut Edits, prelude: &mut String) {
        let bodies = self.functions.iter().map(|function| &function.body);
        let statements = bodies.flat_map(|body| body.walk(|_| true));
        let last_tokens = Vec::from_iter(statements.filter_map(|own| self.endless_at(own)));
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

    /// The `goto` of a label that jumps to itself, or the last token of an empty loop without an end.
    fn endless_at(&self, statement: &Stmt) -> Option<usize> {
        match &statement.kind {
            StmtKind::Label { name, end, .. } => {
                let is_filler = |&at: &usize| self.tokens.is(at, ";") || self.tokens.is(at, "{");
                let next = (end + 1..).find(|at| !is_filler(at))?;

                let is_own_name = self.tokens.spelling(next + 1) == self.tokens.spelling(*name);
                (self.tokens.is(next, "goto") && is_own_name).then_some(next)
            }
            StmtKind::Loop(own) if own.step.is_none() && self.does_nothing(&own.body) => {
                let holds = own.condition.as_ref().is_none_or(|condition| {
                    condition.span.first == condition.span.last
                        && self.tokens.is(condition.span.first, "1")
                });
                holds.then_some(own.body.span.last)
            }
            _ => None,
        }
    }

    fn does_nothing(&self, body: &Stmt) -> bool {
        let start = self.tokens.joined(body.span.tokens().take(4));
        matches!(&*start, ";" | "{ }" | "{ ; }")
    }
}

//! Finds the user's own lines for what a compiler or an executable says of the program.

use std::path::{Component, Path, PathBuf};

use super::origin::Position;
use super::program::Program;

impl Program {
    /// Returns where a line of the compiled text begins in the user's text. `path` is the file as
    /// debugging information names it, so it may have the compiler's working folder in front.
    pub fn position_of_line(&self, path: &str, line: u32) -> Option<Position> {
        let files = self.tokens.files.iter().enumerate();
        let candidates = files.filter(|(_, name)| Path::new(path).ends_with(without_dots(name)));
        let (file, _) = candidates.max_by_key(|(_, name)| without_dots(name).iter().count())?;

        let mut tokens = self.tokens.list.iter();
        let first = tokens.position(|token| (token.file as usize, token.line) == (file, line))?;
        Some(self.position(first))
    }

    /// Returns the calls of some functions within `caller`, in the order of their machine code. It
    /// returns `None` where only a compiler can tell that order.
    pub fn calls_in_order(&self, caller: &str, callees: &[&str]) -> Option<Vec<Position>> {
        let tokens = &self.tokens;
        let body = self.function(caller)?.body.span;
        if self.may_inline() {
            return None;
        }

        // Other braces may hold an initialiser, which is part of an expression.
        let is_body = |brace: usize| {
            let is_after = |word| tokens.is(tokens.partner(brace - 1) - 1, word);
            tokens.is(brace - 1, ")") && ["if", "switch", "while"].into_iter().any(is_after)
        };

        let mut calls = Vec::new();
        // These are the end of the outermost open parenthesis, and the end of the loop that it heads.
        let (mut group_end, mut loop_end) = (0, None);
        // A compiler may reorder the parts of an expression, and move the head of a loop behind its body.
        let (mut statement_has_call, mut may_move_to) = (false, 0);

        for at in body.first..body.last {
            if at > group_end && tokens.is(at, "(") {
                group_end = tokens.partner(at);
                let is_loop_head = tokens.is(at - 1, "for") || tokens.is(at - 1, "while");
                loop_end = is_loop_head.then(|| match tokens.spelling(group_end + 1) {
                    b"{" => tokens.partner(group_end + 1),
                    b";" => group_end,
                    _ => body.last,
                });
            } else if at > group_end && (tokens.is(at, ";") || tokens.is(at, "{") && is_body(at)) {
                statement_has_call = false;
            } else if callees.iter().any(|callee| tokens.is(at, callee)) {
                if statement_has_call || at < may_move_to || !tokens.is(at + 1, "(") {
                    return None;
                }
                statement_has_call = true;
                may_move_to = loop_end.filter(|_| at < group_end).unwrap_or(0);
                calls.push(self.position(at));
            }
        }
        Some(calls)
    }

    /// Whether the code of one function may end up in another, even at `-O0`.
    fn may_inline(&self) -> bool {
        let mentions = |word| self.tokens.mentions(word);
        mentions("always_inline") || mentions("flatten") || self.asks_for_optimisation()
    }
}

fn without_dots(name: &str) -> PathBuf {
    let parts = Path::new(name).components();
    parts.filter(|part| *part != Component::CurDir).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Detail, Source};

    fn parsed(text: &str) -> Program {
        let source = Source::new(text.as_bytes(), "p.c");
        Program::parse(&source, None, None, Detail::Decisions).unwrap()
    }

    #[test]
    fn calls_have_an_order_only_as_separate_statements() {
        for (body, expected) in [
            ("if (x) abort();\nE: abort();", Some(vec![1, 2])),
            ("while (x)\n({ if (x) ; else abort(); });", Some(vec![2])),
            ("while (abort(), x) { x--; }\nabort();", Some(vec![1, 2])),
            ("while (abort(), x) { x--;\nabort(); }", None),
            ("while (abort(), x) if (x) x--; else\nabort();", None),
            ("if (abort(), x) {\nabort(); }", Some(vec![1, 2])),
            ("x = (abort(), 1) + (int){\n(abort(), 1)};", None),
            ("x ? abort()\n: abort();", None),
            ("for (;; abort())\nabort();", None),
            ("void (*f)(void) = abort; f();", None),
        ] {
            let program = parsed(&format!("void abort(void); void g(int x) {{ {body} }}"));
            let calls = program.calls_in_order("g", &["abort"]);
            let lines = calls.map(|calls| calls.iter().map(|call| call.line).collect());
            assert_eq!(lines, expected, "{body}");
        }
    }

    #[test]
    fn a_line_is_found_under_any_working_folder() {
        let program = parsed("int a;\n\n  int b;");
        let column = |path, line| Some(program.position_of_line(path, line)?.column);

        assert_eq!(column("/work/p.c", 3), Some(3));
        assert_eq!(column("/work/p.c", 2), None);
        assert_eq!(column("/work/top.c", 3), None);
    }
}

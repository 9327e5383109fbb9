//! The parts of a program that a rewriting leaves as they are, since it would not compile otherwise.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::syntax::Program;
use crate::syntax::tree::{Function, Part, Stmt};

/// Some lines and functions that get no distances, mutants or input sites. A function is known by its
/// number among those that are not nested.
#[derive(Debug, Clone, Default)]
pub struct Plain {
    /// The tokens of those lines and functions.
    tokens: HashSet<usize>,
    /// The functions that hold any of the tokens.
    functions: BTreeSet<usize>,
}

impl Plain {
    pub(super) fn has(&self, token: usize) -> bool {
        self.tokens.contains(&token)
    }

    /// Adds the lines that a compiler has rejected, each given by its file and number. A line that is
    /// plain already is not the cause. Then the conditions around it are added, as they may have kept it
    /// dead, and after those its whole function. Says whether anything is new.
    pub fn add_lines(&mut self, program: &Program, lines: &[(&str, u32)]) -> bool {
        let tokens = &program.tokens;
        let files: HashMap<&str, u32> = tokens.files.iter().map(String::as_str).zip(0..).collect();
        let numbered = |&(file, line): &(&str, u32)| Some((*files.get(file)?, line));
        let lines: HashSet<(u32, u32)> = lines.iter().filter_map(numbered).collect();
        let is_rejected =
            |&at: &usize| lines.contains(&(tokens.list[at].file, tokens.list[at].line));

        let known = self.tokens.len();
        for (number, function) in program.outermost_functions().enumerate() {
            let whole = function.start..=function.body.span.last;
            let rejected: Vec<usize> = whole.clone().filter(is_rejected).collect();

            if rejected.is_empty() {
                continue;
            }

            let guards = conditions_around(function, &rejected);
            let steps = [rejected, guards, whole.collect()];
            let next = steps
                .into_iter()
                .find(|step| step.iter().any(|&at| !self.has(at)));
            self.tokens.extend(next.into_iter().flatten());
            self.functions.insert(number);
        }
        self.tokens.len() > known
    }

    /// A copy in which the functions with some numbers are plain too.
    pub fn with_functions(&self, program: &Program, numbers: std::ops::Range<usize>) -> Plain {
        let mut plain = self.clone();
        let functions = program.outermost_functions().enumerate();

        for (number, function) in functions.take(numbers.end).skip(numbers.start) {
            plain
                .tokens
                .extend(function.start..=function.body.span.last);
            plain.functions.insert(number);
        }
        plain
    }

    /// The names of the functions that are plain, in whole or in part.
    pub fn function_names(&self, program: &Program) -> Vec<String> {
        let functions = program.outermost_functions().enumerate();
        let own = functions.filter(|(number, _)| self.functions.contains(number));
        own.map(|(_, function)| program.tokens.string(function.name))
            .collect()
    }
}

/// The tokens of the expressions that govern a statement with one of some tokens, which are in order.
fn conditions_around(function: &Function, tokens: &[usize]) -> Vec<usize> {
    let holds_any = |statement: &Stmt| statement.span.holds_any(tokens);
    let around = function.body.walk(holds_any).filter(|own| holds_any(own));

    let parts = around.flat_map(|statement| Part::Stmt(statement).parts());
    let expressions = parts.filter(|part| matches!(part, Part::Expr(_)));
    expressions.flat_map(|own| own.span().tokens()).collect()
}

impl Program {
    /// The number of functions that are not nested in another.
    pub fn function_count(&self) -> usize {
        self.outermost_functions().count()
    }
}

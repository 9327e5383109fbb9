//! The statements that compute something. Each has a line of the model to itself, so that the line
//! of a message tells which statement it is about.

use crate::analysis::flow::Point;
use crate::syntax::Program;
use crate::syntax::tree::{Expr, Function, Part, Stmt, StmtKind};

/// The number of a line of the model.
pub type ModelLine = usize;

/// The line that `main` reports as a hazard when it starts. An analyser that has not reported it
/// has analysed nothing, or keeps its reports to itself.
pub const SIGN_OF_LIFE: ModelLine = 0;
/// The line that holds all text outside functions.
pub(super) const OUTSIDE: ModelLine = 1;

/// A function's body, or a statement with expressions of its own. Statements within those
/// expressions belong to it.
pub(super) struct ModelSite<'a> {
    pub line: ModelLine,
    pub function: &'a Function,
    pub statement: &'a Stmt,
}

impl<'a> ModelSite<'a> {
    /// Lists the sites of a program. The first has the line after [`OUTSIDE`], and so on.
    pub fn all(program: &'a Program) -> Vec<ModelSite<'a>> {
        let mut sites = Vec::new();
        for function in &program.functions {
            let mut pending = vec![&function.body];
            while let Some(statement) = pending.pop() {
                let site = ModelSite {
                    line: OUTSIDE + 1 + sites.len(),
                    function,
                    statement,
                };
                let is_opaque =
                    statement.has_variable_length() || matches!(statement.kind, StmtKind::Asm(_));
                if site.is_body() || is_opaque || !site.expressions().is_empty() {
                    sites.push(site);
                }

                pending.extend(statements_of(statement).rev());
            }
        }
        sites
    }

    pub fn is_body(&self) -> bool {
        std::ptr::eq(self.statement, &self.function.body)
    }

    /// The statement's own expressions, without those of the statements that it governs.
    pub fn expressions(&self) -> Vec<&'a Expr> {
        expressions_of(self.statement)
    }

    /// The point from which the flow graph leads to all of it, and the name of its function.
    pub fn place(&self) -> (Point, usize) {
        (Point::Before(self.statement.span.first), self.function.name)
    }
}

pub(super) fn expressions_of(statement: &Stmt) -> Vec<&Expr> {
    let parts = Part::Stmt(statement).parts().into_iter();
    parts
        .filter_map(|part| match part {
            Part::Expr(expression) => Some(expression),
            Part::Stmt(_) => None,
        })
        .collect()
}

/// The statements that a statement governs directly.
pub(super) fn statements_of(statement: &Stmt) -> impl DoubleEndedIterator<Item = &Stmt> {
    let parts = Part::Stmt(statement).parts().into_iter();
    parts.filter_map(|part| match part {
        Part::Stmt(inner) => Some(inner),
        Part::Expr(_) => None,
    })
}

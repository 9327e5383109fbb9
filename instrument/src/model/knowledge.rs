//! What is known of a program and its build. The hazards and the text of a model both follow from it.

use std::collections::HashSet;

use super::analyser::Analyser;
use super::callees::{Callee, Callees};
use super::conversions::Conversions;
use super::linkage::{Arithmetic, Linkage};
use super::operations::Operation;
use super::types::{Answers, Type};
use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Part};

pub(super) struct Knowledge<'a> {
    pub analyser: Analyser,
    pub program: &'a Program,
    pub callees: Callees<'a>,
    pub answers: Answers,
    pub arithmetic: Arithmetic,
    pub conversions: Conversions,
    /// The names of the program's functions that return a floating number.
    pub floating_functions: HashSet<usize>,
}

impl<'a> Knowledge<'a> {
    pub fn new(
        program: &'a Program,
        linkage: &Linkage,
        analyser: Analyser,
        assembly: &[u8],
    ) -> Self {
        let answers = Answers::read(program, linkage, analyser, assembly);
        let callees = Callees::new(program, linkage, &answers.builtins);

        Knowledge {
            analyser,
            program,
            floating_functions: floating_functions(program, &callees, &answers),
            callees,
            answers,
            arithmetic: linkage.arithmetic,
            conversions: Conversions::of(program, linkage),
        }
    }

    pub fn type_of(&self, expression: &Expr) -> Type {
        self.answers.type_of(expression)
    }

    pub fn operation<'e>(&self, expression: &'e Expr) -> Operation<'e> {
        Operation::of(expression, &self.program.tokens)
    }
}

/// The names of the functions of which some call has a floating type.
fn floating_functions(program: &Program, callees: &Callees, answers: &Answers) -> HashSet<usize> {
    let bodies = program.functions.iter();
    let mut pending: Vec<Part> = bodies.map(|function| Part::Stmt(&function.body)).collect();

    let mut names = HashSet::new();
    while let Some(part) = pending.pop() {
        if let Part::Expr(call) = part
            && let ExprKind::Call { callee, .. } = &call.kind
            && let Callee::Own(index) = callees.of(callee)
            && answers.type_of(call).is_floating()
        {
            names.insert(program.functions[index].name);
        }
        pending.extend(part.parts());
    }
    names
}

//! Writes the text of a model: its prelude, the line of each site, and the stop at each hazard.

mod cbmc;
mod conversions;
mod expressions;
mod x87;

use std::fmt::Write;

use super::analyser::Analyser;
use super::knowledge::Knowledge;
use super::linkage::Arithmetic;
use super::marked::{END, GOAL_REPORT};
use super::sites::{ModelLine, ModelSite, OUTSIDE, SIGN_OF_LIFE, expressions_of, statements_of};
use super::types::Type;
use crate::syntax::tree::{Span, Stmt, StmtKind};
use crate::syntax::{Edits, Tokens};

/// The function that a hazard calls with its line. Frama-C prints each call of it.
pub const HAZARD_REPORT: &str = "Frama_C_show_each_hazard";
/// The model's names for the C library's allocators, each with the builtin of Eva that it is.
pub const MODEL_ALLOCATORS: &str = "__suitecov_malloc:Frama_C_malloc,\
    __suitecov_calloc:Frama_C_calloc,__suitecov_free:Frama_C_free";

const EVA_PRELUDE: &str = include_str!("prelude_eva.h");
const CBMC_PRELUDE: &str = include_str!("prelude_cbmc.h");
const NEVER_RETURNS: &str = r"/*@ assigns \nothing; ensures \false; */";
/// gcc's own types, which the C library's headers use and Frama-C lacks.
const GCC_TYPES: [&str; 8] = [
    "__int128_t",
    "__uint128_t",
    "_Float32",
    "_Float32x",
    "_Float64",
    "_Float64x",
    "_Float128",
    "__float128",
];

/// How the model treats a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    Exact,
    Havocked,
    Hazard,
}

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Its value is stored, passed or tested as it is.
    Whole,
    /// The compiler may fold it into the operation around it.
    Operand,
}

/// The tokens with nothing but spaces between them. Frama-C would read a comment as an annotation.
pub(super) fn on_one_line(tokens: &Tokens) -> Tokens {
    let mut flat = tokens.clone();
    flat.text.fill(b' ');
    for token in &tokens.list {
        let bytes = token.start as usize..token.end as usize;
        // Frama-C lacks this type. A program whose `main` depends on it has no model.
        let spelling = match &tokens.text[bytes.clone()] {
            b"__int128" => b"long    ",
            other => other,
        };
        flat.text[bytes].copy_from_slice(spelling);
    }
    flat
}

fn line_marker(line: ModelLine) -> String {
    format!("\n# {line} \"model.i\"\n")
}

pub(super) struct Writer<'a> {
    known: &'a Knowledge<'a>,
    edits: Edits<'a>,
    treatment: Treatment,
    /// Whether the current function leaves its result in the x87.
    returns_floating: bool,
    /// The number of expressions that have been havocked.
    pub havocked: usize,
}

impl<'a> Writer<'a> {
    /// `flat` is the program [`on_one_line`].
    pub fn new(known: &'a Knowledge<'a>, flat: &'a Tokens) -> Self {
        Writer {
            known,
            edits: Edits::new(flat),
            treatment: Treatment::Exact,
            returns_floating: false,
            havocked: 0,
        }
    }

    pub fn finish(self) -> Vec<u8> {
        match self.known.analyser {
            Analyser::Eva => self.finish_for_eva(),
            Analyser::Cbmc => {
                let prelude = format!("void {GOAL_REPORT}(int);{CBMC_PRELUDE}").replace('\n', " ");
                self.edits.apply(&(line_marker(OUTSIDE) + &prelude))
            }
        }
    }

    /// The expression that tells the analyser's reader of a goal or a hazard.
    fn report(&self, function: &str, number: impl std::fmt::Display) -> String {
        match self.known.analyser {
            Analyser::Eva => format!("{function}({number})"),
            Analyser::Cbmc => format!("__CPROVER_assert(0, \"{function} {number}\")"),
        }
    }

    fn finish_for_eva(self) -> Vec<u8> {
        let tokens = &self.known.program.tokens;
        let mut prelude = format!("void {GOAL_REPORT}(int), {HAZARD_REPORT}(int);\n{EVA_PRELUDE}");
        for name in GCC_TYPES {
            let is_defined =
                (0..tokens.len()).any(|at| tokens.is(at, name) && tokens.is(at + 1, ";"));
            if !is_defined {
                // No value can have this type, so Frama-C rejects any use beyond a prototype.
                let _ = writeln!(prelude, "typedef struct __suitecov{name} {name};");
            }
        }

        let prelude = prelude.replace('\n', " ");
        let mut text = self.edits.apply(&(line_marker(OUTSIDE) + &prelude));
        for name in self.known.callees.endings() {
            let marker = line_marker(OUTSIDE);
            text.extend(
                format!("{marker}{NEVER_RETURNS} extern __typeof__({name}) {name};").bytes(),
            );
        }
        text.push(b'\n');
        text
    }

    pub fn site(&mut self, site: &ModelSite, treatment: Treatment) {
        let span = site.statement.span;
        let marker = line_marker(site.line);
        let stop = format!("{}, {END}()", self.report(HAZARD_REPORT, site.line));

        if site.is_body() {
            self.edits.before(site.function.start, marker.clone());
            let mut entry = String::new();
            if self.known.program.tokens.is(site.function.name, "main") {
                entry = self.report(HAZARD_REPORT, SIGN_OF_LIFE) + ";";
            }
            if treatment == Treatment::Hazard {
                entry += &(stop + ";");
            }
            self.edits.after(span.first, entry);
            self.edits.before(span.last, marker);
            self.edits.after(span.last, line_marker(OUTSIDE));
            return;
        }

        self.edits.before(span.first, marker.clone());
        if let StmtKind::DoWhile { body, .. } = &site.statement.kind {
            self.edits.before(body.span.last + 1, marker);
        }

        self.treatment = treatment;
        self.returns_floating = self.known.arithmetic == Arithmetic::X87
            && self.known.floating_functions.contains(&site.function.name);
        if treatment == Treatment::Hazard {
            self.stop_before(site, &stop);
        } else {
            self.own_expressions(site.statement);
        }
    }

    fn stop_before(&mut self, site: &ModelSite, stop: &str) {
        let span = site.statement.span;

        match site.statement.kind {
            StmtKind::Declaration { .. } => self.edits.before(span.first, format!("{stop};")),
            StmtKind::Asm(_) | StmtKind::ComputedGoto(_) => {
                self.edits.before(span.first, format!("{{ {stop};"));
                self.edits.after(span.last, "}");
            }
            // A jump into the body of a loop passes only some of its expressions.
            _ => {
                for expression in site.expressions() {
                    self.wrap(expression.span, &format!("({stop},"), ")", |_| {});
                }
            }
        }
    }

    fn own_expressions(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Return(Some(result)) if self.returns_floating => {
                self.wrap(result.span, "__suitecov_leave_in_x87(", ")", |writer| {
                    writer.extended(result, Type::Double);
                });
            }
            _ => {
                let converts = matches!(
                    statement.kind,
                    StmtKind::Declaration { .. } | StmtKind::Return(_)
                );
                for expression in expressions_of(statement) {
                    let initialises_loop = matches!(&statement.kind, StmtKind::Loop(head)
                        if head.init.iter().any(|own| own.span == expression.span));
                    if converts || initialises_loop {
                        self.converted_to_unknown_type(expression, Role::Whole);
                    } else {
                        self.value(expression, Role::Whole);
                    }
                }
            }
        }
    }

    /// Rewrites a statement within an expression, with all that it governs.
    fn inner_statement(&mut self, statement: &Stmt) {
        self.own_expressions(statement);
        statements_of(statement).for_each(|inner| self.inner_statement(inner));
    }

    fn wrap(&mut self, span: Span, open: &str, close: &str, inside: impl FnOnce(&mut Self)) {
        self.edits.before(span.first, open);
        inside(self);
        self.edits.after(span.last, close);
    }

    fn replace(&mut self, span: Span, text: &str) {
        self.edits.before(span.first, text);
        self.erase(span.first..=span.last);
    }

    fn erase(&mut self, tokens: impl Iterator<Item = usize>) {
        tokens.for_each(|at| self.edits.replace(at, ""));
    }
}

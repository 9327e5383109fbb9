//! Finds the statements that the model cannot follow.

use super::analyser::Analyser;
use super::callees::Callee;
use super::knowledge::Knowledge;
use super::linkage::Arithmetic;
use super::operations::Operation;
use super::order::Order;
use super::sites::{ModelSite, expressions_of, statements_of};
use super::types::Type;
use crate::syntax::Kind;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Stmt, StmtKind};

/// What may stand between a `%` and its conversion in a format.
const FORMAT_MODIFIERS: &[u8] = b"-+ #0123456789.*hlLqjzt";
/// The conversions that write to no argument.
const READING_CONVERSIONS: &[u8] = b"diouxXeEfFgGaAcsp%";

/// The error names what the model cannot follow. A search ends with the first such thing.
type HazardSearch = Result<(), String>;

pub(super) struct Hazards<'a> {
    known: &'a Knowledge<'a>,
    order: Order,
}

fn hazard_if(condition: bool, what: &str) -> HazardSearch {
    if condition {
        Err(what.to_owned())
    } else {
        Ok(())
    }
}

impl<'a> Hazards<'a> {
    pub fn new(known: &'a Knowledge) -> Self {
        let order = Order::of(known.program, &known.callees);
        Hazards { known, order }
    }

    /// Says what makes a site a hazard, if anything does.
    pub fn at(&self, site: &ModelSite) -> Option<String> {
        if site.is_body() {
            self.entry(site.function).err()
        } else {
            self.statement(site.statement, false).err()
        }
    }

    fn entry(&self, function: &Function) -> HazardSearch {
        let tokens = &self.known.program.tokens;
        let body = function.body.span;
        hazard_if(self.order.recursive.contains(&function.name), "recursion")?;
        hazard_if(
            self.known.answers.lack(function),
            "a function that is only inline",
        )?;

        // Such a variable is not rounded when it is set, and may change by itself until then.
        let has_register = (function.start..body.last).any(|at| tokens.is(at, "register"));
        hazard_if(has_register, "a register variable")?;

        // Frama-C makes up a few arguments for `main`, which need not be like the real ones.
        let is_parameter = |&at: &usize| {
            let ends_declarator = matches!(tokens.spelling(at + 1), b"," | b")" | b"[");
            tokens.is_word(at) && ends_declarator && !tokens.is(at, "void")
        };
        let is_used = |name| (body.first..body.last).any(|at| tokens.spelling(at) == name);
        let mut parameters = (function.name..body.first).filter(is_parameter);
        let uses_arguments =
            tokens.is(function.name, "main") && parameters.any(|at| is_used(tokens.spelling(at)));
        hazard_if(uses_arguments, "the arguments of main")
    }

    /// Searches a statement without those that it governs. `is_used` is about the value of an
    /// expression statement. A value is not used if it is dropped, or stored as its own type.
    fn statement(&self, statement: &Stmt, is_used: bool) -> HazardSearch {
        let is_sensitive = self.order.sensitive.contains(&statement.span.first);
        hazard_if(is_sensitive, "operands whose order matters")?;
        hazard_if(
            statement.has_variable_length(),
            "an array of variable length",
        )?;
        hazard_if(
            matches!(statement.kind, StmtKind::Asm(_)),
            "inline assembly",
        )?;
        hazard_if(
            matches!(statement.kind, StmtKind::ComputedGoto(_)),
            "a computed goto",
        )?;

        hazard_if(
            self.reads_what_it_initialises(statement),
            "a list that reads what it initialises",
        )?;

        for expression in expressions_of(statement) {
            let is_used = match &statement.kind {
                StmtKind::Expression(_) => is_used,
                StmtKind::Loop(own) => {
                    let is_step = own
                        .step
                        .as_ref()
                        .is_some_and(|step| step.span == expression.span);
                    let is_first_clause = self.known.program.tokens.is(statement.span.first, "for")
                        && expression.span.first == statement.span.first + 2;
                    !is_step && !is_first_clause
                }
                _ => true,
            };
            self.expression(expression, is_used)?;
            if self.known.analyser == Analyser::Cbmc {
                let is_dropped = !is_used || matches!(statement.kind, StmtKind::Expression(_));
                self.known.check_integers(expression, !is_dropped)?;
            }
        }
        Ok(())
    }

    /// Whether a list names the variable that it is for. A compiler may clear the whole variable
    /// first, and sets the parts in an order of its own.
    fn reads_what_it_initialises(&self, statement: &Stmt) -> bool {
        let tokens = &self.known.program.tokens;
        let Some(last) = expressions_of(statement).last().map(|own| own.span.last) else {
            return false;
        };

        let mut names =
            (statement.span.first..last).filter(|&at| self.known.program.is_being_declared(at));
        names.any(|name| {
            let sign = tokens.find(name, &["=", ",", ";"]);
            let is_read = |at: usize| {
                let is_address =
                    tokens.is(at - 1, "&") && matches!(tokens.spelling(at - 2), b"{" | b"," | b"=");
                tokens.spelling(at) == tokens.spelling(name)
                    && !is_address
                    && !tokens.is(at - 1, ".")
            };
            tokens.is(sign, "=") && (sign + 1..tokens.partner(sign + 1)).any(is_read)
        })
    }

    /// Searches a statement within an expression, with all that it governs.
    fn inner_statement(&self, statement: &Stmt) -> HazardSearch {
        self.statement(statement, true)?;
        statements_of(statement).try_for_each(|inner| self.inner_statement(inner))
    }

    fn expression(&self, expression: &Expr, is_used: bool) -> HazardSearch {
        let own_type = self.known.type_of(expression);
        hazard_if(own_type == Type::LongDouble, "a long double")?;
        if let Operation::Update(_, operand) = self.known.operation(expression) {
            let may_round_twice =
                own_type.is_wide_integer() && self.known.type_of(operand) == Type::Float;
            hazard_if(may_round_twice, "an update of 64 bits by a float")?;
        }
        hazard_if(
            is_used && self.passes_on_bit_field(expression),
            "a bit-field whose promotion is up to the compiler",
        )?;
        if self.known.arithmetic == Arithmetic::X87 {
            self.excess_precision(expression, is_used)?;
        }

        match &expression.kind {
            ExprKind::Call { callee, arguments } => self.call(callee, arguments, own_type)?,
            ExprKind::Choice(_) => return Err("a choice by type".to_owned()),
            _ => {}
        }

        let operation = self.known.operation(expression);
        for part in Part::Expr(expression).parts() {
            let inner = match part {
                Part::Stmt(statement) => return self.inner_statement(statement),
                Part::Expr(inner) => inner,
            };
            let is_inner_used = match (operation, &expression.kind) {
                (_, ExprKind::Comma(list)) => {
                    is_used && list.last().is_some_and(|last| last.span == inner.span)
                }
                (Operation::Assign(..), _) => self.known.type_of(inner) != own_type,
                _ => true,
            };
            self.expression(inner, is_inner_used)?;
        }
        Ok(())
    }

    /// Whether an expression has the value of a bit-field without being one, as `s.bits++` does. gcc
    /// promotes such a value by the field's width, and clang may go by its type.
    fn passes_on_bit_field(&self, expression: &Expr) -> bool {
        let tokens = &self.known.program.tokens;
        let member = match (Operation::of(expression, tokens).target(), &expression.kind) {
            (Some(target), _) => self.known.program.bare(target).last,
            (None, ExprKind::Comma(_)) => self.known.program.bare(expression).last,
            (None, ExprKind::Block(block)) => block.span.last - 2,
            _ => return false,
        };
        let member = (0..=member)
            .rfind(|&at| !tokens.is(at, ")"))
            .unwrap_or(member);

        let has_width =
            |at| tokens.is(at + 1, ":") && tokens.spelling(at) == tokens.spelling(member);
        matches!(tokens.spelling(member - 1), b"." | b"->") && (0..member).any(has_width)
    }

    fn call(&self, callee: &Expr, arguments: &[Expr], result: Type) -> HazardSearch {
        let is_known = match self.known.callees.of(callee) {
            Callee::Unknown => false,
            Callee::Pointer => !(result.is_floating() && self.known.arithmetic == Arithmetic::X87),
            // A result that nobody takes from the x87 stays there, until its stack overflows.
            Callee::Floating => result.is_floating(),
            Callee::Printf => arguments
                .first()
                .is_some_and(|format| self.only_prints(format)),
            Callee::Assume => {
                matches!(arguments, [condition] if !self.known.type_of(condition).is_floating())
            }
            _ => true,
        };

        let name = self.known.program.tokens.string(callee.span.first);
        hazard_if(!is_known, &format!("a call of `{name}`"))
    }

    /// Whether a format is a literal without `%n`.
    fn only_prints(&self, format: &Expr) -> bool {
        let tokens = &self.known.program.tokens;
        let mut literals = format.span.first..=format.span.last;

        literals.all(|at| {
            let text = tokens.spelling(at);
            let has_code = (text.windows(2))
                .any(|pair| pair[0] == b'\\' && (pair[1] == b'x' || pair[1].is_ascii_digit()));
            tokens.kind(at) == Some(Kind::String) && !has_code && has_only_reading_conversions(text)
        })
    }

    /// Finds the floating operations whose excess precision the model does not follow.
    fn excess_precision(&self, expression: &Expr, is_used: bool) -> HazardSearch {
        let own_type = self.known.type_of(expression);
        let operation = self.known.operation(expression);

        let is_unfollowed = match (operation, &expression.kind) {
            (Operation::Step(_), _) | (_, ExprKind::Ternary { then: None, .. }) => {
                own_type.is_floating()
            }
            (Operation::Update(_, operand), _) if !own_type.is_floating() => {
                self.known.type_of(operand).is_floating()
            }
            // The value of an assignment may be the one from before it was rounded.
            (Operation::Assign(..) | Operation::Update(..), _) => own_type.is_floating() && is_used,
            _ => false,
        };
        hazard_if(is_unfollowed, "excess precision in an assignment")
    }
}

fn has_only_reading_conversions(format: &[u8]) -> bool {
    let mut letters = format.iter();
    while letters.any(|&letter| letter == b'%') {
        let conversion = letters.find(|letter| !FORMAT_MODIFIERS.contains(letter));
        if !conversion.is_some_and(|letter| READING_CONVERSIONS.contains(letter)) {
            return false;
        }
    }
    true
}

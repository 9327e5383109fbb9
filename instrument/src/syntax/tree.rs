//! The statements and run-time expressions of a function, as ranges of tokens.

use std::ops::RangeInclusive;

use super::tokens::Tokens;

/// The first and the last token of a construct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub first: usize,
    pub last: usize,
}

impl Span {
    pub fn tokens(self) -> RangeInclusive<usize> {
        self.first..=self.last
    }

    /// Whether it holds any of some tokens, which are in order.
    pub fn holds_any(self, tokens: &[usize]) -> bool {
        let next = tokens.partition_point(|&at| at < self.first);
        tokens.get(next).is_some_and(|&at| at <= self.last)
    }
}

/// The definition of a function.
pub(crate) struct Function {
    /// The first token of its definition.
    pub start: usize,
    /// The token of its name.
    pub name: usize,
    /// Whether it is defined within another function, as gcc allows.
    pub is_nested: bool,
    pub body: Stmt,
}

/// A statement, or a declaration within a block.
pub(crate) struct Stmt {
    pub span: Span,
    pub kind: StmtKind,
}

/// The kinds of statement. Each `usize` is the index of a token.
pub(crate) enum StmtKind {
    Block(Vec<Stmt>),
    /// A declaration, or the definition of a nested function.
    Declaration {
        /// The initialisers that run when control passes it.
        initialisers: Vec<Expr>,
        /// Whether it declares an array whose length is computed when control passes it.
        has_variable_length: bool,
    },
    Expression(Option<Expr>),
    If(IfStatement),
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    Loop(LoopStatement),
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
    },
    Label {
        name: usize,
        /// Its colon, or the last token of the attributes after that.
        end: usize,
        then: Box<Stmt>,
    },
    /// `case` and `default`.
    Case {
        is_default: bool,
        colon: usize,
        then: Box<Stmt>,
    },
    /// A `goto`, with the name of its label.
    Goto(usize),
    /// GNU's `goto *target`.
    ComputedGoto(Expr),
    /// An `asm` statement, with its operands.
    Asm(Vec<Expr>),
    Break,
    Continue,
    Return(Option<Expr>),
}

pub(crate) struct IfStatement {
    pub condition: Expr,
    pub then: Box<Stmt>,
    pub otherwise: Option<Box<Stmt>>,
}

/// A `while` or a `for`.
pub(crate) struct LoopStatement {
    pub init: Vec<Expr>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Box<Stmt>,
}

impl IfStatement {
    /// The `if` of an `else if`, with its keyword.
    pub fn next_in_chain(&self) -> Option<(usize, &IfStatement)> {
        let arm = self.otherwise.as_ref()?;
        match &arm.kind {
            StmtKind::If(next) => Some((arm.span.first, next)),
            _ => None,
        }
    }
}

impl LoopStatement {
    /// The expressions between its parentheses.
    pub fn head(&self) -> impl Iterator<Item = &Expr> {
        self.init.iter().chain(&self.condition).chain(&self.step)
    }
}

/// An expression. Its span includes any parentheses around it.
pub(crate) struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

/// The kinds of expression. Each `usize` is the index of a token.
pub(crate) enum ExprKind {
    Name,
    /// A literal with its token, or something else that is never evaluated.
    Constant(usize),
    /// Text that was not parsed. It holds no `?` and no statement.
    Opaque,
    Unary {
        operator: usize,
        operand: Box<Expr>,
    },
    Cast {
        may_be_void_pointer: bool,
        operand: Box<Expr>,
    },
    /// An operation on two operands, such as an assignment or indexing, but not `&&` or `||`.
    Binary {
        operator: usize,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `&&` and `||`.
    Logical {
        operator: usize,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `a ? b : c`, or GNU's `a ?: c`, which has no `then`.
    Ternary {
        condition: Box<Expr>,
        then: Option<Box<Expr>>,
        otherwise: Box<Expr>,
    },
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    Comma(Vec<Expr>),
    /// GNU's `({ ... })`.
    Block(Box<Stmt>),
    /// A choice that the compiler makes, such as `_Generic`. At most one of these is evaluated.
    Choice(Vec<Expr>),
    /// Anything else, with the parts that it evaluates.
    Other(Vec<Expr>),
}

/// Where a statement stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatementPlace {
    /// It is an item of a block, so another can be put beside it.
    InBlock,
    /// It is the one statement that an `if`, a loop or the like takes.
    Alone,
}

impl StatementPlace {
    /// The texts that must open and close a group of the statement and another beside it.
    pub fn braces(self) -> (&'static str, &'static str) {
        match self {
            StatementPlace::InBlock => ("", ""),
            StatementPlace::Alone => ("{ ", "}"),
        }
    }
}

/// A direct part of a statement or expression.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Part<'a> {
    pub fn span(self) -> Span {
        match self {
            Part::Stmt(statement) => statement.span,
            Part::Expr(expression) => expression.span,
        }
    }

    /// The direct parts, in the order of the text.
    pub fn parts(self) -> Vec<Part<'a>> {
        match self {
            Part::Stmt(statement) => parts_of_statement(statement),
            Part::Expr(expression) => parts_of_expression(expression),
        }
    }
}

fn parts_of_statement(statement: &Stmt) -> Vec<Part<'_>> {
    match &statement.kind {
        StmtKind::Block(items) => items.iter().map(Part::Stmt).collect(),
        StmtKind::Declaration { initialisers, .. } => as_parts(initialisers),
        StmtKind::Asm(operands) => as_parts(operands),
        StmtKind::Expression(value) | StmtKind::Return(value) => as_parts(value),
        StmtKind::ComputedGoto(target) => vec![Part::Expr(target)],
        StmtKind::If(own) => {
            let mut parts = vec![Part::Expr(&own.condition), Part::Stmt(&own.then)];
            parts.extend(own.otherwise.as_deref().map(Part::Stmt));
            parts
        }
        StmtKind::Switch { value, body } => vec![Part::Expr(value), Part::Stmt(body)],
        StmtKind::Loop(own) => {
            let mut parts = as_parts(own.head());
            parts.push(Part::Stmt(&own.body));
            parts
        }
        StmtKind::DoWhile { body, condition } => vec![Part::Stmt(body), Part::Expr(condition)],
        StmtKind::Label { then, .. } | StmtKind::Case { then, .. } => vec![Part::Stmt(then)],
        StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => Vec::new(),
    }
}

fn parts_of_expression(expression: &Expr) -> Vec<Part<'_>> {
    match &expression.kind {
        ExprKind::Name | ExprKind::Constant(_) | ExprKind::Opaque => Vec::new(),
        ExprKind::Unary { operand, .. } | ExprKind::Cast { operand, .. } => {
            vec![Part::Expr(operand)]
        }
        ExprKind::Binary { left, right, .. } | ExprKind::Logical { left, right, .. } => {
            vec![Part::Expr(left), Part::Expr(right)]
        }
        ExprKind::Ternary {
            condition,
            then,
            otherwise,
        } => {
            let operands = [condition].into_iter().chain(then).chain([otherwise]);
            as_parts(operands.map(Box::as_ref))
        }
        ExprKind::Call { callee, arguments } => as_parts([&**callee].into_iter().chain(arguments)),
        ExprKind::Comma(list) | ExprKind::Choice(list) | ExprKind::Other(list) => as_parts(list),
        ExprKind::Block(block) => vec![Part::Stmt(block)],
    }
}

fn as_parts<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<Part<'a>> {
    expressions.into_iter().map(Part::Expr).collect()
}

impl Expr {
    /// Whether it is made of constants only, so that C may take it for a constant expression.
    pub fn is_constant_expression(&self, tokens: &Tokens) -> bool {
        let is_constant =
            |part: Part| matches!(part, Part::Expr(inner) if inner.is_constant_expression(tokens));

        match &self.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Name => tokens.spelling(self.span.first).starts_with(b"__builtin_"),
            ExprKind::Opaque | ExprKind::Other(_) | ExprKind::Block(_) => false,
            _ => Part::Expr(self).parts().into_iter().all(is_constant),
        }
    }
}

impl Stmt {
    /// Whether it declares an array whose length is computed at run time.
    pub fn has_variable_length(&self) -> bool {
        matches!(
            self.kind,
            StmtKind::Declaration {
                has_variable_length: true,
                ..
            }
        )
    }

    /// The statement after all the labels that stand before it, and the last token of those labels.
    pub fn past_labels(&self) -> (&Stmt, Option<usize>) {
        let mut statement = self;
        let mut last_token = None;

        while let StmtKind::Label { end, then, .. }
        | StmtKind::Case {
            colon: end, then, ..
        } = &statement.kind
        {
            statement = then;
            last_token = Some(*end);
        }
        (statement, last_token)
    }

    /// The statements that are its direct parts.
    pub fn inner(&self) -> impl DoubleEndedIterator<Item = &Stmt> {
        parts_of_statement(self)
            .into_iter()
            .filter_map(|part| match part {
                Part::Stmt(inner) => Some(inner),
                Part::Expr(_) => None,
            })
    }

    /// Visits it and the statements below it in the order of the text. The walk leaves out what is
    /// within an expression, or within a statement for which `enters` does not hold.
    pub fn walk(&self, enters: impl Fn(&Stmt) -> bool) -> impl Iterator<Item = &Stmt> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let statement = pending.pop()?;
            if enters(statement) {
                pending.extend(statement.inner().rev());
            }
            Some(statement)
        })
    }

    /// For the body of a `switch`, its own `case` and `default` labels.
    pub fn case_labels(&self) -> impl Iterator<Item = &Stmt> {
        let own = self.walk(|inner| !matches!(inner.kind, StmtKind::Switch { .. }));
        own.filter(|inner| matches!(inner.kind, StmtKind::Case { .. }))
    }

    /// Whether it does nothing at all.
    pub fn is_empty(&self) -> bool {
        match &self.kind {
            StmtKind::Block(items) => items.iter().all(Stmt::is_empty),
            StmtKind::Declaration {
                initialisers,
                has_variable_length,
            } => initialisers.is_empty() && !has_variable_length,
            StmtKind::Expression(value) => value.is_none(),
            _ => false,
        }
    }
}

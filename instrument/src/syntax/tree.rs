//! The statements and run-time expressions of a function, as ranges of tokens.

use super::tokens::Tokens;

/// The first and the last token of a construct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub first: usize,
    pub last: usize,
}

pub(crate) struct Function {
    /// The first token of its definition.
    pub start: usize,
    /// The token of its name.
    pub name: usize,
    /// It is defined within another function, as gcc allows.
    pub is_nested: bool,
    pub body: Stmt,
}

pub(crate) struct Stmt {
    pub span: Span,
    pub kind: StmtKind,
}

pub(crate) enum StmtKind {
    Block(Vec<Stmt>),
    /// A declaration, or the definition of a nested function.
    Declaration {
        /// The initialisers that run when control passes it.
        initialisers: Vec<Expr>,
        /// It declares an array whose length is computed when control passes it.
        has_variable_length: bool,
    },
    Expression(Option<Expr>),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    /// `while` and `for`.
    Loop {
        init: Vec<Expr>,
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Box<Stmt>,
    },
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
    /// With the token of its label.
    Goto(usize),
    ComputedGoto(Expr),
    Asm(Vec<Expr>),
    Break,
    Continue,
    Return(Option<Expr>),
}

/// An expression. Its span includes any parentheses around it.
pub(crate) struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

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
    /// Assignment and indexing too, but not `&&` and `||`.
    Binary {
        operator: usize,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Logical {
        operator: usize,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `then` is missing in GNU's `a ?: b`.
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
    /// At most one of these is evaluated, chosen by the compiler.
    Choice(Vec<Expr>),
    /// Anything else, with the parts that it evaluates.
    Other(Vec<Expr>),
}

/// Where a statement stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It is an item of a block, so another can be put beside it.
    InBlock,
    /// It is the one statement that an `if`, a loop or the like takes.
    Alone,
}

impl Standing {
    /// What must go around the statement and another beside it.
    pub fn braces(self) -> (&'static str, &'static str) {
        match self {
            Standing::InBlock => ("", ""),
            Standing::Alone => ("{ ", "}"),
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
    /// The direct parts, in the order of the text.
    pub fn parts(self) -> Vec<Part<'a>> {
        let all = |list: &'a [Expr]| list.iter().map(Part::Expr).collect::<Vec<_>>();
        let (stmt, expr) = (Part::Stmt, Part::Expr);
        match self {
            Part::Stmt(statement) => match &statement.kind {
                StmtKind::Block(items) => items.iter().map(stmt).collect(),
                StmtKind::Declaration {
                    initialisers: list, ..
                }
                | StmtKind::Asm(list) => all(list),
                StmtKind::Expression(value) | StmtKind::Return(value) => all(value.as_slice()),
                StmtKind::ComputedGoto(value) => vec![expr(value)],
                StmtKind::If {
                    condition,
                    then,
                    otherwise,
                } => [expr(condition), stmt(then)]
                    .into_iter()
                    .chain(otherwise.as_deref().map(stmt))
                    .collect(),
                StmtKind::Switch { value, body } => vec![expr(value), stmt(body)],
                StmtKind::Loop {
                    init,
                    condition,
                    step,
                    body,
                } => init
                    .iter()
                    .chain(condition)
                    .chain(step)
                    .map(expr)
                    .chain([stmt(body)])
                    .collect(),
                StmtKind::DoWhile { body, condition } => vec![stmt(body), expr(condition)],
                StmtKind::Label { then, .. } | StmtKind::Case { then, .. } => vec![stmt(then)],
                StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => Vec::new(),
            },
            Part::Expr(expression) => match &expression.kind {
                ExprKind::Name | ExprKind::Constant(_) | ExprKind::Opaque => Vec::new(),
                ExprKind::Unary { operand, .. } | ExprKind::Cast { operand, .. } => {
                    vec![expr(operand)]
                }
                ExprKind::Binary { left, right, .. } | ExprKind::Logical { left, right, .. } => {
                    vec![expr(left), expr(right)]
                }
                ExprKind::Ternary {
                    condition,
                    then,
                    otherwise,
                } => [Some(condition), then.as_ref(), Some(otherwise)]
                    .into_iter()
                    .flatten()
                    .map(|part| expr(part))
                    .collect(),
                ExprKind::Call { callee, arguments } => {
                    [&**callee].into_iter().chain(arguments).map(expr).collect()
                }
                ExprKind::Comma(list) | ExprKind::Choice(list) | ExprKind::Other(list) => all(list),
                ExprKind::Block(block) => vec![stmt(block)],
            },
        }
    }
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
        let (mut statement, mut last) = (self, None);
        while let StmtKind::Label { end, then, .. }
        | StmtKind::Case {
            colon: end, then, ..
        } = &statement.kind
        {
            (statement, last) = (then, Some(*end));
        }
        (statement, last)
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

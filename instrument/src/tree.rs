//! The statements and run-time expressions of a function, as ranges of tokens.

/// The first and the last token of a construct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub first: usize,
    pub last: usize,
}

pub(crate) struct Function {
    /// The token of its name.
    pub name: usize,
    pub body: Stmt,
}

pub(crate) struct Stmt {
    pub span: Span,
    pub kind: StmtKind,
}

pub(crate) enum StmtKind {
    Block(Vec<Stmt>),
    /// With the initialisers that run when control passes it.
    Declaration(Vec<Expr>),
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
        colon: usize,
        then: Box<Stmt>,
    },
    /// `case` and `default`.
    Case {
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
    Cast(Box<Expr>),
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
                StmtKind::Declaration(list) | StmtKind::Asm(list) => all(list),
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
                ExprKind::Unary { operand, .. } | ExprKind::Cast(operand) => vec![expr(operand)],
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

impl Stmt {
    /// Whether it does nothing at all.
    pub fn is_empty(&self) -> bool {
        match &self.kind {
            StmtKind::Block(items) => items.iter().all(Stmt::is_empty),
            StmtKind::Declaration(initialisers) => initialisers.is_empty(),
            StmtKind::Expression(value) => value.is_none(),
            _ => false,
        }
    }
}

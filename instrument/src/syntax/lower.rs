//! Parses a skeleton with `lang-c`, and turns the result into a tree over the user's tokens.

use lang_c::ast::{self, BinaryOperator, Expression, Statement};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Node;

use super::error::Error;
use super::skeleton::{
    ASSEMBLY, CHOICE, DECLARATION, LITERAL, OPAQUE, OPAQUE_RUN, Piece, Skeleton, VARIABLE_LENGTH,
};
use super::tokens::Tokens;
use super::tree::{Expr, ExprKind, IfStatement, LoopStatement, Span, Stmt, StmtKind};

/// The builtins of which some arguments must stay constants, by the start of their names.
const BUILTINS_WITH_CONSTANTS: [&str; 12] = [
    "__builtin_alloca_with_align",
    "__builtin_assume_aligned",
    "__builtin_eh_return_data_regno",
    "__builtin_expect_with_probability",
    "__builtin_fpclassify",
    "__builtin_frame_address",
    "__builtin_ia32_",
    "__builtin_longjmp",
    "__builtin_memcpy_inline",
    "__builtin_prefetch",
    "__builtin_return_address",
    "__builtin_shufflevector",
];

pub(super) fn parse_body(tokens: &Tokens, skeleton: Skeleton) -> Result<Stmt, Error> {
    let lowering = Lowering {
        tokens,
        pieces: &skeleton.pieces,
    };
    let unexpected = |offset| tokens.unexpected(lowering.piece_at(offset).last as usize);

    let parsed = parse_preprocessed(&Config::with_gcc(), skeleton.text)
        .map_err(|error| unexpected(error.offset))?;
    match parsed.unit.0.last().map(|item| &item.node) {
        Some(ast::ExternalDeclaration::FunctionDefinition(function)) => {
            Ok(lowering.statement(&function.node.statement))
        }
        _ => Err(unexpected(0)),
    }
}

/// If an expression is the call that stands for a list: its stand-in, and the items.
fn as_list(expression: &Expression) -> Option<(&str, &[Node<Expression>])> {
    let Expression::Call(call) = expression else {
        return None;
    };
    let Expression::Identifier(callee) = &call.node.callee.node else {
        return None;
    };

    let name = callee.node.name.as_str();
    let is_list = [DECLARATION, VARIABLE_LENGTH, ASSEMBLY, LITERAL, CHOICE].contains(&name);
    is_list.then(|| (name, &call.node.arguments[1..]))
}

fn is_opaque_run(statement: &Statement) -> bool {
    let Statement::Expression(Some(value)) = statement else {
        return false;
    };
    matches!(&value.node, Expression::Identifier(name) if name.node.name == OPAQUE_RUN)
}

struct Lowering<'a> {
    tokens: &'a Tokens,
    pieces: &'a [Piece],
}

impl Lowering<'_> {
    fn piece_at(&self, offset: usize) -> Piece {
        let following = self
            .pieces
            .partition_point(|piece| piece.offset as usize <= offset);
        self.pieces[following.saturating_sub(1)]
    }

    /// The token that a node begins with, past any that the skeleton has dropped.
    fn token<T>(&self, node: &Node<T>) -> usize {
        self.piece_at(node.span.start).last as usize
    }

    fn span<T>(&self, node: &Node<T>) -> Span {
        Span {
            first: self.piece_at(node.span.start).first as usize,
            last: self.piece_at(node.span.end - 1).last as usize,
        }
    }

    fn boxed(&self, node: &Node<Statement>) -> Box<Stmt> {
        Box::new(self.statement(node))
    }

    fn optional(&self, node: &Option<Box<Node<Expression>>>) -> Option<Expr> {
        node.as_deref().map(|node| self.expression(node))
    }

    fn all(&self, nodes: &[Node<Expression>]) -> Vec<Expr> {
        nodes.iter().map(|node| self.expression(node)).collect()
    }

    fn statement(&self, node: &Node<Statement>) -> Stmt {
        let kind = match &node.node {
            Statement::Compound(items) => StmtKind::Block(self.items(items)),
            Statement::Expression(value) => self.expression_statement(value),
            Statement::If(Node { node, .. }) => StmtKind::If(IfStatement {
                condition: self.expression(&node.condition),
                then: self.boxed(&node.then_statement),
                otherwise: node.else_statement.as_deref().map(|arm| self.boxed(arm)),
            }),
            Statement::Switch(inner) => StmtKind::Switch {
                value: self.expression(&inner.node.expression),
                body: self.boxed(&inner.node.statement),
            },
            Statement::While(inner) => StmtKind::Loop(LoopStatement {
                init: Vec::new(),
                condition: Some(self.expression(&inner.node.expression)),
                step: None,
                body: self.boxed(&inner.node.statement),
            }),
            Statement::For(inner) => StmtKind::Loop(LoopStatement {
                init: self.for_initialiser(&inner.node.initializer.node),
                condition: self.optional(&inner.node.condition),
                step: self.optional(&inner.node.step),
                body: self.boxed(&inner.node.statement),
            }),
            Statement::DoWhile(inner) => StmtKind::DoWhile {
                body: self.boxed(&inner.node.statement),
                condition: self.expression(&inner.node.expression),
            },
            Statement::Labeled(inner) => self.labelled(inner),
            Statement::Goto(label) => StmtKind::Goto(self.token(label)),
            Statement::Return(Some(target)) if self.tokens.is(self.token(node), "goto") => {
                StmtKind::ComputedGoto(self.expression(target))
            }
            Statement::Return(value) => StmtKind::Return(self.optional(value)),
            Statement::Break => StmtKind::Break,
            Statement::Continue => StmtKind::Continue,
            Statement::Asm(_) => StmtKind::Asm(Vec::new()),
        };

        Stmt {
            span: self.span(node),
            kind,
        }
    }

    /// A skeleton has no type outside its casts, so each item of a block is a statement.
    fn items(&self, items: &[Node<ast::BlockItem>]) -> Vec<Stmt> {
        let mut statements = Vec::new();
        for item in items {
            let ast::BlockItem::Statement(statement) = &item.node else {
                continue;
            };

            if is_opaque_run(&statement.node) {
                self.split_run(self.span(statement), &mut statements);
            } else {
                statements.push(self.statement(statement));
            }
        }
        statements
    }

    /// Adds each statement of a run that was not parsed.
    fn split_run(&self, run: Span, statements: &mut Vec<Stmt>) {
        let mut first = run.first;
        while first < run.last {
            let last = self.tokens.find(first, &[";"]);
            let value = Expr {
                span: Span {
                    first,
                    last: last - 1,
                },
                kind: ExprKind::Opaque,
            };

            statements.push(Stmt {
                span: Span { first, last },
                kind: StmtKind::Expression(Some(value)),
            });
            first = last + 1;
        }
    }

    fn expression_statement(&self, value: &Option<Box<Node<Expression>>>) -> StmtKind {
        match value.as_ref().and_then(|value| as_list(&value.node)) {
            Some((ASSEMBLY, operands)) => StmtKind::Asm(self.all(operands)),
            Some((stand_in @ (DECLARATION | VARIABLE_LENGTH), initialisers)) => {
                StmtKind::Declaration {
                    initialisers: self.all(initialisers),
                    has_variable_length: stand_in == VARIABLE_LENGTH,
                }
            }
            _ => StmtKind::Expression(self.optional(value)),
        }
    }

    fn for_initialiser(&self, initialiser: &ast::ForInitializer) -> Vec<Expr> {
        let ast::ForInitializer::Expression(value) = initialiser else {
            return Vec::new();
        };

        match as_list(&value.node) {
            Some((DECLARATION | VARIABLE_LENGTH, initialisers)) => self.all(initialisers),
            _ => vec![self.expression(value)],
        }
    }

    fn labelled(&self, node: &Node<ast::LabeledStatement>) -> StmtKind {
        let end = self.piece_at(node.node.statement.span.start - 1).last as usize;
        let then = self.boxed(&node.node.statement);

        match &node.node.label.node {
            ast::Label::Identifier(name) => StmtKind::Label {
                name: self.token(name),
                end,
                then,
            },
            label => StmtKind::Case {
                is_default: matches!(label, ast::Label::Default),
                colon: end,
                then,
            },
        }
    }

    /// The one token of a leaf, within any parentheses.
    fn leaf(&self, span: Span) -> usize {
        let wraps = |at: usize| self.tokens.is(at, "(") || self.tokens.is(at, "__extension__");
        (span.first..span.last)
            .find(|&at| !wraps(at))
            .unwrap_or(span.last)
    }

    fn expression(&self, node: &Node<Expression>) -> Expr {
        let span = self.span(node);
        let boxed = |node| Box::new(self.expression(node));

        let kind = match &node.node {
            Expression::Identifier(name) if name.node.name == OPAQUE => ExprKind::Opaque,
            Expression::Identifier(_) => ExprKind::Name,
            Expression::UnaryOperator(inner) => ExprKind::Unary {
                operator: self.token(&inner.node.operator),
                operand: boxed(&inner.node.operand),
            },
            Expression::Cast(inner) => ExprKind::Cast {
                may_be_void_pointer: inner.node.type_name.node.declarator.is_some(),
                operand: boxed(&inner.node.expression),
            },
            Expression::BinaryOperator(inner) => self.binary(&inner.node),
            Expression::Conditional(inner) => {
                let condition = boxed(&inner.node.condition);
                let has_middle = !self.tokens.is(condition.span.last + 2, ":");
                ExprKind::Ternary {
                    condition,
                    then: has_middle.then(|| boxed(&inner.node.then_expression)),
                    otherwise: boxed(&inner.node.else_expression),
                }
            }
            Expression::Call(inner) => match as_list(&node.node) {
                Some((CHOICE, choices)) => ExprKind::Choice(self.all(choices)),
                Some((_, items)) => ExprKind::Other(self.all(items)),
                None => self.call(&inner.node),
            },
            Expression::Comma(list) => ExprKind::Comma(self.all(list)),
            Expression::Statement(block) => ExprKind::Block(self.boxed(block)),
            Expression::Member(inner) => {
                ExprKind::Other(vec![self.expression(&inner.node.expression)])
            }
            // What is left in a skeleton is literals and `sizeof`.
            _ => ExprKind::Constant(self.leaf(span)),
        };

        Expr { span, kind }
    }

    fn binary(&self, node: &ast::BinaryOperatorExpression) -> ExprKind {
        let [left, right] = [&node.lhs, &node.rhs].map(|side| Box::new(self.expression(side)));
        let operator = left.span.last + 1;

        match node.operator.node {
            BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr => ExprKind::Logical {
                operator,
                left,
                right,
            },
            _ => ExprKind::Binary {
                operator,
                left,
                right,
            },
        }
    }

    fn call(&self, call: &ast::CallExpression) -> ExprKind {
        let callee = Box::new(self.expression(&call.callee));
        let mut arguments = self.all(&call.arguments);

        let name = self.tokens.spelling(callee.span.first);
        if BUILTINS_WITH_CONSTANTS
            .iter()
            .any(|builtin| name.starts_with(builtin.as_bytes()))
        {
            arguments.retain(|argument| !argument.is_constant_expression(self.tokens));
        }
        ExprKind::Call { callee, arguments }
    }
}

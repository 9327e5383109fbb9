//! Parses a masked body with `lang-c` and keeps what runs: types and constant contexts fall away.

use lang_c::ast::{self, BinaryOperator, Expression, Statement};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Node;

use crate::lex::Tokens;
use crate::mask::{Mask, OPAQUE, Piece, Word, classify};
use crate::tree::{Expr, ExprKind, Span, Stmt, StmtKind};

pub(crate) fn parse_body(tokens: &Tokens, mask: Mask) -> Result<Stmt, crate::Error> {
    let lower = Lower {
        tokens,
        pieces: &mask.pieces,
    };
    let unit = parse_preprocessed(&Config::with_gcc(), mask.text)
        .map_err(|error| lower.unreadable(lower.piece_at(error.offset).last as usize))?
        .unit;
    match unit.0.last().map(|item| &item.node) {
        Some(ast::ExternalDeclaration::FunctionDefinition(function)) => {
            Ok(lower.statement(&function.node.statement))
        }
        _ => Err(lower.unreadable(mask.pieces[0].first as usize)),
    }
}

struct Lower<'a> {
    tokens: &'a Tokens,
    pieces: &'a [Piece],
}

impl Lower<'_> {
    fn unreadable(&self, token: usize) -> crate::Error {
        let line = self.tokens.list[token].line;
        let near: Vec<String> = (token.saturating_sub(8)..(token + 5).min(self.tokens.list.len()))
            .filter(|&at| self.tokens.list[at].line == line)
            .map(|at| self.tokens.string(at).chars().take(40).collect())
            .collect();
        let nested = self.tokens.is(token, "{") && self.tokens.is(token.wrapping_sub(1), ")");
        let what = if nested {
            "a nested function".to_owned()
        } else {
            format!("`{}`", self.tokens.string(token))
        };
        self.tokens.error(
            token,
            format!("cannot instrument {what} in `{}`", near.join(" ")),
        )
    }

    fn piece_index(&self, offset: usize) -> usize {
        self.pieces
            .partition_point(|piece| piece.offset as usize <= offset)
            .saturating_sub(1)
    }

    fn piece_at(&self, offset: usize) -> Piece {
        self.pieces[self.piece_index(offset)]
    }

    /// The token that a node begins with, past any that the mask dropped.
    fn token<T>(&self, node: &Node<T>) -> usize {
        self.piece_at(node.span.start).last as usize
    }

    fn span<T>(&self, node: &Node<T>) -> Span {
        let first = self.piece_at(node.span.start).first as usize;
        Span {
            first,
            last: self.piece_at(node.span.end - 1).last as usize,
        }
    }

    fn boxed(&self, node: &Node<Statement>) -> Box<Stmt> {
        Box::new(self.statement(node))
    }

    fn optional(&self, node: &Option<Box<Node<Expression>>>) -> Option<Expr> {
        node.as_deref().map(|node| self.expression(node))
    }

    fn statement(&self, node: &Node<Statement>) -> Stmt {
        let span = self.span(node);
        let keyword = self.tokens.spelling(self.token(node));
        let kind = match &node.node {
            Statement::Compound(items) => {
                StmtKind::Block(items.iter().map(|item| self.item(item)).collect())
            }
            Statement::Expression(value) => match self.optional(value) {
                Some(Expr {
                    kind: ExprKind::Call { arguments, .. },
                    ..
                }) if classify(self.tokens.spelling(span.first)) == Word::Asm => {
                    StmtKind::Asm(arguments)
                }
                _ if self.tokens.is(span.first, "_Static_assert") => {
                    StmtKind::Declaration(Vec::new())
                }
                value => StmtKind::Expression(value),
            },
            Statement::If(inner) => StmtKind::If {
                condition: self.expression(&inner.node.condition),
                then: self.boxed(&inner.node.then_statement),
                otherwise: inner
                    .node
                    .else_statement
                    .as_deref()
                    .map(|arm| self.boxed(arm)),
            },
            Statement::Switch(inner) => StmtKind::Switch {
                value: self.expression(&inner.node.expression),
                body: self.boxed(&inner.node.statement),
            },
            Statement::While(inner) => StmtKind::Loop {
                init: Vec::new(),
                condition: Some(self.expression(&inner.node.expression)),
                step: None,
                body: self.boxed(&inner.node.statement),
            },
            Statement::For(inner) => StmtKind::Loop {
                init: match &inner.node.initializer.node {
                    ast::ForInitializer::Expression(value) => vec![self.expression(value)],
                    ast::ForInitializer::Declaration(declaration) => {
                        self.initialisers(&declaration.node)
                    }
                    _ => Vec::new(),
                },
                condition: self.optional(&inner.node.condition),
                step: self.optional(&inner.node.step),
                body: self.boxed(&inner.node.statement),
            },
            Statement::DoWhile(inner) => StmtKind::DoWhile {
                body: self.boxed(&inner.node.statement),
                condition: self.expression(&inner.node.expression),
            },
            Statement::Labeled(inner) => {
                let colon = self.piece_at(inner.node.statement.span.start - 1).last as usize;
                let then = self.boxed(&inner.node.statement);
                match inner.node.label.node {
                    ast::Label::Identifier(_) => StmtKind::Label { colon, then },
                    _ => StmtKind::Case { colon, then },
                }
            }
            Statement::Goto(label) => StmtKind::Goto(self.token(label)),
            Statement::Return(Some(target)) if keyword == b"goto" => {
                StmtKind::ComputedGoto(self.expression(target))
            }
            Statement::Return(value) => StmtKind::Return(self.optional(value)),
            Statement::Break => StmtKind::Break,
            Statement::Continue => StmtKind::Continue,
            Statement::Asm(_) => StmtKind::Asm(Vec::new()),
        };
        Stmt { span, kind }
    }

    fn item(&self, node: &Node<ast::BlockItem>) -> Stmt {
        let initialisers = match &node.node {
            ast::BlockItem::Statement(statement) => return self.statement(statement),
            ast::BlockItem::Declaration(declaration) => self.initialisers(&declaration.node),
            ast::BlockItem::StaticAssert(_) => Vec::new(),
        };
        Stmt {
            span: self.span(node),
            kind: StmtKind::Declaration(initialisers),
        }
    }

    fn initialisers(&self, declaration: &ast::Declaration) -> Vec<Expr> {
        let is_static = declaration.specifiers.iter().any(|specifier| {
            matches!(&specifier.node, ast::DeclarationSpecifier::StorageClass(class)
                if class.node == ast::StorageClassSpecifier::Static)
        });
        let mut values = Vec::new();
        for declarator in declaration.declarators.iter().filter(|_| !is_static) {
            if let Some(initialiser) = &declarator.node.initializer {
                self.initialiser(initialiser, &mut values);
            }
        }
        values
    }

    fn initialiser(&self, node: &Node<ast::Initializer>, values: &mut Vec<Expr>) {
        match &node.node {
            ast::Initializer::Expression(value) => values.push(self.expression(value)),
            ast::Initializer::List(items) => self.initialiser_list(items, values),
        }
    }

    fn initialiser_list(&self, items: &[Node<ast::InitializerListItem>], values: &mut Vec<Expr>) {
        for item in items {
            self.initialiser(&item.node.initializer, values);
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
            Expression::Constant(_)
            | Expression::StringLiteral(_)
            | Expression::SizeOfTy(_)
            | Expression::SizeOfVal(_)
            | Expression::AlignOf(_)
            | Expression::OffsetOf(_) => ExprKind::Constant(self.leaf(span)),
            Expression::UnaryOperator(inner) => ExprKind::Unary {
                operator: self.token(&inner.node.operator),
                operand: boxed(&inner.node.operand),
            },
            Expression::Cast(inner) => ExprKind::Cast(boxed(&inner.node.expression)),
            Expression::BinaryOperator(inner) => {
                let (left, right) = (boxed(&inner.node.lhs), boxed(&inner.node.rhs));
                let operator = left.span.last + 1;
                match inner.node.operator.node {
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
            Expression::Conditional(inner) => {
                let condition = boxed(&inner.node.condition);
                let has_middle = !self.tokens.is(condition.span.last + 2, ":");
                ExprKind::Ternary {
                    condition,
                    then: has_middle.then(|| boxed(&inner.node.then_expression)),
                    otherwise: boxed(&inner.node.else_expression),
                }
            }
            Expression::Call(inner) => self.call(&inner.node),
            Expression::Comma(list) => {
                ExprKind::Comma(list.iter().map(|part| self.expression(part)).collect())
            }
            Expression::Statement(block) => ExprKind::Block(self.boxed(block)),
            Expression::Member(inner) => {
                ExprKind::Other(vec![self.expression(&inner.node.expression)])
            }
            Expression::VaArg(inner) => ExprKind::Other(vec![self.expression(&inner.node.va_list)]),
            Expression::CompoundLiteral(inner) => {
                let mut values = Vec::new();
                self.initialiser_list(&inner.node.initializer_list, &mut values);
                ExprKind::Other(values)
            }
            Expression::GenericSelection(inner) => {
                let choices = inner
                    .node
                    .associations
                    .iter()
                    .map(|choice| match &choice.node {
                        ast::GenericAssociation::Type(typed) => {
                            self.expression(&typed.node.expression)
                        }
                        ast::GenericAssociation::Default(value) => self.expression(value),
                    });
                ExprKind::Choice(choices.collect())
            }
        };
        Expr { span, kind }
    }

    fn call(&self, call: &ast::CallExpression) -> ExprKind {
        let callee = Box::new(self.expression(&call.callee));
        let arguments = call
            .arguments
            .iter()
            .map(|argument| self.expression(argument));
        // Some arguments of builtins must stay constant.
        let run_time = match self.tokens.spelling(callee.span.first) {
            b"__builtin_choose_expr" => return ExprKind::Choice(arguments.skip(1).collect()),
            b"__builtin_frame_address" | b"__builtin_return_address" => 0,
            b"__builtin_prefetch" | b"__builtin_alloca_with_align" => 1,
            _ => usize::MAX,
        };
        ExprKind::Call {
            callee,
            arguments: arguments.take(run_time).collect(),
        }
    }
}

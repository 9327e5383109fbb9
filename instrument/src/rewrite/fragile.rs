//! The expressions that distances and mutants must spare: those that the compiler has to see as
//! constants, and operations on vectors.
//!
//! Names are told apart by their spelling alone. A wrong guess costs a distance or a mutant, and
//! never changes what the program does.

use std::collections::HashSet;
use std::ops::Range;

use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, Stmt, StmtKind};
use crate::syntax::{Keyword, Program, Tokens};

/// A literal converts to a vector where a variable of its type does not, and a comparison of vectors
/// gives no truth value.
const VECTOR_ATTRIBUTES: [&str; 2] = ["vector_size", "ext_vector_type"];
/// The builtins that are constants, whatever their arguments are.
const CONSTANT_BUILTINS: [&[u8]; 2] = [b"__builtin_constant_p", b"__builtin_classify_type"];

type Spellings<'a> = HashSet<&'a [u8]>;

pub(super) struct Fragile<'a> {
    program: &'a Program,
    /// The variables that are declared `const` with a value, which clang takes for constants.
    const_variables: Spellings<'a>,
    /// The bodies that hold assembly or call a function with the attribute `error`, in their order.
    /// Such code may build only as long as it is dead.
    delicate_bodies: Vec<Span>,
    /// The initialisers of the `const` variables that stand where a constant may be needed.
    needed_initialisers: HashSet<Span>,
    /// The tokens that name a vector, its type, or a function that gives one, in their order.
    vectors: Vec<usize>,
    /// The names of transparent unions, and of the functions that take one.
    transparent_unions: Vec<usize>,
}

impl<'a> Fragile<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut fragile = Fragile {
            program,
            const_variables: const_variables(program),
            delicate_bodies: delicate_bodies(program),
            needed_initialisers: HashSet::new(),
            vectors: names_with(program, &VECTOR_ATTRIBUTES),
            transparent_unions: names_with(program, &["transparent_union"]),
        };
        program.with_deep_stack(|| {
            for function in program.outermost_functions() {
                fragile.add_needed_initialisers(function);
            }
        });
        fragile
    }

    fn is_delicate(&self, span: Span) -> bool {
        let bodies = &self.delicate_bodies;
        let next = bodies.partition_point(|body| body.last < span.first);
        bodies
            .get(next)
            .is_some_and(|body| body.first <= span.first)
    }

    /// Whether the compiler may know the value of an expression.
    pub fn is_constant(&self, expression: &Expr) -> bool {
        let tokens = &self.program.tokens;
        let are_constant = |operands: &[Expr]| operands.iter().all(|own| self.is_constant(own));

        let is_known = |leaf: &Expr| match &leaf.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Name => {
                let name = tokens.spelling(self.program.bare(leaf).first);
                self.const_variables.contains(name) && self.is_delicate(leaf.span)
            }
            ExprKind::Call { callee, arguments } => match tokens.spelling(callee.span.first) {
                b"__builtin_expect" => are_constant(arguments),
                name => CONSTANT_BUILTINS.contains(&name),
            },
            ExprKind::Choice(choices) => are_constant(choices),
            _ => false,
        };
        self.program.is_computed_from(expression, is_known)
    }

    /// Whether a condition may keep code dead that would not build, though it has operands that vary.
    pub fn may_guard_dead_code(&self, condition: &Expr) -> bool {
        let has_constant = |own: &Expr| self.is_constant(own) || self.may_guard_dead_code(own);

        self.is_delicate(condition.span)
            && match &condition.kind {
                ExprKind::Logical { left, right, .. } => has_constant(right) || has_constant(left),
                ExprKind::Unary { operand, .. } | ExprKind::Cast { operand, .. } => {
                    self.may_guard_dead_code(operand)
                }
                _ => false,
            }
    }

    /// Whether an expression initialises a variable that the compiler must take for a constant.
    pub fn must_stay(&self, expression: &Expr) -> bool {
        self.needed_initialisers.contains(&expression.span)
    }

    pub fn may_have_vector(&self, expression: &Expr) -> bool {
        expression.span.holds_any(&self.vectors)
    }

    /// Whether a callee may take a literal 0 where it takes no other integer.
    pub fn may_take_transparent_union(&self, callee: &Expr) -> bool {
        callee.span.holds_any(&self.transparent_unions)
    }

    /// A name may have to be a constant wherever the tree does not show it as a value: in a type, a
    /// `case`, a static initialiser or an immediate operand. The same holds for a builtin's arguments.
    fn add_needed_initialisers(&mut self, function: &Function) {
        let (program, tokens) = (self.program, &self.program.tokens);
        let body = function.body.span.first..function.body.span.last;
        let is_const = |at| is_const(tokens, at);
        if !body.clone().any(is_const) {
            return;
        }

        let mut values = HashSet::new();
        let mut declarations: Vec<(&Stmt, &[Expr])> = Vec::new();
        let mut pending = vec![Part::Stmt(&function.body)];
        while let Some(part) = pending.pop() {
            match part {
                Part::Stmt(statement) => {
                    if let StmtKind::Declaration { initialisers, .. } = &statement.kind {
                        declarations.push((statement, initialisers));
                    }
                }
                Part::Expr(expression) => match &expression.kind {
                    ExprKind::Name => _ = values.insert(program.bare(expression).first),
                    ExprKind::Call { callee, .. }
                        if tokens.spelling(callee.span.first).starts_with(b"__builtin") =>
                    {
                        continue;
                    }
                    _ => {}
                },
            }
            pending.extend(part.parts());
        }

        let is_needed = |at: &usize| !values.contains(at) && !program.is_being_declared(*at);
        let mut needed: Spellings = body
            .filter(is_needed)
            .map(|at| tokens.spelling(at))
            .collect();

        // One constant may be made of earlier ones, so the last declaration comes first.
        declarations.sort_by_key(|(statement, _)| statement.span.first);
        for (statement, initialisers) in declarations.into_iter().rev() {
            let all = statement.span.first..statement.span.last;
            let mut names = all.clone().filter(|&at| program.is_being_declared(at));
            let specifiers = all.start..tokens.find(all.start, &["=", ";"]);

            let may_decide = self.is_delicate(statement.span)
                && initialisers.iter().all(|own| self.is_constant(own));

            if specifiers.into_iter().any(is_const)
                && (may_decide || names.any(|at| needed.contains(tokens.spelling(at))))
            {
                needed.extend(all.map(|at| tokens.spelling(at)));
                (self.needed_initialisers).extend(initialisers.iter().map(|own| own.span));
            }
        }
    }
}

fn is_const(tokens: &Tokens, at: usize) -> bool {
    matches!(tokens.spelling(at), b"const" | b"__const" | b"__const__")
}

fn const_variables(program: &Program) -> Spellings<'_> {
    let tokens = &program.tokens;
    let qualifiers = (0..tokens.len()).filter(|&at| is_const(tokens, at));

    let ends = qualifiers.filter_map(|at| (at..tokens.len()).find(|&next| !tokens.is_word(next)));
    ends.filter(|&end| tokens.is(end, "="))
        .map(|end| tokens.spelling(end - 1))
        .collect()
}

fn delicate_bodies(program: &Program) -> Vec<Span> {
    let tokens = &program.tokens;
    let errors = tokens.attributes().filter(|own| own.name == "error");
    let is_function =
        |&at: &usize| tokens.is_word(at) && tokens.keyword(at).is_none() && tokens.is(at + 1, "(");
    let declared = errors.flat_map(|own| tokens.declaration_around(own.token).filter(is_function));
    let forbidden: Spellings = declared.map(|at| tokens.spelling(at)).collect();

    let is_delicate =
        |at| tokens.keyword(at) == Some(Keyword::Asm) || forbidden.contains(tokens.spelling(at));
    let bodies = program
        .outermost_functions()
        .map(|function| function.body.span);
    bodies
        .filter(|body| (body.first..body.last).any(is_delicate))
        .collect()
}

/// Follows some attributes through the declarations, from typedefs to variables and functions.
fn names_with(program: &Program, attributes: &[&str]) -> Vec<usize> {
    let tokens = &program.tokens;
    let seeds = tokens
        .attributes()
        .filter(|own| attributes.contains(&own.name.as_str()));
    let seeds: HashSet<usize> = seeds.map(|own| own.token).collect();
    if seeds.is_empty() {
        return Vec::new();
    }

    let in_bodies: HashSet<usize> = program.body_tokens().collect();
    let is_declared = |&at: &usize| {
        if in_bodies.contains(&at) {
            return program.is_being_declared(at);
        }
        let is_type = tokens.is(at + 1, "*")
            || tokens.is_word(at + 1) && tokens.keyword(at + 1) != Some(Keyword::Attribute);
        let is_new = program
            .first_declaration(at)
            .is_none_or(|first| first == at);
        tokens.is_word(at) && tokens.keyword(at).is_none() && !is_type && is_new
    };

    let (mut names, mut special) = (Spellings::new(), Vec::new());
    let mut declaration: Range<usize> = 0..0;
    for at in 0..tokens.len() {
        let is_seed = seeds.contains(&at);
        if !is_seed && !names.contains(tokens.spelling(at)) {
            continue;
        }
        special.push(at);

        let is_type = is_seed || tokens.is_word(at + 1) || tokens.is(at + 1, "*");
        if is_type && !declaration.contains(&at) {
            declaration = tokens.declaration_around(at);
            let declared = declaration.clone().filter(is_declared);
            names.extend(declared.map(|name| tokens.spelling(name)));
        }
    }
    special
}

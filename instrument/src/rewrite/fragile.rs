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

type Names<'a> = HashSet<&'a [u8]>;

/// Some tokens, in their order.
struct Marks(Vec<usize>);

impl Marks {
    fn any_in(&self, span: Span) -> bool {
        let next = self.0.partition_point(|&at| at < span.first);
        self.0.get(next).is_some_and(|&at| at <= span.last)
    }
}

pub(super) struct Fragile<'a> {
    program: &'a Program,
    enumerators: Names<'a>,
    /// The variables that are declared `const` with a value, which clang takes for constants.
    const_variables: Names<'a>,
    /// The bodies that hold assembly or call a function with the attribute `error`, in their order.
    /// Such code may build only as long as it is dead.
    delicate_bodies: Vec<Span>,
    /// The initialisers of the `const` variables that stand where a constant may be needed.
    needed_initialisers: HashSet<Span>,
    vectors: Marks,
    /// The names of transparent unions, and of the functions that take one.
    transparent_unions: Marks,
}

impl<'a> Fragile<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut fragile = Fragile {
            program,
            enumerators: enumerators(program),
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

        match &expression.kind {
            ExprKind::Name => {
                let name = tokens.spelling(self.program.bare(expression).first);
                self.enumerators.contains(name)
                    || self.const_variables.contains(name) && self.is_delicate(expression.span)
            }
            ExprKind::Call { callee, arguments } => match tokens.spelling(callee.span.first) {
                b"__builtin_expect" => arguments.iter().all(|own| self.is_constant(own)),
                name => CONSTANT_BUILTINS.contains(&name),
            },
            ExprKind::Unary { operator, .. } if tokens.is(*operator, "*") => false,
            ExprKind::Binary { operator, .. } if tokens.is(*operator, "[") => false,
            ExprKind::Opaque | ExprKind::Block(_) | ExprKind::Other(_) => false,
            // Long chains lean to the left, so the right side ends the search soonest.
            _ => (Part::Expr(expression).parts().into_iter().rev())
                .all(|part| matches!(part, Part::Expr(inner) if self.is_constant(inner))),
        }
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
        self.vectors.any_in(expression.span)
    }

    /// Whether a callee may take a literal 0 where it takes no other integer.
    pub fn may_take_transparent_union(&self, callee: &Expr) -> bool {
        self.transparent_unions.any_in(callee.span)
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
        let mut needed: Names = body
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

fn const_variables(program: &Program) -> Names<'_> {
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
    let forbidden: Names = declared.map(|at| tokens.spelling(at)).collect();

    let is_delicate =
        |at| tokens.keyword(at) == Some(Keyword::Asm) || forbidden.contains(tokens.spelling(at));
    let bodies = program
        .outermost_functions()
        .map(|function| function.body.span);
    bodies
        .filter(|body| (body.first..body.last).any(is_delicate))
        .collect()
}

fn enumerators(program: &Program) -> Names<'_> {
    let tokens = &program.tokens;
    let mut names = Names::new();

    for keyword in (0..tokens.len()).filter(|&at| tokens.is(at, "enum")) {
        let open = keyword + 1 + usize::from(tokens.is_word(keyword + 1));
        let mut before_name = open;
        while tokens.is(open, "{") && before_name < tokens.partner(open) {
            names.insert(tokens.spelling(before_name + 1));
            before_name = tokens.find(before_name + 1, &[","]);
        }
    }
    names
}

/// Follows some attributes through the declarations, from typedefs to variables and functions.
fn names_with(program: &Program, attributes: &[&str]) -> Marks {
    let tokens = &program.tokens;
    let seeds = tokens
        .attributes()
        .filter(|own| attributes.contains(&own.name.as_str()));
    let seeds: HashSet<usize> = seeds.map(|own| own.token).collect();
    if seeds.is_empty() {
        return Marks(Vec::new());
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

    let (mut names, mut special) = (Names::new(), Vec::new());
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
    Marks(special)
}

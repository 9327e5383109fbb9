//! Probes: the stores that record a goal, and the bookkeeping that all criteria share.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use crate::edit::Edits;
use crate::flow::{self, Point};
use crate::goal::{Criterion, Goal, GoalKind};
use crate::lex::{Kind, Tokens};
use crate::program::Program;
use crate::sites::{self, Site};
use crate::tree::{Expr, ExprKind, Function, Part, Span};
use crate::{branches, conditions, labels, statements};

/// Where the probe of slot 0 stores. The validator puts a secret place into the machine code.
pub const PLACEHOLDER_ADDRESS: u32 = 0x1000_0000;
/// What every probe stores. The validator puts a secret value into the machine code.
pub const PLACEHOLDER_VALUE: u32 = 0x5c0f_e7a1;
/// The slot of the map that records entry into the error function.
pub const ERROR_SLOT: u32 = 0;

/// What to insert.
#[derive(Debug, Clone)]
pub struct ProbeOptions {
    pub criterion: Criterion,
    /// Gives each branch probe a C label, as TestCov's have. Clang then keeps constant arms.
    pub labels: bool,
    /// Also reports each probe and the place of each input call to the harness, in order.
    pub trace: bool,
    pub(crate) marks: Option<Marks>,
}

/// Text in place of probes, for a program that goes to other tools.
#[derive(Debug, Clone)]
pub(crate) struct Marks {
    /// By slot. Other goals get nothing.
    pub text: HashMap<u32, String>,
    /// The functions that have any. The others stay as they are.
    pub functions: HashSet<String>,
    /// They are expressions, which need no GNU C. Otherwise they are labels.
    pub are_calls: bool,
    /// For the start of each of those functions.
    pub declaration: &'static str,
    pub renamed: Option<(&'static str, &'static str)>,
}

impl ProbeOptions {
    /// Probes alone.
    pub fn new(criterion: Criterion, labels: bool) -> ProbeOptions {
        ProbeOptions {
            criterion,
            labels,
            trace: false,
            marks: None,
        }
    }
}

/// A goal and the slot of the map that records it.
#[derive(Debug, Clone)]
pub struct Probe {
    pub goal: Goal,
    pub slot: u32,
    /// Index into [`Probed::decisions`].
    pub decision: Option<usize>,
    /// The name of the label that it is, under [`Criterion::Labels`].
    pub label: Option<String>,
    /// Where control passes it. A line may have several such places.
    pub(crate) points: Vec<Point>,
}

/// A choice between goals.
#[derive(Debug, Clone, Default)]
pub struct Decision {
    /// The decision was reached if one of these slots was.
    pub slots: Vec<u32>,
    /// The `if` whose `else` this one is, which was then reached as well. It has a lower index.
    pub chained_to: Option<usize>,
}

/// A program with probes.
pub struct Probed {
    pub text: Vec<u8>,
    pub probes: Vec<Probe>,
    pub decisions: Vec<Decision>,
    /// The size of the map.
    pub slots: u32,
    /// The input calls, if they are traced.
    pub sites: Vec<Site>,
}

/// The state of one walk that inserts probes.
pub(crate) struct Prober<'a> {
    pub program: &'a Program,
    pub tokens: &'a Tokens,
    pub edits: Edits<'a>,
    /// The slot of each line that is a statement goal.
    pub lines: HashMap<u32, u32>,
    decisions: Vec<Decision>,
    options: &'a ProbeOptions,
    probes: Vec<Probe>,
    ids: HashMap<String, u32>,
    function: String,
    slots: u32,
}

impl Program {
    /// Inserts the probes for a criterion, and the hook on the error function.
    pub fn probe(&self, options: &ProbeOptions) -> Probed {
        self.deep(|| {
            let mut prober = Prober::new(self, options);
            for function in &self.functions {
                let name = self.tokens.string(function.name);
                // A function without marks is walked too, so that the slots stay the same.
                if options
                    .marks
                    .as_ref()
                    .is_some_and(|marks| !marks.functions.contains(&name))
                {
                    Edits::undo(
                        &mut prober,
                        |prober| &mut prober.edits,
                        |prober| prober.function(function),
                    );
                } else {
                    prober.function(function);
                }
            }
            prober.finish()
        })
    }

    /// For each probe, the index of the nearest other that every path to it passes.
    pub fn parents(&self, probes: &[Probe]) -> Vec<Option<usize>> {
        // A call criterion has one probe, and need not pay for the graph.
        if probes.len() < 2 {
            return vec![None; probes.len()];
        }
        let points: Vec<Point> = probes.iter().map(|probe| probe.points[0]).collect();
        self.deep(|| flow::Graph::new(self).parents(&points))
    }
}

impl<'a> Prober<'a> {
    fn new(program: &'a Program, options: &'a ProbeOptions) -> Self {
        Prober {
            program,
            tokens: &program.tokens,
            edits: Edits::new(&program.tokens),
            lines: HashMap::new(),
            decisions: Vec::new(),
            options,
            probes: Vec::new(),

            ids: HashMap::new(),
            function: String::new(),
            slots: ERROR_SLOT + 1,
        }
    }

    fn function(&mut self, function: &Function) {
        self.function = self.tokens.string(function.name);
        let criterion = &self.options.criterion;
        let is_error = self.function == criterion.error_function();
        let hook = match &self.options.marks {
            Some(marks) if is_error && criterion.is_call() => {
                format!("{} {}", marks.declaration, self.statement(ERROR_SLOT))
            }
            Some(marks) => marks.declaration.to_owned(),
            None if is_error && criterion.is_call() => {
                format!("{}; __suitecov_error();", self.store(ERROR_SLOT))
            }
            None if is_error => format!("{};", self.store(ERROR_SLOT)),
            None => String::new(),
        };
        if !hook.is_empty() {
            self.edits
                .before(function.body.span.first, format!("{{ {hook}"));
        }
        match criterion {
            Criterion::Branches => branches::insert(self, function),
            Criterion::Conditions => conditions::insert(self, function),
            Criterion::Statements => statements::insert(self, function),
            Criterion::Labels => labels::insert(self, Part::Stmt(&function.body), false),
            Criterion::Call(_) => {}
        }
        if !hook.is_empty() {
            self.edits.after(function.body.span.last, "}");
        }
    }

    /// The one goal of a call criterion. It stands at the definition if there is one.
    fn call_goal(&mut self, name: &str) {
        let mut defined = self.program.functions.iter().map(|function| function.name);
        let token = defined
            .find(|&at| self.tokens.is(at, name))
            .or_else(|| (0..self.tokens.list.len()).find(|&at| self.tokens.is(at, name)));
        if let Some(token) = token {
            self.function = name.to_owned();
            self.record(GoalKind::Call, token, Point::Entry(token), None, ERROR_SLOT);
        }
    }

    fn finish(mut self) -> Probed {
        let mut prelude =
            "extern void __suitecov_error(void), __suitecov_trace(unsigned);".to_owned();
        if let Criterion::Call(name) = &self.options.criterion {
            self.call_goal(name);
        }
        let mut sites = Vec::new();
        if self.options.trace {
            sites = sites::redirect(self.program, &mut self.edits, &mut prelude);
        }
        prelude.push('\n');
        if let Some(marks) = &self.options.marks {
            prelude.clear();
            if let Some((old, new)) = marks.renamed {
                let tokens = self.tokens;
                (0..tokens.list.len())
                    .filter(|&at| tokens.is(at, old))
                    .for_each(|at| self.edits.replace(at, new));
            }
        }
        let Prober {
            edits,
            probes,
            decisions,
            slots,
            ..
        } = self;
        Probed {
            text: edits.apply(&prelude),
            probes,
            decisions,
            slots,
            sites,
        }
    }

    pub fn decision(&mut self, chained_to: Option<usize>) -> usize {
        self.decisions.push(Decision {
            slots: Vec::new(),
            chained_to,
        });
        self.decisions.len() - 1
    }

    /// A slot that shows that a decision was reached, and is no goal.
    pub fn mark(&mut self, decision: Option<usize>) -> u32 {
        let slot = self.slots;
        self.slots += 1;
        if let Some(decision) = decision {
            self.decisions[decision].slots.push(slot);
        }
        slot
    }

    /// Adds a goal that users see at `token` and that control passes at `point`.
    pub fn goal(
        &mut self,
        kind: GoalKind,
        token: usize,
        point: Point,
        decision: Option<usize>,
    ) -> u32 {
        let slot = self.mark(decision);
        self.record(kind, token, point, decision, slot);
        slot
    }

    /// Adds another place at which control passes the goal of a slot.
    pub fn also_at(&mut self, slot: u32, point: Point) {
        if let Ok(index) = self.probes.binary_search_by_key(&slot, |probe| probe.slot) {
            self.probes[index].points.push(point);
        }
    }

    fn record(
        &mut self,
        kind: GoalKind,
        token: usize,
        point: Point,
        decision: Option<usize>,
        slot: u32,
    ) {
        let position = self.program.position(token);
        let header = position
            .file
            .as_deref()
            .and_then(|file| file.rsplit('/').next());
        let mut id = header.map_or(String::new(), |name| format!("{name}:"));
        let _ = write!(id, "{}:{}:{kind}", position.line, position.column);
        // A macro puts all its goals at one position.
        let nth = self
            .ids
            .entry(id.clone())
            .and_modify(|nth| *nth += 1)
            .or_insert(1);
        if *nth > 1 {
            let _ = write!(id, "#{nth}");
        }
        let goal = Goal {
            id,
            kind,
            function: self.function.clone(),
            position,
        };
        let label = (kind == GoalKind::Label).then(|| self.tokens.string(token));
        self.probes.push(Probe {
            goal,
            slot,
            decision,
            label,
            points: vec![point],
        });
    }

    /// A probe as an expression.
    pub fn store(&self, slot: u32) -> String {
        if let Some(marks) = &self.options.marks {
            return match marks.text.get(&slot) {
                Some(call) if marks.are_calls => call.clone(),
                Some(label) => format!("({{ {label}; }})"),
                None => "(void)0".to_owned(),
            };
        }
        format!("({{ {} }})", self.instructions(slot))
    }

    fn instructions(&self, slot: u32) -> String {
        if self.options.trace {
            format!("__suitecov_trace({slot}); {}", store(slot))
        } else {
            store(slot)
        }
    }

    /// A probe as a statement.
    pub fn statement(&self, slot: u32) -> String {
        if let Some(marks) = &self.options.marks {
            return marks
                .text
                .get(&slot)
                .map_or(String::new(), |mark| format!("{mark};"));
        }
        let labelled = self.options.labels && self.options.criterion == Criterion::Branches;
        let label = if labelled {
            format!("__suitecov_{slot}: ")
        } else {
            String::new()
        };
        label + &self.instructions(slot)
    }

    /// Runs `probes[0]` or `probes[1]`, both statements, before the arm that a `?:` takes.
    /// `visit` is called on the three operands.
    pub fn ternary(
        &mut self,
        [condition, then, otherwise]: [&Expr; 3],
        probes: [String; 2],
        mut visit: impl FnMut(&mut Self, &Expr),
    ) {
        // Wrapped, a null pointer constant would stop being one and change the type of the whole.
        // Its probe goes into the condition instead.
        let null = [(then, otherwise), (otherwise, then)]
            .iter()
            .position(|(arm, other)| self.is_null(arm) && !self.is_number(other));
        if null.is_some() {
            self.edits.before(condition.span.first, "((");
        }
        visit(self, condition);
        if let Some(arm) = null {
            let (operator, value) = [("&&", 1), ("||", 0)][arm];
            let tail = format!(") {operator} ({}{value}))", self.as_operands(&probes[arm]));
            self.edits.after(condition.span.last, tail);
        }
        for (nth, (arm, probe)) in [then, otherwise].into_iter().zip(probes).enumerate() {
            if null != Some(nth) {
                let (open, close) = match self.options.marks {
                    Some(_) => (format!("({}", self.as_operands(&probe)), ")"),
                    None => (format!("({{ {probe}"), "; })"),
                };
                self.edits.before(arm.span.first, open);
                visit(self, arm);
                self.edits.after(arm.span.last, close);
            }
        }
    }

    /// Probes that are statements, as what stands before the last operand of a comma.
    pub fn as_operands(&self, probes: &str) -> String {
        if probes.contains(':') || probes.contains("__asm__") {
            format!("({{ {probes} }}), ")
        } else {
            probes.replace(';', ",")
        }
    }

    fn is_number(&self, expression: &Expr) -> bool {
        match expression.kind {
            ExprKind::Constant(token) => self.tokens.kind(token) != Some(Kind::String),
            _ => false,
        }
    }

    /// Whether an expression is a zero within parentheses and casts to integers or `void *`.
    fn is_null(&self, expression: &Expr) -> bool {
        let Span { first, last } = expression.span;
        let is_zero = |at: usize| match self.tokens.spelling(at) {
            b"'\\0'" => true,
            [b'0', rest @ ..] => rest.iter().all(|byte| b"0xXuUlL".contains(byte)),
            _ => false,
        };
        let names_type = |at: usize| {
            let spelling = self.tokens.spelling(at);
            matches!(crate::mask::classify(spelling), crate::mask::Word::Type(_))
                || self.program.outline.typedefs.contains_key(spelling)
        };
        let wraps = |at: usize| match self.tokens.spelling(at) {
            b"(" | b")" => true,
            b"*" => self.tokens.is(at + 1, ")"),
            _ => names_type(at),
        };
        let mut rest = (first..=last).filter(|&at| !wraps(at));
        rest.next().is_some_and(is_zero) && rest.next().is_none()
    }
}

/// The statement that records a slot. As assembly it has the same form under any compiler and flags.
pub(crate) fn store(slot: u32) -> String {
    format!("{}{slot}\");", store_prefix())
}

pub(crate) fn store_prefix() -> String {
    format!("__asm__(\"movl ${PLACEHOLDER_VALUE:#x},{PLACEHOLDER_ADDRESS:#x}+4*")
}

/// The slots of the probes in a rewritten text, in the order in which they stand.
pub fn slots_in_order(text: &[u8]) -> impl Iterator<Item = u32> {
    let prefix = store_prefix();
    let starts: Vec<usize> = memchr::memmem::find_iter(text, &prefix).collect();

    starts.into_iter().filter_map(move |start| {
        let digits = text[start + prefix.len()..]
            .split(|&byte| byte == b'"')
            .next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    })
}

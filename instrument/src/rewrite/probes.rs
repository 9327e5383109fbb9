//! Probes: the instructions that record in the coverage map that a goal was reached.

use std::ops::Range;

use super::plain::Plain;
use super::sites::{self, Site};
use crate::analysis::flow::{Graph, Point};
use crate::goals::{ArmStyle, Criterion, Decision, Dialect, ERROR_SLOT, Marker, Placer, Probe};
use crate::syntax::Program;

/// Where the probe of slot 0 stores. The validator puts a secret place into the machine code.
pub const PLACEHOLDER_ADDRESS: u32 = 0x1000_0000;
/// What every probe stores. The validator puts a secret value into the machine code.
pub const PLACEHOLDER_VALUE: u32 = 0x5c0f_e7a1;

/// What stands before the number of a slot that a compiler's output lists.
pub const LISTING_PREFIX: &str = "suitecov-slot-";

/// Labels keep clang's front end from dropping the arms that a constant rules out, and those need
/// not build. Its back end settles this condition, and then drops all dead code in the function.
const DROP_DEAD_CODE: &str = "if (__builtin_constant_p((long)&__suitecov_error)) ; else ;";

const PRELUDE: &str = "extern void __suitecov_error(void), __suitecov_trace(unsigned);";

/// What to insert.
#[derive(Debug, Clone)]
pub struct ProbeOptions {
    pub criterion: Criterion,
    pub dialect: Dialect,
    /// Also report each probe and the place of each input call to the harness, in order.
    pub trace: bool,
    /// Where input calls are not reported.
    pub plain: Plain,
}

impl ProbeOptions {
    /// The options for probes without a trace.
    pub fn new(criterion: Criterion, dialect: Dialect) -> ProbeOptions {
        ProbeOptions {
            criterion,
            dialect,
            trace: false,
            plain: Plain::default(),
        }
    }

    fn instructions(&self, slot: u32) -> String {
        if self.trace {
            format!("__suitecov_trace({slot}); {}", store(slot))
        } else {
            store(slot)
        }
    }
}

impl Marker for ProbeOptions {
    fn statement(&self, slot: u32) -> String {
        // TestCov's goals are labels, and neither compiler folds away an operand that holds one.
        if self.criterion == Criterion::Branches && slot != ERROR_SLOT {
            format!("__suitecov_{slot}: {}", self.instructions(slot))
        } else {
            self.instructions(slot)
        }
    }

    /// clang crashes on a label that it emits twice.
    fn repeated_statement(&self, slot: u32) -> String {
        match self.dialect {
            Dialect::Gcc => self.statement(slot),
            Dialect::Clang => self.instructions(slot),
        }
    }

    fn arm_style(&self) -> ArmStyle {
        match self.dialect {
            Dialect::Gcc => ArmStyle::Block,
            Dialect::Clang => ArmStyle::Comma,
        }
    }

    fn shares_returns(&self) -> bool {
        self.dialect == Dialect::Clang
    }

    /// `llvm-cov` counts the labels that clang's front end emits, but its back end drops those that
    /// nothing can jump to. A static variable outlives them.
    fn listing(&self, slot: u32) -> String {
        if self.dialect == Dialect::Gcc || self.criterion != Criterion::Branches {
            return String::new();
        }
        format!(
            "({{ static const char __suitecov_listed[] __attribute__((section(\".suitecov\"))) = \"{LISTING_PREFIX}{slot}\"; }}); "
        )
    }
}

/// A program with probes.
pub struct Probed {
    pub text: Vec<u8>,
    pub probes: Vec<Probe>,
    pub decisions: Vec<Decision>,
    /// The number of slots in the coverage map.
    pub slots: u32,
    /// The input calls, if they are traced.
    pub sites: Vec<Site>,
    /// Where in the text the body of each outermost function is.
    pub bodies: Vec<Range<usize>>,
}

/// The statement that records a slot. As assembly it has the same form under any compiler and flags.
pub(super) fn store(slot: u32) -> String {
    format!("{}{slot}\");", store_prefix())
}

/// What stands before the slot's number in that statement, up to within a string.
pub(super) fn store_prefix() -> String {
    format!("__asm__(\"movl ${PLACEHOLDER_VALUE:#x},{PLACEHOLDER_ADDRESS:#x}+4*")
}

/// The slots of the probes in a rewritten text, in the order in which they stand.
pub fn slots_in_order(text: &[u8]) -> Vec<u32> {
    slots_between(text, &store_prefix(), b'"')
}

/// The slots that a compiler's output lists, each in a string of its own.
pub fn listed_slots(output: &[u8]) -> Vec<u32> {
    slots_between(output, LISTING_PREFIX, 0)
}

fn slots_between(text: &[u8], prefix: &str, end: u8) -> Vec<u32> {
    let slot_at = |start: usize| {
        let rest = &text[start + prefix.len()..];
        let digits = rest.split(|&byte| byte == end).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    let starts = memchr::memmem::find_iter(text, prefix);
    starts.filter_map(slot_at).collect()
}

/// What runs on entry into the error function, given the probe of its slot. Only under a call goal
/// does the test end there.
pub(super) fn error_hook(criterion: &Criterion, probe: String) -> String {
    if criterion.is_call() {
        probe + " __suitecov_error();"
    } else {
        probe
    }
}

impl Program {
    /// Inserts the probes for a criterion, and the hook on the error function.
    pub fn probe(&self, options: &ProbeOptions) -> Probed {
        let criterion = &options.criterion;
        let mut placer = Placer::new(self, options);

        let drops_dead_code = options.dialect == Dialect::Clang && self.may_have_unbuildable_code();

        for function in &self.functions {
            let slots_before = placer.slots;
            let mut hook = String::new();
            if self.tokens.is(function.name, criterion.error_function()) {
                hook = error_hook(criterion, options.statement(ERROR_SLOT));
            }
            placer.place(criterion, function, &hook);

            if drops_dead_code && placer.slots > slots_before {
                let body = function.body.span;
                placer
                    .edits
                    .before(body.first, format!("{{ {DROP_DEAD_CODE}"));
                placer.edits.after(body.last, "}");
            }
        }
        if let Criterion::Call(name) = criterion {
            placer.call_goal(name);
        }

        let mut prelude = PRELUDE.to_owned();
        let mut sites = Vec::new();
        if options.trace {
            sites = sites::redirect(self, &options.plain, &mut placer.edits, &mut prelude);
        }

        self.hook_endless_loops(&mut placer.edits, &mut prelude);
        prelude.push('\n');
        let bodies = self
            .outermost_functions()
            .map(|function| function.body.span);
        Probed {
            bodies: placer.edits.places(&prelude, bodies),
            text: placer.edits.apply(&prelude),
            probes: placer.probes,
            decisions: placer.decisions,
            slots: placer.slots,
            sites,
        }
    }

    /// Whether some code may be valid only as long as it is dead.
    fn may_have_unbuildable_code(&self) -> bool {
        self.has_inline_assembly() || self.tokens.attributes().any(|it| it.name == "error")
    }

    /// The goals of a criterion, each with its slot.
    pub fn probes(&self, criterion: &Criterion) -> Vec<Probe> {
        self.probe(&ProbeOptions::new(criterion.clone(), Dialect::Gcc))
            .probes
    }

    /// Whether any function has a label named `GOAL_n`.
    pub fn has_goal_labels(&self) -> bool {
        self.tokens.mentions("GOAL_") && !self.probes(&Criterion::Labels).is_empty()
    }

    /// For each probe, the index of the nearest other that every path to it passes.
    pub fn parents(&self, probes: &[Probe]) -> Vec<Option<usize>> {
        // A call criterion has one probe, and need not pay for the graph.
        if probes.len() < 2 {
            return vec![None; probes.len()];
        }

        let points: Vec<Point> = probes.iter().map(|probe| probe.points[0]).collect();
        self.with_deep_stack(|| Graph::new(self).parents(&points))
    }
}

//! A program with a call at each goal, and the goals that its flow graph rules out.

use std::collections::{BTreeSet, HashMap};

use super::linkage::Linkage;
use super::modes::spell_out_modes;
use crate::analysis::{Reached, TrustedGraph};
use crate::goals::{ArmStyle, Criterion, ERROR_SLOT, Marker, Placer};
use crate::syntax::{Detail, Error, Program, Source};

/// The function that a mark calls with its slot. Frama-C prints each call of it.
pub const GOAL_REPORT: &str = "Frama_C_show_each_goal";
/// The function that ends a path.
pub(super) const END: &str = "__suitecov_end";
/// The beginnings of the names that the model and Frama-C give a meaning to.
const RESERVED_PREFIXES: [&str; 4] = ["__suitecov", "Frama_C", "CEA_", "__fc_"];

struct MarkedCalls;

impl Marker for MarkedCalls {
    fn statement(&self, slot: u32) -> String {
        format!("{GOAL_REPORT}({slot});")
    }

    fn as_expression(&self, statements: &str) -> String {
        statements
            .trim_end()
            .trim_end_matches(';')
            .replace(';', ", ")
    }

    fn arm_style(&self) -> ArmStyle {
        ArmStyle::Comma
    }
}

/// A program with a mark wherever a build has a probe.
pub struct Marked {
    pub(super) program: Program,
    pub(super) graph: TrustedGraph,
    /// The slot of each mark that a proof may be about, with the token of its call.
    marks: Vec<(u32, usize)>,
    /// The slots that a proof may be about.
    slots: BTreeSet<u32>,
    /// The id of the goal that each slot records.
    ids: HashMap<u32, String>,
}

impl Program {
    /// Marks the goals of a criterion and the error function. The inner error says why nothing can
    /// be proved of this program.
    pub fn marked(
        &self,
        criterion: &Criterion,
        linkage: &Linkage,
    ) -> Result<Result<Marked, String>, Error> {
        let is_reserved = |&at: &usize| {
            let word = self.tokens.spelling(at);
            (RESERVED_PREFIXES.iter()).any(|prefix| word.starts_with(prefix.as_bytes()))
        };
        if let Some(at) = (0..self.tokens.len()).find(is_reserved) {
            let name = self.tokens.string(at);
            return Ok(Err(format!("the program uses the reserved name `{name}`")));
        }

        let mut placer = self.place_marks(criterion);
        spell_out_modes(&self.tokens, linkage.arithmetic, &mut placer.edits);
        let probes = placer.probes.iter();
        let ids: HashMap<u32, String> =
            (probes.map(|probe| (probe.slot, probe.goal.id.clone()))).collect();

        let mut slots: BTreeSet<u32> = ids.keys().copied().collect();
        if self.marks_every_entry(criterion.error_function(), linkage) {
            slots.insert(ERROR_SLOT);
        } else {
            slots.remove(&ERROR_SLOT);
        }

        let source = Source::preprocessed(&placer.edits.apply(""), &self.tokens.files[0]);
        let program = Program::parse(&source, None, None, Detail::Operators)?;
        let graph = match TrustedGraph::new(&program) {
            Ok(graph) => graph,
            Err(untrusted) => return Ok(Err(untrusted.to_string())),
        };

        Ok(Ok(Marked {
            marks: marks_of(&program),
            program,
            graph,
            slots,
            ids,
        }))
    }

    fn place_marks(&self, criterion: &Criterion) -> Placer<'_> {
        let error_function = criterion.error_function();
        let mut placer = Placer::new(self, &MarkedCalls);

        for function in &self.functions {
            let mut hook = String::new();
            if self.tokens.is(function.name, error_function) {
                hook = MarkedCalls.statement(ERROR_SLOT);
                if criterion.is_call() {
                    hook += &format!("{END}();");
                }
            }
            placer.place(criterion, function, &hook);
        }
        if criterion.is_call() {
            placer.call_goal(error_function);
        }

        // An error function without a body is marked at each call, in the place of its name.
        if !self.defines(error_function) {
            let is_call = |&at: &usize| self.tokens.is(at, error_function) && self.is_callee(at);
            for at in self.body_tokens().filter(is_call) {
                let marked = format!("({GOAL_REPORT}({ERROR_SLOT}), {error_function}");
                placer.edits.replace(at, marked);
                let close = self.tokens.partner(at + 1);
                placer.edits.replace(close, "))");
            }
        }
        placer
    }

    /// Whether no run can enter the error function without passing a mark.
    fn marks_every_entry(&self, name: &str, linkage: &Linkage) -> bool {
        if self.defines(name) {
            return !linkage.references.contains(name);
        }

        // The compiler may call a library's function by itself, and a pointer may call any.
        let tokens = &self.tokens;
        let is_taken = |at| tokens.is(at, name) && !tokens.is(at + 1, "(");
        linkage.stubs.contains(name) && !(0..tokens.len()).any(is_taken)
    }
}

fn marks_of(program: &Program) -> Vec<(u32, usize)> {
    let tokens = &program.tokens;
    let calls = (0..tokens.len()).filter(|&at| tokens.is(at, GOAL_REPORT));
    let with_slot = |at: usize| Some((tokens.string(at + 2).parse().ok()?, at));
    calls.filter_map(with_slot).collect()
}

impl Marked {
    /// The text with its marks, which is all that proofs depend on besides the linkage.
    pub fn text(&self) -> &[u8] {
        self.program.text()
    }

    /// The id of the goal that a slot records.
    pub fn goal_id(&self, slot: u32) -> Option<&str> {
        self.ids.get(&slot).map(String::as_str)
    }

    /// The slots that a proof may be about.
    pub fn slots(&self) -> &BTreeSet<u32> {
        &self.slots
    }

    /// The slots to which no path of the call and flow graphs leads.
    pub fn ruled_out_by_graph(&self) -> BTreeSet<u32> {
        self.slots_outside(&self.graph.in_any_run())
    }

    /// The slots none of whose marks a search has come to.
    pub(super) fn slots_outside(&self, reached: &Reached) -> BTreeSet<u32> {
        let mut outside = self.slots.clone();
        for (slot, token) in &self.marks {
            if reached.includes_call(*token) {
                outside.remove(slot);
            }
        }
        outside
    }
}

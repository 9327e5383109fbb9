//! The model of a whole program, and what the messages about it mean for its goals.

use std::collections::{BTreeMap, BTreeSet};

use super::analyser::{Analyser, ModelRefusal};
use super::callees::{Callee, has_parameters};
use super::hazards::Hazards;
use super::knowledge::Knowledge;
use super::linkage::Linkage;
use super::marked::Marked;
use super::refusals;
use super::sites::{ModelLine, ModelSite, OUTSIDE};
use super::text::{self, Treatment, Writer};
use crate::syntax::Tokens;

/// A program that is ready to be written out for an analyser.
pub struct Model<'a> {
    marked: &'a Marked,
    known: Knowledge<'a>,
    flat: Tokens,
    sites: Vec<ModelSite<'a>>,
    /// What makes each hazard one.
    hazards: BTreeMap<ModelLine, String>,
}

impl<'a> Model<'a> {
    /// `assembly` is what the build's compiler has made of [`Marked::questions`].
    pub fn new(
        marked: &'a Marked,
        linkage: &Linkage,
        analyser: Analyser,
        assembly: &[u8],
    ) -> Result<Self, ModelRefusal> {
        let program = &marked.program;
        let known = Knowledge::new(program, linkage, analyser, assembly);
        if let Some(refusal) = refusals::refusal(marked, linkage, &known) {
            return Err(refusal);
        }

        let sites = ModelSite::all(program);
        let hazards = program.with_deep_stack(|| {
            let finder = Hazards::new(&known);
            let hazard_at = |site: &ModelSite| Some((site.line, finder.at(site)?));
            sites.iter().filter_map(hazard_at).collect()
        });

        Ok(Model {
            marked,
            known,
            flat: text::on_one_line(&program.tokens),
            sites,
            hazards,
        })
    }

    /// The text, in which the arithmetic of some lines may have any result.
    pub fn text(&self, havocked: &BTreeSet<ModelLine>) -> Vec<u8> {
        let mut writer = Writer::new(&self.known, &self.flat);
        self.marked.program.with_deep_stack(|| {
            for site in &self.sites {
                let treatment = if self.hazards.contains_key(&site.line) {
                    Treatment::Hazard
                } else if havocked.contains(&site.line) {
                    Treatment::Havocked
                } else {
                    Treatment::Exact
                };
                writer.site(site, treatment);
            }
        });
        writer.finish()
    }

    /// Whether a line has nothing to havoc. Whatever overflows there wraps in the build too.
    pub fn has_nothing_to_havoc(&self, line: ModelLine) -> bool {
        self.site(line).is_some_and(|site| {
            let mut writer = Writer::new(&self.known, &self.flat);
            (self.marked.program).with_deep_stack(|| writer.site(site, Treatment::Havocked));
            writer.havocked == 0
        })
    }

    /// The slots that no run can come to after it has been at one of some lines.
    pub fn slots_untouched_by(&self, lines: &BTreeSet<ModelLine>) -> BTreeSet<u32> {
        if lines.is_empty() {
            return self.marked.slots().clone();
        }

        let places = lines
            .iter()
            .map(|&line| self.site(line).map(ModelSite::place));
        let Some(places) = places.collect::<Option<Vec<_>>>() else {
            return BTreeSet::new();
        };
        match self.marked.graph.after(&places) {
            Some(reached) => self.marked.slots_outside(&reached),
            None => BTreeSet::new(),
        }
    }

    /// Whether any statement can run twice in one call of its function.
    pub fn may_loop(&self) -> bool {
        let program = &self.marked.program;
        let repeats = |at| matches!(program.tokens.spelling(at), b"while" | b"for" | b"goto");
        program.body_tokens().any(repeats)
    }

    /// Whether the program defines a function of this name, and gives it parameters.
    pub fn has_parameters(&self, name: &str) -> bool {
        let program = &self.marked.program;
        (program.function(name)).is_some_and(|function| has_parameters(program, function))
    }

    /// Whether a pointer that becomes an integer without a cast may get more bits. The model follows
    /// that only in a cast.
    pub fn may_widen_pointers(&self) -> bool {
        self.known.conversions.may_widen_pointers
    }

    /// Whether an analyser may take it that a function without a body only returns some value, or
    /// does what the model specifies.
    pub fn needs_no_body(&self, name: &str) -> bool {
        name.starts_with("__suitecov_")
            || matches!(
                self.known.callees.named(name.as_bytes()),
                Callee::Ending | Callee::Integral | Callee::Floating | Callee::Printf
            )
    }

    /// Says what is doubtful at a line, and in which function it is.
    pub fn describe(&self, line: ModelLine) -> String {
        let Some(site) = self.site(line) else {
            return "possible undefined behaviour in an initialiser".to_owned();
        };

        let program = &self.marked.program;
        let function = program.tokens.string(site.function.name);
        match self.hazards.get(&line) {
            Some(hazard) => format!("{hazard} in {function}"),
            None => format!("possible undefined behaviour in {function}"),
        }
    }

    fn site(&self, line: ModelLine) -> Option<&ModelSite<'a>> {
        self.sites.get(line.checked_sub(OUTSIDE + 1)?)
    }
}

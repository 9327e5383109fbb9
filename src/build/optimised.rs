//! The branch goals of a program that asks gcc for optimisation, by a pragma or an attribute.
//!
//! gcov counts blocks after gcc's early optimisations. Those merge the arms of a decision that
//! makes no difference, which they cannot do once there are probes in them. So gcc is asked which
//! of TestCov's labels it would keep.

use std::collections::HashSet;

use instrument::{Criterion, LISTING_PREFIX, Probe, Program, listed_slots};
use model::error::Result;

use super::compiler::Compiler;
use super::executable::Facts;
use super::notes;

/// The slots whose labels gcov would list, sorted.
///
/// Each label's `goto` is said to stand in a file that is named after its slot. gcc's notes for gcov
/// then hold the name if and only if some block has that line, whatever their version.
pub fn kept_slots(
    compiler: &Compiler,
    program: &Program,
    facts: &Facts,
    probes: &[Probe],
) -> Result<Vec<u32>> {
    let label = |Probe { slot, .. }: &Probe| {
        let name = format!("__suitecov_{slot}");
        format!("\n#line 1 \"{LISTING_PREFIX}{slot}\"\ngoto {name};\n#line 1 \"program\"\n{name}")
    };
    let labels: Vec<String> = probes.iter().map(label).collect();
    let goals = Vec::from_iter(probes.iter().zip(labels.iter().map(String::as_str)));
    let labelled = program.label(&Criterion::Branches, &goals);

    let notes = notes::compile(compiler, program, facts, &labelled, "--coverage")?;
    let listed = HashSet::<u32>::from_iter(listed_slots(&notes));

    let slots = probes.iter().map(|probe| probe.slot);
    Ok(slots.filter(|slot| listed.contains(slot)).collect())
}

//! The branch goals of a program that asks gcc for optimisation, by a pragma or an attribute.
//!
//! gcov counts blocks after gcc's early optimisations. Those merge the arms of a decision that
//! makes no difference, which they cannot do once there are probes in them. So gcc is asked which
//! of TestCov's labels it would keep.

use std::collections::HashSet;

use instrument::{Criterion, Probe, Program};
use memchr::memmem;
use model::error::Result;

use super::compiler::Compiler;

/// Each label's `goto` is said to stand in a file of this name, followed by its slot. gcc's notes
/// for gcov then hold the name if and only if some block has that line, whatever their version.
const FILE_PREFIX: &str = "suitecov-slot-";

/// The slots whose labels gcov would list, sorted.
pub fn kept_slots(compiler: &Compiler, program: &Program, probes: &[Probe]) -> Result<Vec<u32>> {
    let label = |Probe { slot, .. }: &Probe| {
        let name = format!("__suitecov_{slot}");
        format!("\n#line 1 \"{FILE_PREFIX}{slot}\"\ngoto {name};\n#line 1 \"program\"\n{name}")
    };
    let labels: Vec<String> = probes.iter().map(label).collect();
    let goals: Vec<(&Probe, &str)> = probes
        .iter()
        .zip(labels.iter().map(String::as_str))
        .collect();
    let labelled = program.label(&Criterion::Branches, &goals);

    let outcome = compiler.compile(&labelled, &["--coverage".to_owned()])?;
    if !outcome.success() {
        return Err(compiler.failure("compile", &outcome));
    }

    let notes = compiler.folder.read("program.gcno")?;
    let slot_at = |start: usize| {
        let digits = notes[start + FILE_PREFIX.len()..]
            .split(|&byte| byte == 0)
            .next()?;
        str::from_utf8(digits).ok()?.parse::<u32>().ok()
    };
    let listed: HashSet<u32> = memmem::find_iter(&notes, FILE_PREFIX)
        .filter_map(slot_at)
        .collect();

    let slots = probes.iter().map(|probe| probe.slot);
    Ok(slots.filter(|slot| listed.contains(slot)).collect())
}

//! Recognises a loop that does nothing, such as `STOP: goto STOP;`, by its machine code.

use crate::memory::{Mapping, Memory};

/// A longer loop is not followed.
const MOST_INSTRUCTIONS: usize = 32;
const LONGEST_INSTRUCTION: usize = 11;

/// Whether the code at `start` comes back there, and changes nothing on the way.
pub(crate) fn is_idle_loop(memory: Memory, mappings: &[Mapping], start: u64) -> bool {
    let next = |&at: &u64| after_idle_instruction(memory, mappings, at);
    let path = std::iter::successors(next(&start), next);
    path.take(MOST_INSTRUCTIONS).any(|at| at == start)
}

/// Where control goes after a `nop`, a direct jump, or a probe whose slot is set already.
fn after_idle_instruction(memory: Memory, mappings: &[Mapping], at: u64) -> Option<u64> {
    let mut code = [0; LONGEST_INSTRUCTION];
    memory.read(at, &mut code).ok()?;

    let stores_nothing_new = |operands: &[u8]| {
        let address = u64::from(u32::from_le_bytes(*operands.first_chunk()?));
        let is_within = |mapping: &Mapping| {
            mapping.is_writable
                && mapping.addresses.start <= address
                && address + 4 <= mapping.addresses.end
        };

        let mut present = [0; 4];
        memory.read(address, &mut present).ok()?;
        (mappings.iter().any(is_within) && present == operands[4..8]).then_some(())
    };
    // With 64 bits, the short form of a store is relative to the instruction.
    let is_32_bits = mappings
        .iter()
        .all(|mapping| mapping.addresses.end <= 1 << 32);

    let distance = match code {
        [0x90, ..] => 1,
        [0xeb, offset, ..] => 2 + i64::from(offset.cast_signed()),
        [0xe9, a, b, c, d, ..] => 5 + i64::from(i32::from_le_bytes([a, b, c, d])),
        [0xc7, 0x05, ..] if is_32_bits => stores_nothing_new(&code[2..]).map(|()| 10)?,
        [0xc7, 0x04, 0x25, ..] => stores_nothing_new(&code[3..]).map(|()| 11)?,
        _ => return None,
    };
    at.checked_add_signed(distance)
}

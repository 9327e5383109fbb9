//! Moves a test's memory on purpose: to a secret place, or among layouts in which every bit of the
//! addresses of its stack, heap, mappings and globals is seen to change.
//!
//! Take any address, and add the offsets zero, binary `…0101` and binary `…1010` to it. Modulo any
//! power of two, the sums lie about a third of the circle apart. They cannot all be in one half of
//! it, so each bit that the offsets span is set in one sum and clear in another.

use std::fs::File;
use std::os::fd::AsRawFd;

use goblin::elf::{Elf, header, program_header};
use model::error::{Blame, Result};
use model::protocol;
use model::task::DataModel;
use sandbox::Patch;

use crate::build::Executable;

const PAGE_BYTES: u64 = protocol::PAGE_BYTES as u64;
/// The stack and the blocks of the heap are aligned to this.
const ALIGNMENT: u64 = 16;
/// The kernel keeps at least this much free for the stack, above the mappings.
const LEAST_STACK_GAP: u64 = 128 << 20;
/// This much is left to the kernel's own stack, on which the program's constructors run.
const KERNEL_STACK_BYTES: u64 = 4 << 20;

/// One of three layouts of memory, among which every bit that can vary does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    pattern: u64,
}

impl Layout {
    pub const ALL: [Layout; 3] = [
        Layout { pattern: 0 },
        Layout {
            pattern: 0x5555_5555_5555_5555,
        },
        Layout {
            pattern: 0xaaaa_aaaa_aaaa_aaaa,
        },
    ];

    /// How far `main`'s stack lies below the kernel's. The harness also moves the heap by the part
    /// of this that is less than a page.
    pub(super) fn stack_offset(self, model: DataModel) -> u64 {
        KERNEL_STACK_BYTES + self.offset(model) / ALIGNMENT * ALIGNMENT
    }

    /// The limit on the stack that moves the mappings, libraries included: the kernel puts them
    /// just below the largest stack that is allowed.
    pub(super) fn stack_limit(self, stack_bytes: u64, model: DataModel) -> u64 {
        let further = 2 * KERNEL_STACK_BYTES + self.page_offset(model);
        stack_bytes.max(LEAST_STACK_GAP).saturating_add(further)
    }

    /// A copy of an executable that the kernel loads at another place, with the heap behind it.
    /// It is `None` if the executable cannot be moved.
    pub(super) fn moved(self, executable: &Executable) -> Result<Option<File>> {
        let model = executable.model;
        pinned_copy(executable, |_| usual_place(model) + self.page_offset(model))
    }

    /// The offsets span the bits that Linux randomises by default, and those that a carry reaches.
    fn offset(self, model: DataModel) -> u64 {
        let bits = match model {
            DataModel::Ilp32 => 26,
            DataModel::Lp64 => 44,
        };
        self.pattern & ((1 << bits) - 1)
    }

    fn page_offset(self, model: DataModel) -> u64 {
        self.offset(model) / PAGE_BYTES * PAGE_BYTES
    }
}

/// A place for the program and its libraries that is drawn after the tests were written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SecretPlace {
    random: u32,
}

impl SecretPlace {
    pub(super) fn draw() -> Result<SecretPlace> {
        let random = getrandom::u32().doing("draw random numbers")?;
        Ok(SecretPlace { random })
    }

    /// An offset of which so many bits are secret. It always changes bit 15, so that an input which
    /// replaces the lower half of an address misses as surely as one that replaces all of it.
    fn offset(self, bits: u32) -> u64 {
        u64::from(self.random % (1 << bits)) << 16 | 1 << 15
    }

    /// The limit on the stack that moves the libraries, by more than their size.
    pub(super) fn stack_limit(self, stack_bytes: u64) -> u64 {
        const LEAST_OFFSET: u64 = 8 << 20;
        (stack_bytes.max(LEAST_STACK_GAP)).saturating_add(LEAST_OFFSET + self.offset(7))
    }

    /// A copy of an executable that the kernel loads there, or `None` if it cannot be moved.
    ///
    /// It goes far, so that an index which led from a variable to the stack leads to nothing. With 32
    /// bits it goes down if it fits, so that a large `malloc` finds no less room than before.
    pub(super) fn moved(self, executable: &Executable) -> Result<Option<File>> {
        const DOWN_ILP32: u64 = 0x3600_0000;
        const ROOM_BELOW_ILP32: u64 = 512 << 20;
        const UP_ILP32: u64 = 16 << 20;
        const DOWN_LP64: u64 = 1 << 44;
        let usual = usual_place(executable.model);

        pinned_copy(executable, |bytes| match executable.model {
            DataModel::Ilp32 if bytes < ROOM_BELOW_ILP32 => usual - DOWN_ILP32 + self.offset(8),
            DataModel::Ilp32 => usual + UP_ILP32 + self.offset(8),
            DataModel::Lp64 => usual - DOWN_LP64 + self.offset(24),
        })
    }
}

/// Where the kernel puts a position-independent program.
pub(super) fn usual_place(model: DataModel) -> u64 {
    match model {
        DataModel::Ilp32 => 0x5655_5000,
        DataModel::Lp64 => 0x5555_5555_4000,
    }
}

fn pinned_copy(executable: &Executable, place_for: impl Fn(u64) -> u64) -> Result<Option<File>> {
    const WHAT: &str = "move the program in memory";

    let Some(patches) = pinning(&executable.image()?, place_for).doing(WHAT)? else {
        return Ok(None);
    };

    // Other threads copy the file too, so each needs a position of its own in it.
    let image = File::open(format!("/proc/self/fd/{}", executable.file.as_raw_fd())).doing(WHAT)?;
    Ok(Some(
        sandbox::executable_in_memory(image, &patches).doing(WHAT)?,
    ))
}

/// The changes that make a position-independent executable one that the kernel loads at the place for its size.
///
/// Only what the kernel reads is changed: the type, the entry and the segments to load. The dynamic
/// loader learns the place from the header `PT_PHDR`, which stays, and relocates the rest as usual.
fn pinning(
    image: &[u8],
    place_for: impl Fn(u64) -> u64,
) -> goblin::error::Result<Option<Vec<Patch>>> {
    const TYPE_OFFSET: usize = 16;
    const ENTRY_OFFSET: usize = 24;

    // To write addresses into the code, the loader would need the segments as they were.
    let elf = Elf::parse(image)?;
    let relocates_code = elf.dynamic.as_ref().is_some_and(|own| own.info.textrel);
    if elf.header.e_type != header::ET_DYN || relocates_code {
        return Ok(None);
    }

    let ends = (elf.program_headers.iter()).map(|segment| segment.p_vaddr + segment.p_memsz);
    let place = place_for(ends.max().unwrap_or(0));

    let word = if elf.is_64 { 8 } else { 4 };
    let mut patches = Vec::new();
    let mut set = |at: usize, value: u64, bytes: usize| {
        patches.push((at, value.to_le_bytes()[..bytes].to_vec()));
    };

    set(TYPE_OFFSET, header::ET_EXEC.into(), 2);
    set(ENTRY_OFFSET, elf.entry + place, word);
    for (number, segment) in elf.program_headers.iter().enumerate() {
        if segment.p_type == program_header::PT_LOAD {
            let entry = elf.header.e_phoff as usize + number * usize::from(elf.header.e_phentsize);
            set(entry + 2 * word, segment.p_vaddr + place, word);
        }
    }
    Ok(Some(patches))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bit_of_any_address_changes_among_the_layouts() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let address = random.u64(1 << 46..1 << 47);
            let moved = Layout::ALL.map(|layout| address - layout.stack_offset(DataModel::Lp64));

            let changed = (moved[0] ^ moved[1]) | (moved[0] ^ moved[2]);
            let spanned = (1 << 44) - ALIGNMENT;
            assert_eq!(changed & spanned, spanned, "{address:#x}");
        }
    }
}

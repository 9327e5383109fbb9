//! Reads from a compiled program which probes the compiler kept, and what it leaves undefined.

use std::collections::HashSet;

use goblin::elf::{Elf, Reloc, header, reloc, section_header, sym};
use instrument::MAP_SYMBOL;

pub struct Reference {
    pub name: String,
    pub is_called: bool,
    pub is_thread_local: bool,
}

pub struct Object {
    /// The slots that some instruction stores into.
    pub slots: Vec<u32>,
    pub undefined: Vec<Reference>,
    pub defines_main: bool,
    /// How the compiler names itself.
    pub compiler: String,
}

/// The offset into the map that a relocation adds, if it belongs to `movb $1, map + offset`.
fn probed_slot(elf: &Elf, code: &[u8], relocation: &Reloc) -> Option<u32> {
    const MOVB: u8 = 0xc6;
    let at = relocation.r_offset as usize;
    let instruction = code.get(at.checked_sub(2)?..at + 5)?;
    if instruction[0] != MOVB || instruction[6] != 1 {
        return None;
    }
    match (elf.header.e_machine, relocation.r_type) {
        // Relative to the end of the instruction: four bytes of address and the stored value.
        (header::EM_X86_64, reloc::R_X86_64_PC32) => u32::try_from(relocation.r_addend? + 5).ok(),
        (header::EM_386, reloc::R_386_GOTOFF) => {
            Some(u32::from_le_bytes(instruction[2..6].try_into().ok()?))
        }
        _ => None,
    }
}

impl Object {
    /// An error gives the cause.
    pub fn read(bytes: &[u8], count_probes: bool) -> Result<Object, String> {
        let elf = Elf::parse(bytes).map_err(|error| error.to_string())?;
        let name = |symbol: &sym::Sym| elf.strtab.get_at(symbol.st_name).unwrap_or("");
        let contents = |section: &section_header::SectionHeader| {
            section
                .file_range()
                .and_then(|range| bytes.get(range))
                .unwrap_or(&[])
        };
        let map = elf
            .syms
            .iter()
            .position(|symbol| count_probes && name(&symbol) == MAP_SYMBOL);
        let call = if elf.is_64 {
            reloc::R_X86_64_PLT32
        } else {
            reloc::R_386_PLT32
        };

        let (mut slots, mut called) = (Vec::new(), HashSet::new());
        for (index, relocations) in &elf.shdr_relocs {
            let target = elf
                .section_headers
                .get(elf.section_headers[*index].sh_info as usize);
            let Some(code) = target
                .filter(|section| section.is_executable())
                .map(contents)
            else {
                continue;
            };
            for relocation in relocations {
                if Some(relocation.r_sym) == map {
                    // Guessing here could give a wrong number of goals.
                    slots.push(probed_slot(&elf, code, &relocation).ok_or(
                        "the compiler changed the form of a probe, so its goals cannot be counted; does the program ask for optimisation?",
                    )?);
                } else if relocation.r_type == call {
                    called.insert(relocation.r_sym);
                }
            }
        }
        slots.sort_unstable();
        slots.dedup();

        let is_global = |symbol: &sym::Sym| symbol.st_bind() != sym::STB_LOCAL;
        let undefined = elf
            .syms
            .iter()
            .enumerate()
            .filter(|(_, symbol)| symbol.st_shndx == 0 && is_global(symbol));
        let comment = elf
            .section_headers
            .iter()
            .find(|section| elf.shdr_strtab.get_at(section.sh_name) == Some(".comment"));
        let comment = String::from_utf8_lossy(comment.map_or(&[], contents));
        Ok(Object {
            slots,
            undefined: undefined
                .map(|(index, symbol)| Reference {
                    name: name(&symbol).to_owned(),
                    is_called: called.contains(&index),
                    is_thread_local: symbol.st_type() == sym::STT_TLS,
                })
                .collect(),
            defines_main: elf.syms.iter().any(|symbol| {
                symbol.st_shndx != 0 && is_global(&symbol) && name(&symbol) == "main"
            }),
            compiler: comment
                .split('\0')
                .rfind(|entry| !entry.is_empty())
                .unwrap_or("")
                .to_owned(),
        })
    }
}

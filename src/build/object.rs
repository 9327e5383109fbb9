//! Reads from a compiled program what it leaves undefined, and what it needs of the linker.

use std::collections::HashSet;

use goblin::elf::section_header::{SHN_UNDEF, SectionHeader};
use goblin::elf::{Elf, reloc, sym};

/// A symbol that the program uses and does not define.
pub struct Reference {
    pub name: String,
    pub is_called: bool,
    pub is_thread_local: bool,
}

/// What an object file tells.
pub struct Object {
    pub undefined: Vec<Reference>,
    pub defines_main: bool,
    /// It holds addresses in 32 bits, as inline assembly may, so it must lie at a low, fixed place.
    pub has_short_addresses: bool,
    /// It takes the address of a nested function, whose trampoline is on the stack.
    pub executes_stack: bool,
    /// How the compiler names itself.
    pub compiler: String,
}

impl Object {
    pub fn read(bytes: &[u8]) -> Result<Object, goblin::error::Error> {
        let elf = Elf::parse(bytes)?;
        let name = |symbol: &sym::Sym| elf.strtab.get_at(symbol.st_name).unwrap_or("");
        let is_global = |symbol: &sym::Sym| symbol.st_bind() != sym::STB_LOCAL;
        let is_defined = |symbol: &sym::Sym| symbol.st_shndx != SHN_UNDEF as usize;

        let (called, has_short_addresses) = read_relocations(&elf);
        let undefined = (elf.syms.iter().enumerate())
            .filter(|(_, symbol)| is_global(symbol) && !is_defined(symbol))
            .map(|(index, symbol)| Reference {
                name: name(&symbol).to_owned(),
                is_called: called.contains(&index),
                is_thread_local: symbol.st_type() == sym::STT_TLS,
            });
        let defines_main = (elf.syms.iter())
            .any(|symbol| is_global(&symbol) && is_defined(&symbol) && name(&symbol) == "main");

        let comment =
            section(&elf, ".comment").and_then(|section| bytes.get(section.file_range()?));
        let comment = String::from_utf8_lossy(comment.unwrap_or_default());
        let compiler = comment.split('\0').rfind(|entry| !entry.is_empty());

        Ok(Object {
            undefined: undefined.collect(),
            defines_main,
            has_short_addresses,
            executes_stack: section(&elf, ".note.GNU-stack")
                .is_some_and(SectionHeader::is_executable),
            compiler: compiler.unwrap_or("").to_owned(),
        })
    }

    /// The reference to a name, if the program has one.
    pub fn reference(&self, name: &str) -> Option<&Reference> {
        self.undefined.iter().find(|symbol| symbol.name == name)
    }
}

fn section<'a>(elf: &'a Elf, name: &str) -> Option<&'a SectionHeader> {
    (elf.section_headers.iter())
        .find(|section| elf.shdr_strtab.get_at(section.sh_name) == Some(name))
}

/// The symbols that are called, and whether any address must fit in 32 bits.
fn read_relocations(elf: &Elf) -> (HashSet<usize>, bool) {
    let (call, short): (u32, &[u32]) = if elf.is_64 {
        (
            reloc::R_X86_64_PLT32,
            &[reloc::R_X86_64_32, reloc::R_X86_64_32S],
        )
    } else {
        (reloc::R_386_PLT32, &[])
    };
    let mut called = HashSet::new();
    let mut has_short_addresses = false;

    for (index, relocations) in &elf.shdr_relocs {
        let target = elf.section_headers[*index].sh_info as usize;
        let is_loaded = (elf.section_headers.get(target)).is_some_and(SectionHeader::is_alloc);

        for relocation in relocations.iter().filter(|_| is_loaded) {
            has_short_addresses |= short.contains(&relocation.r_type);
            if relocation.r_type == call {
                called.insert(relocation.r_sym);
            }
        }
    }

    (called, has_short_addresses)
}

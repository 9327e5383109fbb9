//! Reads from a compiled program what it leaves undefined, and what it needs of the linker.

use std::collections::HashSet;

use goblin::elf::section_header::{SHN_UNDEF, SectionHeader};
use goblin::elf::{Elf, reloc, sym};

/// A symbol that the program uses and does not define.
pub struct SymbolReference {
    pub name: String,
    pub is_called: bool,
    pub is_thread_local: bool,
}

/// The facts about an object file that linking depends on.
pub struct Object {
    pub undefined: Vec<SymbolReference>,
    /// The names of all symbols that are not local, whether it defines them or not.
    pub globals: Vec<String>,
    pub defines_main: bool,
    /// Whether it holds addresses in 32 bits, as inline assembly may. It must then be loaded at a
    /// low, fixed address.
    pub has_short_addresses: bool,
    /// Whether it takes the address of a nested function, whose trampoline is on the stack.
    pub executes_stack: bool,
    /// The compiler's name and version, as it gives them.
    pub compiler: String,
}

impl Object {
    pub fn read(bytes: &[u8]) -> Result<Object, goblin::error::Error> {
        let elf = Elf::parse(bytes)?;
        let relocations = Relocations::read(&elf);

        let mut undefined = Vec::new();
        let mut globals = Vec::new();
        let mut defines_main = false;
        for (index, symbol) in elf.syms.iter().enumerate() {
            if symbol.st_bind() == sym::STB_LOCAL {
                continue;
            }

            let name = elf.strtab.get_at(symbol.st_name).unwrap_or("");
            globals.push(name.to_owned());
            if symbol.st_shndx == SHN_UNDEF as usize {
                undefined.push(SymbolReference {
                    name: name.to_owned(),
                    is_called: relocations.called.contains(&index),
                    is_thread_local: symbol.st_type() == sym::STT_TLS,
                });
            } else if name == "main" {
                defines_main = true;
            }
        }

        let stack_note = section(&elf, ".note.GNU-stack");
        Ok(Object {
            undefined,
            globals,
            defines_main,
            has_short_addresses: relocations.has_short_addresses,
            executes_stack: stack_note.is_some_and(SectionHeader::is_executable),
            compiler: compiler_name(&elf, bytes).unwrap_or_default(),
        })
    }

    /// The names of the symbols that it uses and does not define.
    pub fn undefined_names(&self) -> Vec<String> {
        Vec::from_iter(self.undefined.iter().map(|symbol| symbol.name.clone()))
    }

    /// The reference to a name, if the program has one.
    pub fn reference(&self, name: &str) -> Option<&SymbolReference> {
        self.undefined.iter().find(|symbol| symbol.name == name)
    }
}

fn section<'a>(elf: &'a Elf, name: &str) -> Option<&'a SectionHeader> {
    let has_name = |section: &&SectionHeader| elf.shdr_strtab.get_at(section.sh_name) == Some(name);
    elf.section_headers.iter().find(has_name)
}

/// The contents of a section of the file `bytes`.
pub fn section_bytes<'a>(elf: &Elf, bytes: &'a [u8], name: &str) -> Option<&'a [u8]> {
    bytes.get(section(elf, name)?.file_range()?)
}

/// The last entry of the `.comment` section, which the compiler writes.
fn compiler_name(elf: &Elf, bytes: &[u8]) -> Option<String> {
    let comment = String::from_utf8_lossy(section_bytes(elf, bytes, ".comment")?);

    let last_entry = comment.split('\0').rfind(|entry| !entry.is_empty())?;
    Some(last_entry.to_owned())
}

/// A summary of the relocations in the sections that are loaded.
#[derive(Default)]
struct Relocations {
    /// The indices of the symbols that are called.
    called: HashSet<usize>,
    /// Whether any address must fit in 32 bits.
    has_short_addresses: bool,
}

impl Relocations {
    fn read(elf: &Elf) -> Relocations {
        let (call_type, short_types): (u32, &[u32]) = if elf.is_64 {
            (
                reloc::R_X86_64_PLT32,
                &[reloc::R_X86_64_32, reloc::R_X86_64_32S],
            )
        } else {
            (reloc::R_386_PLT32, &[])
        };

        let mut summary = Relocations::default();
        for (index, relocations) in &elf.shdr_relocs {
            let target_index = elf.section_headers[*index].sh_info as usize;
            let target = elf.section_headers.get(target_index);
            if !target.is_some_and(SectionHeader::is_alloc) {
                continue;
            }

            for relocation in relocations {
                summary.has_short_addresses |= short_types.contains(&relocation.r_type);
                if relocation.r_type == call_type {
                    summary.called.insert(relocation.r_sym);
                }
            }
        }
        summary
    }
}

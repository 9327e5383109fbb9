//! Copies of a shared library that hold only the symbols that one link can ask for.
//!
//! A linker spends most of a small program's link on the thousands of symbols of the C library. The
//! copy has the library's own headers, name and versions, and each symbol that stays is unchanged,
//! so the linker makes the same choices. Its code is left out, as a linker does not read that.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use goblin::container::Ctx;
use goblin::elf::section_header::{
    SHN_UNDEF, SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_VERDEF, SHT_GNU_VERNEED, SHT_GNU_VERSYM, SHT_NOTE,
    SHT_STRTAB, SectionHeader,
};
use goblin::elf::sym::{STB_LOCAL, STT_OBJECT, Sym, Symtab};
use goblin::elf::{Elf, Header, header};
use model::task::DataModel;

/// The kinds of section that a linker reads, and that a copy takes over as they are.
const COPIED: [u32; 5] = [
    SHT_STRTAB,
    SHT_DYNAMIC,
    SHT_GNU_VERDEF,
    SHT_GNU_VERNEED,
    SHT_NOTE,
];

/// The names of some symbols.
pub type SymbolNames<'a> = HashSet<&'a [u8]>;

/// Some bytes of a library, with their place in its file.
#[derive(Debug, Clone)]
struct FilePiece {
    offset: u64,
    bytes: Vec<u8>,
}

impl FilePiece {
    fn read(file: &File, offset: u64, length: u64) -> Option<FilePiece> {
        if offset.checked_add(length)? > file.metadata().ok()?.len() {
            return None;
        }

        let mut bytes = vec![0; length as usize];
        file.read_exact_at(&mut bytes, offset).ok()?;
        Some(FilePiece { offset, bytes })
    }

    fn of_section(file: &File, section: &SectionHeader) -> Option<FilePiece> {
        FilePiece::read(file, section.sh_offset, section.sh_size)
    }
}

/// A section that has one entry for each symbol.
#[derive(Debug)]
struct ElfTable {
    entries: FilePiece,
    /// Where the section headers give its size.
    size_field: usize,
}

/// What a linker reads of a shared library.
#[derive(Debug)]
pub struct SharedLibrary {
    file_bytes: u64,
    unchanged: Vec<FilePiece>,
    section_headers: FilePiece,
    /// The table of symbols, and that of their versions.
    tables: Vec<ElfTable>,
    symbols: Vec<Sym>,
    strings: Vec<u8>,
}

/// The header of a file, if it is a shared library for this data model.
fn header_of(file: &File, model: DataModel) -> Option<Header> {
    let start = FilePiece::read(file, 0, header::header64::SIZEOF_EHDR as u64)?;
    let header = Elf::parse_header(&start.bytes).ok()?;

    let machine = match model {
        DataModel::Ilp32 => (header::ELFCLASS32, header::EM_386),
        DataModel::Lp64 => (header::ELFCLASS64, header::EM_X86_64),
    };
    let fits = (header.e_ident[header::EI_CLASS], header.e_machine) == machine;
    (fits && header.e_type == header::ET_DYN).then_some(header)
}

impl SharedLibrary {
    /// Reads a library, unless the file is anything but an ordinary one for this data model.
    pub fn read(path: &Path, model: DataModel) -> Option<SharedLibrary> {
        let file = File::open(path).ok()?;
        let header = header_of(&file, model)?;
        let context = Ctx::new(header.container().ok()?, header.endianness().ok()?);

        let (count, each) = (usize::from(header.e_shnum), usize::from(header.e_shentsize));
        let section_headers = FilePiece::read(&file, header.e_shoff, (count * each) as u64)?;
        let sections = SectionHeader::parse_from(&section_headers.bytes, 0, count, context).ok()?;

        let program_headers = u64::from(header.e_phnum) * u64::from(header.e_phentsize);
        let mut unchanged = vec![FilePiece::read(&file, 0, header.e_phoff + program_headers)?];
        for section in sections.iter().filter(|s| COPIED.contains(&s.sh_type)) {
            unchanged.push(FilePiece::of_section(&file, section)?);
        }

        let index_of = |kind| sections.iter().position(|section| section.sh_type == kind);
        let table = |index: usize| {
            Some(ElfTable {
                entries: FilePiece::of_section(&file, &sections[index])?,
                size_field: index * each + if context.is_big() { 32 } else { 20 },
            })
        };
        let symbol_section = index_of(SHT_DYNSYM)?;
        let tables = vec![table(symbol_section)?, table(index_of(SHT_GNU_VERSYM)?)?];

        let entries = &tables[0].entries.bytes;
        let symbols = Symtab::parse(
            entries,
            0,
            entries.len() / Sym::size(context.container),
            context,
        );
        let symbols = symbols.ok()?.to_vec();
        let strings = sections.get(sections[symbol_section].sh_link as usize)?;

        Some(SharedLibrary {
            file_bytes: file.metadata().ok()?.len(),
            strings: FilePiece::of_section(&file, strings)?.bytes,
            unchanged,
            section_headers,
            tables,
            symbols,
        })
    }

    fn name(&self, symbol: &Sym) -> &[u8] {
        let rest = self.strings.get(symbol.st_name..).unwrap_or_default();
        &rest[..memchr::memchr(0, rest).unwrap_or(0)]
    }

    /// The names that it takes from other libraries, or from the program.
    pub fn references(&self) -> impl Iterator<Item = &[u8]> {
        let undefined = self.symbols.iter().filter(|symbol| !is_defined(symbol));
        undefined.map(|symbol| self.name(symbol))
    }

    pub fn defines_any(&self, names: &SymbolNames) -> bool {
        let mut defined = self.symbols.iter().filter(|symbol| is_defined(symbol));
        defined.any(|symbol| names.contains(self.name(symbol)))
    }

    /// The names of the variables that it defines.
    pub fn variables(&self) -> impl Iterator<Item = &[u8]> {
        let is_variable = |symbol: &&Sym| is_defined(symbol) && symbol.st_type() == STT_OBJECT;
        let variables = self.symbols.iter().filter(is_variable);
        variables.map(|symbol| self.name(symbol))
    }

    /// The indices of the symbols that a copy keeps. A variable keeps its other names, as `environ`
    /// does `__environ`, since the linker moves them all into the program together.
    fn kept(&self, names: &SymbolNames) -> Vec<usize> {
        let is_wanted = |symbol: &Sym| {
            !is_defined(symbol)
                || symbol.st_bind() == STB_LOCAL
                || names.contains(self.name(symbol))
        };
        let variables: Vec<u64> = (self.symbols.iter())
            .filter(|symbol| symbol.st_type() == STT_OBJECT && is_wanted(symbol))
            .map(|symbol| symbol.st_value)
            .collect();

        let is_kept = |symbol: &Sym| is_wanted(symbol) || variables.contains(&symbol.st_value);
        (0..self.symbols.len())
            .filter(|&index| is_kept(&self.symbols[index]))
            .collect()
    }

    /// Writes a copy that defines only these names. What it leaves out are holes in the file.
    pub fn write_trimmed(&self, path: &Path, names: &SymbolNames) -> io::Result<()> {
        let file = File::create(path)?;
        file.set_len(self.file_bytes)?;
        for extent in &self.unchanged {
            file.write_all_at(&extent.bytes, extent.offset)?;
        }

        let kept = self.kept(names);
        let mut headers = self.section_headers.clone();
        for table in &self.tables {
            let each = table.entries.bytes.len() / self.symbols.len().max(1);
            let entry = |&index: &usize| &table.entries.bytes[index * each..][..each];
            let entries: Vec<u8> = kept.iter().flat_map(entry).copied().collect();

            file.write_all_at(&entries, table.entries.offset)?;
            let size = (entries.len() as u32).to_le_bytes();
            headers.bytes[table.size_field..][..size.len()].copy_from_slice(&size);
        }
        file.write_all_at(&headers.bytes, headers.offset)
    }
}

fn is_defined(symbol: &Sym) -> bool {
    symbol.st_shndx != SHN_UNDEF as usize
}

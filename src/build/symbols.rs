//! Reads from a linked executable which function and which line an instruction belongs to.
//!
//! An instruction is named by its *offset* from the first byte of the loaded executable, which does
//! not depend on where that is loaded.

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::{Elf, sym};
use model::error::{Blame, Result};

use super::object::section_bytes;

/// The opcode and the length of a call whose target is relative to its end.
const CALL_OPCODE: u8 = 0xe8;
const CALL_BYTES: usize = 5;

/// A function of an executable.
#[derive(Clone, Copy)]
pub struct CompiledFunction<'a> {
    /// Its symbol, to which a compiler may have added a dot and a number.
    pub symbol: &'a str,
    pub start: u32,
    code: &'a [u8],
}

impl CompiledFunction<'_> {
    /// The name that it has in the source.
    pub fn name(&self) -> &str {
        self.symbol.split('.').next().unwrap_or_default()
    }

    pub fn end(&self) -> u32 {
        self.start + self.code.len() as u32
    }

    /// Returns the last byte and the target of each direct call. The code is not decoded, so other
    /// bytes may pass for a call, but hardly for one with a given target.
    pub fn calls(&self) -> impl Iterator<Item = (u32, u32)> {
        memchr::memchr_iter(CALL_OPCODE, self.code).filter_map(|at| {
            let distance = u32::from_le_bytes(*self.code[at + 1..].first_chunk()?);
            let next = self.start + (at + CALL_BYTES) as u32;
            Some((next - 1, next.wrapping_add(distance)))
        })
    }
}

/// The functions of an executable.
pub struct Symbols<'a> {
    elf: Elf<'a>,
    /// The address at which the executable's first byte is linked.
    base: u64,
    /// The functions, sorted by their start.
    pub functions: Vec<CompiledFunction<'a>>,
}

impl<'a> Symbols<'a> {
    pub fn read(image: &'a [u8]) -> Result<Symbols<'a>> {
        let elf = Elf::parse(image).doing("read the executable")?;
        let mut segments = elf.program_headers.iter();
        let first = segments.find(|segment| segment.p_type == PT_LOAD);
        let base = first.map_or(0, |first| first.p_vaddr.saturating_sub(first.p_offset));

        let function_of = |symbol: sym::Sym| {
            let section = elf.section_headers.get(symbol.st_shndx)?;
            let within = symbol.st_value.checked_sub(section.sh_addr)? as usize;
            let from_start = image.get(section.file_range()?)?.get(within..)?;
            Some(CompiledFunction {
                symbol: elf.strtab.get_at(symbol.st_name)?,
                start: u32::try_from(symbol.st_value.checked_sub(base)?).ok()?,
                code: from_start.get(..symbol.st_size as usize)?,
            })
        };
        let has_code = |symbol: &sym::Sym| symbol.is_function() && symbol.st_size > 0;
        let mut functions: Vec<_> = elf
            .syms
            .iter()
            .filter(has_code)
            .filter_map(function_of)
            .collect();
        functions.sort_by_key(|function| function.start);

        Ok(Symbols {
            elf,
            base,
            functions,
        })
    }

    pub fn function_at(&self, offset: u32) -> Option<&CompiledFunction<'a>> {
        let after = self
            .functions
            .partition_point(|function| function.start <= offset);
        let function = self.functions[..after].last()?;
        (offset < function.end()).then_some(function)
    }
}

/// A line of the text that was compiled.
pub struct DebugLine {
    pub path: String,
    pub number: u32,
    pub function: String,
}

/// The debugging information of an executable that was built with it.
pub struct LineTable<'a> {
    symbols: Symbols<'a>,
    context: addr2line::Context<EndianSlice<'a, LittleEndian>>,
}

impl<'a> LineTable<'a> {
    pub fn read(image: &'a [u8]) -> Result<LineTable<'a>> {
        let symbols = Symbols::read(image)?;
        let section = |id: SectionId| -> Result<_> {
            let bytes = section_bytes(&symbols.elf, image, id.name());
            Ok(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        };

        let dwarf = Dwarf::load(section)?;
        let context = addr2line::Context::from_dwarf(dwarf).doing("read the table of lines")?;
        Ok(LineTable { symbols, context })
    }

    /// Returns the lines of an instruction in a `function` of the same program without debugging
    /// information: its own, and then those of the calls through which it was inlined. The harness
    /// has no lines, and neither has an instruction that the compiler made up.
    pub fn lines(&self, function: &CompiledFunction, offset: u32) -> Vec<DebugLine> {
        let Some(twin) = self.twin_of(function) else {
            return Vec::new();
        };

        let address = self.symbols.base + u64::from(twin.start + (offset - function.start));
        self.lines_at(address, function)
    }

    /// Whether a function was compiled from the program's text.
    pub fn describes(&self, function: &CompiledFunction) -> bool {
        !self.lines(function, function.start).is_empty()
    }

    /// Finds the same function in this executable, where it almost always has the same place.
    fn twin_of(&self, function: &CompiledFunction) -> Option<&CompiledFunction<'a>> {
        let is_twin = |other: &&CompiledFunction| {
            other.symbol == function.symbol && other.code.len() == function.code.len()
        };

        let in_same_place = self.symbols.function_at(function.start).filter(is_twin);
        in_same_place.or_else(|| self.symbols.functions.iter().find(is_twin))
    }

    fn lines_at(&self, address: u64, outermost: &CompiledFunction) -> Vec<DebugLine> {
        let Ok(mut frames) = self.context.find_frames(address).skip_all_loads() else {
            return Vec::new();
        };

        let line_of = |frame: addr2line::Frame<_>| {
            let location = frame.location?;
            let name = frame
                .function
                .as_ref()
                .and_then(|name| name.raw_name().ok());
            Some(DebugLine {
                path: location.file?.to_owned(),
                number: location.line?,
                function: name.as_deref().unwrap_or(outermost.name()).to_owned(),
            })
        };
        std::iter::from_fn(|| frames.next().ok()?)
            .filter_map(line_of)
            .collect()
    }
}

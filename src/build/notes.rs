//! Asks a compiler which lines hold code and where it jumps, by the notes that it writes for gcov.

use std::collections::HashMap;

use instrument::{Jump, Notes, Program};
use model::error::{Error, Result};

use super::cache::Cache;
use super::compiler::Compiler;
use super::executable::Facts;
use super::fingerprint;
use super::unit::{Unit, assembly_flag};

const FUNCTION_TAG: u32 = 0x0100_0000;
const ARCS_TAG: u32 = 0x0143_0000;
const LINES_TAG: u32 = 0x0145_0000;
/// The flag of an arc that only stands for a call that may not return.
const FAKE_ARC: u32 = 2;

/// The notes on the program without probes. `facts` are those of its build.
pub fn of_program(
    compiler: &Compiler,
    program: &Program,
    facts: &Facts,
    cache: Option<&Cache>,
) -> Result<Notes> {
    let text = program.with_a_line_for_each_token();
    let cached = fingerprint::cache_slot(compiler, cache, "notes", &text);
    let entry = cached.as_ref().and_then(|(cache, key)| cache.get(key));
    if let Some(notes) = entry.as_deref().and_then(read) {
        return Ok(notes);
    }

    let file = compile(compiler, program, facts, &text, "-ftest-coverage")?;
    if let Some((cache, key)) = cached {
        cache.put(&key, &file);
    }
    let name = compiler.tool().name;
    read(&file)
        .ok_or_else(|| Error::Tool(format!("cannot read the notes that {name} wrote for gcov")))
}

/// Compiles a text of the program with a `flag` that asks for notes, and returns their file. `facts`
/// are those of the program's build.
pub fn compile(
    compiler: &Compiler,
    program: &Program,
    facts: &Facts,
    text: &[u8],
    flag: &str,
) -> Result<Vec<u8>> {
    let flags = assembly_flag(program).into_iter().chain([flag]);
    let mut unit = Unit::new(compiler, program, text, flags);

    // The plain `inline` functions that the build had to emit have goals too.
    unit.settled.extend(facts.references.iter().cloned());
    let mut object = unit.compile()?;
    while unit.emit_inline_functions(object.undefined_names()) {
        object = unit.compile()?;
    }
    compiler.folder.read("program.gcno")
}

/// What is left of a file of notes, or of one of its records.
struct NotesReader<'a> {
    bytes: &'a [u8],
    /// The number of bytes in the unit of lengths.
    unit: usize,
}

impl<'a> NotesReader<'a> {
    fn word(&mut self) -> Option<u32> {
        let (word, rest) = self.bytes.split_first_chunk()?;
        self.bytes = rest;
        Some(u32::from_le_bytes(*word))
    }

    /// Takes a string or the contents of a record, either of which begins with its length.
    fn counted(&mut self) -> Option<NotesReader<'a>> {
        let length = self.word()? as usize * self.unit;
        let (bytes, rest) = self.bytes.split_at_checked(length)?;
        self.bytes = rest;
        Some(NotesReader { bytes, ..*self })
    }

    /// Skips the header, which depends on the version of gcc whose format the file has.
    fn past_header(bytes: &'a [u8]) -> Option<NotesReader<'a>> {
        let bytes = bytes.strip_prefix(b"oncg")?;
        let mut file = NotesReader { bytes, unit: 4 };
        let version = match file.word()?.to_be_bytes() {
            [tens @ b'A'..=b'Z', ones @ b'0'..=b'9', ..] => {
                u32::from(tens - b'A') * 10 + u32::from(ones - b'0')
            }
            [ones, ..] => char::from(ones).to_digit(10)?,
        };

        let _stamp = file.word()?;
        if version >= 12 {
            let _checksum = file.word()?;
            file.unit = 1;
        }
        if version >= 9 {
            let _folder = file.counted()?;
        }
        if version >= 8 {
            let _marks_unexecuted_blocks = file.word()?;
        }
        Some(file)
    }
}

fn read(bytes: &[u8]) -> Option<Notes> {
    let mut file = NotesReader::past_header(bytes)?;
    let mut notes = Notes::default();
    // A function's arcs come before its lines.
    let mut targets_of_block = HashMap::new();

    while let Some(tag @ 1..) = file.word() {
        let mut record = file.counted()?;
        match tag {
            FUNCTION_TAG => targets_of_block.clear(),
            ARCS_TAG => {
                let (block, mut targets) = (record.word()?, 0);
                while let Some(_target) = record.word() {
                    targets += usize::from(record.word()? & FAKE_ARC == 0);
                }
                targets_of_block.insert(block, targets);
            }
            LINES_TAG => {
                let (block, mut last_line) = (record.word()?, None);
                while let Some(line) = record.word() {
                    if line == 0 {
                        let _file_name = record.counted()?;
                    } else {
                        notes.lines.insert(line);
                        last_line = Some(line);
                    }
                }
                if let (Some(line), Some(&targets @ 2..)) =
                    (last_line, targets_of_block.get(&block))
                {
                    notes.jumps.push(Jump { line, targets });
                }
            }
            _ => {}
        }
    }
    Some(notes)
}

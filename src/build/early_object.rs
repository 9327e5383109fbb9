//! Takes clang's object file as soon as it is written, so that the link need not wait for clang's end.
//!
//! The kernel takes about as long to free clang's memory as the linker takes for a small program.

use std::io::{self, PipeReader, Read};

use goblin::elf::{Elf, header};
use model::error::{Blame, Result};
use model::support::parallel::join;

use super::compiler::Compiler;

/// For a longer text, the time that is saved does not show.
const LONGEST_TEXT: usize = 256 << 10;
/// A short text can have huge arrays. Such an object file is not held in memory.
const LONGEST_OBJECT: u64 = 16 << 20;

/// Reads an object file up to its section headers, which clang writes last.
fn receive(pipe: &mut PipeReader) -> Option<Vec<u8>> {
    let mut bytes = vec![0; header::header64::SIZEOF_EHDR];
    pipe.read_exact(&mut bytes).ok()?;

    let header = Elf::parse_header(&bytes).ok()?;
    let section_headers = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
    let length = header.e_shoff.checked_add(section_headers)?;
    if length > LONGEST_OBJECT {
        return None;
    }

    let start = bytes.len();
    bytes.resize(length as usize, 0);
    pipe.read_exact(bytes.get_mut(start..)?).ok()?;
    Some(bytes)
}

/// Compiles to `program.o`, and calls `link` as soon as that is there. Its result counts only if clang
/// then ends well and has written nothing more. Without a result, the text is still to be compiled.
pub fn compile_and_link<T>(
    compiler: &Compiler,
    text: &[u8],
    flags: &[String],
    link: impl FnOnce() -> Result<T>,
) -> Result<Option<T>> {
    if !super::shortcuts::is_taken("early")
        || !compiler.backend.is_clang()
        || !compiler.tool().is_itself()
        || text.len() > LONGEST_TEXT
    {
        return Ok(None);
    }
    let (mut pipe, output) = io::pipe().doing("take the compiler's output")?;

    std::thread::scope(|scope| {
        let clang = scope.spawn(|| compiler.compile_into(output, text, flags));
        let linked = receive(&mut pipe).map(|object| {
            compiler.folder.write("program.o", object)?;
            link()
        });

        let rest = io::copy(&mut pipe, &mut io::sink());
        let is_whole = join(clang)?.success() && matches!(rest, Ok(0));
        linked.filter(|_| is_whole).transpose()
    })
}

//! Joins gcc's assembly for the parts of a program into that of the whole.
//!
//! The code of each function that has moved takes the place of its stub in the first part, and all
//! else is the first part's. `instrument/src/rewrite/parts.rs` argues that this is what gcc makes of
//! the whole, and leaves to this module the conditions that only the assembly shows. Each is a
//! [`JoinError`].

use std::collections::{BTreeSet, HashMap, HashSet};

use instrument::SAMPLE_PREFIX;

/// 32-bit code finds its own address by calling a *thunk*, whose name ends in that of a register.
const THUNK_PREFIX: &str = "__x86.get_pc_thunk.";
/// gcc emits the thunks that a file uses at its end, in this order.
const THUNK_REGISTERS: [&str; 7] = ["ax", "dx", "cx", "bx", "si", "di", "bp"];

/// gcc emits these for an external symbol only if the code uses it.
const MARKS: [&str; 4] = [
    "\t.weak\t",
    "\t.hidden\t",
    "\t.protected\t",
    "\t.internal\t",
];
/// These give a function a second name, or refer to the labels within it.
const UNSUPPORTED: [&str; 5] = [
    "\t.set\t",
    "\t.weakref\t",
    "\t.symver\t",
    "\t.section\t.debug_",
    "\t.section\t.eh_frame",
];

/// Why the joined parts might differ from the whole.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum JoinError {
    #[error("the assembly has `{0}`")]
    Unsupported(String),
    #[error("the parts define other symbols, or in another order")]
    Order,
    #[error("the first part lacks `{0}`")]
    Mark(String),
    #[error("the code of {0} is missing")]
    Missing(String),
    #[error("{0} has data of its own")]
    Data(String),
    #[error("the parts may not align the stack alike for {0}")]
    Alignment(String),
}

/// A piece of assembly, in whole lines.
enum AssemblyPiece<'a> {
    /// The name of a function.
    Function(&'a str),
    Line(&'a str),
}

/// The assembly of one part.
#[derive(Default)]
struct AssemblyPart<'a> {
    /// Everything but the thunks and the samples.
    pieces: Vec<AssemblyPiece<'a>>,
    /// The code of every function, by its name.
    code: HashMap<&'a str, &'a str>,
}

/// The name and the length of the function that some assembly begins with, if it does.
fn leading_function(text: &str) -> Option<(&str, usize)> {
    let line = text.lines().next()?;
    let (name, last_line) = if let Some(rest) = line.strip_prefix("\t.type\t") {
        let name = rest.strip_suffix(", @function")?;
        (name, format!("\t.size\t{name}, .-{name}\n"))
    } else {
        let name = line.strip_prefix("\t.section\t.text.")?.split(',').next()?;
        name.strip_prefix(THUNK_PREFIX)?;
        (name, "\t.cfi_endproc\n".to_owned())
    };

    let start_of_last = memchr::memmem::find(text.as_bytes(), last_line.as_bytes())?;
    Some((name, start_of_last + last_line.len()))
}

impl<'a> AssemblyPart<'a> {
    fn read(mut text: &'a str) -> AssemblyPart<'a> {
        let mut part = AssemblyPart::default();
        while let Some(line) = text.split_inclusive('\n').next() {
            let Some((name, length)) = leading_function(text) else {
                part.pieces.push(AssemblyPiece::Line(line));
                text = &text[line.len()..];
                continue;
            };

            let (code, rest) = text.split_at(length);
            part.code.insert(name, code);
            if !name.starts_with(THUNK_PREFIX) && !name.starts_with(SAMPLE_PREFIX) {
                part.pieces.push(AssemblyPiece::Function(name));
            }
            text = rest;
        }
        part
    }

    /// The lines outside functions that begin with one of these directives.
    fn lines_with(&self, directives: &[&str]) -> impl Iterator<Item = &'a str> {
        self.pieces.iter().filter_map(|piece| match piece {
            AssemblyPiece::Line(line) if directives.iter().any(|own| line.starts_with(own)) => {
                Some(line.trim())
            }
            _ => None,
        })
    }

    /// The functions and variables in their order, without the number that gcc appends to a name from a
    /// block. `__func__` and its like are left out, as they are literals, which only the first part has.
    fn symbols(&self) -> impl Iterator<Item = &'a str> {
        const LITERALS: [&str; 3] = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
        let name = |piece: &AssemblyPiece<'a>| match *piece {
            AssemblyPiece::Function(name) => name.split('.').next(),
            AssemblyPiece::Line(line) => {
                let rest = line.strip_prefix("\t.type\t");
                let rest = rest.or_else(|| line.strip_prefix("\t.comm\t"))?;
                rest.split(['.', ',']).next()
            }
        };
        let names = self.pieces.iter().filter_map(name);
        names.filter(|name| !LITERALS.contains(name))
    }

    /// The instructions of the sample call of a function, if gcc has kept the call.
    fn sample(&self, name: &str) -> Option<Vec<&'a str>> {
        let code = self.code.get(format!("{SAMPLE_PREFIX}{name}").as_str())?;
        let instructions = code.lines().filter(|line| line.starts_with('\t'));

        (callees(code).any(|callee| callee == name)).then(|| instructions.collect())
    }
}

/// The operand of each call in some code.
fn callees(code: &str) -> impl Iterator<Item = &str> {
    const CALL: &str = "\n\tcall\t";
    let calls = memchr::memmem::find_iter(code.as_bytes(), CALL);
    calls.filter_map(|start| code[start + CALL.len()..].split(['\n', '@']).next())
}

/// Whether code names a literal, such as `.LC0`, or a symbol that gcc has numbered, such as `x.0`.
fn uses_numbered_data(code: &str) -> bool {
    let is_in_comment = |at: usize| {
        code[..at]
            .rsplit('\n')
            .next()
            .is_some_and(|l| l.starts_with('#'))
    };

    memchr::memchr_iter(b'.', code.as_bytes()).any(|at| {
        let rest = &code.as_bytes()[at + 1..];
        matches!(rest, [b'L', b'C', ..] | [b'0'..=b'9', ..]) && !is_in_comment(at)
    })
}

/// Appends the code of a part with labels that no other part has.
fn append_relabelled(joined: &mut String, code: &str, part: usize) {
    let (prefix, mut copied) = (format!(".Lp{part}_"), 0);
    for start in memchr::memmem::find_iter(code.as_bytes(), ".L") {
        joined.push_str(&code[copied..start]);
        joined.push_str(&prefix);
        copied = start + ".L".len();
    }
    joined.push_str(&code[copied..]);
}

/// Joins the parts one function after the other.
struct Joiner<'a> {
    parts: &'a [AssemblyPart<'a>],
    joined: String,
    /// The functions so far, each with its part.
    earlier: HashMap<&'a str, usize>,
    /// The functions that have been called so far, each with the part of a caller.
    called: HashSet<(&'a str, usize)>,
}

impl<'a> Joiner<'a> {
    fn add_function(&mut self, name: &'a str, part: usize) -> Result<(), JoinError> {
        let code = self.parts[part].code.get(name);
        let code = code.ok_or_else(|| JoinError::Missing(name.to_owned()))?;
        for callee in callees(code).collect::<BTreeSet<_>>() {
            self.check_alignment(callee, part)?;
            self.called.insert((callee, part));
        }

        if part == 0 {
            self.joined.push_str(code);
        } else if uses_numbered_data(code) {
            return Err(JoinError::Data(name.to_owned()));
        } else {
            append_relabelled(&mut self.joined, code, part);
        }
        self.earlier.insert(name, part);
        Ok(())
    }

    /// Checks that a part calls a function as the function's own part would. gcc knows how far the
    /// stack must be aligned only for those that it has compiled already.
    fn check_alignment(&self, callee: &str, part: usize) -> Result<(), JoinError> {
        let Some(&owner) = self.earlier.get(callee).filter(|&&owner| owner != part) else {
            return Ok(());
        };

        match [part, owner].map(|part| self.parts[part].sample(callee)) {
            [Some(one), Some(other)] if one == other => Ok(()),
            _ => Err(JoinError::Alignment(callee.to_owned())),
        }
    }

    fn add_thunks(&mut self) -> Result<(), JoinError> {
        for name in THUNK_REGISTERS.map(|register| format!("{THUNK_PREFIX}{register}")) {
            let calls_it = |&part: &usize| self.called.contains(&(name.as_str(), part));
            let Some(part) = (0..self.parts.len()).find(calls_it) else {
                continue;
            };

            let code = self.parts[part].code.get(name.as_str());
            let code = code.ok_or(JoinError::Missing(name))?;
            append_relabelled(&mut self.joined, code, part);
        }
        Ok(())
    }
}

/// Checks that what stands between the first part's functions serves for all parts.
fn check_surroundings(parts: &[AssemblyPart]) -> Result<(), JoinError> {
    let marks: HashSet<&str> = parts[0].lines_with(&MARKS).collect();
    for part in parts {
        if let Some(line) = part.lines_with(&UNSUPPORTED).next() {
            return Err(JoinError::Unsupported(line.to_owned()));
        }
        if let Some(line) = part.lines_with(&MARKS).find(|line| !marks.contains(line)) {
            return Err(JoinError::Mark(line.to_owned()));
        }

        // A symbol's place is that of the first thing that makes gcc look at it, in any body. If all
        // parts have one order, then so has the whole.
        if !part.symbols().eq(parts[0].symbols()) {
            return Err(JoinError::Order);
        }
    }
    Ok(())
}

/// Joins the assembly of some parts. `moved` has the part of each function that is not the first's.
pub fn join(texts: &[String], moved: &HashMap<String, usize>) -> Result<String, JoinError> {
    let parts: Vec<AssemblyPart> = texts.iter().map(|text| AssemblyPart::read(text)).collect();
    check_surroundings(&parts)?;

    let mut joiner = Joiner {
        parts: &parts,
        joined: String::with_capacity(texts.iter().map(String::len).sum::<usize>() / 8 * 9),
        earlier: HashMap::new(),
        called: HashSet::new(),
    };
    for piece in &parts[0].pieces {
        match *piece {
            AssemblyPiece::Line(line) => joiner.joined.push_str(line),
            AssemblyPiece::Function(name) => {
                joiner.add_function(name, moved.get(name).copied().unwrap_or(0))?
            }
        }
    }
    joiner.add_thunks()?;

    // A function that has another name in assembly would have stayed a stub.
    let is_left_out = |name: &&String| !joiner.earlier.contains_key(name.as_str());
    match moved.keys().find(is_left_out) {
        Some(name) => Err(JoinError::Missing(name.clone())),
        None => Ok(joiner.joined),
    }
}

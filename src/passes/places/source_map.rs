//! Turns the frames that tests have noted into places in the user's source.
//!
//! Lines come from a second build with debugging information, which in a large program has the
//! bodies of only the functions in question. Most calls of the harness do without that build, as the
//! n-th call of `abort` in a function's code is the n-th in its text.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use instrument::{INPUT_PREFIX, Position};
use model::coverage::{Frames, Place};
use model::error::{Error, Result};
use sandbox::Mmap;

use crate::build::Build;
use crate::build::symbols::{CompiledFunction, DebugLine, LineTable, Symbols};
use crate::engine::BuiltTask;

/// The harness's functions that abort a test, each with the names that a program calls it by.
const ABORTING: [(&str, &[&str]); 5] = [
    ("__wrap_abort", &["abort", "__builtin_abort"]),
    ("__wrap___assert_fail", &["__assert_fail"]),
    ("__wrap___assert_perror_fail", &["__assert_perror_fail"]),
    ("__wrap___assert", &["__assert"]),
    ("__VERIFIER_assume", &["__VERIFIER_assume"]),
];

/// Where in the user's own files some code comes from.
#[derive(Clone)]
pub struct CodeOrigin {
    pub position: Position,
    function: String,
}

impl CodeOrigin {
    /// Gives `None` for a header of the system, which is known by its absolute path.
    fn new(position: Position, function: &str) -> Option<CodeOrigin> {
        let is_own = (position.file.as_deref()).is_none_or(|file| Path::new(file).is_relative());
        let function = function.to_owned();
        is_own.then_some(CodeOrigin { position, function })
    }

    /// The place that a report gives, for a task with this `program`.
    pub fn place(self, program: &Path) -> Place {
        Place {
            file: self.position.file_beside(program),
            line: self.position.line,
            function: self.function,
        }
    }
}

/// The origin of each stack of frames that has one.
pub type CodeOrigins = HashMap<Frames, CodeOrigin>;

/// The way from one build's executable to its source. Nothing is read or built before it is needed.
pub struct SourceMap<'a> {
    built: &'a BuiltTask,
    build: &'a Build,
    image: OnceCell<Result<Mmap>>,
    image_with_lines: OnceCell<Result<Mmap>>,
}

impl<'a> SourceMap<'a> {
    pub fn new(built: &'a BuiltTask, build: &'a Build) -> Self {
        SourceMap {
            built,
            build,
            image: OnceCell::new(),
            image_with_lines: OnceCell::new(),
        }
    }

    /// Returns the offsets between which the program's own functions lie.
    pub fn program_code(&self) -> Result<Range<u32>> {
        let (symbols, table) = (self.symbols()?, self.line_table()?);
        let mut own = symbols
            .functions
            .iter()
            .filter(|function| table.describes(function));

        let first = own.next();
        let last = own.next_back().or(first);
        Ok(first.map_or(0, |first| first.start)..last.map_or(0, CompiledFunction::end))
    }

    /// Returns the origins that the text and the code of the build tell, which needs no compiler.
    pub fn without_lines(&self, stacks: &HashSet<Frames>) -> Result<CodeOrigins> {
        let mut origins = CodeOrigins::new();
        let mut calls = HashMap::new();
        for &frames in stacks {
            if let Frames::Loop(number) = frames {
                let found = self.build.program.endless_loop(number);
                let origin = found.and_then(|(at, function)| CodeOrigin::new(at, &function));
                origins.extend(origin.map(|origin| (frames, origin)));
            }
            calls.extend(frames.offsets().next().map(|innermost| (frames, innermost)));
        }
        if calls.is_empty() {
            return Ok(origins);
        }

        let symbols = self.symbols()?;
        let mut by_caller = HashMap::new();
        for (frames, offset) in calls {
            let Some(caller) = symbols.function_at(offset) else {
                continue;
            };
            let known = by_caller
                .entry(caller.start)
                .or_insert_with(|| self.calls_of_harness(caller, &symbols));
            origins.extend(known.get(&offset).map(|origin| (frames, origin.clone())));
        }
        Ok(origins)
    }

    /// Returns the origins that a build with debugging information tells.
    pub fn by_lines(&self, stacks: &HashSet<Frames>) -> Result<CodeOrigins> {
        if stacks.iter().all(|frames| frames.offsets().count() == 0) {
            return Ok(CodeOrigins::new());
        }

        let symbols = self.symbols()?;
        let offsets = stacks.iter().flat_map(|frames| frames.offsets());
        let mut functions = Vec::from_iter(offsets.filter_map(|at| symbols.function_at(at)));
        functions.retain(|function| self.build.program.defines(function.name()));

        let part = self.image_of_part(&functions);
        let of_part = part
            .as_deref()
            .and_then(|image| LineTable::read(image).ok());
        let table = match of_part.filter(|table| functions.iter().all(|own| table.describes(own))) {
            Some(table) => table,
            None => self.line_table()?,
        };

        let (mut origins, mut by_offset) = (CodeOrigins::new(), HashMap::new());
        for &frames in stacks {
            let origin = frames.offsets().find_map(|offset| {
                let function = symbols
                    .function_at(offset)
                    .filter(|it| table.describes(it))?;
                let offset = match frames {
                    // An instruction without a line belongs to the code that stands before it.
                    Frames::Stack(_) => {
                        let mut before = (function.start..=offset).rev();
                        before.find(|&offset| !table.lines(function, offset).is_empty())?
                    }
                    // Here the step before it is known, which may be a jump from elsewhere.
                    _ => offset,
                };

                let look_up = || self.origin_of_lines(table.lines(function, offset));
                by_offset.entry(offset).or_insert_with(look_up).clone()
            });
            origins.extend(origin.map(|origin| (frames, origin)));
        }
        Ok(origins)
    }

    /// Returns a function's calls that abort or read an input, by their last byte. Where the code has
    /// another number of them than the text, as when the compiler has dropped one, they are left out.
    fn calls_of_harness(
        &self,
        caller: &CompiledFunction,
        symbols: &Symbols,
    ) -> HashMap<u32, CodeOrigin> {
        let mut by_callee: HashMap<&str, Vec<u32>> = HashMap::new();
        for (offset, target) in caller.calls() {
            if let Some(callee) = symbols.function_at(target).filter(|it| it.start == target) {
                by_callee.entry(callee.symbol).or_default().push(offset);
            }
        }

        let mut origins = HashMap::new();
        for (symbol, in_code) in by_callee {
            let names = match ABORTING.iter().find(|(aborting, _)| *aborting == symbol) {
                Some((_, names)) => names,
                None if symbol.starts_with(INPUT_PREFIX) => &[symbol][..],
                None => continue,
            };

            let in_text = self.build.program.calls_in_order(caller.symbol, names);
            let in_text = in_text.filter(|calls| calls.len() == in_code.len());
            for (offset, position) in in_code.into_iter().zip(in_text.unwrap_or_default()) {
                origins.extend(CodeOrigin::new(position, caller.name()).map(|own| (offset, own)));
            }
        }
        origins
    }

    fn origin_of_lines(&self, lines: Vec<DebugLine>) -> Option<CodeOrigin> {
        let program = &self.build.program;
        lines.into_iter().find_map(|line| {
            let position = program.position_of_line(&line.path, line.number)?;
            CodeOrigin::new(position, &line.function)
        })
    }

    fn symbols(&self) -> Result<Symbols<'_>> {
        let image = self.image.get_or_init(|| self.build.executable.image());
        Symbols::read(image.as_ref().map_err(Error::clone)?)
    }

    /// Builds some functions with their lines, unless that would save nothing or fails.
    fn image_of_part(&self, functions: &[&CompiledFunction]) -> Option<Mmap> {
        let Build {
            program,
            text,
            legend,
            ..
        } = self.build;
        let is_nested = |function: &&CompiledFunction| function.symbol != function.name();
        if self.image_with_lines.get().is_some()
            || functions.is_empty()
            || functions.iter().any(is_nested)
        {
            return None;
        }

        let names = BTreeSet::from_iter(functions.iter().map(|function| function.name()));
        let part = program.part_with(text, &legend.bodies, &names)?;
        log::debug!("building only {names:?} for their lines");
        self.built
            .builder()
            .with_lines(self.build, &part)
            .ok()?
            .image()
            .ok()
    }

    fn line_table(&self) -> Result<LineTable<'_>> {
        let build = || {
            self.built
                .builder()
                .with_lines(self.build, &self.build.text)?
                .image()
        };
        LineTable::read(
            self.image_with_lines
                .get_or_init(build)
                .as_ref()
                .map_err(Error::clone)?,
        )
    }
}

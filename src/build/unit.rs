//! Compiles one text to `program.o`, with the flags and declarations that it turns out to need.

use std::borrow::Cow;
use std::collections::HashSet;

use instrument::Program;
use model::error::{Blame, Error, Result};
use sandbox::process::ChildEnding;

use super::compiler::Compiler;
use super::object::Object;

/// The flag that a program may need, as inline assembly can take an address as a constant only if
/// the code has a fixed place.
pub fn assembly_flag(program: &Program) -> Option<&'static str> {
    program.has_inline_assembly().then_some("-fno-pie")
}

/// A translation unit: a rewriting of a program, and its flags.
pub struct Unit<'a> {
    compiler: &'a Compiler<'a>,
    program: &'a Program,
    text: Cow<'a, [u8]>,
    pub flags: Vec<String>,
    /// The undefined names for which no further declaration is tried.
    pub settled: HashSet<String>,
}

impl<'a> Unit<'a> {
    pub fn new<'f>(
        compiler: &'a Compiler,
        program: &'a Program,
        text: &'a [u8],
        flags: impl IntoIterator<Item = &'f str>,
    ) -> Self {
        Unit {
            compiler,
            program,
            text: Cow::Borrowed(text),
            flags: flags.into_iter().map(str::to_owned).collect(),
            settled: HashSet::new(),
        }
    }

    pub fn read_object(&self) -> Result<Object> {
        Object::read(&self.compiler.output("program.o")?.1).about(&self.compiler.task.program)
    }

    pub fn compile(&self) -> Result<Object> {
        let finished = self.compiler.compile(&self.text, &self.flags)?;
        self.compiler.check("compile", &finished)?;
        self.read_object()
    }

    /// Compiles with one more flag, which stays if that succeeds.
    fn compile_with(&mut self, flag: String) -> Result<Object> {
        self.flags.push(flag);
        self.compile().inspect_err(|_| _ = self.flags.pop())
    }

    /// Compiles for the first time. If that fails, the compiler's words on the user's own `source`
    /// come first, since they quote lines without probes.
    pub fn compile_first(&mut self, source: &[u8]) -> Result<Object> {
        use ChildEnding::{OutOfMemory, TimedOut};

        let finished = self.compiler.compile(&self.text, &self.flags)?;
        if !finished.success() && !matches!(finished.ending, TimedOut | OutOfMemory) {
            if let Some(flag) = assembly_flag(self.program) {
                match self.compile_with(flag.to_owned()) {
                    Err(Error::Input(_)) => {}
                    other => return other,
                }
            }
            self.compiler.check_syntax(source)?;
        }
        self.compiler.check("compile", &finished)?;
        self.read_object()
    }

    /// Makes `extern int errno` mean the C library's, as `<errno.h>` would. If the name has other
    /// uses too, such as for a member, the program gets a variable of its own.
    pub fn redirect_variable(&mut self, variable: &str, locator: &str) -> Result<Object> {
        match self.compile_with(format!("-D{variable}=(*{locator}())")) {
            Err(Error::Input(_)) => self.compile_with(format!("-D{variable}=__program_{variable}")),
            other => other,
        }
    }

    /// Has the plain `inline` functions among some undefined names emitted, and says whether there
    /// are any. Without optimisation, a call of one needs an external definition. Emitting one may
    /// leave further such functions undefined.
    pub fn emit_inline_functions(&mut self, undefined: impl IntoIterator<Item = String>) -> bool {
        let declarations: String = (undefined.into_iter())
            .filter(|name| self.settled.insert(name.clone()))
            .filter_map(|name| self.program.external_declaration(&name))
            .collect();

        if !declarations.is_empty() {
            self.text.to_mut().extend(declarations.bytes());
        }
        !declarations.is_empty()
    }
}

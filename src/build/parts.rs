//! Compiles the parts of a large program at the same time, into the object file of the whole.
//!
//! `instrument/src/rewrite/parts.rs` divides the program, and says why nothing changes by that.

use instrument::Division;
use model::error::Result;
use model::support::parallel::join;

use super::assembly;
use super::compiler::Compiler;

/// A way to compile a program in parts.
pub struct Parts<'a> {
    /// Divides the program, if that is safe and pays. A program that is in the cache is not divided.
    pub divide: &'a dyn Fn() -> Option<Division>,
    /// This is called once the build needs only one core.
    pub release_cores: &'a dyn Fn(),
}

impl Parts<'_> {
    /// Makes `program.o` of the parts, and returns whether it has. If not, the program must be
    /// compiled whole, which also gives the right message for any error in it.
    pub fn compile(&self, compiler: &Compiler, flags: &[String]) -> Result<bool> {
        let Some(division) = (self.divide)() else {
            (self.release_cores)();
            return Ok(false);
        };

        let texts: Result<Option<Vec<String>>> = std::thread::scope(|scope| {
            let compile = |(part, text)| scope.spawn(move || compiler.translate(part, text, flags));
            let texts = division.texts.iter().map(Vec::as_slice);
            let threads: Vec<_> = texts.enumerate().map(compile).collect();
            threads.into_iter().map(join).collect()
        });
        (self.release_cores)();

        let cause = match texts?.map(|texts| assembly::join(&texts, &division.moved)) {
            Some(Ok(joined)) if compiler.assemble(&joined)?.success() => {
                log::debug!("compiled in {} parts", division.texts.len());
                return Ok(true);
            }
            Some(Ok(_)) => "the assembler has failed".to_owned(),
            Some(Err(mismatch)) => mismatch.to_string(),
            None => "a part has failed".to_owned(),
        };
        log::debug!("compiling the whole after all: {cause}");
        Ok(false)
    }
}

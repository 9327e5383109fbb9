//! The compiler's command lines, and its failures put in the user's terms.

use std::process::Command;

use super::Backend;
use super::tool::{CLANG_FORMAT, Outcome, Workshop};
use crate::error::{Context, Error, Result};
use crate::task::{DataModel, Task};
use crate::{files, text};

/// TestCov's style.
const FORMAT_STYLE: &str = "--style={BasedOnStyle: Google, IndentWidth: 4, BreakBeforeBraces: Custom, \
    BraceWrapping: {AfterFunction: true, AfterControlStatement: true, AfterStruct: true, \
    AfterUnion: true, AfterEnum: true, BeforeElse: true}}";

/// Signs, in a compiler's or linker's words, that the machine is at fault and not the program.
const MISSING_LIBRARY: [&str; 10] = [
    "bits/libc-header-start.h",
    "bits/wordsize.h",
    "gnu/stubs-32.h",
    "asm/errno.h",
    "sys/cdefs.h",
    "Scrt1.o",
    "crti.o",
    "crtbeginS.o",
    "-lgcc",
    "cannot find -lc",
];

/// One compiler, for one task.
pub struct Compiler<'a> {
    pub backend: Backend,
    pub task: &'a Task,
    pub workshop: &'a Workshop<'a>,
}

/// TestCov's flags: no optimisation, no `-fwrapv`, x87 on 32 bits. Warnings are off, including those
/// that newer compilers make errors, such as implicit declarations.
pub fn flags(backend: Backend, model: DataModel) -> Vec<String> {
    let lenient: &[&str] = match backend.is_clang() {
        true => &[
            "-Wno-everything",
            "-fbracket-depth=4096",
            "-fno-crash-diagnostics",
        ],
        false => &["-fpermissive"],
    };
    let common = ["-std=gnu11", "-O0", "-fPIE", "-w", "-D__alias__(x)="];
    common
        .iter()
        .chain(lenient)
        .map(|&flag| flag.to_owned())
        .chain([format!("-m{}", model.bits())])
        .collect()
}

/// The first lines of a tool's messages.
pub fn excerpt(messages: &str) -> String {
    let lines = messages
        .lines()
        .filter(|line| !line.contains("-fpermissive' is valid"));
    lines
        .take(24)
        .map(|line| text::shortened(line, 400))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Runs `clang-format` on a copy of the program.
pub fn format(task: &Task, workshop: &Workshop) -> Result<Vec<u8>> {
    let mut command = CLANG_FORMAT.command()?;
    command
        .arg(FORMAT_STYLE)
        .arg(workshop.write("unformatted.c", &task.source)?);
    match workshop.capture(command)? {
        (outcome, formatted) if outcome.success() => Ok(formatted),
        (failed, _) => Err(Error::input(
            &task.program,
            format!("clang-format failed:\n{}", excerpt(&failed.messages)),
        )),
    }
}

impl Compiler<'_> {
    pub fn command(&self) -> Result<Command> {
        let mut command = self.backend.compiler().command()?;
        command.args(flags(self.backend, self.task.model()));
        Ok(command)
    }

    /// A command for the user's own text. It runs in the program's folder, where the compiler finds
    /// the file that the text names and quotes its lines.
    fn on_source(&self, text: &[u8], action: &str) -> Result<Command> {
        let mut command = self.command()?;
        command.current_dir(files::folder_of(&self.task.program));
        let input = std::fs::File::open(self.workshop.write("source.c", text)?)
            .doing("read a temporary file")?;
        command.args([action, "-x", "c", "-"]).stdin(input);
        Ok(command)
    }

    pub fn preprocess(&self, text: &[u8]) -> Result<Vec<u8>> {
        match self.workshop.capture(self.on_source(text, "-E")?)? {
            (outcome, output) if outcome.success() => Ok(output),
            (failed, _) => Err(self.failure("preprocess", &failed)),
        }
    }

    /// Fails with the compiler's own words if the untouched text is not valid C.
    pub fn check_syntax(&self, text: &[u8]) -> Result<()> {
        let outcome = self.workshop.run(self.on_source(text, "-fsyntax-only")?)?;
        if outcome.success() {
            Ok(())
        } else {
            Err(self.failure("compile", &outcome))
        }
    }

    /// Compiles preprocessed text. It is read as C, or `-D` would be ignored; macros that are
    /// ordinary names by now must not be expanded a second time.
    pub fn compile(&self, text: &[u8], extra_flags: &[String]) -> Result<Outcome> {
        let mut command = self.command()?;
        command
            .args(extra_flags)
            .args(["-Ulinux", "-Uunix", "-Ui386", "-pipe", "-c", "-x", "c"]);
        command
            .arg(self.workshop.write("probed.c", text)?)
            .arg("-o")
            .arg(self.workshop.path("program.o"));
        self.workshop.run(command)
    }

    pub fn failure(&self, step: &str, outcome: &Outcome) -> Error {
        let (compiler, words) = (self.backend.compiler().name, excerpt(&outcome.messages));
        let says = |signs: &[&str]| {
            let complaints = outcome.messages.lines().filter(|line| {
                ["No such file", "not found", "cannot find", "cannot open"]
                    .iter()
                    .any(|sign| line.contains(sign))
            });
            complaints
                .into_iter()
                .any(|line| signs.iter().any(|sign| line.contains(sign)))
        };
        let package = if says(&["libclang_rt", "libasan", "libubsan", "-lasan", "-lubsan"]) {
            Some(if self.backend.is_clang() {
                "libclang-rt-dev"
            } else {
                "gcc-multilib"
            })
        } else {
            says(&MISSING_LIBRARY).then_some(if self.task.model() == DataModel::Ilp32 {
                "gcc-multilib"
            } else {
                "libc6-dev"
            })
        };
        match package {
            Some(package) => Error::Tool(format!(
                "{compiler} lacks a library for {}-bit programs (on Debian or Ubuntu: apt install {package}):\n{words}",
                self.task.model().bits()
            )),
            None => Error::input(
                &self.task.program,
                format!("{compiler} cannot {step} it:\n{words}"),
            ),
        }
    }
}

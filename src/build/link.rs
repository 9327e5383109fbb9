//! Links a compiled program with the harness, and with stand-ins for what nothing defines.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use instrument::{Criterion, Program};
use serde::{Deserialize, Serialize};

use super::compiler::Compiler;
use super::object::{Object, Reference};
use super::purpose::Purpose;
use super::{diagnostics, readable};
use crate::process::Finished;
use crate::support::error::Result;
use crate::support::files;
use crate::task::DataModel;

/// The program's own calls of these go through the harness, which marks how a test ends.
const WRAPPED: [&str; 5] = [
    "main",
    "abort",
    "__assert_fail",
    "__assert_perror_fail",
    "__assert",
];

/// The object file of the harness, which `build.rs` has compiled.
pub fn harness(model: DataModel) -> &'static [u8] {
    match model {
        DataModel::Ilp32 => include_bytes!(concat!(env!("OUT_DIR"), "/harness32.o")),
        DataModel::Lp64 => include_bytes!(concat!(env!("OUT_DIR"), "/harness64.o")),
    }
}

/// A symbol that neither the program, the harness nor the C library defines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undefined {
    pub name: String,
    pub is_function: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_thread_local: bool,
}

/// The size that each undefined variable gets. Its true size is unknown, and a large one costs only
/// address space, so the variables share 64 MiB of that.
pub fn variable_bytes(undefined: &[Undefined]) -> usize {
    let variables = undefined
        .iter()
        .filter(|symbol| !symbol.is_function)
        .count();
    ((64 << 20) / variables.max(1)).clamp(1 << 16, 1 << 24) & !0xfff
}

/// Assembly that defines each undefined symbol. A function tells the harness its number.
fn stubs(undefined: &[Undefined], criterion: &Criterion, model: DataModel) -> String {
    // The registers of the first two arguments.
    let [first, second] = match model {
        DataModel::Lp64 => ["edi", "esi"],
        DataModel::Ilp32 => ["eax", "edx"],
    };

    let mut text = String::from(".section .note.GNU-stack, \"\", @progbits\n");
    for (number, symbol) in undefined.iter().enumerate() {
        let name = format!("\"{}\"", symbol.name);
        let is_error = u8::from(symbol.name == criterion.error_function());

        let (section, body) = if symbol.name == "__VERIFIER_error" {
            // The withdrawn function meant abort.
            (".text", "jmp __wrap_abort".to_owned())
        } else if symbol.is_function {
            (
                ".text",
                format!(
                    "movl ${number}, %{first}\nmovl ${is_error}, %{second}\njmp __suitecov_undefined"
                ),
            )
        } else if symbol.is_thread_local {
            (".section .tbss, \"awT\", @nobits", ".zero 4096".to_owned())
        } else {
            (".bss", format!(".zero {}", variable_bytes(undefined)))
        };

        let _ = write!(
            text,
            "{section}\n.balign 64\n.globl {name}\n{name}:\n{body}\n"
        );
    }
    text
}

/// Links one object file.
pub struct Linker<'a> {
    pub compiler: &'a Compiler<'a>,
    pub program: &'a Program,
    pub object: &'a Object,
    pub criterion: &'a Criterion,
    pub purpose: Purpose,
}

impl Linker<'_> {
    /// Writes `program` in the compiler's folder, and returns what had to be made up.
    pub fn link(&self) -> Result<Vec<Undefined>> {
        let model = self.compiler.task.model();
        self.compiler.folder.write("harness.o", harness(model))?;

        // lld names only twenty undefined symbols at a time, so there may be many rounds.
        let mut undefined: Vec<Undefined> = Vec::new();
        loop {
            let finished = self.attempt(&undefined)?;
            if finished.success() {
                return Ok(undefined);
            }

            let mut missing = diagnostics::undefined_names(&finished.stderr);
            for known in &undefined {
                missing.remove(known.name.as_str());
            }
            let references = self.object.undefined.iter();
            let new: Vec<Undefined> = references
                .filter(|symbol| missing.contains(symbol.name.as_str()))
                .map(|symbol| self.classify(symbol))
                .collect();
            if new.is_empty() {
                return Err(self.compiler.failure("link", &finished));
            }

            undefined.extend(new);
            undefined.sort_by(|a, b| a.name.cmp(&b.name));
        }
    }

    fn classify(&self, symbol: &Reference) -> Undefined {
        let declared_so = self
            .program
            .declaration(&symbol.name)
            .is_some_and(|(found, _)| found.is_function);
        Undefined {
            name: symbol.name.clone(),
            is_function: symbol.is_called || declared_so,
            is_thread_local: symbol.is_thread_local,
        }
    }

    /// Runs the linker once, with stand-ins for the symbols that are known to be undefined.
    fn attempt(&self, undefined: &[Undefined]) -> Result<Finished> {
        let (compiler, model) = (self.compiler, self.compiler.task.model());

        // Sanitizers need the runtime libraries of the compiler that made the object.
        let mut command = match self.purpose {
            purpose if purpose.has_sanitizers() => {
                let mut command = compiler.tool().command()?;
                command.args(self.purpose.flags());
                command
            }
            _ => compiler.toolchain.link_driver(compiler.backend).command()?,
        };
        command.current_dir(compiler.folder.root());
        command.arg(format!("-m{}", model.bits()));

        // Binding every symbol in the fork server saves each test from doing it.
        command.args(["-Wl,-z,now,--as-needed", "-o", "program"]);
        command.args(self.layout_flags());

        // The harness goes first: its initialiser must, and overflows run away from its data.
        command.args(["harness.o", "program.o"]);
        if !undefined.is_empty() {
            compiler
                .folder
                .write("stubs.s", stubs(undefined, self.criterion, model))?;
            command.arg("stubs.s");
        }

        command.args(WRAPPED.map(|name| format!("-Wl,--wrap={name}")));

        if let Criterion::Call(name) = self.criterion
            && self.object.reference(name).is_some()
        {
            command.arg(format!(
                "-Wl,--wrap={name},--defsym=__wrap_{name}=__suitecov_error"
            ));
        }

        command.args(self.libraries());
        if let Some(folder) = self.library_folder() {
            command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
        }
        self.compiler.run(command)
    }

    /// The flags that say where the program may lie in memory, and what it may do there.
    fn layout_flags(&self) -> Vec<&'static str> {
        // Inline assembly may hold absolute addresses, which the loader then writes into the code.
        let mut flags = vec!["-Wl,-z,notext"];
        flags.push(if self.object.has_short_addresses {
            "-no-pie"
        } else {
            "-pie"
        });

        if self.object.executes_stack {
            flags.push("-Wl,-z,execstack");
        }
        flags
    }

    /// Where a compiler that is not the system's keeps libatomic and its sanitizers. The loader
    /// does not look there by itself.
    fn library_folder(&self) -> Option<PathBuf> {
        let compiler = files::resolved(self.compiler.tool().path().ok()?);
        let prefix = readable::prefix_of(&compiler)?;
        let folder = prefix.join(format!("lib{}", self.compiler.task.model().bits()));

        let is_system = prefix == Path::new("/usr") || prefix == Path::new("/");
        (!is_system && folder.is_dir()).then_some(folder)
    }

    fn libraries(&self) -> Vec<&'static str> {
        let mut libraries = vec!["-lm"];
        let uses = |prefix: &str| {
            self.object
                .undefined
                .iter()
                .any(|symbol| symbol.name.starts_with(prefix))
        };

        if uses("pthread_create") {
            libraries.push("-pthread");
        }
        if uses("__atomic_") {
            libraries.push("-latomic");
        }
        libraries
    }
}

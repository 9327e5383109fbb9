//! Links a compiled program with the harness, and with stand-ins for what nothing defines.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use instrument::{Criterion, Program};
use model::error::Result;
use model::report::Undefined;
use model::support::files;
use model::task::DataModel;
use sandbox::process::Finished;
use sandbox::process::tool::Tool;

use super::compiler::Compiler;
use super::diagnostics;
use super::direct_link::{self, DirectLink};
use super::imports::{Imports, Mentions};
use super::object::{Object, SymbolReference};
use super::purpose::Purpose;
use super::readable;
use super::shortcuts;

/// The program's own calls of these go through the harness, which marks how a test ends.
const WRAPPED: [&str; 5] = [
    "main",
    "abort",
    "__assert_fail",
    "__assert_perror_fail",
    "__assert",
];

/// The harness goes first: its initialiser must, and overflows run away from its data.
const OBJECTS: [&str; 2] = ["harness.o", "program.o"];

/// The object file of the harness, which `build.rs` has compiled.
pub fn harness(model: DataModel) -> &'static [u8] {
    match model {
        DataModel::Ilp32 => include_bytes!(concat!(env!("OUT_DIR"), "/harness32.o")),
        DataModel::Lp64 => include_bytes!(concat!(env!("OUT_DIR"), "/harness64.o")),
    }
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
            let arguments = format!("movl ${number}, %{first}\nmovl ${is_error}, %{second}");
            (".text", arguments + "\njmp __suitecov_undefined")
        } else if symbol.is_thread_local {
            (".section .tbss, \"awT\", @nobits", ".zero 4096".to_owned())
        } else {
            (".bss", format!(".zero {}", variable_bytes(undefined)))
        };

        text += &format!("{section}\n.balign 64\n.globl {name}\n{name}:\n{body}\n");
    }
    text
}

/// Links one object file.
pub struct Linker<'a> {
    pub compiler: &'a Compiler<'a>,
    pub program: &'a Program,
    pub mentions: Mentions,
    pub object: &'a Object,
    pub criterion: &'a Criterion,
    pub purpose: Purpose,
}

impl Linker<'_> {
    /// Writes `program` in the compiler's folder, and returns what had to be made up. That
    /// includes the symbols that are `known` to be undefined.
    pub fn link(&self, known: &[Undefined]) -> Result<Vec<Undefined>> {
        let model = self.compiler.task.model();
        self.compiler.folder.write("harness.o", harness(model))?;

        let mut undefined = known.to_vec();
        if let Some(direct) = self.direct_link() {
            let attempt = |undefined: &[Undefined]| self.attempt_directly(direct, undefined);
            if self.repeat(&mut undefined, attempt)?.success() {
                return Ok(undefined);
            }
        }

        // The driver has the last word on a link that fails.
        let finished = self.repeat(&mut undefined, |undefined| self.attempt(undefined))?;
        self.compiler.check("link", &finished)?;
        Ok(undefined)
    }

    /// Links until that succeeds or finds no more undefined symbols. lld names only twenty at a
    /// time, so there may be many rounds.
    fn repeat(
        &self,
        undefined: &mut Vec<Undefined>,
        attempt: impl Fn(&[Undefined]) -> Result<Finished>,
    ) -> Result<Finished> {
        loop {
            let finished = attempt(undefined)?;
            if finished.success() {
                return Ok(finished);
            }

            let mut missing = diagnostics::undefined_names(&finished.stderr);
            for known in undefined.iter() {
                missing.remove(known.name.as_str());
            }
            let references = self.object.undefined.iter();
            let new: Vec<Undefined> = references
                .filter(|symbol| missing.contains(symbol.name.as_str()))
                .map(|symbol| self.classify(symbol))
                .collect();
            if new.is_empty() {
                return Ok(finished);
            }

            undefined.extend(new);
            undefined.sort_by(|a, b| a.name.cmp(&b.name));
        }
    }

    fn classify(&self, symbol: &SymbolReference) -> Undefined {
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

    /// The compiler that links. Sanitizers need the runtime libraries of the one that made the object.
    fn driver(&self) -> &Tool {
        match self.purpose {
            purpose if purpose.has_sanitizers() => self.compiler.tool(),
            _ => self.compiler.toolchain.link_driver(self.compiler.backend),
        }
    }

    fn driver_command(&self) -> Result<Command> {
        let mut command = self.driver().command()?;
        command.current_dir(self.compiler.folder.root());
        command.arg(format!("-m{}", self.compiler.task.model().bits()));
        Ok(command)
    }

    /// The way to link without the driver, if this is an ordinary link by an ordinary toolchain.
    fn direct_link(&self) -> Option<&DirectLink> {
        let (toolchain, model) = (self.compiler.toolchain, self.compiler.task.model());
        let is_ordinary = self.driver_flags().is_empty() && toolchain.linker.path().is_ok();
        if !is_ordinary
            || !shortcuts::is_taken("direct-link")
            || !toolchain.is_gcc_itself(self.driver())
        {
            return None;
        }

        let ask = || {
            let mut command = self.driver_command().ok()?;
            command.args(direct_link::question());
            let answer = self.compiler.run(command).ok()?;

            let mut own_names = Object::read(harness(model)).ok()?.globals;
            own_names.extend(WRAPPED.map(str::to_owned));
            DirectLink::new(&diagnostics::plan(&answer.stderr), model, own_names)
        };
        toolchain.direct_links[model as usize]
            .get_or_init(ask)
            .as_ref()
    }

    /// Runs the linker itself once, with stand-ins for the symbols that are known to be undefined.
    fn attempt_directly(&self, direct: &DirectLink, undefined: &[Undefined]) -> Result<Finished> {
        let folder = &self.compiler.folder;
        let mut inputs = self.linker_flags();
        inputs.extend(OBJECTS.map(OsString::from));

        if let Some(stubs) = self.write_stubs(undefined)? {
            let mut command = self.driver_command()?;
            command.args(["-c", stubs]);
            let assembled = self.compiler.run(command)?;
            if !assembled.success() {
                return Ok(assembled);
            }
            inputs.push(Path::new(stubs).with_extension("o").into());
        }

        let mut command = self.compiler.toolchain.linker.command()?;
        command.current_dir(folder.root());
        command.args(direct.prepare(folder, self.object, &inputs)?);
        self.compiler.run(command)
    }

    /// Links once through the driver, with stand-ins for the symbols that are known to be undefined.
    fn attempt(&self, undefined: &[Undefined]) -> Result<Finished> {
        let mut command = self.driver_command()?;
        for flag in self.linker_flags() {
            command.arg("-Xlinker").arg(flag);
        }
        if !self.object.has_short_addresses {
            command.arg("-pie");
        }

        command.args(["-o", "program"]).args(OBJECTS);
        command.args(self.write_stubs(undefined)?);
        command.arg("-lm").args(self.driver_flags());
        self.compiler.run(command)
    }

    /// Writes the stand-ins, if there are any, and returns the name of their file.
    fn write_stubs(&self, undefined: &[Undefined]) -> Result<Option<&'static str>> {
        const NAME: &str = "stubs.s";
        if undefined.is_empty() {
            return Ok(None);
        }

        let text = stubs(undefined, self.criterion, self.compiler.task.model());
        self.compiler.folder.write(NAME, text)?;
        Ok(Some(NAME))
    }

    /// The flags that go to the linker as they are.
    fn linker_flags(&self) -> Vec<OsString> {
        // Binding every symbol in the fork server saves each test from doing it. Inline assembly may
        // hold absolute addresses, which the loader then writes into the code.
        let mut flags = Vec::from(["-z", "now", "--as-needed", "-z", "notext"].map(OsString::from));
        if self.object.executes_stack {
            flags.extend(["-z", "execstack"].map(OsString::from));
        }

        let imports = Imports {
            names: &self.object.undefined_names(),
            mentions: self.mentions,
        };
        let wrapped = WRAPPED.into_iter().chain(imports.replaced(self.purpose));
        flags.extend(wrapped.map(|name| format!("--wrap={name}").into()));
        if let Criterion::Call(name) = self.criterion
            && self.object.reference(name).is_some()
        {
            flags.push(format!("--wrap={name}").into());
            flags.push(format!("--defsym=__wrap_{name}=__suitecov_error").into());
        }

        if let Some(folder) = self.library_folder() {
            flags.extend(["-rpath".into(), folder.into()]);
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

    /// The flags for which the driver chooses other files than for an ordinary link.
    fn driver_flags(&self) -> Vec<&'static str> {
        let names = self.object.undefined_names();
        let uses = |prefix: &str| names.iter().any(|name| name.starts_with(prefix));

        let mut flags = Vec::new();
        if self.purpose.has_sanitizers() {
            flags.extend(self.purpose.flags());
        }
        if self.object.has_short_addresses {
            flags.push("-no-pie");
        }
        if uses("pthread_create") {
            flags.push("-pthread");
        }
        if uses("__atomic_") {
            flags.push("-latomic");
        }
        flags
    }
}

//! The compiler's command lines, and its failures put in the user's terms.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use model::backend::Backend;
use model::error::{Blame, Error, Result};
use model::stop::Stop;
use model::support::files::{self, WorkFolder};
use model::support::text;
use model::task::{DataModel, Task};
use sandbox::process::tool::Tool;
use sandbox::process::{self, ChildEnding, Finished};
use sandbox::{self, Mmap, Readable};

use super::diagnostics::{self, MissingLibrary};
use super::{Access, Toolchain, readable};

/// The style that TestCov gives `clang-format`.
const FORMAT_STYLE: &str = "--style={BasedOnStyle: Google, IndentWidth: 4, BreakBeforeBraces: Custom, \
    BraceWrapping: {AfterFunction: true, AfterControlStatement: true, AfterStruct: true, \
    AfterUnion: true, AfterEnum: true, BeforeElse: true}}";

/// What a message says of a compiler that is confined.
const BOUNDS: &str = "may read only the toolchain, the task's folder, headers within its repository \
    and the folders that -I names";

/// Whether a text has a directive with which the assembler reads a file.
pub fn may_assemble_files(text: &[u8]) -> bool {
    let mentions = |directive: &str| memchr::memmem::find(text, directive.as_bytes()).is_some();
    mentions(".incbin") || mentions(".include")
}

/// One compiler, for one task.
pub struct Compiler<'a> {
    pub backend: Backend,
    pub task: &'a Task,
    pub toolchain: &'a Toolchain,
    /// The only place that the compiler can write to.
    pub folder: WorkFolder,
    stop: &'a Stop,
}

/// The flags of every compilation, which are TestCov's: no optimisation, no `-fwrapv`, x87 on 32
/// bits. Warnings are off, including those that newer compilers make errors, such as implicit
/// declarations.
pub fn flags(backend: Backend, model: DataModel) -> Vec<String> {
    let mut flags = vec!["-std=gnu11", "-O0", "-fPIE", "-w", "-D__alias__(x)="];
    if backend.is_clang() {
        flags.extend([
            "-Wno-everything",
            "-fbracket-depth=4096",
            "-fno-crash-diagnostics",
            // A store through a null pointer must crash even where probes have dead code dropped.
            "-fno-delete-null-pointer-checks",
        ]);
    } else {
        flags.push("-fpermissive");
    }

    let bits = format!("-m{}", model.bits());
    flags.push(&bits);
    flags.into_iter().map(str::to_owned).collect()
}

/// The messages of a tool that failed. If it did not exit by itself, the cause comes first.
fn explain(finished: &Finished) -> String {
    let words = diagnostics::excerpt(&finished.stderr);

    let ending = match (finished.ending, Toolchain::limits()) {
        (ChildEnding::Exited(_), _) => return words,
        (ChildEnding::TimedOut, Ok(limits)) => {
            let seconds = limits.time.as_secs_f64();
            format!("it ran past the limit of {seconds} s (SUITECOV_COMPILE_TIMEOUT)")
        }
        (ChildEnding::OutOfMemory, Ok(limits)) => {
            let mebibytes = limits.memory_bytes >> 20;
            format!("it ran past the limit of {mebibytes} MiB (SUITECOV_COMPILE_MEMLIMIT)")
        }
        (ending, _) => ending.to_string(),
    };
    format!("{ending}\n{words}").trim_end().to_owned()
}

impl<'a> Compiler<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        backend: Backend,
        task: &'a Task,
        stop: &'a Stop,
    ) -> Result<Self> {
        Ok(Compiler {
            backend,
            task,
            toolchain,
            folder: WorkFolder::new()?,
            stop,
        })
    }

    pub fn tool(&self) -> &'a Tool {
        self.toolchain.compiler(self.backend)
    }

    /// Runs any tool of the toolchain in the sandbox. A failure that the machine caused is an
    /// error, so a tool that is returned as failed has failed because of its input.
    pub fn run(&self, mut command: Command) -> Result<Finished> {
        let name = Path::new(command.get_program()).display().to_string();
        self.confine(&mut command, &[])?;

        let mut finished = process::run(command, Toolchain::limits()?, self.stop)?;
        if let Some(fault) = diagnostics::machine_fault(&finished) {
            let fault = text::shortened(&fault, 400);
            return Err(Error::Tool(format!("{name} could not finish: {fault}")));
        }

        let has_failed = matches!(
            finished.ending,
            ChildEnding::Exited(1..) | ChildEnding::Signalled(_)
        );
        if has_failed && diagnostics::is_out_of_memory(&finished.stderr) {
            finished.ending = ChildEnding::OutOfMemory;
        }
        Ok(finished)
    }

    /// Runs an analyser in the same sandbox, with a time of its own. `own_files` are what it must
    /// read besides the toolchain.
    pub fn run_analyser(
        &self,
        mut command: Command,
        time: Duration,
        own_files: &[PathBuf],
    ) -> Result<Finished> {
        self.confine(&mut command, own_files)?;

        let limits = process::ChildLimits {
            time,
            ..Toolchain::limits()?
        };
        process::run(command, limits, self.stop)
    }

    fn confine(&self, command: &mut Command, own_files: &[PathBuf]) -> Result<()> {
        command.env("TMPDIR", self.folder.root());
        let readable = match self.toolchain.access {
            Access::Everything => return Ok(()),
            _ if self.toolchain.must_check_reading() => Readable::Everything,
            _ => Readable::Only([&self.toolchain.readable(self.task), own_files].concat()),
        };
        readable::confine(command, &self.folder, &readable)
    }

    fn capture(&self, command: Command) -> Result<(Finished, Vec<u8>)> {
        process::capture(command, |command| self.run(command))
    }

    /// Runs `clang-format` on a copy of the program.
    pub fn format(&self) -> Result<Vec<u8>> {
        let mut command = self.toolchain.formatter.command()?;
        let copy = self.folder.write("unformatted.c", &self.task.source)?;
        command.arg(FORMAT_STYLE).arg(copy);

        let (finished, formatted) = self.capture(command)?;
        if !finished.success() {
            let cause = format!("clang-format failed:\n{}", explain(&finished));
            return Err(Error::input(&self.task.program, cause));
        }
        Ok(formatted)
    }

    /// The compiler's command, with the flags of every compilation.
    pub fn command(&self) -> Result<Command> {
        let mut command = self.tool().command()?;
        command.args(flags(self.backend, self.task.model()));

        // gcc would quote any file that a `#line` names.
        if self.toolchain.must_check_reading() && !self.backend.is_clang() {
            command.arg("-fno-diagnostics-show-caret");
        }
        Ok(command)
    }

    /// A command for the user's own text. It runs in the program's folder, where the compiler finds
    /// the file that the text names and quotes its lines.
    fn on_source(&self, text: &[u8], action: &str) -> Result<Command> {
        let mut command = self.command()?;
        let copy = self.folder.write("source.c", text)?;
        let input = File::open(copy).doing("read a temporary file")?;

        command.current_dir(files::folder_of(&self.task.program));
        self.toolchain.preprocessing.apply(&mut command);
        command.args([action, "-x", "c", "-"]).stdin(input);
        Ok(command)
    }

    /// The resolved headers that the compiler reads for a text, or looks for in vain, by its own
    /// list. They are `None` if it stopped before it had listed any.
    pub fn headers(&self, text: &[u8]) -> Result<Option<Vec<PathBuf>>> {
        let mut command = self.on_source(text, "-M")?;
        command.args(["-MG", "-MT", "program"]);
        let (_, rule) = self.capture(command)?;

        let folder = files::folder_of(&self.task.program);
        let resolved = |name: String| files::resolved(&folder.join(name));
        let names = diagnostics::prerequisites(&String::from_utf8_lossy(&rule));
        Ok(names.map(|names| names.into_iter().map(resolved).collect()))
    }

    /// Where the kernel cannot confine the compiler, fails if it would read a file that it must not.
    fn check_headers(&self, text: &[u8]) -> Result<()> {
        if !self.toolchain.must_check_reading() {
            return Ok(());
        }
        let Some(headers) = self.headers(text)? else {
            let cause = "cannot be preprocessed; run the compiler yourself to see why, \
                         as it might quote any file on this machine without Landlock";
            return Err(Error::input(&self.task.program, cause));
        };

        let readable = self.toolchain.readable(self.task);
        let is_readable = |header: &Path| readable.iter().any(|own| header.starts_with(own));
        let is_forbidden = |header: &&PathBuf| header.exists() && !is_readable(header);
        match headers.iter().find(is_forbidden) {
            Some(header) => Err(self.trespass(&format!("includes {}", header.display()))),
            None => Ok(()),
        }
    }

    /// Fails if the assembler may read any file for a text, as it cannot list the files that it reads.
    pub fn check_assembly(&self, text: &[u8]) -> Result<()> {
        // A directive may be split over several strings.
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || b"\"\\".contains(byte);
        let mut joined = text.to_ascii_lowercase();
        joined.retain(|byte| !is_filler(byte));

        if memchr::memmem::find(text, b"asm").is_some() && may_assemble_files(&joined) {
            let deed = "has assembly that reads a file, which only Landlock could check";
            return Err(self.trespass(deed));
        }
        Ok(())
    }

    fn trespass(&self, deed: &str) -> Error {
        let deed = text::quoted(deed);
        Error::input(&self.task.program, format!("{deed}; a compiler {BOUNDS}"))
    }

    pub fn preprocess(&self, text: &[u8]) -> Result<Vec<u8>> {
        self.check_headers(text)?;
        let (finished, output) = self.capture(self.on_source(text, "-E")?)?;
        self.check("preprocess", &finished)?;
        Ok(output)
    }

    /// Fails with the compiler's own words if the untouched text is not valid C.
    pub fn check_syntax(&self, text: &[u8]) -> Result<()> {
        self.check_headers(text)?;
        let finished = self.run(self.on_source(text, "-fsyntax-only")?)?;
        self.check("compile", &finished)
    }

    /// A command for preprocessed text, which goes into the file `name`. It is read as C, or `-D`
    /// would be ignored; macros that are ordinary names by now must not be expanded a second time.
    fn on_preprocessed(&self, name: &str, text: &[u8], extra_flags: &[String]) -> Result<Command> {
        let mut command = self.command()?;
        command.args(extra_flags);
        command.args(["-Ulinux", "-Uunix", "-Ui386", "-pipe", "-x", "c"]);
        command.arg(self.folder.write(name, text)?);
        Ok(command)
    }

    /// Compiles preprocessed text to `program.o`.
    pub fn compile(&self, text: &[u8], extra_flags: &[String]) -> Result<Finished> {
        self.make_object(self.on_preprocessed("probed.c", text, extra_flags)?)
    }

    /// Opens a file that a tool has written, and maps it, as a program's data can be very large.
    pub fn output(&self, name: &str) -> Result<(File, Mmap)> {
        let file = File::open(self.folder.path(name)).doing("read the compiler's output")?;
        let bytes = sandbox::map_finished(&file).doing("read the compiler's output")?;
        Ok((file, bytes))
    }

    /// Compiles a part of a program to assembly, if that succeeds. The name of the first part's
    /// file goes into the executable, so it is that of the whole.
    pub fn translate(&self, part: usize, text: &[u8], flags: &[String]) -> Result<Option<String>> {
        let name = match part {
            0 => "probed.c".to_owned(),
            _ => format!("part-{part}.c"),
        };
        let mut command = self.on_preprocessed(&name, text, flags)?;
        command.args(["-S", "-o", "-"]);

        let (finished, assembly) = self.capture(command)?;
        Ok(String::from_utf8(assembly)
            .ok()
            .filter(|_| finished.success()))
    }

    /// Makes `program.o` of assembly.
    pub fn assemble(&self, assembly: &str) -> Result<Finished> {
        let mut command = self.command()?;
        command.arg(self.folder.write("program.s", assembly)?);
        self.make_object(command)
    }

    fn make_object(&self, mut command: Command) -> Result<Finished> {
        let object = self.folder.path("program.o");
        command.args(["-c", "-o"]).arg(object);
        self.run(command)
    }

    /// Builds a whole program with debugging information. The executable lasts as long as the folder.
    pub fn build_for_debugger(self, text: &[u8]) -> Result<(WorkFolder, PathBuf)> {
        let name = Path::new(&self.task.file_name()).with_extension("c");
        let source = self.folder.write(&name.to_string_lossy(), text)?;
        let executable = source.with_extension("out");

        let mut command = self.command()?;
        command.arg("-g").arg(&source).arg("-o").arg(&executable);
        command.args(["-lm", "-pthread"]);

        let finished = self.run(command)?;
        if !finished.success() {
            let words = explain(&finished);
            return Err(Error::Tool(format!(
                "cannot build the test for gdb:\n{words}"
            )));
        }

        // A linker in the sandbox cannot change a file's mode.
        std::fs::set_permissions(&executable, Permissions::from_mode(0o700))
            .doing("build the test for gdb")?;
        Ok((self.folder, executable))
    }

    /// Fails if a `step`, such as "compile", has failed. The error blames the machine if a library is
    /// missing, and otherwise the program.
    pub fn check(&self, step: &str, finished: &Finished) -> Result<()> {
        if finished.success() {
            return Ok(());
        }
        let (compiler, words) = (self.tool().name, explain(finished));

        if let Some(library) = diagnostics::missing_library(&finished.stderr) {
            let (bits, remedy) = (self.task.model().bits(), self.remedy_for(library));
            let cause = format!("{compiler} lacks a library for {bits}-bit programs ({remedy})");
            return Err(Error::Tool(format!("{cause}:\n{words}")));
        }

        let is_confined = self.toolchain.access != Access::Everything;
        let reason = if is_confined && diagnostics::is_denied_a_file(&finished.stderr) {
            format!(", as it {BOUNDS}")
        } else {
            String::new()
        };

        let cause = format!("{compiler} cannot {step} it{reason}:\n{words}");
        Err(Error::input(&self.task.program, cause))
    }

    /// The advice for a user whose compiler lacks a library.
    fn remedy_for(&self, library: MissingLibrary) -> String {
        if self.tool().is_pinned()
            && let Ok(path) = self.tool().path()
        {
            return format!("it is pinned to {}", path.display());
        }

        let package = match library {
            MissingLibrary::Sanitizers if self.backend.is_clang() => "libclang-rt-dev",
            MissingLibrary::C if self.task.model() == DataModel::Lp64 => "libc6-dev",
            _ => "gcc-multilib",
        };
        format!("on Debian or Ubuntu: apt install {package}")
    }
}

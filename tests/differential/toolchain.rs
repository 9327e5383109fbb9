//! Compiles and runs programs in a temporary folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::program::TESTS;

/// The name of the packed program, also in the messages of every tool.
pub const PROGRAM: &str = "packed.c";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    Clang,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Toolchain {
    pub compiler: Compiler,
    pub bits: u32,
}

impl Toolchain {
    pub const ALL: [Toolchain; 4] = [
        Toolchain::new(Compiler::Gcc, 32),
        Toolchain::new(Compiler::Clang, 64),
        Toolchain::new(Compiler::Clang, 32),
        Toolchain::new(Compiler::Gcc, 64),
    ];

    pub const fn new(compiler: Compiler, bits: u32) -> Toolchain {
        Toolchain { compiler, bits }
    }

    /// The compiler with TestCov's flags, which are the product's too.
    fn command_line(self) -> String {
        let lenient = match self.compiler {
            Compiler::Gcc => "-fpermissive",
            Compiler::Clang => {
                "-Wno-everything -fbracket-depth=4096 -ferror-limit=0 -fno-crash-diagnostics"
            }
        };
        format!("{self} -std=gnu11 -O0 -fPIE -w -pipe {lenient}")
    }
}

impl std::fmt::Display for Toolchain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = match self.compiler {
            Compiler::Gcc => "gcc",
            Compiler::Clang => "clang",
        };
        write!(f, "{name} -m{}", self.bits)
    }
}

/// For each function, the line that it printed in each test.
pub type Outputs = Vec<Vec<String>>;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Runs a program, and returns its output or, if it fails, its messages. The words of
    /// `arguments` are separated by spaces.
    pub fn run(&self, program: &Path, arguments: &str, input: Stdio) -> Result<String, String> {
        let output = Command::new(program)
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env("TMPDIR", self.0.path())
            .env("LC_ALL", "C")
            // A clang that crashes would take seconds to name its own stack frames.
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(input)
            .output()
            .unwrap_or_else(|error| panic!("{}: {error}", program.display()));

        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let name = program.file_name().unwrap().display();
        let messages = String::from_utf8_lossy(&output.stderr);
        Err(format!("{name} ended with {}:\n{messages}", output.status))
    }

    fn compile(&self, toolchain: Toolchain, arguments: &str) -> Result<String, String> {
        let line = format!("{} {arguments}", toolchain.command_line());
        let (compiler, arguments) = line.split_once(' ').unwrap();
        self.run(Path::new(compiler), arguments, Stdio::null())
    }

    pub fn preprocess(&self, toolchain: Toolchain, text: &str) -> String {
        self.write("source.c", text);
        self.compile(toolchain, "-E source.c").unwrap()
    }

    /// Builds a packed program with the support file, and runs each test on it.
    pub fn outputs(
        &self,
        toolchain: Toolchain,
        text: &str,
        flags: &str,
    ) -> Result<Outputs, String> {
        let support = format!("support{}.o", toolchain.bits);
        if !self.path(&support).exists() {
            self.write("support.c", include_str!("support.c"));
            self.compile(toolchain, &format!("-c support.c -o {support}"))
                .unwrap();
        }

        self.write(PROGRAM, text);
        let arguments = format!("{flags} {PROGRAM} {support} -latomic -o program");
        self.compile(toolchain, &arguments)?;
        self.outputs_of("program")
    }

    /// Runs an executable that reads its inputs from standard input.
    pub fn run_test(&self, executable: &str, [a, b, c]: [i32; 3]) -> Result<String, String> {
        self.write("inputs", &format!("{a}\n{b}\n{c}\n"));
        let inputs = File::open(self.path("inputs")).unwrap();
        self.run(&self.path(executable), "", inputs.into())
    }

    /// Runs each test on an executable.
    pub fn outputs_of(&self, executable: &str) -> Result<Outputs, String> {
        let mut outputs = Outputs::new();
        for inputs in TESTS {
            let printed = self.run_test(executable, inputs)?;
            for (index, line) in printed.lines().enumerate() {
                outputs.resize(outputs.len().max(index + 1), Vec::new());
                outputs[index].push(line.to_owned());
            }
        }
        Ok(outputs)
    }
}

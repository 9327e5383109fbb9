//! Runs Frama-C's Eva, and the compiler that a model needs, both confined as a build is.

use std::path::PathBuf;
use std::time::Duration;

use instrument::MODEL_ALLOCATORS;
use model::error::Result;
use model::support::files;
use model::task::DataModel;
use sandbox::process::tool::Tool;
use sandbox::process::{self, ChildEnding};

use crate::build::Compiler;

/// The name of a model's file, which its line markers repeat.
pub const MODEL_FILE: &str = "model.i";
const ADVICE: &str = "Frama-C would prove more goals unreachable \
    (on Debian or Ubuntu: apt install frama-c-base)";

/// Loading only these takes half the time. Eva needs the other two.
const PLUG_INS: [&str; 3] = [
    "-no-autoload-plugins",
    "-load-module",
    "frama-c-eva,frama-c-inout,frama-c-scope",
];
/// The options under which Eva drops a path only with an alarm, and computes as the machine does.
const SEMANTICS: [&str; 15] = [
    "-c11",
    // An overflow wraps, and Eva says where that may happen.
    "-no-warn-signed-overflow",
    "-no-warn-left-shift-negative",
    // Infinities and NaN are values like any other.
    "-warn-special-float=none",
    // A local variable holds anything until it is set, and so does padding.
    "-eva-initialized-locals",
    "-no-initialized-padding-locals",
    "-unspecified-access",
    // Nothing is known of where objects lie.
    "-eva-warn-undefined-pointer-comparison=all",
    "-eva-undefined-pointer-comparison-propagate-all",
    // Eva computes with an address that is only a number as if it could not wrap.
    "-warn-invalid-pointer",
    "-eva-alloc-returns-null",
    // Eva's own versions of the C library's functions drop paths at their preconditions.
    "-eva-no-builtins-auto",
    "-eva-no-remove-redundant-alarms",
    "-eva-warn-key=locals-escaping=inactive",
    // The following warnings are about code that has one meaning, or that raises an alarm anyway.
    "-kernel-warn-key=parser:decimal-float=inactive,CERT:MSC:37=inactive,CERT:MSC:38=inactive,\
     CERT:EXP:46=inactive,\
     annot:missing-spec=inactive,typing:incompatible-pointer-types=inactive,\
     typing:implicit-conv-void-ptr=inactive",
];
/// On Eva's scale from 0 to 11. Higher ones prove little more, and take many times as long.
const PRECISION: &str = "1";
const QUIET: [&str; 5] = [
    "-no-unicode",
    "-eva-no-print",
    "-eva-no-results",
    "-eva-no-show-progress",
    "-eva-msg-key=-initial-state,-final-states,-summary",
];

pub static FRAMA_C: Tool = Tool::new("frama-c");

/// The line that says what to install, if Frama-C is missing.
pub fn installation_advice() -> Option<&'static str> {
    FRAMA_C.path().is_err().then_some(ADVICE)
}

/// How a run of Eva or of the compiler ended.
pub enum Attempt<T> {
    /// The tool has given its output.
    Finished(T),
    /// The tool has rejected the input, with the given messages.
    Failed(String),
    /// A limit or a signal has ended it, which may not happen on a less busy machine.
    CutShort(ChildEnding),
}

/// Frama-C, for one task.
pub struct Eva<'a> {
    pub compiler: Compiler<'a>,
}

impl Eva<'_> {
    /// Has the build's compiler turn a text into assembly.
    pub fn assembly_of(&self, text: &[u8]) -> Result<Attempt<Vec<u8>>> {
        let finished = self.compiler.compile(text, &["-S".to_owned()])?;

        Ok(match finished.ending {
            ChildEnding::Exited(0) => Attempt::Finished(self.compiler.folder.read("program.o")?),
            ChildEnding::Exited(_) => Attempt::Failed(finished.stderr),
            ending => Attempt::CutShort(ending),
        })
    }

    /// Analyses a model.
    pub fn run(&self, model: &[u8], time: Duration) -> Result<Attempt<String>> {
        let folder = &self.compiler.folder;
        folder.write(MODEL_FILE, model)?;

        let machine = match self.compiler.task.model() {
            DataModel::Ilp32 => "gcc_x86_32",
            DataModel::Lp64 => "gcc_x86_64",
        };
        let mut command = FRAMA_C.command()?;
        command.current_dir(folder.root()).env("PWD", folder.root());
        command.args(PLUG_INS).args(SEMANTICS).args(QUIET);
        command.args(["-machdep", machine, "-eva-builtin", MODEL_ALLOCATORS]);
        command.args(["-eva-precision", PRECISION, "-eva", MODEL_FILE]);

        let own_files = own_files()?;
        let run = |command| self.compiler.run_analyser(command, time, &own_files);
        let (finished, output) = process::capture(command, run)?;

        let messages = String::from_utf8_lossy(&output).into_owned();
        Ok(match finished.ending {
            ChildEnding::Exited(0) => Attempt::Finished(messages),
            ending @ ChildEnding::Exited(_) => {
                Attempt::Failed(format!("{messages}\n{}\n{ending}", finished.stderr))
            }
            ending => Attempt::CutShort(ending),
        })
    }
}

/// The files and folders that Frama-C consists of.
fn own_files() -> Result<Vec<PathBuf>> {
    let program = files::resolved(FRAMA_C.path()?);
    let prefix = files::folder_of(files::folder_of(&program));

    let mut paths = ["lib", "share/frama-c"]
        .map(|folder| prefix.join(folder))
        .to_vec();
    paths.extend([program.clone(), "/etc/ocamlfind.conf".into()]);
    Ok(paths)
}

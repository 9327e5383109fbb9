//! Runs Frama-C's Eva, confined as a build is.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use instrument::MODEL_ALLOCATORS;
use model::error::Result;
use model::support::{files, text};
use model::task::DataModel;
use sandbox::process::tool::Tool;
use sandbox::process::{self, ChildEnding, Finished};

use super::eva_messages;
use super::findings::{Findings, MODEL_FILE, Setback};
use crate::build::Compiler;

/// The version for which the model and the options were made. Older ones lack some of its alarms.
const TESTED_VERSION: u32 = 25;
/// The options under which Eva drops a path only with an alarm, and computes as the machine does.
const SEMANTICS: [&str; 14] = [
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
const QUIET: [&str; 3] = [
    "-no-unicode",
    "-eva-no-results",
    "-eva-msg-key=-initial-state,-final-states,-summary",
];

pub static FRAMA_C: Tool = Tool::new("frama-c");

/// The options that depend on the version, as Frama-C's changelog has them.
fn options_of(version: u32) -> Vec<&'static str> {
    let mut options = Vec::new();

    // Loading only these takes half the time, but their names have changed since. Eva needs the other two.
    if version <= 25 {
        let plug_ins = "frama-c-eva,frama-c-inout,frama-c-scope";
        options.extend(["-no-autoload-plugins", "-load-module", plug_ins]);
    }
    if version < 27 {
        options.push("-c11");
    }
    // From 28 on, Eva says less unless it shows its progress, and the reader needs every message.
    options.push(if version < 28 {
        "-eva-no-show-progress"
    } else {
        "-eva-show-progress"
    });
    options
}

/// Has Eva analyse a model.
pub fn analyse(compiler: &Compiler, model: &[u8], time: Duration) -> Result<Findings, Setback> {
    let version = version(compiler, time)?;
    compiler.folder.write(MODEL_FILE, model)?;

    let machine = match compiler.task.model() {
        DataModel::Ilp32 => "gcc_x86_32",
        DataModel::Lp64 => "gcc_x86_64",
    };
    let analysis = [
        "-eva-builtin",
        MODEL_ALLOCATORS,
        "-eva-precision",
        PRECISION,
        "-eva",
        MODEL_FILE,
    ];
    let options = [
        &options_of(version)[..],
        &SEMANTICS,
        &QUIET,
        &["-machdep", machine],
        &analysis,
    ];
    let (finished, messages) = run(compiler, &options.concat(), time)?;

    let findings = match finished.ending {
        ChildEnding::Exited(0) => Findings::of_eva(&messages),
        ending @ ChildEnding::Exited(_) => {
            let output = format!("{messages}\n{}\n{ending}", finished.stderr);
            Err(eva_messages::cause_of_failure(&output))
        }
        ending => return Err(Setback::CutShort(ending)),
    };
    let with_doubt = |cause| match version {
        TESTED_VERSION => cause,
        _ => format!("{cause} (Frama-C {version} may not be understood; {TESTED_VERSION} is)"),
    };
    findings.map_err(with_doubt).map_err(Setback::Failed)
}

/// The major version of Frama-C, which prints a line such as `25.0-beta (Manganese)`.
fn version(compiler: &Compiler, time: Duration) -> Result<u32, Setback> {
    static PRINTED: OnceLock<String> = OnceLock::new();
    let printed = match PRINTED.get() {
        Some(printed) => printed,
        None => {
            let (finished, printed) =
                run(compiler, &["-no-autoload-plugins", "-print-version"], time)?;
            if !matches!(finished.ending, ChildEnding::Exited(_)) {
                return Err(Setback::CutShort(finished.ending));
            }
            PRINTED.get_or_init(|| printed)
        }
    };

    let major = printed
        .trim()
        .split(['.', '+', '~'])
        .next()
        .and_then(|digits| digits.parse().ok());
    match major {
        Some(major @ TESTED_VERSION..) => Ok(major),
        _ => Err(Setback::Failed(format!(
            "the version `{}` of Frama-C is not understood; suitecov needs {TESTED_VERSION} or a later one",
            text::quoted(&text::shortened(printed.trim(), 60))
        ))),
    }
}

fn run(compiler: &Compiler, options: &[&str], time: Duration) -> Result<(Finished, String)> {
    let folder = compiler.folder.root();
    let mut command = FRAMA_C.command()?;
    command.current_dir(folder).env("PWD", folder).args(options);

    let own_files = own_files()?;
    let run = |command| compiler.run_analyser(command, time, &own_files);
    let (finished, output) = process::capture(command, run)?;
    Ok((finished, String::from_utf8_lossy(&output).into_owned()))
}

/// The files and folders that Frama-C consists of.
fn own_files() -> Result<Vec<PathBuf>> {
    let program = files::resolved(FRAMA_C.path()?);
    let prefix = files::folder_of(files::folder_of(&program));

    let mut paths = ["lib", "share/frama-c"]
        .map(|folder| prefix.join(folder))
        .to_vec();
    // The program may be a wrapper of the system's Frama-C.
    paths.extend([
        program.clone(),
        "/usr/share/frama-c".into(),
        "/etc/ocamlfind.conf".into(),
    ]);
    Ok(paths)
}

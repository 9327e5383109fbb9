//! Runs an off-the-shelf tester or verifier on a residual program, and collects its tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use instrument::Criterion;
use model::backend::Backend;
use model::error::{Blame, Error, Result};
use model::isolation::Isolation;
use model::stop::Stop;
use model::suite::write::{Contents, NewTest, Provenance};
use model::suite::{Inputs, Suite};
use model::support::files::{self, WorkFolder};
use model::support::text;
use model::task::{Task, definition, property};
use sandbox::process::tool::{self, Tool};
use sandbox::process::{self, ChildEnding, ChildLimits, Finished};

use super::config::{AFL_PROGRAMS, BuiltIn, CommandLine, Tester};
use super::goals::{NamedGoals, Reducer};
use crate::build::Toolchain;
use crate::commands::witness;
use crate::engine::Machine;
use crate::output::{OutputSuite, Protected};
use crate::search::new_suite;

/// The memory that the competition allows a generator.
const MEMORY_BYTES: u64 = 15_000_000_000;
const UNREACH_CALL: &str = "CHECK( init(main()), LTL(G ! call(reach_error())) )";
/// The suite of the tests that earlier steps have found.
const KNOWN_TESTS: &str = "known.zip";
const AFL_ADAPTER: [(&str, &str); 3] = [
    ("afl.sh", include_str!("../../../harness/afl.sh")),
    ("afl.c", include_str!("../../../harness/afl.c")),
    ("inputs.def", include_str!("../../../harness/inputs.def")),
];
/// The default outputs of testers and verifiers, which some use whatever they are told.
const USUAL_OUTPUTS: [&str; 4] = [
    "test-suite",
    "test-suite.zip",
    "witness.graphml",
    "witness.yml",
];

/// One run of a tester.
pub struct TesterJob<'a> {
    pub tester: &'a Tester,
    pub goals: &'a NamedGoals<'a>,
    pub reducer: Reducer,
    pub residual: Vec<u8>,
    /// The tests so far, from which a tester may go on.
    pub known_tests: &'a [Inputs],
    pub time: Duration,
    pub seed: u64,
}

/// The result of a tester's run. One that fails may have written tests before.
pub struct Harvest {
    pub tests: Vec<Inputs>,
    pub trouble: Option<Trouble>,
    pub time: Duration,
}

/// What went wrong in a tester's run.
#[derive(thiserror::Error, Debug)]
pub enum Trouble {
    /// A file of the tester's cannot be read, for this cause.
    #[error("{0}")]
    Unreadable(String),
    #[error("stopped at its time limit")]
    TimedOut,
    /// The tester has ended with these last words.
    #[error("failed: {0}")]
    Failed(String),
    /// suitecov could not run the tester, for this cause.
    #[error("{0}")]
    NotRun(String),
}

impl<'a> TesterJob<'a> {
    /// A job for some open goals, without known tests. A verifier gets the goals annotated.
    pub fn new(
        tester: &'a Tester,
        goals: &'a NamedGoals<'a>,
        open: &[usize],
        reducer: Reducer,
        time: Duration,
        seed: u64,
    ) -> Result<Self> {
        let reducer = if tester.verifier {
            Reducer::Annotate
        } else {
            reducer
        };
        let defines = goals.built.machine.toolchain.preprocessing.as_directives();

        Ok(TesterJob {
            tester,
            goals,
            reducer,
            residual: [defines.into_bytes(), goals.reduce(reducer, open)?].concat(),
            known_tests: &[],
            time,
            seed,
        })
    }

    /// What the tester is to cover in the residual program.
    fn criterion(&self) -> Criterion {
        match self.reducer {
            Reducer::Annotate => Criterion::error(),
            _ => self.goals.built.criterion.clone(),
        }
    }

    fn residual_task(&self, program: &Path) -> Task {
        let model = self.goals.built.task.model();
        Task::from_source(program, self.residual.clone(), Some(model))
    }

    pub fn run(&self) -> Result<Harvest> {
        let execute = |command, limits| process::run(command, limits, self.goals.built.stop());
        self.run_by(execute, &mut |_| {})
    }

    /// Has `execute` run the tester's command. `note` gets the file of each test of the harvest, in order.
    pub fn run_by(
        &self,
        execute: impl FnOnce(Command, ChildLimits) -> Result<Finished>,
        note: &mut dyn FnMut(&Path),
    ) -> Result<Harvest> {
        let started = Instant::now();
        let folder = WorkFolder::new()?;
        let program = self.set_up(&folder)?;

        let command = self.command(&folder, &program);
        let finished = command.and_then(|command| execute(command, self.limits()));

        let outputs = outputs(&folder, self.tester.built_in.is_some());
        let mut tests = Vec::new();
        let mut read_error = None;
        for path in &outputs {
            match self.tests_in(path, note) {
                Ok((found, skipped)) => {
                    tests.extend(found);
                    read_error = skipped.or(read_error);
                }
                Err(error) => {
                    let name = path.strip_prefix(folder.root()).unwrap_or(path);
                    read_error = Some(format!("{}: {}", name.display(), error.seen_from(path)));
                }
            }
        }

        // A tester that finds no way to a call writes an empty suite, and exits with 1. A verifier
        // that has written a witness gives its verdict in its exit status.
        let has_written = outputs.iter().any(|path| *path != folder.path("output"));
        let has_missed_call = self.criterion().is_call() && has_written && tests.is_empty();
        let is_verdict = |ending| match ending {
            ChildEnding::Exited(1) if has_missed_call => true,
            ChildEnding::Exited(_) => self.tester.verifier && has_written,
            _ => false,
        };
        let is_afl = self.tester.built_in == Some(BuiltIn::Afl);
        let run_error = match finished {
            Ok(finished) if is_verdict(finished.ending) => None,
            Ok(finished) => trouble_of(&finished),
            Err(error) if is_afl && !self.goals.built.stop().requested() => {
                Some(Trouble::NotRun(format!(
                    "{error}; its sandbox needs Landlock and namespaces (see `suitecov doctor`)"
                )))
            }
            Err(error) => Some(Trouble::NotRun(error.to_string())),
        };

        Ok(Harvest {
            tests,
            trouble: read_error.map(Trouble::Unreadable).or(run_error),
            time: started.elapsed(),
        })
    }

    /// A tester is asked to stop a little after its time, and then has a moment to write its tests.
    fn limits(&self) -> ChildLimits {
        ChildLimits {
            time: self.time.mul_f64(1.1) + Duration::from_millis(200),
            memory_bytes: self.tester.memory_bytes.unwrap_or(MEMORY_BYTES),
            grace: Duration::from_secs(self.tester.grace.unwrap_or(1).into()),
        }
    }

    /// Fills the tester's folder, and returns the path of the residual program.
    fn set_up(&self, folder: &WorkFolder) -> Result<PathBuf> {
        let (task, criterion) = (&self.goals.built.task, self.criterion());
        let specification = if self.tester.verifier {
            UNREACH_CALL.to_owned()
        } else {
            property::specification(&criterion)
        };
        folder.write("property.prp", specification + "\n")?;
        for (name, text) in AFL_ADAPTER {
            folder.write(name, text)?;
        }
        let clang_flags = crate::build::flags(Backend::Clang, task.model());
        folder.write("clang.flags", clang_flags.join("\n"))?;
        fs::create_dir(folder.path("output")).doing("make a temporary folder")?;

        // The task's own headers keep their places relative to the program.
        let copy_of = |file: &Path| {
            folder
                .path("source")
                .join(file.strip_prefix("/").unwrap_or(file))
        };
        for header in self.goals.headers() {
            files::write(&copy_of(header), fs::read(header).about(header)?)?;
        }

        let program = copy_of(&files::resolved(&task.program));
        files::write(&program, &self.residual)?;

        let residual = self.residual_task(&program);
        let provenance = Provenance::new(&residual, &criterion);
        let new_test = |inputs| NewTest {
            inputs,
            covers_error: false,
        };
        let known: Vec<NewTest> = self.known_tests.iter().map(new_test).collect();
        let output = OutputSuite::claim(&folder.path(KNOWN_TESTS), &Protected::default())?;
        output.replace(Contents::new(&known, &provenance, None)?)?;
        Ok(program)
    }

    /// What each placeholder in a tester's command stands for.
    fn placeholders(&self, folder: &WorkFolder, program: &Path) -> Result<[(&str, String); 10]> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let suitecov = tool::suitecov()?;
        let seconds = self.time.as_secs_f64().max(0.01);

        Ok([
            ("{program}", text(program)),
            ("{output}", text(&folder.path("output"))),
            ("{property}", text(&folder.path("property.prp"))),
            ("{suite}", text(&folder.path(KNOWN_TESTS))),
            ("{seconds}", format!("{seconds:.2}")),
            ("{bits}", self.goals.built.task.model().bits().to_string()),
            ("{backend}", self.goals.built.first()?.backend.to_string()),
            ("{seed}", self.seed.to_string()),
            ("{config}", text(&self.tester.folder)),
            ("{suitecov}", text(&suitecov)),
        ])
    }

    fn command(&self, folder: &WorkFolder, program: &Path) -> Result<Command> {
        let Machine {
            isolator,
            toolchain,
            ..
        } = &*self.goals.built.machine;
        let placeholders = self.placeholders(folder, program)?;
        let fill = |template: &str, escape| fill(template, &placeholders, escape);

        let words: Vec<String> = match &self.tester.command {
            CommandLine::Shell(line) => {
                let for_shell: fn(&str) -> String =
                    |value| shlex::try_quote(value).unwrap_or_default().into();
                vec!["sh".to_owned(), "-c".to_owned(), fill(line, for_shell)]
            }
            CommandLine::Words(words) => {
                words.iter().map(|word| fill(word, str::to_owned)).collect()
            }
        };
        let Some((name, arguments)) = words.split_first() else {
            return Err(Error::usage("its command is empty".to_owned()));
        };

        // A path is relative to the file that describes the tester.
        let executable = if name.contains('/') {
            self.tester.folder.join(name)
        } else {
            name.into()
        };
        let mut command = Command::new(executable);
        command.args(arguments);
        command
            .current_dir(folder.root())
            .env("TMPDIR", folder.root())
            .stdin(Stdio::null())
            .stdout(Stdio::null());

        match self.tester.built_in {
            Some(BuiltIn::Generate | BuiltIn::Cbmc) => {
                command.arg(format!("--isolation={}", isolator.strongest));
                command.arg(format!("--require-isolation={}", isolator.weakest));
            }
            Some(BuiltIn::Afl) if isolator.strongest != Isolation::None => {
                confine(&mut command, folder, toolchain)?;
            }
            _ => {}
        }

        if self.tester.built_in != Some(BuiltIn::Afl) {
            name_pinned_compilers(&mut command, toolchain);
        }

        // The copy of the program lies in no repository, so its headers must be named.
        let preprocessing = &toolchain.preprocessing;
        preprocessing.export_folders(&folder.path("source"), &mut command);
        Ok(command)
    }

    /// The tests of a suite or of a witness that the tester wrote for the residual program, and the first
    /// test that cannot be read.
    fn tests_in(
        &self,
        path: &Path,
        note: &mut dyn FnMut(&Path),
    ) -> Result<(Vec<Inputs>, Option<String>)> {
        if !is_witness(path) {
            return tests_of_suite(path, note);
        }
        let Some(witness) = witness::load(path)? else {
            return Ok((Vec::new(), None));
        };

        // A witness speaks of the annotated program, which reads its inputs as the original does.
        let built = self.goals.built;
        let residual = self.residual_task(&built.task.program);
        let built = built.build_variant(residual, Criterion::error())?;
        let time = self.time.min(Duration::from_secs(5));

        let test = witness::follow(&witness, &built, time, self.seed)?;
        note(path);
        Ok((vec![test.inputs], None))
    }
}

fn tests_of_suite(
    path: &Path,
    note: &mut dyn FnMut(&Path),
) -> Result<(Vec<Inputs>, Option<String>)> {
    let suite = Suite::open(path)?;
    let tests = suite.scan(&Stop::default())?;
    let inputs = new_suite::inputs_of(&tests)?;

    for test in &tests.list {
        match path.is_dir() {
            true => note(&path.join(&*test.name)),
            false => note(path),
        }
    }
    // The zips and witnesses in a folder are read by themselves.
    let mut skipped = Vec::from_iter(&tests.skipped);
    skipped.retain(|file| !holds_tests(Path::new(&file.name)));

    let cause = skipped.first().map(|first| {
        let files = text::count(skipped.len(), "unreadable test");
        text::quoted(&format!("{files}, such as {}: {}", first.name, first.cause))
    });
    Ok((inputs, cause))
}

/// The paths of pinned compilers differ between machines, so they are no part of a tester's command.
fn name_pinned_compilers(command: &mut Command, toolchain: &Toolchain) {
    for (variable, backend) in [
        ("SUITECOV_GCC", Backend::Gcc),
        ("SUITECOV_CLANG", Backend::Clang),
    ] {
        let compiler = toolchain.compiler(backend);
        if let (true, Ok(path)) = (compiler.is_pinned(), compiler.path()) {
            command.env(variable, path);
        }
    }
}

/// Keeps AFL++, and so the task, to the tester's folder, the tools and the named folders of headers.
fn confine(command: &mut Command, folder: &WorkFolder, toolchain: &Toolchain) -> Result<()> {
    let mut readable = toolchain.readable_with(&AFL_PROGRAMS.map(Tool::new));
    readable.extend(std::env::var_os("AFL_PATH").map(PathBuf::from));

    // The task could write any other variable into a test.
    let kept = ["PATH", "AFL_PATH", "LD_LIBRARY_PATH", "C_INCLUDE_PATH"].into_iter();
    command.env_clear().env("TMPDIR", folder.root());
    command.envs(kept.filter_map(|name| Some((name, std::env::var_os(name)?))));

    sandbox::confine_fuzzer(command, folder.root(), &readable).doing("confine AFL++")
}

/// Replaces each placeholder in a template. A value is not looked at again, whatever it holds.
fn fill(template: &str, placeholders: &[(&str, String)], escape: fn(&str) -> String) -> String {
    let mut text = String::new();
    let mut rest = template;

    while let Some(brace) = rest.find('{') {
        text += &rest[..brace];
        rest = &rest[brace..];

        let known = placeholders.iter().find(|(name, _)| rest.starts_with(name));
        let (name, value) =
            known.map_or(("{", "{".to_owned()), |(name, value)| (name, escape(value)));
        text += &value;
        rest = &rest[name.len()..];
    }
    text + rest
}

/// What went wrong with a tester, if anything did.
fn trouble_of(finished: &Finished) -> Option<Trouble> {
    match finished.ending {
        ChildEnding::Exited(0) => None,
        ChildEnding::TimedOut => Some(Trouble::TimedOut),
        ending => {
            let last_words = finished.stderr.trim().lines().last();
            let cause = last_words.map_or(ending.to_string(), text::quoted);
            Some(Trouble::Failed(cause))
        }
    }
}

fn is_witness(file: &Path) -> bool {
    definition::is_definition(file) || file.extension() == Some("graphml".as_ref())
}

/// Whether a file has the name of a zip or of a witness.
fn holds_tests(file: &Path) -> bool {
    is_witness(file) || file.extension() == Some("zip".as_ref())
}

/// The paths that may hold a tester's tests: the usual places that exist, its output folder, and
/// the zips and witnesses in that folder.
fn outputs(folder: &WorkFolder, is_confined: bool) -> Vec<PathBuf> {
    let usual = USUAL_OUTPUTS.map(|name| folder.path(name));
    let mut found: Vec<PathBuf> = usual.into_iter().filter(|path| path.exists()).collect();
    found.push(folder.path("output"));

    let _ = files::walk(&folder.path("output"), |entry| {
        if !entry.file_type().is_dir() && holds_tests(entry.path()) {
            found.push(entry.path().to_owned());
        }
        files::Descent::Enter
    });

    // The task may have run in this folder, and left a link to a suite of the user's.
    let root = files::resolved(folder.root());
    found.retain(|path| !is_confined || files::resolved(path).starts_with(&root));
    found
}

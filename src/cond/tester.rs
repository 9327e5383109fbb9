//! Runs an off-the-spool tester or verifier on a residual program, and collects its tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use instrument::Criterion;

use super::config::{CommandLine, Tester};
use crate::engine::Engine;
use crate::harvest;
use crate::process::{self, Ending, Limits};
use crate::suite::{Inputs, Suite};
use crate::support::error::{Context, Error, Result};
use crate::support::files::WorkFolder;
use crate::support::stop::Stop;
use crate::support::{files, text};
use crate::task::{Task, definition, property};
use crate::witness::Witness;

/// What the competition allows a generator.
const MEMORY_BYTES: u64 = 15_000_000_000;
const UNREACH_CALL: &str = "CHECK( init(main()), LTL(G ! call(reach_error())) )";
const AFL_ADAPTER: [(&str, &str); 3] = [
    ("afl.sh", include_str!("../../harness/afl.sh")),
    ("afl.c", include_str!("../../harness/afl.c")),
    ("inputs.def", include_str!("../../harness/inputs.def")),
];

pub struct Job<'a> {
    pub tester: &'a Tester,
    pub task: &'a Task,
    pub residual: Vec<u8>,
    pub criterion: Criterion,
    pub time: Duration,
    pub seed: u64,
}

/// A tester that fails may have written tests before.
#[derive(Default)]
pub struct Yield {
    pub tests: Vec<Inputs>,
    pub trouble: Option<String>,
}

impl Job<'_> {
    pub fn run(&self, engine: &Engine) -> Result<Yield> {
        let folder = WorkFolder::new()?;
        let program = self.set_up(&folder)?;
        let memory_bytes = self
            .tester
            .memlimit
            .as_deref()
            .and_then(|size| text::parse_size(size).ok())
            .unwrap_or(MEMORY_BYTES);
        // It is asked to stop a little after its time, and then has a moment to write its tests.
        let limits = Limits {
            time: self.time.mul_f64(1.1) + Duration::from_millis(200),
            memory_bytes,
            grace: Duration::from_secs(self.tester.grace.unwrap_or(1).into()),
        };
        let trouble = match self
            .command(&folder, &program)
            .and_then(|command| process::run(command, limits, &engine.stop))
        {
            Ok(finished) if finished.ending == Ending::TimedOut => {
                Some("stopped at its time limit".to_owned())
            }
            Ok(finished) if finished.success() => None,
            Ok(finished) => {
                let last_words = finished.stderr.trim().lines().last();
                Some(format!(
                    "failed: {}",
                    last_words.map_or(finished.ending.to_string(), text::quoted)
                ))
            }
            Err(error) => Some(error.to_string()),
        };
        let mut found = Yield {
            tests: Vec::new(),
            trouble,
        };
        for path in outputs(&folder) {
            let is_witness = definition::is_definition(&path)
                || path.extension().is_some_and(|ending| ending == "graphml");
            let tests = if is_witness {
                self.follow(engine, &path, &program)
            } else {
                Suite::open(&path).and_then(|suite| harvest::inputs_of(&suite, &Stop::default()))
            };
            match tests {
                Ok(tests) => found.tests.extend(tests),
                Err(error) => {
                    found.trouble = Some(
                        error
                            .to_string()
                            .replace(&*folder.path("").to_string_lossy(), ""),
                    )
                }
            }
        }
        // A tester that does not hit the error says so by its exit status.
        if self.criterion.is_call()
            && found
                .trouble
                .as_deref()
                .is_some_and(|trouble| trouble.contains("has no test"))
        {
            found.trouble = None;
        }
        Ok(found)
    }

    /// The residual program stands in a folder with the task's own headers.
    fn set_up(&self, folder: &WorkFolder) -> Result<PathBuf> {
        let specification = if self.tester.verifier {
            UNREACH_CALL.to_owned()
        } else {
            property::specification(&self.criterion)
        };
        folder.write("property.prp", specification + "\n")?;
        AFL_ADAPTER
            .iter()
            .try_for_each(|(name, text)| folder.write(name, text).map(drop))?;
        std::fs::create_dir(folder.path("output")).doing("make a temporary folder")?;
        let (original, sources) = (files::resolved(&self.task.program), folder.path("source"));
        let place = |file: &Path| sources.join(file.strip_prefix("/").unwrap_or(file));
        for header in crate::task::includes::closure(&original)
            .iter()
            .filter(|file| file.is_file() && **file != original)
        {
            files::write(&place(header), std::fs::read(header).about(header)?)?;
        }
        files::write(&place(&original), &self.residual).map(|()| place(&original))
    }

    fn command(&self, folder: &WorkFolder, program: &Path) -> Result<Command> {
        let path = |path: &Path| path.to_string_lossy().into_owned();
        let values = [
            ("{program}", path(program)),
            ("{output}", path(&folder.path("output"))),
            ("{property}", path(&folder.path("property.prp"))),
            (
                "{seconds}",
                format!("{:.2}", self.time.as_secs_f64().max(0.01)),
            ),
            ("{bits}", self.task.model().bits().to_string()),
            ("{seed}", self.seed.to_string()),
            ("{config}", path(&self.tester.folder)),
            (
                "{suitecov}",
                path(&std::env::current_exe().doing("find this program")?),
            ),
        ];
        let fill = |text: &String, quote: bool| {
            let value = |value: &str| {
                if quote {
                    shlex::try_quote(value).unwrap_or_default().into_owned()
                } else {
                    value.to_owned()
                }
            };
            values.iter().fold(text.clone(), |text, (name, own)| {
                text.replace(name, &value(own))
            })
        };
        let words: Vec<String> = match &self.tester.command {
            CommandLine::Shell(line) => vec!["sh".to_owned(), "-c".to_owned(), fill(line, true)],
            CommandLine::Words(words) => words.iter().map(|word| fill(word, false)).collect(),
        };
        let (name, arguments) = words
            .split_first()
            .ok_or_else(|| Error::Input("its command is empty".to_owned()))?;
        let mut command = Command::new(if name.contains('/') {
            self.tester.folder.join(name)
        } else {
            name.into()
        });
        command
            .args(arguments)
            .current_dir(folder.root())
            .env("TMPDIR", folder.root())
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        Ok(command)
    }

    /// A witness speaks of the annotated program, which reads its inputs as the original does.
    fn follow(&self, engine: &Engine, witness: &Path, program: &Path) -> Result<Vec<Inputs>> {
        let mut engine = engine.clone();
        engine.options.criterion = Criterion::error();
        let built = engine.build(Task::of_program(program, Some(self.task.model()))?);
        let test = Witness::load(witness)?.follow(
            &engine,
            &built,
            self.time.min(Duration::from_secs(5)),
            self.seed,
        )?;
        Ok(vec![test.inputs])
    }
}

/// The output folder with the zips and witnesses in it, and the places that tools use by habit.
fn outputs(folder: &WorkFolder) -> Vec<PathBuf> {
    let habits = [
        "test-suite",
        "test-suite.zip",
        "witness.graphml",
        "witness.yml",
    ]
    .map(|name| folder.path(name));
    let mut found: Vec<PathBuf> = habits
        .into_iter()
        .filter(|path| path.exists())
        .chain([folder.path("output")])
        .collect();
    let _ = files::walk(&folder.path("output"), |entry| {
        let path = entry.path();
        let is_wanted = path.extension().is_some_and(|ending| {
            ["zip", "graphml", "yml", "yaml"]
                .iter()
                .any(|wanted| ending == *wanted)
        });
        found.extend((is_wanted && !entry.file_type().is_dir()).then(|| path.to_owned()));
        files::Walk::Enter
    });
    found
}

//! Asks CBMC for tests that reach the open goals, with loops unwound ever further.
//!
//! CBMC may read the program in another way than a compiler, so only a replay says what a test covers.

use std::fmt::Write;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use instrument::{INPUT_PREFIX, MODEL_CHECKED_INPUT};
use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::suite::Inputs;
use model::suite::value::{Form, InputFunction};
use model::task::DataModel;
use sandbox::process::ChildEnding;
use serde::Deserialize;

use super::goal_probes::GoalProbes;
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::prove::cbmc;

/// All goals are asked for at once, and one test may cover many. The verbosity shows whether a loop was cut.
const COVERING: [&str; 9] = [
    "--cover",
    "cover",
    "--show-test-suite",
    "--no-standard-checks",
    "--no-malloc-may-fail",
    "--drop-unused-functions",
    "--json-ui",
    "--verbosity",
    "8",
];
const FIRST_BOUND: u32 = 2;
/// A bound that twice as many turns would take is expected to cost so many times as much.
const GROWTH: u32 = 3;
const MOST_BOUND: u32 = 1 << 16;

/// CBMC as a tester, for one build. It keeps its bound from one turn to the next.
pub struct ModelChecker<'a> {
    built: &'a BuiltTask,
    build: &'a Build,
    /// They take a parse of their own, so the first call of CBMC makes them.
    probes: OnceLock<Result<GoalProbes>>,
    bound: u32,
    /// The longest time in which CBMC has not finished this bound.
    too_short: Duration,
    /// No loop was cut at the last bound, or CBMC cannot read the program.
    is_finished: bool,
    /// Why CBMC has failed, if it has. To find nothing is no failure.
    pub trouble: Option<String>,
}

impl<'a> ModelChecker<'a> {
    /// `build` is one of the task's builds for coverage.
    pub fn new(built: &'a BuiltTask, build: &'a Build) -> Self {
        ModelChecker {
            built,
            build,
            probes: OnceLock::new(),
            bound: FIRST_BOUND,
            too_short: Duration::ZERO,
            is_finished: false,
            trouble: None,
        }
    }

    pub fn is_installed() -> bool {
        cbmc::CBMC.path().is_ok()
    }

    /// Whether no further bound can give more.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Finds tests for some of the build's goals. It starts no bound that it expects to end after
    /// `planned`, and gives up on one at `most`.
    pub fn find(
        &mut self,
        open: &[usize],
        planned: Duration,
        most: Duration,
    ) -> Result<Vec<Inputs>> {
        let mut tests = Vec::new();

        match self.raise_bound(open.to_vec(), planned, most, &mut tests) {
            Ok(()) | Err(Error::Stopped) => {}
            Err(error) if tests.is_empty() => return Err(error),
            // The tests of the earlier bounds must not be lost.
            Err(error) => self.trouble = Some(error.to_string()),
        }
        Ok(tests)
    }

    /// Adds the tests of one bound after another.
    fn raise_bound(
        &mut self,
        mut open: Vec<usize>,
        planned: Duration,
        most: Duration,
        tests: &mut Vec<Inputs>,
    ) -> Result<()> {
        let started = Instant::now();

        while !self.is_finished && !open.is_empty() {
            let (round, left) = (Instant::now(), most.saturating_sub(started.elapsed()));
            if left <= self.too_short {
                break;
            }
            let Some(found) = self.ask(&open, left)? else {
                break;
            };
            let took = round.elapsed();
            tests.extend_from_slice(&found);

            // While starting CBMC is most of the cost, small steps would waste it.
            let factor = if took < planned / 16 { 4 } else { 2 };
            self.bound *= factor;
            self.is_finished |= self.bound > MOST_BOUND;
            if self.is_finished || started.elapsed() + took * GROWTH * (factor / 2) > planned {
                break;
            }

            // The caller replays all tests, so only a further bound needs a replay here.
            let covered = self.covered_by(&found)?;
            open.retain(|&goal| !covered.contains(goal));
        }
        Ok(())
    }

    /// One call of CBMC. There is no answer if it has failed, or has run out of time.
    fn ask(&mut self, open: &[usize], time: Duration) -> Result<Option<Vec<Inputs>>> {
        let builder = self.built.builder();
        let compiler = builder.compiler(self.build.backend.plain())?;
        let model = self.build.executable.model;

        // The bits of an address that do not tell the object bound its size.
        let object_bits = if model == DataModel::Ilp32 {
            "10"
        } else {
            "16"
        };
        let options = [&COVERING[..], &["--object-bits", object_bits]].concat();
        let (mut finished, output) =
            cbmc::run(&compiler, &self.text(open)?, self.bound, &options, time)?;

        let messages: Vec<CbmcMessage> = serde_json::from_slice(&output).unwrap_or_default();
        log::debug!("CBMC at the bound {}: {}", self.bound, finished.ending);
        match finished.ending {
            ChildEnding::Exited(0) if !messages.is_empty() => {}
            ChildEnding::TimedOut => {
                self.too_short = time;
                return Ok(None);
            }
            _ => {
                // A program that CBMC has read once has only grown too large for it.
                finished
                    .stderr
                    .extend(messages.iter().filter_map(CbmcMessage::error));
                let cause = format!("failed: {}", cbmc::cause_of_failure(&finished));
                self.trouble = (self.bound == FIRST_BOUND).then_some(cause);
                self.is_finished = true;
                return Ok(None);
            }
        }

        self.is_finished = !messages
            .iter()
            .any(|own| own.text.starts_with("Not unwinding"));
        let tests = messages.iter().flat_map(|message| &message.tests);
        Ok(Some(tests.map(|test| test.inputs(model)).collect()))
    }

    /// The program with a mark at each open goal, and with input functions that report their values.
    fn text(&self, open: &[usize]) -> Result<Vec<u8>> {
        let criterion = &self.built.criterion;
        let probes = (self.probes).get_or_init(|| GoalProbes::new(self.build, criterion));
        let probes = probes.as_ref().map_err(Error::clone)?;

        let mut prelude = String::new();
        for function in self.build.executable.input_functions() {
            let _ = writeln!(prelude, "{}", definition(function));
        }
        let is_input = |name: &str| InputFunction::named(name).is_some();
        let (program, open) = (&probes.program, probes.of(open));
        Ok(program.for_model_checker(criterion, &open, is_input, &prelude))
    }

    /// The goals that a replay of some tests covers on the build.
    pub fn covered_by(&self, tests: &[Inputs]) -> Result<GoalSet> {
        if tests.is_empty() {
            return Ok(GoalSet::default());
        }
        let report = self.built.quiet().replay_all(tests)?;
        let matrix = report.matrix_of(self.build.backend);
        Ok(matrix.map_or_else(GoalSet::default, |own| own.covered(report.scoring)))
    }
}

/// The C function that takes the place of an input function. CBMC cannot know the build's addresses
/// and strings, so it gets only the input 0 for those.
fn definition(function: &InputFunction) -> String {
    let InputFunction { name, c_type, .. } = function;
    let report = format!("__CPROVER_input(\"{name}\", value);");
    let zero = format!("int value = 0; {report}");

    let (result, parameters, body) = match (function.form, *c_type) {
        (Form::Bytes, _) => (
            "void",
            "void *block, unsigned long size",
            format!(
                "for (unsigned char *at = block; size; size--) {{ {c_type} value; {report} *at++ = value; }}"
            ),
        ),
        (Form::String, _) => (*c_type, "...", format!("{zero} return \"0\";")),
        (Form::Address | Form::AddressOrString, _) => (*c_type, "...", format!("{zero} return 0;")),
        (_, "_Bool") => (
            "_Bool",
            "...",
            format!("__CPROVER_bool bit; unsigned char value = bit; {report} return value;"),
        ),
        (_, "long double") => (
            *c_type,
            "...",
            format!("double value; {report} return value;"),
        ),
        _ => (
            *c_type,
            "...",
            format!("{c_type} value; {report} return value;"),
        ),
    };
    format!("{result} {MODEL_CHECKED_INPUT}{name}(int first, {parameters}) {{ {body} }}")
}

/// One element of CBMC's output.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CbmcMessage {
    #[serde(rename = "messageText")]
    text: String,
    #[serde(rename = "messageType")]
    kind: String,
    tests: Vec<CbmcTest>,
}

impl CbmcMessage {
    /// Its first line, unless it is no error or only says that there was one.
    fn error(&self) -> Option<String> {
        let words = self.text.trim().lines().next()?;
        (self.kind == "ERROR" && !words.ends_with(" ERROR")).then(|| format!("\n{words}"))
    }
}

#[derive(Deserialize)]
struct CbmcTest {
    #[serde(default)]
    inputs: Vec<CbmcInput>,
}

#[derive(Deserialize)]
struct CbmcInput {
    /// The name of the input function, without the common prefix.
    id: String,
    #[serde(default)]
    value: Bits,
}

#[derive(Default, Deserialize)]
struct Bits {
    /// A value on which nothing depends has no bits.
    #[serde(default)]
    binary: String,
}

impl CbmcTest {
    fn inputs(&self, model: DataModel) -> Inputs {
        let mut inputs = Inputs::default();

        for CbmcInput { id, value } in &self.inputs {
            let bits = u128::from_str_radix(&value.binary, 2).unwrap_or(0);
            inputs.push(
                &match InputFunction::named(&format!("{INPUT_PREFIX}{id}")) {
                    Some(function) => function.value_of_bits(bits, model).to_string(),
                    None => bits.to_string(),
                },
            );
        }
        inputs
    }
}

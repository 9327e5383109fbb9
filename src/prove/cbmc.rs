//! Runs CBMC, confined as a build is, and has it analyse a model.

use std::time::{Duration, Instant};

use instrument::{GOAL_REPORT, HAZARD_REPORT, ModelLine};
use model::error::Result;
use model::support::text;
use model::task::DataModel;
use sandbox::process::tool::Tool;
use sandbox::process::{self, ChildEnding, Finished};

use super::findings::{Findings, MODEL_FILE, Setback};
use crate::build::Compiler;

pub static CBMC: Tool = Tool::new("cbmc");

/// CBMC 6 checks for the undefined behaviour of integers and arrays by default, and CBMC 5 rejects
/// the last of these options. A function without a body returns any value.
const PROVING: [&str; 5] = [
    "--no-library",
    "--drop-unused-functions",
    "--slice-formula",
    "--unwinding-assertions",
    "--no-malloc-may-fail",
];
/// With these, CBMC only tells whether some loop can run past its bound.
const ONLY_UNWINDING: [&str; 3] = ["--no-standard-checks", "--no-assertions", "--stop-on-fail"];
/// The bounds that are tried in turn. A loop that runs n times needs one of n + 1.
const BOUNDS: [u32; 3] = [13, 41, 130];
/// The exit status if a property fails.
const VIOLATION: i32 = 10;

/// Runs CBMC on a preprocessed text, and also returns its standard output.
pub fn run(
    compiler: &Compiler,
    text: &[u8],
    bound: u32,
    options: &[&str],
    time: Duration,
) -> Result<(Finished, Vec<u8>)> {
    compiler.folder.write(MODEL_FILE, text)?;
    let platform = match compiler.task.model() {
        DataModel::Ilp32 => ["--i386-linux", "--32"],
        DataModel::Lp64 => ["--LP64", "--64"],
    };

    let mut command = CBMC.command()?;
    command.current_dir(compiler.folder.root()).arg(MODEL_FILE);
    command.args(platform).args(options);
    command.args(["--unwind", &bound.to_string()]);

    // CBMC has the `gcc` on PATH preprocess its library, whichever compilers are pinned.
    let tools = ["cbmc", "gcc"].map(Tool::new);
    let own_files = compiler.toolchain.readable_with(&tools);
    process::capture(command, |command| {
        compiler.run_analyser(command, time, &own_files)
    })
}

/// The words in which CBMC says why it has failed.
pub fn cause_of_failure(finished: &Finished) -> String {
    let lines = || finished.stderr.lines();
    if lines().any(|line| line.starts_with("Unknown option")) {
        return "this version is not understood; suitecov needs CBMC 6".to_owned();
    }

    let words = lines().rfind(|line| line.contains("error") && line.starts_with("file "));
    let words = words.or(lines().last());
    words.map_or(finished.ending.to_string(), |words| {
        text::quoted(&text::shortened(words, 160))
    })
}

/// CBMC as a prover, for one task.
pub struct Cbmc<'a> {
    compiler: &'a Compiler<'a>,
    /// The bound that no loop of the first model can pass.
    bound: Option<u32>,
}

impl<'a> Cbmc<'a> {
    pub fn new(compiler: &'a Compiler<'a>, may_loop: bool) -> Self {
        Cbmc {
            compiler,
            bound: (!may_loop).then_some(1),
        }
    }

    /// Analyses a model, if all its loops can be unwound to their ends.
    pub fn analyse(&mut self, model: &[u8], time: Duration) -> Result<Findings, Setback> {
        let started = Instant::now();
        let bound = match self.bound {
            Some(bound) => bound,
            None => self.find_bound(model, time)?,
        };
        self.bound = Some(bound);

        let left = time.saturating_sub(started.elapsed());
        let (finished, output) = run(self.compiler, model, bound, &PROVING, left)?;
        match finished.ending {
            ChildEnding::Exited(0 | VIOLATION) => {
                read(&String::from_utf8_lossy(&output), bound).map_err(Setback::Failed)
            }
            _ => Err(setback(&finished)),
        }
    }

    /// Raises the bound while that is quick. Most programs have a loop without any.
    fn find_bound(&self, model: &[u8], time: Duration) -> Result<u32, Setback> {
        let options = [&PROVING[..], &ONLY_UNWINDING].concat();
        let (started, mut tried) = (Instant::now(), 0);

        for bound in BOUNDS {
            if tried > 0 && started.elapsed() > time / 20 {
                break;
            }
            let (finished, _) = run(self.compiler, model, bound, &options, time / 3)?;
            match finished.ending {
                ChildEnding::Exited(0) => return Ok(bound),
                ChildEnding::Exited(VIOLATION) => tried = bound,
                _ => return Err(setback(&finished)),
            }
        }
        Err(Setback::Failed(unbounded(tried)))
    }
}

fn setback(finished: &Finished) -> Setback {
    match finished.ending {
        ChildEnding::Exited(_) => Setback::Failed(cause_of_failure(finished)),
        ending => Setback::CutShort(ending),
    }
}

fn unbounded(bound: u32) -> String {
    format!("a loop may run {bound} times or more")
}

/// Reads the results, which are lines such as `[main.overflow.3] line 8 arithmetic overflow…: FAILURE`.
/// Whatever is not called a success counts as a failure.
fn read(output: &str, bound: u32) -> Result<Findings, String> {
    if !output.lines().any(|line| line.starts_with("VERIFICATION ")) {
        return Err("it gave no verdict".to_owned());
    }

    let mut findings = Findings::default();
    let results = output.lines().filter(|line| line.starts_with('['));
    for result in results.filter(|result| !result.ends_with(": SUCCESS")) {
        let unknown = || text::quoted(&text::shortened(result, 160));
        let failure = FailedProperty::of(result).ok_or_else(unknown)?;

        match (failure.class, failure.words.split_once(' ')) {
            ("unwind" | "recursion", _) => return Err(unbounded(bound)),
            ("assertion", Some((GOAL_REPORT, slot))) => {
                findings
                    .reached
                    .insert(slot.parse().map_err(|_| unknown())?);
            }
            ("assertion", Some((HAZARD_REPORT, line))) => {
                findings
                    .hazards
                    .insert(line.parse().map_err(|_| unknown())?);
            }
            ("no-body", _) => _ = findings.without_body.insert(failure.subject.to_owned()),
            ("overflow", _) => _ = findings.overflows.insert(failure.line),
            _ => _ = findings.alarms.insert(failure.line),
        }
    }
    findings.with_sign_of_life()
}

/// A property that CBMC has not shown to hold. Its name is `FUNCTION.CLASS.SUBJECT`.
struct FailedProperty<'a> {
    class: &'a str,
    /// A number, or the function that has no body.
    subject: &'a str,
    line: ModelLine,
    words: &'a str,
}

impl<'a> FailedProperty<'a> {
    fn of(result: &'a str) -> Option<FailedProperty<'a>> {
        let (name, rest) = result.strip_prefix('[')?.split_once("] line ")?;
        let (line, rest) = rest.split_once(' ')?;
        let mut parts = name.split('.').skip(1);

        Some(FailedProperty {
            class: parts.next()?,
            subject: parts.next().unwrap_or_default(),
            line: line.parse().ok()?,
            words: rest.rsplit_once(": ")?.0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFE: &str = "[main.assertion.1] line 2 Frama_C_show_each_hazard 0: FAILURE\n";

    #[test]
    fn whatever_is_no_success_is_a_finding() {
        let results = "[main.assertion.2] line 3 Frama_C_show_each_goal 12: FAILURE\n\
            [main.assertion.3] line 3 Frama_C_show_each_goal 13: SUCCESS\n\
            [main.assertion.4] line 4 Frama_C_show_each_goal 14: UNKNOWN\n\
            [main.assertion.5] line 5 Frama_C_show_each_hazard 5: FAILURE\n\
            [main.overflow.1] line 6 arithmetic overflow on signed + in x + 1: FAILURE\n\
            [main.array_bounds.1] line 7 array 'a' upper bound in a[c ? 1 : 2]: FAILURE\n\
            [main.no-body.f] line 8 no body for callee f: FAILURE\n\
            VERIFICATION FAILED\n";

        let expected = Findings {
            reached: [12, 14].into(),
            hazards: [5].into(),
            overflows: [6].into(),
            alarms: [7].into(),
            without_body: ["f".to_owned()].into(),
            ..Findings::default()
        };
        assert_eq!(read(&format!("{LIFE}{results}"), 3), Ok(expected));
        assert!(read(results, 3).is_err() && read(LIFE, 3).is_err());
    }

    #[test]
    fn an_incomplete_unwinding_or_a_result_without_a_place_voids_the_run() {
        for result in [
            "[main.unwind.0] line 4 unwinding assertion loop 0: FAILURE",
            "[f.recursion] line 4 recursion unwinding assertion: UNKNOWN",
            "[main.overflow.1] file other.h line 4 arithmetic overflow: FAILURE",
        ] {
            let output = format!("{LIFE}{result}\nVERIFICATION FAILED\n");
            assert!(read(&output, 3).is_err(), "{result}");
        }
    }
}

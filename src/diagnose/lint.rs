//! Finds what in a suite would cost points, with suitecov or with TestCov.

use std::collections::HashMap;

use instrument::ERROR_SLOT;
use serde::Serialize;
use sha2::Digest;

use super::trace::{self, Read};
use crate::build::Build;
use crate::coverage::Scoring;
use crate::engine::Engine;
use crate::protocol::*;
use crate::replay::{Ending, Flow, Mode, Observation};
use crate::suite::metadata::REQUIRED;
use crate::suite::value::{self, Value};
use crate::suite::{Inputs, Suite, Tests, testcase};
use crate::support::error::Result;
use crate::support::text::{count, quoted, shortened};
use crate::task::{DataModel, Task};

/// Findings about values that one test may have. More of the same would hide the rest.
const VALUE_FINDINGS: usize = 10;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The file within the suite; `None` for the suite as a whole.
    pub file: Option<String>,
    /// From 1.
    pub input: Option<usize>,
    pub kind: &'static str,
    pub loses_coverage: bool,
    pub message: String,
}

fn loss(kind: &'static str, message: impl Into<String>) -> Finding {
    Finding {
        file: None,
        input: None,
        kind,
        loses_coverage: true,
        message: message.into(),
    }
}

fn remark(kind: &'static str, message: impl Into<String>) -> Finding {
    Finding {
        loses_coverage: false,
        ..loss(kind, message)
    }
}

impl Finding {
    fn within(self, file: &str) -> Finding {
        Finding {
            file: Some(file.to_owned()),
            ..self
        }
    }

    fn at(self, input: usize) -> Finding {
        Finding {
            input: Some(input),
            ..self
        }
    }
}

fn metadata(suite: &Suite, task: Option<&Task>) -> Vec<Finding> {
    let metadata = match &suite.metadata {
        Ok(metadata) => metadata,
        Err(cause) => {
            return vec![loss(
                "metadata",
                format!("{cause}; TestCov refuses the whole suite"),
            )];
        }
    };
    let mut findings = Vec::new();
    let missing = metadata.missing();
    if !missing.is_empty() {
        findings.push(loss(
            "metadata",
            format!(
                "lacks {}; TestCov refuses the whole suite",
                missing.join(", ")
            ),
        ));
    }
    let names = metadata
        .fields
        .iter()
        .map(|(name, _)| name.as_str())
        .filter(|name| !name.starts_with("inputtestsuite"));
    if missing.is_empty() && !names.eq(REQUIRED) {
        findings.push(remark(
            "dtd",
            format!(
                "the DTD wants exactly these elements, in this order: {}",
                REQUIRED.join(", ")
            ),
        ));
    }
    if metadata.get("architecture") == Some("") {
        findings.push(loss(
            "data-model",
            "architecture is empty, on which TestCov 3.7 crashes",
        ));
    } else {
        let model = task
            .map(Task::model)
            .or(metadata.data_model())
            .unwrap_or_default();
        findings.extend(
            metadata
                .model_mismatch(model)
                .map(|message| remark("data-model", message)),
        );
    }
    findings.extend(
        task.and_then(|task| metadata.hash_mismatch(task))
            .map(|message| remark("hash", message)),
    );
    if metadata.get("programhash").is_some_and(|hash| {
        ![40, 64].contains(&hash.len()) || !hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    }) {
        findings.push(remark(
            "hash",
            "programhash is neither a SHA-1 nor a SHA-256 hash",
        ));
    }
    findings
        .into_iter()
        .map(|finding| finding.within("metadata.xml"))
        .collect()
}

/// What holds for a value whichever function reads it.
fn untyped_value(text: &str, model: DataModel) -> Option<Finding> {
    let readings =
        [CLASS_CHAR, CLASS_INT128, CLASS_DOUBLE].map(|class| value::read(text, class, model));
    let shown = quoted(&shortened(text, 60));
    let is_integer =
        |class| value::read(text, class, model).filter(|_| !text.contains(['.', '\'', '"']));
    if readings.iter().all(Option::is_none) && !text.starts_with('"') {
        Some(loss(
            "unreadable",
            format!(
                "`{shown}` is no number or character; unless it is read as a string, the test ends here"
            ),
        ))
    } else if readings.iter().flatten().all(|reading| reading.lenient) && !text.starts_with('"') {
        Some(loss(
            "rejected-by-testcov",
            format!("TestCov rejects `{shown}`, and ends the test here"),
        ))
    } else if text.starts_with('\'') {
        Some(remark(
            "rejected-by-testcov",
            format!("TestCov reads {shown} as a character only for `char`"),
        ))
    } else if [CLASS_LONGLONG, CLASS_ULONGLONG]
        .into_iter()
        .all(|class| is_integer(class).is_some_and(|reading| reading.saturated))
    {
        Some(remark(
            "saturated",
            format!("`{shown}` fits no 64-bit integer, and saturates if it is read as one"),
        ))
    } else {
        None
    }
}

fn typed_value(read: &Read, program: &str) -> Option<Finding> {
    let (text, c_type, place) = (read.text?, read.function.c_type, read.place(program));
    let shown = quoted(&shortened(text, 60));
    let Some((value, reading)) = &read.value else {
        return Some(loss(
            "unreadable",
            format!("`{shown}` cannot be read as {c_type} at {place}, so the test ends here"),
        ));
    };
    if reading.lenient {
        return Some(loss(
            "rejected-by-testcov",
            format!("TestCov rejects `{shown}` as {c_type} at {place}, and ends the test here"),
        ));
    }
    if reading.saturated {
        return Some(loss(
            "saturated",
            format!("`{shown}` is out of range for {c_type} at {place}, and saturates to {value}"),
        ));
    }
    // Hexadecimal is a bit pattern, and a byte of memory or a truth value has no sign to lose.
    let written = value::read(text, CLASS_INT128, DataModel::Lp64)?.bits as i128;
    let fits_the_width =
        |bits: u32| bits >= 128 || (-(1i128 << (bits - 1))..1 << bits).contains(&written);
    let is_pattern = (text.starts_with("0x") || read.function.form == "BYTES")
        && fits_the_width(read.function.bits(DataModel::Lp64));
    let wraps = match *value {
        _ if text.starts_with('\'') || read.function.class == CLASS_BOOL || is_pattern => false,
        Value::Signed(number) => number != written,
        Value::Unsigned(number) => {
            read.function.class != CLASS_UINT128 && i128::try_from(number) != Ok(written)
        }
        _ => false,
    };
    wraps.then(|| {
        remark(
            "wrapped",
            format!(
                "`{shown}` is out of range for {c_type} at {place}, and wraps around to {value}"
            ),
        )
    })
}

fn run(
    build: &Build,
    inputs: &Inputs,
    claims_error: bool,
    observation: &Observation,
    program: &str,
) -> Vec<Finding> {
    let reads = || trace::reads(build, inputs, observation);
    let mut findings: Vec<Finding> = reads()
        .filter_map(|read| Some(typed_value(&read, program)?.at(read.number)))
        .collect();
    findings.sort_by_key(|finding| !finding.loses_coverage);
    findings.truncate(VALUE_FINDINGS);
    let (used, given) = (observation.inputs_used as usize, inputs.len());
    match observation.ending {
        Ending::InputsExhausted => {
            let wanted = reads().last().map_or(String::new(), |read| {
                format!(" ({} at {})", read.function.c_type, read.place(program))
            });
            let message = format!(
                "has {}, and ends where the program asks for another{wanted}",
                count(given, "input")
            );
            findings.push(remark("too-few-inputs", message).at(given + 1));
        }
        ending if !Scoring::Testcov.counts(ending) => {
            let signal = observation
                .signal
                .and_then(signal_hook::low_level::signal_name);
            let detail = signal
                .or(observation.function.as_deref())
                .map_or(String::new(), |detail| format!(" ({})", quoted(detail)));
            findings.push(loss(
                "ending",
                format!(
                    "ends with {}{detail}, so TestCov counts none of its goals",
                    ending.words()
                ),
            ));
        }
        Ending::UnreadableValue => {}
        _ if used < given => findings.push(
            remark(
                "unused-inputs",
                format!("the program reads only {used} of {}", count(given, "input")),
            )
            .at(used + 1),
        ),
        _ => {}
    }
    if claims_error && !observation.hit(ERROR_SLOT as usize) {
        findings.push(remark(
            "false-claim",
            "says coversError=\"true\", but does not reach the error",
        ));
    }
    findings
}

/// The program to lint against, as a traced build.
pub struct Subject<'a> {
    pub engine: &'a Engine,
    pub task: &'a Task,
    pub build: &'a Build,
}

/// The findings, in suite order. Without a program, types and endings are unknown.
pub fn lint(tests: &Tests, subject: Option<Subject>) -> Result<Vec<Finding>> {
    let suite = tests.suite;
    let mut findings = metadata(suite, subject.as_ref().map(|subject| subject.task));
    if !suite.is_zip() {
        findings.push(remark(
            "container",
            "it is a folder, and TestCov takes only a zip",
        ));
    }
    if suite.repeats_names() {
        findings.push(loss(
            "container",
            "several members have the same name, and only the last of each is read",
        ));
    }
    if tests.list.is_empty() {
        findings.push(loss("container", "it has no test"));
    }
    findings.extend(
        tests
            .skipped
            .iter()
            .map(|file| loss("skipped", format!("skipped: {}", file.cause)).within(&file.name)),
    );

    let mut by_test: Vec<Vec<Finding>> = Vec::new();
    let mut seen = HashMap::new();
    for (index, test) in tests.list.iter().enumerate() {
        let mut own: Vec<Finding> = test
            .dropped_by_testcov
            .iter()
            .map(|why| {
                loss(
                    "dropped-by-testcov",
                    format!("TestCov drops this file: {why}"),
                )
            })
            .collect();
        if let Ok(Some(parsed)) = testcase::parse(&tests.bytes(index)?, testcase::Dtd::Check) {
            own.extend(
                parsed
                    .violations
                    .into_iter()
                    .map(|violation| remark("dtd", violation)),
            );
            let values = || parsed.inputs.iter().zip(1..);
            let empty = values().find(|(text, _)| text.is_empty());
            own.extend(empty.map(|(_, number)| {
                loss(
                    "empty-input",
                    "is empty, on which TestCov fails for the whole suite",
                )
                .at(number)
            }));
            let untyped = values().filter(|(text, _)| subject.is_none() && !text.is_empty());
            let model = suite.data_model().unwrap_or_default();
            own.extend(
                untyped
                    .filter_map(|(text, number)| Some(untyped_value(text, model)?.at(number)))
                    .take(VALUE_FINDINGS),
            );
            let digest = parsed
                .inputs
                .iter()
                .fold(sha2::Sha256::new(), |digest, text| {
                    digest.chain_update(text).chain_update([0])
                })
                .finalize();
            let first = *seen.entry(digest).or_insert(index);
            own.extend((first != index).then(|| {
                remark(
                    "duplicate",
                    format!("has the same inputs as {}", quoted(&tests.list[first].name)),
                )
            }));
        }
        by_test.push(own);
    }
    if let Some(Subject {
        engine,
        task,
        build,
    }) = subject
    {
        let program = quoted(&task.program.to_string_lossy());
        let (executables, inputs) = ([&build.executable], |test| tests.inputs(test));
        let mode = Mode {
            trace: true,
            ..Mode::default()
        };
        engine
            .replay(&executables, tests.list.len(), &inputs, mode)
            .run(&mut |_, test, observation| {
                if let (true, Ok(inputs)) =
                    (observation.ending != Ending::Unfinished, tests.inputs(test))
                {
                    by_test[test].extend(run(
                        build,
                        &inputs,
                        tests.list[test].covers_error,
                        &observation,
                        &program,
                    ));
                }
                Flow::Continue
            })?;
        engine.stop.check()?;
    }
    let named = tests
        .list
        .iter()
        .zip(by_test)
        .flat_map(|(test, own)| own.into_iter().map(|finding| finding.within(&test.name)));
    findings.extend(named);
    Ok(findings)
}

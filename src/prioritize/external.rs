//! An outside prioritiser: one line of JSON to it and one back, for each phase.

use std::io::{BufRead, BufReader, Read, Write};

use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Candidate, Lesson};
use crate::coverage::GoalSet;
use crate::process::Coprocess;
use crate::support::stop::Stop;
use crate::support::text;

const PROTOCOL: u32 = 1;
const ANSWER_BYTES: u64 = 64 << 20;

#[derive(Serialize)]
struct Shown<'a> {
    id: usize,
    name: &'a str,
    inputs: Vec<&'a str>,
    goals: &'a GoalSet,
    cost: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    faults: Option<usize>,
}

impl<'a> Shown<'a> {
    fn new(id: usize, test: &'a Candidate, faults: Option<usize>) -> Self {
        Shown {
            id,
            name: &test.name,
            inputs: test.inputs.iter().collect(),
            goals: &test.goals,
            cost: test.cost,
            faults,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
enum Request<'a> {
    Initialize {
        protocol: u32,
        seed: u64,
        tests: Vec<Shown<'a>>,
    },
    Prioritize {
        tests: Vec<Shown<'a>>,
    },
}

pub struct External {
    child: Coprocess,
    requests: Sender<Vec<u8>>,
    answers: Receiver<Vec<u8>>,
    patience: Duration,
    stop: Stop,
}

impl External {
    pub fn start(command: &str, patience: Duration, stop: &Stop) -> Result<External, String> {
        let (child, mut input, output) = Coprocess::start(Command::new("sh").args(["-c", command]))
            .map_err(|cause| format!("it cannot be started: {cause}"))?;

        // The pipes have threads of their own, so a tool that neither reads nor writes blocks nothing.
        let ((requests, to_write), (answer, answers)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::sync_channel(1));
        std::thread::spawn(move || to_write.iter().try_for_each(|line| input.write_all(&line)));
        std::thread::spawn(move || {
            let (mut output, mut line) = (BufReader::new(output), Vec::new());
            while output
                .by_ref()
                .take(ANSWER_BYTES)
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
                && answer.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        Ok(External {
            child,
            requests,
            answers,
            patience,
            stop: stop.clone(),
        })
    }

    fn ask<T: for<'a> Deserialize<'a>>(
        &mut self,
        request: &Request,
        expected: &str,
    ) -> Result<T, String> {
        let mut line = serde_json::to_vec(request).map_err(|cause| cause.to_string())?;
        line.push(b'\n');
        let (_, asked) = (self.requests.send(line), Instant::now());
        while asked.elapsed() < self.patience && !self.stop.requested() {
            match self.answers.recv_timeout(Duration::from_millis(20)) {
                Ok(line) => {
                    let shown =
                        text::quoted(&text::shortened(String::from_utf8_lossy(&line).trim(), 80));
                    return serde_json::from_slice(&line)
                        .map_err(|_| format!("it answered `{shown}`, not {expected}"));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match self.child.ending() {
                    Some(ending) => {
                        return Err(format!("it ended without an answer ({ending})"));
                    }
                    None => std::thread::sleep(Duration::from_millis(5)),
                },
            }
        }
        Err(format!(
            "it timed out: no answer within {} s",
            self.patience.as_secs_f64()
        ))
    }

    pub fn initialise(&mut self, lessons: &[Lesson], seed: u64) -> Result<(), String> {
        let tests = lessons
            .iter()
            .enumerate()
            .map(|(id, (test, faults))| Shown::new(id, test, Some(*faults)))
            .collect();
        self.ask::<serde_json::Map<_, _>>(
            &Request::Initialize {
                protocol: PROTOCOL,
                seed,
                tests,
            },
            "a JSON object",
        )
        .map(drop)
    }

    pub fn order(&mut self, tests: &[&Candidate]) -> Result<Vec<usize>, String> {
        #[derive(Deserialize)]
        struct Answer {
            order: Vec<usize>,
        }
        let shown = tests
            .iter()
            .enumerate()
            .map(|(id, test)| Shown::new(id, test, None))
            .collect();
        let Answer { order } =
            self.ask(&Request::Prioritize { tests: shown }, r#"{"order": [ids]}"#)?;
        let mut sorted = order.clone();
        sorted.sort_unstable();
        if sorted.into_iter().eq(0..tests.len()) {
            Ok(order)
        } else {
            Err(format!(
                "its answer is not a permutation of the {} ids",
                tests.len()
            ))
        }
    }
}

impl Drop for External {
    /// The end of its input asks it to end, and it has a moment to.
    fn drop(&mut self) {
        self.requests = mpsc::channel().0;
        let _ = self.answers.recv_timeout(Duration::from_millis(200));
    }
}

//! An external prioritiser: a command that gets one line of JSON for each phase, and answers with
//! one.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use model::coverage::GoalSet;
use model::stop::Stop;
use model::support::text;
use sandbox::process::Coprocess;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::candidate::{Candidate, TrainingTest};

/// The version of the protocol.
const PROTOCOL: u32 = 1;
const MAX_ANSWER_BYTES: u64 = 64 << 20;
/// The time that a command has to end by itself once its input has ended.
const GRACE_PERIOD: Duration = Duration::from_millis(200);

/// How an external prioritiser failed. That is a result about the prioritiser, and no error of ours.
#[derive(Debug, thiserror::Error)]
pub enum OrderFailure {
    #[error("it cannot be started: {0}")]
    NotStarted(String),
    #[error("it answered `{answer}`, not {expected}")]
    Malformed {
        answer: String,
        expected: &'static str,
    },
    #[error("its answer is not a permutation of the {0} ids")]
    NotAPermutation(usize),
    #[error("it ended without an answer ({0})")]
    Ended(String),
    #[error("it timed out: no answer within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
}

/// A line to the command.
#[derive(Serialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
enum Prompt<'a> {
    Initialize {
        protocol: u32,
        seed: u64,
        tests: Vec<TestMessage<'a>>,
    },
    Prioritize {
        tests: Vec<TestMessage<'a>>,
    },
}

/// A test in a [`Prompt`].
#[derive(Serialize)]
struct TestMessage<'a> {
    id: usize,
    name: &'a str,
    inputs: Vec<&'a str>,
    goals: &'a GoalSet,
    cost: f64,
    /// The number of faults that the test showed, which only training tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    faults: Option<usize>,
}

impl<'a> TestMessage<'a> {
    fn new(id: usize, test: &'a Candidate, faults: Option<usize>) -> Self {
        TestMessage {
            id,
            name: &test.name,
            inputs: test.inputs.iter().collect(),
            goals: &test.goals,
            cost: test.cost,
            faults,
        }
    }
}

/// The answer to [`Prompt::Prioritize`].
#[derive(Deserialize)]
struct Reply {
    order: Vec<usize>,
}

/// A running command. Its pipes have threads of their own, so that a command that neither reads nor
/// writes blocks nothing.
pub struct External {
    child: Coprocess,
    requests: Sender<Vec<u8>>,
    answers: Receiver<Vec<u8>>,
    /// The time that the command has for each answer.
    timeout: Duration,
    stop: Stop,
}

impl External {
    /// Starts a shell command.
    pub fn start(command: &str, timeout: Duration, stop: &Stop) -> Result<External, OrderFailure> {
        let (child, input, output) = Coprocess::start(Command::new("sh").args(["-c", command]))
            .map_err(|cause| OrderFailure::NotStarted(cause.to_string()))?;

        Ok(External {
            child,
            requests: spawn_writer(input),
            answers: spawn_reader(output),
            timeout,
            stop: stop.clone(),
        })
    }

    /// Gives the command its training data, and waits until it is ready.
    pub fn initialise(&mut self, training: &[TrainingTest], seed: u64) -> Result<(), OrderFailure> {
        let mut tests = Vec::new();
        for (id, TrainingTest { test, faults }) in training.iter().enumerate() {
            tests.push(TestMessage::new(id, test, Some(*faults)));
        }

        let request = Prompt::Initialize {
            protocol: PROTOCOL,
            seed,
            tests,
        };
        let _: serde_json::Map<_, _> = self.ask(&request, "a JSON object")?;
        Ok(())
    }

    /// Asks the command for an order of the tests, and checks that it has each of them once.
    pub fn order(&mut self, tests: &[&Candidate]) -> Result<Vec<usize>, OrderFailure> {
        let messages = tests.iter().enumerate();
        let messages = messages.map(|(id, test)| TestMessage::new(id, test, None));
        let request = Prompt::Prioritize {
            tests: messages.collect(),
        };
        let Reply { order } = self.ask(&request, r#"{"order": [ids]}"#)?;

        let mut sorted = order.clone();
        sorted.sort_unstable();
        if !sorted.into_iter().eq(0..tests.len()) {
            return Err(OrderFailure::NotAPermutation(tests.len()));
        }
        Ok(order)
    }

    /// Sends a request and parses the answer. `expected` describes a right answer, for messages.
    fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Prompt,
        expected: &'static str,
    ) -> Result<T, OrderFailure> {
        let mut line = serde_json::to_vec(request).expect("a request is plain data");
        line.push(b'\n');
        // If the command no longer reads, the wait for its answer finds out why.
        let _ = self.requests.send(line);

        let answer = self.receive()?;
        serde_json::from_slice(&answer).map_err(|_| {
            let start = text::shortened(String::from_utf8_lossy(&answer).trim(), 80);
            let answer = text::quoted(&start);
            OrderFailure::Malformed { answer, expected }
        })
    }

    /// Waits for a line from the command, in short steps so that a signal is noticed soon.
    fn receive(&mut self) -> Result<Vec<u8>, OrderFailure> {
        let started = Instant::now();

        while started.elapsed() < self.timeout && !self.stop.requested() {
            match self.answers.recv_timeout(Duration::from_millis(20)) {
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => match self.child.ending() {
                    Some(ending) => return Err(OrderFailure::Ended(ending.to_string())),
                    // The command has closed its output, and is probably about to end.
                    None => thread::sleep(Duration::from_millis(5)),
                },
            }
        }
        Err(OrderFailure::TimedOut(self.timeout))
    }
}

impl Drop for External {
    /// Closes the command's input as a request to end, and waits a moment before the kill.
    fn drop(&mut self) {
        let (unconnected, _) = mpsc::channel();
        self.requests = unconnected;
        let _ = self.answers.recv_timeout(GRACE_PERIOD);
    }
}

/// Starts a thread that writes what is sent to it. It closes `input` when the sender is dropped.
fn spawn_writer(mut input: impl Write + Send + 'static) -> Sender<Vec<u8>> {
    let (sender, lines) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || lines.iter().try_for_each(|line| input.write_all(&line)));
    sender
}

/// Starts a thread that passes on the lines of `output`, and stays at most two lines ahead.
fn spawn_reader(output: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, lines) = mpsc::sync_channel(1);

    thread::spawn(move || {
        let mut output = BufReader::new(output);
        while let Some(line) = read_line(&mut output) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    lines
}

fn read_line(output: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let mut bounded = output.take(MAX_ANSWER_BYTES);
    let length = bounded.read_until(b'\n', &mut line).ok()?;
    (length > 0).then_some(line)
}

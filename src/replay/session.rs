//! Many small replays on one fork server, for work that decides on its next tests as it goes.

use std::sync::{Arc, Mutex};

use super::encode::Encoder;
use super::server::Server;
use super::{Flow, Observation, Replay};
use crate::suite::Inputs;
use crate::support::error::Result;
use crate::support::parallel::lock;

/// It runs on the calling thread alone, as a server ends with the thread that started it.
pub struct Session<'a> {
    replay: Replay<'a>,
    encoder: Encoder,
    tests: Arc<Mutex<Vec<Vec<u8>>>>,
    servers: Vec<Option<Server<'a>>>,
}

impl<'a> Session<'a> {
    /// Takes the first executable, the limits and the mode from a replay.
    pub fn new(replay: Replay<'a>) -> Self {
        let tests: Arc<Mutex<Vec<Vec<u8>>>> = Arc::default();
        let shared = tests.clone();
        let feed = move |test: usize, _: &Encoder, out: &mut Vec<u8>| {
            out.clone_from(&lock(&shared)[test]);
            Ok(())
        };
        let encoder = Encoder::new(replay.executables[0]);
        Session {
            replay: Replay {
                feed: Box::new(feed),
                jobs: 1,
                ..replay
            },
            encoder,
            tests,
            servers: Vec::new(),
        }
    }

    /// Runs tests that are laid out for the harness. After a stop, some have no observation.
    pub fn run_encoded(&mut self, tests: Vec<Vec<u8>>) -> Result<Vec<Option<Observation>>> {
        let mut all: Vec<Option<Observation>> = tests.iter().map(|_| None).collect();
        self.replay.tests = tests.len();
        *lock(&self.tests) = tests;
        self.replay
            .run_on(&mut self.servers, &mut |_, test, observation| {
                all[test] = Some(observation);
                Flow::Continue
            })?;
        Ok(all)
    }

    pub fn run(&mut self, tests: &[Inputs]) -> Result<Vec<Option<Observation>>> {
        let encode = |inputs| {
            let mut bytes = Vec::new();
            self.encoder.encode(inputs, 0, &mut bytes);
            bytes
        };
        let encoded = tests.iter().map(encode).collect();
        self.run_encoded(encoded)
    }
}

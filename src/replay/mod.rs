//! Replay: inputs in, observations out, through sandboxed fork servers on all cores.

mod encode;
mod isolator;
mod observation;
mod queue;
mod server;
mod session;
mod shared_files;
mod worker;

use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::build::Executable;
use crate::support::error::Result;
use crate::support::parallel::join;
use crate::support::stop::Stop;
pub use encode::Encoder;
pub use isolator::Isolator;
pub use observation::{Ending, Event, Observation};
use queue::Queue;
use server::Server;
pub use session::Session;

/// What one test may use.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// CPU time. A test that sleeps or blocks instead gets one second more.
    #[serde(rename = "timeout_seconds", with = "seconds")]
    pub time: Option<Duration>,
    /// Resident memory, of one test and of all that run at once.
    pub memory_bytes: u64,
    /// The stack of the main thread.
    pub stack_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            time: Some(Duration::from_secs(10)),
            memory_bytes: 2_000_000_000,
            stack_bytes: 256 << 20,
        }
    }
}

mod seconds {
    use super::*;

    pub fn serialize<S: serde::Serializer>(
        time: &Option<Duration>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        time.map(|time| time.as_secs_f64()).serialize(to)
    }

    pub fn deserialize<'a, D: serde::Deserializer<'a>>(
        from: D,
    ) -> Result<Option<Duration>, D::Error> {
        Option::deserialize(from)?
            .map(Duration::try_from_secs_f64)
            .transpose()
            .map_err(serde::de::Error::custom)
    }
}

/// Departures from the ordinary run, for diagnosis.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    /// Keep what the program prints.
    pub capture: bool,
    /// Keep the order of inputs and goals.
    pub trace: bool,
    /// Fill fresh stack and heap with this byte, and randomise addresses.
    pub poison: Option<u8>,
    /// The executable has sanitizers.
    pub sanitize: bool,
}

/// What the receiver of an observation wants next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// This executable needs no test after `last`. The others get a moment to catch up.
    Enough {
        last: usize,
    },
    /// The question is answered for all executables.
    Answered,
}

/// Every test, on every executable.
pub struct Replay<'a> {
    pub executables: Vec<&'a Executable>,
    pub tests: usize,
    pub feed: Box<Feed<'a>>,
    pub limits: Limits,
    pub mode: Mode,
    pub isolator: &'a Isolator,
    pub jobs: usize,
    pub stop: &'a Stop,
}

/// Takes the index of an executable, the index of a test, and what happened.
type Receiver<'a> = dyn FnMut(usize, usize, Observation) -> Flow + Send + 'a;

/// Lays out the inputs of a test for the harness.
type Feed<'a> = dyn Fn(usize, &Encoder, &mut Vec<u8>) -> Result<()> + Sync + 'a;

impl<'a> Replay<'a> {
    /// Observations come in no fixed order. A slow test may come several times as
    /// [`Ending::Unfinished`] before it ends; after a stop, some tests never come.
    pub fn run(&self, receiver: &mut Receiver) -> Result<()> {
        self.run_on(&mut Vec::new(), receiver)
    }

    /// The calling thread starts with `servers`, and leaves its idle ones there.
    fn run_on(&self, servers: &mut Vec<Option<Server<'a>>>, receiver: &mut Receiver) -> Result<()> {
        let workers = self
            .jobs
            .clamp(1, (self.tests * self.executables.len()).max(1));
        let (queue, receiver) = (Queue::new(self, workers), Mutex::new(receiver));
        let work =
            |number, servers: &mut Vec<_>| worker::run(self, &queue, &receiver, number, servers);
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..workers)
                .map(|number| scope.spawn(move || work(number, &mut Vec::new())))
                .collect();
            let own = work(0, servers);
            others.into_iter().try_for_each(join).and(own)
        })
    }

    /// The final observation of each test on the first executable.
    pub fn collect(&self) -> Result<Vec<Observation>> {
        let mut all: Vec<Option<Observation>> = (0..self.tests).map(|_| None).collect();
        self.run(&mut |_, test, observation| {
            all[test] = Some(observation);
            Flow::Continue
        })?;
        self.stop.check()?;
        Ok(all.into_iter().flatten().collect())
    }
}

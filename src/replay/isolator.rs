//! Finds the strongest isolation that the machine offers, and keeps to it.

use std::sync::Mutex;
use std::time::Duration;

use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::isolation::Isolation;
use model::support::parallel::lock;
use sandbox::{Launch, Obstacle, Refusal, Sandbox, Supervision};

/// The pauses between tries at a level that may yet work, in milliseconds.
const PAUSES: [u64; 6] = [1, 10, 50, 150, 400, 900];

const RANDOM_ADDRESSES: &str = "address randomisation cannot be turned off here, so tests that \
    depend on addresses may not repeat";

const NO_SIGNALS: &str = "the kernel gives no seccomp listener, so a test that sends a signal \
    ends there, and `/tmp` is closed to it (see `suitecov doctor`)";

/// What the sandboxes so far have shown.
#[derive(Debug, Clone)]
pub struct Found {
    /// The level of the first. No later one is weaker.
    pub level: Isolation,
    pub supervision: Supervision,
    pub allows_signals: bool,
    pub fixed_addresses: bool,
    /// Each stronger level, and why it is not available.
    pub refused: Vec<(Isolation, String)>,
}

/// Starts the sandboxes of a command, all at one level of isolation.
#[derive(Debug)]
pub struct Isolator {
    pub strongest: Isolation,
    pub weakest: Isolation,
    state: Mutex<IsolatorState>,
}

#[derive(Debug, Default)]
struct IsolatorState {
    found: Option<Found>,
    /// The levels that have been passed over, and why.
    refusals: Vec<(Isolation, Refusal)>,
}

impl IsolatorState {
    fn obstacle(&self, level: Isolation) -> Option<Obstacle> {
        let refusal = self.refusals.iter().find(|(refused, _)| *refused == level);
        refusal.map(|(_, refusal)| refusal.obstacle)
    }

    fn note_start(&mut self, level: Isolation, sandbox: &Sandbox) {
        let refusals = self.refusals.iter();
        self.found.get_or_insert_with(|| Found {
            level,
            supervision: sandbox.supervision,
            allows_signals: sandbox.allows_signals(),
            fixed_addresses: sandbox.fixed_addresses,
            refused: refusals
                .map(|(level, refusal)| (*level, refusal.cause.clone()))
                .collect(),
        });
    }
}

fn try_start(launch: &Launch) -> Result<Sandbox, Refusal> {
    let level = launch.isolation;

    Sandbox::start(launch)
        .inspect(|_| log::debug!("sandbox started with isolation `{level}`"))
        .inspect_err(|refusal| {
            log::debug!("no sandbox with isolation `{level}`: {}", refusal.cause)
        })
}

/// Tries a level until it works or its failure is plain. Even a plain failure must show twice.
fn start_patiently(launch: &Launch) -> Result<Sandbox, Refusal> {
    let mut was_unsupported = false;
    for pause in PAUSES {
        match try_start(launch) {
            Err(refusal) if refusal.obstacle == Obstacle::Unsupported && !was_unsupported => {
                was_unsupported = true
            }
            Err(refusal) if matches!(refusal.obstacle, Obstacle::Shortage | Obstacle::Unclear) => {}
            settled => return settled,
        }
        std::thread::sleep(Duration::from_millis(pause));
    }
    try_start(launch)
}

impl Isolator {
    pub fn new(strongest: Isolation, weakest: Isolation) -> Isolator {
        Isolator {
            strongest,
            weakest,
            state: Mutex::default(),
        }
    }

    /// `None` until a test has been run.
    pub fn found(&self) -> Option<Found> {
        lock(&self.state).found.clone()
    }

    /// The guarantees that are missing.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let Some(found) = self.found() else {
            return Vec::new();
        };

        let weak = found.level.lacks().map(|lack| {
            format!(
                "isolation is `{}`: {lack} (see `suitecov doctor`)",
                found.level
            )
        });
        let random = (!found.fixed_addresses).then(|| RANDOM_ADDRESSES.to_owned());
        let no_signals = (!found.allows_signals).then(|| NO_SIGNALS.to_owned());

        let lacks = [weak, no_signals, random].into_iter().flatten();
        lacks
            .map(|lack| Diagnostic::warning(Code::Machine, lack))
            .collect()
    }

    /// Starts a sandbox at the strongest level that works.
    ///
    /// Only the confining itself can lead to a weaker level, never anything that a program does,
    /// and never a shortage. A level that failed for an unclear reason is tried for each sandbox.
    pub(super) fn start(&self, mut launch: Launch) -> Result<Sandbox> {
        let failed =
            |refusal: Refusal| Error::Tool(format!("cannot start the sandbox: {}", refusal.cause));
        let mut state = lock(&self.state);

        let levels = std::iter::successors(Some(self.strongest), |level| level.weaker());
        for level in levels.take_while(|&level| level >= self.weakest) {
            launch.isolation = level;
            if state
                .found
                .as_ref()
                .is_some_and(|found| found.level == level)
            {
                drop(state);
                return start_patiently(&launch).map_err(failed);
            }

            let earlier = state.obstacle(level);
            let started = match earlier {
                None => start_patiently(&launch),
                Some(Obstacle::Unclear) => try_start(&launch),
                Some(_) => continue,
            };
            match started {
                Ok(sandbox) => {
                    state.note_start(level, &sandbox);
                    return Ok(sandbox);
                }
                Err(_) if earlier.is_some() => {}
                Err(refusal) => match refusal.obstacle {
                    Obstacle::Unsupported | Obstacle::Unclear => {
                        state.refusals.push((level, refusal))
                    }
                    Obstacle::Shortage | Obstacle::Broken => return Err(failed(refusal)),
                },
            }
        }

        let reasons: String = state
            .refusals
            .iter()
            .map(|(level, refusal)| format!("\n{level}: {}", refusal.cause))
            .collect();
        Err(Error::Tool(format!(
            "the required isolation, `{}`, is not available; --isolation must allow it, and `suitecov doctor` tells what it needs{reasons}",
            self.weakest
        )))
    }
}

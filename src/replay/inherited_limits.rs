//! Refuses to score under a hard limit of the caller's that would change what a test does.
//!
//! The sandbox lifts every soft limit. Only a privileged user can lift a hard one.

use model::coverage::Ending;
use model::error::{Error, Result};
use model::limits::Limits;
use model::task::DataModel;
use rustix::process::{Resource, getrlimit};
use sandbox::{MAX_DESCRIPTORS, MAX_PROCESSES, SCRATCH_BYTES};

use super::observation::Observation;
use crate::build::Executable;

/// What the harness, the libraries and the variables of a program take at most.
const BASE_ADDRESS_BYTES: u64 = 1 << 30;

/// A resource, as `ulimit` shows it.
struct Ulimit {
    resource: Resource,
    flag: char,
    unit: u64,
}

const fn ulimit(resource: Resource, flag: char, unit: u64) -> Ulimit {
    Ulimit {
        resource,
        flag,
        unit,
    }
}

const ADDRESS_SPACE: Ulimit = ulimit(Resource::As, 'v', 1024);
const DATA: Ulimit = ulimit(Resource::Data, 'd', 1024);
const STACK: Ulimit = ulimit(Resource::Stack, 's', 1024);
const FILE_SIZE: Ulimit = ulimit(Resource::Fsize, 'f', 1024);
const DESCRIPTORS: Ulimit = ulimit(Resource::Nofile, 'n', 1);
const PROCESSES: Ulimit = ulimit(Resource::Nproc, 'u', 1);
const CPU_TIME: Ulimit = ulimit(Resource::Cpu, 't', 1);

impl Ulimit {
    /// Fails if the hard limit is below `needed`. `remedy` is another way out, if there is one.
    fn require(&self, needed: u64, remedy: &str) -> Result<()> {
        let hard_limit = getrlimit(self.resource).maximum;
        let Some(limit) = hard_limit.filter(|&limit| limit < needed) else {
            return Ok(());
        };

        let enough = match needed {
            u64::MAX => "unlimited".to_owned(),
            _ => needed.div_ceil(self.unit).to_string(),
        };
        Err(Error::Tool(format!(
            "the hard limit `ulimit -{} {}` could change what the tests do, and so their score; \
             raise it to {enough}{remedy}",
            self.flag,
            limit / self.unit,
        )))
    }
}

/// Checks the limits at which a call of the program would fail, since no row would show that.
pub fn check_program(executable: &Executable, limits: &Limits) -> Result<()> {
    let imports = executable.imports();

    let address_bytes = match (imports.allocates(), executable.model) {
        (false, _) => BASE_ADDRESS_BYTES.saturating_add(limits.stack_bytes),
        (true, DataModel::Ilp32) => 1 << 32,
        (true, DataModel::Lp64) => u64::MAX,
    };
    ADDRESS_SPACE.require(address_bytes, "")?;
    if imports.allocates() {
        DATA.require(address_bytes, "")?;
    }

    if imports.opens_files() {
        FILE_SIZE.require(SCRATCH_BYTES, "")?;
        DESCRIPTORS.require(MAX_DESCRIPTORS, "")?;
    }
    if imports.starts_processes() || imports.starts_threads() {
        PROCESSES.require(MAX_PROCESSES, "")?;
    }
    Ok(())
}

/// Checks the limits that end a test with a signal, if it has died of that one.
pub fn check_ending(observation: &Observation, limits: &Limits) -> Result<()> {
    match (observation.ending, observation.signal) {
        (Ending::Signal, Some(libc::SIGSEGV)) => {
            STACK.require(limits.stack_bytes, ", or ask for no more with --stack")
        }
        (Ending::Signal, Some(libc::SIGKILL | libc::SIGXCPU)) => {
            let seconds = limits
                .time
                .map_or(u64::MAX, |time| time.as_secs().saturating_add(1));
            CPU_TIME.require(seconds, ", or give a shorter --timeout")
        }
        _ => Ok(()),
    }
}

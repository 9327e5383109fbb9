//! The interface through which workers execute tests.

use std::time::Duration;

use model::coverage::{Ending, Frames};
use model::error::Result;
use sandbox::{Effort, Usage};

use super::observation::Observation;
use super::source::TestSource;

/// What has become of a batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchState {
    Running,
    Done,
    /// The executor has died, and takes no further batch.
    Died,
}

/// Executes tests of one executable in a sandbox, one after the other, a batch at a time.
///
/// A test's place in its batch is its *job* number. An executor only runs tests and tells what they
/// did: the worker keeps the clock and the limits. Dropping an executor ends its running test.
pub trait Executor: Send {
    /// Adds a test to the next batch.
    fn add(&mut self, tests: &dyn TestSource, test: usize) -> Result<()>;

    /// Whether the next batch has room for another test.
    fn has_room(&self) -> bool;

    /// Starts the batch. If the executor is dead, [`Executor::wait`] will say so.
    fn start_batch(&mut self);

    /// Waits until the batch is done, but no longer than `patience`.
    fn wait(&mut self, patience: Duration) -> Result<BatchState>;

    /// The number of jobs that have ended.
    fn jobs_done(&self) -> usize;

    /// Ends the batch after the running job, and returns the number of jobs that were started.
    fn cut_batch(&self) -> usize;

    /// Whether a job left something behind, so that this executor must not run another.
    fn is_dirty(&self, job: usize) -> bool;

    /// How long ago a job began, if it has.
    fn age(&self, job: usize) -> Option<Duration>;

    /// What the running job uses.
    fn usage(&self, job: usize) -> Usage;

    /// Whether the running job can be shown never to end, with the effort that is allowed.
    fn proves_endless(&self, effort: Effort) -> bool;

    /// Asks the running job where it is, which ends it.
    fn locate(&mut self) -> Frames;

    /// Whether a job would go on after a pause as it would have without one.
    fn can_be_suspended(&self) -> bool;

    /// Holds the running job where it is.
    fn suspend(&self);

    fn resume(&self);

    /// What a job that has ended did.
    fn result(&mut self, job: usize) -> Observation;

    /// What the running job has done so far, without its cost, which the caller knows.
    fn snapshot(&mut self, ending: Ending) -> Observation;
}

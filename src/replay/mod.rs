//! Replay: tests in, observations out, in sandboxes on all cores.
//!
//! A [`Session`] takes tests from a [`TestSource`]. Its `scheduler` starts a `worker` for each
//! core, which takes tests from the `queue` and gives them to an `executor`. A test that adds
//! a goal is reported after its `confirmation`.

mod addresses;
mod batch;
mod confirmation;
mod encode;
mod executor;
mod fork_server;
mod inherited_limits;
mod isolator;
mod observation;
mod queue;
mod scheduler;
mod server_settings;
mod session;
mod settings;
mod shared_files;
mod snapshot;
mod source;
mod watch;
mod worker;

pub use addresses::Layout;
pub use confirmation::Confirm;
pub use encode::Encoder;
pub use isolator::Isolator;
pub use observation::{Event, Observation};
pub use queue::{Advice, Flow};
pub use session::Session;
pub use settings::{Addresses, Mode};
pub use source::{Parameterised, Subset, TestSource};
pub use watch::Watch;

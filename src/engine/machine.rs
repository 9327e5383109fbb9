//! What builds and runs programs. Nothing in it depends on a task, and nothing changes.

use std::sync::Arc;

use instrument::Criterion;
use model::stop::Stop;
use model::task::Task;

use super::Options;
use crate::build::cache::Cache;
use crate::build::{Builder, Toolchain};
use crate::replay::Isolator;

/// The toolchain, the build cache and the isolation. One machine serves all tasks of a command.
pub struct Machine {
    pub toolchain: Toolchain,
    pub isolator: Isolator,
    cache: Option<Cache>,
}

impl Machine {
    pub fn new(options: &Options) -> Arc<Machine> {
        Arc::new(Machine {
            toolchain: options.toolchain(),
            isolator: Isolator::new(options.isolation, options.required_isolation),
            cache: options.cache.then(Cache::of_user).flatten(),
        })
    }

    /// The steps of building, for a caller that needs one of them alone.
    pub fn builder<'a>(
        &'a self,
        task: &'a Task,
        criterion: &Criterion,
        stop: &'a Stop,
    ) -> Builder<'a> {
        Builder::new(task, criterion, &self.toolchain, self.cache.as_ref(), stop)
    }
}

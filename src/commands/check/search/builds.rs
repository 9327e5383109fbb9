//! The builds of a search, besides the ordinary one.
//!
//! For a large program they take longer than the search. So each is made when it is first asked for,
//! and a core that is free can ask early.

use std::num::NonZero;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use model::backend::Backend;
use model::error::{Error, Result};
use model::task::DataModel;

use crate::build::{Build, Purpose};
use crate::engine::{BuiltTask, Options};

/// MemorySanitizer's pass takes quadratic time in a huge function. So in a search that has a time,
/// its build gets this long, and [`PATIENCE`] times what the same build took without it.
const LEAST_WATCHED_TIME: Duration = Duration::from_secs(4);
const PATIENCE: u32 = 6;

pub struct Builds<'a> {
    built: &'a BuiltTask,
    is_timed: bool,
    guided: OnceLock<Result<Build>>,
    sanitized: OnceLock<Result<Build>>,
    with_pattern: OnceLock<Result<Option<Build>>>,
    wide: OnceLock<BuiltTask>,
    wide_sanitized: OnceLock<Result<Build>>,
    watched: OnceLock<Result<Build>>,
}

impl<'a> Builds<'a> {
    pub fn new(built: &'a BuiltTask, is_timed: bool) -> Self {
        Builds {
            built,
            is_timed,
            guided: OnceLock::new(),
            sanitized: OnceLock::new(),
            with_pattern: OnceLock::new(),
            wide: OnceLock::new(),
            wide_sanitized: OnceLock::new(),
            watched: OnceLock::new(),
        }
    }

    fn rebuild(&self, purpose: Purpose) -> Result<Build> {
        self.built.rebuild(self.built.first()?, purpose)
    }

    pub fn guided(&self) -> Result<&Build> {
        once(&self.guided, || self.rebuild(Purpose::Distances))
    }

    pub fn sanitized(&self) -> Result<&Build> {
        once(&self.sanitized, || match self.rebuild(Purpose::Faults) {
            // An older compiler cannot fill local variables.
            Err(Error::Input(_)) => self.rebuild(Purpose::Sanitizers),
            build => build,
        })
    }

    /// The build with a pattern in its local variables, if the compiler can make one.
    pub fn with_pattern(&self) -> Result<Option<&Build>> {
        let build = || (self.built).try_rebuild(self.built.first()?, Purpose::PatternInLocals);
        once(&self.with_pattern, build).map(Option::as_ref)
    }

    /// The task as clang builds it for 64 bits, which is all that MemorySanitizer can watch.
    pub fn wide(&self) -> &BuiltTask {
        self.wide.get_or_init(|| {
            let mut task = self.built.task.as_ref().clone();
            task.data_model = Some(DataModel::Lp64);

            let options = Options {
                backends: vec![Backend::Clang],
                jobs: NonZero::new(1),
                ..Options::default()
            };
            (self.built.machine).build(task, &options, &self.built.context.quiet())
        })
    }

    /// That task with the usual sanitizers.
    pub fn wide_sanitized(&self) -> Result<&Build> {
        let build = || {
            self.wide()
                .rebuild(self.wide().first()?, Purpose::Sanitizers)
        };
        once(&self.wide_sanitized, build)
    }

    /// That task with MemorySanitizer.
    pub fn watched(&self) -> Result<&Build> {
        once(&self.watched, || {
            let started = Instant::now();
            let wide = self.wide();

            let time = LEAST_WATCHED_TIME + started.elapsed() * PATIENCE;
            let hurried = wide.with_budget(self.is_timed.then_some(time));
            hurried.rebuild(wide.first()?, Purpose::Uninitialised)
        })
    }
}

fn once<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Error::clone)
}

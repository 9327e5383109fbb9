//! A task with what each backend has made of it.

use crate::build::{Backend, BackendBuild, Build};
use crate::coverage::Matrix;
use crate::report::Report;
use crate::support::error::{Error, Result};
use crate::task::Task;

/// A task with its coverage builds. One can serve many suites.
pub struct Built {
    pub task: Task,
    pub backends: Vec<BackendBuild>,
    /// The backends that are not installed.
    pub missing: Vec<Backend>,
}

impl Built {
    /// The build of a backend, which may be its twin's.
    pub fn get(&self, backend: Backend) -> Option<&Build> {
        let (_, build) = self.backends.iter().find(|(name, _)| *name == backend)?;
        build.as_deref().ok()
    }

    /// Each build once: twins that share one are left out.
    pub fn distinct(&self) -> impl Iterator<Item = &Build> {
        self.backends.iter().filter_map(|(name, build)| {
            build.as_deref().ok().filter(|build| build.backend == *name)
        })
    }

    /// The first build, or why there is none.
    pub fn first(&self) -> Result<&Build> {
        let first = self.distinct().next();
        first.ok_or_else(|| self.failure().unwrap_or(Error::Stopped))
    }

    /// The build that gave a report its score, with its matrix.
    pub fn best<'r>(&self, report: &'r Report) -> Option<(&Build, &'r Matrix)> {
        self.get(report.coverage.backend?).zip(report.matrix())
    }

    /// Why there is no build, if there is none. A backend that is installed says more than one that is not.
    pub fn failure(&self) -> Option<Error> {
        if self.distinct().next().is_some() {
            return None;
        }

        let errors = self
            .backends
            .iter()
            .filter_map(|(name, build)| Some((name, build.as_ref().err()?)));
        let (_, error) = errors.min_by_key(|(name, _)| self.missing.contains(name))?;
        Some(error.clone())
    }
}

//! How a caller watches long work and ends it, without the work knowing of terminals.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::coverage::Score;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::stop::Stop;
use crate::support::parallel::lock;

/// Receives what a command has to say while it works. Several threads may call it at once.
pub trait Observer: Send + Sync {
    /// A warning, an error that does not end the work, or a note.
    fn diagnostic(&self, _: &Diagnostic) {}

    fn progress(&self, _: Progress) {}
}

/// How far long work has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress {
    /// What is counted, such as `builds`, `runs` or `tasks`.
    pub noun: &'static str,
    pub done: usize,
    pub total: usize,
    /// The best score so far, while a suite is replayed.
    pub score: Option<Score>,
}

/// What every command runs in: the one sink of its diagnostics, and the request to stop. Its clones
/// share both. The default has no observer.
#[derive(Clone, Default)]
pub struct Context {
    #[doc(hidden)]
    pub stop: Stop,
    observer: Option<Arc<dyn Observer>>,
    warnings: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Context {
    pub fn new(observer: Arc<dyn Observer>) -> Context {
        Context {
            observer: Some(observer),
            ..Context::default()
        }
    }

    /// Asks the work to end soon, as Ctrl-C would. Any thread may call it.
    pub fn cancel(&self) {
        self.stop.interrupt();
    }

    /// The same context, for work that ends on other terms.
    pub fn with_stop(&self, stop: Stop) -> Context {
        Context {
            stop,
            ..self.clone()
        }
    }

    /// The same context, for work that must end within `budget` from now.
    pub fn with_budget(&self, budget: Option<Duration>) -> Context {
        self.with_stop(self.stop.with_budget(budget))
    }

    /// A context with the same stop, for a step of which the user need not hear.
    pub fn quiet(&self) -> Context {
        Context::default().with_stop(self.stop.clone())
    }

    /// Passes a diagnostic on. A warning is given once, though several steps may come upon it.
    pub fn emit(&self, diagnostic: Diagnostic) {
        if diagnostic.severity == Severity::Warning {
            let mut given = lock(&self.warnings);
            if given.contains(&diagnostic) {
                return;
            }
            given.push(diagnostic.clone());
        }

        if let Some(observer) = &self.observer {
            observer.diagnostic(&diagnostic);
        }
    }

    pub fn emit_all(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        diagnostics.into_iter().for_each(|one| self.emit(one));
    }

    pub fn warn(&self, code: Code, message: impl Into<String>) {
        self.emit(Diagnostic::warning(code, message));
    }

    pub fn note(&self, code: Code, message: impl Into<String>) {
        self.emit(Diagnostic::note(code, message));
    }

    /// The warnings so far, as JSON has them.
    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings)
            .iter()
            .map(Diagnostic::to_string)
            .collect()
    }

    /// Does work of a few long steps, which it counts, and meanwhile tells the observer that it goes on.
    #[doc(hidden)]
    pub fn showing_progress<T>(
        &self,
        noun: &'static str,
        total: usize,
        work: impl FnOnce(&AtomicUsize) -> T,
    ) -> T {
        const PAUSE: Duration = Duration::from_millis(250);
        let done = &AtomicUsize::new(0);

        std::thread::scope(|scope| {
            let (_until_done, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                    self.progress(noun, done.load(Ordering::Relaxed), total, None);
                }
            });
            work(done)
        })
    }

    pub fn progress(&self, noun: &'static str, done: usize, total: usize, score: Option<Score>) {
        if let Some(observer) = &self.observer {
            observer.progress(Progress {
                noun,
                done,
                total,
                score,
            });
        }
    }
}

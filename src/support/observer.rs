//! How long work tells its user what is going on, without knowing about terminals.

/// Receives the warnings and the progress of a command. Several threads may call it at once.
pub trait Observer: Sync {
    /// Something that the user should know to trust the result.
    fn warn(&self, message: &str);

    /// News of long work.
    fn note(&self, message: &str);

    /// Says that `done` of `total` things, which `noun` names, are finished. `detail` is asked for
    /// only if the progress is shown.
    fn progress(&self, noun: &'static str, done: usize, total: usize, detail: &dyn Fn() -> String);
}

/// An observer for work that nobody watches.
pub struct Silent;

impl Observer for Silent {
    fn warn(&self, _: &str) {}

    fn note(&self, _: &str) {}

    fn progress(&self, _: &'static str, _: usize, _: usize, _: &dyn Fn() -> String) {}
}

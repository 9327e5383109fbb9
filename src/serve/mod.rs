//! `suitecov serve`: builds a task once, then answers each line of JSON with one line.
//!
//! `docs/serve.schema.json` describes the protocol.

mod answer;
mod channel;
mod request;
mod server;
mod tally;

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::os::fd::BorrowedFd;

use crate::engine::{Engine, Options};
use crate::support::error::{Context, Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::task::Task;
use channel::Channel;
use server::Server;

/// The job of `suitecov serve`.
pub struct Service<'a> {
    pub options: Options,
    pub task: Task,
    pub requests: BorrowedFd<'a>,
    pub answers: BorrowedFd<'a>,
}

impl Service<'_> {
    /// Answers requests until they end, or until nobody reads the answers.
    pub fn run(self, stop: &Stop, observer: &dyn Observer) -> Result<()> {
        let served = self.serve(stop, observer);

        if matches!(served, Err(Error::Stopped)) && !stop.requested() {
            observer.warn("the --budget has run out; it counts from the server's start");
        }
        served
    }

    fn serve(self, stop: &Stop, observer: &dyn Observer) -> Result<()> {
        let has_several_backends = self.options.backends.len() > 1;
        let engine = Engine::new(self.options.with_one_backend(), stop);
        let built = engine.build(self.task);

        let build = built.first()?;
        if has_several_backends {
            let backend = build.backend;
            observer.warn(&format!("a server has one backend, and uses {backend}"));
        }

        let build_for_traces = OnceCell::new();
        let mut server = Server::new(&engine, &built, build, &build_for_traces, observer);
        let mut channel = Channel::new(self.requests, self.answers, &engine.stop);

        let served = channel.answer_each_line(|line, out| server.answer(line, out));
        engine.stop.check()?;
        match served {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other.doing("talk to the client"),
        }
    }
}

//! `suitecov serve`: answers a running generator, test by test.

use std::io;
use std::os::fd::AsFd;

use clap::Args;

use super::arguments::{EngineArgs, TaskArgs};
use super::exit::Exit;
use super::terminal::Terminal;
use crate::serve::Service;
use crate::support::error::Result;
use crate::support::stop::Stop;

const REQUESTS_HELP: &str = r#"Each line of standard input is a request, and gets one line of JSON as its answer:
  {"run": ["5", "0x10"]}          run a test; add "goals": true or "trace": true for more
  {"run_many": [["5"], ["7"]]}    run several tests
  {"goals": true}                 list the goals
  {"frontier": true}              list the missed goals whose decision was reached
  {"write": "suite.zip"}          write the tests that gained something
  {"info": true}                  give the version of the protocol and the coverage so far"#;

#[derive(Args)]
#[command(after_help = REQUESTS_HELP)]
pub struct Serve {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Serve {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (input, output) = (io::stdin(), io::stdout());
        let service = Service {
            options: self.engine.options()?,
            task: self.task.load()?,
            requests: input.as_fd(),
            answers: output.as_fd(),
        };

        service.run(stop, &Terminal)?;
        Ok(Exit::Success)
    }
}

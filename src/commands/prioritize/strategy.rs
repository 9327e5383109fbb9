//! The strategies for ordering tests, and their names.

use std::str::FromStr;

use strum::Display;

use crate::engine::Options;

/// The start of a strategy's name if the rest is a shell command.
const COMMAND_PREFIX: &str = "cmd:";

/// A way to order tests.
#[derive(Debug, Clone, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Ordering {
    /// A shuffle, with which the others are compared.
    Random,
    /// The tests with the most goals come first.
    Total,
    /// The next test is the one that adds the most goals.
    Additional,
    /// The next test is the one that adds the most goals for its time.
    CostAware,
    /// Tests with different numbers of inputs take turns, and one that is like an earlier one waits.
    Diversity,
    /// The tests that resemble earlier failures come first.
    History,
    /// A shell command gives the order.
    #[strum(to_string = "cmd:{0}")]
    External(String),
}

impl Ordering {
    /// All but the external one.
    pub const BUILT_IN: [Ordering; 6] = [
        Ordering::Random,
        Ordering::Total,
        Ordering::Additional,
        Ordering::CostAware,
        Ordering::Diversity,
        Ordering::History,
    ];

    /// Parses names with commas between them, or one command, which may hold commas itself.
    pub fn parse_list(text: &str) -> Result<Vec<Ordering>, String> {
        if text.starts_with(COMMAND_PREFIX) {
            return Ok(vec![text.parse()?]);
        }
        text.split(',').map(str::parse).collect()
    }

    /// Fails if the strategy is a command, and the user allows none outside the sandbox.
    pub(crate) fn check_isolation(&self, options: &Options) -> model::error::Result<()> {
        match self {
            Ordering::External(_) => {
                options.allow_outside_sandbox("prioritiser", &self.to_string())
            }
            _ => Ok(()),
        }
    }

    /// Whether the tests must be run before they can be ordered.
    pub fn needs_coverage(&self) -> bool {
        !matches!(self, Ordering::Random | Ordering::Diversity)
    }
}

impl FromStr for Ordering {
    type Err = String;

    fn from_str(text: &str) -> Result<Ordering, String> {
        if let Some(command) = text.strip_prefix(COMMAND_PREFIX)
            && !command.trim().is_empty()
        {
            return Ok(Ordering::External(command.to_owned()));
        }

        let names = Ordering::BUILT_IN.map(|strategy| strategy.to_string());
        match names.iter().position(|name| name == text) {
            Some(index) => Ok(Ordering::BUILT_IN[index].clone()),
            None => Err(format!("expected {} or cmd:COMMAND", names.join(", "))),
        }
    }
}

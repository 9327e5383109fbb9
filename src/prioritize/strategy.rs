//! The strategies for ordering tests, and their names.

use std::fmt;
use std::str::FromStr;

/// The start of a strategy's name if the rest is a shell command.
const COMMAND_PREFIX: &str = "cmd:";

/// A way to order tests.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Strategy {
    /// A shuffle, with which the others are compared.
    Random,
    /// The tests with the most goals come first.
    Total,
    /// The next test is the one that adds the most goals.
    Additional,
    /// The next test is the one that adds the most goals for its time.
    CostAware,
    /// The next test is the one whose inputs differ most from all before it.
    Diversity,
    /// The tests that resemble earlier failures come first.
    History,
    /// A shell command gives the order.
    External(String),
}

impl Strategy {
    pub const BUILT_IN: [Strategy; 6] = [
        Strategy::Random,
        Strategy::Total,
        Strategy::Additional,
        Strategy::CostAware,
        Strategy::Diversity,
        Strategy::History,
    ];

    /// Parses names with commas between them, or one command, which may hold commas itself.
    pub fn parse_list(text: &str) -> Result<Vec<Strategy>, String> {
        if text.starts_with(COMMAND_PREFIX) {
            return Ok(vec![text.parse()?]);
        }
        text.split(',').map(str::parse).collect()
    }

    /// Whether the tests must be run before they can be ordered.
    pub fn needs_coverage(&self) -> bool {
        !matches!(self, Strategy::Random | Strategy::Diversity)
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(text: &str) -> Result<Strategy, String> {
        if let Some(command) = text.strip_prefix(COMMAND_PREFIX)
            && !command.trim().is_empty()
        {
            return Ok(Strategy::External(command.to_owned()));
        }

        let names = Strategy::BUILT_IN.map(|strategy| strategy.to_string());
        match names.iter().position(|name| name == text) {
            Some(index) => Ok(Strategy::BUILT_IN[index].clone()),
            None => Err(format!("expected {} or cmd:COMMAND", names.join(", "))),
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Strategy::Random => f.write_str("random"),
            Strategy::Total => f.write_str("total"),
            Strategy::Additional => f.write_str("additional"),
            Strategy::CostAware => f.write_str("cost-aware"),
            Strategy::Diversity => f.write_str("diversity"),
            Strategy::History => f.write_str("history"),
            Strategy::External(command) => write!(f, "{COMMAND_PREFIX}{command}"),
        }
    }
}

//! The inputs of a command, which no output may replace.

use std::path::{Path, PathBuf};

use model::error::{Error, Result};
use model::support::files;

/// The resolved paths of some inputs. A folder among them is a suite.
#[derive(Default, Clone)]
pub struct Protected(Vec<PathBuf>);

impl Protected {
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Protected {
        Protected::default().and(inputs)
    }

    /// The same inputs, and some more.
    pub fn and(mut self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Protected {
        let inputs = inputs.into_iter();
        self.0
            .extend(inputs.map(|input| files::resolved(input.as_ref())));
        self
    }

    /// Whether a path leads to one of the inputs.
    pub fn contains(&self, path: &Path) -> bool {
        !self.0.is_empty() && self.0.contains(&files::resolved(path))
    }

    /// Refuses an output that is an input, or a folder that holds one.
    pub(super) fn refuse_holder(&self, output: &Path) -> Result<()> {
        let real_output = files::resolved(output);
        let mut inputs = self.0.iter();

        match inputs.find(|input| input.starts_with(&real_output) && input.exists()) {
            Some(input) => Err(refusal(output, "holds", input)),
            None => Ok(()),
        }
    }

    /// Refuses an output within a suite's folder.
    pub(super) fn refuse_member(&self, output: &Path) -> Result<()> {
        let real_output = files::resolved(output);

        match self.0.iter().find(|input| real_output.starts_with(input)) {
            Some(input) => Err(refusal(output, "is part of", input)),
            None => Ok(()),
        }
    }
}

fn refusal(output: &Path, relation: &str, input: &Path) -> Error {
    let input = files::shown(input);
    let cause =
        format!("{relation} the input {input}, which is not overwritten; choose another output");
    Error::input(output, cause)
}

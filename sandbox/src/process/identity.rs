//! What a tool is, in terms that are the same on every machine that has that tool.

use std::fmt;
use std::time::Duration;

use model::error::Result;
use model::stop::Stop;
use model::support::{files, text};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ChildLimits;
use super::capture;
use super::run;
use super::tool::Tool;

/// What a tool may use to name its version.
const LIMITS: ChildLimits = ChildLimits {
    time: Duration::from_secs(60),
    memory_bytes: 8 << 30,
    grace: Duration::ZERO,
};

/// An installed tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// The first line of its answer to `--version`. Behind a wrapper, this tells of the real tool.
    pub version: String,
    /// The hash of its file, as `sha256sum` gives it.
    pub sha256: String,
}

impl Identity {
    /// Asks a tool for its version, and hashes it. Gives `None` if it is not installed.
    pub fn of(tool: &Tool, stop: &Stop) -> Result<Option<Identity>> {
        let Ok(path) = tool.path() else {
            return Ok(None);
        };

        // Some programs may be run but not read. Their version alone must then tell them apart.
        let mut digest = Sha256::new();
        let sha256 = match files::digest_file(path, &mut digest) {
            Ok(()) => text::hex(&digest.finalize()),
            Err(_) => String::new(),
        };

        // A tool that cannot answer fails again in each build, whose row then says why.
        let version = version(tool, stop).unwrap_or_default();
        stop.check()?;

        Ok(Some(Identity {
            name: tool.name.to_owned(),
            version,
            sha256,
        }))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (version, hash) = (text::quoted(&self.version), text::quoted(&self.sha256));
        write!(f, "`{version}` with SHA-256 {hash}")
    }
}

fn version(tool: &Tool, stop: &Stop) -> Result<String> {
    let mut command = tool.command()?;
    command.arg("--version");
    let (_, answer) = capture(command, |command| run(command, LIMITS, stop))?;

    let answer = String::from_utf8_lossy(&answer);
    let first_line = answer.lines().next().unwrap_or_default();
    Ok(text::shortened(first_line.trim(), 200))
}

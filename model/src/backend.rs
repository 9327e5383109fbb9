//! Backends: a compiler, with or without formatting first.

use std::str::FromStr;

use instrument::Dialect;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

/// One of the competition's four validator set-ups.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    JsonSchema,
    Deserialize,
    Display,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names say it, and docs would crowd --help")]
#[strum(serialize_all = "kebab-case")]
pub enum Backend {
    Gcc,
    Clang,
    GccFormatted,
    ClangFormatted,
}

impl Backend {
    /// All four, in the order in which ties are broken.
    pub const ALL: [Backend; 4] = [
        Backend::Gcc,
        Backend::Clang,
        Backend::GccFormatted,
        Backend::ClangFormatted,
    ];

    /// The same compiler without formatting.
    pub fn plain(self) -> Backend {
        match self {
            Backend::Gcc | Backend::GccFormatted => Backend::Gcc,
            Backend::Clang | Backend::ClangFormatted => Backend::Clang,
        }
    }

    pub fn formatted(self) -> Backend {
        if self.is_clang() {
            Backend::ClangFormatted
        } else {
            Backend::GccFormatted
        }
    }

    pub fn is_clang(self) -> bool {
        self.plain() == Backend::Clang
    }

    pub fn dialect(self) -> Dialect {
        if self.is_clang() {
            Dialect::Clang
        } else {
            Dialect::Gcc
        }
    }

    pub fn is_formatted(self) -> bool {
        self != self.plain()
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Backend, String> {
        let known = Backend::ALL
            .into_iter()
            .find(|backend| backend.to_string() == name);
        known.ok_or_else(|| format!("there is no backend `{name}`"))
    }
}

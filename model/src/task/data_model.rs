//! The data model, which says whether a program is built for 32 or 64 bits.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The widths of `long` and of pointers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DataModel {
    /// 32 bits.
    #[default]
    Ilp32,
    /// 64 bits.
    Lp64,
}

impl DataModel {
    /// 32 or 64.
    pub fn bits(self) -> u32 {
        match self {
            DataModel::Ilp32 => 32,
            DataModel::Lp64 => 64,
        }
    }
}

impl fmt::Display for DataModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

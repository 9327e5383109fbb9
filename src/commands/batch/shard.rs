//! Shards: the parts into which a batch is cut for several machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A part of a batch: every `count`-th task, starting with the `number`-th.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// The number of this shard, from 1.
    pub number: usize,
    /// The number of shards in the batch.
    pub count: usize,
}

impl Shard {
    /// The only shard of a batch that is not cut.
    pub const WHOLE: Shard = Shard {
        number: 1,
        count: 1,
    };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        const EXPECTED: &str = "expected I/N, with I from 1 to N";

        let (number, count) = text.split_once('/').ok_or(EXPECTED)?;
        let number = number.parse().map_err(|_| EXPECTED)?;
        let count = count.parse().map_err(|_| EXPECTED)?;

        if !(1..=count).contains(&number) {
            return Err(EXPECTED);
        }
        Ok(Shard { number, count })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

//! What a run covers, as environment variables choose it. The defaults are the slice for CI.

use std::env;
use std::ops::Range;

use crate::comparison::Comparison;
use crate::rewriting::Rewriting;

pub struct Settings {
    /// One seed makes one function.
    pub seeds: Range<u64>,
    pub functions_per_program: usize,
    pub comparisons: Vec<(String, Comparison)>,
    pub toolchains: Toolchains,
    /// How many of the chosen rewritings each program meets. They take turns.
    pub rewritings_per_program: usize,
    /// How many differences of each comparison are shrunk.
    pub most_shrunk: usize,
    /// The same for the comparisons that are only measurements.
    pub most_shrunk_measurements: usize,
}

#[derive(Clone, Copy)]
pub enum Toolchains {
    /// Each program meets every compiler and data model.
    All,
    /// Each program meets one of them, and they take turns.
    Rotating,
}

impl Settings {
    pub fn from_environment() -> Settings {
        let first_seed = number("DIFFERENTIAL_SEED", 0) as u64;
        let functions = number("DIFFERENTIAL_FUNCTIONS", 60) as u64;
        let toolchains = match env::var("DIFFERENTIAL_TOOLCHAINS").as_deref() {
            Ok("all") | Err(_) => Toolchains::All,
            Ok("rotating") => Toolchains::Rotating,
            Ok(other) => panic!("DIFFERENTIAL_TOOLCHAINS is `{other}`, not `all` or `rotating`"),
        };

        Settings {
            seeds: first_seed..first_seed + functions,
            functions_per_program: number("DIFFERENTIAL_PACK", 250),
            comparisons: comparisons(&env::var("DIFFERENTIAL_COMPARE").unwrap_or_default()),
            toolchains,
            rewritings_per_program: number("DIFFERENTIAL_REWRITINGS", Rewriting::ALL.len()),
            most_shrunk: number("DIFFERENTIAL_SHRINK", 2),
            most_shrunk_measurements: number("DIFFERENTIAL_SHRINK_MEASURED", 0),
        }
    }
}

fn number(variable: &str, default: usize) -> usize {
    env::var(variable).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} is `{text}`, not a number"))
    })
}

/// The comparisons whose names start with one of some prefixes, which commas separate.
fn comparisons(prefixes: &str) -> Vec<(String, Comparison)> {
    let mut all = Comparison::all();
    for prefix in prefixes.split(',') {
        let is_known = all.iter().any(|(name, _)| name.starts_with(prefix));
        assert!(is_known, "no comparison starts with `{prefix}`: {all:?}");
    }

    all.retain(|(name, _)| prefixes.split(',').any(|prefix| name.starts_with(prefix)));
    all
}

//! Makes the test of a finding short and its values small, so that a person can follow it.

use crate::replay::Observation;
use crate::suite::Inputs;
use crate::support::error::Result;

/// The most variants that are run for one test.
const MOST_TRIES: usize = 24;

/// What a variant of a test did.
pub enum Trial {
    /// It shows the defect, and reads this many inputs.
    Shows(usize),
    Fails,
    /// It ran into a limit. Further variants might too, which is slow, so none is tried.
    CutOff,
}

impl Trial {
    /// Judges a run by whether it `shows` the defect.
    pub fn of(run: &Observation, shows: impl FnOnce(&Observation) -> bool) -> Trial {
        if run.ending.is_cut_off() {
            Trial::CutOff
        } else if shows(run) {
            Trial::Shows(run.inputs_used as usize)
        } else {
            Trial::Fails
        }
    }
}

/// Returns the smallest variant that was seen to show the defect, or `None` if the test itself does
/// not show it.
pub fn shrink(
    test: &Inputs,
    mut run: impl FnMut(&Inputs) -> Result<Trial>,
) -> Result<Option<Inputs>> {
    let Trial::Shows(used) = run(test)? else {
        return Ok(None);
    };
    let mut best: Vec<&str> = test.iter().take(used).collect();

    let mut failed: Vec<Vec<&str>> = Vec::new();
    for _ in 0..MOST_TRIES {
        let Some(variant) = variants(&best).find(|variant| !failed.contains(variant)) else {
            break;
        };
        match run(&variant.iter().copied().collect())? {
            Trial::Shows(used) => best = variant.into_iter().take(used).collect(),
            Trial::Fails => failed.push(variant),
            Trial::CutOff => break,
        }
    }
    Ok(Some(best.into_iter().collect()))
}

/// The simpler forms of a test, those that gain most first.
fn variants<'t>(values: &[&'t str]) -> impl Iterator<Item = Vec<&'t str>> {
    let length = values.len();
    let sizes = std::iter::successors(Some(length), |size| Some(size / 2));
    let chunks = sizes.take_while(|&size| size > 0).flat_map(move |size| {
        let starts = (0..length).step_by(size);
        starts.map(move |start| start..length.min(start + size))
    });

    let simpler = chunks.flat_map(move |chunk| {
        let without = [&values[..chunk.start], &values[chunk.end..]].concat();
        let mut zeroed = values.to_vec();
        zeroed[chunk.clone()].fill("0");
        let mut with_ones = values.to_vec();
        for value in with_ones[chunk].iter_mut().filter(|value| **value != "0") {
            *value = "1";
        }
        [without, zeroed, with_ones]
    });
    simpler.filter(move |variant| variant != values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrunk(values: &str, shows: impl Fn(&[&str]) -> bool) -> Option<String> {
        let run = |test: &Inputs| {
            let values: Vec<&str> = test.iter().collect();
            Ok(match shows(&values) {
                true => Trial::Shows(values.len()),
                false => Trial::Fails,
            })
        };
        let test = shrink(&values.split(' ').collect(), run).unwrap()?;
        Some(test.iter().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_what_the_defect_needs_is_left() {
        let has_seven = |values: &[&str]| values.contains(&"7");
        let second_is_seven = |values: &[&str]| values.get(1) == Some(&"7");

        assert_eq!(shrunk("5 9 7 3", has_seven).unwrap(), "7");
        assert_eq!(shrunk("5 7 3", second_is_seven).unwrap(), "0 7");
        assert_eq!(shrunk("5 3", has_seven), None);
    }
}

//! Makes the test of a finding short and its values small, so that a person can follow it.

use model::error::Result;
use model::suite::Inputs;

use crate::replay::Observation;

/// The most variants that are run for one test.
const MOST_TRIES: usize = 48;
/// No single way of shrinking gets more of them.
const TRIES_PER_ROUND: usize = 12;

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
pub fn shrink<'t>(
    test: &'t Inputs,
    mut run: impl FnMut(&Inputs) -> Result<Trial>,
) -> Result<Option<Inputs>> {
    let Trial::Shows(used) = run(test)? else {
        return Ok(None);
    };
    let mut tries = 0;
    let choose = |variants: Vec<Vec<&'t str>>| {
        for mut variant in variants.into_iter().take(TRIES_PER_ROUND) {
            if tries >= MOST_TRIES {
                break;
            }
            tries += 1;

            match run(&variant.iter().copied().collect())? {
                Trial::Shows(used) => {
                    variant.truncate(used);
                    return Ok(Some(variant));
                }
                Trial::Fails => {}
                Trial::CutOff => tries = MOST_TRIES,
            }
        }
        Ok(None)
    };

    let to_zero = |value: &&'t str| (*value != "0").then_some("0");
    let to_one = |value: &&'t str| (!["0", "1"].contains(value)).then_some("1");
    let values = test.iter().take(used).collect();
    let shrunk =
        crate::search::shrinking::shrink(values, &[&to_zero, &to_one], TRIES_PER_ROUND, choose)?;
    Ok(Some(shrunk.into_iter().collect()))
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

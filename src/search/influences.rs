//! Which inputs each comparison depends on, as far as changes of single inputs have shown.

/// A comparison with more inputs than this says nothing about where to make a change.
const MOST_INPUTS: usize = 24;

pub struct Influences {
    /// For each comparison, the indices of its inputs. A list stops growing just past the limit.
    inputs: Vec<Vec<usize>>,
}

impl Influences {
    pub fn new(comparisons: usize) -> Influences {
        Influences {
            inputs: vec![Vec::new(); comparisons],
        }
    }

    /// Takes in that a comparison went otherwise when only this input was changed.
    pub fn add(&mut self, comparison: u32, input: usize) {
        let known = &mut self.inputs[comparison as usize];

        if known.len() <= MOST_INPUTS && !known.contains(&input) {
            known.push(input);
        }
    }

    /// The inputs of the comparison that has this outcome, or none if they are too many.
    pub fn of(&self, outcome: u32) -> &[usize] {
        let known = &self.inputs[outcome as usize / 2];
        if known.len() > MOST_INPUTS {
            &[]
        } else {
            known
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_outcomes_have_the_inputs_of_their_comparison_until_those_are_too_many() {
        let mut influences = Influences::new(2);
        for input in [7, 3, 7] {
            influences.add(1, input);
        }
        assert_eq!(
            (influences.of(2), influences.of(3)),
            (&[7, 3][..], &[7, 3][..])
        );
        assert!(influences.of(0).is_empty());

        (0..=MOST_INPUTS).for_each(|input| influences.add(1, input));
        assert!(influences.of(2).is_empty());
    }
}

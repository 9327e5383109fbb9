//! Turns a comparison each time that a run has missed it, all at once.
//!
//! A loop that counts its right inputs shows no progress in its comparison's distance, and needs one
//! lucky change for each input. The harness lists the operands of the misses, and these tell what
//! each input should have been.

use super::genes::{Gene, Number};
use super::guided_run::Operands;

/// How an operand is taken to follow from an input.
#[derive(Debug, Clone, Copy)]
pub enum Relation {
    /// The operand on this side, 0 or 1, is an input as it was read.
    Equal { side: usize },
    /// That operand is the last input so far, plus something else.
    Sum { side: usize },
    /// One operand is the last input so far, with some bits flipped.
    Flipped,
}

pub const RELATIONS: [Relation; 5] = [
    Relation::Equal { side: 0 },
    Relation::Equal { side: 1 },
    Relation::Sum { side: 0 },
    Relation::Sum { side: 1 },
    Relation::Flipped,
];

/// The genes with which no miss would happen if the relation held. Gives `None` if it fits fewer
/// than two misses, as a single one is the job of an ordinary change.
pub fn patched(genes: &[Gene], misses: &[Operands], relation: Relation) -> Option<Vec<Gene>> {
    let mut new_genes = genes.to_vec();
    let mut is_patched = vec![false; genes.len()];
    let mut last_patched = 0;

    for Operands { sides, used } in misses {
        let sides = sides.map(Number::integer);
        let Some(last) = (*used).min(genes.len()).checked_sub(1) else {
            continue;
        };
        let value = |at: usize| genes[at].value.integer();

        let change = match relation {
            // Inputs that were all read beforehand are usually compared in their order.
            Relation::Equal { side } => {
                let in_order = (last_patched..last).chain(0..last_patched.min(last));
                let was_just_read = misses.iter().any(|other| other.used != *used);
                let mut places = Some(last)
                    .filter(|_| was_just_read)
                    .into_iter()
                    .chain(in_order)
                    .chain([last]);

                let at = places.find(|&at| !is_patched[at] && value(at) == sides[side]);
                at.map(|at| (at, sides[1 - side]))
            }
            Relation::Sum { side } => {
                let gap = sides[1 - side].wrapping_sub(sides[side]);
                Some((last, value(last).wrapping_add(gap)))
            }
            Relation::Flipped => Some((last, value(last) ^ sides[0] ^ sides[1])),
        };

        if let Some((at, value)) = change.filter(|&(at, _)| !is_patched[at]) {
            new_genes[at].value = Number::Integer(value);
            is_patched[at] = true;
            last_patched = at;
        }
    }

    let count = is_patched.iter().filter(|&&patched| patched).count();
    (count >= 2).then_some(new_genes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each miss is its two operands, and the number of inputs that had been read.
    fn values(
        inputs: &[i64],
        misses: &[(i64, i64, usize)],
        relation: Relation,
    ) -> Option<Vec<i64>> {
        let genes = Vec::from_iter(
            inputs
                .iter()
                .map(|&value| Gene::from(Number::Integer(value))),
        );
        let operands = |&(left, right, used)| Operands {
            sides: [left, right].map(Number::Integer),
            used,
        };

        let genes = patched(
            &genes,
            &Vec::from_iter(misses.iter().map(operands)),
            relation,
        )?;
        Some(genes.iter().map(|gene| gene.value.integer()).collect())
    }

    #[test]
    fn inputs_are_patched_as_they_are_read_or_in_their_order() {
        let left = Relation::Equal { side: 0 };
        assert_eq!(
            values(&[0, 0, 0], &[(0, 7, 1), (0, 9, 3)], left).unwrap(),
            [7, 0, 9]
        );
        assert_eq!(
            values(&[0, 0, 0], &[(0, 7, 3), (0, 8, 3), (0, 9, 3)], left).unwrap(),
            [7, 8, 9]
        );
        assert_eq!(values(&[1, 2], &[(5, 7, 1), (6, 9, 2)], left), None);
    }

    #[test]
    fn an_offset_or_a_mask_is_undone() {
        let misses = [(11, 20, 1), (12, 40, 2)];
        assert_eq!(
            values(&[1, 2], &misses, Relation::Sum { side: 0 }).unwrap(),
            [10, 30]
        );
        assert_eq!(
            values(&[1, 2], &misses, Relation::Flipped).unwrap(),
            [1 ^ 11 ^ 20, 2 ^ 12 ^ 40]
        );
    }
}

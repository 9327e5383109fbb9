//! Makes a test shorter and plainer, for as long as it takes the same outcomes.

use std::cmp::Reverse;
use std::rc::Rc;

use super::breeding::{FUEL, Offspring};
use super::genes::{Gene, Number};
use super::population::Individual;
use super::run::Run;
use crate::support::error::Result;
use crate::task::DataModel;

/// The number of rounds that take inputs out. Two rounds that make values zero follow.
const REMOVING_ROUNDS: usize = 8;
const TRIES_PER_ROUND: usize = 24;

/// Takes out inputs, then makes values zero. `run` runs tests on the build with distances.
pub fn minimise(
    mut test: Rc<Individual>,
    model: DataModel,
    mut run: impl FnMut(&[Offspring]) -> Result<Vec<Option<Run>>>,
) -> Result<Rc<Individual>> {
    for round in 0..REMOVING_ROUNDS + 2 {
        let variants = match round.checked_sub(REMOVING_ROUNDS) {
            None => without_chunks(&test.genes),
            Some(0) => with_zeros(&test.genes, test.genes.len()),
            Some(_) => with_zeros(&test.genes, 1),
        };
        let fuel = test.steps.saturating_mul(2).max(FUEL);
        let tries: Vec<Offspring> = variants
            .into_iter()
            .map(|genes| Offspring::new(genes, fuel))
            .collect();

        let equivalent = run(&tries)?
            .into_iter()
            .zip(&tries)
            .filter_map(|(run, variant)| {
                let run = run.filter(|run| does_as_much(run, &test))?;
                Some(Individual::of(&variant.genes, &run, model))
            });
        if let Some(best) = equivalent.min_by_key(|test| (test.rank(), Reverse(zeros(test)))) {
            test = best;
        }
    }
    Ok(test)
}

/// Whether a run takes every outcome that a test does, and ends no worse.
fn does_as_much(run: &Run, test: &Individual) -> bool {
    let takes = |&outcome: &u32| run.nearness(outcome).is_taken();
    run.has_ended() && run.is_clean() >= test.is_clean && test.taken.iter().all(takes)
}

fn zeros(test: &Individual) -> usize {
    test.genes.iter().filter(|gene| gene.is_zero()).count()
}

/// Variants that each lack a chunk: halves first, then quarters and so on, each size from the end.
fn without_chunks(genes: &[Gene]) -> Vec<Vec<Gene>> {
    let length = genes.len();
    let halvings = std::iter::successors(Some(length.div_ceil(2)), |size| Some(size / 2));
    let sizes = halvings.take_while(|&size| size > 0);

    let chunks = sizes.flat_map(|size| {
        let starts = (0..length).step_by(size).rev();
        starts.map(move |start| (start, length.min(start + size)))
    });
    let without = |(start, end)| [&genes[..start], &genes[end..]].concat();
    chunks.take(TRIES_PER_ROUND).map(without).collect()
}

/// Variants in which `count` values are zero, from each value on that is not, the last first.
fn with_zeros(genes: &[Gene], count: usize) -> Vec<Vec<Gene>> {
    let zeroed_from = |start: usize| {
        let mut variant = genes.to_vec();
        for gene in variant.iter_mut().skip(start).take(count) {
            gene.value = Number::Integer(0);
        }
        variant
    };

    let starts = (0..genes.len()).rev().filter(|&at| !genes[at].is_zero());
    starts.take(TRIES_PER_ROUND).map(zeroed_from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn genes(values: &[i64]) -> Vec<Gene> {
        values
            .iter()
            .map(|&value| Number::Integer(value).into())
            .collect()
    }

    fn values(variants: Vec<Vec<Gene>>) -> Vec<Vec<i64>> {
        let values = |genes: Vec<Gene>| genes.iter().map(|gene| gene.value.integer()).collect();
        variants.into_iter().map(values).collect()
    }

    #[test]
    fn large_chunks_and_late_ones_are_taken_out_first() {
        let expected: [&[i64]; 5] = [&[1, 2], &[3], &[1, 2], &[1, 3], &[2, 3]];

        assert_eq!(values(without_chunks(&genes(&[1, 2, 3]))), expected);
        assert!(without_chunks(&[]).is_empty());
        assert_eq!(without_chunks(&genes(&[7; 1000])).len(), TRIES_PER_ROUND);
    }

    #[test]
    fn only_values_that_are_not_zero_start_a_variant() {
        assert_eq!(
            values(with_zeros(&genes(&[1, 0, 3]), 1)),
            [[1, 0, 0], [0, 0, 3]]
        );
        assert_eq!(
            values(with_zeros(&genes(&[1, 0, 3]), 3)),
            [[1, 0, 0], [0, 0, 0]]
        );
    }
}

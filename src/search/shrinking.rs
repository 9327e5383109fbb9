//! Makes a test shorter and plainer, for as long as it still serves.

use model::error::{Error, Result};

const MOST_REMOVALS: usize = 8;
const VARIANTS_PER_ROUND: usize = 24;

/// Gives the plainer form of a value, unless the value is as plain already.
pub type Simplification<'a, T> = &'a dyn Fn(&T) -> Option<T>;

/// Takes inputs out of a test, and then simplifies its values in each way, all together and then one
/// at a time for some `rounds`. `choose` runs some variants, and returns the best that still serves.
pub fn shrink<T: Clone>(
    mut test: Vec<T>,
    simplifications: &[Simplification<T>],
    rounds: usize,
    mut choose: impl FnMut(Vec<Vec<T>>) -> Result<Option<Vec<T>>>,
) -> Result<Vec<T>> {
    let mut repeat = |rounds: usize, variants: &dyn Fn(&[T]) -> Vec<Vec<T>>| {
        for _ in 0..rounds {
            match choose(variants(&test))? {
                Some(better) => test = better,
                None => break,
            }
        }
        Ok::<(), Error>(())
    };

    repeat(MOST_REMOVALS, &without_chunks)?;
    for simplify in simplifications {
        repeat(1, &|test| simplified(test, simplify, test.len()))?;
        repeat(rounds, &|test| simplified(test, simplify, 1))?;
    }
    Ok(test)
}

/// Variants that each lack a chunk: halves first, then quarters and so on, each size from the end.
fn without_chunks<T: Clone>(test: &[T]) -> Vec<Vec<T>> {
    let length = test.len();
    let halvings = std::iter::successors(Some(length.div_ceil(2)), |size| Some(size / 2));
    let sizes = halvings.take_while(|&size| size > 0);

    let chunks = sizes.flat_map(|size| {
        let starts = (0..length).step_by(size).rev();
        starts.map(move |start| (start, length.min(start + size)))
    });
    let without = |(start, end)| [&test[..start], &test[end..]].concat();
    chunks.take(VARIANTS_PER_ROUND).map(without).collect()
}

/// Variants in which `count` values are simplified, from each value on that can be.
fn simplified<T: Clone>(test: &[T], simplify: Simplification<T>, count: usize) -> Vec<Vec<T>> {
    let from = |start: usize| {
        let mut variant = test.to_vec();
        for value in variant.iter_mut().skip(start).take(count) {
            *value = simplify(value).unwrap_or(value.clone());
        }
        variant
    };

    let starts = (0..test.len())
        .rev()
        .filter(|&at| simplify(&test[at]).is_some());
    starts.take(VARIANTS_PER_ROUND).map(from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_chunks_and_late_ones_are_taken_out_first() {
        let expected: [&[i64]; 5] = [&[1, 2], &[3], &[1, 2], &[1, 3], &[2, 3]];

        assert_eq!(without_chunks(&[1, 2, 3]), expected);
        assert!(without_chunks::<i64>(&[]).is_empty());
        assert_eq!(without_chunks(&[7; 1000]).len(), VARIANTS_PER_ROUND);
    }

    #[test]
    fn only_what_a_test_needs_is_left() {
        let shrunk = |test: &[i64], serves: fn(&Vec<i64>) -> bool| {
            let to_zero = |&value: &i64| (value != 0).then_some(0);
            let choose = |variants: Vec<_>| Ok(variants.into_iter().find(serves));
            shrink(test.to_vec(), &[&to_zero], 4, choose).unwrap()
        };

        assert_eq!(shrunk(&[5, 9, 7, 3], |test| test.contains(&7)), [7]);
        assert_eq!(
            shrunk(&[5, 4, 7, 3], |test| test.get(2) == Some(&7)),
            [0, 0, 7]
        );
    }
}

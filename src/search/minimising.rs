//! Makes a test shorter and plainer, for as long as it takes the same outcomes.

use std::cmp::Reverse;
use std::rc::Rc;

use model::error::Result;
use model::task::DataModel;

use super::breeding::Offspring;
use super::genes::{Gene, Number};
use super::guided_run::GuidedRun;
use super::population::Individual;
use super::shrinking::shrink;

/// Takes out inputs, then makes values zero. `run` runs tests on the build with distances.
pub fn minimise(
    mut test: Rc<Individual>,
    model: DataModel,
    mut run: impl FnMut(&[Offspring]) -> Result<Vec<Option<GuidedRun>>>,
) -> Result<Rc<Individual>> {
    let to_zero = |gene: &Gene| {
        (!gene.is_zero()).then_some(Gene {
            value: Number::Integer(0),
            ..*gene
        })
    };

    shrink(test.genes.clone(), &[&to_zero], 1, |variants| {
        let variants = variants.into_iter();
        let tries = Vec::from_iter(variants.map(|genes| Offspring::variant_of(&test, genes)));

        let runs = run(&tries)?.into_iter().zip(&tries);
        let equivalent = runs.filter_map(|(run, variant)| {
            let run = run.filter(|run| does_as_much(run, &test))?;
            Some(Individual::of(&variant.genes, &run, model))
        });
        let best = equivalent.min_by_key(|test| (test.rank(), Reverse(zeros(test))));
        Ok(best.map(|best| {
            test = best;
            test.genes.clone()
        }))
    })?;
    Ok(test)
}

/// Whether a run takes every outcome that a test does, and ends no worse.
fn does_as_much(run: &GuidedRun, test: &Individual) -> bool {
    let takes = |&outcome: &u32| run.nearness(outcome).is_taken();
    run.has_ended() && run.is_clean() >= test.is_clean && test.taken.iter().all(takes)
}

fn zeros(test: &Individual) -> usize {
    test.genes.iter().filter(|gene| gene.is_zero()).count()
}

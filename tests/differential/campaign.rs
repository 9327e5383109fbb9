//! Runs the comparisons over many functions, and reports totals and shrunk differences.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::comparison::{Comparer, Comparison, Verdict};
use crate::settings::{Settings, Toolchains};
use crate::toolchain::{Compiler, Toolchain};
use crate::tree::Node;
use crate::{generator, program, shrinker};

/// How many of the functions without an oracle are named.
const MOST_NOTES: usize = 12;

#[derive(Clone)]
pub struct Difference {
    pub seed: u64,
    pub toolchain: Toolchain,
    pub body: Node,
    pub description: String,
}

/// The results of one comparison. A function counts once for each toolchain that it met.
#[derive(Default)]
pub struct Totals {
    pub compared: usize,
    /// The functions without an oracle, each as its seed, its toolchain and the reason.
    pub incomparable: Vec<String>,
    /// The goals of the functions that agree.
    pub goals: usize,
    pub differences: Vec<Difference>,
    pub elapsed: Duration,
}

pub fn run(settings: &Settings) -> BTreeMap<Comparison, Totals> {
    let seeds: Vec<u64> = settings.seeds.clone().collect();
    let programs = seeds.par_chunks(settings.functions_per_program).enumerate();
    let parts: Vec<(Comparison, Totals)> = programs
        .flat_map_iter(|(number, seeds)| run_program(settings, number, seeds))
        .collect();

    let chosen = settings.comparisons.iter();
    let mut results: BTreeMap<Comparison, Totals> = chosen
        .map(|&(_, comparison)| (comparison, Totals::default()))
        .collect();
    for (comparison, part) in parts {
        let totals = results.entry(comparison).or_default();
        totals.compared += part.compared;
        totals.incomparable.extend(part.incomparable);
        totals.goals += part.goals;
        totals.differences.extend(part.differences);
        totals.elapsed += part.elapsed;
    }
    results
}

fn run_program(settings: &Settings, number: usize, seeds: &[u64]) -> Vec<(Comparison, Totals)> {
    let functions: Vec<(u64, Node)> = seeds
        .iter()
        .map(|&seed| (seed, generator::function(seed)))
        .collect();
    let turn = Toolchain::ALL[number % Toolchain::ALL.len()];

    let mut parts = Vec::new();
    for toolchain in Toolchain::ALL {
        let comparer = Comparer::new(toolchain);
        for comparison in comparisons_of_program(settings, number) {
            let is_due = match (comparison, settings.toolchains) {
                (Comparison::TestCov(_), _) if toolchain.compiler != Compiler::Gcc => false,
                (_, Toolchains::All) => true,
                (Comparison::TestCov(_), Toolchains::Rotating) => toolchain.bits == turn.bits,
                (_, Toolchains::Rotating) => toolchain == turn,
            };
            if is_due {
                let totals = tally(&comparer, toolchain, comparison, &functions);
                parts.push((comparison, totals));
            }
        }
    }
    parts
}

/// The chosen comparisons, but of the rewritings only those whose turn it is. The turn passes once
/// each toolchain has had its own.
fn comparisons_of_program(settings: &Settings, number: usize) -> Vec<Comparison> {
    let chosen = settings.comparisons.iter().map(|&(_, chosen)| chosen);
    let (mut due, outputs): (Vec<_>, Vec<_>) =
        chosen.partition(|chosen| !matches!(chosen, Comparison::Output(_)));

    let count = settings.rewritings_per_program.min(outputs.len());
    let first = number / Toolchain::ALL.len() * count;
    due.extend(outputs.iter().cycle().skip(first).take(count));
    due
}

fn tally(
    comparer: &Comparer,
    toolchain: Toolchain,
    comparison: Comparison,
    functions: &[(u64, Node)],
) -> Totals {
    let started = Instant::now();
    let (seeds, bodies): (Vec<u64>, Vec<&Node>) = functions
        .iter()
        .filter(|(_, body)| !matches!(comparison, Comparison::TestCov(_)) || body.suits_testcov())
        .map(|(seed, body)| (*seed, body))
        .unzip();

    let mut totals = Totals::default();
    let verdicts = comparer.compare(comparison, &bodies);
    for (index, verdict) in verdicts.into_iter().enumerate() {
        match verdict {
            Verdict::Same(goals) => totals.goals += goals,
            Verdict::Incomparable(reason) => {
                let note = format!("seed {}, {toolchain}: {reason}", seeds[index]);
                totals.incomparable.push(note);
            }
            Verdict::Different(description) => totals.differences.push(Difference {
                seed: seeds[index],
                toolchain,
                body: bodies[index].clone(),
                description,
            }),
        }
    }
    totals.compared = bodies.len() - totals.incomparable.len();
    totals.elapsed = started.elapsed();
    totals
}

pub fn print_totals(settings: &Settings, results: &BTreeMap<Comparison, Totals>) {
    let seeds = &settings.seeds;
    println!("{} functions, seeds {seeds:?}", seeds.end - seeds.start);
    println!("comparison          compared  equal goals  differences  incomparable  seconds");
    for (name, comparison) in &settings.comparisons {
        let totals = &results[comparison];
        println!(
            "{name:<18} {:>9} {:>12} {:>12} {:>13} {:>8.1}",
            totals.compared,
            totals.goals,
            totals.differences.len(),
            totals.incomparable.len(),
            totals.elapsed.as_secs_f64()
        );
    }

    let notes = results.values().flat_map(|totals| &totals.incomparable);
    for note in notes.collect::<BTreeSet<_>>().iter().take(MOST_NOTES) {
        println!("incomparable: {note}");
    }
}

/// Shrinks and prints up to `most` differences. It passes over the functions that have all the
/// constructs of an earlier result, so that a common kind does not hide a rare one.
pub fn print_shrunk(name: &str, comparison: Comparison, differences: &[Difference], most: usize) {
    let mut open: Vec<&Difference> = differences.iter().collect();
    open.sort_by_cached_key(|difference| std::cmp::Reverse(difference.body.text().len()));

    for _ in 0..most {
        let Some(smallest) = open.pop() else { break };
        let shrunk = shrink(comparison, smallest);
        let before = open.len();
        open.retain(|other| !has_constructs_of(&other.body, &shrunk.body));

        println!(
            "\n{name}, seed {}, {} ({} more have these constructs): {}\n{}",
            shrunk.seed,
            shrunk.toolchain,
            before - open.len(),
            shrunk.description,
            program::excerpt(&shrunk.body)
        );
    }
    if most > 0 && !open.is_empty() {
        let seeds: Vec<u64> = open.iter().rev().take(10).map(|rest| rest.seed).collect();
        println!("{name}: {} are not shrunk, such as {seeds:?}", open.len());
    }
}

pub fn shrink(comparison: Comparison, difference: &Difference) -> Difference {
    let comparer = Comparer::new(difference.toolchain);
    let differences = |bodies: &[&Node]| {
        let verdicts = comparer.compare(comparison, bodies).into_iter();
        let description = |verdict| match verdict {
            Verdict::Different(description) => Some(description),
            Verdict::Same(_) | Verdict::Incomparable(_) => None,
        };
        verdicts.map(description).collect()
    };

    let original = difference.clone();
    let (body, description) = shrinker::shrink(original.body, original.description, differences);
    Difference {
        body,
        description,
        ..original
    }
}

/// Whether a body uses every rule of the grammar that a shrunk one does, but for the simplest terms.
fn has_constructs_of(body: &Node, shrunk: &Node) -> bool {
    let nodes = body.descendants();
    let is_filler = |node: &Node| {
        let mut simplest = node.sort.simplest().iter();
        node.template.is_empty() || simplest.any(|&(_, text)| text == node.template)
    };

    let mut constructs = shrunk.descendants().into_iter();
    constructs.all(|part| is_filler(part) || nodes.iter().any(|own| own.template == part.template))
}

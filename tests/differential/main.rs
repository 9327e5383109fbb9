//! Differential tests on generated C functions: goals and coverage against TestCov 3.7, the
//! output of each rewritten program against that of the plain one, and replay in place against forks.
//!
//! | Variable | Default | Meaning |
//! | --- | --- | --- |
//! | `DIFFERENTIAL_FUNCTIONS` | 60 | how many functions |
//! | `DIFFERENTIAL_SEED` | 0 | the seed of the first; the others follow |
//! | `DIFFERENTIAL_COMPARE` | all | prefixes of names, such as `testcov-branches,output` |
//! | `DIFFERENTIAL_TOOLCHAINS` | `all` | `rotating` gives each program one compiler and data model |
//! | `DIFFERENTIAL_REWRITINGS` | all | how many rewritings each program meets, in turns |
//! | `DIFFERENTIAL_PACK` | 250 | functions in one program |
//! | `DIFFERENTIAL_SHRINK` | 2 | differences to shrink for each comparison |
//! | `DIFFERENTIAL_SHRINK_MEASURED` | 0 | the same for `testcov-conditions` and `testcov-statements` |

mod campaign;
mod comparison;
mod coverage;
mod generator;
mod grammar;
mod program;
mod replay;
mod rewriting;
mod settings;
mod shrinker;
mod toolchain;
mod tree;

use comparison::Comparison;
use program::Packed;
use rewriting::Rewriting;
use settings::{Settings, Toolchains};
use toolchain::{Compiler, Folder, Toolchain};
use tree::Node;

#[test]
fn generated_functions_show_no_difference() {
    let settings = Settings::from_environment();
    let results = campaign::run(&settings);
    campaign::print_totals(&settings, &results);

    let mut failed = Vec::new();
    for (name, comparison) in &settings.comparisons {
        let totals = &results[comparison];
        let most = match comparison.is_measurement() {
            true => settings.most_shrunk_measurements,
            false => settings.most_shrunk,
        };
        campaign::print_shrunk(name, *comparison, &totals.differences, most);

        // An oracle that fails on everything must not pass for one that agrees.
        assert!(
            totals.incomparable.len() * 10 <= totals.compared,
            "{name}: the oracle fails on too many functions"
        );
        if !comparison.is_measurement() && !totals.differences.is_empty() {
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "differences in {failed:?}");
}

#[test]
fn a_faulty_rewriting_is_found_and_shrunk() {
    let faulty = Comparison::Output(Rewriting::Faulty);
    let settings = Settings {
        seeds: 0..200,
        functions_per_program: 200,
        comparisons: vec![("faulty".to_owned(), faulty)],
        toolchains: Toolchains::Rotating,
        rewritings_per_program: 1,
        most_shrunk: 0,
        most_shrunk_measurements: 0,
    };

    let results = campaign::run(&settings);
    let differences = &results[&faulty].differences;
    let first = differences.first().expect("the fault goes unnoticed");
    let shrunk = campaign::shrink(faulty, first).body;

    let size = |body: &Node| body.descendants().len();
    assert!(shrunk.text().contains(" >= "), "{}", shrunk.text());
    assert!(size(&shrunk) < size(&first.body), "{}", shrunk.text());
    assert!(size(&shrunk) <= 8, "{}", shrunk.text());
}

#[test]
fn generated_functions_have_no_undefined_behaviour() {
    let bodies: Vec<Node> = Settings::from_environment()
        .seeds
        .map(generator::function)
        .collect();
    let toolchain = Toolchain::new(Compiler::Gcc, 32);
    let flags = "-fsanitize=undefined -fsanitize-undefined-trap-on-error";

    for chunk in bodies.chunks(250) {
        let program = Packed::new(&chunk.iter().collect::<Vec<_>>());
        let outputs = Folder::new().outputs(toolchain, &program.text, flags);
        let outputs = outputs.unwrap_or_else(|messages| panic!("{messages}"));
        assert_eq!(outputs.len(), chunk.len());
    }
}

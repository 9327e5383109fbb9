//! Mutation analysis: which small faults in a program a suite would notice.
//!
//! The mutants of a sample are in one build, the *schemata*. A test that behaves the same every time
//! is a *reference*, and it kills a mutant if it behaves otherwise with that mutant switched on.

mod references;
mod schemata;
mod trials;

pub use crate::build::Sample;
pub use schemata::Schemata;
pub use trials::Thoroughness;

#[cfg(test)]
mod tests {
    use model::backend::Backend;
    use model::context::Context;
    use model::report::mutants::Fate;
    use model::suite::Suite;
    use model::task::Task;

    use super::schemata::Judgement;
    use super::*;
    use crate::engine::{Machine, Options};

    /// Line 3 runs only for the input 1, and only line 4 decides on the status.
    const PROGRAM: &str = "int __VERIFIER_nondet_int(void);
        int main(void) { int unused = 0, x = __VERIFIER_nondet_int(); switch (x) {
            case 1: unused = x + 2; }
            return x * 3; }";

    fn judge(values: &[&str], sample: Sample, thoroughness: Thoroughness) -> Judgement {
        let options = Options {
            backends: vec![Backend::Gcc],
            cache: false,
            ..Options::default()
        };
        let (task, suite) = (
            Task::from_source("p.c", PROGRAM, None),
            Suite::from_tests(values.iter().map(|&value| [value])).unwrap(),
        );
        let (built, tests) = Machine::new(&options)
            .build_for(task, &suite, &options, &Context::default())
            .unwrap();

        let report = built.measure_whole(&tests, &[]).unwrap();
        let schemata = Schemata::new(&built, &sample).unwrap();
        schemata
            .judge(&built, &tests, &report, thoroughness)
            .unwrap()
    }

    #[test]
    fn a_mutant_dies_only_if_a_test_comes_to_it_and_shows_it() {
        let fates_at = |line: u32, values: &[&str]| {
            let mut mutants = judge(values, Sample::default(), Thoroughness::FirstKill)
                .mutants
                .list;
            mutants.retain(|mutant| mutant.position.line == line);
            let mut fates = Vec::from_iter(mutants.iter().map(|mutant| mutant.fate));
            fates.dedup();
            fates
        };

        assert_eq!(fates_at(3, &["5"]), [Fate::NotReached]);
        assert_eq!(fates_at(3, &["1"]), [Fate::Survived]);
        assert_eq!(fates_at(4, &["5"]), [Fate::Killed]);
    }

    #[test]
    fn all_killers_are_found_only_if_they_are_asked_for() {
        let most_killers = |thoroughness| {
            let killers = judge(&["5", "7"], Sample::default(), thoroughness).killers;
            killers.into_iter().max_by_key(Vec::len).unwrap()
        };

        assert_eq!(most_killers(Thoroughness::EveryKill), [0, 1]);
        assert_eq!(most_killers(Thoroughness::FirstKill), [0]);
    }

    #[test]
    fn a_sample_has_its_size() {
        let sample = Sample {
            most: Some(2),
            seed: 1,
        };
        assert_eq!(
            judge(&["5"], sample, Thoroughness::FirstKill).mutants.total,
            2
        );
    }
}

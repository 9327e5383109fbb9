//! Probes change neither the output nor the exit status of a program.

use instrument::{Criterion, Detail, ProbeOptions, Program, Source};

use crate::lab::{Lab, score};
use crate::programs;

/// Maps the memory that probes store into while they have their placeholders.
const MAP: &str = "#include <sys/mman.h>
__attribute__((constructor)) static void map(void) {
  mmap((void *)0x10000000, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
";

#[test]
fn generated_programs_behave_the_same_with_probes() {
    let lab = Lab::new();
    lab.write("harness.c", format!("{}{}", programs::PLAIN_HARNESS, MAP));
    lab.tool("gcc", "-c harness.c").exits(0);
    let mut distinct = std::collections::HashSet::new();
    for seed in 0..12 {
        let (text, compiler) = (programs::program(seed), ["gcc", "clang"][seed as usize % 2]);
        let behaviour = |text: &[u8]| -> Vec<_> {
            lab.write("p.c", text);
            lab.tool(compiler, "-w p.c harness.o -o p").exits(0);
            let run = |test: &Vec<u32>| lab.tool(lab.path("p"), &programs::arguments(test));
            programs::tests(seed, 12)
                .iter()
                .map(run)
                .map(|ran| (ran.status, ran.stdout))
                .collect()
        };
        let expected = behaviour(text.as_bytes());
        for criterion in [
            Criterion::Branches,
            Criterion::Conditions,
            Criterion::Statements,
        ] {
            let source = Source::new(text.as_bytes(), "p.c");
            let program = Program::parse(&source, None, None, Detail::of(&criterion)).unwrap();
            let probed = program.probe(&ProbeOptions::new(criterion.clone(), compiler == "clang"));
            assert!(probed.probes.len() > 20);
            assert_eq!(
                behaviour(&probed.text),
                expected,
                "seed {seed}, {criterion}"
            );
        }
        distinct.extend(expected);
    }
    assert!(
        distinct.len() > 60,
        "the programs hardly depend on their inputs"
    );
}

#[test]
fn branch_coverage_of_generated_programs_is_that_of_testcov() {
    for seed in 20..23 {
        let lab = Lab::new();
        // TestCov runs exit handlers when the inputs run out, and suitecov does not.
        lab.write(
            "p.c",
            programs::program(seed).replace("atexit(report);", ""),
        );
        lab.suite("s.zip", &programs::tests(seed, 3));
        let block = |stdout: String| stdout[stdout.find("---Results---").unwrap()..].to_owned();
        let ours = lab.testcov("--test-suite s.zip p.c").exits(0).stdout;
        assert_eq!(
            block(ours),
            block(lab.original_testcov("--test-suite s.zip p.c").stdout),
            "seed {seed}"
        );
    }
}

#[test]
fn what_cannot_be_instrumented_is_named() {
    let lab = Lab::with(
        "int main(void) {\n int inner(int x) { return x ? 1 : 2; }\n return inner(1);\n}\n",
        &[&[1]],
    );
    lab.suitecov("run p.c --suite s.zip --backend gcc")
        .exits(2)
        .says(&["p.c:3", "nested function"]);
}

#[test]
fn extreme_nesting_is_measured_or_refused() {
    let nested = |depth: usize| {
        format!(
            "int main(void) {{ int x = 1; {} x = 2; {} return x; }}",
            "if (x) {".repeat(depth),
            "}".repeat(depth)
        )
    };
    assert_eq!(
        score(&Lab::with(&nested(1000), &[&[0]]).run("")),
        (1000, 2000)
    );
    for program in [
        nested(200_000),
        format!(
            "int main(void) {{ return {}1{}; }}",
            "(1 ? 0 : ".repeat(200_000),
            ")".repeat(200_000)
        ),
        format!(
            "int main(void) {{ return 1 ? 0 : {}1; }}",
            "- ".repeat(200_000)
        ),
    ] {
        Lab::with(&program, &[&[0]])
            .suitecov("run p.c --suite s.zip --backend gcc --goal conditions")
            .exits(2)
            .says(&["p.c:2", "limit"]);
    }
}

#[test]
fn what_gcc_folds_is_counted_as_gcov_counts_it() {
    let program = "int global;
int main(void)
{
  int x = __VERIFIER_nondet_int(), n = 3;
  int table[n + 1];
  x = (x >= 0) ? x : x * (-1);
  if (x <= 5) {
    if (x >= 5) {
    }
  }
  if (global == 1) {
  }
  if (x == 2)
    table[0] = 1;
  return 0;
}
";
    let lab = Lab::with(program, &[&[1]]);
    for edges in ["CONDITIONEDGE", "BASICBLOCKENTRY"] {
        lab.write(
            "g.prp",
            format!("COVER( init(main()), FQL(COVER EDGES(@{edges})) )"),
        );
        let arguments = "--goal g.prp --test-suite s.zip p.c";
        assert_eq!(
            lab.testcov(arguments).stdout,
            lab.original_testcov(arguments).stdout,
            "{edges}"
        );
    }
}

#[test]
fn a_syntax_error_after_many_increments_does_not_hang_the_parser() {
    for step in ["--", "++*", "--(int)", "sizeof --"] {
        let source = Source::new(
            format!("int main(void) {{ {} return; }}", step.repeat(100)).as_bytes(),
            "p.c",
        );
        assert!(
            Program::parse(&source, None, None, Detail::Operators).is_err(),
            "{step}"
        );
    }
}

#[test]
fn a_function_may_have_attributes_within_parentheses() {
    let program = "int ( __attribute__((__stdcall__)) (f))(int x) { return x ? 2 : 3; }\nint (*pointer)(int) = f;\nint main(void) { return pointer(1); }";
    assert_eq!(score(&Lab::with(program, &[&[0]]).run("")), (1, 2));
}

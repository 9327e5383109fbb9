//! The limits of the front end, and the goals that gcov defines.

use instrument::{Detail, Program, Source};

use crate::fixture::{Fixture, score};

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
        score(&Fixture::with(&nested(1000), &[&[0]]).run("")),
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
        Fixture::with(&program, &[&[0]])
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
    let fixture = Fixture::with(program, &[&[1]]);
    for edges in ["CONDITIONEDGE", "BASICBLOCKENTRY"] {
        fixture.write(
            "g.prp",
            format!("COVER( init(main()), FQL(COVER EDGES(@{edges})) )"),
        );
        let arguments = "--goal g.prp --test-suite s.zip p.c";
        assert_eq!(
            fixture.testcov(arguments).stdout,
            fixture.original_testcov(arguments).stdout,
            "{edges}"
        );
    }
}

#[test]
fn a_syntax_error_after_many_increments_does_not_hang_the_parser() {
    for step in ["--", "++*", "--(int)", "sizeof --"] {
        let source = Source::new(
            format!("int main(void) {{ {} -; }}", step.repeat(100)).as_bytes(),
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
    assert_eq!(score(&Fixture::with(program, &[&[0]]).run("")), (1, 2));
}

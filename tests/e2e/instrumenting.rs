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
    assert_counted_as_gcov_counts(program);
}

#[test]
fn constants_within_conditions_are_counted_as_gcov_counts_them() {
    assert_counted_as_gcov_counts(
        "int global;
int next(void) { return ++global; }
int main(void)
{
  int x = __VERIFIER_nondet_int(), y = 2, place;
  unsigned char small = x;
  global = x || 0;
  global = x && 1;
  global = 1 && x;
  global = x || 7;
  global = x ?: 0;
  global = x ? y : y;
  if (small < 0)
    global = 1;
  if (x != x)
    global = 2;
  if (x || 1)
    global = 3;
  if (&place)
    global = 4;
  if ((x, 0))
    global = 5;
  if (next() && 0)
    global = 6;
  if (next() && 1)
    global = 7;
  if (y ? 3 : x)
    global = 8;
  if (x && y) {
  }
  return 0;
}
",
    );
}

#[test]
fn a_maximum_that_keeps_its_jump_is_counted_as_gcov_counts_it() {
    assert_counted_as_gcov_counts(
        "int global;
int next(void) { return ++global; }
int main(void)
{
  int x = __VERIFIER_nondet_int(), y = 2;
  _Atomic int shared = x;
  volatile int changing = x;
  global = shared > y ? shared : y;
  global = changing > y ? changing : y;
  global = next() > y ? next() : y;
  if (x > y ? x : y)
    global = 1;
  if (x > 5 ? x : 5)
    global = 2;
  return 0;
}
",
    );
}

#[test]
fn statements_without_effect_are_counted_as_gcov_counts_them() {
    assert_counted_as_gcov_counts(
        "int global;
int main(void)
{
  int x = __VERIFIER_nondet_int();
  0 < x;
  (void)(x > 1);
  x && 1;
  switch (0) {
    ;
  }
  global = 1;
  while (0) {
    ;
  }
  global = ({
    global = 2;
    5;
  });
  return 0;
}
",
    );
}

/// Compares the conditions and the statements of a program with those of the original TestCov.
fn assert_counted_as_gcov_counts(program: &str) {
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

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

#[test]
fn choices_within_chains_are_counted_as_gcov_counts_them() {
    assert_counted_as_gcov_counts(
        "int global;
int main(void)
{
  int x = __VERIFIER_nondet_int(), y = 2, z = 0;
  if (x > 0 && (y ? x : z))
    global = 1;
  if (y ? z : x)
    global = 2;
  if ((x < 0 ? -x : x) && y)
    global = 3;
  if ((x < y ? x : y) < z)
    global = 4;
  global = y ? x < z : 0;
  global = (x + 1 < y ? x + 1 : y) * 2;
  return 0;
}
",
    );
}

#[test]
fn a_nested_switch_on_a_member_is_counted_as_gcov_counts_it() {
    assert_counted_as_gcov_counts(
        "struct pair { unsigned char kind; } one, *first = &one;
int main(void)
{
  struct pair *pair = first;
  one.kind = __VERIFIER_nondet_int();
  switch (one.kind) {
  case 1:
    if (pair->kind == 0)
      return 1;
    switch (pair->kind) {
    case 1:
      return 2;
    case 2:
      break;
    default:
      return 3;
    }
    break;
  }
  return 0;
}
",
    );
}

#[test]
fn lines_without_an_operator_are_counted_as_gcov_counts_them() {
    assert_counted_as_gcov_counts(
        "int global;
int first(char a, char b) { return a; }
int main(void)
{
  int x = __VERIFIER_nondet_int(),
      y =
      2;
  first(x,
        (char)y);
  while (1)
  {
    int next = x++;
    if (next == 1)
      continue;
    break;
  }
  do
  {
    int last = x;
    if (last)
      break;
  } while ((_Bool)1);
  return
    0;
}
",
    );
}

/// The score of one test with the input 1.
fn score_with(program: &str, flags: &str) -> (u64, u64) {
    let ran =
        Fixture::with(program, &[&[1]]).suitecov(&format!("run p.c --suite s.zip --json {flags}"));
    score(&ran.exits(0).json())
}

#[test]
fn a_condition_that_leads_to_no_jump_has_no_goals() {
    for (body, goals) in [
        ("if (x) x++;", 2),
        ("if (x && 1);", 0),
        ("if (2, 3) x++;", 0),
        ("if (x) { if (x - 1); }", 0),
    ] {
        let program =
            format!("int main(void) {{ int x = __VERIFIER_nondet_int(); {body} return x; }}");
        assert_eq!(
            score_with(&program, "--backend gcc --goal conditions").1,
            goals,
            "{body}"
        );
    }
}

#[test]
fn clang_has_goals_where_nothing_can_jump() {
    let program = "static int unused(int x) { if (x) return 1; return 0; }
int main(void) {
  int x = __VERIFIER_nondet_int();
  x = _Generic(x, int: 1, default: x ? 2 : 3);
  while (1) {
    if (x) return 0;
  }
  if (x) x = x ? 2 : 3;
  do { return 1; } while (0);
}";
    // The endless loop has its body and two arms, and five goals follow it.
    assert_eq!(score_with(program, "--backend clang"), (2, 8));
    assert_eq!(score_with(program, "--backend gcc"), (2, 5));
}

#[test]
fn a_closing_brace_is_a_line_under_clang() {
    let program = "int sign(int x) {
  if (x > 0)
    return 1;
  return 0;
}
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (sign(x)) {
    x = 2;
  }
  return 0;
}";
    assert_eq!(
        score_with(program, "--backend clang --goal statements"),
        (10, 12)
    );
    assert_eq!(
        score_with(program, "--backend gcc --goal statements"),
        (8, 10)
    );
}

#[test]
fn dead_code_need_not_build() {
    let program = r#"extern void wrong_width(void) __attribute__((error("no such width")));
int main(void) {
  int x = __VERIFIER_nondet_int();
  switch (sizeof x) {
  case 4: __asm__("incl %0" : "+r"(x)); break;
  case 8: __asm__("incq %0" : "+r"(x)); break;
  }
  if (sizeof x != 4) wrong_width();
  if (x != 2) return 1;
  return 0;
}"#;
    assert_eq!(score_with(program, "--backend clang -64"), (3, 6));
    assert_eq!(score_with(program, "--backend gcc -64"), (3, 4));
    for backend in ["gcc", "clang"] {
        let flags = format!("--backend {backend} -64 --goal conditions");
        assert_eq!(score_with(program, &flags), (1, 2), "{backend}");
    }
}

#[test]
fn a_store_through_null_crashes_where_dead_code_is_dropped() {
    let program = r#"int main(void) {
  __asm__("");
  if (__VERIFIER_nondet_int()) *(int *)0 = 1;
  if (__VERIFIER_nondet_int()) return 1;
  return 0;
}"#;
    let ran =
        Fixture::with(program, &[&[1, 1]]).suitecov("run p.c --suite s.zip --json --backend clang");
    assert_eq!(score(&ran.json()), (1, 4));
    assert_eq!(ran.json()["tests"][0]["signal"], 11);
}

#[test]
fn an_inline_function_without_an_external_definition_has_conditions() {
    let program = "inline int inner(int x) { if (x) return 2; return 3; }
inline int outer(int x) { if (x > 5) return 1; return inner(x); }
int main(void) { return outer(__VERIFIER_nondet_int()); }";
    for backend in ["gcc", "clang"] {
        let flags = format!("--backend {backend} --goal conditions");
        assert_eq!(score_with(program, &flags), (2, 4), "{backend}");
    }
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

//! `suitecov mutate`.

use std::collections::HashSet;

use instrument::{Detail, Program, Source};

use crate::fixture::{Fixture, SIGN, column};
use crate::programs;

/// Compiles a program without suitecov, and gives its exit status and output on each test in turn.
fn plain_behaviour<'a>(
    fixture: &'a Fixture,
    compiler: &str,
    text: &[u8],
    tests: &'a [Vec<u32>],
) -> impl Iterator<Item = (Option<i32>, String)> + use<'a> {
    fixture.write("one.c", text);
    fixture.tool(compiler, "-w one.c harness.o -o one").exits(0);

    tests.iter().map(|test| {
        let inputs = programs::arguments(test);
        let ran = fixture.tool(
            "prlimit",
            &format!("--cpu=1 --core=0 stdbuf -o0 ./one {inputs}"),
        );
        (ran.status, ran.stdout)
    })
}

#[test]
fn mutants_compiled_one_by_one_get_the_same_verdicts() {
    let mut fates = HashSet::new();
    let mut operators = HashSet::new();

    for (seed, compiler) in [(2, "gcc"), (7, "clang")] {
        let text = programs::program(seed);
        let tests = programs::tests(seed, 6);
        let fixture = Fixture::new();
        fixture.write("p.c", &text);
        fixture.suite("s.zip", &tests);
        fixture.write("harness.c", programs::PLAIN_HARNESS);
        fixture.tool("gcc", "-c harness.c").exits(0);

        let command =
            format!("mutate p.c -64 --suite s.zip --backend {compiler} --max-mutants 50 --json");
        let report = fixture.suitecov(&command).exits(0).json();
        assert_eq!(report["mutants"]["unstable"], serde_json::json!([]));

        let source = Source::new(text.as_bytes(), "p.c");
        let program = Program::parse(&source, None, None, Detail::Operators).unwrap();
        let mutants = program.mutate(&instrument::Criterion::Branches).mutants;
        let behaviour = |text: &[u8]| plain_behaviour(&fixture, compiler, text, &tests);
        let original: Vec<_> = behaviour(text.as_bytes()).collect();

        for result in report["mutants"]["list"].as_array().unwrap() {
            let mutant = mutants.iter().find(|mutant| result["id"] == mutant.id);
            let killer = behaviour(&program.with_mutant(mutant.unwrap()))
                .zip(&original)
                .position(|(seen, expected)| seen != *expected)
                .map(|index| format!("t{}.xml", index + 1));
            assert_eq!(result["test"].as_str(), killer.as_deref(), "{result}");

            fates.insert(result["fate"].to_string());
            operators.insert(result["operator"].to_string());
        }
    }

    assert!(fates.len() >= 3, "{fates:?}");
    assert_eq!(operators.len(), 6, "{operators:?}");
}

#[test]
fn each_fate_is_reported_and_unstable_tests_are_named() {
    let program = "int printf(const char *, ...);
int main(void) {
  int n = __VERIFIER_nondet_int(), *p = &n;
  if (n < 0) return printf(\"%p\", p + n);
  unsigned long long left = n;
  while (left) left--;
  return n;
}";
    let fixture = Fixture::with(program, &[&[3], &[-1]]);
    let report = fixture
        .suitecov("mutate p.c --suite s.zip --json -o out")
        .exits(0)
        .json();
    let (mutants, list) = (&report["mutants"], &report["mutants"]["list"]);
    assert_eq!(mutants["unstable"], serde_json::json!(["t2.xml"]));
    assert_eq!(
        column(list, "operator").join(" "),
        "negated-condition relational relational constant negated-condition deleted-statement"
    );
    assert_eq!(
        column(list, "fate").join(" "),
        "killed survived killed survived survived timed_out"
    );
    assert_eq!(
        ["total", "killed", "timed_out", "survived", "not_reached"]
            .map(|key| mutants[key].as_u64().unwrap()),
        [6, 2, 1, 3, 0]
    );
    fixture.suitecov("report out").exits(0).says(&[
        "p.c:5:9  survived:  if (n < 0) return printf(\"%p\", p + n)",
        "=>  if (n <= 0) return",
        "Mutation score 50.0%",
    ]);
}

#[test]
fn a_batch_has_the_score_as_a_column() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[-1]]);
    fixture.suite("two/p.zip", &[[-1], [0], [7], [1]]);
    let single = |tool: &str| {
        fixture
            .suitecov(&format!("mutate tasks/a/p.yml --suite {tool}/p.zip --json"))
            .json()["mutants"]
            .take()
    };
    assert!(single("one")["not_reached"].as_u64() > Some(0) && single("two")["percent"] == 100.0);
    ["", "--mutation"].iter().for_each(|flag| {
        _ = fixture
            .suitecov(&format!(
                "batch --tasks tasks --suites one two -o out {flag}"
            ))
            .exits(0)
    });
    assert_eq!(
        fixture.csv("out/results.csv", "mutation_score"),
        ["one", "two"].map(|tool| format!("{:.2}", single(tool)["percent"].as_f64().unwrap()))
    );
}

#[test]
fn with_every_mutant_off_the_program_is_the_original() {
    for (flags, body) in [
        (
            "--backend clang",
            "struct { unsigned a : 4, b : 4; } s = { 1, 2 }; if (s.a - s.b < 0) return 1;",
        ),
        (
            "--backend gcc",
            "float big = 1e8f, a = 1; if (big + a - big > 0.5f) return 1;",
        ),
        ("--backend gcc", "if (g + f() == 6) return 1;"),
        (
            "--backend clang",
            "int a[3] = { 0 }, *p = 1 + a; return (p + 1) - a + *(p - 1);",
        ),
        ("--goal error", "if (g < 3) reach_error();"),
    ] {
        let fixture = Fixture::with(
            &format!(
                "int g = 1; int f(void) {{ g = 5; return 1; }}\nint main(void) {{ {body} return 0; }}"
            ),
            &[&[0]],
        );
        let report = fixture
            .suitecov(&format!("mutate p.c --suite s.zip --json {flags}"))
            .exits(0)
            .json();
        assert!(
            report["mutants"]["unstable"] == serde_json::json!([])
                && report["mutants"]["killed"] != 0,
            "{body}"
        );
    }
}

#[test]
fn a_test_that_prints_more_than_is_kept_is_stable() {
    let program = r#"int printf(const char *, ...);
        int main(void) { for (int i = 0; i < 130000; i++) printf("line %8d\n", i); }"#;
    let fixture = Fixture::with::<i32>(program, &[&[]; 8].map(|test| &test[..]));

    let ran = fixture.suitecov("mutate p.c --suite s.zip --backend gcc --max-mutants 1");
    assert!(!ran.exits(0).has_said("unstable"));
}

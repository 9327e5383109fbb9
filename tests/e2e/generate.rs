//! `suitecov generate`. Its searches are bounded in runs, so nothing depends on the machine's speed.

use rustix::process::Signal;

use crate::fixture::{Fixture, SIGN, SUITECOV, column, eventually, sandboxed, score, signal};
use crate::programs;

const HEAD: &str = "double __VERIFIER_nondet_double(void); float __VERIFIER_nondet_float(void); char __VERIFIER_nondet_char(void);
void assume(int holds) { if (!holds) abort(); }\n";

fn fixture(body: &str) -> Fixture {
    Fixture::with(
        &format!(
            "{HEAD}int main(void) {{ {} return 0; }}",
            body.replace("INPUT", "__VERIFIER_nondet_int()")
        ),
        &[&[0]],
    )
}

#[test]
fn the_search_solves_what_chance_does_not() {
    for body in [
        "if (INPUT == 1017 * 1017) reach_error();",
        "int x = INPUT, y = INPUT; if (3 * x + 7 == y && y > 100000) reach_error();",
        "int s = 0, v[30]; for (int i = 0; i < 30; i++) { v[i] = INPUT; s += v[i]; } if (s == 5000) if (v[3] == 777) if (v[20] == -4321) reach_error();",
        "double x = __VERIFIER_nondet_double(); if (x * 3 > 1234.5678 && x * 3 < 1234.5679) reach_error();",
        "float x = __VERIFIER_nondet_float(); if (x * x > 2.0f && x * x < 2.0001f) reach_error();",
        "switch (INPUT / 5 - 77) { case 1: break; case 400000: reach_error(); }",
        "switch (INPUT) { enum { A = 3 }; case A: reach_error(); }",
        "int x = INPUT; assume(x + 5 > 90000); assume(x + 5 < 90002 || x == 3); reach_error();",
        "for (int i = 0; i < 12; i++) if (__VERIFIER_nondet_char() != \"open sesame!\"[i]) return 1; reach_error();",
        "for (int i = 0; i < 3000; i++) INPUT; if (INPUT == 77 * 1001) reach_error();",
    ] {
        let fixture = fixture(body);
        for seed in 0..2 {
            let ran = fixture.suitecov(&format!(
                "generate p.c --goal error --backend gcc --executions 8000 --seed {seed} -o g.zip"
            ));
            assert_eq!(ran.status, Some(0), "{body} {seed}: {ran:?}");
        }
    }
    fixture("if (INPUT == 1017 * 1017) reach_error();")
        .suitecov(
            "generate p.c --goal error --backend gcc --executions 8000 --strategy random -o g.zip",
        )
        .exits(1);
}

#[test]
fn a_seed_repeats_and_the_coverage_is_what_both_validators_measure() {
    let fixture = Fixture::new();
    fixture.write("p.c", programs::program(21).replace("atexit(report);", ""));
    let generate = |flags: &str| {
        fixture
            .suitecov(&format!("generate p.c --executions 3000 --json {flags}"))
            .exits(0)
            .json()
    };
    let (found, again) = (
        generate("--seed 5 -o s.zip"),
        generate("--seed 5 -o again.zip"),
    );
    generate("--seed 6 -o other.zip");
    assert_eq!(
        (fixture.unzip("s.zip"), score(&found)),
        (fixture.unzip("again.zip"), score(&again))
    );
    assert_ne!(fixture.unzip("s.zip"), fixture.unzip("other.zip"));
    assert_eq!(
        fixture.suitecov("run p.c --suite s.zip --json").json()["coverage"],
        found["coverage"]
    );
    fixture.suitecov("lint p.c --suite s.zip").exits(0);
    let block = fixture.testcov("--test-suite s.zip p.c").stdout;
    assert_eq!(
        fixture.original_testcov("--test-suite s.zip p.c").stdout,
        block
    );
}

#[test]
fn every_goal_and_backend_can_be_searched() {
    for (seed, flags) in [
        (1, "--goal conditions -64"),
        (2, "--goal statements"),
        (3, "--backend clang"),
        (4, "--backend clang -64"),
    ] {
        let fixture = Fixture::new();
        fixture.write("p.c", programs::program(seed));
        fixture.suite("s.zip", &programs::tests(seed, 3));
        let before = fixture
            .suitecov(&format!("run p.c --suite s.zip --json {flags}"))
            .json();
        let after = fixture
            .suitecov(&format!(
                "generate p.c --from s.zip --executions 2000 -o g.zip --json {flags}"
            ))
            .exits(0)
            .json();
        assert!(score(&after).0 > score(&before).0, "{flags}");
    }
}

#[test]
fn tests_are_minimised_and_flaky_or_endless_ones_dropped() {
    let fixture = fixture(
        "int *heap = __builtin_malloc(99), x; while ((x = INPUT) != 41) { if (x == 42) for (;;) {} if (x == 43 && heap[9]) return 1; }",
    );
    fixture
        .suitecov("generate p.c --backend gcc --executions 4000 -o s.zip")
        .exits(0);
    let report = fixture.run("--check-flaky");
    assert_eq!(report["flaky"], serde_json::json!([]));
    assert!(
        column(&report["tests"], "inputs_given")
            .iter()
            .all(|count| count.parse::<u32>().unwrap() <= 2),
        "{report}"
    );
    assert!(!column(&report["tests"], "ending").contains(&"timeout".to_owned()));
    assert_eq!(score(&report).0, 4);

    fixture.suite("endless.zip", &[[42]]);
    let from = fixture.suitecov("generate p.c --backend gcc --executions 4000 --timeout 0.2 --from endless.zip -o s.zip --json");
    assert_eq!(score(&from.exits(0).json()).0, 6);
}

#[test]
fn an_interrupted_search_keeps_what_it_has_found() {
    let fixture = Fixture::with(
        &format!("int unused(int x) {{ return x ? 2 : 3; }}\n{SIGN}"),
        &[&[1], &[0]],
    );
    let mut child = fixture.spawn(
        SUITECOV,
        "generate p.c --from s.zip --backend gcc --time 1000 -o g.zip",
    );
    eventually("the search runs", || !sandboxed(child.id()).is_empty());
    signal(&child, Signal::INT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(score(&fixture.run("--suite g.zip")).0 >= 2);
}

#[test]
fn a_bad_output_is_refused_before_the_search() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    for output in ["s.zip", "p.c", "."] {
        fixture
            .suitecov(&format!(
                "generate p.c --from s.zip --time 1000 -o {output}"
            ))
            .exits(2)
            .says(&["not overwritten"]);
    }
}

fn assert_reaches_the_error(body: &str, flags: &str) {
    let command =
        format!("generate p.c --goal error --backend gcc --executions 60000 -o g.zip {flags}");
    let ran = fixture(body).suitecov(&command);

    assert_eq!(ran.status, Some(0), "{body}: {ran:?}");
}

#[test]
fn inputs_that_must_all_be_right_are_found_by_their_counter() {
    assert_reaches_the_error(
        "int right = 0; for (int i = 0; i < 24; i++) right += INPUT == i * i * 37 + 5;
        if (right == 24) reach_error();",
        "",
    );
    assert_reaches_the_error(
        "int right = 0; for (int i = 0; i < 16; i++) { if (INPUT == 1000 - 7 * i) right++; }
        if (right > 15) reach_error();",
        "",
    );
}

#[test]
fn inputs_that_are_tied_together_are_changed_together() {
    // To turn the last condition, all twelve values must move, and each by the same amount.
    assert_reaches_the_error(
        &format!(
            "int v[12]; for (int i = 0; i < 12; i++) v[i] = INPUT;
            {} if (v[0] == 123456) reach_error();",
            String::from_iter(
                (1..12).map(|i| format!("if (v[{i}] - v[{}] != {i}) return 0;\n", i - 1))
            )
        ),
        "",
    );
}

#[test]
fn strings_memory_and_all_128_bits_are_searched() {
    for body in [
        "const char *__VERIFIER_nondet_string(void), *s = __VERIFIER_nondet_string();
        if (s[0] == 'o' && s[1] == '\"' && s[2] == 'k' && !s[3]) reach_error();",
        "void __VERIFIER_nondet_memory(void *, unsigned long); struct { int a, b; } pair;
        __VERIFIER_nondet_memory(&pair, sizeof pair); if (pair.a == 70001 && pair.b == -9) reach_error();",
        "unsigned __int128 __VERIFIER_nondet_uint128(void), x = __VERIFIER_nondet_uint128();
        if (x >> 64 == 123456 && (unsigned long)x == 99) reach_error();",
    ] {
        assert_reaches_the_error(body, "-64");
    }
}

#[test]
fn a_state_machine_is_walked_to_its_last_state() {
    // Each of 60 states accepts one letter of six, and any other letter ends the run.
    let step = |state: u32| {
        let letter = 1 + state * state % 6;
        format!("if (state == {state} && letter == {letter}) {{ state++; continue; }}\n")
    };
    let steps: String = (0..60).map(step).collect();
    let fixture = fixture(&format!(
        "int state = 0; while (state < 60) {{ int letter = INPUT; {steps} return 1; }}"
    ));

    let ran = fixture.suitecov("generate p.c --backend gcc --executions 20000 -o g.zip --json");

    // Only the two goals of the unused `assume` are left.
    let (covered, total) = score(&ran.exits(0).json());
    assert_eq!(covered, total - 2);
}

#[test]
fn several_jobs_search_together() {
    let fixture = fixture("assume(INPUT == 1017 * 1017);");

    let ran = fixture.suitecov("generate p.c --backend gcc --jobs 3 --time 600 -o s.zip --json");

    assert_eq!(score(&ran.exits(0).json()), (2, 2));
    assert_eq!(score(&fixture.run("")), (2, 2));
}

#[test]
fn a_time_that_the_build_uses_up_is_named_and_still_gives_a_suite() {
    let fixture = Fixture::with(SIGN, &[&[1]]);

    fixture
        .suitecov("generate p.c --backend gcc --no-cache --time 0.001 -o g.zip")
        .exits(0)
        .says(&["the build alone needs more than --time"]);

    fixture.suitecov("lint p.c --suite g.zip").exits(0);
}

/// A goal is left that Frama-C proves unreachable, so only the proof can end this search.
#[test]
fn the_search_ends_when_only_unreachable_goals_are_left() {
    let fixture = fixture("int x = INPUT; if (x > 5) { if (x < 3) return 1; }");

    let command = "generate p.c --backend gcc --attainable --executions 50000 -o g.zip --json";
    let answer = fixture.suitecov(command).exits(0).json();

    assert_eq!(score(&answer), (3, 6));
    assert!(answer["executions"].as_u64().unwrap() < 10_000, "{answer}");
}

#[test]
fn the_search_covers_no_less_than_random_tests_do() {
    // The type changes at each of the many inputs before the first decision.
    let decision = |nth: u32| format!("if (a[{}] > {}) sum++;\n", nth * 37, nth % 5);
    let fixture = fixture(&format!(
        "static int a[3000], sum;
        for (int i = 0; i < 3000; i++) a[i] = i % 2 ? INPUT : __VERIFIER_nondet_char();\n{}",
        String::from_iter((0..17).map(decision))
    ));
    let mut random = fastrand::Rng::with_seed(1);
    let test = |_| Vec::from_iter((0..3000).map(|_| random.i32(-2..10)));
    fixture.suite("s.zip", &Vec::from_iter((0..10).map(test)));

    let ran = fixture.suitecov("generate p.c --backend gcc --executions 900 -o g.zip --json");

    let (found, by_chance) = (score(&ran.exits(0).json()), score(&fixture.run("")));
    assert!(by_chance.0 > 30);
    assert!(found.0 >= by_chance.0, "{found:?} {by_chance:?}");
    fixture.suitecov("lint p.c --suite g.zip").exits(0);
}

#[test]
fn a_stable_test_is_sought_and_the_goals_of_chance_are_counted() {
    // The one quick check misses that `limit` matters, as it fills memory with a negative number.
    // A stable test must set all six limits, and the last decision has no stable test.
    let fixture = fixture(
        "int *limit = __builtin_malloc(999), sum = 0;
        for (int i = 20; i < 26; i++) if (INPUT > 0) limit[i] = 0;
        int last = INPUT;
        if (limit[20] + limit[21] + limit[22] + limit[23] + limit[24] + limit[25] > 7) sum++;
        if (last == 4711) { if (limit[99] > 7) sum++; }",
    );
    let generate = |flags: &str| {
        let command = format!("generate p.c --backend gcc --executions 3000 -o s.zip {flags}");
        fixture.suitecov(&command).exits(0)
    };

    generate("").says(&["dropped 1 flaky test: 2 goals rest on chance"]);
    let report = fixture.run("--check-flaky");
    assert_eq!(report["flaky"], serde_json::json!([]));
    assert_eq!(score(&report).0, 6);

    let kept = generate("--keep-flaky --json").json();
    assert_eq!(score(&kept).0, 8);
    assert_eq!(
        (&kept["flaky_goals"], &kept["flaky_dropped"]),
        (&2.into(), &0.into())
    );
}

//! A long test is ended once it cannot change the score, and never before.

use std::sync::Arc;

use instrument::{Criterion, Detail, Dialect, ProbeOptions, Program, Reachability, Source};
use serde_json::Value;

use crate::fixture::{Fixture, column, score};
use crate::programs;

/// Runs with a limit that no test of this file may come near.
fn run(fixture: &Fixture, flags: &str) -> Value {
    let arguments = format!("run p.c --suite s.zip --timeout 1000 --budget 60 -o out {flags}");
    fixture.suitecov(&arguments).exits(0);
    fixture.json("out/report.json")
}

const COUNTING: &str = "void count(void) { for (unsigned long long n = 0;; n++) {} }
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 12345) return 1;
  if (x == 1) count();
  return 0;
}";

#[test]
fn a_test_that_can_reach_no_missing_goal_is_not_waited_for() {
    let fixture = Fixture::with(COUNTING, &[&[1], &[0]]);
    let report = run(&fixture, "--backend gcc");

    assert_eq!(report["stopped"], "score_settled");
    assert_eq!(
        column(&report["tests"], "ending"),
        ["unfinished", "returned"]
    );
    assert_eq!(score(&report), score(&fixture.run("--timeout 0.2")));
}

#[test]
fn a_test_is_waited_for_if_a_goal_lies_ahead_or_counts_only_at_its_end() {
    let wait = "long clock(void); void wait(void) { while (clock() < 500000) {} }";
    for (main, flags) in [
        ("wait(); if (x) return 1;", ""),
        ("if (x) wait();", "--scoring testcov"),
    ] {
        let program = format!(
            "{wait} int main(void) {{ int x = __VERIFIER_nondet_int(); if (x == 5) return 5; {main} }}"
        );
        let report = run(
            &Fixture::with(&program, &[&[1]]),
            &format!("--backend gcc {flags}"),
        );

        assert_eq!(column(&report["tests"], "ending"), ["returned"], "{main}");
        assert_eq!(report["stopped"], Value::Null);
    }
}

#[test]
fn a_backend_that_cannot_be_the_best_is_not_waited_for() {
    // Under clang the test could still leave its loop, but could not make up for the other goals.
    let program = "int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 5) return 1;
#ifdef __clang__
  if (x == 6) return 1;
  if (x == 7) return 1;
  if (x == 8) return 1;
  if (x == 9) return 1;
  for (unsigned long long n = 1; n; n++) {}
#else
  for (int n = 0; n < 2; n++) if (n) x++;
#endif
}";
    let report = run(
        &Fixture::with(program, &[&[0]]),
        "--backend gcc --backend clang",
    );

    assert_eq!(
        (score(&report), &report["stopped"]),
        ((5, 6), &"score_settled".into())
    );
    assert_eq!(
        report["backends"][1]["matrix"]["rows"][0]["ending"],
        "unfinished"
    );
}

#[test]
fn of_long_tests_that_read_the_same_inputs_one_runs_to_its_end() {
    // The loop could lead to a further goal. The last test differs only in what it reads after it.
    let program = "long clock(void);
int main(void) {
  int first = __VERIFIER_nondet_int();
  while (clock() < 600000) {}
  if (first == 5) return 5;
  if (first == 2 && __VERIFIER_nondet_int() == 7) return 7;
}";
    let tests: [&[i32]; 6] = [&[1, 1], &[1, 2], &[1, 3], &[1], &[2, 0], &[2, 7]];
    let report = run(&Fixture::with(program, &tests), "--backend gcc --jobs 1");

    assert_eq!(
        column(&report["tests"], "ending").join(" "),
        "returned unfinished unfinished unfinished returned returned"
    );
    assert_eq!(score(&report), (5, 6));
}

/// The ids of the goals that a test reaches, in the order of their first hits.
fn trace(fixture: &Fixture, goal: &str, test: usize) -> Vec<String> {
    let arguments =
        format!("replay p.c --suite s.zip --test t{test} --goal {goal} --backend gcc --json");
    let replayed = fixture.suitecov(&arguments).json();

    let events = replayed["trace"].as_array().unwrap().iter();
    let ids = events.filter_map(|event| event["goal"]["id"].as_str());
    ids.map(str::to_owned).collect()
}

#[test]
fn no_run_of_a_random_program_reaches_a_goal_that_was_said_not_to_lie_ahead() {
    let mut ruled_out = 0;

    for seed in 0..10 {
        let (goal, criterion) = match seed % 2 {
            0 => ("branches", Criterion::Branches),
            _ => ("statements", Criterion::Statements),
        };
        let text = programs::program(seed);
        let source = Source::new(text.as_bytes(), "p.c");
        let program =
            Arc::new(Program::parse(&source, None, None, Detail::of(&criterion)).unwrap());
        let probes = program
            .probe(&ProbeOptions::new(criterion, Dialect::Gcc))
            .probes;
        let total = probes.len();
        let Some(reachability) = Reachability::new(&program, probes) else {
            continue;
        };

        let fixture = Fixture::new();
        fixture.write("p.c", &text);
        fixture.suite("s.zip", &programs::tests(seed, 2));
        for order in [1, 2].map(|test| trace(&fixture, goal, test)) {
            for (passed, later) in (1..order.len()).map(|at| order.split_at(at)) {
                let ahead = reachability.ahead(|probe| passed.contains(&probe.goal.id));
                let is_ahead = |id: &String| ahead.iter().any(|probe| probe.goal.id == *id);

                assert!(
                    later.iter().all(is_ahead),
                    "seed {seed}: {passed:?}, then {later:?}"
                );
                ruled_out += total - ahead.len();
            }
        }
    }

    assert!(ruled_out > 100, "only {ruled_out} goals were ruled out");
}

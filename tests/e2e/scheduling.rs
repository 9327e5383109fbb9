//! Slow tests do not starve the rest. No test here depends on how fast the machine is.

use rustix::process::Signal;

use crate::fixture::{Fixture, SUITECOV, TESTCOV, column, eventually, score, signal};

/// Input 1 never ends, and 2 takes several slices.
const PROGRAM: &str = "long clock(void);
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 1) for (;;) {}
  if (x == 2) { while (clock() < 400000) {} return 2; }
  if (x == 3) reach_error();
  return 0;
}";

fn fixture(first: &[i32], count: usize, then: &[i32]) -> Fixture {
    let fixture = Fixture::with(PROGRAM, &[&[0]]);
    let values = first.repeat(count).into_iter().chain(then.iter().copied());
    fixture.suite("s.zip", &values.map(|value| [value]).collect::<Vec<_>>());
    fixture
}

#[test]
fn quick_tests_are_scored_before_endless_ones_end() {
    let fixture = fixture(&[1], 20, &[0, 3]);
    let mut child = fixture.spawn(
        TESTCOV,
        "--verbose --timelimit-per-run 1000 --test-suite s.zip p.c",
    );
    eventually("the quick tests are scored", || {
        fixture.read("log").contains("coverage: 44.44%")
    });
    signal(&child, Signal::TERM);
    child.wait().unwrap();
    assert!(
        fixture.read("log").contains("\nCoverage: 44.44%"),
        "an unfinished test added to the score"
    );
}

#[test]
fn the_error_ends_the_run_whatever_is_ahead_of_it() {
    let report = fixture(&[1], 70, &[3])
        .suitecov("run p.c --suite s.zip --goal error --timeout 1000 --json --backend gcc")
        .exits(0)
        .json();
    assert_eq!(
        (&report["verdict"], &report["stopped"]),
        (&"TRUE".into(), &"error_hit".into())
    );
}

#[test]
fn sliced_tests_end_as_they_would_in_plain_order() {
    let report = fixture(&[2, 1, 0], 2, &[3]).run("--timeout 1 --scoring testcov");
    assert_eq!(
        column(&report["tests"], "ending").join(" "),
        "returned timeout returned returned timeout returned aborted"
    );
    assert_eq!(score(&report), (7, 9));
}

#[test]
fn the_budget_bounds_the_whole_run() {
    let fixture = fixture(&[1], 3, &[0]);
    fixture.run("--timeout 0.1");
    let report = fixture.run("--timeout 1000 --budget 4 --scoring testcov");
    assert_eq!(
        (&report["stopped"], score(&report)),
        (&"budget".into(), (3, 9))
    );
    assert_eq!(
        column(&report["tests"], "ending"),
        ["unfinished", "unfinished", "unfinished", "returned"]
    );
}

#[test]
fn an_interrupted_run_keeps_its_report() {
    let fixture = fixture(&[1], 1, &[0]);
    fixture.run("--timeout 0.1");
    let mut child = fixture.spawn(
        SUITECOV,
        "run p.c --suite s.zip --backend gcc --timeout 1000 -o out",
    );
    eventually("a test runs", || {
        crate::fixture::sandboxed(child.id()).len() > 1
    });
    signal(&child, Signal::INT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(fixture.json("out/report.json")["stopped"], "signal");
}

#[test]
fn tests_that_fit_alone_are_not_blamed_for_each_other() {
    let program = "void *malloc(unsigned long); void *memset(void *, int, unsigned long); int usleep(unsigned);
        int main(void) { memset(malloc(70 << 20), 1, 70 << 20); usleep(200000); return 0; }";
    let report = Fixture::with(program, &[&[0], &[0], &[0]]).run("--memlimit 100MB --jobs 3");
    assert_eq!(column(&report["tests"], "ending"), ["returned"; 3]);
}

//! Slow tests do not starve the rest. No test here depends on how fast the machine is.

use rustix::process::Signal;

use crate::fixture::{
    Fixture, SUITECOV, TESTCOV, column, eventually, is_alive, running_tests, score, signal,
    signal_process,
};

/// A program that never ends on the input 1, takes several slices on 2, and has its error at 3.
const PROGRAM: &str = "long clock(void);
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 1) for (unsigned long long n = 0;; n++) {}
  if (x == 2) { while (clock() < 400000) {} return 2; }
  if (x == 3) reach_error();
  return 0;
}";

/// A suite of one input for each test: `first`, repeated `count` times, and `then`.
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
    let flags = "--backend gcc --timeout 1000 --budget 2 --scoring testcov --json";
    let report = fixture(&[1], 3, &[0])
        .suitecov(&format!("run p.c --suite s.zip {flags}"))
        .json();
    assert_eq!(report["stopped"], "budget");

    // How far the run comes depends on the machine, but only the quick test can end and count.
    let endings = column(&report["tests"], "ending");
    let has_quick_test_ended = endings.get(3).is_some_and(|ending| ending == "returned");
    assert!(endings.iter().take(3).all(|ending| ending == "unfinished"));
    assert_eq!(score(&report).0, if has_quick_test_ended { 3 } else { 0 });
}

#[test]
fn an_interrupted_run_keeps_its_report() {
    let fixture = fixture(&[1], 1, &[0]);
    let mut child = fixture.spawn(
        SUITECOV,
        "run p.c --suite s.zip --backend gcc --timeout 1000 -o out",
    );
    eventually("a test runs", || !running_tests(&child).is_empty());
    signal(&child, Signal::INT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(fixture.json("out/report.json")["stopped"], "signal");
}

/// A program that takes 70 MiB on SIGURG and returns on SIGWINCH. It waits five minutes for each,
/// which is longer than [`eventually`] does. Both signals do nothing until they have a handler, so
/// they can be sent early and often.
const GROWING: &str = "void *malloc(unsigned long), *memset(void *, int, unsigned long);
void *signal(int, void (*)(int)); int usleep(unsigned); long time(long *);
enum { SIGURG = 23, SIGWINCH = 28 };
volatile int received[32];
void note(int number) { received[number] = 1; }
void await(int number) {
  for (long end = time(0) + 300; time(0) < end && !received[number];) usleep(10000);
}
int main(void) {
  signal(SIGURG, note);
  signal(SIGWINCH, note);
  await(SIGURG);
  memset(malloc(70 << 20), 1, 70 << 20);
  await(SIGWINCH);
  return 0;
}";

#[test]
fn tests_that_fit_alone_are_not_blamed_for_each_other() {
    let fixture = Fixture::with(GROWING, &[&[0], &[0], &[0]]);
    let mut child = fixture.spawn(
        SUITECOV,
        "run p.c --suite s.zip --backend gcc --no-stop --timeout 1000 --memlimit 100MB --jobs 3 -o out",
    );

    let mut first_runs = Vec::new();
    eventually("all three tests run at once", || {
        first_runs = running_tests(&child);
        first_runs.len() == 3
    });

    // No test passes the limit alone, and none returns yet. Only their sum can end any of them.
    eventually("two of the tests have made way", || {
        first_runs.retain(|&test| is_alive(test));
        for &test in &first_runs {
            signal_process(test, Signal::URG);
        }
        first_runs.len() <= 1
    });

    eventually("each test has run to its end", || {
        for test in running_tests(&child) {
            signal_process(test, Signal::URG);
            signal_process(test, Signal::WINCH);
        }
        child.try_wait().unwrap().is_some()
    });
    assert!(child.wait().unwrap().success(), "{}", fixture.read("log"));
    let report = fixture.json("out/report.json");
    assert_eq!(column(&report["tests"], "ending"), ["returned"; 3]);
}

//! A test whose state repeats is ended at once, and no other is.

use crate::fixture::{Fixture, PLAIN_REPLAY, SUITECOV, User, column, finish};

const ENDLESS: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int large[200000];
int step(int value) { return value / 2 + 3; }
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 0) while (1);
  if (x == 1) { ERROR: goto ERROR; }
  if (x == 2) for (int y = 1000; y > 0; y = step(y)) if (y == 6) large[199999] = 1;
  if (x == 3) for (double d = 1; d != 3; d = d / 2 + 1) free(malloc(9));
  if (x == 4) for (int turn = 0;; turn = (turn + 1) % 5) if (turn == 4) x = !x;
  if (x == 5) { printf("late\n"); while (clock() < 60000) {} for (;;) {} }
  return 0;
}"#;

#[test]
fn a_test_that_repeats_its_state_times_out_at_once_with_the_same_goals() {
    let fixture = Fixture::with::<i32>(ENDLESS, &[]);
    fixture.suite("s.zip", &Vec::from_iter((0..7).map(|x| [x])));
    let goals =
        |report: &serde_json::Value| column(&report["backends"][0]["matrix"]["rows"], "goals");

    let plain = fixture
        .replay("p.c --backend gcc --timeout 0.2", &[PLAIN_REPLAY])
        .report;
    assert_eq!(column(&plain["tests"], "proved_endless"), ["null"; 7]);

    for flags in ["-32", "-64", "-64 --isolation landlock"] {
        let report = fixture
            .replay(&format!("p.c --backend gcc {flags} --timeout 30"), &[])
            .report;

        assert_eq!(
            column(&report["tests"], "proved_endless")[..6],
            ["true"; 6],
            "{flags}"
        );
        assert_eq!(
            column(&report["tests"], "ending"),
            column(&plain["tests"], "ending")
        );
        assert_eq!(goals(&report), goals(&plain), "{flags}");
    }
}

#[test]
fn an_ordinary_user_gets_the_proof_and_the_summary_tells_of_it() {
    let fixture = Fixture::with(ENDLESS, &[&[0], &[6]]);
    std::fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();

    let arguments = "-v run p.c --suite s.zip --backend gcc --no-cache --no-stop --timeout 30";
    let mut command = fixture.command(fixture.path("suitecov"), arguments);
    finish(User::Unprivileged.runs(&mut command))
        .exits(0)
        .says(&["timeout (proved endless): t1.xml"]);
}

/// Each of these tests spins in a state that seems not to change, and then ends after all.
const ENDING: &str = r#"#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
volatile int done;
char large[1 << 20];
void finish(int signal) { done = 1; }
void *finish_later(void *unused) { usleep(200000); done = 1; return 0; }
int is_before(time_t end) { return time(0) < end; }
void count_far_away(void) { ++*(volatile unsigned *)(large + 900000); }
int main(void) {
  int x = __VERIFIER_nondet_int();
  struct itimerval interval = {.it_value.tv_usec = 200000};
  struct itimerspec later = {.it_value.tv_nsec = 200000000};
  pthread_t thread;
  timer_t timer;
  signal(SIGALRM, finish), signal(SIGVTALRM, finish), signal(SIGXCPU, finish);

  switch (x) {
  case 0: for (time_t end = time(0) + 1; is_before(end);) {} return 0;
  case 1: setitimer(ITIMER_REAL, &interval, 0); break;
  case 2: setitimer(ITIMER_VIRTUAL, &interval, 0); break;
  case 3: timer_create(CLOCK_MONOTONIC, 0, &timer); timer_settime(timer, 0, &later, 0); break;
  case 4: pthread_create(&thread, 0, finish_later, 0); break;
  case 5: if (!fork()) { usleep(200000); kill(getppid(), SIGALRM); _exit(0); } break;
  case 6: setrlimit(RLIMIT_CPU, &(struct rlimit){1, 9}); break;
  case 7: while (*(volatile unsigned *)(large + 900000) < 50000000) count_far_away(); return 0;
  }
  while (!done) {}
  return 0;
}"#;

#[test]
fn a_test_that_waits_for_a_clock_a_timer_a_thread_or_a_process_runs_to_its_end() {
    let fixture = Fixture::with::<i32>(ENDING, &[]);
    fixture.suite("s.zip", &Vec::from_iter((0..8).map(|x| [x])));

    for model in ["-32", "-64"] {
        let report = fixture.run(&format!("{model} --timeout 30"));
        assert_eq!(
            column(&report["tests"], "ending"),
            ["returned"; 8],
            "{model}"
        );
    }
}

#[test]
fn a_loop_with_a_system_call_a_counter_or_assembly_gets_its_whole_limit() {
    for body in [
        "int getppid(void); for (;;) getppid();",
        "for (unsigned long long n = 0;; n++) {}",
        "for (;;) __asm__(\"nop\");",
    ] {
        let fixture = Fixture::with(&format!("int main(void) {{ {body} }}"), &[&[0]]);
        let test = &fixture.run("--timeout 0.2")["tests"][0];

        assert_eq!(test["ending"], "timeout", "{body}");
        assert_eq!(test.get("proved_endless"), None, "{body}");
    }
}

const LOOPS_BY_TEXT: &str = "void barrier(void) { __asm__ volatile(\"\" ::: \"memory\"); }
int main(void) {
  int way = __VERIFIER_nondet_int();
  if (way == 1) STOP: goto STOP;
  else if (way == 2) { again: ; { goto again; } }
  else if (way == 3) for (;;);
  else if (way == 4) while (1) {}
  enum { done = 5 };
  switch (way) { case done: goto done; }
  while (0);
  done: return way;
}";

#[test]
fn a_loop_that_is_endless_by_its_text_ends_its_test_with_the_same_row() {
    let fixture = Fixture::with(LOOPS_BY_TEXT, &[&[1], &[2], &[3], &[4], &[5], &[6]]);
    let goals =
        |report: &serde_json::Value| column(&report["backends"][0]["matrix"]["rows"], "goals");

    for flags in [
        "--backend gcc -64",
        "--backend clang -32",
        "--backend gcc --goal statements",
    ] {
        let run = format!("-v run p.c --suite s.zip --no-stop --output out {flags}");
        let ran = fixture.suitecov(&format!("{run} --timeout 1000")).exits(0);
        let report = fixture.json("out/report.json");

        assert_eq!(
            column(&report["tests"], "proved_endless"),
            ["true", "true", "true", "true", "null", "null"]
        );
        let lines =
            Vec::from_iter((0..4).map(|test| report["tests"][test]["place"]["line"].as_u64()));
        assert!(
            lines.is_sorted_by(|one, next| one.map(|line| line + 1) == *next),
            "{lines:?}"
        );
        assert!(lines[0].is_some() && !ran.has_said("-g1"));

        finish(
            fixture
                .command(SUITECOV, &format!("{run} --timeout 0.1"))
                .envs([PLAIN_REPLAY]),
        )
        .exits(0);
        assert_eq!(
            goals(&report),
            goals(&fixture.json("out/report.json")),
            "{flags}"
        );
    }
}

#[test]
fn a_timer_still_gets_a_test_out_of_such_a_loop() {
    let program = "#include <signal.h>\n#include <unistd.h>\nvoid leave(int number) { _exit(7); }
        int main(void) { signal(SIGALRM, leave); ualarm(20000, 0); STOP: goto STOP; }";
    let report = Fixture::with(program, &[&[1]]).run("--timeout 1000");
    assert_eq!(report["tests"][0]["exit_status"], 7);
}

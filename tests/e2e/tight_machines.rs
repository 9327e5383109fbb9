//! Login nodes and CI runners set limits. suitecov adapts to them, or names the limit.

use crate::fixture::{Fixture, Ran, SIGN, SUITECOV, TESTCOV, column, finish, unprivileged};

const RUN: &str = "run p.c --suite s.zip --no-cache";

fn run_under(fixture: &Fixture, limit: &str, flags: &str) -> Ran {
    fixture.tool("prlimit", &format!("{limit} {SUITECOV} {RUN} {flags}"))
}

#[test]
fn slow_tests_start_again_where_there_is_no_room_to_suspend_them() {
    let program =
        "volatile unsigned long long n; int main(void) { __VERIFIER_nondet_int(); for (;;) n++; }";
    let fixture = Fixture::with(program, &[&[0]]);
    fixture.suite("s.zip", &Vec::from_iter((0..30).map(|number| [number])));

    for limit in ["--as=4294967296", "--nofile=128"] {
        let flags = "--backend gcc --jobs 2 --timeout 0.05 --no-stop --json";
        let report = run_under(&fixture, limit, flags).exits(0).json();
        assert_eq!(
            column(&report["tests"], "ending"),
            ["timeout"; 30],
            "{limit}"
        );
    }
}

#[test]
fn a_limit_that_is_too_low_is_named() {
    let fixture = Fixture::with(SIGN, &[&[1]]);

    for (limit, name) in [
        ("--as=400000000", "address space (ulimit -v) to 390625"),
        ("--fsize=4096", "a file (ulimit -f) to 4"),
    ] {
        run_under(&fixture, limit, "--backend gcc")
            .exits(3)
            .says(&[name]);
    }
}

/// Returns 1 if it gets 3 GiB, after 12 MiB of stack if its input is not zero.
const GREEDY: &str = "void *malloc(unsigned long);
void deep(void) { volatile char local[12 << 20]; local[0] = 1; }
int main(void) { if (__VERIFIER_nondet_int()) deep(); return malloc(3ul << 30) != 0; }";

#[test]
fn a_soft_limit_does_not_reach_a_test() {
    let fixture = Fixture::with(GREEDY, &[&[1]]);

    for limit in ["--as=3000000000:", "--data=2000000000:", "--stack=8388608:"] {
        let report = run_under(&fixture, limit, "-64 --backend gcc --json")
            .exits(0)
            .json();
        assert_eq!(report["tests"][0]["exit_status"], 1, "{limit}");
    }
}

#[test]
fn a_hard_limit_that_could_change_a_row_gives_no_score() {
    let fixture = Fixture::with(GREEDY, &[&[1]]);

    for (limit, name) in [
        ("--as=3072000000", "ulimit -v 3000000"),
        ("--data=2048000000", "ulimit -d 2000000"),
        ("--stack=8388608", "ulimit -s 8192"),
    ] {
        let ran = run_under(&fixture, limit, "-64 --backend gcc").exits(3);
        assert!(!ran.says(&[name]).has_said("goals"), "{limit}");
    }

    fixture.suite("s.zip", &[[0]]);
    run_under(&fixture, "--stack=8388608", "-64 --backend gcc").exits(0);
}

/// Which step runs out first depends on the limit, and on the descriptors that this test inherits.
#[test]
fn whichever_step_runs_out_of_descriptors_the_limit_is_named() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let is_enough = |limit: &u32| {
        let ran = run_under(&fixture, &format!("--nofile={limit}"), "--backend gcc");
        if ran.has_said("1 of 4 goals") {
            return true;
        }
        let advice = format!("open files (ulimit -n) to {limit}");
        ran.exits(3).says(&[&advice]);
        false
    };

    let least = (10..64).find(is_enough);

    assert!(least.is_some_and(|least| least > 10), "{least:?}");
}

#[test]
fn a_limit_on_processes_is_named_without_a_panic() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let mut command = fixture.command("prlimit", &format!("--nproc=1 {SUITECOV} {RUN}"));

    let ran = finish(unprivileged(&mut command)).exits(3);

    assert!(!ran.has_said("panicked"), "{ran:?}");
    ran.says(&["processes (ulimit -u) to 1"]);
}

#[test]
fn a_parent_that_ignores_signals_changes_no_score() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let ignoring = |command: String| fixture.tool("env", &format!("--ignore-signal {command}"));

    let report = ignoring(format!("{SUITECOV} {RUN} --json")).exits(0).json();
    assert_eq!(report["coverage"]["covered"], 1);

    fixture.write(
        "G.prp",
        "COVER( init(main()), FQL(COVER EDGES(@DECISIONEDGE)) )",
    );
    ignoring(format!("{TESTCOV} p.c --test-suite s.zip --goal G.prp"))
        .exits(0)
        .says(&["Result: DONE"]);
}

#[test]
fn a_full_disk_is_no_fault_of_the_input() {
    let fixture = Fixture::with(SIGN, &[&[1]]);

    fixture
        .suitecov("cond instrument p.c -o /dev/full")
        .exits(3)
        .says(&["/dev/full", "No space left"]);
}

#[test]
fn a_compiler_that_is_killed_once_is_tried_again() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let mark = fixture.path("was-killed").display().to_string();
    fixture.script(
        "killed-once",
        &format!(r#"case " $* " in *" -c "*) [ -e {mark} ] || {{ : >{mark}; kill -KILL $$; }}; esac; exec gcc "$@""#),
    );

    // In the sandbox the wrapper could not leave its mark.
    let report = fixture.run("--backend gcc --gcc ./killed-once --no-cache --isolation none");

    assert!(fixture.path("was-killed").exists());
    assert_eq!(report["coverage"]["covered"], 1);
}

#[test]
fn doctor_notices_sanitizers_that_report_nothing() {
    let fixture = Fixture::new();
    fixture.script("silent", r#"exec gcc "$@" -fno-sanitize=all"#);
    let sanitizers_work = |flags: &str| {
        let checks = &fixture.suitecov(&format!("doctor --json {flags}")).json()["checks"];
        let place = column(checks, "name")
            .iter()
            .position(|name| name == "sanitizers");
        checks[place.unwrap()]["ok"] == true
    };

    assert!(sanitizers_work(""));
    assert!(!sanitizers_work("--gcc ./silent"));
}

//! Containment, at each level and in both data models.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;

use crate::fixture::{
    Fixture, SIGN, SUITECOV, User, column, descendants, eventually, finish, is_alive, project,
    sandboxed, score, signal, signal_process,
};

const LEVELS: [&str; 3] = ["namespaces", "landlock", "seccomp"];
/// The attempts of `misbehave.c`, numbered from 1, each with its ending. One that returns gives 0
/// if it has failed.
const ATTEMPTS: [(&str, &str); 15] = [
    ("fork_thousands", "returned"),
    ("leave_daemon", "returned"),
    ("start_threads", "returned"),
    ("fill_memory", "out_of_memory"),
    ("fill_disk", "returned"),
    ("fill_stdout", "returned"),
    ("change_outside", "returned"),
    ("read_home", "returned"),
    ("leave_file", "returned"),
    ("connect_out", "returned"),
    ("signal_parent", "returned"),
    ("signal_group", "signal"),
    ("block_signals", "timeout"),
    ("stop_itself", "timeout"),
    ("scribble", "signal"),
];

/// Counts the live processes that have this stack limit, which marks the tests of one run.
fn count_marked(stack: u64) -> usize {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());

    let has_mark = |process: u32| {
        let limits = fs::read_to_string(format!("/proc/{process}/limits"));
        limits.is_ok_and(|limits| limits.contains(&format!(" {stack} ")))
    };
    processes
        .filter(|&process| has_mark(process) && is_alive(process))
        .count()
}

/// A fixture with `misbehave.c`, aimed at a file of its own, at this port and at this process.
fn misbehaving(port: u16, bystander: u32) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("home/secret", "kept");
    fixture.tool("chmod", "-R a+rwX home").exits(0);

    let home = fixture.path("home");
    let targets =
        format!("#define HOME {home:?}\n#define PORT {port}\n#define BYSTANDER {bystander}\n");
    fixture.write("targets.h", targets);
    fixture.write("p.c", include_str!("../data/misbehave.c"));

    // An ordinary test follows each attempt on the same worker.
    let tests = (1..=ATTEMPTS.len()).flat_map(|attempt| [[attempt], [0]]);
    fixture.suite("s.zip", &tests.collect::<Vec<_>>());

    // `nobody` may be unable to reach the binary where it was built.
    fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();
    fixture
}

/// Asserts that each attempt has failed, and has left the test after it undisturbed.
fn assert_attempts_failed(rows: &[Value], level: &str, has_listener: bool) {
    assert_eq!(rows.len(), 2 * ATTEMPTS.len());
    let ordinary_goals = &rows[1]["goals"];

    for (pair, (attempt, ending)) in rows.chunks(2).zip(ATTEMPTS) {
        let (row, next) = (&pair[0], &pair[1]);

        // Without a supervisor, these attempts do not fail but end the test.
        let ending = match attempt {
            "fork_thousands" if !has_listener => "out_of_memory",
            "signal_parent" | "stop_itself" if !has_listener => "signal",
            _ => ending,
        };

        // On a busy machine, the time may run out before the forks do.
        if attempt != "fork_thousands" || row["ending"] != "timeout" {
            assert_eq!(row["ending"], ending, "{attempt}");
        }
        if row["ending"] == "returned" {
            // The weakest level does not hide files, and says so.
            let succeeds = level == "seccomp" && attempt == "read_home";
            assert_eq!(row["exit_status"], u8::from(succeeds), "{attempt}: {row}");
        }
        if attempt == "scribble" {
            let goals = row["goals"].as_array().unwrap();
            assert_eq!(goals.len(), 2, "scribbling earned goals");
        }

        assert_eq!(next["exit_status"], 0, "after {attempt}");
        assert_eq!(&next["goals"], ordinary_goals, "after {attempt}");
    }
}

/// Builds `forbid`, which runs a command as on a kernel that lacks something.
fn build_forbid(fixture: &Fixture, defines: &str) {
    let source = project("tests/data/forbid.c");
    let flags = format!("-Wall -Wextra -Werror {defines} {source} -o forbid");
    fixture.tool("gcc", &flags).exits(0);
}

fn contains_every_attempt(level: &str, bits: u64, user: User) {
    contains_every_attempt_on(None, level, bits, user);
}

/// `kernel` has the defines of `forbid.c` for one that gives no seccomp listener.
fn contains_every_attempt_on(kernel: Option<&str>, level: &str, bits: u64, user: User) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();

    // The bystander waits for input, so it lives however long the run takes, and no longer.
    let mut cat = Command::new("cat");
    let mut bystander = user.runs(&mut cat).stdin(Stdio::piped()).spawn().unwrap();
    let fixture = misbehaving(port, bystander.id());

    let launcher = kernel.map_or("", |defines| {
        build_forbid(&fixture, defines);
        "./forbid"
    });

    let stack = (16 << 20) + 4096 * u64::from(port);
    let arguments = format!(
        "{launcher} ./suitecov run p.c --suite s.zip --backend gcc -{bits} --isolation {level} --stack {stack} \
         --timeout 3 --memlimit 600MB --jobs 2 -o out"
    );
    let ran = finish(user.runs(&mut fixture.command("/usr/bin/env", &arguments)));
    let bystander_lived = bystander.try_wait().unwrap().is_none();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();

    let ran = ran.exits(0);
    assert_eq!(ran.stderr.contains("can read any file"), level == "seccomp");
    assert!(!ran.stdout.contains("Result: TRUE"));

    let report = fixture.json("out/report.json");
    assert_eq!(report["isolation"], level);
    let rows = report["backends"][0]["matrix"]["rows"].as_array().unwrap();
    assert_attempts_failed(rows, level, kernel.is_none());

    let secret = fs::metadata(fixture.path("home/secret")).unwrap();
    assert!(bystander_lived);
    assert!(listener.accept().is_err(), "a test has connected");
    assert_eq!(fixture.list("home"), ["secret"]);
    assert_eq!(fixture.read("home/secret"), "kept");
    assert_eq!(secret.permissions().mode() & 0o777, 0o666);
    assert_eq!(fixture.list("tmp"), [""; 0]);
    assert_eq!(count_marked(stack), 0, "a process is left");
}

#[test]
fn namespaces_contain_every_attempt() {
    contains_every_attempt("namespaces", 32, User::Unprivileged);
    contains_every_attempt("namespaces", 64, User::Current);
}

#[test]
fn landlock_contains_every_attempt() {
    contains_every_attempt("landlock", 32, User::Current);
    contains_every_attempt("landlock", 64, User::Unprivileged);
}

#[test]
fn seccomp_contains_every_attempt() {
    contains_every_attempt("seccomp", 32, User::Unprivileged);
    contains_every_attempt("seccomp", 64, User::Current);
}

#[test]
fn the_filter_alone_contains_every_attempt() {
    let (wsl, gvisor) = ("-DLISTENER_TAKEN", "-DNO_SECCOMP_FLAGS -DNO_LANDLOCK");

    contains_every_attempt_on(Some(wsl), "landlock", 32, User::Current);
    contains_every_attempt_on(Some(gvisor), "seccomp", 64, User::Unprivileged);
}

#[test]
fn a_kernel_with_only_part_of_seccomp_or_landlock_keeps_the_rest_and_gives_the_same_rows() {
    let program = "#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  switch (__VERIFIER_nondet_int()) {
    case 1: abort();
    case 2: assert(0);
    case 3: *(volatile int *)0 = 1;
    case 4: puts(malloc(1 << 20));
  }
  return 0;
}";
    let fixture = Fixture::with(program, &[&[1], &[2], &[3], &[4]]);
    let rows =
        |report: &Value| ["ending", "signal", "place"].map(|key| column(&report["tests"], key));
    let usual = fixture.run("--scoring testcov");

    for (defines, level, warns) in [
        ("-DLISTENER_TAKEN -DWITH_NAMESPACES", "namespaces", false),
        ("-DNO_SECCOMP_FLAGS -DWITH_NAMESPACES", "namespaces", false),
        ("-DLISTENER_TAKEN", "landlock", true),
        ("-DNO_SECCOMP_FLAGS -DNO_LANDLOCK", "seccomp", true),
        ("-DNO_RESTRICTING", "seccomp", false),
    ] {
        build_forbid(&fixture, defines);
        let run = format!(
            "{SUITECOV} run p.c --suite s.zip --backend gcc --scoring testcov --no-cache --json"
        );
        let ran = fixture.tool(fixture.path("forbid"), &run).exits(0);

        let report = ran.json();
        assert_eq!(report["isolation"], level, "{defines}");
        assert_eq!(
            (rows(&report), score(&report)),
            (rows(&usual), score(&usual)),
            "{defines}"
        );
        assert_eq!(ran.has_said("no seccomp listener"), warns, "{defines}");
    }
}

/// Shows that the attempts would succeed, so that their failure above means something.
#[test]
fn without_isolation_the_attempts_succeed() {
    let (fixture, listener) = (Fixture::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    fixture.write("home/secret", "kept");
    let (home, port) = (fixture.path("home"), listener.local_addr().unwrap().port());
    fixture.write(
        "targets.h",
        format!("#define HOME {home:?}\n#define PORT {port}\n#define BYSTANDER getpid()\n"),
    );
    fixture.write("p.c", include_str!("../data/misbehave.c"));
    fixture.suite("s.zip", &[[8], [7], [10]]);
    let report = fixture.run("--isolation none --jobs 1");
    assert_eq!(column(&report["tests"], "exit_status"), ["1"; 3]);
    assert!(
        report["warnings"]
            .to_string()
            .contains("can use the network")
    );
}

#[test]
fn the_strongest_level_that_the_machine_allows_is_used() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    for (define, level, required) in [("", "landlock", 0), ("-DNO_LANDLOCK", "seccomp", 3)] {
        build_forbid(&fixture, define);
        let run = |flags: &str| {
            fixture.tool(
                fixture.path("forbid"),
                &format!("{SUITECOV} run p.c --suite s.zip --backend gcc --json {flags}"),
            )
        };
        let report = run("")
            .exits(0)
            .says(&["randomisation cannot be turned off"])
            .json();
        assert_eq!(
            (&report["isolation"], score(&report)),
            (&level.into(), (1, 4))
        );
        run("--require-isolation").exits(required);
        run("--require-isolation=namespaces")
            .exits(3)
            .says(&["is not available"]);
        fixture
            .tool(fixture.path("forbid"), &format!("{SUITECOV} doctor"))
            .says(&["needs Linux 5.12 and user namespaces"]);
    }
}

#[test]
fn a_passing_failure_does_not_lower_the_isolation() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.run("");
    // With the build in the cache, the first `clone` calls that fail are those of the sandbox.
    let run = |error: &str, calls: &str| {
        let strace =
            format!("-o /dev/null -e trace=clone -e inject=clone:error={error}:when={calls}");
        fixture.tool(
            "strace",
            &format!("{strace} {SUITECOV} run p.c --suite s.zip --backend gcc --jobs 1 --json"),
        )
    };

    for (error, calls, level) in [
        ("ENOSPC", "1..3", "namespaces"),
        ("EAGAIN", "1..3", "namespaces"),
        ("EPERM", "1", "namespaces"),
        ("EPERM", "1..2", "landlock"),
    ] {
        assert_eq!(
            run(error, calls).exits(0).json()["isolation"],
            level,
            "{error}"
        );
    }
    run("ENOMEM", "1..7")
        .exits(3)
        .says(&["cannot start the sandbox"]);
}

/// A program that, on any input but 0, forks and waits for SIGWINCH. It gives up after five
/// minutes, which is longer than [`eventually`] waits.
const WAITING: &str = "int fork(void), usleep(unsigned); void *signal(int, void (*)(int));
long time(long *);
enum { SIGWINCH = 28 };
volatile int is_woken;
void wake(int number) { is_woken = 1; }
int main(void) {
  if (!__VERIFIER_nondet_int()) return 0;
  signal(SIGWINCH, wake);
  fork();
  for (long end = time(0) + 300; time(0) < end && !is_woken;) usleep(10000);
  return 0;
}";

#[test]
fn killing_the_validator_leaves_no_process() {
    let fixture = Fixture::with(WAITING, &[&[1], &[1], &[1]]);

    for level in LEVELS {
        let mut child = fixture.spawn(
            SUITECOV,
            &format!(
                "run p.c --suite s.zip --backend gcc --jobs 3 --timeout 1000 --isolation {level}"
            ),
        );
        // Each has a fork server, itself and a child.
        eventually("all three tests have forked", || {
            sandboxed(child.id()).len() >= 9
        });

        let processes = descendants(child.id());
        signal(&child, Signal::KILL);
        child.wait().unwrap();
        eventually(&format!("no process is left under {level}"), || {
            !processes.iter().copied().any(is_alive)
        });
    }
}

/// The process that a test kills from outside.
#[derive(Debug, Clone, Copy)]
enum Victim {
    Server,
    Test,
}

/// The processes of a run of [`WAITING`] that has forked.
struct Waiting {
    server: u32,
    test: u32,
}

fn find_waiting(validator: u32) -> Option<Waiting> {
    sandboxed(validator)
        .into_iter()
        .find_map(|server| match sandboxed(server)[..] {
            [test, _child] => Some(Waiting { server, test }),
            _ => None,
        })
}

#[test]
fn a_test_runs_again_if_it_or_its_fork_server_is_killed() {
    let fixture = Fixture::with(WAITING, &[&[1], &[0]]);
    let servers = LEVELS.map(|level| (level, Victim::Server, Signal::KILL));
    let tests = [
        ("namespaces", Victim::Test, Signal::KILL),
        ("seccomp", Victim::Test, Signal::TERM),
    ];

    for (level, victim, signal) in servers.into_iter().chain(tests) {
        let flags = format!("--jobs 1 --no-stop --timeout 1000 --isolation {level}");
        let arguments = format!("run p.c --suite s.zip --backend gcc -o out {flags}");
        let mut child = fixture.spawn(SUITECOV, &arguments);

        let mut first_run = None;
        eventually("the slow test has forked", || {
            first_run = find_waiting(child.id());
            first_run.is_some()
        });
        let Waiting { server, test } = first_run.unwrap();
        match victim {
            Victim::Server => signal_process(server, signal),
            Victim::Test => signal_process(test, signal),
        }

        // The first run is never woken, so only a second one can return.
        eventually("the validator ends", || {
            for process in sandboxed(child.id()) {
                if process != test {
                    signal_process(process, Signal::WINCH);
                }
            }
            child.try_wait().unwrap().is_some()
        });

        assert!(child.wait().unwrap().success());
        let endings = column(&fixture.json("out/report.json")["tests"], "ending");
        assert_eq!(endings, ["returned"; 2], "{level} {victim:?} {signal:?}");
    }
}

#[test]
fn a_test_that_kills_itself_ends_so_even_before_an_early_stop() {
    let program = "int raise(int); int main(void) { if (__VERIFIER_nondet_int()) raise(9); }";
    let fixture = Fixture::with(program, &[&[1], &[0]]);
    let report = fixture
        .suitecov("run p.c --suite s.zip --backend gcc --jobs 1 --json")
        .exits(0)
        .json();
    assert_eq!(column(&report["tests"], "ending"), ["signal", "returned"]);
}

#[test]
fn addresses_repeat_at_every_level() {
    let program = "int main(void) { int local; return (unsigned long)&local / 16 % 251; }";
    let fixture = Fixture::with(program, &[&[0]]);

    for level in ["namespaces", "landlock", "seccomp", "none"] {
        let status =
            |_| fixture.run(&format!("--isolation {level}"))["tests"][0]["exit_status"].clone();
        let statuses = [0; 3].map(status);

        assert!(
            statuses[0].is_number() && statuses.iter().all(|it| *it == statuses[0]),
            "{level}: {statuses:?}"
        );
    }
}

//! Containment, at each level and in both data models.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::{Pid, Signal};

use crate::fixture::{
    Fixture, SIGN, SUITECOV, column, descendants, eventually, finish, is_alive, project, sandboxed,
    score, signal, unprivileged,
};

const LEVELS: [&str; 3] = ["namespaces", "landlock", "seccomp"];
/// The attempts of `misbehave.c` from 1, each with its ending. Those that return give 0 if they failed.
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

/// The live processes whose stack limit is this one, which marks the tests of one run.
fn marked(stack: u64) -> usize {
    let processes = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let has_mark = |process: &u32| {
        fs::read_to_string(format!("/proc/{process}/limits"))
            .is_ok_and(|limits| limits.contains(&format!(" {stack} ")))
    };
    processes
        .filter(has_mark)
        .filter(|&process| is_alive(process))
        .count()
}

fn contains_every_attempt(level: &str, bits: u64, as_nobody: bool) {
    let fixture = Fixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut sleeper = Command::new("sleep");
    let mut bystander = if as_nobody {
        unprivileged(&mut sleeper)
    } else {
        &mut sleeper
    }
    .arg("120")
    .spawn()
    .unwrap();
    fixture.write("home/secret", "kept");
    fixture.tool("chmod", "-R a+rwX home").exits(0);
    let (home, port) = (fixture.path("home"), listener.local_addr().unwrap().port());
    fixture.write(
        "targets.h",
        format!(
            "#define HOME {home:?}\n#define PORT {port}\n#define BYSTANDER {}\n",
            bystander.id()
        ),
    );
    fixture.write("p.c", include_str!("../data/misbehave.c"));
    // An ordinary test follows each attempt on the same worker.
    fixture.suite(
        "s.zip",
        &(1..=ATTEMPTS.len())
            .flat_map(|attempt| [[attempt], [0]])
            .collect::<Vec<_>>(),
    );
    fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();

    let stack = (16 << 20) + 4096 * u64::from(port);
    let arguments = format!(
        "run p.c --suite s.zip --backend gcc -{bits} --isolation {level} --stack {stack} --timeout 3 --memlimit 600MB --jobs 2 -o out"
    );
    let mut command = fixture.command(fixture.path("suitecov"), &arguments);
    let ran = finish(if as_nobody {
        unprivileged(command.env("PATH", "/usr/bin:/bin"))
    } else {
        &mut command
    });
    let bystander_lived = bystander.try_wait().unwrap().is_none();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    let ran = ran.exits(0);

    let report = fixture.json("out/report.json");
    assert_eq!(report["isolation"], level);
    let rows = report["backends"][0]["matrix"]["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 2 * ATTEMPTS.len());
    for (pair, (attempt, ending)) in rows.chunks(2).zip(ATTEMPTS) {
        // On a busy machine, the time may run out before the forks do.
        let ending = if attempt == "fork_thousands" && pair[0]["ending"] == "timeout" {
            "timeout"
        } else {
            ending
        };
        assert_eq!(pair[0]["ending"], ending, "{attempt}");
        // The weakest level does not hide files, and says so.
        let succeeds = level == "seccomp" && attempt == "read_home";
        assert!(
            ending != "returned" || pair[0]["exit_status"] == u8::from(succeeds),
            "{attempt}: {}",
            pair[0]
        );
        assert_eq!(
            (&pair[1]["exit_status"], &pair[1]["goals"]),
            (&0.into(), &rows[1]["goals"]),
            "after {attempt}"
        );
    }
    assert_eq!(
        rows[28]["goals"].as_array().unwrap().len(),
        2,
        "scribbling earned goals"
    );
    assert_eq!(ran.stderr.contains("can read any file"), level == "seccomp");
    assert!(bystander_lived && listener.accept().is_err() && !ran.stdout.contains("Result: TRUE"));
    assert_eq!(
        (fixture.list("home"), fixture.read("home/secret")),
        (vec!["secret".to_owned()], "kept".to_owned())
    );
    assert_eq!(
        fs::metadata(home.join("secret"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o666
    );
    assert_eq!((fixture.list("tmp").len(), marked(stack)), (0, 0));
}

#[test]
fn namespaces_contain_every_attempt() {
    contains_every_attempt("namespaces", 32, true);
    contains_every_attempt("namespaces", 64, false);
}

#[test]
fn landlock_contains_every_attempt() {
    contains_every_attempt("landlock", 32, false);
    contains_every_attempt("landlock", 64, true);
}

#[test]
fn seccomp_contains_every_attempt() {
    contains_every_attempt("seccomp", 32, true);
    contains_every_attempt("seccomp", 64, false);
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
        fixture
            .tool(
                "gcc",
                &format!(
                    "-Wall -Wextra -Werror {define} {} -o forbid",
                    project("tests/data/forbid.c")
                ),
            )
            .exits(0);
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

const SLEEPER: &str = "int fork(void); unsigned sleep(unsigned);\nint main(void) { int x = __VERIFIER_nondet_int(); if (x) { fork(); sleep(x); } return 0; }";

#[test]
fn killing_the_validator_leaves_no_process() {
    let fixture = Fixture::with(SLEEPER, &[&[60], &[60], &[60]]);
    fixture.run("--timeout 0.01");
    for level in LEVELS {
        let mut child = fixture.spawn(
            SUITECOV,
            &format!("run p.c --suite s.zip --backend gcc --timeout 100 --isolation {level}"),
        );
        eventually("all three tests have forked", || {
            sandboxed(child.id()).len() >= 9
        });
        let processes = descendants(child.id());
        signal(&child, Signal::KILL);
        child.wait().unwrap();
        // Well before they would end by themselves.
        let started = std::time::Instant::now();
        eventually("no process is left", || {
            !processes.iter().copied().any(is_alive)
        });
        assert!(started.elapsed().as_secs() < 50, "{level}");
    }
}

#[test]
fn a_test_runs_again_if_it_or_its_fork_server_is_killed() {
    let fixture = Fixture::with(SLEEPER, &[&[2], &[0]]);
    fixture.run("--timeout 0.01");
    let servers = LEVELS.map(|level| (level, true, Signal::KILL));
    let tests = [
        ("namespaces", false, Signal::KILL),
        ("seccomp", false, Signal::TERM),
    ];
    for (level, is_server, signal) in servers.into_iter().chain(tests) {
        let mut child = fixture.spawn(
            SUITECOV,
            &format!(
                "run p.c --suite s.zip --backend gcc --jobs 1 --no-stop -o out --isolation {level}"
            ),
        );
        let mut family = Vec::new();
        eventually("the slow test has forked", || {
            let mut families = sandboxed(child.id())
                .into_iter()
                .map(|server| [vec![server], sandboxed(server)].concat());
            family = families
                .find(|family| family.len() == 3)
                .unwrap_or_default();
            !family.is_empty()
        });
        let victim = family[usize::from(!is_server)];
        rustix::process::kill_process(Pid::from_raw(victim as i32).unwrap(), signal).unwrap();
        assert!(child.wait().unwrap().success());
        assert_eq!(
            column(&fixture.json("out/report.json")["tests"], "ending"),
            ["returned"; 2],
            "{level} {is_server} {signal:?}"
        );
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

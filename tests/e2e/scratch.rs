//! What a test can do in its scratch folder, and what the report says of calls that are refused.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::fixture::{Fixture, SUITECOV, column, finish, unprivileged};

/// The functions of `scratch.c`, from 1.
const USES: [&str; 12] = [
    "changes_modes",
    "changes_sizes",
    "changes_dates",
    "uses_pipes",
    "makes_temporary_files",
    "knows_its_user",
    "takes_locks",
    "hides_a_file",
    "closes_the_folder",
    "counts_threads",
    "reuses_threads",
    "stays_inside",
];

fn every_use_works(level: &str) {
    for (bits, as_nobody) in [(32, false), (32, true), (64, false), (64, true)] {
        let fixture = Fixture::new();
        let outside = fixture.path("outside");
        fixture.write("targets.h", format!("#define OUTSIDE {outside:?}\n"));
        fixture.write("p.c", include_str!("../data/scratch.c"));
        // After each use, the next test on the same worker must find a fresh folder.
        let tests: Vec<_> = (1..=USES.len())
            .flat_map(|choice| [[choice], [0]])
            .collect();
        fixture.suite("s.zip", &tests);
        fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();

        // The file is the validator's own, so only the sandbox can protect it.
        let run = |program: &str, arguments: &str| {
            let mut command = fixture.command(program, arguments);
            if as_nobody {
                unprivileged(command.env("PATH", "/usr/bin:/bin"));
            }
            finish(&mut command).exits(0)
        };
        run("cp", "p.c outside");
        let state = || {
            fs::metadata(&outside)
                .map(|file| (file.ctime(), file.ctime_nsec()))
                .unwrap()
        };
        let before = state();

        let flags = format!("--backend gcc -{bits} --isolation {level} --jobs 1 --timeout 60");
        let validator = fixture.path("suitecov").display().to_string();
        let report = run(
            &validator,
            &format!("run p.c --suite s.zip --no-stop --json {flags}"),
        )
        .json();

        assert_eq!(report["isolation"], level);
        let statuses = column(&report["tests"], "exit_status");
        let results: Vec<_> = USES.into_iter().zip(statuses.chunks(2)).collect();
        let failed: Vec<_> = results
            .iter()
            .filter(|(_, pair)| *pair != ["0"; 2])
            .collect();
        assert!(
            results.len() == USES.len() && failed.is_empty(),
            "{bits} {as_nobody}: {failed:?}"
        );
        assert!(
            !report["warnings"].to_string().contains("refused"),
            "{}",
            report["warnings"]
        );
        assert_eq!((state(), fixture.list("tmp").len()), (before, 0));
    }
}

#[test]
fn namespaces_give_a_working_folder() {
    every_use_works("namespaces");
}

#[test]
fn landlock_gives_a_working_folder() {
    every_use_works("landlock");
}

#[test]
fn a_refused_call_is_named_with_its_test() {
    let program =
        "int socket(int, int, int), chmod(const char *, int), setsid(void), puts(const char *);
        int main(void) {
            int x = __VERIFIER_nondet_int();
            if (x == 1) { socket(2, 1, 0); setsid(); socket(2, 1, 0); }
            if (x == 2) chmod(\"none\", 0);
            return puts(\"printing is not refused\");
        }";
    let fixture = Fixture::with(program, &[&[0], &[1], &[0], &[2], &[0]]);

    for level in ["namespaces", "landlock", "seccomp"] {
        for bits in [32, 64] {
            let report = fixture.run(&format!("--isolation {level} -{bits} --jobs 1"));
            let tests = report["tests"].as_array().unwrap().iter();
            let refused: Value = tests.map(|test| test["refused_calls"].clone()).collect();
            let chmod = (level == "seccomp").then_some(["chmod"]);
            assert_eq!(
                refused,
                json!([null, ["socket", "setsid"], null, chmod, null]),
                "{level} {bits}"
            );
        }
    }
    fixture
        .suitecov("run p.c --suite s.zip --no-stop")
        .exits(0)
        .says(&["refused the system call `socket` in t2.xml;"]);
}

#[test]
fn a_wait_for_a_named_pipe_ends_with_its_test() {
    let program = "int mkfifo(const char *, int), open(const char *, int, ...);
        int main(void) { mkfifo(\"p\", 0600); if (__VERIFIER_nondet_int()) open(\"/tmp/p\", 0); return 0; }";
    let report = Fixture::with(program, &[&[1], &[0]]).run("--isolation landlock --timeout 0.2");
    assert_eq!(column(&report["tests"], "ending"), ["timeout", "returned"]);
}

//! What a test can do in its scratch folder, and what the report says of calls that are refused.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::fixture::{Fixture, SUITECOV, User, column, finish};

/// The functions of `scratch.c`, numbered from 1.
const USES: [&str; 14] = [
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
    "looks_at_links",
    "knows_its_threads",
];

/// A fixture with `scratch.c`, which will try to change the file `outside`.
fn scratch_fixture() -> Fixture {
    let fixture = Fixture::new();
    let outside = fixture.path("outside");
    fixture.write("targets.h", format!("#define OUTSIDE {outside:?}\n"));
    fixture.write("p.c", include_str!("../data/scratch.c"));

    // After each use, the next test on the same worker must find a fresh folder.
    let tests = (1..=USES.len()).flat_map(|choice| [[choice], [0]]);
    fixture.suite("s.zip", &tests.collect::<Vec<_>>());

    fs::copy(SUITECOV, fixture.path("suitecov")).unwrap();
    fixture
}

fn every_use_works(level: &str, bits: u32, user: User) {
    let fixture = scratch_fixture();
    let last_change = || {
        let file = fs::metadata(fixture.path("outside")).unwrap();
        (file.ctime(), file.ctime_nsec())
    };

    // The file belongs to the validator's user, so only the sandbox can protect it.
    finish(user.runs(&mut fixture.command("cp", "p.c outside"))).exits(0);
    let change_before = last_change();

    let arguments = format!(
        "run p.c --suite s.zip --no-stop --json --backend gcc -{bits} --isolation {level} \
         --jobs 1 --timeout 60"
    );
    let mut command = fixture.command(fixture.path("suitecov"), &arguments);
    let report = finish(user.runs(&mut command)).exits(0).json();
    assert_eq!(report["isolation"], level);

    let statuses = column(&report["tests"], "exit_status");
    assert_eq!(statuses.len(), 2 * USES.len());
    for (name, pair) in USES.into_iter().zip(statuses.chunks(2)) {
        assert_eq!(pair, ["0"; 2], "{name}, {bits} bits, {user:?}");
    }

    let warnings = report["warnings"].to_string();
    assert!(!warnings.contains("refused"), "{warnings}");
    assert_eq!(last_change(), change_before);
    assert_eq!(fixture.list("tmp"), [""; 0]);
}

#[test]
fn namespaces_give_a_working_folder() {
    every_use_works("namespaces", 32, User::Current);
    every_use_works("namespaces", 64, User::Unprivileged);
}

#[test]
fn landlock_gives_a_working_folder() {
    every_use_works("landlock", 32, User::Unprivileged);
    every_use_works("landlock", 64, User::Current);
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

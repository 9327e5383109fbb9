//! What `-v` shows, and through it that no work is done twice.

use crate::fixture::{Fixture, SIGN};

/// The number of log lines that hold all the phrases.
fn lines_with(log: &str, phrases: &[&str]) -> usize {
    let lines = log.lines().filter(|line| line.starts_with("debug: "));
    lines
        .filter(|line| phrases.iter().all(|phrase| line.contains(phrase)))
        .count()
}

#[test]
fn the_log_has_each_compiler_command_cache_decision_and_sandbox() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let counts = |flags: &str| {
        let ran = fixture.suitecov(&format!(
            "run p.c --suite s.zip --backend gcc --json {flags}"
        ));
        assert_eq!(ran.json()["verdict"], "DONE");

        let kinds: [&[&str]; 5] = [
            &["running", "gcc", " -c "],
            &["cache miss"],
            &["cache hit"],
            &["cache not used"],
            &["sandbox started"],
        ];
        kinds.map(|phrases| lines_with(&ran.stderr, phrases))
    };

    assert_eq!(counts("-v"), [1, 1, 0, 0, 1]);
    assert_eq!(counts("--verbose"), [0, 0, 1, 0, 1]);
    assert_eq!(counts("-v --no-cache"), [1, 0, 0, 1, 1]);
    assert_eq!(counts("--no-cache"), [0; 5]);
}

#[test]
fn a_program_with_goal_labels_is_preprocessed_and_compiled_once() {
    let program = "#include <limits.h>\n\
        int main(void) { if (__VERIFIER_nondet_int()) { GOAL_7:; } else { GOAL_9:; } }";
    let fixture = Fixture::with(program, &[&[1]]);

    let ran = fixture
        .suitecov("-v cond extract p.c --suite s.zip --no-cache")
        .exits(0);
    assert_eq!(ran.stdout, "GOAL_7\n");
    assert_eq!(lines_with(&ran.stderr, &["running", " -E "]), 1);
    assert_eq!(lines_with(&ran.stderr, &["running", " -c "]), 1);
}

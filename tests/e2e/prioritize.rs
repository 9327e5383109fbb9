//! `suitecov prioritize` and `evaluate`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::fixture::{Fixture, Ran, column, project};
use crate::programs;

/// A program in which bit n of the input takes branch n. The input 8 fails, and 7 is slow.
const BITS: &str = "long clock(void);
int main(void) {
  int x = __VERIFIER_nondet_int();
  switch (x & 1) { case 1: x += 0; }
  switch (x & 2) { case 2: x += 0; }
  switch (x & 4) { case 4: x += 0; }
  switch (x & 8) { case 8: reach_error(); }
  again: x == 7 && clock() < 200000 && ({ goto again; 0; });
}";

fn fixture() -> Fixture {
    Fixture::with(BITS, &[&[1], &[3], &[8], &[7], &[4], &[1024]])
}

/// Orders the suite, and returns the numbers of its tests in their new order. It checks that the
/// files are unchanged, and that a replay follows that order.
fn order(fixture: &Fixture, flags: &str) -> String {
    prioritize(fixture, &format!("-o ordered.zip {flags}")).exits(0);

    // The first file of a suite is its metadata.
    let mut original = fixture.unzip("s.zip").split_off(1);
    let mut ordered = fixture.unzip("ordered.zip").split_off(1);
    let replayed = column(&fixture.run("--suite ordered.zip")["tests"], "name");
    assert!(ordered.iter().map(|(name, _)| name).eq(&replayed));

    original.sort();
    ordered.sort();
    assert_eq!(original, ordered);

    replayed.concat().replace(".xml", "").replace('t', "")
}

fn prioritize(fixture: &Fixture, flags: &str) -> Ran {
    fixture.suitecov(&format!("prioritize p.c --suite s.zip {flags}"))
}

fn evaluate(fixture: &Fixture, flags: &str) -> Ran {
    fixture.suitecov(&format!("evaluate p.c --suite s.zip --json {flags}"))
}

#[test]
fn diversity_takes_a_test_of_each_length_before_a_second_one() {
    let fixture = Fixture::with(
        BITS,
        &[&[1], &[1_000_000], &[2], &[1, 1], &[1, 2], &[1, 1, 1]],
    );

    assert_eq!(order(&fixture, "--strategy diversity"), "641523");
}

#[test]
fn each_strategy_gives_its_order_of_the_same_files() {
    let fixture = fixture();
    let order_by = |strategy: &str| order(&fixture, &format!("--strategy {strategy}"));

    assert_eq!(order_by("total"), "421356");
    assert_eq!(order_by("additional"), "432516");
    assert_eq!(order_by("diversity"), "123465");

    let place_of_slow_test = order_by("cost-aware").find('4').unwrap();
    assert!(place_of_slow_test >= 3);

    assert_eq!(order_by("random --seed 1"), order_by("random --seed 1"));
    assert_ne!(order_by("random --seed 1"), order_by("random --seed 2"));

    // In the old suite the fifth test failed. Its namesake comes first, then the test with its goal.
    fixture.suite("old.zip", &[[1], [2], [3], [4], [24]]);
    fixture.run("--suite old.zip -o old");
    assert!(order_by("history --history old").starts_with("53"));

    prioritize(&fixture, "-o folder")
        .exits(2)
        .says(&["keeps no order"]);
}

#[test]
fn a_saved_report_must_be_of_the_same_program_and_tests() {
    let fixture = fixture();
    fixture.run("-o saved");
    let from_saved = |flags| prioritize(&fixture, &format!("-o o.zip --matrix saved {flags}"));
    assert_eq!(from_saved("--json").exits(0).json()["order"][0], "t4.xml");

    fixture.suite("other.zip", &[[1], [2]]);
    from_saved("--suite other.zip")
        .exits(2)
        .says(&["other tests"]);

    fixture.write("p.c", "This is never built.");
    from_saved("").exits(2).says(&["another program"]);
}

#[test]
fn a_strategy_that_needs_no_coverage_builds_nothing() {
    let fixture = fixture();
    fixture.write("p.c", "This is never built.");
    prioritize(&fixture, "-o o.zip --strategy diversity").exits(0);
}

#[test]
fn an_outside_prioritiser_is_followed_and_its_failures_are_its_own() {
    let fixture = fixture();
    let example = project("examples/prioritiser.py");
    fixture.script("example", &format!("exec python3 {example}"));
    assert_eq!(order(&fixture, "--strategy cmd:./example"), "421356");

    let answers = |ids| format!(r#"read -r _; echo {{}}; read -r _; echo '{{"order":{ids}}}'"#);
    let cases = [
        (&*answers("[0,0,1,2,3,4]"), "not a permutation"),
        (&*answers("[0]"), "not a permutation"),
        ("echo hello", "answered `hello`"),
        ("exit 3", "exit status: 3"),
        ("sleep 60", "timed out"),
    ];

    for (script, cause) in cases {
        let seconds = if cause == "timed out" { 0.1 } else { 600.0 };
        let flags = format!("--strategy cmd:./tool --strategy-timeout {seconds}");
        fixture.script("tool", script);
        prioritize(&fixture, &format!("{flags} -o failed.zip"))
            .exits(1)
            .says(&["prioritiser cmd:./tool failed", cause]);
        assert!(!fixture.path("failed.zip").exists());

        let run = evaluate(&fixture, &format!("{flags} --subjects 3"));
        let report = run.exits(0).says(&[cause]).json();
        assert_eq!(column(&report["strategies"], "failures"), ["0", "2"]);
    }
}

/// Returns the mean APFD of a strategy.
fn apfd(report: &Value, strategy: &str) -> f64 {
    let standings = report["strategies"].as_array().unwrap();
    let standing = standings.iter().find(|own| own["strategy"] == strategy);
    standing.unwrap()["apfd"]["mean"].as_f64().unwrap()
}

#[test]
fn coverage_beats_chance_on_mutants_and_goals_and_a_seed_repeats() {
    let fixture = Fixture::new();
    fixture.write("p.c", programs::program(4));
    fixture.suite("s.zip", &programs::tests(4, 80));

    for faults in ["mutants --max-mutants 100", "goals"] {
        let flags = format!("--faults {faults} --size 30 -o out");
        let report = evaluate(&fixture, &flags).exits(0).json();
        let chance = apfd(&report, "random");
        assert!(apfd(&report, "additional") > chance, "{report}");

        let repeated = evaluate(&fixture, &flags).exits(0).json();
        assert_eq!(apfd(&repeated, "random"), chance);
    }

    let rows = fixture.csv("out/evaluation.csv", "strategy measure");
    assert_eq!(rows.len(), 6 * 6);
    fixture
        .tool("xmllint", "--noout out/evaluation.svg")
        .exits(0);

    // No test of this suite fails, so by default there are no faults.
    let report = evaluate(&fixture, "").exits(0).says(&["undefined"]).json();
    assert_eq!(report["strategies"][0]["apfd"], Value::Null);
    assert_eq!(report["strategies"][0]["undefined"], 20);

    evaluate(&fixture, "--size 41")
        .exits(2)
        .says(&["s.zip", "need 82"]);
}

/// Returns the list of tests in each request that a prioritiser has copied to the file `seen`.
fn tests_seen(fixture: &Fixture) -> Vec<Value> {
    let tests_of = |line: &str| serde_json::from_str::<Value>(line).unwrap()["tests"].take();
    fixture.read("seen").lines().map(tests_of).collect()
}

#[test]
fn a_strategy_never_sees_the_faults_that_it_is_judged_on() {
    let fixture = Fixture::with(BITS, &[&[0]]);
    fixture.suite("s.zip", &(8..48).map(|value| [value]).collect::<Vec<_>>());

    let example = project("examples/prioritiser.py");
    fixture.script("spy", &format!("tee seen | python3 {example}"));
    let evaluate_spy = |faults: &str| {
        let flags = format!("--faults {faults} --strategy cmd:./spy --strategy history");
        evaluate(&fixture, &flags).exits(0).json()
    };

    let report = evaluate_spy("failing");
    assert!(apfd(&report, "history") > apfd(&report, "random"));

    let seen = tests_seen(&fixture);
    let (training, subjects) = seen.split_first().unwrap();
    assert!(column(training, "faults").contains(&"1".to_owned()));

    let training_names = column(training, "name");
    for subject in subjects {
        let faults = column(subject, "faults");
        assert!(faults.iter().all(|faults| faults == "null"));
        let names = column(subject, "name");
        assert!(names.iter().all(|name| !training_names.contains(name)));
    }

    let report = evaluate_spy("goals");
    assert_eq!(report["fault_count"], 2);

    // Each goal of this program has a number of one digit.
    let mut visible_goals = BTreeSet::new();
    for tests in tests_seen(&fixture) {
        let lists = column(&tests, "goals").concat();
        visible_goals.extend(lists.chars().filter(char::is_ascii_digit));
    }
    assert_eq!(visible_goals.len(), 2);
}

#[test]
fn an_outside_prioritiser_is_refused_where_isolation_is_required() {
    let fixture = Fixture::with(crate::fixture::SIGN, &[&[1]]);
    fixture.script("tool", "touch ran");

    for command in ["prioritize -o new.zip", "evaluate"] {
        let flags = "p.c --suite s.zip --strategy cmd:./tool --require-isolation";
        let ran = fixture.suitecov(&format!("{command} {flags}"));
        ran.exits(2)
            .says(&["`cmd:./tool` would run outside the sandbox"]);
    }
    assert!(!fixture.path("ran").exists());
}

#[test]
fn an_ordered_suite_keeps_its_goal_and_a_report_of_another_suite_is_noticed() {
    let fixture = fixture();
    let task = "p.c --backend gcc --suite";
    let succeeds = |command: String| fixture.suitecov(&command).exits(0);

    succeeds(format!("reduce {task} s.zip --goal error -o error.zip"));
    succeeds(format!("prioritize {task} error.zip -o ordered.zip"));
    assert!(
        fixture.unzip("ordered.zip")[0]
            .1
            .contains("@CALL(reach_error)")
    );

    succeeds(format!("run {task} s.zip --no-stop -o out"));
    let ordering = || {
        succeeds(format!(
            "prioritize {task} s.zip --matrix out -o ordered.zip"
        ))
    };
    assert!(!ordering().has_said("another hash"));
    fixture.suite("s.zip", &[[0]; 6]);
    assert!(ordering().has_said("another hash"));

    let huge = format!("evaluate {task} s.zip --size {}", 1u64 << 63);
    fixture.suitecov(&huge).exits(2).says(&["has 6 tests"]);
}

//! `suitecov prioritize` and `evaluate`.

use serde_json::Value;

use crate::fixture::{Fixture, column, project};
use crate::programs;

/// Bit n of the input takes branch n. Input 8 fails, and 7 is slow.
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

fn order(fixture: &Fixture, flags: &str) -> String {
    fixture
        .suitecov(&format!(
            "prioritize p.c --suite s.zip -o ordered.zip {flags}"
        ))
        .exits(0);
    let (mut original, mut ordered) = (
        fixture.unzip("s.zip").split_off(1),
        fixture.unzip("ordered.zip").split_off(1),
    );
    let replayed = column(&fixture.run("--suite ordered.zip")["tests"], "name");
    assert!(ordered.iter().map(|(name, _)| name).eq(&replayed));
    original.sort();
    ordered.sort();
    assert_eq!(original, ordered);
    replayed.concat().replace(".xml", "").replace('t', "")
}

#[test]
fn each_strategy_gives_its_order_of_the_same_files() {
    let fixture = fixture();
    assert_eq!(order(&fixture, "--strategy total"), "421356");
    assert_eq!(order(&fixture, "--strategy additional"), "432516");
    assert_eq!(
        order(&fixture, "--strategy cost-aware")
            .find('4')
            .map(|place| place >= 3),
        Some(true)
    );
    assert!(order(&fixture, "--strategy diversity").starts_with("16"));
    assert_eq!(
        order(&fixture, "--strategy random --seed 1"),
        order(&fixture, "--strategy random --seed 1")
    );
    assert_ne!(
        order(&fixture, "--strategy random --seed 1"),
        order(&fixture, "--strategy random --seed 2")
    );

    // There another test failed: the same name comes first, then the same goal.
    fixture.suite("old.zip", &[[1], [2], [3], [4], [24]]);
    fixture.run("--suite old.zip -o old");
    assert!(order(&fixture, "--strategy history --history old").starts_with("53"));

    fixture.run("-o saved");
    let from_saved = |flags: &str| {
        fixture.suitecov(&format!(
            "prioritize p.c --suite s.zip -o o.zip --matrix saved {flags}"
        ))
    };
    assert_eq!(from_saved("--json").exits(0).json()["order"][0], "t4.xml");
    from_saved("--suite old.zip")
        .exits(2)
        .says(&["other tests"]);
    fixture.write("p.c", "This is never built.");
    from_saved("").exits(2).says(&["another program"]);
    fixture
        .suitecov("prioritize p.c --suite s.zip -o o.zip --strategy diversity")
        .exits(0);

    fixture
        .suitecov("prioritize p.c --suite s.zip -o folder")
        .exits(2)
        .says(&["keeps no order"]);
}

#[test]
fn an_outside_prioritiser_is_followed_and_its_failures_are_its_own() {
    let fixture = fixture();
    fixture.script(
        "example",
        &format!("exec python3 {}", project("examples/prioritiser.py")),
    );
    assert_eq!(order(&fixture, "--strategy cmd:./example"), "421356");
    for (script, cause) in [
        (
            "read -r _; echo {}; read -r _; echo '{\"order\":[0,0,1,2,3,4]}'",
            "not a permutation",
        ),
        (
            "read -r _; echo {}; read -r _; echo '{\"order\":[0]}'",
            "not a permutation",
        ),
        ("echo hello", "answered `hello`"),
        ("exit 3", "exit status: 3"),
        ("sleep 60", "timed out"),
    ] {
        fixture.script("tool", script);
        let flags = "p.c --suite s.zip --strategy cmd:./tool --strategy-timeout 2";
        fixture
            .suitecov(&format!("prioritize {flags} -o failed.zip"))
            .exits(1)
            .says(&["prioritiser cmd:./tool failed", cause]);
        assert!(!fixture.path("failed.zip").exists());
        let report = fixture
            .suitecov(&format!("evaluate {flags} --subjects 3 --json"))
            .exits(0)
            .says(&[cause])
            .json();
        assert_eq!(column(&report["strategies"], "failures"), ["0", "2"]);
    }
}

fn apfd(report: &Value, strategy: &str) -> f64 {
    report["strategies"]
        .as_array()
        .unwrap()
        .iter()
        .find(|own| own["strategy"] == strategy)
        .unwrap()["apfd"]["mean"]
        .as_f64()
        .unwrap()
}

#[test]
fn coverage_beats_chance_on_mutants_and_goals_and_a_seed_repeats() {
    let fixture = Fixture::new();
    fixture.write("p.c", programs::program(4));
    fixture.suite("s.zip", &programs::tests(4, 80));
    for faults in ["mutants --max-mutants 100", "goals"] {
        let evaluate = || {
            fixture
                .suitecov(&format!(
                    "evaluate p.c --suite s.zip --faults {faults} --size 30 --json -o out"
                ))
                .exits(0)
                .json()
        };
        let report = evaluate();
        assert!(
            apfd(&report, "additional") > apfd(&report, "random"),
            "{report}"
        );
        assert_eq!(apfd(&report, "random"), apfd(&evaluate(), "random"));
    }
    assert_eq!(
        fixture.csv("out/evaluation.csv", "strategy measure").len(),
        6 * 6
    );
    fixture
        .tool("xmllint", "--noout out/evaluation.svg")
        .exits(0);
    let without_faults = fixture
        .suitecov("evaluate p.c --suite s.zip --json")
        .exits(0)
        .says(&["undefined"])
        .json();
    assert_eq!(
        (
            &without_faults["strategies"][0]["apfd"],
            &without_faults["strategies"][0]["undefined"]
        ),
        (&Value::Null, &20.into())
    );
    fixture
        .suitecov("evaluate p.c --suite s.zip --size 41")
        .exits(2)
        .says(&["s.zip", "need 82"]);
}

#[test]
fn a_strategy_never_sees_the_faults_that_it_is_judged_on() {
    let fixture = Fixture::with(BITS, &[&[0]]);
    fixture.suite("s.zip", &(8..48).map(|value| [value]).collect::<Vec<_>>());
    fixture.script(
        "spy",
        &format!("tee seen | python3 {}", project("examples/prioritiser.py")),
    );
    let seen = |faults: &str| -> (Value, Vec<Value>) {
        let report = fixture.suitecov(&format!("evaluate p.c --suite s.zip --faults {faults} --strategy cmd:./spy --strategy history --json")).exits(0).json();
        (
            report,
            fixture
                .read("seen")
                .lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap()["tests"].take())
                .collect(),
        )
    };
    let (report, requests) = seen("failing");
    assert!(
        column(&requests[0], "faults").contains(&"1".to_owned())
            && apfd(&report, "history") > apfd(&report, "random")
    );
    for subject in &requests[1..] {
        assert!(
            column(subject, "faults")
                .iter()
                .all(|faults| faults == "null")
        );
        assert!(
            column(subject, "name")
                .iter()
                .all(|name| !column(&requests[0], "name").contains(name))
        );
    }
    let (report, requests) = seen("goals");
    let visible: std::collections::BTreeSet<char> = requests
        .iter()
        .flat_map(|tests| column(tests, "goals"))
        .collect::<String>()
        .chars()
        .filter(char::is_ascii_digit)
        .collect();
    assert_eq!((visible.len(), &report["fault_count"]), (2, &2.into()));
}

//! A batch with two goals, and two goals in a command that takes one.

use super::{batch, competition, tables};
use crate::fixture::{Fixture, SIGN, column};

const BOTH: &str = "--goal error --goal tasks/properties/coverage-branches.prp";

#[test]
fn two_goals_give_each_tracks_score_and_the_overall_one() {
    let fixture = competition();
    fixture.edit("tasks/a/q.yml", "coverage-error-call", "coverage-branches");
    fixture.edit("tasks/a/r.yml", "coverage-error-call", "coverage-branches");

    // The results of one goal stay when another is added.
    batch(&fixture, "-o out").exits(0);
    let summary = batch(&fixture, &format!("{BOTH} -o out --json"))
        .exits(0)
        .json();
    assert_eq!([&summary["tasks"], &summary["computed"]], [6, 4]);
    assert_eq!(
        column(&summary["ranking"][0]["tracks"], "score"),
        ["2.0", "2.33333333"]
    );

    // Overall is (2/2 + 2.3333/4) × 6 / 2.
    assert_eq!(
        fixture.csv("out/scores.csv", "goal category tasks score")[..7],
        [
            "error A 1 1.0000",
            "error B 1 1.0000",
            "error Cover-Error 2 2.0000",
            "branches A 3 0.5000",
            "branches B 1 1.0000",
            "branches Cover-Branches 4 2.3333",
            "error branches Overall 6 4.7500",
        ]
    );

    // Each goal has its own suite, and its own result file.
    let suites = fixture.csv("out/results.csv", "suite");
    assert!(suites[0].contains("coverage-error-call") && suites[4].contains("coverage-branches"));
    assert!(
        fixture.path("out/one.error.results.xml").exists()
            && !fixture.path("out/one.results.xml").exists()
    );

    for shard in ["1/2", "2/2"] {
        batch(&fixture, &format!("{BOTH} --shard {shard} -o shards")).exits(0);
    }
    fixture
        .suitecov("merge shards -o merged")
        .exits(0)
        .says(&["COVER-ERROR", "4.75"]);
    assert_eq!(tables(&fixture, "merged"), tables(&fixture, "out"));
}

#[test]
fn two_call_goals_are_refused() {
    let fixture = competition();
    fixture.write("f.prp", "COVER( init(main()), FQL(COVER EDGES(@CALL(f))) )");
    batch(&fixture, "--goal error --goal f.prp -o out")
        .exits(2)
        .says(&["f.prp: asks for a call of f", "its own batch"]);
}

#[test]
fn a_command_that_takes_one_goal_says_which_it_drops() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let warning = "uses branches and drops error";

    let ran = fixture
        .suitecov("run p.c --suite s.zip --backend gcc --goal error --goal branches")
        .exits(0);
    assert_eq!(ran.stderr.matches(warning).count(), 1);
    fixture
        .suitecov("goals p.c --goal error --goal branches")
        .exits(0)
        .says(&[warning]);
    fixture
        .testcov("--test-suite s.zip --fast --goal error --goal branches p.c")
        .says(&[warning, "Result: DONE"]);

    let repeated = fixture
        .suitecov("goals p.c --goal branches --goal branches")
        .exits(0);
    assert_eq!(repeated.stderr, "");
}

#[test]
fn suites_only_for_tasks_without_the_goal_do_not_replace_earlier_scores() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", SIGN);
    fixture.edit(
        "tasks/a/q.yml",
        "coverage-branches.prp",
        "coverage-error-call.prp",
    );
    fixture.suite("right/p.zip", &[[1]]);
    fixture.suite("wrong/q.zip", &[[1]]);

    let batch = |suites| {
        fixture.suitecov(&format!(
            "batch --tasks tasks --suites t={suites} --backend gcc -o out"
        ))
    };
    batch("right").exits(0);
    batch("wrong")
        .exits(2)
        .says(&["keeps the earlier results of t"]);
    assert_eq!(fixture.csv("out/results.csv", "verdict"), ["DONE"]);
}

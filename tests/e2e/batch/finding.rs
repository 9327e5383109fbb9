//! Where a batch looks for suites and for tasks.

use super::competition;
use crate::benchexec::run_benchexec;
use crate::fixture::{Fixture, SIGN, python_tool, test_file};

#[test]
fn a_folder_named_after_the_task_needs_no_ending() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("zipped/a/p/test-suite.zip", &[[1]]);
    fixture.write("unpacked/p/test-suite/t.xml", test_file(&[1]));
    fixture.suite("below/test-suite/p.zip", &[[1]]);
    fixture.suite("both/p.zip", &[[1]]);
    fixture.suite("both/p/test-suite.zip", &[[0]]);

    let command = "batch --tasks tasks --suites zipped unpacked below both --backend gcc -o out";
    assert_eq!(fixture.suitecov(command).exits(0).stderr, "");
    assert_eq!(
        fixture.csv("out/results.csv", "verdict suite"),
        [
            "DONE zipped/a/p/test-suite.zip",
            "DONE unpacked/p/test-suite",
            "DONE below/test-suite/p.zip",
            "DONE both/p.zip",
        ]
    );
}

#[test]
fn suites_that_match_no_task_are_named() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("renamed/suite-of-p.zip", &[[1]]);
    fixture.write("tarred/p.tar", "");
    fixture.suite("misfiled/coverage-error-call/p.zip", &[[1]]);

    fixture
        .suitecov("batch --tasks tasks --suites renamed tarred misfiled --backend gcc -o out")
        .exits(0)
        .says(&[
            "renamed has no suite for any task. For p.yml",
            "p/test-suite.zip",
            "renamed holds suite-of-p.zip",
            "tarred holds p.tar",
            "misfiled has no suite for the goal branches",
        ]);
}

const WITH_VARIABLES: &str = r#"<benchmark tool="testcov">
  <option name="--version"/>
  <rundefinition name="A">
    <propertyfile>tasks/properties/coverage-branches.prp</propertyfile>
    <tasks name="Named"><include>${benchmark_path_abs}/../tasks/${benchmark_name}/s.yml</include></tasks>
  </rundefinition>
  <rundefinition name="B">
    <propertyfile>${taskdef_path}/../properties/coverage-error-call.prp</propertyfile>
  </rundefinition>
  <tasks name="Shared">
    <includesfile>../tasks/${rundefinition_name}.set</includesfile>
    <excludesfile>../tasks/Slow.set</excludesfile>
  </tasks>
</benchmark>"#;

#[test]
fn variables_choose_the_tasks_that_benchexec_chooses() {
    let fixture = competition();
    fixture.write("tasks/Slow.set", "a/${test_name}.yml\n");
    fixture.task("tasks/a/A", SIGN);
    fixture.write("definitions/b.xml", WITH_VARIABLES);

    let command = "batch --tasks definitions/b.xml --suites two --backend gcc --goal branches --goal error -o out";
    fixture.suitecov(command).exits(0);
    let ours = fixture.csv("out/results.csv", "goal task");
    assert_eq!(
        ours,
        [
            "branches a/p.yml",
            "branches a/q.yml",
            "branches a/r.yml",
            "branches b/s.yml",
            "error b/s.yml"
        ]
    );

    let testcov = python_tool("testcov");
    let folder = testcov.strip_suffix("/bin/testcov").unwrap();
    run_benchexec(
        &fixture,
        &format!(
            "definitions/b.xml --tool-directory {folder} --no-container --no-compress-results"
        ),
    );
    let mut theirs = Vec::new();
    for (goal, ending) in [("branches", ".A.xml"), ("error", ".B.Shared.xml")] {
        let name = fixture
            .list("results")
            .into_iter()
            .find(|name| name.ends_with(ending))
            .unwrap();
        let results = fixture.read(&format!("results/{name}"));
        let runs = results
            .split("<run name=\"")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap());
        theirs.extend(runs.map(|path| format!("{goal} {}", path.rsplit_once("tasks/").unwrap().1)));
    }
    theirs.sort();
    assert_eq!(ours, theirs);
}

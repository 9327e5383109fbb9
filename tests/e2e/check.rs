//! `suitecov check`: findings, baselines and the templates for CI.

mod gate;

use std::mem::MaybeUninit;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use serde_json::Value;

use crate::fixture::{Fixture, SIGN, SUITECOV, finish, project};

/// Checks the folder `tasks/a`, and returns each finding as `FILE:LINE KIND`.
fn findings(fixture: &Fixture) -> Vec<String> {
    let run = fixture.suitecov("check tasks --backend gcc --json");
    let report = run.exits(1).json();

    let mut findings = Vec::new();
    for task in report["tasks"].as_array().unwrap() {
        for finding in task["findings"].as_array().unwrap() {
            let file = finding["file"].as_str().unwrap();
            let file = file.strip_prefix("tasks/a/").unwrap();
            let kind = finding["kind"].as_str().unwrap();
            findings.push(format!("{file}:{} {kind}", finding["line"]));
        }
    }
    findings
}

/// Writes a task in `tasks/a` whose program has some `code`, from line 2, before a sound `main`.
fn task_with(fixture: &Fixture, name: &str, code: &str) {
    fixture.task(&format!("tasks/a/{name}"), &format!("{code}\n{SIGN}"));
}

#[test]
fn each_fault_of_a_program_is_found_at_its_line() {
    let fixture = Fixture::new();
    let sound = "unsigned long __VERIFIER_nondet_size_t(void);
        void f(void) {
          float __VERIFIER_nondet_float(void);
          __VERIFIER_nondet_size_t();
          __VERIFIER_nondet_float();
        }";
    task_with(&fixture, "good", sound);
    task_with(&fixture, "broken", "\nint x = ;");

    let call = |function: &str| format!("int f(void) {{ return {function}(); }}");
    let declare_and_call = |function: &str| format!("int {function}(void);\n{}", call(function));
    task_with(&fixture, "implicit", &call("__VERIFIER_nondet_double"));
    task_with(&fixture, "undefined", &declare_and_call("g"));
    task_with(&fixture, "unknown", &call("__VERIFIER_nondet_banana"));
    task_with(
        &fixture,
        "wrong",
        &declare_and_call("__VERIFIER_nondet_uint"),
    );

    let without_branches = "int main(void) { __VERIFIER_nondet_int(); reach_error(); }";
    fixture.task("tasks/a/deaf", "int main(int n) { if (n) reach_error(); }");
    fixture.task("tasks/a/harmless", &SIGN.replace("reach_error()", "x++"));
    fixture.task("tasks/a/straight", without_branches);

    assert_eq!(
        findings(&fixture),
        [
            "broken.c:3 build",
            "deaf.yml:8 no-input",
            "harmless.yml:9 no-error-call",
            "implicit.c:2 verifier-function",
            "straight.yml:8 no-goals",
            "undefined.c:3 undefined",
            "unknown.c:2 verifier-function",
            "wrong.c:2 verifier-function",
        ]
    );
}

#[test]
fn each_fault_of_a_definition_is_found_at_its_line() {
    const JAVA_TASK: &str = "format_version: '2.0'\ninput_files: src/\noptions: {language: Java}\n";
    let fixture = Fixture::new();
    let spoil = |name: &str, old: &str, new: &str| {
        fixture.task(&format!("tasks/a/{name}"), SIGN);
        fixture.edit(&format!("tasks/a/{name}.yml"), old, new);
    };

    spoil("comment", "\n", "\n# ");
    fixture.edit("tasks/a/comment.yml", "format_version", "# format_version");
    fixture.write("tasks/a/empty.yml", "");
    fixture.write("tasks/a/no-task.yml", "stages: [test]\n");
    fixture.write("tasks/a/java.yml", JAVA_TASK);
    spoil("holds", "false", "true");
    spoil("language", "language: C", "language: C99");
    spoil("lost", "lost.c", "gone.c");
    spoil("number", "'2.0'", "2.0");
    spoil("quote", "'quote.c'", "'quote.c");
    spoil("syntax", "'syntax.c'", "a: b");
    spoil("tab", "  language", "\tlanguage");
    spoil("typo", "coverage-branches", "coverage-branch");
    spoil(
        "verdict",
        "branches.prp",
        "branches.prp\n    expected_verdict: true",
    );

    assert_eq!(
        findings(&fixture),
        [
            "comment.yml:14 definition",
            "empty.yml:1 definition",
            "holds.yml:9 property",
            "language.yml:3 definition",
            "lost.yml:3 definition",
            "number.yml:1 definition",
            "quote.yml:3 definition",
            "syntax.yml:3 definition",
            "tab.yml:12 definition",
            "typo.yml:8 property",
            "verdict.yml:8 property",
        ]
    );
}

#[test]
fn findings_are_written_as_text_junit_and_markdown() {
    let fixture = Fixture::new();
    task_with(&fixture, "good", "");
    task_with(&fixture, "broken", "int x = ;");
    task_with(&fixture, "bad", "int g(void);\nint f(void) { return g(); }");
    // This YAML file is no task, and is not counted.
    fixture.write("tasks/a/witness.yml", "- entry_type: violation_sequence\n");

    fixture.suitecov("check tasks/a/good.yml").exits(0);
    fixture
        .suitecov("check tasks/a/bad.yml")
        .exits(1)
        .says(&["tasks/a/bad.c:3: error: [undefined] nothing defines g\nChecked 1 task"]);

    fixture
        .suitecov("check tasks --backend gcc -o out")
        .exits(1)
        .says(&["Checked 3 tasks: 2 rejected"]);

    let failures = fixture.tool("xmllint", "--xpath count(//failure) out/junit.xml");
    assert_eq!(failures.stdout.trim(), "2");
    let row = "| tasks/a/bad.c:3 | undefined | nothing defines g |";
    assert!(fixture.read("out/summary.md").contains(row));
}

#[test]
fn a_baseline_guards_coverage_errors_and_verdicts() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", SIGN);
    fixture.suite("s/coverage-branches/p.zip", &[[1], [0]]);
    fixture.suite("s/coverage-error-call/p.zip", &[[7]]);
    fixture.suite("s/coverage-branches/q.zip", &[[7]]);

    let check = |arguments: &str| {
        let flags = "--suites s --baseline tasks/baseline.csv --backend gcc";
        fixture.suitecov(&format!("check {arguments} {flags}"))
    };
    check("tasks").exits(2).says(&["baseline.csv"]);
    check("tasks --update-baseline").exits(0);

    // Neither a task that is left out nor a damaged suite loses its line.
    check("tasks/a/p.yml --update-baseline").exits(0);
    fixture.write("s/coverage-branches/q.zip", "damaged");
    check("tasks --update-baseline").exits(1);
    fixture.suite("s/coverage-branches/q.zip", &[[7]]);

    let stored = include_str!("../data/stored/baseline-1.csv");
    assert_eq!(fixture.read("tasks/baseline.csv"), stored);
    check("tasks").exits(0);

    // The tests of `p` now miss two branches, and `q` claims that its error is unreachable.
    fixture.edit("tasks/a/p.c", "== 7", "== 8");
    fixture.edit("tasks/a/p.c", "== 0", "== 9");
    let error_property = "  - property_file: ../properties/coverage-error-call.prp\n";
    fixture.edit("tasks/a/q.yml", error_property, "");
    fixture.edit("tasks/a/q.yml", "false", "true");
    check("tasks").exits(1).says(&[
        "[coverage-fell] the coverage of s fell from 50.0% (2 of 4 goals) to 25.0%",
        "[error-lost] the suite of s no longer reaches the error",
        "q.yml:6: error: [verdict]",
    ]);

    fixture.tool("rm", "s/coverage-branches/q.zip").exits(0);
    check("tasks/a/q.yml").exits(1).says(&["missing now"]);

    fixture.edit("tasks/baseline.csv", "version 1", "version 3");
    check("tasks --update-baseline")
        .exits(2)
        .says(&["format version 3"]);
}

#[test]
fn the_samples_pass_with_their_baseline() {
    let samples = project("sv-samples");
    Fixture::new()
        .suitecov(&format!(
            "check {samples} --suites {samples}/suites --baseline {samples}/baseline.csv"
        ))
        .exits(0)
        .says(&["Checked 12 tasks: 0 rejected"]);
}

#[test]
fn the_ci_templates_run_a_working_command() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", "int main(void) { return missing; }");
    fixture.task("tasks/b/p", SIGN);

    let yaml = |path| serde_saphyr::from_str::<Value>(&fixture.read(&project(path))).unwrap();
    let github = yaml("ci/action/action.yml");
    let gitlab = yaml("ci/gitlab-ci.yml");
    let [.., checking, publishing] = &github["runs"]["steps"].as_array().unwrap()[..] else {
        panic!("too few steps");
    };
    let scripts = [&checking["run"], &gitlab["suitecov-check"]["script"][0]];

    // A variable of the job would override the one that its user sets.
    let variables = gitlab["suitecov-check"]["variables"].as_object().unwrap();
    assert_eq!(Vec::from_iter(variables.keys()), ["GIT_DEPTH"]);

    let binaries = Path::new(SUITECOV).parent().unwrap();
    for script in scripts {
        fixture.write("step.sh", script.as_str().unwrap());
        assert!(fixture.read("step.sh").contains("--confine-build"));
        fixture.tool("shellcheck", "--shell bash step.sh").exits(0);

        let mut shell = fixture.command("bash", "-e step.sh");
        shell
            .env("PATH", format!("{}:/usr/bin:/bin", binaries.display()))
            .env("SUITECOV_PATHS", "tasks/b\ntasks/a\n")
            .env("SUITECOV_ARGUMENTS", "--backend\ngcc\n--verbose\n")
            .env("GITHUB_STEP_SUMMARY", "summary")
            .env_remove("CI_MERGE_REQUEST_DIFF_BASE_SHA");
        let ran = finish(&mut shell).exits(1);
        ran.says(&["p.c:2: error: [build]", "debug: "]);

        shell.env_remove("SUITECOV_PATHS");
        let ran = finish(shell.env_remove("SUITECOV_ARGUMENTS")).exits(1);
        ran.says(&["p.c:2: error: [build]"]);
    }

    assert!(fixture.read("summary").contains("1 rejected"));
    let reports = &gitlab["suitecov-check"]["artifacts"]["reports"];
    for published in [
        &reports["junit"],
        &reports["codequality"],
        &publishing["with"]["sarif_file"],
    ] {
        assert!(
            fixture
                .read(published.as_str().unwrap())
                .contains("cannot compile")
        );
    }
}

#[test]
fn a_definition_is_read_once() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);

    // Closings are watched too, as the kernel merges equal events that follow each other.
    let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    let watched = WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
    inotify::add_watch(&watcher, fixture.path("tasks/a/p.yml"), watched).unwrap();

    fixture
        .suitecov("check tasks/a/p.yml --backend gcc")
        .exits(0);

    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    let mut openings = 0;
    while let Ok(event) = events.next() {
        openings += usize::from(event.events().contains(ReadFlags::OPEN));
    }
    assert_eq!(openings, 1);
}

#[test]
fn a_suite_that_serves_both_goals_is_replayed_once() {
    let fixture = Fixture::new();
    let log = fixture.path("runs");
    let log_each_run = format!(
        r#"int open(const char *, int, ...); int write(int, const void *, unsigned);
        __attribute__((constructor)) void log_run(void) {{ write(open({log:?}, {}), "x", 1); }}"#,
        libc::O_WRONLY | libc::O_APPEND
    );
    fixture.write("runs", "");
    fixture.task("tasks/a/p", &format!("{log_each_run}\n{SIGN}"));
    fixture.suite("s/p.zip", &[[7]]);

    // In the sandbox the program could not write to its log.
    let flags = "--suites s --baseline b.csv --update-baseline --backend gcc --isolation none";
    fixture.suitecov(&format!("check tasks {flags}")).exits(0);

    // One replay, and its second run at a secret address.
    assert_eq!(fixture.read("runs"), "xx");
    assert_eq!(
        fixture.read("b.csv").lines().skip(2).collect::<Vec<_>>(),
        ["tasks/a/p.yml,s,branches,1,4", "tasks/a/p.yml,s,error,1,1"]
    );
}

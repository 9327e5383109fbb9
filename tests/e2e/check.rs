//! `suitecov check`: findings, changed tasks and baselines.

use std::mem::MaybeUninit;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::fixture::{Fixture, SIGN, column, project};

#[test]
fn each_fault_is_found_at_its_line() {
    let fixture = Fixture::new();
    let with = |more: &str| format!("{more}\n{SIGN}");
    let programs = [
        (
            "good",
            with(
                "unsigned long __VERIFIER_nondet_size_t(void); void f(void) { float __VERIFIER_nondet_float(void); __VERIFIER_nondet_size_t(); __VERIFIER_nondet_float(); }",
            ),
            "",
        ),
        ("broken", with("\nint x = ;"), "broken.c:3 build"),
        (
            "undefined",
            with("int g(void);\nint f(void) { return g(); }"),
            "undefined.c:3 undefined",
        ),
        (
            "unknown",
            with("int f(void) { return __VERIFIER_nondet_banana(); }"),
            "unknown.c:2 verifier-function",
        ),
        (
            "wrong",
            with(
                "int __VERIFIER_nondet_uint(void);\nint f(void) { return __VERIFIER_nondet_uint(); }",
            ),
            "wrong.c:2 verifier-function",
        ),
        (
            "implicit",
            with("int f(void) { return __VERIFIER_nondet_double(); }"),
            "implicit.c:2 verifier-function",
        ),
        (
            "deaf",
            "int main(int n) { if (n) reach_error(); }".to_owned(),
            "deaf.yml:8 no-input",
        ),
        (
            "straight",
            "int main(void) { __VERIFIER_nondet_int(); reach_error(); }".to_owned(),
            "straight.yml:8 no-goals",
        ),
        (
            "harmless",
            SIGN.replace("reach_error()", "x++"),
            "harmless.yml:9 no-error-call",
        ),
    ];
    let definitions = [
        (
            "syntax",
            ("input_files: 'syntax.c'", "input_files: a: b"),
            "syntax.yml:3 definition",
        ),
        ("lost", ("lost.c", "gone.c"), "lost.yml:3 definition"),
        ("number", ("'2.0'", "2.0"), "number.yml:1 definition"),
        (
            "typo",
            ("coverage-branches", "coverage-branch"),
            "typo.yml:8 property",
        ),
        ("holds", ("false", "true"), "holds.yml:9 property"),
        (
            "verdict",
            ("branches.prp", "branches.prp\n    expected_verdict: true"),
            "verdict.yml:8 property",
        ),
    ];
    programs
        .iter()
        .for_each(|(name, program, _)| fixture.task(&format!("tasks/a/{name}"), program));
    for (name, (old, new), _) in definitions {
        fixture.task(&format!("tasks/a/{name}"), SIGN);
        fixture.write(
            &format!("tasks/a/{name}.yml"),
            fixture
                .read(&format!("tasks/a/{name}.yml"))
                .replace(old, new),
        );
    }
    fixture.write("tasks/a/witness.yml", "- entry_type: violation_sequence\n");
    let report = fixture
        .suitecov("check tasks --backend gcc --json -o out")
        .exits(1)
        .json();
    assert_eq!(report["tasks"].as_array().unwrap().len(), 15);
    for (name, expected) in programs
        .iter()
        .map(|case| (case.0, case.2))
        .chain(definitions.map(|case| (case.0, case.2)))
    {
        let task = report["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|task| task["task"] == format!("tasks/a/{name}.yml"))
            .unwrap();
        let [files, lines, kinds] =
            ["file", "line", "kind"].map(|key| column(&task["findings"], key));
        let found: Vec<String> = (0..files.len())
            .map(|n| {
                format!(
                    "{}:{} {}",
                    &files[n]["tasks/a/".len()..],
                    lines[n],
                    kinds[n]
                )
            })
            .collect();
        assert_eq!(found.join(", "), expected);
    }
    assert_eq!(
        fixture
            .tool("xmllint", "--xpath count(//failure) out/junit.xml")
            .stdout
            .trim(),
        "14"
    );
    assert!(
        fixture
            .read("out/summary.md")
            .contains("| tasks/a/undefined.c:3 | undefined | nothing defines g |")
    );
    fixture.suitecov("check tasks/a/good.yml").exits(0);
    fixture
        .suitecov("check tasks/a/undefined.yml")
        .exits(1)
        .says(&["tasks/a/undefined.c:3: error: [undefined] nothing defines g\nChecked 1 task"]);
}

#[test]
fn a_change_selects_the_tasks_that_it_touches() {
    let fixture = Fixture::new();
    ["tasks/a/p", "tasks/a/q", "tasks/b/r"]
        .iter()
        .for_each(|task| fixture.task(task, SIGN));
    fixture.task("tasks/b/s", &format!("#include \"../outer.h\"\n{SIGN}"));
    fixture.write("tasks/outer.h", "#include \"a/inner.h\"\n");
    fixture.write("tasks/a/inner.h", "");
    fixture.suite("tasks/suites/r.zip", &[[1]]);
    for arguments in [
        "init",
        "add .",
        "-c user.name=test -c user.email=test@example.invalid commit -m first",
    ] {
        fixture
            .tool("git", &format!("-C tasks {arguments}"))
            .exits(0);
    }
    let touched = || {
        column(
            &fixture
                .suitecov(
                    "check tasks --changed-since HEAD --suites tasks/suites --backend gcc --json",
                )
                .json()["tasks"],
            "task",
        )
        .join(" ")
    };
    assert_eq!(touched(), "");
    for (file, task) in [
        ("a/p.yml", "a/p"),
        ("a/q.c", "a/q"),
        ("a/inner.h", "b/s"),
        ("suites/r.zip", "b/r"),
    ] {
        fixture.write(
            &format!("tasks/{file}"),
            fixture.read(&format!("tasks/{file}")) + "\n",
        );
        assert_eq!(touched(), format!("tasks/{task}.yml"));
        fixture.tool("git", "-C tasks checkout .").exits(0);
    }
    fixture.tool("git", "-C tasks rm a/inner.h a/q.c").exits(0);
    fixture.task("tasks/b/new", SIGN);
    assert_eq!(touched(), "tasks/a/q.yml tasks/b/new.yml tasks/b/s.yml");
    fixture
        .suitecov("check tasks --changed-since nowhere")
        .exits(2)
        .says(&["no revision `nowhere`"]);
}

#[test]
fn a_baseline_guards_coverage_errors_and_verdicts() {
    let fixture = Fixture::new();
    ["tasks/a/p", "tasks/a/q"]
        .iter()
        .for_each(|task| fixture.task(task, SIGN));
    fixture.suite("s/coverage-branches/p.zip", &[[1], [0]]);
    fixture.suite("s/coverage-error-call/p.zip", &[[7]]);
    fixture.suite("s/coverage-branches/q.zip", &[[7]]);
    let check = |flags: &str| {
        fixture.suitecov(&format!(
            "check {flags} --suites s --baseline tasks/baseline.csv --backend gcc"
        ))
    };
    check("tasks").exits(2).says(&["baseline.csv"]);
    check("tasks --update-baseline").exits(0);
    check("tasks/a/p.yml --update-baseline").exits(0);
    fixture.write("s/coverage-branches/q.zip", "damaged");
    check("tasks --update-baseline").exits(1);
    fixture.suite("s/coverage-branches/q.zip", &[[7]]);
    assert_eq!(
        fixture.read("tasks/baseline.csv"),
        include_str!("../data/stored/baseline-1.csv")
    );
    check("tasks").exits(0);

    fixture.task(
        "tasks/a/p",
        &SIGN.replace("== 7", "== 8").replace("== 0", "== 9"),
    );
    fixture.write(
        "tasks/a/q.yml",
        fixture
            .read("tasks/a/q.yml")
            .replace("false", "true")
            .replace(
                "  - property_file: ../properties/coverage-error-call.prp\n",
                "",
            ),
    );
    check("tasks").exits(1).says(&[
        "fell from 50.0% (2 of 4 goals) to 25.0%",
        "no longer reaches the error",
        "q.yml:6: error: [verdict]",
    ]);
    fixture.tool("rm", "s/coverage-branches/q.zip").exits(0);
    check("tasks/a/q.yml").exits(1).says(&["missing now"]);
    fixture.write(
        "tasks/baseline.csv",
        fixture
            .read("tasks/baseline.csv")
            .replace("version 1", "version 2"),
    );
    check("tasks --update-baseline")
        .exits(2)
        .says(&["format version 2"]);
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
    let yaml = |path: &str| {
        serde_norway::from_str::<serde_json::Value>(&fixture.read(&project(path))).unwrap()
    };
    let (action, gitlab) = (yaml("ci/action/action.yml"), yaml("ci/gitlab-ci.yml"));
    let step = action["runs"]["steps"].as_array().unwrap().last().unwrap();
    let path = format!(
        "{}:/usr/bin:/bin",
        std::path::Path::new(crate::fixture::SUITECOV)
            .parent()
            .unwrap()
            .display()
    );
    for script in [&step["run"], &gitlab["suitecov-check"]["script"][0]] {
        fixture.write("step.sh", script.as_str().unwrap());
        assert!(fixture.read("step.sh").contains("--confine-build"));
        fixture.tool("shellcheck", "--shell bash step.sh").exits(0);
        let mut shell = fixture.command("bash", "-e step.sh");
        shell
            .env("PATH", &path)
            .env("SUITECOV_PATHS", "tasks")
            .env("GITHUB_STEP_SUMMARY", "summary")
            .env_remove("CI_MERGE_REQUEST_DIFF_BASE_SHA");
        crate::fixture::finish(&mut shell)
            .exits(1)
            .says(&["p.c:2: error: [build]"]);
    }
    assert!(
        fixture.read("summary").contains("1 rejected")
            && fixture.path("suitecov-check/junit.xml").exists()
    );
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

    assert_eq!(fixture.read("runs"), "x");
    assert_eq!(
        fixture.read("b.csv").lines().skip(2).collect::<Vec<_>>(),
        ["tasks/a/p.yml,s,branches,1,4", "tasks/a/p.yml,s,error,1,1"]
    );
}

//! `suitecov check` as the gate of a merge request: what a change touches, known findings, the
//! repository's settings, and the reports that show findings beside their lines.

use serde_json::{Value, json};

use crate::fixture::{Fixture, SIGN, column};

/// The third line of this program uses a function that nothing defines.
fn with_undefined(name: &str) -> String {
    format!("int {name}(void);\nint f(void) {{ return {name}(); }}\n{SIGN}")
}

fn git(fixture: &Fixture, command: &str) {
    fixture.tool("git", &format!("-C tasks {command}")).exits(0);
}

/// The tasks that are checked for the uncommitted changes.
fn touched(fixture: &Fixture, flags: &str) -> String {
    let command = format!("check tasks --changed-since HEAD --backend gcc --json {flags}");
    column(&fixture.suitecov(&command).json()["tasks"], "task").join(" ")
}

#[test]
fn a_change_selects_the_tasks_that_it_touches() {
    let fixture = Fixture::new();
    for task in ["tasks/a/p", "tasks/a/q", "tasks/b/r"] {
        fixture.task(task, SIGN);
    }
    fixture.task("tasks/b/s", &format!("#include \"../outer.h\"\n{SIGN}"));
    fixture.write("tasks/outer.h", "#include \"a/inner.h\"\n");
    fixture.write("tasks/a/inner.h", "");
    fixture.suite("tasks/suites/r.zip", &[[1]]);

    fixture.commit("tasks");

    let touched = || touched(&fixture, "--suites tasks/suites");
    assert_eq!(touched(), "");

    for (file, task) in [
        ("tasks/a/p.yml", "tasks/a/p.yml"),
        ("tasks/a/q.c", "tasks/a/q.yml"),
        ("tasks/a/inner.h", "tasks/b/s.yml"),
        ("tasks/suites/r.zip", "tasks/b/r.yml"),
    ] {
        fixture.write(file, fixture.read(file) + "\n");
        assert_eq!(touched(), task);
        git(&fixture, "checkout .");
    }

    git(&fixture, "rm a/inner.h a/q.c");
    fixture.task("tasks/b/new", SIGN);
    assert_eq!(touched(), "tasks/a/q.yml tasks/b/new.yml tasks/b/s.yml");

    fixture
        .suitecov("check tasks --changed-since nowhere")
        .exits(2)
        .says(&["no revision `nowhere`"]);
}

#[test]
fn a_deleted_suite_selects_its_task_though_another_takes_its_place() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", SIGN);
    for suite in [
        "p",
        "coverage-error-call/p",
        "coverage-error-call/p.yml/test-suite",
    ] {
        fixture.suite(&format!("tasks/s/{suite}.zip"), &[[1]]);
    }
    fixture.commit("tasks");

    for suite in ["p.zip", "p.yml/test-suite.zip"] {
        git(&fixture, &format!("rm s/coverage-error-call/{suite}"));
        assert_eq!(touched(&fixture, "--suites tasks/s"), "tasks/a/p.yml");
        fixture.commit("tasks");
    }
}

#[test]
fn the_compiler_says_which_headers_a_task_has() {
    let fixture = Fixture::new();
    for (name, start) in [
        ("macro", "#define NAME(x) #x\n#include NAME(a.tab)"),
        (
            "mention",
            "char *text = \"b.h\";\n#if 0\n#include \"b.h\"\n#endif",
        ),
        ("named", "#include <c.h>"),
    ] {
        fixture.task(&format!("tasks/a/{name}"), &format!("{start}\n{SIGN}"));
    }
    let headers = ["a/a.tab", "a/b.h", "include/c.h"].map(|name| format!("tasks/{name}"));
    headers.iter().for_each(|header| fixture.write(header, ""));
    fixture.commit("tasks");

    for (header, task) in headers
        .iter()
        .zip(["tasks/a/macro.yml", "", "tasks/a/named.yml"])
    {
        fixture.write(header, "\n");
        assert_eq!(touched(&fixture, "-I tasks/include"), task);
        fixture.write(header, "");
    }
}

#[test]
fn a_change_of_the_baseline_a_set_or_the_settings_selects_the_tasks_that_it_is_about() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", &with_undefined("g"));
    fixture.suite("tasks/s/p.zip", &[[1]]);
    fixture.write("tasks/All.set", "a/p.yml\na/q.yml\n");
    fixture.write("tasks/suitecov.toml", "suites = 's'\nbaseline = 'b.csv'\n");
    fixture
        .suitecov("check tasks --backend gcc --accept-findings")
        .exits(0);
    fixture.commit("tasks");

    let (p, q) = ("tasks/a/p.yml", "tasks/a/q.yml");
    for (file, old, new, tasks) in [
        ("b.csv", "branches,1,4", "branches,2,4", p),
        ("b.csv", "a/q.yml,,,,,undefined,nothing defines g\n", "", q),
        ("b.csv", "\n", "\r\n", ""),
        ("All.set", "a/q.yml", "", q),
        ("All.set", "a/p.yml\na/q.yml", "a/*.yml", ""),
        (
            "suitecov.toml",
            "suites",
            "strict = true\nsuites",
            &format!("{p} {q}"),
        ),
    ] {
        fixture.edit(&format!("tasks/{file}"), old, new);
        assert_eq!(touched(&fixture, ""), tasks, "{file}: {new}");
        git(&fixture, "checkout .");
    }

    git(&fixture, "rm suitecov.toml");
    assert_eq!(touched(&fixture, ""), format!("{p} {q}"));
}

#[test]
fn only_a_new_finding_fails_and_one_that_has_gone_is_named() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", &with_undefined("g"));
    fixture.task("tasks/a/q", "int x = ;");
    fixture.suite("s/p.zip", &[[1]]);
    fixture.write("tasks/All.set", "a/*.yml\nb/*.yml\n");

    let check = |flags: &str| {
        fixture.suitecov(&format!(
            "check tasks --backend gcc --baseline tasks/b.csv --strict {flags}"
        ))
    };
    check("--accept-findings")
        .exits(0)
        .says(&["Checked 2 tasks: 0 rejected, 3 known findings"]);
    check("--update-baseline --suites s").exits(0);
    let stored = include_str!("../../data/stored/baseline-2.csv");
    assert_eq!(fixture.read("tasks/b.csv"), stored);

    // The lines move, and a spreadsheet saves the baseline.
    for file in ["tasks/a/p.c", "tasks/a/q.c", "tasks/All.set"] {
        fixture.write(file, format!("// A comment\n\n{}", fixture.read(file)));
    }
    fixture.write(
        "tasks/b.csv",
        format!("\u{feff}{}", stored.replace(',', ";").replace('\n', "\r\n")),
    );
    let report = check("--json").exits(0).json();
    assert_eq!(
        (&report["known"], &report["tasks"][0]["known"][0]["line"]),
        (&json!(3), &json!(5))
    );

    fixture.task("tasks/a/p", &with_undefined("g2"));
    let gone = "b.csv:6: note: [baseline] a known finding of a/p.yml is gone";
    check("")
        .exits(1)
        .says(&["p.c:3: error: [undefined] nothing defines g2", gone]);
    check("--update-baseline").exits(1);
    assert!(!fixture.read("tasks/b.csv").contains("nothing defines"));

    std::fs::remove_file(fixture.path("tasks/a/q.yml")).unwrap();
    check("").says(&["note: [baseline] `a/q.yml` is no task"]);
    fixture.task("tasks/a/q", SIGN);

    // What clang finds is not gone if only gcc is asked.
    fixture.edit(
        "tasks/b.csv",
        "gcc cannot compile it",
        "clang cannot compile it",
    );
    fixture.task("tasks/a/p", SIGN);
    fixture.task("tasks/a/q", SIGN);
    check("--update-baseline").exits(0);
    assert!(
        fixture
            .read("tasks/b.csv")
            .contains("clang cannot compile it")
    );
}

#[test]
fn the_settings_of_a_repository_hold_from_any_folder() {
    let fixture = Fixture::new();
    fixture.task("tasks/drivers-1/p", &with_undefined("g"));
    fixture.task("tasks/loops/p", &with_undefined("g"));
    git(&fixture, "init");

    let check = |settings: &str, path: &str| {
        fixture.write(
            "tasks/suitecov.toml",
            format!("\u{feff}backend = ['gcc']\r\n{settings}"),
        );
        fixture.suitecov(&format!("check {path}"))
    };
    let ignoring = "[ignore]\n'drivers-*' = ['undefined']";
    check(ignoring, "tasks/drivers-1/p.yml")
        .exits(0)
        .says(&["0 rejected, 1 ignored finding"]);
    check(ignoring, "tasks")
        .exits(1)
        .says(&["loops/p.c:3: error", "1 rejected"]);
    check(ignoring, "tasks --config /dev/null --backend gcc").says(&["2 rejected"]);

    for (settings, complaint) in [
        ("ignore.loops = 'undefind'", "the nearest is `undefined`"),
        ("strikt = true", "unknown field `strikt`"),
        ("search = -1", "search: expected a number of seconds"),
        (
            "baseline = '../b.csv'",
            "`../b.csv` lies outside the repository",
        ),
        ("baseline = '.git/b.csv'", "lies outside the repository"),
    ] {
        check(settings, "tasks")
            .exits(2)
            .says(&["tasks/suitecov.toml: ", complaint]);
    }
}

#[test]
fn the_suites_of_the_settings_need_not_serve_a_single_task() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("tasks/s/other.zip", &[[1]]);
    fixture.write("tasks/suitecov.toml", "suites = 's'\nbackend = 'gcc'\n");

    for (arguments, warns) in [
        ("tasks/a/p.yml", false),
        ("tasks/a/p.yml --suites tasks/s", true),
        ("tasks", true),
    ] {
        let ran = fixture.suitecov(&format!("check {arguments}")).exits(0);
        assert_eq!(ran.has_said("no suite for any task"), warns, "{arguments}");
    }
}

#[test]
fn github_and_gitlab_get_each_finding_at_its_place_in_the_repository() {
    let fixture = Fixture::new();
    let program = format!(
        "int h(void);int e(void) {{ return h(); }}{}",
        with_undefined("g")
    );
    fixture.task("tasks/a#b/p", &program);
    git(&fixture, "init");

    let reports = || -> [Value; 2] {
        fixture
            .suitecov("check tasks --backend gcc --output out")
            .exits(1);
        ["out/findings.sarif", "out/code-quality.json"].map(|file| fixture.json(file))
    };
    let [sarif, issues] = reports();

    let results = &sarif["runs"][0]["results"];
    assert_eq!(column(results, "ruleId"), ["undefined"; 2]);
    assert_eq!(column(results, "level"), ["error"; 2]);
    let mut places = column(results, "locations");
    places.sort();
    let place = json!({"artifactLocation": {"uri": "a%23b/p.c"}, "region": {"startLine": 2}});
    assert_eq!(places[0], json!([{"physicalLocation": place}]).to_string());

    assert_eq!(column(&issues, "severity"), ["major"; 2]);
    let place = json!({"path": "a#b/p.c", "lines": {"begin": 3}});
    assert!(column(&issues, "location").contains(&place.to_string()));

    let fingerprints = column(&issues, "fingerprint");
    assert_ne!(fingerprints[0], fingerprints[1]);
    fixture.task("tasks/a#b/p", &format!("\n{program}"));
    assert_eq!(column(&reports()[1], "fingerprint"), fingerprints);
}

#[test]
fn an_accepted_suite_excuses_no_other_and_stays_accepted() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    for folder in ["one", "two", "three"] {
        fixture.suite(&format!("{folder}/p.zip"), &[[1]]);
    }
    let check = |suites: &str, flags: &str| {
        fixture.suitecov(&format!(
            "check tasks --backend gcc --baseline b.csv --suites {suites} {flags}"
        ))
    };
    let all = "one --suites two --suites three";
    check(all, "--update-baseline").exits(0);

    fixture.write("one/p.zip", "damaged");
    fixture.suite::<i32>("three/p.zip", &[[]; 0]);
    check(all, "--accept-findings").exits(0);
    check("two", "--update-baseline").exits(0);
    check(all, "--update-baseline").exits(0);
    check(all, "").exits(0);

    std::fs::remove_file(fixture.path("two/p.zip")).unwrap();
    check(all, "")
        .exits(1)
        .says(&["suite of two, which is missing now"]);
}

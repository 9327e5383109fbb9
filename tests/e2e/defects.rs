//! `suitecov check --search`, on tasks with a planted defect and on sound tasks that look like them.

use serde_json::Value;

use crate::fixture::{
    DECLARATIONS, Fixture, SIGN, SUITECOV, cbmc_with_helpers, column, finish, require_extended_tier,
};

const PROPERTIES: [(&str, &str); 5] = [
    (
        "branches",
        "COVER( init(main()), FQL(COVER EDGES(@DECISIONEDGE)) )",
    ),
    (
        "error",
        "COVER( init(main()), FQL(COVER EDGES(@CALL(reach_error))) )",
    ),
    (
        "unreach-call",
        "CHECK( init(main()), LTL(G ! call(reach_error())) )",
    ),
    ("no-overflow", "CHECK( init(main()), LTL(G ! overflow) )"),
    (
        "valid-memsafety",
        "CHECK( init(main()), LTL(G valid-free) )\nCHECK( init(main()), LTL(G valid-deref) )",
    ),
];
const ERROR_TASK: &str = "unreach-call=false error";
/// Code that makes `h` a hash of `x`. Each value comes of exactly one input.
const HASH: &str = "unsigned h = x * 2654435761u; h ^= h >> 15; h *= 2246822519u; h ^= h >> 13;";

/// Writes a task whose `main` has read `x`, and goes on with `body` from line 4. `properties` has
/// words such as `branches` and `no-overflow=true`, and the first of them is on line 4 too.
fn task(fixture: &Fixture, name: &str, properties: &str, body: &str) {
    for (name, text) in PROPERTIES {
        fixture.write(&format!("tasks/{name}.prp"), text);
    }

    let mut definition = format!("format_version: '2.0'\ninput_files: {name}.c\nproperties:\n");
    for property in properties.split(' ') {
        let entry = match property.split_once('=') {
            Some((name, verdict)) => format!("{name}.prp, expected_verdict: {verdict}"),
            None => format!("{property}.prp"),
        };
        definition += &format!("  - {{property_file: {entry}}}\n");
    }
    definition += "options: {language: C, data_model: ILP32}\n";
    fixture.write(&format!("tasks/{name}.yml"), definition);

    let library = "void *malloc(unsigned); void free(void *);";
    let start = "int main(void) { int x = __VERIFIER_nondet_int();";
    let program = format!("{DECLARATIONS}{library}\n{start}\n{body}\nreturn 0; }}\n");
    fixture.write(&format!("tasks/{name}.c"), program);
}

/// A number of runs, unlike a time, gives the same search on every machine.
const SEARCH: &str = "--executions 600 --timeout 0.2 --backend gcc";

/// Searches every task, and returns the findings apart from the notes.
fn search(fixture: &Fixture, status: i32) -> Vec<Value> {
    let run = fixture.suitecov(&format!("check tasks {SEARCH} --output out --json"));
    let report = run.exits(status).json();

    let tasks = report["tasks"].as_array().unwrap().iter();
    let findings = tasks.flat_map(|task| task["findings"].as_array().unwrap());
    let defects = findings.filter(|finding| finding["severity"] != "note");
    defects.cloned().collect()
}

/// Each finding as `FILE:LINE SEVERITY KIND`.
fn summaries(findings: &[Value]) -> Vec<String> {
    let summary = |finding: &Value| {
        let [file, severity, kind] =
            ["file", "severity", "kind"].map(|key| finding[key].as_str().unwrap());
        let file = file.strip_prefix("tasks/").unwrap();
        format!("{file}:{} {severity} {kind}", finding["line"])
    };
    findings.iter().map(summary).collect()
}

/// Runs the test that was written for a finding, and returns the report.
fn replay(fixture: &Fixture, finding: &Value, flags: &str) -> Value {
    let file = finding["file"].as_str().unwrap().replace(".c", ".yml");
    let suite = finding["test"].as_str().unwrap();
    let command = format!("run {file} --suite {suite} --backend gcc --json {flags}");
    fixture.suitecov(&command).json()
}

#[test]
fn a_wrong_verdict_is_refuted_by_a_small_test() {
    let fixture = Fixture::new();
    let second_input = "int y = __VERIFIER_nondet_int();";
    for (name, property, body) in [
        (
            "call",
            "unreach-call",
            &*format!("{second_input} if (y == 123456) reach_error();"),
        ),
        (
            "free",
            "valid-memsafety",
            "char *p = malloc(1); if (x == 9) free(p); free(p);",
        ),
        (
            "heap",
            "valid-memsafety",
            "char *p = malloc(77); if (x >= 0 && x <= 77) p[x] = 1; free(p);",
        ),
        ("sum", "no-overflow", "if (x > 5) x = x + 1;"),
    ] {
        task(&fixture, name, &format!("{property}=true"), body);
    }

    let findings = search(&fixture, 1);
    let expected =
        ["call", "free", "heap", "sum"].map(|name| format!("{name}.yml:4 error verdict"));
    assert_eq!(summaries(&findings), expected);

    let inputs: Vec<String> = findings
        .iter()
        .map(|own| own["inputs"].to_string())
        .collect();
    assert_eq!(
        inputs,
        [
            r#"["0","123456"]"#,
            r#"["9"]"#,
            r#"["77"]"#,
            r#"["2147483647"]"#
        ]
    );
    let message = findings[2]["message"].as_str().unwrap();
    assert!(
        message.ends_with("heap.c:4: AddressSanitizer: heap-buffer-overflow"),
        "{message}"
    );

    assert_eq!(findings[0]["test"], "out/tests/call.yml/verdict-1");
    assert_eq!(
        replay(&fixture, &findings[0], "--goal error")["verdict"],
        "TRUE"
    );
    for finding in &findings[1..] {
        let report = replay(&fixture, finding, "--sanitize");
        assert_eq!(
            column(&report["undefined_behaviour"], "test"),
            ["test-1.xml"]
        );
    }
}

#[test]
fn undefined_behaviour_is_a_warning_at_its_line() {
    let fixture = Fixture::new();
    for (name, body) in [
        ("array", "int a[10]; if (x >= 0 && x <= 10) a[x] = 1;"),
        ("endless", "if (x > 0) for (;;) x *= 2;"),
        ("heap", "int *p = malloc(8); if (x == 3 && p[1] > 5) x = 0;"),
        ("local", "int unset; if (x == 4) { if (unset) x = 0; }"),
    ] {
        task(&fixture, name, "branches", body);
    }

    let findings = search(&fixture, 0);
    let names = ["array", "endless", "heap", "local"];
    let expected = names.map(|name| format!("{name}.c:4 warning undefined-behaviour"));
    assert_eq!(summaries(&findings), expected);

    let report = replay(&fixture, &findings[3], "--check-flaky");
    assert_eq!(column(&report["flaky"], "test"), ["test-1.xml"]);

    fixture
        .suitecov(&format!("check tasks/array.yml {SEARCH} --strict"))
        .exits(1)
        .says(&[
            "array.c:4: error: [undefined-behaviour] index 10 out of",
            "(inputs: 10)",
            "1 rejected",
        ]);
}

#[test]
fn a_task_is_trivial_only_if_no_input_can_matter() {
    let fixture = Fixture::new();
    task(
        &fixture,
        "always",
        ERROR_TASK,
        "if (x > 0) x = 0; reach_error();",
    );
    task(
        &fixture,
        "loop",
        "branches",
        "for (int i = 0; i < 2; i++) if (i) x = 0;",
    );

    // One input in four billion avoids the error, and the search is unlikely to find it.
    task(
        &fixture,
        "needle",
        ERROR_TASK,
        &format!("{HASH} if (h != 123456789) reach_error();"),
    );
    task(
        &fixture,
        "one",
        ERROR_TASK,
        "if (x != 424242) reach_error();",
    );
    task(
        &fixture,
        "spins",
        ERROR_TASK,
        "while (x == 5) {} reach_error();",
    );

    let findings = search(&fixture, 0);
    let expected = ["always.yml:5 warning trivial", "loop.yml:4 warning trivial"];
    assert_eq!(summaries(&findings), expected);
    assert_eq!(
        replay(&fixture, &findings[1], "")["coverage"]["percent"],
        100.0
    );
}

#[test]
fn the_prover_shows_that_an_error_is_unreachable_or_unavoidable() {
    require_extended_tier("frama-c");
    let fixture = Fixture::new();
    task(
        &fixture,
        "either",
        ERROR_TASK,
        "if (x > 0) reach_error(); else if (x <= 0) reach_error();",
    );
    task(
        &fixture,
        "never",
        ERROR_TASK,
        "if (x > 10) { if (x < 5) reach_error(); }",
    );

    // The search misses this error too, but it is there.
    task(
        &fixture,
        "rare",
        ERROR_TASK,
        &format!("{HASH} if (h == 123456789) reach_error();"),
    );

    let unreachable = "if (x % 5 > 50) reach_error();";
    task(&fixture, "violated", "unreach-call=false", unreachable);

    // A verifier lets an undefined function return anything, so this error can be reached.
    let behind_undefined = "int g(void); if (g()) reach_error();";
    task(&fixture, "open", "unreach-call=false", behind_undefined);

    let expected = [
        "either.yml:5 warning trivial",
        "never.yml:5 error verdict",
        "open.c:4 error undefined",
        "violated.yml:4 error verdict",
    ];
    assert_eq!(summaries(&search(&fixture, 1)), expected);

    // A machine without the provers cannot tell that what they have proved is gone.
    let update = format!("check tasks/never.yml {SEARCH} --baseline b.csv");
    fixture
        .suitecov(&format!("{update} --accept-findings"))
        .exits(0);
    let mut without = fixture.command(SUITECOV, &format!("{update} --update-baseline"));
    finish(without.env("PATH", fixture.path_with_compilers_and(&[]))).exits(0);
    assert!(fixture.read("b.csv").contains("never.yml,,,,,verdict,"));
}

#[test]
fn what_is_admitted_or_is_the_machines_doing_is_no_finding() {
    let fixture = Fixture::new();
    let safe = "unreach-call=true valid-memsafety=true no-overflow=true";
    for (name, properties, body) in [
        (
            "address",
            "branches",
            "if ((unsigned)&x >> 13 & 1) x = 0; if (x) x = 1;",
        ),
        (
            "admitted",
            "no-overflow=false valid-memsafety=false",
            "int a[2]; a[x & 3] = x + 1;",
        ),
        (
            "huge",
            safe,
            "if (x > 0) { int a[x]; a[0] = a[x - 1] = 1; }",
        ),
        (
            "malloc",
            safe,
            "char *p = malloc(x | 1); if (!p) reach_error(); *p = 1; free(p);",
        ),
        (
            "x87",
            safe,
            "float big = 1 << 24, one = 1; if (big + one != big) reach_error();",
        ),
    ] {
        task(&fixture, name, properties, body);
    }
    fixture.task("tasks/sound/sign", SIGN);

    assert_eq!(summaries(&search(&fixture, 0)), [""; 0]);
}

#[test]
fn memory_sanitizer_sees_what_no_filling_turns() {
    require_extended_tier("libclang-rt");
    let fixture = Fixture::new();
    for (name, body) in [
        (
            "local",
            "int unset; if (x > 0) {\nif (unset == 77) return 2; }",
        ),
        (
            "wide",
            "int *p = malloc(8); *p = x;\nif (p[1] == 77) return 2;",
        ),
        // These are sound with 32 bits, and would not be with 64.
        ("cast", "int a[2]; a[0] = x; if (*(long *)a == 77) x = 0;"),
        (
            "path",
            "int unset; unsigned long u = -1; if (u + 1ull == 1ull << 32) unset = 0; if (unset == 77) x = 0;",
        ),
        (
            "union",
            "union { long l; int i; } u; u.i = x; if (u.l == 77) x = 0;",
        ),
        (
            "zeros",
            "long a[2]; __builtin_memset(a, 0, 8); if (a[1] == 77) x = 0;",
        ),
    ] {
        task(&fixture, name, "unreach-call=true", body);
    }
    let headers =
        "#include <stdlib.h>\n#include <stdio.h>\n#include <string.h>\n#include <assert.h>\n";
    fixture.write("tasks/headers.h", headers);
    fixture.edit(
        "tasks/local.c",
        "void *malloc(unsigned); void free(void *);",
        "#include \"headers.h\"",
    );
    fixture.edit("tasks/wide.yml", "ILP32", "LP64");

    let findings = search(&fixture, 0);
    let expected = ["local", "wide"].map(|name| format!("{name}.c:5 warning undefined-behaviour"));
    assert_eq!(summaries(&findings), expected);
    assert_eq!(findings[0]["inputs"].to_string(), r#"["1"]"#);
}

#[test]
fn a_property_that_a_task_lacks_is_proposed_with_its_suite() {
    let fixture = Fixture::new();
    task(
        &fixture,
        "p",
        "unreach-call=false",
        "if (x == 5) reach_error();",
    );
    // With the property, this task would be trivial.
    task(
        &fixture,
        "q",
        "unreach-call=true",
        "for (int i = 0; i < 2; i++) x = 0;",
    );

    fixture
        .suitecov(&format!("check tasks {SEARCH} --strict --output out"))
        .exits(0)
        .says(&[
            "p.yml:3: note: [missing-property] qualifies for coverage-branches, and generated tests cover 100.0% (2 of 2",
            "  - property_file: coverage-error-call.prp\n",
            "(suite: out/proposed-suites/coverage-error-call/p.yml/test-suite)",
            "Checked 2 tasks: 0 rejected, 2 notes\n",
        ]);

    let flags = "--suites s=out/proposed-suites --baseline b.csv --update-baseline";
    fixture
        .suitecov(&format!("check tasks --backend gcc {flags}"))
        .exits(0);
    let lines = "tasks/p.yml,s,branches,2,2\ntasks/p.yml,s,error,1,1\n";
    assert!(fixture.read("b.csv").ends_with(lines));

    let body = format!("{HASH} if (h == 7) reach_error();");
    task(&fixture, "r", "unreach-call=false branches", &body);
    fixture
        .suitecov(&format!("check tasks/r.yml {SEARCH} --output hard"))
        .exits(0)
        .says(&["coverage-error-call, and no generated test reaches the error yet"]);
}

#[test]
fn cbmc_refutes_verdicts_behind_a_hash() {
    let fixture = Fixture::new();
    let behind_hash = |code: &str| format!("{HASH} if (h == 123456789) {code}");
    task(
        &fixture,
        "call",
        "unreach-call=true",
        &behind_hash("reach_error();"),
    );
    task(
        &fixture,
        "free",
        "valid-memsafety=true",
        &behind_hash("free(&x);"),
    );

    let check = |programs: &[String]| {
        let mut command = fixture.command(SUITECOV, &format!("check tasks {SEARCH}"));
        finish(command.env("PATH", fixture.path_with_compilers_and(programs)))
    };
    check(&[]).exits(0);

    check(&cbmc_with_helpers()).exits(1).says(&[
        "call.yml:4: error: [verdict] unreach-call is said to hold",
        "free.yml:4: error: [verdict] valid-memsafety is said to hold",
    ]);
}

const OVERFLOW: &str = "if (x == 2147483647) x = x + 1;";
const OTHER_OVERFLOW: &str = "if (x == 2147483646) x = x + 2;";

#[test]
fn a_known_fault_hides_no_other_of_its_kind() {
    require_extended_tier("libclang-rt");
    let fixture = Fixture::new();
    let overruns = "int *p = malloc(4); if (x == 5) p[1] = 0;\nif (x == 6) p[2] = 0;";
    let unset = "int u, v; if (x == 1) if (u == 77) return 1;\nif (x == 2) if (v == 78) return 2;";
    let body = format!("{OVERFLOW}\n{OTHER_OVERFLOW}\n{overruns}\n{unset}");
    task(&fixture, "p", "branches", &body);

    // The lines are right even if the program is a link.
    fixture.tool("mv", "tasks/p.c tasks/real.c").exits(0);
    fixture.tool("ln", "-s real.c tasks/p.c").exits(0);

    let lines = [4, 5, 6, 7, 8, 9].map(|line| format!("p.c:{line} warning undefined-behaviour"));
    let mut found = summaries(&search(&fixture, 0));
    found.sort();
    assert_eq!(found, lines);
}

#[test]
fn a_change_fails_only_for_the_defects_that_it_brings() {
    let fixture = Fixture::new();
    let write = |body: &str| {
        task(
            &fixture,
            "p",
            "branches",
            &format!("{body}\n#include \"h/a.h\""),
        )
    };
    write("");
    fixture.write("tasks/h/a.h", "#include \"b.h\"\n");
    fixture.write("tasks/h/b.h", OVERFLOW);
    let gate = "check tasks --baseline tasks/b.csv --strict --json";
    fixture
        .suitecov(&format!("{gate} --accept-findings"))
        .exits(0);
    fixture.commit("tasks");

    let check = |status| {
        let ran = fixture.suitecov(&format!("{gate} {SEARCH} --changed-since HEAD"));
        let result = ran.exits(status).json();
        let new = result["tasks"][0]["findings"].as_array().unwrap();
        (summaries(new).join(", "), result["known"].as_u64().unwrap())
    };
    write("// A comment");
    assert_eq!(check(0), (String::new(), 1));
    write(OTHER_OVERFLOW);
    assert_eq!(check(1), ("p.c:4 error undefined-behaviour".to_owned(), 1));

    // A defect that has been on record fails once the change takes its line away.
    write("");
    let empty = fixture.read("tasks/b.csv");
    fixture
        .suitecov(&format!("{gate} {SEARCH} --accept-findings"))
        .exits(0);
    fixture.commit("tasks");
    fixture.write("tasks/b.csv", empty);
    assert_eq!(
        check(1),
        ("h/b.h:1 error undefined-behaviour".to_owned(), 0)
    );
}

#[test]
fn a_link_that_now_leads_to_an_old_defect_brings_that_defect() {
    let fixture = Fixture::new();
    task(
        &fixture,
        "p",
        "branches",
        "if (x == 1) x = 0;\n#include \"linked.h\"",
    );
    fixture.write("tasks/good.h", "");
    fixture.write("tasks/bad.h", OVERFLOW);
    fixture.tool("ln", "-s good.h tasks/linked.h").exits(0);
    let gate = "check tasks --baseline tasks/b.csv --strict";
    fixture
        .suitecov(&format!("{gate} --accept-findings"))
        .exits(0);
    fixture.commit("tasks");

    fixture.tool("ln", "-sf bad.h tasks/linked.h").exits(0);
    let ran = fixture.suitecov(&format!("{gate} {SEARCH} --changed-since HEAD"));
    ran.exits(1).says(&["[undefined-behaviour]"]);
}

#[test]
fn a_comment_fails_no_task_however_it_names_its_files() {
    let fixture = Fixture::new();
    task(&fixture, "table", "branches", "#include \"old.tab\"");
    fixture.write("tasks/old.tab", OVERFLOW);
    task(&fixture, "lacking", "branches gone", OVERFLOW);
    task(&fixture, "pattern", "branches", OVERFLOW);
    fixture.edit("tasks/pattern.yml", "pattern.c", "patter?.c");

    // The property lies beside the link, and the header beside its target.
    task(
        &fixture,
        "linked",
        "../no-overflow=true",
        "#include \"../old.h\"",
    );
    fixture.write("tasks/store/old.h", OVERFLOW);
    fixture.write("tasks/store/inner/.keep", "");
    fixture
        .tool("mv", "tasks/linked.c tasks/linked.yml tasks/store/inner")
        .exits(0);
    fixture.tool("ln", "-s store/inner tasks/link").exits(0);

    let tasks = "tasks/table.yml tasks/lacking.yml tasks/pattern.yml tasks/link/linked.yml";
    let gate = format!("check {tasks} --baseline tasks/b.csv --strict");
    fixture
        .suitecov(&format!("{gate} --backend gcc --accept-findings"))
        .exits(0);
    fixture.commit("tasks");

    for name in ["table", "lacking", "pattern", "link/linked"] {
        let file = format!("tasks/{name}.c");
        fixture.write(&file, format!("// A comment\n{}", fixture.read(&file)));
    }
    let ran = fixture.suitecov(&format!("{gate} {SEARCH} --changed-since HEAD"));
    ran.exits(0)
        .says(&["Checked 4 tasks: 0 rejected", "5 known findings"]);
}

#[test]
fn a_comment_fails_no_task_with_more_faults_than_are_reported() {
    let fixture = Fixture::new();
    // The shift moves from line 9 to line 10, which as text sorts before the others.
    let divisions = (1..=10).map(|k| format!("\nif (x == {k}) return 1 / (x - {k});"));
    let body = format!(
        "\n\n\n\n\nif (x == 40) return 1 << x;{}",
        String::from_iter(divisions)
    );
    task(&fixture, "p", "branches", &body);

    let gate = "check tasks --baseline tasks/b.csv --strict --executions 5000 --backend gcc";
    fixture
        .suitecov(&format!("{gate} --accept-findings"))
        .exits(0)
        .says(&["10 known findings"]);
    fixture.commit("tasks");

    fixture.write("tasks/p.c", format!("\n{}", fixture.read("tasks/p.c")));
    fixture
        .suitecov(&format!("{gate} --changed-since HEAD"))
        .exits(0)
        .says(&["10 known findings"]);
}

#[test]
fn an_update_keeps_each_finding_that_it_lacks_the_means_to_find() {
    require_extended_tier("libclang-rt");
    let fixture = Fixture::new();
    let unset = "int u, v; if (x == 1) if (u) return 1;\nif (x == 2) if (v) return 2;";
    task(&fixture, "unset", "branches", unset);
    // Only the stored test reaches this error.
    let error = format!("{HASH} if (h == 3773036242u) reach_error();");
    task(&fixture, "stored", "unreach-call=true", &error);
    fixture.suite("s/stored.zip", &[[987654321]]);

    let check = format!("check tasks {SEARCH} --baseline b.csv");
    fixture
        .suitecov(&format!("{check} --suites s --accept-findings"))
        .exits(0)
        .says(&["3 known findings"]);
    let accepted = fixture.read("b.csv");

    // The update has no suites, no CBMC and no MemorySanitizer.
    let path = fixture.path_with_compilers_and(&[]);
    std::fs::remove_file(format!("{path}/clang")).unwrap();
    let mut update = fixture.command(SUITECOV, &format!("{check} --update-baseline"));
    finish(update.env("PATH", path)).exits(0);
    assert_eq!(fixture.read("b.csv"), accepted);
}

//! `batch --verify`, `--strict`, and what a batch records of its origin.

use serde_json::{Value, json};

use super::{batch, competition};
use crate::fixture::{Fixture, SIGN, SUITECOV, column, finish, project};

/// Each difference as `TOOL TASK CAUSES`.
fn differences(verified: &Value) -> Vec<String> {
    let words = |each: &Value| {
        format!("{} {} {}", each["tool"], each["task"], each["causes"]).replace('"', "")
    };
    verified["differences"]
        .as_array()
        .unwrap()
        .iter()
        .map(words)
        .collect()
}

fn state(fixture: &Fixture) -> String {
    fixture
        .tool("find", "out -printf %p:%s:%T@\\n")
        .exits(0)
        .stdout
}

#[test]
fn a_replay_names_what_has_changed_and_touches_nothing() {
    let fixture = competition();
    fixture.task(
        "tasks/b/s",
        &format!("#include \"s.h\"\n{}", SIGN.replace("== 7", "== SEVEN")),
    );
    fixture.write("tasks/b/s.h", "#define SEVEN 7\n");
    batch(&fixture, "--goal error --goal branches --reports -o out").exits(0);
    let before = state(&fixture);
    let verify = || fixture.suitecov("batch --verify out --json");

    fixture
        .suitecov("batch --verify out")
        .exits(0)
        .says(&["Replayed 16 results, and none differs"]);

    // The same tests in another order give the same results.
    fixture.suite("two/p.zip", &[[7], [-1], [1]]);
    verify()
        .exits(0)
        .says(&["changed without effect for 2 results: two on a/p.yml"]);

    // One suite covers as many goals, but others. One is handed in late, and a header changes.
    fixture.suite("two/p.zip", &[[7], [0], [1]]);
    fixture.suite("two/s.zip", &[[0]]);
    fixture.write("tasks/b/s.h", "#define SEVEN 8\n");
    assert_eq!(
        differences(&verify().exits(1).json()),
        [
            "one b/s.yml [program]",
            "two b/s.yml [suite,program]",
            "two a/p.yml [suite]",
            "one b/s.yml [program]",
            "two b/s.yml [suite,program]",
        ]
    );
    assert_eq!(state(&fixture), before);
}

#[test]
fn a_forged_number_is_found_in_the_journal_and_in_the_tables() {
    let fixture = competition();
    batch(&fixture, "-o out").exits(0);
    let verify = || fixture.suitecov("batch --verify out");

    // A spreadsheet has only saved the table again.
    let table = fixture.read("out/scores.csv");
    fixture.write(
        "out/scores.csv",
        format!(
            "\u{feff}{}",
            table.replace('\n', "\r\n").replace("0.5000", "0.5")
        ),
    );
    let paper = fixture.read("out/scores.tex");
    let saved = format!("\u{feff}{}\r\n", paper.replace('\n', " \r\n"));
    fixture.write("out/scores.tex", saved);
    verify().exits(0);
    fixture.write("out/scores.tex", paper);

    fixture.edit(
        "out/scores.csv",
        "two,Overall,4,0.6667",
        "two,Overall,4,3.6667",
    );
    verify()
        .exits(1)
        .says(&["scores.csv does not follow from the journal: row 7 has the score `3.6667`"]);

    let forgeries = [
        ("scores.tex", "0.67", "3.67"),
        ("scores.md", "0.67", "3.67"),
        ("provenance.json", "branches", "error"),
        ("one.results.xml", "tool=\"one\"", "tool=\"rival\""),
        ("two.results.xml", "0.0000", "1.0000"),
        ("plots/quantile-Overall.svg", ">two<", ">one<"),
    ];
    for (file, old, new) in forgeries {
        fixture.edit(&format!("out/{file}"), old, new);
    }
    let verified = fixture.suitecov("batch --verify out --json").exits(1);
    assert_eq!(
        column(&verified.json()["altered_tables"], "file")[1..],
        forgeries.map(|(file, _, _)| file)
    );

    fixture.edit(
        "out/results.jsonl",
        r#""covered":3,"total":4,"percent":75.0"#,
        r#""covered":4,"total":4,"percent":100.0"#,
    );
    fixture.write("out/scores.csv", table);
    fixture.suitecov("merge out -o out").exits(0);
    verify().exits(1).says(&[
        "4/4       3/4       none of these has changed",
        "differs on 1 of 8 results",
    ]);
}

#[test]
fn a_replay_has_the_recorded_settings_and_the_verifiers_compilers() {
    let fixture = Fixture::new();
    let program = "#include <n.h>\nint main(void) { if (__VERIFIER_nondet_int() == N + M) *(volatile int *)0 = 0; }";
    fixture.task("tasks/a/p", program);
    fixture.write("include/n.h", "#define N 1\n");
    fixture.suite("one/p.zip", &[[0], [3]]);
    fixture.suite("again/p.zip", &[[3]]);
    let flags = "--rules test-comp --backend gcc -I include -DM=2";
    fixture
        .suitecov(&format!(
            "batch --tasks tasks --suites t=one t=again {flags} --strict -o out"
        ))
        .exits(0);

    // The experiment is published as a whole, and verified from another folder.
    std::fs::create_dir(fixture.path("published")).unwrap();
    fixture
        .tool("mv", "tasks include one again out published")
        .exits(0);
    let verify = |flags: &str| fixture.suitecov(&format!("batch --verify published/out {flags}"));
    verify("").exits(0).says(&["Replayed 2 results"]);
    verify("--scoring reached")
        .exits(2)
        .says(&["cannot be used with"]);

    fixture.script("cc", "exec gcc \"$@\" -UM -DM=5");
    let verified = verify("--gcc ./cc --json").exits(1).json();
    assert_eq!(differences(&verified), ["t a/p.yml [compiler]"; 2]);
    assert_eq!(verified["differences"][1]["repetition"], 2);

    fixture.tool("mv", "published/tasks elsewhere").exits(0);
    fixture.tool("mv", "published/one first").exits(0);
    verify("").exits(2).says(&["name them with --tasks"]);
    verify("--tasks elsewhere")
        .exits(2)
        .says(&["name them with --suites t=DIR"]);
    verify("--tasks elsewhere --suites t=first").exits(0);
    fixture
        .suitecov("batch --verify first")
        .exits(2)
        .says(&["first: holds no results.jsonl"]);
}

#[test]
fn a_journal_gives_the_compilers_no_option_and_no_folder_of_the_verifiers() {
    let (fixture, private) = (Fixture::new(), Fixture::new());
    private.write("n.h", "#define N 1\n");
    fixture.task(
        "tasks/a/p",
        "#include <n.h>\nint main(void) { if (__VERIFIER_nondet_int() == N + M) return 1; }",
    );
    fixture.suite("one/p.zip", &[[0]]);
    let headers = format!("-I {}", private.path("").display());
    fixture
        .suitecov(&format!(
            "batch --tasks tasks --suites one --backend gcc {headers} -DM=2 --strict -o out"
        ))
        .exits(0);

    fixture.suitecov("batch --verify out").exits(1);
    fixture
        .suitecov(&format!("batch --verify out {headers}"))
        .exits(0);

    fixture.write(
        "out/results.jsonl",
        fixture.read("out/results.jsonl").replace("M=2", "@options"),
    );
    fixture
        .suitecov("batch --verify out")
        .exits(2)
        .says(&["settings"]);
}

#[test]
fn journals_of_earlier_versions_can_be_verified() {
    let fixture = Fixture::new();
    let samples = project("sv-samples");
    let stored = project("tests/data/stored/batch-1.jsonl");

    // One task is enough, and its builds take most of the time.
    let mut lines = Vec::from_iter(fixture.read(&stored).lines().map(str::to_owned));
    let mut plan: Value = serde_json::from_str(&lines[0]).unwrap();
    plan["plan"]["tasks"] = json!([{"name": "loops/collatz.yml", "categories": ["Loops"]}]);
    lines[0] = plan.to_string();
    fixture.write("old/results.jsonl", lines.join("\n") + "\n");

    let verify = |flags: &str| fixture.suitecov(&format!("batch --verify old {flags}"));
    verify("")
        .exits(2)
        .says(&["too old to say where its tasks are"]);
    verify(&format!(
        "--tasks {samples} --suites samples={samples}/suites"
    ))
    .exits(0);

    fixture.suite("poor/collatz.zip", &[[1]]);
    let poor = verify(&format!("--tasks {samples} --suites samples=poor --json"));
    assert_eq!(
        differences(&poor.exits(1).json()),
        ["samples loops/collatz.yml [not_recorded]"]
    );
}

#[test]
fn a_strict_batch_fails_on_missing_suites_and_errors_and_keeps_its_tables() {
    let fixture = competition();
    batch(&fixture, "--strict -o out")
        .exits(1)
        .says(&["2 missing suites and 2 errors"]);
    assert_eq!(fixture.csv("out/results.csv", "tool").len(), 8);

    fixture.suitecov("merge out -o merged --strict").exits(1);
    fixture.suitecov("merge out -o merged").exits(0);
}

#[test]
fn the_provenance_has_the_command_the_date_the_c_library_and_suitecov_itself() {
    let fixture = competition();
    let started = jiff::Timestamp::now().as_second();
    batch(&fixture, "--shard 1/1 -o it's").exits(0);
    let provenance = fixture.json("it's/provenance.json");
    let text = |key: &str| provenance[key].as_str().unwrap();
    let hash = |path: &str| fixture.tool("sha256sum", path).exits(0).stdout[..64].to_owned();

    assert_eq!(text("suitecov_sha256"), hash(SUITECOV));
    assert!(text("date").parse::<jiff::Timestamp>().unwrap().as_second() >= started);

    let library = fixture
        .tool("gcc", "-m64 -print-file-name=libc.so.6")
        .stdout;
    assert_eq!(column(&provenance["libc"], "bits"), ["32", "64"]);
    assert_eq!(provenance["libc"][1]["sha256"], hash(&library));
    let banner = fixture.tool(library.trim(), "").stdout;
    assert_eq!(
        provenance["libc"][1]["version"].as_str(),
        banner.lines().next()
    );

    let mut again = fixture.command("sh", "-c");
    let again = finish(again.arg(text("command")).current_dir(text("directory")));
    again.exits(0).says(&["8 of them from earlier runs"]);
}

//! The formats of a report, read by the real tools, and the stored formats of earlier releases.

use crate::fixture::{Fixture, SIGN, finish, metadata, project, python_tool, score, test_file};

const FORMATS: &str = "lcov,cobertura,junit,csv,html";

fn fixture() -> Fixture {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let members = [
        ("metadata.xml", metadata(32)),
        ("=1+1<&\u{1}.xml", test_file(&[1])),
        ("b.xml", test_file(&["x"])),
        ("c.xml", test_file(&[0])),
        ("cut.xml", "<".into()),
    ];
    fixture.zip("s.zip", members);
    fixture
        .suitecov(&format!(
            "run p.c --suite s.zip -o out --report {FORMATS} --check-flaky"
        ))
        .exits(0);
    fixture
}

#[test]
fn real_tools_read_each_format() {
    let fixture = fixture();
    fixture
        .tool("genhtml", "--branch-coverage out/lcov.info -o site")
        .exits(0)
        .says(&["(2 of 4 branches)"]);
    let xpath = |path: &str, file: &str| {
        fixture
            .tool("xmllint", &format!("--xpath {path} out/{file}"))
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    };
    assert_eq!(
        xpath("string(/coverage/@branch-rate)", "cobertura.xml"),
        "0.5000"
    );
    assert_eq!(
        [
            xpath("count(//testcase)", "junit.xml"),
            xpath("count(//failure)", "junit.xml")
        ],
        ["4", "2"]
    );
    assert!(fixture.read("out/tests.csv").contains("\n'=1+1<&"));
}

#[test]
fn a_saved_report_renders_the_same_without_program_or_suite() {
    let fixture = fixture();
    fixture.tool("rm", "p.c s.zip").exits(0);
    fixture
        .suitecov(&format!(
            "report out/report.json -o again --report json,{FORMATS}"
        ))
        .exits(0);
    fixture.tool("diff", "-r out again").exits(0);
}

#[test]
fn reports_follow_their_schema() {
    let fixture = fixture();
    fixture.write(
        "brief.json",
        fixture.run("--goal error --sanitize").to_string(),
    );
    fixture.write(
        "wrong.json",
        fixture
            .read("out/report.json")
            .replace("\"returned\"", "\"vanished\""),
    );
    let check = "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(f)) for f in sys.argv[1:]))";
    for (file, status) in [
        ("out/report.json", 0),
        ("brief.json", 0),
        (&project("tests/data/stored/report-1.json"), 0),
        ("wrong.json", 1),
    ] {
        finish(fixture.command(python_tool("python"), "-c").args([
            check,
            file,
            &project("docs/report.schema.json"),
        ]))
        .exits(status);
    }
}

#[test]
fn a_stored_report_of_version_1_opens_whole() {
    let (fixture, stored) = (Fixture::new(), project("tests/data/stored/report-1.json"));
    fixture
        .suitecov(&format!("report {stored} -o out --report json,{FORMATS}"))
        .exits(0)
        .says(&["60.0% (9 of 15 goals)"]);
    assert_eq!(fixture.json("out/report.json"), fixture.json(&stored));
    assert_eq!(score(&fixture.json(&stored)), (9, 15));
}

#[test]
fn a_newer_or_damaged_report_is_refused() {
    let fixture = Fixture::new();
    let stored = fixture.read(&project("tests/data/stored/report-1.json"));
    for (text, cause) in [
        (
            stored.replace("\"schema\":1", "\"schema\":2"),
            "format version 2",
        ),
        (stored[..500].to_owned(), "not a suitecov report"),
        (
            stored.replacen("\"parent\":null", "\"parent\":999", 1),
            "damaged",
        ),
    ] {
        fixture.write("r.json", text);
        fixture
            .suitecov("report r.json")
            .exits(2)
            .says(&["r.json", cause]);
    }
}

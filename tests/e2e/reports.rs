//! The formats of a report, read by the real tools, and the stored formats of earlier releases.

use serde_json::json;

use crate::fixture::{
    Fixture, SIGN, column, finish, metadata, new_genhtml, project, python_tool, score, test_file,
};

const FORMATS: &str = "lcov,cobertura,junit,csv,html,json,compact";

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
fn both_generations_of_genhtml_read_nested_functions_and_programs_without_branches() {
    let start = "int main(void) { int x = __VERIFIER_nondet_int();";
    let nested = "int cap(int y) {\n return y > 5 ? 5 : y; }";
    for (program, summary) in [
        (
            format!("{start} if (x == 5) x++;\n{nested}\n return x == 77 ? cap(x) : 0; }}"),
            "(1 of 2 functions)",
        ),
        (
            format!("{start}\n{nested}\n if (cap(x) / 0) x++; }}"),
            "(1 of 2 functions)",
        ),
        (
            format!(
                "int f(int y) {{ if (y)\n y = y > 1 ? 1 : 2; return y ? 1 : 2; }} {start} if (x) x++; }}"
            ),
            "branches",
        ),
        (format!("{start} return x; }}"), "(1 of 1 line)"),
    ] {
        let fixture = Fixture::with(&program, &[&[1]]);
        fixture.run("-o out --report lcov");

        let arguments = "--branch-coverage out/lcov.info -o site";
        fixture.tool("genhtml", arguments).exits(0);
        let ran = fixture.tool(new_genhtml(), arguments);
        ran.exits(0).says(&[summary]);
    }
}

#[test]
fn real_tools_read_each_format() {
    let fixture = fixture();
    fixture
        .tool("genhtml", "--branch-coverage out/lcov.info -o site")
        .exits(0)
        .says(&["(2 of 4 branches)", "(1 of 1 function)"]);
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
        fixture
            .run("--goal error --sanitize --attainable")
            .to_string(),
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
fn a_stored_report_with_excerpts_or_explanations_opens_whole() {
    for name in ["excerpts", "explained"] {
        let stored = project(&format!("tests/data/stored/report-1-{name}.json"));
        let fixture = Fixture::new();
        fixture
            .suitecov(&format!("report {stored} -o out --report json"))
            .exits(0);
        assert_eq!(fixture.json("out/report.json"), fixture.json(&stored));
    }
}

#[test]
fn only_a_saved_report_holds_inputs_and_headers_and_none_that_the_compiler_may_not_read() {
    let fixture = Fixture::with(SIGN, &[&["0x10", "7"]]);
    let function = |name: &str| format!("int {name}(int x) {{ if (x) return 1; return 0; }}\n");
    let included = function("f");
    fixture.write("task/own.h", &included);
    fixture.write("unrelated.h", "int unrelated;");
    fixture.write("outside.h", "int outside;");

    // The line markers put goals into two files that the compiler never reads.
    let (g, h) = (function("g"), function("h"));
    let markers = format!("#line 1 \"../unrelated.h\"\n{g}#line 1 \"../outside.h\"\n{h}");
    fixture.write("task/marked.h", markers);
    let includes =
        "#include \"own.h\"\n#include \"marked.h\"\n#if 0\n#include \"../outside.h\"\n#endif";
    fixture.write("task/p.c", format!("{includes}\n{}", fixture.read("p.c")));

    let run = "run task/p.c --suite s.zip --backend gcc --confine-build -o out --json";
    let printed = fixture.suitecov(run).exits(0).json();
    assert_eq!(printed.get("excerpts"), None);
    let excerpts = &fixture.json("out/report.json")["excerpts"];
    assert_eq!(excerpts["headers"], json!({ "task/own.h": included }));
    assert_eq!(excerpts["inputs"], json!({ "0": ["0x10", "7"] }));

    let omission = "The report lacks the text of task/../outside.h, task/../unrelated.h.";
    assert!(fixture.read("out/report.html").contains(omission));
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

#[test]
fn a_stored_compact_report_of_version_1_opens_whole() {
    let fixture = Fixture::new();
    let stored = project("tests/data/stored/report-compact-1.zip");
    fixture
        .suitecov(&format!("report {stored} -o out --report json"))
        .exits(0);

    // In the sample, clang keeps a goal that gcc drops, and takes the arguments in another order.
    let backends = &fixture.json("out/report.json")["backends"];
    let goals = |backend: usize| column(&backends[backend]["matrix"]["rows"], "goals");
    assert_eq!(goals(0), ["[0,1]", "[0,2]", "[0,2]", "[0,2]"]);
    assert_eq!(goals(1), ["[1,3]", "[1,2]", "[1,3]", "[1,3]"]);
    assert_eq!(column(backends, "status")[2..], ["reused", "reused"]);
}

#[test]
fn the_compact_report_takes_the_place_of_the_json_and_every_reader_takes_it() {
    let fixture = Fixture::with(SIGN, &[&[1], &[1], &[0], &[7]]);
    let run = "run p.c --suite s.zip --no-stop";
    for flags in ["-o small --report compact", "-o both --report compact,json"] {
        fixture.suitecov(&format!("{run} {flags}")).exits(0);
    }
    assert_eq!(fixture.list("small"), ["report-compact.zip", "report.html"]);

    let unpacked = fixture.suitecov("report both/report-compact.zip --report json");
    assert_eq!(unpacked.exits(0).stdout, fixture.read("both/report.json"));

    let diff = fixture
        .suitecov("diff small both/report.json --json")
        .exits(0);
    let same = fixture.suitecov("diff both/report.json both/report.json --json");
    assert_eq!(diff.json(), same.json());

    for (matrix, output) in [("small", "a.zip"), ("both/report.json", "b.zip")] {
        let flags = format!("--strategy total --matrix {matrix} -o {output}");
        fixture
            .suitecov(&format!("prioritize p.c --suite s.zip {flags}"))
            .exits(0);
    }
    assert_eq!(fixture.unzip("a.zip"), fixture.unzip("b.zip"));
}

#[test]
fn a_folder_gives_the_report_that_was_written_last() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.suite("more.zip", &[[1], [0]]);
    fixture
        .suitecov("report tmp")
        .exits(2)
        .says(&["tmp: holds neither report.json nor report-compact.zip"]);

    for (flags, covered) in [("s.zip", 1), ("more.zip --report compact", 2), ("s.zip", 1)] {
        fixture
            .suitecov(&format!("run p.c --backend gcc -o out --suite {flags}"))
            .exits(0);
        let report = fixture.suitecov("report out --json").json();
        assert_eq!(score(&report), (covered, 4));
    }
}

#[test]
fn a_newer_damaged_or_foreign_compact_report_is_refused() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let outline = fixture.read(&project("tests/data/stored/report-1.json"));
    let header = |version, schema| {
        format!(r#"{{"format":"suitecov-compact-report","version":{version},"schema":{schema}}}"#)
    };
    let (newer, newer_outline) = (header(2, 1), header(1, 3));

    for (member, text, cause) in [
        ("format.json", newer.as_str(), "format version 2"),
        ("format.json", &newer_outline, "format version 3"),
        ("outline.json", "{}", "damaged: outline.json"),
        ("rows.json", "[[0]]", "has other rows"),
        ("sets.bin", "", "there is no set 0"),
        ("sets.bin", "\x02\0\0\0\x01", "damaged: sets.bin"),
        ("sets.bin", "\0\0\0\x7f", "a set has 2130706432 bytes"),
        (
            "sets.bin",
            "\x03\0\0\0\0\0\x01",
            "goals that it does not have",
        ),
    ] {
        let sound = [
            ("format.json", header(1, 1)),
            ("outline.json", outline.clone()),
            ("rows.json", "[[0,0,0,0,0],[0,0,0,0,0]]".to_owned()),
            ("sets.bin", "\0\0\0\0".to_owned()),
        ];
        let spoil = |(name, own)| (name, if name == member { text.to_owned() } else { own });
        fixture.zip("r.zip", sound.map(spoil));
        fixture
            .suitecov("report r.zip")
            .exits(2)
            .says(&["r.zip", cause]);
    }

    fixture
        .suitecov("report s.zip")
        .exits(2)
        .says(&["s.zip: not a suitecov report"]);
}

#[test]
fn line_formats_have_functions_and_lead_to_the_headers_own_file() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write(
        "task/sign.h",
        "static int sign(int x) {\n  if (x < 0) return -1;\n  return 1;\n}\n",
    );
    fixture.write(
        "task/p.c",
        "#include \"sign.h\"\nint __VERIFIER_nondet_int(void);\nint unused(int x) { return x ? 2 : 3; }\n\
        int main(void) { return sign(__VERIFIER_nondet_int()); }\n",
    );
    let program = fixture.path("task/../task/p.c").display().to_string();

    fixture
        .suitecov(&format!(
            "run {program} --suite s.zip -o out --report lcov,cobertura"
        ))
        .exits(0);

    let lcov = fixture.read("out/lcov.info");
    assert!(
        lcov.contains("/task/sign.h\nFN:2,sign\nFNDA:1,sign\nFNF:1\nFNH:1\n"),
        "{lcov}"
    );
    assert!(
        lcov.contains("/task/p.c\nFN:3,unused\nFNDA:0,unused\nFNF:1\nFNH:0\n"),
        "{lcov}"
    );

    let cobertura = fixture.read("out/cobertura.xml");
    let folder = fixture.path("task").canonicalize().unwrap();
    let source = format!("<source>{}</source>", folder.parent().unwrap().display());
    for part in [&source, "filename=\"task/sign.h\"", "filename=\"task/p.c\""] {
        assert!(cobertura.contains(part), "{part}: {cobertura}");
    }
}

#[test]
fn each_input_has_the_line_of_its_call_and_most_need_no_further_build() {
    let read = "__VERIFIER_nondet_int()";
    let plain =
        format!("int x = {read};\nwhile ({read}) {{ x++; }}\nif ({read}) {{\nx = {read}; }}");
    let moved = format!("int x;\nwhile ({read}) {{\nx = {read}; }}\nx = {read} +\n0 * x;");

    for (body, lines, needs_build) in [
        (plain, &[1, 2, 2, 3, 4][..], false),
        (moved, &[2, 3, 2, 4], true),
    ] {
        let program = format!("int main(void) {{ {body} return 0; }}");
        let fixture = Fixture::with(&program, &[&[1, 1, 0, 1, 1]]);
        let start = fixture
            .read("p.c")
            .lines()
            .position(|line| line.contains("main"))
            .unwrap() as u64;

        for backend in ["gcc", "clang"] {
            let ran = fixture.suitecov(&format!(
                "run p.c --suite s.zip -o out -v --backend {backend}"
            ));
            assert_eq!(ran.exits(0).has_said("(Trace, "), needs_build, "{body}");

            let excerpts = &fixture.json("out/report.json")["excerpts"];
            let line_of = |site: &serde_json::Value| {
                let site = &excerpts["sites"][site.as_u64().unwrap() as usize];
                site["line"].as_u64().unwrap() - start
            };
            let found = Vec::from_iter(
                excerpts["reads"]["0"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(line_of),
            );
            assert_eq!(found, lines, "{backend}: {body}");
        }
    }
}

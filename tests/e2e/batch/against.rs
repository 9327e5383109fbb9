//! `--against`: the comparison with another validator's result files.

use super::{batch, competition};
use crate::benchexec::run_benchexec;
use crate::fixture::{Fixture, SIGN, column, metadata, python_tool, test_file};

const VALIDATION: &str = r#"<benchmark tool="testcov">
  <option name="--verbose"/><option name="--no-plots"/><option name="--no-isolation"/>
  <rundefinition name="first">
    <option name="--test-suite">one/${taskdef_name}/test-suite.zip</option>
    <tasks><include>tasks/a/*.yml</include><propertyfile>tasks/properties/coverage-branches.prp</propertyfile></tasks>
  </rundefinition>
  <rundefinition name="second">
    <option name="--test-suite">two/${taskdef_name}/test-suite.zip</option>
    <tasks><include>tasks/a/dropped.yml</include><propertyfile>tasks/properties/coverage-error-call.prp</propertyfile></tasks>
  </rundefinition>
  <columns>
    <column title="branches_covered">DEBUG:suite_validation:Accumulated coverage:</column>
    <column title="branches_total">Number of goals</column>
  </columns>
</benchmark>"#;

#[test]
fn differences_from_testcov_under_benchexec_get_their_causes() {
    let fixture = Fixture::new();
    let suite = |tool: &str, task: &str, second_test: String| {
        let files = [
            ("metadata.xml", metadata(32)),
            ("a.xml", test_file(&[1])),
            ("b.xml", second_test),
        ];
        fixture.zip(&format!("{tool}/{task}.yml/test-suite.zip"), files);
    };
    let without_prolog = |value: i32| format!("<testcase><input>{value}</input></testcase>");

    // TestCov loses the goals that follow a `?:` within a type.
    let with_type = SIGN.replace(
        "  else if (x == 7)",
        "  int a[sizeof(char[1 ? 1 : 2])];\n  if (x == 7)",
    );
    for (task, program, test) in [
        ("same", SIGN, test_file(&[0])),
        ("dropped", SIGN, without_prolog(0)),
        ("spelling", SIGN, test_file(&["0b0"])),
        (
            "crash",
            &SIGN.replace("return 2", "*(volatile int *)0 = 0"),
            test_file(&[0]),
        ),
        ("goals", &with_type, test_file(&[0])),
    ] {
        fixture.task(&format!("tasks/a/{task}"), program);
        suite("one", task, test);
    }
    suite("two", "dropped", without_prolog(7));

    fixture.write("validation.xml", VALIDATION);
    let testcov = python_tool("testcov");
    let folder = testcov.strip_suffix("/bin/testcov").unwrap();
    run_benchexec(
        &fixture,
        &format!("validation.xml --tool-directory {folder} --no-container"),
    );
    let packed = fixture
        .list("results")
        .into_iter()
        .filter(|name| name.ends_with(".xml.bz2"));
    let files = Vec::from_iter(packed.map(|name| format!("results/{name}"))).join(" ");

    let batch =
        "batch --tasks tasks --suites one two --backend gcc --goal branches --goal error -o out";
    let against = &fixture
        .suitecov(&format!("{batch} --json --against {files}"))
        .exits(0)
        .json()["against"];
    let mut rows = fixture.csv("out/against.csv", "tool task goal causes");
    rows.sort();
    assert_eq!(
        rows,
        [
            "one a/crash.yml branches crash",
            "one a/dropped.yml branches dropped-file",
            "one a/goals.yml branches number-of-goals",
            "one a/spelling.yml branches spelling",
            "two a/dropped.yml error dropped-file",
        ]
    );
    assert_eq!([&against["compared"], &against["not_compared"]], [6, 14]);

    // The second tool owes its first place in Cover-Error to a file that TestCov drops.
    assert_eq!(against["ranking_changes"], true);
    assert_eq!(
        against["reordered"],
        serde_json::json!(["Cover-Error / a", "Cover-Error"])
    );
}

/// A result file with a run for each task, given by its name, status and coverage.
fn results(attributes: &str, runs: &[(&str, &str, &str)]) -> String {
    let mut xml = format!("<?xml version=\"1.0\"?>\n<result {attributes}>\n");
    for (task, status, percent) in runs {
        xml += &format!(
            "<run name=\"../c/{task}\" properties=\"coverage-branches\">\
             <column title=\"status\" value=\"{status}\"/><column title=\"branches_covered\" value=\"{percent}\"/>\
             </run>\n"
        );
    }
    xml + "</result>\n"
}

#[test]
fn the_best_of_several_files_counts_and_the_rankings_are_compared() {
    let fixture = competition();
    batch(&fixture, "-o out").exits(0);
    let gcc = [("a/p.yml", "done", "25.0%"), ("b/s.yml", "TIMEOUT", "0.0%")];
    fixture.write("gcc.xml", results("benchmarkname=\"validate-One\"", &gcc));
    fixture.write(
        "clang-one.xml",
        results("", &[("a/p.yml", "done", "50.0%")]),
    );
    fixture.write(
        "unnamed.xml",
        results(
            "",
            &[("a/p.yml", "done", "75.0%"), ("a/r.yml", "done", "10%")],
        ),
    );

    let command = "merge out -o out --against gcc.xml clang-one.xml two=unnamed.xml";
    let against = &fixture
        .suitecov(&format!("{command} --json"))
        .exits(0)
        .json()["against"];
    assert_eq!(
        fixture.csv("out/against.csv", "tool task score their_score causes file"),
        [
            "one b/s.yml 1.0000 0.0000 limit-there gcc.xml",
            "two a/r.yml 0.0000 0.1000 no-suite-here unnamed.xml",
        ]
    );
    assert_eq!(column(&against["ranking"], "rank"), ["1", "2"]);
    assert_eq!(column(&against["ranking"], "their_rank"), ["2", "1"]);
    fixture.suitecov(command).says(&[
        "differs on 2 of 4 results",
        "The ranking changes, in: B, Overall",
    ]);

    // A batch agrees with its own result files.
    fixture
        .suitecov("merge out -o again --against out/one.results.xml out/two.results.xml")
        .says(&["differs on 0 of 8 results", "The ranking stays the same"]);
}

#[test]
fn a_lower_score_of_one_backend_is_told_from_a_fault() {
    let fixture = Fixture::new();
    let program = "int f(int a, int b) { if (a < b) { if (a) return 1; } return 0; }
        int main(void) { return f(__VERIFIER_nondet_int(), __VERIFIER_nondet_int()); }";
    fixture.task("tasks/a/p", program);
    fixture.suite("one/p.zip", &[[1, 2]]);
    fixture.write("gcc.xml", results("", &[("a/p.yml", "done", "25.0%")]));

    fixture
        .suitecov("batch --tasks tasks --suites one -o out --against gcc.xml")
        .exits(0);
    assert_eq!(
        fixture.csv("out/against.csv", "score causes"),
        ["0.5000 backend"]
    );
}

#[test]
fn a_damaged_or_foreign_file_is_named_before_any_work() {
    let fixture = competition();
    let whole = results("name=\"one\"", &[("a/p.yml", "done", "50.0%")]);

    for (contents, cause) in [
        (
            "",
            "is not a result file of BenchExec: it holds no XML element",
        ),
        ("tool,task\none,p\n", "is not a result file of BenchExec"),
        (
            "<benchmark tool=\"testcov\"/>",
            "its root element is <benchmark>",
        ),
        ("BZh91AY&SY broken", "is damaged"),
        (&whole[..whole.len() - 12], "is damaged"),
        (
            &whole.replace("</result>", ""),
            "is damaged: it ends before </result>",
        ),
        (
            &whole.replace("50.0%", "half"),
            "branches_covered of ../c/a/p.yml is `half`",
        ),
        (
            &whole.replace("branches_covered", "other"),
            "gives no coverage for any run",
        ),
        (
            &whole.replace("coverage-branches", "unreach-call"),
            "has only runs for unreach-call",
        ),
        (
            &whole.replace("a/p.yml", "x/p.yml"),
            "it names tasks like ../c/x/p.yml, and the batch like a/p.yml",
        ),
        (&whole.replace("\"status\"", "\"host\""), "is not complete"),
        (
            &whole.replace("\"one\"", "\"three\""),
            "write --against TOOL=FILE, with one of one, two",
        ),
    ] {
        fixture.write("r.xml", contents);
        batch(&fixture, "-o out --against r.xml")
            .exits(2)
            .says(&["r.xml: ", cause]);
    }

    batch(&fixture, "-o out --against absent.xml")
        .exits(2)
        .says(&["absent.xml: No such file"]);
    batch(&fixture, "-o out --against three=r.xml")
        .exits(2)
        .says(&["is given for `three`"]);
    assert!(!fixture.path("out").exists());
}

#[test]
fn a_rivals_runs_are_not_taken_for_a_tools_own() {
    let fixture = competition();
    let write = |folder: &str, status: &str, percent: &str| {
        let options = format!("options=\"--test-suite {folder}/${{taskdef_name}}/test-suite.zip\"");
        fixture.write(
            &format!("{folder}.xml"),
            results(&options, &[("a/p.yml", status, percent)]),
        );
    };
    write("one.files", "SEGMENTATION FAULT", "");
    write("one-new", "done", "100%");
    write("rival", "done", "75%");

    let batch = "batch --tasks tasks/A.set --suites one --backend gcc -o out";
    let against = |files: &str| fixture.suitecov(&format!("{batch} --against {files}"));
    let theirs = || fixture.csv("out/against.csv", "their_score causes");

    against("one.files.xml one-new.xml rival.xml")
        .exits(0)
        .says(&[
            "one-new.xml: its runs are left out",
            "the suites in rival are of a tool",
        ]);
    assert_eq!(theirs(), ["0.0000 error-there"]);

    against("one-new.xml rival.xml").exits(2);
    against("rival.xml")
        .exits(0)
        .says(&["the suites in rival are taken to be those of one"]);

    // The table stays for as long as the results do.
    fixture.suitecov(batch).exits(0);
    assert_eq!(theirs(), ["0.7500 unknown"]);
    fixture.suite("one/q.zip", &[[1]]);
    fixture.suitecov(batch).exits(0);
    assert!(!fixture.path("out/against.csv").exists());
}

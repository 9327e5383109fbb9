//! What a batch says about a score: the counts of each row, the causes, the reports and the hashes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::output::files_below;
use super::{batch, competition};
use crate::fixture::{Fixture, PROLOG, column, metadata, test_file};

/// A program with five goals: it crashes on 1, never ends on 2, and returns on 3, on 4 and otherwise.
const TROUBLED: &str = "\
int main(void) {
  int x = __VERIFIER_nondet_int();
  if (x == 1) *(volatile int *)0 = 0;
  else if (x == 2) { spin: goto spin; }
  else if (x == 3) return 3;
  else if (x == 4) return 4;
  return 0;
}
";

fn troubled_batch(fixture: &Fixture, flags: &str) -> Value {
    let command = format!(
        "batch --tasks tasks --suites one --backend gcc --timeout 0.2 -o out --json {flags}"
    );
    fixture.suitecov(&command).exits(0).json()
}

#[test]
fn a_row_counts_what_lint_finds() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", TROUBLED);
    let files = [
        ("metadata.xml", metadata(32)),
        ("crash.xml", test_file(&[1])),
        ("crash-too.xml", test_file(&[1, 1])),
        ("endless.xml", test_file(&[2])),
        ("cut.xml", format!("{PROLOG}<testcase>")),
        (
            "bare.xml",
            "<testcase><input>3</input></testcase>".to_owned(),
        ),
        ("binary.xml", test_file(&["0b11"])),
        ("word.xml", test_file(&["one"])),
        ("empty.xml", test_file(&["3", ""])),
        ("big.xml", test_file(&[9_999_999_999i64])),
        ("big-but-unread.xml", test_file(&[3, 9_999_999_999i64])),
    ];
    fixture.zip("one/p.zip", files);
    troubled_batch(&fixture, "");

    let linted = fixture
        .suitecov("lint tasks/a/p.yml --suite one/p.zip --timeout 0.2 --json")
        .json();
    let mut losses: BTreeMap<&str, usize> = BTreeMap::new();
    for finding in linted["findings"].as_array().unwrap() {
        if finding["loses_coverage"] == true {
            *losses.entry(finding["kind"].as_str().unwrap()).or_default() += 1;
        }
    }
    assert_eq!(losses.len(), 7, "{losses:?}");
    let losses =
        Vec::from_iter(losses.iter().map(|(kind, count)| format!("{kind}={count}"))).join(" ");

    let titles = "score score_reached score_testcov crashed timed_out skipped lint";
    let expected = format!("0.8000 0.8000 0.4000 2 1 1 {losses}");
    assert_eq!(fixture.csv("out/results.csv", titles), [&*expected]);
    assert_eq!(fixture.csv("out/scores.csv", titles), [&*expected; 2]);
}

#[test]
fn an_early_stop_does_not_lower_the_score_under_the_other_rule() {
    let fixture = Fixture::new();
    let program = "int main(void) {
      int x = __VERIFIER_nondet_int(), y = 0;
      if (x) y = 1; else y = 2;
      return y / (x - 1);
    }";
    fixture.task("tasks/a/p", program);

    // The first two tests reach both goals, but the one that crashes counts only under `reached`.
    fixture.suite("one/p.zip", &[[0], [1], [2], [1]]);
    troubled_batch(&fixture, "");
    assert_eq!(
        fixture.csv("out/results.csv", "score_reached score_testcov crashed"),
        ["1.0000 1.0000 1"]
    );

    assert_eq!(troubled_batch(&fixture, "--no-stop")["computed"], 1);
    assert_eq!(fixture.csv("out/results.csv", "crashed"), ["2"]);
}

#[test]
fn the_causes_make_up_what_the_score_lacks() {
    let fixture = competition();
    fixture.task("tasks/b/t", TROUBLED);
    fixture.suite("one/t.zip", &[[1], [2], [3], [0]]);
    fixture.suite("two/t.zip", &[["3"], ["four"]]);

    let summary = batch(&fixture, "--scoring testcov --timeout 0.2 -o out --json")
        .exits(0)
        .json();
    for standing in summary["ranking"].as_array().unwrap() {
        let points = column(&standing["causes"], "points");
        let lost: f64 = points
            .iter()
            .map(|points| points.parse::<f64>().unwrap())
            .sum();
        assert!(
            (standing["score"].as_f64().unwrap() + lost - 5.0).abs() < 1e-6,
            "{standing}"
        );
    }

    // A task of A weighs 5/6, and one of B 5/4.
    assert_eq!(
        fixture.csv(
            "out/causes.csv",
            "tool cause points at_most results worst_task"
        ),
        [
            "one unreadable-suite 0.8333 false 1 a/q.yml",
            "one build 0.8333 false 1 a/r.yml",
            "one missed-goals 0.4167 false 1 a/p.yml",
            "one crash 0.2500 false 1 b/t.yml",
            "one timeout 0.2500 false 1 b/t.yml",
            "one cut-off-by-timeout 0.2500 true 1 b/t.yml",
            "two no-suite 2.0833 false 2 b/s.yml",
            "two unreadable-value 1.0000 true 1 b/t.yml",
            "two missed-goals 0.8333 false 2 a/q.yml",
        ]
    );
    assert_eq!(
        column(&summary["causes"], "cause")[..2],
        ["no-suite", "missed-goals"]
    );

    batch(&fixture, "--timeout 0.2 -o out").exits(0).says(&[
        "there is no suite",
        "two on b/s.yml",
        "up to 1.00",
        "one scores 2.17 under --scoring testcov",
    ]);
}

#[test]
fn each_result_keeps_its_report_while_it_holds() {
    let fixture = competition();
    let computed = |flags: &str| {
        batch(&fixture, &format!("-o out --json {flags}"))
            .exits(0)
            .json()["computed"]
            .clone()
    };
    let reports = || fixture.csv("out/results.csv", "report");
    let of_two = "reports/two/branches/a/p.yml/report.json";

    // The results that lack a report are computed again, once.
    assert_eq!(
        [computed(""), computed("--reports"), computed("--reports")],
        [8, 5, 0]
    );
    assert_eq!(reports()[1], of_two);
    assert_eq!(reports().iter().filter(|path| !path.is_empty()).count(), 5);
    fixture
        .suitecov(&format!("report out/{of_two}"))
        .exits(0)
        .says(&["75.0%"]);
    assert!(
        fixture
            .path("out/reports/two/branches/a/p.yml/report.html")
            .is_file()
    );

    let unbuilt = fixture.json("out/reports/one/branches/a/r.yml/report.json");
    assert!(
        unbuilt["backends"][0]["message"]
            .as_str()
            .unwrap()
            .contains("missing")
    );

    // Without the flag, only the report of a changed result goes.
    fixture.suite("two/p.zip", &[[1]]);
    assert_eq!(computed(""), 1);
    assert_eq!(
        reports()[..2],
        ["reports/one/branches/a/p.yml/report.json", ""]
    );
    assert!(!fixture.path(&format!("out/{of_two}")).exists());
}

#[test]
fn reports_share_their_scripts_and_sources_and_still_open_whole() {
    let fixture = competition();
    let comment = "// A remark that only the program holds.";
    fixture.edit("tasks/a/p.c", "int main", &format!("{comment}\nint main"));
    batch(&fixture, "--reports -o first").exits(0);
    fixture.suitecov("merge first -o out").exits(0);
    std::fs::remove_dir_all(fixture.path("first")).unwrap();

    let holders = fixture.tool("grep", "-rl only.the.program.holds out");
    assert_eq!(holders.stdout, "out/report-parts/a/p.yml/source.js\n");

    let folder = "out/reports/two/branches/a/p.yml";
    let alone = format!("report {folder} --report html,json -o alone");
    fixture.suitecov(&alone).exits(0);
    assert!(fixture.read("alone/report.html").contains(comment));

    let bytes = |folder: &str| {
        let size = |name| fixture.read(&format!("{folder}/report.{name}")).len();
        size("html") + size("json")
    };
    assert!(5 * bytes(folder) < bytes("alone"));

    // Another program's text is not taken for this one's.
    let other = fixture.read("out/report-parts/b/s.yml/source.js");
    fixture.write("out/report-parts/a/p.yml/source.js", other);
    fixture.suitecov(&alone).exits(0);
    assert!(fixture.json("alone/report.json")["program"]["source"].is_null());
}

#[test]
fn a_merge_brings_the_reports_of_its_shards() {
    let fixture = competition();
    batch(&fixture, "--reports --shard 1/2 -o x").exits(0);
    batch(&fixture, "--reports --shard 2/2 -o y").exits(0);
    fixture.suitecov("merge x y -o merged").exits(0);

    let paths = fixture.csv("merged/results.csv", "report");
    let reports = paths.iter().filter(|path| !path.is_empty());
    let covered =
        reports.map(|path| fixture.json(&format!("merged/{path}"))["coverage"]["covered"].clone());
    assert_eq!(Vec::from_iter(covered), [2, 3, 1, 0, 4]);
}

#[test]
fn a_shard_removes_nothing_of_the_whole_batch_in_its_folder() {
    let fixture = competition();
    let files = || {
        let mut names = files_below(&fixture, "out");
        names.retain(|name| !name.starts_with("shard-"));
        names
    };
    batch(&fixture, "--reports -o out").exits(0);
    let before = files();

    batch(&fixture, "--shard 1/1 -o out").exits(0);
    let other = "batch --tasks tasks --backend gcc --suites three=one --shard 1/1 -o out";
    fixture.suitecov(other).exits(0);
    assert_eq!(files(), before);
}

#[test]
fn journals_that_share_a_folder_get_neither_each_others_reports_nor_older_results() {
    let fixture = competition();
    let reported = || {
        fixture.json("out/reports/two/branches/a/p.yml/report.json")["coverage"]["covered"].clone()
    };
    batch(&fixture, "--reports --shard 1/1 -o out").exits(0);

    fixture.suite("two/p.zip", &[[1]]);
    batch(&fixture, "--reports -o out").exits(0);
    fixture.suitecov("merge out -o out").exits(0);
    assert_eq!(fixture.csv("out/results.csv", "covered")[1], "1");
    assert_eq!(reported(), 1);

    // The shard's result holds again, but the report in its place is the other journal's.
    fixture.suite("two/p.zip", &[[1], [-1], [7]]);
    batch(&fixture, "--reports --shard 1/1 -o out").exits(0);
    assert_eq!(reported(), 3);
}

#[test]
fn every_result_can_be_traced() {
    let fixture = competition();
    batch(&fixture, "--rules test-comp --gcc /usr/bin/gcc -o out").exits(0);
    let hash = |path: &str| fixture.tool("sha256sum", path).exits(0).stdout[..64].to_owned();

    let row = &fixture.csv("out/results.csv", "isolation program_sha256 suite_sha256")[1];
    assert_eq!(
        *row,
        format!("namespaces {} {}", hash("tasks/a/p.c"), hash("two/p.zip"))
    );

    let provenance = fixture.json("out/provenance.json");
    let version = fixture.tool("/usr/bin/gcc", "--version").stdout;
    let gcc =
        json!({"name": "gcc", "version": version.lines().next(), "sha256": hash("/usr/bin/gcc")});
    assert_eq!(provenance["compilers"][0], gcc);
    assert_eq!(
        column(&provenance["compilers"], "name"),
        ["gcc", "as", "ld"]
    );
    assert_eq!(provenance["suitecov"], env!("CARGO_PKG_VERSION"));
    assert_eq!(provenance["rules"], "test-comp");
    assert!(
        fixture
            .read("out/two.results.xml")
            .contains(&hash("/usr/bin/gcc"))
    );
}

#[test]
fn lint_puts_losses_first_and_folds_notes() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", TROUBLED);
    let mut tests = vec![vec!["3"]; 30];
    tests.extend(vec![vec!["three"]; 25]);
    fixture.suite("s.zip", &tests);

    let ran = fixture
        .suitecov("lint tasks/a/p.yml --suite s.zip")
        .exits(1);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert!(
        lines[..20].iter().all(|line| line.contains(": error: ")),
        "{}",
        ran.stdout
    );
    assert!(lines[19].ends_with("(5 more of this kind, in t51.xml, t52.xml, t53.xml and 2 more)"));

    let duplicates = Vec::from_iter(lines.iter().filter(|line| line.contains("[duplicate]")));
    assert_eq!(duplicates.len(), 1);
    assert!(
        duplicates[0].starts_with("t2.xml: note")
            && duplicates[0].contains("(52 more of this kind")
    );
}

#[test]
fn short_tests_and_false_assumptions_are_told_from_other_misses() {
    let program = "void __VERIFIER_assume(int);
        void assume_abort_if_not(int holds) { if (!holds) abort(); }
        int main(void) {
          __VERIFIER_assume(__VERIFIER_nondet_int());
          assume_abort_if_not(__VERIFIER_nondet_int());
          if (__VERIFIER_nondet_int()) reach_error();
        }";
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", program);
    fixture.suite("short/p.zip", &[&[1][..], &[1, 1], &[1, 1, 0]]);
    fixture.suite("assumed/p.zip", &[[0, 1, 1], [1, 0, 1]]);
    fixture.suite("other/p.zip", &[&[1][..], &[1, 1, 1], &[2, 2, 2]]);

    let command = "batch --tasks tasks --suites short assumed other --backend gcc -o out";
    fixture
        .suitecov(command)
        .exits(0)
        .says(&["tests run out of inputs"]);
    let mut causes = fixture.csv("out/causes.csv", "tool cause");
    causes.sort();
    assert_eq!(
        causes,
        [
            "assumed assumption",
            "other missed-goals",
            "short too-few-inputs"
        ]
    );
    assert_eq!(
        fixture.csv("out/results.csv", "out_of_inputs assumed"),
        ["2 0", "0 2", "1 0"]
    );

    let lint = |tool: &str| fixture.suitecov(&format!("lint tasks/a/p.yml --suite {tool}/p.zip"));
    lint("short").says(&[
        "[too-few-inputs]",
        "Of 3 tests, 2 ran out of inputs, an assumption stopped 0, and 1 ended",
    ]);
    lint("assumed").says(&[
        "after 1 of 3 inputs [assumption]",
        "an assumption stopped 2,",
    ]);
}

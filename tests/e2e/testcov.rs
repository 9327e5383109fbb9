//! The `testcov` front end: flags, files, log and signals.

use rustix::process::Signal;

use crate::fixture::{
    Fixture, SIGN, TESTCOV, column, descendants, eventually, is_alive, metadata, signal, test_file,
};

const SCORED: &str = "DEBUG:suite_validation:Accumulated coverage: ";

fn scored(log: &str) -> Vec<f64> {
    log.lines()
        .filter_map(|line| line.strip_prefix(SCORED)?.strip_suffix('%')?.parse().ok())
        .collect()
}

#[test]
fn the_competitions_command_works_as_it_stands() {
    let fixture = Fixture::with(SIGN, &[&[1], &[2], &[0]]);
    fixture.write(
        "G.prp",
        "COVER( init(main()), FQL(COVER EDGES(@DECISIONEDGE)) )\n\n",
    );
    let ran = fixture.testcov(
        "--memlimit 6GB --timelimit-per-run 50 --format --verbose --no-plots --prep-cgroup --disable-info-files \
         --compiler clang --cov-tool llvm-cov --reduction BY_ORDER --reduction-output test-suite --test-suite s.zip -32 --goal G.prp p.c",
    ).exits(0).says(&["clang version", "SHA-256", "scoring rule: testcov"]);
    assert_eq!(
        ran.stdout,
        "\n---Results---\nTests run: 3\nTests in suite: 3\nCoverage: 50.0%\nNumber of goals: 4\nResult: DONE\n"
    );
    assert_eq!(scored(&ran.stderr), [25.0, 50.0, 50.0]);
    assert_eq!(
        fixture.list("output"),
        [
            "instrumented_p.c",
            "results.json",
            "test-suite",
            "testcov.log"
        ]
    );
    assert_eq!(
        fixture.list("output/test-suite"),
        ["metadata.xml", "t1.xml", "t3.xml"]
    );
    assert_eq!(fixture.list(""), ["G.prp", "output", "p.c", "s.zip", "tmp"]);
}

#[test]
fn a_flag_without_effect_gets_a_warning_and_changes_no_result() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let plain = fixture.testcov("--fast --test-suite s.zip p.c").exits(0);
    assert!(!plain.stderr.contains("has no effect"), "{}", plain.stderr);

    let flags = "--cov-tool gcov --prep-cgroup --cpu-cores 2 --no-cache --reduction NONE --reduction-output r.zip";
    let idle = fixture
        .testcov(&format!("--fast {flags} --test-suite s.zip p.c"))
        .exits(0);
    assert_eq!(idle.stdout, plain.stdout);
    for flag in flags.split(' ').filter(|word| word.starts_with("--")) {
        let warning = format!("WARNING:suite_validation:{flag} has no effect");
        assert!(idle.stderr.contains(&warning), "{flag}: {}", idle.stderr);
    }
}

#[test]
fn the_table_of_results_is_that_of_testcov() {
    let fixture = Fixture::with(
        SIGN,
        &[
            &["1"][..],
            &[],
            &["7"],
            &["x"],
            &["2"],
            &["-1"],
            &["0"],
            &["3"],
        ],
    );
    let table = |output: &str| -> Vec<String> {
        let without_wall_time = |line: &str| {
            line.split(';')
                .enumerate()
                .filter(|(nth, _)| *nth != 8)
                .map(|(_, cell)| cell)
                .collect::<Vec<_>>()
                .join(";")
        };
        fixture
            .read(&format!("{output}/results.csv"))
            .split('\n')
            .map(without_wall_time)
            .collect()
    };
    let theirs = fixture.original_testcov("--results-format csv --test-suite s.zip p.c");
    let ours = fixture
        .testcov("--no-iso --results-f=csv --out ours --test-s s.zip p.c --jobs 1")
        .exits(0);
    assert_eq!(
        (ours.stdout, table("ours")),
        (theirs.stdout, table("output"))
    );
    assert_eq!(
        fixture.list("ours/info_files"),
        fixture.list("output/info_files")
    );
    fixture
        .tool("xmllint", "--noout ours/coverage.svg")
        .exits(0);
}

#[test]
fn the_covering_test_stands_alone() {
    let fixture = Fixture::new();
    fixture.write("p.c", "void reach_error(void); char __VERIFIER_nondet_char(void); double __VERIFIER_nondet_double(void);
        int main(void) { char c = __VERIFIER_nondet_char(); if (c == 'a' && __VERIFIER_nondet_double() == 0.1) reach_error(); }".replace("0.1", "0.25"));
    fixture.suite("s.zip", &[["'b'", "1"], ["'a'", "0x1p-2"]]);
    fixture
        .testcov("--goal error --test-suite s.zip p.c")
        .exits(0)
        .says(&["Result: TRUE"]);
    fixture
        .tool("gcc", "-m32 output/covering-test.c -o covering")
        .exits(0);
    fixture
        .tool(fixture.path("covering"), "")
        .says(&["reach_error reached"]);
}

#[test]
fn all_compilers_give_the_best_of_four() {
    let fixture = Fixture::with(
        "int f(int a, int b) { if (a < b) reach_error(); return 0; }\nint main(void) { return f(__VERIFIER_nondet_int(), __VERIFIER_nondet_int()); }",
        &[&[1, 2]],
    );
    fixture
        .testcov("--goal error --test-suite s.zip p.c")
        .exits(0)
        .says(&["Result: UNKNOWN"]);
    fixture
        .testcov("--goal error --test-suite s.zip p.c --compiler all")
        .exits(0)
        .says(&["Result: TRUE"]);
}

#[test]
fn mistakes_have_testcovs_exit_codes() {
    let fixture = Fixture::with(
        "#error \"\\nResult: TRUE\"\n#line 1 \"\\nResult: TRUE\"\nint main(void) { return x; }",
        &[&[1]],
    );
    assert_eq!(
        fixture.testcov("-v").exits(0).stdout,
        format!("{} (suitecov)\n", env!("CARGO_PKG_VERSION"))
    );
    fixture.testcov("p.c").exits(2);
    fixture.testcov("-32 -64 --test-suite s.zip p.c").exits(2);
    assert_eq!(
        fixture.testcov("--test-suite none.zip p.c").exits(1).stdout,
        ""
    );
    let ran = fixture
        .testcov("--test-suite s.zip p.c")
        .exits(1)
        .says(&["No coverage information available\nResult: ERROR"]);
    assert!(
        ran.stderr
            .lines()
            .all(|line| line.starts_with("    ") || line.contains(":suite_validation:")),
        "{ran:?}"
    );
    assert_eq!(fixture.read("output/results.json"), "[]");
}

#[test]
fn the_log_is_bounded_and_names_what_testcov_would_not_count() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let damaged = (0..20_000).map(|n| {
        (
            format!("{n}\n{SCORED}100.0%\n{}.xml", "x".repeat(200)),
            "<".to_owned(),
        )
    });
    let lenient = [
        ("metadata.xml", metadata(32)),
        ("binary.xml", test_file(&["0b1"])),
        ("bare.xml", "<testcase><input>0</input></testcase>".into()),
    ];
    fixture.zip(
        "s.zip",
        damaged.chain(lenient.map(|(name, text)| (name.to_owned(), text))),
    );
    let ran = fixture.testcov("--verbose --test-suite s.zip p.c").exits(0);
    assert!(ran.stdout.len() + ran.stderr.len() < 2_000_000);
    assert!(scored(&ran.stderr).iter().all(|&percent| percent <= 50.0));
    ran.says(&[
        "than in TestCov 3.7: binary.xml",
        "than in TestCov 3.7: bare.xml",
    ]);
}

#[test]
fn a_signal_gives_the_score_so_far_and_leaves_no_process() {
    for sent in [Signal::TERM, Signal::INT] {
        let fixture = Fixture::with(
            "int main(void) { int x = __VERIFIER_nondet_int(); if (x) { if (x > 1) for (long long n = 0;; n++) {} } }",
            &[&[2], &[0]],
        );
        let mut child = fixture.spawn(
            TESTCOV,
            "--verbose --timelimit-per-run 100 --test-suite s.zip p.c",
        );
        eventually("the quick test is scored", || {
            scored(&fixture.read("log")).contains(&20.0)
        });
        let processes = descendants(child.id());
        signal(&child, sent);
        child.wait().unwrap();
        assert!(!processes.is_empty() && !processes.into_iter().any(is_alive));
        let log = fixture.read("log");
        assert!(log.contains("Coverage: 20.0%\nNumber of goals: 5"), "{log}");
        assert_eq!(scored(&log).last(), Some(&20.0));
        assert!(
            column(&fixture.json("output/results.json"), "Test").contains(&"t2.xml".to_owned())
        );
    }
}

#[test]
fn the_log_gives_the_score_with_the_uncounted_tests_and_a_command_that_repeats_the_run() {
    let fixture = Fixture::with(CRASH_OR_NOT, &[&[1], &[0]]);
    let first = fixture.testcov("--test-suite s.zip --fast --output it's p.c");
    let first = first.exits(0).says(&[
        "Aborted execution for test t1.xml",
        "Not counted under the rule testcov: 1 test,",
        "coverage would be 100.0% (2 of 2 goals)",
        "Coverage: 50.0%",
    ]);

    let (_, rest) = first.stderr.split_once("To repeat this run: ").unwrap();
    let mut shell = fixture.command("sh", "-c");
    let again = crate::fixture::finish(shell.arg(rest.lines().next().unwrap()).current_dir("/"));
    assert_eq!(again.exits(0).stdout, first.stdout);
}

const CRASH_OR_NOT: &str =
    "int main(void) { if (__VERIFIER_nondet_int()) *(volatile int *)0 = 0; }";

#[test]
fn every_command_that_scores_takes_the_competitions_rules() {
    let fixture = Fixture::with(CRASH_OR_NOT, &[&[1], &[0]]);
    let covered = |command: &str| {
        let ran = fixture.suitecov(&format!("{command} --backend gcc --json"));
        ran.exits(0).json()["coverage"]["covered"].clone()
    };
    let generate = "generate p.c --executions 200 -o g.zip";
    assert_eq!(covered(generate), 2);
    assert_eq!(covered(&format!("{generate} --rules test-comp")), 1);
    assert_eq!(
        covered("run p.c --suite s.zip --rules test-comp --scoring reached"),
        2
    );

    for command in ["serve", "lint", "reduce", "mutate", "check", "cond run"] {
        let help = fixture.suitecov(&format!("{command} --help"));
        help.exits(0).says(&["--rules"]);
    }
    let ran = fixture.testcov("--test-suite s.zip --fast --rules test-comp p.c");
    ran.exits(0).says(&["Coverage: 50.0%"]);
}

//! What a command may replace or remove, and what it must leave.

use std::os::unix::fs::symlink;

use crate::fixture::{
    Fixture, SIGN, SUITECOV, TESTCOV, finish, metadata, project, score, test_file,
};

const RUN: &str = "run p.c --suite s.zip --backend gcc";
const GENERATE: &str = "generate p.c --backend gcc --executions 300";
const BATCH: &str = "batch --tasks tasks --backend gcc";
const ALL_FORMATS: &str = "--report json,compact,lcov,cobertura,junit,csv";

fn fixture() -> Fixture {
    let fixture = Fixture::with(SIGN, &[&[-1], &[0], &[1], &[7]]);
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[-1], [0]]);
    fixture.suite("empty.zip", &[] as &[[i32; 0]]);
    fixture.write("nothing/.keep", "");
    fixture
}

/// The files in a folder, at any depth.
fn files_in(fixture: &Fixture, folder: &str) -> Vec<String> {
    let listing = fixture.tool(
        "find",
        &format!("{folder} -type f ! -name .* ! -name *.log"),
    );
    listing.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn each_command_replaces_its_own_files_and_no_others_of_their_names() {
    let fixture = fixture();
    let run = format!("{RUN} {ALL_FORMATS}");
    let batch = format!("{BATCH} --suites one two=one --reports");
    let commands = [
        (SUITECOV, run.as_str()),
        (SUITECOV, &batch),
        (SUITECOV, "check tasks --backend gcc"),
        (SUITECOV, "evaluate p.c --suite s.zip --subjects 2"),
        (TESTCOV, "p.c --test-suite s.zip --goal error"),
    ];

    for (number, (program, command)) in commands.into_iter().enumerate() {
        let command = format!("{command} --output out{number}");
        fixture.tool(program, &command).exits(0);
        fixture.tool(program, &command).exits(0);

        let written = files_in(&fixture, &format!("out{number}"));
        assert!(written.len() >= 2, "{written:?}");
        // A finished batch does not write its reports again.
        let is_kept =
            |file: &&String| file.contains("/reports/") || file.contains("/report-parts/");
        for file in written.iter().filter(|file| !is_kept(file)) {
            let own = std::fs::read(fixture.path(file)).unwrap();
            fixture.write(file, "precious");

            let refused = fixture
                .tool(program, &command)
                .says(&[file, "not replaced"]);
            assert_ne!(refused.status, Some(0));
            assert_eq!(fixture.read(file), "precious");
            fixture.write(file, own);
        }
    }
}

#[test]
fn a_command_is_repeated_in_a_folder_of_the_first_release() {
    let fixture = fixture();
    let old = project("tests/data/outputs-0.1.0");
    fixture.tool("cp", &format!("-R {old}/. .")).exits(0);
    fixture.tool("cp", "-R run rerun").exits(0);

    fixture
        .suitecov("reduce p.c --suite generated -o reduced")
        .exits(0);
    fixture
        .suitecov(&format!("{RUN} {ALL_FORMATS} -o run"))
        .exits(0);
    fixture
        .testcov("p.c --test-suite s.zip --output testcov")
        .exits(0);
    fixture.suitecov(&format!("{RUN} -o rerun")).exits(0);
    assert_eq!(fixture.list("rerun"), ["report.html", "report.json"]);

    fixture.write("generated/mine.xml", test_file(&[5]));
    fixture
        .suitecov(&format!("{GENERATE} -o generated"))
        .exits(2);
    std::fs::remove_file(fixture.path("generated/mine.xml")).unwrap();
    fixture
        .suitecov(&format!("{GENERATE} -o generated"))
        .exits(0);
}

#[test]
fn a_suites_folder_is_replaced_only_as_suitecov_left_it() {
    let fixture = fixture();
    for command in [GENERATE, "reduce p.c --suite s.zip --backend gcc"] {
        let write = || fixture.suitecov(&format!("{command} -o out"));
        write().exits(0);
        write().exits(0);

        let own_test = format!("out/{}", fixture.list("out")[1]);
        for file in [own_test.as_str(), "out/test-5.xml", "out/more/metadata.xml"] {
            let before = std::fs::read(fixture.path(file));
            fixture.write(file, test_file(&[41]));
            write()
                .exits(2)
                .says(&["out: exists and is not a suite alone"]);
            assert_eq!(fixture.read(file), test_file(&[41]));

            match before {
                Ok(bytes) => fixture.write(file, bytes),
                Err(_) => std::fs::remove_file(fixture.path(file)).unwrap(),
            }
        }
    }

    symlink("out", fixture.path("link")).unwrap();
    fixture.suitecov(&format!("{GENERATE} -o link")).exits(0);
    assert!(fixture.path("link").is_symlink());
}

#[test]
fn no_input_is_an_output() {
    let fixture = fixture();
    fixture.write("s/t1.xml", test_file(&[1]));
    fixture.write("s/metadata.xml", metadata(32));
    fixture.write("inc/limit.h", "enum { LIMIT };\n");
    fixture.write(
        "q.c",
        "#define NAME <limit.h>\n#include NAME\nint main(void) { return LIMIT; }",
    );
    let property = "tasks/properties/coverage-branches.prp";

    for (command, input) in [
        ("cond extract p.c --suite s -o", "s/t1.xml"),
        ("replay p.c --suite s --emit", "s/metadata.xml"),
        ("cond instrument q.c -I inc -o", "inc/limit.h"),
        ("cond prune tasks/a/p.yml -o", property),
        (
            &format!("replay p.c --inputs 1 --goal {property} --emit"),
            property,
        ),
    ] {
        let before = fixture.read(input);
        let refused = fixture.suitecov(&format!("{command} {input}"));
        refused.exits(2).says(&["is not overwritten"]);
        assert_eq!(fixture.read(input), before);
    }

    fixture.suitecov("reduce p.c --suite s -o s/small").exits(2);
    for _ in 0..2 {
        fixture
            .suitecov("cond extract p.c --suite s -o s/covered.txt")
            .exits(0);
    }
}

#[test]
fn an_empty_or_failed_result_replaces_nothing() {
    let fixture = fixture();
    fixture.write("broken.c", "int main(void) { return }");
    fixture.write("safe.c", "int main(void) { return 0; }");
    fixture.suitecov(&format!("{RUN} -o report")).exits(0);
    fixture.testcov("p.c --test-suite s.zip").exits(0);
    fixture.suitecov(&format!("{GENERATE} -o suite")).exits(0);
    fixture
        .suitecov(&format!("{BATCH} --suites one -o batch"))
        .exits(0);
    let update = "check tasks --backend gcc --baseline b.csv --update-baseline --suites";
    fixture.suitecov(&format!("{update} one")).exits(0);

    let state = || {
        let files = files_in(&fixture, "report output suite batch b.csv");
        Vec::from_iter(files.into_iter().map(|file| (fixture.read(&file), file)))
    };
    let before = state();
    fixture.suite("hollow/p.zip", &[] as &[[i32; 0]]);

    for (command, status) in [
        ("run p.c --suite empty.zip -o report", 2),
        ("run broken.c --suite s.zip -o report", 2),
        ("reduce p.c --suite empty.zip -o suite", 2),
        ("generate safe.c --goal error --executions 10 -o suite", 1),
        (&format!("{BATCH} --suites one=nothing -o batch"), 2),
        (&format!("{BATCH} --suites nothing -o batch"), 2),
        (&format!("{update} one=nothing"), 2),
        (&format!("{update} one=hollow"), 0),
    ] {
        fixture.suitecov(command).exits(status);
        assert!(state() == before, "{command}");
    }

    fixture.testcov("broken.c --test-suite s.zip").exits(1);
    let request = format!("echo '{{\"write\": \"suite\"}}' | {SUITECOV} serve p.c");
    finish(fixture.command("sh", "-c").arg(request)).says(&["is left as it was"]);
    assert!(state() == before);
}

#[test]
fn a_folder_holds_one_run_and_the_users_own_files() {
    let fixture = fixture();
    fixture
        .suitecov(&format!("{RUN} {ALL_FORMATS} -o out"))
        .exits(0);
    fixture.write("out/tests.csv", "my,own,table\n");
    fixture
        .suitecov("check tasks --backend gcc -o out")
        .exits(2);

    fixture
        .suitecov(&format!("{RUN} --report compact -o out"))
        .exits(0);
    fixture
        .suitecov("check tasks --backend gcc -o out")
        .exits(0);
    fixture
        .suitecov(&format!("{RUN} --report compact -o out"))
        .exits(0);
    let names = [
        "code-quality.json",
        "findings.sarif",
        "junit.xml",
        "report-compact.zip",
        "report.html",
        "summary.md",
        "tests.csv",
    ];
    assert_eq!(fixture.list("out"), names);

    // Formats of one run add up, and those of another replace them.
    fixture
        .suitecov("report out --report lcov -o more")
        .exits(0);
    fixture
        .suitecov("report out --report json -o more")
        .exits(0);
    assert_eq!(fixture.list("more"), ["lcov.info", "report.json"]);
    fixture
        .suitecov("run p.c --suite one/p.zip -o other")
        .exits(0);
    fixture
        .suitecov("report other --report csv -o more")
        .exits(0);
    assert_eq!(fixture.list("more"), ["tests.csv"]);

    fixture.tool("cp", "other/report.json out").exits(0);
    fixture.suitecov("report out").exits(2).says(&["two runs"]);

    fixture
        .testcov("p.c --test-suite s.zip --goal error")
        .exits(0);
    fixture
        .testcov("p.c --test-suite one/p.zip --fast --results-format csv")
        .exits(0);
    let names = [
        "info_files",
        "instrumented_p.c",
        "results.csv",
        "testcov.log",
    ];
    assert_eq!(fixture.list("output"), names);
    assert_eq!(fixture.list("output/info_files"), ["t1.info", "t2.info"]);
}

#[test]
fn a_batch_that_changes_loses_its_comparison_and_no_date_chooses_its_journal() {
    let fixture = fixture();
    let batch = |flags: &str| {
        fixture
            .suitecov(&format!("{BATCH} --suites one -o out {flags}"))
            .exits(0)
    };
    let merged = || {
        fixture.suitecov("merge out -o merged").exits(0);
        fixture.csv("merged/results.csv", "covered")
    };

    batch("--shard 1/1");
    fixture.suite("one/p.zip", &[[-1]]);
    batch("");
    fixture
        .tool("touch", "-d tomorrow out/shard-1-of-1.jsonl")
        .exits(0);
    assert_eq!(merged(), ["1"]);

    fixture.suitecov("diff merged out -o out").exits(0);
    fixture.suite("one/p.zip", &[[-1], [0], [1]]);
    batch("--shard 1/1");
    fixture
        .tool("touch", "-d yesterday out/shard-1-of-1.jsonl")
        .exits(0);
    assert_eq!(merged(), ["3"]);

    // The comparison is about the whole batch, which only this run changes.
    assert!(fixture.path("out/diff.html").exists());
    batch("");
    assert!(!fixture.path("out/diff.html").exists());
}

#[test]
fn parallel_updates_of_a_baseline_keep_each_others_lines() {
    let fixture = fixture();
    let names = ["q", "r", "s", "t"];
    for name in names {
        fixture.task(&format!("tasks/{name}/{name}"), SIGN);
        fixture.suite(&format!("one/{name}.zip"), &[[1]]);
    }

    let update = "--suites one --backend gcc --baseline b.csv --update-baseline";
    let checks = names.map(|name| fixture.spawn(SUITECOV, &format!("check tasks/{name} {update}")));
    for mut check in checks {
        assert!(check.wait().unwrap().success());
    }
    assert_eq!(fixture.read("b.csv").matches(",branches,").count(), 4);
}

#[test]
fn every_written_suite_keeps_its_score_under_both_rules() {
    let program = "int main(void) { int x = __VERIFIER_nondet_int(), y = __VERIFIER_nondet_int();
        if (x == 1) x = 2; else x = 3;
        if (y == 2) return *(volatile int *)0;
        return *(volatile int *)(y ? &x : 0); }";
    let tests: &[&[i32]] = &[&[1, 0], &[0, 0], &[1, 1], &[0, 1], &[0, 2]];
    let fixture = Fixture::with(program, tests);
    let scores = |suite: &str| {
        let under = |rule| score(&fixture.run(&format!("--suite {suite} --scoring {rule}")));
        ["reached", "testcov"].map(under)
    };
    let expected = scores("s.zip");
    assert!(expected[0] > expected[1] && expected[1].0 > 0);

    for rule in ["reached", "testcov"] {
        for strategy in ["greedy", "by-order", "diff"] {
            let flags = format!("--scoring {rule} --strategy {strategy}");
            fixture
                .suitecov(&format!("reduce p.c --suite s.zip -o o.zip {flags}"))
                .exits(0);
            assert_eq!(scores("o.zip"), expected, "{flags}");
        }

        let requests = format!("{{\"run_many\": {tests:?}}}\n{{\"write\": \"served.zip\"}}");
        let script = format!("echo '{requests}' | {SUITECOV} serve p.c --scoring {rule}");
        finish(fixture.command("sh", "-c").arg(script)).exits(0);
        assert_eq!(scores("served.zip"), expected, "{rule}");

        fixture
            .testcov(&format!("p.c --test-suite s.zip --scoring {rule}"))
            .exits(0);
        assert_eq!(scores("output/reduced-suite.zip"), expected, "{rule}");
    }
}

#[test]
fn a_list_of_tests_is_whole_or_says_that_it_is_not() {
    let program = "int main(void) { int x = __VERIFIER_nondet_int(); return x ? 9 / (x - 2) : 0; }";
    let fixture = Fixture::with(program, &[&[0], &[1], &[2]]);

    fixture
        .suitecov(&format!("{RUN} --jobs 1 --report junit -o all"))
        .exits(0);
    assert!(
        fixture
            .read("all/junit.xml")
            .contains("tests=\"3\" failures=\"1\"")
    );
    assert!(fixture.read("all/report.html").contains("\"partial\":null"));

    fixture
        .suitecov(&format!("{RUN} --jobs 1 -o some"))
        .exits(0);
    assert!(
        fixture
            .read("some/report.html")
            .contains("\"partial\":\"Ran 2 of 3 tests")
    );
    let rendered = fixture.suitecov("report some --report junit");
    rendered.says(&[
        "its counts are partial",
        "<failure message=\"Ran 2 of 3 tests",
    ]);
}

#[test]
fn testcov_removes_no_file_that_may_be_the_users() {
    let fixture = fixture();
    let own = [
        ("instrumented_driver.c", "void __gcov_dump(void);\n"),
        ("info_files/merged.info", "TN:\nSF:/p.c\nFN:1,main\n"),
    ];
    for (name, text) in own {
        fixture.write(&format!("error/{name}"), text);
    }

    // The goal is a name, and no input that the folder of that name would hold.
    let command = "p.c --test-suite s.zip --goal error --output error --reduction-output kept";
    fixture.testcov(command).exits(0);
    for (name, text) in own {
        assert_eq!(fixture.read(&format!("error/{name}")), text);
    }
}

#[test]
fn a_suite_is_replaced_however_its_zip_has_spelled_the_names() {
    let fixture = fixture();
    let members = [
        ("./s/", String::new()),
        ("./s/metadata.xml", metadata(32)),
        ("./s/t1.xml", test_file(&[1])),
    ];
    fixture.zip("dots.zip", members);

    for _ in 0..2 {
        let command = "reduce p.c --backend gcc --suite dots.zip -o folder";
        fixture.suitecov(command).exits(0);
    }
    let command = "reduce p.c --backend gcc --suite s.zip -o dots.zip";
    fixture.suitecov(command).exits(0);
}

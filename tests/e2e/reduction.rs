//! Reduced suites: the same coverage, from the original files.

use crate::fixture::{Fixture, SIGN, column, score};
use crate::programs;

#[test]
fn a_reduced_suite_has_the_coverage_and_the_files_of_the_original() {
    for seed in 0..6 {
        let fixture = Fixture::new();
        fixture.write("p.c", programs::program(seed));
        fixture.suite("s.zip", &programs::tests(seed, 60));
        let goal = format!(
            "--goal {} --backend gcc",
            ["branches", "conditions", "statements"][seed as usize % 3]
        );
        fixture
            .suitecov(&format!("run p.c --suite s.zip {goal} -o whole"))
            .exits(0);
        for strategy in ["greedy", "by-order", "diff"] {
            fixture
                .suitecov(&format!(
                    "reduce p.c --suite s.zip {goal} --strategy {strategy} -o r.zip"
                ))
                .exits(0);
            fixture
                .suitecov(&format!("run p.c --suite r.zip {goal} -o part"))
                .exits(0);
            fixture
                .suitecov("diff whole part")
                .exits(0)
                .says(&["0 gained, 0 lost"]);
            let (original, reduced) = (fixture.unzip("s.zip"), fixture.unzip("r.zip"));
            assert!(
                reduced.len() < 30 && reduced[1..].iter().all(|file| original.contains(file)),
                "{seed} {strategy}"
            );
        }
    }
}

#[test]
fn testcov_accepts_a_reduced_suite() {
    let fixture = Fixture::with(SIGN, &[&[1], &[2], &[-1], &[-2], &[0]]);
    let kept = fixture
        .suitecov("reduce p.c --suite s.zip -o r.zip --json")
        .exits(0)
        .json();
    assert_eq!(
        (score(&kept), kept["kept"].to_string()),
        ((3, 4), r#"["t1.xml","t3.xml","t5.xml"]"#.to_owned())
    );
    fixture
        .original_testcov("--test-suite r.zip p.c")
        .says(&["Tests in suite: 3", "Coverage: 75.0%"]);
    fixture
        .suitecov("lint p.c --suite r.zip")
        .exits(0)
        .says(&["0 findings"]);
}

#[test]
fn both_of_testcovs_strategies_choose_what_it_chooses() {
    let fixture = Fixture::new();
    fixture.write("p.c", programs::program(21).replace("atexit(report);", ""));
    fixture.suite("s.zip", &programs::tests(5, 8));
    for strategy in ["BY_ORDER", "DIFF"] {
        let arguments = format!("--reduction {strategy} --test-suite s.zip p.c");
        fixture.original_testcov(&arguments);
        fixture
            .testcov(&format!("{arguments} --output ours"))
            .exits(0);
        let chosen = |output| {
            column(
                &fixture.json(&format!("{output}/results.json")),
                "Part of reduced suite",
            )
        };
        assert_eq!(chosen("ours"), chosen("output"), "{strategy}");
    }
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.write("thesis/chapter.tex", "text");
    fixture
        .suitecov("reduce p.c --suite s.zip -o s.zip")
        .exits(2)
        .says(&["s.zip", "not overwritten"]);
    fixture
        .suitecov("reduce p.c --suite s.zip -o thesis")
        .exits(2)
        .says(&["thesis", "not a suite"]);
    fixture.write("thesis/metadata.xml", crate::fixture::metadata(32));
    fixture.zip("photos.zip", [("cat.jpg", "")]);
    ["thesis", "photos.zip"].iter().for_each(|output| {
        _ = fixture
            .suitecov(&format!("reduce p.c --suite s.zip -o {output}"))
            .exits(2)
            .says(&["not a suite"])
    });
    assert_eq!(fixture.read("thesis/chapter.tex"), "text");
    (0..2).for_each(|_| {
        _ = fixture
            .suitecov("reduce p.c --suite s.zip -o kept")
            .exits(0)
    });
}

#[test]
fn a_zip_with_other_files_or_a_file_that_is_no_zip_is_not_replaced() {
    let fixture = Fixture::with(crate::fixture::SIGN, &[&[1]]);
    fixture.zip(
        "project.zip",
        [("pom.xml", "<project/>"), ("thesis.tex", "Years of work")],
    );
    fixture.write("notes.zip", "Years of work");

    for output in ["project.zip", "notes.zip"] {
        let before = std::fs::read(fixture.path(output)).unwrap();
        fixture
            .suitecov(&format!("reduce p.c --suite s.zip -o {output}"))
            .exits(2)
            .says(&[output, "not replaced"]);
        assert_eq!(std::fs::read(fixture.path(output)).unwrap(), before);
    }
}

//! The build cache, and the limits on compilers.

use std::fs;

use crate::fixture::{Fixture, SIGN, SUITECOV, finish, score};

fn is_cached(fixture: &Fixture, flags: &str) -> bool {
    fixture.run(flags)["backends"][0]["cached"] == true
}

#[test]
fn a_second_run_neither_compiles_nor_links() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    let calls = |flags: &str| {
        let run = format!("-v run p.c --suite s.zip --backend gcc {flags}");
        let log = fixture.suitecov(&run).exits(0).stderr;
        log.lines().any(|line| line.starts_with("debug: running"))
    };
    assert_eq!(
        [calls(""), calls(""), calls("--no-cache")],
        [true, false, true]
    );
}

#[test]
fn whatever_changes_the_binary_changes_the_key() {
    let fixture = Fixture::with(
        "#include \"limit.h\"\nint main(void) { return __VERIFIER_nondet_int() > LIMIT ? 4 : 5; }",
        &[&[1]],
    );
    fixture.write("limit.h", "#define LIMIT 0\n");
    assert_eq!(
        [is_cached(&fixture, ""), is_cached(&fixture, "")],
        [false, true]
    );
    for flags in ["-64", "--goal conditions", "--goal error"] {
        assert!(!is_cached(&fixture, flags), "{flags}");
    }
    fixture.write("limit.h", "#define LIMIT 9\n");
    assert_eq!(fixture.run("")["tests"][0]["exit_status"], 5);
}

#[test]
fn a_damaged_entry_is_built_again_and_the_size_is_bounded() {
    let fixture = Fixture::with(SIGN, &[&[1]]);
    fixture.run("");
    let entry = format!("cache/{}", fixture.list("cache")[0]);
    let bytes = fs::read(fixture.path(&entry)).unwrap();
    fixture.write(&entry, &bytes[..bytes.len() / 2]);
    assert_eq!(
        [is_cached(&fixture, ""), is_cached(&fixture, "")],
        [false, true]
    );

    fixture.write("cache/not-ours", "kept");
    for flags in ["-64", "-D OTHER"] {
        let mut run = fixture.command(
            SUITECOV,
            &format!("run p.c --suite s.zip --backend gcc {flags}"),
        );
        finish(run.env("SUITECOV_CACHE_SIZE", (bytes.len() * 3 / 2).to_string())).exits(0);
    }
    assert_eq!(
        (
            fixture.list("cache").len(),
            fixture.read("cache/not-ours").as_str()
        ),
        (2, "kept")
    );
}

#[test]
fn parallel_runs_in_one_folder_do_not_collide() {
    let fixture = Fixture::with(SIGN, &[&[1], &[0], &[-1]]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(score(&fixture.run("--output out")), (3, 4)));
            scope.spawn(|| {
                fixture
                    .testcov("--test-suite s.zip p.c --reduction-output kept")
                    .exits(0)
                    .says(&["Coverage: 75.0%"])
            });
        }
    });
    assert_eq!(score(&fixture.json("out/report.json")), (3, 4));
    assert_eq!(fixture.list("output/kept").len(), 4);
}

#[test]
fn compilers_run_under_limits() {
    let macros: String = (1..=40)
        .map(|n| format!("#define M{n} M{0} M{0}\n", n - 1))
        .collect();
    for (program, variable, value) in [
        (
            format!("#define M0\n{macros}M40"),
            "SUITECOV_COMPILE_TIMEOUT",
            "0.5",
        ),
        (
            "#include \"/dev/zero\"".to_owned(),
            "SUITECOV_COMPILE_MEMLIMIT",
            "300MB",
        ),
    ] {
        let fixture = Fixture::with(&program, &[&[1]]);
        finish(
            fixture
                .command(SUITECOV, "run p.c --suite s.zip --backend gcc")
                .env(variable, value),
        )
        .exits(2)
        .says(&["p.c", variable]);
    }
}

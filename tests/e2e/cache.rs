//! The build cache, and the limits on compilers.

use std::fs;

use crate::lab::{Lab, SIGN, SUITECOV, finish, score};

fn is_cached(lab: &Lab, flags: &str) -> bool {
    lab.run(flags)["backends"][0]["cached"] == true
}

#[test]
fn a_second_run_neither_compiles_nor_links() {
    let lab = Lab::with(SIGN, &[&[1]]);
    lab.script(
        "bin/gcc",
        &format!(
            "echo \"$@\" >>{}; exec /usr/bin/gcc \"$@\"",
            lab.path("calls").display()
        ),
    );
    let path = format!("{}:/usr/bin:/bin", lab.path("bin").display());
    let calls = |flags: &str| {
        lab.write("calls", "");
        finish(
            lab.command(
                SUITECOV,
                // In the sandbox the wrapper could not write its log.
                &format!("run p.c --suite s.zip --backend gcc --isolation none {flags}"),
            )
            .env("PATH", &path),
        )
        .exits(0);
        lab.read("calls").lines().count()
    };
    assert_eq!([calls(""), calls(""), calls("--no-cache")], [2, 0, 2]);
}

#[test]
fn whatever_changes_the_binary_changes_the_key() {
    let lab = Lab::with(
        "#include \"limit.h\"\nint main(void) { return __VERIFIER_nondet_int() > LIMIT ? 4 : 5; }",
        &[&[1]],
    );
    lab.write("limit.h", "#define LIMIT 0\n");
    assert_eq!([is_cached(&lab, ""), is_cached(&lab, "")], [false, true]);
    for flags in ["-64", "--goal conditions", "--goal error"] {
        assert!(!is_cached(&lab, flags), "{flags}");
    }
    lab.write("limit.h", "#define LIMIT 9\n");
    assert_eq!(lab.run("")["tests"][0]["exit_status"], 5);
}

#[test]
fn a_damaged_entry_is_built_again_and_the_size_is_bounded() {
    let lab = Lab::with(SIGN, &[&[1]]);
    lab.run("");
    let entry = format!("cache/{}", lab.list("cache")[0]);
    let bytes = fs::read(lab.path(&entry)).unwrap();
    lab.write(&entry, &bytes[..bytes.len() / 2]);
    assert_eq!([is_cached(&lab, ""), is_cached(&lab, "")], [false, true]);

    lab.write("cache/not-ours", "kept");
    for goal in ["conditions", "statements"] {
        let mut run = lab.command(
            SUITECOV,
            &format!("run p.c --suite s.zip --backend gcc --goal {goal}"),
        );
        finish(run.env("SUITECOV_CACHE_SIZE", (bytes.len() * 3 / 2).to_string())).exits(0);
    }
    assert_eq!(
        (lab.list("cache").len(), lab.read("cache/not-ours").as_str()),
        (2, "kept")
    );
}

#[test]
fn parallel_runs_in_one_folder_do_not_collide() {
    let lab = Lab::with(SIGN, &[&[1], &[0], &[-1]]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(score(&lab.run("--output out")), (3, 4)));
            scope.spawn(|| {
                lab.testcov("--test-suite s.zip p.c --reduction-output kept")
                    .exits(0)
                    .says(&["Coverage: 75.0%"])
            });
        }
    });
    assert_eq!(score(&lab.json("out/report.json")), (3, 4));
    assert_eq!(lab.list("output/kept").len(), 4);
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
        let lab = Lab::with(&program, &[&[1]]);
        finish(
            lab.command(SUITECOV, "run p.c --suite s.zip --backend gcc")
                .env(variable, value),
        )
        .exits(2)
        .says(&["p.c", variable]);
    }
}

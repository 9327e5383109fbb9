//! `batch --run`: testers under limits, what is kept of them, and their scores over time.

use serde_json::Value;

use super::tables;
use crate::fixture::{Fixture, SIGN, SUITECOV, cbmc, column, finish};

/// Makes a task, and the file `t.toml` with a tester for each script. A script gets its output folder and its
/// seed, and `emit N` writes a test with the input N. Each run adds its name to the file `runs`.
fn fixture_with(scripts: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);

    let mut config = String::new();
    for (name, script) in scripts {
        write_tester(&fixture, name, script);
        let words = format!("'./{name}', '{{output}}', '{{seed}}', '{{config}}/runs'");
        config += &format!("[testers.{name}]\ncommand = [{words}]\n");
    }
    fixture.write("t.toml", config);
    fixture
}

fn write_tester(fixture: &Fixture, name: &str, script: &str) {
    let emit =
        r#"out=$1; emit() { echo "<testcase><input>$1</input></testcase>" >"$out/test$1.xml"; }"#;
    fixture.script(name, &format!("{emit}\necho {name} >>\"$3\"\n{script}"));
}

const BATCH: &str = "batch --tasks tasks --backend gcc --config t.toml";

fn record(fixture: &Fixture, entry: &str) -> Value {
    fixture.json(&format!("out/suites/{entry}/branches/a/p.yml/run.json"))
}

#[test]
fn testers_run_with_each_seed_and_resume_shard_and_verify_as_any_batch() {
    let fixture = fixture_with(&[(
        "mine",
        "echo seed $2; echo warning >&2; emit 1; [ $2 = 1 ] || emit 0",
    )]);
    fixture.task("tasks/a/q", SIGN);
    fixture.suite("given/p.zip", &[[1]]);
    let batch = |flags: &str| {
        let command = format!("{BATCH} --suites given --run mine --time 60 {flags}");
        fixture.suitecov(&command).exits(0);
        fixture.read("runs").lines().count()
    };

    assert_eq!(batch("-o out"), 2);
    assert_eq!(batch("--seeds 2 -o out"), 4);
    assert_eq!(
        fixture.csv("out/results.csv", "tool repetition covered suite")[..3],
        [
            "given 1 1 given/p.zip",
            "mine 1 1 suites/mine/branches/a/p.yml/test-suite.zip",
            "mine 2 2 suites/mine.2/branches/a/p.yml/test-suite.zip",
        ]
    );
    assert_eq!(
        fixture.read("out/suites/mine.2/branches/a/p.yml/tester.log"),
        "seed 2\nwarning\n"
    );

    // Another rule needs a replay, and no new tests.
    assert_eq!(batch("--seeds 2 --scoring testcov -o out"), 4);
    batch("--seeds 2 --scoring testcov --shard 1/2 -o shards");
    batch("--seeds 2 --scoring testcov --shard 2/2 -o shards");
    fixture.suitecov("merge shards -o merged").exits(0);
    std::fs::remove_dir_all(fixture.path("shards")).unwrap();
    assert_eq!(
        tables(&fixture, "merged")[..4],
        tables(&fixture, "out")[..4]
    );

    fixture.suitecov("batch --verify merged").exits(0);
    fixture.edit("merged/timeline.csv", "Overall,60.000,", "Overall,6.000,");
    fixture.edit(
        "merged/results.jsonl",
        r#""timeline":[["#,
        r#""timeline":[[0,0.1],["#,
    );
    fixture.suite(
        "merged/suites/mine/branches/a/q.yml/test-suite.zip",
        &[[1], [7]],
    );
    fixture.suitecov("batch --verify merged").exits(1).says(&[
        "the suite has changed",
        "timeline.csv does not follow",
        "other goals, mutants or times",
    ]);
    assert_eq!(fixture.read("runs").lines().count(), 8);

    // A tester that is rebuilt runs again. If it is broken now, its earlier suites stay.
    write_tester(&fixture, "mine", "exit 3");
    assert_eq!(batch("-o out"), 10);
    assert_eq!(
        fixture
            .unzip("out/suites/mine/branches/a/p.yml/test-suite.zip.earlier")
            .len(),
        2
    );
    assert!(
        fixture
            .path("out/suites/mine.2/branches/a/p.yml/test-suite.zip")
            .exists()
    );
}

#[test]
fn a_tester_that_fails_is_a_row_with_its_cause() {
    let fixture = fixture_with(&[
        ("broken", "echo 'no solver' >&2; exit 3"),
        ("late", "emit 1; echo 'gave up' >&2; exit 3"),
        ("idle", "true"),
        ("garbled", "echo '<testcase><input>1</inp' >\"$1/t.xml\""),
        ("killed", "exit 137"),
        ("absent", "exec no-such-tester"),
        // Each of its two processes alone stays within the limit.
        (
            "greedy",
            "hold() { { head -c 70000000 /dev/zero; sleep 60; } | tail -c 70000000 >/dev/null; }; hold & hold",
        ),
    ]);
    let command = format!(
        "{BATCH} --run broken,late,idle --run absent,greedy,garbled,killed --time 30 --memlimit 100MB -o out"
    );
    fixture
        .suitecov(&command)
        .exits(0)
        .says(&["the tester failed"]);

    let rows = fixture.csv("out/results.csv", "tool verdict covered message");
    let starts = [
        "broken ERROR 0 the tester failed: no solver; see suites/broken/branches/a/p.yml/tester.log",
        "late DONE 1 the tester failed: gave up",
        "idle DONE 0 ",
        "absent ERROR 0 the tester failed: ",
        "greedy ERROR 0 the tester ran out of memory",
        "garbled ERROR 0 the tester failed: 1 unreadable test, such as t.xml",
        "killed ERROR 0 the tester failed: ",
    ];
    assert!(
        rows.iter()
            .zip(starts)
            .all(|(row, start)| row.starts_with(start)),
        "{rows:#?}"
    );
    assert!(
        fixture
            .csv("out/causes.csv", "tool cause")
            .contains(&"idle no-tests".to_owned())
    );

    // Only the testers that could not start or were killed are tried again, and the rows stay as they are.
    fixture.write("runs", "");
    fixture
        .suitecov(&command)
        .exits(0)
        .says(&["7 of them from earlier runs"]);
    assert_eq!(fixture.read("runs"), "absent\nkilled\n");
    fixture.suitecov("batch --verify out").exits(0);

    let refused = |flags: &str| {
        fixture
            .suitecov(&format!("{BATCH} --time 30 {flags} -o new"))
            .exits(2)
    };
    refused("--run nobody").says(&["there is no tester named `nobody`"]);
    refused("--run idle --require-isolation").says(&["outside the sandbox"]);
    refused("--run idle --suites idle=tasks").says(&["that --suites does not have"]);
    fixture.suite("new/suites/idle/branches/a/p.yml/test-suite.zip", &[[1]]);
    refused("--run idle").says(&["test-suite.zip: is not from a tester"]);
}

#[test]
fn a_tester_is_stopped_by_its_own_time_and_each_test_has_the_time_at_which_it_appeared() {
    // The shell waits until it has itself used half a second, and then leaves the work to a child.
    let work = "emit 1
        while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat; [ $((user + system)) -lt 50 ]; do :; done
        emit 0
        trap 'emit 7; exit' TERM
        timeout --foreground 100 sh -c 'while :; do :; done'";
    let fixture = fixture_with(&[("busy", work), ("asleep", "sleep 100; emit 0")]);
    fixture
        .suitecov(&format!("{BATCH} --run busy,asleep --time 1 -o out"))
        .exits(0);
    assert_eq!(
        fixture.csv("out/results.csv", "tool covered message"),
        ["busy 3 ", "asleep 0 the tester wrote no test in its time"]
    );

    let times = column(&record(&fixture, "busy")["tests"], "seconds");
    let times = Vec::from_iter(times.iter().map(|time| time.parse::<f64>().unwrap()));
    assert!(
        times[0] < 0.3 && (0.45..0.8).contains(&times[1]) && times[2] == 1.0,
        "{times:?}"
    );

    let timeline = fixture.csv("out/timeline.csv", "tool category seconds score");
    for row in [
        "busy Overall 0.400 0.2500",
        "busy Overall 0.900 0.5000",
        "busy Overall 1.000 0.7500",
    ] {
        assert!(timeline.contains(&row.to_owned()), "{row}");
    }
    assert!(
        fixture
            .read("out/plots/time-Overall.svg")
            .contains(">asleep<")
    );
}

#[test]
fn the_built_in_search_repeats_with_its_seed_on_both_tracks() {
    let fixture = fixture_with(&[]);
    for folder in ["out", "again"] {
        let command =
            format!("{BATCH} --run generate --time 600 --goal error --goal branches -o {folder}");
        fixture.suitecov(&command).exits(0);
    }

    assert_eq!(
        fixture.csv("out/results.csv", "verdict score"),
        ["TRUE 1.0000", "DONE 1.0000"]
    );
    assert_eq!(
        fixture.read("again/results.csv"),
        fixture.read("out/results.csv")
    );
    assert!(fixture.path("out/plots/time-Cover-Error.svg").exists());
}

#[test]
fn afl_and_cbmc_keep_their_tests_when_their_time_is_over() {
    let fixture = fixture_with(&[]);
    let tools = cbmc().replace("/bin/cbmc", "/bin:") + &std::env::var("PATH").unwrap();
    let mut command = fixture.command(SUITECOV, &format!("{BATCH} --run afl,cbmc --time 3 -o out"));
    finish(command.env("PATH", tools)).exits(0);

    let rows = fixture.csv("out/results.csv", "tool verdict message");
    assert_eq!(rows, ["afl DONE ", "cbmc DONE "]);
    assert_eq!(fixture.csv("out/results.csv", "covered")[1], "4");

    // AFL++ writes its tests only at the end, but has its seeds from the start.
    let afl = record(&fixture, "afl");
    assert!(afl["tests"][0]["seconds"].as_f64() < Some(3.0), "{afl}");
    assert!(afl["seconds"].as_f64() >= Some(3.0), "{afl}");
}

#[test]
fn a_merge_keeps_the_last_suite_of_a_tester_that_now_finds_nothing() {
    let fixture = fixture_with(&[("mine", "")]);
    let run_and_merge = |script: &str, shard: &str| {
        write_tester(&fixture, "mine", script);
        let command = format!("{BATCH} --run mine --time 30 --shard 1/1 -o {shard}");
        fixture.suitecov(&command).exits(0);
        fixture.suitecov(&format!("merge {shard} -o out"))
    };
    let suite = fixture.path("out/suites/mine/branches/a/p.yml/test-suite.zip");

    run_and_merge("emit 7", "first").exits(0);
    let found = std::fs::read(&suite).unwrap();
    run_and_merge("true", "second").exits(0);
    run_and_merge("true # again", "third").exits(0);
    assert_eq!(
        std::fs::read(suite.with_extension("zip.earlier")).unwrap(),
        found
    );
}

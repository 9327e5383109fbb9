//! `suitecov batch` and `merge`: finding tasks and suites, tables, resuming and shards.

use rustix::process::Signal;

use crate::fixture::{
    DECLARATIONS, Fixture, SIGN, SUITECOV, column, eventually, finish, metadata, project,
    python_tool, signal, test_file,
};

impl Fixture {
    /// A task such as `tasks/a/t`, with both coverage properties.
    pub fn task(&self, path: &str, program: &str) {
        self.write(&format!("{path}.c"), format!("{DECLARATIONS}{program}"));
        let name = path.rsplit('/').next().unwrap();
        self.write(
            &format!("{path}.yml"),
            self.read(&project("sv-samples/loops/collatz.yml"))
                .replace("collatz", name),
        );
        self.tool(
            "cp",
            &format!("-R {} tasks", project("sv-samples/properties")),
        )
        .exits(0);
    }

    /// Some columns of a table, with spaces between them.
    pub fn csv(&self, name: &str, titles: &str) -> Vec<String> {
        let rows = csv::Reader::from_path(self.path(name))
            .unwrap()
            .into_deserialize::<std::collections::HashMap<String, String>>();
        rows.map(Result::unwrap)
            .map(|row| {
                titles
                    .split(' ')
                    .map(|title| row[title].as_str())
                    .collect::<Vec<_>>()
                    .join(" ")
            })
            .collect()
    }
}

const BATCH: &str = "batch --tasks tasks/A.set tasks/B.set --suites one=one two=two --backend gcc";

fn competition() -> Fixture {
    let fixture = Fixture::new();
    ["tasks/a/p", "tasks/a/q", "tasks/a/r", "tasks/b/s"]
        .iter()
        .for_each(|task| fixture.task(task, SIGN));
    fixture.task("tasks/a/r", "int main(void) { return missing; }");
    fixture.write(
        "tasks/A.set",
        "# comment\r\n// another\r\n  a/*.yml\r\na/p.yml\r\n",
    );
    fixture.write("tasks/B.set", "b/*.yml\n");
    for (suite, tests) in [
        (
            "one/logs/Test-Comp26_coverage-branches/p.yml/test-suite.zip",
            &[[1], [0]][..],
        ),
        (
            "one/logs/Test-Comp26_coverage-error-call/p.yml/test-suite.zip",
            &[[7]],
        ),
        ("one/r.zip", &[[1]]),
        ("one/s.zip", &[[1], [0], [-1], [7]]),
        ("two/p.zip", &[[1], [-1], [7]]),
    ] {
        fixture.suite(suite, tests);
    }
    fixture.write("one/q.zip", "damaged");
    fixture.write("two/deep/q.yml/test-suite/t.xml", test_file(&[0]));
    fixture
}

#[test]
fn every_pair_is_one_row_and_scores_are_normalised() {
    let fixture = competition();
    fixture
        .suitecov(&format!(
            "{BATCH} --goal tasks/properties/coverage-branches.prp -o out"
        ))
        .exits(0);
    assert_eq!(
        fixture.csv(
            "out/results.csv",
            "tool task category verdict covered total percent"
        ),
        [
            "one a/p.yml A DONE 2 4 50.0",
            "two a/p.yml A DONE 3 4 75.0",
            "one a/q.yml A ERROR 0 0 0.0",
            "two a/q.yml A DONE 1 4 25.0",
            "one a/r.yml A ERROR 0 0 0.0",
            "two a/r.yml A MISSING 0 0 0.0",
            "one b/s.yml B DONE 4 4 100.0",
            "two b/s.yml B MISSING 0 0 0.0",
        ]
    );
    assert_eq!(
        fixture.csv("out/scores.csv", "tool category score"),
        [
            "one A 0.5000",
            "one B 1.0000",
            "one Overall 2.3333",
            "two A 1.0000",
            "two B 0.0000",
            "two Overall 0.6667",
        ]
    );
    assert!(
        fixture
            .read("out/index.html")
            .contains(r#"{"task":"a/p.yml","tool":"one","count":1,"goals":"5:8:then"}"#)
    );

    fixture
        .tool(
            python_tool("table-generator"),
            "out/one.results.xml out/two.results.xml --name t --format csv --no-diff -o tables",
        )
        .exits(0);
    let table = fixture.read(&format!("tables/{}", fixture.list("tables")[0]));
    assert!(
        table.lines().any(|line| line.starts_with("a/p.yml\tdone")
            && line.contains("\t50.0")
            && line.contains("\t75.0")),
        "{table}"
    );

    fixture
        .suitecov(&format!("{BATCH} --goal error --rules test-comp -o errors"))
        .exits(0);
    assert_eq!(
        fixture.csv("errors/results.csv", "verdict score")[..4],
        [
            "TRUE 1.0000",
            "TRUE 1.0000",
            "ERROR 0.0000",
            "UNKNOWN 0.0000"
        ]
    );
    assert!(
        fixture
            .read("errors/results.jsonl")
            .contains(r#"\"timeout_seconds\":50.0"#)
    );
}

#[test]
fn tasks_are_chosen_by_property_and_by_benchmark_definition() {
    let fixture = competition();
    fixture.write(
        "tasks/a/q.yml",
        fixture
            .read("tasks/a/q.yml")
            .replace("coverage-branches", "coverage-error-call"),
    );
    fixture.write("tasks/a/r.yml", "input_files: [");
    fixture.write("tasks/Slow.set", "a/r.yml\n");
    fixture.write("bench.xml", "<benchmark><rundefinition name='r'><tasks name='Joined'><includesfile>tasks/A.set</includesfile>
        <includesfile>tasks/B.set</includesfile><excludesfile>tasks/Slow.set</excludesfile></tasks>
        <tasks name='Errors'><include>tasks/a/p.yml</include><propertyfile>tasks/properties/coverage-error-call.prp</propertyfile></tasks>
        </rundefinition></benchmark>");
    let rows = |tasks: &str| {
        fixture
            .suitecov(&format!(
                "batch --tasks {tasks} --suites two --backend gcc -o out"
            ))
            .exits(0);
        fixture.csv("out/results.csv", "task category verdict")
    };
    assert_eq!(
        rows("bench.xml"),
        ["a/p.yml Joined DONE", "b/s.yml Joined MISSING"]
    );
    assert_eq!(
        rows("tasks"),
        ["a/p.yml a DONE", "a/r.yml a ERROR", "b/s.yml b MISSING"]
    );
    let elsewhere = project("sv-samples/properties/coverage-branches.prp");
    fixture
        .suitecov(&format!(
            "batch --tasks tasks/b --suites two -o out --goal {elsewhere}"
        ))
        .exits(2)
        .says(&["has the property"]);
    fixture.write("tasks/B.set", "c/*.yml\n");
    fixture
        .suitecov(&format!("{BATCH} -o out"))
        .exits(2)
        .says(&["B.set: matches no task"]);
}

#[test]
fn namesakes_and_goals_are_never_mixed_up() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/t", SIGN);
    fixture.task("tasks/b/t", &format!("{SIGN}\n"));
    let hash = fixture.tool("sha256sum", "tasks/b/t.c").stdout[..64].to_owned();
    let suite = |path: &str, metadata: String| {
        fixture.zip(
            path,
            [("metadata.xml", metadata), ("t.xml", test_file(&[1]))],
        )
    };
    suite("by-folder/a/t.yml/test-suite.zip", metadata(32));
    suite("by-hash/t.zip", metadata(32).replace("null", &hash));
    suite("unclear/t.yml/test-suite.zip", metadata(32));
    suite("twice/1/a/t.yml/test-suite.zip", metadata(32));
    suite("twice/2/a/t.yml/test-suite.zip", metadata(32));
    suite(
        "by-claim/1/a/t.yml/test-suite.zip",
        metadata(32).replace("none", "@CALL(reach_error)"),
    );
    suite(
        "by-claim/2/a/t.yml/test-suite.zip",
        metadata(32).replace("none", "@DECISIONEDGE"),
    );
    fixture.suitecov("batch --tasks tasks --suites by-folder by-hash unclear twice by-claim --backend gcc -o out").exits(0);
    assert_eq!(
        fixture.csv("out/results.csv", "verdict").join(" "),
        "DONE MISSING ERROR ERROR DONE MISSING DONE ERROR MISSING MISSING"
    );
    assert!(
        fixture.csv("out/results.csv", "suite")[4].contains("/2/")
            && fixture.csv("out/results.csv", "message")[2].contains("ambiguous")
    );
    fixture
        .suitecov("batch --tasks tasks/b --suites by-folder --backend gcc -o out")
        .exits(0);
    assert_eq!(fixture.csv("out/results.csv", "verdict"), ["MISSING"]);
    suite(
        "stale/1/t.zip",
        metadata(32)
            .replace("null", &hash)
            .replace("none", "@CALL(reach_error)"),
    );
    suite(
        "stale/2/t.zip",
        metadata(32)
            .replace("null", &"0".repeat(64))
            .replace("none", "@DECISIONEDGE"),
    );
    fixture
        .suitecov("batch --tasks tasks/b --suites stale --backend gcc -o out")
        .exits(0);
    assert_eq!(fixture.csv("out/results.csv", "suite"), ["stale/2/t.zip"]);
}

fn tables(fixture: &Fixture, folder: &str) -> [String; 3] {
    ["results.csv", "scores.csv", "index.html"]
        .map(|name| fixture.read(&format!("{folder}/{name}")))
}

#[test]
fn a_batch_resumes_from_any_point_and_redoes_only_what_changed() {
    let fixture = competition();
    let computed = |folder: &str| {
        fixture
            .suitecov(&format!("{BATCH} --json -o {folder}"))
            .exits(0)
            .json()["computed"]
            .as_u64()
            .unwrap()
    };
    assert_eq!([computed("out"), computed("out")], [8, 0]);

    // A kill leaves some beginning of the journal.
    let (journal, expected) = (fixture.read("out/results.jsonl"), tables(&fixture, "out"));
    for length in (0..journal.len()).step_by(journal.len() / 12) {
        fixture.write("cut/results.jsonl", &journal[..length]);
        let whole = journal[..length]
            .split_inclusive('\n')
            .filter(|line| line.starts_with("{\"result\"") && line.ends_with('\n'));
        assert_eq!(computed("cut"), 8 - whole.count() as u64);
        assert_eq!(tables(&fixture, "cut"), expected);
    }

    fixture.suite("two/p.zip", &[[1]]);
    assert_eq!(computed("out"), 1);
    for header in ["", "int more;"] {
        fixture.task("tasks/a/p", &format!("#include \"p.h\"\n{SIGN}"));
        fixture.write("tasks/a/p.h", header);
        assert_eq!(computed("out"), 2);
    }
}

/// One test of `b/s` sleeps. A goal stays open, or the run would not wait for that test.
fn slow_competition(seconds: u32) -> Fixture {
    let fixture = competition();
    let main = format!("if (x == 7) sleep({seconds}); else if (x == 8) return 1;");
    fixture.task(
        "tasks/b/s",
        &format!(
            "unsigned sleep(unsigned); int main(void) {{ int x = __VERIFIER_nondet_int(); {main} }}"
        ),
    );
    fixture
}

#[test]
fn a_killed_batch_ends_with_the_same_tables() {
    let fixture = slow_competition(1);
    let mut child = fixture.spawn(SUITECOV, &format!("{BATCH} -o killed"));
    eventually("a result is written", || {
        std::fs::read_to_string(fixture.path("killed/results.jsonl"))
            .is_ok_and(|text| text.contains("\"result\""))
    });
    signal(&child, Signal::KILL);
    child.wait().unwrap();
    ["killed", "out"]
        .iter()
        .for_each(|folder| _ = fixture.suitecov(&format!("{BATCH} -o {folder}")).exits(0));
    assert_eq!(tables(&fixture, "killed"), tables(&fixture, "out"));
}

#[test]
fn what_the_machine_spoils_is_worked_out_again() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[1], [0]]);
    fixture.script("bin/gcc", "eval \"$FAULT\"; exec /usr/bin/gcc \"$@\"");
    fixture.script("killed/cc1/cc1", "kill -KILL $$");
    fixture.script("killed/as/as", "kill -HUP $$");
    fixture.script("killed/ld/ld", "kill -TERM $$");
    let path = format!("{}:/usr/bin:/bin", fixture.path("bin").display());
    let killed = |part| {
        format!(
            "export COMPILER_PATH={}/{part}",
            fixture.path("killed").display()
        )
    };
    let batch = |flags: &str, (variable, value): (&str, &str)| {
        let arguments = format!("batch --tasks tasks --suites one --no-cache {flags} -o out");
        finish(
            fixture
                .command(SUITECOV, &arguments)
                .env("PATH", &path)
                .env(variable, value),
        )
        .exits(0);
        fixture.read("out/results.csv")
    };
    let (gcc, die) = ("--backend gcc", "kill -TERM $$");
    let full = "echo 'as: Fatal error: p.o: No space left on device' >&2; exit 1";
    let in_mutants = format!(
        "[ -e {0} ] && {die}; case $* in *' -pie '*) : >{0}; esac",
        fixture.path("linked").display()
    );
    for (flags, fault, sign) in [
        (gcc, ("FAULT", die), "signal 15"),
        (gcc, ("FAULT", "sh -c 'kill -KILL $$'; exit"), "signal 9"),
        (gcc, ("FAULT", &killed("cc1")), "Killed"),
        (gcc, ("FAULT", &killed("as")), "Hangup"),
        (gcc, ("FAULT", &killed("ld")), "signal 15"),
        (gcc, ("FAULT", full), "No space left"),
        (gcc, ("SUITECOV_COMPILE_TIMEOUT", "0.0001"), "ran past"),
        (
            "--backend gcc,clang",
            ("FAULT", &killed("cc1")),
            "gcc failed",
        ),
        (
            // In the sandbox the wrapper could not leave its mark.
            "--backend gcc --mutation --isolation none",
            ("FAULT", &in_mutants),
            "no mutation score",
        ),
    ] {
        let spoilt = batch(flags, fault);
        assert!(spoilt.contains(sign), "{fault:?}: {spoilt}");
        batch(flags, ("FAULT", ""));
        assert_eq!(
            fixture.csv("out/results.csv", "verdict covered message"),
            ["DONE 2 "],
            "{fault:?}"
        );
        std::fs::remove_dir_all(fixture.path("out")).unwrap();
    }
    // Nor does it count against a task.
    finish(
        fixture
            .command(SUITECOV, "check tasks --backend gcc")
            .env("PATH", &path)
            .env("FAULT", die),
    )
    .exits(3)
    .says(&["gcc", "signal 15"]);
}

#[test]
fn shards_merge_to_the_tables_of_the_whole() {
    let fixture = competition();
    for flags in [
        "-o out",
        "--shard 1/3 -o x",
        "--shard 2/3 -o x",
        "--shard 3/3 -o y",
        "--shard 3/3 --timeout 1 -o other",
    ] {
        fixture.suitecov(&format!("{BATCH} {flags}")).exits(0);
    }
    fixture.suitecov("merge y x -o merged").exits(0);
    assert_eq!(tables(&fixture, "merged"), tables(&fixture, "out"));
    fixture
        .suitecov("merge x -o no")
        .exits(2)
        .says(&["missing: 3/3"]);
    fixture
        .suitecov("merge x other -o no")
        .exits(2)
        .says(&["other/shard-3-of-3.jsonl", "settings"]);
    fixture.write(
        "y/shard-3-of-3.jsonl",
        fixture
            .read("y/shard-3-of-3.jsonl")
            .replace("\"complete\"\n", ""),
    );
    fixture
        .suitecov("merge x y -o no")
        .exits(2)
        .says(&["not complete"]);
    fixture
        .suitecov(&format!("{BATCH} --shard 0/3 -o no"))
        .exits(2)
        .says(&["from 1 to N"]);
}

#[test]
fn a_stored_journal_of_version_1_opens_whole() {
    let (fixture, stored) = (Fixture::new(), project("tests/data/stored/batch-1.jsonl"));
    let merged = fixture
        .suitecov(&format!("merge {stored} -o out --json"))
        .exits(0)
        .json();
    assert_eq!(
        (column(&merged["ranking"], "tool"), &merged["tasks"]),
        (vec!["samples".to_owned()], &12.into())
    );
    assert_eq!(
        fixture.csv("out/results.csv", "task covered total")[6],
        "loops/collatz.yml 7 8"
    );
    let lines = |path: &str| {
        fixture
            .read(path)
            .lines()
            .map(str::to_owned)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(lines("out/results.jsonl"), lines(&stored));

    let newer = fixture
        .read(&stored)
        .replace("\"schema\":1", "\"schema\":2");
    fixture.write("newer/results.jsonl", &newer);
    fixture
        .suitecov(&format!(
            "batch --tasks {0} --suites {0}/suites -o newer",
            project("sv-samples")
        ))
        .exits(2)
        .says(&["format version 2"]);
    assert_eq!(fixture.read("newer/results.jsonl"), newer);
}

#[test]
#[ignore = "needs the cluster that `make test-slurm` starts"]
fn slurm_runs_the_shards_and_resubmits_one_that_is_killed() {
    let fixture = slow_competition(5);
    let mut child = fixture.spawn(SUITECOV, &format!("{BATCH} --slurm --shards 2 -o cluster"));
    eventually("the second shard runs", || {
        fixture.path("cluster/shards/shard-2-of-2.jsonl").exists()
    });
    let job = fixture
        .read("log")
        .split_whitespace()
        .nth(2)
        .unwrap()
        .to_owned();
    fixture
        .tool("scancel", &format!("--signal=KILL --full {job}_2"))
        .exits(0);
    assert!(child.wait().unwrap().success(), "{}", fixture.read("log"));
    assert!(
        fixture.read("log").contains("for shards 2\n"),
        "{}",
        fixture.read("log")
    );
    fixture.suitecov(&format!("{BATCH} -o out")).exits(0);
    assert_eq!(tables(&fixture, "cluster"), tables(&fixture, "out"));
}

#[test]
fn the_cluster_script_refuses_to_start_outside_a_namespace() {
    let fixture = Fixture::new();
    fixture
        .tool(
            crate::fixture::project("scripts/with-slurm"),
            "--in-namespace touch ran",
        )
        .exits(1)
        .says(&["not the first process of a PID namespace"]);
    assert!(!fixture.path("ran").exists() && fixture.list("tmp").is_empty());
}

#[test]
fn the_jobs_of_an_array_get_the_pinned_compilers() {
    let fixture = competition();
    fixture.script("bin/sbatch", "echo 'no cluster' >&2; exit 1");
    fixture.script("pinned", "exec gcc \"$@\"");
    let mut batch = fixture.command(SUITECOV, &format!("{BATCH} -o out --slurm"));
    batch
        .env("PATH", fixture.path("bin"))
        .env("SUITECOV_GCC", "./pinned");
    finish(&mut batch)
        .exits(3)
        .says(&["sbatch failed: no cluster"]);

    let pin = format!("--gcc {}", fixture.path("pinned").display());
    assert!(fixture.read("out/shards/job.sh").contains(&pin));
}

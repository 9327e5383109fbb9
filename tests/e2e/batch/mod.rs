//! `suitecov batch` and `merge`: finding tasks and suites, tables, resuming and shards.

mod against;
mod details;
mod diff;
mod finding;
mod output;
mod repetitions;
mod slurm;
mod stored;
mod testers;
mod tracks;
mod verify;

use std::collections::HashMap;

use rustix::process::Signal;

use crate::fixture::{
    DECLARATIONS, Fixture, Ran, SIGN, SUITECOV, cbmc_with_helpers, eventually, finish, metadata,
    project, python_tool, signal, test_file,
};

impl Fixture {
    /// Writes a task such as `tasks/a/t`, with both coverage properties.
    pub fn task(&self, path: &str, program: &str) {
        self.write(&format!("{path}.c"), format!("{DECLARATIONS}{program}"));

        let name = path.rsplit('/').next().unwrap();
        let model = self.read(&project("sv-samples/loops/collatz.yml"));
        self.write(&format!("{path}.yml"), model.replace("collatz", name));

        let properties = project("sv-samples/properties");
        self.tool("cp", &format!("-R {properties} tasks")).exits(0);
    }

    /// Replaces some text in a file, which must hold it.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no `{old}` in {name}");
        self.write(name, text.replace(old, new));
    }

    /// Returns some columns of each row of a table. Spaces separate the titles, and the cells.
    pub fn csv(&self, name: &str, titles: &str) -> Vec<String> {
        let mut table = csv::Reader::from_path(self.path(name)).unwrap();

        let mut rows = Vec::new();
        for row in table.deserialize() {
            let row: HashMap<String, String> = row.unwrap();
            let cells: Vec<&str> = titles.split(' ').map(|title| &*row[title]).collect();
            rows.push(cells.join(" "));
        }
        rows
    }
}

const BATCH: &str = "batch --tasks tasks/A.set tasks/B.set --suites one=one two=two --backend gcc";

/// Makes four tasks in two categories, and two generators. The task `r` does not compile, one suite
/// is damaged, and two are missing.
fn competition() -> Fixture {
    let fixture = Fixture::new();
    for task in ["tasks/a/p", "tasks/a/q", "tasks/b/s"] {
        fixture.task(task, SIGN);
    }
    fixture.task("tasks/a/r", "int main(void) { return missing; }");

    let untidy_set = "# comment\r\n// another\r\n  a/*.yml\r\na/p.yml\r\n";
    fixture.write("tasks/A.set", untidy_set);
    fixture.write("tasks/B.set", "b/*.yml\n");

    let in_logs = |goal| format!("one/logs/Test-Comp26_coverage-{goal}/p.yml/test-suite.zip");
    fixture.suite(&in_logs("branches"), &[[1], [0]]);
    fixture.suite(&in_logs("error-call"), &[[7]]);
    fixture.write("one/q.zip", "damaged");
    fixture.suite("one/r.zip", &[[1]]);
    fixture.suite("one/s.zip", &[[1], [0], [-1], [7]]);

    fixture.suite("two/p.zip", &[[1], [-1], [7]]);
    fixture.write("two/deep/q.yml/test-suite/t.xml", test_file(&[0]));
    fixture
}

/// Runs the batch of the competition with further flags.
fn batch(fixture: &Fixture, flags: &str) -> Ran {
    fixture.suitecov(&format!("{BATCH} {flags}"))
}

#[test]
fn every_pair_is_one_row_and_scores_are_normalised() {
    let fixture = competition();
    let goal = "tasks/properties/coverage-branches.prp";
    batch(&fixture, &format!("--goal {goal} -o out")).exits(0);

    let titles = "tool task category verdict covered total percent";
    assert_eq!(
        fixture.csv("out/results.csv", titles),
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

    // BenchExec reads the XML files.
    let arguments =
        "out/one.results.xml out/two.results.xml --name t --format csv --no-diff -o tables";
    fixture
        .tool(python_tool("table-generator"), arguments)
        .exits(0);
    let table = fixture.read(&format!("tables/{}", fixture.list("tables")[0]));
    let row = table.lines().find(|row| row.starts_with("a/p.yml\tdone"));
    let has_both_scores = |row: &str| row.contains("\t50.0") && row.contains("\t75.0");
    assert!(row.is_some_and(has_both_scores), "{table}");
}

#[test]
fn an_error_goal_gives_whole_points_and_the_rules_give_the_limits() {
    let fixture = competition();
    batch(&fixture, "--goal error --rules test-comp -o out").exits(0);

    assert_eq!(
        fixture.csv("out/results.csv", "verdict score")[..4],
        [
            "TRUE 1.0000",
            "TRUE 1.0000",
            "ERROR 0.0000",
            "UNKNOWN 0.0000"
        ]
    );

    let journal = fixture.read("out/results.jsonl");
    assert!(journal.contains(r#"\"timeout_seconds\":50.0"#));
}

const BENCHMARK: &str = "<benchmark><rundefinition name='r'>
  <tasks name='Joined'>
    <includesfile>tasks/A.set</includesfile>
    <includesfile>tasks/B.set</includesfile>
    <excludesfile>tasks/Slow.set</excludesfile>
  </tasks>
  <tasks name='Errors'>
    <include>tasks/a/p.yml</include>
    <propertyfile>tasks/properties/coverage-error-call.prp</propertyfile>
  </tasks>
</rundefinition></benchmark>";

#[test]
fn tasks_are_chosen_by_property_and_by_benchmark_definition() {
    let fixture = competition();
    fixture.edit("tasks/a/q.yml", "coverage-branches", "coverage-error-call");
    fixture.write("tasks/a/r.yml", "input_files: [");
    fixture.write("tasks/Slow.set", "a/r.yml\n");
    fixture.write("bench.xml", BENCHMARK);

    let rows = |tasks: &str| {
        let command = format!("batch --tasks {tasks} --suites two --backend gcc -o out");
        fixture.suitecov(&command).exits(0);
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

    // A task must name the very property file, and a copy does not count.
    let copy = project("sv-samples/properties/coverage-branches.prp");
    let command = format!("batch --tasks tasks/b --suites two -o out --goal {copy}");
    fixture
        .suitecov(&command)
        .exits(2)
        .says(&["has the property"]);

    fixture.write("tasks/B.set", "c/*.yml\n");
    batch(&fixture, "-o out")
        .exits(2)
        .says(&["B.set: matches no task"]);
}

#[test]
fn namesakes_and_goals_are_never_mixed_up() {
    let fixture = Fixture::new();
    fixture.task("tasks/a/t", SIGN);
    fixture.task("tasks/b/t", &format!("{SIGN}\n"));
    let hash_of_b = &fixture.tool("sha256sum", "tasks/b/t.c").stdout[..64];

    // The hash `null` and the goal `none` tell nothing.
    let suite = |path: &str, hash: &str, goal: &str| {
        let metadata = metadata(32).replace("null", hash).replace("none", goal);
        let files = [("metadata.xml", metadata), ("t.xml", test_file(&[1]))];
        fixture.zip(path, files);
    };
    let (branches, error) = ("@DECISIONEDGE", "@CALL(reach_error)");
    suite("by-folder/a/t.yml/test-suite.zip", "null", "none");
    suite("by-hash/t.zip", hash_of_b, "none");
    suite("unclear/t.yml/test-suite.zip", "null", "none");
    suite("twice/1/a/t.yml/test-suite.zip", "null", "none");
    suite("twice/2/a/t.yml/test-suite.zip", "null", "none");
    suite("by-claim/1/a/t.yml/test-suite.zip", "null", error);
    suite("by-claim/2/a/t.yml/test-suite.zip", "null", branches);

    let run = |tasks: &str, suites: &str| {
        let command = format!("batch --tasks {tasks} --suites {suites} --backend gcc -o out");
        fixture.suitecov(&command).exits(0);
    };
    let cells = |title: &str| fixture.csv("out/results.csv", title);

    run("tasks", "by-folder by-hash unclear twice by-claim");
    let verdicts = cells("verdict");
    assert_eq!(verdicts[..5].join(" "), "DONE MISSING ERROR ERROR DONE");
    assert_eq!(
        verdicts[5..].join(" "),
        "MISSING DONE ERROR MISSING MISSING"
    );
    assert!(cells("suite")[4].contains("/2/"));
    assert!(cells("message")[2].contains("ambiguous"));

    // A suite stays with its owner even if that task is not in the batch.
    run("tasks/b", "by-folder");
    assert_eq!(cells("verdict"), ["MISSING"]);

    // The right goal counts for more than the right hash.
    suite("stale/1/t.zip", hash_of_b, error);
    suite("stale/2/t.zip", &"0".repeat(64), branches);
    run("tasks/b", "stale");
    assert_eq!(cells("suite"), ["stale/2/t.zip"]);
}

/// Reads the output files that must be the same whenever the inputs are.
fn tables(fixture: &Fixture, folder: &str) -> [String; 5] {
    let names = [
        "results.csv",
        "scores.csv",
        "causes.csv",
        "statistics.csv",
        "index.html",
    ];
    let without_dates = |text: String| match text.split_once("\"origins\":") {
        Some((start, rest)) => start.to_owned() + rest.split_once("\"is_comparison\"").unwrap().1,
        None => text,
    };
    names.map(|name| without_dates(fixture.read(&format!("{folder}/{name}"))))
}

#[test]
fn a_batch_resumes_from_any_point_and_redoes_only_what_changed() {
    let fixture = competition();
    let computed = |folder: &str| {
        let run = batch(&fixture, &format!("--json -o {folder}")).exits(0);
        run.json()["computed"].as_u64().unwrap()
    };
    assert_eq!(computed("out"), 8);
    assert_eq!(computed("out"), 0);

    // A kill leaves some beginning of the journal.
    let journal = fixture.read("out/results.jsonl");
    let is_whole_result = |line: &&str| line.starts_with("{\"result\"") && line.ends_with('\n');
    for length in (0..journal.len()).step_by(journal.len() / 12) {
        let beginning = &journal[..length];
        fixture.write("cut/results.jsonl", beginning);

        let kept = beginning.split_inclusive('\n').filter(is_whole_result);
        assert_eq!(computed("cut"), 8 - kept.count() as u64);
        assert_eq!(tables(&fixture, "cut"), tables(&fixture, "out"));
    }

    fixture.suite("two/p.zip", &[[1]]);
    assert_eq!(computed("out"), 1);

    // First the program changes, and then only its header.
    for header in ["", "int more;"] {
        fixture.task("tasks/a/p", &format!("#include \"p.h\"\n{SIGN}"));
        fixture.write("tasks/a/p.h", header);
        assert_eq!(computed("out"), 2);
    }
}

/// Makes a competition in which one test of `b/s` sleeps. A goal of that task stays open, or the run
/// would not wait for the test.
fn slow_competition(seconds: u32) -> Fixture {
    let program = format!(
        "unsigned sleep(unsigned);
        int main(void) {{
          int x = __VERIFIER_nondet_int();
          if (x == 7) sleep({seconds}); else if (x == 8) return 1;
        }}"
    );

    let fixture = competition();
    fixture.task("tasks/b/s", &program);
    fixture
}

#[test]
fn a_killed_batch_ends_with_the_same_tables() {
    let fixture = slow_competition(1);
    let mut child = fixture.spawn(SUITECOV, &format!("{BATCH} -o killed"));

    eventually("a result is written", || {
        let journal = std::fs::read_to_string(fixture.path("killed/results.jsonl"));
        journal.is_ok_and(|text| text.contains("\"result\""))
    });
    signal(&child, Signal::KILL);
    child.wait().unwrap();

    batch(&fixture, "-o killed").exits(0);
    batch(&fixture, "-o out").exits(0);
    assert_eq!(tables(&fixture, "killed"), tables(&fixture, "out"));
}

/// A shell command with which the gcc of [`faulty_machine`] ends its own process.
const TERMINATE: &str = "kill -TERM $$";

/// Makes one task with a suite, and a `gcc` that first runs the shell command in `$FAULT`. Each
/// folder in `killed` has a part of gcc that dies of a signal.
fn faulty_machine() -> Fixture {
    let fixture = Fixture::new();
    fixture.task("tasks/a/p", SIGN);
    fixture.suite("one/p.zip", &[[1], [0]]);

    // It keeps its version, so only the fault can be why a result is computed again.
    fixture.script(
        "bin/gcc",
        "[ \"$1\" = --version ] || eval \"$FAULT\"; exec /usr/bin/gcc \"$@\"",
    );
    fixture.script("killed/cc1/cc1", "kill -KILL $$");
    // Under `nohup` a compiler inherits that a hangup is ignored.
    let hang_up = "exec env --default-signal sh -c 'kill -HUP $$'";
    fixture.script("killed/as/as", hang_up);
    fixture.script("killed/ld/ld", "kill -TERM $$");
    fixture
}

/// Runs suitecov on a [`faulty_machine`], with one more variable in its environment.
fn run_with(fixture: &Fixture, arguments: &str, (variable, value): (&str, &str)) -> Ran {
    let path = format!("{}:/usr/bin:/bin", fixture.path("bin").display());
    let mut command = fixture.command(SUITECOV, arguments);
    finish(command.env("PATH", path).env(variable, value))
}

#[test]
fn what_the_machine_spoils_is_worked_out_again() {
    let fixture = faulty_machine();
    let parts = fixture.path("killed");
    let killed = |part| format!("export COMPILER_PATH={}/{part}", parts.display());
    let full_disk = "echo 'as: Fatal error: p.o: No space left on device' >&2; exit 1";
    let after_first_link = format!(
        "[ -e {0} ] && {TERMINATE}; case $* in *' -pie '*) : >{0}; esac",
        fixture.path("linked").display()
    );

    let gcc = "--backend gcc";
    let both = "--backend gcc,clang";
    // In the sandbox the wrapper could not leave its mark.
    let mutants = "--backend gcc --mutation --isolation none";
    let cases = [
        (gcc, ("FAULT", TERMINATE), "signal 15"),
        (gcc, ("FAULT", "sh -c 'kill -KILL $$'; exit"), "signal 9"),
        (gcc, ("FAULT", &killed("cc1")), "Killed"),
        (gcc, ("FAULT", &killed("as")), "Hangup"),
        (gcc, ("FAULT", &killed("ld")), "signal 15"),
        (gcc, ("FAULT", full_disk), "No space left"),
        (gcc, ("SUITECOV_COMPILE_TIMEOUT", "0.0001"), "ran past"),
        (both, ("FAULT", &killed("cc1")), "gcc failed"),
        (mutants, ("FAULT", &after_first_link), "no mutation score"),
    ];

    for (flags, fault, message) in cases {
        let command = format!("batch --tasks tasks --suites one --no-cache {flags} -o out");
        run_with(&fixture, &command, fault).exits(0);
        let spoilt = fixture.read("out/results.csv");
        assert!(spoilt.contains(message), "{fault:?}: {spoilt}");

        run_with(&fixture, &command, ("FAULT", "")).exits(0);
        let mended = fixture.csv("out/results.csv", "verdict covered message");
        assert_eq!(mended, ["DONE 2 "], "{fault:?}");

        std::fs::remove_dir_all(fixture.path("out")).unwrap();
    }
}

#[test]
fn what_the_machine_spoils_does_not_count_against_a_task() {
    let fixture = faulty_machine();
    run_with(&fixture, "check tasks --backend gcc", ("FAULT", TERMINATE))
        .exits(3)
        .says(&["gcc", "signal 15"]);
}

#[test]
fn shards_merge_to_the_tables_of_the_whole() {
    let fixture = competition();
    batch(&fixture, "-o out").exits(0);
    batch(&fixture, "--shard 1/3 -o x").exits(0);
    batch(&fixture, "--shard 2/3 -o x").exits(0);
    batch(&fixture, "--shard 3/3 -o y").exits(0);

    fixture.suitecov("merge y x -o merged").exits(0);
    assert_eq!(tables(&fixture, "merged"), tables(&fixture, "out"));

    let refused = |shards: &str| fixture.suitecov(&format!("merge {shards} -o no")).exits(2);
    refused("x").says(&["missing: 3/3"]);

    batch(&fixture, "--shard 3/3 --timeout 1 -o other").exits(0);
    refused("x other").says(&["other/shard-3-of-3.jsonl", "settings"]);

    // A shard may be given twice, unless it is not clear which of the two is meant.
    batch(&fixture, "--shard 1/3 -o again").exits(0);
    fixture.suitecov("merge x y again -o merged").exits(0);
    fixture.suite("two/p.zip", &[[1]]);
    batch(&fixture, "--shard 1/3 -o again").exits(0);
    refused("x y again").says(&[
        "again/shard-1-of-3.jsonl: has other results",
        "x/shard-1-of-3",
    ]);

    fixture.edit("y/shard-3-of-3.jsonl", "\"complete\"\n", "");
    refused("x y").says(&["not complete"]);

    batch(&fixture, "--shard 0/3 -o no")
        .exits(2)
        .says(&["from 1 to N"]);
}

#[test]
fn a_compiler_counts_by_what_it_is_and_not_by_where_it_lies() {
    let fixture = competition();
    let wrapper = "exec gcc \"$@\"";
    fixture.script("node1/cc", wrapper);
    fixture.script("node2/cc", wrapper);
    fixture.script("patched/cc", &format!("# Another build.\n{wrapper}"));
    let computed =
        |flags: &str| batch(&fixture, &format!("--json {flags}")).json()["computed"].clone();

    assert_eq!(computed("--shard 1/2 --gcc node1/cc -o x"), 4);
    assert_eq!(computed("--shard 1/2 --gcc node2/cc -o x"), 0);
    assert_eq!(computed("--shard 2/2 --gcc node2/cc -o y"), 4);
    fixture.suitecov("merge x y -o merged").exits(0);

    // The suite that is there and whole is replayed again with the other compiler.
    assert_eq!(computed("--shard 2/2 --gcc patched/cc -o y"), 2);
    let hash = &fixture.tool("sha256sum", "patched/cc").stdout[..64];
    fixture.suitecov("merge x y -o merged").exits(2).says(&[
        "y/shard-2-of-2.jsonl",
        "in its compilers: gcc is `gcc ",
        hash,
    ]);
}

#[test]
fn shards_under_other_rules_are_not_merged() {
    let fixture = competition();
    let same_limits = "--scoring testcov --timeout 50 --memlimit 6GB --budget 600";
    batch(&fixture, "--shard 1/2 --rules test-comp -o x").exits(0);
    batch(&fixture, &format!("--shard 2/2 {same_limits} -o x")).exits(0);

    fixture
        .suitecov("merge x -o merged")
        .exits(2)
        .says(&["in its rules: none against test-comp"]);
}

#[test]
fn shards_without_a_tools_scores_do_not_replace_them() {
    let fixture = competition();
    batch(&fixture, "-o out").exits(0);
    let before = fixture.read("out/results.jsonl");

    std::fs::create_dir(fixture.path("empty")).unwrap();
    for (folder, suites) in [("x", "one=one two=empty"), ("y", "three=empty")] {
        let shard = format!("batch --tasks tasks --backend gcc --shard 1/1 --suites {suites}");
        fixture.suitecov(&format!("{shard} -o {folder}")).exits(0);

        let ran = fixture.suitecov(&format!("merge {folder} -o out"));
        ran.exits(2).says(&["keeps the earlier results of"]);
        assert_eq!(fixture.read("out/results.jsonl"), before);
    }
}

#[test]
fn a_result_keeps_its_goals_though_its_task_was_edited_meanwhile() {
    let fixture = competition();
    let with = |tool: &str| {
        let command = format!("batch --tasks tasks/B.set --backend gcc --suites {tool}=one -o out");
        fixture.suitecov(&command).exits(0)
    };

    with("first");
    fixture.task("tasks/b/s", &format!("\n{SIGN}"));
    with("second");
    fixture.task("tasks/b/s", SIGN);
    with("first");
    fixture.suitecov("batch --verify out").exits(0);
}

#[test]
fn a_comparison_does_not_outlast_an_interrupted_run() {
    let fixture = competition();
    batch(&fixture, "-o out").exits(0);
    fixture.suitecov("diff out out -o out").exits(0);
    assert!(fixture.path("out/diff.html").exists());

    fixture.edit("out/results.jsonl", "\"complete\"\n", "");
    batch(&fixture, "-o out").exits(0);
    assert!(!fixture.path("out/diff.html").exists());
}

#[test]
fn proofs_are_made_again_once_cbmc_is_installed() {
    let fixture = competition();
    let computed = |programs: &[String]| {
        let path = fixture.path_with_compilers_and(programs);
        let command =
            "batch --tasks tasks/B.set --suites one --backend gcc --attainable --json -o out";
        run_with(&fixture, command, ("PATH", &path)).json()["computed"].clone()
    };
    let with_cbmc = cbmc_with_helpers();

    assert_eq!([&[][..], &[], &with_cbmc].map(computed), [1, 0, 1]);
}

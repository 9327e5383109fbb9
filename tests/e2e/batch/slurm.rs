//! `batch --slurm`: on a real cluster, and on stand-ins for what one node cannot show.

use super::{BATCH, batch, competition, slow_competition, tables};
use crate::fixture::{Fixture, Ran, SUITECOV, eventually, finish, project};

#[test]
#[ignore = "needs the cluster that `make test-slurm` starts"]
fn slurm_runs_the_shards_and_resubmits_one_that_is_killed() {
    // The cluster allows two jobs in an array, and the slow task is the second shard's only one.
    let fixture = slow_competition(3);
    fixture.task("tasks/a/a", "int main(void) { return 0; }");
    let flags = "--slurm --shards 3 --throttle 2 --sbatch=--quiet --reports -o 100%j";
    let log = std::fs::File::create(fixture.path("log")).unwrap();
    let mut command = fixture.command(SUITECOV, &format!("{BATCH} {flags}"));
    command
        .env("SQUEUE_NAMES", "another")
        .env("SQUEUE_STATES", "SUSPENDED");
    let mut child = command
        .stdout(log.try_clone().unwrap())
        .stderr(log)
        .spawn()
        .unwrap();

    eventually("the second shard runs", || {
        fixture.path("100%j/shards/shard-2-of-3.jsonl").exists()
    });

    // The log starts with "Submitted job ID".
    let log = fixture.read("log");
    let job = log.split_whitespace().nth(2).unwrap();
    let second_shard = format!("{job}_2");
    fixture
        .tool("scontrol", &format!("show job {second_shard}"))
        .says(&["ArrayTaskThrottle=2"]);
    fixture
        .tool("scancel", &format!("--signal=KILL --full {second_shard}"))
        .exits(0);

    let status = child.wait().unwrap();
    let log = fixture.read("log");
    assert!(status.success(), "{log}");
    let submitted = log
        .lines()
        .filter_map(|line| Some(line.split_once("for shards ")?.1));
    assert_eq!(Vec::from_iter(submitted), ["1, 2", "3", "2"], "{log}");
    assert!(fixture.read("100%j/shards/2+1.log").contains("results for"));

    batch(&fixture, "--reports -o out").exits(0);
    assert_eq!(tables(&fixture, "100%j"), tables(&fixture, "out"));
}

#[test]
fn the_cluster_script_refuses_to_start_outside_a_namespace() {
    let fixture = Fixture::new();
    fixture
        .tool(project("scripts/with-slurm"), "--in-namespace touch ran")
        .exits(1)
        .says(&["not the first process of a PID namespace"]);
    assert!(!fixture.path("ran").exists() && fixture.list("tmp").is_empty());
}

/// Runs the competition as one shard, with the Slurm commands in the fixture's `bin`.
fn with_stand_ins(fixture: &Fixture, flags: &str) -> Ran {
    let mut batch = fixture.command(
        SUITECOV,
        &format!("{BATCH} -o out --slurm --shards 1 {flags}"),
    );
    let path = format!("{}:/usr/bin:/bin", fixture.path("bin").display());
    finish(batch.env("PATH", path).env("SUITECOV_GCC", "./pinned"))
}

fn cluster_of_stand_ins(sbatch: &str) -> Fixture {
    let fixture = competition();
    fixture.script("pinned", "exec gcc \"$@\"");
    fixture.script("bin/sbatch", sbatch);
    fixture
}

#[test]
fn the_jobs_of_an_array_get_the_pinned_compilers() {
    let fixture = cluster_of_stand_ins("echo 'no cluster' >&2; exit 1");
    with_stand_ins(&fixture, "")
        .exits(3)
        .says(&["sbatch failed: no cluster"]);

    let pin = format!("--gcc {}", fixture.path("pinned").display());
    assert!(fixture.read("out/shards/job.sh").contains(&pin));
}

#[test]
fn a_job_on_another_cluster_is_followed_until_its_files_show() {
    // The job runs at once, but its journal shows only in part, and its marker not at all.
    let fixture = cluster_of_stand_ins(
        "echo submitted >>submissions
        SLURM_ARRAY_TASK_ID=1 sh out/shards/job.sh 0 >/dev/null 2>&1
        mkdir late; mv out/shards/1.done out/shards/*.jsonl late
        head -n 2 late/shard-1-of-1.jsonl >out/shards/shard-1-of-1.jsonl
        echo 'Welcome to the site'; echo '42;far'",
    );
    fixture.script(
        "bin/squeue",
        "case $* in *--clusters=far*--jobs=42*) ;; *) touch asked-elsewhere; esac
        echo 'CLUSTER: far'; echo '1 COMPLETED'
        { sleep 0.3; mv late/1.done out/shards; sleep 0.7; mv late/*.jsonl out/shards; } >/dev/null 2>&1 &",
    );

    with_stand_ins(&fixture, "")
        .exits(0)
        .says(&["Submitted job 42 on far", "8 results"]);
    assert_eq!(fixture.read("submissions"), "submitted\n");
    assert!(!fixture.path("asked-elsewhere").exists());
}

#[test]
fn a_submission_without_an_id_or_without_arrays_is_an_error() {
    let fixture = cluster_of_stand_ins("echo 'Job 7 to start at noon' >&2");
    with_stand_ins(&fixture, "--sbatch=--test-only")
        .exits(3)
        .says(&["sbatch named no job", "to start at noon"]);

    fixture.script(
        "bin/sbatch",
        "echo 'Invalid job array specification' >&2; exit 1",
    );
    with_stand_ins(&fixture, "--shards 4")
        .exits(3)
        .says(&["sbatch failed: Invalid job array specification"]);
}

//! Runs the shards of a batch as a Slurm job array, and again those that fail.

use std::ffi::OsString;
use std::fs;
use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::journal;
use super::shard::Shard;
use crate::engine::Options;
use crate::process;
use crate::support::error::{Context, Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::{files, text};

/// How often a shard is submitted before the batch fails.
const ATTEMPTS: usize = 3;
/// How long the controller may fail to answer before the wait is given up.
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(600);
/// The bounds of the time between two questions to the controller.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How a batch is to be run on a Slurm cluster.
pub struct Cluster {
    /// The arguments with which this program runs the batch. Each job adds its shard to them.
    pub arguments: Vec<OsString>,
    /// The number of shards, unless there are fewer tasks.
    pub shards: NonZero<usize>,
    /// Further arguments for `sbatch`.
    pub sbatch_arguments: Vec<String>,
}

/// A job array with one job for each shard.
pub struct Array<'a> {
    /// The command that runs one shard once `--shard` and `--output` are added.
    command: Vec<OsString>,
    shards: usize,
    /// The folder for the job script, and for each shard's journal and log.
    folder: &'a Path,
    sbatch_arguments: &'a [String],
    stop: &'a Stop,
}

impl<'a> Array<'a> {
    pub fn new(
        cluster: &'a Cluster,
        tasks: usize,
        folder: &'a Path,
        options: &Options,
        stop: &'a Stop,
    ) -> Result<Self> {
        let program = std::env::current_exe().doing("find this program")?;
        let mut command = vec![program.into_os_string()];
        command.extend(cluster.arguments.iter().cloned());

        // Pinned compilers become flags, as a job may have another environment and another PATH.
        for (flag, compiler) in [("--gcc", &options.gcc), ("--clang", &options.clang)] {
            if let Some(path) = compiler {
                command.extend([flag.into(), path.into()]);
            }
        }

        Ok(Array {
            command,
            shards: cluster.shards.get().min(tasks),
            folder,
            sbatch_arguments: &cluster.sbatch_arguments,
            stop,
        })
    }

    /// Runs all shards to their end, and returns the paths of their journals.
    pub fn run(&self, observer: &dyn Observer) -> Result<Vec<PathBuf>> {
        let script = self.folder.join("job.sh");
        files::write(&script, self.script()?)?;

        // Earlier results may be out of date, so every shard runs and finds that out for itself.
        let mut unfinished: Vec<usize> = (1..=self.shards).collect();
        for &number in &unfinished {
            let _ = fs::remove_file(self.done_marker(number));
        }

        for _ in 0..ATTEMPTS {
            let job = self.submit(&script, &unfinished, observer)?;
            if let Err(error) = self.wait(&job) {
                let _ = query(Command::new("scancel").arg(&job));
                return Err(error);
            }

            unfinished.retain(|&number| !self.done_marker(number).exists());
            if unfinished.is_empty() {
                return Ok(self.journals());
            }
        }
        Err(self.failure(&unfinished))
    }

    /// The job script. It runs one shard, and leaves the shard's marker if that succeeds.
    fn script(&self) -> Result<Vec<u8>> {
        let command = shell_quoted(&self.command)?;
        let folder = shell_quoted(&[self.folder.into()])?;
        let shard = format!("\"$SLURM_ARRAY_TASK_ID/{}\"", self.shards);

        let parts: [&[u8]; 9] = [
            b"#!/bin/sh\n",
            &command,
            b" --shard ",
            shard.as_bytes(),
            b" --output ",
            &folder,
            b" && touch ",
            &folder,
            b"/\"$SLURM_ARRAY_TASK_ID.done\"\n",
        ];
        Ok(parts.concat())
    }

    /// The file that the job script makes when a shard has succeeded.
    fn done_marker(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.done"))
    }

    /// Submits some shards, and returns the id of the job.
    fn submit(&self, script: &Path, shards: &[usize], observer: &dyn Observer) -> Result<String> {
        let numbers: Vec<String> = shards.iter().map(usize::to_string).collect();
        let mut sbatch = Command::new("sbatch");
        sbatch
            .args(["--parsable", "--job-name=suitecov", "--open-mode=append"])
            .arg("--output")
            .arg(self.folder.join("%a.log"))
            .args(self.sbatch_arguments)
            .arg(format!("--array={}", numbers.join(",")))
            .arg(script);

        let answer = match query(&mut sbatch)? {
            Reply::Answer(answer) => answer,
            Reply::Complaint(words) => return Err(Error::Tool(format!("sbatch failed: {words}"))),
        };

        // The name of the cluster may follow the id.
        let job = answer.split(';').next().unwrap_or("");
        let numbers = text::some_of(&numbers, 20);
        observer.note(&format!("Submitted job {job} for shards {numbers}"));
        Ok(job.to_owned())
    }

    /// Waits until no shard of a job is queued or running.
    fn wait(&self, job: &str) -> Result<()> {
        let started = Instant::now();
        let mut last_answer = started;

        loop {
            match is_queued(job) {
                Ok(false) => return Ok(()),
                Ok(true) => last_answer = Instant::now(),
                Err(error) if last_answer.elapsed() > CONTROLLER_TIMEOUT => return Err(error),
                Err(_) => {}
            }

            // Long jobs are asked about seldom, to spare the controller.
            self.pause((started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))?;
        }
    }

    /// Sleeps in short steps, so that a signal is noticed soon.
    fn pause(&self, length: Duration) -> Result<()> {
        let end = Instant::now() + length;
        while Instant::now() < end {
            self.stop.check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn journals(&self) -> Vec<PathBuf> {
        let count = self.shards;
        let names = (1..=count).map(|number| journal::file_name(Some(Shard { number, count })));
        names.map(|name| self.folder.join(name)).collect()
    }

    fn failure(&self, shards: &[usize]) -> Error {
        let log = |number| format!("{}/{number}.log", self.folder.display());
        let logs: Vec<String> = shards.iter().map(log).collect();
        let logs = text::some_of(&logs, 5);
        Error::Tool(format!("some shards failed {ATTEMPTS} times; see {logs}"))
    }
}

fn shell_quoted(words: &[OsString]) -> Result<Vec<u8>> {
    let words = words.iter().map(|word| word.as_bytes());
    shlex::bytes::try_join(words).doing("write the job script")
}

/// What a command of Slurm said.
enum Reply {
    /// The standard output of a command that succeeded.
    Answer(String),
    /// The standard error of a command that failed.
    Complaint(String),
}

fn query(command: &mut Command) -> Result<Reply> {
    let (finished, stdout) = process::query(command)
        .map_err(|error| Error::Tool(format!("{error}; it is part of Slurm")))?;

    if !finished.success() {
        return Ok(Reply::Complaint(finished.stderr.trim().to_owned()));
    }
    let answer = String::from_utf8_lossy(&stdout);
    Ok(Reply::Answer(answer.trim().to_owned()))
}

/// Whether any shard of a job is still waiting or running.
fn is_queued(job: &str) -> Result<bool> {
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--format=%i", "--jobs", job]);

    match query(&mut squeue)? {
        Reply::Answer(queued) => Ok(!queued.is_empty()),
        // The controller forgets a job some minutes after its end. Only squeue's words tell that
        // from a failure, as its exit status is the same.
        Reply::Complaint(words) if words.contains("Invalid job id") => Ok(false),
        Reply::Complaint(words) => Err(Error::Tool(format!("squeue failed: {words}"))),
    }
}

//! Runs the shards of a batch as Slurm job arrays, and again those that fail.

mod commands;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Blame, Error, Result};
use model::support::{files, text};
use sandbox::process::tool;

use super::journal;
use super::shard::Shard;
use crate::engine::Options;
use commands::{Job, JobState, Submission, Submitted};

/// How often a shard is submitted before the batch fails.
const ATTEMPTS: usize = 3;
/// How long the controller may fail to answer before the wait is given up.
const CONTROLLER_TIMEOUT: Duration = Duration::from_secs(600);
/// How long the files of a job that has ended may take to show. NFS keeps what it knows of a folder
/// for up to a minute.
const FILE_TIMEOUT: Duration = Duration::from_secs(120);
/// The bounds of the time between two questions to the controller.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The most jobs in one array under Slurm's default `MaxArraySize`. A site that allows fewer says so.
const USUAL_ARRAY_SIZE: usize = 1000;

/// How a batch is to be run on a Slurm cluster.
pub struct Cluster {
    /// The arguments with which this program runs the batch. Each job adds its shard to them.
    pub arguments: Vec<OsString>,
    /// The number of shards, unless there are fewer tasks.
    pub shards: NonZero<usize>,
    /// The most shards that run at once.
    pub throttle: Option<NonZero<usize>>,
    /// Further arguments for `sbatch`.
    pub sbatch_arguments: Vec<String>,
}

/// The jobs of a batch, one for each shard. If they are too many for one array, several arrays run
/// one after another.
pub struct Array<'a> {
    cluster: &'a Cluster,
    /// The command that runs one shard once `--shard` and `--output` are added.
    command: Vec<OsString>,
    shards: usize,
    /// The absolute path of the folder for the job script, and for each shard's journal and log.
    folder: PathBuf,
    /// The highest index that an array may have, as far as is known.
    highest_index: usize,
    /// The latest log of each shard.
    logs: BTreeMap<usize, PathBuf>,
    context: &'a Context,
}

impl<'a> Array<'a> {
    pub fn new(
        cluster: &'a Cluster,
        tasks: usize,
        folder: &Path,
        options: &Options,
        context: &'a Context,
    ) -> Result<Self> {
        let program = tool::suitecov()?;
        let mut command = vec![program.into_os_string()];
        command.extend(cluster.arguments.iter().cloned());

        // Pinned compilers become flags, as a job may have another environment and another PATH.
        for (flag, compiler) in [("--gcc", &options.gcc), ("--clang", &options.clang)] {
            if let Some(path) = compiler {
                command.extend([flag.into(), path.into()]);
            }
        }

        Ok(Array {
            cluster,
            command,
            shards: cluster.shards.get().min(tasks),
            folder: std::path::absolute(folder).about(folder)?,
            highest_index: USUAL_ARRAY_SIZE,
            logs: BTreeMap::new(),
            context,
        })
    }

    /// Runs all shards to their end, and returns the paths of their journals.
    pub fn run(mut self) -> Result<Vec<PathBuf>> {
        files::write(&self.script_path(), self.script()?)?;
        let sets_array = |own: &String| own.starts_with("--array") || own.starts_with("-a");
        if self.cluster.sbatch_arguments.iter().any(sets_array) {
            let message = "--sbatch=--array has no effect; use --shards and --throttle";
            self.context.warn(Code::Usage, message);
        }

        // Earlier results may be out of date, so every shard runs and finds that out for itself.
        let mut unfinished: Vec<usize> = (1..=self.shards).collect();
        for &number in &unfinished {
            let _ = fs::remove_file(self.done_marker(number));
        }

        for _ in 0..ATTEMPTS {
            let mut waiting = &unfinished[..];
            while !waiting.is_empty() {
                let taken = self.run_one_array(waiting)?;
                waiting = &waiting[taken..];
            }

            unfinished.retain(|&number| !self.is_done(number));
            if unfinished.is_empty() {
                return Ok((1..=self.shards)
                    .map(|number| self.journal(number))
                    .collect());
            }
        }
        Err(self.failure(&unfinished))
    }

    /// Runs as many of some shards as one array can hold, from the first. Returns how many those are.
    fn run_one_array(&mut self, waiting: &[usize]) -> Result<usize> {
        // A job's index is the number of its shard, less an offset that keeps indices within bounds.
        let offset = (waiting[0] - 1) / self.highest_index * self.highest_index;
        let indices = waiting.iter().map(|number| number - offset);
        let indices: Vec<usize> = indices
            .take_while(|&index| index <= self.highest_index)
            .collect();
        let shards = &waiting[..indices.len()];

        let log_start = match offset {
            0 => String::new(),
            _ => format!("{offset}+"),
        };
        let submission = Submission {
            script: &self.script_path(),
            argument: offset,
            indices: &indices,
            throttle: self.cluster.throttle,
            log_prefix: &self.folder.join(&log_start),
            arguments: &self.cluster.sbatch_arguments,
        };
        let job = match (submission.submit()?, indices[indices.len() - 1]) {
            (Submitted::Accepted(job), _) => job,
            (Submitted::TooLarge(words), 1) => {
                return Err(Error::Tool(format!("sbatch failed: {words}")));
            }
            (Submitted::TooLarge(_), highest) => {
                self.highest_index = highest.div_ceil(2);
                return Ok(0);
            }
        };

        let numbers = text::some_of(&Vec::from_iter(shards.iter().map(usize::to_string)), 20);
        let message = format!("Submitted job {job} for shards {numbers}");
        self.context.note(Code::Machine, message);
        for index in &indices {
            let log = self.folder.join(format!("{log_start}{index}.log"));
            self.logs.insert(offset + index, log);
        }

        let states = self.wait_for_end(&job).inspect_err(|_| job.cancel())?;
        let has_not_failed =
            |&number: &usize| states.get(&(number - offset)) != Some(&JobState::Failed);
        self.wait_for_files(shards.iter().copied().filter(has_not_failed).collect())?;
        Ok(shards.len())
    }

    fn script_path(&self) -> PathBuf {
        self.folder.join("job.sh")
    }

    /// The job script. It runs one shard, and if that succeeds leaves a marker with the size of the
    /// shard's journal. Its argument is the offset of the array's indices.
    fn script(&self) -> Result<Vec<u8>> {
        let here = std::env::current_dir().doing("find the working folder")?;
        let count = self.shards;
        let run_and_mark = format!(
            " --shard \"$shard/{count}\" --output \"$folder\" || exit\n\
             wc -c <\"$folder/shard-$shard-of-{count}.jsonl\" >\"$folder/$shard.done\"\n"
        );

        let parts: [&[u8]; 7] = [
            b"#!/bin/sh\nshard=$(($1 + SLURM_ARRAY_TASK_ID))\nfolder=",
            &shell_quoted(&[self.folder.clone().into()])?,
            b"\ncd ",
            &shell_quoted(&[here.into()])?,
            b" || exit\n",
            &shell_quoted(&self.command)?,
            run_and_mark.as_bytes(),
        ];
        Ok(parts.concat())
    }

    fn done_marker(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.done"))
    }

    fn journal(&self, number: usize) -> PathBuf {
        let count = self.shards;
        self.folder
            .join(journal::file_name(Some(Shard { number, count })))
    }

    /// Whether a shard has succeeded, and all of its journal shows on this machine.
    fn is_done(&self, number: usize) -> bool {
        let marker = fs::read_to_string(self.done_marker(number)).unwrap_or_default();
        let Ok(size) = marker.trim().parse::<u64>() else {
            return false;
        };

        // NFS asks its server about a file when the file is opened.
        let status = File::open(self.journal(number)).and_then(|file| file.metadata());
        status.is_ok_and(|status| status.len() >= size)
    }

    /// Waits until no job of an array is queued or running, and returns their last known states.
    fn wait_for_end(&self, job: &Job) -> Result<BTreeMap<usize, JobState>> {
        let started = Instant::now();
        let mut last_answer = started;
        let mut known = BTreeMap::new();

        loop {
            match job.states() {
                Ok(states) => {
                    let is_active = states.values().any(|&state| state == JobState::Active);
                    known.extend(states);
                    if !is_active {
                        return Ok(known);
                    }
                    last_answer = Instant::now();
                }
                Err(error) if last_answer.elapsed() > CONTROLLER_TIMEOUT => return Err(error),
                Err(_) => {}
            }

            // Long jobs are asked about seldom, to spare the controller.
            self.pause((started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))?;
        }
    }

    /// Gives a network file system time to show the files of shards that have ended.
    fn wait_for_files(&self, mut shards: Vec<usize>) -> Result<()> {
        let started = Instant::now();

        loop {
            // Opening the folder makes NFS forget that it has found a name missing there.
            let _ = fs::read_dir(&self.folder);
            shards.retain(|&number| !self.is_done(number));

            if shards.is_empty() || started.elapsed() > FILE_TIMEOUT {
                return Ok(());
            }
            self.pause(SHORTEST_PAUSE)?;
        }
    }

    /// Sleeps in short steps, so that a signal is noticed soon.
    fn pause(&self, length: Duration) -> Result<()> {
        let end = Instant::now() + length;
        while Instant::now() < end {
            self.context.stop.check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn failure(&self, shards: &[usize]) -> Error {
        let logs = shards.iter().filter_map(|number| self.logs.get(number));
        let logs = text::some_of(&Vec::from_iter(logs.map(|log| files::shown(log))), 5);
        Error::Tool(format!("some shards failed {ATTEMPTS} times; see {logs}"))
    }
}

fn shell_quoted(words: &[OsString]) -> Result<Vec<u8>> {
    let words = words.iter().map(|word| word.as_bytes());
    shlex::bytes::try_join(words).doing("write the job script")
}

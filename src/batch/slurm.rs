//! Runs the shards of a batch as a Slurm job array, and again those that fail.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::journal::Journal;
use super::plan::Shard;
use crate::process;
use crate::support::error::{Context, Error, Result};
use crate::support::stop::Stop;
use crate::support::{files, text};

const ATTEMPTS: usize = 3;
/// How long the controller may fail to answer before the wait is given up.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Array<'a> {
    /// Runs one shard when `--shard` and `--output` are added.
    pub command: Vec<OsString>,
    pub shards: usize,
    pub folder: &'a Path,
    pub sbatch_arguments: &'a [String],
    pub stop: &'a Stop,
}

/// What a command of Slurm answered, or its complaint.
enum Reply {
    Answer(String),
    Complaint(String),
}

fn query(command: &mut Command) -> Result<Reply> {
    let (finished, stdout) = process::query(command)
        .map_err(|error| Error::Tool(format!("{error}; it is part of Slurm")))?;
    Ok(if finished.success() {
        Reply::Answer(String::from_utf8_lossy(&stdout).trim().to_owned())
    } else {
        Reply::Complaint(finished.stderr.trim().to_owned())
    })
}

/// Whether any shard of a job is still waiting or running.
fn is_queued(job: &str) -> Result<bool> {
    match query(Command::new("squeue").args(["--noheader", "--format=%i", "--jobs", job]))? {
        Reply::Answer(left) => Ok(!left.is_empty()),
        // The controller forgets a job some minutes after its end.
        Reply::Complaint(words) if words.contains("Invalid job id") => Ok(false),
        Reply::Complaint(words) => Err(Error::Tool(format!("squeue failed: {words}"))),
    }
}

impl Array<'_> {
    /// Returns the journals of all shards. `tell` gets a line for each submission.
    pub fn run(&self, tell: impl Fn(&str)) -> Result<Vec<PathBuf>> {
        let script = self.folder.join("job.sh");
        files::write(&script, self.script()?)?;
        // Earlier results may be out of date. Each shard finds that out for itself.
        let mark = |number: usize| self.folder.join(format!("{number}.done"));
        let mut open: Vec<usize> = (1..=self.shards).collect();
        open.iter()
            .for_each(|&number| _ = fs::remove_file(mark(number)));
        for _ in 0..ATTEMPTS {
            let numbers: Vec<String> = open.iter().map(usize::to_string).collect();
            let mut sbatch = Command::new("sbatch");
            sbatch
                .args(["--parsable", "--job-name=suitecov", "--open-mode=append"])
                .arg("--output")
                .arg(self.folder.join("%a.log"));
            sbatch
                .args(self.sbatch_arguments)
                .arg(format!("--array={}", numbers.join(",")))
                .arg(&script);
            let answer = match query(&mut sbatch)? {
                Reply::Answer(answer) => answer,
                Reply::Complaint(words) => {
                    return Err(Error::Tool(format!("sbatch failed: {words}")));
                }
            };
            let job = answer.split(';').next().unwrap_or("");
            tell(&format!(
                "Submitted job {job} for shards {}",
                text::some_of(&numbers, 20)
            ));
            self.wait(job)
                .inspect_err(|_| _ = query(Command::new("scancel").arg(job)))?;
            open.retain(|&number| !mark(number).exists());
            if open.is_empty() {
                let journal = |number| {
                    self.folder.join(Journal::file_name(Some(Shard {
                        number,
                        count: self.shards,
                    })))
                };
                return Ok((1..=self.shards).map(journal).collect());
            }
        }
        let logs: Vec<String> = open
            .iter()
            .map(|number| format!("{}/{number}.log", self.folder.display()))
            .collect();
        Err(Error::Tool(format!(
            "some shards failed {ATTEMPTS} times; see {}",
            text::some_of(&logs, 5)
        )))
    }

    fn script(&self) -> Result<Vec<u8>> {
        let join = |words: &[OsString]| {
            shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))
                .doing("write the job script")
        };
        let folder = join(&[self.folder.into()])?;
        let shard = format!(
            " --shard \"$SLURM_ARRAY_TASK_ID/{}\" --output ",
            self.shards
        );
        let parts: [&[u8]; 7] = [
            b"#!/bin/sh\n",
            &join(&self.command)?,
            shard.as_bytes(),
            &folder,
            b" && touch ",
            &folder,
            b"/\"$SLURM_ARRAY_TASK_ID.done\"\n",
        ];
        Ok(parts.concat())
    }

    fn wait(&self, job: &str) -> Result<()> {
        let (started, mut answered) = (Instant::now(), Instant::now());
        loop {
            match is_queued(job) {
                Ok(false) => return Ok(()),
                Ok(true) => answered = Instant::now(),
                Err(error) if answered.elapsed() > PATIENCE => return Err(error),
                Err(_) => {}
            }
            // Long jobs are asked about seldom, to spare the controller.
            let next = Instant::now()
                + (started.elapsed() / 20)
                    .clamp(Duration::from_millis(500), Duration::from_secs(30));
            while Instant::now() < next {
                self.stop.check()?;
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }
}

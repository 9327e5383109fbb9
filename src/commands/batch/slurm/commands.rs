//! Talks to Slurm through `sbatch`, `squeue` and `scancel`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::num::NonZero;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

use model::error::{Error, Result};
use model::support::text;
use sandbox::process::{self, Finished};

/// The states after which Slurm does not run a job again.
const FINAL_STATES: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];
/// What `sbatch` says of an array that is larger than `MaxArraySize` or `max_array_tasks` allows, or
/// than a user's share of the queue.
const TOO_LARGE: [&str; 3] = [
    "Invalid job array specification",
    "MaxSubmitJob",
    "GrpSubmitJob",
];

/// A job array that is to be submitted.
pub struct Submission<'a> {
    pub script: &'a Path,
    /// The script's argument.
    pub argument: usize,
    pub indices: &'a [usize],
    /// The most jobs of the array that run at once.
    pub throttle: Option<NonZero<usize>>,
    /// Each job's log is this path, followed by the job's index and `.log`.
    pub log_prefix: &'a Path,
    /// The user's arguments for `sbatch`.
    pub arguments: &'a [String],
}

/// What has become of a submission.
pub enum Submitted {
    Accepted(Job),
    /// The site allows no array of this size, as the message of `sbatch` says.
    TooLarge(String),
}

/// A job array that Slurm has accepted.
#[derive(Debug, PartialEq)]
pub struct Job {
    id: String,
    /// The cluster that has the array, if `sbatch` was told of several. The id means nothing on another.
    cluster: Option<String>,
}

/// How far a job of an array is.
#[derive(Clone, Copy, PartialEq)]
pub enum JobState {
    /// The job waits or runs, or will run again.
    Active,
    Succeeded,
    Failed,
}

impl Submission<'_> {
    pub fn submit(&self) -> Result<Submitted> {
        let mut array = format!("--array={}", ranges(self.indices));
        if let Some(most) = self.throttle {
            array += &format!("%{most}");
        }

        let arguments = self.arguments.iter().filter(|own| !hides_the_id(own));
        let mut sbatch = Command::new("sbatch");
        sbatch
            .env_remove("SBATCH_WAIT")
            .args(["--parsable", "--job-name=suitecov", "--open-mode=append"])
            .arg("--output")
            .arg(log_pattern(self.log_prefix))
            .args(arguments)
            .arg(array)
            .arg(self.script)
            .arg(self.argument.to_string());

        // A site's wrapper may print lines of its own.
        let (finished, answer) = query(&mut sbatch)?;
        if let Some(job) = answer.lines().rev().find_map(Job::parse) {
            return Ok(Submitted::Accepted(job));
        }

        let words = finished.stderr.trim();
        if finished.success() {
            let words = text::quoted(format!("{answer} {words}").trim());
            Err(Error::Tool(format!(
                "sbatch named no job, but said `{words}`; see with `squeue --me` whether it has \
                 submitted one, and leave out the --sbatch argument that keeps it from saying so"
            )))
        } else if TOO_LARGE.iter().any(|sign| words.contains(sign)) {
            Ok(Submitted::TooLarge(words.to_owned()))
        } else {
            Err(Error::Tool(format!("sbatch failed: {words}")))
        }
    }
}

/// Whether an argument keeps `sbatch` from answering with the job's id at once. `sbatch` takes any
/// start of a long option that is not ambiguous.
fn hides_the_id(argument: &str) -> bool {
    matches!(
        argument,
        "-Q" | "--qu" | "--qui" | "--quie" | "--quiet" | "-W" | "--wait"
    )
}

/// Lists ascending numbers as in `1-3,7`, so that a large array makes a short argument.
fn ranges(numbers: &[usize]) -> String {
    let runs = numbers.chunk_by(|one, next| one + 1 == *next);
    let shown = runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(shown).join(",")
}

/// The name of the logs as `sbatch` takes it, in which a `%` of the folder's own must be doubled.
fn log_pattern(prefix: &Path) -> OsString {
    let bytes = prefix.as_os_str().as_bytes();
    let parts: Vec<&[u8]> = bytes.split(|&byte| byte == b'%').collect();

    let mut pattern = OsString::from_vec(parts.join(&b"%%"[..]));
    pattern.push("%a.log");
    pattern
}

impl Job {
    /// Reads `id` or `id;cluster`.
    fn parse(line: &str) -> Option<Job> {
        let (id, cluster) = line.trim().split_once(';').unwrap_or((line.trim(), ""));
        id.parse::<u64>().ok()?;

        Some(Job {
            id: id.to_owned(),
            cluster: (!cluster.is_empty()).then(|| cluster.to_owned()),
        })
    }

    /// The state of each job of the array, by its index. The controller forgets a job some minutes
    /// after its end, so some may be missing.
    pub fn states(&self) -> Result<BTreeMap<usize, JobState>> {
        let mut squeue = self.command("squeue", "SQUEUE_");
        squeue.args(["--noheader", "--array", "--states=all", "--format=%K %T"]);
        let (finished, answer) = query(squeue.arg(format!("--jobs={}", self.id)))?;

        // Only squeue's words tell a forgotten job from a failure, as its exit status is the same.
        let words = finished.stderr.trim();
        if !finished.success() && !words.contains("Invalid job id") {
            return Err(Error::Tool(format!("squeue failed: {words}")));
        }

        // With --clusters, a line with the cluster's name comes first.
        let state_in = |line: &str| {
            let (index, state) = line.trim().split_once(' ')?;
            let state = match state.trim() {
                "COMPLETED" => JobState::Succeeded,
                state if FINAL_STATES.contains(&state) => JobState::Failed,
                _ => JobState::Active,
            };
            Some((index.parse().ok()?, state))
        };
        Ok(answer.lines().filter_map(state_in).collect())
    }

    pub fn cancel(&self) {
        let _ = query(self.command("scancel", "SCANCEL_").arg(&self.id));
    }

    /// A command about this job. The variables with `prefix` hold the user's own filters, which
    /// could hide the job from it.
    fn command(&self, program: &str, prefix: &str) -> Command {
        let mut command = Command::new(program);

        for (name, _) in std::env::vars_os() {
            if name.as_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(name);
            }
        }
        command.args(self.cluster.iter().map(|name| format!("--clusters={name}")));
        command
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(f, "{} on {cluster}", self.id),
            None => write!(f, "{}", self.id),
        }
    }
}

fn query(command: &mut Command) -> Result<(Finished, String)> {
    let (finished, stdout) = process::query(command)
        .map_err(|error| Error::Tool(format!("{error}; it is part of Slurm")))?;
    Ok((finished, String::from_utf8_lossy(&stdout).into_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_are_listed_as_ranges() {
        assert_eq!(ranges(&[1, 2, 3, 7, 9, 10]), "1-3,7,9-10");
    }

    #[test]
    fn a_folder_has_no_replacement_symbols() {
        assert_eq!(log_pattern(Path::new("100%j/")), "100%%j/%a.log");
    }
}

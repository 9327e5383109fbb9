//! Runs one tester on a whole task, under limits that a busy machine does not change, and notes when each
//! test appears.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use model::error::{Blame, Error, Result};
use model::stop::ENDING_SIGNALS;
use model::suite::Inputs;
use model::support::{files, text};
use sandbox::process::meter::Meter;
use sandbox::process::{self, ChildEnding, ChildLimits, tool};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::config::{AFL_PROGRAMS, BuiltIn, CommandLine, Config, Tester};
use super::find::ENDLESS;
use super::goals::{NamedGoals, Reducer};
use super::tester::{TesterJob, Trouble};
use crate::engine::{BuiltTask, Options};
use crate::prove::cbmc::CBMC;

/// The time in which `afl` may write its tests once it is asked to end.
const BUILT_IN_GRACE: u16 = 20;
/// A tester's log keeps so much of each of its two outputs.
const LOG_BYTES: u64 = 1 << 20;
/// Beside its tests, `afl` lists the name of each with the millisecond in which it was found.
const DATES: &str = ".dates";

/// A tester with its limits.
pub struct LoneTester {
    tester: Tester,
    pub info: TesterInfo,
}

/// What the runs of a tester depend on, apart from the task and the seed. A journal stores it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TesterInfo {
    pub command: Vec<String>,
    pub verifier: bool,
    /// A hash of the programs that the command names, so that a tester which was rebuilt runs again.
    pub sha256: String,
    pub seconds: f64,
    /// The resident memory of all its processes.
    pub memory_bytes: u64,
}

/// What one run has given.
#[derive(Default)]
pub struct LoneRun {
    /// The tests, each once, with the time at which they appeared and in that order.
    pub tests: Vec<(Inputs, Duration)>,
    pub time: Duration,
    /// To be stopped at the time limit is no failure.
    pub failure: Option<String>,
    /// The tester could not start, or was killed from outside, so another try may go better.
    pub is_spoilt: bool,
    pub log: Vec<u8>,
}

impl LoneTester {
    /// Its memory is the `memlimit` of its configuration, or else that of the options.
    pub fn new(
        name: &str,
        config: &Config,
        time: Duration,
        options: &Options,
    ) -> Result<LoneTester> {
        let mut tester = config.allowed_tester(name, options)?.clone();
        if let Some(built_in) = tester.built_in {
            tester.grace = Some(BUILT_IN_GRACE);
            if built_in != BuiltIn::Afl {
                tester.command = CommandLine::Words(finder_command(name, options));
            }
        }

        let command = match &tester.command {
            CommandLine::Shell(line) => vec![line.clone()],
            CommandLine::Words(words) => words.clone(),
        };
        let info = TesterInfo {
            sha256: hash_of_programs(&tester),
            command,
            verifier: tester.verifier,
            seconds: time.as_secs_f64(),
            memory_bytes: tester.memory_bytes.unwrap_or(options.limits.memory_bytes),
        };
        Ok(LoneTester { tester, info })
    }

    pub fn run(&self, seed: u64, built: &BuiltTask) -> Result<LoneRun> {
        let limit = Duration::from_secs_f64(self.info.seconds);
        let told_time = self.tester.built_in.map_or(limit, |_| ENDLESS);

        // One task that cannot be prepared must not end the experiment.
        let goals = match NamedGoals::new(built) {
            Err(error @ Error::Input(_)) => {
                let failure = Some(format!("could not be given the task: {error}"));
                return Ok(LoneRun {
                    failure,
                    ..LoneRun::default()
                });
            }
            goals => goals?,
        };
        let open = goals.open(&Default::default());
        let job = TesterJob::new(
            &self.tester,
            &goals,
            &open,
            Reducer::Identity,
            told_time,
            seed,
        )?;

        let mut meter = Meter::new(self.info.memory_bytes);
        let mut stdout = tempfile::tempfile().doing("keep a tester's output")?;
        let (mut ending, mut stderr) = (None, String::new());
        let execute = |mut command: std::process::Command, limits| {
            command.stdout(stdout.try_clone().doing("keep a tester's output")?);

            let limits = ChildLimits {
                time: limit,
                // The meter bounds the resident memory, and a JVM reserves far more than it uses.
                memory_bytes: u64::MAX,
                ..limits
            };
            let finished = process::run_metered(command, limits, &mut meter, built.stop())?;
            (ending, stderr) = (Some(finished.ending), finished.stderr.clone());
            Ok(finished)
        };

        let mut dates = Dates::default();
        let harvest = job.run_by(execute, &mut |file| dates.add(file))?;

        let times = dates
            .of_tests
            .iter()
            .map(|&date| meter.time_at(date).min(limit));
        let mut tests = Vec::from_iter(harvest.tests.into_iter().zip(times));
        tests.sort_by_key(|&(_, time)| time);
        let mut seen = HashSet::new();
        tests.retain(|(inputs, _)| seen.insert(inputs.clone()));

        let failure = match harvest.trouble {
            _ if meter.ran_out_of_memory => Some("ran out of memory".to_owned()),
            None | Some(Trouble::TimedOut) => None,
            Some(Trouble::Unreadable(cause)) if ending == Some(ChildEnding::TimedOut) => {
                Some(format!("wrote {cause}"))
            }
            Some(Trouble::Unreadable(cause) | Trouble::Failed(cause) | Trouble::NotRun(cause)) => {
                Some(format!("failed: {cause}"))
            }
        };
        Ok(LoneRun {
            tests,
            time: meter.time(),
            is_spoilt: !meter.ran_out_of_memory && ending.is_none_or(is_not_its_own),
            log: log_of(&mut stdout, &stderr, failure.as_deref()),
            failure,
        })
    }
}

/// The command that runs `generate` or `cbmc` in a process of its own, where it can be measured.
fn finder_command(name: &str, options: &Options) -> Vec<String> {
    let backend = options.clone().with_one_backend().backends[0];
    let line = format!(
        "{{suitecov}} cond find {name} {{program}} -{{bits}} --goal {{property}} --seed {{seed}} --output {{output}} \
         --backend {backend} --scoring {} --jobs 1 --no-cache",
        options.scoring
    );
    line.split(' ').map(str::to_owned).collect()
}

/// Hashes each program that a word of a tester's command names, or that a built-in one calls.
fn hash_of_programs(tester: &Tester) -> String {
    let words = match (tester.built_in, &tester.command) {
        (Some(BuiltIn::Afl), _) => vec![AFL_PROGRAMS[0].to_owned()],
        (Some(BuiltIn::Cbmc), _) => vec![CBMC.name.to_owned()],
        (_, CommandLine::Shell(line)) => shlex::split(line).unwrap_or_default(),
        (_, CommandLine::Words(words)) => words.clone(),
    };

    let path_of = |(nth, word): (usize, &String)| match word.contains('/') {
        true => Some(tester.folder.join(word.replace("{config}", "."))),
        false if nth == 0 => tool::find(word.as_ref()).into_iter().next(),
        false => None,
    };
    let paths = Vec::from_iter(words.iter().enumerate().filter_map(path_of));

    let version = tester.built_in.map_or("", |_| env!("CARGO_PKG_VERSION"));
    let mut digest = Sha256::new_with_prefix(version);
    // A file that cannot be read fails the run, which then says why.
    for path in paths.iter().filter(|path| is_program(path)) {
        let _ = files::digest_file(path, &mut digest);
    }
    text::hex(&digest.finalize())
}

/// Whether a file is an executable or a script. Any other may be one that the tester writes to.
fn is_program(path: &Path) -> bool {
    let ending = path.extension().and_then(OsStr::to_str);
    let is_script = matches!(ending, Some("sh" | "py" | "jar" | "js" | "pl" | "rb"));
    let is_runnable =
        |status: Metadata| status.is_file() && (is_script || status.mode() & 0o111 != 0);
    path.metadata().is_ok_and(is_runnable)
}

/// Whether a shell has not found the tester, or something else has ended it.
fn is_not_its_own(ending: ChildEnding) -> bool {
    let is_ending = |signal| ENDING_SIGNALS.iter().any(|&(own, _)| own == signal);
    match ending {
        // A shell passes on the signal that has ended its child.
        ChildEnding::Exited(status) => matches!(status, 126 | 127) || is_ending(status - 128),
        ChildEnding::Signalled(signal) => is_ending(signal),
        _ => false,
    }
}

fn log_of(stdout: &mut File, stderr: &str, failure: Option<&str>) -> Vec<u8> {
    let mut log = Vec::new();
    let _ = stdout
        .rewind()
        .and_then(|()| stdout.take(LOG_BYTES).read_to_end(&mut log));

    // The last words tell most about a failure.
    log.extend(&stderr.as_bytes()[stderr.len().saturating_sub(LOG_BYTES as usize)..]);
    if let Some(failure) = failure {
        log.extend(format!("\nsuitecov: the tester {failure}\n").bytes());
    }
    log
}

/// When each test was found, which is when its file was last written unless the tester says otherwise.
#[derive(Default)]
struct Dates {
    of_tests: Vec<SystemTime>,
    /// What the list in each folder says, by the names of the files.
    listed: BTreeMap<PathBuf, BTreeMap<String, SystemTime>>,
}

impl Dates {
    fn add(&mut self, file: &Path) {
        let folder = files::folder_of(file);
        let listed = self
            .listed
            .entry(folder.to_owned())
            .or_insert_with(|| read_dates(&folder.join(DATES)));

        let written = || file.metadata().and_then(|status| status.modified()).ok();
        let date = listed
            .get(&files::file_name(file))
            .copied()
            .or_else(written);
        self.of_tests.push(date.unwrap_or_else(SystemTime::now));
    }
}

fn read_dates(path: &Path) -> BTreeMap<String, SystemTime> {
    let is_plain_file = fs::symlink_metadata(path).is_ok_and(|status| status.is_file());
    let text = is_plain_file
        .then(|| files::read_text(path).ok())
        .flatten()
        .unwrap_or_default();

    let entry = |line: &str| {
        let (name, milliseconds) = line.rsplit_once(' ')?;
        let date = SystemTime::UNIX_EPOCH
            .checked_add(Duration::from_millis(milliseconds.parse().ok()?))?;
        Some((name.to_owned(), date))
    };
    text.lines().filter_map(entry).collect()
}

//! Runs compilers and other outside tools under limits, and leaves no process of theirs behind.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal};

use super::mishap;
use crate::error::{Context, Error, Result};
use crate::sandbox::{self, Tripwire};
use crate::stop::Stop;
use crate::text;

const FILE_BYTES: u64 = 2 << 30;
const MESSAGE_BYTES: usize = 8 << 20;

/// A program that is looked up on `PATH`. Its Debian and Ubuntu package has the same name.
pub struct Tool {
    pub name: &'static str,
    found: OnceLock<Vec<PathBuf>>,
}

pub static GCC: Tool = Tool::new("gcc");
pub static CLANG: Tool = Tool::new("clang");
pub static CLANG_FORMAT: Tool = Tool::new("clang-format");

/// What tells one build of a file from another.
pub fn fingerprint(path: &Path) -> String {
    let status = fs::metadata(path).ok().map(|status| {
        (
            status.ino(),
            status.size(),
            status.mtime(),
            status.mtime_nsec(),
        )
    });
    format!("{}={status:?};", path.display())
}

impl Tool {
    pub const fn new(name: &'static str) -> Tool {
        Tool {
            name,
            found: OnceLock::new(),
        }
    }

    fn all_on_path(&self) -> &[PathBuf] {
        self.found.get_or_init(|| {
            let search =
                std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
            let candidates = std::env::split_paths(&search)
                .filter_map(|folder| std::path::absolute(folder.join(self.name)).ok());
            candidates
                .filter(|path| {
                    fs::metadata(path)
                        .is_ok_and(|status| status.is_file() && status.mode() & 0o111 != 0)
                })
                .collect()
        })
    }

    pub fn path(&self) -> Result<&Path> {
        let name = self.name;
        let missing = || {
            Error::Tool(format!(
                "{name} is not installed (on Debian or Ubuntu: apt install {name})"
            ))
        };
        self.all_on_path()
            .first()
            .map(PathBuf::as_path)
            .ok_or_else(missing)
    }

    /// Covers every copy on `PATH`, since the first may be a wrapper such as ccache.
    pub fn fingerprint(&self) -> String {
        self.all_on_path()
            .iter()
            .map(|path| fingerprint(path))
            .collect()
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.path()?);
        command
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        Ok(command)
    }
}

/// How a tool ended.
pub struct Outcome {
    pub timed_out: bool,
    status: ExitStatus,
    /// Its standard error, and the limit that it ran into, if any.
    pub messages: String,
}

impl Outcome {
    pub fn success(&self) -> bool {
        self.status.success() && !self.timed_out
    }
}

/// What a tool may use.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub time: Duration,
    pub memory_bytes: u64,
    /// Between being asked to end and being killed.
    pub grace: Duration,
}

impl Allowance {
    pub fn for_compilers() -> Result<Allowance> {
        Ok(Allowance {
            time: setting(
                "SUITECOV_COMPILE_TIMEOUT",
                text::parse_seconds,
                Duration::from_secs(600),
            )?,
            memory_bytes: setting("SUITECOV_COMPILE_MEMLIMIT", text::parse_size, 8 << 30)?,
            grace: Duration::ZERO,
        })
    }
}

/// Reads a limit that the environment may override.
fn setting<T>(name: &str, parse: fn(&str) -> Result<T, String>, default: T) -> Result<T> {
    match std::env::var(name) {
        Ok(value) => {
            parse(&value).map_err(|cause| Error::Input(format!("{name}={value}: {cause}")))
        }
        Err(_) => Ok(default),
    }
}

/// A temporary folder in which tools run.
pub struct Workshop<'a> {
    folder: tempfile::TempDir,
    stop: &'a Stop,
}

impl<'a> Workshop<'a> {
    pub fn new(stop: &'a Stop) -> Result<Self> {
        Ok(Workshop {
            folder: crate::files::temporary_folder()?,
            stop,
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), bytes).doing("write a temporary file")?;
        Ok(self.path(name))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).doing("read a tool's output")
    }

    /// Runs a tool and also returns its standard output.
    pub fn capture(&self, mut command: Command) -> Result<(Outcome, Vec<u8>)> {
        command.stdout(File::create(self.path("stdout")).doing("write a temporary file")?);
        Ok((self.run(command)?, self.read("stdout")?))
    }

    /// Runs a compiler or the like. An outcome speaks of its input; a mishap is an error.
    pub fn run(&self, command: Command) -> Result<Outcome> {
        let name = Path::new(command.get_program()).display().to_string();
        let allowance @ Allowance {
            time, memory_bytes, ..
        } = Allowance::for_compilers()?;
        let mut outcome = self.run_within(command, allowance)?;
        if !(outcome.success() || outcome.timed_out)
            && let Some(mishap) = mishap::find(outcome.status, &outcome.messages)
        {
            let mishap = text::shortened(&mishap, 400);
            return Err(Error::Tool(format!("{name} could not finish: {mishap}")));
        }
        let is_out_of_memory = !outcome.success()
            && ["out of memory", "memory exhausted"]
                .iter()
                .any(|sign| outcome.messages.contains(sign));
        if outcome.timed_out {
            outcome.messages.insert_str(
                0,
                &format!(
                    "it ran past the limit of {} s (SUITECOV_COMPILE_TIMEOUT)\n",
                    time.as_secs_f64()
                ),
            );
        } else if is_out_of_memory {
            outcome.messages.insert_str(
                0,
                &format!(
                    "it ran past the limit of {} MiB (SUITECOV_COMPILE_MEMLIMIT)\n",
                    memory_bytes >> 20
                ),
            );
        }
        Ok(outcome)
    }

    pub fn run_within(&self, mut command: Command, allowance: Allowance) -> Result<Outcome> {
        let what = format!("run {}", Path::new(command.get_program()).display());
        command
            .env("TMPDIR", self.folder.path())
            .stderr(Stdio::piped());
        sandbox::limit_tool(&mut command, allowance.memory_bytes, FILE_BYTES);
        let started = Instant::now();
        let mut child = command.spawn().doing(&what)?;
        let group = Pid::from_child(&child);
        let _tripwire = Tripwire::new(group).doing(&what)?;
        // Without it, the end of the tool is noticed at the next tick.
        let end = rustix::process::pidfd_open(group, PidfdFlags::empty()).ok();
        let (mut pipe, mut messages, mut asked) = (child.stderr.take(), Vec::new(), None);
        let status = loop {
            if asked.is_none() && (self.stop.requested() || started.elapsed() > allowance.time) {
                let _ = rustix::process::kill_process_group(group, Signal::TERM);
                asked = Some(Instant::now());
            }
            if asked.is_some_and(|asked| asked.elapsed() >= allowance.grace) {
                let _ = rustix::process::kill_process_group(group, Signal::KILL);
            }
            let watched = pipe
                .iter()
                .map(AsFd::as_fd)
                .chain(end.iter().map(AsFd::as_fd));
            let mut watched: Vec<PollFd> = watched
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
                .collect();
            let _ = poll(
                &mut watched,
                Some(&Timespec {
                    tv_sec: 0,
                    tv_nsec: 20_000_000,
                }),
            );
            let has_words = pipe.is_some() && !watched[0].revents().is_empty();
            let mut buffer = [0; 1 << 14];
            match pipe
                .as_mut()
                .filter(|_| has_words)
                .map(|pipe| pipe.read(&mut buffer))
            {
                Some(Ok(0)) => pipe = None,
                Some(Ok(length)) if messages.len() < MESSAGE_BYTES => {
                    messages.extend(&buffer[..length])
                }
                _ => {
                    if let Some(status) = child.try_wait().doing(&what)? {
                        break status;
                    }
                }
            }
        };
        // A shell ends at once, and what it has started needs its grace all the same.
        while asked.is_some_and(|asked| asked.elapsed() < allowance.grace)
            && rustix::process::test_kill_process_group(group).is_ok()
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        let mut messages = String::from_utf8_lossy(&messages).into_owned();
        if asked.is_some() {
            self.stop.check()?;
        } else if let Some(signal) = status.signal() {
            messages.insert_str(0, &format!("it died of signal {signal}\n"));
        }
        Ok(Outcome {
            timed_out: asked.is_some(),
            status,
            messages,
        })
    }
}

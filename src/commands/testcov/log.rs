//! TestCov's log, on standard error and in `testcov.log`. BenchExec reads the score from it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use model::context::{Observer, Progress};
use model::coverage::Score;
use model::diagnostic::{Code, Diagnostic};
use model::support::parallel::lock;
use model::support::text;
use strum::Display;

/// The most that is printed apart from errors and scores. The competition allows 2 MB in all, and
/// the scored line has at most 10,001 values, or 0.6 MB.
const OTHER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum LogLevel {
    Debug,
    Info,
    Warning,
    Error,
}

pub struct Log {
    /// Whether debug lines are printed. The file gets every line.
    is_verbose: bool,
    file: OnceLock<File>,
    zone: jiff::tz::TimeZone,
    /// An upper bound on what has been printed, apart from scores.
    printed_bytes: AtomicUsize,
    /// The latest score, and the figure that was last written.
    last_score: Mutex<Option<(Score, String)>>,
}

impl Log {
    pub fn new(is_verbose: bool) -> Log {
        Log {
            is_verbose,
            file: OnceLock::new(),
            zone: jiff::tz::TimeZone::system(),
            printed_bytes: AtomicUsize::new(0),
            last_score: Mutex::default(),
        }
    }

    /// From now on, also appends each line to a file.
    pub fn open(&self, path: &Path) -> io::Result<()> {
        let file = File::options().create(true).append(true).open(path)?;
        let _ = self.file.set(file);
        Ok(())
    }

    pub fn debug(&self, message: &str) {
        self.write(LogLevel::Debug, message);
    }

    pub fn info(&self, message: &str) {
        self.write(LogLevel::Info, message);
    }

    pub fn warning(&self, message: &str) {
        self.write(LogLevel::Warning, message);
    }

    pub fn error(&self, message: &str) {
        self.write(LogLevel::Error, message);
    }

    /// Writes the line that the competition scores.
    pub fn final_score(&self, score: Score) {
        let message = format!("Accumulated coverage: {}%", score.rounded());
        self.print(LogLevel::Debug, &message);
        self.append(LogLevel::Debug, [message]);
    }

    /// Writes to the file alone, for what may be too much for standard error.
    pub fn append(&self, level: LogLevel, messages: impl IntoIterator<Item = String>) {
        let Some(mut file) = self.file.get() else {
            return;
        };
        let now = self.zone.to_datetime(jiff::Timestamp::now());
        let time = now.strftime("%Y-%m-%d %H:%M:%S").to_string();

        let line = |message: String| format!("{time} {level:<8} {}\n", text::indented(&message));
        let lines: String = messages.into_iter().map(line).collect();
        let _ = file.write_all(lines.as_bytes());
    }

    fn write(&self, level: LogLevel, message: &str) {
        // Escaping can make a character nine bytes long.
        let bytes = 9 * message.len() + 32;
        if self.printed_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes < OTHER_BYTES
            || level == LogLevel::Error
        {
            self.print(level, message);
        }
        self.append(level, [message.to_owned()]);
    }

    /// Each line is one write, so a kill never leaves half of one.
    fn print(&self, level: LogLevel, message: &str) {
        if self.is_verbose || level != LogLevel::Debug {
            let line = format!("{level}:suite_validation:{}\n", text::indented(message));
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

impl Observer for Log {
    /// A backend that fails gets its line when the verdict is known.
    fn diagnostic(&self, diagnostic: &Diagnostic) {
        if diagnostic.code != Code::Build {
            self.warning(&diagnostic.to_string());
        }
    }

    /// Writes the line that the competition scores, whenever the figure is new.
    fn progress(&self, progress: Progress) {
        let mut last = lock(&self.last_score);
        let is_new = |score: &Score| last.as_ref().is_none_or(|(known, _)| known != score);
        let Some(score) = progress.score.filter(is_new) else {
            return;
        };

        let before = last.replace((score, score.rounded()));
        if before.is_none_or(|(_, figure)| figure != score.rounded()) {
            self.final_score(score);
        }
    }
}

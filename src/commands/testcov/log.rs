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

/// The most that is printed apart from errors and scores. The competition allows 2 MB in all, and
/// the scored line has at most 10,001 values, or 0.6 MB.
const OTHER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Level {
    fn name(self) -> &'static str {
        match self {
            Level::Debug => "DEBUG",
            Level::Info => "INFO",
            Level::Warning => "WARNING",
            Level::Error => "ERROR",
        }
    }
}

pub struct Log {
    /// The lowest level that is printed. The file gets every line.
    least_printed: Level,
    file: OnceLock<File>,
    zone: jiff::tz::TimeZone,
    /// An upper bound on what has been printed, apart from scores.
    printed_bytes: AtomicUsize,
    /// The latest score, and the figure that was last written.
    last_score: Mutex<Option<(Score, String)>>,
}

impl Log {
    pub fn new(least_printed: Level) -> Log {
        Log {
            least_printed,
            file: OnceLock::new(),
            zone: jiff::tz::TimeZone::system(),
            printed_bytes: AtomicUsize::new(0),
            last_score: Mutex::default(),
        }
    }

    /// From now on, also appends each line to a file.
    pub fn open(&self, path: &Path) -> io::Result<()> {
        let _ = self
            .file
            .set(File::options().create(true).append(true).open(path)?);
        Ok(())
    }

    pub fn debug(&self, message: &str) {
        self.write(Level::Debug, message);
    }

    pub fn info(&self, message: &str) {
        self.write(Level::Info, message);
    }

    pub fn warning(&self, message: &str) {
        self.write(Level::Warning, message);
    }

    pub fn error(&self, message: &str) {
        self.write(Level::Error, message);
    }

    /// Writes the line that the competition scores.
    pub fn final_score(&self, score: Score) {
        let message = format!("Accumulated coverage: {}%", score.rounded());
        self.print(Level::Debug, &message);
        self.append(Level::Debug, [message]);
    }

    /// Writes to the file alone, for what may be too much for standard error.
    pub fn append(&self, level: Level, messages: impl IntoIterator<Item = String>) {
        let Some(mut file) = self.file.get() else {
            return;
        };
        let now = self.zone.to_datetime(jiff::Timestamp::now());
        let (time, level) = (now.strftime("%Y-%m-%d %H:%M:%S").to_string(), level.name());

        let line = |message: String| format!("{time} {level:<8} {}\n", text::indented(&message));
        let lines: String = messages.into_iter().map(line).collect();
        let _ = file.write_all(lines.as_bytes());
    }

    fn write(&self, level: Level, message: &str) {
        // Escaping can make a character nine bytes long.
        let bytes = 9 * message.len() + 32;
        if self.printed_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes < OTHER_BYTES
            || level == Level::Error
        {
            self.print(level, message);
        }
        self.append(level, [message.to_owned()]);
    }

    /// Each line is one write, so a kill never leaves half of one.
    fn print(&self, level: Level, message: &str) {
        if level >= self.least_printed {
            let line = format!(
                "{}:suite_validation:{}\n",
                level.name(),
                text::indented(message)
            );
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

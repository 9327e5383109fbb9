//! TestCov's log, on standard error and in `testcov.log`. BenchExec reads the score from it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::coverage::Score;
use crate::support::text;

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
    file: Option<File>,
    zone: jiff::tz::TimeZone,
    /// An upper bound on what has been printed, apart from scores.
    printed_bytes: usize,
    last_score: Option<String>,
}

impl Log {
    pub fn new(least_printed: Level) -> Log {
        Log {
            least_printed,
            file: None,
            zone: jiff::tz::TimeZone::system(),
            printed_bytes: 0,
            last_score: None,
        }
    }

    /// From now on, also appends each line to a file.
    pub fn open(&mut self, path: &Path) -> io::Result<()> {
        self.file = Some(File::options().create(true).append(true).open(path)?);
        Ok(())
    }

    pub fn debug(&mut self, message: &str) {
        self.write(Level::Debug, message);
    }

    pub fn info(&mut self, message: &str) {
        self.write(Level::Info, message);
    }

    pub fn warning(&mut self, message: &str) {
        self.write(Level::Warning, message);
    }

    pub fn error(&mut self, message: &str) {
        self.write(Level::Error, message);
    }

    /// Writes the line that the competition scores, if the figure is new.
    pub fn score(&mut self, score: Score) {
        if self.last_score.as_ref() != Some(&score.rounded()) {
            self.final_score(score);
        }
    }

    /// Writes the line that the competition scores.
    pub fn final_score(&mut self, score: Score) {
        let message = format!("Accumulated coverage: {}%", score.rounded());
        self.print(Level::Debug, &message);
        self.append(Level::Debug, [message]);

        self.last_score = Some(score.rounded());
    }

    /// Writes to the file alone, for what may be too much for standard error.
    pub fn append(&mut self, level: Level, messages: impl IntoIterator<Item = String>) {
        let Some(file) = &mut self.file else { return };
        let now = self.zone.to_datetime(jiff::Timestamp::now());
        let (time, level) = (now.strftime("%Y-%m-%d %H:%M:%S").to_string(), level.name());

        let line = |message: String| format!("{time} {level:<8} {}\n", text::indented(&message));
        let lines: String = messages.into_iter().map(line).collect();
        let _ = file.write_all(lines.as_bytes());
    }

    fn write(&mut self, level: Level, message: &str) {
        // Escaping can make a character nine bytes long.
        self.printed_bytes += 9 * message.len() + 32;

        if self.printed_bytes < OTHER_BYTES || level == Level::Error {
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

//! TestCov's log, on standard error and in `testcov.log`. BenchExec reads the score from it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::coverage::Score;
use crate::support::text;

/// The competition allows 2 MB in all. The scored line has at most 10,001 values, or 0.6 MB.
const OTHER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Level {
    fn name(self) -> &'static str {
        ["DEBUG", "INFO", "WARNING", "ERROR"][self as usize]
    }
}

pub struct Log {
    verbose: bool,
    file: Option<File>,
    zone: jiff::tz::TimeZone,
    printed: usize,
    scored: Option<String>,
}

impl Log {
    pub fn new(verbose: bool) -> Log {
        Log {
            verbose,
            file: None,
            zone: jiff::tz::TimeZone::system(),
            printed: 0,
            scored: None,
        }
    }

    pub fn open(&mut self, path: &Path) -> io::Result<()> {
        self.file = Some(File::options().create(true).append(true).open(path)?);
        Ok(())
    }

    /// Each line is one write, so a kill never leaves half of one.
    fn emit(&mut self, level: Level, message: &str, print: bool) {
        if print && (self.verbose || level != Level::Debug) {
            let line = format!(
                "{}:suite_validation:{}\n",
                level.name(),
                text::indented(message)
            );
            let _ = io::stderr().write_all(line.as_bytes());
        }
        self.append(level, [message.to_owned()]);
    }

    /// Writes to the file alone, for what may be too much for standard error.
    pub fn append(&mut self, level: Level, messages: impl IntoIterator<Item = String>) {
        let time = self
            .zone
            .to_datetime(jiff::Timestamp::now())
            .strftime("%Y-%m-%d %H:%M:%S")
            .to_string();
        let lines = messages
            .into_iter()
            .map(|message| format!("{time} {:<8} {}\n", level.name(), text::indented(&message)));
        if let Some(file) = &mut self.file {
            let _ = file.write_all(lines.collect::<String>().as_bytes());
        }
    }

    pub fn write(&mut self, level: Level, message: &str) {
        // Escaping can make a character nine bytes long.
        self.printed += 9 * message.len() + 32;
        self.emit(
            level,
            message,
            self.printed < OTHER_BYTES || level == Level::Error,
        );
    }

    /// The line that the competition scores, if the figure is new.
    pub fn score(&mut self, score: Score) {
        if self.scored.as_ref() != Some(&score.rounded()) {
            self.final_score(score);
        }
    }

    pub fn final_score(&mut self, score: Score) {
        self.emit(
            Level::Debug,
            &format!("Accumulated coverage: {}%", score.rounded()),
            true,
        );
        self.scored = Some(score.rounded());
    }
}

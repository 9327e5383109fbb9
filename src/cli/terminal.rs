//! What commands say: results on standard output; warnings and progress on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::support::error::{Context, Result};
use crate::support::observer::Observer;
use crate::support::parallel::lock;
use crate::support::text;

pub fn set_up() {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    clear_progress();

    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.doing("write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes aligned columns under a header.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rows: Vec<[String; N]> = [header.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    rows.iter().try_for_each(|row| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect();
        writeln!(out, "{}", cells.trim_end())
    })
}

/// News of long work.
pub fn note(message: &str) {
    clear_progress();
    let _ = writeln!(io::stderr(), "{}", text::indented(message));
}

pub fn warn(message: &str) {
    clear_progress();
    let _ = writeln!(
        io::stderr(),
        "{} {}",
        style("warning:").yellow().bold().for_stderr(),
        text::indented(message)
    );
}

pub fn error(message: &str) {
    clear_progress();
    let _ = writeln!(
        io::stderr(),
        "{} {}",
        style("error:").red().bold().for_stderr(),
        text::indented(message)
    );
}

/// The observer of every command: it writes to standard error.
pub struct Terminal;

/// The progress that is being shown. A terminal has room for one bar, and any other text ends it.
static PROGRESS: Mutex<Option<Progress>> = Mutex::new(None);

/// Takes the progress bar off the screen.
pub fn clear_progress() {
    lock(&PROGRESS).take();
}

impl Observer for Terminal {
    fn warn(&self, message: &str) {
        warn(message);
    }

    fn note(&self, message: &str) {
        note(message);
    }

    fn progress(&self, noun: &'static str, done: usize, total: usize, detail: &dyn Fn() -> String) {
        let mut shown = lock(&PROGRESS);
        shown.take_if(|progress| progress.noun != noun);

        shown
            .get_or_insert_with(|| Progress::new(noun))
            .update(done, total, detail);
    }
}

/// A progress bar that appears only on a terminal, and only once work has taken a while.
pub struct Progress {
    started: Instant,
    bar: Option<ProgressBar>,
    noun: &'static str,
    wanted: bool,
}

impl Progress {
    pub fn new(noun: &'static str) -> Progress {
        Progress {
            started: Instant::now(),
            bar: None,
            noun,
            wanted: io::stderr().is_terminal(),
        }
    }

    pub fn update(&mut self, done: usize, total: usize, note: impl FnOnce() -> String) {
        if !self.wanted || self.started.elapsed() < Duration::from_millis(200) {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let template = format!(
                "{{bar:30.cyan}} {{pos}}/{{len}} {} {{elapsed}} {{wide_msg}}",
                self.noun
            );
            let bar = ProgressBar::new(total as u64).with_style(
                ProgressStyle::with_template(&template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        bar.set_position(done as u64);
        bar.set_message(note());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

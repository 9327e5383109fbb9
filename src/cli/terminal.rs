//! What commands say: results on standard output; warnings and progress on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use console::{StyledObject, style};
use indicatif::{ProgressBar, ProgressStyle};
use model::context::{Observer, Progress};
use model::diagnostic::{Diagnostic, Severity};
use model::error::{Blame, Result};
use model::support::parallel::lock;
use model::support::text;

pub fn set_up() {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
}

/// Shows suitecov's own log on standard error. Its messages may hold users' text, which is escaped.
pub fn show_log() {
    env_logger::Builder::new()
        .filter_module("suitecov", log::LevelFilter::Debug)
        .filter_module("sandbox", log::LevelFilter::Debug)
        .format(|out, record| {
            writeln!(out, "debug: {}", text::indented(&record.args().to_string()))
        })
        .init();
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

/// Writes aligned columns under a header.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let header = header.map(str::to_owned);
    columns(&Vec::from_iter([header].into_iter().chain(rows)), out)
}

/// Writes rows of equal length as aligned columns.
pub fn columns(rows: &[impl AsRef<[String]>], out: &mut dyn Write) -> io::Result<()> {
    let width = |column: usize| {
        let lengths = rows.iter().map(|row| row.as_ref()[column].chars().count());
        lengths.max().unwrap_or(0)
    };
    let count = rows.first().map_or(0, |row| row.as_ref().len());
    let widths: Vec<usize> = (0..count).map(width).collect();

    for row in rows {
        let padded = (row.as_ref().iter())
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:<width$}  "));
        writeln!(out, "{}", String::from_iter(padded).trim_end())?;
    }
    Ok(())
}

/// News of long work.
pub fn note(message: &str) {
    clear_progress();
    let _ = writeln!(io::stderr(), "{}", text::indented(message));
}

pub fn error(message: &str) {
    labelled(style("error:").red(), message);
}

fn labelled(label: StyledObject<&str>, message: &str) {
    clear_progress();
    let (label, message) = (label.bold().for_stderr(), text::indented(message));
    let _ = writeln!(io::stderr(), "{label} {message}");
}

/// The observer of every command: it writes to standard error.
pub struct Terminal;

/// The progress that is being shown. A terminal has room for one bar, and any other text ends it.
static PROGRESS: Mutex<Option<Bar>> = Mutex::new(None);

/// Takes the progress bar off the screen.
pub fn clear_progress() {
    lock(&PROGRESS).take();
}

impl Observer for Terminal {
    fn diagnostic(&self, diagnostic: &Diagnostic) {
        let message = diagnostic.to_string();
        match diagnostic.severity {
            Severity::Error => error(&message),
            Severity::Warning => labelled(style("warning:").yellow(), &message),
            Severity::Note => note(&message),
        }
    }

    fn progress(&self, progress: Progress) {
        let mut shown = lock(&PROGRESS);
        shown.take_if(|bar| bar.noun != progress.noun);
        shown
            .get_or_insert_with(|| Bar::new(progress.noun))
            .update(progress);
    }
}

/// A progress bar that appears only on a terminal, and only once work has taken a while.
struct Bar {
    started: Instant,
    bar: Option<ProgressBar>,
    noun: &'static str,
    wanted: bool,
}

impl Bar {
    fn new(noun: &'static str) -> Bar {
        Bar {
            started: Instant::now(),
            bar: None,
            noun,
            wanted: io::stderr().is_terminal(),
        }
    }

    fn update(
        &mut self,
        Progress {
            done, total, score, ..
        }: Progress,
    ) {
        if !self.wanted || self.started.elapsed() < Duration::from_millis(200) {
            return;
        }

        let bar = self.bar.get_or_insert_with(|| new_bar(self.noun, total));
        bar.set_position(done as u64);
        bar.set_message(score.map_or(String::new(), |score| score.to_string()));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn new_bar(noun: &str, total: usize) -> ProgressBar {
    let template = format!("{{bar:30.cyan}} {{pos}}/{{len}} {noun} {{elapsed}} {{wide_msg}}");
    let style =
        ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());

    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

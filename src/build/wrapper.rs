//! Looks behind a compiler that is a wrapper, such as a script, which may add flags and files.

use std::path::{Path, PathBuf};

use model::error::Result;
use model::support::files::{self, WorkFolder};
use sandbox::process::tool::Tool;
use sandbox::{Readable, process};

use super::{diagnostics, readable};

/// The words of the commands that a wrapper would run for an empty program, without the names of
/// temporary files.
#[derive(Debug, Default)]
pub struct Wrapper(Vec<String>);

impl Wrapper {
    /// Asks a compiler, if it is a wrapper. One that gives no answer fails in each build.
    pub fn of(compiler: &Tool) -> Option<Wrapper> {
        is_wrapper(compiler).then(|| Wrapper::ask(compiler).unwrap_or_default())
    }

    fn ask(compiler: &Tool) -> Result<Wrapper> {
        let folder = WorkFolder::new()?;
        let mut command = compiler.command()?;
        command.args(["-###", "-x", "c", "/dev/null"]);
        command
            .env("TMPDIR", folder.root())
            .current_dir(folder.root());
        readable::confine(&mut command, &folder, &Readable::Everything)?;
        let (finished, _) = process::query(&mut command)?;

        let plan = diagnostics::plan(&finished.stderr);
        let mut words = [plan.commands.concat(), plan.program_folders].concat();
        let temporary = files::file_name(folder.root());
        words.retain(|word| !word.contains(&temporary));
        Ok(Wrapper(words))
    }

    /// The files and folders that its commands name, as in `-L/opt/lib`.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.0.iter().filter_map(|word| {
            let (flag, _) = word.split_once('/')?;
            let is_absolute = matches!(flag, "" | "-I" | "-L" | "-B") || flag.ends_with('=');
            is_absolute.then(|| Path::new(&word[flag.len()..]))
        });
        paths.map(Path::to_owned)
    }
}

/// ccache is turned off, and then only runs the next compiler of its name.
pub fn is_wrapper(compiler: &Tool) -> bool {
    let is_ccache = |path: &&PathBuf| files::file_name(&files::resolved(path)) == "ccache";
    match compiler.copies().iter().find(|path| !is_ccache(path)) {
        Some(path) => !compiler.is_itself_at(path),
        None => !compiler.copies().is_empty(),
    }
}

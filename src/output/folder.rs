//! A folder of results, which may hold the user's own files too.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use model::error::{Error, Result};
use model::support::files::{self, Draft};
use model::support::parallel::lock;
use model::task::patterns;

use super::layouts::{FileKind, FolderLayout};
use super::lock::lock_folder;
use super::protected::Protected;

pub struct OutputFolder {
    path: PathBuf,
    layout: FolderLayout,
    inputs: Protected,
}

impl OutputFolder {
    /// Makes the folder, unless one of the files that will be written is there and is not suitecov's.
    pub fn claim(
        path: &Path,
        layout: FolderLayout,
        names: impl IntoIterator<Item = impl AsRef<Path>>,
        inputs: Protected,
    ) -> Result<OutputFolder> {
        let folder = OutputFolder {
            inputs,
            ..OutputFolder::at(path, layout)
        };
        for name in names {
            folder.check(name.as_ref())?;
        }

        files::make_folder(path)?;
        Ok(folder)
    }

    /// A folder that need not exist, to look at or to clear.
    pub fn at(path: &Path, layout: FolderLayout) -> OutputFolder {
        OutputFolder {
            path: path.to_owned(),
            layout,
            inputs: Protected::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The names of the files that are there and match a pattern, whoever wrote them.
    pub fn matching(&self, pattern: &str) -> Vec<PathBuf> {
        let name = |path: PathBuf| match pattern.split_once('/') {
            Some((inner, _)) => Path::new(inner).join(files::file_name(&path)),
            None => files::file_name(&path).into(),
        };
        let found = patterns::expand(&self.path, pattern);
        found.into_iter().map(name).collect()
    }

    /// The names of the files that an earlier run has written.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let names = self.layout.iter().flat_map(|kind| self.matching(kind.name));
        names.filter(|name| self.has_own(name)).collect()
    }

    /// Fails unless a file of this name may be written.
    pub fn check(&self, name: &Path) -> Result<()> {
        let path = self.path.join(name);
        let Ok(status) = path.symlink_metadata() else {
            return Ok(());
        };
        self.inputs.refuse_holder(&path)?;

        let is_replaceable = status.len() == 0 || self.kinds_of(name).next().is_some();
        if status.is_file() && is_replaceable {
            return Ok(());
        }
        let cause = "is not what suitecov writes under that name, so it is not replaced; \
                     move it away, or choose another --output";
        Err(Error::input(&path, cause))
    }

    /// Waits until no other writer is at work, and begins to replace the results.
    pub fn update(&self) -> Update<'_> {
        Update {
            folder: self,
            changes: Mutex::default(),
            _lock: lock_folder(&self.path),
        }
    }

    fn has_own(&self, name: &Path) -> bool {
        let path = self.path.join(name);
        path.symlink_metadata().is_ok_and(|status| status.is_file())
            && !self.inputs.contains(&path)
            && (self.kinds_of(name)).any(|kind| kind.is_certain_in(&self.path))
    }

    fn kinds_of(&self, name: &Path) -> impl Iterator<Item = &FileKind> {
        let fits = move |kind: &&FileKind| kind.has_name(name) && kind.fits(&self.path.join(name));
        self.layout.iter().filter(fits)
    }
}

/// The changes that one run makes to a folder. None shows before [`Update::commit`], so a run that
/// fails meanwhile leaves the earlier results whole.
pub struct Update<'a> {
    folder: &'a OutputFolder,
    /// The new content of each file. `None` removes it.
    changes: Mutex<BTreeMap<PathBuf, Option<Draft>>>,
    _lock: Option<File>,
}

impl Update<'_> {
    pub fn write(
        &self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let name = name.as_ref();
        self.folder.check(name)?;

        let draft = Draft::new(&self.folder.path.join(name), |out| fill(out))?;
        lock(&self.changes).insert(name.to_owned(), Some(draft));
        Ok(())
    }

    /// Removes each named file that suitecov wrote, unless the update writes that file again.
    pub fn remove(&self, names: impl IntoIterator<Item = impl AsRef<Path>>) {
        let mut changes = lock(&self.changes);
        for name in names {
            let name = name.as_ref();
            if !changes.contains_key(name) && self.folder.has_own(name) {
                changes.insert(name.to_owned(), None);
            }
        }
    }

    pub fn commit(self) -> Result<()> {
        for (name, change) in std::mem::take(&mut *lock(&self.changes)) {
            match change {
                Some(draft) => draft.publish()?,
                None => _ = fs::remove_file(self.folder.path.join(name)),
            }
        }
        Ok(())
    }
}

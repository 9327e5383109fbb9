//! The file system that a test sees in its namespace: the system's libraries, and `/tmp` to write to.
//!
//! The validator lists its entries beforehand, and the forked child makes them without allocating.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::os::fd::RawFd;
use std::path::{Component, Path, PathBuf};

use crate::accounts::{ACCOUNTS, TEST_ID};
use crate::limits::{SCRATCH_BYTES, SCRATCH_FILES};
use crate::syscall::{Failure, c_path, call, make_mounts_private, make_read_only, mount};

/// The flags of every file system that is mounted.
const HARDENED: libc::c_ulong = libc::MS_NOSUID | libc::MS_NODEV;
/// The options of a file system that holds only the places to mount others on.
const SMALL: &CStr = c"size=1m,mode=755";

/// One step in making the private root. Paths are relative to it.
#[derive(Debug, PartialEq)]
enum RootEntry {
    Folder(CString),
    /// An empty file system, for a folder that lies within the scratch folder but is not the test's.
    Mount(CString),
    File {
        path: CString,
        text: &'static str,
    },
    Link {
        target: CString,
        path: CString,
    },
    /// A file or folder of the host. The child opens `source` as `tree` while it still has the
    /// user's access to it.
    Bind {
        source: CString,
        path: CString,
        tree: Cell<RawFd>,
    },
    /// A `/proc` that shows only the processes of the namespace.
    Proc,
}

pub struct PrivateRoot {
    entries: Vec<RootEntry>,
    scratch_options: CString,
}

impl PrivateRoot {
    /// Plans a root with the accounts, and with those of the host's `shared` paths that exist.
    pub fn new(shared: &[PathBuf]) -> PrivateRoot {
        let options = format!("size={SCRATCH_BYTES},nr_inodes={SCRATCH_FILES},mode=700");
        let mut root = PrivateRoot {
            entries: vec![RootEntry::Folder(c"proc".into())],
            scratch_options: CString::new(options).unwrap_or_default(),
        };

        for (path, text) in ACCOUNTS {
            let path = root.add_folders_above(&Path::new("/").join(path));
            root.entries.push(RootEntry::File { path, text });
        }
        for source in shared.iter().filter(|source| source.exists()) {
            root.add_shared(source);
        }
        root
    }

    pub fn add_proc(&mut self) {
        self.entries.push(RootEntry::Proc);
    }

    fn add_shared(&mut self, source: &Path) {
        let path = self.add_folders_above(source);
        if let Some(target) = link_into_usr(source) {
            let target = c_path(&target);
            self.entries.push(RootEntry::Link { target, path });
            return;
        }

        let mount_point = if source.is_dir() {
            RootEntry::Folder(path.clone())
        } else {
            RootEntry::File {
                path: path.clone(),
                text: "",
            }
        };
        self.entries.push(mount_point);
        self.entries.push(RootEntry::Bind {
            source: c_path(source),
            path,
            tree: Cell::new(-1),
        });
    }

    /// Adds the folders that an absolute path passes through, and returns where it ends.
    fn add_folders_above(&mut self, path: &Path) -> CString {
        let mut inside = PathBuf::new();
        for part in path.parent().unwrap_or(path).components() {
            match part {
                Component::Normal(name) => inside.push(name),
                Component::ParentDir => _ = inside.pop(),
                _ => continue,
            }

            let folder = RootEntry::Folder(c_path(&inside));
            if self.entries.contains(&folder) {
                continue;
            }
            self.entries.push(folder);
            if inside.parent() == Some(Path::new("tmp")) {
                self.entries.push(RootEntry::Mount(c_path(&inside)));
            }
        }
        c_path(&inside.join(path.file_name().unwrap_or_default()))
    }

    /// Makes the root, and moves the calling child into it as the test's user.
    pub fn enter(&self) -> Result<(), Failure> {
        make_mounts_private()?;
        self.open_sources()?;
        become_test_user()?;

        // Any folder serves to assemble the new root on, and this one is sure to exist.
        mount(c"root", c"/proc", c"tmpfs", HARDENED, SMALL)?;
        call!("chdir", SYS_chdir, c"/proc".as_ptr())?;
        call!("mkdir", SYS_mkdir, c"tmp".as_ptr(), 0o755)?;
        mount(
            c"scratch",
            c"tmp",
            c"tmpfs",
            HARDENED,
            &self.scratch_options,
        )?;
        self.entries.iter().try_for_each(RootEntry::make)?;

        make_read_only(c".", c"tmp")?;
        call!("pivot_root", SYS_pivot_root, c".".as_ptr(), c".".as_ptr())?;
        call!("umount", SYS_umount2, c".".as_ptr(), libc::MNT_DETACH).map(drop)
    }

    fn open_sources(&self) -> Result<(), Failure> {
        const OPEN_TREE_CLONE: i32 = 1;
        let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE;

        for entry in &self.entries {
            if let RootEntry::Bind { source, tree, .. } = entry {
                let source = source.as_ptr();
                let opened = call!("open_tree", SYS_open_tree, libc::AT_FDCWD, source, flags)?;
                tree.set(opened as RawFd);
            }
        }
        Ok(())
    }
}

impl RootEntry {
    fn make(&self) -> Result<(), Failure> {
        match self {
            RootEntry::Folder(path) => {
                // The folder may exist already, as `tmp` does.
                let _ = call!("mkdir", SYS_mkdir, path.as_ptr(), 0o755);
                Ok(())
            }
            RootEntry::Mount(path) => mount(c"libraries", path, c"tmpfs", HARDENED, SMALL),
            RootEntry::File { path, text } => make_file(path, text),
            RootEntry::Link { target, path } => {
                call!("symlink", SYS_symlink, target.as_ptr(), path.as_ptr()).map(drop)
            }
            RootEntry::Bind { path, tree, .. } => attach(tree.get(), path),
            RootEntry::Proc => {
                let flags = HARDENED | libc::MS_NOEXEC;
                mount(c"proc", c"proc", c"proc", flags, c"subset=pid")
            }
        }
    }
}

/// Returns the target of a link such as `/lib`, which needs no mount because `/usr` has one.
fn link_into_usr(path: &Path) -> Option<PathBuf> {
    let is_at_top = path.parent() == Some(Path::new("/"));
    if !is_at_top || !path.canonicalize().ok()?.starts_with("/usr") {
        return None;
    }
    path.read_link().ok()
}

fn become_test_user() -> Result<(), Failure> {
    // Only root has groups to shed, and only root may.
    let _ = call!("setgroups", SYS_setgroups, 0, 0);
    call!("setresgid", SYS_setresgid, TEST_ID, TEST_ID, TEST_ID)?;
    call!("setresuid", SYS_setresuid, TEST_ID, TEST_ID, TEST_ID).map(drop)
}

fn make_file(path: &CStr, text: &str) -> Result<(), Failure> {
    let flags = libc::O_CREAT | libc::O_EXCL | libc::O_WRONLY | libc::O_CLOEXEC;
    let file = match call!("open", SYS_open, path.as_ptr(), flags, 0o444) {
        // A library may be named in two ways, and is then mounted here already.
        Err(failure) if failure.errno == libc::EEXIST => return Ok(()),
        opened => opened?,
    };

    call!("write", SYS_write, file, text.as_ptr(), text.len())?;
    call!("close", SYS_close, file).map(drop)
}

/// Mounts a tree that `open_tree` has copied.
fn attach(tree: RawFd, path: &CStr) -> Result<(), Failure> {
    const MOVE_MOUNT_F_EMPTY_PATH: i32 = 4;
    call!(
        "move_mount",
        SYS_move_mount,
        tree,
        c"".as_ptr(),
        libc::AT_FDCWD,
        path.as_ptr(),
        MOVE_MOUNT_F_EMPTY_PATH
    )
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_below_tmp_lies_on_a_mount_apart_from_the_scratch_folder() {
        let mut root = PrivateRoot::new(&[]);
        root.entries.clear();

        let first = root.add_folders_above(Path::new("/tmp/gcc/bin/../lib/a.so"));
        let second = root.add_folders_above(Path::new("/tmp/gcc/lib/b.so"));

        assert_eq!(first.as_c_str(), c"tmp/gcc/lib/a.so");
        assert_eq!(second.as_c_str(), c"tmp/gcc/lib/b.so");
        let expected = [
            RootEntry::Folder(c"tmp".into()),
            RootEntry::Folder(c"tmp/gcc".into()),
            RootEntry::Mount(c"tmp/gcc".into()),
            RootEntry::Folder(c"tmp/gcc/bin".into()),
            RootEntry::Folder(c"tmp/gcc/lib".into()),
        ];
        assert_eq!(root.entries, expected);
    }

    #[test]
    fn only_the_shared_files_that_exist_are_mounted_and_not_their_folder() {
        let folder = model::support::files::WorkFolder::new().unwrap();
        let library = folder.write("a.so", "").unwrap();

        let root = PrivateRoot::new(&[library.clone(), folder.path("missing.so")]);

        let sources = root.entries.iter().filter_map(|entry| match entry {
            RootEntry::Bind { source, .. } => Some(source),
            _ => None,
        });
        assert_eq!(sources.collect::<Vec<_>>(), [&c_path(&library)]);
    }
}

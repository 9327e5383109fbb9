//! Confines a compiler and whatever it starts: no network, and writes to one folder only.
//!
//! Landlock is used wherever the kernel has it. It costs far less than namespaces, and leaves every
//! path and the user as they are. Without it, a mount namespace makes the other files read-only.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rustix::thread::CapabilitySet;

use crate::filter;
use crate::host_files::landlock_rules;
use crate::namespaces::SameUser;
use crate::syscall::{self, Failure, c_path, call};

/// The files that a compiler may read.
pub enum Readable {
    Everything,
    Only(Vec<PathBuf>),
}

impl Readable {
    /// Whether this machine can keep a compiler to [`Readable::Only`]. A kernel may offer Landlock
    /// and still refuse to apply it, so a thread of its own tries.
    pub fn can_be_limited() -> bool {
        let attempt = || {
            let rules = landlock_rules(&[], Path::new("/")).ok()??;
            call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1).ok()?;
            call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0).ok()
        };

        static ANSWER: OnceLock<bool> = OnceLock::new();
        *ANSWER.get_or_init(|| matches!(std::thread::spawn(attempt).join(), Ok(Some(_))))
    }
}

/// Makes a command run in the sandbox, where it can write to `folder` alone.
pub fn confine_compiler(
    command: &mut Command,
    folder: &Path,
    readable: &Readable,
) -> io::Result<()> {
    let rules = match readable {
        Readable::Everything => landlock_rules(&["/".into()], folder).unwrap_or_default(),
        Readable::Only(paths) => landlock_rules(paths, folder).map_err(io::Error::other)?,
    };
    let needs_landlock = matches!(readable, Readable::Only(_));
    if rules.is_none() && needs_landlock {
        return Err(io::Error::other(
            "--confine-build needs Landlock, which this kernel lacks (see `suitecov doctor`)",
        ));
    }

    let confinement = Confinement {
        landlock: rules,
        needs_landlock,
        view: ReadOnlyView::new(folder),
        filter: filter::for_compilers(),
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.pre_exec(move || confinement.apply()) };
    Ok(())
}

/// The confinement of a compiler, prepared before the fork.
struct Confinement {
    landlock: Option<OwnedFd>,
    needs_landlock: bool,
    /// The view takes the place of Landlock where the kernel has none, or will not apply it.
    view: ReadOnlyView,
    filter: &'static [libc::sock_filter],
}

impl Confinement {
    fn apply(&self) -> io::Result<()> {
        self.confine_files().map_err(Failure::error)?;
        keep_file_capabilities()?;

        match syscall::install_filter(self.filter, 0).map_err(|failure| failure.errno) {
            // A machine without seccomp has the level `none`, which the report warns of.
            Ok(_) | Err(libc::ENOSYS | libc::EINVAL | libc::EPERM) => Ok(()),
            Err(errno) => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    fn confine_files(&self) -> Result<(), Failure> {
        call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1)?;

        let restrict =
            |rules: &OwnedFd| call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0);
        match self.landlock.as_ref().map(restrict) {
            Some(Ok(_)) => Ok(()),
            Some(Err(failure)) if self.needs_landlock => Err(failure),
            _ => self.view.enter(),
        }
    }
}

/// Root's compilers must still read a task in another user's home, and need no other privilege.
pub(super) fn keep_file_capabilities() -> rustix::io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    sets.effective &= sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, sets)
}

/// A mount namespace in which only one folder can be written to.
struct ReadOnlyView {
    folder: CString,
    user: SameUser,
}

impl ReadOnlyView {
    fn new(folder: &Path) -> ReadOnlyView {
        ReadOnlyView {
            folder: c_path(&model::support::files::resolved(folder)),
            user: SameUser::new(),
        }
    }

    /// Enters the namespace, or does nothing on a machine that forbids namespaces.
    fn enter(&self) -> Result<(), Failure> {
        const FORBIDDEN: [i32; 5] = [
            libc::EPERM,
            libc::EACCES,
            libc::EINVAL,
            libc::ENOSYS,
            libc::ENOSPC,
        ];

        match self.mount() {
            Err(failure) if FORBIDDEN.contains(&failure.errno) => Ok(()),
            other => other,
        }
    }

    fn mount(&self) -> Result<(), Failure> {
        self.user.unshare(libc::CLONE_NEWNS)?;
        syscall::make_mounts_private()?;
        syscall::mount(&self.folder, &self.folder, c"", libc::MS_BIND, c"")?;
        syscall::make_read_only(c"/", &self.folder)?;

        // A working folder within the new mount still refers to the one below it.
        let mut here = [0u8; libc::PATH_MAX as usize];
        if call!("getcwd", SYS_getcwd, here.as_mut_ptr(), here.len()).is_ok() {
            let _ = call!("chdir", SYS_chdir, here.as_ptr());
        }
        Ok(())
    }
}

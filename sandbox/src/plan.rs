//! Everything that a launch needs, worked out beforehand: the forked child may not allocate.

use std::ffi::CString;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use model::isolation::Isolation;

use crate::filter::{self, Supervision};
use crate::host_files::{DEVICES, SYSTEM, landlock_rules};
use crate::libraries;
use crate::private_root::PrivateRoot;
use crate::refusal::{Obstacle, Refusal};
use crate::syscall::c_path;

/// What a sandbox is to start, and how.
pub struct Launch<'a> {
    pub isolation: Isolation,
    pub executable: BorrowedFd<'a>,
    /// The executable as it was linked, which says what libraries it needs. A moved copy does not.
    pub as_linked: BorrowedFd<'a>,
    /// The process finds these as descriptors 4 to 7, after the channel.
    pub regions: [BorrowedFd<'a>; 4],
    /// Where standard output and error go, if not to `/dev/null`.
    pub output: Option<BorrowedFd<'a>>,
    pub environment: &'a [String],
    pub stack_bytes: u64,
    pub fixed_addresses: bool,
    /// The process can read `/proc`, where sanitizers look up their own memory map.
    pub needs_proc: bool,
}

/// The confinement of one sandbox, in the form in which the child applies it.
pub struct LaunchPlan {
    /// The host's files and folders that a test can reach.
    pub shared: Vec<PathBuf>,
    pub root: Option<PrivateRoot>,
    pub working_folder: CString,
    pub environment: Vec<CString>,
    pub landlock: Option<OwnedFd>,
    pub filter: Option<&'static [libc::sock_filter]>,
    pub supervision: Supervision,
}

impl LaunchPlan {
    /// Plans a launch. `scratch` is the path of the working folder within the sandbox.
    pub fn new(
        launch: &Launch,
        supervision: Supervision,
        scratch: &Path,
    ) -> Result<LaunchPlan, Refusal> {
        let level = launch.isolation;
        let shared = shared_paths(launch);

        let mut root = (level == Isolation::Namespaces).then(|| PrivateRoot::new(&shared));
        if let Some(root) = &mut root
            && launch.needs_proc
        {
            root.add_proc();
        }
        let landlock = match level {
            Isolation::Landlock => Some(required_landlock_rules(&shared, scratch)?),
            _ => None,
        };

        let entries = launch.environment.iter();
        let environment = entries.filter_map(|entry| CString::new(entry.as_str()).ok());
        Ok(LaunchPlan {
            shared,
            root,
            working_folder: c_path(scratch),
            environment: environment.collect(),
            landlock,
            filter: (level > Isolation::None).then(|| filter::for_tests(level, supervision)),
            supervision,
        })
    }
}

fn shared_paths(launch: &Launch) -> Vec<PathBuf> {
    let mut shared: Vec<PathBuf> = SYSTEM.iter().chain(&DEVICES).map(PathBuf::from).collect();
    if launch.isolation >= Isolation::Landlock {
        shared.extend(libraries::outside_system(launch.as_linked));
    }
    // A namespace has a `/proc` of its own.
    if launch.isolation == Isolation::Landlock && launch.needs_proc {
        shared.push("/proc".into());
    }
    shared
}

fn required_landlock_rules(readable: &[PathBuf], writable: &Path) -> Result<OwnedFd, Refusal> {
    match landlock_rules(readable, writable) {
        Ok(Some(rules)) => Ok(rules),
        Ok(None) => Err(Refusal::new(
            Obstacle::Unsupported,
            "the kernel has no Landlock",
        )),
        Err(error) => Err(Refusal::new(Obstacle::Unclear, error)),
    }
}

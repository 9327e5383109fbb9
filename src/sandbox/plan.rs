//! Everything that a launch needs, worked out beforehand: the forked child may not allocate.

use std::cell::Cell;
use std::ffi::CString;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{
    ACCOUNTS, Isolation, Launch, Obstacle, Refusal, SCRATCH_BYTES, SCRATCH_FILES, filter, libraries,
};

/// What a dynamically linked program needs to start.
pub const SYSTEM: [&str; 9] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/gnu/store",
    "/etc/ld.so.cache",
];
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// One step in making the private root. Paths are relative to it.
pub enum Entry {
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
    /// The child opens the source as `tree` while it still has the user's access to it.
    Bind {
        source: CString,
        path: CString,
        tree: Cell<RawFd>,
    },
}

pub struct Plan {
    /// The host's files and folders that a test can reach.
    pub shared: Vec<PathBuf>,
    pub root: Vec<Entry>,
    pub scratch_options: CString,
    pub working_folder: CString,
    pub environment: Vec<CString>,
    pub landlock: Option<OwnedFd>,
    pub filter: Option<&'static [libc::sock_filter]>,
}

pub fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

/// Adds the folders that an absolute path passes through, and returns where it ends.
fn make_way(path: &Path, entries: &mut Vec<Entry>) -> CString {
    let mut inside = PathBuf::new();
    for part in path.parent().unwrap_or(path).components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir => _ = inside.pop(),
            _ => continue,
        }

        let folder = c_path(&inside);
        if entries
            .iter()
            .any(|entry| matches!(entry, Entry::Folder(made) if *made == folder))
        {
            continue;
        }
        entries.push(Entry::Folder(folder.clone()));
        if inside.parent() == Some(Path::new("tmp")) {
            entries.push(Entry::Mount(folder));
        }
    }
    c_path(&inside.join(path.file_name().unwrap_or_default()))
}

fn private_root(shared: &[PathBuf]) -> Vec<Entry> {
    let mut entries = vec![Entry::Folder(c"proc".into())];
    for (path, text) in ACCOUNTS {
        let path = make_way(&Path::new("/").join(path), &mut entries);
        entries.push(Entry::File { path, text });
    }

    for source in shared.iter().filter(|source| source.exists()) {
        let path = make_way(source, &mut entries);
        let leads_to_usr = source.parent() == Some(Path::new("/"))
            && source
                .canonicalize()
                .is_ok_and(|real| real.starts_with("/usr"));
        if leads_to_usr && let Ok(target) = source.read_link() {
            let target = c_path(&target);
            entries.push(Entry::Link { target, path });
            continue;
        }

        entries.push(if source.is_dir() {
            Entry::Folder(path.clone())
        } else {
            Entry::File {
                path: path.clone(),
                text: "",
            }
        });
        let (source, tree) = (c_path(source), Cell::new(-1));
        entries.push(Entry::Bind { source, path, tree });
    }
    entries
}

/// Rules under which a process can read `readable`, use the usual devices, and do anything in
/// `writable`. `None` if the kernel has no Landlock.
pub fn landlock_rules(
    readable: &[PathBuf],
    writable: &Path,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    // Rights that an older kernel does not know are left out.
    let abi = ABI::V6;
    let rules = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(
            DEVICES,
            AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
        ))?
        .add_rules(path_beneath_rules([writable], AccessFs::from_all(abi)))?;
    Ok(rules.into())
}

impl Plan {
    /// `scratch` is the path of the working folder within the sandbox.
    pub fn new(request: &Launch, scratch: &Path) -> Result<Plan, Refusal> {
        let level = request.isolation;
        let mut shared: Vec<PathBuf> = SYSTEM.iter().chain(&DEVICES).map(PathBuf::from).collect();
        if level >= Isolation::Landlock {
            shared.extend(libraries::outside_system(request.executable));
        }

        let (mut root, mut landlock) = (Vec::new(), None);
        if level == Isolation::Namespaces {
            root = private_root(&shared);
        } else if level == Isolation::Landlock {
            shared.extend(request.needs_proc.then(|| "/proc".into()));
            let rules = landlock_rules(&shared, scratch)
                .map_err(|error| Refusal::new(Obstacle::Unclear, error))?;
            let missing = || Refusal::new(Obstacle::Unsupported, "the kernel has no Landlock");
            landlock = Some(rules.ok_or_else(missing)?);
        }

        let options = format!("size={SCRATCH_BYTES},nr_inodes={SCRATCH_FILES},mode=700");
        let environment = request.environment.iter();
        Ok(Plan {
            shared,
            root,
            scratch_options: CString::new(options).unwrap_or_default(),
            working_folder: c_path(scratch),
            environment: environment
                .filter_map(|entry| CString::new(entry.as_str()).ok())
                .collect(),
            landlock,
            filter: (level > Isolation::None).then(|| filter::for_tests(level)),
        })
    }
}

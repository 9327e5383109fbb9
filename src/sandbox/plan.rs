//! Everything that a launch needs, worked out beforehand: the forked child may not allocate.

use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{Isolation, Launch, SCRATCH_BYTES, SCRATCH_FILES, filter};

/// What a dynamically linked program needs to start. Tests can read these and nothing else.
const SYSTEM: [&str; 9] = [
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
    File(CString),
    Link { target: CString, path: CString },
    Bind { source: CString, path: CString },
}

pub struct Plan {
    pub root: Vec<Entry>,
    pub scratch_options: CString,
    pub working_folder: CString,
    pub environment: Vec<CString>,
    pub landlock: Option<OwnedFd>,
    pub supervision: Vec<libc::sock_filter>,
    pub allowlist: Vec<libc::sock_filter>,
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

fn private_root() -> Vec<Entry> {
    let mut entries = vec![Entry::Folder(c"tmp".into()), Entry::Folder(c"proc".into())];
    for source in SYSTEM
        .iter()
        .chain(&DEVICES)
        .map(Path::new)
        .filter(|source| source.exists())
    {
        let inside = source.strip_prefix("/").unwrap_or(source);
        entries.extend(
            inside
                .parent()
                .filter(|parent| *parent != Path::new(""))
                .map(|parent| Entry::Folder(c_path(parent))),
        );
        let path = c_path(inside);
        match source.read_link() {
            Ok(target)
                if source
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with("/usr")) =>
            {
                entries.push(Entry::Link {
                    target: c_path(&target),
                    path,
                });
            }
            _ => {
                entries.push(if source.is_dir() {
                    Entry::Folder(path.clone())
                } else {
                    Entry::File(path.clone())
                });
                entries.push(Entry::Bind {
                    source: c_path(source),
                    path,
                });
            }
        }
    }
    entries
}

fn landlock_rules(
    scratch: &Path,
    needs_proc: bool,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    // Rights that an older kernel does not know are left out.
    let abi = ABI::V6;
    let rules = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(
            SYSTEM.iter().chain(needs_proc.then_some(&"/proc")),
            AccessFs::from_read(abi),
        ))?
        .add_rules(path_beneath_rules(
            DEVICES,
            AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate,
        ))?
        .add_rules(path_beneath_rules([scratch], AccessFs::from_all(abi)))?;
    Ok(rules.into())
}

impl Plan {
    /// `scratch` is the working folder at every level but namespaces. An error gives the cause.
    pub fn new(request: &Launch, scratch: &Path) -> Result<Plan, String> {
        let level = request.isolation;
        let mut landlock = None;
        if level == Isolation::Landlock {
            let rules =
                landlock_rules(scratch, request.needs_proc).map_err(|error| error.to_string())?;
            landlock = Some(rules.ok_or("the kernel has no Landlock")?);
        }
        let supervised = matches!(level, Isolation::Landlock | Isolation::Seccomp);
        let options = format!("size={SCRATCH_BYTES},nr_inodes={SCRATCH_FILES},mode=700");
        Ok(Plan {
            root: if level == Isolation::Namespaces {
                private_root()
            } else {
                Vec::new()
            },
            scratch_options: CString::new(options).unwrap_or_default(),
            working_folder: c_path(scratch),
            environment: request
                .environment
                .iter()
                .filter_map(|entry| CString::new(entry.as_str()).ok())
                .collect(),
            landlock,
            supervision: if supervised {
                filter::supervision()
            } else {
                Vec::new()
            },
            allowlist: if level == Isolation::None {
                Vec::new()
            } else {
                filter::allowlist(level > Isolation::Seccomp)
            },
        })
    }
}

//! The host's files that a confined process may use, and the Landlock rules that allow just those.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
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
pub const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

/// Returns rules under which a process can read `readable`, use the usual devices, and do anything
/// in `writable`. They are `None` if the kernel has no Landlock.
pub fn landlock_rules(
    readable: &[PathBuf],
    writable: &Path,
) -> Result<Option<OwnedFd>, landlock::RulesetError> {
    // Rights that an older kernel does not know are left out.
    let abi = ABI::V6;
    let use_device = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate;

    let rules = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(DEVICES, use_device))?
        .add_rules(path_beneath_rules([writable], AccessFs::from_all(abi)))?;
    Ok(rules.into())
}

//! What a stored result depends on, by which the build cache and a batch's journal both know that it
//! still holds.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use model::support::{files, text};
use model::task::Task;
use sandbox::process::tool;
use sha2::{Digest, Sha256};

use super::cache::Cache;
use super::compiler::{self, Compiler};
use super::link;
use super::readable;
use super::toolchain::Toolchain;
use super::wrapper;

/// The variables that change a build, beside those that name folders.
const VARIABLES: [&str; 3] = ["CCC_OVERRIDE_OPTIONS", "LDEMULATION", "SOURCE_DATE_EPOCH"];

/// Starts a hash with all that shapes a build, apart from the tools' files and the program.
fn of_setting(toolchain: &Toolchain) -> Sha256 {
    let variables = VARIABLES.iter().chain(&readable::FOLDER_VARIABLES);
    let values = Vec::from_iter(variables.map(std::env::var_os));

    let setting = (toolchain.access, &toolchain.preprocessing, values);
    Sha256::new_with_prefix(format!("{setting:?}"))
}

/// The fingerprint of a task's builds, which is the same on every machine that has the same files.
/// It is `None` if nothing can tell that a result still holds.
pub fn of_task(toolchain: &Toolchain, task: &Task, headers: &[PathBuf]) -> Option<Sha256> {
    let mut digest = of_setting(toolchain);
    digest.update(format!(
        "{:?} {:?}",
        toolchain.wrappers(),
        Toolchain::limits().ok()
    ));
    digest.update(format!("{} {}", task.model(), task.file_name()));

    let mut add = |source: &[u8]| {
        digest.update(Sha256::digest(source));
        (!compiler::may_assemble_files(source)).then_some(())
    };
    add(&task.source)?;
    for header in headers {
        // If the build needs a file that cannot be read, the build says so.
        add(&files::read(header, u32::MAX.into()).unwrap_or_default())?;
    }
    Some(digest)
}

/// The cache and the key of what a compiler makes of preprocessed `text`, if that may be cached.
pub fn cache_slot<'c>(
    compiler: &Compiler,
    cache: Option<&'c Cache>,
    settings: impl Debug,
    text: &[u8],
) -> Option<(&'c Cache, String)> {
    let (toolchain, backend, model) = (compiler.toolchain, compiler.backend, compiler.task.model());
    let build = format!("{backend} for {settings:?}");
    let tools = [toolchain.compiler(backend), toolchain.link_driver(backend)];

    let obstacle = match cache {
        None => Some("it is turned off"),
        _ if tools.into_iter().any(wrapper::is_wrapper) => Some("a wrapper may add anything"),
        _ if compiler::may_assemble_files(text) => Some("its assembly may read other files"),
        _ => None,
    };
    if let Some(obstacle) = obstacle {
        log::debug!("cache not used by {build}: {obstacle}");
        return None;
    }

    let files = (
        // Link flags and stubs come from suitecov itself.
        tool::own_fingerprint(),
        toolchain.tools().map(tool::Tool::fingerprint),
        // This file is renewed whenever the C library is.
        tool::fingerprint(Path::new("/etc/ld.so.cache")),
    );
    let digest = of_setting(toolchain)
        .chain_update(format!(
            "{files:?} {:?} {settings:?}",
            compiler::flags(backend, model)
        ))
        .chain_update(link::harness(model))
        .chain_update(text);

    let key = text::hex(&digest.finalize());
    log::debug!("cache key of {build}: {key}");
    Some((cache?, key))
}

//! Decides whether an earlier result still holds.

use std::fmt::Debug;
use std::path::Path;

use sha2::Digest;

use super::cache::Cache;
use super::compiler::{self, Compiler};
use super::link;
use crate::process::tool;
use crate::support::text;

/// A hash of everything that can change the executable. Headers are part of the text by now.
fn cache_key(compiler: &Compiler, settings: impl Debug, text: &[u8]) -> String {
    const VARIABLES: [&str; 8] = [
        "GCC_EXEC_PREFIX",
        "COMPILER_PATH",
        "LIBRARY_PATH",
        "LD_LIBRARY_PATH",
        "LD_RUN_PATH",
        "CCC_OVERRIDE_OPTIONS",
        "LDEMULATION",
        "SOURCE_DATE_EPOCH",
    ];

    let model = compiler.task.model();
    let settings = format!(
        "{:?}",
        (
            // Link flags and stubs come from suitecov itself.
            tool::own_fingerprint(),
            compiler.toolchain.fingerprint(),
            // This file is renewed whenever the C library is.
            tool::fingerprint(Path::new("/etc/ld.so.cache")),
            VARIABLES.map(std::env::var_os),
            compiler::flags(compiler.backend, model),
            settings,
        )
    );

    let digest = sha2::Sha256::new()
        .chain_update(settings)
        .chain_update(link::harness(model))
        .chain_update(text);
    text::hex(&digest.finalize())
}

/// The cache and the key of what a compiler makes of `text`, if that may be cached.
pub fn cache_slot<'c>(
    compiler: &Compiler,
    cache: Option<&'c Cache>,
    settings: impl Debug,
    text: &[u8],
) -> Option<(&'c Cache, String)> {
    let build = format!("{} for {settings:?}", compiler.backend);
    let Some(cache) = cache else {
        log::debug!("cache not used by {build}: it is turned off");
        return None;
    };

    // The assembler can read files that no key would cover.
    let mentions = |directive: &str| memchr::memmem::find(text, directive.as_bytes()).is_some();
    if mentions(".incbin") || mentions(".include") {
        log::debug!("cache not used by {build}: its assembly may read other files");
        return None;
    }

    let key = cache_key(compiler, settings, text);
    log::debug!("cache key of {build}: {key}");
    Some((cache, key))
}

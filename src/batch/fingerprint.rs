//! Fingerprints: hashes of all that a result depends on, by which a resumed batch knows that the
//! result still holds. Journals store them, so a change here makes every batch start over.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::plan::Plan;
use crate::attainable;
use crate::build::Toolchain;
use crate::engine::Engine;
use crate::suite::Suite;
use crate::support::error::Result;
use crate::support::{files, text};
use crate::task::{Task, includes};

/// The number of hexadecimal digits in a fingerprint.
const DIGITS: usize = 32;

/// The fingerprint of what all suites of a task share: settings, compilers, program and headers.
pub fn of_task(task: &Task, plan: &Plan, engine: &Engine) -> String {
    let mut digest = Sha256::new();
    digest.update(&plan.settings);
    digest.update(engine.toolchain.fingerprint());
    let rules = engine.options.rules;
    digest.update(format!("{:?} {rules:?}", Toolchain::limits()));
    digest.update([u8::from(plan.mutation)]);
    if plan.attainable {
        digest.update(attainable::fingerprint());
    }

    digest.update(format!("{} {}", task.model(), task.file_name()));
    for file in includes::closure(&task.program) {
        if file.is_file() {
            // If the build needs a file that cannot be read, the build says so.
            let _ = files::digest_file(&file, &mut digest);
        }
    }

    text::hex(&digest.finalize())[..DIGITS].to_owned()
}

/// The fingerprint of the result of the suite at `path`, on the task with the given fingerprint.
pub fn of_result(task_fingerprint: &str, path: &Path, suite: &Suite) -> Result<String> {
    let contents = suite.digest::<Sha256>()?;
    let inputs = format!("{task_fingerprint} {} {contents}", path.display());
    Ok(text::sha256(inputs.as_bytes())[..DIGITS].to_owned())
}

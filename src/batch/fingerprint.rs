//! Fingerprints: hashes of all that a result depends on, by which a resumed batch knows that the
//! result still holds. Journals store them, so a change here makes every batch start over.

use std::cell::OnceCell;

use sha2::{Digest, Sha256};

use super::plan::Plan;
use super::record::SuiteResult;
use crate::build::{Backend, Toolchain};
use crate::engine::Engine;
use crate::support::{files, text};
use crate::task::{Task, includes};

/// The number of hexadecimal digits in a fingerprint.
const DIGITS: usize = 32;

/// What all suites of a task share: settings, compilers, program and headers.
pub struct TaskFingerprint<'a> {
    plan: &'a Plan,
    engine: &'a Engine,
    present: String,
    /// The same as a journal of version 1 has it. Only such a journal needs it.
    version_1: OnceCell<String>,
}

impl<'a> TaskFingerprint<'a> {
    /// The engine is that of the task's goal.
    pub fn new(task: &Task, plan: &'a Plan, engine: &'a Engine) -> Self {
        let options = &engine.options;
        let provenance = plan.provenance.as_ref();

        // A compiler counts by what it is and not by where it lies, so nodes agree on it.
        let shared = serde_json::json!([
            own_settings(plan, engine),
            provenance.map(|known| &known.compilers),
            options.rules,
            options.confine_build,
            Toolchain::limits()
                .ok()
                .map(|limits| (limits.time, limits.memory_bytes)),
            plan.mutation,
        ]);

        TaskFingerprint {
            plan,
            engine,
            present: with_sources(Sha256::new_with_prefix(shared.to_string()), task),
            version_1: OnceCell::new(),
        }
    }

    /// The fingerprint of a result, which must name its suite and that suite's hash.
    pub fn of_result(&self, result: &SuiteResult) -> String {
        with_suite(&self.present, result)
    }

    /// Whether an earlier result is for the very inputs of a new one.
    pub fn still_holds(&self, earlier: &SuiteResult, new: &SuiteResult, task: &Task) -> bool {
        if !earlier.is_untraced() {
            return earlier.fingerprint == new.fingerprint;
        }

        let of_task = self.version_1.get_or_init(|| self.in_version_1(task));
        earlier.fingerprint == with_suite(of_task, new)
    }

    /// Version 1 knew a compiler by its path, inode, size and time.
    fn in_version_1(&self, task: &Task) -> String {
        let toolchain = &self.engine.toolchain;
        let compilers = [Backend::Gcc, Backend::Clang].map(|backend| toolchain.compiler(backend));

        let mut digest = Sha256::new_with_prefix(own_settings(self.plan, self.engine));
        for tool in compilers.into_iter().chain([&toolchain.formatter]) {
            digest.update(tool.fingerprint());
        }
        if let Ok(limits) = Toolchain::limits() {
            digest.update(format!(
                "Ok(Allowance {{ time: {:?}, memory_bytes: {}, grace: 0ns }})",
                limits.time, limits.memory_bytes
            ));
        }
        digest.update([u8::from(self.plan.mutation)]);
        with_sources(digest, task)
    }
}

fn own_settings<'a>(plan: &'a Plan, engine: &Engine) -> &'a str {
    let goal = engine.options.criterion.to_string();
    plan.settings_by_goal.get(&goal).unwrap_or(&plan.settings)
}

fn with_sources(mut digest: Sha256, task: &Task) -> String {
    digest.update(format!("{} {}", task.model(), task.file_name()));
    for file in includes::closure(&task.program) {
        if file.is_file() {
            // If the build needs a file that cannot be read, the build says so.
            let _ = files::digest_file(&file, &mut digest);
        }
    }

    text::hex(&digest.finalize())[..DIGITS].to_owned()
}

fn with_suite(task_fingerprint: &str, result: &SuiteResult) -> String {
    let (path, contents) = (&result.suite, &result.suite_sha256);
    let inputs = format!("{task_fingerprint} {path} {contents}");
    text::sha256(inputs.as_bytes())[..DIGITS].to_owned()
}

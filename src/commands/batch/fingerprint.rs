//! Tells whether a result in the journal still holds.

use std::path::PathBuf;

use model::support::text;
use model::task::property;
use sha2::Digest;

use super::plan::{self, Plan};
use super::record::SuiteResult;
use crate::build::{Builder, fingerprint};
use crate::commands::cond::alone::TesterInfo;
use crate::engine::Options;

/// The number of hexadecimal digits in a fingerprint.
const DIGITS: usize = 32;

/// What all suites of a task share: the fingerprint of its builds, and the batch's settings.
pub struct TaskFingerprint {
    digest: Option<sha2::Sha256>,
    /// A hash of the task's data model and of its own headers, which is the same on every machine.
    pub context_sha256: String,
}

impl TaskFingerprint {
    /// The options are those of the task's goal alone, so a result stays when another goal is added.
    pub fn new(builder: &Builder, plan: &Plan, options: &Options) -> Self {
        let headers = builder.headers(&options.wanted_backends());
        let context_sha256 = context_sha256(builder, headers.as_deref().unwrap_or_default());
        let of_task =
            |headers: Vec<_>| fingerprint::of_task(builder.toolchain, builder.task, &headers);
        let of_builds = headers.ok().and_then(of_task);

        // A compiler is identified by its hash and not by its path, so that all nodes agree.
        let settings = serde_json::json!([
            plan::settings(options, &[&options.criterion]),
            plan.provenance.as_ref().map(|known| &known.compilers),
            options.rules,
            options.isolation,
            plan.mutation,
        ]);
        TaskFingerprint {
            digest: of_builds.map(|digest| digest.chain_update(settings.to_string())),
            context_sha256,
        }
    }

    /// The fingerprint of a tester's run. No limit of the validation is part of it, as the suite would be the
    /// same.
    pub fn of_run(&self, result: &SuiteResult, tester: &TesterInfo, options: &Options) -> String {
        let inputs = serde_json::json!([
            result.program_sha256,
            self.context_sha256,
            property::specification(&options.criterion),
            options.defines,
            tester,
            result.repetition,
        ]);
        text::sha256(inputs.to_string().as_bytes())[..DIGITS].to_owned()
    }

    /// The fingerprint of a result, which must name its suite and that suite's hash. It is empty if
    /// the result must not be reused.
    pub fn of_result(&self, result: &SuiteResult) -> String {
        let Some(digest) = self.digest.clone() else {
            return String::new();
        };
        let suite = format!("{} {}", result.suite, result.suite_sha256);
        text::hex(&digest.chain_update(suite).finalize())[..DIGITS].to_owned()
    }
}

fn context_sha256(builder: &Builder, headers: &[PathBuf]) -> String {
    let is_own = |header: &&PathBuf| {
        header.is_file() && builder.toolchain.is_source_of(builder.task, header)
    };
    let hash = |header| text::sha256(&std::fs::read(header).unwrap_or_default());

    let mut parts = Vec::from_iter(headers.iter().filter(is_own).map(hash));
    parts.sort();
    parts.push(builder.task.model().to_string());
    text::sha256(parts.concat().as_bytes())
}

//! Tells whether a result in the journal still holds.

use model::support::text;
use model::task::GoalName;
use sha2::Digest;

use super::plan::Plan;
use super::record::SuiteResult;
use crate::build::{Builder, fingerprint};
use crate::engine::Options;

/// The number of hexadecimal digits in a fingerprint.
const DIGITS: usize = 32;

/// What all suites of a task share: the fingerprint of its builds, and the batch's settings.
pub struct TaskFingerprint(Option<sha2::Sha256>);

impl TaskFingerprint {
    /// The options are those of the task's goal.
    pub fn new(builder: &Builder, plan: &Plan, options: &Options) -> Self {
        let headers = builder.headers(&options.wanted_backends());
        let of_task =
            |headers: Vec<_>| fingerprint::of_task(builder.toolchain, builder.task, &headers);
        let of_builds = headers.ok().and_then(of_task);

        // A compiler is identified by its hash and not by its path, so that all nodes agree.
        let settings = serde_json::json!([
            plan.settings_by_goal.get(&GoalName::of(&options.criterion)),
            plan.provenance.as_ref().map(|known| &known.compilers),
            options.rules,
            options.isolation,
            plan.mutation,
        ]);
        TaskFingerprint(of_builds.map(|digest| digest.chain_update(settings.to_string())))
    }

    /// The fingerprint of a result, which must name its suite and that suite's hash. It is empty if
    /// the result must not be reused.
    pub fn of_result(&self, result: &SuiteResult) -> String {
        let Some(digest) = self.0.clone() else {
            return String::new();
        };
        let suite = format!("{} {}", result.suite, result.suite_sha256);
        text::hex(&digest.chain_update(suite).finalize())[..DIGITS].to_owned()
    }
}

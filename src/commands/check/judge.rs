//! Decides which findings fail, by the settings and the baseline.

use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::support::text;

use super::baseline::Baseline;
use super::checked::{CheckResults, Checked};
use super::config::RepositoryConfig;
use super::finding::ERROR_IS_DENIED;
use super::known;

/// What is done with the baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaselineUse {
    /// A suite that does worse than the baseline says is a finding.
    Compare,
    /// What the suites achieve is written to the baseline, which need not exist yet. Known findings
    /// that have gone are dropped.
    Update,
    /// The same, and every finding becomes a known one.
    Accept,
}

pub struct Judge<'a> {
    pub config: &'a RepositoryConfig,
    pub baseline: &'a Baseline,
    pub usage: BaselineUse,
    /// The names of the folders of suites.
    pub given: Vec<&'a str>,
}

impl Judge<'_> {
    /// Holds the `tasks` and the files that list them to the settings and the baseline.
    pub fn results(
        &self,
        tasks: Vec<Checked>,
        lists: Vec<Checked>,
        context: &Context,
    ) -> Result<CheckResults> {
        let task_count = tasks.len();
        let mut all = Vec::from_iter(tasks.into_iter().chain(lists));

        // A known finding about a suite does not say in which folder that is.
        let has_all_suites = self.baseline.note_on_other_suites(&self.given).is_none();
        let (mut ignored, mut gone) = (0, Vec::new());
        for checked in &mut all {
            if self.usage != BaselineUse::Update {
                let is_update = self.usage == BaselineUse::Accept;
                self.baseline
                    .report_regressions(checked, &self.given, is_update);
            }
            checked.was_given_suites &= has_all_suites;
            if self.baseline.has_other_suites(&checked.task, &self.given) {
                let by_suite = (Code::Verdict, ERROR_IS_DENIED.to_owned());
                checked.out_of_reach.push(by_suite);
            }
            ignored += self.config.ignore_in(checked);
            gone.extend(self.baseline.set_known_apart(checked));
            known::set_inherited_apart(checked);
            if self.usage == BaselineUse::Accept {
                known::accept(checked);
            }
        }

        let of_baseline = self.conclude_baseline(&all, gone, context)?;
        let known = all.iter().map(|checked| checked.known.len()).sum();
        let of_lists = all
            .split_off(task_count)
            .into_iter()
            .flat_map(|list| list.findings);

        let mut results = CheckResults {
            other_findings: of_lists.chain(of_baseline).collect(),
            tasks: all,
            known,
            ignored,
        };
        if self.config.strict {
            results.make_strict();
        }
        Ok(results)
    }

    /// Writes the baseline, or else returns its own findings. `gone` has a note for each known
    /// finding that has gone.
    fn conclude_baseline(
        &self,
        all: &[Checked],
        gone: Vec<Diagnostic>,
        context: &Context,
    ) -> Result<Vec<Diagnostic>> {
        let Some(path) = self.baseline.path() else {
            return Ok(Vec::new());
        };
        let say = |note: Option<String>| {
            context.emit_all(note.map(|own| Diagnostic::note(Code::Baseline, own)))
        };

        if self.usage == BaselineUse::Compare {
            say(self.baseline.note_on_other_suites(&self.given));
            return Ok([self.baseline.findings(&self.given), gone].concat());
        }

        say(Baseline::update(path, all, &self.given)?);
        let dropped = text::count(gone.len(), "known finding");
        say((!gone.is_empty()).then(|| format!("{}: dropped {dropped}, now gone", path.display())));
        Ok(Vec::new())
    }
}

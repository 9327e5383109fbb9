//! The findings that a baseline has accepted. They are counted, and do not fail.

use model::diagnostic::{Code, Diagnostic, Severity};

use super::checked::Checked;
use super::finding::{self, FindingKind};

/// A finding of one task that is on record.
#[derive(Debug, Clone)]
pub struct Known {
    pub code: Code,
    /// See [`finding::gist`].
    pub gist: String,
    /// Its line in the baseline, if it was read from one.
    pub line: u32,
}

impl Known {
    pub fn of(finding: &Diagnostic) -> Known {
        Known {
            code: finding.code,
            gist: finding::gist(finding),
            line: 1,
        }
    }

    pub fn key(&self) -> (&'static str, &str) {
        (self.code.name(), &self.gist)
    }

    /// Removes one finding with the same words from a list, and says whether there was one.
    pub fn take_from(&self, list: &mut Vec<Known>) -> bool {
        let place = list.iter().position(|other| other.key() == self.key());
        place.map(|place| list.remove(place)).is_some()
    }

    /// Whether a check would have found it, were it still there.
    pub fn was_looked_for(&self, checked: &Checked) -> bool {
        let is_about_suite = matches!(
            self.code,
            Code::Suite | Code::CoverageFell | Code::ErrorLost
        );
        let is_own =
            |(code, words): &(Code, String)| *code == self.code && self.gist.starts_with(words);

        // An empty suite keeps its line in an update, and so the finding that it does worse.
        let lacks_suite = !checked.was_given_suites || checked.has_empty_suite();
        let needs_more = is_about_suite && lacks_suite || checked.out_of_reach.iter().any(is_own);
        !needs_more && FindingKind::of(self.code).is_some_and(|kind| kind.stage <= checked.stage)
    }
}

/// Sets apart the findings of a task that are `on_record`, and returns the rest of the record. Each
/// entry excuses one finding, so a second one of the same words is new.
pub fn set_apart(checked: &mut Checked, on_record: &[Known]) -> Vec<Known> {
    let mut unmet = on_record.to_vec();
    let mut take = |finding: &Diagnostic| {
        let own = Known::of(finding);
        let is_repeated = || on_record.iter().any(|known| known.key() == own.key());

        // Each suite and the search may refute one and the same verdict.
        own.take_from(&mut unmet) || own.code == Code::Verdict && is_repeated()
    };

    let (known, new): (Vec<_>, _) = checked.findings.drain(..).partition(&mut take);
    checked.known.extend(known);
    checked.findings = new;
    unmet
}

/// Sets apart the findings that a task had before the change too.
pub fn set_inherited_apart(checked: &mut Checked) {
    let inherited = Vec::from_iter(checked.inherited.iter().map(Known::of));
    set_apart(checked, &inherited);
}

/// Makes every finding of a task known that could fail a check.
pub fn accept(checked: &mut Checked) {
    let can_fail = |finding: &mut Diagnostic| finding.severity != Severity::Note;
    checked
        .known
        .extend(checked.findings.extract_if(.., can_fail));
}

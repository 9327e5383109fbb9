//! Folds findings that repeat, so that a thousand alike do not hide the one that differs.

use std::collections::HashMap;

use model::cause::Cause;
use model::diagnostic::{Code, Diagnostic};

/// The most findings of one kind that lose coverage and get a line each.
const MOST_LOSSES: usize = 20;

/// A finding, and the later ones that it stands for.
pub struct Folded<'a> {
    pub first: &'a Diagnostic,
    pub others: Vec<&'a Diagnostic>,
}

/// Gives each kind of note one entry, and each kind of loss a bounded number. The order stays.
pub fn fold(findings: &[Diagnostic]) -> Vec<Folded<'_>> {
    let mut folded: Vec<Folded> = Vec::new();
    let mut entries_by_topic: HashMap<_, Vec<usize>> = HashMap::new();

    for finding in findings {
        let entries = entries_by_topic.entry(topic(finding)).or_default();
        let room = if finding.is_error() { MOST_LOSSES } else { 1 };

        match entries.get(room - 1) {
            Some(&last) => folded[last].others.push(finding),
            None => {
                entries.push(folded.len());
                folded.push(Folded {
                    first: finding,
                    others: Vec::new(),
                });
            }
        }
    }
    folded
}

/// What findings must share to be folded. Some kinds stand for several faults, which only the message
/// tells apart; the messages of the others differ by value or by test.
fn topic(finding: &Diagnostic) -> (Code, bool, Option<&str>) {
    let has_several_faults = matches!(
        finding.code,
        Code::Dtd | Code::Hash | Code::Loss(Cause::Container)
    );
    let message = has_several_faults.then_some(finding.message.as_str());
    (finding.code, finding.is_error(), message)
}

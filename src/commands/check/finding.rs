//! The kinds of finding, and what a finding is known by when its file is edited.

use std::path::Path;

use model::diagnostic::{Code, Diagnostic, Severity};
use model::support::text::{nearest, quoted};

/// How the finding starts that a test, stored or found, reaches an error which none should.
pub const ERROR_IS_DENIED: &str = "unreach-call is said to hold";

/// A kind of finding.
pub struct FindingKind {
    pub code: Code,
    /// The severity that its findings usually have, unless the check is strict.
    pub severity: Severity,
    /// How far the check of a task must come to find one.
    pub stage: Stage,
    pub meaning: &'static str,
}

/// The steps of the check of a task, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Stage {
    #[default]
    Read,
    Parsed,
    Compiled,
    Built,
    Searched,
}

#[rustfmt::skip]
pub const KINDS: [FindingKind; 20] = {
    use Code::*;
    use Severity::{Error, Note, Warning};
    use Stage::*;

    const fn kind(code: Code, severity: Severity, stage: Stage, meaning: &'static str) -> FindingKind {
        FindingKind { code, severity, stage, meaning }
    }
    [
        kind(Definition, Error, Read, "The task definition is malformed"),
        kind(Property, Error, Parsed, "A property is missing, malformed or contradicts another"),
        kind(Build, Error, Compiled, "The program does not compile or link"),
        kind(Undefined, Error, Built, "The program uses a symbol that nothing defines"),
        kind(VerifierFunction, Error, Built, "A __VERIFIER_ function is unknown, withdrawn or wrongly declared"),
        kind(NoInput, Error, Built, "The program of a coverage task reads no input"),
        kind(NoGoals, Error, Built, "The program of a coverage task has no branch"),
        kind(NoErrorCall, Error, Built, "The program never calls the error function"),
        kind(Suite, Error, Built, "A stored suite is damaged, ambiguous or gone"),
        kind(CoverageFell, Error, Built, "A stored suite covers less than the baseline says"),
        kind(ErrorLost, Error, Built, "A stored suite no longer reaches the error"),
        kind(Verdict, Error, Searched, "A test or a proof refutes an expected verdict"),
        kind(UndefinedBehaviour, Warning, Searched, "A test has undefined behaviour that no verdict tells of"),
        kind(Trivial, Warning, Searched, "Any test reaches the error, or covers every branch"),
        kind(NotSearched, Warning, Searched, "The task cannot be searched for defects"),
        kind(MissingProperty, Note, Searched, "The task qualifies for a coverage property that it lacks"),
        kind(StalePreprocessed, Warning, Compiled, "The .i file no longer matches the .c file"),
        kind(NotInSet, Warning, Parsed, "The task is in no .set file"),
        kind(Set, Warning, Read, "A pattern matches no file"),
        kind(Baseline, Warning, Read, "A line of the baseline is out of date"),
    ]
};

impl FindingKind {
    pub fn of(code: Code) -> Option<&'static FindingKind> {
        KINDS.iter().find(|kind| kind.code == code)
    }

    /// The kind that a user has named, or what to say of the name.
    pub fn named(name: &str) -> Result<&'static FindingKind, String> {
        let is_meant = |kind: &&FindingKind| kind.code.name().eq_ignore_ascii_case(name.trim());

        KINDS.iter().find(is_meant).ok_or_else(|| {
            let nearest = nearest(name, &KINDS.each_ref().map(|kind| kind.code.name()));
            let name = quoted(name);
            format!("`{name}` is no kind of finding; the nearest is `{nearest}`")
        })
    }
}

/// Makes a finding with the usual severity of its kind. One about a whole file has line 1.
pub fn at(file: &Path, line: u32, code: Code, message: impl Into<String>) -> Diagnostic {
    let severity = FindingKind::of(code).map_or(Severity::Error, |kind| kind.severity);
    let finding = Diagnostic::error(code, message).with_severity(severity);
    finding.at(file, line)
}

/// What tells a finding from the others of its kind in a task.
///
/// It is the message without all that changes while the fault stays: lines, values, folders, the
/// words of a compiler, and the evidence that a search happened to find. It has no character that
/// separates cells or starts a formula in a spreadsheet.
pub fn gist(finding: &Diagnostic) -> String {
    let mut message = finding.message.lines().next().unwrap_or_default();
    if matches!(finding.code, Code::Verdict | Code::Trivial) {
        message = message.split(", ").next().unwrap_or(message);
    }

    // One shift is too far for some inputs, and by a negative distance for others.
    if finding.code == Code::UndefinedBehaviour && message.starts_with("shift exponent") {
        message = "shift exponent";
    }

    // What stands in backticks is the task's own text.
    let pieces = message.split('`').zip([false, true].into_iter().cycle());
    let pieces = pieces.map(|(piece, is_quoted)| match is_quoted {
        true => piece.to_owned(),
        false => Vec::from_iter(piece.split(' ').map(without_particulars)).join(" "),
    });
    let gist = Vec::from_iter(pieces).join("`");

    // The operands follow, as in `signed integer overflow: 2147483647 + 1`.
    let gist = gist.split(": N ").next().unwrap_or(&gist);
    let gist = quoted(&gist.replace([',', ';', '"'], ""));
    let gist = gist.trim_start_matches(['=', '+', '-', '@', ' ']);
    gist.trim_end_matches([':', ' ']).to_owned()
}

/// A word without the folders before it, and with `N` for each number that is no part of a name.
fn without_particulars(word: &str) -> String {
    let word = word.rsplit('/').next().unwrap_or(word);
    let is_of_name = |letter: char| letter.is_alphanumeric() || "_$.-".contains(letter);

    let plain = |part: &str| {
        let name = part.trim_end_matches(|letter| !is_of_name(letter));
        let digits = name.strip_prefix('-').unwrap_or(name);
        let is_number = digits.parse::<f64>().is_ok() && digits.starts_with(char::is_numeric);
        match is_number || digits.starts_with("0x") {
            true => format!("N{}", &part[name.len()..]),
            false => part.to_owned(),
        }
    };
    let parts = word.split_inclusive(|letter| !is_of_name(letter));
    parts.map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_keeps_names_and_drops_what_moves() {
        use Code::*;

        for (code, message, expected) in [
            (Undefined, "nothing defines g12", "nothing defines g12"),
            (
                Build,
                "gcc cannot compile it:\np.c:3:9: error",
                "gcc cannot compile it",
            ),
            (Build, "c/a/p-2.c:31:9: expected ;", "p-2.c:N:N: expected"),
            (
                Set,
                "`a-1/2.yml` matches no file",
                "`a-1/2.yml` matches no file",
            ),
            (Property, "=1+a.prp is unknown", "N+a.prp is unknown"),
            (
                Verdict,
                "no-overflow is said to hold, but at p.c:4",
                "no-overflow is said to hold",
            ),
            (
                UndefinedBehaviour,
                "signed integer overflow: -5 * 7 cannot",
                "signed integer overflow",
            ),
            (
                UndefinedBehaviour,
                "index -1 out of 'int [10]'",
                "index N out of 'int [N]'",
            ),
        ] {
            assert_eq!(gist(&Diagnostic::error(code, message)), expected);
        }
    }
}

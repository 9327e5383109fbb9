//! Findings about a suite as a whole: its metadata, and the files that it holds.

use model::cause::Cause;
use model::diagnostic::{Code, Diagnostic};
use model::suite::Tests;
use model::suite::metadata::{Metadata, REQUIRED};
use model::task::Task;

pub fn findings(tests: &Tests, task: Option<&Task>) -> Vec<Diagnostic> {
    let suite = tests.suite;
    let mut findings = match &suite.metadata {
        Ok(metadata) => {
            let own = metadata_findings(metadata, task).into_iter();
            own.map(|finding| finding.in_file("metadata.xml")).collect()
        }
        Err(cause) => vec![refusal(cause)],
    };

    if !suite.is_zip() {
        let message = "it is no zip, and TestCov takes only a zip";
        findings.push(Diagnostic::note(Cause::Container, message));
    }
    if suite.repeats_names() {
        let message = "several members have the same name, and only the last of each is read";
        findings.push(Diagnostic::error(Cause::Container, message));
    }
    if tests.list.is_empty() {
        findings.push(Diagnostic::error(Cause::Container, "it has no test"));
    }

    for file in &tests.skipped {
        let message = format!("skipped: {}", file.cause);
        findings.push(Diagnostic::error(Cause::SkippedFiles, message).in_file(&*file.name));
    }
    findings
}

fn refusal(cause: &str) -> Diagnostic {
    Diagnostic::error(
        Cause::Metadata,
        format!("{cause}; TestCov refuses the whole suite"),
    )
}

fn metadata_findings(metadata: &Metadata, task: Option<&Task>) -> Vec<Diagnostic> {
    let mut findings = Vec::new();

    let missing = metadata.missing();
    let names = metadata.fields.iter().map(|(name, _)| name.as_str());
    let required_names = names.filter(|name| !name.starts_with("inputtestsuite"));
    if !missing.is_empty() {
        findings.push(refusal(&format!("lacks {}", missing.join(", "))));
    } else if !required_names.eq(REQUIRED) {
        let elements = REQUIRED.join(", ");
        let message = format!("the DTD wants exactly these elements, in this order: {elements}");
        findings.push(Diagnostic::note(Code::Dtd, message));
    }

    let model = task.map(Task::model).or(metadata.data_model());
    if metadata.get("architecture") == Some("") {
        let message = "architecture is empty, on which TestCov 3.7 crashes";
        findings.push(Diagnostic::error(Cause::DataModel, message));
    } else if let Some(message) = metadata.model_mismatch(model.unwrap_or_default()) {
        findings.push(Diagnostic::note(Cause::DataModel, message));
    }

    if let Some(message) = task.and_then(|task| metadata.hash_mismatch(task)) {
        findings.push(Diagnostic::note(Code::Hash, message));
    }
    if metadata
        .get("programhash")
        .is_some_and(|hash| !is_hash(hash))
    {
        let message = "programhash is neither a SHA-1 nor a SHA-256 hash";
        findings.push(Diagnostic::note(Code::Hash, message));
    }
    findings
}

fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

//! The files that each command writes into its folder, and how they are told from a user's files
//! of the same names.
//!
//! A file is known by its content, so a folder needs no record, and stays suitecov's when it is
//! copied. Each signature must fit the files of all earlier releases too.

use std::path::Path;

use memchr::memmem;
use model::support::files;

/// One kind of file.
pub struct FileKind {
    /// The path from the output folder, in which `*` stands for any part of a name.
    pub(super) name: &'static str,
    /// How the file starts. `*` stands for any bytes.
    signature: &'static str,
    removal: Removal,
}

/// When a file that a run does not write again is removed.
enum Removal {
    Always,
    /// Other tools write the same format, so it is removed only beside this companion.
    Beside(&'static FileKind),
    /// It may as well be the user's, and so only gives way to a file of its name.
    Never,
}

pub type FolderLayout = &'static [FileKind];

/// The bytes within which a signature must be found, unless it starts with `*`.
const HEAD_BYTES: u64 = 16 << 10;

const PAGE: &str = "<!doctype html>\n*script-src 'unsafe-inline' data:\">*/* What all pages";
const PLOT: &str = "<svg *font-size=\"13\" fill=\"currentColor\"><title>";
const LCOV: &str = "TN:*\nSF:/*\nFN";
const RESULTS_JSON: &str = "[\n  {\n    \"id\": 1,\n*\"Coverage (accumulated)\"";

/// The output of `run`, `mutate` and `report`.
pub const REPORT: FolderLayout = &[
    kind("report.json", "{\"schema\":*\"error_function\":"),
    kind("report-compact.zip", "PK*format.json*outline.json"),
    kind("report.html", PAGE),
    kind(
        "report.html",
        "<!doctype html>\n*<a id=\"batch\" href=*id=\"packed\" data-source=",
    ),
    kind("lcov.info", "TN:suitecov\n"),
    // Release 0.1.0 did not put its name there.
    FileKind {
        removal: Removal::Beside(&kind("report.json", "{\"schema\":1,\"version\":\"0.1.0\"")),
        ..kind("lcov.info", LCOV)
    },
    kind("cobertura.xml", "<?xml*<coverage * version=\"suitecov "),
    kind(
        "junit.xml",
        "<?xml*<testsuites name=*\" errors=\"0\" time=\"*\">\n  <testsuite *\" errors=\"0\" time=\"*\" skipped=\"",
    ),
    kind("tests.csv", "test,ending,counts,goals_reached,"),
];

/// The file of `check` that has the name and the form of one in [`REPORT`].
pub(super) const CHECK_CASES: FileKind =
    kind("junit.xml", "<?xml*<testsuites name=\"suitecov check\"");

pub const CHECK: FolderLayout = &[
    CHECK_CASES,
    kind("summary.md", "### suitecov check\n"),
    kind("findings.sarif", "{\"$schema\":*\"id\":\"suitecov check/\""),
    kind(
        "code-quality.json",
        "[{\"check_name\":*\"engine_name\":\"suitecov\"",
    ),
    kind("code-quality.json", "[]\n"),
];

pub const EVALUATION: FolderLayout = &[
    kind("evaluation.json", "{*\"fault_count\":*\"strategies\":"),
    kind("evaluation.csv", "strategy,measure,min,mean,max,"),
    kind("evaluation.svg", PLOT),
];

pub const BATCH: FolderLayout = &[
    kind("*.jsonl", "{\"plan\""),
    kind("index.html", PAGE),
    kind("diff.html", PAGE),
    kind("results.csv", "tool,task,category,verdict,"),
    kind("scores.csv", "tool,category,tasks,score,"),
    kind("statistics.csv", "tool,other,category,mean_difference,"),
    kind("timeline.csv", "tool,category,seconds,score\n"),
    kind("causes.csv", "tool,cause,description,"),
    kind("against.csv", "tool,task,goal,score,their_score,"),
    kind("scores.tex", "\\begin{tabular}*\nCategory & Tasks &"),
    kind("scores.md", "| Category | Tasks |"),
    kind("provenance.json", "{*\"untraced_results\":"),
    kind(
        "*.results.xml",
        "<?xml*toolmodule=\"benchexec.tools.testcov\"*<description>Scoring: ",
    ),
    kind("plots/*.svg", PLOT),
    kind("report-parts/page-*.js", "globalThis.emptyPage = "),
    kind("report-parts/*/source.js", "globalThis.sources = "),
    kind("shards/job.sh", "#!/bin/sh\nshard=$(("),
];

pub const TESTCOV: FolderLayout = &[
    kind("results.json", RESULTS_JSON),
    kind("results.json", "[]"),
    kind("results.csv", "id;*Coverage (accumulated);"),
    kind("instrumented_*", "extern void __suitecov_error("),
    kind("covering-test.c", "*\n#define SUITECOV_INPUTS "),
    kind("reduced-suite.zip", "PK*<producer>testcov (suitecov) "),
    kind("coverage.svg", PLOT),
    kind("info_files/*.info", "TN:suitecov\n"),
    // Whoever switches from TestCov keeps the command line, and with it the folder.
    FileKind {
        removal: Removal::Never,
        ..kind("info_files/*.info", LCOV)
    },
    FileKind {
        removal: Removal::Never,
        ..kind("instrumented_*", "*__gcov_dump")
    },
    kind("covering-test.c", "*Incomplete test vector"),
    kind("coverage.svg", "*matplotlib*# Test Executed"),
];

const fn kind(name: &'static str, signature: &'static str) -> FileKind {
    FileKind {
        name,
        signature,
        removal: Removal::Always,
    }
}

impl FileKind {
    pub(super) fn has_name(&self, name: &Path) -> bool {
        let name = name.to_string_lossy();
        match self.name.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == self.name,
        }
    }

    /// Whether the file at `path` has the content of this kind.
    pub(super) fn fits(&self, path: &Path) -> bool {
        let is_anywhere = self.signature.starts_with('*');
        let length = if is_anywhere { u64::MAX } else { HEAD_BYTES };
        files::head(path, length).is_ok_and(|head| starts_like(&head, self.signature))
    }

    /// Whether no other tool can have written a file of this kind into `folder`.
    pub(super) fn is_certain_in(&self, folder: &Path) -> bool {
        match self.removal {
            Removal::Always => true,
            Removal::Beside(other) => other.fits(&folder.join(other.name)),
            Removal::Never => false,
        }
    }
}

fn starts_like(bytes: &[u8], signature: &str) -> bool {
    let mut pieces = signature.split('*').map(str::as_bytes);
    let rest = pieces.next().and_then(|first| bytes.strip_prefix(first));

    let after = |rest: &'_ [u8], piece: &[u8]| Some(memmem::find(rest, piece)? + piece.len());
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(&rest[after(rest, piece)?..])))
        .is_some()
}

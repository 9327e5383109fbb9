//! Measures each function of a packed program, with TestCov 3.7 and with suitecov.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::program::{Packed, TESTS, index_of};
use crate::toolchain::{Folder, PROGRAM};

const TESTCOV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/venv/bin/testcov");
pub const SUITECOV: &str = env!("CARGO_BIN_EXE_suitecov");
/// The executable that TestCov leaves behind.
pub const TESTCOV_EXECUTABLE: &str = "output/a.out";
/// The file in which that executable leaves its counts.
const COUNTERS: &str = "output/a-harness.gcda";
/// What gcov writes in place of a count of zero.
const NEVER_RUN: &str = "#####";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Branches,
    Conditions,
    Statements,
}

impl Goal {
    pub const ALL: [(&str, Goal); 3] = [
        ("branches", Goal::Branches),
        ("conditions", Goal::Conditions),
        ("statements", Goal::Statements),
    ];

    fn property(self) -> String {
        let edges = match self {
            Goal::Branches => "DECISIONEDGE",
            Goal::Conditions => "CONDITIONEDGE",
            Goal::Statements => "BASICBLOCKENTRY",
        };
        format!("COVER( init(main()), FQL(COVER EDGES(@{edges})) )\n")
    }
}

/// The goals of one function, and how many of them each test covers.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub goals: usize,
    pub covered: [usize; TESTS.len()],
}

/// A folder with a program, its suite and its goal.
pub struct Task {
    pub folder: Folder,
    functions: usize,
    goal: Goal,
    bits: u32,
}

impl Task {
    pub fn new(program: &Packed, goal: Goal, bits: u32) -> Task {
        let folder = Folder::new();
        folder.write(PROGRAM, &program.text);
        folder.write("goal.prp", &goal.property());
        write_suite(&folder.path("suite.zip"), &TESTS, bits);
        write_suite(&folder.path("first.zip"), &TESTS[..1], bits);

        Task {
            folder,
            functions: program.functions(),
            goal,
            bits,
        }
    }

    pub fn suitecov(&self) -> Result<Vec<Counts>, String> {
        let arguments = format!(
            "run {PROGRAM} --suite suite.zip --goal goal.prp --{} --backend gcc --no-stop \
             --no-cache --jobs 1 --report json -o report",
            self.bits
        );
        self.folder
            .run(Path::new(SUITECOV), &arguments, Stdio::null())?;
        let report: Value = serde_json::from_str(&self.folder.read("report/report.json")).unwrap();
        let list = |value: &Value| value.as_array().unwrap().clone();
        let matrix = &report["backends"][0]["matrix"];

        let owners: Vec<Option<usize>> = list(&matrix["goals"])
            .iter()
            .map(|goal| index_of(goal["function"].as_str().unwrap()))
            .collect();
        let mut counts = vec![Counts::default(); self.functions];
        for &owner in owners.iter().flatten() {
            counts[owner].goals += 1;
        }

        for (test, row) in list(&matrix["rows"]).iter().enumerate() {
            for goal in list(&row["goals"]) {
                if let Some(owner) = owners[goal.as_u64().unwrap() as usize] {
                    counts[owner].covered[test] += 1;
                }
            }
        }
        Ok(counts)
    }

    /// TestCov spends most of its time in lcov, once for each test. So it is given the first test
    /// only, and gcov is asked directly what each test covers in the executable that TestCov built.
    pub fn testcov(&self) -> Result<Vec<Counts>, String> {
        let arguments = format!(
            "--no-isolation --no-plots --reduction NONE --timelimit-per-run 60 \
             --goal goal.prp -{} --test-suite first.zip {PROGRAM}",
            self.bits
        );
        let summary = self
            .folder
            .run(Path::new(TESTCOV), &arguments, Stdio::null())?;

        let mut counts = vec![Counts::default(); self.functions];
        for (test, inputs) in TESTS.into_iter().enumerate() {
            self.folder.run_test(TESTCOV_EXECUTABLE, inputs)?;
            let arguments = format!("--branch-probabilities --branch-counts --stdout {COUNTERS}");
            let listing = self
                .folder
                .run(Path::new("gcov"), &arguments, Stdio::null())?;
            fs::remove_file(self.folder.path(COUNTERS)).unwrap();

            let records = records(&listing, self.goal);
            if test == 0 {
                assert_agreement(&summary, &records);
            }
            for record in records {
                if let Some(owner) = record.owner {
                    counts[owner].goals += usize::from(test == 0);
                    counts[owner].covered[test] += usize::from(record.is_covered);
                }
            }
        }
        Ok(counts)
    }
}

/// One goal in gcov's listing.
struct Record {
    /// The generated function that it lies in.
    owner: Option<usize>,
    is_covered: bool,
}

/// The goals that gcov lists for the packed program.
fn records(listing: &str, goal: Goal) -> Vec<Record> {
    let mut files = listing.split("0:Source:");
    let file = files.find(|file| {
        file.lines()
            .next()
            .is_some_and(|name| name.ends_with(PROGRAM))
    });

    let mut owner = None;
    let mut records = Vec::new();
    for line in file.expect("gcov lists the program").lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let fields: Vec<&str> = line.splitn(3, ':').map(str::trim).collect();
        let is_covered = match (goal, &words[..], &fields[..]) {
            (_, ["function", name, ..], _) => {
                owner = index_of(name);
                continue;
            }
            (Goal::Conditions, ["branch", _, "never", ..], _) => false,
            (Goal::Conditions, ["branch", _, "taken", count, ..], _) => *count != "0",
            (_, _, ["-", ..]) => continue,
            (Goal::Branches, _, [count, _, code]) if code.starts_with("goto Goal_") => {
                *count != NEVER_RUN
            }
            (Goal::Statements, _, [count, _, _]) => *count != NEVER_RUN,
            _ => continue,
        };
        records.push(Record { owner, is_covered });
    }
    records
}

/// TestCov's own figures show that the listing was read as TestCov reads it.
fn assert_agreement(summary: &str, records: &[Record]) {
    let figure = |label: &str| -> f64 {
        let text = summary.lines().find_map(|line| line.strip_prefix(label));
        text.unwrap().trim_end_matches('%').parse().unwrap()
    };
    let covered = records.iter().filter(|record| record.is_covered).count();
    let percent = 100.0 * covered as f64 / records.len() as f64;

    assert_eq!(figure("Number of goals: "), records.len() as f64);
    assert!(
        records.is_empty() || (figure("Coverage: ") - percent).abs() < 0.006,
        "{covered} goals are covered, but TestCov says {summary}"
    );
}

pub fn write_suite(path: &Path, tests: &[[i32; 3]], bits: u32) {
    let mut zip = zip::ZipWriter::new(File::create(path).unwrap());
    let mut add = |name: &str, content: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        write!(zip, "<?xml version=\"1.0\"?>\n{content}\n").unwrap();
    };

    let metadata = format!(
        "<test-metadata><sourcecodelang>C</sourcecodelang><producer>test</producer>\
         <specification>none</specification><programfile>{PROGRAM}</programfile>\
         <programhash>null</programhash><entryfunction>main</entryfunction>\
         <architecture>{bits}bit</architecture>\
         <creationtime>2026-01-01T00:00:00Z</creationtime></test-metadata>"
    );
    add("metadata.xml", metadata);
    for (test, values) in tests.iter().enumerate() {
        let inputs = values.map(|value| format!("<input>{value}</input>"));
        let content = format!(
            "<!DOCTYPE testcase SYSTEM \"testcase.dtd\">\n<testcase>{}</testcase>",
            inputs.concat()
        );
        add(&format!("t{test}.xml"), content);
    }
    zip.finish().unwrap();
}

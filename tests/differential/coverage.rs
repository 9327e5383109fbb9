//! Measures each function of a packed program, with TestCov 3.7 and with suitecov.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::program::{Packed, TESTS, index_of};
use crate::toolchain::{Folder, PROGRAM};

const TESTCOV: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/venv/bin/testcov");
const SUITECOV: &str = env!("CARGO_BIN_EXE_suitecov");
/// The executable that TestCov leaves behind.
pub const TESTCOV_EXECUTABLE: &str = "output/a.out";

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
        write_suite(&folder.path("suite.zip"), bits);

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

    pub fn testcov(&self) -> Result<Vec<Counts>, String> {
        let arguments = format!(
            "--no-isolation --no-plots --no-stop-on-success --reduction NONE --timelimit-per-run 60 \
             --goal goal.prp -{} --test-suite suite.zip {PROGRAM}",
            self.bits
        );
        let summary = self
            .folder
            .run(Path::new(TESTCOV), &arguments, Stdio::null())?;
        let measured = match self.goal {
            Goal::Statements => PROGRAM.to_owned(),
            _ => format!("output/instrumented_{PROGRAM}"),
        };
        let text = self.folder.read(&measured);
        let lines: Vec<&str> = text.lines().collect();

        let mut counts = vec![Counts::default(); self.functions];
        for test in 0..TESTS.len() {
            let name = format!("output/info_files/t{test}.info");
            if !self.folder.path(&name).exists() {
                return Err(format!("TestCov has no coverage for test {test}"));
            }
            let records = records(&self.folder.read(&name), &measured, self.goal, &lines);

            // TestCov's own total shows that its files were read as it reads them.
            let total = format!("Number of goals: {}\n", records.len());
            assert!(summary.contains(&total), "{total} is not in {summary}");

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

/// One goal in a tracefile.
struct Record {
    /// The generated function that it lies in.
    owner: Option<usize>,
    is_covered: bool,
}

/// The goals that an lcov tracefile lists for the file `measured`, whose text is `lines`.
fn records(tracefile: &str, measured: &str, goal: Goal, lines: &[&str]) -> Vec<Record> {
    let mut sections = tracefile.split("end_of_record");
    let section = sections.find(|section| section.contains(&format!("/{measured}\n")));
    let entries = section.unwrap().lines();

    let mut starts = BTreeMap::new();
    let mut records = Vec::new();
    for (key, fields) in entries.filter_map(|entry| entry.split_once(':')) {
        let fields: Vec<&str> = fields.split(',').collect();
        let (Ok(line), last) = (fields[0].parse::<usize>(), fields[fields.len() - 1]) else {
            continue;
        };
        if key == "FN" {
            starts.insert(line, index_of(last));
        }

        let is_goal = match goal {
            Goal::Branches => key == "DA" && lines[line - 1].starts_with("goto Goal_"),
            Goal::Conditions => key == "BRDA",
            Goal::Statements => key == "DA",
        };
        if is_goal {
            records.push((line, !matches!(last, "0" | "-")));
        }
    }

    let with_owner = |(line, is_covered)| Record {
        owner: *starts.range(..=line).next_back().unwrap().1,
        is_covered,
    };
    records.into_iter().map(with_owner).collect()
}

fn write_suite(path: &Path, bits: u32) {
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
    for (test, values) in TESTS.iter().enumerate() {
        let inputs = values.map(|value| format!("<input>{value}</input>"));
        let content = format!(
            "<!DOCTYPE testcase SYSTEM \"testcase.dtd\">\n<testcase>{}</testcase>",
            inputs.concat()
        );
        add(&format!("t{test}.xml"), content);
    }
    zip.finish().unwrap();
}

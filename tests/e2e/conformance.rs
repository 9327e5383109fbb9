//! The table of small cases with known results, and the samples.

use rayon::prelude::*;
use serde::Deserialize;

use crate::fixture::{Fixture, metadata, project, score, test_file};

#[derive(Deserialize)]
struct Table {
    case: Vec<Case>,
}

/// A program and a suite, with the results that they must have. What is left out is not checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    source: String,
    file: Option<String>,
    bits: Option<u32>,
    goal: Option<String>,
    #[serde(default)]
    tests: Vec<Vec<String>>,
    /// Further members of the zip, as they are.
    #[serde(default)]
    members: std::collections::BTreeMap<String, String>,
    encoding: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    result: Option<String>,
    goals: Option<u64>,
    coverage: Option<f64>,
    tests_in_suite: Option<u64>,
    per_test: Option<Vec<f64>>,
}

/// What a command has said of a case.
struct Measured {
    result: Option<String>,
    goals: Option<u64>,
    coverage: Option<f64>,
}

impl Case {
    fn check(&self) {
        let name = &self.name;
        let bits = self.bits.unwrap_or(32);
        let file = self.file.as_deref().unwrap_or("program.c");
        let goal = self.goal.as_deref().unwrap_or("branches");

        let fixture = Fixture::new();
        fixture.write(file, &self.source);
        fixture.zip("s.zip", self.suite_members(bits));

        let arguments = format!("-{bits} --goal {goal} {} {file}", self.args.join(" "));
        let measured = match self.command.as_deref() {
            Some("suitecov") => measure_with_suitecov(&fixture, &arguments),
            _ => self.measure_with_testcov(&fixture, &arguments),
        };

        if self.result.is_some() {
            assert_eq!(measured.result, self.result, "{name}");
        }
        if self.goals.is_some() {
            assert_eq!(measured.goals, self.goals, "{name}: goals");
        }
        if self.coverage.is_some() {
            assert_eq!(measured.coverage, self.coverage, "{name}: coverage");
        }

        // The other arguments of a case are for its own command.
        let needs_clang = self.args.iter().any(|word| word == "clang");
        let backend = if needs_clang { "clang" } else { "gcc" };
        let replay = format!("-{bits} --goal {goal} --backend {backend} --timeout 0.3 {file}");
        fixture.replay_both_ways(&replay);
    }

    fn suite_members(&self, bits: u32) -> Vec<(String, Vec<u8>)> {
        let mut members = vec![("metadata.xml".to_owned(), metadata(bits).into_bytes())];
        for (number, test) in (1..).zip(&self.tests) {
            members.push((format!("test-{number}.xml"), test_file(test).into_bytes()));
        }
        for (name, text) in &self.members {
            members.push((name.clone(), self.encode(text)));
        }
        members
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let marked = format!("\u{feff}{text}");
        match self.encoding.as_deref() {
            Some("utf-16") => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some("utf-8-sig") => marked.into_bytes(),
            Some(other) => panic!("{}: encoding {other}", self.name),
            None => text.into(),
        }
    }

    /// Runs `testcov`, and also checks what only that command says.
    fn measure_with_testcov(&self, fixture: &Fixture, arguments: &str) -> Measured {
        let name = &self.name;
        let arguments = format!("--verbose --no-stop-on-success --test-suite s.zip {arguments}");
        let ran = fixture.testcov(&arguments).exits(0);

        let log = format!("{}{}", ran.stderr, ran.stdout);
        let last = |prefix: &str| log.lines().rev().find_map(|line| line.strip_prefix(prefix));
        let number = |prefix| last(prefix).map(|text| text.parse::<u64>().unwrap());
        let percent =
            |prefix| last(prefix).map(|text| text.trim_end_matches('%').parse::<f64>().unwrap());

        let results = log.lines().filter(|line| line.starts_with("Result:"));
        assert_eq!(results.count(), 1, "{name}");
        let accumulated = percent("DEBUG:suite_validation:Accumulated coverage: ");
        assert_eq!(accumulated, percent("Coverage: "), "{name}");

        if self.tests_in_suite.is_some() {
            assert_eq!(number("Tests in suite: "), self.tests_in_suite, "{name}");
        }
        if let Some(expected) = &self.per_test {
            let table = fixture.json("output/results.json");
            let rows = table.as_array().unwrap().iter();
            let per_test = rows.map(|row| row["Coverage (individual)"].as_f64().unwrap());
            assert_eq!(&per_test.collect::<Vec<_>>(), expected, "{name}");
        }

        Measured {
            result: last("Result: ").map(str::to_owned),
            goals: number("Number of goals: "),
            coverage: percent("Coverage: "),
        }
    }
}

fn measure_with_suitecov(fixture: &Fixture, arguments: &str) -> Measured {
    let arguments = format!("run --json --suite s.zip {arguments}");
    let report = fixture.suitecov(&arguments).json();

    let percent = report["coverage"]["percent"].as_f64();
    Measured {
        result: report["verdict"].as_str().map(str::to_owned),
        goals: Some(score(&report).1),
        // The tables have two decimals.
        coverage: percent.map(|percent| (percent * 100.0).round() / 100.0),
    }
}

#[test]
fn every_case_has_its_result() {
    let table: Table = toml::from_str(include_str!("../data/cases.toml")).unwrap();
    assert!(table.case.len() >= 80);
    table.case.par_iter().for_each(Case::check);
}

#[test]
fn every_case_on_the_edges_of_c_has_its_result() {
    let table: Table = toml::from_str(include_str!("../data/language.toml")).unwrap();
    assert!(table.case.len() >= 24);
    table.case.par_iter().for_each(Case::check);
}

#[test]
fn the_samples_have_their_scores() {
    let fixture = Fixture::new();
    for (task, expected, has_error) in [
        ("arrays/insertion_sort", (9, 10), false),
        ("bitvectors/saturating_add", (4, 4), true),
        ("controlflow/vending_machine", (9, 15), true),
        ("floats/square_root", (7, 8), true),
        ("heap/stack", (6, 9), false),
        ("loops/collatz", (7, 8), true),
        ("softwaresystems/packet", (7, 9), true),
    ] {
        let run = |property: &str| {
            let (samples, name) = (project("sv-samples"), task.split_once('/').unwrap().1);
            fixture.suitecov(&format!(
                "run {samples}/{task}.yml --goal {samples}/properties/{property}.prp --backend gcc --json \
                 --suite {samples}/suites/{property}/{name}.yml/test-suite"
            )).exits(0).json()
        };
        let report = run("coverage-branches");
        assert_eq!(
            (score(&report), &report["warnings"]),
            (expected, &serde_json::json!([])),
            "{task}"
        );
        assert!(
            !has_error || run("coverage-error-call")["verdict"] == "TRUE",
            "{task}"
        );
    }
}

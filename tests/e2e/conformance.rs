//! The table of small cases with known results, and the samples.

use rayon::prelude::*;
use serde::Deserialize;

use crate::fixture::{Fixture, metadata, project, score, test_file};

#[derive(Deserialize)]
struct Table {
    case: Vec<Case>,
}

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

impl Case {
    fn check(&self) {
        let (fixture, bits, name) = (Fixture::new(), self.bits.unwrap_or(32), &self.name);
        let file = self.file.as_deref().unwrap_or("program.c");
        fixture.write(file, &self.source);
        let encode = |text: &String| match self.encoding.as_deref() {
            Some("utf-16") => format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
            Some("utf-8-sig") => format!("\u{feff}{text}").into_bytes(),
            Some(other) => panic!("{name}: encoding {other}"),
            None => text.clone().into_bytes(),
        };
        let mut members = vec![("metadata.xml".to_owned(), metadata(bits).into_bytes())];
        members.extend(
            self.tests
                .iter()
                .zip(1..)
                .map(|(test, n)| (format!("test-{n}.xml"), test_file(test).into_bytes())),
        );
        members.extend(
            self.members
                .iter()
                .map(|(name, text)| (name.clone(), encode(text))),
        );
        fixture.zip("s.zip", members);
        let common = format!(
            "-{bits} --goal {} {} {file}",
            self.goal.as_deref().unwrap_or("branches"),
            self.args.join(" ")
        );

        let (result, goals, coverage) = if self.command.as_deref() == Some("suitecov") {
            let report = fixture
                .suitecov(&format!("run --json --suite s.zip {common}"))
                .json();
            let percent = report["coverage"]["percent"]
                .as_f64()
                .map(|percent| (percent * 100.0).round() / 100.0);
            (
                report["verdict"].as_str().map(str::to_owned),
                Some(score(&report).1),
                percent,
            )
        } else {
            let ran = fixture
                .testcov(&format!(
                    "--verbose --no-stop-on-success --test-suite s.zip {common}"
                ))
                .exits(0);
            let all = format!("{}{}", ran.stderr, ran.stdout);
            let last = |prefix: &str| {
                all.lines()
                    .filter_map(|line| line.strip_prefix(prefix))
                    .next_back()
            };
            let percent = |prefix| {
                last(prefix).map(|text| text.trim_end_matches('%').parse::<f64>().unwrap())
            };
            assert_eq!(
                all.lines()
                    .filter(|line| line.starts_with("Result:"))
                    .count(),
                1,
                "{name}"
            );
            assert_eq!(
                percent("DEBUG:suite_validation:Accumulated coverage: "),
                percent("Coverage: "),
                "{name}"
            );
            if let Some(count) = self.tests_in_suite {
                assert_eq!(
                    last("Tests in suite: "),
                    Some(&*count.to_string()),
                    "{name}"
                );
            }
            if let Some(expected) = &self.per_test {
                let rows = fixture.json("output/results.json");
                let each = rows
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|row| row["Coverage (individual)"].as_f64().unwrap());
                assert_eq!(&each.collect::<Vec<_>>(), expected, "{name}");
            }
            (
                last("Result: ").map(str::to_owned),
                last("Number of goals: ").map(|goals| goals.parse().unwrap()),
                percent("Coverage: "),
            )
        };
        assert!(
            self.result.is_none() || self.result == result,
            "{name}: {result:?}"
        );
        assert!(
            self.goals.is_none() || self.goals == goals,
            "{name}: {goals:?} goals"
        );
        assert!(
            self.coverage.is_none() || self.coverage == coverage,
            "{name}: {coverage:?}%"
        );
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

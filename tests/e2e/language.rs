//! What the compilers take is measured, with its meaning intact.

use rayon::prelude::*;
use serde::Deserialize;

use crate::fixture::{Fixture, column, score};

#[derive(Deserialize)]
struct Table {
    case: Vec<Construct>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Construct {
    name: String,
    only: Option<String>,
    goals: u64,
    #[serde(default)]
    top: String,
    body: String,
}

impl Construct {
    /// Those of two alternatives that the construct is not ruled out for.
    fn allowed(&self, alternatives: [&'static str; 2]) -> Vec<&'static str> {
        match alternatives
            .iter()
            .find(|&&one| self.only.as_deref() == Some(one))
        {
            Some(&only) => vec![only],
            None => alternatives.to_vec(),
        }
    }

    fn check(&self) {
        let Construct {
            name, top, body, ..
        } = self;
        let main = format!(
            "int main(void) {{ int x = __VERIFIER_nondet_int(), y = 0; {{\n{body}\n}} return y; }}"
        );
        let fixture = Fixture::with(&format!("{top}\n{main}\n"), &[&[1]]);

        let compilers = self.allowed(["gcc", "clang"]);
        let models = self.allowed(["32", "64"]);
        let goals = ["branches", "conditions", "statements"];
        for (nth, goal) in goals.into_iter().enumerate() {
            for (shift, compiler) in compilers.iter().enumerate() {
                let bits = models[(nth + shift) % models.len()];
                let flags = format!("--backend {compiler} -{bits} --goal {goal}");
                let ran = fixture.suitecov(&format!("run p.c --suite s.zip --json {flags}"));

                let report = ran.json();
                assert_eq!(
                    column(&report["tests"], "exit_status"),
                    ["7"],
                    "{name}: {flags}: {}",
                    ran.stderr
                );
                if (nth, shift) == (0, 0) {
                    assert_eq!(score(&report).1, self.goals, "{name}");
                }
            }
        }
    }
}

#[test]
fn every_construct_keeps_its_meaning_and_has_its_goals() {
    let table: Table = toml::from_str(include_str!("../data/constructs.toml")).unwrap();
    table.case.par_iter().for_each(Construct::check);
}

#[test]
fn goals_stand_on_physical_lines_whatever_the_markers_say() {
    let program = "#define N 1000\n#line N \"other.c\"\n#include <limits.h>\nint main(void) {\n#line 2\n\
                   \n\n\n\n\n\n\n\n\n\n\n  if (__LINE__ == 13) return 1;\n}\n";
    let fixture = Fixture::with(program, &[&[1]]);

    for (compiler, expected) in [
        ("gcc", &["18:3:then"][..]),
        ("clang", &["18:3:then", "18:3:else"]),
    ] {
        let listed = fixture
            .suitecov(&format!("goals p.c --backend {compiler} --json"))
            .json();
        assert_eq!(column(&listed["goals"], "id"), expected);
    }
}

#[test]
fn the_goals_of_a_nested_function_bear_its_name() {
    let program =
        "int main(void) {\n int inner(int x) { return x ? 1 : 2; }\n if (inner(1)) return 1;\n}\n";
    let listed = Fixture::with(program, &[&[1]])
        .suitecov("goals p.c --backend gcc --json")
        .json();

    assert_eq!(
        column(&listed["goals"], "function"),
        ["inner", "inner", "main", "main"]
    );
}

//! Every way in which suitecov rewrites a program. All calls of the `instrument` crate are here.

use instrument::{Criterion, Detail, Dialect, Probe, ProbeOptions, Program, Source};

use crate::toolchain::{Compiler, PROGRAM};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rewriting {
    Branches,
    Conditions,
    Statements,
    Trace,
    Distances,
    MutantZero,
    Label,
    Annotate,
    Prune,
    /// The plain program with each `>=` turned into `>`, which shows that the tester can fail.
    Faulty,
}

impl Rewriting {
    /// The product's own rewritings, with their names.
    pub const ALL: [(&str, Rewriting); 9] = [
        ("branches", Rewriting::Branches),
        ("conditions", Rewriting::Conditions),
        ("statements", Rewriting::Statements),
        ("trace", Rewriting::Trace),
        ("distances", Rewriting::Distances),
        ("mutant-zero", Rewriting::MutantZero),
        ("label", Rewriting::Label),
        ("annotate", Rewriting::Annotate),
        ("prune", Rewriting::Prune),
    ];

    /// The rewritten program, or the front end's reason to refuse it.
    pub fn apply(
        self,
        written: &str,
        preprocessed: &str,
        compiler: Compiler,
    ) -> Result<String, String> {
        let criterion = match self {
            Rewriting::Conditions => Criterion::Conditions,
            Rewriting::Statements => Criterion::Statements,
            _ => Criterion::Branches,
        };
        let detail = match self {
            Rewriting::Distances | Rewriting::MutantZero | Rewriting::Prune => Detail::Operators,
            _ => Detail::of(&criterion),
        };
        let source = Source::new(written.as_bytes(), PROGRAM);
        let program = Program::parse(&source, Some(preprocessed.into()), None, detail)
            .map_err(|error| format!("the front end refuses it:\n{error}"))?;

        let dialect = match compiler {
            Compiler::Gcc => Dialect::Gcc,
            Compiler::Clang => Dialect::Clang,
        };
        let mut options = ProbeOptions::new(criterion.clone(), dialect);
        options.trace = self == Rewriting::Trace;
        let probed = program.probe(&options);
        let goals: Vec<&Probe> = probed.probes.iter().collect();

        let bytes = match self {
            Rewriting::Distances => {
                program
                    .guide(&criterion, &instrument::Plain::default())
                    .text
            }
            Rewriting::MutantZero => program.mutate(&criterion).text,
            Rewriting::Label => label_all(&program, &criterion, &goals),
            Rewriting::Annotate => program.annotate(&criterion, &goals),
            Rewriting::Prune => program.prune(&criterion, &goals),
            Rewriting::Faulty => program.text().to_vec(),
            _ => probed.text,
        };
        let text = String::from_utf8(bytes).unwrap();
        Ok(match self {
            Rewriting::Annotate => without_error_function(text),
            Rewriting::Faulty => text.replace(" >= ", " > "),
            _ => text,
        })
    }
}

/// The text that the product hands to the preprocessor.
pub fn for_preprocessor(written: &str) -> String {
    String::from_utf8(Source::new(written.as_bytes(), PROGRAM).text()).unwrap()
}

fn label_all(program: &Program, criterion: &Criterion, goals: &[&Probe]) -> Vec<u8> {
    let names: Vec<String> = (0..goals.len()).map(|n| format!("GOAL_{n}")).collect();
    let names = names.iter().map(String::as_str);
    let labels: Vec<(&Probe, &str)> = goals.iter().copied().zip(names).collect();
    program.label(criterion, &labels)
}

/// Drops the `reach_error` that aborts, since the support file has one that returns.
fn without_error_function(mut text: String) -> String {
    let definition = text.rfind("void reach_error(void) {");
    text.truncate(definition.expect("an annotated program defines reach_error last"));
    text
}

//! Analyses a model again and again, until no more of its goals can be proved unreachable.
//!
//! Eva drops a path at an alarm, and wraps an overflow that the compiler may fold instead. So a
//! round proves nothing that the flow graph has after such a line, and the next round havocs the
//! line. The proofs of each round hold by themselves.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use instrument::{Linkage, Marked, Model, ModelLine};
use model::error::Result;
use model::report::Prover;
use model::support::text;
use sandbox::process::ChildEnding;
use serde::{Deserialize, Serialize};

use super::eva::{Attempt, Eva};
use super::messages::{self, Findings};

/// Each round may bring more lines to havoc. This bounds the rounds.
const MOST_ROUNDS: usize = 5;

/// What Eva has proved.
#[derive(Serialize, Deserialize)]
pub struct Analysis {
    pub unreachable: BTreeSet<u32>,
    pub prover: Prover,
    pub note: Option<String>,
    /// A limit or a signal has ended a tool, so another try may prove more.
    pub is_cut_short: bool,
}

impl Analysis {
    pub fn without_eva(note: String) -> Analysis {
        Analysis {
            unreachable: BTreeSet::new(),
            prover: Prover::Graph,
            note: Some(note),
            is_cut_short: false,
        }
    }
}

pub fn analyse(eva: &Eva, marked: &Marked, linkage: &Linkage, time: Duration) -> Result<Analysis> {
    let started = Instant::now();
    let refused = |reason: &dyn std::fmt::Display| {
        let reason = text::quoted(&reason.to_string());
        Ok(Analysis::without_eva(format!(
            "Eva is not used, as the program {reason}"
        )))
    };

    let questions = match marked.questions(linkage) {
        Ok(questions) => questions,
        Err(refusal) => return refused(&refusal),
    };
    let assembly = match eva.assembly_of(&questions)? {
        Attempt::Finished(assembly) => assembly,
        Attempt::Failed(messages) => {
            log::debug!("the questions about the model failed: {messages}");
            return refused(&"has expressions whose types the compiler does not tell");
        }
        Attempt::CutShort(ending) => {
            let note = format!("Eva is not used, as the compiler did not finish: {ending}");
            return Ok(Analysis {
                is_cut_short: true,
                ..Analysis::without_eva(note)
            });
        }
    };
    let model = match Model::new(marked, linkage, &assembly) {
        Ok(model) => model,
        Err(refusal) => return refused(&refusal),
    };

    let mut rounds = Rounds {
        eva,
        marked,
        model,
        started,
        time,
        analysis: Analysis {
            unreachable: BTreeSet::new(),
            prover: Prover::Graph,
            note: None,
            is_cut_short: false,
        },
    };
    rounds.run_all()?;
    Ok(rounds.analysis)
}

struct Rounds<'a> {
    eva: &'a Eva<'a>,
    marked: &'a Marked,
    model: Model<'a>,
    started: Instant,
    time: Duration,
    analysis: Analysis,
}

impl Rounds<'_> {
    fn run_all(&mut self) -> Result<()> {
        let mut havocked = BTreeSet::new();

        for _ in 0..MOST_ROUNDS {
            let findings = match self.run(&havocked)? {
                Ok(findings) => findings,
                Err(note) => {
                    self.analysis.note = Some(note);
                    break;
                }
            };

            let doubtful = findings.alarms.union(&findings.overflows).copied();
            let to_havoc: BTreeSet<ModelLine> = doubtful
                .filter(|line| !havocked.contains(line) && !self.model.has_nothing_to_havoc(*line))
                .collect();
            let lasting = &(&findings.alarms - &to_havoc) | &findings.hazards;

            // Havocking only lets Eva come to more, so it helps no further than this.
            let unreached = self.marked.slots() - &findings.reached;
            let hoped_for = &unreached & &self.model.slots_untouched_by(&lasting);
            let proved = &unreached & &self.model.slots_untouched_by(&(&lasting | &to_havoc));
            self.analysis.unreachable.extend(proved);
            self.analysis.prover = Prover::Eva;
            self.analysis.note = lasting.first().map(|&line| {
                format!(
                    "Eva proves nothing that may follow {}",
                    self.model.describe(line)
                )
            });

            if hoped_for.is_subset(&self.analysis.unreachable) {
                break;
            }
            havocked.extend(to_havoc);
        }
        Ok(())
    }

    /// Runs Eva once. The inner error says why the run proves nothing.
    fn run(&mut self, havocked: &BTreeSet<ModelLine>) -> Result<Result<Findings, String>> {
        let text = self.model.text(havocked);
        let left = self.time.saturating_sub(self.started.elapsed());

        let findings = match self.eva.run(&text, left)? {
            Attempt::Finished(output) => Findings::read(&output),
            Attempt::Failed(output) => Err(messages::cause_of_failure(&output)),
            Attempt::CutShort(ending) => {
                self.analysis.is_cut_short = true;
                let seconds = self.time.as_secs_f64();
                return Ok(Err(match ending {
                    ChildEnding::TimedOut => {
                        format!("Eva ran out of its {seconds} s (--proof-time)")
                    }
                    ending => format!("Eva did not finish: {ending}"),
                }));
            }
        };
        log::debug!("Eva found {findings:?}");

        let checked = findings.and_then(|findings| self.checked(findings));
        Ok(checked.map_err(|cause| format!("Eva cannot analyse the program: {cause}")))
    }

    /// Passes on findings, unless they rest on a guess about a function.
    fn checked(&self, findings: Findings) -> Result<Findings, String> {
        let mut unprototyped = findings.without_prototype.iter();
        if let Some(name) = unprototyped.find(|name| self.model.has_parameters(name)) {
            return Err(format!("`{name}` is called without a prototype"));
        }

        if findings.converts_pointers && self.model.may_widen_pointers() {
            return Err("a pointer may become an integer of 64 bits without a cast".to_owned());
        }

        let mut bodiless = findings.without_body.iter();
        match bodiless.find(|name| !self.model.needs_no_body(name)) {
            Some(name) => Err(format!("it does not know what `{name}` does")),
            None => Ok(findings),
        }
    }
}

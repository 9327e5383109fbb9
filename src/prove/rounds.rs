//! Analyses a model again and again, until no more of its goals can be proved unreachable.
//!
//! Eva drops a path at an alarm and CBMC makes up a result, and both wrap an overflow that the
//! compiler may fold instead. So a round proves nothing that the flow graph has after such a line,
//! and the next round havocs the line. The proofs of each round hold by themselves.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use instrument::{Analyser, Linkage, Marked, Model, ModelLine};
use model::error::Result;
use model::support::text;
use sandbox::process::ChildEnding;
use serde::{Deserialize, Serialize};

use super::cbmc::Cbmc;
use super::eva;
use super::findings::{Findings, Setback};
use crate::build::Compiler;

/// Each round may bring more lines to havoc. This bounds the rounds.
const MOST_ROUNDS: usize = 5;

/// What one analyser has proved.
#[derive(Default, Serialize, Deserialize)]
pub struct Analysis {
    /// The slots that no run reaches, or `None` if the analyser came to no result.
    pub unreachable: Option<BTreeSet<u32>>,
    pub note: Option<String>,
    /// A limit or a signal has ended a tool, so another try may prove more.
    pub is_cut_short: bool,
}

/// What is to be analysed, and with which compiler's view of it.
pub struct ProofJob<'a> {
    pub compiler: Compiler<'a>,
    pub marked: &'a Marked,
    pub linkage: &'a Linkage,
    /// The time that the user has given to all analysers.
    pub time: Duration,
    pub started: Instant,
}

impl Analysis {
    fn not_made(analyser: Analyser, reason: &str) -> Analysis {
        let reason = text::quoted(reason);
        Analysis {
            note: Some(format!("{analyser} is not used, as {reason}")),
            ..Analysis::default()
        }
    }
}

impl ProofJob<'_> {
    /// Makes the model for an analyser, with the compiler's help, and has it analysed.
    pub fn analyse(&self, analyser: Analyser) -> Result<Analysis> {
        let refused = |refusal| Analysis::not_made(analyser, &format!("the program {refusal}"));

        let questions = match self.marked.questions(self.linkage, analyser) {
            Ok(questions) => questions,
            Err(refusal) => return Ok(refused(refusal)),
        };
        let answered = self.compiler.compile(&questions, &["-S".to_owned()])?;
        let assembly = match answered.ending {
            ChildEnding::Exited(0) => self.compiler.folder.read("program.o")?,
            ChildEnding::Exited(_) => {
                log::debug!("the questions about the model failed: {}", answered.stderr);
                let refusal = "has expressions whose types the compiler does not tell";
                return Ok(refused(refusal.to_owned()));
            }
            ending => {
                let reason = format!("the compiler did not finish: {ending}");
                return Ok(Analysis {
                    is_cut_short: true,
                    ..Analysis::not_made(analyser, &reason)
                });
            }
        };

        match Model::new(self.marked, self.linkage, analyser, &assembly) {
            Ok(model) => self.in_rounds(&model, analyser),
            Err(refusal) => Ok(refused(refusal)),
        }
    }

    fn in_rounds(&self, model: &Model, analyser: Analyser) -> Result<Analysis> {
        let mut cbmc = Cbmc::new(&self.compiler, model.may_loop());
        let (mut analysis, mut havocked) = (Analysis::default(), BTreeSet::new());

        for _ in 0..MOST_ROUNDS {
            let text = model.text(&havocked);
            let left = self.time.saturating_sub(self.started.elapsed());
            let findings = match analyser {
                Analyser::Eva => eva::analyse(&self.compiler, &text, left),
                Analyser::Cbmc => cbmc.analyse(&text, left),
            };
            let findings = match findings.and_then(|findings| checked(findings, model)) {
                Ok(findings) => findings,
                Err(setback) => {
                    analysis.is_cut_short = matches!(setback, Setback::CutShort(_));
                    analysis.note = Some(format!("{analyser} {}", self.explain(setback)?));
                    break;
                }
            };
            log::debug!("{analyser} found {findings:?}");

            let doubtful = findings.alarms.union(&findings.overflows).copied();
            let to_havoc: BTreeSet<ModelLine> = doubtful
                .filter(|line| !havocked.contains(line) && !model.has_nothing_to_havoc(*line))
                .collect();
            let lasting = &(&findings.alarms - &to_havoc) | &findings.hazards;

            // A later round reaches at least as much, so it can prove no more than `hoped_for`.
            let unreached = self.marked.slots() - &findings.reached;
            let hoped_for = &unreached & &model.slots_untouched_by(&lasting);
            let proved = &unreached & &model.slots_untouched_by(&(&lasting | &to_havoc));
            analysis.note = lasting.first().map(|&line| {
                let doubt = model.describe(line);
                format!("{analyser} proves nothing that may follow {doubt}")
            });

            let unreachable = analysis.unreachable.get_or_insert_default();
            unreachable.extend(proved);
            if hoped_for.is_subset(unreachable) {
                break;
            }
            havocked.extend(to_havoc);
        }
        Ok(analysis)
    }

    /// Says why a run proves nothing, as the rest of a sentence about the analyser.
    fn explain(&self, setback: Setback) -> Result<String> {
        match setback {
            Setback::Failed(cause) => Ok(format!("cannot analyse the program: {cause}")),
            Setback::CutShort(ChildEnding::TimedOut) => {
                let seconds = self.time.as_secs_f64();
                Ok(format!("ran out of its {seconds} s (--proof-time)"))
            }
            Setback::CutShort(ending) => Ok(format!("did not finish: {ending}")),
            Setback::Error(error) => Err(error),
        }
    }
}

/// Passes on findings, unless they rest on a guess about a function.
fn checked(findings: Findings, model: &Model) -> Result<Findings, Setback> {
    let mut unprototyped = findings.without_prototype.iter();
    let mut bodiless = findings.without_body.iter();

    let cause = if let Some(name) = unprototyped.find(|name| model.has_parameters(name)) {
        format!("`{name}` is called without a prototype")
    } else if findings.converts_pointers && model.may_widen_pointers() {
        "a pointer may become an integer of 64 bits without a cast".to_owned()
    } else if let Some(name) = bodiless.find(|name| !model.needs_no_body(name)) {
        format!("it does not know what `{name}` does")
    } else {
        return Ok(findings);
    };
    Err(Setback::Failed(cause))
}

//! The proofs about one build: first by its flow graph, then by Eva and CBMC, through the cache.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use instrument::{Analyser, Arithmetic, Criterion, ERROR_SLOT, InputKind, Linkage};
use model::error::{Error, Result};
use model::protocol::CLASS_BOOL;
use model::report::Prover;
use model::suite::value::{Form, InputFunction};
use model::support::text;
use model::task::DataModel;
use serde::{Deserialize, Serialize};

use sandbox::process::tool::Tool;

use super::cbmc::CBMC;
use super::eva::FRAMA_C;
use super::rounds::{Analysis, ProofJob};
use crate::build::fingerprint::cache_slot;
use crate::build::{Build, Builder, Toolchain};

/// Eva comes first, as it is the quicker, and follows more of C.
const ANALYSERS: [Analyser; 2] = [Analyser::Eva, Analyser::Cbmc];
const ADVICE: &str = "Frama-C or CBMC would prove more goals unreachable \
    (apt install frama-c-base, or on Debian 13: apt install cbmc)";

/// The wall time that the analysers get for one build, unless the user sets another.
pub const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// What is proved of one build.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proofs {
    /// The ids of the build's goals that no test can reach.
    pub unreachable: BTreeSet<String>,
    /// No test can enter the error function.
    pub is_error_unreachable: bool,
    /// What has come to a result, and has proved more than the provers before it.
    pub prover: Prover,
    /// What kept the provers from proving more, as one line for the user.
    pub note: Option<String>,
}

fn tool_of(analyser: Analyser) -> &'static Tool {
    match analyser {
        Analyser::Eva => &FRAMA_C,
        Analyser::Cbmc => &CBMC,
    }
}

/// The programs on which proofs depend, installed or not.
pub fn tools() -> [&'static Tool; ANALYSERS.len()] {
    ANALYSERS.map(tool_of)
}

fn installed() -> impl Iterator<Item = Analyser> {
    ANALYSERS
        .into_iter()
        .filter(|&own| tool_of(own).path().is_ok())
}

/// The line that says what to install, if there is no analyser.
pub fn installation_advice() -> Option<&'static str> {
    installed().next().is_none().then_some(ADVICE)
}

/// Proves which goals of a coverage build no test can reach. Without a `time` for the analysers, the
/// flow graph alone is asked. If they are missing, fail or are too slow, the proofs are fewer and have a note.
pub fn prove(builder: &Builder, build: &Build, time: Option<Duration>) -> Result<Proofs> {
    match time {
        Some(time) => prove_with(builder, build, &Vec::from_iter(installed()), time),
        None => prove_with(builder, build, &[], Duration::ZERO),
    }
}

/// The same with some analysers, of which each gets the time that those before it have left.
pub fn prove_with(
    builder: &Builder,
    build: &Build,
    analysers: &[Analyser],
    time: Duration,
) -> Result<Proofs> {
    let linkage = linkage_of(build, builder.task.model(), &builder.criterion);
    let marked = build.program.marked(&builder.criterion, &linkage);
    let marked = match marked.map_err(Error::unparsable)? {
        Ok(marked) => marked,
        Err(reason) => {
            return Ok(Proofs {
                unreachable: BTreeSet::new(),
                is_error_unreachable: false,
                prover: Prover::Graph,
                note: Some(format!("nothing is proved, as {}", text::quoted(&reason))),
            });
        }
    };

    let mut slots = marked.ruled_out_by_graph();
    let (mut prover, mut notes, started) = (Prover::Graph, Vec::new(), Instant::now());

    for (nth, &analyser) in analysers.iter().enumerate() {
        if nth > 0 && started.elapsed() >= time {
            break;
        }
        let job = ProofJob {
            compiler: builder.compiler(build.backend.plain())?,
            marked: &marked,
            linkage: &linkage,
            time,
            started,
        };
        let analysis = analyse(builder, &job, analyser)?;

        // A later analyser is named only if it adds something. Its note then tells what is still in the way.
        let is_news = |proved: &BTreeSet<u32>| prover == Prover::Graph || !proved.is_subset(&slots);
        if let Some(proved) = analysis.unreachable.filter(is_news) {
            slots.extend(proved);
            notes.clear();
            prover = match (prover, analyser) {
                (_, Analyser::Eva) => Prover::Eva,
                (Prover::Graph, Analyser::Cbmc) => Prover::Cbmc,
                (_, Analyser::Cbmc) => Prover::EvaAndCbmc,
            };
        } else if prover != Prover::Graph {
            continue;
        }
        notes.extend(analysis.note);
    }
    notes.extend(installation_advice().map(str::to_owned));

    let ids: BTreeSet<&str> = (slots.iter().filter_map(|&slot| marked.goal_id(slot))).collect();

    let kept = build.goals.kept.iter().map(|goal| &goal.id);
    Ok(Proofs {
        unreachable: kept
            .filter(|id| ids.contains(id.as_str()))
            .cloned()
            .collect(),
        is_error_unreachable: slots.contains(&ERROR_SLOT),
        prover,
        note: (!notes.is_empty()).then(|| notes.join("; ")),
    })
}

/// Has an analyser prove what it can, unless the cache has its result.
fn analyse(builder: &Builder, job: &ProofJob, analyser: Analyser) -> Result<Analysis> {
    let tool = tool_of(analyser).fingerprint();
    let terms = (tool, job.time, Toolchain::limits().ok());
    let settings = ("proofs", terms, job.linkage, job.marked.slots());
    let slot = cache_slot(&job.compiler, builder.cache, settings, job.marked.text());

    let entry = slot.as_ref().and_then(|(cache, key)| cache.get(key));
    if let Some(analysis) = entry.and_then(|entry| serde_json::from_slice(&entry).ok()) {
        return Ok(analysis);
    }

    let analysis = job.analyse(analyser)?;
    if !analysis.is_cut_short
        && let (Some((cache, key)), Ok(entry)) = (slot, serde_json::to_vec(&analysis))
    {
        cache.put(&key, &entry);
    }
    Ok(analysis)
}

fn linkage_of(build: &Build, model: DataModel, criterion: &Criterion) -> Linkage {
    let facts = &build.executable.facts;
    let functions = facts.undefined.iter().filter(|symbol| symbol.is_function);
    let mut stubs: BTreeSet<String> = functions.map(|symbol| symbol.name.clone()).collect();

    // The linker sends the target of a call goal to the harness, so it is never listed as undefined.
    // Any target but the competition's may be a library's, which the compiler can call by itself.
    let target = criterion.error_function().to_owned();
    if *criterion == Criterion::error() && facts.references.contains(&target) {
        stubs.insert(target);
    }

    let input = |name: &String| Some((name.clone(), input_kind(InputFunction::named(name)?)?));

    Linkage {
        references: facts.references.iter().cloned().collect(),
        stubs,
        inputs: facts.references.iter().filter_map(input).collect(),
        arithmetic: match model {
            DataModel::Ilp32 => Arithmetic::X87,
            DataModel::Lp64 => Arithmetic::Strict,
        },
    }
}

/// Gives `None` for a function that returns a pointer or fills memory.
fn input_kind(function: &InputFunction) -> Option<InputKind> {
    match function.form {
        Form::Integer if function.class == CLASS_BOOL => Some(InputKind::Truth),
        Form::Integer => Some(InputKind::Integer),
        Form::Real => Some(InputKind::Floating),
        _ => None,
    }
}

//! The proofs about one build: first by its flow graph, then by Eva, through the cache.

use std::collections::BTreeSet;
use std::time::Duration;

use instrument::{Arithmetic, Criterion, ERROR_SLOT, InputKind, Linkage, Marked};
use model::error::{Error, Result};
use model::protocol::CLASS_BOOL;
use model::report::Prover;
use model::suite::value::{Form, InputFunction};
use model::support::text;
use model::task::DataModel;
use serde::{Deserialize, Serialize};

use super::eva::{self, Eva};
use super::rounds::{self, Analysis};
use crate::build::fingerprint::cache_slot;
use crate::build::{Build, Builder, Toolchain};

/// The wall time that Eva gets for one build, unless the user sets another.
pub const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// What is proved of one build.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proofs {
    /// The ids of the build's goals that no test can reach.
    pub unreachable: BTreeSet<String>,
    /// No test can enter the error function.
    pub is_error_unreachable: bool,
    /// The strongest prover that came to a result.
    pub prover: Prover,
    /// What kept it from proving more, as one line for the user.
    pub note: Option<String>,
}

/// Proves which goals of a coverage build no test can reach. Without a `time` for Eva, the flow graph
/// alone is asked. If Eva is missing, fails or is too slow, the proofs are fewer and have a note.
pub fn prove(builder: &Builder, build: &Build, time: Option<Duration>) -> Result<Proofs> {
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

    let analysis = match time {
        Some(time) => analyse(builder, build, &marked, &linkage, time)?,
        None => Analysis::without_eva("Frama-C had no time".to_owned()),
    };
    let slots = &marked.ruled_out_by_graph() | &analysis.unreachable;
    let ids: BTreeSet<&str> = (slots.iter().filter_map(|&slot| marked.goal_id(slot))).collect();

    let kept = build.goals.kept.iter().map(|goal| &goal.id);
    Ok(Proofs {
        unreachable: kept
            .filter(|id| ids.contains(id.as_str()))
            .cloned()
            .collect(),
        is_error_unreachable: slots.contains(&ERROR_SLOT),
        prover: analysis.prover,
        note: analysis.note,
    })
}

/// Has Eva analyse a marked program, unless the cache has its result.
fn analyse(
    builder: &Builder,
    build: &Build,
    marked: &Marked,
    linkage: &Linkage,
    time: Duration,
) -> Result<Analysis> {
    if let Some(advice) = eva::installation_advice() {
        return Ok(Analysis::without_eva(advice.to_owned()));
    }

    let eva = Eva {
        compiler: builder.compiler(build.backend.plain())?,
    };

    let analyser = (eva::FRAMA_C.fingerprint(), time, Toolchain::limits().ok());
    let settings = ("proofs", analyser, linkage, marked.slots());
    let slot = cache_slot(&eva.compiler, builder.cache, settings, marked.text());

    let entry = slot.as_ref().and_then(|(cache, key)| cache.get(key));
    if let Some(analysis) = entry.and_then(|entry| serde_json::from_slice(&entry).ok()) {
        return Ok(analysis);
    }

    let analysis = rounds::analyse(&eva, marked, linkage, time)?;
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

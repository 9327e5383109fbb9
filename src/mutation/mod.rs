//! Mutation analysis: which small faults in a program a suite would notice.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use instrument::{ERROR_SLOT, Mutant};

use crate::build::{Build, Executable};
use crate::coverage::{GoalSet, Matrix};
use crate::engine::{Built, Engine};
use crate::replay::{Ending, Flow, Mode, Observation};
use crate::report::Report;
use crate::report::mutants::{Fate, MutantResult, Mutants};
use crate::suite::{Inputs, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::text;

/// A mutant may take this many times as long as the original, and always the least time.
const SLOWDOWN: u32 = 10;
const LEAST_TIME: Duration = Duration::from_millis(50);

/// Which of a program's mutants to use.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// If `None`, all of them.
    pub most: Option<usize>,
    pub seed: u64,
}

/// How long a mutant is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Until a test kills it.
    FirstKill,
    /// With every test, to learn all that kill it.
    EveryKill,
}

/// What a suite did to the mutants.
pub struct Judgement {
    pub mutants: Mutants,
    /// For each mutant, the tests that were seen to kill it.
    pub killers: Vec<Vec<usize>>,
}

/// Builds the mutants of a program, and tries a suite on them. `report` is the suite's own.
pub fn judge(
    engine: &Engine,
    built: &Built,
    tests: &Tests,
    report: &Report,
    sample: &Sample,
    thoroughness: Thoroughness,
    observer: &dyn Observer,
) -> Result<Judgement> {
    let schemata = Schemata::new(engine, built, built.first()?, sample.most, sample.seed)?;
    let analysis = Analysis {
        schemata: &schemata,
        build: built.first()?,
        engine,
        tests,
        is_exhaustive: thoroughness == Thoroughness::EveryKill,
    };
    let (mutants, killers) = analysis.judge(
        report.matrix().ok_or(Error::Stopped)?,
        &mut |done, total| observer.progress("mutants killed", done, total, &String::new),
    )?;
    Ok(Judgement { mutants, killers })
}

/// One program with every mutant in it. It can serve many suites.
pub struct Schemata {
    executable: Executable,
    /// Those that the compiler kept: none in dead code, and none on the arithmetic of pointers.
    mutants: Vec<(Mutant, [String; 2])>,
}

/// A test that behaves the same every time.
struct Reference {
    test: usize,
    behaviour: u64,
    limit: Duration,
    /// By slot.
    reached: GoalSet,
}

fn behaviour(observation: &Observation) -> u64 {
    let mut hasher = DefaultHasher::new();
    let Observation {
        ending,
        exit_status,
        signal,
        output,
        ..
    } = observation;
    (
        ending,
        exit_status,
        signal,
        output,
        observation.hit(ERROR_SLOT as usize),
    )
        .hash(&mut hasher);
    hasher.finish()
}

pub struct Analysis<'a> {
    pub schemata: &'a Schemata,
    /// The build that they were made from.
    pub build: &'a Build,
    pub engine: &'a Engine,
    pub tests: &'a Tests<'a>,
    /// Go on with a mutant that has been killed, to learn every test that kills it.
    pub is_exhaustive: bool,
}

impl Schemata {
    /// With `most`, a seeded sample of that many mutants.
    pub fn new(
        engine: &Engine,
        built: &Built,
        build: &Build,
        most: Option<usize>,
        seed: u64,
    ) -> Result<Schemata> {
        let mut mutated = build.program.mutate(&engine.options.criterion);
        let executable = engine.builder(&built.task).rewritten(
            build,
            &mutated.text,
            mutated.mutants.len() as u32 + 1,
            0,
        )?;
        mutated.mutants.retain(|mutant| {
            executable
                .facts
                .kept_slots
                .binary_search(&mutant.slot)
                .is_ok()
        });
        fastrand::Rng::with_seed(seed).shuffle(&mut mutated.mutants);
        mutated.mutants.truncate(most.unwrap_or(usize::MAX));
        mutated
            .mutants
            .sort_by_key(|mutant| (mutant.position.clone(), mutant.slot));
        let with_diff = |mutant: Mutant| {
            let diff = build
                .program
                .diff(&mutant)
                .map(|line| text::shortened(&line, 200));
            (mutant, diff)
        };
        Ok(Schemata {
            executable,
            mutants: mutated.mutants.into_iter().map(with_diff).collect(),
        })
    }
}

impl Analysis<'_> {
    /// Runs jobs, each a test and the slot of a mutant. A job that `is_wanted` no more gets no inputs.
    fn run(
        &self,
        executable: &Executable,
        jobs: &[(usize, u32)],
        (limit, poison): (Option<Duration>, Option<u8>),
        is_wanted: &(dyn Fn(usize) -> bool + Sync),
        receive: &mut (dyn FnMut(usize, Observation) + Send),
    ) -> Result<()> {
        let mode = Mode {
            capture: true,
            poison,
            ..Mode::default()
        };
        let mut replay =
            self.engine
                .replay(&[executable], jobs.len(), &|_| Ok(Default::default()), mode);
        replay.limits.time = replay.limits.time.into_iter().chain(limit).min();
        replay.feed = Box::new(|job, encoder, out| {
            match jobs[job] {
                (test, mutant) if is_wanted(job) => {
                    encoder.encode(&*self.tests.inputs(test)?, mutant, out)
                }
                _ => encoder.encode(&Inputs::default(), 0, out),
            }
            Ok(())
        });
        replay.run(&mut |_, job, observation| {
            if observation.ending != Ending::Unfinished {
                receive(job, observation);
            }
            Flow::Continue
        })?;
        self.engine.stop.check()
    }

    /// The tests that behave as they do on the ordinary build, also
    /// with other addresses and other contents in uninitialised memory.
    fn references(&self, ordinary: &Matrix) -> Result<Vec<Reference>> {
        let rows: Vec<_> = ordinary
            .rows
            .iter()
            .map(|row| &row.test)
            .filter(|test| !test.ending.is_cut_off())
            .collect();
        let jobs: Vec<(usize, u32)> = rows.iter().map(|test| (test.index, 0)).collect();
        let mut references: Vec<Option<Reference>> = jobs.iter().map(|_| None).collect();
        self.run(
            &self.schemata.executable,
            &jobs,
            (None, None),
            &|_| true,
            &mut |job, observation| {
                // Few distinct limits make few replays.
                let times = (observation.cpu * SLOWDOWN)
                    .div_duration_f64(LEAST_TIME)
                    .ceil() as u32;
                references[job] = ((observation.ending, observation.exit_status)
                    == (rows[job].ending, rows[job].exit_status))
                    .then(|| Reference {
                        test: rows[job].index,
                        behaviour: behaviour(&observation),
                        limit: LEAST_TIME * times.next_power_of_two(),
                        reached: (0..observation.slots.len())
                            .filter(|&slot| observation.hit(slot))
                            .collect(),
                    });
            },
        )?;
        for (executable, poison) in [
            (&self.build.executable, None),
            (&self.schemata.executable, Some(0xa5)),
        ] {
            self.run(
                executable,
                &jobs,
                (None, poison),
                &|_| true,
                &mut |job, observation| {
                    _ = references[job].take_if(|known| known.behaviour != behaviour(&observation))
                },
            )?;
        }
        Ok(references.into_iter().flatten().collect())
    }

    /// `ordinary` is the matrix of the backend that the mutants were built with. Also gives, for
    /// each mutant, the tests that were seen to kill it. `progress` gets the mutants that are decided.
    pub fn judge(
        &self,
        ordinary: &Matrix,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<(Mutants, Vec<Vec<usize>>)> {
        let (references, mutants) = (self.references(ordinary)?, &self.schemata.mutants);
        // For each mutant, the first reference that ends its trial, and the first that it has not met.
        let ends: Vec<AtomicUsize> = mutants
            .iter()
            .map(|_| AtomicUsize::new(usize::MAX))
            .collect();
        let mut next = vec![0; mutants.len()];
        let mut verdicts: Vec<BTreeMap<usize, Fate>> = vec![BTreeMap::new(); mutants.len()];

        // Most mutants die of their first test, so the rounds start small.
        for size in (0..).map(|round| 1usize << (2 * round).min(8)) {
            let mut by_limit: BTreeMap<Duration, Vec<(usize, usize)>> = BTreeMap::new();
            for mutant in (0..mutants.len())
                .filter(|&mutant| ends[mutant].load(Ordering::Relaxed) == usize::MAX)
            {
                let reaching = (next[mutant]..references.len()).filter(|&nth| {
                    references[nth]
                        .reached
                        .contains(mutants[mutant].0.slot as usize)
                });
                for nth in reaching.take(size) {
                    by_limit
                        .entry(references[nth].limit)
                        .or_default()
                        .push((nth, mutant));
                    next[mutant] = nth + 1;
                }
            }
            if by_limit.is_empty() {
                break;
            }
            for (limit, mut pairs) in by_limit {
                pairs.sort_unstable();
                let jobs: Vec<(usize, u32)> = pairs
                    .iter()
                    .map(|&(nth, mutant)| (references[nth].test, mutants[mutant].0.slot))
                    .collect();
                let is_wanted =
                    |job: usize| pairs[job].0 < ends[pairs[job].1].load(Ordering::Relaxed);
                self.run(
                    &self.schemata.executable,
                    &jobs,
                    (Some(limit), None),
                    &is_wanted,
                    &mut |job, observation| {
                        let (nth, mutant) = pairs[job];
                        if is_wanted(job) && behaviour(&observation) != references[nth].behaviour {
                            let fate = if observation.ending == Ending::Timeout {
                                Fate::TimedOut
                            } else {
                                Fate::Killed
                            };
                            verdicts[mutant].insert(nth, fate);
                            if observation.ending.is_cut_off() || !self.is_exhaustive {
                                ends[mutant].fetch_min(nth, Ordering::Relaxed);
                            }
                        }
                    },
                )?;
            }
            progress(
                verdicts
                    .iter()
                    .filter(|verdicts| !verdicts.is_empty())
                    .count(),
                mutants.len(),
            );
        }

        let name = |test: usize| self.tests.list[test].name.to_string();
        let results = mutants
            .iter()
            .enumerate()
            .map(|(index, (mutant, [before, after]))| {
                let first = verdicts[index].first_key_value();
                MutantResult {
                    id: mutant.slot,
                    operator: mutant.operator,
                    function: mutant.function.clone(),
                    position: mutant.position.clone(),
                    before: before.clone(),
                    after: after.clone(),
                    fate: first.map_or(
                        if next[index] > 0 {
                            Fate::Survived
                        } else {
                            Fate::NotReached
                        },
                        |(_, fate)| *fate,
                    ),
                    test: first.map(|(&nth, _)| name(references[nth].test)),
                }
            });
        let unstable = (0..self.tests.list.len()).filter(|test| {
            references
                .binary_search_by_key(test, |known| known.test)
                .is_err()
        });
        // The trial of a mutant that ran into a limit was cut short, so its killers are not known.
        let killers = verdicts.iter().zip(&ends).map(|(verdicts, end)| {
            let is_whole = !self.is_exhaustive || end.load(Ordering::Relaxed) == usize::MAX;
            verdicts
                .keys()
                .filter(|_| is_whole)
                .map(|&nth| references[nth].test)
                .collect()
        });
        Ok((
            Mutants::new(results.collect(), unstable.map(name).collect()),
            killers.collect(),
        ))
    }
}

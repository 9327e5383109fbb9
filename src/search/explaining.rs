//! `run --explain`: for each goal of the frontier, the nearest test, and inputs that cover the goal.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use model::coverage::{Ending, GoalSet, Matrix, Scoring, frontier};
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::report::{Explanation, Report};
use model::suite::Inputs;
use model::support::parallel::join;

use super::archive::Archive;
use super::gauge::Gauge;
use super::genes::{self, Gene};
use super::guided::Search;
use super::guided_run::GuidedRun;
use super::nearest::{self, Miss};
use super::walk::Walk;
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;
use crate::replay::{Confirm, Mode, Observation, TestSource};

pub const DEFAULT_EXPLAIN_TIME: Duration = Duration::from_secs(5);

/// The same seed every time lets a run repeat, as far as its time does not end it.
const SEED: u64 = 0;
/// The search first aims at so many goals of the frontier, and at twice as many after each round.
const FIRST_GOALS: usize = 4;
const GENERATIONS_IN_ROUND: usize = 4;
/// The candidates of so many goals are held in memory and replayed together.
const GOALS_AT_ONCE: usize = 64;
/// A candidate that runs for longer is taken for endless, and keeps the goals that it has reached.
const TIME_LIMIT: Duration = Duration::from_millis(50);

/// Explains the frontier of a report within `time`. It changes no score, and a failure is only a warning.
pub fn explain(built: &BuiltTask, tests: &dyn TestSource, time: Duration, report: &mut Report) {
    let Some((ordinary, matrix)) = built.best(report) else {
        return;
    };
    let entries = frontier::of(matrix, report.scoring, &report.unreachable());
    let goals = Vec::from_iter(entries.iter().map(|entry| entry.goal));

    let mut explainer = Explainer {
        built,
        ordinary,
        matrix,
        tests,
        started: Instant::now(),
        time,
        misses: Miss::all_of(matrix, &goals),
        covering: vec![None; goals.len()],
        is_cut_short: false,
    };
    let complaint = match explainer.run() {
        _ if report.is_call() => Some("has no frontier to explain under this goal; `suitecov generate --goal error` searches for the error".to_owned()),
        Ok(()) if !explainer.is_cut_short => None,
        Ok(()) | Err(Error::Stopped) if built.stop().requested() => {
            Some("was cut short, as the whole run was".to_owned())
        }
        Ok(()) | Err(Error::Stopped) => Some(
            "ran out of time before it had compared all tests and inputs; give a longer --explain-time".to_owned(),
        ),
        Err(error) => Some(format!("failed: {error}")),
    };

    let explanation = |(miss, covering): (Miss, Option<Inputs>)| {
        let explanation = Explanation {
            nearest: miss.nearest,
            covering_inputs: covering.map(|inputs| inputs.iter().map(str::to_owned).collect()),
        };
        (matrix.goals[miss.goal].goal.id.clone(), explanation)
    };
    let found = explainer.misses.into_iter().zip(explainer.covering);
    report.explanations = Some(found.map(explanation).collect());

    let warning =
        |complaint| Diagnostic::warning(Code::Incomplete, format!("--explain {complaint}"));
    built.warn_in(report, complaint.map(warning));
}

struct Explainer<'a> {
    built: &'a BuiltTask,
    ordinary: &'a Build,
    matrix: &'a Matrix,
    tests: &'a dyn TestSource,
    started: Instant,
    time: Duration,
    /// The goals of the frontier, in its order, and the inputs that cover each.
    misses: Vec<Miss<'a>>,
    covering: Vec<Option<Inputs>>,
    /// A step before the search has not come to its end.
    is_cut_short: bool,
}

/// What the search for covering inputs keeps, from the builds to the end of its time.
struct Finder<'a> {
    built: &'a BuiltTask,
    archive: Archive<'a>,
    walk: Option<Walk<'a>>,
    /// For each miss, a test that took the goal's outcomes and then did not end. The archive keeps no
    /// such test, but under the scoring `reached` it covers the goal.
    endless: Vec<Option<Inputs>>,
}

impl<'a> Explainer<'a> {
    fn run(&mut self) -> Result<()> {
        if self.misses.is_empty() {
            return Ok(());
        }

        let (built, ordinary) = (self.within(0.9), self.ordinary);
        let mut finder = Finder {
            built: &built,
            archive: Archive::new(&built, ordinary),
            walk: Walk::suits(ordinary).then(|| Walk::new(&built, ordinary, SEED)),
            endless: vec![None; self.misses.len()],
        };
        let done = self.compare_and_search(&mut finder);

        let inputs_for = |miss: &Miss| Some(finder.archive.test_of(miss.goal)?.inputs());
        self.covering = self.misses.iter().map(inputs_for).collect();

        let (last, all) = (self.within(1.0), Vec::from_iter(0..self.misses.len()));
        let choose = |some| self.choose_covering_inputs(&last, some, &finder.endless);
        until_stopped(all.chunks(GOALS_AT_ONCE).try_for_each(choose))?;
        done
    }

    fn compare_and_search(&mut self, finder: &mut Finder) -> Result<()> {
        let (guided, traced) = self.build_while_walking(finder)?;
        let (matrix, tests) = (self.matrix, self.tests);

        self.step(0.3, &guided, |misses, _, gauge| {
            nearest::choose_tests(misses, matrix, tests, gauge)
        })?;
        self.step(0.5, &guided, |misses, built, gauge| {
            nearest::read_operands(misses, &guided, tests, gauge)?;
            nearest::find_deciding_inputs(misses, built, traced.as_ref(), tests, gauge)
        })?;

        if self.ordinary.executable.input_functions().next().is_some() {
            until_stopped(self.search(&guided, finder))?;
        }
        Ok(())
    }

    /// Makes the build with distances, and the traced one if that leaves time for the rest. On a large
    /// program they may take all the time, so the walk, which needs neither, uses a second core meanwhile.
    fn build_while_walking(&self, finder: &mut Finder) -> Result<(Build, Option<Build>)> {
        let build = || {
            let guided = self
                .within(0.95)
                .rebuild(self.ordinary, Purpose::Comparisons)?;
            let traced = self
                .within(0.3)
                .quiet()
                .rebuild(self.ordinary, Purpose::Trace);
            Ok((guided, traced.ok()))
        };
        let Some(walk) = finder.walk.as_mut().filter(|_| self.built.workers > 1) else {
            return build();
        };

        std::thread::scope(|scope| {
            let building = scope.spawn(build);
            let mut walk_on = || {
                walk.evaluate(&self.notable_genes()?, &mut finder.archive)?;
                while !building.is_finished()
                    && !walk.has_given_up()
                    && !self.is_done(&finder.archive, &finder.endless)
                {
                    finder.built.stop().check()?;
                    walk.advance(u64::MAX, &mut finder.archive)?;
                }
                Ok(())
            };
            until_stopped(walk_on()).and(join(building))
        })
    }

    /// The task, for work that may take a share of the time that is left.
    fn within(&self, share: f64) -> BuiltTask {
        let left = self.time.saturating_sub(self.started.elapsed());
        self.built.with_budget(Some(left.mul_f64(share)))
    }

    /// Learns more about the misses. If the step's time runs out, what it has found by then stays.
    fn step(
        &mut self,
        share: f64,
        guided: &Build,
        work: impl FnOnce(&mut [Miss<'a>], &BuiltTask, &mut Gauge) -> Result<()>,
    ) -> Result<()> {
        let built = self.within(share);

        let done = work(&mut self.misses, &built, &mut Gauge::new(&built, guided));
        self.is_cut_short |= !until_stopped(done)?;
        Ok(())
    }

    /// Whether each goal has inputs, or a candidate that would count.
    fn is_done(&self, archive: &Archive, endless: &[Option<Inputs>]) -> bool {
        let counts_endless = self.built.scoring.counts(Ending::Timeout);
        let mut misses = self.misses.iter().zip(endless);
        misses.all(|(miss, endless)| {
            archive.covered().contains(miss.goal) || counts_endless && endless.is_some()
        })
    }

    /// Searches from the nearest tests. It aims at ever more goals of the frontier, and in the end at
    /// all goals, as one that is missed may lead to the state that another needs.
    fn search(&self, guided: &Build, finder: &mut Finder) -> Result<()> {
        let mut search = Search::new(finder.built, self.ordinary, guided, SEED);
        let mut covered = self.matrix.covered(self.built.scoring);

        // A test leads a goal only if it runs while that is aimed at, so the starts come after the aim.
        let mut round = |starts: &[Vec<Gene>], ignored: &GoalSet, finder: &mut Finder| {
            for generation in 0..GENERATIONS_IN_ROUND {
                finder.built.stop().check()?;
                covered.add(finder.archive.covered());
                search.aim(&covered, ignored);
                if generation == 0 {
                    search.take_in(starts, &mut finder.archive)?;
                }

                let offspring = search.offspring();
                let runs = search.evaluate(&offspring, &mut finder.archive)?;
                for (test, run) in offspring.iter().zip(runs) {
                    // A replay that confirms nothing takes time, and the next would mostly be like it.
                    if let Some(inputs) = self.if_endless(&test.genes, run, guided, &finder.endless)
                        && !self.confirm_endless(&inputs, finder)?
                    {
                        break;
                    }
                }
            }
            Ok::<(), Error>(())
        };

        let mut aims = 0;
        while aims < self.misses.len() && !self.is_done(&finder.archive, &finder.endless) {
            let earlier = aims;
            aims = (2 * aims).max(FIRST_GOALS).min(self.misses.len());

            let added = self.misses[earlier..aims].iter();
            let starts = self.genes_of(added.map(|miss| miss.row.test.index))?;
            let aimed = GoalSet::from_iter(self.misses[..aims].iter().map(|miss| miss.goal));
            let ignored = GoalSet::from_iter(aimed.complement(self.matrix.goals.len()));
            round(&starts, &ignored, finder)?;
        }

        let mut starts = self.notable_genes()?;
        starts.extend(finder.archive.take_news());
        while !self.is_done(&finder.archive, &finder.endless) {
            round(&starts, &GoalSet::default(), finder)?;

            // The guided search goes on from what the walk finds, and has its own finds already.
            let Finder { archive, walk, .. } = finder;
            archive.take_news();
            if let Some(walk) = walk.as_mut().filter(|walk| !walk.has_given_up()) {
                (0..GENERATIONS_IN_ROUND).try_for_each(|_| walk.advance(u64::MAX, archive))?;
            }
            starts = archive.take_news();
        }
        Ok(())
    }

    /// The inputs of a test that did not end, if it took the outcomes of a goal without such a test.
    fn if_endless(
        &self,
        genes: &[Gene],
        run: Option<GuidedRun>,
        guided: &Build,
        endless: &[Option<Inputs>],
    ) -> Option<Inputs> {
        let run = run.filter(|run| !run.has_ended())?;
        let is_met = |(miss, known): (&Miss, &Option<Inputs>)| {
            let formula = guided.legend.formulas.get(&guided.goals.kept[miss.goal].id);
            known.is_none() && formula.is_some_and(|formula| run.cost(formula).0 == 0.0)
        };

        let is_of_use = self.misses.iter().zip(endless).any(is_met);
        is_of_use.then(|| genes::texts(&run.typed(genes, guided.executable.model)))
    }

    /// Replays an endless test, and keeps it for the goals that it reaches. Gives whether it has added any.
    fn confirm_endless(&self, inputs: &Inputs, finder: &mut Finder) -> Result<bool> {
        let session = finder.built.lone_session(self.ordinary, Mode::ORDINARY);
        let run = session.with_time_limit(TIME_LIMIT).observe_one(inputs)?;
        let reached = GoalSet::from_iter(run.goals(&self.ordinary.goals));

        let mut has_added = false;
        for (miss, known) in self.misses.iter().zip(&mut finder.endless) {
            if known.is_none() && reached.contains(miss.goal) {
                (*known, has_added) = (Some(inputs.clone()), true);
            }
        }
        Ok(has_added)
    }

    /// The genes of the suite's tests that add something.
    fn notable_genes(&self) -> Result<Vec<Vec<Gene>>> {
        self.genes_of(self.matrix.notable_tests(self.built.scoring))
    }

    /// The genes of some tests of the suite, each once and in the suite's order.
    fn genes_of(&self, tests: impl IntoIterator<Item = usize>) -> Result<Vec<Vec<Gene>>> {
        let genes = |test| Ok(genes::of_texts(&*self.tests.inputs(test)?));
        BTreeSet::from_iter(tests).into_iter().map(genes).collect()
    }

    /// Replays candidates for each of `some` misses, and takes the first that covers it. If the search has
    /// confirmed inputs for the goal, a candidate must end in order to take their place.
    fn choose_covering_inputs(
        &mut self,
        built: &BuiltTask,
        some: &[usize],
        endless: &[Option<Inputs>],
    ) -> Result<()> {
        built.stop().check()?;

        let (mut places, mut candidates) = (Vec::new(), Vec::new());
        for &at in some {
            let miss = &self.misses[at];
            if let Some(found) = self.covering[at].as_ref().or(endless[at].as_ref()) {
                let nearest = self.tests.inputs(miss.row.test.index)?;
                candidates.extend(like_nearest(found, &nearest, &miss.nearest.inputs));
                candidates.extend(endless[at].clone());
                places.resize(candidates.len(), at);
            }
        }

        let session = built.lone_session(self.ordinary, Mode::ORDINARY);
        let mut session = session.with_time_limit(TIME_LIMIT).confirming(Confirm::All);
        let runs = session.observe(&candidates.as_slice())?;

        let mut chosen = BTreeSet::new();
        for ((at, inputs), run) in places.into_iter().zip(candidates).zip(runs) {
            let Some(run) = run.filter(Observation::has_ended) else {
                continue;
            };
            let ends_well = match self.covering[at] {
                Some(_) => {
                    Scoring::Testcov.counts(run.ending) && run.ending != Ending::UnreadableValue
                }
                None => built.scoring.counts(run.ending),
            };

            let covers = run
                .goals(&self.ordinary.goals)
                .any(|goal| goal == self.misses[at].goal);
            if ends_well && covers && chosen.insert(at) {
                self.covering[at] = Some(inputs.iter().take(run.inputs_used as usize).collect());
            }
        }
        Ok(())
    }
}

/// The search also changes inputs that do not matter. These are the nearest test with the `deciding`
/// inputs of what was found: at its own length, and at the length of that.
fn like_nearest(found: &Inputs, nearest: &Inputs, deciding: &[usize]) -> [Inputs; 2] {
    let value = |at: usize| match deciding.contains(&(at + 1)) {
        true => found.get(at).or(nearest.get(at)),
        false => nearest.get(at).or(found.get(at)),
    };
    [nearest.len(), found.len()].map(|length| (0..length).filter_map(value).collect())
}

/// Takes the end of the time as the end of some work. Gives whether that came to its own end.
fn until_stopped(work: Result<()>) -> Result<bool> {
    match work {
        Err(Error::Stopped) => Ok(false),
        other => other.map(|()| true),
    }
}

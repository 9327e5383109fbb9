//! The adaptive mode with the built-in search, which never stops. The other testers get their turns
//! when it stalls, and their tests become its seeds.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use model::error::Result;
use model::suite::Inputs;
use model::support::parallel::lock;

use super::campaign::{Campaign, TesterRun};
use super::config::{BuiltIn, Share};
use super::goals::Reducer;
use super::tester::Harvest;
use super::turns::TesterTurns;
use crate::passes::audit::FlakyCheck;
use crate::search::new_suite::SuiteWriter;
use crate::search::{Archive, Islands, Strategy};

/// The other testers end within this share of the time, so that their tests can be measured and grow.
const SHARE_OF_OTHERS: f64 = 0.85;
/// Between turns, one test may run for this part of the time.
const SLOW_TEST_DIVISOR: u32 = 100;

struct BesideSearch<'c, 'a> {
    campaign: &'c mut Campaign<'a>,
    others: &'c [Share],
    turns: TesterTurns,
    deadline: Instant,
    /// When the search last took over, and how many goals were open and covered then.
    since: Instant,
    open: usize,
    covered: usize,
    /// The tests of the turns that gained. The search may pass over one that only another backend follows.
    seeds: Vec<Inputs>,
    /// The last tester's turn gained nothing.
    was_in_vain: bool,
}

/// Searches until the campaign's schedule ends, of which `time` is left. Returns the last turn of the search,
/// whose gain only the measuring of the finished suite will show.
pub fn run(campaign: &mut Campaign, others: &[Share], time: Duration) -> Result<TesterRun> {
    let (built, schedule) = (campaign.built, campaign.schedule);
    let (seed, given) = (campaign.seed, campaign.kept.tests.clone());
    let state = Mutex::new(BesideSearch::new(campaign, others, time));

    let relief = |archive: &Archive| lock(&state).relieve(archive);
    let mut islands = Islands::new(built, schedule, Strategy::Search, None)?;
    islands.relief = Some(&relief);
    let found = islands.search(built.workers, seed, &given);

    let mut state = lock(&state);
    state.campaign.writer = islands.writer(built);
    let found = found?;
    let last = TesterRun {
        seconds: state.since.elapsed().as_secs_f64(),
        tests: found.len(),
        ..state.turn_of_search()
    };
    state.campaign.kept.tests = [given, found, state.seeds.clone()].concat();
    Ok(last)
}

impl<'c, 'a> BesideSearch<'c, 'a> {
    fn new(campaign: &'c mut Campaign<'a>, others: &'c [Share], time: Duration) -> Self {
        let (built, schedule) = (campaign.built, campaign.schedule);

        // Under a call goal the search cannot show progress, and the first test that arrives is all that
        // counts. Otherwise it may still be gaining, so the others' trials are half as long.
        let for_trials = if built.criterion.is_call() {
            time
        } else {
            time / 2
        };
        let building = schedule.building / 2;

        // A slow test of another tester must not use up the time for confirming the suite.
        let brief = time / SLOW_TEST_DIVISOR;
        let hurried =
            built.with_time_limit(Some(built.limits.time.map_or(brief, |own| own.min(brief))));
        campaign.writer = SuiteWriter::new(&hurried, FlakyCheck::Quick)
            .until(|stop| schedule.stop_at(SHARE_OF_OTHERS, stop));

        BesideSearch {
            others,
            turns: TesterTurns::new(others.len(), for_trials, building),
            deadline: Instant::now() + time.mul_f64(SHARE_OF_OTHERS),
            since: Instant::now(),
            open: campaign.open().len(),
            covered: campaign.covered().len(),
            seeds: Vec::new(),
            was_in_vain: false,
            campaign,
        }
    }

    fn relieve(&mut self, archive: &Archive) -> Result<Option<Vec<Inputs>>> {
        // A search that has come on by itself is worth more than testers that have not.
        if self.was_in_vain && archive.covered().len() > self.covered {
            self.covered = archive.covered().len();
            return Ok(Some(Vec::new()));
        }
        let left = self.deadline.saturating_duration_since(Instant::now());
        let turn = self.turns.next(left);
        let Some((tester, length)) = turn.filter(|&(_, length)| self.turns.suffices(length)) else {
            return Ok(None);
        };

        self.campaign.settle(&archive.unreachable());
        let harvest = Harvest {
            tests: archive.tests().iter().map(|test| test.inputs()).collect(),
            time: self.since.elapsed(),
            trouble: None,
        };
        self.campaign.record(self.turn_of_search(), harvest)?;

        let known = self.campaign.kept.tests.len();
        let gained =
            (self.campaign).give_turn(&self.others[tester], tester, length, &mut self.turns)?;

        self.was_in_vain = gained.unwrap_or(0) == 0;
        (self.open, self.covered) = (self.campaign.open().len(), self.campaign.covered().len());
        self.since = Instant::now();

        let seeds = &self.campaign.kept.tests[known..];
        if !self.was_in_vain {
            self.seeds.extend_from_slice(seeds);
        }
        Ok(Some(seeds.to_vec()))
    }

    /// The search steers towards the open goals by itself, and needs no residual program.
    fn turn_of_search(&self) -> TesterRun {
        TesterRun::planned(BuiltIn::Generate.into(), Reducer::Identity, self.open)
    }
}

#[cfg(test)]
mod tests {
    use model::backend::Backend;
    use model::context::Context;
    use model::task::Task;

    use super::*;
    use crate::commands::cond::Config;
    use crate::engine::{Machine, Options};
    use crate::search::schedule::Schedule;

    /// Any input but 0 makes it compute for two seconds of CPU time, and then end.
    const PROGRAM: &str = "int __VERIFIER_nondet_int(void); long clock(void);
        int main(void) { if (__VERIFIER_nondet_int()) while (clock() < 2000000); return 0; }";

    #[test]
    fn a_slow_test_of_another_tester_is_not_waited_for() {
        let mut options = Options {
            backends: vec![Backend::Gcc],
            cache: false,
            ..Options::default()
        };
        options.limits.time = Some(Duration::from_secs(60));
        let (task, context) = (Task::from_source("p.c", PROGRAM, None), Context::default());
        let built = Machine::new(&options).build(task, &options, &context);

        let schedule = Schedule::after_building(Instant::now(), None, &built, false);
        let config = Config::load(None, &context).unwrap();
        let campaign = Campaign::new(&built, config, Reducer::Prune, 0, &schedule, Vec::new());
        let mut campaign = campaign.unwrap();
        let beside = BesideSearch::new(&mut campaign, &[], Duration::from_secs(20));

        let [slow, quick] = ["1", "0"].map(|input| Inputs::from_iter([input]));
        let harvest = Harvest {
            tests: vec![slow, quick.clone()],
            trouble: None,
            time: Duration::ZERO,
        };
        let step = TesterRun::planned("afl", Reducer::Prune, 4);
        beside.campaign.record(step, harvest).unwrap();
        assert!(campaign.kept.tests == [quick]);
    }
}

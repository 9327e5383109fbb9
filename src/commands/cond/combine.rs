//! `cond run`: one suite of what several testers find.

use std::path::Path;
use std::time::{Duration, Instant};

use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::suite::Inputs;
use model::support::text;
use model::task::Task;
use serde::Serialize;

use super::beside_search;
use super::campaign::{Campaign, Combination, TesterRun};
use super::config::{BuiltIn, Config, Share};
use super::goals::Reducer;
use crate::commands::request::{Outcome, Request};
use crate::engine::{Machine, Options};
use crate::output::OutputSuite;
use crate::search::new_suite::{NewSuite, Written};
use crate::search::schedule::Schedule;

/// Runs testers, each on the goals that are still open, and writes one suite of what they find.
#[derive(bon::Builder)]
pub struct Combine<'a> {
    task: Task,
    suite: NewSuite<'a>,
    /// The wall time for all the work.
    time: Duration,
    /// Their names in the configuration, each with its share of the time. Without any, the built-in
    /// testers run, as far as they are installed.
    #[builder(default)]
    testers: &'a [Share],
    /// A file with further testers and rules.
    config: Option<&'a Path>,
    #[builder(default)]
    options: Options,
    /// By default, testers that are named run in sequence, and the built-in ones adaptively.
    mode: Option<Combination>,
    #[builder(default)]
    reducer: Reducer,
    #[builder(default)]
    seed: u64,
}

/// The suite of several testers.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Combined {
    /// What was written.
    #[serde(flatten)]
    pub suite: Written,
    /// Each run of a tester, in their order.
    pub steps: Vec<TesterRun>,
}

impl Outcome for Combined {
    fn is_negative(&self) -> bool {
        self.suite.falls_short()
    }
}

impl Request for Combine<'_> {
    type Outcome = Combined;

    fn run(mut self, context: &Context) -> Result<Combined> {
        let config = Config::load(self.config, context)?;
        self.check_testers(self.testers, &config)?;
        context.emit_all(self.unused_configuration(&config));
        let output = self.suite.claim(&self.task, &self.options)?;
        let given = self.suite.given_tests(&mut self.task, context)?;

        let started = Instant::now();
        let built = Machine::new(&self.options).build(self.task.clone(), &self.options, context);
        let schedule = Schedule::after_building(started, Some(self.time), &built, false);

        let build = built.first()?;
        let (mode, mut shares) = match (self.mode, self.testers) {
            (Some(Combination::Rules), _) => (Combination::Rules, config.choose(&build.program)),
            (mode, []) => (
                mode.unwrap_or(Combination::Adaptive),
                config.usual_testers(),
            ),
            (mode, named) => (mode.unwrap_or_default(), named.to_vec()),
        };
        self.check_testers(&shares, &config)?;
        if shares.is_empty() {
            let cause = "the first rule that fits the program names no tester that is installed";
            return Err(Error::usage(cause));
        }
        let ignores_weights = matches!(mode, Combination::Adaptive | Combination::Parallel);
        if ignores_weights && self.testers.iter().any(|share| share.weight != 1.0) {
            let advice = format!("the weights of --testers change nothing with --mode {mode}");
            context.warn(Code::Usage, advice);
        }
        let is_search = |share: &mut Share| {
            mode == Combination::Adaptive && config.built_in(&share.name) == Some(BuiltIn::Generate)
        };
        let has_search = shares.extract_if(.., is_search).count() > 0;

        let mut campaign =
            Campaign::new(&built, config, self.reducer, self.seed, &schedule, given)?;

        // Some time is kept for confirming the tests, but a slow build leaves the testers a quarter.
        let left = self.time.mul_f64(0.92).saturating_sub(started.elapsed());
        let left = left.max(self.time / 4);
        let ending = match has_search {
            true => beside_search::run(&mut campaign, &shares, left).map(Some),
            false => campaign.run(mode, &shares, left).map(|()| None),
        };

        // Whatever ends the campaign, the tests so far are written.
        let last_step = ending.unwrap_or_else(|error| {
            if !matches!(error, Error::Stopped) {
                let message = format!("no further tester was run: {error}");
                context.warn(Code::Incomplete, message);
            }
            None
        });
        if last_step.is_none() && campaign.has_only_failures() && !context.stop.requested() {
            report_failures(&campaign.steps, &output, context)?;
        }
        if build.goals.kept.is_empty() {
            // A program without goals is covered by any test, but not by none.
            campaign.kept.tests.push(Inputs::default());
        }

        let mut suite = campaign
            .writer
            .write(&campaign.kept, &self.suite, &output, None)?;
        suite.add_attainable(&built, self.options.attainable);

        let covered = suite.report.coverage.score.covered;
        let gained = covered.saturating_sub(campaign.covered().len());
        campaign.steps.extend(last_step.map(|step| TesterRun {
            gained,
            covered,
            ..step
        }));
        Ok(Combined {
            suite,
            steps: campaign.steps,
        })
    }
}

impl Combine<'_> {
    /// Fails if a tester is unknown, or would run the task with less isolation than is required.
    fn check_testers(&self, shares: &[Share], config: &Config) -> Result<()> {
        for share in shares {
            config.allowed_tester(&share.name, &self.options)?;
        }
        Ok(())
    }

    /// Says so if the user's file describes testers or rules, and none of them will be used.
    fn unused_configuration(&self, config: &Config) -> Option<Diagnostic> {
        let is_own = |share: &Share| config.own_testers.contains(&share.name);
        let usual = config.usual_testers();
        let testers = if self.testers.is_empty() {
            &usual
        } else {
            self.testers
        };
        if self.mode == Some(Combination::Rules) || testers.iter().any(is_own) {
            return None;
        }

        let advice = match config.own_testers.first().map(|name| text::quoted(name)) {
            Some(name) => {
                format!("none of its testers is used; give --testers {name}, or --mode rules")
            }
            None if config.has_own_rules => "its rules are not used; give --mode rules".to_owned(),
            None => return None,
        };
        Some(Diagnostic::warning(Code::Usage, advice).in_file(self.config?))
    }
}

/// Says that every tester has failed. That is an error if the empty suite would replace an earlier one.
fn report_failures(steps: &[TesterRun], output: &OutputSuite, context: &Context) -> Result<()> {
    let cause = |step: &TesterRun| {
        let (tester, trouble) = (text::quoted(&step.tester), step.trouble.as_deref()?);
        Some(format!("{tester}: {}", text::quoted(trouble)))
    };
    let causes = text::some_of(&Vec::from_iter(steps.iter().filter_map(cause)), 5);

    if output.has_tests() {
        let cause = format!("is left as it was, as no tester wrote a test ({causes})");
        return Err(Error::input(output.path(), cause));
    }
    let message = format!("no tester wrote a test ({causes})");
    context.warn(Code::Incomplete, message);
    Ok(())
}

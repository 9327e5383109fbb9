//! The `testcov` command: TestCov's flags, up to version 3.11, and their translation.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};
use model::backend::Backend;
use model::context::Context;
use model::coverage::{Rules, Scoring};
use model::stop::Stop;
use model::support::{text, ulimits};

use super::arguments::{CompilerArgs, ModelArgs, SandboxArgs, command_line, shell_command};
use super::choice::choice;
use super::{exit, idle_flags, terminal};
use crate::commands::testcov::ResultsFormat;
use crate::commands::{Reduction, Request, Testcov};
use crate::engine::Options;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum CompilerName {
    Gcc,
    Clang,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReductionName {
    None,
    ByOrder,
    Diff,
}

/// Replays a Test-Comp test suite and measures its coverage. A drop-in replacement for TestCov.
#[derive(Parser)]
#[command(name = "testcov", infer_long_args = true, args_override_self = true)]
struct TestcovArgs {
    /// The C program, or a task definition (.yml)
    #[arg(required_unless_present = "version")]
    file: Option<PathBuf>,
    /// The suite: a zip file or a folder
    #[arg(long, value_name = "PATH", required_unless_present = "version")]
    test_suite: Option<PathBuf>,
    /// A property file, or branches, error, conditions or statements
    // `--g` is a prefix of no other flag of TestCov.
    #[arg(long, alias = "g", value_name = "FILE", default_value = "branches")]
    goal: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelArgs,
    /// CPU seconds for one test; 0 means no limit [default: 3]
    #[arg(long, value_name = "N", value_parser = parse_time_limit)]
    timelimit_per_run: Option<Duration>,
    /// Resident memory for the tests [default: 2GB]
    #[arg(long, value_name = "SIZE", value_parser = text::parse_size)]
    memlimit: Option<u64>,
    /// The folder for all files that are written
    #[arg(long, value_name = "DIR", default_value = "output")]
    output: PathBuf,
    /// Log the accumulated coverage, which is what the competition scores, and other details
    #[arg(long)]
    verbose: bool,
    /// Go on after the error is reached or coverage is full
    #[arg(long)]
    no_stop_on_success: bool,
    /// Report only the running total, and do not reduce
    #[arg(long)]
    no_individual_test_coverage: bool,
    /// How to choose the tests of the reduced suite
    #[arg(long, default_value = "BY_ORDER", ignore_case = true)]
    reduction: ReductionName,
    /// The reduced suite, within the output folder: a zip if the name ends in .zip, else a folder
    #[arg(long, value_name = "NAME", default_value = "reduced-suite.zip")]
    reduction_output: PathBuf,
    /// The format of the table of results
    #[arg(long, default_value = "json", value_parser = choice::<ResultsFormat>())]
    results_format: ResultsFormat,
    /// Do not write coverage.svg
    #[arg(long)]
    no_plots: bool,
    /// Do not write info_files/
    #[arg(long)]
    disable_info_files: bool,
    /// Run clang-format on the program first
    #[arg(long)]
    format: bool,
    /// The compiler; `all` gives the best of gcc and clang, each with and without formatting
    #[arg(long, default_value = "gcc")]
    compiler: CompilerName,
    /// The same as --reduction NONE --no-plots --no-runexec
    #[arg(long)]
    fast: bool,
    /// Print the version number
    #[arg(short, long)]
    version: bool,

    /// Leaves CPU time and memory out of the results; the limits stay
    #[arg(long, help_heading = ACCEPTED)]
    no_runexec: bool,
    /// The same as --no-runexec; the sandbox stays on
    #[arg(long, help_heading = ACCEPTED)]
    no_isolation: bool,
    /// Turns off plots, reduction and per-test coverage; the goals stay those of --goal
    #[arg(long, help_heading = ACCEPTED)]
    use_gcov: bool,
    /// No effect: coverage comes from probes
    #[arg(long, value_name = "TOOL", help_heading = ACCEPTED)]
    cov_tool: Option<String>,
    /// No effect: no cgroup is needed
    #[arg(long, help_heading = ACCEPTED)]
    prep_cgroup: bool,
    /// No effect: see --jobs
    #[arg(long, value_name = "N", help_heading = ACCEPTED)]
    cpu_cores: Option<String>,

    /// Use a competition's limits, unless other flags set them
    #[arg(long, help_heading = ADDED, value_parser = choice::<Rules>())]
    rules: Option<Rules>,
    /// Which tests count
    #[arg(long, default_value = "testcov", help_heading = ADDED, value_parser = choice::<Scoring>())]
    scoring: Scoring,
    /// Wall seconds for the whole run
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, help_heading = ADDED)]
    budget: Option<Duration>,
    /// Tests to run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = text::parse_count, help_heading = ADDED)]
    jobs: Option<NonZero<usize>>,
    /// No effect: testcov keeps no build cache
    #[arg(long, hide = true)]
    no_cache: bool,
    #[command(flatten, next_help_heading = ADDED)]
    sandbox: SandboxArgs,
    #[command(flatten, next_help_heading = ADDED)]
    compilers: CompilerArgs,
}

const TESTCOVS_TIME_LIMIT: Duration = Duration::from_secs(3);
const ACCEPTED: &str = "Flags for TestCov's own machinery";
const ADDED: &str = "Additions";

fn parse_time_limit(text: &str) -> Result<Duration, String> {
    if text.parse() == Ok(0.0) {
        Ok(Duration::ZERO)
    } else {
        text::parse_seconds(text)
    }
}

impl TestcovArgs {
    /// Spells out what the flags ask for, also those that stand for others.
    fn request<'a>(&'a self, program: &'a Path, suite: &'a Path) -> Testcov<'a> {
        let is_fast = self.fast || self.use_gcov;
        let reduction = match self.reduction {
            ReductionName::None => None,
            ReductionName::ByOrder => Some(Reduction::ByOrder),
            ReductionName::Diff => Some(Reduction::Diff),
        };

        Testcov::builder()
            .program(program)
            .maybe_model(self.model.get())
            .suite(suite)
            .goals(&self.goal)
            .options(self.options())
            .verbose(self.verbose)
            .command_line(shell_command())
            .output(&self.output)
            .results_format(self.results_format)
            .maybe_reduction(reduction.filter(|_| !is_fast))
            .reduction_output(&self.reduction_output)
            .individual_coverage(!(self.no_individual_test_coverage || self.use_gcov))
            .resources(!(self.no_runexec || self.no_isolation || is_fast))
            .plots(!(self.no_plots || is_fast))
            .info_files(!self.disable_info_files)
            .build()
    }

    fn options(&self) -> Options {
        let backends = match (self.compiler, self.format) {
            (CompilerName::All, _) => Vec::new(),
            (CompilerName::Gcc, false) => vec![Backend::Gcc],
            (CompilerName::Gcc, true) => vec![Backend::GccFormatted],
            (CompilerName::Clang, false) => vec![Backend::Clang],
            (CompilerName::Clang, true) => vec![Backend::ClangFormatted],
        };
        let defaults = self.rules.map_or_else(Options::default, Options::under);
        let mut limits = defaults.limits;
        let usual_time = self.rules.and(limits.time).unwrap_or(TESTCOVS_TIME_LIMIT);
        let time = self.timelimit_per_run.unwrap_or(usual_time);
        limits.time = (!time.is_zero()).then_some(time);
        limits.memory_bytes = self.memlimit.unwrap_or(limits.memory_bytes);

        let options = Options {
            backends,
            scoring: self.scoring,
            limits,
            jobs: self.jobs,
            stop_early: !self.no_stop_on_success,
            budget: self.budget,
            // Everything that testcov writes is under --output.
            cache: false,
            ..defaults
        };
        self.compilers.apply(self.sandbox.apply(options))
    }
}

pub fn main() -> ExitCode {
    let mut command = TestcovArgs::command();
    let matches = command.try_get_matches_from_mut(command_line());
    let matches = matches.unwrap_or_else(|error| error.exit());
    let arguments = TestcovArgs::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (Some(program), Some(suite), false) =
        (&arguments.file, &arguments.test_suite, arguments.version)
    else {
        // BenchExec calls the tool TestCov whatever it is, and copies this line into its results.
        let _ = writeln!(io::stdout(), "{} (suitecov)", env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    };

    exit::end_on_panic(1);
    sandbox::keep_child_statuses();
    let context = Context::default().with_stop(Stop::on_signals().unwrap_or_default());
    idle_flags::examine_testcov(&command, &matches, &context);
    let Ok(conclusion) = arguments.request(program, suite).run(&context) else {
        return ExitCode::FAILURE;
    };

    let _ = io::stdout().write_all(conclusion.result_block.as_bytes());
    if conclusion.is_success {
        ExitCode::SUCCESS
    } else {
        if let Some(advice) = ulimits::advice() {
            terminal::note(&advice);
        }
        ExitCode::FAILURE
    }
}

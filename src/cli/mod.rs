//! The command line. Each command parses its arguments, makes one library call, and prints.

mod arguments;
mod batch;
mod check;
mod choice;
mod cond;
mod doctor;
mod evaluate;
mod exit;
mod generate;
mod goals;
mod help;
mod idle_flags;
mod lint;
mod mutate;
mod present;
mod prioritize;
mod reduce;
mod replay;
mod run;
mod saved;
mod serve;
mod summary;
mod terminal;
pub mod testcov;
mod witness;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use model::context::Context;
use model::error::Result;
use model::report::json;
use model::stop::Stop;
use model::support::ulimits;
use sandbox::process::tool;

use exit::Exit;

/// Validates Test-Comp test suites: replays each test against a C program in a sandbox, and
/// reports the coverage or whether the error function is reached.
#[derive(Parser)]
#[command(name = "suitecov", version, propagate_version = true, args_override_self = true, max_term_width = 100, after_help = EXIT_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Show each command that is run, each decision of the build cache and each start of a sandbox
    #[arg(long, short, global = true, display_order = 100)]
    verbose: bool,
}

const EXIT_HELP: &str = "Exit status: 0 measured, or error hit; 1 error not hit, or a check failed; \
    2 bad input or usage; 3 the tool failed.";

#[derive(Subcommand)]
enum Command {
    /// Measure a suite's coverage, or whether it reaches the error
    Run(run::RunArgs),
    /// Write the few tests of a suite that cover as much as all do
    Reduce(reduce::ReduceArgs),
    /// List a program's goals
    Goals(goals::GoalsArgs),
    /// Find what in a suite would cost points, here or with TestCov
    Lint(lint::LintArgs),
    /// Run one test, and show its output, the inputs it reads and the goals it reaches
    Replay(replay::ReplayArgs),
    /// Answer a running generator: one line of JSON in, one out, for each test
    Serve(serve::ServeArgs),
    /// Show what was gained and lost between two saved reports, or two batches
    Diff(saved::DiffArgs),
    /// Render a saved report in other formats, without running anything
    Report(saved::RenderArgs),
    /// Validate many generators' suites on many tasks, and rank the generators
    Batch(batch::BatchArgs),
    /// Join the shards of a batch
    Merge(batch::MergeArgs),
    /// Check that a repository's tasks are consistent, build, and keep their coverage
    Check(check::CheckArgs),
    /// Search for tests that cover the open goals
    Generate(generate::GenerateArgs),
    /// Conditional testing: cut a program down to its open goals, and combine testers
    #[command(subcommand)]
    Cond(cond::CondCommand),
    /// Turn a verifier's violation witness into a test
    Witness(witness::WitnessArgs),
    /// Measure which small faults in the program a suite would notice
    Mutate(mutate::MutateArgs),
    /// Order a suite's tests so that faults show early
    Prioritize(prioritize::PrioritizeArgs),
    /// Compare strategies for ordering tests
    Evaluate(evaluate::EvaluateArgs),
    /// Check the compilers, 32-bit support and the sandbox
    Doctor(doctor::DoctorArgs),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

impl Command {
    fn execute(&self, context: &Context) -> Result<Exit> {
        match self {
            Command::Run(command) => command.execute(context),
            Command::Reduce(command) => command.execute(context),
            Command::Goals(command) => command.execute(context),
            Command::Lint(command) => command.execute(context),
            Command::Replay(command) => command.execute(context),
            Command::Serve(command) => command.execute(context),
            Command::Diff(command) => command.execute(context),
            Command::Report(command) => command.execute(context),
            Command::Batch(command) => command.execute(context),
            Command::Merge(command) => command.execute(context),
            Command::Check(command) => command.execute(context),
            Command::Generate(command) => command.execute(context),
            Command::Cond(command) => command.execute(context),
            Command::Witness(command) => command.execute(context),
            Command::Mutate(command) => command.execute(context),
            Command::Prioritize(command) => command.execute(context),
            Command::Evaluate(command) => command.execute(context),
            Command::Doctor(command) => command.execute(context),
            Command::Completions { shell } => {
                terminal::print(|out| help::completions(parser(), *shell, out))?;
                Ok(Exit::Success)
            }
            Command::Man => {
                terminal::print(|out| help::manual(parser(), out))?;
                Ok(Exit::Success)
            }
        }
    }
}

fn parser() -> clap::Command {
    idle_flags::hidden(help::with_backend_help(Arguments::command()))
}

pub fn main() -> ExitCode {
    terminal::set_up();
    let matches = help::grouped(parser())
        .try_get_matches_from(arguments::command_line())
        .unwrap_or_else(|error| help::with_advice(error).exit());
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if arguments.verbose {
        terminal::show_log();
    }

    exit::end_on_panic(Exit::ToolFailed as i32);
    sandbox::keep_child_statuses();
    tool::IS_THE_COMMAND.store(true, std::sync::atomic::Ordering::Relaxed);
    let stop = Stop::on_signals().unwrap_or_default();
    let context = Context::new(Arc::new(terminal::Terminal)).with_stop(stop.clone());
    let examined = idle_flags::examine(&parser(), &matches, &context);
    let executed = examined.and_then(|()| arguments.command.execute(&context));
    let exit = executed.unwrap_or_else(|error| {
        terminal::error(&error.to_string());
        if std::env::args_os().any(|argument| argument == "--json") {
            let _ = terminal::print(|out| {
                json::write_line(&json::failure(&error, &context.warnings()), out)
            });
        }
        Exit::of(&error)
    });

    if let Some(advice) = ulimits::advice().filter(|_| exit == Exit::ToolFailed) {
        terminal::note(&advice);
    }

    terminal::clear_progress();
    ExitCode::from(stop.signal().map_or(exit as u8, |signal| 128 + signal))
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap};

    use clap::{Command, CommandFactory};

    use super::Arguments;
    use super::help::{GROUPS, all_commands};

    #[test]
    fn every_command_is_in_a_group() {
        let root = Arguments::command();
        let grouped: BTreeSet<&str> = GROUPS
            .iter()
            .flat_map(|(_, names)| names.iter().copied())
            .collect();
        assert_eq!(
            root.get_subcommands()
                .map(Command::get_name)
                .collect::<BTreeSet<_>>(),
            grouped
        );
        root.debug_assert();
    }

    #[test]
    fn each_rule_on_idle_flags_names_flags_of_its_command() {
        assert_eq!(
            super::idle_flags::unknown_flags(&Arguments::command()),
            [""; 0]
        );
    }

    #[test]
    fn a_flag_has_the_same_short_form_everywhere() {
        let (root, mut shorts) = (Arguments::command(), HashMap::new());
        let commands = all_commands(&root);
        for flag in commands
            .flat_map(Command::get_arguments)
            .filter(|flag| flag.get_long().is_some())
        {
            assert_eq!(
                *shorts.entry(flag.get_long()).or_insert(flag.get_short()),
                flag.get_short(),
                "{flag}"
            );
        }
    }
}

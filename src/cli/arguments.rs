//! Flags that several commands share.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use model::backend::Backend;
use model::context::Context;
use model::coverage::{Rules, Scoring};
use model::error::Result;
use model::isolation::Isolation;
use model::suite::Suite;
use model::support::text;
use model::task::{DataModel, Task, property};
use sandbox::process::tool;

use super::choice::choice;
use crate::engine::Options;
use crate::prove;

/// The process's arguments. `-32` and `-64` become the long flags that the parser can express.
pub fn command_line() -> Vec<OsString> {
    let (mut operands_only, mut follows_inputs) = (false, false);
    let translate = |argument: OsString| {
        operands_only |= argument == "--";
        let is_value = std::mem::replace(&mut follows_inputs, argument == "--inputs");
        match argument.to_str() {
            Some(model @ ("-32" | "-64")) if !operands_only && !is_value => {
                format!("-{model}").into()
            }
            _ => argument,
        }
    };

    std::env::args_os().map(translate).collect()
}

/// The process's command as a shell would take it.
pub fn shell_command() -> String {
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let words = Vec::from_iter(words);
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

#[derive(Args, Clone)]
pub struct ModelArgs {
    /// Or -32: build for ILP32
    #[arg(long = "32", conflicts_with = "lp64")]
    ilp32: bool,
    /// Or -64: build for LP64
    #[arg(long = "64")]
    lp64: bool,
}

impl ModelArgs {
    pub fn get(&self) -> Option<DataModel> {
        if self.ilp32 {
            Some(DataModel::Ilp32)
        } else if self.lp64 {
            Some(DataModel::Lp64)
        } else {
            None
        }
    }
}

#[derive(Args, Clone)]
pub struct TaskArgs {
    /// A C file (.c or .i) or a task definition (.yml)
    #[arg(value_name = "PROGRAM")]
    program: PathBuf,
    #[command(flatten)]
    model: ModelArgs,
}

impl TaskArgs {
    pub fn load(&self) -> Result<Task> {
        Task::load(&self.program, self.model.get())
    }

    /// The path, if it is that of a `.set` file.
    pub fn list_of_tasks(&self) -> Option<&Path> {
        Some(self.program.as_path()).filter(|path| path.extension() == Some("set".as_ref()))
    }
}

#[derive(Args, Clone)]
pub struct SuiteArg {
    /// The test suite: a zip file, a folder or a single test file
    #[arg(long, alias = "test-suite", value_name = "SUITE")]
    pub suite: PathBuf,
}

impl SuiteArg {
    pub fn open(&self) -> Result<Suite> {
        Suite::open(&self.suite)
    }
}

#[derive(Args, Clone)]
pub struct SeedArg {
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
}

#[derive(Args, Clone)]
pub struct CompilerArgs {
    /// The gcc to use [default: the first on PATH]
    #[arg(long, value_name = "PATH", env = "SUITECOV_GCC", hide_env_values = true, value_parser = parse_compiler)]
    gcc: Option<Pin>,
    /// The clang to use [default: the first on PATH]
    #[arg(long, value_name = "PATH", env = "SUITECOV_CLANG", hide_env_values = true, value_parser = parse_compiler)]
    clang: Option<Pin>,
    /// A further folder of headers, which the compilers may read; may be repeated
    #[arg(short = 'I', value_name = "DIR", value_parser = parse_folder)]
    include_folders: Vec<PathBuf>,
    /// A macro for the program; may be repeated
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_define)]
    defines: Vec<String>,
    /// Fail where this machine cannot keep the compilers from reading other files than the task's
    #[arg(long)]
    confine_build: bool,
}

/// The absolute path of a compiler. An empty value pins none.
#[derive(Clone)]
struct Pin(Option<PathBuf>);

fn parse_compiler(text: &str) -> Result<Pin, String> {
    let path = tool::find(text.as_ref()).into_iter().next();
    if path.is_none() && !text.is_empty() {
        return Err("there is no such program".to_owned());
    }
    Ok(Pin(path))
}

fn parse_folder(text: &str) -> Result<PathBuf, &'static str> {
    let folder = Some(PathBuf::from(text)).filter(|folder| folder.is_dir());
    folder.ok_or("there is no such folder")
}

fn parse_define(text: &str) -> Result<String, &'static str> {
    let define = crate::build::is_define(text).then(|| text.to_owned());
    define.ok_or("expected the name of a macro, or NAME=VALUE on one line")
}

impl CompilerArgs {
    pub fn apply(&self, options: Options) -> Options {
        Options {
            gcc: self.gcc.clone().and_then(|pin| pin.0),
            clang: self.clang.clone().and_then(|pin| pin.0),
            include_folders: self.include_folders.clone(),
            defines: self.defines.clone(),
            confine_build: self.confine_build,
            ..options
        }
    }
}

#[derive(Args, Clone)]
pub struct AttainableArgs {
    /// Prove goals unreachable, with Frama-C if it is installed. No score changes
    #[arg(long)]
    attainable: bool,
    /// Wall seconds for Frama-C on one program [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, requires = "attainable")]
    proof_time: Option<Duration>,
}

impl AttainableArgs {
    pub fn apply(&self, options: Options) -> Options {
        let time = self.proof_time.unwrap_or(prove::DEFAULT_TIME);
        Options {
            attainable: self.attainable.then_some(time),
            ..options
        }
    }
}

#[derive(Args, Clone)]
pub struct BuildArgs {
    /// branches, error, conditions, statements, or a property file (.prp)
    #[arg(long, alias = "spec", default_value = "branches")]
    goal: Vec<PathBuf>,
    /// The backends to use, separated by commas [default: all that are installed]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choice::<Backend>())]
    backend: Vec<Backend>,
    /// Neither read nor write the build cache
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    compilers: CompilerArgs,
}

impl BuildArgs {
    /// Each `--goal`, or the default.
    pub fn goals(&self) -> &[PathBuf] {
        &self.goal
    }

    /// The goal of a command that takes one.
    pub fn goal(&self) -> &Path {
        property::last_of(&self.goal)
    }

    pub fn options(&self, context: &Context) -> Result<Options> {
        self.with_goal(self.apart_from_goal(), context)
    }

    fn with_goal(&self, options: Options, context: &Context) -> Result<Options> {
        context.emit_all(property::surplus_warning(&self.goal));

        Ok(Options {
            criterion: property::from_argument(self.goal())?,
            goal_file: (!property::is_name(self.goal())).then(|| self.goal().to_owned()),
            ..options
        })
    }

    fn apart_from_goal(&self) -> Options {
        self.compilers.apply(Options {
            backends: self.backend.clone(),
            cache: !self.no_cache,
            ..Options::default()
        })
    }
}

#[derive(Args, Clone)]
pub struct SandboxArgs {
    /// The stack of a test's main thread
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_stack)]
    stack: u64,
    /// The strongest isolation to try
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "namespaces",
        hide_possible_values = true, value_parser = choice::<Isolation>())]
    isolation: Isolation,
    /// Fail rather than run tests without every guarantee, or below =LEVEL (namespaces, landlock, seccomp, none)
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "landlock", hide_possible_values = true, value_parser = choice::<Isolation>())]
    require_isolation: Option<Isolation>,
}

fn parse_stack(text: &str) -> Result<u64, String> {
    let bytes = text::parse_size(text)?;
    if bytes < 256 << 10 {
        return Err("a program needs at least 256KiB".to_owned());
    }
    Ok(bytes)
}

impl SandboxArgs {
    pub fn apply(&self, options: Options) -> Options {
        let mut limits = options.limits;
        limits.stack_bytes = self.stack;

        Options {
            limits,
            isolation: self.isolation,
            required_isolation: self.require_isolation.unwrap_or(Isolation::None),
            ..options
        }
    }
}

/// The flags for building and replaying.
#[derive(Args, Clone)]
pub struct EngineArgs {
    #[command(flatten)]
    pub build: BuildArgs,
    /// Use a competition's scoring and limits, unless other flags set them, and warn of a missing backend
    #[arg(long, value_parser = choice::<Rules>())]
    rules: Option<Rules>,
    /// Which tests count [default: reached]
    #[arg(long, value_name = "RULE", value_parser = choice::<Scoring>())]
    scoring: Option<Scoring>,
    /// CPU seconds for one test [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, help_heading = LIMITS)]
    timeout: Option<Duration>,
    /// Resident memory for one test, and for all that run at once [default: 2GB]
    #[arg(long, value_name = "SIZE", value_parser = text::parse_size, help_heading = LIMITS)]
    memlimit: Option<u64>,
    /// Wall seconds for building and replaying one suite
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, help_heading = LIMITS)]
    budget: Option<Duration>,
    /// How much to run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = text::parse_count, help_heading = LIMITS)]
    jobs: Option<NonZero<usize>>,
    #[command(flatten, next_help_heading = LIMITS)]
    sandbox: SandboxArgs,
}

const LIMITS: &str = "Limits and sandbox";

impl EngineArgs {
    pub fn options(&self, context: &Context) -> Result<Options> {
        self.over(&Options::default(), context)
    }

    /// The options that the flags ask for. The scoring and the limits of `defaults` hold where
    /// neither a flag nor `--rules` sets them.
    pub fn over(&self, defaults: &Options, context: &Context) -> Result<Options> {
        self.build
            .with_goal(self.apart_from_goal(defaults), context)
    }

    /// The same for a command that reads its goals itself.
    pub fn apart_from_goal(&self, defaults: &Options) -> Options {
        let defaults = self.rules.map_or_else(|| defaults.clone(), Options::under);
        let mut limits = defaults.limits;
        limits.time = self.timeout.or(limits.time);
        limits.memory_bytes = self.memlimit.unwrap_or(limits.memory_bytes);

        let options = Options {
            scoring: self.scoring.unwrap_or(defaults.scoring),
            limits,
            budget: self.budget.or(defaults.budget),
            jobs: self.jobs,
            rules: defaults.rules,
            ..self.build.apart_from_goal()
        };
        self.sandbox.apply(options)
    }
}

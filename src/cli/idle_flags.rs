//! The flags that would have no effect. Commands share groups of flags, and not each uses all of a group.
//!
//! A flag that a command never uses is refused, and left out of its help. One that only the other
//! arguments leave idle gets a warning, as a script may pass the same flags to many calls.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};

use super::help::WITH_ONE_BACKEND;

/// Long flags without their dashes, separated by spaces.
type Flags = &'static str;
type Condition = fn(&Given) -> bool;

const COMPILER: Flags = "gcc clang I D confine-build";
const BUILD: Flags = "backend no-cache";
const SANDBOX: Flags = "timeout memlimit stack isolation require-isolation";
const REPLAY: Flags = "rules budget jobs";

/// Each command, the flags that it never uses, and why.
#[rustfmt::skip]
const NEVER_USED: [(&str, Flags, &str); 5] = [
    ("check", "goal", "it checks the properties that each task has"),
    ("check", "budget", "a suite that was cut short would seem to have lost coverage; see --timeout and --search"),
    ("lint", "scoring", "it names the losses under both rules"),
    ("prioritize", "scoring", "a strategy sees every goal that a test reaches"),
    ("evaluate", "scoring", "a strategy sees every goal that a test reaches"),
];

/// Flags that some other arguments of a command leave without effect.
struct Idle {
    command: &'static str,
    flags: &'static [Flags],
    is_so: Condition,
    when: &'static str,
}

const IDLE: [Idle; 8] = [
    Idle {
        command: "lint",
        flags: &["32 64 goal", COMPILER, BUILD, SANDBOX, REPLAY],
        is_so: |given| !given.matches.contains_id("program"),
        when: "without the program",
    },
    Idle {
        command: "replay",
        flags: &["timeout memlimit stack scoring rules"],
        is_so: |given| given.has("gdb"),
        when: "under gdb, where the test runs outside the sandbox",
    },
    Idle {
        command: "prioritize",
        flags: &[COMPILER, BUILD, SANDBOX, REPLAY],
        is_so: |given| given.has("matrix") || given.is_among("strategy", &["random", "diversity"]),
        when: "here, as no test is run",
    },
    Idle {
        command: "evaluate",
        flags: &["max-mutants"],
        is_so: |given| !given.is_among("faults", &["mutants"]),
        when: "without --faults mutants",
    },
    Idle {
        command: "report",
        flags: &["json"],
        is_so: |given| given.has("report") && !given.has("output"),
        when: "where --report prints another format",
    },
    Idle {
        command: "cond run",
        flags: &["testers"],
        is_so: |given| given.is_among("mode", &["rules"]),
        when: "under --mode rules, which chooses the testers",
    },
    Idle {
        command: "cond identity",
        flags: &["attainable proof-time"],
        is_so: |_| true,
        when: "on a program that stays as it is",
    },
    Idle {
        command: "doctor",
        flags: &[COMPILER],
        is_so: |given| given.has("unpack-script"),
        when: "on the script",
    },
];

/// `testcov` refuses no flag, as TestCov's command lines must keep working.
/// Each entry has some flags, what leaves them without effect, and that in words.
#[rustfmt::skip]
const IDLE_IN_TESTCOV: [(Flags, Condition, &str); 7] = [
    ("cov-tool", |_| true, "here, as coverage comes from probes"),
    ("prep-cgroup", |_| true, "here, as no cgroup is needed"),
    ("cpu-cores", |_| true, "here; --jobs says how many tests run at once"),
    ("no-cache", |_| true, "here, as no build cache is kept"),
    ("format", |given| given.is_among("compiler", &["all"]), "under --compiler all, which tries both"),
    ("reduction reduction-output", |given| given.has("fast") || given.has("use-gcov"), "under --fast or --use-gcov"),
    ("reduction-output", |given| given.is_among("reduction", &["none"]), "under --reduction NONE"),
];

/// A command, and the arguments that it was given.
struct Given<'a> {
    name: String,
    command: &'a Command,
    matches: &'a ArgMatches,
}

impl<'a> Given<'a> {
    fn new(root: &'a Command, matches: &'a ArgMatches) -> Self {
        let (mut names, mut command, mut matches) = (Vec::new(), root, matches);
        while let Some((name, inner)) = matches.subcommand()
            && let Some(own) = command.find_subcommand(name)
        {
            names.push(name);
            (command, matches) = (own, inner);
        }

        Given {
            name: names.join(" "),
            command,
            matches,
        }
    }

    /// Whether the command line has a flag. A default or a variable is not the user's word.
    fn has(&self, flag: &str) -> bool {
        let source = id_of(self.command, flag).and_then(|id| self.matches.value_source(id));
        source == Some(ValueSource::CommandLine)
    }

    fn values(&self, flag: &str) -> Vec<String> {
        let values = id_of(self.command, flag).and_then(|id| self.matches.get_raw(id));
        let values = values.into_iter().flatten();
        values
            .map(|value| value.to_string_lossy().into_owned())
            .collect()
    }

    fn is_among(&self, flag: &str, names: &[&str]) -> bool {
        let is_named = |value: &String| names.iter().any(|name| name.eq_ignore_ascii_case(value));
        self.values(flag).iter().any(is_named)
    }

    /// Warns that those of some flags which it has are without effect, and says `when`.
    fn warn_of(&self, flags: &[Flags], when: &str, context: &Context) {
        let flags = flags.iter().flat_map(|flags| flags.split(' '));
        for flag in flags.filter(|flag| self.has(flag)) {
            let dashes = if flag.len() > 2 { "--" } else { "-" };
            context.warn(Code::Usage, format!("{dashes}{flag} has no effect {when}"));
        }
    }
}

fn id_of<'a>(command: &'a Command, flag: &str) -> Option<&'a str> {
    let mut arguments = command.get_arguments();
    let found = arguments.find(|own| match own.get_long() {
        Some(long) => long == flag,
        None => own
            .get_short()
            .is_some_and(|short| short.to_string() == flag),
    });
    Some(found?.get_id().as_str())
}

/// Leaves the flags that a command never uses out of its help.
pub fn hidden(root: Command) -> Command {
    NEVER_USED.into_iter().fold(root, |root, (name, flag, _)| {
        root.mut_subcommand(name, |command| command.mut_arg(flag, |own| own.hide(true)))
    })
}

/// Refuses the flags that the command never uses, and warns of those that are idle here.
pub fn examine(root: &Command, matches: &ArgMatches, context: &Context) -> Result<()> {
    let given = Given::new(root, matches);
    let name = &given.name;

    for (command, flag, reason) in NEVER_USED {
        if command == name && given.has(flag) {
            return Err(Error::usage(format!("{name} takes no --{flag}: {reason}")));
        }
    }

    for idle in IDLE
        .iter()
        .filter(|own| own.command == name && (own.is_so)(&given))
    {
        given.warn_of(idle.flags, idle.when, context);
    }

    // A server says this itself.
    if let [first, _, ..] = &given.values("backend")[..]
        && name != "serve"
        && WITH_ONE_BACKEND.contains(&name.as_str())
    {
        context.warn(
            Code::Usage,
            format!("{name} takes one backend, and uses {first}"),
        );
    }
    Ok(())
}

/// Warns of the flags of `testcov` that are idle.
pub fn examine_testcov(command: &Command, matches: &ArgMatches, context: &Context) {
    let given = Given::new(command, matches);
    for (flags, is_so, when) in IDLE_IN_TESTCOV {
        if is_so(&given) {
            given.warn_of(&[flags], when, context);
        }
    }
}

/// The flags that a rule names and its command does not have.
#[cfg(test)]
pub fn unknown_flags(root: &Command) -> Vec<String> {
    let never = NEVER_USED
        .iter()
        .map(|(command, flag, _)| (*command, *flag));
    let idle = IDLE
        .iter()
        .flat_map(|own| own.flags.iter().map(|flags| (own.command, *flags)));

    let mut unknown = Vec::new();
    for (name, flags) in never.chain(idle) {
        let command = name
            .split(' ')
            .try_fold(root, Command::find_subcommand)
            .unwrap();
        let missing = flags
            .split(' ')
            .filter(|flag| id_of(command, flag).is_none());
        unknown.extend(missing.map(|flag| format!("{name} --{flag}")));
    }
    unknown
}

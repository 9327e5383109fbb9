//! Tries each part of the machine for real, and says how to mend what fails.

pub mod packages;

use std::sync::Arc;

use model::backend::Backend;
use model::context::Context;
use model::error::{Error, Result};
use model::isolation::Isolation;
use model::suite::Inputs;
use model::task::{DataModel, Task};
use sandbox::Supervision;
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::build::cache::Cache;
use crate::build::{Build, Purpose};
use crate::commands::cond;
use crate::engine::{BuiltTask, Machine, Options};
use crate::passes::sanitizers::{Fault, FaultKind};
use crate::passes::trace;
use crate::prove;
use crate::replay::Mode;
use instrument::Analyser;
use packages::{Instruction, Need};

/// The program that is tried. It includes headers, as the 32-bit ones are a package of their own.
const PROGRAM: &str = r#"#include <errno.h>
#include <stdio.h>
int __VERIFIER_nondet_int(void);
int main(void) { int next = __VERIFIER_nondet_int() + 1; if (next == 8) puts("seven"); return 0; }
"#;

/// Checks the compilers, the sandbox, the prover and the cache.
#[derive(bon::Builder)]
pub struct Doctor {
    #[builder(default)]
    options: Options,
}

/// What is known of the machine.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Every essential check has passed.
    pub ok: bool,
    /// The level at which tests run, if any can.
    pub isolation: Option<Isolation>,
    /// Each part that was tried.
    pub checks: Vec<MachineCheck>,
    /// How to install what the failed checks lack.
    pub install: Vec<Instruction>,
}

/// One part of the machine.
#[derive(Serialize)]
pub struct MachineCheck {
    pub name: String,
    pub ok: bool,
    /// Without this part, some ordinary use fails or is unsafe.
    pub essential: bool,
    /// What was found, or what is wrong.
    pub detail: String,
    /// What a package could supply if the check has failed.
    #[serde(skip)]
    need: Option<Need>,
}

impl MachineCheck {
    fn optional(name: impl Into<String>, found: Result<String, String>) -> MachineCheck {
        MachineCheck {
            name: name.into(),
            ok: found.is_ok(),
            essential: false,
            detail: found.unwrap_or_else(|fault| fault),
            need: None,
        }
    }

    fn needing(self, need: Option<Need>) -> MachineCheck {
        MachineCheck { need, ..self }
    }

    fn essential(name: impl Into<String>, found: Result<String, String>) -> MachineCheck {
        MachineCheck {
            essential: true,
            ..MachineCheck::optional(name, found)
        }
    }
}

impl Outcome for Diagnosis {
    fn is_negative(&self) -> bool {
        !self.ok
    }
}

impl Request for Doctor {
    type Outcome = Diagnosis;

    fn run(mut self, context: &Context) -> Result<Diagnosis> {
        self.options.cache = false;
        let (machine, options) = (&Machine::new(&self.options), &self.options);
        let bench = &Bench {
            machine,
            options,
            context,
        };

        let mut checks = compiler_checks(bench);
        checks.extend(sandbox_checks(bench));
        checks.extend(tool_checks(bench));
        checks.push(cache_check());
        context.stop.check()?;

        let failed = checks.iter().filter(|check| !check.ok);
        let needs: Vec<Need> = failed.filter_map(|check| check.need).collect();
        Ok(Diagnosis {
            install: packages::instructions(&needs),
            ok: checks.iter().all(|check| check.ok || !check.essential),
            isolation: machine.isolator.found().map(|found| found.level),
            checks,
        })
    }
}

/// The machine on which small programs are tried.
struct Bench<'a> {
    machine: &'a Arc<Machine>,
    options: &'a Options,
    context: &'a Context,
}

impl Bench<'_> {
    /// Builds a program with a backend, or else with the first that is installed.
    fn build(&self, source: &str, backend: Option<Backend>, model: DataModel) -> BuiltTask {
        let backends = Vec::from_iter(backend);
        let options = Options {
            backends,
            ..self.options.clone()
        }
        .with_one_backend();
        let task = Task::from_source("doctor.c", source, Some(model));
        self.machine.build(task, &options, &self.context.quiet())
    }
}

fn compiler_checks(bench: &Bench) -> Vec<MachineCheck> {
    let toolchain = &bench.machine.toolchain;
    let is_missing = |backend| toolchain.is_missing(backend);
    let has_only_clang = is_missing(Backend::Gcc) && !is_missing(Backend::Clang);
    let (main, sanitizers) = match has_only_clang {
        true => (Backend::Clang, Need::ClangSanitizers),
        false => (Backend::Gcc, Need::GccSanitizers),
    };

    // No package mends a compiler that the user has pinned.
    let unless_pinned = |backend, need| (!toolchain.compiler(backend).is_pinned()).then_some(need);

    let mut checks = Vec::new();
    for backend in [Backend::Gcc, Backend::Clang] {
        for model in [DataModel::Lp64, DataModel::Ilp32] {
            let name = format!("{backend}, {}-bit", model.bits());
            let found = try_backend(bench, backend, model, Purpose::Coverage).map_err(first_line);
            let need = match (model, backend) {
                // A missing clang fails in both models, whatever libraries there are.
                (_, Backend::Clang) if is_missing(backend) => Need::Clang,
                (DataModel::Ilp32, _) => Need::Libraries32,
                (_, Backend::Gcc) => Need::Gcc,
                _ => Need::Clang,
            };

            checks.push(MachineCheck {
                essential: backend == main,
                ..MachineCheck::optional(name, found).needing(unless_pinned(backend, need))
            });
        }
    }

    let check = |name: &str, backend, purpose| {
        let tried = try_backend(bench, backend, DataModel::Lp64, purpose);
        MachineCheck::optional(name, tried.map(|_| "works".to_owned()).map_err(first_line))
    };
    checks.extend([
        check("clang-format", main.formatted(), Purpose::Coverage).needing(Some(Need::ClangFormat)),
        check("sanitizers", main, Purpose::Sanitizers).needing(unless_pinned(main, sanitizers)),
    ]);
    checks
}

fn first_line(error: Error) -> String {
    let message = error.to_string();
    let line = message.lines().next().unwrap_or("");
    line.trim_end_matches(':').to_owned()
}

/// Builds and runs a program, and returns the compiler's name for itself.
fn try_backend(
    bench: &Bench,
    backend: Backend,
    model: DataModel,
    purpose: Purpose,
) -> Result<String> {
    let built = bench.build(PROGRAM, Some(backend), model);
    let build = built.first()?;
    if purpose == Purpose::Sanitizers {
        try_sanitizers(&built, &built.rebuild(build, purpose)?)?;
    }

    let observation = trace::observe(&built, build, &Inputs::from_iter(["7"]))?;
    if observation.output != b"seven\n" {
        let ending = observation.ending.words();
        return Err(Error::Tool(format!(
            "a simple program ended with {ending} and the wrong output"
        )));
    }
    Ok(build.executable.facts.compiler.clone())
}

/// Has the sanitizers find the overflow that the greatest `int` causes in the program.
fn try_sanitizers(built: &BuiltTask, build: &Build) -> Result<()> {
    let inputs = Inputs::from_iter(["2147483647"]);
    let observation = built
        .session(&[build], Mode::CAPTURED)
        .observe_one(&inputs)?;

    match Fault::of(&observation) {
        Some(fault) if fault.kind == FaultKind::Overflow => Ok(()),
        _ => Err(Error::Tool(format!(
            "a program with an overflow ended with {} and no report of it",
            observation.ending.words()
        ))),
    }
}

/// The checks of the provers and the testers, which only some commands need.
fn tool_checks(bench: &Bench) -> [MachineCheck; 3] {
    let proves = "proves goals unreachable for --attainable";
    let eva = try_prover(bench, Analyser::Eva).map(|()| proves.to_owned());
    let cbmc = try_prover(bench, Analyser::Cbmc)
        .map(|()| format!("is a tester of `cond run`, and {proves}"));
    let afl = cond::find_afl().map(|()| "is a tester of `cond run`".to_owned());

    [
        MachineCheck::optional("frama-c", eva).needing(Some(Need::FramaC)),
        MachineCheck::optional("cbmc", cbmc).needing(Some(Need::Cbmc)),
        MachineCheck::optional("afl++", afl.map_err(first_line)).needing(Some(Need::Afl)),
    ]
}

/// Has an analyser prove a goal unreachable.
fn try_prover(bench: &Bench, analyser: Analyser) -> Result<(), String> {
    let source = "int main(void) { int one = 1; if (one > 1) return 1; return 0; }\n";
    let built = bench.build(source, None, DataModel::Lp64);
    let prove =
        |build| prove::prove_with(&built.builder(), build, &[analyser], prove::DEFAULT_TIME);
    let proofs = built.first().and_then(prove).map_err(first_line)?;

    match (proofs.unreachable.len(), proofs.note) {
        (1, None) => Ok(()),
        (_, note) => Err(note.unwrap_or_else(|| "gives a wrong result".to_owned())),
    }
}

/// What the sandboxes of the compiler checks have shown.
fn sandbox_checks(bench: &Bench) -> Vec<MachineCheck> {
    let Some(found) = bench.machine.isolator.found() else {
        let fault = "unknown, since no program could be run".to_owned();
        return vec![MachineCheck::essential("isolation", Err(fault))];
    };

    let level = found.level;
    let isolation = match level.lacks() {
        None => Ok(format!("{level}, with every guarantee")),
        Some(lack) => Err(format!("{level}: {lack}")),
    };
    let mut checks = vec![MachineCheck::essential("isolation", isolation)];

    for (level, cause) in &found.refused {
        let cause = cause.lines().next().unwrap_or("");
        let fault = format!("{cause}; it {}", requirements(*level));
        checks.push(MachineCheck::optional(level.to_string(), Err(fault)));
    }

    if found.supervision == Supervision::FilterAlone {
        let fault = "none, so refused calls are not named; \
                     in WSL 2, `networkingMode=nat` in `.wslconfig` may free it";
        checks.push(MachineCheck::optional(
            "seccomp listener",
            Err(fault.to_owned()),
        ));
    }

    let addresses = if found.fixed_addresses {
        Ok("the same in every run".to_owned())
    } else {
        Err("randomisation cannot be turned off; \
             in Docker, `--security-opt seccomp=unconfined` allows it"
            .to_owned())
    };
    checks.push(MachineCheck::optional("addresses", addresses));
    checks
}

fn requirements(level: Isolation) -> &'static str {
    match level {
        Isolation::Namespaces => {
            "needs Linux 5.12 and user namespaces: \
             on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
             in Docker, `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
        }
        Isolation::Landlock => {
            "needs Linux 5.13 with `landlock` in its `lsm=` list, and Docker 23 or later"
        }
        _ => "needs a kernel with seccomp filters",
    }
}

fn cache_check() -> MachineCheck {
    let describe = |cache: Cache| {
        format!(
            "{}, up to {} MiB",
            cache.folder.display(),
            cache.limit >> 20
        )
    };
    let advice = "none; set HOME or SUITECOV_CACHE_DIR".to_owned();
    MachineCheck::optional("build cache", Cache::of_user().map(describe).ok_or(advice))
}

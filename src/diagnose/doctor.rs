//! Tries each part of the machine for real, and says how to mend what fails.

use serde::Serialize;

use super::packages::{self, Instruction, Need};
use super::sanitizers::{Fault, FaultKind};
use super::trace;
use crate::attainable;
use crate::build::cache::Cache;
use crate::build::{Backend, Build, Purpose};
use crate::engine::{Engine, Options};
use crate::replay::Mode;
use crate::sandbox::{Isolation, Supervision};
use crate::suite::Inputs;
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::task::{DataModel, Task};

/// The program that is tried. It includes headers, as the 32-bit ones are a package of their own.
const PROGRAM: &str = r#"#include <errno.h>
#include <stdio.h>
int __VERIFIER_nondet_int(void);
int main(void) { int next = __VERIFIER_nondet_int() + 1; if (next == 8) puts("seven"); return 0; }
"#;

/// What is known of the machine.
pub struct Diagnosis {
    /// Every essential check has passed.
    pub ok: bool,
    pub isolation: Option<Isolation>,
    pub checks: Vec<Check>,
    /// How to install what the failed checks lack.
    pub install: Vec<Instruction>,
}

/// One part of the machine.
#[derive(Serialize)]
pub struct Check {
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

impl Check {
    fn optional(name: impl Into<String>, found: Result<String, String>) -> Check {
        Check {
            name: name.into(),
            ok: found.is_ok(),
            essential: false,
            detail: found.unwrap_or_else(|fault| fault),
            need: None,
        }
    }

    fn needing(self, need: Option<Need>) -> Check {
        Check { need, ..self }
    }

    fn essential(name: impl Into<String>, found: Result<String, String>) -> Check {
        Check {
            essential: true,
            ..Check::optional(name, found)
        }
    }
}

/// Checks the compilers, the sandbox, the prover and the cache.
pub fn examine(options: Options, stop: &Stop) -> Result<Diagnosis> {
    let engine = Engine::new(
        Options {
            cache: false,
            ..options
        },
        stop,
    );

    let mut checks = compiler_checks(&engine);
    checks.extend(sandbox_checks(&engine));
    checks.push(Check::optional("frama-c", try_prover(&engine)).needing(Some(Need::FramaC)));
    checks.push(cache_check());
    stop.check()?;

    let failed = checks.iter().filter(|check| !check.ok);
    let needs: Vec<Need> = failed.filter_map(|check| check.need).collect();
    Ok(Diagnosis {
        install: packages::instructions(&needs),
        ok: checks.iter().all(|check| check.ok || !check.essential),
        isolation: engine.isolator.found().map(|found| found.level),
        checks,
    })
}

fn compiler_checks(engine: &Engine) -> Vec<Check> {
    let is_missing = |backend| engine.toolchain.is_missing(backend);
    let has_only_clang = is_missing(Backend::Gcc) && !is_missing(Backend::Clang);
    let main = if has_only_clang {
        Backend::Clang
    } else {
        Backend::Gcc
    };

    // No package mends a compiler that the user has pinned.
    let unless_pinned = |backend: Backend, need| {
        let options = &engine.options;
        let pin = if backend.is_clang() {
            &options.clang
        } else {
            &options.gcc
        };
        pin.is_none().then_some(need)
    };

    let mut checks = Vec::new();
    for backend in [Backend::Gcc, Backend::Clang] {
        for model in [DataModel::Lp64, DataModel::Ilp32] {
            let name = format!("{backend}, {}-bit", model.bits());
            let found = try_backend(engine, backend, model, Purpose::Coverage).map_err(first_line);
            let need = match (model, backend) {
                // A missing clang fails in both models, whatever libraries there are.
                (_, Backend::Clang) if is_missing(backend) => Need::Clang,
                (DataModel::Ilp32, _) => Need::Libraries32,
                (_, Backend::Gcc) => Need::Gcc,
                _ => Need::Clang,
            };

            checks.push(Check {
                essential: backend == main,
                ..Check::optional(name, found).needing(unless_pinned(backend, need))
            });
        }
    }

    let sanitizers = if has_only_clang {
        Need::ClangSanitizers
    } else {
        Need::GccSanitizers
    };
    for (name, backend, purpose, need) in [
        (
            "clang-format",
            main.formatted(),
            Purpose::Coverage,
            Some(Need::ClangFormat),
        ),
        (
            "sanitizers",
            main,
            Purpose::Sanitizers,
            unless_pinned(main, sanitizers),
        ),
    ] {
        let tried = try_backend(engine, backend, DataModel::Lp64, purpose);
        let found = tried.map(|_| "works".to_owned()).map_err(first_line);
        checks.push(Check::optional(name, found).needing(need));
    }
    checks
}

fn first_line(error: Error) -> String {
    let message = error.to_string();
    let line = message.lines().next().unwrap_or("");
    line.trim_end_matches(':').to_owned()
}

/// Builds and runs a program, and returns the compiler's name for itself.
fn try_backend(
    engine: &Engine,
    backend: Backend,
    model: DataModel,
    purpose: Purpose,
) -> Result<String> {
    let mut engine = engine.clone();
    engine.options.backends = vec![backend];

    let task = Task::of_source("doctor.c".as_ref(), PROGRAM.into(), Some(model));
    let built = engine.build(task);
    let build = built.first()?;
    if purpose == Purpose::Sanitizers {
        try_sanitizers(&engine, &engine.rebuild(&built.task, build, purpose)?)?;
    }

    let observation = trace::observe(&engine, build, &Inputs::from_iter(["7"]))?;
    if observation.output != b"seven\n" {
        let ending = observation.ending.words();
        return Err(Error::Tool(format!(
            "a simple program ended with {ending} and the wrong output"
        )));
    }
    Ok(build.executable.facts.compiler.clone())
}

/// The level at which tests run on this machine, if any can.
pub fn available_isolation(engine: &Engine) -> Option<Isolation> {
    let backend = *engine.options.clone().with_one_backend().backends.first()?;
    let _ = try_backend(engine, backend, DataModel::Lp64, Purpose::Coverage);
    Some(engine.isolator.found()?.level)
}

/// Has the sanitizers find the overflow that the greatest `int` causes in the program.
fn try_sanitizers(engine: &Engine, build: &Build) -> Result<()> {
    let inputs = Inputs::from_iter(["2147483647"]);
    let observation = engine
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

/// Has Eva prove a goal unreachable.
fn try_prover(engine: &Engine) -> Result<String, String> {
    let mut engine = engine.clone();
    engine.options = engine.options.with_one_backend();

    let source = "int main(void) { int one = 1; if (one > 1) return 1; return 0; }\n";
    let task = Task::of_source("doctor.c".as_ref(), source.into(), Some(DataModel::Lp64));
    let built = engine.build(task);
    let prove = |build| attainable::prove(&engine, &built.task, build, attainable::DEFAULT_TIME);
    let proofs = built.first().and_then(prove).map_err(first_line)?;

    match (proofs.unreachable.len(), proofs.note) {
        (1, None) => Ok("proves goals unreachable for --attainable".to_owned()),
        (_, note) => Err(note.unwrap_or_else(|| "gives a wrong result".to_owned())),
    }
}

/// What the sandboxes of the compiler checks have shown.
fn sandbox_checks(engine: &Engine) -> Vec<Check> {
    let Some(found) = engine.isolator.found() else {
        let fault = "unknown, since no program could be run".to_owned();
        return vec![Check::essential("isolation", Err(fault))];
    };

    let level = found.level;
    let isolation = match level.lacks() {
        None => Ok(format!("{level}, with every guarantee")),
        Some(lack) => Err(format!("{level}: {lack}")),
    };
    let mut checks = vec![Check::essential("isolation", isolation)];

    for (level, cause) in &found.refused {
        let cause = cause.lines().next().unwrap_or("");
        let fault = format!("{cause}; it {}", requirements(*level));
        checks.push(Check::optional(level.to_string(), Err(fault)));
    }

    if found.supervision == Supervision::FilterAlone {
        let fault = "none, so refused calls are not named; \
                     in WSL 2, `networkingMode=nat` in `.wslconfig` may free it";
        checks.push(Check::optional("seccomp listener", Err(fault.to_owned())));
    }

    let addresses = if found.fixed_addresses {
        Ok("the same in every run".to_owned())
    } else {
        Err("randomisation cannot be turned off; \
             in Docker, `--security-opt seccomp=unconfined` allows it"
            .to_owned())
    };
    checks.push(Check::optional("addresses", addresses));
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

fn cache_check() -> Check {
    let found = match Cache::of_user() {
        Some(cache) => Ok(format!(
            "{}, up to {} MiB",
            cache.folder.display(),
            cache.limit >> 20
        )),
        None => Err("none; set HOME or SUITECOV_CACHE_DIR".to_owned()),
    };
    Check::optional("build cache", found)
}

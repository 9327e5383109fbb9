//! `suitecov doctor`: tries each part of the machine for real, and says how to mend what fails.

use clap::Args;
use console::style;
use serde::Serialize;
use serde_json::json;

use super::arguments::CompilerArgs;
use super::{Exit, terminal};
use crate::build::cache::Cache;
use crate::build::{Backend, Variant};
use crate::diagnose::trace;
use crate::engine::{Engine, Options};
use crate::report::SCHEMA;
use crate::sandbox::Isolation;
use crate::suite::Inputs;
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::{DataModel, Task};

/// It includes a header, as 32-bit headers are a package of their own.
const PROGRAM: &str = "#include <errno.h>\n#include <stdio.h>\nint __VERIFIER_nondet_int(void);\n\
    int main(void) { if (__VERIFIER_nondet_int() == 7) puts(\"seven\"); return 0; }\n";

#[derive(Args)]
pub struct Doctor {
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compilers: CompilerArgs,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    /// Without it, some ordinary use fails or is unsafe.
    essential: bool,
    detail: String,
}

fn check(name: impl Into<String>, essential: bool, outcome: Result<String>) -> Check {
    let ok = outcome.is_ok();
    let first_line = |error: Error| {
        error
            .to_string()
            .lines()
            .next()
            .unwrap_or("")
            .trim_end_matches(':')
            .to_owned()
    };
    Check {
        name: name.into(),
        ok,
        essential,
        detail: outcome.unwrap_or_else(first_line),
    }
}

/// Builds and runs a program, and returns the compiler's name for itself.
fn try_backend(
    engine: &Engine,
    backend: Backend,
    model: DataModel,
    variant: Variant,
) -> Result<String> {
    let task = Task::of_source("doctor.c".as_ref(), PROGRAM.into(), Some(model));
    let builder = engine.builder(&task);
    let build = builder
        .build_all(&[backend], false)
        .pop()
        .map_or(Err(Error::Stopped), |(_, build)| build)?;
    if variant != Variant::Plain {
        builder.rebuild(&build, variant)?;
    }
    let observation = trace::observe(engine, &build, &Inputs::from_iter(["7"]))?;
    if observation.output != b"seven\n" {
        return Err(Error::Tool(format!(
            "a simple program ended with {} and the wrong output",
            observation.ending.words()
        )));
    }
    Ok(build.executable.facts.compiler.clone())
}

fn remedy(level: Isolation) -> &'static str {
    match level {
        Isolation::Namespaces => {
            "needs Linux 5.12 and user namespaces: on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
             in Docker, `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`"
        }
        Isolation::Landlock => {
            "needs Linux 5.13 with `landlock` in its `lsm=` list, and Docker 23 or later"
        }
        _ => "needs Linux 5.5 with seccomp",
    }
}

fn sandbox_checks(engine: &Engine) -> Vec<Check> {
    let Some(found) = engine.isolator.found() else {
        return vec![check(
            "isolation",
            true,
            Err(Error::Tool(
                "unknown, since no program could be run".to_owned(),
            )),
        )];
    };
    let level = found.level;
    let isolation = level
        .lacks()
        .map_or(Ok(format!("{level}, with every guarantee")), |lack| {
            Err(Error::Tool(format!("{level}: {lack}")))
        });
    let mut checks = vec![check("isolation", true, isolation)];
    for (level, cause) in &found.refused {
        checks.push(check(
            level.to_string(),
            false,
            Err(Error::Tool(format!("{cause}; it {}", remedy(*level)))),
        ));
    }
    let random = "randomisation cannot be turned off; in Docker, `--security-opt seccomp=unconfined` allows it";
    checks.push(check(
        "addresses",
        false,
        if found.fixed_addresses {
            Ok("the same in every run".to_owned())
        } else {
            Err(Error::Tool(random.to_owned()))
        },
    ));
    checks
}

impl Doctor {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let engine = Engine::new(
            self.compilers.apply(Options {
                cache: false,
                ..Options::default()
            }),
            stop,
        );
        let main = if engine.toolchain.is_missing(Backend::Gcc)
            && !engine.toolchain.is_missing(Backend::Clang)
        {
            Backend::Clang
        } else {
            Backend::Gcc
        };
        let mut checks = Vec::new();
        for backend in [Backend::Gcc, Backend::Clang] {
            for model in [DataModel::Lp64, DataModel::Ilp32] {
                checks.push(check(
                    format!("{backend}, {}-bit", model.bits()),
                    backend == main,
                    try_backend(&engine, backend, model, Variant::Plain),
                ));
            }
        }
        let works = |backend, variant| {
            try_backend(&engine, backend, DataModel::Lp64, variant).map(|_| "works".to_owned())
        };
        checks.push(check(
            "clang-format",
            false,
            works(main.formatted(), Variant::Plain),
        ));
        checks.push(check("sanitizers", false, works(main, Variant::Sanitized)));
        checks.extend(sandbox_checks(&engine));
        let cache = Cache::of_user().map(|cache| {
            format!(
                "{}, up to {} MiB",
                cache.folder.display(),
                cache.limit >> 20
            )
        });
        checks.push(check(
            "build cache",
            false,
            cache.ok_or(Error::Tool(
                "none; set HOME or SUITECOV_CACHE_DIR".to_owned(),
            )),
        ));
        stop.check()?;

        let healthy = checks.iter().all(|check| check.ok || !check.essential);
        if self.json {
            let isolation = engine.isolator.found().map(|found| found.level);
            terminal::print_json(
                &json!({ "schema": SCHEMA, "ok": healthy, "isolation": isolation, "checks": checks }),
            )?;
        } else {
            terminal::print(|out| {
                checks.iter().try_for_each(|check| {
                    let mark = match (check.ok, check.essential) {
                        (true, _) => style("ok  ").green(),
                        (false, false) => style("note").yellow(),
                        (false, true) => style("FAIL").red(),
                    };
                    writeln!(
                        out,
                        "{mark}  {:<14} {}",
                        check.name,
                        text::one_line(&check.detail)
                    )
                })
            })?;
        }
        Ok(Exit::unless(!healthy))
    }
}

//! Builds a task for each backend: format, preprocess, insert probes, compile and link.

mod backend;
pub mod cache;
mod compiler;
pub mod diagnostics;
mod executable;
mod goals;
pub mod link;
mod object;
mod optimised;
mod probes;
mod readable;
mod toolchain;

use std::sync::{Arc, OnceLock};

use instrument::{Criterion, Detail, ProbeOptions, Probed, Program, Site, Source};

use crate::support::error::{Error, Result};
use crate::support::parallel::join;
use crate::support::stop::Stop;
use crate::task::Task;
pub use backend::Backend;
use cache::Cache;
use compiler::Compiler;

pub use executable::Executable;
use executable::Recipe;
pub use goals::Goals;
pub use probes::MapContents;
pub use toolchain::{Access, Toolchain};

/// A way of building that serves diagnosis. Scores come from [`Variant::Plain`] alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Plain,
    /// Reports each input call and each goal as it happens.
    Traced,
    /// Under AddressSanitizer and UndefinedBehaviorSanitizer.
    Sanitized,
    /// With a pattern in every uninitialised local variable.
    Poisoned,
    /// With zeros there.
    Zeroed,
}

impl Variant {
    fn flags(self) -> Vec<String> {
        let flags: &[&str] = match self {
            Variant::Plain | Variant::Traced => &[],
            Variant::Sanitized => &["-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
            Variant::Poisoned => &["-ftrivial-auto-var-init=pattern"],
            Variant::Zeroed => &["-ftrivial-auto-var-init=zero"],
        };
        flags.iter().map(|&flag| flag.to_owned()).collect()
    }
}

/// A task as one backend built it.
pub struct Build {
    pub backend: Backend,
    pub program: Arc<Program>,
    /// The program with its probes.
    pub text: Vec<u8>,
    pub executable: Executable,
    pub goals: Goals,
    /// The input calls, in a traced build.
    pub sites: Vec<Site>,
}

/// What became of a backend. Two that give the same tokens share one build.
pub type Outcome = (Backend, Result<Arc<Build>>);

/// Builds one task.
pub struct Builder<'a> {
    task: &'a Task,
    criterion: &'a Criterion,
    detail: Detail,
    toolchain: &'a Toolchain,
    cache: Option<&'a Cache>,
    stop: &'a Stop,
    source: Source,
    formatted: OnceLock<Result<Source>>,
}

impl<'a> Builder<'a> {
    pub fn new(
        task: &'a Task,
        criterion: &'a Criterion,
        detail: Detail,
        toolchain: &'a Toolchain,
        cache: Option<&'a Cache>,
        stop: &'a Stop,
    ) -> Self {
        let source = Source::new(&task.source, &task.file_name());
        Builder {
            task,
            criterion,
            detail,
            toolchain,
            cache,
            stop,
            source,
            formatted: OnceLock::new(),
        }
    }

    /// Builds for each backend, side by side if `parallel`. The outcomes are in the same order.
    pub fn build_all(&self, backends: &[Backend], parallel: bool) -> Vec<Outcome> {
        let has_twin =
            |backend: &Backend| backend.is_formatted() && backends.contains(&backend.plain());
        let layout_matters =
            backends.iter().any(|backend| backend.is_formatted()) && self.layout_matters();
        // A twin's program is needed to compare with before its build is done.
        let parsed: Vec<OnceLock<Result<Arc<Program>>>> =
            Backend::ALL.iter().map(|_| OnceLock::new()).collect();
        let parse = |backend: Backend| {
            parsed[backend as usize]
                .get_or_init(|| self.parse(backend, layout_matters))
                .clone()
        };
        let build = |backend: Backend| -> Option<Result<Arc<Build>>> {
            if let Some(missing) = self.toolchain.lacks(backend) {
                return Some(Err(missing));
            }
            let same_as_twin = |own: &Program| {
                *self.criterion != Criterion::Statements
                    && parse(backend.plain())
                        .is_ok_and(|twin| Source::same_tokens(own.text(), twin.text()))
            };
            if has_twin(&backend)
                && (!layout_matters || parse(backend).is_ok_and(|own| same_as_twin(&own)))
            {
                return None;
            }
            Some(
                parse(backend)
                    .and_then(|program| self.build(backend, program))
                    .map(Arc::new),
            )
        };
        let built: Vec<_> = std::thread::scope(|scope| {
            let others = backends.iter().skip(1).filter(|_| parallel);
            let threads: Vec<_> = others
                .map(|&backend| scope.spawn(move || build(backend)))
                .collect();
            let own: Vec<_> = backends[..backends.len() - threads.len()]
                .iter()
                .map(|&backend| build(backend))
                .collect();
            own.into_iter()
                .chain(threads.into_iter().map(join))
                .collect()
        });
        let twin = |backend: Backend| {
            backends
                .iter()
                .zip(&built)
                .find_map(|(other, build)| build.clone().filter(|_| *other == backend.plain()))
        };
        backends
            .iter()
            .zip(&built)
            .filter_map(|(&backend, build)| {
                Some((backend, build.clone().or_else(|| twin(backend))?))
            })
            .collect()
    }

    /// Builds the program of an earlier build in another way. Its goals keep their numbers.
    pub fn rebuild(&self, build: &Build, variant: Variant) -> Result<Build> {
        let (backend, program, goals) = (build.backend, build.program.clone(), build.goals.clone());
        let probed = self.probe(backend, &program, variant);
        let executable = self.compile_probed(backend, &program, &probed, variant)?;
        Ok(Build {
            backend,
            program,
            text: probed.text,
            executable,
            goals,
            sites: probed.sites,
        })
    }

    /// Builds another rewriting of the program of a build, with `slots` slots in its map.
    pub fn rewritten(
        &self,
        build: &Build,
        text: &[u8],
        slots: u32,
        guide_bytes: usize,
    ) -> Result<Executable> {
        self.compile(
            build.backend,
            &Recipe {
                program: &build.program,
                text,
                slots,
                criterion: self.criterion,
                extra_flags: &[],
                guide_bytes,
            },
        )
    }

    pub fn compiler(&self, backend: Backend) -> Result<Compiler<'a>> {
        Compiler::new(self.toolchain, backend, self.task, self.stop)
    }

    fn compile(&self, backend: Backend, recipe: &Recipe) -> Result<Executable> {
        let compiler = self.compiler(backend)?;
        executable::build(&compiler, recipe, &self.source.text(), self.cache)
    }

    /// A rewriting of the program of a build as a file for other tools. It includes its headers
    /// where that gives the same program, since one compiler may reject another's copy of them.
    pub fn as_source(&self, build: &Build, rewritten: &[u8]) -> Result<Vec<u8>> {
        if rewritten.trim_ascii_end() == build.program.text().trim_ascii_end() {
            return Ok(self.task.source.clone());
        }
        if !self.source.needs_preprocessor() {
            // The first line only names the file.
            return Ok(rewritten
                .splitn(2, |&byte| byte == b'\n')
                .last()
                .unwrap_or_default()
                .to_vec());
        }
        let compiler = self.compiler(build.backend)?;
        // A macro's call may span lines, of which only some are changed. Then all are expanded.
        for base in [build.program.text(), &self.source.text()] {
            let refolded = self.source.refold(rewritten, base);
            match compiler.preprocess(&Source::new(&refolded, &self.task.file_name()).text()) {
                Ok(again) if Source::same_tokens(&again, rewritten) => return Ok(refolded),
                Ok(_) | Err(Error::Input(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(rewritten.to_vec())
    }

    /// Whether formatting could change the result. If not, `clang-format` need not run.
    fn layout_matters(&self) -> bool {
        *self.criterion == Criterion::Statements || self.source.depends_on_layout()
    }

    fn formatted(&self) -> Result<&Source> {
        let format = || {
            Ok(Source::new(
                &self.compiler(Backend::ClangFormatted)?.format()?,
                &self.task.file_name(),
            ))
        };
        self.formatted
            .get_or_init(format)
            .as_ref()
            .map_err(Error::clone)
    }

    fn parse(&self, backend: Backend, layout_matters: bool) -> Result<Arc<Program>> {
        let original = (backend.is_formatted() && layout_matters).then_some(&self.source);
        let source = if original.is_some() {
            self.formatted()?
        } else {
            &self.source
        };
        let with_compiler =
            |work: &dyn Fn(&Compiler) -> Result<Vec<u8>>| work(&self.compiler(backend)?);
        let preprocessed = source
            .needs_preprocessor()
            .then(|| with_compiler(&|compiler| compiler.preprocess(&source.text())))
            .transpose()?;
        Program::parse(source, preprocessed, original, self.detail)
            .map(Arc::new)
            .or_else(|error| {
                // If it is not C at all, the compiler says best why.
                if !error.is_past_limit {
                    with_compiler(&|compiler| {
                        compiler
                            .check_syntax(&self.source.text())
                            .map(|()| Vec::new())
                    })?;
                }
                Err(Error::Input(error.to_string()))
            })
    }

    fn probe(&self, backend: Backend, program: &Program, variant: Variant) -> Probed {
        let mut options = ProbeOptions::new(self.criterion.clone(), backend.dialect());
        options.trace = variant == Variant::Traced;
        program.probe(&options)
    }

    fn compile_probed(
        &self,
        backend: Backend,
        program: &Program,
        probed: &Probed,
        variant: Variant,
    ) -> Result<Executable> {
        let recipe = Recipe {
            program,
            text: &probed.text,
            slots: probed.slots,
            criterion: self.criterion,
            extra_flags: &variant.flags(),
            guide_bytes: 0,
        };
        self.compile(backend, &recipe)
    }

    fn build(&self, backend: Backend, program: Arc<Program>) -> Result<Build> {
        let probed = self.probe(backend, &program, Variant::Plain);
        // The compiler leaves a core free for the flow analysis.
        let (executable, parents) = std::thread::scope(|scope| {
            let parents = scope.spawn(|| program.parents(&probed.probes));
            (
                self.compile_probed(backend, &program, &probed, Variant::Plain),
                join(parents),
            )
        });
        let mut executable = executable?;

        let is_optimised = !backend.is_clang()
            && *self.criterion == Criterion::Branches
            && program.asks_for_optimisation();
        if is_optimised {
            let compiler = self.compiler(backend)?;
            executable.facts.kept_slots =
                optimised::kept_slots(&compiler, &program, &probed.probes)?;
        }
        let mut goals = Goals::new(&probed, &parents, &executable.facts, self.criterion);
        if is_optimised {
            goals.merge_arms(&probed);
        }

        Ok(Build {
            backend,
            program,
            text: probed.text,
            executable,
            goals,
            sites: probed.sites,
        })
    }
}

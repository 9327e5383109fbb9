//! The steps from a task to a build, and which backends can share one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use instrument::{Criterion, Detail, Plain, ProbeOptions, Probed, Program, Source};
use model::backend::Backend;
use model::error::{Error, Result};
use model::stop::Stop;
use model::support::parallel::join;
use model::task::{Task, own_files};

use super::cache::Cache;
use super::compiler::Compiler;
use super::executable::{self, Executable, Recipe};
use super::goals::Goals;
use super::notes;
use super::optimised;
use super::parts::Parts;
use super::purpose::{Legend, Purpose};
use super::shortcuts;
use super::toolchain::Toolchain;

/// A task as one backend built it, for one purpose.
pub struct Build {
    pub backend: Backend,
    pub program: Arc<Program>,
    /// The text that was compiled.
    pub text: Vec<u8>,
    pub executable: Executable,
    /// The goals of the coverage build, whatever the purpose.
    pub goals: Goals,
    pub legend: Legend,
}

/// A backend with its build, or with the reason why it has none.
///
/// A formatted backend and its plain *twin* share one build if formatting changes no token.
pub type BackendBuild = (Backend, Result<Arc<Build>>);

/// Builds one task.
pub struct Builder<'a> {
    pub task: &'a Task,
    pub criterion: Criterion,
    pub toolchain: &'a Toolchain,
    pub cache: Option<&'a Cache>,
    stop: &'a Stop,
    source: Source,
    formatted: OnceLock<Result<Source>>,
    /// The parsed program of each backend.
    programs: [OnceLock<Result<Arc<Program>>>; Backend::ALL.len()],
    /// The program of every backend that neither formats nor preprocesses it.
    as_written: OnceLock<Result<Arc<Program>, instrument::Error>>,
}

impl<'a> Builder<'a> {
    pub fn new(
        task: &'a Task,
        criterion: &Criterion,
        toolchain: &'a Toolchain,
        cache: Option<&'a Cache>,
        stop: &'a Stop,
    ) -> Self {
        Builder {
            task,
            criterion: criterion.clone(),
            toolchain,
            cache,
            stop,
            source: Source::new(&task.source, &task.file_name()),
            formatted: OnceLock::new(),
            programs: Default::default(),
            as_written: OnceLock::new(),
        }
    }

    /// Makes the program's labels `GOAL_n` its goals. What has been parsed is kept, unless it may
    /// have been formatted for the statement goal alone.
    pub fn with_goal_labels(mut self) -> Self {
        if self.criterion == Criterion::Statements {
            self.programs = Default::default();
            self.as_written.take();
        }

        self.criterion = Criterion::Labels;
        self
    }

    /// Builds for coverage with each backend, side by side if there is more than one worker. The
    /// results are in the order of `backends`. `done` counts those that are ready.
    pub fn build_all(
        &self,
        backends: &[Backend],
        workers: usize,
        done: &AtomicUsize,
    ) -> Vec<BackendBuild> {
        let cores = self.cores_for_gcc(backends, workers);

        // `None` stands for the build of the twin.
        let build = |&backend: &Backend| {
            let build = match self.toolchain.lacks(backend) {
                Some(missing) => Some(Err(missing)),
                None if backends.contains(&backend.plain()) && self.equals_twin(backend) => None,
                None => Some(self.build(backend, cores).map(Arc::new)),
            };
            done.fetch_add(1, Ordering::Relaxed);
            build
        };

        let on_this_thread = if workers > 1 { 1 } else { backends.len() };
        let (own, others) = backends.split_at(on_this_thread.min(backends.len()));
        let builds: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = others
                .iter()
                .map(|backend| scope.spawn(|| build(backend)))
                .collect();
            let mut builds: Vec<_> = own.iter().map(build).collect();
            builds.extend(threads.into_iter().map(join));
            builds
        });

        let build_of = |backend: Backend| {
            let index = backends.iter().position(|&other| other == backend)?;
            builds[index].clone()
        };
        let with_build = |&backend: &Backend| {
            let build = build_of(backend).or_else(|| build_of(backend.plain()))?;
            Some((backend, build))
        };
        backends.iter().filter_map(with_build).collect()
    }

    /// The cores that each build with gcc may use, so that every other build has one.
    fn cores_for_gcc(&self, backends: &[Backend], workers: usize) -> usize {
        let may_be_built = |&&backend: &&Backend| {
            let has_twin = backend.is_formatted() && backends.contains(&backend.plain());
            self.toolchain.lacks(backend).is_none() && (!has_twin || self.layout_matters())
        };
        let (clang, gcc): (Vec<Backend>, Vec<Backend>) =
            (backends.iter().filter(may_be_built)).partition(|backend| backend.is_clang());

        workers.saturating_sub(clang.len()) / gcc.len().max(1)
    }

    /// Builds the program of an earlier build for another purpose. Where the rewriting does not
    /// compile and can be done without, the program stays plain.
    pub fn rebuild(&self, build: &Build, purpose: Purpose) -> Result<Build> {
        let backend = build.backend;
        let program = build
            .program
            .in_detail(purpose.detail(&self.criterion))
            .map_err(Error::unparsable)?;
        let rewrite =
            |plain: &Plain| purpose.rewrite(&program, &self.criterion, backend.dialect(), plain);

        let build_with = |plain: &Plain| {
            let rewriting = rewrite(plain);
            let recipe = Recipe {
                program: &program,
                text: &rewriting.text,
                slots: rewriting.slots,
                criterion: &self.criterion,
                purpose,
                guide_bytes: rewriting.guide_bytes,
                parts: None,
                // The sanitizers' libraries define symbols of their own.
                precedent: (!purpose.has_sanitizers()).then_some(&build.executable.facts),
            };
            let executable = self.compile(backend, &recipe)?;

            Ok(Build {
                backend,
                program: program.clone(),
                text: rewriting.text,
                executable,
                goals: build.goals.clone(),
                legend: Legend {
                    plain_functions: plain.function_names(&program),
                    ..rewriting.legend
                },
            })
        };

        match build_with(&Plain::default()) {
            Err(error @ Error::Input(_)) if purpose.additions().is_some() => {
                let text = |plain: &Plain| rewrite(plain).text;
                let plain = super::plain::find(&self.compiler(backend)?, &program, &text)?;
                build_with(&plain.ok_or(error)?)
            }
            built => built,
        }
    }

    /// Compiles the text of a build again, or a part of it, with debugging information.
    pub fn with_lines(&self, build: &Build, text: &[u8]) -> Result<Executable> {
        let recipe = Recipe {
            program: &build.program,
            text,
            slots: build.executable.slots as u32,
            criterion: &self.criterion,
            purpose: Purpose::Lines,
            guide_bytes: 0,
            parts: None,
            precedent: Some(&build.executable.facts),
        };
        self.compile(build.backend, &recipe)
    }

    /// The parsed program, as a backend sees it.
    pub fn program(&self, backend: Backend) -> Result<Arc<Program>> {
        let program = self.programs[backend as usize].get_or_init(|| self.parse(backend));
        program.clone()
    }

    /// The resolved headers that any of some backends reads, by the compilers' own lists.
    pub fn headers(&self, backends: &[Backend]) -> Result<Vec<PathBuf>> {
        let compilers = BTreeSet::from_iter(backends.iter().map(|backend| backend.plain()));
        let may_include = self.needs_preprocessor(&self.source);

        let mut headers = BTreeSet::new();
        for backend in compilers {
            if may_include && self.toolchain.lacks(backend).is_none() {
                let listed = self.compiler(backend)?.headers(&self.source.text())?;
                let failure = || Error::input(&self.task.program, "cannot be preprocessed");
                headers.extend(listed.ok_or_else(failure)?);
            }
        }
        Ok(headers.into_iter().collect())
    }

    /// The headers that are the task's, and not the system's.
    pub fn own_headers(&self, backends: &[Backend]) -> Vec<PathBuf> {
        let mut headers = self.headers(backends).unwrap_or_default();
        headers.retain(|header| self.toolchain.is_source_of(self.task, header));
        headers
    }

    fn needs_preprocessor(&self, source: &Source) -> bool {
        source.needs_preprocessor() || self.toolchain.preprocessing.has_defines()
    }

    /// Whether the task's own file is the whole program: it needs no `-D`, and no header but the system's.
    pub fn is_self_contained(&self) -> bool {
        let (task, preprocessing) = (self.task, &self.toolchain.preprocessing);
        let headers = own_files::named_files(&task.program, &task.source, &|header| {
            self.toolchain.is_source_of(task, header)
        });
        headers.is_empty() && !preprocessing.has_defines() && preprocessing.folders().count() == 0
    }

    pub fn compiler(&self, backend: Backend) -> Result<Compiler<'a>> {
        Compiler::new(self.toolchain, backend, self.task, self.stop)
    }

    /// Turns a rewriting of the program of a build into a file for other tools.
    ///
    /// The file includes its headers where that gives the same program, since one compiler may
    /// reject another's copy of them.
    pub fn as_source(&self, build: &Build, rewritten: &[u8]) -> Result<Vec<u8>> {
        if rewritten.trim_ascii_end() == build.program.text().trim_ascii_end() {
            return Ok(self.task.source.clone());
        }
        if !self.needs_preprocessor(&self.source) {
            // The first line only names the file.
            let after_first_line = rewritten.splitn(2, |&byte| byte == b'\n').last();
            return Ok(after_first_line.unwrap_or_default().to_vec());
        }

        // A macro's call may span lines, of which only some are changed. Then all are expanded.
        let compiler = self.compiler(build.backend)?;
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
        self.criterion == Criterion::Statements
            || self.source.depends_on_layout()
            || self.toolchain.preprocessing.has_defines()
    }

    /// Whether a backend is a formatted one that would give the same result as its plain twin.
    fn equals_twin(&self, backend: Backend) -> bool {
        if !backend.is_formatted() || self.criterion == Criterion::Statements {
            return false;
        }
        if !self.layout_matters() {
            return true;
        }

        let is_verbatim = |twin: Arc<Program>| twin.is_verbatim(&self.source);
        if self.source.may_be_verbatim() && self.program(backend.plain()).is_ok_and(is_verbatim) {
            return true;
        }

        match (self.program(backend), self.program(backend.plain())) {
            (Ok(own), Ok(twin)) => Source::same_tokens(own.text(), twin.text()),
            _ => false,
        }
    }

    fn formatted(&self) -> Result<&Source> {
        let format = || {
            let text = tried_twice(|| self.compiler(Backend::ClangFormatted)?.format())?;
            Ok(Source::new(&text, &self.task.file_name()))
        };

        self.formatted
            .get_or_init(format)
            .as_ref()
            .map_err(Error::clone)
    }

    fn parse(&self, backend: Backend) -> Result<Arc<Program>> {
        let (source, original) = if backend.is_formatted() && self.layout_matters() {
            (self.formatted()?, Some(&self.source))
        } else {
            (&self.source, None)
        };

        let mut preprocessed = None;
        if self.needs_preprocessor(source) {
            let preprocess = || self.compiler(backend)?.preprocess(&source.text());
            preprocessed = Some(tried_twice(preprocess)?);
        }

        let is_as_written = preprocessed.is_none() && original.is_none();
        let parse = || {
            Program::parse(source, preprocessed, original, Detail::of(&self.criterion))
                .map(Arc::new)
        };
        let parsed = match is_as_written {
            true => self.as_written.get_or_init(parse).clone(),
            false => parse(),
        };

        match parsed {
            Ok(program) => {
                if self.toolchain.must_check_reading() {
                    self.compiler(backend)?.check_assembly(program.text())?;
                }
                Ok(program)
            }
            Err(error) => {
                // If it is not C at all, the compiler says best why.
                if !error.is_past_limit {
                    tried_twice(|| self.compiler(backend)?.check_syntax(&self.source.text()))?;
                }
                Err(Error::unparsable(error))
            }
        }
    }

    fn compile(&self, backend: Backend, recipe: &Recipe) -> Result<Executable> {
        let source = self.source.text();
        tried_twice(|| executable::build(&self.compiler(backend)?, recipe, &source, self.cache))
    }

    /// Compiles for coverage, and meanwhile finds the parent of each probe.
    fn compile_probed(
        &self,
        backend: Backend,
        program: &Program,
        probed: &Probed,
        cores: usize,
    ) -> Result<(Executable, Vec<Option<usize>>)> {
        let parents = LazyLock::new(|| program.parents(&probed.probes));
        let is_divisible = cores > 1
            && shortcuts::is_taken("parts")
            && self
                .toolchain
                .is_gcc_itself(self.toolchain.compiler(backend));

        let executable = std::thread::scope(|scope| {
            // The flow analysis waits for a core that the compiler leaves free.
            let analyse = || drop(scope.spawn(|| LazyLock::force(&parents)));
            if !is_divisible {
                analyse();
            }

            let parts = Parts {
                divide: &|| program.divide(probed, cores),
                release_cores: &analyse,
            };
            let recipe = Recipe {
                program,
                text: &probed.text,
                slots: probed.slots,
                criterion: &self.criterion,
                purpose: Purpose::Coverage,
                guide_bytes: 0,
                parts: is_divisible.then_some(parts),
                precedent: None,
            };
            self.compile(backend, &recipe)
        })?;
        Ok((executable, parents.clone()))
    }

    /// Builds for coverage, and learns which goals the compiler keeps. gcc may use several `cores`.
    fn build(&self, backend: Backend, cores: usize) -> Result<Build> {
        let program = self.program(backend)?;
        let options = ProbeOptions::new(self.criterion.clone(), backend.dialect());
        let probed = program.probe(&options);
        let (mut executable, parents) = self.compile_probed(backend, &program, &probed, cores)?;

        let is_optimised = !backend.is_clang()
            && self.criterion == Criterion::Branches
            && program.asks_for_optimisation();
        let facts = &executable.facts;
        let notes = || {
            tried_twice(|| notes::of_program(&self.compiler(backend)?, &program, facts, self.cache))
        };
        let (probes, decisions) = (&probed.probes, &probed.decisions);
        executable.facts.kept_slots = match self.criterion {
            Criterion::Statements => notes()?.statement_slots(&program, probes, &facts.kept_slots),
            Criterion::Conditions => {
                notes()?.condition_slots(backend.dialect(), probes, decisions, &facts.kept_slots)
            }
            _ if is_optimised => tried_twice(|| {
                optimised::kept_slots(&self.compiler(backend)?, &program, facts, probes)
            })?,
            _ => executable.facts.kept_slots,
        };

        let mut goals = Goals::new(&probed, &parents, &executable.facts, &self.criterion);
        if is_optimised {
            goals.merge_arms(&probed);
        }

        Ok(Build {
            backend,
            program,
            text: probed.text,
            executable,
            goals,
            legend: Legend {
                bodies: probed.bodies,
                ..Legend::default()
            },
        })
    }
}

/// Tries once more if the machine was at fault, as when a compiler is killed from outside.
fn tried_twice<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    match attempt() {
        Err(Error::Tool(cause)) => {
            log::debug!("trying once more, as {cause}");
            attempt()
        }
        other => other,
    }
}

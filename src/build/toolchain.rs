//! The programs that a build runs, and what they are allowed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use model::backend::Backend;
use model::error::{Error, Result};
use model::support::{files, text};
use model::task::Task;
use sandbox::Readable;
use sandbox::process::ChildLimits;
use sandbox::process::tool::Tool;

use super::direct_link::DirectLink;
use super::preprocessing::Preprocessing;
use super::readable;
use super::wrapper::Wrapper;

/// What the compilers can reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The compilers run outside the sandbox.
    Everything,
    /// The compilers have no network, write only their output, and read only the toolchain and the task.
    /// Where the kernel cannot confine their reading, the files that they name are checked.
    Confined,
    /// The compilers are confined, and a kernel that cannot confine their reading is an error.
    StrictlyConfined,
}

#[derive(Debug)]
pub struct Toolchain {
    gcc: Tool,
    clang: Tool,
    pub formatter: Tool,
    assembler: Tool,
    pub(super) linker: Tool,
    pub access: Access,
    pub preprocessing: Preprocessing,
    /// The files and folders that the tools consist of. They are looked for once.
    files: OnceLock<Vec<PathBuf>>,
    wrappers: OnceLock<[Option<Wrapper>; 2]>,
    /// For each data model, how to link without gcc, if that can be done. gcc is asked once.
    pub(super) direct_links: [OnceLock<Option<DirectLink>>; 2],
}

impl Toolchain {
    /// A compiler without a path is looked up on `PATH`.
    pub fn new(
        gcc: Option<PathBuf>,
        clang: Option<PathBuf>,
        access: Access,
        preprocessing: Preprocessing,
    ) -> Toolchain {
        Toolchain {
            gcc: Tool::pinned("gcc", gcc),
            clang: Tool::pinned("clang", clang),
            formatter: Tool::new("clang-format"),
            assembler: Tool::new("as"),
            linker: Tool::new("ld"),
            access,
            preprocessing,
            files: OnceLock::new(),
            wrappers: OnceLock::new(),
            direct_links: Default::default(),
        }
    }

    pub fn compiler(&self, backend: Backend) -> &Tool {
        if backend.is_clang() {
            &self.clang
        } else {
            &self.gcc
        }
    }

    /// The driver for a link that needs none of the compiler's own libraries. The system's two
    /// drivers run the same linker, and gcc starts several times faster. A pinned one may have
    /// another linker and another C library.
    pub fn link_driver(&self, backend: Backend) -> &Tool {
        let is_pinned = self.gcc.is_pinned() || self.clang.is_pinned();
        if is_pinned || self.gcc.path().is_err() {
            self.compiler(backend)
        } else {
            &self.gcc
        }
    }

    /// Whether a tool is gcc's own driver.
    pub(super) fn is_gcc_itself(&self, tool: &Tool) -> bool {
        tool.name == self.gcc.name && tool.is_itself()
    }

    pub(super) fn tools(&self) -> [&Tool; 5] {
        [
            &self.gcc,
            &self.clang,
            &self.formatter,
            &self.assembler,
            &self.linker,
        ]
    }

    /// The tools that some backends may run.
    pub fn used_by(&self, backends: &[Backend]) -> Vec<&Tool> {
        let mut names = vec![self.assembler.name, self.linker.name];
        for &backend in backends {
            names.extend([self.compiler(backend).name, self.link_driver(backend).name]);
            names.extend(backend.is_formatted().then_some(self.formatter.name));
        }

        let tools = self.tools().into_iter();
        tools.filter(|tool| names.contains(&tool.name)).collect()
    }

    /// What must be installed before a backend can be used.
    pub fn lacks(&self, backend: Backend) -> Option<Error> {
        let formatter = backend.is_formatted().then_some(&self.formatter);
        let mut needed = [self.compiler(backend)].into_iter().chain(formatter);
        needed.find_map(|tool| tool.path().err())
    }

    /// Whether the user has not installed a backend. A pinned compiler that is not there is a
    /// mistake instead.
    pub fn is_missing(&self, backend: Backend) -> bool {
        matches!(self.lacks(backend), Some(Error::NotInstalled(_)))
    }

    /// Those of some backends that the user has not installed.
    pub fn missing(&self, backends: &[Backend]) -> Vec<Backend> {
        let backends = backends.iter().copied();
        backends
            .filter(|&backend| self.is_missing(backend))
            .collect()
    }

    /// Whether the compilers must keep to the task's files, and the kernel cannot see to that.
    pub(super) fn must_check_reading(&self) -> bool {
        self.access == Access::Confined && !Readable::can_be_limited()
    }

    /// What lies behind gcc and behind clang, if they are wrappers.
    pub(super) fn wrappers(&self) -> &[Option<Wrapper>; 2] {
        (self.wrappers).get_or_init(|| [&self.gcc, &self.clang].map(Wrapper::of))
    }

    /// The resolved files and folders that a confined compiler may read for a task.
    pub fn readable(&self, task: &Task) -> Vec<PathBuf> {
        let of_tools = self.files.get_or_init(|| self.files_with(&[]));
        of_tools.iter().cloned().chain(self.sources(task)).collect()
    }

    /// The files and folders that further tools may read, which compile a copy of a task.
    pub fn readable_with(&self, tools: &[Tool]) -> Vec<PathBuf> {
        let mut files = self.files_with(tools);
        files.extend(self.preprocessing.folders().cloned());
        files
    }

    /// The files and folders of the toolchain and of further tools.
    fn files_with(&self, tools: &[Tool]) -> Vec<PathBuf> {
        let of_wrappers = self.wrappers().iter().flatten().flat_map(Wrapper::paths);
        readable::of_tools(self.tools().into_iter().chain(tools), of_wrappers.collect())
    }

    /// Whether a resolved path is a file of the task, or of a folder of headers that the user has named.
    pub fn is_source_of(&self, task: &Task, path: &Path) -> bool {
        path.is_file() && self.sources(task).any(|own| path.starts_with(own))
    }

    fn sources(&self, task: &Task) -> impl Iterator<Item = PathBuf> {
        let named = self
            .preprocessing
            .folders()
            .map(|folder| files::resolved(folder));
        task.own_files().iter().cloned().chain(named)
    }

    /// The limits on one run of a compiler.
    pub fn limits() -> Result<ChildLimits> {
        let time = setting("SUITECOV_COMPILE_TIMEOUT", text::parse_seconds)?;
        let memory_bytes = setting("SUITECOV_COMPILE_MEMLIMIT", text::parse_size)?;
        Ok(ChildLimits {
            time: time.unwrap_or(Duration::from_secs(600)),
            memory_bytes: memory_bytes.unwrap_or(8 << 30),
            grace: Duration::ZERO,
        })
    }
}

/// Reads a limit from the environment, if it is set there.
fn setting<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    let Ok(value) = std::env::var(name) else {
        return Ok(None);
    };
    let parsed = parse(&value).map_err(|cause| Error::usage(format!("{name}={value}: {cause}")));
    parsed.map(Some)
}

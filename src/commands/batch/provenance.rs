//! What made the results of a batch: suitecov, the rules, the compilers and the machines.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use memchr::memmem;
use model::coverage::Rules;
use model::error::Result;
use model::stop::Stop;
use model::support::{files, text};
use procfs::{CpuInfo, Current, Meminfo};
use sandbox::process::identity::Identity;
use sandbox::process::{self, tool::Tool};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::build::Toolchain;
use crate::engine::Options;
use crate::prove;

/// What all results of one run have in common. Each result adds its own hashes and its isolation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BatchProvenance {
    /// The version of suitecov.
    pub suitecov: String,
    pub rules: Option<Rules>,
    /// The installed tools that the backends and the proofs use.
    pub compilers: Vec<Identity>,
    /// The machines that have worked on the batch. No result is redone because of them.
    pub machines: BTreeSet<Host>,
    /// The C libraries of those machines. Version 2 has neither these nor what follows.
    #[serde(default)]
    pub libc: BTreeSet<CLibrary>,
    /// When the first run of the batch began, and the latest.
    #[serde(default)]
    pub dates: BTreeSet<String>,
    /// The hash of the executable of suitecov.
    #[serde(default)]
    pub suitecov_sha256: Option<String>,
    /// The shell command of the latest run, and its working folder.
    #[serde(default)]
    pub command: Option<String>,
    #[serde(default)]
    pub directory: Option<String>,
}

impl BatchProvenance {
    /// Describes the tools that some options use on this machine.
    pub fn of(toolchain: &Toolchain, options: &Options, stop: &Stop) -> Result<BatchProvenance> {
        let mut tools = toolchain.used_by(&options.wanted_backends());
        tools.extend(options.attainable.iter().flat_map(|_| prove::tools()));

        let mut compilers = Vec::new();
        for tool in tools {
            compilers.extend(Identity::of(tool, stop)?);
        }

        let here = std::env::current_dir().ok();
        Ok(BatchProvenance {
            suitecov: env!("CARGO_PKG_VERSION").to_owned(),
            rules: options.rules,
            compilers,
            machines: BTreeSet::from([Host::this()]),
            libc: CLibrary::all_of(toolchain, options, stop),
            dates: BTreeSet::from([format!("{:.0}", jiff::Timestamp::now())]),
            suitecov_sha256: sha256_of(Path::new("/proc/self/exe")),
            command: None,
            directory: here.map(|here| here.display().to_string()),
        })
    }

    /// Adds when and where another run of the batch took place.
    pub fn add_origin_of(&mut self, other: &BatchProvenance) {
        self.machines.extend(other.machines.iter().cloned());
        self.libc.extend(other.libc.iter().cloned());

        self.dates.extend(other.dates.iter().cloned());
        let ends = [self.dates.first(), self.dates.last()];
        self.dates = ends.into_iter().flatten().cloned().collect();
    }

    /// Says why results of this origin and of another cannot stand in one table, if they cannot.
    pub fn difference(&self, other: &BatchProvenance) -> Option<String> {
        let other_rules = || {
            let (own, others) = (self.rules_in_words(), other.rules_in_words());
            (own != others).then(|| format!("rules: {own} against {others}"))
        };
        let difference = self.other_version(other).or_else(other_rules);
        difference.or_else(|| self.other_compiler(other))
    }

    /// Names the versions of suitecov, if two origins differ in them.
    pub fn other_version(&self, other: &BatchProvenance) -> Option<String> {
        let [own, others] = [self, other].map(|side| text::quoted(&side.suitecov));
        (own != others).then(|| format!("version of suitecov: {own} against {others}"))
    }

    /// Names a compiler or another tool in which two origins differ, if there is one.
    pub fn other_compiler(&self, other: &BatchProvenance) -> Option<String> {
        let all = self.compilers.iter().chain(&other.compilers);
        let mut names = all.map(|compiler| compiler.name.as_str());
        let name = names.find(|name| self.compiler(name) != other.compiler(name))?;

        let [own, others] = [self, other].map(|side| match side.compiler(name) {
            Some(compiler) => compiler.to_string(),
            None => "missing".to_owned(),
        });
        Some(format!("compilers: {name} is {own} against {others}"))
    }

    /// The rules as `--rules` spells them.
    pub fn rules_in_words(&self) -> String {
        self.rules
            .map_or("none".to_owned(), |rules| rules.to_string())
    }

    fn compiler(&self, name: &str) -> Option<&Identity> {
        self.compilers.iter().find(|compiler| compiler.name == name)
    }
}

fn sha256_of(path: &Path) -> Option<String> {
    let mut digest = Sha256::new();
    files::digest_file(path, &mut digest).ok()?;
    Some(text::hex(&digest.finalize()))
}

/// The C library that programs of one data model are linked with.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CLibrary {
    pub bits: u32,
    /// The line with which the library names itself when it is run.
    pub version: String,
    pub sha256: String,
}

impl CLibrary {
    fn all_of(toolchain: &Toolchain, options: &Options, stop: &Stop) -> BTreeSet<CLibrary> {
        let backends = options.wanted_backends().into_iter();
        let mut drivers = Vec::from_iter(backends.map(|backend| toolchain.link_driver(backend)));
        drivers.dedup_by_key(|driver| driver.name);

        let of_driver = |driver| [32, 64].map(|bits| CLibrary::of(driver, bits, stop));
        drivers.into_iter().flat_map(of_driver).flatten().collect()
    }

    fn of(driver: &Tool, bits: u32, stop: &Stop) -> Option<CLibrary> {
        let mut command = driver.command().ok()?;
        command.args([&format!("-m{bits}"), "-print-file-name=libc.so.6"]);
        let run = |command| process::run(command, Toolchain::limits()?, stop);
        let (_, path) = process::capture(command, run).ok()?;

        let bytes = fs::read(String::from_utf8_lossy(&path).trim_end()).ok()?;
        let banner = memmem::find(&bytes, b"GNU C Library").map_or(&[][..], |at| &bytes[at..]);
        let version = banner.split(|byte| b"\n\0".contains(byte)).next()?;

        Some(CLibrary {
            bits,
            version: String::from_utf8_lossy(version).into_owned(),
            sha256: text::sha256(&bytes),
        })
    }
}

/// A machine, as BenchExec's result files describe one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Host {
    pub hostname: String,
    pub system: String,
    pub processor: String,
    pub cores: usize,
    /// The highest frequency of a core. Virtual machines often do not tell it.
    pub hertz: Option<u64>,
    pub memory_bytes: Option<u64>,
}

impl Host {
    fn this() -> Host {
        let kernel = rustix::system::uname();
        let system = [kernel.sysname(), kernel.release(), kernel.machine()];

        let cpus = CpuInfo::current().ok();
        let model = cpus.as_ref().and_then(|cpus| cpus.model_name(0));

        Host {
            hostname: kernel.nodename().to_string_lossy().into_owned(),
            system: system.map(|part| part.to_string_lossy()).join("-"),
            processor: model.unwrap_or_default().to_owned(),
            cores: cpus.as_ref().map_or(0, CpuInfo::num_cores),
            hertz: highest_frequency(),
            memory_bytes: Meminfo::current().ok().map(|memory| memory.mem_total),
        }
    }
}

fn highest_frequency() -> Option<u64> {
    let file = "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq";
    let kilohertz: u64 = fs::read_to_string(file).ok()?.trim().parse().ok()?;
    Some(1000 * kilohertz)
}

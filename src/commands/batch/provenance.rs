//! What made the results of a batch: suitecov, the rules, the compilers and the machines.

use std::collections::BTreeSet;
use std::fs;

use model::coverage::Rules;
use model::error::Result;
use model::stop::Stop;
use procfs::{CpuInfo, Current, Meminfo};
use sandbox::process::identity::Identity;
use serde::{Deserialize, Serialize};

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
}

impl BatchProvenance {
    /// Describes the tools that some options use on this machine.
    pub fn of(toolchain: &Toolchain, options: &Options, stop: &Stop) -> Result<BatchProvenance> {
        let mut tools = toolchain.used_by(&options.wanted_backends());
        tools.extend(options.attainable.map(|_| &prove::FRAMA_C));

        let mut compilers = Vec::new();
        for tool in tools {
            compilers.extend(Identity::of(tool, stop)?);
        }

        Ok(BatchProvenance {
            suitecov: env!("CARGO_PKG_VERSION").to_owned(),
            rules: options.rules,
            compilers,
            machines: BTreeSet::from([Host::this()]),
        })
    }

    /// Says why results of this origin and of another cannot stand in one table, if they cannot.
    pub fn difference(&self, other: &BatchProvenance) -> Option<String> {
        if self.suitecov != other.suitecov {
            let (own, others) = (&self.suitecov, &other.suitecov);
            return Some(format!("version of suitecov: {own} against {others}"));
        }
        if self.rules != other.rules {
            let (own, others) = (self.rules_in_words(), other.rules_in_words());
            return Some(format!("rules: {own} against {others}"));
        }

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

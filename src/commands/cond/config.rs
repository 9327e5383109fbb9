//! The TOML file that gives each tester's command, and the rules that choose among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use instrument::Program;
use model::context::Context;
use model::diagnostic::Code;
use model::error::{Blame, Error, Result};
use model::support::{files, text};
use sandbox::process::tool::Tool;
use serde::Deserialize;
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::engine::Options;
use crate::search::model_checking::ModelChecker;

/// The programs of AFL++ that its adapter calls, with the fuzzer first.
pub const AFL_PROGRAMS: [&str; 2] = ["afl-fuzz", "afl-clang-fast"];

/// Fails if AFL++ is not installed.
pub fn find_afl() -> Result<()> {
    let is_found = |name| Tool::new(name).path().is_ok();
    match AFL_PROGRAMS.into_iter().all(is_found) {
        true => Ok(()),
        false => Err(Error::NotInstalled("afl++")),
    }
}

/// The testers that ship with suitecov. They run the task only in a sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum BuiltIn {
    Generate,
    Cbmc,
    /// AFL++ runs the task itself, and so is put into a sandbox as a whole.
    Afl,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a shell command or a list of words")]
pub enum CommandLine {
    Shell(String),
    Words(Vec<String>),
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tester {
    pub command: CommandLine,
    /// A verifier gets the annotated program and a reachability property, and writes a witness.
    #[serde(default)]
    pub verifier: bool,
    /// The limit on the address space of each of its processes.
    memlimit: Option<String>,
    /// That limit in bytes.
    #[serde(skip)]
    pub memory_bytes: Option<u64>,
    /// The seconds between SIGTERM and SIGKILL.
    pub grace: Option<u16>,
    /// The folder of the file that describes it.
    #[serde(skip)]
    pub folder: PathBuf,
    /// It is `None` for a tester of the user's, whatever its name.
    #[serde(skip)]
    pub built_in: Option<BuiltIn>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Feature {
    Floats,
    Loops,
    Arrays,
    Heap,
    Threads,
    Gotos,
}

impl Feature {
    fn is_in(self, program: &Program) -> bool {
        let words: &[&str] = match self {
            Feature::Floats => &[
                "float",
                "double",
                "__VERIFIER_nondet_float",
                "__VERIFIER_nondet_double",
            ],
            Feature::Loops => &["while", "for"],
            Feature::Arrays => &["["],
            Feature::Heap => &["malloc", "calloc", "realloc"],
            Feature::Threads => &["pthread_create", "thrd_create"],
            Feature::Gotos => &["goto"],
        };

        // A use in a header says nothing about the program.
        let mut uses = words.iter().filter_map(|word| program.first_use(word));
        uses.any(|position| position.file.is_none())
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    #[serde(default)]
    when: Vec<Feature>,
    #[serde(default)]
    unless: Vec<Feature>,
    testers: Vec<String>,
}

/// `NAME`, or `NAME:WEIGHT` for another share of the time than the others have.
#[derive(Debug, Clone)]
pub struct Share {
    /// The tester.
    pub name: String,
    /// Its time, as a multiple of the usual share.
    pub weight: f64,
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Share, String> {
        let (name, weight) = text.split_once(':').unwrap_or((text, "1"));
        let weight = weight
            .parse()
            .ok()
            .filter(|weight| (1e-3..=1e6).contains(weight));
        Ok(Share {
            name: name.to_owned(),
            weight: weight.ok_or(format!("`{text}` is not NAME or NAME:WEIGHT"))?,
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default)]
    testers: BTreeMap<String, Tester>,
    #[serde(default)]
    rules: Vec<Rule>,
    /// The names of the testers that the user's file describes.
    #[serde(skip)]
    pub own_testers: Vec<String>,
    #[serde(skip)]
    pub has_own_rules: bool,
}

impl Config {
    /// The user's testers replace the defaults of the same name, and the user's rules come first.
    pub fn load(path: Option<&Path>, context: &Context) -> Result<Config> {
        let mut config: Config =
            toml::from_str(include_str!("defaults.toml")).doing("read the default testers")?;
        for (name, tester) in &mut config.testers {
            tester.built_in = name.parse().ok();
        }

        let Some(path) = path else {
            return Ok(config);
        };
        let own: Config = toml::from_str(&files::read_text(path)?).about(path)?;

        for (name, mut tester) in own.testers {
            if let Some(size) = &tester.memlimit {
                let limit = format!("memlimit of {name}");
                let bytes = text::parse_size(size)
                    .map_err(|cause| Error::input(path, format!("{limit}: {cause}")))?;

                if let Some(warning) = text::missing_unit(&limit, bytes) {
                    context.warn(Code::Usage, format!("{}: {warning}", path.display()));
                }
                tester.memory_bytes = Some(bytes);
            }

            config.own_testers.push(name.clone());
            tester.folder = files::resolved(files::folder_of(path));
            config.testers.insert(name, tester);
        }

        config.has_own_rules = !own.rules.is_empty();
        config.rules.splice(0..0, own.rules);
        for text in config.rules.iter().flat_map(|rule| &rule.testers) {
            let share: Share = text.parse().about(path)?;
            config.tester(&share.name).about(path)?;
        }
        Ok(config)
    }

    pub fn tester(&self, name: &str) -> Result<&Tester> {
        self.testers.get(name).ok_or_else(|| {
            let known = text::some_of(&Vec::from_iter(self.testers.keys()), 20);
            Error::usage(format!(
                "there is no tester named `{name}`; there are {known}"
            ))
        })
    }

    /// The same, unless the tester would run the task with less isolation than is required.
    pub fn allowed_tester(&self, name: &str, options: &Options) -> Result<&Tester> {
        let tester = self.tester(name)?;
        if tester.built_in.is_none() {
            options.allow_outside_sandbox("tester", name)?;
        }
        Ok(tester)
    }

    /// The built-in tester that a name stands for, unless the user's file has replaced it.
    pub fn built_in(&self, name: &str) -> Option<BuiltIn> {
        self.testers.get(name)?.built_in
    }

    /// The built-in testers, as far as they are installed.
    pub fn usual_testers(&self) -> Vec<Share> {
        self.installed(BuiltIn::VARIANTS)
    }

    fn installed(&self, shares: &[impl AsRef<str>]) -> Vec<Share> {
        let is_missing = |share: &Share| match self.built_in(&share.name) {
            Some(BuiltIn::Cbmc) => !ModelChecker::is_installed(),
            Some(BuiltIn::Afl) => find_afl().is_err(),
            _ => false,
        };
        let shares = shares.iter().filter_map(|text| text.as_ref().parse().ok());
        shares.filter(|share| !is_missing(share)).collect()
    }

    /// The testers of the first rule that fits the program, without built-in ones that are not installed.
    pub fn choose(&self, program: &Program) -> Vec<Share> {
        let has = |feature: &Feature| feature.is_in(program);
        let fits = |rule: &&Rule| rule.when.iter().all(has) && !rule.unless.iter().any(has);

        let rule = self.rules.iter().find(fits);
        rule.map_or_else(Vec::new, |rule| self.installed(&rule.testers))
    }
}

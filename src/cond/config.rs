//! The TOML file that gives each tester's command, and the rules that choose among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use instrument::Program;
use serde::Deserialize;

use crate::support::error::{Context, Error, Result};
use crate::support::{files, text};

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
    /// It gets the annotated program and a reachability property, and writes a witness.
    #[serde(default)]
    pub verifier: bool,
    /// For the address space of each of its processes.
    pub memlimit: Option<String>,
    /// The seconds between SIGTERM and SIGKILL.
    pub grace: Option<u16>,
    /// Where the file that describes it is.
    #[serde(skip)]
    pub folder: PathBuf,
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
        words.iter().any(|word| {
            program
                .first_use(word)
                .is_some_and(|position| position.file.is_none())
        })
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
    pub name: String,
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
}

impl Config {
    /// The user's testers replace the defaults of the same name, and the user's rules come first.
    pub fn load(path: Option<&Path>) -> Result<Config> {
        let mut config: Config =
            toml::from_str(include_str!("defaults.toml")).doing("read the default testers")?;
        let Some(path) = path else { return Ok(config) };
        let own: Config = toml::from_str(&files::read_text(path)?).about(path)?;
        for (name, tester) in own.testers {
            tester
                .memlimit
                .as_deref()
                .map(text::parse_size)
                .transpose()
                .map_err(|cause| format!("memlimit of {name}: {cause}"))
                .about(path)?;
            config.testers.insert(
                name,
                Tester {
                    folder: files::resolved(files::folder_of(path)),
                    ..tester
                },
            );
        }
        config.rules.splice(0..0, own.rules);
        for text in config.rules.iter().flat_map(|rule| &rule.testers) {
            config
                .tester(&text.parse::<Share>().about(path)?.name)
                .about(path)?;
        }
        Ok(config)
    }

    pub fn tester(&self, name: &str) -> Result<&Tester> {
        let known = || text::some_of(&self.testers.keys().collect::<Vec<_>>(), 20);
        self.testers.get(name).ok_or_else(|| {
            Error::Input(format!(
                "there is no tester named `{name}`; there are {}",
                known()
            ))
        })
    }

    /// The testers of the first rule that fits the program.
    pub fn choose(&self, program: &Program) -> Vec<Share> {
        let has = |feature: &Feature| feature.is_in(program);
        let rule = self
            .rules
            .iter()
            .find(|rule| rule.when.iter().all(has) && !rule.unless.iter().any(has));
        rule.into_iter()
            .flat_map(|rule| &rule.testers)
            .filter_map(|text| text.parse().ok())
            .collect()
    }
}

//! Turns rewritten C into an executable, through the cache.

use std::fs::File;
use std::path::Path;

use instrument::{Criterion, Program};
use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::cache::Cache;
use super::compiler::{self, Compiler};
use super::link::{self, Linker, Undefined};
use super::object::Object;
use super::tool::{self, GCC, Tool};
use crate::error::{Context, Error, Result};
use crate::suite::value::InputFunction;
use crate::task::DataModel;
use crate::{sandbox, text};

/// What the compiler and the linker told about a program.
#[derive(Debug, Serialize, Deserialize)]
pub struct Facts {
    /// The slots whose probes the compiler kept, sorted.
    pub kept_slots: Vec<u32>,
    /// Every symbol that the program uses and does not define.
    pub references: Vec<String>,
    /// In the order in which their stubs are numbered.
    pub undefined: Vec<Undefined>,
    pub compiler: String,
}

/// A program with the harness, ready to be a fork server.
#[derive(Debug)]
pub struct Executable {
    pub file: File,
    pub model: DataModel,
    /// The size of its map.
    pub slots: usize,
    pub facts: Facts,
    pub from_cache: bool,
}

impl Executable {
    /// The harness's input functions that the program calls.
    pub fn input_functions(&self) -> impl Iterator<Item = &'static InputFunction> {
        self.facts
            .references
            .iter()
            .filter_map(|name| InputFunction::named(name))
    }

    pub fn uses_threads(&self) -> bool {
        self.facts
            .references
            .iter()
            .any(|name| name == "pthread_create" || name == "thrd_create")
    }
}

/// Rewritten C, and how to build it.
pub struct Recipe<'a> {
    pub program: &'a Program,
    pub text: &'a [u8],
    pub slots: u32,
    pub criterion: &'a Criterion,
    /// For compiling and linking alike.
    pub extra_flags: &'a [String],
    /// Whether the kept probes are wanted. Extra flags may give probes a form that cannot be read.
    pub count_probes: bool,
}

/// Everything that can change the executable. Headers are part of the text by now.
fn cache_key(compiler: &Compiler, recipe: &Recipe) -> String {
    static ASSEMBLER: Tool = Tool::new("as");
    static LINKER: Tool = Tool::new("ld");
    const VARIABLES: [&str; 8] = [
        "GCC_EXEC_PREFIX",
        "COMPILER_PATH",
        "LIBRARY_PATH",
        "LD_LIBRARY_PATH",
        "LD_RUN_PATH",
        "CCC_OVERRIDE_OPTIONS",
        "LDEMULATION",
        "SOURCE_DATE_EPOCH",
    ];
    let model = compiler.task.model();
    let settings = format!(
        "{:?}",
        (
            // Link flags and stubs come from this very binary.
            std::env::current_exe()
                .map(|own| tool::fingerprint(&own))
                .ok(),
            [compiler.backend.compiler(), &GCC, &ASSEMBLER, &LINKER].map(Tool::fingerprint),
            // It is renewed whenever the C library is.
            tool::fingerprint(Path::new("/etc/ld.so.cache")),
            VARIABLES.map(std::env::var_os),
            compiler::flags(compiler.backend, model),
            (recipe.extra_flags, recipe.criterion, recipe.count_probes),
        )
    );
    let digest = sha2::Sha256::new()
        .chain_update(settings)
        .chain_update(link::harness(model))
        .chain_update(recipe.text);
    text::hex(&digest.finalize())
}

/// An entry is one line of JSON, then the executable.
fn split_entry(entry: &[u8]) -> Option<(Facts, &[u8])> {
    let (facts, image) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
    Some((serde_json::from_slice(facts).ok()?, image))
}

pub fn build(
    compiler: &Compiler,
    recipe: &Recipe,
    source: &[u8],
    cache: Option<&Cache>,
) -> Result<Executable> {
    let finish = |facts, image: &[u8], from_cache| {
        let file = sandbox::executable_in_memory(image).doing("hold the executable in memory")?;
        Ok(Executable {
            file,
            model: compiler.task.model(),
            slots: recipe.slots as usize,
            facts,
            from_cache,
        })
    };
    // The assembler can read files that no key would cover.
    let includes_files = || {
        [&b".incbin"[..], b".include"]
            .iter()
            .any(|word| recipe.text.windows(word.len()).any(|found| found == *word))
    };
    let cache = cache
        .filter(|_| !includes_files())
        .map(|cache| (cache, cache_key(compiler, recipe)));
    let entry = cache.as_ref().and_then(|(cache, key)| cache.get(key));
    if let Some((facts, image)) = entry.as_deref().and_then(split_entry) {
        return finish(facts, image, true);
    }
    let facts = compile_and_link(compiler, recipe, source)?;
    let image = compiler.workshop.read("program")?;
    if let (Some((cache, key)), Ok(line)) = (cache, serde_json::to_vec(&facts)) {
        cache.put(&key, &[&line[..], b"\n", &image].concat());
    }
    finish(facts, &image, false)
}

fn compile_and_link(compiler: &Compiler, recipe: &Recipe, source: &[u8]) -> Result<Facts> {
    let program = &compiler.task.program;
    let mut flags = recipe.extra_flags.to_vec();
    if let Criterion::Call(name) = recipe.criterion {
        // The compiler must not replace a call of the target by something else.
        flags.push(format!("-fno-builtin-{name}"));
    }
    let outcome = compiler.compile(recipe.text, &flags)?;
    if !outcome.success() {
        if !outcome.messages.starts_with("it ran past") {
            compiler.check_syntax(source)?;
        }
        return Err(compiler.failure("compile", &outcome));
    }
    let object =
        Object::read(&compiler.workshop.read("program.o")?, recipe.count_probes).about(program)?;
    if !object.defines_main {
        return Err(Error::input(program, "has no function `main`"));
    }
    let runtime_flags: Vec<String> = flags
        .into_iter()
        .filter(|flag| flag.starts_with("-fsanitize"))
        .collect();
    let linker = Linker {
        compiler,
        program: recipe.program,
        object: &object,
        criterion: recipe.criterion,
        runtime_flags: &runtime_flags,
    };
    let undefined = linker.link()?;
    let references = object
        .undefined
        .into_iter()
        .map(|symbol| symbol.name)
        .collect();
    Ok(Facts {
        kept_slots: object.slots,
        references,
        undefined,
        compiler: object.compiler,
    })
}

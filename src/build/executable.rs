//! Turns rewritten C into an executable, through the cache.

use std::fs::File;

use instrument::{Criterion, Program};
use model::error::{Blame, Error, Result};
use model::report::Undefined;
use model::suite::value::InputFunction;
use model::task::DataModel;
use sandbox::Mmap;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::compiler::Compiler;
use super::fingerprint;
use super::imports::{Imports, Mentions};
use super::link::Linker;
use super::parts::Parts;
use super::probes::{self, MapSecrets};
use super::purpose::Purpose;
use super::unit::Unit;

/// What the compiler and the linker told about a program.
#[derive(Debug, Serialize, Deserialize)]
pub struct Facts {
    /// The slots whose probes the compiler kept, sorted.
    pub kept_slots: Vec<u32>,
    /// Every symbol that the program uses and does not define.
    pub references: Vec<String>,
    pub mentions: Mentions,
    /// Some input may choose an address that the program reads, writes or jumps to.
    pub follows_pointers: bool,
    /// In the order in which their stubs are numbered.
    pub undefined: Vec<Undefined>,
    pub compiler: String,
    /// The flags that the program turned out to need.
    pub remedies: Vec<String>,
}

/// A program with the harness, ready to be a fork server.
#[derive(Debug)]
pub struct Executable {
    pub file: File,
    pub purpose: Purpose,
    pub model: DataModel,
    /// The number of slots in its coverage map.
    pub slots: usize,
    pub secrets: MapSecrets,
    /// The size of what it reports to the generator; zero for any other build.
    pub guide_bytes: usize,
    /// The program can execute instructions that C would not give it.
    pub has_assembly: bool,
    pub facts: Facts,
    pub from_cache: bool,
}

impl Executable {
    pub fn imports(&self) -> Imports<'_> {
        Imports {
            names: &self.facts.references,
            mentions: self.facts.mentions,
        }
    }

    /// The harness's input functions that the program calls.
    pub fn input_functions(&self) -> impl Iterator<Item = &'static InputFunction> {
        let names = self.facts.references.iter();
        names.filter_map(|name| InputFunction::named(name))
    }

    /// Whether the program may learn the time, chance or its processor with neither a system call
    /// nor the vDSO.
    pub fn reads_hardware(&self) -> bool {
        self.has_assembly || self.imports().has("sched_getcpu")
    }

    /// Whether a test could behave differently after a pause.
    pub fn notices_time(&self) -> bool {
        self.has_assembly || self.imports().notices_time()
    }

    /// Whether only its limit can end a test that is in an endless loop. A function that nothing
    /// defines cannot, whatever its name.
    pub fn is_undisturbed(&self) -> bool {
        let (undefined, mentions) = (&self.facts.undefined, self.facts.mentions);
        let mut names = self.facts.references.clone();
        names.retain(|name| undefined.iter().all(|symbol| symbol.name != *name));

        let names = &names;
        Imports { names, mentions }.is_undisturbed()
    }

    /// The bytes of its file.
    pub fn image(&self) -> Result<Mmap> {
        sandbox::map_finished(&self.file).doing("read the executable")
    }

    pub fn uses_threads(&self) -> bool {
        self.imports().starts_threads()
    }
}

/// Rewritten C, and how to build it.
pub struct Recipe<'a> {
    pub program: &'a Program,
    pub text: &'a [u8],
    pub slots: u32,
    pub criterion: &'a Criterion,
    pub purpose: Purpose,
    pub guide_bytes: usize,
    /// How to compile it on several cores. The executable is the same either way.
    pub parts: Option<Parts<'a>>,
    /// What an earlier build of the same program has learned, which saves the attempts that failed.
    pub precedent: Option<&'a Facts>,
}

/// A larger executable is nearly all data, which is made again about as fast as it is checked.
const LARGEST_CACHED: usize = 64 << 20;

/// Takes a cache entry apart. It is one line of JSON, then the executable.
fn split_entry(entry: &[u8]) -> Option<(Facts, &[u8])> {
    let (facts, image) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
    Some((serde_json::from_slice(facts).ok()?, image))
}

/// Compiles and links a recipe, unless the cache has its executable. `source` is the user's own
/// text, for error messages.
pub fn build(
    compiler: &Compiler,
    recipe: &Recipe,
    source: &[u8],
    cache: Option<&Cache>,
) -> Result<Executable> {
    let (model, slots) = (compiler.task.model(), recipe.slots as usize);
    // The cache holds the placeholders, so each run has secrets of its own.
    let secrets = MapSecrets::new(model, slots)?;
    let settings = (recipe.purpose, recipe.criterion);
    let cached = fingerprint::cache_slot(compiler, cache, settings, recipe.text);

    let entry = cached.as_ref().and_then(|(cache, key)| cache.get(key));
    let stored = entry.as_deref().and_then(split_entry);
    let from_cache = stored.is_some();
    let (facts, file) = match stored {
        Some((facts, image)) => {
            let patches = secrets.patches(image)?;
            (facts, sandbox::executable_in_memory(image, &patches))
        }
        None => {
            let facts = compile_and_link(compiler, recipe, source)?;
            let (linked, image) = compiler.output("program")?;
            let patches = secrets.patches(&image)?;

            let cached = cached.filter(|_| image.len() <= LARGEST_CACHED);
            if let (Some((cache, key)), Ok(line)) = (cached, serde_json::to_vec(&facts)) {
                cache.put(&key, &[&line[..], b"\n", &image].concat());
            }
            (facts, sandbox::executable_in_memory(linked, &patches))
        }
    };

    Ok(Executable {
        file: file.doing("hold the executable in memory")?,
        purpose: recipe.purpose,
        model,
        slots,
        secrets,
        guide_bytes: recipe.guide_bytes,
        has_assembly: recipe.program.chooses_instructions(),
        facts,
        from_cache,
    })
}

/// The C library's variables that are thread-local, each with the function that finds it.
const THREAD_LOCAL_VARIABLES: [(&str, &str); 2] = [
    ("errno", "__errno_location"),
    ("h_errno", "__h_errno_location"),
];

/// Compiles the program, and adapts it until it links as it would with the right flags or
/// definitions. The executable is `program` in the compiler's folder.
fn compile_and_link(compiler: &Compiler, recipe: &Recipe, source: &[u8]) -> Result<Facts> {
    let flags = recipe.purpose.flags().iter().copied();
    let mut unit = Unit::new(compiler, recipe.program, recipe.text, flags);
    if let Criterion::Call(name) = recipe.criterion {
        // The compiler must not replace a call of the target by something else.
        unit.flags.push(format!("-fno-builtin-{name}"));
    }

    let own_flags = unit.flags.len();
    let known = recipe.precedent;
    unit.flags
        .extend(known.iter().flat_map(|facts| facts.remedies.clone()));

    let mut object = match &recipe.parts {
        Some(parts) if parts.compile(compiler, &unit.flags)? => unit.read_object()?,
        _ => unit.compile_first(source)?,
    };
    if !object.defines_main {
        let cause = "has no function `main`";
        return Err(Error::input(&compiler.task.program, cause));
    }

    for (variable, locator) in THREAD_LOCAL_VARIABLES {
        let reference = object.reference(variable);
        if reference.is_some_and(|symbol| !symbol.is_thread_local) {
            object = unit.redirect_variable(variable, locator)?;
        }
    }

    let mentions = Mentions::of(recipe.program);
    let undefined = loop {
        let linker = Linker {
            compiler,
            program: recipe.program,
            mentions,
            object: &object,
            criterion: recipe.criterion,
            purpose: recipe.purpose,
        };
        let undefined = linker.link(known.map_or(&[], |facts| &facts.undefined))?;

        if !unit.emit_inline_functions(undefined.iter().map(|symbol| symbol.name.clone())) {
            break undefined;
        }
        object = unit.compile()?;
    };

    let (_, code) = compiler.output("program.o")?;
    Ok(Facts {
        kept_slots: probes::kept_slots(&code, compiler.task.model(), recipe.slots as usize)?,
        references: object.undefined_names(),
        mentions,
        follows_pointers: recipe.program.follows_pointers(),
        undefined,
        compiler: object.compiler,
        remedies: unit.flags.split_off(own_flags),
    })
}

//! Runs the linker that gcc would run, without gcc, `collect2` and the plugin for LTO.
//!
//! gcc is asked once for the command. Each link then gets trimmed copies of the shared libraries.
//! Wherever the toolchain is not the plain one that this expects, the caller links through gcc.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use model::error::{Blame, Result};
use model::support::files::{self, WorkFolder};
use model::task::DataModel;

use super::diagnostics::DriverPlan;
use super::object::Object;
use super::shared_library::{SharedLibrary, SymbolNames};

/// This word stands for the inputs of a link in the command that gcc is asked for.
const INPUTS: &str = "--suitecov-inputs";

/// The arguments that make gcc print the command, after the one for the data model.
pub fn question() -> [String; 7] {
    let inputs = format!("-Wl,{INPUTS}");
    let plain = "-fno-use-linker-plugin";
    ["-###", plain, "-pie", "-o", "program", &inputs, "-lm"].map(str::to_owned)
}

/// What the static parts of the C library take from the shared one. If one takes anything else, the
/// link fails and gcc repeats it.
const TAKEN_BY_ARCHIVES: [&str; 2] = ["__cxa_atexit", "__stack_chk_fail"];

/// A linker script that only names a library's files is far shorter than this.
const LONGEST_SCRIPT: usize = 4096;

/// What the linker finds for an argument such as `-lc`.
#[derive(Debug)]
struct LinkedLibrary {
    argument: String,
    /// The name and the text of the script that names its files, if it has one. The text names the
    /// copies.
    script: Option<(String, String)>,
    /// Its shared files, each with the name of its copy.
    shared: Vec<(String, SharedLibrary)>,
}

impl LinkedLibrary {
    /// Finds a library as the linker would, if it is a shared one for this data model.
    fn find(argument: &str, folders: &[String], model: DataModel) -> Option<LinkedLibrary> {
        let name = argument.strip_prefix("-l")?;
        let path = search(folders, &[format!("lib{name}.so"), format!("lib{name}.a")])?;
        let mut library = LinkedLibrary {
            argument: argument.to_owned(),
            script: None,
            shared: Vec::new(),
        };

        if let Some(shared) = SharedLibrary::read(&path, model) {
            library.shared.push((files::file_name(&path), shared));
            return Some(library);
        }

        let script = String::from_utf8(files::head(&path, LONGEST_SCRIPT as u64).ok()?).ok()?;
        let mut rewritten = script.clone();
        for word in script.split([' ', '\n', '(', ')']) {
            if word.contains(".so.") {
                let name = files::file_name(Path::new(word));
                let path = search(folders, &[word.to_owned()])?;
                rewritten = rewritten.replace(word, &name);
                library
                    .shared
                    .push((name, SharedLibrary::read(&path, model)?));
            }
        }

        library.script = Some((files::file_name(&path), rewritten));
        (script.len() < LONGEST_SCRIPT && !library.shared.is_empty()).then_some(library)
    }

    /// Whether the linker could take anything from the library. An unneeded shared file is dropped.
    fn may_be_needed(&self, names: &SymbolNames) -> bool {
        let has_archive = (self.script.iter()).any(|(_, text)| text.contains(".a"));
        has_archive || (self.shared.iter()).any(|(_, shared)| shared.defines_any(names))
    }

    fn write_trimmed(&self, folder: &WorkFolder, names: &SymbolNames) -> Result<()> {
        if let Some((name, text)) = &self.script {
            folder.write(name, text)?;
        }
        for (name, shared) in &self.shared {
            let written = shared.write_trimmed(&folder.path(name), names);
            written.doing("write a temporary file")?;
        }
        Ok(())
    }
}

/// The first file with one of these names in the first folder that has one.
fn search(folders: &[String], names: &[String]) -> Option<PathBuf> {
    let within = |folder| names.iter().map(move |name| Path::join(folder, name));
    let mut candidates = folders.iter().map(Path::new).flat_map(within);
    candidates.find(|path| path.exists())
}

/// The linker's arguments, if the link is plain: gcc runs only `collect2`, `collect2` runs the `ld` on
/// `PATH`, and `ld` looks for libraries only in the folders that the arguments name.
fn plain_arguments(plan: &DriverPlan) -> Option<Vec<String>> {
    let [command] = &plan.commands[..] else {
        return None;
    };
    let (program, arguments) = command.split_first()?;
    let mut arguments = arguments.to_vec();
    arguments.retain(|word| word != "-fno-lto");

    let linkers = ["real-ld", "collect-ld", "ld"].map(str::to_owned);
    let is_unusual = |word: &String| {
        word.starts_with("-f")
            || word.starts_with("-L") && !word.starts_with("-L/")
            || word.starts_with("--sysroot") && word != "--sysroot=/"
    };
    let is_plain = program.ends_with("/collect2")
        && !plan.program_folders.is_empty()
        && search(&plan.program_folders, &linkers).is_none()
        && !arguments.iter().any(is_unusual)
        && arguments.iter().any(|word| word == INPUTS);
    is_plain.then_some(arguments)
}

/// The linker's command for one data model, and the libraries that it reads.
#[derive(Debug)]
pub struct DirectLink {
    arguments: Vec<String>,
    libraries: Vec<LinkedLibrary>,
    /// The symbols that every link has, apart from the program's.
    common_names: Vec<String>,
}

impl DirectLink {
    /// Takes gcc's answer to the [`question`]. `own_names` are those that the harness brings.
    pub fn new(plan: &DriverPlan, model: DataModel, own_names: Vec<String>) -> Option<Self> {
        let arguments = plain_arguments(plan)?;

        let folders = arguments.iter().filter_map(|word| word.strip_prefix("-L"));
        let folders: Vec<String> = folders.map(str::to_owned).collect();
        let mut libraries: Vec<LinkedLibrary> = Vec::new();
        for word in &arguments {
            if libraries.iter().all(|known| known.argument != *word) {
                libraries.extend(LinkedLibrary::find(word, &folders, model));
            }
        }

        // The other files on the command line start and end a program.
        let mut common_names = own_names;
        common_names.extend(TAKEN_BY_ARCHIVES.map(str::to_owned));
        for path in arguments.iter().filter(|word| word.ends_with(".o")) {
            common_names.extend(Object::read(&fs::read(path).ok()?).ok()?.globals);
        }

        Some(DirectLink {
            arguments,
            libraries,
            common_names,
        })
    }

    /// Writes the libraries for an object into the folder in which the linker is to run, and returns
    /// the linker's arguments. `inputs` must turn on `--as-needed`.
    pub fn prepare(
        &self,
        folder: &WorkFolder,
        object: &Object,
        inputs: &[OsString],
    ) -> Result<Vec<OsString>> {
        let mut unneeded = Vec::new();
        if !self.uses_several_variables(object) {
            unneeded = self.write_libraries(folder, object)?;
        }

        let mut arguments = vec![OsString::from("-L.")];
        for word in &self.arguments {
            if word == INPUTS {
                arguments.extend_from_slice(inputs);
            } else if !unneeded.contains(&word) {
                arguments.push(word.into());
            }
        }
        Ok(arguments)
    }

    /// Whether an object uses more than one variable of the libraries. The linker may move those into
    /// the program, in an order that depends on every symbol that it has read.
    fn uses_several_variables(&self, object: &Object) -> bool {
        let used = unversioned(object.undefined.iter().map(|symbol| &symbol.name));
        let files = self.libraries.iter().flat_map(|library| &library.shared);

        let variables = files.flat_map(|(_, shared)| shared.variables());
        variables.filter(|name| used.contains(name)).count() > 1
    }

    /// Writes a trimmed copy of each library that may be needed, and returns the others' arguments.
    fn write_libraries(&self, folder: &WorkFolder, object: &Object) -> Result<Vec<&String>> {
        let mut names = unversioned(self.common_names.iter().chain(&object.globals));
        let (needed, unneeded): (Vec<&LinkedLibrary>, Vec<&LinkedLibrary>) =
            (self.libraries.iter()).partition(|library| library.may_be_needed(&names));

        for (_, shared) in needed.iter().flat_map(|library| &library.shared) {
            names.extend(shared.references());
        }
        for library in needed {
            library.write_trimmed(folder, &names)?;
        }
        Ok(unneeded.iter().map(|library| &library.argument).collect())
    }
}

/// Some names without the versions that assembly can ask for, as in `fopen@GLIBC_2.0`.
fn unversioned<'a>(names: impl Iterator<Item = &'a String>) -> SymbolNames<'a> {
    let bare = names.filter_map(|name| name.split('@').next());
    bare.map(str::as_bytes).collect()
}

//! Resolves the paths of each module to the files that they lead to.
//!
//! A parent that re-exports an item of its descendant only passes it on. The `pub use` line is
//! therefore no dependency, and whoever uses the item depends on the file that defines it. Calls
//! of methods are not seen, as that would take types.

use std::collections::BTreeMap;

use crate::sources::{Files, GLOB, Import, Module, Path, parse_crate};

/// How many imports one path may pass. Globs, and a name that hides a crate's, lead in circles.
const MOST_HOPS: usize = 8;

/// The file `user` depends on the file `used`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    pub user: String,
    pub used: String,
}

/// The dependencies between the files of a crate, each with one path that causes it.
pub fn find(files: &Files) -> BTreeMap<Dependency, String> {
    let resolver = Resolver {
        modules: parse_crate(files),
    };

    let mut dependencies = BTreeMap::new();
    for (place, module) in &resolver.modules {
        let imports = module.imports.iter();
        let own_imports = imports.filter(|import| !resolver.passes_on(place, import));

        for path in own_imports
            .map(|import| &import.path)
            .chain(&module.mentions)
        {
            let Some(Target::Item(owner)) = resolver.resolve(place, path, 0) else {
                continue;
            };
            let dependency = Dependency {
                user: module.file.clone(),
                used: resolver.modules[&owner].file.clone(),
            };
            if dependency.user != dependency.used {
                dependencies.entry(dependency).or_insert(path.join("::"));
            }
        }
    }
    dependencies
}

/// What a path leads to.
enum Target {
    /// A module itself. Only the use of something in it is a dependency.
    Module(Path),
    /// An item in this module.
    Item(Path),
    /// Something in another crate.
    External,
}

struct Resolver {
    modules: BTreeMap<Path, Module>,
}

impl Resolver {
    /// Whether an import is a parent's re-export from one of its children.
    fn passes_on(&self, place: &Path, import: &Import) -> bool {
        let relative = match import.path.as_slice() {
            [first, rest @ ..] if first == "self" => rest,
            [first, rest @ ..] if first == "crate" => {
                rest.strip_prefix(place.as_slice()).unwrap_or_default()
            }
            whole => whole,
        };
        let child = relative.first().and_then(|name| self.child(place, name));
        import.is_public && child.is_some()
    }

    fn child(&self, place: &Path, name: &str) -> Option<Path> {
        let child = [place.as_slice(), &[name.to_owned()]].concat();
        self.modules.contains_key(&child).then_some(child)
    }

    /// Follows a path as it is written in the module `start`. A name that the module does not
    /// know, such as that of a variable or of another crate, gives `None`.
    fn resolve(&self, start: &Path, path: &[String], hops: usize) -> Option<Target> {
        let mut place = start.clone();

        for (index, name) in path.iter().enumerate() {
            // A function may share its name with a module, as in `pub use reduce::reduce`.
            let is_last = index + 1 == path.len();
            let child = self.child(&place, name).filter(|_| !is_last);

            let target = match (name.as_str(), child) {
                (_, Some(child)) => Target::Module(child),
                ("crate", _) => Target::Module(Path::new()),
                ("self", _) => Target::Module(place),
                ("super", _) => Target::Module(place.split_last()?.1.to_vec()),
                (GLOB, _) => Target::Item(place),
                _ if index == 0 => self.look_up(start, &place, name, hops)?,
                // What cannot be found in a module is defined there by a macro.
                _ => self
                    .look_up(start, &place, name, hops)
                    .unwrap_or(Target::Item(place)),
            };
            match target {
                Target::Module(module) => place = module,
                other => return Some(other),
            }
        }
        Some(Target::Module(place))
    }

    /// Finds what a name means in the module `place`, for a path that is written in `start`.
    fn look_up(&self, start: &Path, place: &Path, name: &str, hops: usize) -> Option<Target> {
        let module = &self.modules[place];
        if module.definitions.contains(name) {
            return Some(Target::Item(place.clone()));
        }
        if hops == MOST_HOPS {
            return None;
        }

        if let Some(import) = module.imports.iter().find(|import| import.name == name) {
            let target = self.resolve(place, &import.path, hops + 1);
            let is_transparent = place == start || self.passes_on(place, import);
            return Some(match target {
                Some(Target::Item(_)) if !is_transparent => Target::Item(place.clone()),
                Some(target) => target,
                None => Target::External,
            });
        }
        if let Some(child) = self.child(place, name) {
            return Some(Target::Module(child));
        }

        let mut globs = module.imports.iter().filter(|import| import.name == GLOB);
        globs.find_map(|glob| match self.resolve(place, &glob.path, hops + 1)? {
            Target::Item(source) if source != *place => {
                self.look_up(&source, &source, name, hops + 1)
            }
            _ => None,
        })
    }
}

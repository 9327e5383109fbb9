//! Reads the modules of a crate with `syn`: what each defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree, Visibility};

/// The segments of a path. That of a module starts below the crate's root, which is empty.
pub type Path = Vec<String>;

/// The text of each file of a crate, by its path below `src`.
pub type Files = BTreeMap<String, String>;

pub const ROOT_FILE: &str = "lib.rs";
/// The last segment and the name of an import such as `use a::*`.
pub const GLOB: &str = "*";

/// One leaf of a `use` tree.
pub struct Import {
    pub name: String,
    pub path: Path,
    pub is_public: bool,
}

#[derive(Default)]
pub struct Module {
    /// The file that holds the module. An inline module shares that of its parent.
    pub file: String,
    pub definitions: BTreeSet<String>,
    pub imports: Vec<Import>,
    /// The paths in types, expressions, patterns, attributes and the arguments of macros.
    pub mentions: BTreeSet<Path>,
}

/// Parses the root file, and every file that a `mod` line leads to.
pub fn parse_crate(files: &Files) -> BTreeMap<Path, Module> {
    let mut reader = Reader {
        files,
        modules: BTreeMap::new(),
        current: Path::new(),
    };
    reader.read_file(ROOT_FILE);
    reader.modules
}

struct Reader<'a> {
    files: &'a Files,
    modules: BTreeMap<Path, Module>,
    current: Path,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn read_file(&mut self, name: &str) {
        let text = self.files.get(name);
        let text = text.unwrap_or_else(|| panic!("{name} is missing"));
        let syntax = syn::parse_file(text).unwrap_or_else(|error| panic!("{name}: {error}"));

        self.module().file = name.to_owned();
        self.read_items(&syntax.items);
    }

    fn read_items(&mut self, items: &[Item]) {
        for item in items {
            self.module().definitions.extend(defined_name(item));
            self.visit_item(item);
        }
    }

    fn read_use_tree(&mut self, tree: &UseTree, prefix: &[String], visibility: &Visibility) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                let prefix = [prefix, &[step.ident.to_string()]].concat();
                return self.read_use_tree(&step.tree, &prefix, visibility);
            }
            UseTree::Group(group) => {
                for member in &group.items {
                    self.read_use_tree(member, prefix, visibility);
                }
                return;
            }
            UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => (GLOB.to_owned(), None),
        };

        let mut path = prefix.to_vec();
        if last != "self" {
            path.push(last);
        }
        self.module().imports.push(Import {
            name: alias.unwrap_or_else(|| path[path.len() - 1].clone()),
            path,
            is_public: !matches!(visibility, Visibility::Inherited),
        });
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        let parent_file = self.module().file.clone();
        self.current.push(item.ident.to_string());

        let stem = self.current.join("/");
        if let Some((_, items)) = &item.content {
            self.module().file = parent_file;
            self.read_items(items);
        } else if self.files.contains_key(&format!("{stem}.rs")) {
            self.read_file(&format!("{stem}.rs"));
        } else {
            self.read_file(&format!("{stem}/mod.rs"));
        }

        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.read_use_tree(&item.tree, &[], &item.vis);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|step| step.ident.to_string());
        self.module().mentions.insert(segments.collect());
        visit::visit_path(self, path);
    }

    /// The arguments of a macro have no grammar, so any run of names and `::` counts as a path.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut paths: Vec<Path> = Vec::new();
        let mut punctuation = String::new();

        for token in tokens.clone() {
            match token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(name) => match (punctuation.as_str(), paths.last_mut()) {
                    ("::", Some(path)) => path.push(name.to_string()),
                    // A field or a method is no path.
                    (".", _) => {}
                    _ => paths.push(vec![name.to_string()]),
                },
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }

        self.module().mentions.extend(paths);
    }
}

fn defined_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

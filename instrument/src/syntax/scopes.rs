//! What each name means at a place in the program. C's grammar depends on it.

use std::collections::HashMap;

/// What a name is declared as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Typedef(TypeKind),
    Enumerator,
    /// A variable or a function.
    Object,
}

/// What is known of a type. A null pointer constant may be cast to `void *` and to no other pointer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TypeKind {
    Void,
    VoidPointer,
    /// The type is given by `typeof`, and so is unknown.
    Unknown,
    Other,
}

impl TypeKind {
    /// The kind of a pointer to this type.
    pub fn pointer(self) -> TypeKind {
        match self {
            TypeKind::Void => TypeKind::VoidPointer,
            TypeKind::Unknown => TypeKind::Unknown,
            TypeKind::VoidPointer | TypeKind::Other => TypeKind::Other,
        }
    }
}

/// The names that are declared outside any function.
pub(super) type FileScope = HashMap<Vec<u8>, Binding>;

/// The blocks that are open at a place, within a file scope.
pub(super) struct Scopes<'a> {
    file: &'a FileScope,
    /// For each name, its declarations from the outermost to the innermost.
    bindings: HashMap<&'a [u8], Vec<Binding>>,
    /// The names in the order of their declarations.
    declared: Vec<&'a [u8]>,
}

/// The start of a block, to which [`Scopes::leave`] returns.
pub(super) struct BlockStart(usize);

impl<'a> Scopes<'a> {
    pub fn within(file: &'a FileScope) -> Self {
        Scopes {
            file,
            bindings: HashMap::new(),
            declared: Vec::new(),
        }
    }

    pub fn lookup(&self, name: &[u8]) -> Option<Binding> {
        let innermost = self.bindings.get(name).and_then(|bindings| bindings.last());
        innermost.or_else(|| self.file.get(name)).copied()
    }

    pub fn declare(&mut self, name: &'a [u8], binding: Binding) {
        self.bindings.entry(name).or_default().push(binding);
        self.declared.push(name);
    }

    pub fn enter(&self) -> BlockStart {
        BlockStart(self.declared.len())
    }

    pub fn leave(&mut self, start: BlockStart) {
        for name in self.declared.drain(start.0..) {
            self.bindings.get_mut(name).and_then(Vec::pop);
        }
    }

    /// Everything that has been declared, as the scope in which function bodies are read.
    pub fn into_file_scope(self) -> FileScope {
        let bindings = self.bindings.into_iter();
        bindings
            .filter_map(|(name, bindings)| Some((name.to_vec(), *bindings.last()?)))
            .collect()
    }
}

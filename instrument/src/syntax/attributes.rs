//! Finds attributes in either spelling, and knows what the harmless attributes and pragmas do.

use super::lexer::Directive;
use super::tokens::Tokens;

/// What a known attribute or pragma does. None of these sends control anywhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Without optimisation, it changes no value.
    Advice,
    /// It changes a layout, a type, a calling convention or what a name is linked to.
    Representation,
}

/// The effect of an attribute, or `None` if it may do anything.
#[rustfmt::skip]
fn effect_of_attribute(name: &str) -> Option<Effect> {
    Some(match name {
        "access" | "alloc_align" | "alloc_size" | "always_inline" | "artificial" | "cdecl" | "cold"
        | "const" | "deprecated" | "designated_init" | "error" | "externally_visible"
        | "fallthrough" | "flatten" | "format" | "format_arg" | "gnu_inline" | "hot" | "leaf"
        | "malloc" | "may_alias" | "maybe_unused" | "no_instrument_function" | "no_sanitize"
        | "no_sanitize_address" | "no_stack_protector" | "noclone" | "nodebug" | "nodiscard"
        | "noinline" | "noipa" | "nonnull" | "nonstring" | "noreturn" | "nothrow" | "pure"
        | "returns_nonnull" | "sentinel" | "unavailable" | "unused" | "used" | "visibility"
        | "warn_unused_result" | "warning" => Effect::Advice,

        "aligned" | "common" | "fastcall" | "gcc_struct" | "min_vector_width" | "mode" | "ms_abi"
        | "ms_struct" | "nocommon" | "packed" | "regparm" | "returns_twice"
        | "scalar_storage_order" | "stdcall" | "sysv_abi" | "target" | "tls_model"
        | "transparent_union" | "vector_size" | "weak" => Effect::Representation,
        _ => return None,
    })
}

/// One attribute, as in `__attribute__((name))` or `[[gnu::name]]`.
pub(crate) struct GnuAttribute {
    /// The token of its name.
    pub token: usize,
    /// Its name without a namespace, and without underscores around it.
    pub name: String,
}

impl GnuAttribute {
    /// Gives `None` if the attribute may do anything.
    pub fn effect(&self) -> Option<Effect> {
        effect_of_attribute(&self.name)
    }
}

impl Directive {
    /// The effect of a pragma, or `None` if it may do anything.
    pub fn effect_of_pragma(&self) -> Option<Effect> {
        let words: Vec<&str> = self.words.iter().map(String::as_str).collect();

        match words[..] {
            ["GCC", "diagnostic" | "visibility" | "system_header" | "unroll" | "ivdep", ..]
            | ["clang", "diagnostic" | "loop", ..]
            | [] | ["merger" | "once" | "message" | "push_macro" | "pop_macro", ..]
            // Windows drivers have these, and both compilers ignore them.
            | ["warning" | "alloc_text" | "function" | "intrinsic" | "region" | "endregion", ..] => {
                Some(Effect::Advice)
            }
            ["GCC", "target" | "push_options" | "pop_options", ..]
            | ["pack" | "STDC" | "scalar_storage_order" | "omp", ..] => Some(Effect::Representation),
            _ => None,
        }
    }
}

impl Tokens {
    pub fn pragmas(&self) -> impl Iterator<Item = &Directive> {
        let directives = self.directives.iter();
        directives.filter(|directive| directive.name == "pragma")
    }

    /// The attributes of the whole text, in their order.
    pub fn attributes(&self) -> impl Iterator<Item = GnuAttribute> {
        let inner_bracket = |at: usize| match self.spelling(at) {
            b"__attribute__" | b"__attribute" if self.is(at + 2, "(") => Some(at + 2),
            b"[" if self.is(at + 1, "[") => Some(at + 1),
            _ => None,
        };
        let lists = (0..self.len()).filter_map(inner_bracket);
        lists.flat_map(|open| self.attributes_in(open))
    }

    fn attributes_in(&self, open: usize) -> Vec<GnuAttribute> {
        let mut attributes = Vec::new();

        let mut at = open + 1;
        while at < self.partner(open) {
            let is_namespace = self.is(at + 1, ":");
            if self.is_word(at) && !is_namespace {
                let name = self.string(at).trim_matches('_').to_owned();
                attributes.push(GnuAttribute { token: at, name });
            }
            at = self.after(at);
        }
        attributes
    }
}

//! Compares the type with which a program declares an input function to the type that it has.

use model::protocol::{CLASS_DOUBLE, CLASS_FLOAT};
use model::suite::value::{Form, InputFunction};
use model::task::DataModel;

/// Whether a C type, given as its words, holds the same values as the type that `function` returns.
pub fn matches(words: &str, function: &InputFunction, model: DataModel) -> bool {
    let declared = TypeWords(words);

    // Nobody uses the result of a function that fills memory. The widths of an enum and of
    // `sector_t` are the choice of the compiler and of the kernel.
    if function.form == Form::Bytes || declared.has("enum") || function.name == "sector_t" {
        return true;
    }

    let returns_pointer = function.c_type.ends_with('*');
    if returns_pointer || declared.has("*") {
        return returns_pointer && declared.has("*");
    }

    let returns_float = matches!(function.class, CLASS_FLOAT | CLASS_DOUBLE);
    if returns_float || declared.has_any(&["float", "double"]) {
        let same_base = declared.has(function.c_type.trim_start_matches("long "));
        let same_length = (declared.longs() > 0) == function.c_type.starts_with("long");
        return same_base && same_length;
    }

    declared.integer_bits(model) == Some(function.bits(model))
        && declared.is_signed() == function.is_signed()
}

/// The words of a C type, with spaces between them.
struct TypeWords<'a>(&'a str);

impl TypeWords<'_> {
    /// Whether the type has a word. Outer underscores are ignored, so `Bool` finds `_Bool`.
    fn has(&self, wanted: &str) -> bool {
        let mut words = self.0.split(' ');
        words.any(|word| word.trim_matches('_') == wanted)
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|word| self.has(word))
    }

    fn longs(&self) -> usize {
        self.0.split(' ').filter(|word| *word == "long").count()
    }

    /// The width of the type, or `None` if it is no integer type.
    fn integer_bits(&self, model: DataModel) -> Option<u32> {
        if self.has_any(&["void", "struct", "union"]) {
            None
        } else if self.has("Bool") {
            Some(1)
        } else if self.has("char") {
            Some(8)
        } else if self.has("short") {
            Some(16)
        } else if self.has_any(&["int128", "int128_t", "uint128_t"]) {
            Some(128)
        } else {
            match self.longs() {
                0 => Some(32),
                1 => Some(model.bits()),
                _ => Some(64),
            }
        }
    }

    fn is_signed(&self) -> bool {
        !self.has_any(&["unsigned", "Bool", "uint128_t"])
    }
}

//! Restates the integer types that older C libraries declare by a machine mode.

use super::linkage::Arithmetic;
use crate::syntax::{Edits, Tokens};

/// Makes `typedef signed char T;` of `typedef int T __attribute__((mode(QI)));`, which is the same type
/// to a compiler. Any other use of the attribute stays, and keeps the program from having a model.
pub(super) fn spell_out_modes(tokens: &Tokens, arithmetic: Arithmetic, edits: &mut Edits) {
    for attribute in tokens.attributes().filter(|own| own.name == "mode") {
        let (mode, end) = (attribute.token + 2, attribute.token + 6);
        let keyword = attribute.token.saturating_sub(3);
        let is_alone = tokens.spelling(keyword).starts_with(b"__attribute")
            && tokens.after(keyword + 1) == end
            && tokens.is(end, ";");
        if !is_alone {
            continue;
        }

        let (start, name) = (
            tokens.declaration_around(keyword).start,
            keyword.saturating_sub(1),
        );
        let sign = match tokens.joined(start..name).as_str() {
            "typedef int" | "typedef signed" | "typedef signed int" => "signed",
            "typedef unsigned" | "typedef unsigned int" => "unsigned",
            _ => continue,
        };

        let is_lp64 = arithmetic == Arithmetic::Strict;
        let width = match tokens.string(mode).trim_matches('_') {
            "QI" | "byte" => "char",
            "HI" => "short",
            "SI" => "int",
            "DI" | "word" | "pointer" if is_lp64 => "long",
            "DI" => "long long",
            "word" | "pointer" => "int",
            _ => continue,
        };

        edits.replace(start, format!("typedef {sign} {width}"));
        for at in (start + 1..name).chain(keyword..end) {
            edits.replace(at, "");
        }
    }
}

//! Tells harmless uses of `asm` from those that may jump, call or give a function a second name.

use std::collections::HashSet;

use crate::syntax::{Keyword, Kind, Program, Tokens};

/// The instructions after which control goes on with the next. Each may have a suffix for its width.
#[rustfmt::skip]
const PLAIN_INSTRUCTIONS: [&str; 42] = [
    "adc", "add", "and", "bsf", "bsr", "bswap", "bt", "btc", "btr", "bts", "cmp", "cmpxchg", "cpuid",
    "dec", "imul", "inc", "lea", "lfence", "lock", "mfence", "mov", "mul", "neg", "nop", "not", "or",
    "pause", "popcnt", "rdtsc", "rep", "rol", "ror", "sal", "sar", "sbb", "sfence", "shl", "shr",
    "sub", "xadd", "xchg", "xor",
];
/// What the C library's headers put before and after the name of a function, to choose a variant.
const VARIANT_PREFIXES: [&str; 6] = [
    "__isoc99_",
    "__isoc23_",
    "__xpg_",
    "__posix_",
    "__sysv_",
    "__",
];
const VARIANT_SUFFIXES: [&str; 3] = ["_time64", "64v2", "64"];

/// Says which use of `asm` is not known to be harmless, if there is one.
pub(super) fn doubt(program: &Program, used_words: &[usize]) -> Option<String> {
    let tokens = &program.tokens;
    let is_keyword = |&at: &usize| tokens.keyword(at) == Some(Keyword::Asm);
    let mut keywords = (0..tokens.len()).filter(is_keyword).peekable();
    keywords.peek()?;

    let used: HashSet<&[u8]> = used_words.iter().map(|&at| tokens.spelling(at)).collect();
    keywords.find_map(|keyword| {
        let text = text_of(tokens, keyword);
        if tokens.begins_assembly(keyword) {
            (!is_plain_code(&text)).then(|| "it has assembly that may jump or call".to_owned())
        } else {
            (!is_harmless_label(program, keyword, &text, &used))
                .then(|| "an `asm` label gives something a second name".to_owned())
        }
    })
}

/// The template of a statement, or the symbol of a label.
fn text_of(tokens: &Tokens, keyword: usize) -> String {
    let open = tokens.find(keyword, &["(", ";"]);
    let strings = (open + 1..).take_while(|&at| tokens.kind(at) == Some(Kind::String));
    strings
        .map(|at| tokens.string(at).trim_matches('"').to_owned())
        .collect()
}

/// Whether a template has only plain instructions, whose operands name no symbol and leave the
/// stack's registers alone.
fn is_plain_code(template: &str) -> bool {
    let text = template.replace("\\n", " ").replace("\\t", " ");
    let mut words = text.split([' ', '\t', ';', ',', '(', ')']);

    words.all(|word| {
        let is_instruction = |name: &str| PLAIN_INSTRUCTIONS.contains(&name);
        let number = word.trim_start_matches(['$', '-']);
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "%[]_".contains(letter);

        if word.starts_with('%') {
            word.chars().all(is_in_name) && !["sp", "bp", "ip"].iter().any(|own| word.contains(own))
        } else if let Some(digits) = number.strip_prefix("0x") {
            digits.chars().all(|digit| digit.is_ascii_hexdigit())
        } else {
            number.chars().all(|digit| digit.is_ascii_digit())
                || is_instruction(word)
                || word
                    .strip_suffix(['b', 'w', 'l', 'q'])
                    .is_some_and(is_instruction)
        }
    })
}

/// Whether a label only has a library's function stand for a variant of itself, or renames one that
/// the program never uses.
fn is_harmless_label(
    program: &Program,
    keyword: usize,
    symbol: &str,
    used: &HashSet<&[u8]>,
) -> bool {
    let tokens = &program.tokens;
    let name_token = tokens.partner(keyword - 1).saturating_sub(1);
    if !tokens.is(keyword - 1, ")") || !tokens.is_word(name_token) {
        return false;
    }

    // The assembler reads a symbol as it stands, so any other character may begin a directive.
    let is_identifier = (symbol.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let name = tokens.string(name_token);
    if !is_identifier || program.defines(&name) || program.defines(symbol) {
        return false;
    }
    !used.contains(name.as_bytes()) || is_variant(symbol, &name)
}

fn is_variant(symbol: &str, name: &str) -> bool {
    let prefixes = VARIANT_PREFIXES.iter().chain(&[""]);
    let mut suffixes =
        prefixes.filter_map(|prefix| symbol.strip_prefix(prefix)?.strip_prefix(name));

    // With nothing but underscores before it, a symbol such as `__fork` is another function.
    symbol.strip_prefix("__") != Some(name)
        && suffixes.any(|suffix| suffix.is_empty() || VARIANT_SUFFIXES.contains(&suffix))
}

//! A program's text as it is handed to the preprocessor.

use std::sync::OnceLock;

use memchr::memmem;

use super::lexer::Directive;
use super::line_markers;
use super::tokens::Tokens;

/// The builtins that tell a program where they stand in its text.
const POSITION_BUILTINS: [&str; 2] = ["__builtin_LINE", "__builtin_COLUMN"];

/// The user's file, or its formatted copy, with every token on its physical line.
pub struct Source {
    /// The tokens of the text without its own line markers.
    pub(crate) tokens: Tokens,
    /// The text with those markers, if it has any and needs the preprocessor.
    tagged: Option<Vec<u8>>,
    /// Every backend asks these two questions, and each answer takes a scan of the text.
    needs_preprocessor: OnceLock<bool>,
    depends_on_layout: OnceLock<bool>,
}

impl Source {
    /// Takes the bytes of a file; `name` is what messages and `__FILE__` call it.
    pub fn new(bytes: &[u8], name: &str) -> Source {
        // The name goes into a line marker and must come back from the preprocessor unchanged.
        let is_plain = |c: char| c == ' ' || (c.is_ascii_graphic() && !matches!(c, '"' | '\\'));
        let name = name.replace(|c| !is_plain(c), "_");

        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let written = Tokens::new(bytes.to_vec(), &name);
        if !written.directives.iter().any(Directive::is_marker) {
            return Source::of(written);
        }

        let mut source = Source::of(Tokens::new(line_markers::blanked(&written), &name));
        if source.needs_preprocessor() {
            source.tagged = Some(line_markers::tagged(&written, &source.tokens));
        }
        source
    }

    fn of(tokens: Tokens) -> Source {
        Source {
            tokens,
            tagged: None,
            needs_preprocessor: OnceLock::new(),
            depends_on_layout: OnceLock::new(),
        }
    }

    /// Takes a text that has been through the preprocessor, so that no name in it is a macro.
    pub(crate) fn preprocessed(bytes: &[u8], name: &str) -> Source {
        Source {
            tagged: None,
            ..Source::new(bytes, name)
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.tokens.files[0]
    }

    /// The text to compile or preprocess. Its first line names the file.
    pub fn text(&self) -> Vec<u8> {
        let first_line = format!("#line 1 \"{}\"\n", self.name());
        let text = self.tagged.as_ref().unwrap_or(&self.tokens.text);

        [first_line.as_bytes(), text].concat()
    }

    /// The tokens of the preprocessor's output for [`Source::text`], on their physical lines.
    pub(super) fn tokens_of_output(&self, mut preprocessed: Vec<u8>) -> Tokens {
        if self.tagged.is_some() {
            preprocessed = line_markers::corrected(preprocessed, self.name());
        }
        Tokens::new(preprocessed, self.name())
    }

    /// Whether the preprocessor could change the structure of the text. If not, it need not run.
    pub fn needs_preprocessor(&self) -> bool {
        let tokens = &self.tokens;
        *self.needs_preprocessor.get_or_init(|| {
            tokens
                .directives
                .iter()
                .any(|directive| directive.name != "pragma")
                || self.splices().next().is_some()
                || (0..tokens.len()).any(|index| is_predefined(tokens.spelling(index)))
        })
    }

    /// Whether moving tokens could change what the program does. Only the number of a line or the
    /// spelling of an argument can show that, and a header or a pasted name may hide either.
    pub fn depends_on_layout(&self) -> bool {
        let text = &self.tokens.text;
        let may_show_it = |directive: &Directive| {
            let after_sign = &text[directive.bytes.clone()][1..];
            let is_simple = matches!(
                directive.name.as_str(),
                "define"
                    | "undef"
                    | "if"
                    | "ifdef"
                    | "ifndef"
                    | "elif"
                    | "else"
                    | "endif"
                    | "pragma"
            );
            !is_simple || after_sign.contains(&b'#') || memmem::find(after_sign, b"%:").is_some()
        };
        let splits_word =
            |at: usize| at > 0 && (text[at - 1].is_ascii_alphanumeric() || text[at - 1] == b'_');

        let macros_may_show_it = || {
            self.tagged.is_some()
                || self.tokens.directives.iter().any(may_show_it)
                || self.splices().any(splits_word)
                || self.tokens.mentions("__LINE__")
        };

        let is_mentioned = |name: &str| self.tokens.mentions(name);
        *self.depends_on_layout.get_or_init(|| {
            POSITION_BUILTINS.into_iter().any(is_mentioned)
                || self.needs_preprocessor() && macros_may_show_it()
        })
    }

    /// The offset of each backslash that joins two lines.
    fn splices(&self) -> impl Iterator<Item = usize> {
        let text = &self.tokens.text;
        memchr::memchr_iter(b'\\', text)
            .filter(|at| matches!(text.get(at + 1), Some(b'\n' | b'\r')))
    }

    /// Whether its only directive includes a system header, and it has no `assert`, which would expand
    /// to the number of its line. [`Program::is_verbatim`](crate::Program::is_verbatim) may then hold.
    pub fn may_be_verbatim(&self) -> bool {
        let tokens = &self.tokens;
        let [directive] = &tokens.directives[..] else {
            return false;
        };

        directive.name == "include"
            && directive.words.first().is_some_and(|word| word == "<")
            && self.tagged.is_none()
            && tokens.occurrences("assert").next().is_none()
    }

    /// Whether the preprocessor's output has the tokens of this text as they are, and none asks where
    /// it stands.
    pub(super) fn is_verbatim_in(&self, output: &Tokens) -> bool {
        let written = (0..self.tokens.len()).map(|index| self.tokens.spelling(index));
        let own = (0..output.len()).filter(|&index| output.is_in_own_file(index));

        self.may_be_verbatim()
            && own.map(|index| output.spelling(index)).eq(written)
            && !asks_for_position(output)
    }

    /// Whether two preprocessed texts are the same program, apart from layout.
    pub fn same_tokens(left: &[u8], right: &[u8]) -> bool {
        let [left, right] = [left, right].map(|text| Tokens::new(text.to_vec(), ""));

        !asks_for_position(&left) && joined(&left) == joined(&right)
    }
}

fn asks_for_position(tokens: &Tokens) -> bool {
    (0..tokens.len()).any(|index| POSITION_BUILTINS.iter().any(|name| tokens.is(index, name)))
}

/// The tokens with one space between them. Adjacent string literals become one, because a formatter
/// splits long ones.
fn joined(tokens: &Tokens) -> Vec<u8> {
    let continues_string = |index: usize| {
        if !tokens.continues_string(index) {
            return false;
        }
        // An escape could swallow the digits that follow it, so such strings stay apart.
        let before = tokens.spelling(index - 1);
        let ends_in_escape = before[before.len().saturating_sub(6)..].contains(&b'\\');
        tokens.spelling(index)[0] == b'"' && !ends_in_escape
    };

    let mut bytes = Vec::with_capacity(tokens.text.len());
    for index in 0..tokens.len() {
        let spelling = tokens.spelling(index);
        if continues_string(index) {
            bytes.pop();
            bytes.extend(&spelling[1..]);
        } else {
            bytes.push(b' ');
            bytes.extend(spelling);
        }
    }
    bytes
}

/// Whether a word may be a macro that the compiler defines. Most are spelled `__LIKE_THIS__`.
fn is_predefined(word: &[u8]) -> bool {
    match word {
        b"__FUNCTION__" | b"__PRETTY_FUNCTION__" => false,
        // These are the machine modes in the C library's `mode` attributes.
        b"__QI__" | b"__HI__" | b"__SI__" | b"__DI__" | b"__TI__" => false,
        b"__SF__" | b"__DF__" | b"__XF__" | b"__TF__" | b"__TC__" => false,
        b"_Pragma" | b"_LP64" | b"_ILP32" => true,
        b"__clang__" | b"__linux__" | b"__unix__" | b"__i386__" | b"__x86_64__" => true,
        b"__has_attribute" | b"__has_builtin" | b"__has_c_attribute" => true,
        [b'_', b'_', middle @ .., b'_', b'_'] => !middle.iter().any(u8::is_ascii_lowercase),
        _ => word.starts_with(b"__ATOMIC_") || word.starts_with(b"__GCC_"),
    }
}

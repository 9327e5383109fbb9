//! Divides a large program into parts that gcc can compile at the same time.
//!
//! Every part is the whole text, in which the bodies that are another part's have become stubs. So
//! each sees every declaration, definition and initialiser where it stands: linkage, tentative
//! definitions, types that are completed later and constants that gcc folds are as in the whole.
//! The first part gives the program all its data. The others give only the code of the functions
//! that have *moved* to them, which takes the place of the stubs in the first part's assembly.
//!
//! Without optimisation, a body has only these effects beyond its own code:
//!
//! | Effect | Why the parts are still the whole |
//! | --- | --- |
//! | It declares a function or an external variable, also by a call before the declaration. | It is in every part. |
//! | It has static variables or nested functions. | It is in every part. |
//! | It is `inline`, or keeps such a function from being dropped. | It is in every part. |
//! | It has literals, which gcc merges and lays out in order. | It does not move. |
//! | It is inlined, or has assembly or pragmas, or the program asks for a line's number. | There is one part. |
//! | Its callers align the stack only as far as it needs. | Its stub calls what it calls. A *sample* call of it shows in each part whether that has sufficed. |
//! | It makes gcc place a symbol earlier, or mark one as weak. | The assembly of the parts shows that. |
//!
//! The last two are for whoever joins the parts to check. `__LINE__` and `__COUNTER__` are numbers by
//! now, as the text has been preprocessed.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::probes::Probed;
use crate::syntax::tree::Function;
use crate::syntax::{Keyword, Kind, Program};

/// The sample call of a function is a function with this before its name.
pub const SAMPLE_PREFIX: &str = "__suitecov_sample_";

/// For fewer tokens, a part takes longer to start and to join than it saves.
const LEAST_TOKENS_OF_PART: usize = 8000;
/// gcc spends about as long on any function, even a stub, as on this many tokens.
const TOKENS_OF_STUB: usize = 50;

/// A program in parts.
pub struct Division {
    pub texts: Vec<Vec<u8>>,
    /// For each function that has moved, the number of its part.
    pub moved: HashMap<String, usize>,
}

/// The parts that have a function's body. Each is stricter than the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PartPlace {
    AnyOne,
    First,
    Every,
}

/// What a division must know of a function.
struct PartBody {
    name: String,
    tokens: usize,
    place: PartPlace,
    /// The earlier functions that it names, by their numbers.
    callees: BTreeSet<usize>,
    /// Whether it calls any other function. gcc then aligns the stack in full.
    calls_others: bool,
}

/// Reads the bodies of a program.
struct PartsSurvey<'a> {
    program: &'a Program,
    numbers: HashMap<&'a [u8], usize>,
    /// The numbers of the `inline` functions.
    inline: HashSet<usize>,
}

fn is_inline_keyword(word: &[u8]) -> bool {
    matches!(word, b"inline" | b"__inline" | b"__inline__")
}

fn is_floating(number: &[u8]) -> bool {
    let is_hexadecimal = number.get(1).is_some_and(|x| x.eq_ignore_ascii_case(&b'x'));
    let signs: &[u8] = if is_hexadecimal { b".pP" } else { b".eE" };
    number.iter().any(|byte| signs.contains(byte))
}

impl<'a> PartsSurvey<'a> {
    fn bodies(program: &'a Program) -> Vec<PartBody> {
        let tokens = &program.tokens;
        let functions: Vec<&Function> = program.outermost_functions().collect();
        let is_inline = |&number: &usize| {
            let function = functions[number];
            (function.start..function.name).any(|at| is_inline_keyword(tokens.spelling(at)))
        };

        let names = functions.iter().map(|own| tokens.spelling(own.name));
        let survey = PartsSurvey {
            program,
            numbers: names.zip(0..).collect(),
            inline: (0..functions.len()).filter(is_inline).collect(),
        };
        let numbered = functions.iter().enumerate();
        numbered
            .map(|(number, function)| survey.body(number, function))
            .collect()
    }

    fn body(&self, number: usize, function: &Function) -> PartBody {
        let (tokens, span) = (&self.program.tokens, function.body.span);
        let mut body = PartBody {
            name: tokens.string(function.name),
            tokens: span.last - span.first,
            place: PartPlace::AnyOne,
            callees: BTreeSet::new(),
            calls_others: false,
        };
        if self.inline.contains(&number) || body.tokens <= TOKENS_OF_STUB {
            body.place = PartPlace::Every;
        }

        for at in span.first..span.last {
            body.place = body.place.max(self.place_for(at));
            if !tokens.is_word(at) {
                continue;
            }

            match self.numbers.get(tokens.spelling(at)) {
                Some(callee) if self.inline.contains(callee) => body.place = PartPlace::Every,
                Some(&callee) if callee < number => _ = body.callees.insert(callee),
                _ => body.calls_others |= self.is_call(at),
            }
        }
        body
    }

    fn is_call(&self, word: usize) -> bool {
        let tokens = &self.program.tokens;

        tokens.is(word + 1, "(")
            && tokens.keyword(word).is_none()
            && !tokens.is_statement_keyword(word)
            && !tokens.is(word, "sizeof")
            && !tokens.spelling(word).starts_with(b"__builtin_")
    }

    /// Where a body must be for the sake of one of its tokens.
    fn place_for(&self, at: usize) -> PartPlace {
        let tokens = &self.program.tokens;
        match (tokens.list[at].kind, tokens.spelling(at)) {
            (Kind::String, _) => PartPlace::First,
            (Kind::Number, number) if is_floating(number) => PartPlace::First,
            (Kind::Word, b"float" | b"double") => PartPlace::First,
            (Kind::Word, b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__") => {
                PartPlace::First
            }
            (Kind::Word, _) if self.may_declare_for_others(at) => PartPlace::Every,
            // gcc may copy an initialiser from a literal.
            (Kind::Punctuation, b"=") if tokens.is(at + 1, "{") => PartPlace::First,
            // The parser need not have read the declarations of a block within an expression.
            (Kind::Punctuation, b"(") if tokens.is(at + 1, "{") => PartPlace::Every,
            _ => PartPlace::AnyOne,
        }
    }

    /// Whether a word in a body may declare something that outlives the block.
    fn may_declare_for_others(&self, word: usize) -> bool {
        let (program, tokens) = (self.program, &self.program.tokens);
        if let Some(keyword) = tokens.keyword(word) {
            return matches!(
                keyword,
                Keyword::Static | Keyword::Typedef | Keyword::TypeOf | Keyword::Attribute
            );
        }

        let is_declared_later = || program.first_declaration(word).is_some_and(|at| at > word);
        match tokens.spelling(word + 1) {
            b"(" if program.is_being_declared(word) || is_declared_later() => true,
            // The name of a function may stand in parentheses, as in `int (f)(void)`.
            b")" if !tokens.is(word - 1, "*") && program.is_being_declared(word) => true,
            _ => program.may_be_function_type(word),
        }
    }
}

/// Chooses a part for each body, unless that would save little. Those that cannot move count as the
/// first part's.
fn assign(bodies: &[PartBody], most_parts: usize) -> Option<Vec<usize>> {
    let tokens_in = |place| -> usize {
        let placed = bodies.iter().filter(|body| body.place == place);
        placed.map(|body| body.tokens).sum()
    };
    let [movable, first, every] =
        [PartPlace::AnyOne, PartPlace::First, PartPlace::Every].map(tokens_in);

    let count = most_parts.min((movable + first) / LEAST_TOKENS_OF_PART);
    let mut loads = vec![0; count];
    *loads.first_mut()? = first;

    let mut longest_first: Vec<usize> = (0..bodies.len()).collect();
    longest_first.retain(|&number| bodies[number].place == PartPlace::AnyOne);
    longest_first.sort_by_key(|&number| Reverse(bodies[number].tokens));

    let mut owners = vec![0; bodies.len()];
    for number in longest_first {
        owners[number] = (0..count).min_by_key(|&part| loads[part])?;
        loads[owners[number]] += bodies[number].tokens;
    }

    let shared = every + TOKENS_OF_STUB * bodies.len();
    let longest = shared + loads.iter().max()?;
    (4 * longest <= 3 * (shared + first + movable)).then_some(owners)
}

/// A call that shows how far gcc aligns the stack for a function. Seven arguments leave the stack
/// unaligned in both data models.
fn sample_call(name: &str) -> String {
    format!("((void (*)(int, int, int, int, int, int, int)){name})(0, 0, 0, 0, 0, 0, 0);")
}

/// The line breaks and the line markers of a text, after which the next token has its old line.
fn layout_of(text: &[u8]) -> Vec<u8> {
    let lines = text.split(|&byte| byte == b'\n');
    let is_marker = |line: &[u8]| line.trim_ascii_start().starts_with(b"#");
    let kept = lines.map(|line| if is_marker(line) { line } else { b"" });
    Vec::from_iter(kept).join(&b'\n')
}

/// The bodies of a program, each with its part and its place in the text.
struct PartsPlan<'a> {
    text: &'a [u8],
    ranges: &'a [Range<usize>],
    bodies: Vec<PartBody>,
    owners: Vec<usize>,
}

impl PartsPlan<'_> {
    fn stub(&self, body: &PartBody) -> String {
        if body.calls_others {
            return "{ __suitecov_error(); }".to_owned();
        }

        let callees = body.callees.iter().map(|&callee| &self.bodies[callee]);
        let calls: String = callees.map(|callee| sample_call(&callee.name)).collect();
        format!("{{ {calls} }}")
    }

    /// The functions of which a part needs a sample: either end of each call between two parts.
    fn sampled(&self, part: usize) -> BTreeSet<usize> {
        let mut sampled = BTreeSet::new();
        for (body, &owner) in self.bodies.iter().zip(&self.owners) {
            let concerns_part = |&&callee: &&usize| {
                self.owners[callee] != owner && [owner, self.owners[callee]].contains(&part)
            };
            sampled.extend(body.callees.iter().filter(concerns_part));
        }
        sampled
    }

    fn text_of(&self, part: usize) -> Vec<u8> {
        let (mut text, mut copied) = (Vec::new(), 0);
        for ((body, &owner), range) in self.bodies.iter().zip(&self.owners).zip(self.ranges) {
            if owner != part && body.place != PartPlace::Every {
                text.extend(&self.text[copied..range.start]);
                text.extend(self.stub(body).bytes());
                text.extend(layout_of(&self.text[range.clone()]));
                copied = range.end;
            }
        }
        text.extend(&self.text[copied..]);

        for number in self.sampled(part) {
            let name = &self.bodies[number].name;
            let call = sample_call(name);
            text.extend(format!("static void {SAMPLE_PREFIX}{name}(void) {{ {call} }}\n").bytes());
        }

        // A toolchain may have been set up to optimise whatever its command says.
        text.extend(b"#ifdef __OPTIMIZE__\n#error\n#endif\n");
        text
    }
}

impl Program {
    /// Divides the program with its probes into at most so many parts, if that is safe and pays.
    pub fn divide(&self, probed: &Probed, most_parts: usize) -> Option<Division> {
        let is_large = self.tokens.len() >= 2 * LEAST_TOKENS_OF_PART;
        if most_parts < 2 || !is_large || !self.is_divisible() {
            return None;
        }

        let bodies = PartsSurvey::bodies(self);
        let plan = PartsPlan {
            text: &probed.text,
            ranges: &probed.bodies,
            owners: assign(&bodies, most_parts)?,
            bodies,
        };

        let names = plan.bodies.iter().map(|body| body.name.clone());
        let owned = names.zip(plan.owners.iter().copied());
        let last_part = *plan.owners.iter().max()?;
        Some(Division {
            texts: (0..=last_part).map(|part| plan.text_of(part)).collect(),
            moved: owned.filter(|&(_, part)| part > 0).collect(),
        })
    }

    /// The one part of a probed `text` that holds the functions with some names, if that is much less
    /// than the whole. `bodies` are [`Probed::bodies`]. The caller must check that a function's code
    /// has come out as in the whole.
    pub fn part_with(
        &self,
        text: &[u8],
        bodies: &[Range<usize>],
        names: &BTreeSet<&str>,
    ) -> Option<Vec<u8>> {
        if self.tokens.len() < LEAST_TOKENS_OF_PART || bodies.len() != self.function_count() {
            return None;
        }

        let surveyed = PartsSurvey::bodies(self);
        let is_wanted = |body: &PartBody| names.contains(body.name.as_str());
        let plan = PartsPlan {
            text,
            ranges: bodies,
            owners: surveyed
                .iter()
                .map(|body| usize::from(is_wanted(body)))
                .collect(),
            bodies: surveyed,
        };
        let mut part = plan.text_of(1);

        // clang drops a static function that only stubs have called.
        let addresses = Vec::from_iter(names.iter().map(|name| format!("(void *){name}")));
        part.extend(format!("void *__suitecov_kept[] = {{{}}};\n", addresses.join(", ")).bytes());
        (10 * part.len() < 9 * text.len()).then_some(part)
    }

    fn is_divisible(&self) -> bool {
        const HINDRANCES: [&str; 4] = [
            "always_inline",
            "__builtin_LINE",
            "__builtin_COLUMN",
            "__builtin_FILE",
        ];
        let tokens = &self.tokens;

        tokens.directives.iter().all(|own| own.is_marker())
            && !HINDRANCES.iter().any(|word| tokens.mentions(word))
            && !self.asks_for_optimisation()
            && !self.has_inline_assembly()
            && !self.has_hindrance_between_functions()
    }

    /// Whether there is assembly between the functions, or `inline` apart from a definition.
    fn has_hindrance_between_functions(&self) -> bool {
        let tokens = &self.tokens;
        let is_hindrance =
            |at| is_inline_keyword(tokens.spelling(at)) || tokens.begins_assembly(at);

        let mut start = 0;
        for function in self.outermost_functions() {
            if (start..function.start).any(is_hindrance) {
                return true;
            }
            start = function.body.span.last + 1;
        }
        (start..tokens.len()).any(is_hindrance)
    }
}

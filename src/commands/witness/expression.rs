//! The tokens of an assumption, and the value of those that make a constant of C.

use model::suite::value::{self, wrapped};

/// Deeper parentheses are no constant that a verifier writes.
const MOST_DEPTH: usize = 64;
const OPERATORS: [&str; 10] = ["==", "!=", "<=", ">=", "&&", "||", "->", "<<", ">>", "::"];
/// The binary operators of constants, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 6] = [
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Splits a text into the tokens of C. Names may also hold what verifiers put into theirs.
pub fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();

    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else {
            return tokens;
        };

        let is_number = text
            .trim_start_matches('.')
            .starts_with(|c: char| c.is_ascii_digit());
        let length = match first {
            '\'' | '"' => quoted_length(text, first),
            _ if is_number => number_length(text),
            _ if is_in_name(first) && first != '~' => {
                text.find(|c| !is_in_name(c)).unwrap_or(text.len())
            }
            _ if OPERATORS.iter().any(|operator| text.starts_with(operator)) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&text[..length]);
        text = &text[length..];
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$\\#~@".contains(c)
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| is_in_name(c) && !c.is_ascii_digit() && c != '~')
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;

    for (offset, c) in text.char_indices().skip(1) {
        if c == quote && !is_escaped {
            return offset + 1;
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    text.len()
}

fn number_length(text: &str) -> usize {
    let exponents: &[char] = if is_hexadecimal(text) {
        &['p', 'P']
    } else {
        &['e', 'E']
    };
    let belongs = |&(offset, c): &(usize, char)| {
        c.is_ascii_alphanumeric()
            || c == '.'
            || "+-".contains(c) && text[..offset].ends_with(exponents)
    };
    text.char_indices().take_while(belongs).count()
}

fn is_hexadecimal(number: &str) -> bool {
    number.starts_with("0x") || number.starts_with("0X")
}

/// The index of the bracket that closes the one at the start.
pub fn closing(tokens: &[&str]) -> Option<usize> {
    let mut depth = 0;

    tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "(" | "[" | "{"))
            - i32::from(matches!(token, ")" | "]" | "}"));
        depth <= 0
    })
}

/// The indices of the tokens that stand in no brackets.
pub fn outermost(tokens: &[&str]) -> Vec<usize> {
    let mut depth = 0;
    let mut indices = Vec::new();

    for (index, &token) in tokens.iter().enumerate() {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ if depth == 0 => indices.push(index),
            _ => {}
        }
    }
    indices
}

/// The parts between the separators that stand in no brackets. Empty parts are left out.
pub fn split<'a, 't>(tokens: &'a [&'t str], separators: &[&str]) -> Vec<&'a [&'t str]> {
    let ends = outermost(tokens)
        .into_iter()
        .filter(|&at| separators.contains(&tokens[at]));
    let mut start = 0;

    let part = |end: usize| &tokens[std::mem::replace(&mut start, end + 1)..end];
    let parts = ends.chain([tokens.len()]).map(part);
    parts.filter(|part| !part.is_empty()).collect()
}

/// Some tokens without the parentheses around all of them.
pub fn bare<'a, 't>(mut tokens: &'a [&'t str]) -> &'a [&'t str] {
    for _ in 0..MOST_DEPTH {
        match tokens {
            ["(", inner @ .., ")"] if closing(tokens) == Some(tokens.len() - 1) => tokens = inner,
            _ => break,
        }
    }
    tokens
}

/// The words of the type and the operand, if some tokens are a cast.
pub fn as_cast<'a, 't>(tokens: &'a [&'t str]) -> Option<(&'a [&'t str], &'a [&'t str])> {
    const KEYWORDS: [&str; 13] = [
        "_Bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "void",
        "struct", "const", "__int128",
    ];

    let end = closing(tokens).filter(|_| tokens[0] == "(")?;
    let (words, operand) = (&tokens[1..end], &tokens[end + 1..]);
    let is_type = |word: &&str| KEYWORDS.contains(word) || word.ends_with("_t");
    (words.iter().any(is_type) && !operand.is_empty()).then_some((words, operand))
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Constant {
    Integer(i128),
    Real(f64),
}

impl std::fmt::Display for Constant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Constant::Integer(value) => write!(f, "{value}"),
            Constant::Real(value) => write!(f, "{value:?}"),
        }
    }
}

impl Constant {
    /// Computes some tokens, if they make a constant. Integers are as wide as they need to be, and
    /// are cut to the type of their input later.
    pub fn of(tokens: &[&str]) -> Option<Constant> {
        let mut parser = Parser { tokens, depth: 0 };
        let value = parser.binary(0)?;
        parser.tokens.is_empty().then_some(value)
    }

    pub fn integer(self) -> i128 {
        match self {
            Constant::Integer(value) => value,
            Constant::Real(value) => value as i128,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Constant::Integer(value) => value as f64,
            Constant::Real(value) => value,
        }
    }

    fn of_literal(token: &str) -> Option<Constant> {
        let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
        let is_octal = digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());

        match token.to_ascii_lowercase().as_str() {
            "null" | "\\null" | "false" => Some(Constant::Integer(0)),
            "true" => Some(Constant::Integer(1)),
            "nan" => Some(Constant::Real(f64::NAN)),
            "inf" | "infinity" => Some(Constant::Real(f64::INFINITY)),
            _ if is_name(token) => None,
            // A test's `010` is ten, but a witness is C.
            _ if is_octal => i128::from_str_radix(digits, 8).ok().map(Constant::Integer),
            _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits
                .parse::<u128>()
                .ok()
                .map(|value| Constant::Integer(value as i128)),
            _ => (value::integer_of(token)
                .filter(|_| !token.contains('.') || token.starts_with('\'')))
            .map(Constant::Integer)
            .or_else(|| value::number(token).map(Constant::Real)),
        }
    }

    fn cast(self, words: &[&str]) -> Constant {
        let has = |word| words.contains(&word);
        let bits = match () {
            _ if has("*") => return self,
            _ if has("float") => return Constant::Real(f64::from(self.real() as f32)),
            _ if has("double") => return Constant::Real(self.real()),
            _ if has("_Bool") => return Constant::Integer((self.real() != 0.0).into()),
            _ if has("char") => 8,
            _ if has("short") => 16,
            _ if has("long") || has("__int128") => return Constant::Integer(self.integer()),
            _ if has("int") || has("unsigned") || has("signed") => 32,
            _ => return self,
        };
        Constant::Integer(wrapped(self.integer(), bits, !has("unsigned")))
    }

    fn combine(self, operator: &str, other: Constant) -> Option<Constant> {
        let (Constant::Integer(left), Constant::Integer(right)) = (self, other) else {
            let (left, right) = (self.real(), other.real());
            return Some(Constant::Real(match operator {
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                "/" => left / right,
                _ => return None,
            }));
        };

        let value = match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "%" => left.checked_rem(right),
            "<<" => left.checked_shl(right.try_into().ok()?),
            ">>" => left.checked_shr(right.try_into().ok()?),
            "&" => Some(left & right),
            "^" => Some(left ^ right),
            _ => Some(left | right),
        };
        value.map(Constant::Integer)
    }
}

struct Parser<'a, 't> {
    /// What is left to read.
    tokens: &'a [&'t str],
    depth: usize,
}

impl Parser<'_, '_> {
    /// Reads operands that are joined by the operators of a level of precedence, or by tighter ones.
    fn binary(&mut self, level: usize) -> Option<Constant> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return self.unary();
        };

        let mut value = self.binary(level + 1)?;
        while let [operator, rest @ ..] = self.tokens
            && operators.contains(operator)
        {
            self.tokens = rest;
            value = value.combine(operator, self.binary(level + 1)?)?;
        }
        Some(value)
    }

    fn unary(&mut self) -> Option<Constant> {
        self.depth += 1;
        let value = (self.depth <= MOST_DEPTH).then(|| self.operand())?;
        self.depth -= 1;
        value
    }

    fn operand(&mut self) -> Option<Constant> {
        if let Some((words, operand)) = as_cast(self.tokens) {
            self.tokens = operand;
            return Some(self.unary()?.cast(words));
        }

        let (&first, rest) = self.tokens.split_first()?;
        self.tokens = rest;
        match first {
            "+" => self.unary(),
            "~" => Some(Constant::Integer(!self.unary()?.integer())),
            "-" => Some(match self.unary()? {
                Constant::Integer(value) => Constant::Integer(value.wrapping_neg()),
                Constant::Real(value) => Constant::Real(-value),
            }),
            "(" => {
                let value = self.binary(0)?;
                self.tokens = self.tokens.strip_prefix(&[")"])?;
                Some(value)
            }
            _ => Constant::of_literal(first),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Constant::{Integer, Real};
    use super::*;

    #[test]
    fn constants_have_the_value_that_c_gives_them() {
        for (text, expected) in [
            ("-2147483647 - 1", Some(Integer(-2147483648))),
            ("(-0x7fffffffffffffffLL -1)", Some(Integer(i64::MIN.into()))),
            ("0xe-1", Some(Integer(13))),
            ("010", Some(Integer(8))),
            ("';'", Some(Integer(59))),
            ("'\\''", Some(Integer(39))),
            ("(unsigned char)300", Some(Integer(44))),
            ("((signed char)(200))", Some(Integer(-56))),
            ("(unsigned int)-1", Some(Integer(4294967295))),
            ("(void *)0", Some(Integer(0))),
            ("1 << 4 | 2 * 3", Some(Integer(22))),
            ("-1.5e-1", Some(Real(-0.15))),
            ("2.0f", Some(Real(2.0))),
            ("0x1.8p1", Some(Real(3.0))),
            ("-INFINITY", Some(Real(f64::NEG_INFINITY))),
            ("1 / 0", None),
            ("y + 1", None),
            ("(1", None),
            ("", None),
            (&"(".repeat(100_000), None),
        ] {
            assert_eq!(Constant::of(&tokens(text)), expected, "{text}");
        }
    }
}

//! Small conversions between values and text that people read or write.

use std::cmp::Ordering;
use std::fmt::Write;
use std::time::Duration;

use sha2::Digest;

/// Spells out control characters, so that text from a suite, a program or a compiler cannot start a
/// line or drive a terminal.
pub fn one_line(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Applies [`one_line`] to each line, and indents all but the first.
pub fn indented(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| one_line(&line.replace('\t', " ")))
        .collect();
    lines.join("\n    ")
}

/// Cuts a text off after `limit` characters, and marks the cut with dots.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Makes a name or a value from outside short and safe enough for a message.
pub fn quoted(text: &str) -> String {
    one_line(&shortened(text, 300))
}

/// Returns one line that XML and HTML can hold. XML has no way to write most control characters.
pub fn printable(text: &str) -> String {
    one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Escapes text for an element or an attribute of an HTML template.
pub fn markup(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

/// Turns foreign text into one line that Markdown shows as it is.
pub fn markdown(text: &str) -> String {
    const SPECIALS: &str = "\\`*_[]<>|&~@#!$";

    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if SPECIALS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Returns a number with its noun, as in `1 test` and `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lists the first `limit` names, and says how many more there are.
pub fn some_of<T: AsRef<str>>(names: &[T], limit: usize) -> String {
    let shown: Vec<String> = names
        .iter()
        .take(limit)
        .map(|name| quoted(name.as_ref()))
        .collect();

    match names.len().saturating_sub(limit) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Spells bytes in lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        let _ = write!(text, "{byte:02x}");
    }
    text
}

/// Returns the SHA-256 hash in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex(&sha2::Sha256::digest(bytes))
}

/// Says so if a limit on memory is so low that its unit was probably forgotten.
pub fn missing_unit(limit: &str, bytes: u64) -> Option<String> {
    (bytes < 100_000).then(|| {
        format!(
            "{limit} is {bytes} bytes, in which nothing can run; give it a unit, as in {bytes}MB"
        )
    })
}

/// Reads `512MB`, `2 GiB` or a number of bytes. As in BenchExec, `kB`, `MB` and `GB` are decimal.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let digits = &text[..text.len() - unit.len()];

    let factor: u64 = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "tb" => 1_000_000_000_000,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "t" | "tib" => 1 << 40,
        _ => 0,
    };

    let number: f64 = digits.parse().unwrap_or(0.0);
    match (number * factor as f64) as u64 {
        0 => Err("expected a size above zero, such as 512MB or 2GiB".to_owned()),
        bytes => Ok(bytes),
    }
}

/// The one of some names in lower case that a mistyped word is most like.
pub fn nearest<'a>(word: &str, names: &[&'a str]) -> &'a str {
    let word = word.to_lowercase();
    let distance = |name: &&str| strsim::damerau_levenshtein(&word, name);
    names.iter().copied().min_by_key(distance).unwrap_or("")
}

/// Reads a positive whole number.
pub fn parse_count(text: &str) -> Result<std::num::NonZero<usize>, &'static str> {
    text.parse()
        .map_err(|_| "expected a whole number above zero")
}

/// Reads a positive number of seconds.
pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    const MAX_SECONDS: f64 = 1e9;

    let digits = text.strip_suffix('s').unwrap_or(text);
    let seconds: f64 = digits.parse().unwrap_or(0.0);
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if !duration.is_zero() && seconds <= MAX_SECONDS => Ok(duration),
        _ => Err("expected a number of seconds above zero".to_owned()),
    }
}

/// Orders `test-2` before `test-10`.
pub fn natural_order(left: &[u8], right: &[u8]) -> Ordering {
    let by_value = sort_keys(left).cmp(sort_keys(right));
    by_value.then_with(|| left.cmp(right))
}

/// The place of a number, or of any other byte, in the natural order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey<'a> {
    /// The byte itself. Every number has `0` here, so that it sorts where digits do.
    byte: u8,
    /// The length of `digits`, which puts small numbers before large ones.
    length: usize,
    /// The number without its leading zeros.
    digits: &'a [u8],
}

fn sort_keys(name: &[u8]) -> impl Iterator<Item = SortKey<'_>> {
    let runs = name.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit());

    runs.map(|run| {
        let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
        let (byte, digits) = match run[0] {
            b'0'..=b'9' => (b'0', &run[zeros..]),
            other => (other, &[][..]),
        };
        SortKey {
            byte,
            length: digits.len(),
            digits,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_benchexec() {
        assert_eq!(parse_size("6GB"), Ok(6_000_000_000));
        assert_eq!(parse_size("1.5 MiB"), Ok(3 << 19));
        assert_eq!(parse_size("4096"), Ok(4096));
        for wrong in ["", "GB", "0", "-1", "2 lots"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn foreign_text_starts_no_line() {
        assert_eq!(
            one_line("a\nResult: TRUE\r\x1b\u{85}\u{2028}"),
            "a\\nResult: TRUE\\r\\u{1b}\\u{85}\\u{2028}"
        );
        assert_eq!(indented("a\nb\rc"), "a\n    b\\rc");
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["t10", "t2", "t02a", "s"];
        names.sort_by(|a, b| natural_order(a.as_bytes(), b.as_bytes()));
        assert_eq!(names, ["s", "t2", "t02a", "t10"]);
    }
}

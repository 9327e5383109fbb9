//! Small conversions between values and text that people read or write.

use std::cmp::Ordering;
use std::fmt::Write;
use std::time::Duration;

use sha2::Digest;

/// Text from a suite, a program or a compiler, made unable to start a line or drive a terminal.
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

/// Like [`one_line`] for each line, with all but the first indented.
pub fn indented(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .map(|line| one_line(&line.replace('\t', " ")))
        .collect();
    lines.join("\n    ")
}

/// At most `limit` characters, and a sign that there were more.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A name or value from outside, fit to stand in a message.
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

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of some names, and how many more there are.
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

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&sha2::Sha256::digest(bytes))
}

/// Reads `512MB`, `2 GiB` or a number of bytes. As in BenchExec, `kB`, `MB` and `GB` are decimal.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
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
    let number: f64 = text[..text.len() - unit.len()].parse().unwrap_or(0.0);
    match (number * factor as f64) as u64 {
        0 => Err("expected a size above zero, such as 512MB or 2GiB".to_owned()),
        bytes => Ok(bytes),
    }
}

pub fn parse_count(text: &str) -> Result<std::num::NonZero<usize>, &'static str> {
    text.parse()
        .map_err(|_| "expected a whole number above zero")
}

/// Reads a positive number of seconds.
pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .strip_suffix('s')
        .unwrap_or(text)
        .parse()
        .ok()
        .filter(|&seconds: &f64| seconds <= 1e9);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "expected a number of seconds above zero".to_owned())
}

/// Orders `test-2` before `test-10`.
pub fn natural_order(left: &[u8], right: &[u8]) -> Ordering {
    fn key(name: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
        name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit())
            .map(|run| {
                let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
                if run[0].is_ascii_digit() {
                    (b'0', digits.len(), digits)
                } else {
                    (run[0], 0, run)
                }
            })
    }
    key(left).cmp(key(right)).then_with(|| left.cmp(right))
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

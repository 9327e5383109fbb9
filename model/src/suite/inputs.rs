//! The inputs of one test.

use serde::{Serialize, Serializer};

/// The values of a test, in order, as text. They share one string, as a test may have millions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Inputs {
    text: String,
    /// The offset in `text` at which each value ends.
    ends: Vec<u32>,
}

impl Inputs {
    /// Reads values that are separated by commas. One that starts with a quote, as `','` does, goes
    /// on to a comma after the same quote. As in a test's file, a backslash escapes no quote.
    pub fn from_list(list: &str) -> Inputs {
        let is_whole = |value: &str| match value.trim().as_bytes() {
            [first @ (b'\'' | b'"'), rest @ ..] => rest.last() == Some(first),
            _ => true,
        };

        let (mut inputs, mut start) = (Inputs::default(), 0);
        for (comma, _) in list.match_indices(',') {
            if is_whole(&list[start..comma]) {
                inputs.push(list[start..comma].trim());
                start = comma + 1;
            }
        }
        if !list.trim().is_empty() {
            inputs.push(list[start..].trim());
        }
        inputs
    }

    /// The offset at which each value ends, and the text of all.
    pub(super) fn as_parts(&self) -> (&[u32], &str) {
        (&self.ends, &self.text)
    }

    pub(super) fn from_parts(ends: Vec<u32>, text: String) -> Inputs {
        Inputs { text, ends }
    }

    pub fn push(&mut self, value: &str) {
        self.text.push_str(value);
        self.ends.push(self.text.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        Some(&self.text[start as usize..end as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Estimates the memory that the inputs take.
    pub fn bytes(&self) -> usize {
        64 + self.text.capacity() + 4 * self.ends.capacity()
    }
}

impl<'a> FromIterator<&'a str> for Inputs {
    fn from_iter<T: IntoIterator<Item = &'a str>>(values: T) -> Inputs {
        let mut inputs = Inputs::default();
        for value in values {
            inputs.push(value);
        }
        inputs
    }
}

impl Serialize for Inputs {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_at_the_commas_outside_quotes() {
        let cases: [(&str, &[&str]); 6] = [
            ("", &[]),
            ("-5, 0x10 ,7", &["-5", "0x10", "7"]),
            ("1,,2", &["1", "", "2"]),
            (r#"',',"a,'b",3"#, &["','", r#""a,'b""#, "3"]),
            (r"'\'','\\',1", &[r"'\''", r"'\\'", "1"]),
            (r#"""","C:\" ,it's,5"#, &[r#"""""#, r#""C:\""#, "it's", "5"]),
        ];
        for (list, values) in cases {
            assert_eq!(Vec::from_iter(Inputs::from_list(list).iter()), values);
        }
    }
}

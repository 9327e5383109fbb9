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
    /// Reads values that are separated by commas. A comma within quotes, as in `','`, separates none.
    pub fn from_list(list: &str) -> Inputs {
        if list.trim().is_empty() {
            return Inputs::default();
        }

        let (mut open_quote, mut is_escaped) = (None, false);
        let is_separator = |character| {
            match character {
                _ if is_escaped => is_escaped = false,
                '\\' => is_escaped = true,
                _ if open_quote == Some(character) => open_quote = None,
                '\'' | '"' if open_quote.is_none() => open_quote = Some(character),
                ',' => return open_quote.is_none(),
                _ => {}
            }
            false
        };
        list.split(is_separator).map(str::trim).collect()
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
        let cases: [(&str, &[&str]); 5] = [
            ("", &[]),
            ("-5, 0x10 ,7", &["-5", "0x10", "7"]),
            ("1,,2", &["1", "", "2"]),
            (r#"',',"a,'b",3"#, &["','", r#""a,'b""#, "3"]),
            (r"'\'','\\',1", &[r"'\''", r"'\\'", "1"]),
        ];
        for (list, values) in cases {
            assert_eq!(Vec::from_iter(Inputs::from_list(list).iter()), values);
        }
    }
}

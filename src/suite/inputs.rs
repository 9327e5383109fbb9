//! The inputs of one test.

/// The values of a test, in order, as text. They share one string, as a test may have millions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Inputs {
    text: String,
    /// The offset in `text` at which each value ends.
    ends: Vec<u32>,
}

impl Inputs {
    pub fn push(&mut self, value: &str) {
        self.text.push_str(value);
        self.ends.push(self.text.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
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

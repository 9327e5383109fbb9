//! Refuses YAML that would cost far more time or memory than its size suggests.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

/// The parser's time grows with the square of this number.
const MOST_OPEN_BRACKETS: usize = 200;
/// What aliases may add to a document. A value counts with its text and one byte more.
const MOST_ADDED_BYTES: usize = 256 << 10;

/// Parses a text that is within the limits.
pub fn parse(text: &str) -> Result<serde_norway::Value, String> {
    check_limits(text)?;
    serde_norway::from_str(text).map_err(|cause| cause.to_string())
}

/// Checks a text against the limits. Any other fault is left to whoever parses it.
pub fn check_limits(text: &str) -> Result<(), String> {
    let mut open: usize = 0;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        if open > MOST_OPEN_BRACKETS {
            return Err(format!(
                "has more than {MOST_OPEN_BRACKETS} brackets open at once, the limit"
            ));
        }
    }

    // Without an anchor there is no alias.
    if !text.contains('&') {
        return Ok(());
    }

    let bytes_left = Cell::new(Some(2 * text.len() + MOST_ADDED_BYTES));
    let _ = Measure(&bytes_left).deserialize(serde_norway::Deserializer::from_str(text));
    match bytes_left.get() {
        Some(_) => Ok(()),
        None => Err(format!(
            "grows by more than {} KiB through its aliases, the limit; write the values out",
            MOST_ADDED_BYTES >> 10
        )),
    }
}

/// Visits a document with its aliases expanded, keeps nothing, and fails when no byte is left.
#[derive(Clone, Copy)]
struct Measure<'a>(&'a Cell<Option<usize>>);

impl Measure<'_> {
    fn count<E: de::Error>(self, text_bytes: usize) -> Result<(), E> {
        let left = self
            .0
            .get()
            .and_then(|left| left.checked_sub(text_bytes + 1));
        self.0.set(left);
        left.map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Measure<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E: de::Error>(self, _: $type) -> Result<(), E> {
            self.count(0)
        })*
    };
}

impl<'de> Visitor<'de> for Measure<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.count(0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.count(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        self.count(0)
    }

    /// This is a value with a tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let ((), value) = tagged.variant_seed(self)?;
        value.newtype_variant_seed(self)
    }
}

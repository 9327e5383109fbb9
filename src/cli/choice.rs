//! Flags whose value is a variant of one of the library's enums.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// Parses the name of a variant. The help shows each name with that variant's documentation.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Copy + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(possible_value)).try_map(|name| {
        let is_named = |variant: &&T| variant.get_serializations().contains(&name.as_str());
        T::VARIANTS
            .iter()
            .find(is_named)
            .copied()
            .ok_or("is unknown")
    })
}

/// The last of a variant's names is its own, and the others are aliases.
fn possible_value(variant: &impl EnumMessage) -> PossibleValue {
    let (name, aliases) = variant
        .get_serializations()
        .split_last()
        .unwrap_or((&"", &[]));
    let value = PossibleValue::new(name).aliases(aliases);

    match variant.get_documentation() {
        Some(help) => value.help(help.trim().trim_end_matches('.')),
        None => value,
    }
}

//! A test as the search sees it: numbers that take their types from the calls that read them.
//!
//! A string takes one gene for each character, and one that ends it. A 128-bit integer takes two, the
//! lower half first. `harness/inputs.c` reads them so in a build for the generator.

use std::borrow::Cow;

use model::error::Result;
use model::protocol::*;
use model::suite::Inputs;
use model::suite::value::{self, Form, InputFunction};
use model::task::DataModel;

use crate::replay::{Encoder, TestSource};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

impl Number {
    pub fn parse(text: &str) -> Option<Number> {
        value::integer_of(text)
            .map(|integer| Number::Integer(integer as i64))
            .or_else(|| value::number(text).map(Number::Real))
    }

    pub fn integer(self) -> i64 {
        match self {
            Number::Integer(value) => value,
            Number::Real(value) => value as i64,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Real(value) => value,
        }
    }

    /// The sum of the number and a step. An integer stays one, and moves by at least one.
    pub fn plus(self, step: f64) -> Number {
        match self {
            Number::Integer(value) => {
                let step = if step.abs() < 1.0 {
                    step.signum()
                } else {
                    step.round()
                };
                Number::Integer(value.wrapping_add(step as i128 as i64))
            }
            Number::Real(value) => Number::Real(value + step),
        }
    }
}

/// One input of a test.
#[derive(Debug, Clone, Copy)]
pub struct Gene {
    pub value: Number,
    /// What read it when the test last ran.
    pub function: Option<&'static InputFunction>,
}

impl From<Number> for Gene {
    fn from(value: Number) -> Gene {
        Gene {
            value,
            function: None,
        }
    }
}

impl Gene {
    /// Takes a new value. An integer stays one, and so does a real number.
    pub fn set(&mut self, value: Number) {
        self.value = match self.value {
            Number::Integer(_) => Number::Integer(value.integer()),
            Number::Real(_) => Number::Real(value.real()),
        };
    }

    pub fn is_zero(&self) -> bool {
        self.value.real() == 0.0
    }

    /// Whether the call that last read the gene has this class.
    pub fn has_class(&self, class: usize) -> bool {
        self.function
            .is_some_and(|function| function.class == class)
    }

    /// The gene as a call reads it: converted to its type, and cut to its width.
    pub fn read_by(self, function: &'static InputFunction, model: DataModel) -> Gene {
        let bits = if function.takes_strings() {
            8
        } else {
            function.bits(model)
        };
        let integer = value::wrapped(self.value.integer().into(), bits, function.is_signed());

        let value = match function.class {
            CLASS_FLOAT => Number::Real(f64::from(self.value.real() as f32)),
            CLASS_DOUBLE => Number::Real(self.value.real()),
            _ => Number::Integer(integer as i64),
        };
        Gene {
            value,
            function: Some(function),
        }
    }

    /// The character that the gene adds to a string, or `None` if it ends the string.
    fn character(&self) -> Option<char> {
        let character = char::from(self.value.integer() as u8);
        (' '..='~').contains(&character).then_some(character)
    }

    fn is_in_string(&self) -> bool {
        self.function.is_some_and(InputFunction::takes_strings)
    }

    pub fn text(&self) -> String {
        match (self.value, self.function.map(|function| function.class)) {
            (Number::Real(value), Some(CLASS_FLOAT)) => format!("{:?}", value as f32),
            (Number::Real(value), _) => format!("{value:?}"),
            (Number::Integer(value), Some(CLASS_ULONG | CLASS_ULONGLONG)) => {
                (value as u64).to_string()
            }
            (Number::Integer(value), _) => value.to_string(),
        }
    }
}

/// The test that some genes stand for, as a suite has it. An input whose genes are not all there is
/// left out, as the run has ended at it.
pub fn texts(mut genes: &[Gene]) -> Inputs {
    let mut inputs = Inputs::default();
    while let Some((text, count)) = first_input(genes) {
        inputs.push(&text);
        genes = &genes[count..];
    }
    inputs
}

/// The text of the first input, and the number of its genes.
fn first_input(genes: &[Gene]) -> Option<(String, usize)> {
    let first = genes.first()?;

    match first.function.map(|function| (function.form, function)) {
        Some((Form::Wide, function)) => {
            let [low, high] = [first, genes.get(1)?].map(|half| half.value.integer() as u64);
            let bits = u128::from(high) << 64 | u128::from(low);
            Some((function.value_of_bits(bits, DataModel::Lp64).to_string(), 2))
        }
        Some((Form::AddressOrString, _)) if first.value.integer() as u8 == 0 => {
            Some(("0".to_owned(), 1))
        }
        Some((Form::String | Form::AddressOrString, _)) => {
            let characters = genes
                .iter()
                .take(GUIDE_STRING_CHARACTERS)
                .map_while(Gene::character);
            let text = String::from_iter(characters);
            genes.get(text.len())?;
            Some((format!("\"{text}\""), text.len() + 1))
        }
        _ => Some((first.text(), 1)),
    }
}

/// The genes of a test from a suite. Its types are not known, so they go by how each value is written.
pub fn of_texts(inputs: &Inputs) -> Vec<Gene> {
    let mut genes = Vec::new();

    for text in inputs.iter() {
        match value::integer_of(text) {
            Some(wide) if wide > u64::MAX.into() || wide < i64::MIN.into() => {
                genes.extend(
                    [wide, wide >> 64].map(|half| Gene::from(Number::Integer(half as i64))),
                );
            }
            _ if text.starts_with('"') => genes.extend(of_string(text)),
            _ => genes.push(Number::parse(text).unwrap_or(Number::Integer(0)).into()),
        }
    }
    genes
}

/// The genes of a string in quotes, with the one that ends it.
pub fn of_string(quoted: &str) -> Vec<Gene> {
    let bytes = value::string(quoted).bytes().chain([0]);
    bytes
        .map(|byte| Number::Integer(byte.into()).into())
        .collect()
}

/// The index of the first gene of the string that holds a gene, or the gene's own if it is in none.
pub fn start_of_string(genes: &[Gene], at: usize) -> usize {
    let before = genes[..at].iter().rev();
    at - before
        .take_while(|gene| gene.is_in_string() && gene.character().is_some())
        .count()
}

/// A test for the build with distances. Unlike an offspring, it can be shared with a session's threads.
pub struct Sequence<'a> {
    pub genes: &'a [Gene],
    /// The outcome whose operands the harness is to report.
    pub focus: Option<u32>,
    /// The steps that it may take.
    pub fuel: u32,
}

impl TestSource for &[Sequence<'_>] {
    fn count(&self) -> usize {
        self.len()
    }

    fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        Ok(Cow::Owned(texts(self[test].genes)))
    }

    fn encode(&self, test: usize, _: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        encode(&self[test], out);
        Ok(())
    }
}

/// Lays genes out as the harness reads inputs, each with a cell for any type (see `harness/protocol.rs`).
fn encode(&Sequence { genes, focus, fuel }: &Sequence, bytes: &mut Vec<u8>) {
    // The places of the four readings within an input's record.
    const INTEGER: u32 = 4;
    const TRUTH: u32 = INTEGER + 8;
    const FLOAT: u32 = TRUTH + 8;
    const DOUBLE: u32 = FLOAT + 4;

    let mut cells = [INTEGER; CLASSES];
    cells[CLASS_BOOL] = TRUTH;
    cells[CLASS_FLOAT] = FLOAT;
    cells[CLASS_DOUBLE] = DOUBLE;
    let header = InputsHeader {
        count: genes.len() as u32,
        stride: DOUBLE + 8,
        cells,
        parameter: focus.unwrap_or(u32::MAX),
        fuel,
        has_genes: 1,
    };
    let record = InputRecord { readings: 0 };

    bytes.clear();
    bytes.extend(bytemuck::bytes_of(&header));
    for Gene { value, .. } in genes {
        bytes.extend(bytemuck::bytes_of(&record));
        bytes.extend(value.integer().to_le_bytes());
        bytes.extend((value.integer() & 1).to_le_bytes());
        bytes.extend((value.real() as f32).to_le_bytes());
        bytes.extend(value.real().to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_after(name: &str, value: Number, model: DataModel) -> String {
        let function = InputFunction::named(&format!("__VERIFIER_nondet_{name}")).unwrap();
        Gene::from(value).read_by(function, model).text()
    }

    #[test]
    fn a_gene_is_written_as_its_call_reads_it() {
        use DataModel::{Ilp32, Lp64};
        use Number::{Integer, Real};

        for (name, value, model, text) in [
            ("char", Integer(200), Lp64, "-56"),
            ("uchar", Integer(-1), Lp64, "255"),
            ("ulong", Integer(-1), Ilp32, "4294967295"),
            ("ulong", Integer(-1), Lp64, "18446744073709551615"),
            ("int", Real(-2.9), Lp64, "-2"),
            ("float", Real(0.1), Lp64, "0.1"),
            ("double", Integer(3), Lp64, "3.0"),
        ] {
            assert_eq!(text_after(name, value, model), text, "{name}");
        }
    }

    #[test]
    fn a_small_step_still_moves_an_integer() {
        assert_eq!(Number::Integer(5).plus(-0.01), Number::Integer(4));
        assert_eq!(Number::Integer(5).plus(2.6), Number::Integer(8));
        assert_eq!(
            Number::Integer(i64::MAX).plus(1.0),
            Number::Integer(i64::MIN)
        );
        assert_eq!(Number::Real(5.0).plus(0.25), Number::Real(5.25));
    }
}

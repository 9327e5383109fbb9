//! A test as the search sees it: numbers that take their types from the calls that read them.

use crate::protocol::*;
use crate::suite::Inputs;
use crate::suite::value::{self, InputFunction};
use crate::task::DataModel;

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

    /// An integer stays one, and moves by at least one.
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
    /// What a call made of it.
    pub fn read_by(self, function: &'static InputFunction, model: DataModel) -> Gene {
        let (integer, spare) = (
            self.value.integer(),
            64u32.saturating_sub(function.bits(model)),
        );
        let value = match function.class {
            CLASS_FLOAT => Number::Real(f64::from(self.value.real() as f32)),
            CLASS_DOUBLE => Number::Real(self.value.real()),
            _ if function.is_signed() => Number::Integer(integer << spare >> spare),
            _ => Number::Integer(((integer as u64) << spare >> spare) as i64),
        };
        Gene {
            value,
            function: Some(function),
        }
    }

    fn text(&self) -> String {
        match (self.value, self.function.map(|function| function.class)) {
            (_, Some(CLASS_STRING)) => "\"\"".to_owned(),
            (Number::Real(value), Some(CLASS_FLOAT)) => format!("{:?}", value as f32),
            (Number::Real(value), _) => format!("{value:?}"),
            (Number::Integer(value), Some(CLASS_ULONG | CLASS_ULONGLONG)) => {
                (value as u64).to_string()
            }
            (Number::Integer(value), Some(CLASS_UINT128)) => (value as u128).to_string(),
            (Number::Integer(value), _) => value.to_string(),
        }
    }
}

pub fn texts(genes: &[Gene]) -> Inputs {
    let mut inputs = Inputs::default();
    genes.iter().for_each(|gene| inputs.push(&gene.text()));
    inputs
}

/// Lays genes out as the harness reads inputs, each with a cell for any type (see `harness/protocol.rs`).
pub fn encode(genes: &[Gene], focus: Option<u32>, fuel: u32) -> Vec<u8> {
    const INTEGER: u32 = 4;
    const TRUTH: u32 = INTEGER + 16;
    const FLOAT: u32 = TRUTH + 8;
    const DOUBLE: u32 = FLOAT + 4;

    let mut cells = [INTEGER; CLASSES];
    cells[CLASS_BOOL] = TRUTH;
    // Read as a string's place and length, a truth value is an empty string.
    cells[CLASS_STRING] = TRUTH;
    cells[CLASS_FLOAT] = FLOAT;
    cells[CLASS_DOUBLE] = DOUBLE;
    let header = InputsHeader {
        count: genes.len() as u32,
        stride: DOUBLE + 8,
        cells,
        parameter: focus.unwrap_or(u32::MAX),
        fuel,
    };
    let record = InputRecord {
        readable: u16::MAX,
        lenient: 0,
    };

    let mut bytes = Vec::with_capacity(size_of_val(&header) + genes.len() * header.stride as usize);
    bytes.extend(bytemuck::bytes_of(&header));
    for Gene { value, .. } in genes {
        bytes.extend(bytemuck::bytes_of(&record));
        bytes.extend(i128::from(value.integer()).to_le_bytes());
        bytes.extend((value.integer() & 1).to_le_bytes());
        bytes.extend((value.real() as f32).to_le_bytes());
        bytes.extend(value.real().to_le_bytes());
    }
    bytes
}

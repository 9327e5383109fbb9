//! Lays a test's inputs out as the harness reads them (see `harness/protocol.h`).

use crate::build::Executable;
use crate::protocol::*;
use crate::suite::{Inputs, value};
use crate::task::DataModel;

/// The two masks that open a record.
const MASK_BYTES: usize = 4;

/// Which type an input has is known only when it is asked for, so each is read in advance in
/// every way that the program could ask.
pub struct Encoder {
    model: DataModel,
    classes: Vec<usize>,
    header: [u32; INPUTS_WORDS],
}

fn cell_bytes(class: usize) -> usize {
    if matches!(class, CLASS_INT128 | CLASS_UINT128) {
        16
    } else {
        8
    }
}

impl Encoder {
    pub fn new(executable: &Executable) -> Encoder {
        let used = executable.input_functions().flat_map(|function| {
            [
                Some(function.class),
                function.takes_strings().then_some(CLASS_STRING),
            ]
        });
        let mut classes: Vec<usize> = used.flatten().collect();
        classes.sort_unstable();
        classes.dedup();
        let mut header = [0; INPUTS_WORDS];
        let mut stride = MASK_BYTES;
        for &class in &classes {
            header[INPUTS_CELLS + class] = stride as u32;
            stride += cell_bytes(class);
        }
        header[INPUTS_STRIDE] = stride as u32;
        Encoder {
            model: executable.model,
            classes,
            header,
        }
    }

    /// Replaces the contents of `out`. Its length comes to a multiple of four.
    pub fn encode(&self, inputs: &Inputs, mutant: u32, out: &mut Vec<u8>) {
        let mut header = self.header;
        header[INPUTS_PARAMETER] = mutant;
        header[INPUTS_COUNT] = inputs.len() as u32;
        out.clear();
        out.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        let strings_start = out.len() + inputs.len() * header[INPUTS_STRIDE] as usize;
        let mut strings = Vec::new();
        for text in inputs.iter() {
            let record = out.len();
            out.extend([0; MASK_BYTES]);
            let mut masks = 0u32;
            for &class in &self.classes {
                let reading = value::read(text, class, self.model);
                masks |=
                    reading.map_or(0, |reading| (1 | u32::from(reading.lenient) << 16) << class);
                let mut bits = reading.map_or(0, |reading| reading.bits);
                if class == CLASS_STRING {
                    let string = value::string(text);
                    bits = (strings_start + strings.len()) as u128 | (string.len() as u128) << 32;
                    strings.extend(string.as_bytes());
                }
                out.extend(&bits.to_le_bytes()[..cell_bytes(class)]);
            }
            out[record..record + MASK_BYTES].copy_from_slice(&masks.to_le_bytes());
        }
        out.append(&mut strings);
        out.resize(out.len().next_multiple_of(4), 0);
    }
}

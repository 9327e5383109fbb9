//! Finds the probes in machine code, and gives those of an executable their secrets.
//!
//! A probe is one instruction, which stores a constant at a constant address. The compiler emits it
//! with placeholders. Before a run, the coverage map gets a random place and each of its words a
//! random value, and both are written into the instructions. Inputs are chosen without knowing
//! either, so a stray write cannot pass for a probe.

use std::ops::Range;

use goblin::elf::{Elf, SectionHeader};
use instrument::listed_slots;
use memchr::memmem;
use model::error::{Blame, Result};
use model::protocol::{
    MAP_WINDOW_BYTES, MAP_WINDOW_ILP32, MAP_WINDOW_LP64, MARKS, PAGE_BYTES, PLACEHOLDER_ADDRESS,
    PLACEHOLDER_VALUE,
};
use model::task::DataModel;
use sandbox::Patch;

/// A probe in some machine code.
struct ProbeSite {
    /// The offset of its address, which its value follows.
    operands: usize,
    /// The word of the map that it stores into. The harness's marks come before the slots.
    word: usize,
}

/// Finds each `movl $PLACEHOLDER_VALUE, ADDRESS` whose address is a word of the map.
fn find(code: &[u8], model: DataModel, slots: usize) -> Vec<ProbeSite> {
    let opcode: &[u8] = match model {
        DataModel::Ilp32 => &[0xc7, 0x05],
        DataModel::Lp64 => &[0xc7, 0x04, 0x25],
    };
    let first_word = PLACEHOLDER_ADDRESS - 4 * MARKS as u32;

    let probe_with_value_at = |value: usize| {
        let operands = value.checked_sub(4)?;
        let address = u32::from_le_bytes(*code[operands..].first_chunk()?);
        let word = address.checked_sub(first_word)? as usize / 4;

        let is_probe = code[..operands].ends_with(opcode) && word < MARKS + slots;
        is_probe.then_some(ProbeSite { operands, word })
    };

    memmem::find_iter(code, &PLACEHOLDER_VALUE.to_le_bytes())
        .filter_map(probe_with_value_at)
        .collect()
}

/// Where in an ELF file its machine code lies.
fn code_ranges(file: &[u8]) -> Result<Vec<Range<usize>>> {
    let sections = Elf::parse(file)
        .doing("read the compiler's output")?
        .section_headers;
    let code = sections.iter().filter(|section| section.is_executable());
    let ranges = code.filter_map(SectionHeader::file_range);
    Ok(ranges.filter(|range| range.end <= file.len()).collect())
}

/// The slots that have a probe in some machine code.
fn probed_slots(code: &[u8], model: DataModel, slots: usize) -> impl Iterator<Item = u32> {
    let probes = find(code, model, slots).into_iter();
    probes.filter_map(|probe| Some(probe.word.checked_sub(MARKS)? as u32))
}

/// The slots whose probes or listings the compiler has kept in an object file, sorted.
pub fn kept_slots(object: &[u8], model: DataModel, slots: usize) -> Result<Vec<u32>> {
    let mut kept = listed_slots(object);
    kept.retain(|&slot| (slot as usize) < slots);
    for range in code_ranges(object)? {
        kept.extend(probed_slots(&object[range], model, slots));
    }

    kept.sort_unstable();
    kept.dedup();
    Ok(kept)
}

/// The place of an executable's coverage map, and the value that each probe stores there.
#[derive(Debug)]
pub struct MapSecrets {
    model: DataModel,
    /// The address of the first page that holds the map.
    pub address: u32,
    /// The size of those pages. It does not depend on any secret.
    pub bytes: usize,
    /// Where in those pages the map begins, in words.
    first_word: usize,
    /// For each word of the map, a value other than zero.
    values: Vec<u32>,
}

/// What one test left in the pages of the map.
pub struct MapContents {
    pub marks: [bool; MARKS],
    /// For each slot, whether its probe ran.
    pub slots: Vec<bool>,
    /// Something other than a probe has written there.
    pub has_stray_write: bool,
}

impl MapSecrets {
    /// Draws new secrets from the operating system.
    pub fn new(model: DataModel, slots: usize) -> Result<MapSecrets> {
        let mut random = vec![0u32; 2 + MARKS + slots];
        getrandom::fill(bytemuck::cast_slice_mut(&mut random)).doing("draw random numbers")?;
        let values = random.split_off(2);

        let window = match model {
            DataModel::Ilp32 => MAP_WINDOW_ILP32,
            DataModel::Lp64 => MAP_WINDOW_LP64,
        };
        let bytes = (4 * values.len()).next_multiple_of(PAGE_BYTES) + PAGE_BYTES;
        let places = (MAP_WINDOW_BYTES as usize).saturating_sub(bytes) / PAGE_BYTES + 1;
        let page = random[0] as usize % places;

        Ok(MapSecrets {
            model,
            address: window + (page * PAGE_BYTES) as u32,
            bytes,
            first_word: random[1] as usize % (PAGE_BYTES / 4),
            values: values.into_iter().map(|value| value.max(1)).collect(),
        })
    }

    /// The code of an executable with its secrets.
    pub fn patches(&self, image: &[u8]) -> Result<Vec<Patch>> {
        let with_secrets = |range: Range<usize>| {
            let mut code = image[range.clone()].to_vec();
            self.write_into(&mut code);
            (range.start, code)
        };
        Ok(code_ranges(image)?.into_iter().map(with_secrets).collect())
    }

    /// Replaces the placeholders in every probe.
    fn write_into(&self, image: &mut [u8]) {
        for ProbeSite { operands, word } in find(image, self.model, self.values.len() - MARKS) {
            let address = self.address + 4 * (self.first_word + word) as u32;
            let secrets = [address, self.values[word]].map(u32::to_le_bytes);

            image[operands..operands + 8].copy_from_slice(secrets.as_flattened());
        }
    }

    /// Reads a copy of the pages that hold the map, which has their words from `start` on. All
    /// other words are zero.
    pub fn read(&self, words: &[u32], start: usize) -> MapContents {
        let mut is_set = vec![false; self.values.len()];
        let skipped = start.saturating_sub(self.first_word);
        let own_words = words.iter().skip(self.first_word.saturating_sub(start));
        let secrets = self.values.iter().zip(&mut is_set).skip(skipped);
        for (word, (secret, is_set)) in own_words.zip(secrets) {
            *is_set = word == secret;
        }

        let set_by_probes: u32 = is_set.iter().map(|&is_set| u32::from(is_set)).sum();
        let written: u32 = words.iter().map(|&word| u32::from(word != 0)).sum();
        let marks = std::array::from_fn(|mark| is_set[mark]);
        is_set.drain(..MARKS);
        MapContents {
            marks,
            slots: is_set,
            has_stray_write: written > set_by_probes,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn probe_of_slot(slot: u32) -> Vec<u8> {
        let operands = [PLACEHOLDER_ADDRESS + 4 * slot, PLACEHOLDER_VALUE].map(u32::to_le_bytes);
        [&[0xc7, 0x05], operands.as_flattened()].concat()
    }

    /// Carries out the one probe in `code` on the pages of a map.
    fn execute(code: &[u8], secrets: &MapSecrets, pages: &mut [u32]) {
        let [address, value] =
            [2, 6].map(|at| u32::from_le_bytes(*code[at..].first_chunk().unwrap()));
        pages[(address - secrets.address) as usize / 4] = value;
    }

    #[test]
    fn only_whole_probes_within_the_map_are_found() {
        let code = [
            probe_of_slot(2),
            probe_of_slot(1)[1..].to_vec(),
            probe_of_slot(9),
            probe_of_slot(2),
            probe_of_slot(0),
        ];
        let code = code.concat();
        assert!(probed_slots(&code, DataModel::Ilp32, 4).eq([2, 2, 0]));
        assert!(kept_slots(&code, DataModel::Ilp32, 4).is_err());
    }

    #[test]
    fn a_slot_counts_only_with_its_own_secret() {
        let secrets = MapSecrets::new(DataModel::Ilp32, 3).unwrap();
        let mut pages = vec![0; secrets.bytes / 4];
        let mut code = probe_of_slot(1);
        secrets.write_into(&mut code);

        execute(&code, &secrets, &mut pages);
        let honest = secrets.read(&pages, 0);
        assert_eq!(honest.slots, [false, true, false]);
        assert!(!honest.has_stray_write);

        let stolen = pages[secrets.first_word + MARKS + 1];
        pages.fill(stolen);
        let smeared = secrets.read(&pages, 0);
        assert_eq!(
            (smeared.slots, smeared.marks),
            (honest.slots, [false; MARKS])
        );
        assert!(smeared.has_stray_write);
    }

    #[test]
    fn each_executable_has_other_secrets() {
        let [one, other] = [(); 2].map(|()| MapSecrets::new(DataModel::Lp64, 2).unwrap());
        assert_ne!(one.values, other.values);
        assert_eq!(one.bytes, other.bytes);
    }
}

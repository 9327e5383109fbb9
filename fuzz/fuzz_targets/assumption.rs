//! The expressions of witnesses, on any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| suitecov::fuzzing::assumption(text));

//! The reader of properties, on any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| suitecov::fuzzing::property(text));

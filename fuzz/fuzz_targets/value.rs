//! The grammar of values, on any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| suitecov::fuzzing::value(text));

//! The instrumenter, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| suitecov::fuzzing::program(bytes));

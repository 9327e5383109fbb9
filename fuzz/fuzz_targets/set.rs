//! The reader of `.set` files, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| suitecov::fuzzing::set(bytes));

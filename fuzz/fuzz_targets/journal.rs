//! The reader of batch journals, on any bytes.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| suitecov::fuzzing::journal(bytes));

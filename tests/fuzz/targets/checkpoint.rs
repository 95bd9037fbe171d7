#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| relive_projections::fuzz::checkpoint(input));

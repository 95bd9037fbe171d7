#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| relive_projections::fuzz::when(input));

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    h5matrix_fuzz::import(input);
});

//! Gives libFuzzer the target that `FUZZ_TARGET` names. `FUZZ_SEEDS` is the folder that `seeds.py` has filled.

#![no_main]

use std::env;
use std::sync::LazyLock;

use h5matrix_fuzz::Target;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// The bytes of a file that are changed at a time.
const WINDOW: usize = 16;

static NAME: LazyLock<String> = LazyLock::new(|| env::var("FUZZ_TARGET").unwrap());
static TARGET: LazyLock<Target> =
    LazyLock::new(|| h5matrix_fuzz::target(&NAME, env::var("FUZZ_SEEDS").unwrap().as_ref()));

fuzz_target!(init: { LazyLock::force(&TARGET); }, |input: &[u8]| {
    TARGET(input);
});

// Most of a small HDF5 file is padding, and a byte that is inserted makes all later addresses wrong. So most changes to
// one are made in place, where it is not zero.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let start = (seed as usize / 16) % size.max(1);
    let mut anywhere = (0..1000).map(|attempt| (start + attempt * 7919) % size.max(1));
    match anywhere.find(|&at| at + WINDOW <= size && data[at + WINDOW / 4] != 0) {
        Some(at) if *NAME == "file" && !seed.is_multiple_of(16) => {
            fuzzer_mutate(&mut data[at..at + WINDOW], WINDOW, WINDOW);
            size
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});

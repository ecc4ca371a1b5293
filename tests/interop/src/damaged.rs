//! A quick seeded pass of changed bytes and truncations over the fuzz targets' first inputs, and over what they found.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use crate::libhdf5::Libhdf5;
use crate::random::Random;

/// Each with its count of damaged copies of an input.
const TARGETS: [(&str, u64); 8] = [
    ("file", 12),
    ("change", 3),
    ("recovery", 3),
    ("filter", 100),
    ("deflate", 2),
    ("sparse", 25),
    ("packed", 10),
    ("import", 20),
];

fn inputs(folder: &Path) -> Vec<Vec<u8>> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
}

fn damaged(whole: &[u8], seed: u64) -> Vec<u8> {
    // Zeros are mostly padding, so changes go near the bytes that are not.
    let used: Vec<_> = (0..whole.len().min(40_000)).filter(|&at| whole[at] != 0).collect();
    let (mut bytes, mut random) = (whole.to_vec(), Random::new(seed));
    for _ in 0..random.between(1, 6) {
        let at = (random.one_of(&used) + random.between(0, 7)).min(bytes.len() - 1);
        let anything = random.between(0, 255) as u8;
        bytes[at] = random.one_of(&[0, 1, 0x7F, 0x80, 0xFF, anything, bytes[at].wrapping_add(1)]);
    }
    if random.chance(0.1) {
        bytes.truncate(random.between(0, whole.len()));
    }
    bytes
}

#[test]
fn no_damage_ends_in_a_panic_or_a_wrong_value() {
    let seeds = Libhdf5::written_by("seeds.py");
    for (name, rounds) in TARGETS {
        let (target, inputs) = (h5matrix_fuzz::target(name, seeds.folder()), inputs(&seeds.path(name)));
        let sound = inputs.par_iter().filter(|input| target(input)).count();
        assert!(sound > inputs.len() / 3, "only {sound} of {} inputs of {name} are sound", inputs.len());
        let is_noticed = |(input, round): &(&Vec<u8>, u64)| !target(&damaged(input, round + input.len() as u64));
        let cases = Vec::from_iter(inputs.iter().flat_map(|input| (0..rounds).map(move |round| (input, round))));
        let noticed = cases.par_iter().filter(|case| is_noticed(case)).count();
        // Nearly any input of these is sound.
        let is_always_sound = matches!(name, "packed" | "deflate");
        assert!(is_always_sound || noticed > cases.len() / 10, "the damage hardly reached anything in {name}");
    }
}

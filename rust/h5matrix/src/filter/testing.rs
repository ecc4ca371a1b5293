//! What the tests of the filters share.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::{Filter, Workspace, decode, encode};
use crate::error::Result;

pub(super) fn filter(id: u16, parameters: &[u32]) -> Filter {
    Filter { id, stored_name: String::new(), optional: true, parameters: parameters.to_vec() }
}

/// Bytes that do not compress.
pub(super) fn noise(length: usize) -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(length as u64);
    (0..length).map(|_| random.random()).collect()
}

/// Bytes that compress: little-endian 16-bit numbers, `1000 + i / 3 % 7` at index `i`.
pub(super) fn readings(length: usize) -> Vec<u8> {
    (0u32..).flat_map(|i| (1000 + (i / 3 % 7) as u16).to_le_bytes()).take(length).collect()
}

pub(super) fn hex(digits: &str) -> Vec<u8> {
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

pub(super) fn encoded(filters: &[Filter], plain: &[u8]) -> Vec<u8> {
    encode(filters, plain, &mut Workspace::default()).unwrap()
}

pub(super) fn decoded(filters: &[Filter], stored: &[u8], length: usize) -> Result<Vec<u8>> {
    // Not zeros, so that a decoder which relies on a clean buffer is found out.
    let mut plain = vec![0xAA; length];
    decode(filters, 0, stored, &mut plain, &mut Workspace::default())?;
    Ok(plain)
}

pub(super) fn fault(filters: &[Filter], stored: &[u8], length: usize) -> String {
    decoded(filters, stored, length).unwrap_err().to_string()
}

/// Checks that `stored` decodes to `plain`, and that no damage to it or to the parameters causes a panic, sizes a
/// buffer, or leaves a codec unfit for the next chunk.
pub(super) fn check_decoder(filter: &Filter, stored: &[u8], plain: &[u8]) {
    let mut workspace = Workspace::default();
    let mut result = vec![0xAA; plain.len()];
    let mut run = |filter: &Filter, stored: &[u8]| {
        decode(std::slice::from_ref(filter), 0, stored, &mut result, &mut workspace).map(|()| result == plain)
    };
    assert!(run(filter, stored).unwrap(), "{filter:?} gives other bytes");

    for length in 0..stored.len() {
        assert!(run(filter, &stored[..length]).unwrap_or(true), "{filter:?} cut to {length} gives other bytes");
    }
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..1500 {
        let (mut filter, mut stored) = (filter.clone(), stored.to_vec());
        for _ in 0..random.random_range(1..4) {
            let reach = if random.random() { stored.len() } else { stored.len().min(24) };
            let count = filter.parameters.len();
            match random.random_range(0..12) {
                0..3 if count > 0 => {
                    let values = [0, 1, 2, 3, 8, 64, u32::MAX, random.random::<u32>() >> random.random_range(0..32)];
                    filter.parameters[random.random_range(0..count)] = values[random.random_range(0..values.len())];
                }
                3 => filter.parameters.truncate(random.random_range(0..=count)),
                4..7 => stored[random.random_range(0..reach)] = if random.random() { 0 } else { 0xFF },
                _ => stored[random.random_range(0..reach)] ^= 1 << random.random_range(0..8),
            }
        }
        let _ = run(&filter, &stored);
    }
    assert!(run(filter, stored).unwrap(), "{filter:?} gives other bytes after damaged chunks");
}

//! Expands a few bytes into a chunk so large that deflate's own searches begin. Two decoders must read the result.

use std::io::Read;

use flate2::read::ZlibDecoder;
use h5matrix::internal::{decode_one, encode_through};

const DEFLATE: u16 = 1;
const SHUFFLE: u16 = 2;
/// The search by words begins here.
const LARGE: usize = 512 << 10;

/// The input is a byte for the level, one for the size of an element, two for the length, and records of four. Each
/// describes a stretch of the chunk as deflate gets it, and they are used in turn until it is full.
pub fn deflate(input: &[u8]) -> bool {
    let Some((&[level, size, low, high], rest)) = input.split_first_chunk() else { return false };
    let (size, extra) = ([1, 1, 2, 3, 4, 8][usize::from(size % 6)], usize::from(u16::from_le_bytes([low, high])));
    let length = if size == 1 && level >= 128 { LARGE + 2 * extra } else { 5 * extra };
    let Some(shuffled) = expand(rest.as_chunks().0, length) else { return false };
    let (mut plain, level) = (vec![0; length], [u32::from(level % 6 + 1)]);
    decode_one(SHUFFLE, &[size], &shuffled, &mut plain).unwrap();

    let stored = encode_through(&[(SHUFFLE, &[size]), (DEFLATE, &level)], &plain).unwrap();
    let (mut decoder, mut found) = (ZlibDecoder::new(&stored[..]), Vec::new());
    decoder.read_to_end(&mut found).unwrap();
    assert!(found == shuffled && decoder.total_in() == stored.len() as u64, "flate2 reads other bytes");
    decode_one(DEFLATE, &[], &stored, &mut plain).unwrap();
    assert!(plain == shuffled, "libdeflate reads other bytes");
    true
}

fn mix(number: u64) -> u64 {
    let product = u128::from(number ^ 0xA076_1D64_78BD_642F) * u128::from(number.wrapping_mul(0xE703_7ED1_A0B4_28DB));
    (product >> 64) as u64 ^ product as u64
}

fn expand(records: &[[u8; 4]], length: usize) -> Option<Vec<u8>> {
    let (mut bytes, mut records) = (Vec::with_capacity(length), records.iter().cycle());
    while bytes.len() < length {
        let &[kind, scale, first, second] = records.next()?;
        let (start, amount) = (bytes.len(), u64::from(u16::from_le_bytes([first, second])) + 1);
        let end = length.min(start + (16 << (scale % 16)) + usize::from(scale / 16).saturating_sub(8));
        let of_words = |word: &dyn Fn(u64) -> u64, bytes: &mut Vec<u8>| {
            (start..end).step_by(8).for_each(|at| bytes.extend_from_slice(&word(mix(at as u64)).to_le_bytes()));
        };
        match kind % 8 {
            0 => of_words(&|noise| noise & u64::from_le_bytes([first | second; 8]), &mut bytes),
            // Some bytes are so rare that their codes would be too long.
            1 => {
                bytes.extend((start..end).map(|at| mix(at as u64)).map(|noise| {
                    (noise.leading_zeros() as u8).wrapping_mul(first | 1).wrapping_add(noise as u8 & second)
                }))
            }
            2 => of_words(&|noise| mix(noise % amount), &mut bytes),
            3 | 4 => of_words(&|noise| ((noise % amount) as f64 / 100.0).to_bits(), &mut bytes),
            // Words that recur in their low bytes.
            5 => of_words(&|noise| mix(noise % u64::from(first | 1)) ^ noise << (second % 64), &mut bytes),
            6 if start > 0 => {
                let from = start.saturating_sub(amount as usize);
                while bytes.len() < end {
                    bytes.extend_from_within(from..);
                }
            }
            _ => bytes.resize(end, first),
        }
        bytes.truncate(end);
    }
    Some(bytes)
}

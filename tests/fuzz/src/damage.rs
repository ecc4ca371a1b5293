//! Damage to a sound file, as a few bytes describe it. Short inputs let a fuzzer try far more than whole files do.

use std::ops::Range;

/// The inputs of `change` and `recovery` are lists of these.
pub type Record = [u8; 6];

/// The offsets in this range at which a number or a name seems to begin. The rest is mostly padding and elements.
pub fn places(bytes: &[u8], range: Range<usize>) -> Vec<usize> {
    let is_start = |&at: &usize| bytes[at] != 0 && bytes[at.saturating_sub(4)..at].contains(&0);
    let is_fill = |at: usize| at >= 16 && bytes[at - 16..at] == bytes[at - 8..at + 8];
    range.filter(|&at| at + 16 <= bytes.len() && !is_fill(at)).filter(is_start).collect()
}

/// Changes up to eight bytes at or soon after one of the `places`. The record's first byte is the caller's.
pub fn apply(bytes: &mut [u8], places: &[usize], [_, how, low, high, first, second]: Record) {
    let place = |pair| places[usize::from(u16::from_le_bytes(pair)) % places.len()];
    let word_at = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    let (shift, small) = (usize::from(how / 16).saturating_sub(7), i16::from_le_bytes([first, second]));
    let at = place([low, high]) + shift;
    let old = word_at(at);
    let new = match how % 16 {
        0..5 => old & !0xFF | u64::from(first),
        5..8 => old ^ 1 << (first % 8),
        8..11 => old.wrapping_add_signed((small % 9).into()),
        11 => old.wrapping_add_signed(small.into()),
        12 => old | u64::MAX >> (first % 8 * 8),
        13 => old & u64::MAX << 1 << (first % 8 * 8 + 7),
        14 => 1 << (first % 64),
        _ => word_at(place([first, second])),
    };
    bytes[at..at + 8].copy_from_slice(&new.to_le_bytes());
}

//! Finds how much of a chunk's start is noise, in which the search for repeats is wasted.
//!
//! Shuffled little-endian numbers begin with their lowest bytes, and those of measured values seldom repeat.

use super::blocks::WINDOW;

const TABLE_BITS: u32 = 14;
/// Strings with this much entropy recur in a window by chance at under half a percent of the positions.
const STRING_BITS: f64 = 23.0;
/// Positions are noted and looked up at strides that share no factor with each other or with an element's size.
const NOTED: usize = 3;
const LOOKED_UP: usize = 5;
const COUNTED: usize = 7;

/// The length of the start of `input`, judged by `blocks` that cover it, of which under a percent repeats.
pub(super) fn length(input: &[u8], blocks: impl Iterator<Item = usize>) -> usize {
    let (mut seen, mut start) = (vec![0; 1 << TABLE_BITS], 0);
    for end in blocks {
        let Some(width) = string_width(&input[start..end]) else { break };
        let (repeats, of_earlier_blocks) = count_repeats(&input[..end], start, width, &mut seen);
        let allowed = (end - start) / (100 * NOTED * LOOKED_UP);
        if repeats > allowed {
            // The encoder that takes over can refer only to what it is given.
            return if of_earlier_blocks > allowed { start.saturating_sub(WINDOW) } else { start };
        }
        start = end;
    }
    start
}

/// The bytes in a string that is unlikely to recur, if a word holds them.
fn string_width(block: &[u8]) -> Option<u32> {
    let mut counts = [0u32; 256];
    block.iter().step_by(COUNTED).for_each(|&byte| counts[usize::from(byte)] += 1);
    let total = block.len().div_ceil(COUNTED) as f64;
    let chance_of_equal: f64 = counts.iter().map(|&count| (f64::from(count) / total).powi(2)).sum();
    let width = (STRING_BITS / chance_of_equal.log2().abs()).ceil();
    (width <= 8.0).then_some(width as u32)
}

/// Among a sample of the strings from `start` on: those that occurred in the window, and of those the ones that
/// occurred before `start`.
fn count_repeats(input: &[u8], start: usize, width: u32, seen: &mut [u32]) -> (usize, usize) {
    let string = |at: usize| input[at..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word) << (64 - 8 * width));
    let slot = |string: u64| (string.swap_bytes().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - TABLE_BITS)) as usize;
    let (mut repeats, mut of_earlier_blocks) = (0, 0);
    for group in (start..input.len().saturating_sub(NOTED * LOOKED_UP + 8)).step_by(NOTED * LOOKED_UP) {
        for at in (0..NOTED).map(|index| group + index * LOOKED_UP) {
            let earlier = seen[slot(string(at))] as usize;
            if string(earlier) == string(at) && (1..=WINDOW).contains(&at.wrapping_sub(earlier)) {
                repeats += 1;
                of_earlier_blocks += usize::from(earlier < start);
            }
        }
        (0..LOOKED_UP).map(|index| group + index * NOTED).for_each(|at| seen[slot(string(at))] = at as u32);
    }
    (repeats, of_earlier_blocks)
}

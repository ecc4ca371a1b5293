//! The output of a decoder whose stream is literals and references to earlier output.

use std::array;

use super::cursor::Cursor;
use super::{damaged, too_long};
use crate::error::Result;

/// Short copies have this fixed length, which needs no call. What they write in excess is overwritten later.
const STEP: usize = 16;
const WORD: usize = 8;
/// Matches up to this length take no branch that depends on it, since that would often be mispredicted.
const SHORT: usize = 23;
/// For each period under a word, the factor that repeats it through one, and the length of its whole periods there.
const PATTERNS: [(u64, usize); WORD] = [
    (0, 0),
    (0x0101_0101_0101_0101, 8),
    (0x0001_0001_0001_0001, 8),
    (0x0001_0000_0100_0001, 6),
    (0x0000_0001_0000_0001, 8),
    (0x0000_0100_0000_0001, 5),
    (0x0001_0000_0000_0001, 6),
    (0x0100_0000_0000_0001, 7),
];

pub(super) struct Window<'a> {
    codec: &'static str,
    output: &'a mut [u8],
    written: usize,
}

impl<'a> Window<'a> {
    pub(super) fn new(codec: &'static str, output: &'a mut [u8]) -> Self {
        Self { codec, output, written: 0 }
    }

    /// `output` starts with `known` bytes to which the stream may refer.
    pub(super) fn after(codec: &'static str, output: &'a mut [u8], known: usize) -> Self {
        Self { codec, output, written: known }
    }

    pub(super) fn written(&self) -> usize {
        self.written
    }

    /// Appends the next `length` bytes of the stream.
    #[inline(always)]
    pub(super) fn append(&mut self, stream: &mut Cursor, length: usize) -> Result<()> {
        let free = &mut self.output[self.written..];
        match (stream.rest().first_chunk::<STEP>(), free.first_chunk_mut()) {
            (Some(source), Some(target)) if length <= STEP => {
                *target = *source;
                stream.take(length)?;
            }
            _ => {
                let literals = stream.take(length)?;
                free.get_mut(..length).ok_or_else(|| too_long(self.codec))?.copy_from_slice(literals);
            }
        }
        self.written += length;
        Ok(())
    }

    /// Appends `length` bytes that start `distance` back, and may run into what is being appended.
    #[inline(always)]
    pub(super) fn repeat(&mut self, distance: usize, length: usize) -> Result<()> {
        if distance.wrapping_sub(1) >= self.written {
            return Err(damaged(self.codec));
        }
        let span = &mut self.output[self.written - distance..];
        let room = span.len() - distance;
        if length <= SHORT && room >= 2 * STEP {
            let span = &mut span[..distance + 2 * STEP];
            if distance >= WORD {
                (0..SHORT).step_by(WORD).for_each(|at| span.copy_within(at..at + WORD, distance + at));
            } else {
                let (factor, stride) = PATTERNS[distance];
                let period = u64::from_le_bytes(array::from_fn(|at| span[at])) & ((1 << (8 * distance)) - 1);
                let (word, target) = (period.wrapping_mul(factor).to_le_bytes(), &mut span[distance..]);
                (0..4).for_each(|round| target[round * stride..][..WORD].copy_from_slice(&word));
            }
        } else if distance >= STEP && length <= 4 * STEP && room >= 4 * STEP {
            (0..4 * STEP).step_by(STEP).for_each(|at| span.copy_within(at..at + STEP, distance + at));
        } else if length <= room {
            extend_pattern(&mut span[..distance + length], distance);
        } else {
            return Err(too_long(self.codec));
        }
        self.written += length;
        Ok(())
    }

    /// Appends `count` of `literals` and then a match, in one move each. Gives `false`, and appends nothing, unless
    /// both fit in a move, the match does not run into itself, and the end of the output is far.
    #[inline(always)]
    pub(super) fn try_sequence(&mut self, literals: &[u8; STEP], count: usize, distance: usize, length: usize) -> bool {
        let end = self.written + count;
        let fits = count <= STEP && length <= STEP && length <= distance && distance <= end;
        let Some(output) = self.output.get_mut(..end + STEP).filter(|_| fits) else { return false };
        output[self.written..][..STEP].copy_from_slice(literals);
        output.copy_within(end - distance..end - distance + STEP, end);
        self.written = end + length;
        true
    }
}

/// Fills `span` with copies of its first `period` bytes.
pub(super) fn extend_pattern(span: &mut [u8], period: usize) {
    let mut filled = period;
    // Copying a short pattern onto itself would stall on every store, so those that divide a word are built in one.
    let word = match span[..period] {
        [byte] => return span.fill(byte),
        [a, b] => Some([a, b, a, b, a, b, a, b]),
        [a, b, c, d] => Some([a, b, c, d, a, b, c, d]),
        ref other => other.try_into().ok(),
    };
    if let Some(word) = word {
        let (words, rest) = span.as_chunks_mut();
        words.fill(word);
        return rest.iter_mut().zip(word).for_each(|(target, byte)| *target = byte);
    }
    while filled < span.len() {
        // Each round doubles the part that can be copied without overlap.
        let part = filled.min(span.len() - filled);
        span.copy_within(..part, filled);
        filled += part;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::testing::noise;

    #[test]
    fn a_sequence_is_appended_whole_or_not_at_all() {
        let (known, literals) = (noise(20), array::from_fn(|at| at as u8));
        for (count, distance) in (0..=17).flat_map(|count| (0..=40).map(move |distance| (count, distance))) {
            for length in 4..=18 {
                let mut output = [&known[..], &[0; 30]].concat();
                let mut window = Window::after("test", &mut output, 20);
                let fits = count <= 14 && length <= 16 && (length..=20 + count).contains(&distance);
                assert_eq!(window.try_sequence(&literals, count, distance, length), fits);
                let (written, mut expected) = (window.written(), known.clone());
                if fits {
                    expected.extend(&literals[..count]);
                    (0..length).for_each(|_| expected.push(expected[expected.len() - distance]));
                }
                assert_eq!(output[..written], expected);
            }
        }
    }

    #[test]
    fn repeats_as_a_byte_by_byte_copy_does() {
        for (distance, length) in (1..=20).flat_map(|distance| (1..=70).map(move |length| (distance, length))) {
            let (mut expected, mut output) = (noise(20), [0; 90]);
            let mut window = Window::new("test", &mut output);
            window.append(&mut Cursor::new("test", &expected), 20).unwrap();
            window.repeat(distance, length).unwrap();
            (0..length).for_each(|_| expected.push(expected[expected.len() - distance]));
            let written = window.written();
            assert_eq!(output[..written], expected);
        }
    }
}

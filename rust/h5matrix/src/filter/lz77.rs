//! The output of a decoder whose stream is literals and references to earlier output.

use super::cursor::Cursor;
use super::{damaged, too_long};
use crate::error::Result;

/// Short copies have this fixed length, which needs no call. What they write in excess is overwritten later.
const STEP: usize = 16;

pub(super) struct Window<'a> {
    codec: &'static str,
    output: &'a mut [u8],
    written: usize,
}

impl<'a> Window<'a> {
    pub(super) fn new(codec: &'static str, output: &'a mut [u8]) -> Self {
        Self { codec, output, written: 0 }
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
        if length <= STEP.min(distance) && room >= STEP {
            span.copy_within(..STEP, distance);
        } else if length <= 2 * STEP && room >= 2 * STEP && distance >= STEP {
            span.copy_within(..STEP, distance);
            span.copy_within(STEP..2 * STEP, distance + STEP);
        } else if length <= 2 * STEP && room >= 2 * STEP && distance == 1 {
            let byte = span[0];
            span[1..=2 * STEP].fill(byte);
        } else if length <= room {
            extend_pattern(&mut span[..distance + length], distance);
        } else {
            return Err(too_long(self.codec));
        }
        self.written += length;
        Ok(())
    }
}

/// Fills `span` with copies of its first `period` bytes.
fn extend_pattern(span: &mut [u8], period: usize) {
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
    fn repeats_as_a_byte_by_byte_copy_does() {
        for (distance, length) in (1..=20).flat_map(|distance| (1..=50).map(move |length| (distance, length))) {
            let (mut expected, mut output) = (noise(20), [0; 70]);
            let mut window = Window::new("test", &mut output);
            window.append(&mut Cursor::new("test", &expected), 20).unwrap();
            window.repeat(distance, length).unwrap();
            (0..length).for_each(|_| expected.push(expected[expected.len() - distance]));
            let written = window.written();
            assert_eq!(output[..written], expected);
        }
    }
}

//! The output of a decoder whose stream is literals and references to earlier output.

use super::{damaged, too_long};
use crate::error::Result;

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

    #[inline]
    pub(super) fn append(&mut self, literals: &[u8]) -> Result<()> {
        let target = self.output[self.written..].get_mut(..literals.len()).ok_or_else(|| too_long(self.codec))?;
        target.copy_from_slice(literals);
        self.written += literals.len();
        Ok(())
    }

    /// Appends `length` bytes that start `distance` (at least 1) back, and may run into what is being appended.
    #[inline]
    pub(super) fn repeat(&mut self, distance: usize, length: usize) -> Result<()> {
        /// Short matches are copied at this fixed length, which needs no call.
        const SHORT: usize = 16;
        let start = self.written.checked_sub(distance).ok_or_else(|| damaged(self.codec))?;
        let room = self.output.len() - self.written;
        if length > room {
            return Err(too_long(self.codec));
        }
        let end = self.written + length;
        if length <= SHORT.min(distance) && room >= SHORT {
            self.output.copy_within(start..start + SHORT, self.written);
            self.written = end;
        }
        while self.written < end {
            // Each round doubles the part that can be copied without overlap.
            let part = (self.written - start).min(end - self.written);
            self.output.copy_within(start..start + part, self.written);
            self.written += part;
        }
        Ok(())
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
            window.append(&expected).unwrap();
            window.repeat(distance, length).unwrap();
            (0..length).for_each(|_| expected.push(expected[expected.len() - distance]));
            let written = window.written();
            assert_eq!(output[..written], expected);
        }
    }
}

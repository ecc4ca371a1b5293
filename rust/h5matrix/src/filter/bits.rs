//! Reads a stream bit by bit, the most significant first.

/// The bits that eight bytes are sure to hold from any position in the first.
const WINDOW: u32 = 56;

/// Past its end the stream reads as zeros, so that a caller need ask only now and then whether it was overrun.
pub(super) struct Bits<'a> {
    stream: &'a [u8],
    position: u64,
}

impl<'a> Bits<'a> {
    pub(super) fn new(stream: &'a [u8]) -> Self {
        Self { stream, position: 0 }
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.position.div_ceil(8) > self.stream.len() as u64
    }

    /// At least [`WINDOW`] of the next bits, at the top.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = usize::try_from(self.position / 8).ok().and_then(|at| self.stream.get(at..)).unwrap_or_default();
        let bytes = match rest.first_chunk() {
            Some(&bytes) => bytes,
            None => std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)),
        };
        u64::from_be_bytes(bytes) << (self.position % 8)
    }

    /// A number of up to 64 bits.
    #[inline]
    pub(super) fn take(&mut self, count: u32) -> u64 {
        if count > WINDOW { self.take_few(count - 32) << 32 | self.take_few(32) } else { self.take_few(count) }
    }

    #[inline]
    fn take_few(&mut self, count: u32) -> u64 {
        let value = self.peek().unbounded_shr(64 - count);
        self.position += u64::from(count);
        value
    }

    /// Counts the zeros before the next one, and passes both.
    #[inline]
    pub(super) fn unary(&mut self) -> u64 {
        let start = self.position;
        loop {
            let zeros = self.peek().leading_zeros();
            if zeros < WINDOW {
                self.position += u64::from(zeros) + 1;
                return self.position - start - 1;
            }
            self.position += u64::from(WINDOW);
            if self.is_overrun() {
                return 0;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::testing::noise;

    #[test]
    fn takes_any_width_at_any_position() {
        let stream: [u8; 16] = noise(16).try_into().unwrap();
        for (skipped, count) in (0..=64).flat_map(|skipped| (0..=64).map(move |count| (skipped, count))) {
            let mut bits = Bits::new(&stream);
            bits.take(skipped);
            let expected = (u128::from_be_bytes(stream) << skipped).unbounded_shr(128 - count);
            assert_eq!(u128::from(bits.take(count)), expected);
            assert!(!bits.is_overrun());
        }
    }

    #[test]
    fn counts_long_runs_of_zeros_and_stops_at_the_end() {
        let stream = [[0b1010_0000].as_slice(), &[0; 20], &[0b0000_0010]].concat();
        let mut bits = Bits::new(&stream);
        assert_eq!([bits.unary(), bits.unary(), bits.unary()], [0, 1, 171]);
        assert!(!bits.is_overrun());
        bits.unary();
        assert!(bits.is_overrun());
    }
}

//! Reads the bytes of a stream in order.

use super::ends_early;
use crate::error::Result;

pub(super) struct Cursor<'a> {
    codec: &'static str,
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub(super) fn new(codec: &'static str, stream: &'a [u8]) -> Self {
        Self { codec, rest: stream }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| ends_early(self.codec))
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<usize> {
        self.array().map(|[byte]| usize::from(byte))
    }

    /// Adds bytes to `length`, up to the first that is not 255.
    #[inline]
    pub(super) fn extended(&mut self, mut length: usize) -> Result<usize> {
        loop {
            let more = self.byte()?;
            length = length.saturating_add(more);
            if more < 0xFF {
                return Ok(length);
            }
        }
    }

    pub(super) fn big_u32(&mut self) -> Result<usize> {
        Ok(u32::from_be_bytes(self.array()?) as usize)
    }

    pub(super) fn little_u32(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }
}

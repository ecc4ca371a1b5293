//! Encoding of the fields of a structure, and the space that structures are put in.

use std::ops::Range;

use super::{Sizes, lookup3};
use crate::error::Result;

pub(crate) struct Encoder {
    pub bytes: Vec<u8>,
    pub sizes: Sizes,
}

impl Encoder {
    pub(crate) fn new(sizes: Sizes) -> Self {
        Self { bytes: Vec::new(), sizes }
    }

    pub(crate) fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub(crate) fn zeros(&mut self, count: usize) -> &mut Self {
        self.pad_to(self.bytes.len() + count)
    }

    pub(crate) fn pad_to(&mut self, length: usize) -> &mut Self {
        self.bytes.resize(length.max(self.bytes.len()), 0);
        self
    }

    /// Appends `bytes` and the zeros that bring them to a multiple of eight.
    pub(crate) fn padded(&mut self, bytes: &[u8]) -> &mut Self {
        self.put(bytes).zeros(bytes.len().wrapping_neg() % 8)
    }

    pub(crate) fn u8(&mut self, value: u8) -> &mut Self {
        self.put(&[value])
    }

    pub(crate) fn u16(&mut self, value: u16) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    pub(crate) fn u32(&mut self, value: u32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    /// The caller has checked that the value fits.
    pub(crate) fn uint(&mut self, value: u64, width: usize) -> &mut Self {
        self.put(&value.to_le_bytes()[..width.min(8)]).zeros(width.saturating_sub(8))
    }

    pub(crate) fn optional(&mut self, value: Option<u64>, width: usize) -> &mut Self {
        match value {
            Some(value) => self.uint(value, width),
            None => self.put(&[0xFF; 32][..width]),
        }
    }

    pub(crate) fn length(&mut self, value: u64) -> &mut Self {
        self.uint(value, self.sizes.length)
    }

    pub(crate) fn address(&mut self, address: impl Into<Option<u64>>) -> &mut Self {
        self.optional(address.into(), self.sizes.address)
    }

    /// Appends the checksum of everything so far.
    pub(crate) fn checksum(&mut self) -> &mut Self {
        self.u32(lookup3(&self.bytes))
    }

    pub(crate) fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }
}

/// Bytes that overwrite existing ones in a file.
#[derive(Clone)]
pub(crate) struct Edit {
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Edit {
    pub(crate) fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    /// Makes as much of the edit as falls into `bytes`, which lie at `address`.
    pub(crate) fn apply_to(&self, address: u64, bytes: &mut [u8]) {
        let (start, end) = (address.max(self.address), self.range().end.min(address + bytes.len() as u64));
        if start < end {
            bytes[(start - address) as usize..(end - address) as usize]
                .copy_from_slice(&self.bytes[(start - self.address) as usize..(end - self.address) as usize]);
        }
    }

    /// The parts of the edit that differ from `old`. Parts with fewer than `gap` bytes between them are joined.
    pub(crate) fn differences(&self, old: &[u8], gap: usize) -> Vec<Self> {
        let mut ranges = Vec::<Range<usize>>::new();
        for at in (0..old.len()).filter(|&at| old[at] != self.bytes[at]) {
            match ranges.last_mut() {
                Some(last) if at - last.end < gap => last.end = at + 1,
                _ => ranges.push(at..at + 1),
            }
        }
        let part = |range: Range<usize>| Self {
            address: self.address + range.start as u64,
            bytes: self.bytes[range].to_vec(),
        };
        ranges.into_iter().map(part).collect()
    }
}

/// Allocates and fills space in a file that is being written.
pub(crate) trait Space {
    fn sizes(&self) -> Sizes;

    /// Allocates bytes, for structures that must know an address before they can be encoded.
    fn reserve(&mut self, length: u64) -> Result<u64>;

    /// Fills bytes that were reserved.
    fn fill(&mut self, address: u64, bytes: &[u8]) -> Result<()>;

    fn place(&mut self, bytes: &[u8]) -> Result<u64> {
        let address = self.reserve(bytes.len() as u64)?;
        self.fill(address, bytes).map(|()| address)
    }

    fn encoder(&self) -> Encoder {
        Encoder::new(self.sizes())
    }
}

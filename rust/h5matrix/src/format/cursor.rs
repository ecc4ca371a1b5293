//! Bounds-checked decoding of the fields of one structure.

use std::fmt::Display;

use byteorder::{ByteOrder, LittleEndian};

use super::Sizes;
use crate::error::{Error, Result, error};

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
    pub sizes: Sizes,
    /// The structure's name and address, for errors.
    what: &'static str,
    address: u64,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(bytes: &'a [u8], sizes: Sizes, what: &'static str, address: u64) -> Self {
        Self { bytes, position: 0, sizes, what, address }
    }

    #[cold]
    pub(crate) fn corrupt(&self, cause: impl Display) -> Error {
        error!(Corrupt, "{} at byte {}: {cause}", self.what, self.address)
    }

    pub(crate) fn unsupported(&self, feature: impl Display) -> Error {
        error!(Unsupported, "{} at byte {}: {feature} is not supported", self.what, self.address)
    }

    pub(crate) fn require(&self, holds: bool, otherwise: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.corrupt(otherwise)) }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes = self.rest().get(..count).ok_or_else(|| self.corrupt("it ends early"))?;
        self.position += count;
        Ok(bytes)
    }

    /// Takes as many bytes as a field of `width` bytes before them says.
    pub(crate) fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.uint(width)?;
        self.take(count.try_into().unwrap_or(usize::MAX))
    }

    pub(crate) fn skip(&mut self, count: usize) -> Result<()> {
        self.take(count).map(drop)
    }

    pub(crate) fn signature(&mut self, signature: &[u8; 4]) -> Result<()> {
        if self.take(4)? == signature {
            return Ok(());
        }
        Err(self.corrupt(format_args!("the signature {} is missing", signature.escape_ascii())))
    }

    pub(crate) fn version(&mut self, known: std::ops::RangeInclusive<u8>) -> Result<u8> {
        let version = self.u8()?;
        if known.contains(&version) { Ok(version) } else { Err(self.unsupported(format_args!("version {version}"))) }
    }

    pub(crate) fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.take(2).map(LittleEndian::read_u16)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.take(4).map(LittleEndian::read_u32)
    }

    #[inline(always)]
    pub(crate) fn uint(&mut self, width: usize) -> Result<u64> {
        match self.rest().first_chunk() {
            Some(&word) if (1..=8).contains(&width) => {
                self.position += width;
                Ok(u64::from_le_bytes(word) & (u64::MAX >> (64 - 8 * width)))
            }
            _ => self.uint_of_any_width(width),
        }
    }

    fn uint_of_any_width(&mut self, width: usize) -> Result<u64> {
        let bytes = self.take(width)?;
        let (low, high) = bytes.split_at(width.min(8));
        self.require(high.iter().all(|&byte| byte == 0), "a number exceeds 64 bits")?;
        Ok(if low.is_empty() { 0 } else { LittleEndian::read_uint(low, low.len()) })
    }

    /// A number for which all bits set mean "undefined" or "unlimited".
    pub(crate) fn optional(&mut self, width: usize) -> Result<Option<u64>> {
        if self.rest().get(..width).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0xFF)) {
            self.position += width;
            return Ok(None);
        }
        self.uint(width).map(Some)
    }

    pub(crate) fn length(&mut self) -> Result<u64> {
        self.uint(self.sizes.length)
    }

    pub(crate) fn optional_address(&mut self) -> Result<Option<u64>> {
        self.optional(self.sizes.address)
    }

    pub(crate) fn address(&mut self) -> Result<u64> {
        self.optional_address()?.ok_or_else(|| self.corrupt("an address is undefined"))
    }

    /// Takes a string and the zero that ends it.
    pub(crate) fn c_string(&mut self) -> Result<&'a [u8]> {
        let text = until_zero(self.rest());
        self.skip(text.len() + 1).map(|()| text)
    }

    /// Skips the padding that brings what was consumed since `start` to a multiple of eight.
    pub(crate) fn pad_from(&mut self, start: usize) -> Result<()> {
        self.skip(start.wrapping_sub(self.position) % 8)
    }
}

pub(crate) fn until_zero(bytes: &[u8]) -> &[u8] {
    std::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, std::ffi::CStr::to_bytes)
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

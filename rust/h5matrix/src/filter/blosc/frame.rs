//! Blosc 2's contiguous frame: a header with named metalayers, chunks, and one more chunk that holds their offsets.
//! The header is MessagePack, but each value has a fixed width, so its marks are passed over.

use super::SECOND as NAME;
use super::chunk::Chunk;
use crate::error::{Result, ensure};
use crate::filter::cursor::Cursor;
use crate::filter::{damaged, ends_early};

const MAGIC: &[u8] = b"\xA8b2frame\0";
/// The flags for offsets of 64 bits, which is the only width that is written.
const WIDE_OFFSETS: u8 = 0x10;
const CONTIGUOUS: u8 = 0;
/// Where the count of metalayers lies.
const METALAYERS: usize = 0x5C;
/// In the top byte of an offset, it says that the rest of that byte is the kind of a chunk that stores nothing.
const SPECIAL: u8 = 0x80;

pub(super) struct Frame<'a> {
    header: &'a [u8],
    chunks: &'a [u8],
    offsets: &'a [u8],
    /// The decoded length of all chunks.
    pub(super) length: u64,
    pub(super) element_size: usize,
    /// The decoded length of each chunk but the last, or zero if they differ.
    pub(super) chunk_length: usize,
}

impl<'a> Frame<'a> {
    pub(super) fn parse(input: &'a [u8]) -> Result<Self> {
        let mut fields = Cursor::new(NAME, input);
        ensure!(fields.take(1 + MAGIC.len())?.ends_with(MAGIC), Corrupt, "{NAME} stream is not a frame");
        let (header_length, frame_length) = (number::<4>(&mut fields)?, number::<8>(&mut fields)?);
        let [_mark, flags, kind, _codec, _splitting] = fields.array()?;
        let version = flags & 0x0F;
        ensure!(matches!(version, 2 | 3), Unsupported, "{NAME} frame version {version} is not supported");
        let (length, chunks_length) = (number::<8>(&mut fields)? as u64, number::<8>(&mut fields)?);
        let (element_size, _block_length) = (number::<4>(&mut fields)?, number::<4>(&mut fields)?);
        let chunk_length = number::<4>(&mut fields)?;
        if flags & 0x30 != WIDE_OFFSETS || kind & 0x0F != CONTIGUOUS || element_size == 0 {
            return Err(damaged(NAME));
        }
        let mut parts = Cursor::new(NAME, Cursor::new(NAME, input).take(frame_length)?);
        let (header, chunks) = (parts.take(header_length)?, parts.take(chunks_length)?);
        Ok(Self { header, chunks, offsets: parts.rest(), length, element_size, chunk_length })
    }

    /// The content of the first metalayer that has one of these names.
    pub(super) fn metalayer(&self, names: &[&[u8]]) -> Result<Option<&'a [u8]>> {
        let from = |offset: usize| {
            self.header.get(offset..).map(|rest| Cursor::new(NAME, rest)).ok_or_else(|| ends_early(NAME))
        };
        let mut entries = from(METALAYERS - 1)?;
        for _ in 0..number::<2>(&mut entries)? {
            let name_length = entries.byte()? & 0x1F;
            let (name, offset) = (entries.take(name_length)?, number::<4>(&mut entries)?);
            if names.contains(&name) {
                let mut content = from(offset)?;
                let length = number::<4>(&mut content)?;
                return content.take(length).map(Some);
            }
        }
        Ok(None)
    }

    /// The chunk that holds eight bytes for each of the others.
    pub(super) fn offsets(&self) -> Result<Chunk<'a>> {
        Chunk::parse(NAME, self.offsets, 8)
    }

    /// The chunk at an offset. If nothing is stored for it, it is taken to have `length` bytes.
    pub(super) fn chunk(&self, offset: [u8; 8], length: usize) -> Result<Chunk<'a>> {
        if offset[7] & SPECIAL != 0 {
            return Chunk::special(NAME, offset[7] & !SPECIAL, self.element_size, length);
        }
        let stored = usize::try_from(u64::from_le_bytes(offset)).ok().and_then(|offset| self.chunks.get(offset..));
        Chunk::parse(NAME, stored.ok_or_else(|| ends_early(NAME))?, self.element_size)
    }
}

/// A mark, and a big-endian number of `WIDTH` bytes.
pub(super) fn number<const WIDTH: usize>(fields: &mut Cursor) -> Result<usize> {
    fields.byte()?;
    let value = fields.array::<WIDTH>()?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
    usize::try_from(value).map_err(|_| damaged(NAME))
}

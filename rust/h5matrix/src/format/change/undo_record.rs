//! The undo record, with which each commit to an existing file ends. It lets a file that was opened before the commit
//! go on showing the old state, and tells the next commit which space is free.

use std::ops::Range;

use super::{SIZES, list, record_checksum};
use crate::error::{Result, ensure};
use crate::format::{Cursor, Edit, Encoder, MAX_METADATA};
use crate::storage::Medium;

const SIGNATURE: &[u8; 4] = b"H5MU";
/// The checksum, the length of the body, the signature, and the byte that confirms the free space.
const TRAILER: u64 = 13;

#[derive(Default)]
pub(crate) struct UndoRecord {
    /// The address at which the file ended before. The previous record ends there, if the last change was ours.
    pub previous_end: u64,
    /// What the commit overwrites, even if only while it runs. Bytes that no earlier state used are left out.
    pub old_bytes: Vec<Edit>,
    /// What it overwrites without keeping the old bytes.
    pub lost: Vec<Range<u64>>,
    pub moved: Vec<MovedChunk>,
    /// Space that nothing uses once the commit is made. It is read as empty unless the commit has confirmed it.
    pub free: Vec<Range<u64>>,
}

/// A chunk that was stored again because it gained rows. The new one lies in space that was never used, and holds all
/// that the old one showed.
#[derive(Clone, Copy)]
pub(crate) struct MovedChunk {
    pub from: u64,
    pub address: u64,
    pub length: u64,
    pub skipped: u32,
}

impl UndoRecord {
    /// The record as it is stored at `address`.
    pub(crate) fn encode(&self, address: u64) -> Result<Vec<u8>> {
        let mut out = Encoder::new(SIZES);
        out.address(self.previous_end).u32(self.old_bytes.len() as u32);
        for Edit { address, bytes } in &self.old_bytes {
            out.address(*address).u32(bytes.len() as u32).put(bytes);
        }
        out.u32(self.moved.len() as u32);
        for moved in &self.moved {
            out.address(moved.from).address(moved.address).length(moved.length).u32(moved.skipped);
        }
        for ranges in [&self.lost, &self.free] {
            out.u32(ranges.len() as u32);
            ranges.iter().for_each(|range| _ = out.address(range.start).address(range.end));
        }
        let (length, checksum) = (out.bytes.len(), record_checksum(address, &out.bytes));
        ensure!(length as u64 <= MAX_METADATA, TooLarge, "the commit overwrites more than 1 GiB of metadata");
        Ok(out.u32(checksum).u32(length as u32).put(SIGNATURE).u8(0).finish())
    }

    /// The write that confirms the free space of the record that ends at `end`.
    pub(crate) fn confirmation(end: u64) -> Edit {
        Edit { address: end - 1, bytes: vec![1] }
    }

    /// The record that ends at the address `end`, if there is one. `base` is the offset of address 0.
    pub(crate) fn read(medium: &Medium, base: u64, end: u64) -> Result<Option<Self>> {
        let Some(trailer_at) = end.checked_sub(TRAILER) else { return Ok(None) };
        let trailer = medium.read_vec(base.saturating_add(trailer_at), TRAILER)?;
        let mut cursor = Cursor::new(&trailer, SIZES, "undo record", trailer_at);
        let (checksum, length) = (cursor.u32()?, u64::from(cursor.u32()?));
        let is_record = cursor.take(4)? == SIGNATURE && length <= MAX_METADATA;
        let Some(address) = trailer_at.checked_sub(length).filter(|_| is_record) else { return Ok(None) };
        let (is_confirmed, body) = (cursor.u8()? == 1, medium.read_vec(base + address, length)?);
        if record_checksum(address, &body) != checksum {
            return Ok(None);
        }
        let record = Self::decode(&mut Cursor::new(&body, SIZES, "undo record", address)).ok();
        Ok(record.filter(|record| record.previous_end <= address).map(|mut record| {
            record.free.retain(|range| is_confirmed && range.start < range.end && range.end <= address);
            record
        }))
    }

    fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        let range = |cursor: &mut Cursor<'_>| Ok(cursor.address()?..cursor.address()?);
        Ok(Self {
            previous_end: cursor.address()?,
            old_bytes: list(cursor, |cursor| {
                Ok(Edit { address: cursor.address()?, bytes: cursor.counted(4)?.to_vec() })
            })?,
            moved: list(cursor, |cursor| {
                let (from, address) = (cursor.address()?, cursor.address()?);
                Ok(MovedChunk { from, address, length: cursor.length()?, skipped: cursor.u32()? })
            })?,
            lost: list(cursor, range)?,
            free: list(cursor, range)?,
        })
    }
}

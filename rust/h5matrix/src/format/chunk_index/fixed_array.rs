//! The fixed array, which indexes chunks where no axis is unlimited.

use super::{Slots, is_page_written};
use crate::error::{Result, ensure};
use crate::format::Container;

const HEADER: &str = "fixed array header";
const DATA_BLOCK: &str = "fixed array data block";

pub(super) struct FixedArray<'a> {
    file: &'a Container,
    entry_size: u64,
    page_length: u64,
    length: u64,
    data_block: Option<u64>,
}

impl<'a> FixedArray<'a> {
    pub(super) fn open(file: &'a Container, address: u64) -> Result<Self> {
        let header = file.read_checked(address, (8 + file.sizes().length + file.sizes().address) as u64, HEADER)?;
        let mut cursor = file.cursor(&header, HEADER, address);
        cursor.signature(b"FAHD")?;
        cursor.version(0..=1)?;
        cursor.skip(1)?;
        let (entry_size, page_bits, length) = (cursor.u8()?.into(), cursor.u8()?, cursor.length()?);
        cursor.require(entry_size > 0 && page_bits < 48 && length < 1 << 48, "its sizes are invalid")?;
        Ok(Self { file, entry_size, page_length: 1 << page_bits, length, data_block: cursor.optional_address()? })
    }

    /// The first slot that another page holds than this one.
    pub(super) fn end_of_block(&self, slot: u64) -> u64 {
        (slot / self.page_length + 1).saturating_mul(self.page_length)
    }

    pub(super) fn slots(&self, slot: u64) -> Result<Slots> {
        let Some(address) = self.data_block else { return Ok(Slots::EmptyUntil(u64::MAX)) };
        ensure!(slot < self.length, Corrupt, "{DATA_BLOCK} at byte {address}: it is too short for the dataset");
        let prefix = 6 + self.file.sizes().address;
        let pages = self.length.div_ceil(self.page_length);
        // A single page lies inside the block. Several follow it, and the block has a bit for each.
        let content = if pages == 1 { self.length * self.entry_size } else { pages.div_ceil(8) };
        let block = self.file.read_checked(address, prefix as u64 + content, DATA_BLOCK)?;
        self.file.cursor(&block, DATA_BLOCK, address).signature(b"FADB")?;
        if pages == 1 {
            return Ok(Slots::Entries(0..self.length, block.slice(prefix..), address));
        }
        let page = slot / self.page_length;
        let slots = page * self.page_length..self.length.min((page + 1) * self.page_length);
        if !is_page_written(&block[prefix..], page) {
            return Ok(Slots::EmptyUntil(slots.end));
        }
        let at = address + block.len() as u64 + 4 + page * (self.page_length * self.entry_size + 4);
        let entries = self.file.read_checked(at, (slots.end - slots.start) * self.entry_size, "fixed array page")?;
        Ok(Slots::Entries(slots, entries, at))
    }
}

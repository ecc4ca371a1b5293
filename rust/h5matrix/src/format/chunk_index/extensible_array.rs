//! The extensible array, which indexes chunks where one axis is unlimited.
//!
//! The first entries lie in the index block. The rest come in tiers, each twice as long as the one before and
//! made of data blocks. The index block points to the data blocks of the first tiers itself, and to a secondary
//! block for each later tier. Large data blocks are split into pages.

use bytes::Bytes;

use super::{Slots, is_page_written};
use crate::error::Result;
use crate::format::Container;

const HEADER: &str = "extensible array header";
const INDEX_BLOCK: &str = "extensible array index block";
const SECONDARY_BLOCK: &str = "extensible array secondary block";
const DATA_BLOCK: &str = "extensible array data block";

pub(super) struct ExtensibleArray<'a> {
    file: &'a Container,
    entry_size: u64,
    inline_entries: u64,
    smallest_block: u64,
    page_length: u64,
    /// The tiers without a secondary block, and all tiers.
    direct_tiers: u32,
    tiers: u32,
    /// The size of what precedes the content of a secondary or data block.
    block_prefix: u64,
    /// One past the last slot ever set.
    length: u64,
    /// The address of the index block, and its content.
    index: Option<(u64, Bytes)>,
}

fn blocks_in(tier: u32) -> u64 {
    1 << (tier / 2)
}

fn blocks_before(tier: u32) -> u64 {
    (0..tier).map(blocks_in).sum()
}

impl<'a> ExtensibleArray<'a> {
    pub(super) fn open(file: &'a Container, address: u64) -> Result<Self> {
        let sizes = file.sizes();
        let header = file.read_checked(address, (12 + 6 * sizes.length + sizes.address) as u64, HEADER)?;
        let mut cursor = file.cursor(&header, HEADER, address);
        cursor.signature(b"EAHD")?;
        cursor.version(0..=1)?;
        cursor.skip(1)?;
        let (entry_size, slot_bits, inline_entries) = (cursor.u8()?, cursor.u8()?, cursor.u8()?);
        let (smallest_block, fewest_pointers, page_bits) = (cursor.u8()?, cursor.u8()?, cursor.u8()?);
        let tiers = (1 + u32::from(slot_bits)).saturating_sub(smallest_block.trailing_zeros());
        let direct_tiers = 2 * fewest_pointers.trailing_zeros();
        let are_powers = smallest_block.is_power_of_two() && fewest_pointers.is_power_of_two();
        let fit = entry_size > 0 && slot_bits <= 64 && page_bits < 48 && direct_tiers <= tiers;
        cursor.require(are_powers && fit, "its sizes are invalid")?;
        cursor.skip(4 * sizes.length)?;
        let length = cursor.length()?;
        cursor.require(length < 1 << 48, "it is too long")?;
        cursor.skip(sizes.length)?;

        let prefix = 6 + sizes.address;
        let mut array = Self {
            file,
            entry_size: entry_size.into(),
            inline_entries: inline_entries.into(),
            smallest_block: smallest_block.into(),
            page_length: 1 << page_bits,
            direct_tiers,
            tiers,
            block_prefix: (prefix + usize::from(slot_bits).div_ceil(8)) as u64,
            length,
            index: None,
        };
        if let Some(address) = cursor.optional_address()? {
            let pointers = blocks_before(direct_tiers) + u64::from(tiers - direct_tiers);
            let content = array.inline_entries * array.entry_size + pointers * sizes.address as u64;
            array.index = Some((address, array.block(address, prefix as u64, content, b"EAIB", INDEX_BLOCK)?));
        }
        Ok(array)
    }

    /// The content of a block.
    fn block(&self, address: u64, prefix: u64, content: u64, signature: &[u8; 4], what: &'static str) -> Result<Bytes> {
        let block = self.file.read_checked(address, prefix + content, what)?;
        self.file.cursor(&block, what, address).signature(signature)?;
        Ok(block.slice(prefix as usize..))
    }

    fn pointer(&self, pointers: &[u8], index: u64, what: &'static str, address: u64) -> Result<Option<u64>> {
        let mut cursor = self.file.cursor(pointers, what, address);
        cursor.skip(index as usize * self.file.sizes().address)?;
        cursor.optional_address()
    }

    /// The tier of a slot beyond the index block, the tier's first slot, and the slots in each of its data blocks.
    fn tier_of(&self, slot: u64) -> (u32, u64, u64) {
        let tier = ((slot - self.inline_entries) / self.smallest_block + 1).ilog2();
        (tier, self.inline_entries + ((1 << tier) - 1) * self.smallest_block, self.smallest_block << tier.div_ceil(2))
    }

    /// The first slot that another block or page holds than this one.
    pub(super) fn end_of_block(&self, slot: u64) -> u64 {
        if slot >= self.length {
            return u64::MAX;
        } else if slot < self.inline_entries {
            return self.inline_entries;
        }
        let (_, tier_start, block_length) = self.tier_of(slot);
        let held = block_length.min(self.page_length);
        slot.saturating_add(held - (slot - tier_start) % held)
    }

    pub(super) fn slots(&self, slot: u64) -> Result<Slots> {
        let Some((index_address, index)) = self.index.as_ref().filter(|_| slot < self.length) else {
            return Ok(Slots::EmptyUntil(u64::MAX));
        };
        let inline_size = (self.inline_entries * self.entry_size) as usize;
        if slot < self.inline_entries {
            return Ok(Slots::Entries(0..self.inline_entries, index.slice(..inline_size), *index_address));
        }
        let from_index = |pointer: u64| self.pointer(&index[inline_size..], pointer, INDEX_BLOCK, *index_address);

        let (tier, tier_start, block_length) = self.tier_of(slot);
        self.file.cursor(index, INDEX_BLOCK, *index_address).require(tier < self.tiers, "it is too short")?;
        let block = (slot - tier_start) / block_length;
        let block_start = tier_start + block * block_length;
        let pages = if block_length > self.page_length { block_length / self.page_length } else { 0 };
        let page = (slot - block_start) / self.page_length;

        let (address, is_written) = if tier < self.direct_tiers {
            (from_index(blocks_before(tier) + block)?, true)
        } else {
            let Some(address) = from_index(blocks_before(self.direct_tiers) + u64::from(tier - self.direct_tiers))?
            else {
                return Ok(Slots::EmptyUntil(tier_start + blocks_in(tier) * block_length));
            };
            let bitmap_size = blocks_in(tier) * pages.div_ceil(8);
            let content = bitmap_size + blocks_in(tier) * self.file.sizes().address as u64;
            let secondary = self.block(address, self.block_prefix, content, b"EASB", SECONDARY_BLOCK)?;
            let (bitmap, pointers) = secondary.split_at(bitmap_size as usize);
            (self.pointer(pointers, block, SECONDARY_BLOCK, address)?, is_page_written(bitmap, block * pages + page))
        };
        let Some(address) = address else { return Ok(Slots::EmptyUntil(block_start + block_length)) };
        if pages == 0 {
            let entries =
                self.block(address, self.block_prefix, block_length * self.entry_size, b"EADB", DATA_BLOCK)?;
            return Ok(Slots::Entries(block_start..block_start + block_length, entries, address));
        }
        let slots = block_start + page * self.page_length..block_start + (page + 1) * self.page_length;
        if !is_written {
            return Ok(Slots::EmptyUntil(slots.end));
        }
        let page_size = self.page_length * self.entry_size;
        let at = address.saturating_add(self.block_prefix + 4 + page * (page_size + 4));
        Ok(Slots::Entries(slots, self.file.read_checked(at, page_size, "extensible array page")?, at))
    }
}

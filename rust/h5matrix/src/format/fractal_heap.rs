//! The fractal heap, which holds dense links and attributes and shared messages.

use std::cell::RefCell;
use std::collections::HashMap;

use bytes::Bytes;

use super::btree2::{BTree2, record};
use super::{Container, Cursor, Meter, filter_pipeline, lookup3, width_for};
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::storage::memory::{copied, zeroed};

pub(super) const HEADER: &str = "fractal heap header";
const DIRECT: &str = "fractal heap direct block";
pub(super) const INDIRECT: &str = "fractal heap indirect block";

pub(crate) struct FractalHeap<'a> {
    pub(super) file: &'a Container,
    pub(super) address: u64,
    /// Without its checksum.
    pub(super) header: Bytes,
    id_length: usize,
    checks_direct_blocks: bool,
    huge_tree: Option<u64>,
    /// What its blocks and huge objects take, according to its header.
    pub(super) stated_bytes: u64,
    pub(super) table: DoublingTable,
    pub(super) address_bits: u16,
    offset_width: usize,
    length_width: usize,
    pub(super) root: Option<HeapBlock>,
    /// Zero where the root is a direct block.
    pub(super) root_rows: u32,
    filters: Vec<Filter>,
    /// The blocks and huge objects read so far, by address and length. Callers keep slices of them, so keeping them
    /// here costs no more memory.
    held: RefCell<HashMap<(u64, u64), Bytes>>,
    meter: Meter,
}

/// Rows of `width` blocks. The first two rows have blocks of the starting size, and each later one doubles it.
/// All sizes are logarithms.
#[derive(Clone, Copy)]
pub(super) struct DoublingTable {
    pub width: u32,
    pub start: u32,
    pub largest_direct: u32,
}

impl DoublingTable {
    pub(super) fn block_size(&self, row: u32) -> u32 {
        self.start + row.saturating_sub(1)
    }

    pub(super) fn direct_rows(&self) -> u32 {
        self.largest_direct - self.start + 2
    }

    /// The row and column that hold `offset`, and the offset within that block.
    pub(super) fn locate(&self, offset: u64) -> (u32, u64, u64) {
        let row = (offset >> (self.start + self.width)).checked_ilog2().map_or(0, |log| log + 1);
        let size = self.block_size(row);
        (row, (offset >> size) & ((1 << self.width) - 1), offset & ((1 << size) - 1))
    }
}

#[derive(Clone, Copy)]
pub(super) struct HeapBlock {
    pub address: u64,
    /// The stored size and filter mask, in a heap with filters.
    filtered: Option<(u64, u32)>,
}

impl HeapBlock {
    fn decode(cursor: &mut Cursor<'_>, is_filtered: bool) -> Result<Self> {
        let address = cursor.address()?;
        Ok(Self { address, filtered: if is_filtered { Some((cursor.length()?, cursor.u32()?)) } else { None } })
    }
}

impl<'a> FractalHeap<'a> {
    pub(crate) fn open(file: &'a Container, address: u64) -> Result<Self> {
        let sizes = file.sizes();
        let start = file.read(address, 9, HEADER)?;
        let mut cursor = file.cursor(&start, HEADER, address);
        cursor.signature(b"FRHP")?;
        cursor.version(0..=0)?;
        let (id_length, filters_length) = (usize::from(cursor.u16()?), usize::from(cursor.u16()?));
        let filter_fields = if filters_length > 0 { sizes.length + 4 + filters_length } else { 0 };
        let header =
            file.read_checked(address, (22 + 12 * sizes.length + 3 * sizes.address + filter_fields) as u64, HEADER)?;

        let mut cursor = file.cursor(&header[9..], HEADER, address);
        let (flags, largest_managed) = (cursor.u8()?, cursor.u32()?);
        cursor.skip(sizes.length)?;
        let huge_tree = cursor.optional_address()?;
        let mut statistics = cursor.clone();
        let mut statistic =
            |skipped: usize| statistics.skip(skipped).and_then(|()| statistics.length()).unwrap_or(u64::MAX);
        let stated_bytes = statistic(2 * sizes.length + sizes.address).saturating_add(statistic(2 * sizes.length));
        cursor.skip(9 * sizes.length + sizes.address)?;
        let powers = [cursor.u16()?.into(), cursor.length()?, cursor.length()?];
        let [width, start, largest_direct] = powers.map(u64::trailing_zeros);
        let address_bits = cursor.u16()?;
        let is_valid =
            powers.iter().all(|power| power.is_power_of_two()) && start <= largest_direct && largest_direct < 40;
        cursor.require(is_valid && address_bits <= 64, "its doubling table is invalid")?;
        cursor.skip(2)?;
        let (root, root_rows) = (cursor.optional_address()?, cursor.u16()?.into());
        let (mut filtered, mut filters) = (None, Vec::new());
        if filters_length > 0 {
            filtered = Some((cursor.length()?, cursor.u32()?));
            filters = filter_pipeline::decode(&mut cursor)?;
        }
        Ok(Self {
            file,
            address,
            header,
            address_bits,
            id_length,
            checks_direct_blocks: flags & 2 != 0,
            huge_tree,
            stated_bytes,
            table: DoublingTable { width, start, largest_direct },
            offset_width: usize::from(address_bits).div_ceil(8),
            length_width: (largest_direct as usize).div_ceil(8).min(width_for(largest_managed.into())),
            root: root.map(|address| HeapBlock { address, filtered }),
            root_rows,
            filters,
            held: RefCell::default(),
            meter: file.meter("a fractal heap"),
        })
    }

    fn hold(&self, address: u64, length: u64, load: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        if let Some(bytes) = self.held.borrow().get(&(address, length)) {
            return Ok(bytes.clone());
        }
        let bytes = load()?;
        self.meter.allocate(bytes.len())?;
        self.held.borrow_mut().insert((address, length), bytes.clone());
        Ok(bytes)
    }

    pub(crate) fn get(&self, id: &[u8]) -> Result<Bytes> {
        let mut cursor = self.file.cursor(id, "an ID in the fractal heap", self.address);
        let first = cursor.u8()?;
        match first >> 4 {
            0 => {
                let (offset, length) = (cursor.uint(self.offset_width)?, cursor.uint(self.length_width)?);
                let found = self.direct_block(offset, &cursor)?;
                let (_, block, within) = found.ok_or_else(|| cursor.corrupt("its block is missing"))?;
                cursor.require(within + length <= block.len() as u64, "it points outside its block")?;
                Ok(block.slice(within as usize..(within + length) as usize))
            }
            1 => self.huge_object(&mut cursor),
            2 => {
                let low = usize::from(first & 15);
                let length = if self.id_length <= 18 { low } else { low << 8 | usize::from(cursor.u8()?) };
                cursor.take(length + 1).map(Bytes::copy_from_slice)
            }
            _ => Err(cursor.corrupt("its kind is unknown")),
        }
    }

    /// The address and the bytes of the direct block for `offset`, if there is one, and the offset within it.
    pub(super) fn direct_block(&self, mut offset: u64, id: &Cursor<'_>) -> Result<Option<(u64, Bytes, u64)>> {
        let (sizes, table) = (self.file.sizes(), &self.table);
        let prefix = (5 + sizes.address + self.offset_width) as u64;
        let direct_entry = (sizes.address + if self.filters.is_empty() { 0 } else { sizes.length + 4 }) as u64;
        let entry_at = |index: u64| {
            let direct = index.min(u64::from(table.direct_rows()) << table.width);
            prefix + direct * direct_entry + (index - direct) * sizes.address as u64
        };

        let mut block = self.root.ok_or_else(|| id.corrupt("the heap is empty"))?;
        let (mut rows, mut size) = (self.root_rows, table.start);
        // Each step down has fewer rows, so this ends.
        while rows > 0 {
            let (row, column, within) = table.locate(offset);
            id.require(row < rows, "it points outside the heap")?;
            let entries = self.file.read_checked(block.address, entry_at(u64::from(rows) << table.width), INDIRECT)?;
            let mut cursor = self.file.cursor(&entries, INDIRECT, block.address);
            cursor.signature(b"FHIB")?;
            cursor.skip(entry_at((u64::from(row) << table.width) + column) as usize - 4)?;
            if cursor.clone().optional_address()?.is_none() {
                return Ok(None);
            }
            let is_direct = row < table.direct_rows();
            block = HeapBlock::decode(&mut cursor, is_direct && !self.filters.is_empty())?;
            (offset, size) = (within, table.block_size(row));
            rows = if is_direct { 0 } else { row.saturating_sub(table.width) };
            id.require(is_direct || rows > 0, "the heap's doubling table is invalid")?;
        }
        id.require(offset < 1 << size, "it points outside the heap")?;

        let stored_length = block.filtered.map_or(1 << size, |(length, _)| length);
        let check = |stored| {
            let bytes = self.unfilter(block, stored, 1 << size)?;
            let mut cursor = self.file.cursor(&bytes, DIRECT, block.address);
            cursor.signature(b"FHDB")?;
            if self.checks_direct_blocks {
                cursor.skip(prefix as usize - 4)?;
                let (checksum, mut blanked) = (cursor.u32()?, copied(&bytes)?);
                blanked[prefix as usize..][..4].fill(0);
                cursor.require(
                    lookup3(&blanked) == checksum || super::checksum::IS_IGNORED,
                    "the checksum does not match",
                )?;
            }
            Ok(bytes)
        };
        let load = || self.file.read_once(block.address, stored_length, DIRECT, check);
        Ok(Some((block.address, self.hold(block.address, 1 << size, load)?, offset)))
    }

    fn unfilter(&self, block: HeapBlock, stored: Bytes, length: u64) -> Result<Bytes> {
        let Some((_, skipped)) = block.filtered else { return Ok(stored) };
        self.file.limits.check_metadata(format_args!("fractal heap block at byte {}", block.address), length)?;
        let mut plain = zeroed(length)?;
        filter::decode(&self.filters, skipped, &stored, &mut plain, &mut filter::Workspace::default())
            .map_err(|error| error.within(format_args!("fractal heap block at byte {}", block.address)))?;
        Ok(plain.into())
    }

    /// An ID holds a huge object's address and length if they fit, and otherwise a key to look them up in a B-tree.
    fn huge_object(&self, id: &mut Cursor<'_>) -> Result<Bytes> {
        let (sizes, is_filtered) = (self.file.sizes(), !self.filters.is_empty());
        let place_size = sizes.address + sizes.length + if is_filtered { 4 + sizes.length } else { 0 };
        let read = |place: &mut Cursor<'_>| {
            let block = HeapBlock::decode(place, is_filtered)?;
            let length = place.length()?;
            self.hold(block.address, length, || {
                let stored =
                    self.file.read(block.address, block.filtered.map_or(length, |f| f.0), "huge heap object")?;
                self.unfilter(block, stored, length)
            })
        };
        if self.id_length > place_size {
            return read(id);
        }
        let key = id.uint(self.id_length.saturating_sub(1).min(8))?;
        let tree = self.huge_tree.ok_or_else(|| id.corrupt("the heap has no huge objects"))?;
        let record_type = if is_filtered { record::FILTERED_HUGE_OBJECT } else { record::HUGE_OBJECT };
        let cursor = |record: &[u8]| self.file.cursor(&record[place_size..], "huge object index", tree).length();
        let mut found = None;
        BTree2::open(self.file, tree, record_type, place_size + sizes.length)?.matching(
            Some(key),
            cursor,
            |record| {
                found = Some(read(&mut self.file.cursor(record, "huge object index", tree))?);
                Ok(())
            },
        )?;
        found.ok_or_else(|| id.corrupt("its huge object is missing"))
    }
}

//! The fractal heap, which holds dense links and attributes and shared messages.

use std::cell::RefCell;
use std::collections::HashMap;

use bytes::Bytes;

use super::btree2::{self, BTree2, record};
use super::{Container, Cursor, Meter, Space, filter_pipeline, lookup3, width_for};
use crate::error::{Result, ensure};
use crate::filter::{self, Filter};
use crate::storage::memory::{copied, zeroed};

const HEADER: &str = "fractal heap header";
const DIRECT: &str = "fractal heap direct block";
const INDIRECT: &str = "fractal heap indirect block";
/// In a new heap, longer objects are "huge": they lie outside its blocks.
const LARGEST_MANAGED: usize = 4096;

pub(crate) struct FractalHeap<'a> {
    file: &'a Container,
    address: u64,
    id_length: usize,
    checks_direct_blocks: bool,
    huge_tree: Option<u64>,
    table: DoublingTable,
    offset_width: usize,
    length_width: usize,
    root: Option<HeapBlock>,
    /// Zero where the root is a direct block.
    root_rows: u32,
    filters: Vec<Filter>,
    /// The blocks and huge objects read so far, by address and length. Callers keep slices of them, so keeping them
    /// here costs no more memory.
    held: RefCell<HashMap<(u64, u64), Bytes>>,
    meter: Meter,
}

/// Rows of `width` blocks. The first two rows have blocks of the starting size, and each later one doubles it.
/// All sizes are logarithms.
struct DoublingTable {
    width: u32,
    start: u32,
    largest_direct: u32,
}

impl DoublingTable {
    fn block_size(&self, row: u32) -> u32 {
        self.start + row.saturating_sub(1)
    }

    fn direct_rows(&self) -> u32 {
        self.largest_direct - self.start + 2
    }

    /// The row and column that hold `offset`, and the offset within that block.
    fn locate(&self, offset: u64) -> (u32, u64, u64) {
        let row = (offset >> (self.start + self.width)).checked_ilog2().map_or(0, |log| log + 1);
        let size = self.block_size(row);
        (row, (offset >> size) & ((1 << self.width) - 1), offset & ((1 << size) - 1))
    }
}

#[derive(Clone, Copy)]
struct HeapBlock {
    address: u64,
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
            id_length,
            checks_direct_blocks: flags & 2 != 0,
            huge_tree,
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
                let (block, within) = self.direct_block(offset, &cursor)?;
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

    /// The direct block that holds `offset`, and the offset within it.
    fn direct_block(&self, mut offset: u64, id: &Cursor<'_>) -> Result<(Bytes, u64)> {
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
        Ok((self.hold(block.address, 1 << size, load)?, offset))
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

/// The length of the IDs of a group's heap, which libhdf5 takes for granted.
pub(crate) const LINK_ID: usize = 7;
/// The same for a heap of attributes.
pub(crate) const ATTRIBUTE_ID: usize = 8;

/// A heap being written. It records no free space, so libhdf5 puts later objects in new blocks.
struct NewHeap<'a> {
    space: &'a mut dyn Space,
    address: u64,
    table: DoublingTable,
    offset_width: usize,
    /// The addresses of the direct blocks that no indirect block lists yet.
    blocks: std::collections::VecDeque<u64>,
    /// The offset at which the next direct block starts.
    end: u64,
}

/// Writes a heap of `objects`. Gives its address, and the ID of each object.
pub(crate) fn write(space: &mut dyn Space, id_length: usize, objects: &[&[u8]]) -> Result<(u64, Vec<Vec<u8>>)> {
    let (sizes, offset_width) = (space.sizes(), id_length - 3);
    let (managed, huge): (Vec<_>, Vec<_>) = (0..objects.len()).partition(|&at| objects[at].len() <= LARGEST_MANAGED);
    let lengths = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&at| objects[at].len() as u64));
    let (managed_lengths, prefix) = (lengths(&managed), 9 + sizes.address + offset_width);
    // Every block can hold any object, so none has to be skipped.
    let start = (managed_lengths.iter().max().unwrap_or(&0) + prefix as u64).next_power_of_two().ilog2().max(9);
    let table = DoublingTable { width: 2, start, largest_direct: if sizes.length > 2 { 16 } else { 15 } };
    let address = space.reserve((26 + 12 * sizes.length + 3 * sizes.address) as u64)?;
    let mut heap = NewHeap { space, address, table, offset_width, blocks: Default::default(), end: 0 };

    let mut ids = vec![Vec::new(); objects.len()];
    let mut pending = managed.iter().copied().peekable();
    while pending.peek().is_some() {
        let (size, mut block) = (heap.next_block_size(), heap.space.encoder());
        block.put(b"FHDB").u8(0).address(address).uint(heap.end, offset_width).u32(0);
        while let Some(at) = pending.next_if(|&at| block.bytes.len() + objects[at].len() <= size) {
            let offset = heap.end + block.bytes.len() as u64;
            ids[at] = heap.space.encoder().u8(0).uint(offset, offset_width).u16(objects[at].len() as u16).finish();
            block.put(objects[at]);
        }
        let checksum = lookup3(&block.pad_to(size).bytes);
        block.bytes[prefix - 4..prefix].copy_from_slice(&checksum.to_le_bytes());
        heap.blocks.push_back(heap.space.place(&block.bytes)?);
        heap.end += size as u64;
    }
    ensure!(heap.end < 1 << (8 * offset_width), TooLarge, "{} objects do not fit in one heap", objects.len());

    let ids_hold_places = id_length > sizes.address + sizes.length;
    let mut records = Vec::new();
    for (key, &at) in (1..).zip(&huge) {
        let (mut id, mut record) = (heap.space.encoder(), heap.space.encoder());
        record.address(heap.space.place(objects[at])?).length(objects[at].len() as u64);
        if ids_hold_places {
            id.u8(0x10).put(&record.bytes);
        } else {
            id.u8(0x10).uint(key, id_length - 1);
            record.length(key);
        }
        ids[at] = id.pad_to(id_length).finish();
        records.push(record.finish());
    }
    let record_type = if ids_hold_places { record::DIRECT_HUGE_OBJECT } else { record::HUGE_OBJECT };
    let huge_tree = (!huge.is_empty()).then(|| btree2::write(heap.space, record_type, &records)).transpose()?;

    let (root, rows, span, room) = if heap.blocks.len() <= 1 {
        (heap.blocks.pop_front(), 0, heap.end, heap.end.saturating_sub(prefix as u64))
    } else {
        // libhdf5 doubles and halves the rows of the root.
        let rows = (heap.table.locate(heap.end - 1).0 + 1).next_power_of_two().min(8 * offset_width as u32 - start - 1);
        (Some(heap.write_indirect(0, rows)?), rows, 1 << (start + 1 + rows), heap.room(rows, prefix as u64))
    };
    let mut out = heap.space.encoder();
    out.put(b"FRHP").u8(0).u16(id_length as u16).u16(0).u8(2).u32(LARGEST_MANAGED as u32);
    out.length(if ids_hold_places { 0 } else { huge.len() as u64 }).address(huge_tree);
    out.length(room - managed_lengths.iter().sum::<u64>()).address(None);
    out.length(span).length(heap.end).length(if rows > 0 { heap.end } else { 0 }).length(managed.len() as u64);
    out.length(lengths(&huge).iter().sum()).length(huge.len() as u64).length(0).length(0);
    out.u16(1 << heap.table.width).length(1 << start).length(1 << heap.table.largest_direct);
    out.u16(8 * offset_width as u16).u16(1).address(root).u16(rows as u16).checksum();
    heap.space.fill(address, &out.bytes).map(|()| (address, ids))
}

impl NewHeap<'_> {
    fn next_block_size(&self) -> usize {
        let (mut row, _, mut within) = self.table.locate(self.end);
        while row >= self.table.direct_rows() {
            (row, _, within) = self.table.locate(within);
        }
        1 << self.table.block_size(row)
    }

    /// The bytes for objects in all direct blocks that an indirect block of `rows` can have.
    fn room(&self, rows: u32, prefix: u64) -> u64 {
        let in_block = |row: u32| match row < self.table.direct_rows() {
            true => (1 << self.table.block_size(row)) - prefix,
            false => self.room(row - self.table.width, prefix),
        };
        (0..rows).map(in_block).sum::<u64>() << self.table.width
    }

    fn write_indirect(&mut self, mut offset: u64, rows: u32) -> Result<u64> {
        let mut out = self.space.encoder();
        out.put(b"FHIB").u8(0).address(self.address).uint(offset, self.offset_width);
        for entry in 0..rows << self.table.width {
            let row = entry >> self.table.width;
            if row < self.table.direct_rows() || self.blocks.is_empty() {
                out.address(self.blocks.pop_front());
            } else {
                out.address(self.write_indirect(offset, row - self.table.width)?);
            }
            offset += 1 << self.table.block_size(row);
        }
        self.space.place(&out.checksum().bytes)
    }
}

//! Writes a fractal heap, or adds objects to a stored one without any reader noticing.
//!
//! libhdf5 allocates only from the space that its free-space manager lists, and from new blocks. So we leave that
//! manager alone, add blocks where libhdf5 would add its next, and fill only our own. Those start with a signature, and
//! what follows their last non-zero byte is free. Objects are never removed.
//!
//! New blocks and huge objects become part of a stored heap when its header is overwritten, since the indirect blocks
//! and B-tree nodes that lead to them are copied. An object that goes into a stored block is followed by bytes that
//! leave the block's checksum as it is, so that one short write adds it.

use std::ops::Range;

use bytes::Bytes;

use super::btree2::{self, record};
use super::btree2_editor::Editor;
use super::change::{PAGE, Revision, is_in_one_page};
use super::checksum::{WORD, restore_lookup3};
use super::fractal_heap::{DoublingTable, FractalHeap, HEADER, INDIRECT};
use super::object_header::SECTOR;
use super::{Container, Cursor, Edit, Encoder, Sizes, Space, lookup3};
use crate::error::{Result, ensure};

/// No link or attribute message starts like this.
const SIGNATURE: &[u8; 4] = b"H5MB";
/// This follows the last object, which may end in zeros.
const END: u8 = 0xFF;
/// The limit that heaps state. Longer objects are "huge": they lie outside the blocks.
const LARGEST_MANAGED: u32 = 4096;
/// Our own limit is lower, so that an object and what follows it fit in a page.
const LARGEST_IN_BLOCK: usize = 4000;
/// The logarithm of the number of blocks in a row.
const WIDTH: u32 = 2;
/// Where the fields that [`Counters`] has start in the header.
const COUNTERS_AT: usize = 14;

/// The fields of the header that change as objects are added.
#[derive(Default)]
struct Counters {
    last_huge_key: u64,
    huge_tree: Option<u64>,
    free_bytes: u64,
    free_space_manager: Option<u64>,
    allocated_bytes: u64,
    /// The offset at which the next direct block starts.
    end: u64,
    managed_count: u64,
    huge_bytes: u64,
    huge_count: u64,
    tiny_bytes_and_count: [u64; 2],
}

/// An indirect block that is written anew.
#[derive(Default)]
struct Indirect {
    offset: u64,
    entries: Vec<Entry>,
}

enum Entry {
    Stored(Option<u64>),
    Open(Indirect),
}

/// The direct block that is being filled.
struct Direct {
    offset: u64,
    bytes: Vec<u8>,
    used: usize,
    stored: Option<StoredDirect>,
}

struct StoredDirect {
    address: u64,
    /// Where it starts within a page.
    phase: usize,
    old: Bytes,
    /// The objects that are added, with one range for each page.
    added: Vec<Range<usize>>,
}

pub(super) struct HeapWriter<'a> {
    space: &'a mut dyn Space,
    /// The file, if the heap is stored in it.
    file: Option<&'a Container>,
    address: u64,
    id_length: usize,
    table: DoublingTable,
    first_rows: u16,
    counters: Counters,
    /// The rows that the root had, which is zero for a direct block.
    old_rows: Option<u32>,
    root: Indirect,
    block: Option<Direct>,
    huge_tree: Option<Editor>,
    /// The records for a heap that has no tree of huge objects yet.
    huge_records: Vec<Vec<u8>>,
    edits: Vec<Edit>,
}

fn header_length(sizes: Sizes) -> u64 {
    (26 + 12 * sizes.length + 3 * sizes.address) as u64
}

fn ids_hold_places(id_length: usize, sizes: Sizes) -> bool {
    id_length > sizes.address + sizes.length
}

/// The type and the size of the records that list huge objects.
fn huge_records(id_length: usize, sizes: Sizes) -> (u8, usize) {
    match ids_hold_places(id_length, sizes) {
        true => (record::DIRECT_HUGE_OBJECT, sizes.address + sizes.length),
        false => (record::HUGE_OBJECT, sizes.address + 2 * sizes.length),
    }
}

impl<'a> HeapWriter<'a> {
    /// A new heap, whose blocks all have room for any of the objects with these lengths.
    pub(super) fn create(
        space: &'a mut dyn Space,
        id_length: usize,
        lengths: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let (sizes, length) = (space.sizes(), header_length(space.sizes()));
        // The header is overwritten whenever objects are added, so it is kept within one sector.
        let room = space.reserve(2 * length)?;
        let address = if room % SECTOR + length > SECTOR { room.next_multiple_of(SECTOR) } else { room };
        let table = DoublingTable { width: WIDTH, start: 9, largest_direct: if sizes.length > 2 { 16 } else { 15 } };
        let mut heap = Self::empty(space, address, id_length, table);
        let longest = lengths.filter(|&length| length <= LARGEST_IN_BLOCK).max().unwrap_or(0);
        heap.table.start = (heap.prefix() + SIGNATURE.len() + longest + 1).next_power_of_two().ilog2().max(9);
        Ok(heap)
    }

    fn empty(space: &'a mut dyn Space, address: u64, id_length: usize, table: DoublingTable) -> Self {
        Self {
            space,
            file: None,
            address,
            id_length,
            table,
            first_rows: 1,
            counters: Counters::default(),
            old_rows: None,
            root: Indirect::default(),
            block: None,
            huge_tree: None,
            huge_records: Vec::new(),
            edits: Vec::new(),
        }
    }

    /// Prepares to add `bytes` to a stored heap. Gives `None` if it has filters or other unusual settings, if it is
    /// nearly full, or if its header cannot be overwritten in one step.
    pub(super) fn open(
        space: &'a mut dyn Space,
        stored: &FractalHeap<'a>,
        id_length: usize,
        bytes: u64,
    ) -> Result<Option<Self>> {
        let (file, address, table, sizes) = (stored.file, stored.address, stored.table, space.sizes());
        let mut heap = Self { file: Some(file), ..Self::empty(space, address, id_length, table) };
        let is_usual = table.width == WIDTH
            && (9..=13).contains(&table.start)
            && (15..=16).contains(&table.largest_direct)
            && stored.header.starts_with(&heap.encode_settings().bytes)
            && stored.address_bits == heap.address_bits()
            && stored.root_rows <= heap.most_rows()
            && is_in_one_page(file.superblock.base, address..address + header_length(sizes));
        if !is_usual {
            return Ok(None);
        }
        let mut cursor = file.cursor(&stored.header[COUNTERS_AT..], HEADER, address);
        heap.counters = Counters::decode(&mut cursor)?;
        cursor.skip(4 + 2 * sizes.length)?;
        heap.first_rows = cursor.u16()?;
        heap.old_rows = stored.root.map(|_| stored.root_rows);
        match stored.root.map(|root| root.address) {
            None => heap.counters.end = 0,
            Some(root) if stored.root_rows == 0 => {
                (heap.root.entries, heap.counters.end) = (vec![Entry::Stored(Some(root))], 1 << table.start);
            }
            Some(root) => {
                heap.root = heap.read_indirect(root, 0, stored.root_rows)?;
                cursor.require(heap.counters.end <= heap.span(stored.root_rows), "it ends outside its root")?;
            }
        }
        // The margin covers the blocks and the ends of pages that are skipped.
        let most_end = heap.counters.end.saturating_add(bytes.saturating_mul(4)).saturating_add(1 << 17);
        let most_keys = heap.counters.last_huge_key.saturating_add(bytes / LARGEST_IN_BLOCK as u64);
        if most_end >> heap.address_bits() > 0 || !sizes.holds_length(2 * most_end) || most_keys >> 31 > 0 {
            return Ok(None);
        }
        if let Some(tree) = heap.counters.huge_tree {
            let (record_type, record_size) = huge_records(id_length, sizes);
            let Some(tree) = Editor::open(file, tree, record_type, record_size)? else { return Ok(None) };
            heap.huge_tree = Some(tree);
        }
        heap.block = heap.last_block(stored)?;
        Ok(Some(heap))
    }

    /// The last block of the stored heap, if it is ours.
    fn last_block(&self, stored: &FractalHeap<'_>) -> Result<Option<Direct>> {
        let Some(last) = self.counters.end.checked_sub(1) else { return Ok(None) };
        let header = stored.file.cursor(&[], HEADER, self.address);
        let Some((address, old, within)) = stored.direct_block(last, &header)? else { return Ok(None) };
        header.require(within + 1 == old.len() as u64, "it ends inside a block")?;
        let used = old.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let phase = ((stored.file.superblock.base + address) % PAGE) as usize;
        Ok(old[self.prefix()..].starts_with(SIGNATURE).then(|| Direct {
            offset: last - within,
            bytes: old.to_vec(),
            used,
            stored: Some(StoredDirect { address, phase, old, added: Vec::new() }),
        }))
    }

    fn offset_width(&self) -> usize {
        self.id_length - 3
    }

    fn address_bits(&self) -> u16 {
        8 * self.offset_width() as u16
    }

    /// The length of the fields with which a direct block starts.
    fn prefix(&self) -> usize {
        9 + self.space.sizes().address + self.offset_width()
    }

    fn most_rows(&self) -> u32 {
        u32::from(self.address_bits()) - self.table.start - WIDTH + 1
    }

    /// The offsets that a root with these rows covers.
    fn span(&self, rows: u32) -> u64 {
        1 << if rows == 0 { self.table.start } else { self.table.start + WIDTH + rows - 1 }
    }

    /// The bytes for objects in all direct blocks that a root with these rows can have.
    fn room(&self, rows: u32) -> u64 {
        let mut by_rows = vec![0];
        for row in 0..rows {
            let in_block = match row < self.table.direct_rows() {
                true => (1 << self.table.block_size(row)) - self.prefix() as u64,
                false => by_rows[(row - WIDTH) as usize],
            };
            by_rows.push(by_rows[row as usize] + (in_block << WIDTH));
        }
        if rows == 0 { self.span(0) - self.prefix() as u64 } else { by_rows[rows as usize] }
    }

    /// Gives the object's ID.
    pub(super) fn add(&mut self, object: &[u8]) -> Result<Vec<u8>> {
        if object.len() > LARGEST_IN_BLOCK {
            return self.add_huge(object);
        }
        let offset = loop {
            if let Some(offset) = self.block.as_mut().and_then(|block| block.add(object)) {
                break offset;
            }
            self.close_block()?;
            self.start_block()?;
        };
        self.counters.managed_count = self.counters.managed_count.wrapping_add(1);
        self.counters.free_bytes = self.counters.free_bytes.wrapping_sub(object.len() as u64);
        Ok(self.space.encoder().u8(0).uint(offset, self.offset_width()).u16(object.len() as u16).finish())
    }

    fn add_huge(&mut self, object: &[u8]) -> Result<Vec<u8>> {
        let (sizes, address, counters) = (self.space.sizes(), self.space.place(object)?, &mut self.counters);
        let (mut id, mut record) = (Encoder::new(sizes), Encoder::new(sizes));
        record.address(address).length(object.len() as u64);
        // The tree is ordered by address or by key.
        let (key, key_field) = if ids_hold_places(self.id_length, sizes) {
            id.u8(0x10).put(&record.bytes);
            (address, 0..sizes.address)
        } else {
            counters.last_huge_key += 1;
            id.u8(0x10).uint(counters.last_huge_key, self.id_length - 1);
            record.length(counters.last_huge_key);
            (counters.last_huge_key, sizes.address + sizes.length..record.bytes.len())
        };
        counters.huge_count = counters.huge_count.wrapping_add(1);
        counters.huge_bytes = counters.huge_bytes.wrapping_add(object.len() as u64);
        if let Some((tree, file)) = self.huge_tree.as_mut().zip(self.file) {
            let seek = |other: &[u8]| {
                Ok(file.cursor(&other[key_field.clone()], HEADER, self.address).uint(key_field.len())?.cmp(&key))
            };
            let is_inserted = tree.insert(file, &record.bytes, &seek)?;
            ensure!(is_inserted, Corrupt, "{HEADER} at byte {}: its next huge object exists already", self.address);
        }
        self.huge_records.push(record.finish());
        Ok(id.pad_to(self.id_length).finish())
    }

    fn start_block(&mut self) -> Result<()> {
        let offset = self.counters.end;
        let (mut row, _, mut within) = self.table.locate(offset);
        while row >= self.table.direct_rows() {
            (row, _, within) = self.table.locate(within);
        }
        ensure!(within == 0, Corrupt, "{HEADER} at byte {}: it ends inside a block", self.address);
        let (size, mut out) = (1u64 << self.table.block_size(row), self.space.encoder());
        self.counters.end += size;
        self.counters.allocated_bytes = self.counters.allocated_bytes.wrapping_add(size);
        ensure!(self.counters.end >> self.address_bits() == 0, TooLarge, "the links or attributes overflow their heap");
        out.put(b"FHDB").u8(0).address(self.address).uint(offset, self.offset_width()).u32(0).put(SIGNATURE);
        let used = out.bytes.len();
        self.block = Some(Direct { offset, bytes: out.pad_to(size as usize).finish(), used, stored: None });
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        let Some(Direct { offset, mut bytes, used, stored }) = self.block.take() else { return Ok(()) };
        let checksum_field = self.prefix() - 4..self.prefix();
        if let Some(stored) = stored {
            // The checksum is that of the block with zeros in its place.
            bytes[checksum_field.clone()].fill(0);
            let mut old = stored.old.to_vec();
            old[checksum_field].fill(0);
            for added in stored.added {
                let end = closed_end(added.end);
                bytes[added.end] = END;
                restore_lookup3(&old, &mut bytes[..end]);
                let address = stored.address + added.start as u64;
                self.edits.push(Edit { address, bytes: bytes[added.start..end].to_vec() });
            }
            return Ok(());
        }
        bytes[used] = END;
        let checksum = lookup3(&bytes);
        bytes[checksum_field].copy_from_slice(&checksum.to_le_bytes());
        let address = self.space.place(&bytes)?;

        let mut root = std::mem::take(&mut self.root);
        let rows = self.table.locate(offset).0 + 1;
        if rows as usize > root.entries.len() >> WIDTH {
            // libhdf5 doubles and halves the rows of the root.
            let rows = rows.next_power_of_two().min(self.most_rows());
            root.entries.resize_with((rows << WIDTH) as usize, || Entry::Stored(None));
        }
        self.enter(&mut root, offset, address)?;
        self.root = root;
        Ok(())
    }

    /// Enters the direct block with this offset below `parent`.
    fn enter(&self, parent: &mut Indirect, offset: u64, address: u64) -> Result<()> {
        let (row, column, within) = self.table.locate(offset - parent.offset);
        let entry = &mut parent.entries[(row << WIDTH) as usize + column as usize];
        match *entry {
            Entry::Open(ref mut child) => self.enter(child, offset, address),
            Entry::Stored(stored) if row < self.table.direct_rows() => {
                ensure!(stored.is_none(), Corrupt, "{HEADER} at byte {}: it has blocks past its end", self.address);
                *entry = Entry::Stored(Some(address));
                Ok(())
            }
            Entry::Stored(stored) => {
                let (start, rows) = (offset - within, row - WIDTH);
                let empty =
                    || Indirect { offset: start, entries: (0..rows << WIDTH).map(|_| Entry::Stored(None)).collect() };
                let mut child = stored.map_or_else(|| Ok(empty()), |stored| self.read_indirect(stored, start, rows))?;
                self.enter(&mut child, offset, address).map(|()| *entry = Entry::Open(child))
            }
        }
    }

    fn read_indirect(&self, address: u64, offset: u64, rows: u32) -> Result<Indirect> {
        let (mut entries, prefix) = (Vec::new(), self.prefix() - 4);
        // Only a stored heap has stored indirect blocks.
        if let Some(file) = self.file {
            let length = prefix as u64 + u64::from(rows << WIDTH) * file.sizes().address as u64;
            let bytes = file.read_checked(address, length, INDIRECT)?;
            let mut cursor = file.cursor(&bytes, INDIRECT, address);
            cursor.signature(b"FHIB").and_then(|()| cursor.skip(prefix - 4))?;
            entries =
                (0..rows << WIDTH).map(|_| cursor.optional_address().map(Entry::Stored)).collect::<Result<_>>()?;
        }
        Ok(Indirect { offset, entries })
    }

    fn write_indirect(&mut self, block: Indirect) -> Result<u64> {
        let mut out = self.space.encoder();
        out.put(b"FHIB").u8(0).address(self.address).uint(block.offset, self.offset_width());
        for entry in block.entries {
            out.address(self.write_entry(entry)?);
        }
        self.space.place(&out.checksum().bytes)
    }

    fn write_entry(&mut self, entry: Entry) -> Result<Option<u64>> {
        match entry {
            Entry::Stored(address) => Ok(address),
            Entry::Open(block) => self.write_indirect(block).map(Some),
        }
    }

    /// Completes a new heap, and gives its address.
    pub(super) fn write(mut self) -> Result<u64> {
        let header = self.complete(None)?;
        self.space.fill(self.address, &header).map(|()| self.address)
    }

    /// Lists what is overwritten in the stored heap.
    pub(super) fn revise(mut self, stored: &FractalHeap<'_>, revision: &mut Revision) -> Result<()> {
        let is_same_root = self.block.as_ref().is_none_or(|block| block.stored.is_some());
        let bytes = self.complete(stored.root.filter(|_| is_same_root).map(|root| root.address))?;
        revision.prepared.append(&mut self.edits);
        revision.prepared.push(Edit { address: self.address, bytes });
        revision.leads_to_new_space |= !is_same_root || !self.huge_records.is_empty();
        Ok(())
    }

    /// Writes all that the header leads to, and gives the header.
    fn complete(&mut self, same_root: Option<u64>) -> Result<Vec<u8>> {
        self.close_block()?;
        let mut top = std::mem::take(&mut self.root);
        let (root, rows) = if same_root.is_some() || top.entries.is_empty() {
            (same_root, self.old_rows)
        } else if self.old_rows.is_none() && self.counters.end == self.span(0) {
            (self.write_entry(top.entries.swap_remove(0))?, Some(0))
        } else {
            let rows = top.entries.len() as u32 >> WIDTH;
            (Some(self.write_indirect(top)?), Some(rows))
        };
        if !self.huge_records.is_empty() {
            let (record_type, _) = huge_records(self.id_length, self.space.sizes());
            self.counters.huge_tree = Some(match &self.huge_tree {
                Some(tree) => tree.write_copy(self.space)?,
                None => btree2::write(self.space, record_type, &self.huge_records)?,
            });
        }

        let [old_room, room] = [self.old_rows, rows].map(|rows| rows.map_or(0, |rows| self.room(rows)));
        let (mut out, counters) = (self.encode_settings(), &self.counters);
        out.length(counters.last_huge_key).address(counters.huge_tree);
        out.length(counters.free_bytes.wrapping_add(room - old_room)).address(counters.free_space_manager);
        out.length(rows.map_or(0, |rows| self.span(rows))).length(counters.allocated_bytes);
        out.length(if rows > Some(0) { counters.end } else { 0 }).length(counters.managed_count);
        let [tiny_bytes, tiny_count] = counters.tiny_bytes_and_count;
        out.length(counters.huge_bytes).length(counters.huge_count).length(tiny_bytes).length(tiny_count);
        out.u16(1 << WIDTH).length(1 << self.table.start).length(1 << self.table.largest_direct);
        out.u16(self.address_bits()).u16(self.first_rows).address(root).u16(rows.unwrap_or(0) as u16);
        Ok(out.checksum().finish())
    }

    /// The start of the header, for a heap that has no filters and checks its direct blocks.
    fn encode_settings(&self) -> Encoder {
        let mut out = self.space.encoder();
        out.put(b"FRHP").u8(0).u16(self.id_length as u16).u16(0).u8(2).u32(LARGEST_MANAGED);
        out
    }
}

impl Counters {
    fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self {
            last_huge_key: cursor.length()?,
            huge_tree: cursor.optional_address()?,
            free_bytes: cursor.length()?,
            free_space_manager: cursor.optional_address()?,
            // The span comes first, and follows from the root.
            allocated_bytes: cursor.length().and_then(|_| cursor.length())?,
            end: cursor.length()?,
            managed_count: cursor.length()?,
            huge_bytes: cursor.length()?,
            huge_count: cursor.length()?,
            tiny_bytes_and_count: [cursor.length()?, cursor.length()?],
        })
    }
}

/// Where the bytes end that follow objects in a stored block: the end mark, and the word that restores the checksum.
fn closed_end(objects_end: usize) -> usize {
    (objects_end + 1).next_multiple_of(WORD) + WORD
}

impl Direct {
    /// Gives the object's offset in the heap, if it fits.
    fn add(&mut self, object: &[u8]) -> Option<u64> {
        let mut start = self.used;
        if let Some(StoredDirect { phase, added, .. }) = &mut self.stored {
            let page_end = |at: usize| (*phase + at + 1).next_multiple_of(PAGE as usize) - *phase;
            let (first, mut is_apart) = (added.last().map_or(start, |last| last.start), added.is_empty());
            if closed_end(start + object.len()) > page_end(first) {
                (start, is_apart) = (page_end(first), true);
            }
            if closed_end(start + object.len()) > self.bytes.len() {
                return None;
            }
            let first = if is_apart { start } else { added.pop().map_or(start, |last| last.start) };
            added.push(first..start + object.len());
        } else if start + object.len() >= self.bytes.len() {
            return None;
        }
        self.used = start + object.len();
        self.bytes[start..self.used].copy_from_slice(object);
        Some(self.offset + start as u64)
    }
}

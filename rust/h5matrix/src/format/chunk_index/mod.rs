//! The six kinds of chunk index, which map the position of a chunk in its dataset to its address in the file.

mod extensible_array;
mod fixed_array;
mod trees;
mod wanted;

use std::ops::Range;

use bytes::Bytes;
pub(super) use trees::revise_btree1;
pub(crate) use trees::write_btree1;
pub(crate) use wanted::Wanted;

use super::dataspace::Dataspace;
use super::{Container, Cost, Cursor, element_count, row_strides};
use crate::error::{Result, ensure, error};
use crate::storage::memory::reserve;

#[derive(Clone, Debug)]
pub(crate) struct ChunkLayout {
    pub shape: Vec<u64>,
    pub element_size: u64,
    pub kind: IndexKind,
    /// `None` until a chunk is written.
    pub address: Option<u64>,
    /// Whether chunks that stick out of the dataset are stored without filters.
    pub raw_edges: bool,
    /// How many of the last axes lie within an element of the file, and are unknown to the index.
    pub entry_axes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum IndexKind {
    BTree1,
    /// With the chunk's stored size and filter mask, if it has filters.
    Single(Option<(u64, u32)>),
    Implicit,
    FixedArray,
    ExtensibleArray,
    BTree2,
}

/// A chunk that was written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    /// Its place in row order on the grid that covers the dataset's present shape.
    pub number: u64,
    pub address: u64,
    pub length: u64,
    /// A bit for each filter that was not applied.
    pub skipped: u32,
}

/// Sorts chunks by number. Of those with the same number, the one that came last stays.
pub(crate) fn keep_latest(chunks: &mut Vec<Chunk>) {
    chunks.reverse();
    chunks.sort_by_key(|chunk| chunk.number);
    chunks.dedup_by_key(|chunk| chunk.number);
}

/// The number of chunks along each axis.
pub(crate) fn grid(shape: &[u64], chunk_shape: &[u64]) -> Vec<u64> {
    shape.iter().zip(chunk_shape).map(|(extent, chunk)| extent.div_ceil(*chunk)).collect()
}

impl ChunkLayout {
    pub(crate) fn with_btree1((shape, element_size): (Vec<u64>, u64), address: Option<u64>) -> Self {
        Self { shape, element_size, kind: IndexKind::BTree1, address, raw_edges: false, entry_axes: 0 }
    }

    /// The size of a chunk once it is decoded.
    pub(crate) fn chunk_bytes(&self) -> u64 {
        self.shape.iter().product::<u64>() * self.element_size
    }

    /// The written chunks among those `wanted`, sorted by number. Only the index nodes that may hold one are read.
    pub(crate) fn find(
        &self,
        file: &Container,
        space: &Dataspace,
        is_filtered: bool,
        wanted: &Wanted,
    ) -> Result<Vec<Chunk>> {
        let Some(address) = self.address.filter(|_| space.count() > 0) else { return Ok(Vec::new()) };
        if self.entry_axes > 0 {
            // The grid has one chunk along each of those axes, so the chunks have the same numbers without them.
            let (rank, mut space) = (self.shape.len() - self.entry_axes, space.clone());
            let element_size = self.shape[rank..].iter().product::<u64>() * self.element_size;
            let stored = Self { shape: self.shape[..rank].to_vec(), element_size, entry_axes: 0, ..*self };
            space.shape.truncate(rank);
            space.max_shape.truncate(rank);
            return stored.find(file, &space, is_filtered, &wanted.first_axes(rank));
        }
        let mut search = Search {
            file,
            layout: self,
            space,
            is_filtered,
            wanted,
            grid_strides: row_strides(&grid(&space.shape, &self.shape)),
            found: Vec::new(),
        };
        match self.kind {
            IndexKind::BTree1 => trees::search_btree1(&mut search, address)?,
            IndexKind::BTree2 => trees::search_btree2(&mut search, address)?,
            IndexKind::Single(filtered) => {
                let is_whole = self.shape.iter().zip(&space.shape).all(|(chunk, extent)| chunk >= extent);
                ensure!(is_whole, Corrupt, "the dataset is larger than its only chunk");
                let (length, skipped) = filtered.unwrap_or((self.chunk_bytes(), 0));
                search.offer(&vec![0; self.shape.len()], address, length, skipped)?;
            }
            IndexKind::Implicit => search.in_slots(
                0,
                |_| u64::MAX,
                |slot| {
                    let start = address.saturating_add(slot.saturating_mul(self.chunk_bytes()));
                    file.range(start, self.chunk_bytes()).map(|_| Slots::At(start))
                },
            )?,
            IndexKind::FixedArray => {
                let array = fixed_array::FixedArray::open(file, address)?;
                search.in_slots(0, |slot| array.end_of_block(slot), |slot| array.slots(slot))?;
            }
            IndexKind::ExtensibleArray => {
                let array = extensible_array::ExtensibleArray::open(file, address)?;
                let unlimited = space.max_shape.iter().position(Option::is_none).unwrap_or(0);
                search.in_slots(unlimited, |slot| array.end_of_block(slot), |slot| array.slots(slot))?;
            }
        }
        search.found.sort_unstable_by_key(|chunk| chunk.number);
        let twice = search.found.windows(2).find(|pair| pair[0].number == pair[1].number);
        twice.map_or(Ok(()), |pair| Err(error!(Corrupt, "the index lists chunk {} twice", pair[0].number)))?;
        Ok(search.found)
    }
}

/// What a fixed or extensible array holds from some slot on. Each possible chunk has one slot.
enum Slots {
    /// Nothing was written before this slot.
    EmptyUntil(u64),
    /// The entries of a range of slots, and their address.
    Entries(Range<u64>, Bytes, u64),
    /// The chunk in this slot alone, unfiltered.
    At(u64),
}

struct Search<'a> {
    file: &'a Container,
    layout: &'a ChunkLayout,
    space: &'a Dataspace,
    is_filtered: bool,
    wanted: &'a Wanted,
    grid_strides: Vec<u64>,
    found: Vec<Chunk>,
}

impl Search<'_> {
    /// Keeps the chunk at these grid coordinates if it is wanted.
    fn offer(&mut self, coordinates: &[u64], address: u64, length: u64, mut skipped: u32) -> Result<()> {
        if !self.wanted.contains(coordinates) {
            return Ok(());
        }
        let mut axes = coordinates.iter().zip(&self.layout.shape).zip(&self.space.shape);
        if self.layout.raw_edges && axes.any(|((at, chunk), extent)| extent - at * chunk < *chunk) {
            skipped = u32::MAX;
        }
        let number = coordinates.iter().zip(&self.grid_strides).map(|(at, stride)| at * stride).sum();
        reserve(&mut self.found, 1)?;
        self.found.push(Chunk { number, address, length, skipped });
        Ok(())
    }

    /// Decodes an entry of an array or the start of a record: the address, and with filters the size and mask.
    fn offer_entry(&mut self, coordinates: &[u64], entry: &mut Cursor<'_>) -> Result<()> {
        let Some(address) = entry.optional_address()? else { return Ok(()) };
        if !self.is_filtered {
            return self.offer(coordinates, address, self.layout.chunk_bytes(), 0);
        }
        let length = entry.uint(entry.rest().len().saturating_sub(4))?;
        self.offer(coordinates, address, length, entry.u32()?)
    }

    /// Arrays number their slots in row order on the grid of the maximum shape, with the axis `first` moved to
    /// the front. `end_of_block` gives the next slot after one that may take another read.
    fn in_slots(
        &mut self,
        first: usize,
        end_of_block: impl Fn(u64) -> u64,
        slots: impl Fn(u64) -> Result<Slots>,
    ) -> Result<()> {
        let invalid = || error!(Corrupt, "the maximum shape does not suit the chunk index");
        let axes = self.space.max_shape.iter().zip(&self.layout.shape).enumerate();
        let extents =
            axes.filter(|(axis, _)| *axis != first).map(|(_, (most, chunk))| Some(most.as_ref()?.div_ceil(*chunk)));
        let mut extents = extents.collect::<Option<Vec<_>>>().ok_or_else(invalid)?;
        if let Some(extent) = self.space.shape.get(first) {
            extents.insert(0, extent.div_ceil(self.layout.shape[first]));
        }
        let total = element_count(&extents).ok_or_else(invalid)?;
        let (strides, wanted) = (row_strides(&extents), self.wanted.with_axis_first(first));

        let (mut slot, mut held, mut coordinates) = (0, Slots::EmptyUntil(0), vec![0; extents.len()]);
        let meter = self.file.meter("the blocks of the chunk index");
        // The first wanted slot from this one on. It also sets the coordinates.
        let next_wanted = |slot: u64, coordinates: &mut [u64]| {
            (0..extents.len()).for_each(|axis| coordinates[axis] = slot / strides[axis] % extents[axis]);
            wanted.advance(coordinates).then(|| coordinates.iter().zip(&strides).map(|(at, stride)| at * stride).sum())
        };
        while slot < total {
            let Some(next) = next_wanted(slot, &mut coordinates) else { break };
            slot = next;
            if !matches!(&held, Slots::Entries(range, ..) if range.contains(&slot)) {
                if self.file.prefetches() {
                    let mut later = coordinates.clone();
                    let upcoming = std::iter::successors(Some(slot), |&slot| {
                        next_wanted(Some(end_of_block(slot)).filter(|&end| end < total)?, &mut later)
                    });
                    self.file.look_ahead(upcoming, |&slot, _| slots(slot).map(drop));
                }
                held = slots(slot)?;
            }
            if first > 0 {
                coordinates[..=first].rotate_left(1);
            }
            match &held {
                Slots::EmptyUntil(end) => slot = slot.max(end.saturating_sub(1)),
                Slots::At(address) => self.offer(&coordinates, *address, self.layout.chunk_bytes(), 0)?,
                Slots::Entries(range, entries, address) => {
                    // An entry takes at least one byte.
                    meter.charge(Cost::Structure, 1)?;
                    let size = entries.len() / (range.end - range.start) as usize;
                    let entry = &entries[(slot - range.start) as usize * size..][..size];
                    self.offer_entry(&coordinates, &mut self.file.cursor(entry, "chunk index entry", *address))?;
                }
            }
            slot += 1;
        }
        Ok(())
    }
}

/// Bit `index` of the map that says which pages of an array were written.
fn is_page_written(bitmap: &[u8], index: u64) -> bool {
    bitmap.get((index / 8) as usize).is_some_and(|byte| byte & (0x80 >> (index % 8)) != 0)
}

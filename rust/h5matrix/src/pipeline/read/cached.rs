//! Looks up the chunks of a read in the cache of decoded chunks.

use std::sync::Arc;

use super::plan::{Plan, Want};
use super::{HUGE_CHUNK_BYTES, Placement, Stored};
use crate::error::Result;
use crate::format::chunk_index::{Chunk, grid};
use crate::format::row_strides;
use crate::storage::memory::reserve;
use crate::storage::{CachedChunk, ChunkKey, DatasetUse, Stamp, Visit};

/// The chunks of one read that are in the cache or go there, sorted by number. Holding them keeps them from being freed.
#[derive(Default)]
pub(super) struct CachedChunks {
    chunks: Vec<(u64, Arc<CachedChunk>)>,
    /// The state of the file that they belong to, if they are compressed and the read uses the cache.
    pub stamp: Option<Stamp>,
}

impl CachedChunks {
    pub(super) fn look_up(stored: &Stored<'_>, plan: &Plan, comes_back: bool) -> Result<Self> {
        let Placement::Chunked { layout, dataset, .. } = stored.placement else { return Ok(Self::default()) };
        let (taken, decoded_bytes) = (plan.element_count(), layout.chunk_bytes());
        if plan.decoded_bytes.is_none() && !is_wasteful(stored, plan, decoded_bytes) {
            return Ok(Self::default());
        }
        let is_whole = taken >= stored.shape.iter().product();
        // A program that is writing the file rewrites its last chunks in place.
        if stored.medium.is_changing() || is_whole && !stored.file.chunks.has_entries() {
            return Ok(Self::default());
        }

        let (grid, stamp) = (grid(stored.shape, &layout.shape), stored.medium.local_stamp()?);
        let grid_strides = row_strides(&grid);
        let visit = |chunk: &Chunk| {
            let on_grid = |axis: usize| chunk.number / grid_strides[axis] % grid[axis];
            let extent = |axis: usize| layout.shape[axis].min(stored.shape[axis] - on_grid(axis) * layout.shape[axis]);
            let taken = plan.lanes.iter().map(|lane| {
                let share = lane.axes.clone().map(|axis| on_grid(axis) * grid_strides[axis]).sum();
                let sections = &lane.sections[lane.sections.partition_point(|section| section.chunk < share)..];
                sections.iter().take_while(|section| section.chunk == share).map(|section| section.count).sum()
            });
            Visit {
                key: ChunkKey { stamp, dataset, offset: chunk.address, decoded_bytes },
                taken: taken.fold(1, u64::saturating_mul),
                elements: (0..grid.len()).map(extent).product(),
            }
        };
        let (mut visits, mut found) = (Vec::new(), Vec::new());
        reserve(&mut visits, plan.chunk_count())?;
        reserve(&mut found, plan.chunk_count())?;
        visits.extend(plan.chunks.iter().map(visit));
        let chunk_count = grid.iter().copied().fold(1, u64::saturating_mul);
        stored.file.chunks.visit(&visits, DatasetUse { chunk_count, comes_back }, &mut found);
        let chunks =
            plan.chunks.iter().zip(found).filter_map(|(chunk, cached)| Some((chunk.number, cached?))).collect();
        Ok(Self { chunks, stamp: plan.decoded_bytes.map(|_| stamp) })
    }

    pub(super) fn get(&self, chunk: &Chunk) -> Option<&CachedChunk> {
        self.chunks.binary_search_by_key(&chunk.number, |(number, _)| *number).ok().map(|found| &*self.chunks[found].1)
    }

    /// An unfiltered chunk that goes into the cache is wanted whole, and not just the part that the read takes.
    pub(super) fn widen(&self, want: &mut Want) {
        if let Some(cached) = self.get(&want.chunk) {
            (want.bytes, want.first) = (want.chunk.address..want.chunk.address + cached.length() as u64, 0);
        }
    }

    /// Once this holds, it does so for the rest of the read, and the chunk need not be fetched.
    pub(super) fn is_decoded(&self, chunk: &Chunk) -> bool {
        self.get(chunk).is_some_and(CachedChunk::is_decoded)
    }

    pub(super) fn decoded_count(&self) -> u64 {
        self.chunks.iter().filter(|(_, chunk)| chunk.is_decoded()).count() as u64
    }
}

/// Whether a read of unfiltered chunks takes little, yet costs half as much as reading them whole. That is so for a
/// column, whose elements lie all over its chunks.
pub(super) fn is_wasteful(stored: &Stored<'_>, plan: &Plan, chunk_bytes: u64) -> bool {
    let (size, whole) = (stored.element_size as u64, plan.chunk_count().saturating_mul(chunk_bytes));
    stored.medium.held().is_none()
        && chunk_bytes < HUGE_CHUNK_BYTES
        && plan.element_count().saturating_mul(size) <= whole / 8
        && plan.unfiltered_cost(size) >= whole / 2
}

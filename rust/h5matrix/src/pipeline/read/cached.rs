//! Looks up the chunks of a read in the cache of decoded chunks.

use std::sync::Arc;

use super::plan::Plan;
use super::{Placement, Stored};
use crate::error::Result;
use crate::format::chunk_index::{Chunk, grid};
use crate::format::row_strides;
use crate::storage::memory::reserve;
use crate::storage::{CachedChunk, ChunkKey, Stamp, Visit};

/// The chunks of one read that are in the cache or go there, sorted by number. Holding them keeps them from being freed.
#[derive(Default)]
pub(super) struct CachedChunks {
    chunks: Vec<(u64, Arc<CachedChunk>)>,
    /// The state of the file that they belong to, unless the read passes the cache by.
    pub stamp: Option<Stamp>,
}

impl CachedChunks {
    pub(super) fn look_up(stored: &Stored<'_>, plan: &Plan) -> Result<Self> {
        let (Some(decoded_bytes), &Placement::Chunked { layout, dataset, .. }) =
            (plan.decoded_bytes, &stored.placement)
        else {
            return Ok(Self::default());
        };
        let taken = plan.lanes.iter().map(|lane| lane.count).fold(1, u64::saturating_mul);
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
                let found = lane.sections.binary_search_by_key(&share, |section| section.chunk);
                found.map_or(0, |section| lane.sections[section].count)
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
        stored.file.chunks.visit(&visits, &mut found);
        let chunks =
            plan.chunks.iter().zip(found).filter_map(|(chunk, cached)| Some((chunk.number, cached?))).collect();
        Ok(Self { chunks, stamp: Some(stamp) })
    }

    pub(super) fn get(&self, chunk: &Chunk) -> Option<&CachedChunk> {
        self.chunks.binary_search_by_key(&chunk.number, |(number, _)| *number).ok().map(|found| &*self.chunks[found].1)
    }

    /// Once this holds, it does so for the rest of the read, and the chunk need not be fetched.
    pub(super) fn is_decoded(&self, chunk: &Chunk) -> bool {
        self.get(chunk).is_some_and(CachedChunk::is_decoded)
    }

    pub(super) fn decoded_count(&self) -> u64 {
        self.chunks.iter().filter(|(_, chunk)| chunk.is_decoded()).count() as u64
    }
}

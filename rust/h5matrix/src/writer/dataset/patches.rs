//! Elements that wait for the commit, which merges them into the chunks that they belong to.
//!
//! So a chunk is decoded and encoded once however many tiles touch it, and nothing that a reader can see is overwritten
//! before the commit. Contiguous storage is cut into pieces that count as chunks here.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use tempfile::SpooledTempFile;

use crate::error::Result;
use crate::format::row_strides;
use crate::pipeline::parallel::lock;
use crate::storage::memory::zeroed;

/// Beyond this, a dataset's patches move from memory to a temporary file.
pub(super) const HELD_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(super) struct Patches {
    /// The elements of all patches, each in row order.
    log: Option<Mutex<SpooledTempFile>>,
    bytes: u64,
    /// By the number of their chunk, oldest first.
    by_chunk: BTreeMap<u64, Vec<Patch>>,
}

struct Patch {
    /// Within the chunk.
    corner: Vec<u64>,
    shape: Vec<u64>,
    /// Where its elements are in the log.
    position: u64,
}

impl Patches {
    pub(super) fn is_empty(&self) -> bool {
        self.by_chunk.is_empty()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(super) fn add(
        &mut self,
        folder: &Path,
        chunk: u64,
        corner: Vec<u64>,
        shape: Vec<u64>,
        elements: &[u8],
    ) -> Result<()> {
        let log = self.log.get_or_insert_with(|| tempfile::spooled_tempfile_in(HELD_BYTES as usize, folder).into());
        lock(log).write_all(elements)?;
        let patches = self.by_chunk.entry(chunk).or_default();
        // A program that writes one tile again and again should not pay for each time at the commit.
        patches.pop_if(|last| last.corner == corner && last.shape == shape);
        patches.push(Patch { corner, shape, position: self.bytes });
        self.bytes += elements.len() as u64;
        Ok(())
    }

    pub(super) fn forget(&mut self, chunk: u64) {
        self.by_chunk.remove(&chunk);
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u64> {
        self.by_chunk.keys().copied()
    }

    /// The patches of one chunk, which has `chunk_shape` and elements of `size` bytes.
    pub(super) fn of<'a>(&'a self, chunk: u64, chunk_shape: &'a [u64], size: usize) -> ChunkPatches<'a> {
        let strides = row_strides(chunk_shape).into_iter().map(|stride| stride * size as u64).collect();
        let patches = self.by_chunk.get(&chunk).map_or(&[][..], Vec::as_slice);
        ChunkPatches { log: self.log.as_ref(), patches, chunk_shape, size: size as u64, strides }
    }
}

pub(super) struct ChunkPatches<'a> {
    log: Option<&'a Mutex<SpooledTempFile>>,
    patches: &'a [Patch],
    chunk_shape: &'a [u64],
    size: u64,
    /// In bytes.
    strides: Vec<u64>,
}

impl ChunkPatches<'_> {
    /// Whether nothing of the chunk's old content is left.
    pub(super) fn covers_all(&self) -> bool {
        self.patches.iter().any(|patch| patch.shape == self.chunk_shape)
    }

    /// The first row of the chunk that changes.
    pub(super) fn first_row(&self) -> u64 {
        self.patches.iter().map(|patch| patch.corner.first().copied().unwrap_or(0)).min().unwrap_or(0)
    }

    /// The bytes of the chunk from the first that changes to the last.
    pub(super) fn span(&self) -> Range<u64> {
        let end =
            |patch: &Patch| self.offset(&patch.corner) + self.offset(&patch.shape) - self.strides.iter().sum::<u64>();
        let start = self.patches.iter().map(|patch| self.offset(&patch.corner)).min().unwrap_or(0);
        start..self.patches.iter().map(end).max().map_or(start, |last| last + self.size)
    }

    fn offset(&self, position: &[u64]) -> u64 {
        position.iter().zip(&self.strides).map(|(at, stride)| at * stride).sum()
    }

    /// Applies the patches to `bytes`, which lie at `start` in the chunk and include the [span](ChunkPatches::span).
    pub(super) fn apply(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        let Some(log) = self.log else { return Ok(()) };
        for Patch { corner, shape, position } in self.patches {
            let mut elements = zeroed(shape.iter().product::<u64>() * self.size)?;
            let mut log = lock(log);
            log.seek(SeekFrom::Start(*position)).and_then(|_| log.read_exact(&mut elements))?;
            drop(log);
            let partial = (0..shape.len()).rfind(|&axis| shape[axis] < self.chunk_shape[axis]).unwrap_or(0);
            let (length, first) = (shape[partial..].iter().product::<u64>() * self.size, self.offset(corner) - start);
            for (index, stretch) in elements.chunks_exact(length as usize).enumerate() {
                let (mut rest, mut offset) = (index as u64, first);
                for axis in (0..partial).rev() {
                    (offset, rest) = (offset + rest % shape[axis] * self.strides[axis], rest / shape[axis]);
                }
                bytes[offset as usize..][..stretch.len()].copy_from_slice(stretch);
            }
        }
        Ok(())
    }
}

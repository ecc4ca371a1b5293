//! At a commit, merges the patches of a chunked dataset into its chunks.
//!
//! A chunk that changes is stored again elsewhere, with one exception. The last chunks of a growing dataset are kept
//! without their filters, so that later rows can go into them in place, beyond the shape that readers see. They are
//! encoded once they are full.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::patches::{ChunkPatches, Patches};
use super::settle::Progress;
use crate::element::Identity;
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::format::change::MovedChunk;
use crate::format::chunk_index::{Chunk, ChunkLayout, Wanted, grid, keep_latest};
use crate::format::{Container, Description, Edit, row_strides};
use crate::pipeline::parallel::{Spares, in_order};
use crate::pipeline::{self, ChunkEncoder, EncodedChunks, Encoding, EncodingSpace, Output, PlainChunk};
use crate::storage::memory::zeroed;
use crate::writer::commit::{FreeSpace, SMALLEST_BYTES};

const WINDOW_BYTES: u64 = 32 << 20;
/// Unchanged bytes between two changed ones are written too if there are fewer than this.
const JOINED_BYTES: usize = 256;

pub(super) struct Merger<'a> {
    pub output: &'a Output,
    pub description: &'a Description,
    pub layout: &'a ChunkLayout,
    pub patches: &'a Patches,
    pub encoding: Encoding,
    pub committed_rows: u64,
    /// Whether more rows are likely to come.
    pub is_growing: bool,
}

/// What a chunk held before its patches.
#[derive(Clone, Copy)]
struct Base {
    chunk: Chunk,
    /// Whether the index lists it, and no row of it that readers can see changes.
    only_gains_rows: bool,
}

enum Merged {
    InPlace(Vec<Edit>),
    /// With the part of the bytes that is not known to be zero.
    Elsewhere {
        bytes: Vec<u8>,
        skipped: u32,
        used: Range<usize>,
    },
}

impl Merger<'_> {
    /// Adds the merged chunks to those of `progress`, and frees the stored chunks that any of them replace.
    pub(super) fn run(
        &self,
        stored: Option<(&Container, &Description)>,
        free: &mut FreeSpace,
        progress: &mut Progress,
    ) -> Result<()> {
        let numbers =
            BTreeSet::from_iter(progress.chunks.iter().map(|chunk| chunk.number).chain(self.patches.numbers()));
        let indexed = stored.map_or(Ok(BTreeMap::new()), |(file, old)| look_up(file, old, &numbers))?;
        let (written, spaces) = (&progress.chunks, &Spares::default());
        let base_of = |number: u64| match written.binary_search_by_key(&number, |chunk| chunk.number) {
            Ok(found) => (written[found].length > 0).then(|| Base { chunk: written[found], only_gains_rows: false }),
            Err(_) => indexed.get(&number).map(|&chunk| {
                let first_changed = self.rows_of(number).start + self.patches_of(number).first_row();
                Base { chunk, only_gains_rows: first_changed >= self.committed_rows }
            }),
        };
        let tasks = self.patches.numbers().map(|number| {
            let base = base_of(number);
            let merge =
                move || spaces.with(|space| self.merge(number, base, space)).map(|merged| (number, base, merged));
            (self.layout.chunk_bytes(), move || merge().map_err(|error| error.within(format_args!("chunk {number}"))))
        });
        let threads = if self.patches.numbers().nth(1).is_none() { 1 } else { self.encoding.threads };
        let (mut placed, mut moved) = (Vec::new(), BTreeMap::new());
        in_order(threads, WINDOW_BYTES, tasks, |(number, base, merged)| {
            let (bytes, skipped, used) = match merged {
                Merged::InPlace(edits) => {
                    progress.revision.unused.extend(edits);
                    return Ok(());
                }
                Merged::Elsewhere { bytes, skipped, used } => (bytes, skipped, used),
            };
            let (length, moves) = (bytes.len() as u64, base.filter(|base| base.only_gains_rows));
            // Open files follow a chunk that has moved, and take all free space that is used again for lost.
            let address = match moves.is_none().then(|| free.place(&bytes, self.is_growing)).flatten() {
                Some(address) => address,
                None => {
                    let address = self.output.allocate(length, 1)?;
                    self.output.write_at(address + used.start as u64, &bytes[used]).map(|()| address)?
                }
            };
            moved.extend(moves.map(|base| (number, MovedChunk { from: base.chunk.address, address, length, skipped })));
            placed.push(Chunk { number, address, length, skipped });
            Ok(())
        })?;
        progress.chunks.append(&mut placed);
        keep_latest(&mut progress.chunks);
        for old in progress.chunks.iter().filter_map(|chunk| indexed.get(&chunk.number)) {
            free.release(old.address, old.length, moved.get(&old.number).copied());
        }
        Ok(())
    }

    fn patches_of(&self, number: u64) -> ChunkPatches<'_> {
        self.patches.of(number, &self.layout.shape, self.description.datatype.size())
    }

    fn rows_of(&self, number: u64) -> Range<u64> {
        let (across, height) =
            (row_strides(&grid(&self.description.space.shape, &self.layout.shape))[0], self.layout.shape[0]);
        number / across * height..(number / across + 1) * height
    }

    fn merge(
        &self,
        number: u64,
        base: Option<Base>,
        (decoding, encoding): &mut (filter::Workspace, EncodingSpace),
    ) -> Result<Merged> {
        let (Description { filters, space, .. }, fill) = (self.description, self.description.padding());
        let (patches, length, mask) =
            (self.patches_of(number), self.layout.chunk_bytes(), self.description.filter_mask());
        // libhdf5 keeps a chunk's mask if it stores the chunk again at the same length. So filters are not skipped where
        // they give that length: always if they only shuffle, and by chance in a small chunk.
        let unencoded = filter::skipped_in_writing(filters);
        let keeps_length = |(bit, filter): (usize, &Filter)| filter.is_shuffle() || unencoded >> bit & 1 == 1;
        let only_shuffles = unencoded != mask && filters.iter().enumerate().all(keeps_length);
        let is_unfinished = self.is_growing && self.rows_of(number).end > space.shape[0];
        let is_plain = unencoded == mask || is_unfinished && !only_shuffles && length > SMALLEST_BYTES;
        let stays = |skipped| {
            base.filter(|base| {
                base.only_gains_rows && base.chunk.length == length && base.chunk.skipped & mask == skipped
            })
        };
        if let Some(Base { chunk, .. }) = stays(mask).filter(|_| is_plain) {
            let span = patches.span();
            let mut bytes = self.output.read_at(chunk.address + span.start, span.end - span.start)?;
            patches.apply(span.start, &mut bytes)?;
            return Ok(Merged::InPlace(vec![Edit { address: chunk.address + span.start, bytes }]));
        }

        let (mut plain, mut used, mut stored) = (zeroed(length)?, 0..length as usize, Vec::new());
        match base {
            _ if patches.covers_all() => {}
            Some(Base { chunk, .. }) => {
                stored = self.output.read_at(chunk.address, chunk.length)?;
                filter::decode(filters, chunk.skipped, &stored, &mut plain, decoding)?;
            }
            None if fill.is_some() => pipeline::fill(&mut plain, fill),
            None => used = patches.span().start as usize..patches.span().end as usize,
        }
        patches.apply(0, &mut plain)?;
        if is_plain {
            return Ok(Merged::Elsewhere { bytes: plain, skipped: mask, used });
        }
        let (transform, mut encoded) = (&Identity(self.description.datatype.size()), EncodedChunks::default());
        let encoder = ChunkEncoder { filters, transform, encoding: Encoding { skips_zeros: false, ..self.encoding } };
        encoder.encode(PlainChunk { number, skipped: 0, elements: &plain }, encoding, &mut encoded)?;
        let (skipped, bytes) = encoded.into_only();
        Ok(match stays(unencoded).filter(|_| only_shuffles && stored.len() == bytes.len()) {
            Some(Base { chunk, .. }) => {
                Merged::InPlace(Edit { address: chunk.address, bytes }.differences(&stored, JOINED_BYTES))
            }
            None => Merged::Elsewhere { used: 0..bytes.len(), bytes, skipped },
        })
    }
}

/// The stored chunks with these numbers. The index is searched once for each row of chunks.
fn look_up(file: &Container, old: &Description, numbers: &BTreeSet<u64>) -> Result<BTreeMap<u64, Chunk>> {
    let (Some(layout), mut found) = (old.chunk_layout(), BTreeMap::new()) else { return Ok(BTreeMap::new()) };
    let grid = grid(&old.space.shape, &layout.shape);
    let (strides, numbers) = (row_strides(&grid), Vec::from_iter(numbers.range(..grid.iter().product::<u64>())));
    for row in numbers.chunk_by(|a, b| *a / strides[0] == *b / strides[0]) {
        let along = |axis: usize| row.iter().map(|&number| number / strides[axis] % grid[axis]).collect();
        for chunk in layout.find(file, &old.space, !old.filters.is_empty(), &Wanted::new((0..grid.len()).map(along)))? {
            file.range(chunk.address, chunk.length)?;
            found.insert(chunk.number, chunk);
        }
    }
    Ok(found)
}

//! Takes any rectangle of a dataset. Whole chunks of it go to the file at once, and the rest waits as patches.

use std::ops::Range;

use super::OpenDataset;
use super::open::row_count;
use super::overwrite::piece_shape;
use super::patches::HELD_BYTES;
use crate::element::{ElementType, Identity, Transform};
use crate::error::{Result, ensure};
use crate::format::Description;
use crate::format::chunk_index::grid;
use crate::format::row_strides;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Borrowed, InputArray, Order, Output, gather};
use crate::storage::memory::zeroed;

impl OpenDataset {
    /// Writes a tile that starts at `corner`, whose values `transform` is known to turn into the dataset's elements.
    pub(in crate::writer) fn write_tile(
        &self,
        corner: &[u64],
        tile: &InputArray<'_>,
        transform: &dyn Transform,
    ) -> Result<()> {
        self.change(|output| {
            let (shape, size) = (self.shape(), tile.shape());
            let is_inside = corner.len() == shape.len()
                && size.len() == shape.len()
                && (0..shape.len()).all(|axis| corner[axis].saturating_add(size[axis]) <= shape[axis]);
            ensure!(is_inside, OutOfRange, "a tile of the shape {size:?} at {corner:?} is outside the shape {shape:?}");
            let write = || {
                let last_row = match &mut *lock(&self.stream) {
                    Some(stream) => self.flush(&self.description, output, stream, None).map(|()| None)?,
                    None => Some(row_count(&shape)),
                };
                self.put(&self.description, output, corner, &Given(tile.clone(), transform), last_row)
            };
            write().map_err(|error| self.shared.spoil(&self.path, error))
        })
    }

    /// Writes a tile of elements that are in the dataset's type already.
    pub(crate) fn write_stored_tile(&self, corner: &[u64], shape: &[u64], order: Order, bytes: &[u8]) -> Result<()> {
        let origin = Borrowed::of_bytes(bytes, self.element_size());
        let tile = InputArray::new(&origin, ElementType::UInt8, shape, order);
        self.write_tile(corner, &tile, &Identity(self.element_size()))
    }

    /// Writes a tile of a dataset that is not linked yet, and is given up after a failure.
    pub(in crate::writer) fn write_tile_to_draft(&self, corner: &[u64], tile: &InputArray<'_>) -> Result<()> {
        let (transform, rows) = (self.storing_in_draft(tile)?, row_count(&self.description.space.shape));
        self.change(|output| self.put(&self.description, output, corner, &Given(tile.clone(), &*transform), Some(rows)))
    }

    /// `last_row` is the dataset's number of rows, if no more are expected.
    pub(super) fn put(
        &self,
        description: &Description,
        output: &Output,
        corner: &[u64],
        array: &Given<'_>,
        last_row: Option<u64>,
    ) -> Result<()> {
        let shape = array.0.shape();
        if shape.contains(&0) {
            return Ok(());
        }
        let all = Vec::from_iter(corner.iter().zip(shape).map(|(&start, extent)| start..start + extent));
        let direct = match description.chunk_shape() {
            Some(chunks) => self.whole_chunks(description, chunks, &all, last_row),
            None if all.is_empty() => (self.committed_rows() == 0).then(Vec::new),
            None => {
                let rows = all[0].start.max(self.committed_rows())..all[0].end;
                (!rows.is_empty()).then(|| [&[rows], &all[1..]].concat())
            }
        };
        if let Some(direct) = &direct {
            let start = Vec::from_iter(direct.iter().map(|range| range.start));
            self.write(description, output, &start, &array.part(corner, direct))?;
        }
        let has_patches = !lock(&self.patches).is_empty() && description.chunk_shape().is_some();
        if direct.as_ref() == Some(&all) && !has_patches {
            return Ok(());
        }
        match (description.chunk_shape(), direct) {
            (Some(chunks), direct) => self.patch(chunks, corner, array, &all, direct.as_deref()),
            (None, direct) => {
                let mut visible = all;
                direct.into_iter().for_each(|direct| visible[0].end = direct[0].start);
                self.patch(&piece_shape(&self.description), corner, array, &visible, None)
            }
        }
    }

    /// The part of `all` that can be written as whole chunks. A small change to visible rows waits for the commit
    /// instead, which can put it in free space.
    fn whole_chunks(
        &self,
        description: &Description,
        chunks: &[u64],
        all: &[Range<u64>],
        last_row: Option<u64>,
    ) -> Option<Vec<Range<u64>>> {
        let bytes = all.iter().map(|range| range.end - range.start).product::<u64>() * self.element_size() as u64;
        if all.first()?.start < self.committed_rows() && lock(&self.patches).bytes() + bytes <= HELD_BYTES {
            return None;
        }
        let whole = |(axis, range): (usize, &Range<u64>)| {
            let extent = if axis == 0 { last_row } else { Some(description.space.shape[axis]) };
            let is_edge = extent == Some(range.end) && pads_with_zeros(description, axis, range.end);
            let end = if is_edge { range.end } else { range.end / chunks[axis] * chunks[axis] };
            Some(range.start.next_multiple_of(chunks[axis])..end).filter(|whole| !whole.is_empty())
        };
        all.iter().enumerate().map(whole).collect()
    }

    /// Cuts the part `wanted` of an array into patches. Chunks within `written` lose their earlier patches instead.
    fn patch(
        &self,
        chunk_shape: &[u64],
        corner: &[u64],
        array: &Given<'_>,
        wanted: &[Range<u64>],
        written: Option<&[Range<u64>]>,
    ) -> Result<()> {
        let touched =
            wanted.iter().zip(chunk_shape).map(|(range, &chunk)| range.start / chunk..range.end.div_ceil(chunk));
        let (touched, grid) = (Vec::from_iter(touched), grid(&self.description.space.shape, chunk_shape));
        let counts = Vec::from_iter(touched.iter().map(|range| range.end - range.start));
        let (steps, strides) = (row_strides(&counts), row_strides(&grid));
        for index in 0..counts.iter().product() {
            let (mut number, mut within, mut part) = (0, Vec::new(), Vec::new());
            for (axis, &chunk) in chunk_shape.iter().enumerate() {
                let on_grid = touched[axis].start + index / steps[axis] % counts[axis];
                let start = wanted[axis].start.max(on_grid * chunk);
                number += on_grid * strides[axis];
                within.push(start - on_grid * chunk);
                part.push(start..wanted[axis].end.min((on_grid + 1) * chunk));
            }
            if written.is_some_and(|written| written.iter().zip(&part).all(|(range, part)| range.contains(&part.start)))
            {
                lock(&self.patches).forget(number);
                continue;
            }
            let part = array.part(corner, &part);
            let mut elements = zeroed(part.0.count() * self.element_size() as u64)?;
            gather(&part.0, part.1, &mut elements)?;
            lock(&self.patches).add(&self.shared.folder, number, within, part.0.shape().to_vec(), &elements)?;
        }
        Ok(())
    }
}

/// Whether the part of a chunk beyond `extent` may be zero. It must hold the fill value if the axis can grow into it.
pub(super) fn pads_with_zeros(description: &Description, axis: usize, extent: u64) -> bool {
    description.padding().is_none() || description.space.max_shape[axis] == Some(extent)
}

/// An array, and the transform that turns its elements into the dataset's.
pub(super) struct Given<'a>(pub InputArray<'a>, pub &'a dyn Transform);

impl Given<'_> {
    /// Calls `work` with elements of `size` bytes that are in the dataset's type already.
    pub(super) fn with_elements<T>(bytes: &[u8], size: usize, shape: &[u64], work: impl FnOnce(&Given<'_>) -> T) -> T {
        let origin = Borrowed::of_bytes(bytes, size);
        // Behind the choice of a transform, nothing looks at the kind.
        work(&Given(InputArray::new(&origin, ElementType::UInt8, shape, Order::Rows), &Identity(size)))
    }

    /// The part that covers these ranges of the dataset, where the array starts at `corner`.
    fn part(&self, corner: &[u64], ranges: &[Range<u64>]) -> Self {
        let within = Vec::from_iter(ranges.iter().zip(corner).map(|(range, corner)| range.start - corner));
        Self(self.0.part(&within, ranges.iter().map(|range| range.end - range.start).collect()), self.1)
    }
}

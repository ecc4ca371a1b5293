//! Spreads sparse lines over dense cells.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Lines;
use super::bands::{Bands, Buffers};
use crate::element::Element;
use crate::error::Result;
use crate::matrix::store::DenseTarget;
use crate::pipeline::parallel::{Job, Tickets};
use crate::pipeline::{Origin, OriginPort, Port, put_rectangle};
use crate::storage::memory::Scratch;

const TILE_BYTES: usize = 256 << 10;
/// The lines in a tile, where the destination's cells follow each other across the lines.
const TRANSPOSED_LINES: usize = 256;

/// A band of sorted lines, cut into tiles, and its place in a destination.
struct Tiles<'a, T> {
    lines: &'a Lines<T>,
    length: u64,
    height: usize,
    width: u64,
    /// Its strides are those between lines and along them.
    target: DenseTarget<'a>,
}

impl<'a, T: Element> Tiles<'a, T> {
    fn new(lines: &'a Lines<T>, length: u64, target: DenseTarget<'a>) -> Self {
        let capacity = TILE_BYTES / size_of::<T>();
        let fewest_lines = if target.strides[0] == 1 { TRANSPOSED_LINES.min(lines.count()).max(1) } else { 1 };
        let width = length.clamp(1, (capacity / fewest_lines) as u64);
        Self { lines, length, height: capacity / width as usize, width, target }
    }

    fn count(&self) -> u64 {
        self.lines.count().div_ceil(self.height) as u64 * self.length.div_ceil(self.width)
    }

    fn put(&self, number: u64, (tile, transposed): &mut (Vec<T>, Scratch), port: &mut dyn Port) -> Result<()> {
        let (&Self { lines: band, length, height, width, target }, across) = (self, self.length.div_ceil(self.width));
        let (top, left) = ((number / across) as usize * height, number % across * width);
        let (lines, cells) = (top..band.count().min(top + height), left..length.min(left + width));
        if target.destination.is_zeroed() && lines.clone().all(|line| band.line_within(line, &cells).0.is_empty()) {
            return Ok(());
        }
        let shape = [lines.len(), (cells.end - left) as usize];
        tile.clear();
        tile.resize(shape[0] * shape[1], T::zeroed());
        for (line, out) in lines.zip(tile.chunks_exact_mut(shape[1])) {
            let (indices, values) = if across == 1 { band.line(line) } else { band.line_within(line, &cells) };
            indices.iter().zip(values).for_each(|(&index, &value)| out[index as usize - left as usize] = value);
        }
        let place = target.origin + top as i64 * target.strides[0] + left as i64 * target.strides[1];
        put_rectangle(port, bytemuck::cast_slice(tile), shape, place, target.strides, transposed)
    }
}

/// Runs a job whose pieces are rectangles of the target that do not overlap.
fn fill(
    job: Job<'_>,
    target: &DenseTarget<'_>,
    work: &(dyn Fn(&mut Tickets<'_>, &mut dyn Port) -> Result<()> + Sync),
) -> Result<()> {
    // SAFETY: each piece goes to one thread, the pieces do not overlap, and the strides are those of an array whose
    // elements do not overlap.
    job.run(&|tickets| unsafe { target.destination.attach(&mut |port| work(tickets, port)) })
}

impl Bands<'_> {
    /// Does as [`Lines::spread`] for every band, and gives the count of non-zeros.
    pub(super) fn spread<T: Element>(&self, length: u64, target: &DenseTarget<'_>) -> Result<u64> {
        let from = |line: u64| DenseTarget { origin: target.origin + line as i64 * target.strides[0], ..*target };
        let non_zeros = AtomicU64::new(0);
        if self.are_small {
            let poll = &|done| self.report(done);
            let job = Job { pieces: 0..self.count(), threads: self.options.threads, longest_claim: 1, poll };
            fill(job, target, &|tickets, port| {
                let (mut buffers, mut space) = (Buffers::<T>::default(), Default::default());
                for band in tickets {
                    let tiles = Tiles::new(self.read(band, &mut buffers)?, length, from(self.first_line(band)));
                    (0..tiles.count()).try_for_each(|tile| tiles.put(tile, &mut space, port))?;
                    non_zeros.fetch_add(tiles.lines.values.len() as u64, Relaxed);
                }
                Ok(())
            })?;
            self.report(self.count())?;
        } else {
            let spread = |first, band: &mut Lines<T>, _| band.spread(length, &from(first)).map(|()| band.values.len());
            self.in_order(&spread, &mut |count| Ok(_ = non_zeros.fetch_add(count as u64, Relaxed)))?;
        }
        Ok(non_zeros.into_inner())
    }
}

impl<T: Element> Lines<T> {
    /// Fills the destination with these sorted lines, which are `length` cells long. The strides of `target` are
    /// those between lines and along them.
    pub(in crate::matrix) fn spread(&self, length: u64, target: &DenseTarget<'_>) -> Result<()> {
        let tiles = Tiles::new(self, length, *target);
        let job =
            Job { pieces: 0..tiles.count(), threads: target.options.threads, longest_claim: 32, poll: &|_| Ok(()) };
        fill(job, target, &|tickets, port| {
            let mut space = Default::default();
            tickets.try_for_each(|tile| tiles.put(tile, &mut space, port))
        })
    }

    /// These sorted lines as dense cells, line after line, each `length` long.
    pub(crate) fn as_cells(&self, length: u64) -> impl Origin {
        DenseLines { lines: self, length }
    }
}

#[derive(Clone, Copy)]
struct DenseLines<'a, T> {
    lines: &'a Lines<T>,
    length: u64,
}

impl<T: Element> Origin for DenseLines<'_, T> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn OriginPort) -> Result<()>) -> Result<()> {
        work(&mut { *self })
    }
}

impl<T: Element> OriginPort for DenseLines<'_, T> {
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> Result<()> {
        cells.fill(0);
        let end = offset + (cells.len() / size_of::<T>()) as u64;
        for line in offset / self.length..end.div_ceil(self.length) {
            let start = line * self.length;
            let (indices, values) = self.lines.line_within(line as usize, &(offset.saturating_sub(start)..end - start));
            for (&index, value) in indices.iter().zip(values) {
                let at = (start + u64::from(index) - offset) as usize * size_of::<T>();
                cells[at..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(value));
            }
        }
        Ok(())
    }

    fn is_known_zero(&mut self, offset: u64, count: usize) -> bool {
        let (line, start) = (offset / self.length, offset % self.length);
        let cells = start..start + count as u64;
        cells.end <= self.length && self.lines.line_within(line as usize, &cells).0.is_empty()
    }
}

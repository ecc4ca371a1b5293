//! Spreads sparse lines over dense cells.

use super::Lines;
use crate::element::Element;
use crate::error::Result;
use crate::matrix::store::DenseTarget;
use crate::pipeline::parallel::Job;
use crate::pipeline::{Origin, OriginPort, Port, put_rectangle};
use crate::storage::memory::Scratch;

const TILE_BYTES: usize = 256 << 10;
/// The lines in a tile, where the destination's cells follow each other across the lines.
const TRANSPOSED_LINES: usize = 256;

impl<T: Element> Lines<T> {
    /// Fills the destination with these sorted lines, which are `length` cells long. The strides of `target` are
    /// those between lines and along them.
    pub(in crate::matrix) fn spread(&self, length: u64, target: &DenseTarget<'_>) -> Result<()> {
        let (capacity, strides) = (TILE_BYTES / size_of::<T>(), target.strides);
        let fewest_lines = if strides[0] == 1 { TRANSPOSED_LINES.min(self.count()).max(1) } else { 1 };
        let width = length.clamp(1, (capacity / fewest_lines) as u64);
        let (height, across) = (capacity / width as usize, length.div_ceil(width));
        let pieces = 0..self.count().div_ceil(height) as u64 * across;
        Job { pieces, threads: target.options.threads, longest_claim: 32, poll: &|_| Ok(()) }.run(&|tickets| {
            let (mut tile, mut transposed) = (Vec::new(), Scratch::default());
            let mut deliver = |port: &mut dyn Port| {
                for piece in &mut *tickets {
                    let (top, left) = ((piece / across) as usize * height, piece % across * width);
                    let (lines, cells) = (top..self.count().min(top + height), left..length.min(left + width));
                    if target.destination.is_zeroed()
                        && lines.clone().all(|line| self.line_within(line, &cells).0.is_empty())
                    {
                        continue;
                    }
                    let shape = [lines.len(), (cells.end - left) as usize];
                    tile.clear();
                    tile.resize(shape[0] * shape[1], T::zeroed());
                    for (line, out) in lines.zip(tile.chunks_exact_mut(shape[1])) {
                        let (indices, values) = self.line_within(line, &cells);
                        indices
                            .iter()
                            .zip(values)
                            .for_each(|(&index, &value)| out[index as usize - left as usize] = value);
                    }
                    let place = target.origin + top as i64 * strides[0] + left as i64 * strides[1];
                    put_rectangle(port, bytemuck::cast_slice(&tile), shape, place, strides, &mut transposed)?;
                }
                Ok(())
            };
            // SAFETY: each piece goes to one thread, the pieces are rectangles that do not overlap, and the strides are
            // those of an array whose elements do not overlap.
            unsafe { target.destination.attach(&mut deliver) }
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
}

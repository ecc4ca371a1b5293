//! The entries of many short lines, listed as CSR or CSC lists them. All their values make one block, so a line costs
//! no header.
//!
//! | part | content |
//! |---|---|
//! | count | of the entries, in four bytes |
//! | ends | for each line, the count of the entries up to its end, as indices |
//! | places | for each entry, where it lies along its line, as indices |
//! | values | a block |

use std::ops::Range;

use super::block::{Indices, PackedBlock, Precision, index_size, widen};
use super::encoder::{Encoder, put_indices};
use crate::error::Result;
use crate::matrix::sparse::Lines;
use crate::storage::memory::reserve;

pub(super) struct EntryList<'a> {
    ends: Indices<'a>,
    places: Indices<'a>,
    values: PackedBlock<'a>,
}

impl<'a> EntryList<'a> {
    /// The size if no value can be compressed.
    pub(super) fn largest_size(lines: &Lines<f64>, length: usize) -> usize {
        let count = lines.values.len();
        4 + lines.count() * index_size(count) + count * (index_size(length) + size_of::<f64>()) + 1
    }

    /// Appends the list to `out`, and gives the count of non-zeros. No entry is 0.0, and there are fewer than 2^32.
    pub(super) fn encode(lines: &Lines<f64>, length: usize, encoder: &mut Encoder, out: &mut Vec<u8>) -> Result<usize> {
        let count = lines.values.len();
        reserve(out, Self::largest_size(lines, length) as u64)?;
        out.extend((count as u32).to_le_bytes());
        put_indices(lines.pointers[1..].iter().map(|&end| end as u32), index_size(count), out);
        put_indices(lines.indices.iter().copied(), index_size(length), out);
        encoder.encode(&lines.values, out)
    }

    /// The bytes come from our own encoder, never from a file.
    pub(super) fn new(bytes: &'a [u8], [lines, length]: [usize; 2]) -> Self {
        let count = widen(bytes.as_chunks::<4>().0[0]) as usize;
        let (ends, rest) = bytes[4..].split_at(lines * index_size(count));
        let (places, values) = rest.split_at(count * index_size(length));
        Self {
            ends: Indices::new(ends, index_size(count)),
            places: Indices::new(places, index_size(length)),
            values: PackedBlock::new(values, count),
        }
    }

    /// Calls `each` with the places and values of the entries of one line that lie among `cells`.
    pub(super) fn for_each_within(&self, line: usize, cells: Range<usize>, each: impl FnMut(usize, f64)) {
        let start = line.checked_sub(1).map_or(0, |before| self.ends.get(before));
        let wanted = self.places.part(start..self.ends.get(line)).within(cells);
        self.values.pair_values(self.places, start + wanted.start..start + wanted.end, Precision::Exact, each);
    }

    /// Calls `each` with the line, the place and the value of every entry.
    pub(super) fn for_each_entry(&self, mut each: impl FnMut(usize, usize, f64)) {
        let mut line = 0;
        self.values.for_stretches(0..self.values.count, Precision::Exact, |first, values| {
            self.split(&mut line, first..first + values.len(), |line, run| {
                self.places.pair(first + run.start, &values[run], |place, &value| each(line, place, value));
            });
        });
    }

    // Both products use the places in a loop of their own. Without the branches at the ends of lines, the processor
    // can wait for many cache misses at once.

    /// Adds each line, times its factor, to the sums.
    pub(super) fn add_scaled(&self, factors: &[f64], sums: &mut [f64], buffer: &mut [f64]) {
        let mut line = 0;
        self.decode_into(buffer, |first, values| {
            self.split(&mut line, first..first + values.len(), |line, run| {
                values[run].iter_mut().for_each(|value| *value *= factors[line]);
            });
            self.places.pair(first, &*values, |place, term| sums[place] += term);
        });
    }

    /// Adds the dot product of each line and the weights to that line's sum.
    pub(super) fn add_dots(&self, weights: &[f64], sums: &mut [f64], buffer: &mut [f64]) {
        let mut line = 0;
        self.decode_into(buffer, |first, values| {
            self.places.pair(first, &mut *values, |place, value| *value *= weights[place]);
            self.split(&mut line, first..first + values.len(), |line, run| {
                sums[line] += values[run].iter().sum::<f64>()
            });
        });
    }

    /// Fills `buffer` with the next values again and again. `each` gets the number of the first with them.
    fn decode_into(&self, buffer: &mut [f64], mut each: impl FnMut(usize, &mut [f64])) {
        for first in (0..self.values.count).step_by(buffer.len()) {
            let length = buffer.len().min(self.values.count - first);
            self.values.decode_values(first, Precision::Close, &mut buffer[..length]);
            each(first, &mut buffer[..length]);
        }
    }

    /// Calls `each` with the lines that `entries` lie in, from `line` on, and with their runs, counted from the first
    /// of those entries. It leaves `line` where the next entries go on.
    #[inline(always)]
    fn split(&self, line: &mut usize, entries: Range<usize>, mut each: impl FnMut(usize, Range<usize>)) {
        let mut next = entries.start;
        while next < entries.end {
            let line_end = self.ends.get(*line);
            let stop = line_end.min(entries.end);
            each(*line, next - entries.start..stop - entries.start);
            (next, *line) = (stop, *line + usize::from(stop == line_end));
        }
    }
}

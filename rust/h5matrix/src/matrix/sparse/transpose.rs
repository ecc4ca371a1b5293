//! Turns CSR into CSC, or back.

use std::ops::Range;

use super::lines::{Lines, check_line_length};
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::parallel;
use crate::storage::memory::zeroed;

/// Fewer entries than this are not worth another thread.
const SMALLEST_PART: usize = 1 << 16;

impl<T: Element> Lines<T> {
    /// The transpose of these sorted lines, which are `length` cells long.
    ///
    /// Each thread makes a range of the new lines, and finds its part of every old one by binary search. So nothing
    /// is shared, and the new lines come out sorted.
    pub(crate) fn transposed(&self, length: u64, threads: usize) -> Result<Self> {
        check_line_length(self.count() as u64)?;
        let entries = self.values.len();
        let mut across =
            Self { pointers: zeroed(length + 1)?, indices: zeroed(entries as u64)?, values: zeroed(entries as u64)? };
        // Every part looks at every line, so there are only as many as short lines can pay for.
        let most_parts = (entries / SMALLEST_PART).min(entries / self.count().max(1) / 4);
        let parts = if most_parts > 1 { most_parts.min(parallel::thread_count(threads)) } else { 1 };
        let width = (length as usize).div_ceil(parts).max(1);
        let range_of = |part: usize, counts: &[usize]| (part * width) as u64..(part * width + counts.len()) as u64;

        // Until the end, `pointers[i + 1]` is the count of line `i`, and then the place of its next entry.
        parallel::each(across.pointers[1..].chunks_mut(width).enumerate().collect(), threads, |(part, counts)| {
            self.for_entries_within(&range_of(part, counts), |_, index, _| counts[index] += 1);
            Ok(())
        })?;
        let (mut indices, mut values, mut total) = (&mut across.indices[..], &mut across.values[..], 0);
        let parts = across.pointers[1..].chunks_mut(width).enumerate().map(|(part, next)| {
            let first = total;
            next.iter_mut().for_each(|count| total += std::mem::replace(count, total));
            let own = ..total - first;
            (
                part,
                first,
                next,
                indices.split_off_mut(own).unwrap_or_default(),
                values.split_off_mut(own).unwrap_or_default(),
            )
        });
        parallel::each(parts.collect(), threads, |(part, first, next, indices, values)| {
            self.for_entries_within(&range_of(part, next), |line, index, value| {
                (indices[next[index] - first], values[next[index] - first]) = (line as u32, value);
                next[index] += 1;
            });
            Ok(())
        })?;
        Ok(across)
    }

    /// Calls `visit` with the line, the index counted from the start of `range`, and the value.
    fn for_entries_within(&self, range: &Range<u64>, mut visit: impl FnMut(usize, usize, T)) {
        for line in 0..self.count() {
            let (indices, values) = self.line_within(line, range);
            indices
                .iter()
                .zip(values)
                .for_each(|(&index, &value)| visit(line, index as usize - range.start as usize, value));
        }
    }
}

//! Turns CSR into CSC, or back, in two steps that each stay within the processor's cache.
//!
//! A *bucket* is a run of neighbouring new lines. First the entries of each band of old lines are sorted by bucket,
//! which makes a *batch*. Then each bucket collects its entries from all batches, and sorts them by line. Both sorts
//! are stable, so the new lines come out sorted, whether the old ones were or not.

use std::ops::Range;
use std::sync::Mutex;

use super::bands::{BAND_ENTRIES, SMALL_BAND_ENTRIES, bytes_of};
use super::lines::Lines;
use super::sink::{Errand, spare_lines};
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::parallel::{self, lock};
use crate::storage::memory::{check_fits, reserve, resize, zeroed};

const BUCKET_ENTRIES: u64 = 32 << 10;
/// With more buckets than this, sorting a batch would write to too many places at once.
const MOST_BUCKETS: u64 = 256;
/// Each visit to a batch misses the processor's cache, so a bucket should find at least this many entries there.
const FEWEST_ENTRIES_TOGETHER: u64 = 256;
/// Even small batches are cut into this many buckets, so that a few buckets are only a small part of the whole.
const FEWEST_BUCKETS: u64 = 64;
const MOST_THREADS_IN_A_BAND: usize = 8;
const LARGEST_SHELF: u64 = 4 << 20;

/// Holds many batches, since the system provides large allocations several times faster than many small ones.
struct Shelf<T> {
    /// Each entry's new line, counted within its bucket.
    lines: Vec<u16>,
    indices: Vec<u32>,
    values: Vec<T>,
    used: usize,
    batches: Vec<Batch>,
}

struct Batch {
    /// Batches with earlier old lines have lower numbers.
    number: u64,
    /// Where each bucket's entries start on the shelf, and then their end.
    starts: Vec<usize>,
}

/// The first step of a transposition, in which any thread may add batches.
pub(super) struct Sorter<T> {
    /// The count of new lines.
    count: u64,
    /// A bucket has `1 << shift` lines, which 16 bits can number.
    shift: u32,
    shelf_entries: u64,
    /// The shelves that no thread is filling now.
    shelves: Mutex<Vec<Shelf<T>>>,
}

impl<T: Element> Sorter<T> {
    pub(super) const ENTRY_BYTES: u64 = (size_of::<u16>() + size_of::<u32>() + size_of::<T>()) as u64;

    /// For `count` new lines with about this many entries, which come in about this many batches.
    pub(super) fn new(count: u64, entries: u64, batches: u64) -> Result<Self> {
        check_fits(count, size_of::<usize>())?;
        let together = entries / batches.max(1) / FEWEST_ENTRIES_TOGETHER;
        let buckets = (entries / BUCKET_ENTRIES).min(together.max(FEWEST_BUCKETS)).clamp(1, MOST_BUCKETS);
        let shift = count.div_ceil(buckets).min(1 << u16::BITS).next_power_of_two().ilog2();
        Ok(Self { count, shift, shelf_entries: entries.min(LARGEST_SHELF), shelves: Mutex::default() })
    }

    fn bucket_count(&self) -> u64 {
        self.count.div_ceil(1 << self.shift)
    }

    fn shelf_with_room(&self, entries: usize) -> Result<Shelf<T>> {
        let mut shelves = lock(&self.shelves);
        if let Some(found) = shelves.iter().rposition(|shelf| shelf.used + entries <= shelf.values.len()) {
            return Ok(shelves.swap_remove(found));
        }
        drop(shelves);
        let room = self.shelf_entries.max(entries as u64);
        Ok(Shelf { lines: zeroed(room)?, indices: zeroed(room)?, values: zeroed(room)?, used: 0, batches: Vec::new() })
    }

    /// Adds the batch with this `number`, from each entry's new line, new index and value.
    pub(super) fn add(
        &self,
        number: u64,
        lines: &[impl Copy + Into<u64>],
        indices: &[u32],
        values: &[T],
    ) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        let (mut shelf, mut starts) = (self.shelf_with_room(values.len())?, zeroed(self.bucket_count() + 1)?);
        starts[0] = shelf.used;
        let (next, shift) = (&mut starts[1..], self.shift);
        lines.iter().for_each(|&line| next[(line.into() >> shift) as usize] += 1);
        shelf.used = counts_to_starts(next, shelf.used);
        let sorted =
            (&mut shelf.lines[..shelf.used], &mut shelf.indices[..shelf.used], &mut shelf.values[..shelf.used]);
        for ((&line, &index), &value) in lines.iter().zip(indices).zip(values) {
            let next = &mut next[(line.into() >> shift) as usize];
            let at = std::mem::replace(next, *next + 1);
            (sorted.0[at], sorted.1[at], sorted.2[at]) = ((line.into() & !(u64::MAX << shift)) as u16, index, value);
        }
        shelf.batches.push(Batch { number, starts });
        lock(&self.shelves).push(shelf);
        Ok(())
    }

    /// Adds old lines, whose numbers start at `first` and fit 32 bits.
    pub(super) fn add_band(&self, first: u64, band: &Lines<T>, threads: usize) -> Result<()> {
        let parts = if threads == 1 { std::iter::once(0..band.count()).collect() } else { band.parts() };
        let add = |lines: Range<usize>| {
            let (entries, first) = (band.pointers[lines.start]..band.pointers[lines.end], first + lines.start as u64);
            // Each entry's line follows from the count of the lines that have ended before it.
            let mut numbers = zeroed::<u32>(entries.len() as u64 + 1)?;
            band.pointers[lines.start + 1..=lines.end].iter().for_each(|end| numbers[end - entries.start] += 1);
            let mut line = first as u32;
            for number in &mut numbers {
                line += *number;
                *number = line;
            }
            self.add(first, &band.indices[entries.clone()], &numbers, &band.values[entries])
        };
        parallel::each(parts, threads, add).map(drop)
    }

    pub(super) fn into_buckets(self) -> Result<Buckets<T>> {
        let (mut shelves, mut batches) = (std::mem::take(&mut *lock(&self.shelves)), Vec::new());
        let mut starts = zeroed::<usize>(self.bucket_count() + 1)?;
        for (number, shelf) in shelves.iter_mut().enumerate() {
            reserve(&mut batches, shelf.batches.len() as u64)?;
            for batch in shelf.batches.drain(..) {
                starts.iter_mut().zip(&batch.starts).for_each(|(total, start)| *total += start - batch.starts[0]);
                batches.push((number, batch));
            }
        }
        batches.sort_unstable_by_key(|(_, batch)| batch.number);
        Ok(Buckets { count: self.count, shift: self.shift, shelves, batches, starts })
    }
}

impl<T: Element> Lines<T> {
    /// The transpose of these lines, which are `length` cells long, on this thread alone.
    pub(crate) fn transposed(&self, length: u64) -> Result<Self> {
        let sorter = Sorter::new(length, self.values.len() as u64, 1)?;
        sorter.add_band(0, self, 1)?;
        sorter.into_buckets()?.into_lines(1)
    }
}

/// Transposes lines that come in bands, and holds their entries only once.
pub(crate) struct Transposition<T> {
    /// The count of old lines, and their length.
    shape: [u64; 2],
    added: u64,
    threads: usize,
    /// Made for the first band that has entries, by which it judges the whole.
    sorter: Option<Sorter<T>>,
}

impl<T: Element> Transposition<T> {
    /// The count of old lines must fit 32 bits.
    pub(crate) fn new(shape: [u64; 2], threads: usize) -> Self {
        Self { shape, added: 0, threads, sorter: None }
    }

    pub(crate) fn add(&mut self, band: &Lines<T>) -> Result<()> {
        let (first, count, entries) = (self.added, band.count() as u64, band.values.len() as u64);
        self.added += count;
        if entries == 0 {
            return Ok(());
        }
        let bands = self.shape[0].saturating_sub(first).div_ceil(count);
        let sorter = match &mut self.sorter {
            Some(sorter) => sorter,
            none => none.insert(Sorter::new(self.shape[1], entries.saturating_mul(bands), bands)?),
        };
        sorter.add_band(first, band, self.threads)
    }

    /// Gives the new lines to `take` in order, in bands.
    pub(crate) fn finish(self, take: &mut dyn FnMut(&Lines<T>) -> Result<()>) -> Result<()> {
        match self.sorter {
            Some(sorter) => sorter.into_buckets()?.in_bands(self.threads, &|| Ok(None), &mut |band| take(&band)),
            None => take(&Lines::zeroed(self.shape[1], 0)?),
        }
    }
}

/// Replaces each count by `first` plus the counts before it, and gives that sum for all.
fn counts_to_starts(counts: &mut [usize], first: usize) -> usize {
    counts.iter_mut().fold(first, |total, count| total + std::mem::replace(count, total))
}

/// A transposition after its first step.
pub(super) struct Buckets<T> {
    count: u64,
    shift: u32,
    shelves: Vec<Shelf<T>>,
    /// In order, each with the number of its shelf.
    batches: Vec<(usize, Batch)>,
    /// The count of entries before each bucket, and then of all.
    starts: Vec<usize>,
}

impl<T: Element> Buckets<T> {
    pub(super) fn entries(&self) -> u64 {
        self.starts[self.starts.len() - 1] as u64
    }

    fn first_line(&self, bucket: usize) -> u64 {
        self.count.min((bucket as u64) << self.shift)
    }

    /// The count of entries and lines.
    fn size_of(&self, buckets: Range<usize>) -> u64 {
        let before = |bucket| self.starts[bucket] as u64 + self.first_line(bucket);
        before(buckets.end) - before(buckets.start)
    }

    /// The fewest buckets from `first` on that make a small band, or all that there are.
    fn band_from(&self, first: usize) -> Range<usize> {
        let last = self.starts.len() - 1;
        first..(first + 1..last).find(|&end| self.size_of(first..end) >= SMALL_BAND_ENTRIES).unwrap_or(last)
    }

    /// Sets `band` to new lines that include `line`, enough to be worth the threads. Gives the number of the first.
    pub(super) fn band_around(&self, line: u64, band: &mut Lines<T>, threads: usize) -> Result<u64> {
        let (first, threads) =
            ((line >> self.shift) as usize, parallel::thread_count(threads).min(MOST_THREADS_IN_A_BAND));
        let end = (0..threads).fold(first, |end, _| self.band_from(end).end);
        self.finish(first..end, band, threads).map(|()| self.first_line(first))
    }

    /// Gives the new lines to `take` in order, on the calling thread.
    pub(super) fn in_bands(
        &self,
        threads: usize,
        errand: &Errand<'_, T>,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        let band_from = |first| Some(self.band_from(first)).filter(|buckets| !buckets.is_empty());
        let tasks = std::iter::successors(band_from(0), |before| band_from(before.end)).map(|buckets| {
            (bytes_of::<T>(self.size_of(buckets.clone())), move || {
                let mut band = spare_lines(errand)?;
                self.finish(buckets, &mut band, 1).map(|()| band)
            })
        });
        parallel::in_order(threads, bytes_of::<T>(BAND_ENTRIES), tasks, take)
    }

    pub(super) fn into_lines(self, threads: usize) -> Result<Lines<T>> {
        let mut lines = Lines::empty();
        self.finish(0..self.starts.len() - 1, &mut lines, threads).map(|()| lines)
    }

    /// Replaces the content of `lines` by the lines of these buckets.
    fn finish(&self, buckets: Range<usize>, lines: &mut Lines<T>, threads: usize) -> Result<()> {
        let (first, end) = (self.starts[buckets.start], self.starts[buckets.end]);
        if !resize(&mut lines.pointers, self.first_line(buckets.end) - self.first_line(buckets.start) + 1)? {
            lines.pointers.fill(0);
        }
        resize(&mut lines.indices, (end - first) as u64).and(resize(&mut lines.values, (end - first) as u64))?;
        let (mut indices, mut values) = (&mut lines.indices[..], &mut lines.values[..]);
        let parts = buckets.zip(lines.pointers[1..].chunks_mut(1 << self.shift)).map(|(bucket, ends)| {
            let own = ..self.starts[bucket + 1] - self.starts[bucket];
            (
                bucket,
                ends,
                indices.split_off_mut(own).unwrap_or_default(),
                values.split_off_mut(own).unwrap_or_default(),
            )
        });
        let sort = |(bucket, next, indices, values): (usize, &mut [usize], &mut [u32], &mut [T])| {
            let parts = self.batches.iter().map(|(shelf, batch)| {
                let (shelf, own) = (&self.shelves[*shelf], batch.starts[bucket]..batch.starts[bucket + 1]);
                (&shelf.lines[own.clone()], &shelf.indices[own.clone()], &shelf.values[own])
            });
            parts.clone().for_each(|part| part.0.iter().for_each(|&line| next[usize::from(line)] += 1));
            counts_to_starts(next, 0);
            for part in parts {
                for ((&line, &index), &value) in part.0.iter().zip(part.1).zip(part.2) {
                    let next = &mut next[usize::from(line)];
                    let at = std::mem::replace(next, *next + 1);
                    (indices[at], values[at]) = (index, value);
                }
            }
            next.iter_mut().for_each(|end| *end += self.starts[bucket] - first);
            Ok(())
        };
        parallel::each(parts.collect(), threads, sort).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_give_the_transpose_of_the_whole() {
        const LENGTH: u32 = 3000;
        // The first bands are empty or nearly so, and the result has several bands too.
        let band = |step: u32| {
            let mut band = Lines::empty();
            for line in 0..50 {
                band.indices.extend((line..LENGTH).step_by(step as usize).skip(1));
                band.pointers.push(band.indices.len());
            }
            band.values.extend((0..band.indices.len() as u32).map(|entry| entry + step));
            band
        };
        for (steps, threads) in [(&[LENGTH][..], 1), (&[LENGTH, 2000, 1, LENGTH, 2], 1), (&[1, 3, 1], 2)] {
            let mut transposition = Transposition::new([50 * steps.len() as u64, LENGTH.into()], threads);
            let (mut whole, mut result) = (Lines::empty(), Lines::empty());
            for band in steps.iter().map(|&step| band(step)) {
                transposition.add(&band).and_then(|()| whole.append(band)).unwrap();
            }
            transposition.finish(&mut |band| result.append(band.clone())).unwrap();
            assert!(result == whole.transposed(LENGTH.into()).unwrap(), "{steps:?}");
        }
    }
}

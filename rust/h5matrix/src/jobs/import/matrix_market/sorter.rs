//! Puts entries that come in any order into rows, in bounded memory.
//!
//! Entries come in *runs* that are sorted by row. Samples of each run tell where to cut all of them into *bands* of
//! about equal size, and threads then gather a band each. When the runs in memory grow too large, they are merged in
//! this way into one run in a temporary file. Entries of one cell stay in the order of the input throughout.

use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::number::Number;
use crate::error::{Result, error};
use crate::jobs::import::spool::{Spool, in_spool};
use crate::matrix::sparse::Lines;
use crate::pipeline::parallel::{in_order, thread_count};
use crate::storage::memory::{reserve, zeroed};
use crate::storage::read_exact_at;

/// The entries that stay in memory, which take 64 MiB.
const HELD_ENTRIES: usize = 4 << 20;
/// The entries in the bands of all threads together.
const ENTRIES_IN_FLIGHT: usize = 1 << 20;
const BAND_ENTRIES: Range<usize> = 32 << 10..256 << 10;
/// Each row of a band takes a pointer, whether it has entries or not.
const MOST_BAND_ROWS: u64 = 256 << 10;
/// The entries from one sample to the next, which take 4 KiB.
const PAGE: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Entry {
    pub row: u32,
    pub col: u32,
    /// The bits of a [`Number`].
    pub value: u64,
}

// SAFETY: its fields are integers, for which zeros are valid.
unsafe impl Zeroable for Entry {}
// SAFETY: its fields are integers, and `repr(C)` leaves no padding between or after them.
unsafe impl Pod for Entry {}

pub(super) struct Run {
    /// The row of the first entry of each page.
    samples: Vec<u32>,
    length: usize,
    place: Place,
}

enum Place {
    Memory(Vec<Entry>),
    /// From this byte on.
    File(u64),
}

impl Run {
    pub(super) fn of(mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| entry.row);
        entries.shrink_to_fit();
        let samples = entries.iter().step_by(PAGE).map(|entry| entry.row).collect();
        Self { samples, length: entries.len(), place: Place::Memory(entries) }
    }

    /// Appends its entries in these rows to `band`.
    fn gather(&self, rows: &Range<u64>, spool: Option<&Spool>, band: &mut Vec<Entry>) -> Result<()> {
        let pages_before = |row: u64| self.samples.partition_point(|&sample| u64::from(sample) < row);
        let near = pages_before(rows.start).saturating_sub(1) * PAGE..self.length.min(pages_before(rows.end) * PAGE);
        let mut read = Vec::new();
        let entries = match (&self.place, spool) {
            (Place::Memory(entries), _) => &entries[near],
            (Place::File(start), Some(spool)) if !near.is_empty() => {
                read = zeroed(near.len() as u64)?;
                let offset = start + (near.start * size_of::<Entry>()) as u64;
                read_exact_at(&spool.file, offset, bytemuck::cast_slice_mut(&mut read)).map_err(in_spool)?;
                &read
            }
            (Place::File(_), _) => &read,
        };
        let before = |row: u64| entries.partition_point(|entry| u64::from(entry.row) < row);
        let own = &entries[before(rows.start)..before(rows.end)];
        reserve(band, own.len() as u64).map(|()| band.extend_from_slice(own))
    }
}

pub(super) struct Sorter<'a> {
    shape: [u64; 2],
    threads: usize,
    out: &'a Path,
    spool: Option<Spool>,
    /// The runs in the file come before those in memory.
    runs: Vec<Run>,
    stored_runs: usize,
    held: usize,
    most_held: usize,
    band_entries: usize,
}

impl<'a> Sorter<'a> {
    /// A temporary file goes beside `out`.
    pub(super) fn new(shape: [u64; 2], threads: usize, out: &'a Path) -> Self {
        let band_entries = (ENTRIES_IN_FLIGHT / thread_count(threads)).clamp(BAND_ENTRIES.start, BAND_ENTRIES.end);
        let (spool, runs, most_held) = (None, Vec::new(), HELD_ENTRIES);
        Self { shape, threads, out, spool, runs, stored_runs: 0, held: 0, most_held, band_entries }
    }

    pub(super) fn add(&mut self, run: Run) -> Result<()> {
        if self.held + run.length > self.most_held {
            self.spill()?;
        }
        self.held += run.length;
        self.runs.extend((run.length > 0).then_some(run));
        Ok(())
    }

    /// Merges the runs in memory into one in the file.
    fn spill(&mut self) -> Result<()> {
        let mut spool = self.spool.take().map_or_else(|| Spool::beside(self.out), Ok)?;
        let held = self.runs.split_off(self.stored_runs);
        let mut merged = Run { samples: Vec::new(), length: 0, place: Place::File(spool.length) };
        let sort = |_, mut band: Vec<Entry>| {
            band.sort_by_key(|entry| entry.row);
            Ok(band)
        };
        self.in_bands(&held, u64::MAX, sort, |band| {
            let to_next_page = merged.length.next_multiple_of(PAGE) - merged.length;
            merged.samples.extend(band.iter().skip(to_next_page).step_by(PAGE).map(|entry| entry.row));
            merged.length += band.len();
            spool.append(bytemuck::cast_slice(&band))
        })?;
        self.runs.push(merged);
        (self.spool, self.stored_runs, self.held) = (Some(spool), self.runs.len(), 0);
        Ok(())
    }

    /// Gives all rows to `take`, in order. Entries of one cell are added up, and zeros stay.
    pub(super) fn finish<T: Number>(self, take: impl FnMut(Lines<T>) -> Result<()>) -> Result<()> {
        let cols = self.shape[1];
        self.in_bands(&self.runs, MOST_BAND_ROWS, |rows, band| lines_of(rows, cols, band), take)
    }

    /// `work` gets the rows of each band and its entries, run after run.
    fn in_bands<R: Send>(
        &self,
        runs: &[Run],
        most_rows: u64,
        work: impl Fn(Range<u64>, Vec<Entry>) -> Result<R> + Sync,
        take: impl FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let mut samples = Vec::new();
        reserve(&mut samples, runs.iter().map(|run| run.samples.len() as u64).sum())?;
        runs.iter().for_each(|run| samples.extend(&run.samples));
        samples.sort_unstable();
        let (mut start, work, spool) = (0, &work, self.spool.as_ref());
        let bands = std::iter::from_fn(|| {
            let first = samples.partition_point(|&sample: &u32| u64::from(sample) < start);
            let full = samples.get(first + self.band_entries.div_ceil(PAGE)).map_or(u64::MAX, |&row| row.into());
            let end = full.clamp(start + 1, start.saturating_add(most_rows)).min(self.shape[0]);
            let pages = samples[first..].partition_point(|&sample| u64::from(sample) < end);
            (start < end).then(|| (std::mem::replace(&mut start, end)..end, pages.max(1) * PAGE))
        });
        let tasks = bands.map(|(rows, about)| {
            let task = move || {
                let mut band = Vec::new();
                reserve(&mut band, (about + about / 4) as u64)?;
                runs.iter().try_for_each(|run| run.gather(&rows, spool, &mut band))?;
                work(rows, band)
            };
            (about.max(self.band_entries) as u64, task)
        });
        in_order(self.threads, self.band_entries as u64, tasks, take)
    }
}

fn lines_of<T: Number>(rows: Range<u64>, cols: u64, band: Vec<Entry>) -> Result<Lines<T>> {
    let line = |entry: &Entry| (u64::from(entry.row) - rows.start) as usize;
    let mut lines = Lines::<T>::zeroed(rows.end - rows.start, band.len() as u64)?;
    // The pointer after each line goes from the line's start to its end as the line is filled.
    let ends = &mut lines.pointers[1..];
    band.iter().for_each(|entry| ends[line(entry)] += 1);
    ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
    for entry in band {
        let end = &mut ends[line(&entry)];
        (lines.indices[*end], lines.values[*end]) = (entry.col, bytemuck::cast(entry.value));
        *end += 1;
    }
    lines.normalise(cols, true, 1, |_| error!(OutOfRange, "a column is outside the shape"))?;
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn entries_come_in_rows_and_add_up_in_order_from_memory_and_from_the_file() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let out = folder.path().join("out.h5");
        // A third of the entries crowd into one row, and the rows of the others are far apart.
        let entry = |number: u32| Entry {
            row: if number.is_multiple_of(3) { 7 } else { number * 7919 % 601 * 1000 },
            col: number * 31 % 50,
            value: (f64::from(number % 97) / 7.0).to_bits(),
        };
        let mut expected = BTreeMap::new();
        for Entry { row, col, value } in (0..20_000).map(entry) {
            *expected.entry((u64::from(row), col)).or_insert(0.0) += f64::from_bits(value);
        }
        for (most_held, stored_runs) in [(HELD_ENTRIES, 0), (5000, 3), (1000, 19)] {
            let mut sorter = Sorter { most_held, band_entries: 1000, ..Sorter::new([900_000, 50], 3, &out) };
            (0..20).try_for_each(|run| sorter.add(Run::of((run * 1000..run * 1000 + 1000).map(entry).collect())))?;
            assert_eq!(sorter.stored_runs, stored_runs);
            let (mut rows, mut found) = (0, Vec::new());
            sorter.finish(|lines: Lines<f64>| {
                for (indices, values) in (0..lines.count()).map(|line| lines.line(line)) {
                    found.extend(indices.iter().zip(values).map(|(&col, &value)| ((rows, col), value)));
                    rows += 1;
                }
                Ok(())
            })?;
            assert_eq!((rows, found), (900_000, Vec::from_iter(expected.clone())));
        }
        assert_eq!(folder.path().read_dir()?.count(), 0);
        Ok(())
    }
}

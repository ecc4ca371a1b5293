//! Puts rows that were read in the order of their file into the order in which they were picked.
//!
//! Reading shuffled rows a band at a time would decode most chunks once for each band. So a copy reads them in one pass,
//! and this is an external merge sort: rows are collected in *runs*, and each run goes to a temporary file in the order of
//! the result. The runs are then read side by side, each from start to end.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::path::Path;

use super::Picks;
use crate::error::{Error, Result};
use crate::storage::memory::{Scratch, reserve, zeroed};
use crate::storage::{read_exact_at, temporary_file};

/// The memory for one run, and later for the buffers of all runs together.
const RUN_BYTES: usize = 16 << 20;
/// A buffer of this size stays in the processor's cache.
const BUFFER_BYTES: usize = 256 << 10;

/// Takes rows of any length, by ascending index.
pub(crate) struct Reorder<'a> {
    folder: &'a Path,
    run_bytes: usize,
    /// The positions in the result of the rows that are still to come.
    positions: std::vec::IntoIter<u64>,
    /// For each position, the run that has its row.
    run_of: Vec<u32>,
    /// The current run: its bytes, and each row's position and place among them.
    bytes: Vec<u8>,
    rows: Vec<(u64, Range<usize>)>,
    /// The earlier runs, and where each lies in the file.
    file: Option<File>,
    runs: Vec<Range<u64>>,
}

impl<'a> Reorder<'a> {
    /// Also gives the picks in ascending order, in which their rows must be pushed. A temporary file goes to `folder`.
    pub(crate) fn new(picks: &Picks, folder: &'a Path) -> Result<(Self, Picks)> {
        let mut pairs = Vec::new();
        reserve(&mut pairs, picks.len())?;
        pairs.extend(picks.indices().zip(0u64..));
        pairs.sort_unstable();
        let (mut indices, mut positions) = (zeroed(picks.len())?, zeroed(picks.len())?);
        for (rank, pair) in pairs.into_iter().enumerate() {
            (indices[rank], positions[rank]) = pair;
        }
        let (positions, run_of, bytes, rows) = (positions.into_iter(), zeroed(picks.len())?, Vec::new(), Vec::new());
        let reorder =
            Self { folder, run_bytes: RUN_BYTES, positions, run_of, bytes, rows, file: None, runs: Vec::new() };
        Ok((reorder, Picks::of_indices(indices)))
    }

    /// Adds the next row, which consists of these parts.
    pub(crate) fn push(&mut self, parts: &[&[u8]]) -> Result<()> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        if !self.rows.is_empty() && self.bytes.len() + size_of_val(&self.rows[..]) + length > self.run_bytes {
            self.spill().map_err(in_temporary_file)?;
        }
        let (start, position) = (self.bytes.len(), self.positions.next().expect("there is a pick for each row"));
        reserve(&mut self.bytes, length as u64).and_then(|()| reserve(&mut self.rows, 1))?;
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.rows.push((position, start..start + length));
        self.run_of[position as usize] = self.runs.len() as u32;
        Ok(())
    }

    /// Moves the current run to the file, with each row after its length.
    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(temporary_file(self.folder)?),
        };
        let start = self.runs.last().map_or(0, |run| run.end);
        self.runs.push(start..start + (self.bytes.len() + self.rows.len() * size_of::<usize>()) as u64);
        self.rows.sort_unstable_by_key(|row| row.0);
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
        for (_, place) in self.rows.drain(..) {
            out.write_all(&place.len().to_ne_bytes())?;
            out.write_all(&self.bytes[place])?;
        }
        self.bytes.clear();
        out.flush()
    }

    /// Gives all rows to `take` in the order of the picks. Each is aligned for any type of element.
    pub(crate) fn finish(mut self, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if self.file.is_some() {
            self.spill().map_err(in_temporary_file)?;
        }
        let mut scratch = Scratch::default();
        let Some(file) = self.file else {
            self.rows.sort_unstable_by_key(|row| row.0);
            return self.rows.into_iter().try_for_each(|(_, place)| {
                let row = scratch.take(place.len())?;
                row.copy_from_slice(&self.bytes[place]);
                take(row)
            });
        };
        drop((self.bytes, self.rows, self.positions));
        let capacity = BUFFER_BYTES.min(self.run_bytes / self.runs.len());
        let open = |unread| BufReader::with_capacity(capacity, StoredRun { file: &file, unread });
        let mut runs = Vec::from_iter(self.runs.into_iter().map(open));
        for run in self.run_of {
            let (run, mut length) = (&mut runs[run as usize], [0; size_of::<usize>()]);
            run.read_exact(&mut length).map_err(in_temporary_file)?;
            let row = scratch.take(usize::from_ne_bytes(length))?;
            run.read_exact(row).map_err(in_temporary_file)?;
            take(row)?;
        }
        Ok(())
    }
}

fn in_temporary_file(error: io::Error) -> Error {
    Error::from(error).within("the temporary file for shuffled rows")
}

struct StoredRun<'a> {
    file: &'a File,
    unread: Range<u64>,
}

impl Read for StoredRun<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.unread.end - self.unread.start).min(buffer.len() as u64) as usize;
        read_exact_at(self.file, self.unread.start, &mut buffer[..length])?;
        self.unread.start += length as u64;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_in_the_order_of_the_picks_from_any_number_of_runs() -> Result<()> {
        let row = |index: u64| vec![index as u8; (index * index % 301) as usize];
        let picks = Picks::of_indices(Vec::from_iter((0..500).map(|position| position * 37 % 211)));
        let folder = tempfile::tempdir()?;
        for (run_bytes, runs) in [(RUN_BYTES, 0..1), (20_000, 3..6), (1, 499..500)] {
            let (mut reorder, sorted) = Reorder::new(&picks, folder.path())?;
            reorder.run_bytes = run_bytes;
            assert!(sorted.is_ascending());
            sorted.indices().try_for_each(|index| reorder.push(&[&row(index), &[7]]))?;
            assert!(runs.contains(&reorder.runs.len()), "{} runs", reorder.runs.len());
            let mut found = Vec::new();
            reorder.finish(&mut |row| reserve(&mut found, 1).map(|()| found.push(row.to_vec())))?;
            assert_eq!(found, Vec::from_iter(picks.indices().map(|index| [row(index), vec![7]].concat())));
        }
        assert_eq!(folder.path().read_dir()?.count(), 0);
        Ok(())
    }
}

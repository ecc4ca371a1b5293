//! Reads stored lines in bands.
//!
//! Where it can, each thread takes small bands of its own through every step, while they are in the processor's cache.
//! Otherwise the bands are large and follow each other, and the threads share each step. From a slow source, the
//! indices and the values of the next bands are requested together meanwhile.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Mutex;

use super::lines::{Lines, check_line_length};
use super::picker::{Hits, Picker};
use super::pointers::Edge;
use super::stored::SparseStore;
use crate::element::Element;
use crate::error::{Error, Result, error};
use crate::matrix::Matrix;
use crate::object::{Dataset, Lookahead};
use crate::pipeline::parallel::{self, lock};
use crate::pipeline::{Order, Picks, ReadOptions, Watched};
use crate::storage::memory::{HUGE_PAGE, spare_room};

/// The size of a band that threads share, and of the small ones that are held at once. A line counts as an entry.
pub(super) const BAND_ENTRIES: u64 = 2 << 20;
/// The size of a band for one thread. Near the end they shrink, so that the threads finish together.
pub(super) const SMALL_BAND_ENTRIES: u64 = 128 << 10;
const SMALLEST_BAND_ENTRIES: u64 = 16 << 10;
/// Threads that each held several larger chunks would take too much memory.
pub(super) const LARGEST_CHUNK_ENTRIES: u64 = 256 << 10;
/// Enough that little is lost if both neighbours decode one of them again.
const CHUNKS_IN_A_COPIED_BAND: u64 = 10;
/// If at most one entry in this many is picked, it is faster to read only their values.
pub(super) const RARELY_PICKED: usize = 2048;
/// The allocator reuses memory of up to 32 MiB, and would clear it on one thread. More comes cleared from the system.
const CLEARED_BYTES: Range<u64> = 4 << 20..32 << 20;

/// About the memory of a band of this size.
pub(super) fn bytes_of<T>(size: u64) -> u64 {
    size.saturating_mul(size_of::<(u32, T)>() as u64)
}

/// The bands of one read.
pub(super) struct Bands<'a> {
    store: &'a SparseStore,
    lines: &'a Picks,
    picker: Option<Picker>,
    /// The cells in a line of the result.
    length: u64,
    /// Where each band starts, and then the end.
    edges: Vec<Edge>,
    /// Whether each band is for one thread.
    pub are_small: bool,
    /// Whether picked cells must be in order within each line. A transposition does not need that.
    pub sorts_picked: bool,
    /// Whether stored zeros stay, as they do in a subset of an AnnData.
    pub keeps_zeros: bool,
    pub options: &'a ReadOptions,
    lookahead: Mutex<Lookahead>,
}

/// One thread's buffers.
pub(in crate::matrix) struct Buffers<T> {
    all: Lines<T>,
    hits: Hits,
    picked: Lines<T>,
}

impl<T: Element> Default for Buffers<T> {
    fn default() -> Self {
        Self { all: Lines::empty(), hits: Hits::default(), picked: Lines::empty() }
    }
}

impl<T: Element> Buffers<T> {
    /// Reads all rows of sparse storage as one band. Reads that follow each other allocate only once, if none has more
    /// than `most_entries`. The allocator would keep much of what they freed.
    pub(in crate::matrix) fn read_rows(&mut self, matrix: &Matrix, most_entries: u64) -> Result<()> {
        let Some(store) = matrix.store.as_sparse().filter(|_| !matrix.lies_across()) else {
            self.all = Lines::empty();
            return matrix.read_lines(Order::Rows).map(|lines| self.all = lines);
        };
        if self.all.values.capacity() == 0 {
            self.all = Lines::zeroed(0, most_entries)?;
        }
        Bands::one(store, matrix.store_picks(), &matrix.options)?.read(0, self).map(drop)
    }

    /// The result of [`Buffers::read_rows`], for a matrix that has rows.
    pub(in crate::matrix) fn rows(&self) -> &Lines<T> {
        if self.picked.count() > 0 { &self.picked } else { &self.all }
    }
}

/// What becomes of a band, on any thread. It gets the band's first line, and the threads that it may use.
pub(super) type Finish<'a, T, R> = dyn Fn(u64, &mut Lines<T>, usize) -> Result<R> + Sync + 'a;

impl<'a> Bands<'a> {
    /// The picks are in the order of the store's axes.
    pub(super) fn new(store: &'a SparseStore, picks: [&'a Picks; 2], options: &'a ReadOptions) -> Result<Self> {
        let mut bands = Self::one(store, picks, options)?;
        let (total, chunk) = (bands.end().size(), store.entries_per_chunk());
        // Lines out of order would have each band decode the same chunks again.
        if total <= 4 * SMALLEST_BAND_ENTRIES || !bands.lines.is_ascending() {
            return Ok(bands);
        }
        // Neighbouring bands share a chunk through the cache, and would wait for each other if that were all they had.
        let (threads, smallest) =
            (parallel::thread_count(options.threads) as u64, SMALLEST_BAND_ENTRIES.max(2 * chunk.min(BAND_ENTRIES)));
        bands.are_small =
            store.allows_any_thread() && chunk <= LARGEST_CHUNK_ENTRIES && total / threads >= 4 * smallest;
        let size = |done: u64| match bands.are_small {
            true => ((total - done) / threads / 4).min(SMALL_BAND_ENTRIES).max(smallest),
            false => BAND_ENTRIES,
        };
        bands.edges = store.pointers.cut(bands.lines, options.threads, size)?;
        Ok(bands)
    }

    /// For a pass without the chunk cache, in which neighbouring bands each decode the chunk that they share. Lines out
    /// of order are cut into bands too.
    pub(super) fn for_copying(store: &'a SparseStore, picks: [&'a Picks; 2], options: &'a ReadOptions) -> Result<Self> {
        let mut bands = Self::one(store, picks, options)?;
        let small = SMALL_BAND_ENTRIES.max(store.entries_per_chunk().saturating_mul(CHUNKS_IN_A_COPIED_BAND));
        bands.are_small = store.allows_any_thread() && small <= BAND_ENTRIES / 4;
        let size = if bands.are_small { small } else { BAND_ENTRIES };
        store.pointers.cut(bands.lines, options.threads, |_| size).map(|edges| Self { edges, ..bands })
    }

    /// All the lines as one band.
    pub(super) fn one(store: &'a SparseStore, picks: [&'a Picks; 2], options: &'a ReadOptions) -> Result<Self> {
        let (lines, cells) = (picks[store.major_axis], picks[1 - store.major_axis]);
        check_line_length(cells.len())?;
        let picker = (!store.takes_whole_lines(picks)).then(|| Picker::new(cells)).transpose()?;
        let _watched = store.is_slow().then(|| Watched::new(options, store.stored_entries().max(1)));
        let end = Edge { lines: lines.len(), entries: store.pointers.count_entries(lines, options.threads)? };
        let edges = if end.lines > 0 { vec![Edge::default(), end] } else { vec![end] };
        Ok(Self {
            store,
            lines,
            picker,
            length: cells.len(),
            edges,
            are_small: false,
            sorts_picked: true,
            keeps_zeros: false,
            options,
            lookahead: Mutex::default(),
        })
    }

    pub(super) fn count(&self) -> u64 {
        self.edges.len() as u64 - 1
    }

    pub(super) fn first_line(&self, band: u64) -> u64 {
        self.edges[band as usize].lines
    }

    fn end(&self) -> Edge {
        self.edges[self.edges.len() - 1]
    }

    /// The count of stored entries in the lines, zeros and repeats included.
    pub(super) fn stored_entries(&self) -> u64 {
        self.end().entries
    }

    /// Reports the progress once `bands` are done.
    pub(super) fn report(&self, bands: u64) -> Result<()> {
        self.options.report(self.edges[bands as usize].entries, self.stored_entries())
    }

    /// Reads each band and finishes it. Gives the results to `take` in order, on the calling thread.
    pub(super) fn in_order<T: Element, R: Send>(
        &self,
        finish: &Finish<'_, T, R>,
        take: &mut dyn FnMut(R) -> Result<()>,
    ) -> Result<()> {
        let (idle, threads) = (Mutex::new(Vec::new()), self.options.threads);
        let work = &|band: u64| {
            let mut buffers: Buffers<T> = lock(&idle).pop().unwrap_or_default();
            let lines = self.read(band, &mut buffers)?;
            let result = finish(self.first_line(band), lines, if self.are_small { 1 } else { threads });
            lock(&idle).push(buffers);
            result
        };
        self.report(0)?;
        let mut done = 0;
        let mut take = |result| {
            done += 1;
            take(result).and_then(|()| self.report(done))
        };
        if self.are_small {
            let size = |band: usize| self.edges[band + 1].size() - self.edges[band].size();
            let tasks = (0..self.count()).map(|band| (bytes_of::<T>(size(band as usize)), move || work(band)));
            parallel::in_order(threads, bytes_of::<T>(BAND_ENTRIES), tasks, take)
        } else {
            (0..self.count()).try_for_each(|band| take(work(band)?))
        }
    }

    /// As [`Pointers::entries_of`](super::pointers::Pointers::entries_of), for the lines of a band.
    fn entries_of(&self, band: u64, threads: usize, pointers: &mut Vec<usize>) -> Result<Picks> {
        self.store.pointers.entries_of(&self.lines_of(band), threads, pointers)
    }

    fn lines_of(&self, band: u64) -> Cow<'_, Picks> {
        match self.count() {
            1 => Cow::Borrowed(self.lines),
            _ => Cow::Owned(self.lines.slice(self.first_line(band)..self.first_line(band + 1))),
        }
    }

    /// Gives lines without repeats, or zeros that are not kept. Unless the bands are small, only the calling thread may ask.
    pub(super) fn read<'b, T: Element>(&self, band: u64, buffers: &'b mut Buffers<T>) -> Result<&'b mut Lines<T>> {
        let (Buffers { all, hits, picked }, store) = (buffers, self.store);
        let (start, end) = (self.edges[band as usize], self.edges[band as usize + 1]);
        let options = match self.are_small {
            true => self.options.for_one_thread(),
            false => self.options.for_step(start.entries, end.entries - start.entries, self.stored_entries()),
        };
        let positions = self.entries_of(band, options.threads, &mut all.pointers)?;
        if store.is_slow() {
            lock(&self.lookahead).advance(band..self.count(), &options, |next| match next == band {
                true => Ok(store.upcoming_entries(&positions, self.length)),
                false => Ok(store.upcoming_entries(&self.entries_of(next, 1, &mut Vec::new())?, self.length)),
            })?;
        }
        let Some((indices, values)) = &store.entries else { return Ok(all) };
        let ([first_half, second_half], threads) = ([0, 1].map(|half| options.for_step(half, 1, 2)), options.threads);
        if self.picker.is_none() {
            prepare(&mut all.indices, positions.len(), threads)?;
            prepare(&mut all.values, positions.len(), threads)?;
        }
        indices.whole_numbers_into(&positions, &mut all.indices, &first_half)?;
        if let Some(triangle) = &store.triangle
            && let Some((row, entry)) = triangle.survey(&self.lines_of(band), all)?
        {
            return Err(below_diagonal(indices, &positions, row, entry));
        }
        let outside = |entry| self.outside(indices, &positions, entry);
        let Some(picker) = &self.picker else {
            store.values_into(&positions, &mut all.values, &second_half)?;
            all.add_large_integers(values, || Ok(positions.clone()), &options.rounding)?;
            return all.normalise(store.line_length(), self.keeps_zeros, threads, outside).map(|()| all);
        };

        // An index that is out of range might belong to any cell, so it is a fault whatever is picked.
        let is_outside = |&index: &u32| u64::from(index) >= store.line_length();
        if picker.find(&all.indices, hits, threads)?.as_ref().is_some_and(is_outside) {
            return Err(outside(all.indices.iter().position(is_outside).unwrap_or_default() as u64));
        }
        hits.pick_indices(all, picked)?;
        let is_rare = picked.indices.len() <= all.indices.len() / RARELY_PICKED;
        match (!is_rare).then(|| store.values_into(&positions, &mut all.values, &second_half)) {
            Some(Ok(())) => hits.gather(&all.values, &mut picked.values, picked.indices.len())?,
            Some(Err(error)) if !error.is_in_content() => return Err(error),
            // A fault may lie in a cell that is not picked.
            Some(Err(_)) | None => {
                store.values_into(&hits.among(&positions)?, &mut picked.values, &options.for_step(1, 0, 1))?;
            }
        }
        picked.add_large_integers(values, || hits.among(&positions), &options.rounding)?;
        picked.normalise(store.line_length(), self.keeps_zeros, threads, outside)?;
        picker.renumber(picked, threads)?;
        if self.sorts_picked && matches!(picker, Picker::Scattered(_)) {
            picked.normalise(self.length, self.keeps_zeros, threads, outside)?;
        }
        Ok(picked)
    }

    #[cold]
    fn outside(&self, indices: &Dataset, positions: &Picks, entry: u64) -> Error {
        let position = positions.slice(entry..entry + 1).indices().next().unwrap_or_default();
        let (length, name) = (self.store.line_length(), ["columns", "rows"][self.store.major_axis]);
        let index = indices.show_element(position);
        indices.blame(error!(Corrupt, "index {position} is {index}, outside the {length} {name}"))
    }
}

#[cold]
fn below_diagonal(indices: &Dataset, positions: &Picks, row: u64, entry: u64) -> Error {
    let position = positions.slice(entry..entry + 1).indices().next().unwrap_or_default();
    let index = indices.show_element(position);
    let reason = "but only the upper triangle may be stored";
    indices.blame(error!(Corrupt, "index {position} is {index}, below the diagonal in row {row}, {reason}"))
}

/// Gives a new buffer its length, if that is faster with several threads.
fn prepare<T: Element>(buffer: &mut Vec<T>, count: u64, threads: usize) -> Result<()> {
    if threads != 1 && buffer.capacity() == 0 && CLEARED_BYTES.contains(&count.saturating_mul(size_of::<T>() as u64)) {
        let parts = spare_room(buffer, count)?.chunks_mut(HUGE_PAGE / size_of::<T>());
        parallel::each(parts.collect(), threads, |part| {
            part.fill(MaybeUninit::new(T::zeroed()));
            Ok(())
        })?;
        // SAFETY: the buffer was empty, and its first `count` elements have just been set.
        unsafe { buffer.set_len(count as usize) };
    }
    Ok(())
}

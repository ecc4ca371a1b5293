//! The pointers of a stored sparse matrix, read as they are needed and then kept.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result, bail, ensure, error};
use crate::object::{Dataset, Layout, Lookahead, Upcoming};
use crate::pipeline::{Picks, ReadOptions};
use crate::storage::BlockCache;
use crate::storage::memory::{check_fits, reserve, zeroed};

/// The lines whose pointers are read together. A slice of a huge matrix then costs only its own.
const PAGE_LINES: u64 = 1 << 18;
/// From a slow source, a few rows should not cost megabytes of pointers. So pages are small, and many are fetched at once.
const SLOW_PAGE_LINES: u64 = 1 << 13;
const FETCHED_LINES: u64 = 1 << 22;
/// Enough for random rows among 30 million.
const KEPT_BYTES: usize = 512 << 20;
/// Stands for a pointer that cannot be trusted. Only the two lines that it bounds are refused.
const FAULTY: u64 = u64::MAX;
/// The pages that one read holds on to, so that shuffled lines do not each look theirs up.
const HELD_PAGES: usize = 64;

/// A place between two lines, as the counts of the lines and the entries before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub lines: u64,
    pub entries: u64,
}

impl Edge {
    /// A measure of work and memory.
    pub(super) fn size(self) -> u64 {
        self.lines + self.entries
    }

    /// The edge after the first `lines` of the lines that follow, which have these pointers.
    fn after(self, pointers: &[u64], lines: usize) -> Self {
        Self { lines: self.lines + lines as u64, entries: self.entries + (pointers[lines] - pointers[0]) }
    }
}

struct Page {
    number: u64,
    /// With the first of the next page.
    pointers: Vec<u64>,
    has_faults: bool,
}

pub(super) struct Pointers {
    pub dataset: Dataset,
    /// The length of the arrays that they point into.
    entries: u64,
    /// The logarithm of the lines in a page.
    page_bits: u32,
    pages: BlockCache<u64, Arc<Page>>,
}

impl Pointers {
    pub(super) fn new(dataset: Dataset, entries: u64) -> Self {
        let decoded = dataset.chunk_shape().filter(|_| !dataset.filters().is_empty()).and_then(|shape| shape.first());
        let lines = match dataset.container().medium.profile.is_slow() && dataset.layout() != Layout::Virtual {
            true => decoded.copied().unwrap_or(0).clamp(SLOW_PAGE_LINES, PAGE_LINES).next_power_of_two(),
            false => PAGE_LINES,
        };
        Self { dataset, entries, page_bits: lines.ilog2(), pages: BlockCache::new(KEPT_BYTES) }
    }

    /// The positions of the pointers in a page.
    fn positions(&self, number: u64) -> Range<u64> {
        number << self.page_bits..self.dataset.element_count().min(((number + 1) << self.page_bits) + 1)
    }

    /// As [`Pointers::page`], for one of the pages of `lines`. If a slow source is asked for it, then also for those that
    /// follow among them. `numbers` keeps their sorted numbers, unless the lines are a range.
    fn page_among(&self, number: u64, lines: &Picks, numbers: &mut Vec<u64>, threads: usize) -> Result<Arc<Page>> {
        if !self.dataset.container().medium.profile.is_slow() || self.pages.contains(&number) {
            return self.page(number, threads);
        }
        let (is_missing, most) =
            (|number: &u64| !self.pages.contains(number), (FETCHED_LINES >> self.page_bits) as usize);
        let missing: Vec<u64> = if let Some(lines) = lines.as_range() {
            (number..=(lines.end - 1) >> self.page_bits).take(most).filter(is_missing).collect()
        } else {
            if numbers.is_empty() {
                reserve(numbers, lines.len())?;
                numbers.extend(lines.indices().map(|line| line >> self.page_bits));
                numbers.sort_unstable();
                numbers.dedup();
            }
            numbers[numbers.partition_point(|&other| other < number)..]
                .iter()
                .copied()
                .take(most)
                .filter(is_missing)
                .collect()
        };
        let mut positions = Picks::default();
        for run in missing.chunk_by(|before, after| before + 1 == *after) {
            let (start, end) = (self.positions(run[0]).start, self.positions(run[run.len() - 1]).end);
            positions.push(start, 1, end - start);
        }
        let reads = Vec::from_iter(Upcoming::flat(&self.dataset, &positions));
        let _requested = Lookahead::of(reads, &ReadOptions::default())?;
        let page = self.page(number, threads)?;
        for &other in &missing {
            match self.page(other, threads) {
                // A fault is reported when its page has its turn.
                Err(error) if error.is_damage() => {}
                loaded => drop(loaded?),
            }
        }
        Ok(page)
    }

    fn page(&self, number: u64, threads: usize) -> Result<Arc<Page>> {
        self.pages.get_or_load(number, || {
            let mut page =
                self.read_page(number << self.page_bits, threads).map_err(|error| self.dataset.blame(error))?;
            let has_faults = !page.is_sorted() || page.last() > Some(&self.entries);
            if has_faults {
                self.mark_faults(&mut page)?;
            }
            let size = size_of_val(&page[..]);
            Ok((Arc::new(Page { number, pointers: page, has_faults }), size))
        })
    }

    fn read(&self, positions: Range<u64>, threads: usize) -> Result<Vec<u64>> {
        let (mut pointers, options) = (Vec::new(), ReadOptions::default().threads(threads));
        self.dataset.whole_numbers_into(&Picks::range(positions), &mut pointers, &options).map(|()| pointers)
    }

    /// The pointers in a damaged chunk come as [`FAULTY`].
    fn read_page(&self, first: u64, threads: usize) -> Result<Vec<u64>> {
        let end = self.positions(first >> self.page_bits).end;
        let page = match (self.read(first..end, threads), self.dataset.chunk_shape()) {
            (Err(error), Some(&[chunk])) if error.is_damage() => {
                let mut page = Vec::new();
                reserve(&mut page, end - first)?;
                for start in (first / chunk..end.div_ceil(chunk)).map(|number| number * chunk) {
                    let positions = start.max(first)..end.min(start + chunk);
                    match self.read(positions.clone(), threads) {
                        Err(error) if error.is_damage() => page.extend(positions.map(|_| FAULTY)),
                        pointers => page.extend(pointers?),
                    }
                }
                page
            }
            (page, _) => page?,
        };
        // Pointers that count from 1 would shift every line, so this fault is not the first line's alone.
        let is_shifted = first == 0 && (1..=self.entries).contains(&page[0]);
        ensure!(!is_shifted, Corrupt, "pointer 0 is {} instead of 0", page[0]);
        Ok(page)
    }

    /// Where two pointers are out of order, nothing tells which is wrong, so both count as faulty.
    fn mark_faults(&self, page: &mut [u64]) -> Result<()> {
        let (mut is_too_low, mut highest, mut lowest) = (zeroed::<u8>(page.len() as u64)?, 0, u64::MAX);
        for (flag, &pointer) in is_too_low.iter_mut().zip(&*page).filter(|(_, pointer)| **pointer <= self.entries) {
            (*flag, highest) = (u8::from(pointer < highest), highest.max(pointer));
        }
        for (pointer, is_too_low) in page.iter_mut().zip(is_too_low).rev() {
            lowest = lowest.min(*pointer);
            if *pointer > lowest.min(self.entries) || is_too_low != 0 {
                *pointer = FAULTY;
            }
        }
        Ok(())
    }

    /// Why the pointer at `position` of the page that starts at `first` is [`FAULTY`].
    #[cold]
    fn fault(&self, first: u64, position: u64) -> Error {
        let explain = || {
            let (pointer, entries) = (self.read(position..position + 1, 1)?[0], self.entries);
            let shown = self.dataset.show_element(position);
            ensure!(pointer <= entries, Corrupt, "pointer {position} is {shown}, outside the {entries} entries");
            let page = self.read_page(first, 1)?;
            let others = || (first..).zip(page.iter().copied()).filter(|&(_, other)| other <= entries);
            let higher = others().filter(|&(at, other)| at < position && other > pointer).last();
            let lower = others().find(|&(at, other)| at > position && other < pointer);
            let (at, low, high) = match (higher, lower) {
                (Some((_, higher)), _) => (position, pointer, higher),
                (None, Some((at, lower))) => (at, lower, pointer),
                (None, None) => bail!(Corrupt, "pointer {position} changed while it was read"),
            };
            Ok(error!(Corrupt, "pointer {at} is {low}, less than the {high} before it"))
        };
        self.dataset.blame(explain().unwrap_or_else(|error: Error| error))
    }

    /// The `count` pointers from position `first` on, which lie in this page.
    #[inline]
    fn checked<'p>(&self, page: &'p Page, first: u64, count: u64) -> Result<&'p [u64]> {
        let pointers = &page.pointers[(first - (page.number << self.page_bits)) as usize..][..count as usize];
        match page.has_faults.then(|| pointers.iter().position(|&pointer| pointer == FAULTY)) {
            Some(Some(at)) => Err(self.fault(page.number << self.page_bits, first + at as u64)),
            _ => Ok(pointers),
        }
    }

    pub(super) fn start_of(&self, line: u64) -> Result<u64> {
        Ok(self.checked(&*self.page(line >> self.page_bits, 1)?, line, 1)?[0])
    }

    /// Calls `each` for runs of neighbouring lines, with the edge before the run and its pointers, which are one more
    /// than its lines. Gives the edge after the last.
    pub(super) fn for_runs(
        &self,
        lines: &Picks,
        threads: usize,
        mut each: impl FnMut(Edge, &[u64]) -> Result<()>,
    ) -> Result<Edge> {
        // This also bounds the time, where a small file declares a vast number of lines.
        check_fits(lines.len(), size_of::<usize>())?;
        let (mut edge, bits, numbers) = (Edge::default(), self.page_bits, &mut Vec::new());
        let mut visit = |page: &Page, first: u64, count: u64| {
            let pointers = self.checked(page, first, count + 1)?;
            let entries = edge.entries.saturating_add(pointers[count as usize] - pointers[0]);
            ensure!(entries <= isize::MAX as u64, TooLarge, "there are too many entries");
            each(edge, pointers).map(|()| edge = edge.after(pointers, count as usize))
        };
        if let Some(Range { mut start, end }) = lines.as_range() {
            while start < end {
                let count = (((start >> bits) + 1) << bits).min(end) - start;
                visit(&*self.page_among(start >> bits, lines, numbers, threads)?, start, count)?;
                start += count;
            }
        } else {
            let mut held = [const { None::<Arc<Page>> }; HELD_PAGES];
            for line in lines.indices() {
                match &mut held[(line >> bits) as usize % HELD_PAGES] {
                    Some(page) if page.number == line >> bits => visit(page, line, 1)?,
                    other => visit(other.insert(self.page_among(line >> bits, lines, numbers, threads)?), line, 1)?,
                }
            }
        }
        Ok(edge)
    }

    /// How many entries these lines hold, zeros and repeats included.
    pub(super) fn count_entries(&self, lines: &Picks, threads: usize) -> Result<u64> {
        Ok(self.for_runs(lines, threads, |_, _| Ok(()))?.entries)
    }

    /// Cuts these lines into bands, and gives all their edges. A band ends with the line that brings it to its size,
    /// which `size_after` tells from the size of all before it.
    pub(super) fn cut(&self, lines: &Picks, threads: usize, size_after: impl Fn(u64) -> u64) -> Result<Vec<Edge>> {
        let (mut edges, mut goal) = (vec![Edge::default()], size_after(0));
        let end = self.for_runs(lines, threads, |before, pointers| {
            while before.after(pointers, pointers.len() - 1).size() >= goal {
                let (mut too_few, mut enough) = (0, pointers.len() - 1);
                while too_few + 1 < enough {
                    let middle = too_few.midpoint(enough);
                    *(if before.after(pointers, middle).size() < goal { &mut too_few } else { &mut enough }) = middle;
                }
                let edge = before.after(pointers, enough);
                reserve(&mut edges, 2)?;
                edges.push(edge);
                goal = edge.size() + size_after(edge.size());
            }
            Ok(())
        })?;
        edges.extend((edges[edges.len() - 1].lines < end.lines).then_some(end));
        Ok(edges)
    }

    /// Gives the positions of the entries of these lines, and sets `own` to the pointers of the lines into that list.
    pub(super) fn entries_of(&self, lines: &Picks, threads: usize, own: &mut Vec<usize>) -> Result<Picks> {
        let mut positions = Picks::default();
        own.clear();
        reserve(own, lines.len().saturating_add(1))?;
        own.push(0);
        self.for_runs(lines, threads, |before, pointers| {
            let (start, ends) = (pointers[0], &pointers[1..]);
            positions.push(start, 1, ends[ends.len() - 1] - start);
            own.extend(ends.iter().map(|end| (before.entries + (end - start)) as usize));
            Ok(())
        })?;
        Ok(positions)
    }
}

//! The pointers of a stored sparse matrix, read as they are needed and then kept.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result, bail, ensure, error};
use crate::object::Dataset;
use crate::pipeline::{Picks, ReadOptions};
use crate::storage::BlockCache;
use crate::storage::memory::{reserve, zeroed};

/// The lines whose pointers are read together. A slice of a huge matrix then costs only its own.
const PAGE: u64 = 1 << 18;
/// Enough for random rows among 30 million.
const KEPT_BYTES: usize = 512 << 20;
/// Stands for a pointer that cannot be trusted. Only the two lines that it bounds are refused.
const FAULTY: u64 = u64::MAX;

pub(super) struct Pointers {
    dataset: Dataset,
    /// The length of the arrays that they point into.
    entries: u64,
    /// Checked pointers by page. Each page also has the first of the next.
    pages: BlockCache<u64, Arc<Vec<u64>>>,
}

impl Pointers {
    pub(super) fn new(dataset: Dataset, entries: u64) -> Self {
        Self { dataset, entries, pages: BlockCache::new(KEPT_BYTES) }
    }

    fn page(&self, number: u64, threads: usize) -> Result<Arc<Vec<u64>>> {
        self.pages.get_or_load(number, || {
            let mut page = self.read_page(number * PAGE, threads).map_err(|error| self.dataset.blame(error))?;
            if !page.is_sorted() || page.last() > Some(&self.entries) {
                self.mark_faults(&mut page)?;
            }
            let size = size_of_val(&page[..]);
            Ok((Arc::new(page), size))
        })
    }

    fn read(&self, positions: Range<u64>, threads: usize) -> Result<Vec<u64>> {
        self.dataset.whole_numbers_at(&Picks::range(positions), &ReadOptions::default().threads(threads))
    }

    /// The pointers in a damaged chunk come as [`FAULTY`].
    fn read_page(&self, first: u64, threads: usize) -> Result<Vec<u64>> {
        let end = self.dataset.element_count().min(first + PAGE + 1);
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

    /// The pointer at `position`, from the page with this `number`.
    #[inline]
    fn checked(&self, page: &[u64], number: u64, position: u64) -> Result<u64> {
        let pointer = page[(position - number * PAGE) as usize];
        if pointer == FAULTY { Err(self.fault(number * PAGE, position)) } else { Ok(pointer) }
    }

    pub(super) fn start_of(&self, line: u64) -> Result<u64> {
        self.checked(&self.page(line / PAGE, 1)?, line / PAGE, line)
    }

    /// The positions of the entries of these lines, and the pointers of the lines into that list.
    pub(super) fn entries_of(&self, lines: &Picks, threads: usize) -> Result<(Picks, Vec<usize>)> {
        let (mut positions, mut pointers) = (Picks::default(), vec![0]);
        let mut held = (u64::MAX, Arc::<Vec<u64>>::default());
        reserve(&mut pointers, lines.len())?;
        for line in lines.indices() {
            if held.0 != line / PAGE {
                held = (line / PAGE, self.page(line / PAGE, threads)?);
            }
            let (start, end) = (self.checked(&held.1, held.0, line)?, self.checked(&held.1, held.0, line + 1)?);
            ensure!(
                positions.len().saturating_add(end - start) <= isize::MAX as u64,
                TooLarge,
                "there are too many entries"
            );
            positions.push(start, 1, end - start);
            pointers.push(positions.len() as usize);
        }
        Ok((positions, pointers))
    }
}

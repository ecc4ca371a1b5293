//! Compressed lines: the three arrays that CSR and CSC have in common.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use multiversion::multiversion;

use crate::element::Element;
use crate::error::{Error, Result, ensure, error};
use crate::pipeline::{Picks, parallel};
use crate::storage::memory::reserve;

/// About how many entries a thread takes at once.
const PART: usize = 1 << 16;

/// Rows of CSR or columns of CSC. Line `i` has the entries from `pointers[i]` up to `pointers[i + 1]`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lines<T> {
    /// Starts with 0 and ends with the count of entries.
    pub pointers: Vec<usize>,
    /// Each entry's place along its line.
    pub indices: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<T>,
}

/// Indices are 32 bits wide, and the largest stands for one that does not fit.
pub(crate) fn check_line_length(length: u64) -> Result<()> {
    ensure!(length <= u32::MAX.into(), TooLarge, "a sparse row or column of {length} cells exceeds 32-bit indices");
    Ok(())
}

impl<T: Element> Lines<T> {
    pub(crate) fn empty() -> Self {
        Self { pointers: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn count(&self) -> usize {
        self.pointers.len() - 1
    }

    pub(crate) fn line(&self, line: usize) -> (&[u32], &[T]) {
        let entries = self.pointers[line]..self.pointers[line + 1];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// The entries of a sorted line whose indices lie in `range`.
    pub(crate) fn line_within(&self, line: usize, range: &Range<u64>) -> (&[u32], &[T]) {
        let (indices, values) = self.line(line);
        let before = |end: u64| indices.partition_point(|&index| u64::from(index) < end);
        let entries = before(range.start)..before(range.end);
        (&indices[entries.clone()], &values[entries])
    }

    pub(crate) fn make_room(&mut self, lines: usize, entries: usize) -> Result<()> {
        reserve(&mut self.pointers, lines as u64)?;
        reserve(&mut self.indices, entries as u64)?;
        reserve(&mut self.values, entries as u64)
    }

    pub(crate) fn append(&mut self, more: Self) -> Result<()> {
        if self.count() == 0 {
            *self = more;
            return Ok(());
        }
        self.make_room(more.count(), more.values.len())?;
        self.pointers.extend(more.pointers[1..].iter().map(|pointer| pointer + self.values.len()));
        self.indices.extend(more.indices);
        self.values.extend(more.values);
        Ok(())
    }

    /// Ranges of lines with about the same work in each.
    fn parts(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let next = || {
            let most = self.pointers[start] + PART;
            let end = self.pointers.partition_point(|&pointer| pointer < most).min(start + PART).min(self.count());
            (start < end).then(|| std::mem::replace(&mut start, end)..end)
        };
        std::iter::from_fn(next).collect()
    }

    /// Sorts each line, adds up repeated indices and drops zeros. If an index is not below `length`, `outside`
    /// makes the error from the number of its entry.
    pub(crate) fn normalise(&mut self, length: u64, threads: usize, outside: impl FnOnce(u64) -> Error) -> Result<()> {
        let (ranges, has_zeros) = (self.parts(), AtomicBool::new(false));
        let (mut indices, mut values) = (&mut self.indices[..], &mut self.values[..]);
        let parts = ranges.into_iter().map(|lines| {
            let pointers = &self.pointers[lines.start..=lines.end];
            let own = ..pointers[lines.len()] - pointers[0];
            (pointers, indices.split_off_mut(own).unwrap_or_default(), values.split_off_mut(own).unwrap_or_default())
        });
        let faults = parallel::each(parts.collect(), threads, |(pointers, indices, values)| {
            let mut scratch = Vec::new();
            for entries in pointers.windows(2).map(|pair| pair[0] - pointers[0]..pair[1] - pointers[0]) {
                let line = &mut indices[entries.clone()];
                if rises(line) && line.last().is_none_or(|&last| u64::from(last) < length) {
                    continue;
                }
                if let Some(entry) = line.iter().position(|&index| u64::from(index) >= length) {
                    return Ok(Some(pointers[0] + entries.start + entry));
                }
                sort_and_add(line, &mut values[entries], &mut scratch)?;
            }
            has_zeros.fetch_or(any_zero(values), Relaxed);
            Ok(None)
        })?;
        if let Some(entry) = faults.into_iter().flatten().next() {
            return Err(outside(entry as u64));
        }
        if has_zeros.into_inner() {
            self.drop_zeros();
        }
        Ok(())
    }

    fn drop_zeros(&mut self) {
        let (mut kept, mut start) = (0, 0);
        for pointer in &mut self.pointers[1..] {
            for entry in std::mem::replace(&mut start, *pointer)..*pointer {
                (self.indices[kept], self.values[kept]) = (self.indices[entry], self.values[entry]);
                kept += usize::from(self.values[entry] != T::zeroed());
            }
            *pointer = kept;
        }
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }

    /// Keeps, of sorted lines, the cells that `picker` takes, and numbers them by their place among those.
    pub(super) fn pick(&self, picker: &Picker, threads: usize) -> Result<Vec<Self>> {
        parallel::each(self.parts(), threads, |lines| {
            let (mut picked, mut entries) = (Self::empty(), Vec::new());
            for line in lines {
                entries.clear();
                match picker {
                    Picker::Range(range) => {
                        let (indices, values) = self.line_within(line, range);
                        entries
                            .extend(indices.iter().map(|index| index - range.start as u32).zip(values.iter().copied()));
                    }
                    Picker::Places(places) => {
                        let ((indices, values), mut rest) = (self.line(line), &places[..]);
                        for (&index, &value) in indices.iter().zip(values) {
                            rest = &rest[rest.partition_point(|place| place.0 < index)..];
                            entries
                                .extend(rest.iter().take_while(|place| place.0 == index).map(|place| (place.1, value)));
                        }
                        entries.sort_unstable_by_key(|entry| entry.0);
                    }
                }
                picked.make_room(1, entries.len())?;
                picked.indices.extend(entries.iter().map(|entry| entry.0));
                picked.values.extend(entries.iter().map(|entry| entry.1));
                picked.pointers.push(picked.values.len());
            }
            Ok(picked)
        })
    }
}

/// The cells taken from every line.
pub(super) enum Picker {
    Range(Range<u64>),
    /// Stored indices, sorted, each with a place in the result.
    Places(Vec<(u32, u32)>),
}

impl Picker {
    /// Both the stored lines and the picks must have passed [`check_line_length`].
    pub(super) fn new(picks: &Picks) -> Result<Self> {
        if let Some(range) = picks.as_range() {
            return Ok(Self::Range(range));
        }
        let mut places = Vec::new();
        reserve(&mut places, picks.len())?;
        places.extend(picks.indices().zip(0..).map(|(index, place)| (index as u32, place)));
        places.sort_unstable();
        Ok(Self::Places(places))
    }

    pub(super) fn takes(&self, index: u32) -> bool {
        match self {
            Self::Range(range) => range.contains(&index.into()),
            Self::Places(places) => places.binary_search_by_key(&index, |place| place.0).is_ok(),
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub(super) fn rises(indices: &[u32]) -> bool {
    indices.iter().zip(indices.get(1..).unwrap_or_default()).fold(true, |rises, (this, next)| rises & (this < next))
}

#[multiversion(targets("x86_64+avx2"))]
fn any_zero<T: Element>(values: &[T]) -> bool {
    values.iter().fold(false, |any, value| any | (*value == T::zeroed()))
}

/// Repeats add up in the order of the file. The sum takes the place of the last, and the others become zero.
fn sort_and_add<T: Element>(indices: &mut [u32], values: &mut [T], scratch: &mut Vec<(u32, usize, T)>) -> Result<()> {
    scratch.clear();
    reserve(scratch, indices.len() as u64)?;
    scratch.extend((0..indices.len()).map(|entry| (indices[entry], entry, values[entry])));
    // A stable sort would allocate, and abort if it cannot.
    scratch.sort_unstable_by_key(|entry| (entry.0, entry.1));
    for (entry, &(index, _, mut value)) in scratch.iter().enumerate() {
        if entry > 0 && indices[entry - 1] == index {
            let sum = std::mem::replace(&mut values[entry - 1], T::zeroed()).h5matrix_sum(value);
            value = sum.ok_or_else(|| {
                error!(Conversion, "the sum of the entries that repeat index {index} does not fit {}", T::TYPE)
            })?;
        }
        (indices[entry], values[entry]) = (index, value);
    }
    Ok(())
}

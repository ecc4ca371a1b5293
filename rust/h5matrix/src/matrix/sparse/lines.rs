//! Compressed lines: the three arrays that CSR and CSC have in common.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use multiversion::multiversion;

use crate::element::Element;
use crate::error::{Error, Result, ensure, error};
use crate::pipeline::parallel;
use crate::storage::memory::{reserve, zeroed};

/// About how many entries a thread takes at once.
pub(super) const PART: usize = 1 << 16;
/// Cells and entries are tested this many at a time, without a branch.
pub(super) const GROUP: usize = u64::BITS as usize;
/// Lines up to this long are sorted by insertion.
const SHORT_LINE: usize = 16;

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

    /// Arrays of zeros, which the caller has to fill.
    pub(crate) fn zeroed(lines: u64, entries: u64) -> Result<Self> {
        Ok(Self { pointers: zeroed(lines.saturating_add(1))?, indices: zeroed(entries)?, values: zeroed(entries)? })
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

    /// Removes all lines, and keeps their memory.
    pub(super) fn clear(&mut self) {
        self.pointers.truncate(1);
        self.indices.clear();
        self.values.clear();
    }

    pub(crate) fn append(&mut self, more: Self) -> Result<()> {
        if self.count() == 0 {
            *self = more;
            return Ok(());
        }
        self.extend_from(&more, 0..more.count())
    }

    pub(super) fn extend_from(&mut self, other: &Self, lines: Range<usize>) -> Result<()> {
        let (entries, first) = (other.pointers[lines.start]..other.pointers[lines.end], self.values.len());
        self.make_room(lines.len(), entries.len())?;
        self.pointers
            .extend(other.pointers[lines.start + 1..lines.end + 1].iter().map(|end| end - entries.start + first));
        self.indices.extend_from_slice(&other.indices[entries.clone()]);
        self.values.extend_from_slice(&other.values[entries]);
        Ok(())
    }

    /// Ranges of lines with about the same work in each.
    pub(super) fn parts(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let next = || {
            let most = self.pointers[start] + PART;
            let end = self.pointers.partition_point(|&pointer| pointer < most).min(start + PART).min(self.count());
            (start < end).then(|| std::mem::replace(&mut start, end)..end)
        };
        std::iter::from_fn(next).collect()
    }

    /// Sorts each line, adds up repeated indices and drops zeros unless it `keeps_zeros`. If an index is not below
    /// `length`, `outside` makes the error from the number of its entry.
    pub(crate) fn normalise(
        &mut self,
        length: u64,
        keeps_zeros: bool,
        threads: usize,
        outside: impl FnOnce(u64) -> Error,
    ) -> Result<()> {
        let (ranges, may_shrink) = (self.parts(), AtomicBool::new(false));
        let (mut indices, mut values) = (&mut self.indices[..], &mut self.values[..]);
        let parts = ranges.into_iter().map(|lines| {
            let pointers = &self.pointers[lines.start..=lines.end];
            let own = ..pointers[lines.len()] - pointers[0];
            (pointers, indices.split_off_mut(own).unwrap_or_default(), values.split_off_mut(own).unwrap_or_default())
        });
        let faults = parallel::each(parts.collect(), threads, |(pointers, indices, values)| {
            let (highest, are_sorted) = survey(pointers, indices);
            if u64::from(highest) >= length
                && let Some(entry) = indices.iter().position(|&index| u64::from(index) >= length)
            {
                return Ok(Some(pointers[0] + entry));
            }
            if !are_sorted {
                let mut scratch = Default::default();
                for entries in pointers.windows(2).map(|pair| pair[0] - pointers[0]..pair[1] - pointers[0]) {
                    sort_and_add(&mut indices[entries.clone()], &mut values[entries], &mut scratch)?;
                }
            }
            may_shrink.fetch_or(if keeps_zeros { !are_sorted } else { any_zero(values) }, Relaxed);
            Ok(None)
        })?;
        if let Some(entry) = faults.into_iter().flatten().next() {
            return Err(outside(entry as u64));
        }
        match (may_shrink.into_inner(), keeps_zeros) {
            (false, _) => {}
            // The last of repeated entries has their sum.
            (true, true) => self.retain(|_, rest| rest.get(1) != Some(&rest[0])),
            (true, false) => self.retain(|value, _| value != T::zeroed()),
        }
        Ok(())
    }

    /// `is_kept` gets each value, and the indices of its line from its own on.
    fn retain(&mut self, is_kept: impl Fn(T, &[u32]) -> bool) {
        let (mut kept, mut start) = (0, 0);
        for pointer in &mut self.pointers[1..] {
            for entry in std::mem::replace(&mut start, *pointer)..*pointer {
                (self.indices[kept], self.values[kept]) = (self.indices[entry], self.values[entry]);
                kept += usize::from(is_kept(self.values[entry], &self.indices[entry..*pointer]));
            }
            *pointer = kept;
        }
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }
}

/// A bit for each of at most [`GROUP`] items that passes the test.
#[inline(always)]
pub(super) fn mask_of<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> u64 {
    let Some(group) = items.first_chunk::<GROUP>() else {
        return items.iter().rfold(0, |mask, &item| mask << 1 | u64::from(test(item)));
    };
    // Each form is the one that the compiler vectorises best for items of that size.
    let mut mask = 0;
    if size_of::<T>() == size_of::<u64>() {
        for (bit, &item) in group.iter().enumerate() {
            mask |= u64::from(test(item)) << bit;
        }
    } else {
        let mut flags = [0u8; GROUP];
        for (flag, &item) in flags.iter_mut().zip(group) {
            *flag = u8::from(test(item));
        }
        for (byte, flags) in flags.as_chunks().0.iter().enumerate() {
            // The product gathers the lowest bits of eight bytes in its top one.
            mask |= u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * byte);
        }
    }
    mask
}

/// The highest index, and whether the indices rise in every line. They do if they fail to rise only where a line starts.
#[multiversion(targets("x86_64+avx2"))]
fn survey(pointers: &[usize], indices: &[u32]) -> (u32, bool) {
    let Some((&first, rest)) = indices.split_first() else { return (0, true) };
    let (mut highest, mut falls) = (first, 0);
    for (these, next) in indices.chunks(PART).zip(rest.chunks(PART)) {
        let step = |(highest, falls): (u32, u32), (this, next): (&u32, &u32)| {
            (highest.max(*next), falls + u32::from(this >= next))
        };
        let found = these.iter().zip(next).fold((highest, 0), step);
        (highest, falls) = (found.0, falls + found.1 as usize);
    }
    for pair in pointers.windows(2) {
        let end = pair[1] - pointers[0];
        if let (Some(last), Some(next)) = (indices.get(end.saturating_sub(1)), indices.get(end)) {
            falls -= usize::from((pair[0] < pair[1]) & (last >= next));
        }
    }
    (highest, falls == 0)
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
fn sort_and_add<T: Element>(indices: &mut [u32], values: &mut [T], scratch: &mut (Vec<u64>, Vec<T>)) -> Result<()> {
    if indices.len() <= SHORT_LINE {
        for entry in 1..indices.len() {
            let (index, value, mut at) = (indices[entry], values[entry], entry);
            while at > 0 && indices[at - 1] > index {
                (indices[at], values[at], at) = (indices[at - 1], values[at - 1], at - 1);
            }
            (indices[at], values[at]) = (index, value);
        }
    } else if !rises(indices) {
        sort_long_line(indices, values, scratch)?;
    }
    for entry in (1..indices.len()).filter(|&entry| indices[entry - 1] == indices[entry]) {
        let (index, earlier) = (indices[entry], std::mem::replace(&mut values[entry - 1], T::zeroed()));
        values[entry] = earlier.h5matrix_sum(values[entry]).ok_or_else(|| {
            error!(Conversion, "the sum of the entries that repeat index {index} does not fit {}", T::TYPE)
        })?;
    }
    Ok(())
}

/// Each key holds an index and the number of its entry, since a stable sort would allocate, and abort if it cannot.
fn sort_long_line<T: Element>(
    indices: &mut [u32],
    values: &mut [T],
    (keys, unsorted): &mut (Vec<u64>, Vec<T>),
) -> Result<()> {
    let count = indices.len() as u64;
    ensure!(count <= u32::MAX.into(), TooLarge, "a sparse row or column of {count} entries is too long to sort");
    keys.clear();
    unsorted.clear();
    reserve(keys, count).and_then(|()| reserve(unsorted, count))?;
    keys.extend(indices.iter().zip(0..).map(|(&index, entry)| u64::from(index) << u32::BITS | entry));
    unsorted.extend_from_slice(values);
    keys.sort_unstable();
    for ((index, value), &key) in indices.iter_mut().zip(values).zip(&*keys) {
        (*index, *value) = ((key >> u32::BITS) as u32, unsorted[key as u32 as usize]);
    }
    Ok(())
}

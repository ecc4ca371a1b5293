//! Collects the non-zeros of dense storage while each tile is in cache, so that the dense form is never held.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use multiversion::multiversion;

use super::lines::{GROUP, Lines, PART, mask_of};
use super::transpose::{Buckets, Sorter};
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::parallel::{self, lock};
use crate::pipeline::{Destination, Port};
use crate::storage::memory::{reserve, zeroed};

/// Each of a thread's stores has room for four times the entries of the one before, up to this many.
const LARGEST_STORE: usize = 1 << 20;
/// The cells whose non-zeros are all found before any is copied.
const SWEEP: usize = 64 * GROUP;
/// Where more than one in this many cells is not zero, it is faster to copy them all and overwrite the zeros.
const CROWDED: usize = 6;

/// A destination that keeps only the non-zeros, and nothing for a line as such. It numbers its cells line after line,
/// with `length` in each.
pub(crate) struct Collector<T> {
    length: u64,
    shares: Mutex<Vec<Share<T>>>,
}

/// What one thread has found. Only its last store has room.
struct Share<T>(Vec<Found<T>>);

/// A store of non-zeros. It never grows, and is freed as soon as they have all been passed on.
struct Found<T> {
    /// Each entry's distance from the first cell of its stretch.
    offsets: Vec<u32>,
    values: Vec<T>,
    used: usize,
    /// The first cell of each stretch, and the end of its entries.
    stretches: Vec<(u64, usize)>,
}

/// The non-zeros among some consecutive cells. There is at least one.
struct Stretch<T> {
    first_cell: u64,
    found: Arc<Found<T>>,
    entries: Range<usize>,
}

impl<T> Stretch<T> {
    fn values(&self) -> &[T] {
        &self.found.values[self.entries.clone()]
    }

    fn last_cell(&self) -> u64 {
        self.first_cell + u64::from(self.found.offsets[self.entries.end - 1])
    }

    /// The line and the index of each entry.
    fn places(&self, length: u64) -> impl Iterator<Item = (u64, u64)> {
        let (first_cell, mut line) = (self.first_cell, self.first_cell / length);
        self.found.offsets[self.entries.clone()].iter().map(move |&offset| {
            let cell = first_cell + u64::from(offset);
            if cell - line * length >= length {
                line = cell / length;
            }
            (line, cell - line * length)
        })
    }
}

fn count_entries<T>(stretches: &[Stretch<T>]) -> usize {
    stretches.iter().map(|stretch| stretch.entries.len()).sum()
}

impl<T: Element> Collector<T> {
    pub(crate) fn new(length: u64) -> Self {
        Self { length, shares: Mutex::default() }
    }

    /// Takes consecutive cells from `offset` on.
    pub(crate) fn add(&self, offset: u64, cells: &[u8]) -> Result<()> {
        self.with_share(|share| share.put(offset, cells))
    }

    fn with_share(&self, work: impl FnOnce(&mut Share<T>) -> Result<()>) -> Result<()> {
        let idle = lock(&self.shares).pop();
        let mut share = idle.unwrap_or(Share(Vec::new()));
        work(&mut share).map(|()| lock(&self.shares).push(share))
    }

    /// All stretches in the order of their cells, in parts for one thread each, and their count of entries.
    fn into_parts(self) -> Result<(Vec<Vec<Stretch<T>>>, usize)> {
        let mut all = Vec::new();
        for mut found in std::mem::take(&mut *lock(&self.shares)).into_iter().flat_map(|share| share.0) {
            let (stretches, found, mut start) = (std::mem::take(&mut found.stretches), Arc::new(found), 0);
            reserve(&mut all, stretches.len() as u64)?;
            all.extend(stretches.into_iter().map(|(first_cell, end)| Stretch {
                first_cell,
                found: Arc::clone(&found),
                entries: std::mem::replace(&mut start, end)..end,
            }));
        }
        all.sort_unstable_by_key(|stretch| stretch.first_cell);
        let (total, mut parts, mut part, mut entries) = (count_entries(&all), Vec::new(), Vec::new(), 0);
        for stretch in all {
            entries += stretch.entries.len();
            reserve(&mut part, 1)?;
            part.push(stretch);
            if entries >= PART {
                parts.push(std::mem::take(&mut part));
                entries = 0;
            }
        }
        parts.extend((entries > 0).then_some(part));
        Ok((parts, total))
    }

    /// The `count` lines, whose length must have passed [`check_line_length`](super::check_line_length).
    pub(crate) fn into_lines(self, count: u64, threads: usize) -> Result<Lines<T>> {
        let (length, (parts, total)) = (self.length, self.into_parts()?);
        let mut lines = Lines::zeroed(count, total as u64)?;
        let (mut pointers, mut indices, mut values) =
            (&mut lines.pointers[..], &mut lines.indices[..], &mut lines.values[..]);
        let (mut first_line, mut first_entry) = (0, 0);
        // A part sets the pointers that are left up to that of its last entry's line.
        let parts = parts.into_iter().map(|part| {
            let (entries, end) = (count_entries(&part), part[part.len() - 1].last_cell() / length + 1);
            let own = (
                pointers.split_off_mut(..(end - first_line) as usize).unwrap_or_default(),
                indices.split_off_mut(..entries).unwrap_or_default(),
                values.split_off_mut(..entries).unwrap_or_default(),
            );
            first_entry += entries;
            (part, std::mem::replace(&mut first_line, end), first_entry - entries, own)
        });
        parallel::each(parts.collect(), threads, |(part, first_line, first_entry, (pointers, indices, values))| {
            let (mut next_line, mut entry) = (first_line, 0);
            for stretch in part {
                values[entry..][..stretch.entries.len()].copy_from_slice(stretch.values());
                for (line, index) in stretch.places(length) {
                    while next_line <= line {
                        pointers[(next_line - first_line) as usize] = first_entry + entry;
                        next_line += 1;
                    }
                    (indices[entry], entry) = (index as u32, entry + 1);
                }
            }
            Ok(())
        })?;
        pointers.fill(total);
        Ok(lines)
    }

    /// Starts to transpose the lines, whose count must have passed [`check_line_length`](super::check_line_length).
    pub(super) fn into_buckets(self, threads: usize) -> Result<Buckets<T>> {
        let (length, (parts, total)) = (self.length, self.into_parts()?);
        let sorter = Sorter::new(length, total as u64, parts.len() as u64)?;
        parallel::each(parts, threads, |part| {
            let number = part[0].first_cell;
            let count = count_entries(&part) as u64;
            let (mut places, mut values) = ((Vec::new(), Vec::new()), Vec::new());
            reserve(&mut places.0, count).and(reserve(&mut places.1, count)).and(reserve(&mut values, count))?;
            for stretch in part {
                places.extend(stretch.places(length).map(|(line, index)| (index, line as u32)));
                values.extend_from_slice(stretch.values());
            }
            sorter.add(number, &places.0, &places.1, &values)
        })?;
        sorter.into_buckets()
    }
}

impl<T: Element> Destination for Collector<T> {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        self.with_share(|share| work(share))
    }

    fn is_zeroed(&self) -> bool {
        true
    }
}

impl<T: Element> Port for Share<T> {
    fn put(&mut self, mut offset: u64, cells: &[u8]) -> Result<()> {
        let mut cells: &[T] = bytemuck::checked::cast_slice(cells);
        while !cells.is_empty() {
            let sweep = cells.len().min(SWEEP);
            let Some(found) = self.0.last_mut().filter(|found| found.used + sweep <= found.values.len()) else {
                let room = (4 * self.0.last().map_or(0, |full| full.values.len()).max(sweep)).min(LARGEST_STORE) as u64;
                self.0.push(Found { offsets: zeroed(room)?, values: zeroed(room)?, used: 0, stretches: Vec::new() });
                continue;
            };
            let (offsets, values) = (&mut found.offsets[found.used..], &mut found.values[found.used..]);
            let (seen, count) = copy_non_zeros(&cells[..cells.len().min(u32::MAX as usize)], offsets, values);
            if count > 0 {
                found.used += count;
                reserve(&mut found.stretches, 1)?;
                found.stretches.push((offset, found.used));
            }
            (offset, cells) = (offset + seen as u64, &cells[seen..]);
        }
        Ok(())
    }
}

/// Goes through the cells for as long as there is room for a whole sweep. Gives the counts of the cells that it has
/// seen, and of the non-zeros among them. No branch depends on a single cell, since it could not be predicted.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn copy_non_zeros<T: Element>(cells: &[T], offsets: &mut [u32], values: &mut [T]) -> (usize, usize) {
    // The groups of a sweep that have a non-zero, each with its first cell.
    let (mut seen, mut count, mut groups) = (0, 0, [(0, 0); SWEEP / GROUP]);
    for sweep in cells.chunks(SWEEP) {
        if count + sweep.len() > values.len() {
            break;
        }
        let (mut listed, mut found) = (0, 0);
        for (number, group) in sweep.chunks(GROUP).enumerate() {
            let mask = mask_of(group, |cell| cell != T::zeroed());
            groups[listed] = (mask, number * GROUP);
            (listed, found) = (listed + usize::from(mask != 0), found + mask.count_ones() as usize);
        }
        if found * CROWDED > sweep.len() {
            for (cell, &value) in (seen..).zip(sweep) {
                (offsets[count], values[count]) = (cell as u32, value);
                count += usize::from(value != T::zeroed());
            }
        } else {
            let mut next = 0;
            for (offset, value) in offsets[count..count + found].iter_mut().zip(&mut values[count..]) {
                let (mask, first) = &mut groups[next];
                let cell = *first + mask.trailing_zeros() as usize;
                (*offset, *value) = ((seen + cell) as u32, sweep[cell]);
                *mask &= *mask - 1;
                next += usize::from(*mask == 0);
            }
            count += found;
        }
        seen += sweep.len();
    }
    (seen, count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Element>(choices: &[T]) {
        for length in [0, 1, 63, 64, 65, 300, SWEEP + 70] {
            let cells: Vec<T> = (0..length).map(|cell| choices[cell * cell / 7 % choices.len()]).collect();
            let (mut offsets, mut values) = (vec![0; length], vec![T::zeroed(); length]);
            let (seen, count) = copy_non_zeros(&cells, &mut offsets, &mut values);
            let found = (0..).zip(cells).filter(|(_, cell)| *cell != T::zeroed());
            let (wanted_offsets, wanted_values): (Vec<u32>, Vec<T>) = found.unzip();
            assert_eq!((seen, &offsets[..count]), (length, &wanted_offsets[..]));
            assert_eq!(bytemuck::cast_slice::<T, u8>(&values[..count]), bytemuck::cast_slice::<T, u8>(&wanted_values));
        }
    }

    #[test]
    fn the_kernel_agrees_with_its_scalar_twin() {
        check(&[0.0, -0.0, f64::NAN, 0.0, 5e-324]);
        check(&[0.0, -0.0, f32::NAN, 1.5]);
        check(&[0i16, 256, 0]);
        check(&[true, false, false]);
        check(&[u64::MAX]);
        check(&Vec::from_iter((0..41).map(|cell| if cell == 2 { f64::NAN } else { -0.0 })));
        check(&Vec::from_iter((0..41).map(|cell| u8::from(cell == 2))));
    }
}

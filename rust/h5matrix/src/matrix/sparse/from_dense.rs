//! Collects the non-zeros of dense storage while each tile is in cache, so that the dense form is never held.

use std::ops::Range;
use std::sync::Mutex;

use multiversion::multiversion;

use super::Lines;
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Destination, Port};
use crate::storage::memory::{reserve, zeroed};

/// Cells are tested this many at a time, without a branch.
const GROUP: usize = u64::BITS as usize;

/// A destination that keeps only the non-zeros. It numbers its cells line after line, with `length` in each.
pub(crate) struct Collector<T> {
    length: u64,
    shares: Mutex<Vec<Share<T>>>,
}

/// What one thread has found.
struct Share<T> {
    length: u64,
    indices: Vec<u32>,
    values: Vec<T>,
    /// The entries of neighbouring cells, with the first of those cells.
    stretches: Vec<(u64, Range<usize>)>,
    /// Lines, each with a count of its entries. A line may be listed several times.
    counts: Vec<(u64, usize)>,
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
        let mut share = idle.unwrap_or(Share {
            length: self.length,
            indices: Vec::new(),
            values: Vec::new(),
            stretches: Vec::new(),
            counts: Vec::new(),
        });
        work(&mut share).map(|()| lock(&self.shares).push(share))
    }

    pub(crate) fn into_lines(self, count: u64) -> Result<Lines<T>> {
        let shares = std::mem::take(&mut *lock(&self.shares));
        let mut stretches = Vec::new();
        reserve(&mut stretches, shares.iter().map(|share| share.stretches.len() as u64).sum())?;
        for share in &shares {
            stretches.extend(
                share
                    .stretches
                    .iter()
                    .map(|(cell, entries)| (*cell, &share.indices[entries.clone()], &share.values[entries.clone()])),
            );
        }
        stretches.sort_unstable_by_key(|(cell, ..)| *cell);

        let entries = shares.iter().map(|share| share.values.len() as u64).sum();
        let mut lines = Lines { pointers: zeroed(count + 1)?, indices: zeroed(entries)?, values: zeroed(entries)? };
        let mut filled = 0;
        for (_, indices, values) in stretches {
            lines.indices[filled..][..indices.len()].copy_from_slice(indices);
            lines.values[filled..][..values.len()].copy_from_slice(values);
            filled += values.len();
        }
        shares
            .iter()
            .flat_map(|share| &share.counts)
            .for_each(|&(line, count)| lines.pointers[line as usize + 1] += count);
        (1..lines.pointers.len()).for_each(|line| lines.pointers[line] += lines.pointers[line - 1]);
        Ok(lines)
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
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        let mut cells: &[T] = bytemuck::checked::cast_slice(cells);
        reserve(&mut self.indices, cells.len() as u64)?;
        reserve(&mut self.values, cells.len() as u64)?;
        let (mut line, mut index, start) = (offset / self.length, offset % self.length, self.values.len());
        while !cells.is_empty() {
            let (own, first);
            (own, cells) = cells.split_at(cells.len().min((self.length - index) as usize));
            first = self.values.len();
            push_non_zeros(own, index as u32, &mut self.indices, &mut self.values);
            if self.values.len() > first {
                reserve(&mut self.counts, 1)?;
                self.counts.push((line, self.values.len() - first));
            }
            (line, index) = (line + 1, 0);
        }
        if self.values.len() > start {
            reserve(&mut self.stretches, 1)?;
            self.stretches.push((offset, start..self.values.len()));
        }
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2+bmi1"))]
fn push_non_zeros<T: Element>(cells: &[T], first_index: u32, indices: &mut Vec<u32>, values: &mut Vec<T>) {
    let mut push = |start: usize, mut mask: u64| {
        while mask != 0 {
            let cell = start + mask.trailing_zeros() as usize;
            indices.push(first_index + cell as u32);
            values.push(cells[cell]);
            mask &= mask - 1;
        }
    };
    let (groups, rest) = cells.as_chunks::<GROUP>();
    for (number, group) in groups.iter().enumerate() {
        push(number * GROUP, mask_of(group));
    }
    push(cells.len() - rest.len(), mask_of(rest));
}

/// A bit for each cell that is not zero.
#[inline(always)]
fn mask_of<T: Element>(cells: &[T]) -> u64 {
    let mut flags = [0u8; GROUP];
    flags.iter_mut().zip(cells).for_each(|(flag, cell)| *flag = u8::from(*cell != T::zeroed()));
    // The product gathers the lowest bits of eight bytes in its top one.
    let gathered = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |mask, (byte, flags)| mask | gathered(flags) << (8 * byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Element>(choices: &[T]) {
        for length in [0, 1, 63, 64, 65, 300] {
            let cells: Vec<T> = (0..length).map(|cell| choices[cell * cell / 7 % choices.len()]).collect();
            let (mut indices, mut values) = (Vec::new(), Vec::new());
            push_non_zeros(&cells, 5, &mut indices, &mut values);
            let found = (5..).zip(cells).filter(|(_, cell)| *cell != T::zeroed());
            let (wanted_indices, wanted_values): (Vec<u32>, Vec<T>) = found.unzip();
            assert_eq!(indices, wanted_indices);
            assert_eq!(bytemuck::cast_slice::<T, u8>(&values), bytemuck::cast_slice::<T, u8>(&wanted_values));
        }
    }

    #[test]
    fn the_kernel_agrees_with_its_scalar_twin() {
        check(&[0.0, -0.0, f64::NAN, 0.0, 5e-324]);
        check(&[0.0, -0.0, f32::NAN, 1.5]);
        check(&[0i16, 256, 0]);
        check(&[true, false, false]);
        check(&[u64::MAX]);
    }
}

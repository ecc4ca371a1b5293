//! A slice or an ndarray view as a destination.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;

use ndarray::{ArrayViewMut, Dimension};

use super::{Destination, Port};
use crate::element::Element;
use crate::error::Result;
use crate::pipeline::extent_of;
use crate::pipeline::parallel::lock;
use crate::storage::memory::zeroed;

/// Memory that is borrowed for one read. Cells are numbered from its lowest address.
pub(crate) struct Memory<'a> {
    lowest: *mut u8,
    cells: u64,
    cell_size: usize,
    is_zeroed: bool,
    /// One bit for each cell that has been set. Only debug builds keep it.
    is_set: Mutex<Vec<u64>>,
    borrowed: PhantomData<&'a mut [u8]>,
}

// SAFETY: the memory is borrowed exclusively, and is reached only through the ports of `Destination::attach`, whose
// callers promise that no two of them share a cell.
unsafe impl Sync for Memory<'_> {}

impl<'a> Memory<'a> {
    fn new(lowest: *mut u8, cells: u64, cell_size: usize) -> Self {
        let bits = if cfg!(debug_assertions) { zeroed(cells.div_ceil(64)).unwrap_or_default() } else { Vec::new() };
        Self { lowest, cells, cell_size, is_zeroed: false, is_set: bits.into(), borrowed: PhantomData }
    }

    pub(crate) fn of_bytes(bytes: &'a mut [u8], cell_size: usize) -> Self {
        Self::new(bytes.as_mut_ptr(), (bytes.len() / cell_size) as u64, cell_size)
    }

    /// The destination, and the number of the cell that holds the view's first element. Each cell is `repeat` elements
    /// that lie side by side.
    ///
    /// # Safety
    /// The read must produce valid values of `T`. It must address cells by the view's own shape and strides, since
    /// what lies between the view's elements may belong to someone else.
    pub(crate) unsafe fn of_view<T: Element, D: Dimension>(
        view: &'a mut ArrayViewMut<'_, T, D>,
        repeat: usize,
    ) -> (Self, i64) {
        let (first, cells) = extent_of(view.shape(), view.strides());
        let lowest = view.as_mut_ptr().wrapping_sub(first).cast();
        (Self::new(lowest, cells / repeat as u64, repeat * size_of::<T>()), (first / repeat) as i64)
    }

    /// Says whether the memory holds only zeros.
    pub(crate) fn zeroed(self, is_zeroed: bool) -> Self {
        Self { is_zeroed, ..self }
    }

    /// A port for a destination that fills several pieces of memory at once.
    ///
    /// # Safety
    /// As for [`Destination::attach`].
    pub(crate) unsafe fn port(&self) -> impl Port {
        MemoryPort(self)
    }

    /// Notes that these cells are being set, and tells whether that is the first time for all of them.
    fn mark(&self, cells: Range<u64>) -> bool {
        let mut bits = lock(&self.is_set);
        let words = bits.get_mut((cells.start / 64) as usize..cells.end.div_ceil(64) as usize).unwrap_or_default();
        (cells.start / 64..).zip(words).all(|(number, word)| {
            let below = |cell: u64| ((1u128 << cell.saturating_sub(64 * number).min(64)) - 1) as u64;
            let mask = below(cells.end) & !below(cells.start);
            std::mem::replace(word, *word | mask) & mask == 0
        })
    }
}

impl Destination for Memory<'_> {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut MemoryPort(self))
    }

    fn is_zeroed(&self) -> bool {
        self.is_zeroed
    }
}

/// Only [`Destination::attach`] and [`Memory::port`] make one, so their contract holds.
struct MemoryPort<'a>(&'a Memory<'a>);

impl MemoryPort<'_> {
    fn cells(&mut self, offset: u64, count: usize) -> &mut [u8] {
        let &Memory { lowest, cells, cell_size, .. } = self.0;
        assert!(offset <= cells && count as u64 <= cells - offset, "cells outside the destination");
        debug_assert!(
            self.0.mark(offset..offset + count as u64),
            "one of the {count} cells from {offset} on is set twice"
        );
        // SAFETY: the range lies inside the borrowed memory, as just checked. No other port is given these cells, by
        // the contract of `attach`, and the slice borrows this port, which so cannot give them again while it lives.
        unsafe { std::slice::from_raw_parts_mut(lowest.add(offset as usize * cell_size), count * cell_size) }
    }
}

impl Port for MemoryPort<'_> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        self.cells(offset, cells.len() / self.0.cell_size).copy_from_slice(cells);
        Ok(())
    }

    fn window(&mut self, offset: u64, count: usize) -> Option<&mut [u8]> {
        Some(self.cells(offset, count))
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn a_debug_build_notices_a_cell_that_is_set_twice() {
        let is_refused = |ranges: [Range<usize>; 2]| {
            let set = || {
                let mut bytes = [0; 200];
                let memory = Memory::of_bytes(&mut bytes, 1);
                for range in &ranges {
                    // SAFETY: there is one port at a time.
                    unsafe { memory.attach(&mut |port| port.put(range.start as u64, &[1; 200][range.clone()])) }
                        .unwrap();
                }
            };
            catch_unwind(set).is_err()
        };
        for edge in [1, 63, 64, 65, 128, 199] {
            assert!(!is_refused([0..edge, edge..200]));
            assert!(is_refused([0..edge, edge - 1..200]) && is_refused([edge..200, 0..edge + 1]));
        }
    }
}

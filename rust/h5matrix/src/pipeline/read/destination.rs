//! Where a read puts its result.

use std::marker::PhantomData;

use ndarray::{ArrayViewMut, Dimension};

use crate::element::Element;
use crate::error::Result;
use crate::pipeline::extent_of;

/// Numbered cells that several threads fill. Each cell is given to exactly one thread, once.
pub trait Destination: Sync {
    /// Calls `work` with a port for this thread. It happens once on each thread that takes part in a read.
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()>;

    /// Whether cells that are never given hold zero, so that unwritten storage can be passed over.
    fn is_zeroed(&self) -> bool {
        false
    }
}

/// One thread's way into a [`Destination`].
pub trait Port {
    /// Sets consecutive cells from `offset` on. The bytes are aligned for the element type.
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()>;

    /// The memory of `count` consecutive cells, if they can be written in place.
    fn window(&mut self, _offset: u64, _count: usize) -> Option<&mut [u8]> {
        None
    }
}

/// Memory of this process as a destination. Cells are numbered from its lowest address.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    lowest: *mut u8,
    cells: u64,
    cell_size: usize,
    is_zeroed: bool,
    borrowed: PhantomData<&'a mut [u8]>,
}

// SAFETY: the memory is borrowed exclusively, and the pipeline gives each cell to one thread only.
unsafe impl Sync for Memory<'_> {}

impl<'a> Memory<'a> {
    pub(crate) fn of_bytes(bytes: &'a mut [u8], cell_size: usize) -> Self {
        let cells = (bytes.len() / cell_size) as u64;
        Self { lowest: bytes.as_mut_ptr(), cells, cell_size, is_zeroed: false, borrowed: PhantomData }
    }

    /// The destination, and the number of its first cell. Each cell is `repeat` elements that lie side by side.
    ///
    /// # Safety
    /// The read must produce valid values of `T`, and must address cells by the view's own shape and strides, since
    /// what lies between the view's elements may belong to someone else.
    pub(crate) unsafe fn of_view<T: Element, D: Dimension>(
        view: &'a mut ArrayViewMut<'_, T, D>,
        repeat: usize,
    ) -> (Self, i64) {
        let (first, cells) = extent_of(view.shape(), view.strides());
        let lowest = view.as_mut_ptr().wrapping_sub(first).cast();
        let (cells, cell_size) = (cells / repeat as u64, repeat * size_of::<T>());
        (Self { lowest, cells, cell_size, is_zeroed: false, borrowed: PhantomData }, (first / repeat) as i64)
    }

    pub(crate) fn zeroed(self, is_zeroed: bool) -> Self {
        Self { is_zeroed, ..self }
    }

    fn cells(&mut self, offset: u64, count: usize) -> &mut [u8] {
        assert!(offset <= self.cells && count as u64 <= self.cells - offset, "cells outside the destination");
        // SAFETY: the range lies inside the borrowed memory, as just checked. It holds only cells of the result,
        // and no other thread is given them.
        unsafe {
            std::slice::from_raw_parts_mut(self.lowest.add(offset as usize * self.cell_size), count * self.cell_size)
        }
    }
}

impl Destination for Memory<'_> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut { *self })
    }

    fn is_zeroed(&self) -> bool {
        self.is_zeroed
    }
}

impl Port for Memory<'_> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        self.cells(offset, cells.len() / self.cell_size).copy_from_slice(cells);
        Ok(())
    }

    fn window(&mut self, offset: u64, count: usize) -> Option<&mut [u8]> {
        Some(self.cells(offset, count))
    }
}

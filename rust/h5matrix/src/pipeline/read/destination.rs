//! Where a read puts its result.

use crate::error::Result;

/// Memory that several threads fill at once. It consists of cells, which are numbered from 0 and each hold one element.
///
/// A read sets each cell at most once, from one thread. An implementation may rely on that for soundness, and so needs
/// no lock.
pub trait Destination: Sync {
    /// Calls `work` with a port for this thread. A read calls it on each thread that takes part, perhaps many times.
    ///
    /// # Safety
    /// Ports that are in use at the same time must never be given the same cell.
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()>;

    /// Whether every cell is zero to begin with. A read may then leave out the cells that are zero, such as those of
    /// chunks that were never written.
    fn is_zeroed(&self) -> bool {
        false
    }
}

/// One thread's access to a [`Destination`].
pub trait Port {
    /// Sets consecutive cells from number `offset` on. The bytes are aligned for the element type.
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()>;

    /// The bytes of `count` consecutive cells from number `offset` on, if the read can fill them in place. That saves
    /// a copy. They must be aligned for the element type.
    fn window(&mut self, _offset: u64, _count: usize) -> Option<&mut [u8]> {
        None
    }
}

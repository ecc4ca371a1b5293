//! Reads CSR or CSC into arrays that cannot grow, and so must know the number of entries before they are filled.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{CsrArray, Lines};
use crate::element::{Element, ElementType, count_non_zeros};
use crate::error::{Result, ensure};
use crate::matrix::Matrix;
use crate::pipeline::{Destination, Order, Port};

/// The pointers, indices and values that a sparse read fills. It is called only on the calling thread.
pub trait SparseSink<T> {
    /// Allocates the arrays. This is the first call. There may turn out to be fewer entries, if the file stores zeros
    /// or repeats an index.
    fn allocate(&mut self, entries: u64) -> Result<()>;

    /// Takes the next rows. In a read of CSC they are the next columns, that is, rows of the transposed matrix.
    fn append(&mut self, block: CsrArray<T>) -> Result<()>;
}

impl Matrix {
    /// Returns `false` if there are more than `limit` non-zeros.
    pub(crate) fn read_to_sink<T: Element>(
        &self,
        order: Order,
        limit: u64,
        sink: &mut dyn SparseSink<T>,
    ) -> Result<bool> {
        let mut bound = self.stored_entries()?;
        let seems_too_many = self.rows().saturating_mul(self.cols()) > limit && self.estimate_non_zeros()? > limit;
        // A pass that only counts refuses such a matrix without first filling the memory.
        if seems_too_many || bound.is_some_and(|bound| bound > limit) {
            let Some(count) = self.count_up_to::<T>(limit)? else { return Ok(false) };
            bound = Some(count);
        }

        let length = if order == Order::Rows { self.cols() } else { self.rows() };
        let as_block = |lines: Lines<T>| CsrArray { shape: [lines.count() as u64, length], lines };
        if let Some(bound) = bound.filter(|_| order == self.stored_order()) {
            sink.allocate(bound).map_err(|error| self.blame(error))?;
            return self.read_bands(order, &mut |band| sink.append(as_block(band))).map(|()| true);
        }
        // The count is known only at the end, so the bands wait in memory until then.
        let (tally, mut bands) = (Tally::new(T::TYPE, limit), Vec::new());
        let read = self.read_bands(order, &mut |band| tally.add(band.values.len() as u64).map(|()| bands.push(band)));
        let Some(count) = tally.after(read)? else { return Ok(false) };
        let filled =
            sink.allocate(count).and_then(|()| bands.into_iter().try_for_each(|band| sink.append(as_block(band))));
        filled.map(|()| true).map_err(|error| self.blame(error))
    }

    /// The number of non-zeros, unless it is above `limit`.
    fn count_up_to<T: Element>(&self, limit: u64) -> Result<Option<u64>> {
        let tally = Tally::new(T::TYPE, limit);
        let read = match self.is_sparse() {
            true => self.read_bands::<T>(self.stored_order(), &mut |band| tally.add(band.values.len() as u64)),
            false => self.read_to(T::TYPE, Order::Rows, &tally).map(drop),
        };
        tally.after(read)
    }
}

/// Counts non-zeros, and ends the read with an error once there are too many.
struct Tally {
    kind: ElementType,
    count: AtomicU64,
    limit: u64,
}

impl Tally {
    fn new(kind: ElementType, limit: u64) -> Self {
        Self { kind, count: AtomicU64::new(0), limit }
    }

    fn add(&self, entries: u64) -> Result<()> {
        self.count.fetch_add(entries, Relaxed);
        ensure!(!self.is_over(), TooLarge, "too many non-zeros");
        Ok(())
    }

    fn is_over(&self) -> bool {
        self.count.load(Relaxed) > self.limit
    }

    /// The count after a read, unless it passed the limit.
    fn after(self, read: Result<()>) -> Result<Option<u64>> {
        if self.is_over() { Ok(None) } else { read.map(|()| Some(self.count.into_inner())) }
    }
}

impl Destination for Tally {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut &*self)
    }

    fn is_zeroed(&self) -> bool {
        true
    }
}

impl Port for &Tally {
    fn put(&mut self, _: u64, cells: &[u8]) -> Result<()> {
        self.add(count_non_zeros(self.kind, cells))
    }
}

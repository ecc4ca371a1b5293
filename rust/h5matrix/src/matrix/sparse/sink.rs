//! Reads CSR or CSC into arrays that cannot grow, and so must know the number of entries before they are filled.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::read::Started;
use super::{CsrArray, Lines};
use crate::element::{Element, ElementType, count_non_zeros};
use crate::error::{Result, ensure};
use crate::matrix::{Matrix, RowCursor};
use crate::pipeline::{Destination, Order, Port};

/// The pointers, indices and values that a sparse read fills. It is called only on the calling thread.
pub trait SparseSink<T> {
    /// Allocates the arrays. This is the first call. There may turn out to be fewer entries, if the file stores zeros
    /// or repeats an index.
    fn allocate(&mut self, entries: u64) -> Result<()>;

    /// Takes the next rows. In a read of CSC they are the next columns, that is, rows of the transposed matrix.
    fn append(&mut self, block: CsrArray<T>) -> Result<()>;
}

/// Work of the caller's that the threads of a read do once for each band, such as copying earlier ones. It may hand back
/// a block that it no longer needs, whose memory is then reused.
pub type Errand<'a, T> = dyn Fn() -> Result<Option<CsrArray<T>>> + Sync + 'a;

/// Runs the errand, and gives buffers for a band.
pub(super) fn spare_lines<T: Element>(errand: &Errand<'_, T>) -> Result<Lines<T>> {
    Ok(errand()?.map_or_else(Lines::empty, |block| block.lines))
}

impl RowCursor {
    /// Reads these rows as [`Matrix::read_to_sink`] reads all.
    pub(crate) fn read_to_sink<T: Element>(
        &mut self,
        rows: Range<u64>,
        limit: u64,
        errand: &Errand<'_, T>,
        sink: &mut dyn SparseSink<T>,
    ) -> Result<bool> {
        let part = self.matrix.slice(rows.clone(), ..)?;
        match self.sparse.rows(&self.matrix, rows)? {
            Some(lines) => part.give(Started::Whole(lines), Order::Rows, None, limit, errand, sink),
            None => part.read_to_sink(Order::Rows, limit, errand, sink),
        }
    }
}

impl Matrix {
    /// Returns `false` if there are more than `limit` non-zeros.
    pub(crate) fn read_to_sink<T: Element>(
        &self,
        order: Order,
        limit: u64,
        errand: &Errand<'_, T>,
        sink: &mut dyn SparseSink<T>,
    ) -> Result<bool> {
        let mut bound = self.stored_entries()?;
        let seems_too_many = self.rows().saturating_mul(self.cols()) > limit && self.estimate_non_zeros()? > limit;
        // A pass that only counts refuses such a matrix without first filling the memory.
        if seems_too_many || bound.is_some_and(|bound| bound > limit) {
            let Some(count) = self.count_up_to::<T>(limit)? else { return Ok(false) };
            bound = Some(count);
        }
        let started = self.start_lines(order).map_err(|error| self.blame(error))?;
        self.give(started, order, bound, limit, errand, sink)
    }

    /// `bound` is a count of entries that stored lines are known not to exceed.
    fn give<T: Element>(
        &self,
        started: Started<'_, T>,
        order: Order,
        bound: Option<u64>,
        limit: u64,
        errand: &Errand<'_, T>,
        sink: &mut dyn SparseSink<T>,
    ) -> Result<bool> {
        let (length, threads) = (if order == Order::Rows { self.cols() } else { self.rows() }, self.options.threads);
        let as_block = |lines: Lines<T>| CsrArray { shape: [lines.count() as u64, length], lines };
        let mut room = match &started {
            Started::Stored(_) | Started::Symmetric(..) => bound,
            Started::Transposed(buckets) => Some(buckets.entries()),
            Started::Whole(lines) => Some(lines.values.len() as u64),
        };
        let fill = || match room {
            Some(entries) if entries > limit => Ok(false),
            Some(_) => {
                // Allocating can take long, so it waits until the other threads are at work.
                let mut allocate =
                    |sink: &mut dyn SparseSink<T>| room.take().map_or(Ok(()), |room| sink.allocate(room));
                started
                    .in_bands(threads, errand, &mut |band| allocate(sink).and_then(|()| sink.append(as_block(band))))?;
                allocate(sink).map(|()| true)
            }
            None => {
                // The count is known only at the end, so the bands wait in memory until then.
                let (tally, mut bands) = (Tally::new(T::TYPE, limit), Vec::new());
                let keep = &mut |band: Lines<T>| tally.add(band.values.len() as u64).map(|()| bands.push(band));
                let read = started.in_bands(threads, errand, keep);
                let Some(count) = tally.after(read)? else { return Ok(false) };
                sink.allocate(count)?;
                bands.into_iter().try_for_each(|band| sink.append(as_block(band))).map(|()| true)
            }
        };
        fill().map_err(|error| self.blame(error))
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

//! Moves through an epoch batch by batch, and reads the current batch in any form.

use std::fmt;

use ndarray::Array2;

use super::BatchOptions;
use super::schedule::{Schedule, Shuffled};
use super::window::{Window, Windows};
use crate::element::{Element, ElementType, with_element};
use crate::error::Result;
use crate::matrix::sparse::{Collector, Lines, check_line_length};
use crate::matrix::store::DenseTarget;
use crate::matrix::{CsrArray, Matrix};
use crate::object::zeroed_array;
use crate::pipeline::{Destination, Memory, Order, ReadOptions};
use crate::storage::memory::reserve;

/// A thread's buffers for decoding chunks of a usual size. All threads together may take a quarter of the bound.
const THREAD_BYTES: u64 = 4 << 20;

/// One epoch. Advancing reads no values, so a caller can skip batches cheaply.
pub struct BatchCursor {
    matrix: Matrix,
    options: BatchOptions,
    /// The first advance makes it.
    schedule: Option<Schedule>,
    /// How many windows have been shuffled, and what is left of the last of them.
    windows_begun: usize,
    left: Shuffled,
    /// The rows of all batches so far, the current one included.
    rows_done: u64,
    /// The current batch, as the slots that it takes from each window.
    batch: Vec<(usize, Vec<usize>)>,
    row_indices: Vec<u64>,
    /// The first read makes them.
    windows: Option<Windows>,
}

impl BatchCursor {
    /// A cursor before the first batch.
    pub fn new(matrix: Matrix, options: &BatchOptions) -> Self {
        Self {
            matrix,
            options: options.clone(),
            schedule: None,
            windows_begun: 0,
            left: Shuffled::default(),
            rows_done: 0,
            batch: Vec::new(),
            row_indices: Vec::new(),
            windows: None,
        }
    }

    /// Runs later calls with these options, keeping what it holds.
    pub fn set_options(&mut self, options: ReadOptions) {
        self.matrix.options = options;
    }

    /// Moves to the next batch, and gives the indices of its rows. At the end of the epoch there are none.
    pub fn advance(&mut self) -> Result<Vec<u64>> {
        self.take_rows().map_err(|error| self.matrix.blame(error))
    }

    fn take_rows(&mut self) -> Result<Vec<u64>> {
        let count = self.options.batch_size.min(self.matrix.rows() - self.rows_done);
        self.batch.clear();
        self.row_indices.clear();
        if count == 0 {
            (self.windows, self.left) = Default::default();
            return Ok(Vec::new());
        }
        if self.schedule.is_none() {
            self.schedule = Some(Schedule::new(&self.reporting(count), &self.options)?);
        }
        let mut row_indices = Vec::new();
        reserve(&mut row_indices, count).and(reserve(&mut self.row_indices, count))?;
        while let (Some(schedule), missing @ 1..) = (&self.schedule, count as usize - row_indices.len()) {
            if self.left.slots.is_empty() {
                self.left = Shuffled::default();
                self.left = schedule.shuffle(self.windows_begun)?;
                self.windows_begun += 1;
            }
            let kept = self.left.slots.len().saturating_sub(missing);
            let slots = Vec::from_iter(self.left.slots.drain(kept..).rev());
            row_indices.extend(slots.iter().map(|&slot| schedule.row_in(&self.left, slot)));
            self.rows_done += slots.len() as u64;
            self.batch.push((self.windows_begun - 1, slots));
        }
        self.row_indices.extend_from_slice(&row_indices);
        Ok(row_indices)
    }

    /// The matrix for a step of the epoch. Its reads bypass the chunk cache, and report the progress of the batches.
    fn reporting(&self, rows_done: u64) -> Matrix {
        let cells = |rows: u64| rows.saturating_mul(self.matrix.cols());
        let options = self.matrix.options.for_step(cells(rows_done), 0, cells(self.matrix.rows()));
        self.matrix.with_options(options.bypassing_cache())
    }

    /// Whether the windows can give values of `kind`. They hold the stored type where there is one, since any other
    /// follows from it exactly. Otherwise they hold the type of the first read.
    fn windows_suit(&mut self, kind: ElementType) -> bool {
        let wanted = self.matrix.store.stored_type().unwrap_or(kind);
        let most_threads = (self.options.memory_bytes / 4 / THREAD_BYTES).clamp(2, 1 << 16) as usize;
        self.windows.get_or_insert_with(|| Windows::new(wanted, most_threads)).kind == wanted
    }

    /// The current batch as a matrix of its own, for a read that the windows do not suit.
    fn selection(&self) -> Result<Matrix> {
        self.reporting(self.rows_done).select_rows(&self.row_indices)
    }

    fn for_each_part(&mut self, each: &mut dyn FnMut(&Window, &[usize]) -> Result<()>) -> Result<()> {
        let matrix = self.reporting(self.rows_done);
        matrix.options.report(0, 1)?;
        let (Some(schedule), Some(windows)) = (&self.schedule, &mut self.windows) else { return Ok(()) };
        let first = self.batch.first().map_or(0, |(number, _)| *number);
        self.batch.iter().try_for_each(|(number, slots)| each(windows.get(*number, first, schedule, &matrix)?, slots))
    }

    fn sparse_rows<T: Element>(&mut self) -> Result<Lines<T>> {
        let mut lines = Lines::empty();
        self.for_each_part(&mut |window, slots| window.append_to(slots, &mut lines)).map(|()| lines)
    }

    /// Fills the first cells of `destination` with the current batch, and returns the number of non-zeros.
    pub fn read_to(&mut self, kind: ElementType, order: Order, destination: &dyn Destination) -> Result<u64> {
        self.read_dense(kind, order, destination, true).map_err(|error| self.matrix.blame(error))
    }

    fn read_dense(
        &mut self,
        kind: ElementType,
        order: Order,
        destination: &dyn Destination,
        counts_non_zeros: bool,
    ) -> Result<u64> {
        if !self.windows_suit(kind) {
            return self.selection()?.read_to(kind, order, destination);
        }
        let (rows, cols) = (self.row_indices.len() as u64, self.matrix.cols());
        let strides = if order == Order::Rows { [cols as i64, 1] } else { [1, rows as i64] };
        // Under a limit, the other threads are busy reading ahead.
        let options = &self.matrix.options.clone().threads(self.matrix.options.threads.min(1));
        let mut target = DenseTarget { kind, destination, origin: 0, strides, counts_non_zeros, options };
        if self.matrix.is_sparse() {
            return with_element!(kind, T => {
                let lines = self.sparse_rows::<T>()?;
                lines.spread(cols, &target).map(|()| lines.values.len() as u64)
            });
        }
        let mut non_zeros = 0;
        self.for_each_part(&mut |window, slots| {
            non_zeros += window.deliver(slots, &target)?;
            target.origin += slots.len() as i64 * strides[0];
            Ok(())
        })?;
        Ok(non_zeros)
    }

    pub(super) fn read<T: Element>(&mut self) -> Result<Array2<T>> {
        let mut read = || {
            let mut values: Array2<T> = zeroed_array(&[self.row_indices.len() as u64, self.matrix.cols()])?;
            let mut view = values.view_mut();
            // SAFETY: the read gives values of `T::TYPE`, and the new array has no gaps between its elements.
            let (memory, _) = unsafe { Memory::of_view(&mut view, 1) };
            self.read_dense(T::TYPE, Order::Rows, &memory.zeroed(true), false)?;
            Ok(values)
        };
        read().map_err(|error| self.matrix.blame(error))
    }

    /// Reads the current batch as CSR.
    pub fn read_csr<T: Element>(&mut self) -> Result<CsrArray<T>> {
        if !self.windows_suit(T::TYPE) {
            return self.selection()?.read_csr();
        }
        let shape = [self.row_indices.len() as u64, self.matrix.cols()];
        let mut read = || {
            if self.matrix.is_sparse() {
                return self.sparse_rows();
            }
            check_line_length(shape[1])?;
            let collector = Collector::new(shape[1]);
            self.read_dense(T::TYPE, Order::Rows, &collector, false)?;
            collector.into_lines(shape[0], 1)
        };
        read().map(|lines| CsrArray { shape, lines }).map_err(|error| self.matrix.blame(error))
    }
}

impl fmt::Debug for BatchCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchCursor").field("matrix", &self.matrix).finish_non_exhaustive()
    }
}

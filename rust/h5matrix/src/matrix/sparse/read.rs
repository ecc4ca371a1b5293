//! Reads any matrix in sparse form.

use std::marker::PhantomData;

use super::from_dense::Collector;
use super::lines::check_line_length;
use super::stored::BAND_ENTRIES;
use super::{CscArray, CsrArray, Lines};
use crate::element::{Element, ElementType};
use crate::error::Result;
use crate::matrix::store::DenseTarget;
use crate::matrix::{Matrix, RowCursor};
use crate::pipeline::{Order, Picks};
use crate::storage::memory::check_fits;

/// However sparse the rows, a block has no more than this, to bound its pointers.
const MOST_ROWS_IN_A_BLOCK: u64 = 1 << 20;
/// Transposing only the non-zeros is faster, but takes a pointer for each stored line, even one that was never written.
const MOST_LINES_TO_TRANSPOSE: u64 = 1 << 24;

impl Matrix {
    /// Whether the file stores the matrix as CSR or CSC.
    pub fn is_sparse(&self) -> bool {
        self.store.as_sparse().is_some()
    }

    /// Reads compressed sparse rows, from any storage, in parallel and without holding the dense form.
    ///
    /// From stored CSR only the selected rows are read. From stored CSC every entry of the selected columns is, so
    /// there [`Matrix::transposed`] is the cheap way to slice.
    ///
    /// ```
    /// # use h5matrix::ndarray::array;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/data", &array![[1, 0, 0], [0, 0, 0], [0, 5, 6]], &Default::default())?;
    /// # out.commit()?;
    /// let batch = h5matrix::File::open(&path)?.matrix("/data")?.select_rows(&[2, 0])?.read_csr::<f32>()?;
    /// assert_eq!(batch.into_parts(), (vec![0, 2, 3], vec![1, 2, 0], vec![5.0, 6.0, 1.0]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read_csr<T: Element>(&self) -> Result<CsrArray<T>> {
        Ok(CsrArray { shape: [self.rows(), self.cols()], lines: self.read_lines(Order::Rows)? })
    }

    /// Reads compressed sparse columns, as [`Matrix::read_csr`] does rows.
    pub fn read_csc<T: Element>(&self) -> Result<CscArray<T>> {
        Ok(CscArray { shape: [self.rows(), self.cols()], lines: self.read_lines(Order::Columns)? })
    }

    /// Reads the rows as CSR in blocks of a few megabytes, so that memory stays bounded.
    pub fn csr_blocks<T: Element>(&self) -> CsrBlocks<T> {
        CsrBlocks { height: self.csr_block_height(), matrix: self.clone(), next_row: 0, element: PhantomData }
    }

    /// A number of rows that makes a few megabytes as CSR.
    pub(crate) fn csr_block_height(&self) -> u64 {
        let Some(store) = self.store.as_sparse() else { return RowCursor::new(self.clone()).block_height(f64::TYPE) };
        let rows = self.in_store_order(self.store.shape())[0];
        // Across the stored lines each block costs a pass over all of them, so there are fewer.
        let entries = BAND_ENTRIES as u64 * if self.stored_order() == Order::Rows { 1 } else { 4 };
        (rows / store.stored_entries().div_ceil(entries).max(1)).clamp(1, MOST_ROWS_IN_A_BLOCK)
    }

    /// Whether it is rows or columns that the storage gives without a transposition.
    pub(crate) fn stored_order(&self) -> Order {
        self.in_store_order([Order::Rows, Order::Columns])[self.store.as_sparse().map_or(0, |store| store.major_axis)]
    }

    /// The type in which to read values that are wanted as `kind`. Stored entries may repeat, and are added up in
    /// the type that is read, so for them it has 64 bits.
    pub(crate) fn type_to_read_for(&self, kind: ElementType) -> ElementType {
        self.store.as_sparse().filter(|_| kind.size() < 8).map_or(kind, |store| store.sum_type())
    }

    fn store_picks(&self) -> [&Picks; 2] {
        self.in_store_order([&*self.picks[0], &*self.picks[1]])
    }

    /// The count of entries in a sparse read, where the file tells it: stored zeros and repeats make it too high.
    pub(crate) fn stored_entries(&self) -> Result<Option<u64>> {
        let picks = self.store_picks();
        let store = self.store.as_sparse().filter(|store| store.takes_whole_lines(picks));
        store
            .map(|store| store.entries_in(picks[store.major_axis], self.options.threads))
            .transpose()
            .map_err(|error| self.blame(error))
    }

    fn read_lines<T: Element>(&self, order: Order) -> Result<Lines<T>> {
        let mut lines = Lines::empty();
        // One band is the result itself, with no copy. Where cells are left out, small bands bound the memory.
        let takes_all = self.store.as_sparse().is_some_and(|store| store.takes_whole_lines(self.store_picks()));
        self.read_in_bands(order, if takes_all { usize::MAX } else { BAND_ENTRIES }, &mut |band| lines.append(band))?;
        Ok(lines)
    }

    /// Gives the rows or columns to `take`, in order, on the calling thread. Stored lines come in bands of a few
    /// megabytes, so that the caller can fill its own arrays without a second copy of the whole.
    pub(crate) fn read_bands<T: Element>(
        &self,
        order: Order,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        self.read_in_bands(order, BAND_ENTRIES, take)
    }

    fn read_in_bands<T: Element>(
        &self,
        order: Order,
        band_entries: usize,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        let mut read = || {
            let (stored, picks) = (self.stored_order(), self.store_picks());
            let (count, length) = (picks[0].len(), picks[1].len());
            if order != stored && (self.is_sparse() || count <= MOST_LINES_TO_TRANSPOSE) {
                let length = if stored == Order::Rows { self.cols() } else { self.rows() };
                return take(self.read_lines::<T>(stored)?.transposed(length, self.options.threads)?);
            }
            if let Some(store) = self.store.as_sparse() {
                return store.read_bands(picks, band_entries, &self.options, take);
            }
            let (count, length, strides) = match order == stored {
                true => (count, length, [length as i64, 1]),
                false => (length, count, [1, count as i64]),
            };
            check_line_length(length).and(self.strides(order))?;
            check_fits(count, size_of::<usize>())?;
            if check_fits(count * length, size_of::<(u32, T)>()).is_err() {
                // This refuses early what would fill the memory. The estimate may be far too high, hence the 4.
                check_fits(self.estimate_non_zeros()? / 4, size_of::<(u32, T)>())?;
            }
            let collector = Collector::new(length);
            let target = DenseTarget {
                kind: T::TYPE,
                destination: &collector,
                origin: 0,
                strides,
                counts_non_zeros: false,
                options: &self.options,
            };
            self.store.read_dense(picks, &target)?;
            take(collector.into_lines(count)?)
        };
        read().map_err(|error| self.blame(error))
    }
}

/// The iterator of [`Matrix::csr_blocks`]. It ends after the first error.
#[derive(Debug)]
pub struct CsrBlocks<T> {
    matrix: Matrix,
    height: u64,
    next_row: u64,
    element: PhantomData<fn() -> T>,
}

/// Neighbouring rows, as CSR.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CsrBlock<T> {
    /// The index of the first row.
    pub first_row: u64,
    /// The rows.
    pub values: CsrArray<T>,
}

impl<T: Element> Iterator for CsrBlocks<T> {
    type Item = Result<CsrBlock<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first_row, rows) = (self.next_row, self.matrix.rows());
        self.next_row = first_row.saturating_add(self.height).min(rows);
        (first_row < rows).then(|| {
            let cells = |rows: u64| rows.saturating_mul(self.matrix.cols());
            let options = self.matrix.options.for_step(cells(first_row), cells(self.next_row - first_row), cells(rows));
            let part = self.matrix.check_pass().and_then(|()| self.matrix.slice(first_row..self.next_row, ..));
            let values = part.and_then(|part| part.with_options(options).read_csr());
            values.map(|values| CsrBlock { first_row, values }).inspect_err(|_| self.next_row = rows)
        })
    }
}

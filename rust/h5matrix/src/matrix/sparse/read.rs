//! Reads any matrix in sparse form.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::bands::{BAND_ENTRIES, Bands};
use super::from_dense::Collector;
use super::lines::check_line_length;
use super::sink::spare_lines;
use super::transpose::{Buckets, Sorter};
use super::{CscArray, CsrArray, Errand, Lines, SparseCursor, SparseStore, SymmetricStore};
use crate::element::{Element, ElementType};
use crate::error::Result;
use crate::matrix::store::DenseTarget;
use crate::matrix::{Matrix, RowCursor};
use crate::pipeline::{Order, Picks};
use crate::storage::memory::check_fits;

/// However sparse the rows, a block has no more than this, to bound its pointers.
const MOST_ROWS_IN_A_BLOCK: u64 = 1 << 20;
/// Where dense storage gives fewer neighbouring cells of a row than this, it is faster to collect its columns.
const NARROW: u64 = 16;

/// The lines of a read, as far as they are made before the first can be given out.
pub(super) enum Started<'a, T> {
    Stored(Bands<'a>),
    Transposed(Buckets<T>),
    Whole(Lines<T>),
    /// The lines are the rows of this matrix.
    Symmetric(&'a SymmetricStore, Matrix),
}

impl<T: Element> Started<'_, T> {
    /// Gives the lines to `take` in order, on the calling thread.
    pub(super) fn in_bands(
        self,
        threads: usize,
        errand: &Errand<'_, T>,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Stored(bands) => {
                bands.in_order(&|_, band, _| Ok(std::mem::replace(band, spare_lines(errand)?)), take)
            }
            Self::Transposed(buckets) => buckets.in_bands(threads, errand, take),
            Self::Whole(lines) => take(lines),
            Self::Symmetric(store, matrix) => store.in_bands(&matrix, &mut |_, band| take(band)),
        }
    }
}

impl Matrix {
    /// Whether the file stores the matrix as CSR or CSC.
    pub fn is_sparse(&self) -> bool {
        self.sparse_arrays().is_some()
    }

    /// The arrays of sparse storage. Those of a symmetric matrix hold only its upper triangle.
    pub(in crate::matrix) fn sparse_arrays(&self) -> Option<&SparseStore> {
        self.store.as_sparse().or_else(|| self.store.as_symmetric().map(|store| &*store.upper))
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
    ///
    /// Rows that are shuffled, or lie across stored CSC, are read up to 512 MiB at a time.
    pub fn csr_blocks<T: Element>(&self) -> CsrBlocks<T> {
        let (height, cursor) = (self.csr_block_height(), SparseCursor::new());
        CsrBlocks { matrix: self.clone(), cursor, height, next_row: 0, element: PhantomData }
    }

    /// A number of rows that makes a few megabytes as CSR.
    pub(crate) fn csr_block_height(&self) -> u64 {
        if !self.is_sparse() {
            return RowCursor::new(self.clone()).block_height(f64::TYPE);
        }
        let rows = self.in_store_order(self.store.shape())[0];
        (rows / self.all_stored_entries().div_ceil(BAND_ENTRIES).max(1)).clamp(1, MOST_ROWS_IN_A_BLOCK)
    }

    /// Whether it is rows or columns that the storage gives without a transposition.
    pub(crate) fn stored_order(&self) -> Order {
        if self.store.as_symmetric().is_some() {
            return Order::Rows;
        }
        self.in_store_order([Order::Rows, Order::Columns])[self.store.as_sparse().map_or(0, |store| store.major_axis)]
    }

    /// The type in which to read values that are wanted as `kind`. Stored entries may repeat, and are added up in
    /// the type that is read, so for them it has 64 bits.
    pub(crate) fn type_to_read_for(&self, kind: ElementType) -> ElementType {
        self.sparse_arrays().filter(|_| kind.size() < 8).map_or(kind, |store| store.sum_type())
    }

    pub(in crate::matrix) fn store_picks(&self) -> [&Picks; 2] {
        self.in_store_order([&*self.picks[0], &*self.picks[1]])
    }

    /// The count of entries in a sparse read, where the file tells it: stored zeros and repeats make it too high.
    pub(crate) fn stored_entries(&self) -> Result<Option<u64>> {
        let picks = self.store_picks();
        let store = self.store.as_sparse().filter(|store| store.takes_whole_lines(picks));
        store
            .map(|store| store.pointers.count_entries(picks[store.major_axis], self.options.threads))
            .transpose()
            .map_err(|error| self.blame(error))
    }

    pub(super) fn read_lines<T: Element>(&self, order: Order) -> Result<Lines<T>> {
        let (picks, threads, mut lines) = (self.store_picks(), self.options.threads, Lines::empty());
        let started = match self.store.as_sparse() {
            // One band is the result itself, with no copy.
            Some(store) if order == self.stored_order() && store.takes_whole_lines(picks) => {
                Bands::one(store, picks, &self.options).map(Started::Stored)
            }
            _ => self.start_lines(order),
        };
        let read = started.and_then(|started| match started {
            Started::Transposed(buckets) => buckets.into_lines(threads),
            started => started.in_bands(threads, &|| Ok(None), &mut |band| lines.append(band)).map(|()| lines),
        });
        read.map_err(|error| self.blame(error))
    }

    /// Gives the rows or columns to `take`, in order, on the calling thread. Stored lines come in bands of a few
    /// megabytes, so that the caller can fill its own arrays without a second copy of the whole.
    pub(crate) fn read_bands<T: Element>(
        &self,
        order: Order,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        let read =
            self.start_lines(order).and_then(|started| started.in_bands(self.options.threads, &|| Ok(None), take));
        read.map_err(|error| self.blame(error))
    }

    pub(super) fn start_lines<T: Element>(&self, order: Order) -> Result<Started<'_, T>> {
        if let Some(store) = self.store.as_symmetric() {
            return Ok(Started::Symmetric(store, if order == Order::Rows { self.clone() } else { self.transposed() }));
        }
        match self.store.as_sparse() {
            None => self.collect_non_zeros(order),
            Some(store) if order == self.stored_order() => {
                Bands::new(store, self.store_picks(), &self.options).map(Started::Stored)
            }
            Some(store) => self.read_across(store, &mut |_| Ok(())).map(Started::Transposed),
        }
    }

    /// Reads the stored lines and starts to transpose them. `check` gets the count of entries whenever it has grown.
    pub(super) fn read_across<T: Element>(
        &self,
        store: &SparseStore,
        check: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Buckets<T>> {
        let mut picks = self.store_picks();
        let [count, length] = [store.major_axis, 1 - store.major_axis].map(|axis| picks[axis].len());
        check_line_length(count)?;
        let reaching = store.triangle.as_ref().map(|triangle| triangle.reaching(picks[0], picks[1])).transpose()?;
        let lines = reaching.as_ref().map(|positions| picks[0].select(positions)).transpose()?;
        picks[0] = lines.as_ref().unwrap_or(picks[0]);
        let mut bands = Bands::new(store, picks, &self.options)?;
        bands.sorts_picked = false;
        // The entries of a triangle crowd near the diagonal, and so lie in about as many cells as there are lines.
        let cells = lines.as_ref().map_or(store.line_length(), |lines| lines.len().max(length));
        let entries = bands.stored_entries() as f64 * (length as f64 / cells.max(1) as f64);
        if store.takes_whole_lines(picks) {
            check_fits(bands.stored_entries(), size_of::<T>())?;
        }
        let (sorter, mut held) = (Sorter::new(length, entries as u64, bands.count())?, 0);
        let sort = |mut first: u64, band: &mut Lines<T>, threads| {
            if let Some(positions) = &reaching {
                let own = &positions[first as usize..][..band.count()];
                first = own[0];
                band.space_out(own)?;
            }
            sorter.add_band(first, band, threads).map(|()| band.values.len())
        };
        bands.in_order(&sort, &mut |entries| {
            held += entries as u64;
            check(held).and_then(|()| check_fits(held, Sorter::<T>::ENTRY_BYTES as usize))
        })?;
        sorter.into_buckets()
    }

    fn collect_non_zeros<T: Element>(&self, order: Order) -> Result<Started<'_, T>> {
        let (picks, threads) = (self.store_picks(), self.options.threads);
        // The axis of the store whose indices are the lines of the result.
        let wanted = usize::from(order != self.stored_order());
        check_line_length(picks[1 - wanted].len()).and(self.strides(order))?;
        check_fits(picks[wanted].len(), size_of::<usize>())?;
        let ([rows, cols], grain) = (picks.map(Picks::len), [0, 1].map(|axis| self.store.grain(axis)));
        if check_fits(rows * cols, size_of::<(u32, T)>()).is_err() {
            // This refuses early what would fill the memory. The estimate may be far too high, hence the 4.
            check_fits(self.estimate_non_zeros()? / 4, size_of::<(u32, T)>())?;
        }
        let has_narrow_chunks = grain[1] < cols.min(NARROW) && grain[0].min(rows) >= NARROW * grain[1];
        let collected = usize::from(has_narrow_chunks || (wanted == 1 && cols < NARROW));
        let (length, strides) = if collected == 0 { (cols, [cols as i64, 1]) } else { (rows, [1, rows as i64]) };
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
        match collected == wanted {
            true => collector.into_lines(picks[wanted].len(), threads).map(Started::Whole),
            false => collector.into_buckets(threads).map(Started::Transposed),
        }
    }
}

/// The iterator of [`Matrix::csr_blocks`]. It ends after the first error.
pub struct CsrBlocks<T> {
    matrix: Matrix,
    cursor: SparseCursor,
    height: u64,
    next_row: u64,
    element: PhantomData<fn() -> T>,
}

impl<T: fmt::Debug> fmt::Debug for CsrBlocks<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CsrBlocks")
            .field("matrix", &self.matrix)
            .field("next_row", &self.next_row)
            .finish_non_exhaustive()
    }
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

impl<T: Element> CsrBlocks<T> {
    fn read(&mut self, rows: Range<u64>) -> Result<CsrArray<T>> {
        let (matrix, shape) = (&self.matrix, [rows.end - rows.start, self.matrix.cols()]);
        matrix.check_pass()?;
        if let Some(lines) = self.cursor.rows(matrix, rows.clone())? {
            return Ok(CsrArray { shape, lines });
        }
        let cells = |rows: u64| rows.saturating_mul(shape[1]);
        let options = matrix.options.for_step(cells(rows.start), cells(shape[0]), cells(matrix.rows()));
        matrix.slice(rows, ..)?.with_options(options).read_csr()
    }
}

impl<T: Element> Iterator for CsrBlocks<T> {
    type Item = Result<CsrBlock<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (first_row, rows) = (self.next_row, self.matrix.rows());
        self.next_row = first_row.saturating_add(self.height).min(rows);
        (first_row < rows).then(|| {
            let values = self.read(first_row..self.next_row);
            values.map(|values| CsrBlock { first_row, values }).inspect_err(|_| self.next_row = rows)
        })
    }
}

//! Reads a matrix in whichever form is smaller.

use ndarray::Array2;

use super::CsrArray;
use super::from_dense::Collector;
use crate::element::{Element, ElementType};
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::store::DenseTarget;
use crate::object::zeroed_array;
use crate::pipeline::{Destination, Memory, Order, Port, ReadOptions};

/// The tiles that are read to guess the share of non-zeros, and the cells in each, unless chunks are larger.
const SAMPLES: u64 = 8;
const SAMPLE_CELLS: u64 = 1 << 15;
const SAMPLE_COLS: u64 = 1 << 10;

/// The result of [`Matrix::read_auto`].
#[derive(Clone, Debug, PartialEq)]
pub enum DenseOrCsr<T> {
    /// Every cell.
    Dense(Array2<T>),
    /// The non-zeros.
    Csr(CsrArray<T>),
}

/// Arrays that can hold a matrix as dense or as CSR with 32-bit indices. The form that they were given last is the result.
pub trait AutoTarget {
    /// How the calls fail.
    type Error: From<Error>;

    /// The size of one CSR pointer.
    const POINTER_BYTES: usize;

    /// The size of one value.
    const VALUE_BYTES: usize;

    /// The most entries that the CSR arrays can take, or `None` if they cannot have the matrix's shape.
    fn most_entries(&self) -> Option<u64>;

    /// Reads the matrix as CSR, and returns whether it has at most `most_entries` non-zeros. It may give up as soon as
    /// it finds more.
    fn read_csr(&mut self, most_entries: u64) -> Result<bool, Self::Error>;

    /// Reads the matrix as dense, and returns the number of non-zeros.
    fn read_dense(&mut self) -> Result<u64, Self::Error>;

    /// Converts the dense matrix that was just read to CSR.
    fn compress(&mut self) -> Result<(), Self::Error>;
}

/// The target of [`Matrix::read_auto`].
struct OwnArrays<'a, T> {
    matrix: &'a Matrix,
    result: DenseOrCsr<T>,
}

impl<T: Element> AutoTarget for OwnArrays<'_, T> {
    type Error = Error;
    const POINTER_BYTES: usize = size_of::<usize>();
    const VALUE_BYTES: usize = size_of::<T>();

    fn most_entries(&self) -> Option<u64> {
        Some(u64::MAX)
    }

    fn read_csr(&mut self, most_entries: u64) -> Result<bool> {
        let csr = self.matrix.read_csr()?;
        let fits = csr.non_zeros() <= most_entries;
        self.result = DenseOrCsr::Csr(csr);
        Ok(fits)
    }

    fn read_dense(&mut self) -> Result<u64> {
        let (dense, non_zeros) = match &self.result {
            // That is faster than reading the file again.
            DenseOrCsr::Csr(csr) => (self.matrix.spread(csr)?, csr.non_zeros()),
            DenseOrCsr::Dense(_) => {
                let mut dense = zeroed_array(&[self.matrix.rows(), self.matrix.cols()])?;
                let non_zeros = self.matrix.read_into(dense.view_mut())?;
                (dense, non_zeros)
            }
        };
        self.result = DenseOrCsr::Dense(dense);
        Ok(non_zeros)
    }

    fn compress(&mut self) -> Result<()> {
        let DenseOrCsr::Dense(dense) = &self.result else { return Ok(()) };
        let shape = [self.matrix.rows(), self.matrix.cols()];
        let (collector, cells) = (Collector::new(shape[1]), dense.as_slice().unwrap_or_default());
        for (offset, cells) in (0..).step_by(SAMPLE_CELLS as usize).zip(cells.chunks(SAMPLE_CELLS as usize)) {
            collector.add(offset, bytemuck::cast_slice(cells))?;
        }
        self.result =
            DenseOrCsr::Csr(CsrArray { shape, lines: collector.into_lines(shape[0], self.matrix.options.threads)? });
        Ok(())
    }
}

/// A destination for a read that is only counted.
struct Nowhere;

impl Destination for Nowhere {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        work(&mut Nowhere)
    }

    fn is_zeroed(&self) -> bool {
        true
    }
}

impl Port for Nowhere {
    fn put(&mut self, _: u64, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

impl Matrix {
    /// Reads the matrix as a dense array or as CSR, whichever takes fewer bytes.
    ///
    /// A sample decides how to read. Where it misleads, the result is converted, and both forms are held briefly.
    pub fn read_auto<T: Element>(&self) -> Result<DenseOrCsr<T>> {
        let mut arrays = OwnArrays { matrix: self, result: DenseOrCsr::Dense(Array2::default((0, 0))) };
        self.read_smaller_form(&mut arrays).map(|()| arrays.result).map_err(|error| self.blame(error))
    }

    pub(crate) fn read_smaller_form<A: AutoTarget>(&self, target: &mut A) -> Result<(), A::Error> {
        let most = self.most_entries_smaller_than_dense::<A>().min(target.most_entries());
        if let Some(most) = most
            && self.estimate_non_zeros()? <= most
            && target.read_csr(most)?
        {
            return Ok(());
        }
        let non_zeros = target.read_dense()?;
        if most.is_some_and(|most| non_zeros <= most) { target.compress() } else { Ok(()) }
    }

    /// `None` if CSR is never smaller, or cannot have this many columns.
    fn most_entries_smaller_than_dense<A: AutoTarget>(&self) -> Option<u64> {
        let [rows, cols] = [self.rows(), self.cols()].map(u128::from);
        let (pointer, value) = (A::POINTER_BYTES as u128, A::VALUE_BYTES as u128);
        let room = (rows * cols).saturating_mul(value).checked_sub((rows + 1) * pointer + 1)?;
        (cols <= u32::MAX.into()).then(|| (room / (size_of::<u32>() as u128 + value)).try_into().unwrap_or(u64::MAX))
    }

    fn spread<T: Element>(&self, csr: &CsrArray<T>) -> Result<Array2<T>> {
        let mut dense: Array2<T> = zeroed_array(&csr.shape)?;
        let mut view = dense.view_mut();
        // SAFETY: the cells are values of `T`, and the new array has no gaps between its elements.
        let (memory, origin) = unsafe { Memory::of_view(&mut view, 1) };
        let (destination, strides) = (&memory.zeroed(true), self.strides(Order::Rows)?);
        csr.lines.spread(
            csr.cols(),
            &DenseTarget {
                kind: T::TYPE,
                destination,
                origin,
                strides,
                counts_non_zeros: false,
                options: &self.options,
            },
        )?;
        Ok(dense)
    }

    /// A guess at the count of non-zeros: from the pointers of sparse storage, and otherwise from a few tiles.
    pub fn estimate_non_zeros(&self) -> Result<u64> {
        let (rows, cols) = (self.rows(), self.cols());
        let scaled =
            |found: u64, looked_at: f64| (found as f64 / looked_at.max(1.0) * rows as f64 * cols as f64).round() as u64;
        if self.is_sparse() {
            let [all_rows, all_cols] = self.store.shape();
            return Ok(self
                .stored_entries()?
                .unwrap_or_else(|| scaled(self.all_stored_entries(), all_rows as f64 * all_cols as f64)));
        }
        let grain = self.in_store_order([0, 1].map(|axis| self.store.grain(axis)));
        let width = grain[1].clamp(SAMPLE_COLS, 64 * SAMPLE_CELLS).min(cols).max(1);
        let height = (SAMPLE_CELLS / width).max(1);
        // At most every eighth chunk is looked at, so that the guess costs little beside the read.
        let tiles = rows.div_ceil(height.max(grain[0])).saturating_mul(cols.div_ceil(width));
        let samples = (tiles / 8).clamp(1, SAMPLES);
        let quiet = self.with_options(ReadOptions::default().threads(self.options.threads));
        let (mut found, mut looked_at) = (0, 0.0);
        for sample in 0..samples {
            // Rows and columns advance at different rates, so that the tiles do not all lie on the diagonal.
            let top = rows / (2 * samples) * (2 * sample + 1);
            let left = cols / width / samples * (sample * 3 % samples) * width;
            let tile = quiet.slice(top..rows.min(top + height), left..cols.min(left + width))?;
            found += tile.read_to(ElementType::Float64, Order::Rows, &Nowhere)?;
            looked_at += (tile.rows() * tile.cols()) as f64;
        }
        Ok(scaled(found, looked_at))
    }
}

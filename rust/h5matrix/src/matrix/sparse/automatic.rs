//! Reads a matrix in whichever form is smaller.

use ndarray::Array2;

use super::CsrArray;
use super::from_dense::Collector;
use crate::element::{Element, ElementType};
use crate::error::Result;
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

/// A destination for a read that is only counted.
struct Nowhere;

impl Destination for Nowhere {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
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
        let (rows, cols, size) = (self.rows(), self.cols(), size_of::<T>() as u128);
        let is_csr_smaller = |non_zeros: u64| {
            let csr = (u128::from(rows) + 1) * size_of::<usize>() as u128 + u128::from(non_zeros) * (4 + size);
            cols <= u32::MAX.into() && csr < (u128::from(rows) * u128::from(cols)).saturating_mul(size)
        };
        let read = || {
            if is_csr_smaller(0) && is_csr_smaller(self.estimate_non_zeros()?) {
                let csr = self.read_csr::<T>()?;
                return if is_csr_smaller(csr.non_zeros()) {
                    Ok(DenseOrCsr::Csr(csr))
                } else {
                    self.spread(&csr).map(DenseOrCsr::Dense)
                };
            }
            let mut dense = zeroed_array(&[rows, cols])?;
            if !is_csr_smaller(self.read_into(dense.view_mut())?) {
                return Ok(DenseOrCsr::Dense(dense));
            }
            let (collector, cells) = (Collector::new(cols), dense.as_slice().unwrap_or_default());
            let mut steps = (0..).step_by(SAMPLE_CELLS as usize).zip(cells.chunks(SAMPLE_CELLS as usize));
            collector.attach(&mut |port| {
                steps.try_for_each(|(offset, cells)| port.put(offset, bytemuck::cast_slice(cells)))
            })?;
            Ok(DenseOrCsr::Csr(CsrArray { shape: [rows, cols], lines: collector.into_lines(rows)? }))
        };
        read().map_err(|error| self.blame(error))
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
        if let Some(store) = self.store.as_sparse() {
            let [all_rows, all_cols] = self.store.shape();
            return Ok(self
                .stored_entries()?
                .unwrap_or_else(|| scaled(store.stored_entries(), all_rows as f64 * all_cols as f64)));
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

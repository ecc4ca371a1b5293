//! A dataset of numbers as a matrix.

use super::store::{DenseTarget, Store};
use crate::element::{Conversion, Number};
use crate::error::Result;
use crate::object::{Dataset, Object};
use crate::pipeline::{Axis, Picks, Request};

pub(super) struct DenseStore {
    dataset: Dataset,
    number: Number,
    /// How many of the dataset's axes make the rows. The others make the columns.
    row_axes: usize,
}

impl DenseStore {
    /// The first axis makes the rows.
    pub(super) fn new(dataset: Dataset) -> Result<Self> {
        Ok(Self { number: dataset.number()?, row_axes: dataset.shape().len().min(1), dataset })
    }

    fn split<'a>(&self, per_axis: &'a [u64]) -> [&'a [u64]; 2] {
        per_axis.split_at(self.row_axes).into()
    }
}

impl Store for DenseStore {
    fn object(&self) -> &Object {
        &self.dataset
    }

    fn shape(&self) -> [u64; 2] {
        if self.dataset.is_null() { [0, 0] } else { self.split(self.dataset.shape()).map(|axes| axes.iter().product()) }
    }

    fn grain(&self, axis: usize) -> u64 {
        let Some(chunk_shape) = self.dataset.chunk_shape() else { return 1 };
        match (self.split(chunk_shape)[axis], self.split(self.dataset.shape())[axis]) {
            ([chunk, ..], [extent, inner @ ..]) => (*chunk.min(extent) * inner.iter().product::<u64>()).max(1),
            _ => 1,
        }
    }

    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let col_axes = self.dataset.shape().len() - self.row_axes;
        self.dataset.run(&Request {
            axes: &[Axis::new(self.row_axes, rows, target.strides[0]), Axis::new(col_axes, cols, target.strides[1])],
            transform: &Conversion::new(self.number, target.kind)?,
            destination: target.destination,
            origin: target.origin,
            counts: target.counts_non_zeros.then_some(target.kind),
            options: target.options,
        })
    }
}

//! A dataset of numbers as a matrix.

use super::decoding::Decoding;
use super::store::{DenseTarget, Store};
use crate::element::{ElementType, FloatLayout};
use crate::error::{Result, error};
use crate::object::{Dataset, Object, Upcoming};
use crate::pipeline::{Axis, Picks, Request, Runs};

pub(super) struct DenseStore {
    pub dataset: Dataset,
    pub decoding: Decoding,
    /// How many of the dataset's axes make the rows. The others make the columns.
    pub row_axes: usize,
    pub is_boolean: bool,
}

impl DenseStore {
    /// The first axis makes the rows, and every number stands for itself.
    pub(super) fn new(dataset: Dataset) -> Result<Self> {
        let is_boolean = dataset.datatype().element_type() == Some(ElementType::Bool);
        let (decoding, row_axes) = (Decoding::plain(dataset.number()?), dataset.shape().len().min(1));
        Ok(Self { dataset, decoding, row_axes, is_boolean })
    }

    /// As [`DenseStore::new`], also for elements that are arrays of numbers, whose axes join those of the columns.
    pub(super) fn unfolding(dataset: Dataset) -> Result<Self> {
        let row_axes = dataset.shape().len().min(1);
        Ok(Self { row_axes, ..Self::new(dataset.unfolded()?)? })
    }

    pub(super) fn split<'a>(&self, per_axis: &'a [u64]) -> [&'a [u64]; 2] {
        per_axis.split_at(self.row_axes).into()
    }

    /// The runs may leave gaps in the target.
    pub(super) fn read_runs(&self, [rows, cols]: [Runs<'_>; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let col_axes = self.dataset.shape().len() - self.row_axes;
        let axes = &[Axis::new(self.row_axes, rows, target.strides[0]), Axis::new(col_axes, cols, target.strides[1])];
        self.read_axes(axes, target)
    }

    /// The strides are those of the axes, and not the target's.
    pub(super) fn read_axes(&self, axes: &[Axis<'_>], target: &DenseTarget<'_>) -> Result<u64> {
        self.decoding.with_transform(target.kind, &target.options.rounding, |transform| {
            self.dataset.run(&Request {
                axes,
                transform,
                destination: target.destination,
                origin: target.origin,
                counts: target.counts_non_zeros.then_some(target.kind),
                options: target.options,
            })
        })
    }
}

/// How many neighbouring indices are decoded together, where these axes are folded into one.
pub(super) fn grain(chunk_shape: &[u64], shape: &[u64]) -> u64 {
    match (chunk_shape, shape) {
        ([chunk, ..], [extent, inner @ ..]) => {
            inner.iter().fold(*chunk.min(extent), |grain, &extent| grain.saturating_mul(extent)).max(1)
        }
        _ => 1,
    }
}

impl Store for DenseStore {
    fn object(&self) -> &Object {
        &self.dataset
    }

    fn shape(&self) -> [u64; 2] {
        if self.dataset.is_null() { [0, 0] } else { self.split(self.dataset.shape()).map(|axes| axes.iter().product()) }
    }

    fn datasets(&self) -> Vec<&Dataset> {
        vec![&self.dataset]
    }

    fn grain(&self, axis: usize) -> u64 {
        let Some(chunk_shape) = self.dataset.chunk_shape() else { return 1 };
        grain(self.split(chunk_shape)[axis], self.split(self.dataset.shape())[axis])
    }

    fn stored_type(&self) -> Option<ElementType> {
        self.decoding.number.element_type().filter(|_| self.decoding.is_plain())
    }

    fn element_type(&self, _: &Picks) -> ElementType {
        self.decoding.element_type(if self.is_boolean {
            ElementType::Bool
        } else {
            self.decoding.number.holding_type()
        })
    }

    fn narrow_float(&self, _: &Picks) -> Option<FloatLayout> {
        self.decoding.number.narrow_float().filter(|_| self.decoding.is_plain())
    }

    fn array_shape(&self) -> Option<&[u64]> {
        Some(self.dataset.shape()).filter(|shape| self.row_axes == shape.len().min(1))
    }

    fn as_dense(&self) -> Option<&DenseStore> {
        Some(self)
    }

    fn offsets_of(&self, cells: &[[u64; 2]]) -> Result<Vec<Option<u64>>> {
        let cols = self.shape()[1];
        self.dataset.offsets_of(&Vec::from_iter(cells.iter().map(|[row, col]| row * cols + col)))
    }

    fn upcoming(&self, [rows, cols]: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        let axes = [(self.row_axes, rows.into()), (self.dataset.shape().len() - self.row_axes, cols.into())];
        Ok(Vec::from_iter(Upcoming::new(&self.dataset, axes)))
    }

    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        self.read_runs(picks.map(Runs::from), target)
    }
}

/// A matrix of which no values are stored. For one without rows or without columns, MATLAB and pandas store a
/// placeholder.
pub(super) struct EmptyStore {
    pub object: Object,
    pub shape: [u64; 2],
    /// Why a read fails, if the matrix may have cells.
    pub refusal: Option<&'static str>,
}

impl Store for EmptyStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        self.shape
    }

    fn datasets(&self) -> Vec<&Dataset> {
        Vec::new()
    }

    fn grain(&self, _: usize) -> u64 {
        1
    }

    fn element_type(&self, _: &Picks) -> ElementType {
        ElementType::Float64
    }

    fn read_dense(&self, _: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        match self.refusal {
            Some(cause) => Err(error!(NotFound, "{cause}")),
            None => target.options.report(0, 0).map(|()| 0),
        }
    }
}

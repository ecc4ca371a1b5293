//! Where a write takes its elements from.

use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{ArrayView, Dimension};

use crate::element::{Conversion, Element, ElementType};
use crate::error::Result;
use crate::pipeline::{Order, extent_of};

/// Numbered cells that several threads read.
pub trait Origin: Sync {
    /// Calls `work` with a port for this thread. Each thread that takes part in a write does so, perhaps many times.
    fn attach(&self, work: &mut dyn FnMut(&mut dyn OriginPort) -> Result<()>) -> Result<()>;
}

/// One thread's way into an [`Origin`].
pub trait OriginPort {
    /// Fills `cells`, which is aligned for the element type, with consecutive cells from `offset` on.
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> Result<()>;

    /// The memory of `count` consecutive cells, if they can be read in place.
    fn window(&mut self, _offset: u64, _count: usize) -> Option<&[u8]> {
        None
    }

    /// Whether `count` consecutive cells are known to be zero without looking at each. A write that leaves out chunks
    /// of zeros then need not get them.
    fn is_known_zero(&mut self, _offset: u64, _count: usize) -> bool {
        false
    }
}

/// An array of numbers to be written.
#[derive(Clone)]
pub struct InputArray<'a> {
    pub(crate) kind: ElementType,
    pub(crate) strided: Strided<'a>,
}

/// Where the elements of an array lie in an origin, whatever their type.
#[derive(Clone)]
pub(crate) struct Strided<'a> {
    pub(super) origin: &'a dyn Origin,
    pub(crate) shape: Vec<u64>,
    pub(super) strides: Vec<i64>,
    /// The offset of the first element.
    pub(super) first: i64,
}

impl<'a> InputArray<'a> {
    /// An array whose elements are those of `origin`, from 0 on, in `order`.
    pub fn new(origin: &'a dyn Origin, kind: ElementType, shape: &[u64], order: Order) -> Self {
        Self { kind, strided: Strided::new(origin, shape, order) }
    }

    /// As [`InputArray::new`], but `order` is that of the matrix whose rows are the first axis: the other axes stay in
    /// row order among themselves.
    pub fn of_matrix(origin: &'a dyn Origin, kind: ElementType, shape: &[u64], order: Order) -> Self {
        let strides = order.matrix_strides(shape);
        Self { kind, strided: Strided { origin, shape: shape.to_vec(), strides, first: 0 } }
    }

    pub(crate) fn shape(&self) -> &[u64] {
        &self.strided.shape
    }

    pub(crate) fn count(&self) -> u64 {
        self.strided.count()
    }

    pub(crate) fn rows(&self, rows: Range<u64>) -> Self {
        Self { kind: self.kind, strided: self.strided.rows(rows) }
    }

    pub(crate) fn part(&self, corner: &[u64], shape: Vec<u64>) -> Self {
        Self { kind: self.kind, strided: self.strided.part(corner, shape) }
    }

    /// The elements of a matrix, with each row split into the axes of `row_shape`.
    pub(crate) fn with_row_shape(&self, row_shape: &[u64]) -> Self {
        let Strided { shape, strides, .. } = &self.strided;
        let inner = Order::Rows.strides(row_shape).into_iter().map(|stride| stride * strides[1]);
        let (shape, strides) = ([&shape[..1], row_shape].concat(), [strides[0]].into_iter().chain(inner).collect());
        Self { kind: self.kind, strided: Strided { shape, strides, ..self.strided } }
    }

    /// The same elements, with axes of length 1 added or dropped at the end.
    pub(crate) fn with_rank(&self, rank: usize) -> Self {
        let mut array = self.clone();
        array.strided.shape.resize(rank, 1);
        array.strided.strides.resize(rank, 1);
        array
    }

    /// The same elements, with the axes in reverse order.
    pub(crate) fn reversed(&self) -> Self {
        Self { kind: self.kind, strided: self.strided.permuted(&Vec::from_iter((0..self.shape().len()).rev())) }
    }

    pub(crate) fn conversion_to(&self, kind: ElementType) -> Result<Conversion> {
        Conversion::new(self.kind.number(), kind)
    }
}

impl<'a> Strided<'a> {
    pub(crate) fn new(origin: &'a dyn Origin, shape: &[u64], order: Order) -> Self {
        Self { origin, shape: shape.to_vec(), strides: order.strides(shape), first: 0 }
    }

    /// The part that starts at `corner`.
    pub(crate) fn part(&self, corner: &[u64], shape: Vec<u64>) -> Self {
        let first = self.first + corner.iter().zip(&self.strides).map(|(&at, stride)| at as i64 * stride).sum::<i64>();
        Self { origin: self.origin, shape, strides: self.strides.clone(), first }
    }

    pub(super) fn rows(&self, rows: Range<u64>) -> Self {
        self.part(&[rows.start], [&[rows.end - rows.start], &self.shape[1..]].concat())
    }

    pub(crate) fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    /// Whether the elements follow each other in row order.
    pub(super) fn is_consecutive(&self) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(Order::Rows.strides(&self.shape));
        axes.all(|((&extent, &stride), dense)| extent == 1 || stride == dense)
    }

    /// The same elements along one axis, if they follow each other in row order.
    pub(super) fn flattened(&self) -> Option<Self> {
        self.is_consecutive().then(|| Self { shape: vec![self.count()], strides: vec![1], ..*self })
    }

    /// The axis along which the elements follow each other, if there is one.
    pub(super) fn fastest_axis(&self) -> Option<usize> {
        (0..self.shape.len()).rfind(|&axis| self.shape[axis] > 1 && self.strides[axis] == 1)
    }

    /// Whether this is a matrix of which the origin knows that it holds only zeros.
    pub(super) fn is_known_zero(&self, port: &mut dyn OriginPort) -> bool {
        let ((&[count, length], &[step, 1]) | (&[length, count], &[1, step])) = (&self.shape[..], &self.strides[..])
        else {
            return false;
        };
        (0..count as i64).all(|run| port.is_known_zero((self.first + run * step) as u64, length as usize))
    }

    /// The same elements, with the axes in this order.
    pub(super) fn permuted(&self, axes: &[usize]) -> Self {
        let (shape, strides) = axes.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Self { shape, strides, ..*self }
    }
}

/// Memory of this process as an origin. Cells are numbered from its lowest address.
#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a> {
    lowest: *const u8,
    cells: u64,
    cell_size: usize,
    borrowed: PhantomData<&'a [u8]>,
}

// SAFETY: it only reads elements that are borrowed, and that are `Sync`.
unsafe impl Sync for Borrowed<'_> {}

impl<'a> Borrowed<'a> {
    pub(crate) fn of_bytes(bytes: &'a [u8], cell_size: usize) -> Self {
        Self { lowest: bytes.as_ptr(), cells: (bytes.len() / cell_size) as u64, cell_size, borrowed: PhantomData }
    }

    /// Calls `write` with the view as an array to be written.
    pub(crate) fn with_view<T: Element, D: Dimension, R>(
        view: ArrayView<'a, T, D>,
        write: impl FnOnce(&InputArray<'_>) -> R,
    ) -> R {
        let (first, cells) = extent_of(view.shape(), view.strides());
        let origin = Self {
            lowest: view.as_ptr().wrapping_sub(first).cast(),
            cells,
            cell_size: size_of::<T>(),
            borrowed: PhantomData,
        };
        let strided = Strided {
            origin: &origin,
            shape: view.shape().iter().map(|&extent| extent as u64).collect(),
            strides: view.strides().iter().map(|&stride| stride as i64).collect(),
            first: first as i64,
        };
        write(&InputArray { kind: T::TYPE, strided })
    }

    fn cells(&self, offset: u64, count: usize) -> &[u8] {
        assert!(offset <= self.cells && count as u64 <= self.cells - offset, "cells outside the origin");
        // SAFETY: the range lies inside the borrowed memory, as just checked. An array addresses cells by its view's
        // own shape and strides, so the range holds only elements of the view, and those have no padding.
        unsafe { std::slice::from_raw_parts(self.lowest.add(offset as usize * self.cell_size), count * self.cell_size) }
    }
}

impl Origin for Borrowed<'_> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn OriginPort) -> Result<()>) -> Result<()> {
        work(&mut { *self })
    }
}

impl OriginPort for Borrowed<'_> {
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> Result<()> {
        cells.copy_from_slice(self.cells(offset, cells.len() / self.cell_size));
        Ok(())
    }

    fn window(&mut self, offset: u64, count: usize) -> Option<&[u8]> {
        Some(self.cells(offset, count))
    }
}

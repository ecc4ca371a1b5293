//! Cuts an array into pieces, which several threads gather.

use std::sync::Mutex;

use super::gather::{Gatherer, transformed};
use super::{InputArray, Strided};
use crate::element::{ElementType, Transform};
use crate::error::Result;
use crate::format::chunk_index::grid;
use crate::format::row_strides;
use crate::pipeline::parallel::{Job, lock};
use crate::storage::memory::Scratch;

/// Linux caches a file in pages up to this large, where a write covers them whole.
pub(super) const PIECE_BYTES: u64 = 2 << 20;
/// A transposed array is taken in pieces of at least this many rows, which make its runs in memory long.
const TRANSPOSED_ROWS: u64 = 64;

/// An array laid over a grid.
pub(super) struct Pieces<'a> {
    array: &'a Strided<'a>,
    shape: &'a [u64],
    grid: Vec<u64>,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(array: &'a Strided<'a>, shape: &'a [u64]) -> Self {
        Self { array, shape, grid: grid(&array.shape, shape) }
    }

    pub(super) fn count(&self) -> u64 {
        self.grid.iter().product()
    }

    /// Where the piece starts within the array, and the piece.
    pub(super) fn get(&self, mut number: u64) -> (Vec<u64>, Strided<'a>) {
        let (mut corner, mut shape) = (vec![0; self.grid.len()], self.shape.to_vec());
        for axis in (0..self.grid.len()).rev() {
            corner[axis] = number % self.grid[axis] * self.shape[axis];
            shape[axis] = shape[axis].min(self.array.shape[axis] - corner[axis]);
            number /= self.grid[axis];
        }
        let piece = self.array.part(&corner, shape);
        (corner, piece)
    }
}

/// Calls `emit` with every stretch of `array` that is consecutive in a dataset of `shape`, where the array starts
/// at `corner`: with its offset in bytes, and its transformed elements.
pub(super) fn for_stretches(
    array: &Strided<'_>,
    corner: &[u64],
    shape: &[u64],
    transform: &dyn Transform,
    threads: usize,
    emit: &(dyn Fn(u64, &[u8]) -> Result<()> + Sync),
) -> Result<()> {
    if array.count() == 0 {
        return Ok(());
    }
    let (given_size, size) = (transform.input_size(), transform.output_size());
    let (mut room, mut piece_shape) = ((PIECE_BYTES / given_size.max(size) as u64).max(1), array.shape.clone());
    let fastest = array.fastest_axis().unwrap_or(usize::MAX);
    for (axis, extent) in piece_shape.iter_mut().enumerate().rev() {
        let kept_for_rows = if axis > fastest { TRANSPOSED_ROWS } else { 1 };
        *extent = (room / kept_for_rows).clamp(1, *extent);
        room /= *extent;
    }
    let (pieces, strides) = (Pieces::new(array, &piece_shape), row_strides(shape));
    Job { pieces: 0..pieces.count(), threads, longest_claim: 1, poll: &|_| Ok(()) }.run(&|tickets| {
        let (mut gatherer, mut buffer) = (Gatherer::default(), Scratch::default());
        array.origin.attach(&mut |port| {
            for (within, piece) in tickets.map(|number| pieces.get(number)) {
                let partial = (0..shape.len()).rfind(|&axis| piece.shape[axis] < shape[axis]).unwrap_or(0);
                let length = piece.shape[partial..].iter().product::<u64>() as usize * size;
                let start: u64 = (0..shape.len()).map(|axis| (corner[axis] + within[axis]) * strides[axis]).sum();
                let elements =
                    transformed(transform, gatherer.gather(port, &piece, given_size, &piece.shape)?, &mut buffer)?;
                for (index, stretch) in elements.chunks_exact(length).enumerate() {
                    let (mut rest, mut offset) = (index as u64, start);
                    for axis in (0..partial).rev() {
                        (offset, rest) = (offset + rest % piece.shape[axis] * strides[axis], rest / piece.shape[axis]);
                    }
                    emit(offset * size as u64, stretch)?;
                }
            }
            Ok(())
        })
    })
}

/// Calls `visit`, from several threads, with every stretch of `array` as `kind` and its position in row order.
pub(crate) fn for_elements(
    array: &InputArray<'_>,
    kind: ElementType,
    threads: usize,
    visit: &(dyn Fn(u64, &[u8]) -> Result<()> + Sync),
) -> Result<()> {
    let corner = vec![0; array.shape().len()];
    for_stretches(&array.strided, &corner, array.shape(), &array.conversion_to(kind)?, threads, &|offset, bytes| {
        visit(offset / kind.size() as u64, bytes)
    })
}

/// Fails if `transform` refuses an element of `array`.
pub(crate) fn try_elements(array: &InputArray<'_>, transform: &dyn Transform, threads: usize) -> Result<()> {
    for_stretches(&array.strided, &vec![0; array.shape().len()], array.shape(), transform, threads, &|_, _| Ok(()))
}

/// Copies `array` to `out`, as `stored` and in row order.
pub(crate) fn gather_all(array: &InputArray<'_>, stored: ElementType, out: &mut [u8]) -> Result<()> {
    gather(array, &array.conversion_to(stored)?, out)
}

/// Copies `array` to `out`, transformed and in row order.
pub(crate) fn gather(array: &InputArray<'_>, transform: &dyn Transform, out: &mut [u8]) -> Result<()> {
    let (out, corner) = (Mutex::new(out), vec![0; array.shape().len()]);
    for_stretches(&array.strided, &corner, array.shape(), transform, 1, &|offset, bytes| {
        lock(&out)[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    })
}

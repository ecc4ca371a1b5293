//! The one read pipeline, and the one write pipeline.
//!
//! Neither knows the type of the elements, only their size. A [`Transform`](crate::element::Transform) converts them
//! while they are in the processor's cache.

mod copy;
pub(crate) mod grid;
pub(crate) mod parallel;
mod read;
mod reorder;
mod write;

pub(crate) use copy::fill;
pub(crate) use read::{
    Axis, Course, Memory, Picks, Placement, Request, Run, Runs, Stored, Watched, put_rectangle, ranges_needed, read,
};
pub use read::{Destination, Port, ReadOptions};
pub(crate) use reorder::Reorder;
pub(crate) use write::{
    Borrowed, ChunkEncoder, EncodedChunks, Encoding, EncodingSpace, Metadata, Output, PlainChunk, RowBatch, Strided,
    Written, for_elements, gather, gather_all, try_elements, write, write_contiguous,
};
pub use write::{InputArray, Origin, OriginPort};

/// How the cells of a matrix follow each other in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Row after row.
    Rows,
    /// Column after column.
    Columns,
}

impl Order {
    /// The distances between neighbours along each axis of `shape`.
    pub(crate) fn strides(self, shape: &[u64]) -> Vec<i64> {
        let mut axes = Vec::from_iter(0..shape.len());
        if self == Self::Rows {
            axes.reverse();
        }
        let (mut strides, mut stride) = (vec![0; shape.len()], 1i64);
        for axis in axes {
            strides[axis] = stride;
            stride = stride.wrapping_mul(shape[axis] as i64);
        }
        strides
    }

    /// As [`Order::strides`], for the matrix whose rows are the first axis. The other axes stay in row order.
    pub(crate) fn matrix_strides(self, shape: &[u64]) -> Vec<i64> {
        let mut strides = Self::Rows.strides(shape);
        if let (Self::Columns, [first, others @ ..]) = (self, &mut strides[..]) {
            *first = 1;
            others.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(shape[0] as i64));
        }
        strides
    }
}

/// For an array with these strides: the number of its first element, counted from the lowest address, and the
/// number of cells from the lowest to the highest.
fn extent_of(shape: &[usize], strides: &[isize]) -> (usize, u64) {
    if shape.contains(&0) {
        return (0, 0);
    }
    let reach = |sign: isize| -> usize {
        let axes = shape.iter().zip(strides).filter(|(_, stride)| stride.signum() == sign);
        axes.map(|(length, stride)| (length - 1) * stride.unsigned_abs()).sum()
    };
    (reach(-1), (reach(-1) + reach(1) + 1) as u64)
}

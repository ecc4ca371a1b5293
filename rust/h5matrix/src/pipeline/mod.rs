//! The one read pipeline, and the one write pipeline.
//!
//! Both are blind to types: they move elements of some size, and a [`Transform`](crate::element::Transform)
//! converts them while they are in cache.

mod copy;
mod destination;
mod lane;
mod options;
pub(crate) mod parallel;
mod picks;
mod plan;
mod read;
mod tile;
mod write;

pub(crate) use copy::fill;
pub(crate) use destination::Memory;
pub use destination::{Destination, Port};
pub use options::ReadOptions;
pub(crate) use picks::{Axis, Picks, Run};
pub(crate) use read::{Placement, Request, Stored, read};
pub(crate) use tile::put_rectangle;
pub use write::{Block, Origin, OriginPort};
pub(crate) use write::{
    Borrowed, ChunkEncoder, Encoding, Metadata, Output, PlainChunk, Strided, for_elements, gather_all, write,
};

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
    pub fn strides(self, shape: &[u64]) -> Vec<i64> {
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
}

//! The structures of the HDF5 file format, one file each, named as in its specification.
//!
//! Start at [`Container`], the open file. It reads the superblock, which leads to the root's object header. A header is
//! a list of messages, and those lead to everything else. [`Cursor`] decodes the fields of a structure, and [`Encoder`]
//! encodes them.
//!
//! An *address* counts from the superblock, as it does on disk, and an *offset* from the start of the file. They differ
//! if the file has a user block, and only [`Container`] converts between them.

pub(crate) mod attribute;
pub(crate) mod btree1;
mod btree1_editor;
pub(crate) mod btree2;
mod btree2_editor;
mod cache_image;
pub(crate) mod change;
mod checksum;
pub(crate) mod chunk_index;
mod container;
mod cursor;
pub(crate) mod data_layout;
pub(crate) mod dataspace;
pub(crate) mod datatype;
mod datatype_building;
mod datatype_decoding;
mod datatype_text;
mod dense_storage;
mod description;
mod encoder;
pub(crate) mod external_files;
mod few_elements;
pub(crate) mod fill_value;
pub(crate) mod filter_pipeline;
pub(crate) mod fractal_heap;
mod fractal_heap_writer;
pub(crate) mod global_heap;
pub(crate) mod group;
mod header_address;
mod limits;
pub(crate) mod link;
pub(crate) mod link_info;
pub(crate) mod listings;
pub(crate) mod local_heap;
mod meter;
pub(crate) mod object_header;
mod other_writer;
mod prefetch;
pub(crate) mod reference;
pub(crate) mod selection;
pub(crate) mod shared_message;
pub(crate) mod superblock;
pub(crate) mod superblock_extension;
pub(crate) mod symbol_table;
pub(crate) mod symbol_table_editor;
pub(crate) mod virtual_mapping;

pub(crate) use checksum::lookup3;
pub(crate) use container::Container;
pub(crate) use cursor::{Cursor, text, until_zero};
pub(crate) use description::Description;
pub(crate) use encoder::{Edit, Encoder, Space};
pub(crate) use header_address::HeaderAddress;
pub(crate) use limits::Limits;
pub(crate) use meter::{Cost, Meter};

use crate::error::Result;

/// The most axes that libhdf5 allows, and so that are written.
pub(crate) const MAX_RANK: usize = 32;
/// The largest single piece of metadata that is written, and by default read.
const MAX_METADATA: u64 = 1 << 30;

/// The widths, in bytes, of a file's addresses and lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sizes {
    pub address: usize,
    pub length: usize,
}

impl Sizes {
    pub(crate) const USUAL: Self = Self { address: 8, length: 8 };

    /// Whether a length field holds `length` without having all bits set, which means "unlimited".
    pub(crate) fn holds_length(self, length: u64) -> bool {
        length < u64::MAX >> (64 - 8 * self.length.min(8))
    }
}

/// The bytes needed for a field that holds numbers up to `largest`.
fn width_for(largest: u64) -> usize {
    largest.checked_ilog2().unwrap_or(0) as usize / 8 + 1
}

/// The first index below `count` for which `precedes` fails, or `count`.
fn partition_point(count: usize, precedes: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if precedes(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// The number of elements in `shape`, unless that overflows.
pub(crate) fn element_count(shape: &[u64]) -> Option<u64> {
    // Zeros are left out of the overflow check, so that any part of a shape that passes can be multiplied.
    let product = shape.iter().try_fold(1u64, |count, &extent| count.checked_mul(extent.max(1)))?;
    (product <= i64::MAX as u64).then_some(if shape.contains(&0) { 0 } else { product })
}

/// The distance between neighbours along each axis, in row order. `shape` must have an [`element_count`].
pub(crate) fn row_strides(shape: &[u64]) -> Vec<u64> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

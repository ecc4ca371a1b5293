//! Matrices that stay compressed in memory, column by column.
//!
//! The rows are cut into *bands*. One column of a band is a *packed block*, with an encoding of its own; in this
//! module, "block" always means that. Neighbouring blocks make a *strip*, which is one allocation and one thread's
//! piece of work. A *patch* is a value that a block's encoding cannot hold, and that is stored beside it as a double.

mod block;
mod build;
mod choice;
mod dictionary;
mod encoder;
mod grid;
mod kernels;
mod options;
mod product;
mod strip;
mod team;
#[cfg(test)]
mod tests;
mod tiles;

use std::fmt;
use std::sync::Arc;

use grid::Edges;
pub use options::PackOptions;
use strip::Strip;

/// A matrix of doubles that is compressed in memory without losing a bit, and is used without unpacking it. It never
/// changes, and its clones share their cells.
///
/// ```
/// # use h5matrix::ndarray::Array2;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/prices", &Array2::from_shape_fn((1000, 2), |(row, _)| row as f64 / 100.0), &Default::default())?;
/// # out.commit()?;
/// let prices = h5matrix::File::open(&path)?.matrix("/prices")?.read_packed()?;
/// assert!(prices.byte_size() < 3 * prices.rows() * prices.cols());
/// assert_eq!(prices.get(199, 1)?, 1.99);
///
/// let mut totals = vec![0.0; 1000];
/// prices.mul_vec(&[1.0, 3.0], &mut totals)?;
/// assert_eq!(totals[50], 2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct PackedArray {
    content: Arc<Content>,
    /// The caller's limit, or 0.
    threads: usize,
}

struct Content {
    shape: [u64; 2],
    non_zeros: u64,
    /// Of the rows. A matrix without cells has no bands and no groups.
    bands: Edges,
    /// Of the columns.
    groups: Edges,
    /// Band after band.
    strips: Vec<Strip>,
}

impl Content {
    fn strip(&self, band: usize, group: usize) -> &Strip {
        &self.strips[band * self.groups.parts() + group]
    }
}

impl PackedArray {
    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.content.shape[0]
    }

    /// The number of columns.
    pub fn cols(&self) -> u64 {
        self.content.shape[1]
    }

    /// The count of cells that are not zero. NaN counts, and -0.0 does not.
    pub fn non_zeros(&self) -> u64 {
        self.content.non_zeros
    }

    /// All the heap memory that it holds, in bytes, with headers and tables.
    pub fn byte_size(&self) -> u64 {
        let Content { bands, groups, strips, .. } = &*self.content;
        let shared = size_of::<(Content, [usize; 2])>(); // An `Arc` adds two counts.
        let tables = bands.heap_size() + groups.heap_size() + strips.capacity() * size_of::<Strip>();
        (shared + tables + strips.iter().map(Strip::heap_size).sum::<usize>()) as u64
    }

    /// The same matrix, with tiles and products on at most this many threads, the calling one included. 0 is as many
    /// as the rayon pool has. To begin with, the limit is the one that it was packed with.
    pub fn with_threads(&self, threads: usize) -> Self {
        Self { threads, ..self.clone() }
    }
}

impl fmt::Debug for PackedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PackedArray({} x {} in {} bytes)", self.rows(), self.cols(), self.byte_size())
    }
}

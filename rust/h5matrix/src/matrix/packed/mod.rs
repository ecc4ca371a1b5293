//! Matrices that stay compressed in memory.
//!
//! The rows are cut into *bands* and the columns into *groups*. A band and a group make a *strip*, which is one
//! allocation and one thread's piece of work. A strip holds its *lines*, which are its columns or its rows, in one of
//! two ways. Either each line is a *packed block* with an encoding of its own; in this module, "block" always means
//! that. Or the entries of all lines make one *list*. A *patch* is a value that a block's encoding cannot hold, and
//! that is stored beside it as a double.

mod block;
mod build;
mod choice;
mod dictionary;
mod encoder;
mod from_lines;
mod grid;
mod kernels;
mod list;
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
use strip::{Direction, Strip};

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
    /// Whether some zero has no value stored for it, so that products pass over it.
    omits_zeros: bool,
    /// That of most of the bytes.
    direction: Direction,
}

impl Content {
    fn new(mut bands: Edges, mut groups: Edges, mut strips: Vec<Strip>, non_zeros: u64) -> Self {
        bands.shrink();
        groups.shrink();
        strips.shrink_to_fit();
        let shape = [bands.extent(), groups.extent()];
        let size_of_all = |direction| -> usize {
            strips.iter().filter(|strip| strip.direction == direction).map(Strip::heap_size).sum()
        };
        let is_by_rows = size_of_all(Direction::Rows) >= size_of_all(Direction::Columns);
        let direction = if is_by_rows { Direction::Rows } else { Direction::Columns };
        let content = Self { shape, non_zeros, bands, groups, strips, omits_zeros: false, direction };
        let omits_zeros = content.places().any(|place| {
            let (strip, shape) = content.strip(place);
            strip.omits_zeros(shape)
        });
        Self { omits_zeros, ..content }
    }

    /// The band and the group of each strip.
    fn places(&self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.strips.len()).map(|number| [number / self.groups.parts(), number % self.groups.parts()])
    }

    /// A strip, with its rows and columns.
    fn strip(&self, [band, group]: [usize; 2]) -> (&Strip, [usize; 2]) {
        (&self.strips[band * self.groups.parts() + group], [self.bands.length(band), self.groups.length(group)])
    }

    /// Calls `each` with the row, the column and the value of every cell that is not 0.0. The cells of one row come
    /// in the order of their columns.
    fn for_each_entry(&self, mut each: impl FnMut([usize; 2], f64)) {
        for [band, group] in self.places() {
            let (strip, shape) = self.strip([band, group]);
            let [top, left] = [self.bands.indices(band).start, self.groups.indices(group).start];
            strip.for_each_entry(shape, |[row, col], value| each([top + row, left + col], value));
        }
    }

    fn heap_size(&self) -> u64 {
        let tables = self.bands.heap_size() + self.groups.heap_size() + self.strips.capacity() * size_of::<Strip>();
        (tables + self.strips.iter().map(Strip::heap_size).sum::<usize>()) as u64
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

    /// All the heap memory that it holds, in bytes, with headers and tables. Apart from a few dozen bytes for each
    /// part of about a megabyte, that is at most the size of the matrix as doubles, and at most that of its CSR arrays.
    pub fn byte_size(&self) -> u64 {
        // An `Arc` adds two counts.
        size_of::<(Content, [usize; 2])>() as u64 + self.content.heap_size()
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

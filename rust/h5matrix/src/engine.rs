//! Reads into and writes from memory that Rust does not own, such as the arrays of a JVM or of a database engine.
//!
//! The [`ndarray`] calls run on the same code. Use this module only if they would cost you a copy.
//!
//! | to | implement | and call |
//! |---|---|---|
//! | read dense values | [`Destination`] | [`read_matrix`], [`read_slab`], [`read_tile`] or a [`RowCursor`] |
//! | read CSR or CSC | [`SparseSink`] | [`read_sparse`] |
//! | read whichever is smaller | [`AutoTarget`] | [`read_auto`] |
//! | write an array | [`Origin`] | [`write_array`] or a [`DatasetWriter`] |
//! | write a matrix in blocks of rows | a [`RowSource`] | [`write_rows`] |
//!
//! A *cell* is one element of a destination or an origin. Cells are numbered from 0, and cross the interface as
//! bytes in this machine's byte order. An implementation reports its own failures with [`Error::new`](crate::Error::new).
//!
//! ```
//! use std::sync::Mutex;
//!
//! use h5matrix::engine::{self, Destination, Order, Port};
//! use h5matrix::{ElementType, File, Result};
//!
//! struct Bytes(Mutex<Vec<u8>>);
//!
//! impl Destination for Bytes {
//!     unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
//!         work(&mut &*self)
//!     }
//! }
//!
//! impl Port for &Bytes {
//!     fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
//!         self.0.lock().unwrap()[offset as usize..][..cells.len()].copy_from_slice(cells);
//!         Ok(())
//!     }
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("in.h5");
//! # let mut out = h5matrix::Writer::create(&path)?;
//! # out.write("/data", &h5matrix::ndarray::array![[1, 2], [3, 0]], &Default::default())?;
//! # out.commit()?;
//! let (matrix, bytes) = (File::open(&path)?.matrix("/data")?, Bytes(Mutex::new(vec![0; 4])));
//! let non_zeros = engine::read_matrix(&matrix, ElementType::UInt8, Order::Columns, &bytes)?;
//! assert_eq!((non_zeros, bytes.0.into_inner()?), (3, vec![1, 3, 2, 0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::ops::Range;

use crate::element::{Element, ElementType};
use crate::error::Result;
pub use crate::matrix::RowCursor;
pub use crate::matrix::sparse::{AutoTarget, SparseSink};
use crate::matrix::{Matrix, PackedArray};
use crate::object::{Dataset, Slab};
pub use crate::pipeline::{Destination, InputArray, Order, Origin, OriginPort, Port};
use crate::writer::{OpenMatrix, WriteOptions, Writer};
pub use crate::writer::{RowSource, Rows};

/// Fills the first `rows * cols` cells of `destination` with values of `kind`, in `order`. Returns the number of
/// cells that are not zero.
pub fn read_matrix(matrix: &Matrix, kind: ElementType, order: Order, destination: &dyn Destination) -> Result<u64> {
    matrix.read_to(kind, order, destination)
}

/// Fills the first cells of `destination` with a slab of a dataset, whose shape [`Dataset::shape_of`] tells.
///
/// `order` treats the slab as a matrix whose rows are its first axis. The other axes always stay in row order among
/// themselves.
pub fn read_slab(
    dataset: &Dataset,
    slab: &Slab,
    kind: ElementType,
    order: Order,
    destination: &dyn Destination,
) -> Result<()> {
    dataset.read_slab_to(slab, kind, order, destination)
}

/// Fills the first cells of `destination` with a tile of a packed matrix, as doubles in `order`. Returns the number
/// of cells that are not zero.
pub fn read_tile(
    packed: &PackedArray,
    rows: Range<u64>,
    cols: Range<u64>,
    order: Order,
    destination: &dyn Destination,
) -> Result<u64> {
    packed.read_to(rows, cols, order, destination)
}

/// Reads a matrix into arrays that are allocated once: as CSR for [`Order::Rows`], and otherwise as CSC.
///
/// If there are more than `most_entries` non-zeros, it returns `false` and never calls the sink.
pub fn read_sparse<T: Element>(
    matrix: &Matrix,
    order: Order,
    most_entries: u64,
    sink: &mut dyn SparseSink<T>,
) -> Result<bool> {
    matrix.read_to_sink(order, most_entries, &|| Ok(None), sink)
}

/// Has `target` read the matrix as dense or as CSR, whichever takes fewer bytes there. This is the rule behind
/// [`Matrix::read_auto`].
pub fn read_auto<A: AutoTarget>(matrix: &Matrix, target: &mut A) -> Result<(), A::Error> {
    matrix.read_smaller_form(target)
}

/// The order in which [`read_sparse`] needs no transposition.
pub fn stored_order(matrix: &Matrix) -> Order {
    matrix.stored_order()
}

/// The number of rows in each of the [`Matrix::csr_blocks`].
pub fn csr_block_height(matrix: &Matrix) -> u64 {
    matrix.csr_block_height()
}

/// Writes an array, as [`Writer::write`] does.
pub fn write_array(writer: &mut Writer, path: &str, array: &InputArray<'_>, options: &WriteOptions) -> Result<()> {
    writer.write_array(path, array, options)
}

/// Writes a matrix of `T` that comes in blocks of rows, with any options. If this fails, the matrix is left out and
/// the writer can still be used.
///
/// With [`Order::Columns`], the source gives the rows of the transposed matrix, and only their non-zeros are kept.
/// They are stored as CSC if the options say [sparse](WriteOptions::sparse). Otherwise they are all held in memory
/// before the first row is written.
pub fn write_rows<T: Element>(
    writer: &mut Writer,
    path: &str,
    shape: [u64; 2],
    order: Order,
    options: &WriteOptions,
    source: &mut RowSource<'_, T>,
) -> Result<()> {
    writer.write_rows(path, shape, order, options, source)
}

/// A dataset that takes rows like a [`RowWriter`](super::RowWriter), or tiles like a
/// [`TileWriter`](super::TileWriter), in any element type.
pub struct DatasetWriter(pub(crate) OpenMatrix);

impl DatasetWriter {
    /// Starts a dataset that is given in rows, as [`Writer::stream`] does.
    pub fn for_rows(
        writer: &mut Writer,
        path: &str,
        kind: ElementType,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Self> {
        writer.start_matrix(path, kind, rows, row_shape, options).map(Self)
    }

    /// Starts a dataset that is given in tiles, as [`Writer::tiles`] does.
    pub fn for_tiles(
        writer: &mut Writer,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Self> {
        writer.start_tiles(path, kind, shape, options).map(|dataset| Self(dataset.into()))
    }

    /// Opens a dataset to add rows to it, as [`Writer::extend`] does.
    pub fn for_extending(writer: &mut Writer, path: &str) -> Result<Self> {
        writer.open_to_extend(path).map(Self)
    }

    /// Opens a dataset to overwrite tiles of it, as [`Writer::update`] does.
    pub fn for_updating(writer: &mut Writer, path: &str) -> Result<Self> {
        writer.open_to_update(path).map(Self)
    }

    /// The dataset's shape, with the rows that it has so far.
    pub fn shape(&self) -> Vec<u64> {
        self.0.shape()
    }

    /// Appends any number of rows, which have the dataset's rank.
    pub fn append(&self, rows: &InputArray<'_>) -> Result<()> {
        self.0.append(rows)
    }

    /// Appends all rows of a source, whose blocks are dense or sparse and have a column for each element of a row. The
    /// source is gone through twice, so that rows which are refused add nothing.
    pub fn append_blocks<T: Element>(&self, source: &mut RowSource<'_, T>) -> Result<()> {
        self.0.append_blocks(source)
    }

    /// Writes a tile whose first element lies at `corner`.
    pub fn write_tile(&self, corner: &[u64], tile: &InputArray<'_>) -> Result<()> {
        self.0.write_tile(corner, tile)
    }

    /// The shape of the chunks, if the dataset is chunked.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.0.chunk_shape()
    }
}

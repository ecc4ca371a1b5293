//! The typed handles through which a dataset gets its elements piece by piece.

use std::marker::PhantomData;

use ndarray::{AsArray, Dimension};

use crate::element::Element;
use crate::error::Result;
use crate::matrix::CsrArray;
use crate::pipeline::Borrowed;
use crate::writer::{OpenMatrix, Rows};

/// Appends rows to a dataset or a CSR group. The next checkpoint or commit writes the last of them.
///
/// ```
/// use h5matrix::ndarray::{Array1, Array2};
/// use h5matrix::{WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.h5");
/// let mut out = Writer::create(&path)?;
/// let mut x = out.stream::<f32>("/X", None, &[20], &WriteOptions::default().gzip(4))?;
/// let mut y = out.stream::<u8>("/y", None, &[], &WriteOptions::default())?;
/// for _batch in 0..3 {
///     x.append(&Array2::zeros((64, 20)))?;
///     y.append(&Array1::ones(64))?;
/// }
/// out.commit()?;
/// assert_eq!(h5matrix::File::open(&path)?.dataset("/X")?.shape(), [192, 20]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RowWriter<T>(pub(in crate::writer) OpenMatrix, pub(in crate::writer) PhantomData<fn(T)>);

impl<T: Element> RowWriter<T> {
    /// Appends a block of any number of rows, which has the dataset's rank.
    pub fn append<'a, D: Dimension>(&mut self, rows: impl AsArray<'a, T, D>) -> Result<()> {
        Borrowed::with_view(rows.into(), |block| self.0.append(block))
    }

    /// Appends sparse rows. They have a column for each element of a row of the dataset.
    ///
    /// ```
    /// use h5matrix::{CsrArray, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let mut out = Writer::create(&path)?;
    /// let mut x = out.stream::<f32>("/X", None, &[30_000], &WriteOptions::default().sparse())?;
    /// for cell in 0..3 {
    ///     x.append_csr(&CsrArray::from_parts(1, 30_000, vec![0, 2], vec![cell, 999], vec![1.0, 2.0])?)?;
    ///     out.checkpoint()?;
    /// }
    /// out.commit()?;
    /// assert_eq!(h5matrix::File::open(&path)?.matrix("/X")?.read_csr::<f32>()?.non_zeros(), 6);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append_csr(&mut self, rows: &CsrArray<T>) -> Result<()> {
        self.0.append_blocks(&mut |take| take(Rows::Sparse(rows)))
    }

    /// The rows that the dataset has so far.
    pub fn rows(&self) -> u64 {
        self.0.rows()
    }
}

/// Takes the tiles of a dataset in any order, from any thread. In a new dataset, what is never given
/// reads as zero.
///
/// ```
/// use h5matrix::ndarray::Array2;
/// use h5matrix::{WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.h5");
/// let mut out = Writer::create(&path)?;
/// let tiles = out.tiles::<f64>("/A", &[300, 300], &WriteOptions::default().chunks(&[100, 100]).gzip(1))?;
/// std::thread::scope(|scope| {
///     for at in [200, 0, 100] {
///         let tiles = &tiles;
///         scope.spawn(move || tiles.write(&[at, at], &Array2::eye(100)).unwrap());
///     }
/// });
/// out.commit()?;
/// assert_eq!(h5matrix::File::open(&path)?.matrix("/A")?.read::<f64>()?, Array2::<f64>::eye(300));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct TileWriter<T>(pub(in crate::writer) OpenMatrix, pub(in crate::writer) PhantomData<fn(T)>);

impl<T: Element> TileWriter<T> {
    /// Writes a tile whose first element lies at `corner`. Where tiles overlap, the later one counts. Whole chunks
    /// are the cheapest, since the rest of a tile waits for the commit, in memory or in a temporary file.
    pub fn write<'a, D: Dimension>(&self, corner: &[u64], tile: impl AsArray<'a, T, D>) -> Result<()> {
        Borrowed::with_view(tile.into(), |tile| self.0.write_tile(corner, tile))
    }

    /// The shape of the chunks, if the dataset is chunked.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.0.chunk_shape()
    }
}

impl<T> std::fmt::Debug for RowWriter<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RowWriter").field("rows", &self.0.rows()).finish_non_exhaustive()
    }
}

impl<T> std::fmt::Debug for TileWriter<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TileWriter").field("chunk_shape", &self.0.chunk_shape()).finish_non_exhaustive()
    }
}

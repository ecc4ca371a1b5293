//! The calls of SystemDS's `H5` class, as a thin layer over [`File`] and [`Writer`](crate::Writer).
//!
//! ```
//! use h5matrix::h5::*;
//! use h5matrix::ndarray::array;
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("x.h5");
//! let x = array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
//! let mut root = H5Screate(&path, 3, 2)?;
//! H5Dcreate(&mut root, 3, 2, "X")?;
//! H5WriteHeaders(&mut root)?;
//! H5Dwrite(&mut root, x.view())?;
//! H5Fclose(root)?;
//!
//! let mut root = H5Fopen(&path)?;
//! let dataset = H5Dopen(&mut root, "X")?;
//! assert_eq!((root.rows(), root.cols()), (3, 2));
//! assert_eq!(H5Dread(&root, &dataset)?, x);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![allow(non_snake_case, reason = "the names are those of the calls that they stand in for")]

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use ndarray::{Array2, ArrayView2};

use crate::element::ElementType;
use crate::error::{Error, Result, error};
use crate::matrix::{Matrix, RowCursor};
use crate::object::File;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Borrowed, InputArray, Memory, Order};
use crate::writer::{Sequential, SequentialTarget, WriteOptions};

/// A file that was opened by [`H5Fopen`] or started by [`H5Screate`].
///
/// A [`File`] converts into one, which is how to open a stream or a [`Source`](crate::Source).
pub struct H5RootObject {
    name: String,
    /// The shape of the dataset last opened, or of the one being written.
    dimensions: Vec<u64>,
    stage: Stage,
}

enum Stage {
    Reading(File),
    /// After `H5Screate`; after `H5Dcreate` with the dataset's path and options.
    Planned(SequentialTarget, Option<(String, WriteOptions)>),
    Writing(Sequential),
    Failed,
}

/// A dataset of any layout, opened by [`H5Dopen`]. It keeps its own shape when another one is opened.
pub struct H5ContiguousDataset {
    matrix: Matrix,
    cursor: Mutex<RowCursor>,
}

impl From<File> for H5RootObject {
    fn from(file: File) -> Self {
        Self { name: file.name().into(), dimensions: Vec::new(), stage: Stage::Reading(file) }
    }
}

impl H5RootObject {
    /// The rows of the dataset last opened, or of the one being written.
    pub fn rows(&self) -> u64 {
        self.dimensions.first().copied().unwrap_or(1)
    }

    /// Its columns: the product of the extents after the first.
    pub fn cols(&self) -> u64 {
        self.dimensions.iter().skip(1).product()
    }

    /// Its extents.
    pub fn dimensions(&self) -> &[u64] {
        &self.dimensions
    }

    pub(crate) fn for_target(name: &str, target: SequentialTarget, rows: u64, cols: u64) -> Self {
        Self { name: name.into(), dimensions: vec![rows, cols], stage: Stage::Planned(target, None) }
    }

    /// As [`H5Dwrite`], for an array of any shape, whose elements follow those before in row order.
    pub(crate) fn write_values(&mut self, values: &InputArray<'_>) -> Result<()> {
        match &mut self.stage {
            Stage::Writing(file) => file.write(values),
            _ => Err(self.misuse("H5Dwrite must follow H5WriteHeaders")),
        }
    }

    fn misuse(&self, cause: &str) -> Error {
        error!(InvalidArgument, "{cause}").in_file(&self.name)
    }
}

impl H5ContiguousDataset {
    /// The dataset as a matrix, for its shape and for slices.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }
}

/// Opens a file for reading.
pub fn H5Fopen(path: impl AsRef<Path>) -> Result<H5RootObject> {
    File::open(path).map(Into::into)
}

/// Opens a dataset, as it is stored. The root then has its shape.
pub fn H5Dopen(root: &mut H5RootObject, name: &str) -> Result<H5ContiguousDataset> {
    let Stage::Reading(file) = &root.stage else { return Err(root.misuse("H5Dopen needs a file from H5Fopen")) };
    let dataset = file.dataset(name)?;
    // The dimensions could not tell of elements that are arrays.
    dataset.number()?;
    let matrix = dataset.as_matrix()?;
    root.dimensions = if dataset.is_null() { vec![0, 0] } else { dataset.shape().to_vec() };
    Ok(H5ContiguousDataset { cursor: RowCursor::new(matrix.clone()).into(), matrix })
}

/// Reads all rows, in parallel.
pub fn H5Dread(_root: &H5RootObject, dataset: &H5ContiguousDataset) -> Result<Array2<f64>> {
    dataset.matrix.read()
}

/// Reads one row into `values`, which has its length. Going row by row decodes each chunk once.
pub fn H5Dread_row(dataset: &H5ContiguousDataset, row: u64, values: &mut [f64]) -> Result<()> {
    let (cols, length) = (dataset.matrix.cols(), values.len());
    if length as u64 != cols {
        return Err(dataset
            .matrix
            .object()
            .blame(error!(InvalidArgument, "a row has {cols} values, but there is room for {length}")));
    }
    let destination = Memory::of_bytes(bytemuck::cast_slice_mut(values), size_of::<f64>());
    lock(&dataset.cursor).read_to(row..row.saturating_add(1), ElementType::Float64, Order::Rows, &destination).map(drop)
}

/// Starts a file with a dataspace of `rows` by `cols`. It replaces `path` once its last value is written.
pub fn H5Screate(path: impl AsRef<Path>, rows: u64, cols: u64) -> Result<H5RootObject> {
    let name = path.as_ref().display().to_string();
    let path = std::path::absolute(path).map_err(|error| Error::from(error).in_file(&name))?;
    Ok(H5RootObject::for_target(&name, SequentialTarget::Path(path), rows, cols))
}

/// As [`H5Screate`], for a stream. It gets the header first, unless the dataset is chunked and must be spooled.
pub fn H5Screate_stream(stream: impl Write + Send + 'static, rows: u64, cols: u64) -> Result<H5RootObject> {
    let target = SequentialTarget::Stream { stream: Box::new(stream), spool_folder: std::env::temp_dir() };
    Ok(H5RootObject::for_target("output stream", target, rows, cols))
}

/// Declares the dataset, of doubles. A maximum above the shape, or -1 for none, makes it chunked.
pub fn H5Dcreate(root: &mut H5RootObject, max_rows: i64, max_cols: i64, name: &str) -> Result<()> {
    let shape = [root.rows(), root.cols()];
    if max_rows < -1 || max_cols < -1 {
        return Err(root.misuse("a maximum must be an extent, or -1 for none").in_object(name));
    }
    let Stage::Planned(_, dataset @ None) = &mut root.stage else {
        return Err(root.misuse("H5Dcreate must follow H5Screate, once"));
    };
    let options = WriteOptions::default().max_shape(&[max_rows, max_cols].map(|most| most.try_into().ok()));
    Sequential::check(name, shape, &options).map_err(|error| error.in_object(name).in_file(&root.name))?;
    *dataset = Some((name.into(), options));
    Ok(())
}

/// Emits the metadata. A dataset without cells is complete with this.
pub fn H5WriteHeaders(root: &mut H5RootObject) -> Result<()> {
    match std::mem::replace(&mut root.stage, Stage::Failed) {
        Stage::Planned(target, Some((path, options))) => {
            root.stage =
                Stage::Writing(Sequential::begin(&root.name, target, &path, [root.rows(), root.cols()], &options)?);
            Ok(())
        }
        other => {
            root.stage = other;
            Err(root.misuse("H5WriteHeaders must follow H5Dcreate, once"))
        }
    }
}

/// Appends rows. With the last one the file is complete, even without [`H5Fclose`].
pub fn H5Dwrite(root: &mut H5RootObject, rows: ArrayView2<'_, f64>) -> Result<()> {
    if matches!(root.stage, Stage::Writing(_)) && rows.ncols() as u64 != root.cols() {
        return Err(root.misuse(&format!("the rows have {} values instead of {}", rows.ncols(), root.cols())));
    }
    Borrowed::with_view(rows, |block| root.write_values(block))
}

/// Releases the file. One that was being written and still lacks values is discarded, and that is an error.
pub fn H5Fclose(mut root: H5RootObject) -> Result<()> {
    match std::mem::replace(&mut root.stage, Stage::Failed) {
        Stage::Planned(..) => Err(root.misuse("the file was closed before H5WriteHeaders, so nothing was written")),
        Stage::Writing(file) if file.missing() > 0 => {
            let error = root.misuse(&format!("the file was closed while {} values were missing", file.missing()));
            file.abort();
            Err(error)
        }
        _ => Ok(()),
    }
}

impl std::fmt::Debug for H5RootObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("H5RootObject")
            .field("name", &self.name)
            .field("dimensions", &self.dimensions)
            .finish_non_exhaustive()
    }
}

impl std::fmt::Debug for H5ContiguousDataset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("H5ContiguousDataset").field("matrix", &self.matrix).finish_non_exhaustive()
    }
}

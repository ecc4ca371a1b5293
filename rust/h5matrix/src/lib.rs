//! Reads and writes HDF5 matrices in parallel, as [`ndarray`] arrays, without libhdf5.
//!
//! ```
//! use h5matrix::ndarray::{Array2, array};
//! use h5matrix::{File, WriteOptions, Writer};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("out.h5");
//!
//! let mut out = Writer::create(&path)?;
//! out.write("/data", &array![[1.5, 2.0], [3.0, 4.0]], &WriteOptions::default().shuffle().gzip(4))?;
//! out.commit()?;
//!
//! let x: Array2<f64> = File::open(&path)?.matrix("/data")?.read()?;
//! assert_eq!(x[[0, 0]], 1.5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`File`] to read and at [`Writer`] to write. A [`Dataset`] gives what is stored, in any rank and type;
//! a [`Matrix`] gives numbers in two dimensions. The module [`h5`] has the calls of SystemDS's `H5` class, and
//! [`engine`] reads and writes memory that Rust does not own.
//!
//! Work is shared between the calling thread and a rayon pool: the caller's, if there is one. There is no global
//! lock, and a damaged file gives an [`Error`] that names the file, the object and the cause.

// Each module uses only those above it.
mod error;

mod element;

mod storage;

mod filter;

mod format;

mod pipeline;

mod object;

mod matrix;

mod writer;

mod jobs;

pub mod engine;

pub mod h5;

#[doc(hidden)]
pub mod internal;

pub use element::{ByteOrder, Element, ElementType, FloatLayout, NumberEncoding, NumberLayout};
pub use error::{Error, ErrorKind, Result};
pub use filter::Filter;
pub use format::datatype::{Datatype, Member, Padding, ReferenceFormat, StringFormat, TypeClass};
pub use format::reference::Reference;
pub use format::selection::{Region, Spacing};
pub use jobs::{DiffOptions, Difference, DifferenceKind, diff};
pub use jobs::{ExportFormat, ExportOptions};
pub use jobs::{ImportFormat, ImportOptions, import, import_from};
pub use jobs::{RepackOptions, Repacked, repack};
pub use matrix::{
    Annotation, BatchOptions, Column, ColumnValues, Convention, CscArray, CsrArray, CsrBatch, CsrBatches, CsrBlock,
    CsrBlocks, DenseOrCsr, Matrix, NetCdfDimension, NetCdfVariable, PackOptions, PackedArray, RowBatch, RowBatches,
    RowBlock, RowBlocks, Statistics, Summary, Suspicion, Table, TableBlock, TableBlocks, TimeUnit,
};
pub use ndarray;
pub use object::{
    Attribute, Dataset, Entry, File, Found, Group, Layout, Link, LinkTarget, Object, ObjectKind, OpenOptions, Slab,
    SlabAxis, Value, Values, Walk,
};
pub use pipeline::ReadOptions;
pub use storage::{Cancellation, Source, SourceProfile, set_chunk_cache_bytes};
pub use writer::{
    AnnDataWriter, AttributeValue, MatlabWriter, NetCdfWriter, RowWriter, TableFormat, TableWriter, TileWriter,
    ValueWriter, WriteOptions, Writer,
};

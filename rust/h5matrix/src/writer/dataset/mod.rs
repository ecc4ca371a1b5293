//! Writes datasets, new or stored: whole, by rows, or by tiles.

mod chunk_shape;
mod describe;
mod draft;
mod element_draft;
mod handles;
mod merge;
mod open;
mod overwrite;
mod pack;
mod patches;
mod reopen;
mod rows;
mod settle;
mod splice;
mod stored_vector;
mod tiles;
mod value_writer;
mod values;

use std::marker::PhantomData;
use std::sync::Arc;

use ndarray::{AsArray, Dimension};

pub(crate) use self::describe::chunk_shape_for;
pub(super) use self::describe::describe;
pub use self::element_draft::ElementDraft;
pub use self::handles::{RowWriter, TileWriter};
pub(super) use self::open::Filling;
pub use self::open::OpenDataset;
pub(super) use self::pack::Statistics;
pub(super) use self::reopen::stored_number;
pub(super) use self::settle::Progress;
pub(super) use self::stored_vector::StoredVector;
pub use self::value_writer::ValueWriter;
use super::{OpenMatrix, WriteOptions, Writer};
use crate::element::{Element, ElementType};
use crate::error::Result;
use crate::format::datatype::Datatype;
use crate::pipeline::{Borrowed, InputArray};

impl Writer {
    /// Writes an array of any rank and memory order as the dataset at `path`, making the groups above it. If this
    /// fails, the dataset is left out and the writer can still be used.
    pub fn write<'a, T: Element, D: Dimension>(
        &mut self,
        path: &str,
        array: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        Borrowed::with_view(array.into(), |array| self.write_array(path, array, options))
    }

    /// Starts a dataset that is given in rows of `row_shape`. With a count of `rows` it may be contiguous, and the
    /// commit fails if some are missing. Without one it grows, and is always chunked. With
    /// [`WriteOptions::sparse`] it is a CSR group.
    pub fn stream<T: Element>(
        &mut self,
        path: &str,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<RowWriter<T>> {
        Ok(RowWriter(self.start_matrix(path, T::TYPE, rows, row_shape, options)?, PhantomData))
    }

    /// Starts a dataset of `shape` that is given in tiles.
    pub fn tiles<T: Element>(&mut self, path: &str, shape: &[u64], options: &WriteOptions) -> Result<TileWriter<T>> {
        Ok(TileWriter(self.start_tiles(path, T::TYPE, shape, options)?.into(), PhantomData))
    }

    /// Writes a dense dataset, with options that leave nothing to decide.
    pub(super) fn write_dataset(&mut self, path: &str, array: &InputArray<'_>, options: &WriteOptions) -> Result<()> {
        self.add(path, array.kind, array.shape(), Filling::Tiles, options, Some(array)).map(drop)
    }

    pub(crate) fn start_rows(
        &mut self,
        path: &str,
        kind: ElementType,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Arc<OpenDataset>> {
        let filling = if rows.is_some() { Filling::DeclaredRows } else { Filling::OpenEndedRows };
        self.add(path, kind, &[&[rows.unwrap_or(0)], row_shape].concat(), filling, options, None)
    }

    pub(crate) fn start_tiles(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Arc<OpenDataset>> {
        self.add(path, kind, shape, Filling::Tiles, options, None)
    }

    /// As [`Writer::start_tiles`], for a dataset of any type.
    pub(crate) fn start_tiles_of(
        &mut self,
        path: &str,
        datatype: &Datatype,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<OpenMatrix> {
        let draft = self.draft_of(path, datatype, shape, Filling::Tiles, options)?;
        self.link_draft(path, &draft, options).map(|()| draft.into())
    }

    fn add(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
        whole: Option<&InputArray<'_>>,
    ) -> Result<Arc<OpenDataset>> {
        self.check_path(path, options)?;
        let draft = self.draft(path, kind, shape, filling, options, whole)?;
        self.link_draft(path, &draft, options).map(|()| draft)
    }
}

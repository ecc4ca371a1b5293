//! A dataset that is being written: by tiles from any thread, or by rows in order.

use std::sync::{Arc, Mutex};

use super::describe::{allocate, describe};
use super::rows::RowStream;
use crate::element::ElementType;
use crate::error::{Error, Result, ensure, error};
use crate::format::Description;
use crate::format::chunk_index::Chunk;
use crate::format::datatype::Datatype;
use crate::pipeline::parallel::lock;
use crate::pipeline::{self, Encoding, InputArray, Output, Written};
use crate::storage::memory::reserve;
use crate::writer::WriteOptions;
use crate::writer::shared::Shared;
use crate::writer::tree::Body;

/// A dataset that is being written.
pub struct OpenDataset {
    pub(super) shared: Arc<Shared>,
    pub(super) path: String,
    pub(super) description: Description,
    /// The type of the description's elements.
    pub(super) stored: ElementType,
    pub(super) encoding: Encoding,
    pub(super) written: Arc<Mutex<Written>>,
    /// For a dataset that is written by rows.
    pub(super) stream: Option<Mutex<RowStream>>,
}

/// How a dataset gets its elements.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::writer) enum Filling {
    Tiles,
    DeclaredRows,
    OpenEndedRows,
}

impl OpenDataset {
    /// For elements that are given as `kind`.
    pub(super) fn new(
        shared: &Arc<Shared>,
        output: &Output,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
    ) -> Result<Self> {
        let (stored, is_open_ended) = (options.stored_as.unwrap_or(kind), filling == Filling::OpenEndedRows);
        let mut description = describe(Datatype::of(stored), shape, is_open_ended, options)?;
        // A shape that this file's lengths cannot hold would otherwise fail the commit.
        description.space.encode(output.sizes)?;
        allocate(&mut description, output)?;
        Ok(Self {
            shared: Arc::clone(shared),
            path: path.into(),
            description,
            stored,
            encoding: options.encoding(),
            written: Arc::default(),
            stream: (filling != Filling::Tiles).then(|| RowStream::new(is_open_ended, options.chunks.is_none()).into()),
        })
    }

    /// The shape of the chunks, if there are any.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.description.chunk_shape()
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.in_object(&self.path).in_file(&self.shared.name)
    }

    /// Writes a tile that starts at `corner`.
    pub fn write_tile(&self, corner: &[u64], tile: &InputArray<'_>) -> Result<()> {
        let write = |output: &Output| {
            ensure!(self.stream.is_none(), InvalidArgument, "a dataset that is streamed by rows takes no tiles");
            self.check_tile(corner, tile.shape())?;
            self.write(&self.description, output, corner, tile).map_err(|error| self.shared.spoil(&self.path, error))
        };
        self.shared.with_output(write).map_err(|error| self.blame(error))
    }

    /// Refuses a tile that leaves the dataset or would share a chunk with another.
    fn check_tile(&self, corner: &[u64], tile: &[u64]) -> Result<()> {
        let shape = &self.description.space.shape;
        let is_inside = corner.len() == shape.len()
            && tile.len() == shape.len()
            && (0..shape.len()).all(|axis| corner[axis].saturating_add(tile[axis]) <= shape[axis]);
        ensure!(is_inside, OutOfRange, "a tile of the shape {tile:?} at {corner:?} is outside the shape {shape:?}");
        let Some(chunks) = self.chunk_shape() else { return Ok(()) };
        let is_edge = |axis: usize, at: u64| at.is_multiple_of(chunks[axis]) || at == shape[axis];
        if (0..shape.len()).all(|axis| is_edge(axis, corner[axis]) && is_edge(axis, corner[axis] + tile[axis])) {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "a tile of the shape {tile:?} at {corner:?} is off the grid of the {chunks:?} chunks"
        ))
    }

    /// `description` is the dataset's own, except for a stream's last rows.
    pub(super) fn write(
        &self,
        description: &Description,
        output: &Output,
        corner: &[u64],
        array: &InputArray<'_>,
    ) -> Result<()> {
        let conversion = array.conversion_to(self.stored)?;
        self.record(pipeline::write(output, description, corner, &array.strided, &conversion, self.encoding)?)
    }

    pub(super) fn record(&self, written: Vec<Chunk>) -> Result<()> {
        let chunks = &mut lock(&self.written).chunks;
        reserve(chunks, written.len() as u64).map(|()| chunks.extend(written))
    }

    /// Reports a failure of the rows that were written in the background.
    pub(super) fn check_written(&self) -> Result<()> {
        lock(&self.written).failure.take().map_or(Ok(()), Err)
    }

    /// Writes the rows that are still buffered, and gives the complete dataset.
    pub(in crate::writer) fn finish(&self, output: &Output) -> Result<Body> {
        let mut description = Box::new(self.description.clone());
        if let Some(mut stream) = self.stream.as_ref().map(lock) {
            self.finish_stream(&mut description, output, &mut stream).map_err(|error| self.blame(error))?;
        }
        // Of a tile that was given twice, the later one counts.
        let mut chunks = std::mem::take(&mut lock(&self.written).chunks);
        chunks.reverse();
        chunks.sort_by_key(|chunk| chunk.number);
        chunks.dedup_by_key(|chunk| chunk.number);
        chunks.retain(|chunk| chunk.length > 0);
        Ok(Body::Complete { description, unindexed: chunks })
    }
}

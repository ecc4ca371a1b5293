//! A dataset that takes elements: by tiles from any thread, or by rows in order. It may be new or stored.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::describe::allocate;
use super::patches::Patches;
use super::reopen::{allocate_filled, not_numbers, stored_number};
use super::rows::RowStream;
use super::tiles::Given;
use crate::element::{StoredNumber, Transform};
use crate::error::{Error, Result, ensure};
use crate::format::Description;
use crate::format::chunk_index::Chunk;
use crate::format::global_heap::{HeapStream, NewGlobalHeap};
use crate::matrix::ValueEncoding;
use crate::pipeline::parallel::lock;
use crate::pipeline::{self, Encoding, InputArray, Output, Written};
use crate::storage::memory::reserve;
use crate::writer::WriteOptions;
use crate::writer::netcdf::VariableState;
use crate::writer::shared::Shared;
use crate::writer::table::FrameState;

/// A dataset that is being written.
pub struct OpenDataset {
    pub(super) shared: Arc<Shared>,
    pub(in crate::writer) path: String,
    /// As it was when the dataset was started or opened. Rows that are appended do not count in its shape.
    pub(in crate::writer) description: Description,
    /// The type of the description's elements, if they are numbers.
    number: Option<StoredNumber>,
    /// For the variable-length values in its rows, which are given without the writer and so without its heap.
    pub(super) heap: Mutex<NewGlobalHeap>,
    /// Takes those values instead, if the dataset is a part of a joined file.
    pub(super) diverted: Mutex<Option<HeapStream>>,
    encoding: Encoding,
    /// How the values are stored that it gets as a draft, unless that is as they are.
    value_encoding: Option<Arc<ValueEncoding>>,
    /// The whole chunks that were written since the last commit.
    pub(super) written: Arc<Mutex<Written>>,
    /// The other elements that were given since then.
    pub(super) patches: Mutex<Patches>,
    /// For a dataset that is written by rows.
    pub(super) stream: Mutex<Option<RowStream>>,
    /// How many datasets are given their rows together with this one, and so share the memory of one stream.
    pub(super) siblings: AtomicU64,
    pub(in crate::writer) frame: FrameState,
    pub(in crate::writer) variable: VariableState,
    /// How many rows readers can see. A scalar counts as one row.
    committed_rows: AtomicU64,
    /// Whether it was given anything since the last commit.
    is_changed: AtomicBool,
    /// Whether it has lost its last name.
    is_closed: AtomicBool,
}

/// How a dataset gets its elements.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::writer) enum Filling {
    /// All at once, or in bands, before it is linked.
    Whole,
    Tiles,
    DeclaredRows,
    OpenEndedRows,
}

pub(super) fn row_count(shape: &[u64]) -> u64 {
    shape.first().copied().unwrap_or(1)
}

impl OpenDataset {
    pub(super) fn new(
        shared: &Arc<Shared>,
        output: &Output,
        path: &str,
        mut description: Description,
        filling: Filling,
        options: &WriteOptions,
    ) -> Result<Self> {
        // A shape that this file's lengths cannot hold would otherwise fail the commit.
        description.space.encode(output.sizes)?;
        match filling {
            Filling::Tiles => allocate_filled(&mut description, output, &shared.folder)?,
            _ => allocate(&mut description, output)?,
        }
        let stream = matches!(filling, Filling::DeclaredRows | Filling::OpenEndedRows)
            .then(|| RowStream::new(filling == Filling::OpenEndedRows, options));
        let dataset = Self::of(shared, path, description, 0);
        Ok(Self {
            encoding: options.encoding(),
            value_encoding: options.value_encoding.clone(),
            stream: stream.into(),
            ..dataset
        })
    }

    pub(super) fn of(shared: &Arc<Shared>, path: &str, description: Description, committed_rows: u64) -> Self {
        Self {
            shared: Arc::clone(shared),
            path: path.into(),
            number: stored_number(&description.datatype).ok(),
            description,
            heap: Mutex::default(),
            diverted: Mutex::default(),
            encoding: WriteOptions::default().encoding(),
            written: Arc::default(),
            patches: Mutex::default(),
            stream: Mutex::default(),
            siblings: 1.into(),
            frame: FrameState::default(),
            variable: VariableState::default(),
            value_encoding: None,
            committed_rows: committed_rows.into(),
            is_changed: false.into(),
            is_closed: false.into(),
        }
    }

    /// The shape of the chunks, if there are any.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.description.chunk_shape()
    }

    /// The dataset's shape with the rows that it has so far.
    pub fn shape(&self) -> Vec<u64> {
        let mut shape = self.description.space.shape.clone();
        if let Some(stream) = &*lock(&self.stream) {
            shape[0] = stream.rows();
        }
        shape
    }

    pub(super) fn element_size(&self) -> usize {
        self.description.datatype.size()
    }

    pub(super) fn committed_rows(&self) -> u64 {
        self.committed_rows.load(SeqCst)
    }

    /// Notes that all which was given so far is visible.
    pub(super) fn mark_committed(&self) {
        self.committed_rows.store(row_count(&self.shape()), SeqCst);
        self.is_changed.store(false, SeqCst);
    }

    pub(super) fn mark_changed(&self) {
        self.is_changed.store(true, SeqCst);
    }

    pub(in crate::writer) fn is_changed(&self) -> bool {
        self.is_changed.load(SeqCst)
    }

    pub(in crate::writer) fn close(&self) {
        self.is_closed.store(true, SeqCst);
    }

    pub(in crate::writer) fn threads(&self) -> usize {
        self.encoding.threads
    }

    /// A chunk of zeros cannot be left out once it may have to replace a stored one.
    pub(super) fn encoding(&self) -> Encoding {
        Encoding { skips_zeros: self.encoding.skips_zeros && self.committed_rows() == 0, ..self.encoding }
    }

    pub(in crate::writer) fn blame(&self, error: Error) -> Error {
        error.in_object(&self.path).in_file(&self.shared.name)
    }

    /// Records a failure that leaves the dataset incomplete, so that the file can no longer be committed.
    pub(in crate::writer) fn spoil(&self, error: Error) -> Error {
        self.shared.spoil(&self.path, error)
    }

    /// Runs `work` unless the dataset or its writer has ended.
    pub(super) fn unless_ended(&self, work: impl FnOnce(&Output) -> Result<()>) -> Result<()> {
        let checked = |output: &Output| {
            ensure!(!self.is_closed.load(SeqCst), Closed, "the dataset was deleted or replaced");
            work(output)
        };
        self.shared.with_output(checked).map_err(|error| self.blame(error))
    }

    /// As [`OpenDataset::unless_ended`], for work that gives the dataset elements.
    pub(super) fn change(&self, work: impl FnOnce(&Output) -> Result<()>) -> Result<()> {
        self.unless_ended(|output| {
            self.mark_changed();
            work(output)
        })
    }

    /// What turns the elements of `array` into the dataset's.
    pub(in crate::writer) fn transform_for(&self, array: &InputArray<'_>) -> Result<impl Transform + use<>> {
        self.number.ok_or_else(|| not_numbers(&self.description.datatype))?.transform_from(array.kind)
    }

    /// As [`OpenDataset::transform_for`], under the rules of a convention if there are any.
    pub(in crate::writer) fn storing<'a>(
        &'a self,
        array: &InputArray<'_>,
        encoding: Option<&'a ValueEncoding>,
    ) -> Result<Box<dyn Transform + 'a>> {
        match encoding {
            Some(encoding) => encoding.transform_from(array.kind, &self.variable.blanks),
            None => Ok(Box::new(self.transform_for(array)?)),
        }
    }

    pub(super) fn storing_in_draft(&self, array: &InputArray<'_>) -> Result<Box<dyn Transform + '_>> {
        self.storing(array, self.value_encoding.as_deref())
    }

    /// Refuses values that the dataset's type cannot hold. Finding one halfway through a write would leave the dataset
    /// incomplete, and so cost the writer all that it has not committed.
    pub(in crate::writer) fn check_values(&self, array: &InputArray<'_>) -> Result<()> {
        self.check_values_through(array, &self.transform_for(array)?)
    }

    pub(in crate::writer) fn check_values_through(
        &self,
        array: &InputArray<'_>,
        transform: &dyn Transform,
    ) -> Result<()> {
        if transform.is_identity() {
            return Ok(());
        }
        pipeline::try_elements(array, transform, self.encoding.threads).map_err(|error| self.blame(error))
    }

    /// Writes straight to the file: whole chunks, or contiguous rows that no reader can see yet. `description` is the
    /// dataset's own, except for a stream's last rows.
    pub(super) fn write(
        &self,
        description: &Description,
        output: &Output,
        corner: &[u64],
        Given(array, transform): &Given<'_>,
    ) -> Result<()> {
        self.record(pipeline::write(output, description, corner, &array.strided, *transform, self.encoding())?)
    }

    pub(super) fn record(&self, written: Vec<Chunk>) -> Result<()> {
        let chunks = &mut lock(&self.written).chunks;
        reserve(chunks, written.len() as u64).map(|()| chunks.extend(written))
    }

    /// Reports a failure of the rows that were written in the background.
    pub(super) fn check_written(&self) -> Result<()> {
        lock(&self.written).failure.take().map_or(Ok(()), Err)
    }
}

//! The handle through which a dataset of any type gets its rows.

use std::fmt;
use std::sync::Arc;

use super::tiles::Given;
use super::{Filling, OpenDataset};
use crate::error::{Result, error};
use crate::format::datatype::Datatype;
use crate::object::Value;
use crate::pipeline::parallel::lock;
use crate::storage::memory::zeroed;
use crate::writer::{ValueEncoder, WriteOptions, Writer};

/// Appends rows of any type to a dataset. The next checkpoint or commit writes the last of them.
///
/// ```
/// use h5matrix::{Datatype, WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("log.h5");
/// let mut out = Writer::create(&path)?;
/// let mut log = out.stream_values("/log", &Datatype::string(), None, &[], &WriteOptions::default())?;
/// log.append(&["started".into()])?;
/// out.commit()?;
///
/// let mut out = Writer::open(&path)?;
/// out.extend_values("/log")?.append(&["resumed".into(), "done".into()])?;
/// out.commit()?;
/// assert_eq!(h5matrix::File::open(&path)?.dataset("/log")?.read_strings()?, ["started", "resumed", "done"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ValueWriter {
    dataset: Arc<OpenDataset>,
    /// Whether the dataset has its name, so that a failure to write it must keep the file from being committed.
    is_linked: bool,
}

impl Writer {
    /// As [`Writer::stream`], for a dataset of any type.
    pub fn stream_values(
        &mut self,
        path: &str,
        datatype: &Datatype,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<ValueWriter> {
        let mut draft = self.draft_values(path, datatype, rows, row_shape, options)?;
        self.link_values(path, &mut draft, options).map(|()| draft)
    }

    /// As [`Writer::extend`], for a dataset of any type. Values are stored as they are given, whatever the conventions
    /// of netCDF or R make of them.
    pub fn extend_values(&mut self, path: &str) -> Result<ValueWriter> {
        Ok(ValueWriter { dataset: self.open_to_extend_values(path)?, is_linked: true })
    }

    /// As [`Writer::stream_values`], but the dataset has no name until [`Writer::link_values`].
    pub(crate) fn draft_values(
        &mut self,
        path: &str,
        datatype: &Datatype,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<ValueWriter> {
        self.check_path(path, options)?;
        self.draft_values_of(path, datatype, rows, row_shape, options)
    }

    /// As [`Writer::draft_values`], for a dataset that errors call `path` and that will have another name.
    pub(in crate::writer) fn draft_values_of(
        &mut self,
        path: &str,
        datatype: &Datatype,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<ValueWriter> {
        let filling = if rows.is_some() { Filling::DeclaredRows } else { Filling::OpenEndedRows };
        let dataset = self.draft_of(path, datatype, &[&[rows.unwrap_or(0)], row_shape].concat(), filling, options)?;
        Ok(ValueWriter { dataset, is_linked: false })
    }

    pub(crate) fn link_values(&mut self, path: &str, draft: &mut ValueWriter, options: &WriteOptions) -> Result<()> {
        draft.dataset.await_rows()?;
        self.link_draft(path, &draft.dataset, options).map(|()| draft.is_linked = true)
    }
}

impl ValueWriter {
    /// Appends any number of whole rows, given flat and in row order. If a value does not fit, all are refused.
    pub fn append(&mut self, values: &[Value]) -> Result<()> {
        let (shape, count) = (self.shape(), values.len() as u64);
        let width = shape[1..].iter().product::<u64>();
        if !count.is_multiple_of(width) {
            let cause = error!(InvalidArgument, "{count} values are not whole rows of the shape {:?}", &shape[1..]);
            return Err(self.dataset.blame(cause));
        }
        self.append_encoded(count / width.max(1), |encoder, out| {
            encoder.values(self.datatype(), (&shape, shape[0] * width), values, out)
        })
    }

    /// The rows that the dataset has so far.
    pub fn rows(&self) -> u64 {
        self.dataset.rows()
    }

    /// The type of the dataset's elements.
    pub fn datatype(&self) -> &Datatype {
        &self.dataset.description.datatype
    }

    pub(in crate::writer) fn dataset(&self) -> &Arc<OpenDataset> {
        &self.dataset
    }

    pub(crate) fn shape(&self) -> Vec<u64> {
        self.dataset.shape()
    }

    /// Refuses what would keep the dataset from taking this many more rows.
    pub(crate) fn check_room(&self, rows: u64) -> Result<()> {
        self.dataset.check_room(rows)
    }

    /// Appends rows that `fill` encodes into zeroed bytes. If that fails, none are added. It must not use the writer.
    pub(crate) fn append_encoded(
        &self,
        rows: u64,
        fill: impl FnOnce(&mut ValueEncoder<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.check_room(rows)?;
        let dataset = &*self.dataset;
        let (shape, size) = ([&[rows], &dataset.description.space.shape[1..]].concat(), dataset.element_size());
        // No commit can come between the values on the heap and the rows that point to them.
        dataset.change(|output| {
            let mut bytes = zeroed(shape.iter().product::<u64>() * size as u64)?;
            fill(
                &mut ValueEncoder {
                    heap: &mut lock(&dataset.heap),
                    diverted: lock(&dataset.diverted).as_mut(),
                    output,
                    maker: dataset.shared.maker,
                },
                &mut bytes,
            )?;
            let fail = |error| if self.is_linked { dataset.spoil(error) } else { error };
            Given::with_elements(&bytes, size, &shape, |rows| dataset.append_to(output, rows, fail))
        })
    }
}

impl fmt::Debug for ValueWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValueWriter").field("rows", &self.rows()).finish_non_exhaustive()
    }
}

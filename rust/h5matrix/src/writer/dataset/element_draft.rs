//! Collects the elements of a dataset whose shape is known, and writes them a band of rows at a time.

use std::sync::Arc;

use super::open::row_count;
use super::tiles::Given;
use super::{Filling, OpenDataset};
use crate::error::{Result, ensure};
use crate::format::datatype::Datatype;
use crate::object::Value;
use crate::pipeline::Output;
use crate::storage::memory::reserve;
use crate::writer::{ValueEncoder, WriteOptions, Writer};

/// Enough to give several threads a few chunks each.
const BAND_BYTES: u64 = 8 << 20;

/// A dataset of any type that is given its elements in row order, and then its name. It is given up after a failure.
pub struct ElementDraft {
    dataset: Arc<OpenDataset>,
    options: WriteOptions,
    /// The elements after the written rows.
    buffer: Vec<u8>,
    written_rows: u64,
    given: u64,
    row_bytes: u64,
    /// A whole number of rows of chunks.
    band_rows: u64,
}

impl ElementDraft {
    /// Starts the dataset that [`ElementDraft::finish`] puts at `path`.
    pub fn new(
        writer: &mut Writer,
        path: &str,
        datatype: &Datatype,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Self> {
        writer.check_path(path, options)?;
        let dataset = writer.draft_of(path, datatype, shape, Filling::Whole, options)?;
        let row_bytes = (shape.iter().skip(1).product::<u64>() * dataset.element_size() as u64).max(1);
        let grain = dataset.chunk_shape().map_or(1, |chunks| chunks[0]);
        let band_rows = (BAND_BYTES / row_bytes / grain).max(1) * grain;
        Ok(Self {
            dataset,
            options: options.clone(),
            buffer: Vec::new(),
            written_rows: 0,
            given: 0,
            row_bytes,
            band_rows,
        })
    }

    /// The type as this file stores it.
    pub(crate) fn datatype(&self) -> &Datatype {
        &self.dataset.description.datatype
    }

    /// Adds the next elements.
    pub fn add(&mut self, writer: &mut Writer, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<()> {
        let dataset = Arc::clone(&self.dataset);
        let (datatype, shape) = (self.datatype().clone(), &dataset.description.space.shape[..]);
        writer.change(&dataset.path, |writer, output| {
            values.into_iter().try_for_each(|value| {
                let (value, place) = ([value.into()], (shape, self.given));
                self.push(output, 1, |out| writer.encoder(output).values(&datatype, place, &value, out))
            })
        })
    }

    /// Adds the next `count` elements, which `fill` encodes into zeroed bytes.
    pub(crate) fn add_encoded(
        &mut self,
        writer: &mut Writer,
        count: u64,
        fill: impl FnOnce(&mut ValueEncoder<'_>, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let dataset = Arc::clone(&self.dataset);
        writer.change(&dataset.path, |writer, output| {
            self.push(output, count, |out| fill(&mut writer.encoder(output), out))
        })
    }

    fn push(&mut self, output: &Output, count: u64, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let space = &self.dataset.description.space;
        let fits = count <= space.count() - self.given;
        ensure!(fits, InvalidArgument, "more values were given than the shape {:?} holds", space.shape);
        let (start, length) = (self.buffer.len(), count * self.dataset.element_size() as u64);
        reserve(&mut self.buffer, length)?;
        self.buffer.resize(start + length as usize, 0);
        fill(&mut self.buffer[start..])?;
        self.given += count;
        let band_bytes = self.band_rows.saturating_mul(self.row_bytes);
        if self.buffer.len() as u64 >= band_bytes {
            self.write_rows(output, self.buffer.len() as u64 / band_bytes * self.band_rows)?;
        }
        Ok(())
    }

    fn write_rows(&mut self, output: &Output, rows: u64) -> Result<()> {
        let (dataset, length) = (&self.dataset, (rows * self.row_bytes) as usize);
        let whole = &dataset.description.space.shape;
        let (mut corner, mut shape) = (vec![0; whole.len()], whole.clone());
        if !whole.is_empty() {
            (corner[0], shape[0]) = (self.written_rows, rows);
        }
        Given::with_elements(&self.buffer[..length], dataset.element_size(), &shape, |band| {
            dataset.put(&dataset.description, output, &corner, band, Some(row_count(whole)))
        })?;
        self.buffer.drain(..length);
        self.written_rows += rows;
        Ok(())
    }

    /// Gives the dataset its name, if it has all of its elements.
    pub fn finish(&mut self, writer: &mut Writer) -> Result<()> {
        let dataset = Arc::clone(&self.dataset);
        writer.change(&dataset.path, |_, output| {
            let (given, space) = (self.given, &dataset.description.space);
            ensure!(given == space.count(), InvalidArgument, "{given} values do not fill the shape {:?}", space.shape);
            match self.buffer.len() as u64 / self.row_bytes {
                0 => Ok(()),
                rows => self.write_rows(output, rows),
            }
        })?;
        self.buffer = Vec::new();
        writer.link_draft(&dataset.path, &dataset, &self.options)
    }
}

//! Collects the rows of a stream into batches of whole chunks.

use std::sync::atomic::Ordering::Relaxed;

use super::tiles::{Given, pads_with_zeros};
use super::{OpenDataset, chunk_shape};
use crate::element::Transform;
use crate::error::{Error, Result, ensure, error};
use crate::format::data_layout::DataLayout;
use crate::format::{Description, element_count};
use crate::pipeline::parallel::{lock, thread_count};
use crate::pipeline::{InputArray, Output, RowBatch, gather};
use crate::storage::memory::reserve;
use crate::writer::WriteOptions;

/// What each thread gets of the rows that a stream collects before it compresses them.
const BATCH_BYTES_PER_THREAD: u64 = 4 << 20;
const LARGEST_BATCH_BYTES: u64 = 32 << 20;
/// Contiguous rows are collected only to save system calls.
const CONTIGUOUS_BATCH_BYTES: u64 = 256 << 10;

pub(super) struct RowStream {
    is_open_ended: bool,
    /// Whether the shape of the chunks is ours to choose.
    has_default_chunks: bool,
    will_grow: bool,
    written_rows: u64,
    /// Rows that are not written yet, in the stored type.
    buffer: Vec<u8>,
    buffered_rows: u64,
}

impl RowStream {
    pub(super) fn new(is_open_ended: bool, options: &WriteOptions) -> Self {
        Self {
            is_open_ended,
            has_default_chunks: options.chunks.is_none(),
            will_grow: options.will_grow,
            ..Self::after(0)
        }
    }

    /// For a dataset that has `rows` already.
    pub(super) fn after(rows: u64) -> Self {
        Self {
            is_open_ended: true,
            has_default_chunks: false,
            will_grow: false,
            written_rows: rows,
            buffer: Vec::new(),
            buffered_rows: 0,
        }
    }

    /// Whether a number of rows was declared, and all of them are given.
    pub(super) fn has_declared_rows(&self, description: &Description) -> bool {
        !self.is_open_ended && self.rows() == description.space.shape[0]
    }

    pub(super) fn open_end(&mut self) {
        self.is_open_ended = true;
    }

    /// Counts the rows before `end` as written, for a stream that adopts its chunks.
    pub(super) fn reach(&mut self, end: u64) {
        self.written_rows = self.written_rows.max(end);
    }

    pub(super) fn rows(&self) -> u64 {
        self.written_rows + self.buffered_rows
    }

    /// Gives up the buffered rows of a dataset of `shape`, and starts a new buffer of the same size.
    fn take_batch(&mut self, shape: &[u64]) -> Result<RowBatch> {
        let (rows, elements) = (std::mem::take(&mut self.buffered_rows), std::mem::take(&mut self.buffer));
        self.written_rows += rows;
        reserve(&mut self.buffer, elements.len() as u64)?;
        Ok(RowBatch { first_row: self.written_rows - rows, shape: [&[rows], &shape[1..]].concat(), elements })
    }
}

impl OpenDataset {
    /// The rows so far of a dataset that is given in rows.
    pub fn rows(&self) -> u64 {
        lock(&self.stream).as_ref().map_or(0, RowStream::rows)
    }

    /// Makes this one of `count` datasets that together collect as many rows as one stream does, or a chunk each.
    pub(in crate::writer) fn share_buffer(&self, count: u64) {
        self.siblings.store(count.max(1), Relaxed);
    }

    /// Whether some of the rows that were declared have not been given.
    pub(super) fn lacks_rows(&self) -> bool {
        let is_short = |stream: &RowStream| !stream.is_open_ended && stream.rows() < self.description.space.shape[0];
        lock(&self.stream).as_ref().is_some_and(is_short)
    }

    /// Appends rows, which have the dataset's rank.
    pub fn append(&self, rows: &InputArray<'_>) -> Result<()> {
        self.check_values(rows)?;
        self.append_through(rows, &self.transform_for(rows)?)
    }

    /// As [`OpenDataset::append`], for values that `transform` is known to turn into the dataset's elements.
    pub(in crate::writer) fn append_through(&self, rows: &InputArray<'_>, transform: &dyn Transform) -> Result<()> {
        self.append_or(&Given(rows.clone(), transform), |error| self.spoil(error))
    }

    /// Adds rows whose elements are still to come, as tiles.
    pub(crate) fn grow(&self, count: u64) -> Result<()> {
        self.change(|output| {
            let mut stream = lock(&self.stream);
            let stream = stream.as_mut().ok_or_else(|| error!(InvalidArgument, "a dataset of tiles takes no rows"))?;
            self.check_room_in(stream, count)?;
            self.flush(&self.description, output, stream, None).map(|()| stream.written_rows += count)
        })
    }

    /// Refuses what would keep the dataset from taking `count` more rows.
    pub(in crate::writer) fn check_room(&self, count: u64) -> Result<()> {
        self.unless_ended(|_| lock(&self.stream).as_ref().map_or(Ok(()), |stream| self.check_room_in(stream, count)))
    }

    fn check_room_in(&self, stream: &RowStream, count: u64) -> Result<()> {
        let (space, total) = (&self.description.space, stream.rows().saturating_add(count));
        let most = if stream.is_open_ended { space.max_shape[0].unwrap_or(u64::MAX) } else { space.shape[0] };
        ensure!(total <= most, OutOfRange, "{total} rows are more than the {most} that were declared");
        let is_countable =
            element_count(&[&[total, self.element_size().max(8) as u64], &space.shape[1..]].concat()).is_some();
        ensure!(is_countable, TooLarge, "{total} rows are too many");
        Ok(())
    }

    /// As [`OpenDataset::append`], for a dataset that is not linked yet, and is given up after a failure.
    pub(in crate::writer) fn append_to_draft(&self, rows: &InputArray<'_>) -> Result<()> {
        self.append_or(&Given(rows.clone(), &*self.storing_in_draft(rows)?), |error| error)
    }

    /// Waits for the rows of a draft that are being written in the background, so that it is not linked if they fail.
    pub(in crate::writer) fn await_rows(&self) -> Result<()> {
        let outcome = self.shared.with_output(|output| {
            output.catch_up();
            self.check_written()
        });
        outcome.map_err(|error| self.blame(error))
    }

    /// `fail` gets an error that leaves the dataset incomplete.
    fn append_or(&self, given: &Given<'_>, fail: impl FnOnce(Error) -> Error) -> Result<()> {
        self.change(|output| self.append_to(output, given, fail))
    }

    pub(super) fn append_to(
        &self,
        output: &Output,
        given @ Given(rows, _): &Given<'_>,
        fail: impl FnOnce(Error) -> Error,
    ) -> Result<()> {
        let mut stream = lock(&self.stream);
        let stream = stream.as_mut().ok_or_else(|| error!(InvalidArgument, "a dataset of tiles takes no rows"))?;
        let space = &self.description.space;
        let fit = rows.shape().get(1..) == Some(&space.shape[1..]);
        ensure!(
            fit,
            InvalidArgument,
            "a block of the shape {:?} does not hold rows of the shape {:?}",
            rows.shape(),
            &space.shape[1..]
        );
        self.check_room_in(stream, rows.shape()[0])?;
        self.take_rows(stream, output, given).and_then(|()| self.check_written()).map_err(fail)
    }

    fn take_rows(&self, stream: &mut RowStream, output: &Output, given: &Given<'_>) -> Result<()> {
        let (description, encoding, (rows, transform)) = (&self.description, self.encoding(), (&given.0, given.1));
        let shape = &description.space.shape;
        let row_bytes = shape[1..].iter().product::<u64>() * self.element_size() as u64;
        let (grain, bytes) = match self.chunk_shape() {
            Some(chunks) => (
                chunks[0],
                LARGEST_BATCH_BYTES.min(BATCH_BYTES_PER_THREAD.saturating_mul(thread_count(encoding.threads) as u64)),
            ),
            None => (1, CONTIGUOUS_BATCH_BYTES),
        };
        let batch = (bytes / self.siblings.load(Relaxed) / row_bytes.max(1) / grain).max(1) * grain;
        // Only compression is worth another thread and a second buffer, and not if tall chunks make that huge.
        let writes_behind = !description.filters.is_empty()
            && batch.saturating_mul(row_bytes) <= LARGEST_BATCH_BYTES
            && thread_count(encoding.threads) > 1
            && (1..shape.len()).all(|axis| pads_with_zeros(description, axis, shape[axis]));
        let (mut next, end) = (0, rows.shape()[0]);
        while next < end {
            // After a checkpoint, or in a dataset that is extended, the first chunks have some of their rows already.
            let to_edge = stream.written_rows.next_multiple_of(grain) - stream.written_rows;
            let whole = (end - next) / grain * grain;
            let is_long = to_edge == 0 && stream.buffered_rows == 0 && whole >= batch;
            if is_long && (!writes_behind || whole / 2 >= batch) {
                let given = Given(rows.rows(next..next + whole), transform);
                self.write_rows(description, output, &mut stream.written_rows, &given, None)?;
                next += whole;
                continue;
            }
            let full = match to_edge {
                0 if is_long => whole,
                // Another thread's pool may have made the last batch longer than this one.
                0 => batch.max(stream.buffered_rows.next_multiple_of(grain)),
                _ => to_edge,
            };
            let (count, start) = ((full - stream.buffered_rows).min(end - next), stream.buffer.len());
            reserve(&mut stream.buffer, count * row_bytes)?;
            stream.buffer.resize(start + (count * row_bytes) as usize, 0);
            gather(&rows.rows(next..next + count), transform, &mut stream.buffer[start..])?;
            (stream.buffered_rows, next) = (stream.buffered_rows + count, next + count);
            match self.chunk_shape().filter(|_| writes_behind && to_edge == 0) {
                _ if stream.buffered_rows < full => {}
                Some(chunks) => {
                    let batch = stream.take_batch(&description.space.shape)?;
                    output.write_behind((description, chunks), batch, (encoding, bytes), &self.written);
                }
                None => self.flush(description, output, stream, None)?,
            }
        }
        Ok(())
    }

    fn write_rows(
        &self,
        description: &Description,
        output: &Output,
        written_rows: &mut u64,
        rows: &Given<'_>,
        last_row: Option<u64>,
    ) -> Result<()> {
        let mut corner = vec![0; rows.0.shape().len()];
        corner[0] = *written_rows;
        self.put(description, output, &corner, rows, last_row).map(|()| *written_rows += rows.0.shape()[0])
    }

    pub(super) fn flush(
        &self,
        description: &Description,
        output: &Output,
        stream: &mut RowStream,
        last_row: Option<u64>,
    ) -> Result<()> {
        let shape = [&[stream.buffered_rows], &description.space.shape[1..]].concat();
        Given::with_elements(&stream.buffer, self.element_size(), &shape, |rows| {
            self.write_rows(description, output, &mut stream.written_rows, rows, last_row)
        })?;
        stream.buffer.clear();
        stream.buffered_rows = 0;
        Ok(())
    }

    /// Writes the buffered rows, and gives `description` the rows so far. The dataset `is_complete` if it is new and the
    /// commit is the last.
    pub(super) fn finish_stream(
        &self,
        description: &mut Description,
        output: &Output,
        stream: &mut RowStream,
        (is_last, is_complete): (bool, bool),
    ) -> Result<()> {
        let (rows, declared) = (stream.rows(), description.space.shape[0]);
        ensure!(
            stream.is_open_ended || !is_last || rows == declared,
            InvalidArgument,
            "only {rows} of the {declared} rows were given"
        );
        description.space.shape[0] = rows;
        match &mut description.layout {
            // A short stream, such as a vector of labels, would otherwise be padded to a chunk of the full size.
            DataLayout::Chunked(layout) => {
                let is_unwritten = is_complete && stream.written_rows == 0 && rows > 0;
                if is_unwritten && stream.will_grow && (stream.has_default_chunks || rows < layout.shape[0]) {
                    layout.shape = chunk_shape::for_growing(&description.space.shape, self.element_size());
                } else if is_unwritten && stream.has_default_chunks {
                    layout.shape = chunk_shape::default_for(&description.space.shape, self.element_size());
                }
            }
            DataLayout::Contiguous { address, .. } => {
                description.space.max_shape[0] = Some(rows);
                *address = address.filter(|_| rows > 0);
            }
            DataLayout::Compact(_) | DataLayout::Virtual(_) => {}
        }
        output.catch_up();
        self.check_written()?;
        self.flush(description, output, stream, is_complete.then_some(rows))?;
        if is_last {
            stream.buffer = Vec::new();
        }
        Ok(())
    }
}

//! Collects the rows of a stream into batches of whole chunks.

use super::{OpenDataset, chunk_shape};
use crate::error::{Error, Result, ensure, error};
use crate::format::data_layout::DataLayout;
use crate::format::{Description, element_count};
use crate::pipeline::parallel::{lock, thread_count};
use crate::pipeline::{Borrowed, InputArray, Order, Output, RowBatch, gather_all};
use crate::storage::memory::reserve;

/// What each thread gets of the rows that a stream collects before it compresses them.
const BATCH_BYTES_PER_THREAD: u64 = 4 << 20;
const LARGEST_BATCH_BYTES: u64 = 32 << 20;
/// Contiguous rows are collected only to save system calls.
const CONTIGUOUS_BATCH_BYTES: u64 = 256 << 10;

pub(super) struct RowStream {
    is_open_ended: bool,
    /// Whether the shape of the chunks is ours to choose.
    has_default_chunks: bool,
    written_rows: u64,
    /// Rows that are not written yet, in the stored type.
    buffer: Vec<u8>,
    buffered_rows: u64,
}

impl RowStream {
    pub(super) fn new(is_open_ended: bool, has_default_chunks: bool) -> Self {
        Self { is_open_ended, has_default_chunks, written_rows: 0, buffer: Vec::new(), buffered_rows: 0 }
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
    /// The rows appended so far.
    pub fn rows(&self) -> u64 {
        self.stream.as_ref().map(lock).map_or(0, |stream| stream.written_rows + stream.buffered_rows)
    }

    /// Appends rows, which have the dataset's rank.
    pub fn append(&self, rows: &InputArray<'_>) -> Result<()> {
        self.append_or(rows, |error| self.shared.spoil(&self.path, error))
    }

    /// As [`OpenDataset::append`], for a dataset that is not linked yet, and is given up after a failure.
    pub(in crate::writer) fn append_to_draft(&self, rows: &InputArray<'_>) -> Result<()> {
        self.append_or(rows, |error| error)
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
    fn append_or(&self, rows: &InputArray<'_>, fail: impl FnOnce(Error) -> Error) -> Result<()> {
        let append = |output: &Output| {
            let mut stream =
                lock(self.stream.as_ref().ok_or_else(|| error!(InvalidArgument, "a dataset of tiles takes no rows"))?);
            let space = &self.description.space;
            let fit = rows.shape().get(1..) == Some(&space.shape[1..]);
            ensure!(
                fit,
                InvalidArgument,
                "a block of the shape {:?} does not hold rows of the shape {:?}",
                rows.shape(),
                &space.shape[1..]
            );
            let total = (stream.written_rows + stream.buffered_rows).saturating_add(rows.shape()[0]);
            let most = if stream.is_open_ended { space.max_shape[0].unwrap_or(u64::MAX) } else { space.shape[0] };
            ensure!(total <= most, OutOfRange, "{total} rows are more than the {most} that were declared");
            ensure!(
                element_count(&[&[total, 8], &space.shape[1..]].concat()).is_some(),
                TooLarge,
                "{total} rows are too many"
            );
            self.take_rows(&mut stream, output, rows).and_then(|()| self.check_written()).map_err(fail)
        };
        self.shared.with_output(append).map_err(|error| self.blame(error))
    }

    fn take_rows(&self, stream: &mut RowStream, output: &Output, rows: &InputArray<'_>) -> Result<()> {
        let description = &self.description;
        let row_bytes = description.space.shape[1..].iter().product::<u64>() * self.stored.size() as u64;
        let (grain, bytes) = match self.chunk_shape() {
            Some(chunks) => (
                chunks[0],
                LARGEST_BATCH_BYTES
                    .min(BATCH_BYTES_PER_THREAD.saturating_mul(thread_count(self.encoding.threads) as u64)),
            ),
            None => (1, CONTIGUOUS_BATCH_BYTES),
        };
        let batch = (bytes / row_bytes.max(1) / grain).max(1) * grain;
        // Only compression is worth another thread and a second buffer, and not if tall chunks make that huge.
        let writes_behind = !description.filters.is_empty()
            && batch.saturating_mul(row_bytes) <= LARGEST_BATCH_BYTES
            && thread_count(self.encoding.threads) > 1;
        let (mut next, end) = (0, rows.shape()[0]);
        while next < end {
            let whole = (end - next) / grain * grain;
            let is_long = stream.buffered_rows == 0 && whole >= batch;
            if is_long && (!writes_behind || whole / 2 >= batch) {
                self.write_rows(description, output, &mut stream.written_rows, &rows.rows(next..next + whole))?;
                next += whole;
                continue;
            }
            // Another thread's pool may have made the last batch longer than this one.
            let full = if is_long { whole } else { batch.max(stream.buffered_rows.next_multiple_of(grain)) };
            let (count, start) = ((full - stream.buffered_rows).min(end - next), stream.buffer.len());
            reserve(&mut stream.buffer, count * row_bytes)?;
            stream.buffer.resize(start + (count * row_bytes) as usize, 0);
            gather_all(&rows.rows(next..next + count), self.stored, &mut stream.buffer[start..])?;
            (stream.buffered_rows, next) = (stream.buffered_rows + count, next + count);
            match self.chunk_shape().filter(|_| writes_behind) {
                _ if stream.buffered_rows < full => {}
                Some(chunks) => {
                    let batch = stream.take_batch(&description.space.shape)?;
                    output.write_behind((description, chunks), batch, (self.encoding, bytes), &self.written);
                }
                None => self.flush(description, output, stream)?,
            }
        }
        Ok(())
    }

    fn write_rows(
        &self,
        description: &Description,
        output: &Output,
        written_rows: &mut u64,
        rows: &InputArray<'_>,
    ) -> Result<()> {
        let mut corner = vec![0; rows.shape().len()];
        corner[0] = *written_rows;
        self.write(description, output, &corner, rows).map(|()| *written_rows += rows.shape()[0])
    }

    fn flush(&self, description: &Description, output: &Output, stream: &mut RowStream) -> Result<()> {
        let origin = Borrowed::of_bytes(&stream.buffer, self.stored.size());
        let shape = [&[stream.buffered_rows], &description.space.shape[1..]].concat();
        self.write_rows(
            description,
            output,
            &mut stream.written_rows,
            &InputArray::new(&origin, self.stored, &shape, Order::Rows),
        )?;
        stream.buffer.clear();
        stream.buffered_rows = 0;
        Ok(())
    }

    pub(super) fn finish_stream(
        &self,
        description: &mut Description,
        output: &Output,
        stream: &mut RowStream,
    ) -> Result<()> {
        let (rows, declared) = (stream.written_rows + stream.buffered_rows, description.space.shape[0]);
        ensure!(
            stream.is_open_ended || rows == declared,
            InvalidArgument,
            "only {rows} of the {declared} rows were given"
        );
        description.space.shape[0] = rows;
        // A short stream, such as a vector of labels, would otherwise be padded to a chunk of the full size.
        if let DataLayout::Chunked(layout) = &mut description.layout
            && stream.has_default_chunks
            && stream.written_rows == 0
            && rows > 0
        {
            layout.shape = chunk_shape::default_for(&description.space.shape, self.stored.size());
        }
        output.catch_up();
        self.check_written()?;
        self.flush(description, output, stream).map(|()| stream.buffer = Vec::new())
    }
}

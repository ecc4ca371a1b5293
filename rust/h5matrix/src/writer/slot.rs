//! A dataset that is being written: by tiles from any thread, or by rows in order.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use super::blueprint::{Blueprint, Storage};
use super::chunk_shape;
use crate::error::{Error, Result, ensure, error};
use crate::format::chunk_index::Chunk;
use crate::format::element_count;
use crate::object::Dataset;
use crate::pipeline::parallel::{lock, thread_count};
use crate::pipeline::{Block, Borrowed, Order, Output, gather_all};
use crate::storage::memory::reserve;

/// What each thread gets of the rows that a stream collects before it compresses them.
const BATCH_BYTES_PER_THREAD: u64 = 4 << 20;
const LARGEST_BATCH_BYTES: u64 = 32 << 20;
/// Contiguous rows are collected only to save system calls.
const CONTIGUOUS_BATCH_BYTES: u64 = 256 << 10;

/// What a writer shares with its datasets, which may outlive it.
pub(super) struct Shared {
    pub name: String,
    /// `None` once the writer has ended. Writes share the lock, so ending waits for them.
    pub output: RwLock<Option<Output>>,
    /// The first failure that left a dataset incomplete.
    pub failure: OnceLock<String>,
}

impl Shared {
    pub(super) fn with_output<T>(&self, work: impl FnOnce(&Output) -> Result<T>) -> Result<T> {
        let output = self.output.read().unwrap_or_else(PoisonError::into_inner);
        work(output.as_ref().ok_or_else(|| error!(Closed, "the writer was committed or aborted"))?)
    }

    /// A failure after the checks leaves the object at `path` in doubt, so the file can no longer be committed.
    pub(super) fn spoil(&self, path: &str, error: Error) -> Error {
        self.failure.get_or_init(|| format!("{path}: {}", error.reason()));
        error
    }

    pub(super) fn take_output(&self) -> Option<Output> {
        self.output.write().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// A dataset that is being written.
pub struct Slot {
    shared: Arc<Shared>,
    path: String,
    blueprint: Blueprint,
    chunks: Mutex<Vec<Chunk>>,
    /// For a dataset that is written by rows.
    stream: Option<Mutex<Stream>>,
}

#[derive(Default)]
struct Stream {
    is_open_ended: bool,
    written_rows: u64,
    /// Rows that are not written yet, in the stored type.
    held: Vec<u8>,
    held_rows: u64,
}

/// How a dataset gets its elements.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filling {
    Tiles,
    DeclaredRows,
    OpenEndedRows,
}

impl Slot {
    pub(super) fn new(shared: &Arc<Shared>, path: &str, blueprint: Blueprint, filling: Filling) -> Self {
        let stream = Stream { is_open_ended: filling == Filling::OpenEndedRows, ..Stream::default() };
        let stream = (filling != Filling::Tiles).then(|| stream.into());
        Self { shared: Arc::clone(shared), path: path.into(), blueprint, chunks: Mutex::default(), stream }
    }

    /// The shape of the chunks, if there are any.
    pub fn chunk_shape(&self) -> Option<&[u64]> {
        self.blueprint.chunk_shape()
    }

    /// The rows appended so far.
    pub fn rows(&self) -> u64 {
        self.stream.as_ref().map(lock).map_or(0, |stream| stream.written_rows + stream.held_rows)
    }

    fn blame(&self, error: Error) -> Error {
        error.in_object(&self.path).in_file(&self.shared.name)
    }

    /// Writes a tile that starts at `corner`.
    pub fn write_tile(&self, corner: &[u64], tile: &Block<'_>) -> Result<()> {
        let write = |output: &Output| {
            ensure!(self.stream.is_none(), InvalidArgument, "a dataset that is streamed by rows takes no tiles");
            self.blueprint.check_tile(corner, &tile.shape)?;
            self.write(&self.blueprint, output, corner, tile).map_err(|error| self.shared.spoil(&self.path, error))
        };
        self.shared.with_output(write).map_err(|error| self.blame(error))
    }

    pub(super) fn write(
        &self,
        blueprint: &Blueprint,
        output: &Output,
        corner: &[u64],
        block: &Block<'_>,
    ) -> Result<()> {
        self.record(blueprint.write(output, corner, block)?)
    }

    /// Takes the chunks of a like dataset, whose file lies `offset` bytes into the gap of `Writer::around`.
    pub fn adopt(&self, part: &Dataset, offset: u64) -> Result<()> {
        let adopt = |output: &Output| self.record(self.blueprint.chunks_of(part, offset, &output.gap())?);
        self.shared.with_output(adopt).map_err(|error| if error.file().is_some() { error } else { self.blame(error) })
    }

    fn record(&self, written: Vec<Chunk>) -> Result<()> {
        let mut chunks = lock(&self.chunks);
        reserve(&mut chunks, written.len() as u64).map(|()| chunks.extend(written))
    }

    /// Appends rows, which have the dataset's rank.
    pub fn append(&self, rows: &Block<'_>) -> Result<()> {
        self.append_or(rows, |error| self.shared.spoil(&self.path, error))
    }

    /// As [`Slot::append`], for a dataset that is not linked yet, and is given up after a failure.
    pub(super) fn append_to_draft(&self, rows: &Block<'_>) -> Result<()> {
        self.append_or(rows, |error| error)
    }

    /// `fail` gets an error that leaves the dataset incomplete.
    fn append_or(&self, rows: &Block<'_>, fail: impl FnOnce(Error) -> Error) -> Result<()> {
        let append = |output: &Output| {
            let mut stream =
                lock(self.stream.as_ref().ok_or_else(|| error!(InvalidArgument, "a dataset of tiles takes no rows"))?);
            let space = &self.blueprint.space;
            let fit = rows.shape.get(1..) == Some(&space.shape[1..]);
            ensure!(
                fit,
                InvalidArgument,
                "a block of the shape {:?} does not hold rows of the shape {:?}",
                rows.shape,
                &space.shape[1..]
            );
            let total = (stream.written_rows + stream.held_rows).saturating_add(rows.shape[0]);
            let most = if stream.is_open_ended { space.max_shape[0].unwrap_or(u64::MAX) } else { space.shape[0] };
            ensure!(total <= most, OutOfRange, "{total} rows are more than the {most} that were declared");
            ensure!(
                element_count(&[&[total, 8], &space.shape[1..]].concat()).is_some(),
                TooLarge,
                "{total} rows are too many"
            );
            self.take_rows(&mut stream, output, rows).map_err(fail)
        };
        self.shared.with_output(append).map_err(|error| self.blame(error))
    }

    fn take_rows(&self, stream: &mut Stream, output: &Output, rows: &Block<'_>) -> Result<()> {
        let blueprint = &self.blueprint;
        let row_bytes = blueprint.space.shape[1..].iter().product::<u64>() * blueprint.stored.size() as u64;
        let (grain, bytes) = match self.chunk_shape() {
            Some(chunks) => (
                chunks[0],
                LARGEST_BATCH_BYTES
                    .min(BATCH_BYTES_PER_THREAD.saturating_mul(thread_count(blueprint.threads()) as u64)),
            ),
            None => (1, CONTIGUOUS_BATCH_BYTES),
        };
        let batch = (bytes / row_bytes.max(1) / grain).max(1) * grain;
        let (mut next, end) = (0, rows.shape[0]);
        while next < end {
            if stream.held_rows == 0 && end - next >= batch {
                let count = (end - next) / grain * grain;
                self.write_rows(blueprint, output, &mut stream.written_rows, &rows.rows(next..next + count))?;
                next += count;
                continue;
            }
            // Another thread's pool may have made the last batch longer than this one.
            let full = batch.max(stream.held_rows.next_multiple_of(grain));
            let (count, start) = ((full - stream.held_rows).min(end - next), stream.held.len());
            reserve(&mut stream.held, count * row_bytes)?;
            stream.held.resize(start + (count * row_bytes) as usize, 0);
            gather_all(&rows.rows(next..next + count), blueprint.stored, &mut stream.held[start..])?;
            (stream.held_rows, next) = (stream.held_rows + count, next + count);
            if stream.held_rows == full {
                self.flush(blueprint, output, stream)?;
            }
        }
        Ok(())
    }

    fn write_rows(
        &self,
        blueprint: &Blueprint,
        output: &Output,
        written_rows: &mut u64,
        rows: &Block<'_>,
    ) -> Result<()> {
        let mut corner = vec![0; rows.shape.len()];
        corner[0] = *written_rows;
        self.write(blueprint, output, &corner, rows).map(|()| *written_rows += rows.shape[0])
    }

    fn flush(&self, blueprint: &Blueprint, output: &Output, stream: &mut Stream) -> Result<()> {
        let origin = Borrowed::of_bytes(&stream.held, blueprint.stored.size());
        let shape = [&[stream.held_rows], &blueprint.space.shape[1..]].concat();
        self.write_rows(
            blueprint,
            output,
            &mut stream.written_rows,
            &Block::new(&origin, blueprint.stored, &shape, Order::Rows),
        )?;
        stream.held.clear();
        stream.held_rows = 0;
        Ok(())
    }

    /// Writes what is still held, and gives the dataset's final form with its chunks in order.
    pub(super) fn finish(&self, output: &Output) -> Result<(Blueprint, Vec<Chunk>)> {
        let mut blueprint = self.blueprint.clone();
        if let Some(mut stream) = self.stream.as_ref().map(lock) {
            self.finish_stream(&mut blueprint, output, &mut stream).map_err(|error| self.blame(error))?;
        }
        // Of a tile that was given twice, the later one counts.
        let mut chunks = std::mem::take(&mut *lock(&self.chunks));
        chunks.reverse();
        chunks.sort_by_key(|chunk| chunk.number);
        chunks.dedup_by_key(|chunk| chunk.number);
        chunks.retain(|chunk| chunk.length > 0);
        Ok((blueprint, chunks))
    }

    fn finish_stream(&self, blueprint: &mut Blueprint, output: &Output, stream: &mut Stream) -> Result<()> {
        let (rows, declared) = (stream.written_rows + stream.held_rows, blueprint.space.shape[0]);
        ensure!(
            stream.is_open_ended || rows == declared,
            InvalidArgument,
            "only {rows} of the {declared} rows were given"
        );
        blueprint.space.shape[0] = rows;
        // A short stream, such as a vector of labels, would otherwise be padded to a chunk of the full size.
        if let Storage::Chunked { shape, is_default_shape: true, .. } = &mut blueprint.storage
            && stream.written_rows == 0
            && rows > 0
        {
            *shape = chunk_shape::default_for(&blueprint.space.shape, blueprint.stored.size());
        }
        self.flush(blueprint, output, stream).map(|()| stream.held = Vec::new())
    }
}

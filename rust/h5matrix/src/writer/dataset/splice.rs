//! Joins files that hold different chunks of the same datasets, without reading a chunk.
//!
//! The parts lie whole, end to end, in a gap of the joined file. Its indexes point at their chunks, and nothing points
//! at the rest of them.
//!
//! A string in a chunk is the address of its text, and compression fixes that address. A part's own place depends on
//! how well the parts before it compress, so its text cannot lie in it. The text goes to a stream of its own, whose
//! length follows from the strings' lengths, and all those streams come first in the gap.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use super::OpenDataset;
use crate::error::{Result, bail, ensure, error};
use crate::format::chunk_index::Chunk;
use crate::format::global_heap::HeapStream;
use crate::format::{Description, Sizes};
use crate::object::Dataset;
use crate::pipeline::Output;
use crate::pipeline::parallel::lock;
use crate::writer::{FIRST_DATA_ADDRESS, Writer};

/// Sends the bytes before the gap to one stream, and the others to another.
struct Around<W> {
    head: W,
    left_for_head: usize,
    tail: W,
}

impl<W: Write> Write for Around<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.left_for_head == 0 {
            return self.tail.write(bytes);
        }
        let written = self.head.write(&bytes[..bytes.len().min(self.left_for_head)])?;
        self.left_for_head -= written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.head.flush().and_then(|()| self.tail.flush())
    }
}

impl Writer {
    /// Starts a file that is what `head` gets, then `gap` bytes of parts, then what `tail` gets.
    pub(crate) fn around<W: Write + Send + 'static>(
        name: &str,
        head: W,
        gap: u64,
        tail: W,
        spool: &Path,
    ) -> Result<Self> {
        let streams = Around { head, left_for_head: FIRST_DATA_ADDRESS as usize, tail };
        let writer = Self::spooled(name, Box::new(streams), spool)?;
        writer.shared.with_output(|output| output.leave_gap(gap)).map_err(|error| error.in_file(name))?;
        Ok(writer)
    }
}

impl OpenDataset {
    /// Takes the chunks of a like dataset, whose file lies `offset` bytes into the gap of `Writer::around`.
    pub fn adopt(&self, part: &Dataset, offset: u64) -> Result<()> {
        self.adopting(|output| {
            let is_alike = self.description.space.shape == part.shape();
            ensure!(is_alike, InvalidArgument, "the part in {} has another shape", part.file().name());
            self.record(self.chunks_of(part, offset, &output.gap())?)
        })
    }

    /// As [`OpenDataset::adopt`], for a vector that is given in rows. The part has only those from `first_row` on.
    pub(crate) fn adopt_rows(&self, part: &Dataset, offset: u64, first_row: u64) -> Result<()> {
        self.adopting(|output| {
            let (mut chunks, name) = (self.chunks_of(part, offset, &output.gap())?, part.file().name());
            let (Some(&[height]), &[rows]) = (self.chunk_shape(), part.shape()) else {
                bail!(InvalidArgument, "the part in {name} is not a vector")
            };
            let end = first_row.checked_add(rows).filter(|_| first_row.is_multiple_of(height));
            let end =
                end.ok_or_else(|| error!(InvalidArgument, "no chunk starts at row {first_row}, as {name} does"))?;
            chunks.iter_mut().for_each(|chunk| chunk.number += first_row / height);
            self.record(chunks)?;
            lock(&self.stream).iter_mut().for_each(|stream| stream.reach(end));
            Ok(())
        })
    }

    fn adopting(&self, adopt: impl FnOnce(&Output) -> Result<()>) -> Result<()> {
        self.shared.with_output(adopt).map_err(|error| if error.file().is_some() { error } else { self.blame(error) })
    }

    /// Sends the text of all later strings to `stream`, as the `length` bytes at `offset` in the gap of a joined file.
    pub(crate) fn divert_strings(&self, stream: Box<dyn Write + Send>, offset: u64, length: u64) {
        let start = FIRST_DATA_ADDRESS.saturating_add(offset);
        *lock(&self.diverted) = Some(HeapStream::new(stream, start..start.saturating_add(length)));
    }

    /// The chunks of `part`, with the addresses that they have when its file lies `offset` bytes into the gap.
    fn chunks_of(&self, part: &Dataset, offset: u64, gap: &Range<u64>) -> Result<Vec<Chunk>> {
        let (theirs, file, name) = (&*part.stored, part.container(), part.file().name());
        let Description { datatype, filters, .. } = &self.description;
        let (Some(chunk_shape), Some(their_chunk_shape)) = (self.chunk_shape(), theirs.chunk_shape()) else {
            bail!(InvalidArgument, "the dataset and its part in {name} must both be chunked")
        };
        let has_same_filters = filters.len() == theirs.filters.len()
            && filters.iter().zip(&theirs.filters).all(|(a, b)| (a.id, &a.parameters) == (b.id, &b.parameters));
        let has_same_type = match datatype.number() {
            None => theirs.datatype.encode(Sizes::USUAL) == datatype.encode(Sizes::USUAL),
            number => theirs.datatype.number() == number,
        };
        let aspects = [
            ("type", has_same_type),
            ("shape of chunks", chunk_shape == their_chunk_shape),
            ("chain of filters", has_same_filters),
            ("fill value", theirs.fill.iter().flatten().all(|&byte| byte == 0)),
        ];
        for (aspect, is_same) in aspects {
            ensure!(is_same, InvalidArgument, "the part in {name} has another {aspect}");
        }
        let (start, length) = (gap.start.saturating_add(offset), file.medium.length());
        ensure!(
            start.saturating_add(length) <= gap.end,
            OutOfRange,
            "the {length} bytes of {name} do not fit a gap of {} bytes at offset {offset}",
            gap.end - gap.start
        );
        let moved =
            |chunk: Chunk| Ok(Chunk { address: start + file.range(chunk.address, chunk.length)?.start, ..chunk });
        let chunks = theirs.chunks(file).and_then(|chunks| chunks.into_iter().map(moved).collect());
        chunks.map_err(|error| part.blame(error))
    }
}

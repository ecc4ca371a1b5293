//! Copies the storage of a dataset, a piece at a time.

use std::ops::Range;

use super::elements::{Carrier, Carrying, Targets};
use super::translation::Translation;
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::filter;
use crate::format::chunk_index::{Chunk, ChunkLayout, grid};
use crate::format::data_layout::{DataLayout, LONGEST_COMPACT};
use crate::format::global_heap::HeapId;
use crate::format::object_header::ObjectHeader;
use crate::format::{Container, Cost, Description, Space};
use crate::pipeline::parallel::{Spares, in_order, lock};
use crate::pipeline::{ChunkEncoder, EncodedChunks, Encoding, EncodingSpace, PlainChunk};
use crate::storage::memory::{Scratch, reserve, zeroed};
use crate::storage::slow::{Arrived, Feed};

const PIECE_BYTES: u64 = 1 << 20;
/// How much is read ahead of what is written.
const AHEAD_BYTES: u64 = 4 << 20;
/// A file takes one write at a time, so more threads than one that writes and one that reads would only wait.
const COPYING_THREADS: usize = 2;

impl<T: Targets> Carrier<'_, T> {
    /// Gives the data layout message of the copy. `copy_mappings` sees to those of a virtual dataset.
    pub(super) fn storage(
        &mut self,
        header: &ObjectHeader,
        translation: &Translation,
        copy_mappings: impl FnOnce(&mut Self, HeapId) -> Result<HeapId>,
    ) -> Result<Vec<u8>> {
        let (old, sizes, ranks) = (Description::decode(self.file, header)?, self.output.sizes, self.output.ranks);
        let mut new =
            Description { datatype: Translation::new(&old.datatype, self.file.sizes(), sizes)?.1, ..old.clone() };
        let (old_length, new_length) = (old.plain_size(), new.plain_size());
        match &old.layout {
            DataLayout::Compact(bytes) => {
                old.check_storage(bytes.len() as u64)?;
                let bytes = self.translate_elements(translation, &bytes[..old_length as usize])?;
                // Wider addresses can make the elements outgrow the header.
                new.layout = if bytes.len() > LONGEST_COMPACT {
                    DataLayout::Contiguous { address: Some(self.output.place(&bytes)?), length: None }
                } else {
                    DataLayout::Compact(bytes.into())
                };
            }
            DataLayout::Contiguous { address, length } => {
                let is_external = old.external.is_some();
                ensure!(
                    !is_external || translation.is_plain(),
                    Unsupported,
                    "its external storage holds addresses, which would be wrong for the copy"
                );
                ensure!(
                    sizes.holds_length(new_length),
                    TooLarge,
                    "{new_length} bytes are too many for this file's lengths"
                );
                let address = address.filter(|_| old_length > 0 && !is_external).map(|address| {
                    old.check_storage(length.unwrap_or(old_length))?;
                    self.copy_ranges(&[self.file.range(address, old_length)?], translation, 8)
                });
                new.layout = DataLayout::Contiguous { address: address.transpose()?, length: None };
            }
            DataLayout::Chunked(layout) => {
                let chunks = self.copy_chunks(&old, layout, translation)?;
                new.write_index(&mut self.output, ranks, &chunks)?;
            }
            DataLayout::Virtual(mappings) => {
                new.layout = DataLayout::Virtual(mappings.map(|id| copy_mappings(self, id)).transpose()?);
            }
        }
        Ok(new.encode_layout(sizes))
    }

    fn threads(&self) -> usize {
        if self.file.medium.profile.is_slow() || self.progress.options.threads == 1 { 1 } else { COPYING_THREADS }
    }

    /// Copies ranges of whole elements so that they follow each other, and gives their new address.
    fn copy_ranges(&mut self, ranges: &[Range<u64>], translation: &Translation, alignment: u64) -> Result<u64> {
        let length = ranges.iter().fold(0, |sum, range| (range.end - range.start).saturating_add(sum));
        self.meter.charge(Cost::Copied, length)?;
        let [from, to] = if translation.is_plain() { [1, 1] } else { [translation.from as u64, translation.to as u64] };
        let start = self.output.allocate((length / from).saturating_mul(to), alignment)?;
        let (file, buffers) = (self.file, &Spares::<Scratch>::default());
        let pieces = pieces_of(ranges, (PIECE_BYTES / from).max(1) * from).map(|piece| (piece.clone(), piece.1));
        let tasks = fetched(file, length, pieces).map(|fetched| {
            (fetched.as_ref().map_or(0, |((length, _), _)| *length), move || {
                let (((length, ranges), arrived), mut buffer) = (fetched?, buffers.take());
                ranges.into_iter().try_fold(buffer.take(length as usize)?, |rest, range| {
                    let (part, rest) = rest.split_at_mut((range.end - range.start) as usize);
                    read(file, arrived.as_ref(), range.start, part).map(|()| rest)
                })?;
                Ok((length, buffer))
            })
        });
        let mut address = start;
        in_order(self.threads(), AHEAD_BYTES, tasks, |(length, buffer)| {
            let piece = &buffer.bytes()[..length as usize];
            if translation.is_plain() {
                self.output.write_at(address, piece)?;
            } else {
                self.output.write_at(address, &self.translate_elements(translation, piece)?)?;
            }
            address += length / from * to;
            buffers.put_back(buffer);
            self.progress.advance(length)
        })?;
        Ok(start)
    }

    /// Gives the chunks of the copy. They keep their stored bytes unless their elements point into the file.
    fn copy_chunks(
        &mut self,
        old: &Description,
        layout: &ChunkLayout,
        translation: &Translation,
    ) -> Result<Vec<Chunk>> {
        translation.check_chunks(&layout.shape)?;
        let mut chunks = old.chunks(self.file)?;
        for chunk in &mut chunks {
            chunk.skipped &= old.filter_mask();
        }
        if !translation.is_plain() && !chunks.is_empty() {
            return self.recode_chunks(old, &chunks, layout.chunk_bytes(), translation);
        }
        // A commit that adds rows to the source may move its last chunks at any time.
        let grid = grid(&old.space.shape, &layout.shape);
        let before_last_row = grid.iter().product::<u64>().saturating_sub(grid.iter().skip(1).product());
        let settled = chunks.partition_point(|chunk| chunk.number < before_last_row);
        let (settled, last) = chunks.split_at_mut(settled);
        self.copy_stored_chunks(settled, translation)?;
        match self.copy_stored_chunks(last, translation) {
            Err(error) if error.kind() == ErrorKind::Stale => last.iter_mut().try_for_each(|chunk| self.follow(chunk)),
            copied => copied,
        }?;
        Ok(chunks)
    }

    /// Gives the chunks their addresses in the copy, unless it fails.
    fn copy_stored_chunks(&mut self, chunks: &mut [Chunk], translation: &Translation) -> Result<()> {
        let mut ranges = Vec::new();
        for run in chunks.chunk_by(|a, b| a.address.checked_add(a.length) == Some(b.address)) {
            let length = run.iter().fold(0, |sum, chunk| chunk.length.saturating_add(sum));
            reserve(&mut ranges, 1)?;
            ranges.push(self.file.range(run[0].address, length)?);
        }
        let mut address = self.copy_ranges(&ranges, translation, 1)?;
        for chunk in chunks {
            (chunk.address, address) = (address, address + chunk.length);
        }
        Ok(())
    }

    /// Copies a chunk from where it is now.
    fn follow(&self, chunk: &mut Chunk) -> Result<()> {
        let offset = self.file.range(chunk.address, chunk.length)?.start;
        let (bytes, skipped) = match self.file.medium.read_vec(offset, chunk.length) {
            Err(error) if error.kind() == ErrorKind::Stale => self.file.read_moved_chunk(offset)?,
            bytes => (bytes?, chunk.skipped),
        };
        let length = bytes.len() as u64;
        *chunk = Chunk { number: chunk.number, address: self.output.allocate(length, 1)?, length, skipped };
        self.output.write_at(chunk.address, &bytes)
    }

    fn recode_chunks(
        &mut self,
        old: &Description,
        chunks: &[Chunk],
        chunk_bytes: u64,
        translation: &Translation,
    ) -> Result<Vec<Chunk>> {
        let (file, output, filters) = (self.file, self.output, &old.filters);
        // Each dataset may decode as much as a read of it may.
        file.meter("the copy").decode(chunks.len() as u64, chunk_bytes)?;
        let (workspaces, buffers) = (&Spares::<filter::Workspace>::default(), &Spares::<Scratch>::default());
        let within = |chunk: &Chunk, error: Error| {
            error.within(format_args!("chunk {} at byte {}", chunk.number, chunk.address))
        };
        let decode = |chunk: &Chunk, offset: u64, arrived: Option<Arrived>| {
            let (mut stored, mut buffer) = (zeroed(chunk.length)?, buffers.take());
            read(file, arrived.as_ref(), offset, &mut stored)?;
            let plain = buffer.take(chunk_bytes as usize)?;
            workspaces.with(|workspace| filter::decode(filters, chunk.skipped, &stored, plain, workspace))?;
            Ok((*chunk, buffer))
        };
        let range = |chunk: &Chunk| file.range(chunk.address, chunk.length).map_err(|error| within(chunk, error));
        let ranges = chunks.iter().map(range).collect::<Result<Vec<_>>>()?;
        let length = chunks.iter().fold(0, |sum, chunk| chunk.length.saturating_add(sum));
        let jobs = chunks.iter().zip(ranges).map(|(chunk, range)| ((chunk, range.start), vec![range]));
        let tasks = fetched(file, length, jobs).map(|fetched| {
            (chunk_bytes, move || {
                let ((chunk, offset), arrived) = fetched?;
                decode(chunk, offset, arrived).map_err(|error| within(chunk, error))
            })
        });
        // Carrying elements over allocates space in the file, so only decoding can run ahead if the bytes are to be
        // the same each time.
        let (threads, encoding) = (self.threads(), Encoding { threads: 1, skips_zeros: false });
        let carrying = Carrying { carrier: self.into(), translation };
        let encoder = ChunkEncoder { filters, transform: &carrying, encoding };
        let (mut space, mut placed) = (EncodingSpace::default(), Vec::new());
        in_order(threads, AHEAD_BYTES, tasks, |(chunk, buffer)| {
            let (elements, mut encoded) = (&buffer.bytes()[..chunk_bytes as usize], EncodedChunks::default());
            let plain = PlainChunk { number: chunk.number, skipped: chunk.skipped, elements };
            let outcome = encoder.encode(plain, &mut space, &mut encoded);
            buffers.put_back(buffer);
            outcome.and_then(|()| encoded.place(output, 8, &mut placed)).map_err(|error| within(&chunk, error))?;
            lock(&carrying.carrier).progress.advance(chunk.length)
        })?;
        Ok(placed)
    }
}

/// Gives each job with the bytes of its ranges, if those are best requested ahead. `length` is that of all ranges.
fn fetched<J>(
    file: &Container,
    length: u64,
    jobs: impl Iterator<Item = (J, Vec<Range<u64>>)>,
) -> impl Iterator<Item = Result<(J, Option<Arrived>)>> {
    let (fed, direct) = match file.medium.profile.is_slow() && !file.pages_elements(length) {
        true => (Some(Feed::new(&file.medium, jobs)), None),
        false => (None, Some(jobs)),
    };
    let fed = fed.into_iter().flatten().map(|arrival| arrival.map(|(job, arrived)| (job, Some(arrived))));
    fed.chain(direct.into_iter().flatten().map(|(job, _)| Ok((job, None))))
}

fn read(file: &Container, arrived: Option<&Arrived>, offset: u64, target: &mut [u8]) -> Result<()> {
    let Some(arrived) = arrived else { return file.read_elements(offset, target) };
    arrived.copy(offset, target);
    file.medium.check(&(offset..offset + target.len() as u64))
}

/// Cuts and joins `ranges` into pieces of `step` bytes. Gives the length of each, with its ranges.
fn pieces_of(ranges: &[Range<u64>], step: u64) -> impl Iterator<Item = (u64, Vec<Range<u64>>)> {
    let (mut ranges, mut rest) = (ranges.iter().cloned(), 0..0);
    std::iter::from_fn(move || {
        let (mut length, mut piece) = (0, Vec::new());
        while length < step {
            if rest.is_empty() {
                let Some(next) = ranges.next() else { break };
                rest = next;
            }
            let taken = (rest.end - rest.start).min(step - length);
            piece.push(rest.start..rest.start + taken);
            (length, rest.start) = (length + taken, rest.start + taken);
        }
        (length > 0).then_some((length, piece))
    })
}

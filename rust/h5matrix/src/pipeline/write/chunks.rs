//! The one chunk encoder. It encodes chunks in parallel and places them in order, so that the same input always gives
//! the same file.

use super::gather::{Gatherer, transformed};
use super::pieces::Pieces;
use super::{Encoding, OriginPort, Output, Strided};
use crate::element::{ElementType, Transform, count_non_zeros};
use crate::error::{Result, ensure};
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, grid};
use crate::format::row_strides;
use crate::pipeline::parallel::{Spares, in_order, thread_count};
use crate::storage::memory::{Scratch, reserve};

/// How many bytes of chunks may be in flight, besides those that the threads are working on.
const WINDOW_BYTES: u64 = 32 << 20;
/// Small chunks are encoded in groups of this size, unless that would leave threads idle.
const GROUP_BYTES: u64 = 1 << 20;
/// Less than this is not worth another thread.
const SMALL_BYTES: u64 = 32 << 10;
/// Chunks that are narrow in the origin are grouped until together they are this wide, so that the origin's cache
/// lines are not fetched again for each of them.
const GROUP_WIDTH_BYTES: u64 = 256;
const LARGEST_GROUP_BYTES: u64 = 128 << 20;

pub(crate) struct ChunkEncoder<'a> {
    /// A filter that can only be decoded is left out, and marked as skipped in each chunk's mask.
    pub filters: &'a [Filter],
    /// Turns the elements that are supplied into those that are stored.
    pub transform: &'a dyn Transform,
    pub encoding: Encoding,
}

/// All elements of one chunk, before the transform and the filters.
pub(crate) struct PlainChunk<'a> {
    /// Its place in row order on the chunk grid.
    pub number: u64,
    /// A bit for each filter that is not to be applied.
    pub skipped: u32,
    pub elements: &'a [u8],
}

/// One thread's buffers and codecs.
#[derive(Default)]
pub(crate) struct EncodingSpace {
    transformed: Scratch,
    filters: filter::Workspace,
}

/// Chunks that will follow each other in the file. Their addresses count from the first.
#[derive(Default)]
pub(crate) struct EncodedChunks {
    chunks: Vec<Chunk>,
    bytes: Vec<u8>,
}

/// Where an array lies among the chunks of a dataset, and how it is cut into *groups*. A group is a box of chunks that
/// follow each other in row order, and is what one task encodes.
pub(super) struct Groups {
    corner: Vec<u64>,
    pub chunk_shape: Vec<u64>,
    grid_strides: Vec<u64>,
    pub shape: Vec<u64>,
    pub count: u64,
    /// The size of each, before it is filtered.
    pub bytes: u64,
}

impl Groups {
    /// For `array` at `corner` of a dataset. The first extent of `dataset_shape` may still be unknown.
    pub(super) fn new(
        dataset_shape: &[u64],
        chunk_shape: &[u64],
        corner: &[u64],
        array: &Strided<'_>,
        encoder: &ChunkEncoder<'_>,
    ) -> Self {
        let size = encoder.transform.input_size();
        let chunk_bytes = chunk_shape.iter().product::<u64>() * size.max(encoder.transform.output_size()) as u64;
        let counts = grid(&array.shape, chunk_shape);
        let total: u64 = counts.iter().product();
        let mut members = (SMALL_BYTES / chunk_bytes).max(1);
        if total > members {
            let fair_share = total / 4 / thread_count(encoder.encoding.threads) as u64;
            let side_by_side = array.fastest_axis().map_or(1, |axis| {
                let across = (GROUP_WIDTH_BYTES / (chunk_shape[axis] * size as u64)).min(counts[axis]);
                let (between, most) = (counts[axis + 1..].iter().product::<u64>(), LARGEST_GROUP_BYTES / chunk_bytes);
                Some(across.min(most / between)).filter(|&across| across > 1).map_or(1, |across| across * between)
            });
            members = members.max(side_by_side.max(GROUP_BYTES / chunk_bytes).min(fair_share));
        }
        let (mut shape, mut bytes) = (chunk_shape.to_vec(), chunk_bytes);
        for (extent, count) in shape.iter_mut().zip(counts).rev().filter(|(_, count)| *count > 0) {
            let taken = members.clamp(1, count);
            (*extent, bytes, members) = (*extent * taken, bytes * taken, members / count);
        }
        Self {
            corner: corner.to_vec(),
            chunk_shape: chunk_shape.to_vec(),
            grid_strides: row_strides(&grid(dataset_shape, chunk_shape)),
            count: Pieces::new(array, &shape).count(),
            shape,
            bytes,
        }
    }

    /// The numbers of the chunks that a part of the array covers, in row order. The part starts at `within`.
    pub(super) fn numbers(&self, within: &[u64], shape: &[u64]) -> impl Iterator<Item = u64> {
        let Self { corner, chunk_shape, grid_strides, .. } = self;
        let counts = grid(shape, chunk_shape);
        (0..counts.iter().product()).map(move |mut rest: u64| {
            let mut number = 0;
            for axis in (0..counts.len()).rev() {
                number +=
                    ((corner[axis] + within[axis]) / chunk_shape[axis] + rest % counts[axis]) * grid_strides[axis];
                rest /= counts[axis];
            }
            number
        })
    }
}

impl ChunkEncoder<'_> {
    /// Writes the chunks that `array` covers.
    pub(super) fn write_array(&self, output: &Output, groups: &Groups, array: &Strided<'_>) -> Result<Vec<Chunk>> {
        let (spaces, buffers, mut placed) = (Spares::default(), Spares::default(), Vec::new());
        let encode = |number| {
            let mut encoded = buffers.take();
            array.origin.attach(&mut |port| {
                spaces.with(|space| self.encode_group(groups, number, array, port, space, &mut encoded))
            })?;
            Ok((number, encoded))
        };
        let tasks = (0..groups.count).map(|number| (groups.bytes, move || encode(number)));
        in_order(self.encoding.threads, WINDOW_BYTES, tasks, |(number, mut encoded)| {
            // An origin may turn a thread of the pool away. The calling thread then encodes that group.
            if encoded.chunks.is_empty() {
                encoded = encode(number)?.1;
            }
            ensure!(!encoded.chunks.is_empty(), InvalidArgument, "the origin gave no access to its cells");
            encoded.place(output, 1, &mut placed).map(|()| buffers.put_back(encoded))
        })?;
        Ok(placed)
    }

    pub(super) fn encode_group(
        &self,
        groups: &Groups,
        number: u64,
        array: &Strided<'_>,
        port: &mut dyn OriginPort,
        space: &mut (Gatherer, EncodingSpace),
        encoded: &mut EncodedChunks,
    ) -> Result<()> {
        self.encode_some((groups, number), &|_| true, array, port, space, encoded)
    }

    /// Encodes those chunks of a group whose numbers are wanted.
    pub(super) fn encode_some(
        &self,
        (groups, number): (&Groups, u64),
        is_wanted: &dyn Fn(u64) -> bool,
        array: &Strided<'_>,
        port: &mut dyn OriginPort,
        (gatherer, space): &mut (Gatherer, EncodingSpace),
        encoded: &mut EncodedChunks,
    ) -> Result<()> {
        let chunk_shape = &groups.chunk_shape;
        let (within, group) = Pieces::new(array, &groups.shape).get(number);
        let size = self.transform.input_size();
        let chunk_bytes = chunk_shape.iter().product::<u64>() as usize * size;
        let numbers = groups.numbers(&within, &group.shape);
        if self.encoding.skips_zeros && group.is_known_zero(port) {
            encoded.chunks.extend(numbers.map(|number| Chunk { number, address: 0, length: 0, skipped: 0 }));
            return Ok(());
        }
        let chunks = numbers.zip(gatherer.gather(port, &group, size, chunk_shape)?.chunks_exact(chunk_bytes));
        for (number, elements) in chunks.filter(|(number, _)| is_wanted(*number)) {
            self.encode(PlainChunk { number, skipped: 0, elements }, space, encoded)?;
        }
        Ok(())
    }

    /// Encodes one chunk, and adds it to `out`.
    pub(crate) fn encode(
        &self,
        PlainChunk { number, mut skipped, elements }: PlainChunk<'_>,
        space: &mut EncodingSpace,
        out: &mut EncodedChunks,
    ) -> Result<()> {
        let Self { filters, transform, encoding } = *self;
        let plain = transformed(transform, elements, &mut space.transformed)?;
        skipped |= filter::skipped_in_writing(filters);
        let is_zero = || plain.chunks(4096).all(|part| count_non_zeros(ElementType::UInt8, part) == 0);
        let start = out.bytes.len();
        if encoding.skips_zeros && is_zero() {
            // The chunk is listed with no length.
        } else if filters.is_empty() {
            out.append(plain)?;
        } else if skipped == 0 {
            out.append(&filter::encode(filters, plain, &mut space.filters)?)?;
        } else {
            let applied = filters.iter().enumerate().filter(|(index, _)| skipped >> index & 1 == 0);
            let applied = Vec::from_iter(applied.map(|(_, filter)| filter.clone()));
            out.append(&filter::encode(&applied, plain, &mut space.filters)?)?;
        }
        reserve(&mut out.chunks, 1)?;
        out.chunks.push(Chunk { number, address: start as u64, length: (out.bytes.len() - start) as u64, skipped });
        Ok(())
    }
}

impl EncodedChunks {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        reserve(&mut self.bytes, bytes.len() as u64).map(|()| self.bytes.extend_from_slice(bytes))
    }

    /// The mask and the bytes of the one chunk that was encoded.
    pub(crate) fn into_only(self) -> (u32, Vec<u8>) {
        (self.chunks[0].skipped, self.bytes)
    }

    pub(super) fn length(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// Writes the chunks from the next multiple of `alignment` on, and moves them to `placed`.
    pub(crate) fn place(&mut self, output: &Output, alignment: u64, placed: &mut Vec<Chunk>) -> Result<()> {
        let start = output.allocate(self.length(), alignment)?;
        self.write_at(output, start, placed)
    }

    pub(super) fn write_at(&mut self, output: &Output, start: u64, placed: &mut Vec<Chunk>) -> Result<()> {
        output.write_at(start, &self.bytes)?;
        self.bytes.clear();
        reserve(placed, self.chunks.len() as u64)?;
        placed.extend(self.chunks.drain(..).map(|chunk| Chunk { address: start + chunk.address, ..chunk }));
        Ok(())
    }
}

//! The metalayer `b2nd`, which makes a frame an array of any rank. Its chunks tile the array and their blocks tile
//! each chunk, both in row order, and both are padded at the edges.

use super::chunk::Chunk;
use super::frame::number;
use super::{SECOND as NAME, Tools};
use crate::error::{Result, ensure};
use crate::filter::cursor::Cursor;
use crate::filter::damaged;
use crate::storage::memory::Scratch;

/// `caterva` is the earlier name.
pub(super) const METALAYERS: [&[u8]; 2] = [b"b2nd", b"caterva"];

const MOST_AXES: usize = 16;
/// Padding can nearly double each axis. These bound what it costs in time, and a block's padding in memory.
const MOST_GROWTH: usize = 256;
const SMALL_PADDING: usize = 256 << 10;

/// The lengths along one axis.
#[derive(Clone, Copy)]
struct Axis {
    array: usize,
    chunk: usize,
    block: usize,
}

pub(super) struct Array {
    /// The last of those in use counts bytes.
    axes: [Axis; MOST_AXES + 1],
    rank: usize,
    pub(super) length: usize,
    pub(super) chunk_count: usize,
    /// With its padding.
    pub(super) chunk_length: usize,
    block_length: usize,
}

impl Array {
    /// `expected` is the shape of the dataset's chunks, or empty if the filter's parameters do not have it.
    pub(super) fn parse(metalayer: &[u8], element_size: usize, expected: &[u32]) -> Result<Self> {
        let mut fields = Cursor::new(NAME, metalayer);
        let [_mark, version, rank] = fields.array()?.map(usize::from);
        ensure!(version == 0, Unsupported, "{NAME} array version {version} is not supported");
        ensure!(rank <= MOST_AXES, Unsupported, "{NAME} arrays of {rank} axes are not supported");
        let shape = lengths::<8>(&mut fields, rank)?;
        let (chunk, block) = (lengths::<4>(&mut fields, rank)?, lengths::<4>(&mut fields, rank)?);
        let shape = &shape[..rank];
        let fits = expected.is_empty() || shape.iter().copied().eq(expected.iter().map(|&length| length as usize));
        ensure!(fits, Corrupt, "{NAME} stream has the shape {shape:?} instead of {expected:?}");

        let stated = (0..rank).map(|at| Axis { array: shape[at], chunk: chunk[at], block: block[at] });
        let stated = stated.chain([Axis { array: element_size, chunk: element_size, block: element_size }]);
        let product = |factor: fn(Axis) -> usize| {
            stated.clone().map(factor).try_fold(1usize, usize::checked_mul).ok_or_else(|| damaged(NAME))
        };
        let (length, block_length) = (product(|axis| axis.array)?, product(|axis| axis.block)?);
        let chunk_count = product(|axis| axis.array.div_ceil(axis.chunk))?;
        let chunk_length = product(|axis| axis.chunk.div_ceil(axis.block).saturating_mul(axis.block))?;
        let is_modest = block_length.saturating_sub(length) <= SMALL_PADDING
            && chunk_count.saturating_mul(chunk_length).saturating_sub(SMALL_PADDING) / MOST_GROWTH <= length;
        ensure!(is_modest, TooLarge, "{NAME} stream has far more padding than data");

        // An axis that no block cuts joins the one before it, which makes the rows that are copied longer.
        let (mut axes, mut rank) = ([Axis { array: 1, chunk: 1, block: 1 }; MOST_AXES + 1], 0);
        for axis in stated {
            if rank > 0 && axis.block == axis.array && axis.chunk == axis.array {
                let Axis { array, chunk, block } = &mut axes[rank - 1];
                [array, chunk, block].into_iter().for_each(|length| *length *= axis.array);
            } else {
                axes[rank] = axis;
                rank += 1;
            }
        }
        Ok(Self { axes, rank, length, chunk_count, chunk_length, block_length })
    }

    /// Decodes the chunk with this index into its places in `output`, which is as long as the array.
    pub(super) fn decode_chunk(
        &self,
        index: usize,
        chunk: &mut Chunk,
        output: &mut [u8],
        [spare, first]: &mut [Scratch; 2],
        tools: &mut Tools,
    ) -> Result<()> {
        if chunk.length != self.chunk_length || !chunk.has_blocks_of(self.block_length) {
            return Err(damaged(NAME));
        }
        let axes = &self.axes[..self.rank];
        let is_one_row = axes[..self.rank - 1].iter().all(|axis| axis.block == 1);
        let first = if chunk.needs_first_block() { first.take(self.block_length)? } else { &mut [] };
        for block_index in 0..self.chunk_length / self.block_length {
            let Some((start, spans)) = self.locate(index, block_index) else { continue };
            let is_in_place = is_one_row && spans[self.rank - 1].count == self.block_length;
            let block =
                if is_in_place { &mut output[start..][..self.block_length] } else { spare.take(self.block_length)? };
            chunk.decode_block(block_index, if block_index == 0 { &[] } else { first }, block, tools)?;
            if block_index == 0 && !first.is_empty() {
                first.copy_from_slice(block);
            }
            if !is_in_place {
                copy_rows(&spans[..self.rank], spare.bytes(), &mut output[start..]);
            }
        }
        Ok(())
    }

    /// Where a block starts in the array, and how much of it belongs there. `None` if it is all padding.
    fn locate(&self, mut chunk_index: usize, mut block_index: usize) -> Option<(usize, [Span; MOST_AXES + 1])> {
        let mut spans = [Span::default(); MOST_AXES + 1];
        let (mut start, mut array_stride, mut block_stride) = (0, 1, 1);
        for (axis, span) in self.axes[..self.rank].iter().zip(&mut spans).rev() {
            let (chunks, blocks) = (axis.array.div_ceil(axis.chunk), axis.chunk.div_ceil(axis.block));
            let chunk_start = chunk_index % chunks * axis.chunk;
            let block_start = chunk_start + block_index % blocks * axis.block;
            let end = (block_start + axis.block).min(chunk_start + axis.chunk).min(axis.array);
            if end <= block_start {
                return None;
            }
            *span = Span { count: end - block_start, array_stride, block_stride };
            start += block_start * array_stride;
            (array_stride, block_stride) = (array_stride * axis.array, block_stride * axis.block);
            (chunk_index, block_index) = (chunk_index / chunks, block_index / blocks);
        }
        Some((start, spans))
    }
}

/// A mark, and one positive length for each axis.
fn lengths<const WIDTH: usize>(fields: &mut Cursor, rank: usize) -> Result<[usize; MOST_AXES]> {
    fields.byte()?;
    let mut lengths = [1; MOST_AXES];
    for length in &mut lengths[..rank] {
        *length = number::<WIDTH>(fields)?;
    }
    if lengths.contains(&0) { Err(damaged(NAME)) } else { Ok(lengths) }
}

/// The part of a block along one axis that is not padding.
#[derive(Clone, Copy, Default)]
struct Span {
    count: usize,
    array_stride: usize,
    block_stride: usize,
}

/// It recurses once for each axis, of which there are few.
fn copy_rows(spans: &[Span], block: &[u8], output: &mut [u8]) {
    match spans {
        [] => {}
        [row] => output[..row.count].copy_from_slice(&block[..row.count]),
        [rows, row] => {
            for at in 0..rows.count {
                let source = &block[at * rows.block_stride..][..row.count];
                output[at * rows.array_stride..][..row.count].copy_from_slice(source);
            }
        }
        [outer, inner @ ..] => {
            for at in 0..outer.count {
                copy_rows(inner, &block[at * outer.block_stride..], &mut output[at * outer.array_stride..]);
            }
        }
    }
}

//! Writes tall chunks that have no filters, a few of their rows at a time.
//!
//! Such a chunk's size is known, so it has its address before it is gathered. Its *slabs* of rows can then go straight
//! to the file, and neither the memory nor the passes over the origin grow with the height of the chunks.

use super::chunks::Groups;
use super::gather::{Gatherer, transformed};
use super::pieces::Pieces;
use super::{ChunkEncoder, Output, Strided};
use crate::error::Result;
use crate::format::chunk_index::{Chunk, grid};
use crate::pipeline::parallel::Job;
use crate::storage::memory::{Scratch, reserve};

/// Groups of whole chunks up to this size are written faster in one piece.
const LARGEST_WHOLE_BYTES: u64 = 8 << 20;
/// Each slab takes one write.
const SLAB_BYTES: u64 = 128 << 10;

/// Whether the chunks of `groups` are better written in slabs than encoded whole.
pub(super) fn suit(encoder: &ChunkEncoder<'_>, groups: &Groups) -> bool {
    encoder.filters.is_empty()
        && !encoder.encoding.skips_zeros
        && groups.bytes > LARGEST_WHOLE_BYTES
        && slab_shape(encoder, &groups.chunk_shape) != groups.chunk_shape
}

fn slab_shape(encoder: &ChunkEncoder<'_>, chunk_shape: &[u64]) -> Vec<u64> {
    let row_bytes = chunk_shape[1..].iter().product::<u64>() * encoder.transform.output_size() as u64;
    [&[(SLAB_BYTES / row_bytes).clamp(1, chunk_shape[0])], &chunk_shape[1..]].concat()
}

/// Writes the chunks that `array` covers, at the addresses that they would have if they were encoded whole.
pub(super) fn write(
    output: &Output,
    encoder: &ChunkEncoder<'_>,
    groups: &Groups,
    array: &Strided<'_>,
) -> Result<Vec<Chunk>> {
    let chunk_shape = &groups.chunk_shape;
    let length = chunk_shape.iter().product::<u64>() * encoder.transform.output_size() as u64;
    let count = Pieces::new(array, chunk_shape).count();
    let start = output.allocate(count.saturating_mul(length), 1)?;
    output.prepare(start, count * length);

    let band_bytes = count / array.shape[0].div_ceil(chunk_shape[0]) * length;
    for (number, top) in (0..).zip((0..array.shape[0]).step_by(chunk_shape[0] as usize)) {
        let band = array.rows(top..array.shape[0].min(top + chunk_shape[0]));
        write_band(output, encoder, chunk_shape, &band, start + number * band_bytes)?;
    }
    let (mut placed, corner) = (Vec::new(), vec![0; chunk_shape.len()]);
    reserve(&mut placed, count)?;
    let numbered = (0..).zip(groups.numbers(&corner, &array.shape));
    placed.extend(numbered.map(|(at, number)| Chunk { number, address: start + at * length, length, skipped: 0 }));
    Ok(placed)
}

/// Writes one row of chunks, which follow each other from `start` on.
fn write_band(
    output: &Output,
    encoder: &ChunkEncoder<'_>,
    chunk_shape: &[u64],
    band: &Strided<'_>,
    start: u64,
) -> Result<()> {
    let (transform, slab) = (encoder.transform, slab_shape(encoder, chunk_shape));
    let slab_bytes = slab.iter().product::<u64>() * transform.output_size() as u64;
    let chunk_bytes = slab_bytes / slab[0] * chunk_shape[0];
    let across: u64 = grid(&band.shape[1..], &slab[1..]).iter().product();
    let groups = Groups::new(&band.shape, &slab, &vec![0; slab.len()], band, encoder);
    let pieces = Pieces::new(band, &groups.shape);
    let threads = encoder.encoding.threads;
    Job { pieces: 0..groups.count, threads, longest_claim: 1, poll: &|_| Ok(()) }.run(&|tickets| {
        let (mut gatherer, mut buffer) = (Gatherer::default(), Scratch::default());
        band.origin.attach(&mut |port| {
            for (within, group) in tickets.map(|number| pieces.get(number)) {
                let gathered = gatherer.gather(port, &group, transform.input_size(), &slab)?;
                let slabs = transformed(transform, gathered, &mut buffer)?.chunks_exact(slab_bytes as usize);
                for (number, bytes) in groups.numbers(&within, &group.shape).zip(slabs) {
                    let offset = number / across * slab_bytes;
                    let inside = &bytes[..slab_bytes.min(chunk_bytes - offset) as usize];
                    output.write_at(start + number % across * chunk_bytes + offset, inside)?;
                }
            }
            Ok(())
        })
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use ndarray::{ArrayD, IxDyn};

    use super::*;
    use crate::element::ElementType;
    use crate::pipeline::{Borrowed, Encoding};
    use crate::storage::SystemDisk;

    #[test]
    fn slabs_give_the_bytes_of_whole_chunks() {
        let cases: [(&[usize], &[u64]); 5] = [
            (&[40_000, 5], &[40_000, 1]),
            (&[50_000, 7], &[20_001, 3]),
            (&[9000, 3, 5], &[10_000, 2, 2]),
            (&[70_000], &[33_000]),
            (&[5, 20_000], &[3, 17_000]),
        ];
        for ((shape, chunk_shape), is_reversed) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
            let values = Vec::from_iter(1..=shape.iter().product::<usize>() as u32);
            let array = ndarray::ShapeBuilder::set_f(IxDyn(shape), is_reversed);
            let array = ArrayD::from_shape_vec(array, values).unwrap();
            Borrowed::with_view(array.view(), |input| -> Result<()> {
                let (array, transform) = (&input.strided, &input.conversion_to(ElementType::Float64)?);
                let encoding = Encoding { threads: 0, skips_zeros: false };
                let encoder = ChunkEncoder { filters: &[], transform, encoding };
                let extents = Vec::from_iter(array.shape.iter().zip(chunk_shape).map(|(array, chunk)| array + chunk));
                let groups = Groups::new(&extents, chunk_shape, chunk_shape, array, &encoder);
                let [whole, in_slabs] = [false, true].map(|in_slabs| {
                    let output = Output::new(Arc::new(SystemDisk), Arc::new(tempfile::tempfile().unwrap()), 96);
                    let chunks = match in_slabs {
                        true => write(&output, &encoder, &groups, array),
                        false => encoder.write_array(&output, &groups, array),
                    };
                    (format!("{:?}", chunks.unwrap()), output.read_at(0, output.end()).unwrap())
                });
                assert!(whole == in_slabs, "{shape:?} in {chunk_shape:?}");
                Ok(())
            })
            .unwrap();
        }
    }
}

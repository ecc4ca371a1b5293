//! Writes an array, or a tile of one, to contiguous storage.

use super::pieces::{PIECE_BYTES, for_stretches};
use super::{Output, Strided};
use crate::element::Transform;
use crate::error::Result;
use crate::pipeline::parallel::thread_count;

/// A file takes one write at a time, so more threads than one that writes and one that copies would only wait.
const COPYING_THREADS: usize = 2;

/// Writes `array` at `corner` of the dataset of `shape` whose storage starts at `address`.
pub(crate) fn write(
    output: &Output,
    (address, shape): (u64, &[u64]),
    corner: &[u64],
    array: &Strided<'_>,
    transform: &dyn Transform,
    threads: usize,
) -> Result<()> {
    let write = |array: &Strided<'_>, corner: &[u64], (address, shape): (u64, &[u64]), threads| {
        for_stretches(array, corner, shape, transform, threads, &|offset, bytes| {
            output.write_at(address + offset, bytes)
        })
    };
    let (count, size) = (array.count(), transform.output_size() as u64);
    if count * size <= PIECE_BYTES || array.shape[1..] != shape[1..] {
        return write(array, corner, (address, shape), threads);
    }
    let start = address + corner[0] * (count / array.shape[0]) * size;
    output.prepare(start, count * size);
    let Some(flat) = array.flattened() else { return write(array, corner, (address, shape), threads) };
    let threads = if transform.is_identity() { thread_count(threads).min(COPYING_THREADS) } else { threads };
    let unaligned = (output.base + start).wrapping_neg() % PIECE_BYTES / size;
    [0..unaligned, unaligned..count]
        .into_iter()
        .try_for_each(|part| write(&flat.rows(part.clone()), &[part.start], (start, &[count]), threads))
}

//! Blosc's own filters, which a block passes through before it is compressed.

use std::mem;

use super::SECOND;
use crate::error::{Result, bail};
use crate::filter::vector::Level;
use crate::filter::{bitshuffle, shuffle};
use crate::storage::memory::Scratch;

const NONE: u8 = 0;
const SHUFFLE: u8 = 1;
const BITSHUFFLE: u8 = 2;
const DELTA: u8 = 3;
const TRUNCATE_FLOATS: u8 = 4;
const NDCELL: u8 = 32;
const NDMEAN: u8 = 33;
const FIRST_BYTEDELTA: u8 = 34;
const BYTEDELTA: u8 = 35;
const TRUNCATE_INTEGERS: u8 = 36;

/// Each has the size of the elements that it works on.
#[derive(Clone, Copy)]
enum Step {
    Shuffle(usize),
    /// Blosc 1 shuffles a block only if all of it can be, and Blosc 2 the leading multiple of eight elements.
    Bitshuffle {
        size: usize,
        all_or_none: bool,
    },
    Delta(usize),
    /// The first version starts again after the last whole vector of 16 bytes in each plane.
    ByteDelta {
        size: usize,
        restarts: bool,
    },
}

/// In the order in which they were applied.
pub(super) struct Steps([Option<Step>; 6]);

impl Steps {
    /// Those of a short header.
    pub(super) fn flagged(bytes: bool, bits: bool, delta: bool, size: usize, all_or_none: bool) -> Self {
        let shuffle = (bytes && size > 1).then_some(Step::Shuffle(size));
        let shuffle = shuffle.or(bits.then_some(Step::Bitshuffle { size, all_or_none }));
        Self([delta.then_some(Step::Delta(size)), shuffle, None, None, None, None])
    }

    /// Those of an extended header. `size` is the chunk's size of an element, and `frame_size` is the frame's.
    pub(super) fn listed(filters: &[u8], settings: &[u8], size: usize, frame_size: usize) -> Result<Self> {
        let mut steps = [None; 6];
        for ((step, &filter), &setting) in steps.iter_mut().zip(filters).zip(settings) {
            let setting_or = |default| if setting == 0 { default } else { usize::from(setting) };
            *step = match filter {
                NONE | TRUNCATE_FLOATS | TRUNCATE_INTEGERS => None,
                SHUFFLE => (setting_or(size) > 1).then_some(Step::Shuffle(setting_or(size))),
                BITSHUFFLE => Some(Step::Bitshuffle { size, all_or_none: false }),
                DELTA => Some(Step::Delta(size)),
                FIRST_BYTEDELTA | BYTEDELTA => {
                    Some(Step::ByteDelta { size: setting_or(frame_size), restarts: filter == FIRST_BYTEDELTA })
                }
                NDCELL => bail!(Unsupported, "{SECOND} filter {filter} (ndcell) is not supported"),
                NDMEAN => bail!(Unsupported, "{SECOND} filter {filter} (ndmean) is not supported"),
                _ => bail!(Unsupported, "{SECOND} filter {filter} is not supported"),
            };
        }
        Ok(Self(steps))
    }

    pub(super) fn has_delta(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Some(Step::Delta(_))))
    }

    /// Has `decompress` produce the filtered bytes, and makes `block` of them. `first` is the chunk's first block, or
    /// empty if this is the first.
    pub(super) fn undo(
        &self,
        first: &[u8],
        block: &mut [u8],
        spare: &mut Scratch,
        planes: &mut Scratch,
        decompress: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let steps = self.0.iter().rev().flatten();
        let moves = steps.clone().filter(|step| matches!(step, Step::Shuffle(_) | Step::Bitshuffle { .. })).count();
        // Each shuffle moves the bytes to the other buffer, so they start in the one from which they end in `block`.
        let spare = if moves == 0 { &mut [] } else { spare.take(block.len())? };
        let (mut current, mut other) = if moves.is_multiple_of(2) { (block, spare) } else { (spare, block) };
        decompress(current)?;
        for &step in steps {
            match step {
                Step::Shuffle(size) => {
                    shuffle::unshuffle(Level::Best, size, current, other);
                    mem::swap(&mut current, &mut other);
                }
                Step::Bitshuffle { size, all_or_none } => {
                    let count = current.len() / size;
                    let length = if all_or_none && !count.is_multiple_of(8) { 0 } else { count / 8 * 8 * size };
                    if length > 0 {
                        bitshuffle::unshuffle(Level::Best, size, &current[..length], &mut other[..length], planes)?;
                    }
                    other[length..].copy_from_slice(&current[length..]);
                    mem::swap(&mut current, &mut other);
                }
                Step::Delta(2) => undo_delta::<2>(first, current),
                Step::Delta(4) => undo_delta::<4>(first, current),
                Step::Delta(size) if size.is_multiple_of(8) => undo_delta::<8>(first, current),
                Step::Delta(_) => undo_delta::<1>(first, current),
                Step::ByteDelta { size, restarts } => undo_byte_delta(size, restarts, current),
            }
        }
        Ok(())
    }
}

/// In the first block each word is XORed with the one before it, and in the others with the first block's.
fn undo_delta<const WORD: usize>(first: &[u8], block: &mut [u8]) {
    let words = block.as_chunks_mut::<WORD>().0;
    if first.is_empty() {
        let mut previous = 0;
        for word in words {
            let mut wide = [0; 8];
            wide[..WORD].copy_from_slice(word);
            previous ^= u64::from_le_bytes(wide);
            word.copy_from_slice(&previous.to_le_bytes()[..WORD]);
        }
    } else {
        words.as_flattened_mut().iter_mut().zip(first).for_each(|(byte, reference)| *byte ^= reference);
    }
}

/// Each of `size` planes holds the differences between its neighbouring bytes.
fn undo_byte_delta(size: usize, restarts: bool, block: &mut [u8]) {
    let count = block.len() / size;
    for plane in block[..count * size].chunks_mut(count.max(1)) {
        let (vectors, rest) = plane.split_at_mut(if restarts { count / 16 * 16 } else { count });
        for differences in [vectors, rest] {
            let mut sum = 0u8;
            for byte in differences {
                sum = sum.wrapping_add(*byte);
                *byte = sum;
            }
        }
    }
}

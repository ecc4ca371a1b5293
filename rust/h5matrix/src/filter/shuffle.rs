//! Shuffle (filter 2): the first bytes of all elements, then their second bytes, and so on, each a *plane*.
//! Bytes beyond the last whole element stay at the end.

use std::array;
use std::ops::Range;

use super::invalid_parameters;
use super::vector::{self, Instructions, Kernel, LANE, Level};
use crate::error::{Result, bail};

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    let Some(output) = output.get_mut(..input.len()) else {
        bail!(Corrupt, "holds {} bytes instead of {}", input.len(), output.len());
    };
    unshuffle(Level::Best, element_size(parameters)?, input, output);
    Ok(input.len())
}

pub(super) fn encode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    shuffle(Level::Best, element_size(parameters)?, input, &mut output[..input.len()]);
    Ok(input.len())
}

pub(super) fn element_size(parameters: &[u32]) -> Result<usize> {
    match parameters {
        &[size @ 1..=u32::MAX] => Ok(size as usize),
        _ => Err(invalid_parameters("shuffle")),
    }
}

/// The slices have one length, and `size` is not zero.
pub(super) fn unshuffle(level: Level, size: usize, planes: &[u8], elements: &mut [u8]) {
    let count = planes.len() / size;
    let done = match size {
        _ if size == 1 || count <= 1 => return elements.copy_from_slice(planes),
        2 => vector::run(level, Unshuffle::<2> { planes, elements }),
        4 => vector::run(level, Unshuffle::<4> { planes, elements }),
        8 => vector::run(level, Unshuffle::<8> { planes, elements }),
        16 => vector::run(level, Unshuffle::<16> { planes, elements }),
        _ => vector::run(level, UnshuffleRecords { size, planes, elements }),
    };
    let (planes, rest) = planes.split_at(count * size);
    for start in (done..count).step_by(TILE) {
        let tile = &mut elements[start * size..count.min(start + TILE) * size];
        for (byte, plane) in planes.chunks_exact(count).enumerate() {
            for (element, &value) in tile.chunks_exact_mut(size).zip(&plane[start..]) {
                element[byte] = value;
            }
        }
    }
    elements[count * size..].copy_from_slice(rest);
}

fn shuffle(level: Level, size: usize, elements: &[u8], planes: &mut [u8]) {
    let count = elements.len() / size;
    let done = match size {
        _ if size == 1 || count <= 1 => return planes.copy_from_slice(elements),
        2 => vector::run(level, Shuffle::<2> { elements, planes }),
        4 => vector::run(level, Shuffle::<4> { elements, planes }),
        8 => vector::run(level, Shuffle::<8> { elements, planes }),
        16 => vector::run(level, Shuffle::<16> { elements, planes }),
        _ => 0,
    };
    let (planes, rest) = planes.split_at_mut(count * size);
    for start in (done..count).step_by(TILE) {
        let tile = &elements[start * size..count.min(start + TILE) * size];
        for (byte, plane) in planes.chunks_exact_mut(count).enumerate() {
            for (element, value) in tile.chunks_exact(size).zip(&mut plane[start..]) {
                *value = element[byte];
            }
        }
    }
    rest.copy_from_slice(&elements[count * size..]);
}

/// The elements that are finished together, so that they stay in the cache from plane to plane.
const TILE: usize = 256;

struct Unshuffle<'a, const SIZE: usize> {
    planes: &'a [u8],
    elements: &'a mut [u8],
}

impl<const SIZE: usize> Kernel for Unshuffle<'_, SIZE> {
    #[inline(always)]
    fn run<I: Instructions>(self, cpu: I) -> usize {
        cpu.join_rows::<SIZE>(
            self.planes,
            self.elements,
            #[inline(always)]
            |vectors| cpu.transpose(vectors),
        )
    }
}

/// Takes elements of any size, up to 16 of their bytes at a time.
struct UnshuffleRecords<'a> {
    size: usize,
    planes: &'a [u8],
    elements: &'a mut [u8],
}

impl Kernel for UnshuffleRecords<'_> {
    #[inline(always)]
    fn run<I: Instructions>(mut self, cpu: I) -> usize {
        // What is written beyond a short element is overwritten by those that follow, so some must follow.
        let done = (self.planes.len() / self.size).saturating_sub(LANE / self.size) / I::WIDTH * I::WIDTH;
        for start in (0..done).step_by(TILE) {
            let tile = start..done.min(start + TILE);
            for first in (0..self.size).step_by(LANE) {
                match self.size - first {
                    ..=4 => self.join::<I, 4>(cpu, first, tile.clone()),
                    5..=8 => self.join::<I, 8>(cpu, first, tile.clone()),
                    _ => self.join::<I, LANE>(cpu, first, tile.clone()),
                }
            }
        }
        done
    }
}

impl UnshuffleRecords<'_> {
    /// Writes `N` bytes of each element of a tile, from the byte `first` on.
    #[inline(always)]
    fn join<I: Instructions, const N: usize>(&mut self, cpu: I, first: usize, tile: Range<usize>) {
        let (size, count) = (self.size, self.planes.len() / self.size);
        // The last group of planes overlaps the one before it.
        let first = first.min(size.saturating_sub(N));
        let rows = array::from_fn(|index| &self.planes[(first + index).min(size - 1) * count..][tile.clone()]);
        let mut joined = [[0; N]; TILE];
        cpu.join_each::<N>(
            rows,
            joined.as_flattened_mut(),
            #[inline(always)]
            |vectors| cpu.transpose(vectors),
        );
        let target = &mut self.elements[tile.start * size + first..];
        for (index, bytes) in joined[..tile.len()].iter().enumerate() {
            target[index * size..index * size + N].copy_from_slice(bytes);
        }
    }
}

struct Shuffle<'a, const SIZE: usize> {
    elements: &'a [u8],
    planes: &'a mut [u8],
}

impl<const SIZE: usize> Kernel for Shuffle<'_, SIZE> {
    #[inline(always)]
    fn run<I: Instructions>(self, cpu: I) -> usize {
        let count = self.elements.len() / SIZE;
        let mut done = 0;
        for group in self.elements.chunks_exact(SIZE * I::WIDTH) {
            let mut vectors = [cpu.zero(); SIZE];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = cpu.load_lanes(&group[index * LANE..], SIZE * LANE);
            }
            for _ in 0..LANE.ilog2() {
                vectors = cpu.riffle(vectors);
            }
            for (byte, vector) in vectors.into_iter().enumerate() {
                cpu.store(vector, &mut self.planes[byte * count + done..]);
            }
            done += I::WIDTH;
        }
        done
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Filter;
    use crate::filter::testing::{check_decoder, encoded, fault, noise};

    #[test]
    fn odd_bytes_stay_at_the_end() {
        assert_eq!(encoded(&[Filter::shuffle(3)], b"abcABC123xy"), b"aA1bB2cC3xy");
        check_decoder(&Filter::shuffle(3), b"aA1bB2cC3xy", b"abcABC123xy");
    }

    #[test]
    fn every_kernel_agrees_with_the_definition() {
        for size in [1usize, 2, 3, 4, 5, 8, 12, 16, 17, 22, 27, 40] {
            for length in (0..70 * size).step_by(size.div_ceil(2)).chain([1000 * size + 1]) {
                let (elements, count) = (noise(length), length / size);
                let source = |at: usize| if at < count * size { at % count * size + at / count } else { at };
                let planes: Vec<u8> = (0..length).map(|at| elements[source(at)]).collect();
                for level in [Level::Scalar, Level::Baseline, Level::Best] {
                    let mut result = vec![0; length];
                    shuffle(level, size, &elements, &mut result);
                    assert_eq!(result, planes, "{level:?}, {length} bytes in elements of {size}");
                    unshuffle(level, size, &planes, &mut result);
                    assert_eq!(result, elements, "{level:?}, {length} bytes in elements of {size}");
                }
            }
        }
    }

    #[test]
    fn names_the_fault() {
        assert_eq!(fault(&[Filter::shuffle(0)], &[1, 2], 2), "shuffle filter has invalid parameters");
        assert_eq!(fault(&[Filter::shuffle(2)], &[1, 2, 3, 4], 2), "holds 4 bytes instead of 2");
    }
}

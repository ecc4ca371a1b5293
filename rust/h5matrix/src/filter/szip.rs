//! Szip (filter 4): the length, then samples in the adaptive Rice code of CCSDS 121.0-B.
//!
//! Samples form scanlines, each padded to whole blocks, and each block has its own coding option. Pixels of 32 and
//! 64 bits are shuffled and then coded as bytes.

use super::bits::Bits;
use super::cursor::Cursor;
use super::vector::Level;
use super::{claimed, damaged, ends_early, invalid_parameters, shuffle};
use crate::error::Result;
use crate::storage::memory::Scratch;

const NAME: &str = "szip";
const BIG_ENDIAN: u32 = 16;
const NEAREST_NEIGHBOUR: u32 = 32;
const LARGEST_BLOCK: usize = 64;
/// The blocks in a segment, whose end a run of zero blocks can name instead of its own length.
const SEGMENT: usize = 64;

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8], scratch: &mut Scratch) -> Result<usize> {
    let &[options, block @ 2..=u32::MAX, pixel_bits @ (1..=32 | 64), scanline @ 1..=u32::MAX] = parameters else {
        return Err(invalid_parameters(NAME));
    };
    if block % 2 != 0 || block as usize > LARGEST_BLOCK {
        return Err(invalid_parameters(NAME));
    }
    let mut stream = Cursor::new(NAME, input);
    let output = claimed(NAME, stream.little_u32()? as u64, output)?;
    let is_shuffled = pixel_bits >= 32;
    let mut decoder = Decoder {
        bits: Bits::new(stream.rest()),
        sample_bits: if is_shuffled { 8 } else { pixel_bits },
        block: block as usize,
        scanline: scanline as usize,
        is_predicted: options & NEAREST_NEIGHBOUR != 0,
        is_big_endian: options & BIG_ENDIAN != 0,
    };
    if is_shuffled {
        let planes = scratch.take(output.len())?;
        decoder.samples::<1>(planes)?;
        shuffle::unshuffle(Level::Best, pixel_bits as usize / 8, planes, output);
    } else {
        match pixel_bits {
            ..=8 => decoder.samples::<1>(output)?,
            9..=16 => decoder.samples::<2>(output)?,
            _ => decoder.samples::<4>(output)?,
        }
    }
    Ok(output.len())
}

struct Decoder<'a> {
    bits: Bits<'a>,
    /// Less than 32.
    sample_bits: u32,
    block: usize,
    scanline: usize,
    /// Whether a scanline is its first sample, the *reference*, and then the differences between neighbours.
    is_predicted: bool,
    is_big_endian: bool,
}

impl Decoder<'_> {
    fn samples<const SIZE: usize>(&mut self, output: &mut [u8]) -> Result<()> {
        let mut buffer = [0; LARGEST_BLOCK];
        let values = &mut buffer[..self.block];
        let largest = (1 << self.sample_bits) - 1;
        for scanline in output.chunks_mut(self.scanline.saturating_mul(SIZE)) {
            let (mut previous, mut zero_blocks) = (0, 0);
            for (index, block) in scanline.chunks_mut(self.block * SIZE).enumerate() {
                let references = usize::from(self.is_predicted && index == 0);
                if zero_blocks == 0 {
                    let repeats = self.block(index, references, values);
                    if self.bits.is_overrun() {
                        return Err(ends_early(NAME));
                    }
                    zero_blocks = repeats.ok_or_else(|| damaged(NAME))?;
                } else {
                    values.fill(0);
                    zero_blocks -= 1;
                }
                if self.is_predicted {
                    for (place, value) in values.iter_mut().enumerate() {
                        previous = if place < references { *value } else { follow(previous, *value, largest) };
                        *value = previous;
                    }
                }
                self.store::<SIZE>(values, block);
            }
        }
        Ok(())
    }

    fn store<const SIZE: usize>(&self, values: &[u64], block: &mut [u8]) {
        let bytes_of = |value: u64| {
            if self.is_big_endian { (value << (64 - 8 * SIZE)).to_be_bytes() } else { value.to_le_bytes() }
        };
        let (samples, rest) = block.as_chunks_mut::<SIZE>();
        for (sample, &value) in samples.iter_mut().zip(values) {
            sample.copy_from_slice(&bytes_of(value)[..SIZE]);
        }
        // What an earlier filter made need not be whole samples.
        if !rest.is_empty() {
            rest.copy_from_slice(&bytes_of(values[samples.len()])[..rest.len()]);
        }
    }

    /// Reads the values of a scanline's block `index`. Gives how many blocks of zeros follow with no code of their
    /// own, or `None` for an impossible code.
    fn block(&mut self, index: usize, references: usize, values: &mut [u64]) -> Option<usize> {
        let option_bits = self.sample_bits.next_power_of_two().ilog2().max(3);
        let option = self.bits.take(option_bits) as u32;
        if option == (1 << option_bits) - 1 {
            values.fill_with(|| self.bits.take(self.sample_bits));
            return Some(0);
        }
        let is_paired = option == 0 && self.bits.take(1) == 1;
        let reference = self.bits.take(self.sample_bits * references as u32);
        let mut zero_blocks = 0;
        if is_paired {
            values.as_chunks_mut().0.fill_with(|| unpair(self.bits.unary()));
        } else if option == 0 {
            values.fill(0);
            let blocks_left = self.scanline.div_ceil(self.block) - index;
            zero_blocks = match self.bits.unary() {
                count @ ..4 => count as usize,
                4 => blocks_left.min(SEGMENT - index % SEGMENT) - 1,
                count => usize::try_from(count - 1).ok()?,
            };
            if zero_blocks >= blocks_left {
                return None;
            }
        } else {
            // All the high parts come first, then all the low bits.
            let low_bits = option - 1;
            values[references..].fill_with(|| self.bits.unary().min(u32::MAX.into()) << low_bits);
            if low_bits > 0 {
                values[references..].iter_mut().for_each(|value| *value |= self.bits.take(low_bits));
            }
        }
        values[..references].fill(reference);
        (values.iter().fold(0, |all, value| all | value) >> self.sample_bits == 0).then_some(zero_blocks)
    }
}

/// The pair that comes at `rank` when pairs are ordered by their sum and then by their second member.
fn unpair(rank: u64) -> [u64; 2] {
    let (mut sum, mut second) = (0, rank);
    while second > sum {
        sum += 1;
        second -= sum;
    }
    [sum - second, second]
}

/// The sample after `previous`. Codes name the differences 0, -1, 1, -2, ... until one side runs out of range.
#[inline]
fn follow(previous: u64, code: u64, largest: u64) -> u64 {
    let room = previous.min(largest - previous);
    if code <= 2 * room {
        previous.wrapping_add((code >> 1) ^ (code & 1).wrapping_neg())
    } else if room == previous {
        code
    } else {
        largest - code
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::SZIP;
    use crate::filter::testing::{check_decoder, fault, filter, hex, readings};

    /// What libaec makes of `readings(200)`, as differences in padded scanlines of 50.
    const STREAM: &str = "c8000000103e8ce6339c8e7001c4e7319ce47001ce11e207d47391ce00389ce6339c8e0039c4e73083c0";
    const PARAMETERS: [u32; 4] = [169, 8, 16, 50];

    #[test]
    fn reads_differences() {
        check_decoder(&filter(SZIP, &PARAMETERS), &hex(STREAM), &readings(200));
    }

    #[test]
    fn reads_shuffled_pixels() {
        let stream = "\
            c80000003d1264c980099264c800c99326816b5a0d6c01008ff00313d064c990019329ac16b5a08200993264c004c9927fff0031";
        check_decoder(&filter(SZIP, &[169, 16, 32, 50]), &hex(stream), &readings(200));
    }

    #[test]
    fn reads_zero_runs_pairs_and_uncoded_blocks() {
        let mut samples = [0u16; 1000];
        (samples[17], samples[20], samples[90]) = (1, 1, 2);
        samples[600..608].fill(0xFEDC);
        let plain: Vec<u8> = samples.into_iter().flat_map(u16::to_be_bytes).collect();
        let stream = "d0070000021360008638020001ffedcfedcfedcfedcfedcfedcfedcfedc004";
        check_decoder(&filter(SZIP, &[149, 8, 16, 1000]), &hex(stream), &plain);
    }

    #[test]
    fn codes_name_every_sample_once() {
        let after = |previous| [0, 1, 2, 3, 4, 5, 6, 7].map(|code| follow(previous, code, 7));
        assert_eq!(after(2), [2, 1, 3, 0, 4, 5, 6, 7]);
        assert_eq!(after(6), [6, 5, 7, 4, 3, 2, 1, 0]);
        assert_eq!([0, 1, 2, 3, 4, 5].map(unpair), [[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2]]);
    }

    #[test]
    fn names_the_fault() {
        let (filters, stream) = ([filter(SZIP, &PARAMETERS)], hex(STREAM));
        assert_eq!(fault(&filters, &stream[..20], 200), "szip stream ends early");
        assert_eq!(fault(&filters, &stream, 198), "szip stream holds more than the chunk does");
        assert_eq!(fault(&[filter(SZIP, &[0, 7, 8, 8])], &stream, 200), "szip filter has invalid parameters");
        // Two blocks of zeros in a scanline of one.
        assert_eq!(fault(&[filter(SZIP, &[0, 8, 8, 8])], &[8, 0, 0, 0, 0b0000_0100], 8), "szip stream is damaged");
    }
}

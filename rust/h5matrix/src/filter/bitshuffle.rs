//! Bitshuffle (filter 32008): blocks of elements, each stored as the lowest bits of all its elements, then their
//! second bits, and so on, and perhaps compressed. Elements beyond the last multiple of eight stay as they are.

use super::chain::Codecs;
use super::cursor::Cursor;
use super::vector::{self, Instructions, Kernel, Level};
use super::{claimed, damaged, invalid_parameters, lz4, shuffle};
use crate::error::Result;
use crate::storage::memory::Scratch;

const NAME: &str = "bitshuffle";
const WITH_LZ4: u32 = 2;
const WITH_ZSTD: u32 = 3;

/// The plugin for libhdf5 takes any other code for no compression, and writes such files.
pub(super) fn compresses(parameters: &[u32]) -> bool {
    matches!(parameters.get(4), Some(&(WITH_LZ4 | WITH_ZSTD)))
}

/// The elements in a block. The filter's parameters or the stream may state them.
fn block_count(stated: usize, size: usize) -> Result<usize> {
    let count = if stated == 0 { (8192 / size / 8 * 8).max(128) } else { stated };
    if count % 8 == 0 { Ok(count) } else { Err(damaged(NAME)) }
}

/// Shuffles without compression.
pub(super) fn encode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    let size = parameters.get(2).filter(|&&size| size > 0).ok_or_else(|| invalid_parameters(NAME))?;
    let (size, stated) = (*size as usize, parameters.get(3).map_or(0, |&count| count as usize));
    let (length, shuffled) = (block_count(stated, size)?.saturating_mul(size), input.len() / size / 8 * 8 * size);
    output[shuffled..input.len()].copy_from_slice(&input[shuffled..]);
    for (block, rows) in input[..shuffled].chunks(length).zip(output.chunks_mut(length)) {
        let row_length = block.len() / size / 8;
        for (column, elements) in block.chunks_exact(8 * size).enumerate() {
            for byte in 0..size {
                let bits = transposed(std::array::from_fn(|element| elements[element * size + byte]));
                (0..8).for_each(|bit| rows[(8 * byte + bit) * row_length + column] = bits[bit]);
            }
        }
    }
    Ok(input.len())
}

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8], codecs: &mut Codecs) -> Result<usize> {
    // The first two parameters are the writer's version.
    let parameter = |index: usize| parameters.get(index).copied().unwrap_or(0);
    let (size, compression) = (parameter(2) as usize, parameter(4));
    if size == 0 {
        return Err(invalid_parameters(NAME));
    }
    let mut stream = Cursor::new(NAME, input);
    let is_compressed = compresses(parameters);
    let (length, stated) = if is_compressed {
        (u64::from_be_bytes(stream.array()?), stream.big_u32()? / size)
    } else {
        (input.len() as u64, parameter(3) as usize)
    };
    let block_count = block_count(stated, size)?;

    let output = claimed(NAME, length, output)?;
    let (blocks, rest) = output.split_at_mut(output.len() / size / 8 * 8 * size);
    for block in blocks.chunks_mut(block_count.saturating_mul(size)) {
        let rows = if is_compressed {
            let length = stream.big_u32()?;
            let (stored, rows) = (stream.take(length)?, codecs.shuffled.take(block.len())?);
            let length = match compression {
                WITH_LZ4 => lz4::decode_block(stored, rows)?,
                _ => codecs.zstd.decode(stored, rows)?,
            };
            if length != rows.len() {
                return Err(damaged(NAME));
            }
            rows
        } else {
            stream.take(block.len())?
        };
        unshuffle(Level::Best, size, rows, block, &mut codecs.planes)?;
    }
    rest.copy_from_slice(stream.take(rest.len())?);
    Ok(output.len())
}

/// Both slices hold the same positive multiple of eight elements of `size` bytes.
pub(super) fn unshuffle(
    level: Level,
    size: usize,
    rows: &[u8],
    elements: &mut [u8],
    scratch: &mut Scratch,
) -> Result<()> {
    if size == 1 {
        join_bits(level, rows, elements);
        return Ok(());
    }
    let (count, planes) = (rows.len() / size, scratch.take(rows.len())?);
    for (rows, plane) in rows.chunks_exact(count).zip(planes.chunks_exact_mut(count)) {
        join_bits(level, rows, plane);
    }
    shuffle::unshuffle(level, size, planes, elements);
    Ok(())
}

/// Makes bytes of eight rows of bits.
fn join_bits(level: Level, rows: &[u8], plane: &mut [u8]) {
    let row_length = rows.len() / 8;
    let done = vector::run(level, JoinBits { rows, plane });
    for (column, bytes) in plane.as_chunks_mut().0.iter_mut().enumerate().skip(done) {
        *bytes = transposed(std::array::from_fn(|row| rows[row * row_length + column]));
    }
}

/// Transposes 8 x 8 bits by exchanging ever larger blocks across the diagonal.
fn transposed(bytes: [u8; 8]) -> [u8; 8] {
    let mut square = u64::from_le_bytes(bytes);
    for (shift, mask) in [(7, 0x00AA_00AA_00AA_00AA), (14, 0x0000_CCCC_0000_CCCC), (28, 0x0000_0000_F0F0_F0F0)] {
        let differing = (square ^ square >> shift) & mask;
        square ^= differing | differing << shift;
    }
    square.to_le_bytes()
}

struct JoinBits<'a> {
    rows: &'a [u8],
    plane: &'a mut [u8],
}

impl Kernel for JoinBits<'_> {
    #[inline(always)]
    fn run<I: Instructions>(self, cpu: I) -> usize {
        cpu.join_rows::<8>(
            self.rows,
            self.plane,
            #[inline(always)]
            |mut vectors| {
                for row in [0, 2, 4, 6] {
                    [vectors[row], vectors[row + 1]] = cpu.exchange_bits::<1>(vectors[row], vectors[row + 1], 0x55);
                }
                for row in [0, 1, 4, 5] {
                    [vectors[row], vectors[row + 2]] = cpu.exchange_bits::<2>(vectors[row], vectors[row + 2], 0x33);
                }
                for row in [0, 1, 2, 3] {
                    [vectors[row], vectors[row + 4]] = cpu.exchange_bits::<4>(vectors[row], vectors[row + 4], 0x0F);
                }
                // Vector `i` now holds every eighth byte, from the `i`th.
                cpu.riffle(cpu.riffle(cpu.riffle(vectors)))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::BITSHUFFLE;
    use crate::filter::testing::{check_decoder, fault, filter, hex, noise, readings};

    /// What the plugin for libhdf5 makes of `readings(150)` in blocks of 32: two, a short one, and three elements.
    const WITH_LZ4_STREAM: &str = "\
        00000000000000960000004000000026f104388e03c7c00f1cf800f01f00ffffffff00000008000c02000018000b020050000000\
        000000000027f00571e0380e81033f70fe03c07fffffffff0000000008000c02000018000b020050000000000000000012f0011c\
        e000ff00ffffffffff000000000000eb03eb03eb03";

    #[test]
    fn reads_streams_from_the_plugin() {
        check_decoder(&filter(BITSHUFFLE, &[0, 4, 2, 32, 2]), &hex(WITH_LZ4_STREAM), &readings(150));
        let with_zstd = "\
            0000000000000096000020000000003328b52ffd2090550100f8388e03c771e0380e1cc00f1cf881033f70e000f01f00fe03c07f\
            00ff00ff000410003a25738ff1e601eb03eb03eb03";
        check_decoder(&filter(BITSHUFFLE, &[0, 4, 2, 0, 3, 3]), &hex(with_zstd), &readings(150));
        let uncompressed = "\
            388ec00f00f0ffff0000ffffffffffffffffffff000000000000000000000000031c1fff00ffffffffff000000000000e903e903\
            e903";
        check_decoder(&filter(BITSHUFFLE, &[0, 4, 2, 16, 0]), &hex(uncompressed), &readings(54));
        let mut encoded = [0; 54];
        encode(&[0, 4, 2, 16, 0], &readings(54), &mut encoded).unwrap();
        assert_eq!(encoded[..], hex(uncompressed));
    }

    #[test]
    fn every_kernel_agrees_with_the_definition() {
        for size in [1, 2, 3, 4, 8, 16] {
            for count in [8, 120, 128, 136, 256, 648] {
                let (elements, mut rows) = (noise(size * count), vec![0; size * count]);
                for at in 0..8 * size * count {
                    let (bit, element) = (at / count, at % count);
                    rows[at / 8] |= (elements[element * size + bit / 8] >> (bit % 8) & 1) << (at % 8);
                }
                for level in [Level::Scalar, Level::Baseline, Level::Best] {
                    let mut result = vec![0; rows.len()];
                    unshuffle(level, size, &rows, &mut result, &mut Scratch::default()).unwrap();
                    assert_eq!(result, elements, "{level:?}, {count} elements of {size}");
                }
            }
        }
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([filter(BITSHUFFLE, &[0, 4, 2, 32, 2])], hex(WITH_LZ4_STREAM));
        assert_eq!(fault(&filters, &stream[..stream.len() - 1], 150), "bitshuffle stream ends early");
        assert_eq!(fault(&filters, &stream, 148), "bitshuffle stream holds more than the chunk does");
        assert_eq!(fault(&[filter(BITSHUFFLE, &[0, 4])], &stream, 150), "bitshuffle filter has invalid parameters");
        stream[11] += 2;
        assert_eq!(fault(&filters, &stream, 150), "bitshuffle stream is damaged");
    }
}

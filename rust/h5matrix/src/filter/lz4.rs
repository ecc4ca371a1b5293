//! LZ4 (filter 32004): the total and block lengths, then blocks that each follow their stored length.

use lz4_flex::block::{compress_into, get_maximum_output_size};

use super::cursor::Cursor;
use super::lz77::Window;
use super::{claimed, copy, damaged, outgrown};
use crate::error::Result;
use crate::storage::memory::zeroed;

const NAME: &str = "LZ4";
const HEADER: usize = 12;
const SHORTEST_MATCH: usize = 4;
const BLOCK_HEADER: usize = 4;
/// The default of the plugin for libhdf5.
const BLOCK: usize = 1 << 30;

pub(super) fn decode(input: &[u8], output: &mut [u8]) -> Result<usize> {
    let mut stream = Cursor::new(NAME, input);
    let output = claimed(NAME, u64::from_be_bytes(stream.array()?), output)?;
    let block_length = stream.big_u32()?;
    if block_length == 0 && !output.is_empty() {
        return Err(damaged(NAME));
    }
    for block in output.chunks_mut(block_length.max(1)) {
        let length = stream.big_u32()?;
        let stored = stream.take(length)?;
        if length == block.len() {
            block.copy_from_slice(stored);
        } else if decode_block(stored, block)? != block.len() {
            return Err(damaged(NAME));
        }
    }
    Ok(output.len())
}

/// Decodes a bare block, which other filters hold too. The decoder of `lz4_flex` copies overlapping matches byte by
/// byte, and shuffled numbers consist largely of those.
pub(super) fn decode_block(input: &[u8], output: &mut [u8]) -> Result<usize> {
    decode_after(0, input, output)
}

/// Bytes to which bare blocks may refer back.
pub(super) struct Dictionary {
    /// Those bytes, followed by room for a block. Copying them for each block could cost far more than the blocks do.
    history: Vec<u8>,
    length: usize,
}

impl Dictionary {
    pub(super) fn new(bytes: &[u8]) -> Self {
        let reachable = &bytes[bytes.len().saturating_sub(u16::MAX.into())..];
        Self { history: reachable.to_vec(), length: reachable.len() }
    }

    pub(super) fn decode_block(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let (known, needed) = (self.length, self.length + output.len());
        if self.history.len() < needed {
            let mut longer = zeroed(needed as u64)?;
            longer[..known].copy_from_slice(&self.history[..known]);
            self.history = longer;
        }
        let end = decode_after(known, input, &mut self.history[..needed])?;
        copy(NAME, &self.history[known..end], output)
    }
}

/// `output` starts with `known` bytes to which the block may refer. The result counts them too.
fn decode_after(known: usize, input: &[u8], output: &mut [u8]) -> Result<usize> {
    let (mut stream, mut window) = (Cursor::new(NAME, input), Window::after(NAME, output, known));
    loop {
        // Most sequences take two moves. A length of 15, which more bytes extend, is too long for that: such literals
        // leave no distance in `tail`, and the window declines such a match.
        while let Some([token, tail @ ..]) = stream.rest().first_chunk::<17>()
            && let (literals, length) = (usize::from(token >> 4), usize::from(token & 0xF) + SHORTEST_MATCH)
            && let Some(&distance) = tail[literals..].first_chunk()
            && window.try_sequence(tail, literals, u16::from_le_bytes(distance).into(), length)
        {
            stream.take(3 + literals)?;
        }
        let token = stream.byte()?;
        let (literals, matched) = (token >> 4, token & 0xF);
        let literals = if literals == 0xF { stream.extended(literals)? } else { literals };
        window.append(&mut stream, literals)?;
        if stream.rest().is_empty() {
            return Ok(window.written());
        }
        let distance = u16::from_le_bytes(stream.array()?);
        let length = if matched == 0xF { stream.extended(matched + SHORTEST_MATCH)? } else { matched + SHORTEST_MATCH };
        window.repeat(distance.into(), length)?;
    }
}

pub(super) fn bound(length: usize) -> usize {
    let block_bound = |length| BLOCK_HEADER + get_maximum_output_size(length);
    HEADER + length / BLOCK * block_bound(BLOCK) + block_bound(length % BLOCK)
}

pub(super) fn encode(input: &[u8], output: &mut [u8]) -> Result<usize> {
    encode_in_blocks(BLOCK, input, output)
}

fn encode_in_blocks(block_length: usize, input: &[u8], output: &mut [u8]) -> Result<usize> {
    output[..8].copy_from_slice(&(input.len() as u64).to_be_bytes());
    output[8..HEADER].copy_from_slice(&(block_length.min(input.len()) as u32).to_be_bytes());
    let mut written = HEADER;
    for block in input.chunks(block_length) {
        let (header, body) = output[written..].split_at_mut(BLOCK_HEADER);
        // A block that is stored at its full length counts as not compressed.
        let length = compress_into(block, body).map_err(|_| outgrown(NAME))?.min(block.len());
        if length == block.len() {
            body[..length].copy_from_slice(block);
        }
        header.copy_from_slice(&(length as u32).to_be_bytes());
        written += BLOCK_HEADER + length;
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Filter;
    use crate::filter::testing::{check_decoder, encoded, fault, hex, noise, readings};

    /// What the plugin for libhdf5 makes of `readings(270)` in blocks of 128 bytes; the last is not compressed.
    const STREAM: &str = "\
        000000000000010e000000800000002a20e803020011e9020011ea020011eb020011ec020011ed020011ee02000028000f2a003a\
        5003ee03e8030000002951e803e803e9020011ea020011eb020011ec020011ed020011ee02000028000f2a003c5003e803e80300\
        00000ee803e903e903e903ea03ea03ea03";

    #[test]
    fn reads_a_stream_from_the_plugin() {
        check_decoder(&Filter::lz4(), &hex(STREAM), &readings(270));
    }

    #[test]
    fn every_block_reaches_as_far_into_a_dictionary_as_a_distance_can() {
        let bytes = noise(70_000);
        let mut dictionary = Dictionary::new(&bytes);
        for length in [4, 18, 9] {
            let (block, mut output) = ([length as u8 - 4, 0xFF, 0xFF, 0], vec![0; length]);
            assert_eq!(dictionary.decode_block(&block, &mut output).unwrap(), length);
            assert_eq!(output, bytes[bytes.len() - 0xFFFF..][..length]);
        }
    }

    #[test]
    fn stores_noise_as_it_is() {
        let header = hex("00000000000000640000006400000064");
        assert_eq!(encoded(&[Filter::lz4()], &noise(100)), [header, noise(100)].concat());
    }

    #[test]
    fn writes_several_blocks() {
        let (plain, mut stored) = ([readings(200), noise(150)].concat(), [0; 1000]);
        let length = encode_in_blocks(100, &plain, &mut stored).unwrap();
        assert!(length < plain.len());
        check_decoder(&Filter::lz4(), &stored[..length], &plain);
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([Filter::lz4()], hex(STREAM));
        assert_eq!(fault(&filters, &stream[..30], 270), "LZ4 stream ends early");
        assert_eq!(fault(&filters, &stream, 269), "LZ4 stream holds more than the chunk does");
        stream[11] += 1;
        assert_eq!(fault(&filters, &stream, 270), "LZ4 stream is damaged");
    }
}

//! Blosc 1 (filter 32001), which stores one of Blosc's chunks, and Blosc 2 (filter 32026), which stores a frame of them.

mod array;
mod chunk;
mod frame;
mod steps;
mod streams;

use self::array::Array;
use self::chunk::Chunk;
use self::frame::Frame;
use self::streams::Decoders;
use super::chain::Codecs;
use super::cursor::Cursor;
use super::{claimed, damaged, invalid_parameters};
use crate::error::{Result, ensure};
use crate::storage::memory::Scratch;

const FIRST: &str = "Blosc";
const SECOND: &str = "Blosc 2";
/// The version of Blosc 1's chunks.
const FIRST_FORMAT: u8 = 2;

// These are places among the parameters of Blosc 2.
const ELEMENT_SIZE: usize = 2;
/// The shape of the dataset's chunks follows their rank. Both are left out for vectors, and by the first writers.
const RANK: usize = 7;

/// What only Blosc 2 needs.
#[derive(Default)]
pub(super) struct Buffers {
    offsets: Scratch,
    /// A block on its way into an array, and the first block of its chunk.
    blocks: [Scratch; 2],
}

/// What decoding a block needs.
struct Tools<'a> {
    decoders: Decoders<'a>,
    shuffled: &'a mut Scratch,
    planes: &'a mut Scratch,
}

/// Also gives the buffers for a frame's offsets and for an array's blocks.
fn tools(codecs: &mut Codecs) -> (Tools<'_>, &mut Scratch, &mut [Scratch; 2]) {
    let Codecs { deflate, zstd, shuffled, planes, blosc: Buffers { offsets, blocks }, .. } = codecs;
    (Tools { decoders: Decoders { deflate, zstd }, shuffled, planes }, offsets, blocks)
}

pub(super) fn decode_chunk(input: &[u8], output: &mut [u8], codecs: &mut Codecs) -> Result<usize> {
    let [version] = Cursor::new(FIRST, input).array()?;
    ensure!(version == FIRST_FORMAT, Unsupported, "Blosc format version {version} is not supported");
    let mut chunk = Chunk::parse(FIRST, input, 1)?;
    chunk.decode(claimed(FIRST, chunk.length as u64, output)?, &mut tools(codecs).0)?;
    Ok(chunk.length)
}

pub(super) fn decode_frame(parameters: &[u32], input: &[u8], output: &mut [u8], codecs: &mut Codecs) -> Result<usize> {
    let shape = match parameters.get(RANK..) {
        Some([rank, shape @ ..]) => shape.get(..*rank as usize).ok_or_else(|| invalid_parameters(SECOND))?,
        _ => &[],
    };
    let frame = Frame::parse(input)?;
    let metalayer = frame.metalayer(&array::METALAYERS)?;
    // Such a frame states a size of 1, and nothing tells whether its writer was one of those that lose most bytes.
    let has_lost_size = frame.element_size == 1 && parameters.get(ELEMENT_SIZE).is_some_and(|&size| size > 255);
    ensure!(
        metalayer.is_none() || !has_lost_size,
        Unsupported,
        "Blosc 2 arrays with elements of more than 255 bytes are not supported, since some writers damage them"
    );
    let array = metalayer.map(|metalayer| Array::parse(metalayer, frame.element_size, shape)).transpose()?;
    let output = claimed(SECOND, array.as_ref().map_or(frame.length, |array| array.length as u64), output)?;

    let (mut tools, offsets, blocks) = tools(codecs);
    let mut index = frame.offsets()?;
    let count = index.length / 8;
    if count > output.len() || array.as_ref().is_some_and(|array| array.chunk_count != count) {
        return Err(damaged(SECOND));
    }
    let offsets = offsets.take(index.length)?;
    index.decode(offsets, &mut tools)?;
    let offsets = offsets.as_chunks().0;

    if let Some(array) = array {
        for (at, &offset) in offsets.iter().enumerate() {
            array.decode_chunk(at, &mut frame.chunk(offset, array.chunk_length)?, output, blocks, &mut tools)?;
        }
        return Ok(output.len());
    }
    let mut rest = &mut *output;
    for &offset in offsets {
        let mut chunk = frame.chunk(offset, frame.chunk_length.min(rest.len()))?;
        chunk.decode(rest.split_off_mut(..chunk.length).ok_or_else(|| damaged(SECOND))?, &mut tools)?;
    }
    if rest.is_empty() { Ok(output.len()) } else { Err(damaged(SECOND)) }
}

#[cfg(test)]
mod tests {
    use crate::filter::testing::{check_decoder, fault, filter, hex, readings};
    use crate::filter::{BLOSC, BLOSC2};

    // What c-blosc makes of `readings(1024)`.
    const BLOSCLZ_SPLIT: &str = "\
        02010102000400000004000047000000140000001e00000034e8e8e8e9e9e9eaeaeaebebebecececedededeeeeeee0ffe01402e9\
        eaea0d0000002303030303e0fff10302030303";
    const LZ4_BIT_SHUFFLED: &str = "\
        020124020004000000040000930000001400000066000000ff06388e03c771e0380e1cc781e338701c078ee3c0711c150018ff06\
        c00f1cf881033f70e0070efcc0811f38f003077ee0150018ff0600f01f00fe03c07f00f80f00ff01e03f00fc0780ff1500181fff\
        01002c1f0001002c0f7f002c0f02006950ffffffffff110000001fff01006c1f000100ff68500000000000";
    const SNAPPY_SPLIT: &str = "\
        020141020004000000040000680000001400000030000000800450e8e8e8e9e9e9eaeaeaebebebecececedededeeeeeefe1500fe\
        1500fe1500fe1500fe1500fe1500fe1500aa15001c00000080040003fe0100fe0100fe0100fe0100fe0100fe0100fe0100fa0100";
    const ZLIB_UNSHUFFLED: &str = "\
        02016002000400000004000061000000140000002200000078da7bc1fc02085f82e12b307c0d866fc0f02d18be03c317a32a87a1\
        4a00e318edf62300000078da7bc9fc92f91518be06c33760f8160cdf81e10b307c0986a32a879b4a00f8d8edfb";
    const ZSTD_UNSPLIT: &str = "\
        02019102000400000004000043000000140000002b00000028b52ffd6000030d0100b8e8e8e8e9e9e9eaeaeaebebebecececeded\
        edeeeeee03030200fbae8aa3a33a99";
    /// What python-blosc2 makes of `readings(300)` as 10 x 15 numbers in blocks of 8 x 12.
    const TILED: &str = "\
        9ea862326672616d6500d2000000a5cf0000000000000292a412001102d30000000000000300d300000000000001a2d200000002\
        d2000000c0d200000300d10000d10001c2d8060000000000010100000000000000000093cd0011de0001a462326e64d20000006b\
        dc0001c60000003597000292d3000000000000000ad3000000000000000f92d20000000ad20000000f92d200000008d20000000c\
        00db000000033c75320501250200030000c0000000a20100000000000000010100000000000000000030000000950000001b0100\
        00540100005c000000f203e8e8e8e9e9e9eaeaeaebebebedededeeeeee1200f203ebebebecececedededeeeeeee9e9e9eaeaea12\
        00f203eeeeeee8e8e8e9e9e9eaeaeaecececededed1200f009eaeaeaebebebecececededede8e8e8e9e9e9eaeaeaebebebfdffff\
        ff0155000000f20cececec000000000000000000eaeaea000000000000000000e8e8e8090065000000ededed0c00f500ebebeb00\
        0000000000000000e9e9e91800f009eeeeee000000000000000000ececec00000000000000000029000000f20c03030300000000\
        000000000003030300000000000000000003030309000f18002750000000000021000000f203edededeeeeeee8e8e8e9e9e9ebeb\
        ebececec12001f0001002f500000000000100000001f030100041f0001002f50000000000023000000ff09eaeaea000000000000\
        000000e8e8e800000000000000000009003050000000000023000000ff0903030300000000000000000003030300000000000000\
        00000900305000000000000501070808000000080000002800000000000000000100000000000000000000000000000000000094\
        0193cd0006de0000dc0000ce00000023d80000000000000000000000000000000000";

    #[test]
    fn reads_every_codec() {
        for frame in [BLOSCLZ_SPLIT, LZ4_BIT_SHUFFLED, SNAPPY_SPLIT, ZLIB_UNSHUFFLED, ZSTD_UNSPLIT] {
            check_decoder(&filter(BLOSC, &[]), &hex(frame), &readings(1024));
        }
    }

    #[test]
    fn reads_an_uncompressed_frame_without_unshuffling() {
        let frame = [hex("020113020a0000000a0000001a000000"), readings(10)].concat();
        check_decoder(&filter(BLOSC, &[]), &frame, &readings(10));
    }

    #[test]
    fn reads_an_array_in_padded_blocks() {
        check_decoder(&filter(BLOSC2, &[1, 0, 2, 300, 5, 1, 0, 2, 10, 15]), &hex(TILED), &readings(300));
    }

    #[test]
    fn names_the_fault() {
        let (filters, frame) = ([filter(BLOSC, &[])], hex(ZLIB_UNSHUFFLED));
        let changed = |at: usize, byte| fault(&filters, &[&frame[..at], &[byte], &frame[at + 1..]].concat(), 1024);
        assert_eq!(fault(&filters, &frame[..frame.len() - 1], 1024), "Blosc stream ends early");
        assert_eq!(fault(&filters, &frame, 1000), "Blosc stream holds more than the chunk does");
        assert_eq!(changed(0, 5), "Blosc format version 5 is not supported");
        assert_eq!(changed(2, 0xD0), "Blosc codec 6 is not supported");
        assert_eq!(changed(3, 0), "Blosc stream is damaged");
        assert_eq!(changed(24, 0), "Blosc: deflate stream is damaged");
    }
}

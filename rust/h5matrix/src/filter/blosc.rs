//! Blosc 1 (filter 32001): a header, the offsets of blocks, and the blocks, each shuffled and then compressed whole
//! or in one part per byte of an element.

use super::chain::Codecs;
use super::cursor::Cursor;
use super::vector::Level;
use super::{bitshuffle, blosclz, claimed, damaged, deflate, ends_early, lz4, shuffle, zstd};
use crate::error::{Result, bail, ensure};

const NAME: &str = "Blosc";
const VERSION: u8 = 2;

const BYTE_SHUFFLED: u8 = 0x01;
const UNCOMPRESSED: u8 = 0x02;
const BIT_SHUFFLED: u8 = 0x04;
const RESERVED: u8 = 0x08;
const NEVER_SPLIT: u8 = 0x10;

pub(super) fn decode(input: &[u8], output: &mut [u8], codecs: &mut Codecs) -> Result<usize> {
    let mut header = Cursor::new(NAME, input);
    let [version, _codec_version, flags, size] = header.array()?;
    ensure!(version == VERSION, Unsupported, "Blosc format version {version} is not supported");
    let (length, block_length, stored_length) = (header.little_u32()?, header.little_u32()?, header.little_u32()?);
    let frame = Cursor::new(NAME, input).take(stored_length)?;
    let (output, size) = (claimed(NAME, length as u64, output)?, usize::from(size));
    if size == 0 || block_length == 0 || flags & RESERVED != 0 {
        return Err(damaged(NAME));
    }
    if flags & UNCOMPRESSED != 0 {
        output.copy_from_slice(header.take(length)?);
        return Ok(length);
    }

    // Frames from before the flag rely on the other two conditions.
    let splits = flags & NEVER_SPLIT == 0 && size <= 16 && block_length / size >= 128;
    let Codecs { deflate, zstd, shuffled, planes } = codecs;
    let mut decompressor = Decompressor { code: flags >> 5, deflate, zstd };
    for block in output.chunks_mut(block_length) {
        let stored = frame.get(header.little_u32()?..).ok_or_else(|| ends_early(NAME))?;
        let parts = if splits && block.len() == block_length { size } else { 1 };
        let count = block.len() / size;
        if flags & BYTE_SHUFFLED != 0 && size > 1 {
            let shuffled = shuffled.take(block.len())?;
            decompressor.block(stored, parts, shuffled)?;
            shuffle::unshuffle(Level::Best, size, shuffled, block);
        } else if flags & BIT_SHUFFLED != 0 && count > 0 && count % 8 == 0 {
            let shuffled = shuffled.take(block.len())?;
            decompressor.block(stored, parts, shuffled)?;
            let (elements, rest) = block.split_at_mut(count * size);
            bitshuffle::unshuffle(Level::Best, size, &shuffled[..count * size], elements, planes)?;
            rest.copy_from_slice(&shuffled[count * size..]);
        } else {
            decompressor.block(stored, parts, block)?;
        }
    }
    Ok(length)
}

struct Decompressor<'a> {
    code: u8,
    deflate: &'a mut deflate::Codec,
    zstd: &'a mut zstd::Codec,
}

impl Decompressor<'_> {
    fn block(&mut self, stored: &[u8], parts: usize, block: &mut [u8]) -> Result<()> {
        if !block.len().is_multiple_of(parts) {
            return Err(damaged(NAME));
        }
        let mut stream = Cursor::new(NAME, stored);
        for part in block.chunks_mut(block.len() / parts) {
            let length = stream.little_u32()?;
            let stored = stream.take(length)?;
            if length == part.len() {
                part.copy_from_slice(stored);
            } else if self.part(stored, part)? != part.len() {
                return Err(damaged(NAME));
            }
        }
        Ok(())
    }

    fn part(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        let result = match self.code {
            0 => blosclz::decode(input, output),
            1 => lz4::decode_block(input, output),
            2 => snap::raw::Decoder::new().decompress(input, output).map_err(|_| damaged("Snappy")),
            3 => self.deflate.decode(input, output),
            4 => self.zstd.decode(input, output),
            code => bail!(Unsupported, "Blosc codec {code} is not supported"),
        };
        result.map_err(|error| error.within(NAME))
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::BLOSC;
    use crate::filter::testing::{check_decoder, fault, filter, hex, readings};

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

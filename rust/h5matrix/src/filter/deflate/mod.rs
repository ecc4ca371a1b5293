//! Deflate (filter 1): a zlib stream.

mod blocks;
mod noise;
mod words;

use flate2::{Decompress, FlushDecompress, Status};

use super::{damaged, ends_early, outgrown, too_long};
use crate::error::{Result, bail};

const NAME: &str = "deflate";
/// Deflate with a window of 32 KiB, and no dictionary.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x9C];
/// Noise is judged and coded in blocks of these lengths. Shorter ones would lose too much to their headers.
const SHORTEST_BLOCK: usize = 8 << 10;
const LONGEST_BLOCK: usize = 128 << 10;

/// Each part is made when it is first needed.
#[derive(Default)]
pub(super) struct Codec {
    #[cfg(feature = "c-codecs")]
    whole_decoder: Option<libdeflater::Decompressor>,
    stream_decoder: Option<Decompress>,
    /// With the level that it was made for.
    encoder: Option<(u32, Encoder)>,
}

/// The worst case of either encoder: nine bits a byte.
pub(super) fn bound(length: usize) -> usize {
    length + length / 8 + 64
}

impl Codec {
    pub(super) fn decode(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
        // libdeflate does not tell a cut stream from a damaged one, so what it refuses goes on to flate2.
        #[cfg(feature = "c-codecs")]
        if let Ok(length) = self.whole_decoder.get_or_insert_default().zlib_decompress(input, output) {
            return Ok(length);
        }
        let decoder = self.stream_decoder.get_or_insert_with(|| Decompress::new(true));
        decoder.reset(true);
        loop {
            let (read, written) = (decoder.total_in() as usize, decoder.total_out() as usize);
            // One spare byte shows whether a stream that has filled the output goes on.
            let target = if written < output.len() { &mut output[written..] } else { &mut [0][..] };
            let status = decoder.decompress(&input[read..], target, FlushDecompress::None);
            let progress = (decoder.total_in() as usize, decoder.total_out() as usize);
            match status {
                _ if progress.1 > output.len() => return Err(too_long(NAME)),
                Err(_) => return Err(damaged(NAME)),
                Ok(Status::StreamEnd) => return Ok(progress.1),
                Ok(_) if progress == (read, written) => return Err(ends_early(NAME)),
                Ok(_) => {}
            }
        }
    }

    /// `input` consists of this many `planes` of shuffled bytes.
    pub(super) fn encode(
        &mut self,
        parameters: &[u32],
        planes: usize,
        input: &[u8],
        output: &mut [u8],
    ) -> Result<usize> {
        let &[level @ 0..=9] = parameters else {
            bail!(InvalidArgument, "deflate needs one level from 0 to 9, not {parameters:?}");
        };
        self.encoder.take_if(|(made_for, _)| *made_for != level);
        let (_, encoder) = self.encoder.get_or_insert_with(|| (level, Encoder::new(level)));

        output[..2].copy_from_slice(&ZLIB_HEADER);
        let plane = input.len() / planes;
        // The highest levels ask for the last percent too.
        let (mut taken, mut written) = match level {
            1..=6 if plane >= SHORTEST_BLOCK => encode_noise(input, plane, &mut output[2..]),
            _ => (0, 0),
        };
        // The lowest level is as fast as the search by words.
        if taken == 0 && planes == 1 && (2..=6).contains(&level) {
            (taken, written) = words::encode(input, &mut output[2..], |sample, room| encoder.compress(sample, room));
        }
        let start = 2 + written;
        let end = start + encoder.compress(&input[taken..], &mut output[start..]).ok_or_else(|| outgrown(NAME))?;
        let checksum = output.get_mut(end..end + 4).ok_or_else(|| outgrown(NAME))?;
        checksum.copy_from_slice(&simd_adler32::adler32(&input).to_be_bytes());
        Ok(end + 4)
    }
}

/// Codes the noise at the start of `input` without searching it. Gives how much that took and wrote.
fn encode_noise(input: &[u8], plane: usize, output: &mut [u8]) -> (usize, usize) {
    let per_plane = plane.div_ceil(LONGEST_BLOCK);
    let end_of = move |block: usize| block / per_plane * plane + block % per_plane * (plane / per_plane);
    let ends = (1..=input.len() / plane * per_plane).map(end_of);
    let length = noise::length(input, ends.clone());
    let (mut blocks, mut start) = (blocks::DeflateBlocks::new(output), 0);
    for end in ends.map(|end| end.min(length)) {
        if start < end {
            blocks.add(&input[std::mem::replace(&mut start, end)..end], &[]);
        }
    }
    (length, blocks.finish())
}

#[cfg(feature = "c-codecs")]
struct Encoder(libdeflater::Compressor);

#[cfg(feature = "c-codecs")]
impl Encoder {
    fn new(level: u32) -> Self {
        Self(libdeflater::Compressor::new(libdeflater::CompressionLvl::new(level as i32).unwrap_or_default()))
    }

    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        self.0.deflate_compress(input, output).ok()
    }
}

#[cfg(not(feature = "c-codecs"))]
struct Encoder(flate2::Compress);

#[cfg(not(feature = "c-codecs"))]
impl Encoder {
    fn new(level: u32) -> Self {
        Self(flate2::Compress::new(flate2::Compression::new(level), false))
    }

    fn compress(&mut self, input: &[u8], output: &mut [u8]) -> Option<usize> {
        self.0.reset();
        let status = self.0.compress(input, output, flate2::FlushCompress::Finish).ok()?;
        (status == Status::StreamEnd).then_some(self.0.total_out() as usize)
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::testing::{check_decoder, decoded, encoded, fault, hex, noise, readings};
    use crate::filter::{Filter, Workspace, encode};

    /// What zlib makes of `readings(200)`.
    const STREAM: &str = "789c7bc1fc02085f82e12b307c0d866fc0f02d18be03c317835a2500a5f25cec";

    #[test]
    fn reads_a_stream_from_zlib() {
        check_decoder(&Filter::deflate(6), &hex(STREAM), &readings(200));
    }

    #[test]
    fn ignores_bytes_after_the_stream_as_libhdf5_does() {
        let padded = [hex(STREAM), vec![0; 9]].concat();
        assert_eq!(decoded(&[Filter::deflate(6)], &padded, 200).unwrap(), readings(200));
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([Filter::deflate(6)], hex(STREAM));
        for length in 0..stream.len() {
            assert_eq!(fault(&filters, &stream[..length], 200), "deflate stream ends early");
        }
        assert_eq!(fault(&filters, &stream, 199), "deflate stream holds more than the chunk does");
        *stream.last_mut().unwrap() ^= 1;
        assert_eq!(fault(&filters, &stream, 200), "deflate stream is damaged");
    }

    #[test]
    fn noise_fits_at_every_level() {
        for level in 0..=9 {
            for plain in [0, 1, 100, 200_000].map(noise) {
                let filters = [Filter::deflate(level)];
                assert_eq!(decoded(&filters, &encoded(&filters, &plain), plain.len()).unwrap(), plain);
            }
        }
    }

    /// Planes of noise with every kind of spread, then structure; and noise that repeats near and far.
    fn mixtures(plane: usize) -> Vec<Vec<u8>> {
        let skewed = |spread: fn(u8) -> u8| noise(plane + 1).into_iter().skip(1).map(spread).collect::<Vec<_>>();
        let (even, few) = (noise(plane), skewed(|byte| byte % 25));
        let steep =
            noise(plane + 2).windows(3).map(|bytes| bytes[0] % 16 + 16 * bytes[2].leading_zeros() as u8).collect();
        let mut all = vec![
            [even.clone(), few.clone(), steep, readings(plane)].concat(),
            [even.clone(), even.clone(), even.clone(), few].concat(),
            noise(4 * plane + 3),
            noise(2 * plane).into_iter().flat_map(|byte| [byte, byte]).collect(),
        ];
        all.extend(
            [1000, 1024, 4095, 30_001].map(|period| noise(period).into_iter().cycle().take(4 * plane).collect()),
        );
        all
    }

    #[test]
    fn noise_that_is_not_searched_costs_at_most_a_percent_and_zlib_reads_it() {
        use std::io::Read;
        for plain in [8192, 20_001, 131_072, 300_000].into_iter().flat_map(mixtures) {
            let mut stored = vec![0; super::bound(plain.len())];
            let searched = super::Encoder::new(4).compress(&plain, &mut stored).unwrap();
            let length = super::Codec::default().encode(&[4], 4, &plain, &mut stored).unwrap();
            assert!(length <= searched + searched / 100 + 16, "{length} for {searched} of {}", plain.len());
            let mut read = Vec::new();
            flate2::read::ZlibDecoder::new(&stored[..length]).read_to_end(&mut read).unwrap();
            assert!(read == plain && decoded(&[Filter::deflate(4)], &stored[..length], plain.len()).unwrap() == plain);
        }
    }

    #[test]
    fn the_search_begins_where_the_noise_ends() {
        let plain = &mixtures(131_072)[0];
        assert_eq!(super::encode_noise(plain, 131_072, &mut vec![0; plain.len()]).0, 3 * 131_072);
    }

    #[test]
    fn a_reused_encoder_follows_the_level() {
        let mut workspace = Workspace::default();
        let mut length = |level| encode(&[Filter::deflate(level)], &readings(9000), &mut workspace).map(|s| s.len());
        assert!(length(0).unwrap() > 9000);
        assert!(length(6).unwrap() < 200);
        assert_eq!(length(10).unwrap_err().reason(), "deflate needs one level from 0 to 9, not [10]");
    }
}

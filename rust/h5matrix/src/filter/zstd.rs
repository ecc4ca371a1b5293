//! Zstandard (filter 32015): bare frames, which need not state their content's size.

pub(super) use implementation::{Codec, Dictionary};

const NAME: &str = "Zstandard";

/// The worst case of either encoder: blocks stored as they are.
pub(super) fn bound(length: usize) -> usize {
    length + length / 128 + 128
}

#[cfg(feature = "c-codecs")]
mod implementation {
    use ::zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode as Code;
    use ::zstd::zstd_safe::{CCtx, DCtx, DDict, SafeResult, is_error_kind};

    use super::NAME;
    use crate::error::{Error, Result, error};
    use crate::filter::{damaged, ends_early, outgrown, too_long};

    /// Each part is made when it is first needed.
    #[derive(Default)]
    pub(in crate::filter) struct Codec {
        decoder: Option<DCtx<'static>>,
        encoder: Option<CCtx<'static>>,
    }

    pub(in crate::filter) struct Dictionary(DDict<'static>);

    impl Dictionary {
        pub(in crate::filter) fn new(bytes: &[u8]) -> Result<Self> {
            DDict::try_create(bytes).map(Self).ok_or_else(|| damaged(NAME))
        }
    }

    impl Codec {
        pub(in crate::filter) fn decode(&mut self, input: &[u8], output: &mut [u8]) -> Result<usize> {
            self.run(|decoder| decoder.decompress(output, input))
        }

        pub(in crate::filter) fn decode_with(
            &mut self,
            dictionary: &mut Dictionary,
            input: &[u8],
            output: &mut [u8],
        ) -> Result<usize> {
            self.run(|decoder| decoder.decompress_using_ddict(output, input, &dictionary.0))
        }

        fn run(&mut self, decode: impl FnOnce(&mut DCtx<'static>) -> SafeResult) -> Result<usize> {
            self.decoder = self.decoder.take().or_else(DCtx::try_create);
            decode(self.decoder.as_mut().ok_or_else(no_memory)?).map_err(|code| match code {
                _ if is_error_kind(code, Code::ZSTD_error_srcSize_wrong) => ends_early(NAME),
                _ if is_error_kind(code, Code::ZSTD_error_dstSize_tooSmall) => too_long(NAME),
                _ => damaged(NAME),
            })
        }

        pub(in crate::filter) fn encode(
            &mut self,
            parameters: &[u32],
            input: &[u8],
            output: &mut [u8],
        ) -> Result<usize> {
            // Zero asks for the default level.
            let level = parameters.first().map_or(0, |level| level.cast_signed());
            self.encoder = self.encoder.take().or_else(CCtx::try_create);
            self.encoder.as_mut().ok_or_else(no_memory)?.compress(output, input, level).map_err(|code| {
                if is_error_kind(code, Code::ZSTD_error_memory_allocation) { no_memory() } else { outgrown(NAME) }
            })
        }
    }

    fn no_memory() -> Error {
        error!(TooLarge, "cannot allocate the memory that {NAME} needs")
    }
}

#[cfg(not(feature = "c-codecs"))]
mod implementation {
    use std::io::Read;

    use ruzstd::decoding::errors::FrameDecoderError;
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::NAME;
    use crate::error::Result;
    use crate::filter::cursor::Cursor;
    use crate::filter::{damaged, ends_early, outgrown, too_long};

    /// A header starts with the magic number, the flags and, unless `SINGLE_SEGMENT` is set, the size of the window.
    const HEADER_START: usize = 6;
    const FLAGS: usize = 4;
    const WINDOW: usize = 5;
    const SINGLE_SEGMENT: u8 = 0x20;
    const EIGHT_BYTE_SIZE: u8 = 0xC0;
    const LARGEST_BLOCK: usize = 128 << 10;

    #[derive(Default)]
    pub(in crate::filter) struct Codec {
        decoder: Option<Box<FrameDecoder>>,
    }

    /// ruzstd never forgets a dictionary, so each has a decoder of its own.
    pub(in crate::filter) struct Dictionary(Codec);

    impl Dictionary {
        pub(in crate::filter) fn new(bytes: &[u8]) -> Result<Self> {
            let dictionary = ruzstd::decoding::Dictionary::decode_dict(bytes).map_err(|_| damaged(NAME))?;
            let mut decoder = Box::<FrameDecoder>::default();
            decoder.add_dict(dictionary).map_err(|_| damaged(NAME))?;
            Ok(Self(Codec { decoder: Some(decoder) }))
        }
    }

    impl Codec {
        pub(in crate::filter) fn decode_with(
            &mut self,
            dictionary: &mut Dictionary,
            input: &[u8],
            output: &mut [u8],
        ) -> Result<usize> {
            dictionary.0.decode(input, output)
        }

        pub(in crate::filter) fn decode(&mut self, mut input: &[u8], output: &mut [u8]) -> Result<usize> {
            let mut written = 0;
            while !input.is_empty() {
                if let [0x50..=0x5F, 0x2A, 0x4D, 0x18, skippable @ ..] = input {
                    let mut frame = Cursor::new(NAME, skippable);
                    let length = frame.little_u32()?;
                    frame.take(length)?;
                    input = frame.rest();
                } else {
                    written += self.decode_frame(&mut input, &mut output[written..])?;
                }
            }
            Ok(written)
        }

        fn decode_frame(&mut self, input: &mut &[u8], output: &mut [u8]) -> Result<usize> {
            // ruzstd allocates the window that a frame asks for, though none larger than the output can be of use.
            let window_log = output.len().max(LARGEST_BLOCK).next_power_of_two().ilog2().min(41);
            let mut header: [u8; HEADER_START] = Cursor::new(NAME, input).array()?;
            *input = &input[HEADER_START..];
            if header[FLAGS] & SINGLE_SEGMENT == 0 {
                header[WINDOW] = header[WINDOW].min((window_log as u8 - 10) << 3);
            }
            let decoder = self.decoder.get_or_insert_default();
            decoder.set_max_window_size(1 << window_log);
            let fault = |error, rest: &[u8]| match error {
                FrameDecoderError::WindowSizeTooBig { .. } => too_long(NAME),
                _ if rest.is_empty() => ends_early(NAME),
                _ => damaged(NAME),
            };
            decoder.reset(header.chain(&mut *input)).map_err(|error| fault(error, input))?;

            let mut written = 0;
            while !decoder.is_finished() {
                let step = BlockDecodingStrategy::UptoBlocks(1);
                decoder.decode_blocks(&mut *input, step).map_err(|error| fault(error, input))?;
                written += decoder.read(&mut output[written..]).map_err(|_| damaged(NAME))?;
                if decoder.can_collect() > 0 {
                    return Err(too_long(NAME));
                }
            }
            let checksum = decoder.get_checksum_from_data();
            let size_is_right = decoder.content_size() == 0 || decoder.content_size() == written as u64;
            if !size_is_right || checksum.is_some() && checksum != decoder.get_calculated_checksum() {
                return Err(damaged(NAME));
            }
            Ok(written)
        }

        /// ruzstd has one level.
        pub(in crate::filter) fn encode(&mut self, _: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
            let mut frame = compress_to_vec(input, CompressionLevel::Fastest);
            // ruzstd leaves out the content's size, without which the plugin for libhdf5 cannot read the frame.
            if frame[FLAGS] & (EIGHT_BYTE_SIZE | SINGLE_SEGMENT) == 0 {
                frame[FLAGS] |= EIGHT_BYTE_SIZE;
                frame.splice(HEADER_START..HEADER_START, (input.len() as u64).to_le_bytes());
            }
            output.get_mut(..frame.len()).ok_or_else(|| outgrown(NAME))?.copy_from_slice(&frame);
            Ok(frame.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::Filter;
    use crate::filter::testing::{check_decoder, decoded, encoded, fault, hex, noise, readings};

    /// What the plugin for libhdf5 makes of `readings(200)`.
    const STREAM: &str = "\
        28b52ffd20c8bd0200d402e803e803e803e9eaebecedeee8e9eaebecedeee8e9eaebecedeee8e9eaebecedeee8e9eaebec03ec03\
        ec03ed031f040240c00106041c6040c00106041c6040c00106041c6040c00106041c6040c00106041c60b92d";
    /// The same from a pipe through the zstd command: no size, a checksum, and a window of 128 MiB.
    const PIPED: &str = "\
        28b52ffd0488bd0200d402e803e803e803e9eaebecedeee8e9eaebecedeee8e9eaebecedeee8e9eaebecedeee8e9eaebec03ec03\
        ec03ed031f040240c00106041c6040c00106041c6040c00106041c6040c00106041c6040c00106041c60b92dc23d9362";

    #[test]
    fn reads_frames_with_and_without_a_size() {
        check_decoder(&Filter::zstd(3), &hex(STREAM), &readings(200));
        check_decoder(&Filter::zstd(3), &hex(PIPED), &readings(200));
    }

    #[test]
    fn joins_frames_and_passes_over_skippable_ones() {
        let stream = [hex(STREAM), hex("532a4d1802000000ffff"), hex(PIPED)].concat();
        assert_eq!(decoded(&[Filter::zstd(3)], &stream, 400).unwrap(), readings(200).repeat(2));
    }

    #[test]
    fn written_frames_state_their_size() {
        for level in [-5, 0, 3, 19] {
            for plain in [noise(1), noise(300_000), readings(300_000), vec![0; 1 << 17]] {
                let stored = encoded(&[Filter::zstd(level)], &plain);
                assert_ne!(stored[4] & 0xE0, 0);
                assert_eq!(decoded(&[Filter::zstd(level)], &stored, plain.len()).unwrap(), plain);
            }
        }
        assert!(encoded(&[Filter::zstd(9)], &readings(300_000)).len() < 3000);
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([Filter::zstd(3)], hex(PIPED));
        assert_eq!(fault(&filters, &stream[..20], 200), "Zstandard stream ends early");
        assert_eq!(fault(&filters, &stream, 199), "Zstandard stream holds more than the chunk does");
        *stream.last_mut().unwrap() ^= 1;
        assert_eq!(fault(&filters, &stream, 200), "Zstandard stream is damaged");
    }
}

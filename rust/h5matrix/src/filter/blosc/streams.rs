//! The compressed streams of a block, each after its stored length.

use crate::error::{Error, Result, error};
use crate::filter::cursor::Cursor;
use crate::filter::{blosclz, damaged, deflate, lz4, zstd};

const BLOSCLZ: u8 = 0;
const LZ4: u8 = 1;
const SNAPPY: u8 = 2;
const ZLIB: u8 = 3;
const ZSTD: u8 = 4;
const PLUG_IN: u8 = 6;

/// The bit of a run's token that says that one byte is repeated.
const BYTE_RUN: usize = 0x01;

pub(super) struct Decoders<'a> {
    pub(super) deflate: &'a mut deflate::Codec,
    pub(super) zstd: &'a mut zstd::Codec,
}

pub(super) enum Dictionary {
    Lz4(lz4::Dictionary),
    Zstd(zstd::Dictionary),
}

impl Dictionary {
    pub(super) fn new(codec: u8, bytes: &[u8]) -> Result<Self> {
        match codec {
            LZ4 => Ok(Self::Lz4(lz4::Dictionary::new(bytes))),
            ZSTD => zstd::Dictionary::new(bytes).map(Self::Zstd).map_err(|error| error.within(super::SECOND)),
            _ => Err(damaged(super::SECOND)),
        }
    }
}

/// How a chunk's streams are compressed.
pub(super) struct Streams {
    pub(super) name: &'static str,
    pub(super) codec: u8,
    /// The number of the codec, if that is a plug-in.
    pub(super) plug_in: u8,
    /// Whether a length of zero or less stands for a run of one byte.
    pub(super) has_runs: bool,
    pub(super) dictionary: Option<Dictionary>,
}

impl Streams {
    pub(super) fn decode(
        &mut self,
        stored: &[u8],
        parts: usize,
        block: &mut [u8],
        decoders: &mut Decoders,
    ) -> Result<()> {
        if !block.len().is_multiple_of(parts) {
            return Err(damaged(self.name));
        }
        let mut stream = Cursor::new(self.name, stored);
        for part in block.chunks_mut(block.len() / parts) {
            let length = i32::from_le_bytes(stream.array()?);
            if length <= 0 {
                let is_run = self.has_runs && (length == 0 || stream.byte()? & BYTE_RUN != 0);
                let byte = u8::try_from(length.unsigned_abs()).ok().filter(|_| is_run);
                part.fill(byte.ok_or_else(|| damaged(self.name))?);
                continue;
            }
            let stored = stream.take(length as usize)?;
            // No codec doubles its input. Without this bound, every tiny block could name the same vast stream.
            let is_plausible = stored.len() / 2 <= part.len() + 32;
            if stored.len() == part.len() {
                part.copy_from_slice(stored);
            } else if !is_plausible || self.decompress(stored, part, decoders)? != part.len() {
                return Err(damaged(self.name));
            }
        }
        Ok(())
    }

    fn decompress(&mut self, input: &[u8], output: &mut [u8], decoders: &mut Decoders) -> Result<usize> {
        let result = match (self.codec, &mut self.dictionary) {
            (_, Some(Dictionary::Lz4(dictionary))) => dictionary.decode_block(input, output),
            (_, Some(Dictionary::Zstd(dictionary))) => decoders.zstd.decode_with(dictionary, input, output),
            (BLOSCLZ, None) => blosclz::decode(input, output),
            (LZ4, None) => lz4::decode_block(input, output),
            (SNAPPY, None) => snap::raw::Decoder::new().decompress(input, output).map_err(|_| damaged("Snappy")),
            (ZLIB, None) => decoders.deflate.decode(input, output),
            (ZSTD, None) => decoders.zstd.decode(input, output),
            _ => return Err(self.refusal()),
        };
        result.map_err(|error| error.within(self.name))
    }

    fn refusal(&self) -> Error {
        let number = if self.codec == PLUG_IN && self.plug_in != 0 { self.plug_in } else { self.codec };
        let known_as = match number {
            5 if self.has_runs => " (blizz)",
            32 => " (ndlz)",
            33..=35 => " (zfp)",
            36 => " (openhtj2k)",
            37 => " (grok)",
            38 => " (openzl)",
            39 => " (j2k)",
            40 => " (htj2k)",
            _ => "",
        };
        error!(Unsupported, "{} codec {number}{known_as} is not supported", self.name)
    }
}

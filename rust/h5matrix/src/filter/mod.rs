//! The filters that chunks pass through, one file or folder each, and their chain.
//!
//! Every decoder writes to the start of a buffer that the chain has sized, and returns how much it wrote.

mod bits;
mod bitshuffle;
mod blosc;
mod blosclz;
mod bzip2;
mod chain;
mod cursor;
mod deflate;
mod fletcher32;
mod lz4;
mod lz77;
mod lzf;
mod nbit;
mod scale_offset;
mod shuffle;
mod szip;
#[cfg(test)]
mod testing;
mod vector;
mod zfp;
mod zstd;

pub(crate) use chain::{Workspace, check_changeable, check_known, decode, encode, skipped_in_writing};

use crate::error::{Error, Result, error};

const DEFLATE: u16 = 1;
const SHUFFLE: u16 = 2;
const FLETCHER32: u16 = 3;
const SZIP: u16 = 4;
const NBIT: u16 = 5;
const SCALE_OFFSET: u16 = 6;
const BZIP2: u16 = 307;
const LZF: u16 = 32000;
const BLOSC: u16 = 32001;
const LZ4: u16 = 32004;
const BITSHUFFLE: u16 = 32008;
const ZFP: u16 = 32013;
const ZSTD: u16 = 32015;
const BLOSC2: u16 = 32026;

/// One step of a dataset's filter pipeline, as the file records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub(crate) id: u16,
    /// The name in the file, which may be empty.
    pub(crate) stored_name: String,
    /// Whether a writer may skip the filter for a chunk.
    pub(crate) optional: bool,
    pub(crate) parameters: Vec<u32>,
}

impl Filter {
    /// The number under which the filter is registered with The HDF Group.
    pub fn id(&self) -> u16 {
        self.id
    }

    /// The usual name of the filter, or else the one in the file.
    pub fn name(&self) -> &str {
        match self.id {
            DEFLATE => "deflate",
            SHUFFLE => "shuffle",
            FLETCHER32 => "fletcher32",
            SZIP => "szip",
            NBIT => "nbit",
            SCALE_OFFSET => "scaleoffset",
            305 => "lzo",
            BZIP2 => "bzip2",
            LZF => "lzf",
            BLOSC => "blosc",
            32003 => "snappy",
            LZ4 => "lz4",
            BITSHUFFLE => "bitshuffle",
            ZFP => "zfp",
            32014 => "fpzip",
            ZSTD => "zstd",
            32017 => "sz",
            32018 => "fcidecomp",
            32019 => "jpeg",
            32020 => "vbz",
            32022 => "bitgroom",
            32023 => "granular-bitround",
            32024 => "sz3",
            BLOSC2 => "blosc2",
            32028 => "sperr",
            _ => &self.stored_name,
        }
    }

    /// The filter's own settings, such as the level of deflate.
    pub fn parameters(&self) -> &[u32] {
        &self.parameters
    }

    /// Whether a writer may skip the filter for a chunk.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    pub(crate) fn is_checksum(&self) -> bool {
        self.id == FLETCHER32
    }

    pub(crate) fn can_encode(&self) -> bool {
        matches!(self.id, DEFLATE | FLETCHER32 | LZ4 | ZSTD) || self.is_shuffle()
    }

    /// Whether it only puts bytes or bits in another order.
    pub(crate) fn is_shuffle(&self) -> bool {
        self.id == SHUFFLE || self.id == BITSHUFFLE && !bitshuffle::compresses(&self.parameters)
    }

    pub(crate) fn deflate(level: u32) -> Self {
        Self { id: DEFLATE, stored_name: "deflate".into(), optional: true, parameters: vec![level] }
    }

    pub(crate) fn shuffle(element_size: u32) -> Self {
        Self { id: SHUFFLE, stored_name: "shuffle".into(), optional: true, parameters: vec![element_size] }
    }

    pub(crate) fn fletcher32() -> Self {
        Self { id: FLETCHER32, stored_name: "fletcher32".into(), optional: false, parameters: Vec::new() }
    }

    pub(crate) fn lz4() -> Self {
        // Zero asks for the default block size.
        Self { id: LZ4, stored_name: "lz4".into(), optional: true, parameters: vec![0] }
    }

    /// Without the `c-codecs` feature, every level compresses about as level 1 does.
    pub(crate) fn zstd(level: i32) -> Self {
        Self { id: ZSTD, stored_name: "zstd".into(), optional: true, parameters: vec![level.cast_unsigned()] }
    }
}

/// Undoes one filter on its own, for the fuzzer.
pub fn decode_one(id: u16, parameters: &[u32], stored: &[u8], plain: &mut [u8]) -> Result<()> {
    decode(&[alone(id, parameters)], 0, stored, plain, &mut Workspace::default())
}

/// Applies the filters with these numbers and parameters, for the fuzzer.
pub fn encode_through(filters: &[(u16, &[u32])], plain: &[u8]) -> Result<Vec<u8>> {
    let filters = Vec::from_iter(filters.iter().map(|&(id, parameters)| alone(id, parameters)));
    encode(&filters, plain, &mut Workspace::default())
}

fn alone(id: u16, parameters: &[u32]) -> Filter {
    Filter { id, stored_name: String::new(), optional: false, parameters: parameters.into() }
}

fn ends_early(codec: &str) -> Error {
    error!(Corrupt, "{codec} stream ends early")
}

fn damaged(codec: &str) -> Error {
    error!(Corrupt, "{codec} stream is damaged")
}

fn too_long(codec: &str) -> Error {
    error!(Corrupt, "{codec} stream holds more than the chunk does")
}

fn outgrown(codec: &str) -> Error {
    error!(TooLarge, "{codec} stream outgrew its buffer")
}

fn invalid_parameters(codec: &str) -> Error {
    error!(Corrupt, "{codec} filter has invalid parameters")
}

/// The part of `output` that a stream claims to fill.
fn claimed<'a>(codec: &str, length: u64, output: &'a mut [u8]) -> Result<&'a mut [u8]> {
    usize::try_from(length).ok().and_then(|length| output.get_mut(..length)).ok_or_else(|| too_long(codec))
}

/// Decodes a stream that is stored as it is.
fn copy(codec: &str, input: &[u8], output: &mut [u8]) -> Result<usize> {
    claimed(codec, input.len() as u64, output)?.copy_from_slice(input);
    Ok(input.len())
}

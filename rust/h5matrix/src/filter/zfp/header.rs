//! The filter's parameters: the versions of the writing programs, and then ZFP's own header.

use super::NAME;
use super::planes::Stream;
use crate::error::{Result, ensure};
use crate::filter::invalid_parameters;

/// The version of the stream, which ZFP writes since its release 0.5.0.
const CODEC_VERSION: u8 = 5;

/// The exponent of the smallest double. A mode with a lower limit is reversible.
const LEAST_EXPONENT: i32 = -1074;

pub(super) struct Header {
    pub(super) is_float: bool,
    pub(super) value_size: usize,
    pub(super) rank: u32,
    /// The fastest axis comes first, and unused ones have the length 1. Their product is at most 2^48.
    pub(super) shape: [u64; 4],
    pub(super) mode: Mode,
    /// The stream has no byte order, but the chunk has that of the machine that wrote it.
    pub(super) is_big_endian: bool,
}

/// The limits of each block. Every mode of ZFP is a choice of these four.
pub(super) struct Mode {
    pub(super) least_bits: u64,
    pub(super) most_bits: u64,
    pub(super) most_planes: u32,
    pub(super) least_exponent: i32,
}

impl Header {
    pub(super) fn parse(parameters: &[u32]) -> Result<Self> {
        let [_, signature, rest @ ..] = parameters else { return Err(invalid_parameters(NAME)) };
        // The writer took the header's bytes for numbers of its own byte order, which the signature reveals.
        let (is_big_endian, version) = match signature.to_le_bytes() {
            [b'z', b'f', b'p', version] => (false, version),
            [version, b'p', b'f', b'z'] => (true, version),
            _ => return Err(invalid_parameters(NAME)),
        };
        ensure!(version == CODEC_VERSION, Unsupported, "{NAME} streams of version {version} are not supported");
        let mut numbers = [[0; 4]; 4];
        for (bytes, number) in numbers.iter_mut().zip(rest) {
            *bytes = if is_big_endian { number.to_be_bytes() } else { number.to_le_bytes() };
        }
        let mut stream = Stream::new(numbers[..rest.len().min(numbers.len())].as_flattened());

        let (value_size, is_float, rank) = (4 << stream.take(1), stream.take(1) == 1, stream.take(2) as u32 + 1);
        let mut shape = [1; 4];
        shape[..rank as usize].fill_with(|| stream.take(48 / rank) + 1);
        let mode = Mode::parse(&mut stream);
        if stream.is_overrun() || mode.least_bits > mode.most_bits || mode.most_planes > 64 {
            return Err(invalid_parameters(NAME));
        }
        Ok(Self { is_float, value_size, rank, shape, mode, is_big_endian })
    }

    pub(super) fn plain_length(&self) -> u64 {
        self.shape.iter().product::<u64>() * self.value_size as u64
    }
}

impl Mode {
    /// Twelve bits name a fixed rate, a precision, reversibility or an accuracy, or else announce all four limits.
    fn parse(stream: &mut Stream<'_>) -> Self {
        let free = Self { least_bits: 1, most_bits: 1 << 15, most_planes: 64, least_exponent: LEAST_EXPONENT };
        match stream.take(12) {
            code @ 0..2048 => Self { least_bits: code + 1, most_bits: code + 1, ..free },
            code @ 2048..2176 => Self { most_planes: code as u32 - 2047, ..free },
            code @ 2176..4095 => Self { least_exponent: LEAST_EXPONENT + code as i32 - 2177, ..free },
            _ => Self {
                least_bits: stream.take(15) + 1,
                most_bits: stream.take(15) + 1,
                most_planes: stream.take(7) as u32 + 1,
                least_exponent: stream.take(15) as i32 - 16495,
            },
        }
    }

    pub(super) fn is_reversible(&self) -> bool {
        self.least_exponent < LEAST_EXPONENT
    }
}

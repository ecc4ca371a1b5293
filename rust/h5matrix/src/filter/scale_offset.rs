//! Scale-offset (filter 6): the chunk's smallest value, then every value's distance from it in as few bits as it
//! takes. Floats are first scaled by a power of ten and rounded. A code of all ones stands for the fill value.

use std::hint::black_box;

use super::bits::Bits;
use super::cursor::Cursor;
use super::{claimed, copy, damaged, ends_early, invalid_parameters};
use crate::error::{Result, bail};

const NAME: &str = "scale-offset";

// Ways to scale.
const DECIMAL: u32 = 0;
const EXPONENT: u32 = 1;
const UNSCALED: u32 = 2;

// Classes of element.
const INTEGER: u32 = 0;
const FLOAT: u32 = 1;

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    let &[scaling, factor, count, class, size, _is_signed, order @ 0..=1, has_fill, fill_low, fill_high, ..] =
        parameters
    else {
        return Err(invalid_parameters(NAME));
    };
    match (class, scaling, size) {
        // For integers the factor is a width that the user chose, and the full width turns the filter off.
        (INTEGER, UNSCALED, _) if u64::from(factor) == 8 * u64::from(size) => return copy(NAME, input, output),
        (INTEGER, UNSCALED, 1 | 2 | 4 | 8) | (FLOAT, DECIMAL, 4 | 8) => {}
        (FLOAT, EXPONENT, _) => bail!(Unsupported, "scale-offset with E-scaling is not supported"),
        _ => return Err(invalid_parameters(NAME)),
    }
    let output = claimed(NAME, u64::from(count) * u64::from(size), output)?;

    let mut stream = Cursor::new(NAME, input);
    let (width, minimum_size) = (u32::from_le_bytes(stream.array()?), stream.byte()?.min(8));
    let minimum = stream.take(16)?[..minimum_size].iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
    if width > 8 * size {
        return Err(damaged(NAME));
    }
    if (stream.rest().len() as u64) < (u64::from(count) * u64::from(width)).div_ceil(8) {
        return Err(ends_early(NAME));
    }
    let is_big_endian = order == 1;
    if width == 8 * size {
        // The values themselves, in the byte order of the machine that wrote them, which the file does not record.
        output.copy_from_slice(&stream.rest()[..output.len()]);
        if is_big_endian {
            output.chunks_exact_mut(size as usize).for_each(<[u8]>::reverse);
        }
        return Ok(output.len());
    }

    let fill = (has_fill == 1).then_some(u64::from(fill_high) << 32 | u64::from(fill_low));
    let codes = Codes { bits: Bits::new(stream.rest()), width, fill, is_big_endian };
    let integer = |code: u64| code.wrapping_add(minimum);
    // The same operations in the same precision as in libhdf5 give the same bits. `black_box` keeps the compiler
    // from calling `exp10`, which rounds some powers otherwise than `pow` does.
    match (class, size) {
        (FLOAT, 4) => {
            let (scale, minimum) = (black_box(10f32).powf(factor.cast_signed() as f32), f32::from_bits(minimum as u32));
            codes.unpack::<4>(output, |code| (code as i32 as f32 / scale + minimum).to_bits().into());
        }
        (FLOAT, _) => {
            let (scale, minimum) = (black_box(10f64).powf(factor.cast_signed().into()), f64::from_bits(minimum));
            codes.unpack::<8>(output, |code| (code.cast_signed() as f64 / scale + minimum).to_bits());
        }
        (_, 1) => codes.unpack::<1>(output, integer),
        (_, 2) => codes.unpack::<2>(output, integer),
        (_, 4) => codes.unpack::<4>(output, integer),
        _ => codes.unpack::<8>(output, integer),
    }
    Ok(output.len())
}

struct Codes<'a> {
    bits: Bits<'a>,
    /// Less than 64.
    width: u32,
    fill: Option<u64>,
    is_big_endian: bool,
}

impl Codes<'_> {
    fn unpack<const SIZE: usize>(mut self, output: &mut [u8], value_of: impl Fn(u64) -> u64) {
        let all_ones = (1 << self.width) - 1;
        for element in output.as_chunks_mut::<SIZE>().0 {
            let code = self.bits.take(self.width);
            let value = self.fill.filter(|_| code == all_ones).unwrap_or_else(|| value_of(code));
            element.copy_from_slice(&value.to_le_bytes()[..SIZE]);
            if self.is_big_endian {
                element.reverse();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::SCALE_OFFSET;
    use crate::filter::testing::{check_decoder, fault, filter, hex};

    /// What libhdf5 makes of the big-endian 16-bit integers -5, 20, 999 and 3, where 999 is the fill value.
    const STREAM: &str = "0500000008fbffffffffffffff0000000000000000067e80";
    const PARAMETERS: [u32; 10] = [2, 0, 4, 0, 2, 1, 1, 1, 999, 0];

    #[test]
    fn reads_integers_and_their_fill_value() {
        let plain = [-5i16, 20, 999, 3].map(i16::to_be_bytes).concat();
        check_decoder(&filter(SCALE_OFFSET, &PARAMETERS), &hex(STREAM), &plain);
    }

    #[test]
    fn reads_floats_to_the_same_bits_as_libhdf5() {
        let (stream, plain) =
            ("0e0000000819049ebf00000000000000000000000000022e7fffd11800", "19049ebf806af64000000000560e4940");
        check_decoder(&filter(SCALE_OFFSET, &[0, 3, 4, 1, 4, 0, 0, 1, 0, 0]), &hex(stream), &hex(plain));
        let (stream, plain) = (
            "11000000088d976e1283c0f3bf000000000000000000005740555e20",
            "bff3c083126e978d401ecccccccccccd400921ff2e48e8a8",
        );
        check_decoder(&filter(SCALE_OFFSET, &[0, 4, 3, 1, 8, 0, 1, 1, 0, 0]), &hex(stream), &hex(plain));
    }

    #[test]
    fn reads_values_that_need_every_bit() {
        let stream = "1000000008000000000000000000000000000000000080ff7f";
        let plain = [i16::MIN, i16::MAX].map(i16::to_be_bytes).concat();
        check_decoder(&filter(SCALE_OFFSET, &[2, 0, 2, 0, 2, 1, 1, 1, 0, 0]), &hex(stream), &plain);
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([filter(SCALE_OFFSET, &PARAMETERS)], hex(STREAM));
        assert_eq!(fault(&filters, &stream[..22], 8), "scale-offset stream ends early");
        assert_eq!(fault(&filters, &stream, 6), "scale-offset stream holds more than the chunk does");
        let exponent = [filter(SCALE_OFFSET, &[1, 2, 1, 1, 8, 0, 0, 0, 0, 0])];
        assert_eq!(fault(&exponent, &stream, 8), "scale-offset with E-scaling is not supported");
        assert_eq!(fault(&[filter(SCALE_OFFSET, &[2, 0])], &stream, 8), "scale-offset filter has invalid parameters");
        stream[0] = 17;
        assert_eq!(fault(&filters, &stream, 8), "scale-offset stream is damaged");
    }
}

//! N-bit (filter 5): only the significant bits of each number, without gaps. The parameters describe the element.

use std::slice;

use super::bits::Bits;
use super::{claimed, copy, ends_early, invalid_parameters};
use crate::error::Result;

const NAME: &str = "n-bit";
/// Deeper types are refused, which bounds the recursion.
const DEEPEST: usize = 64;

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    // After their own count, the parameters say whether every bit is significant.
    let (count, element) = match parameters {
        [_, 1..=u32::MAX, ..] => return copy(NAME, input, output),
        [_, 0, count, description @ ..] => (*count, Part::parse(&mut description.iter(), 0)),
        _ => (0, None),
    };
    let element = element.ok_or_else(|| invalid_parameters(NAME))?;
    let output = claimed(NAME, u64::from(count) * element.size as u64, output)?;
    output.fill(0);
    let mut bits = Bits::new(input);
    element.unpack_each(&mut bits, output);
    if bits.is_overrun() { Err(ends_early(NAME)) } else { Ok(output.len()) }
}

/// An element, or a part of one.
struct Part {
    size: usize,
    kind: Kind,
}

enum Kind {
    /// The bits `low..high` are stored, the highest first.
    Number {
        is_big_endian: bool,
        low: u64,
        high: u64,
    },
    Array(Box<Part>),
    /// Members with their offsets.
    Compound(Vec<(usize, Part)>),
    /// Any other type, which is stored whole.
    Bytes,
}

impl Part {
    fn parse(description: &mut slice::Iter<u32>, depth: usize) -> Option<Self> {
        let (class, size) = (*description.next()?, *description.next()? as usize);
        if size == 0 || depth > DEEPEST {
            return None;
        }
        let kind = match class {
            1 => {
                let (order, precision, offset) = (description.next()?, description.next()?, description.next()?);
                let (low, high) = (u64::from(*offset), u64::from(*offset) + u64::from(*precision));
                let is_valid = *order <= 1 && low < high && high <= 8 * size as u64;
                is_valid.then_some(Kind::Number { is_big_endian: *order == 1, low, high })?
            }
            2 => Kind::Array(Box::new(Self::parse(description, depth + 1).filter(|base| size % base.size == 0)?)),
            3 => {
                // Members that together outgrow the compound would multiply the work at every level.
                let (mut members, mut unused) = (Vec::new(), size);
                for _ in 0..*description.next()? {
                    let (offset, member) = (*description.next()? as usize, Self::parse(description, depth + 1)?);
                    unused = unused.checked_sub(member.size).filter(|_| offset <= size - member.size)?;
                    members.push((offset, member));
                }
                Kind::Compound(members)
            }
            4 => Kind::Bytes,
            _ => return None,
        };
        Some(Self { size, kind })
    }

    /// Fills `output`, which is zeros, with parts of this kind.
    fn unpack_each(&self, bits: &mut Bits, output: &mut [u8]) {
        match self.kind {
            Kind::Number { is_big_endian, low, high } => match self.size {
                1 => unpack_words::<1>(is_big_endian, low, high, bits, output),
                2 => unpack_words::<2>(is_big_endian, low, high, bits, output),
                4 => unpack_words::<4>(is_big_endian, low, high, bits, output),
                8 => unpack_words::<8>(is_big_endian, low, high, bits, output),
                size => output.chunks_exact_mut(size).for_each(|n| unpack_bytewise(is_big_endian, low, high, bits, n)),
            },
            Kind::Array(ref base) => base.unpack_each(bits, output),
            Kind::Compound(ref members) => {
                for compound in output.chunks_exact_mut(self.size) {
                    for (offset, member) in members {
                        member.unpack_each(bits, &mut compound[*offset..][..member.size]);
                    }
                }
            }
            Kind::Bytes => output.fill_with(|| bits.take(8) as u8),
        }
    }
}

fn unpack_words<const SIZE: usize>(is_big_endian: bool, low: u64, high: u64, bits: &mut Bits, output: &mut [u8]) {
    for number in output.as_chunks_mut::<SIZE>().0 {
        number.copy_from_slice(&(bits.take((high - low) as u32) << low).to_le_bytes()[..SIZE]);
        if is_big_endian {
            number.reverse();
        }
    }
}

fn unpack_bytewise(is_big_endian: bool, low: u64, high: u64, bits: &mut Bits, number: &mut [u8]) {
    for byte in (low / 8..high.div_ceil(8)).rev() {
        let (from, to) = (low.max(8 * byte), high.min(8 * byte + 8));
        number[byte as usize] = (bits.take((to - from) as u32) << (from % 8)) as u8;
    }
    if is_big_endian {
        number.reverse();
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::NBIT;
    use crate::filter::testing::{check_decoder, fault, filter, hex};

    #[test]
    fn places_the_bits_in_either_byte_order() {
        // Two numbers of 12 bits at offset 4.
        for (size, order, plain) in
            [(2, 0, "c0abf0de"), (2, 1, "abc0def0"), (3, 0, "c0ab00f0de00"), (3, 1, "00abc000def0")]
        {
            check_decoder(&filter(NBIT, &[8, 0, 2, 1, size, order, 12, 4]), &hex("abcdef"), &hex(plain));
        }
    }

    #[test]
    fn reads_compounds_of_arrays_and_other_types() {
        let (text, array, gap_and_number) = ([6, 4, 2], [0, 2, 3, 1, 1, 0, 4, 0], [4, 1, 2, 1, 4, 8]);
        let parameters = [&[23, 0, 2, 3, 8, 3][..], &array, &text, &gap_and_number].concat();
        let plain = hex("01020300040061620506070008006364");
        check_decoder(&filter(NBIT, &parameters), &hex("1236162456763648"), &plain);
    }

    #[test]
    fn copies_types_that_use_every_bit() {
        check_decoder(&filter(NBIT, &[3, 1, 2]), b"abcd", b"abcd");
    }

    #[test]
    fn names_the_fault() {
        let failing = |parameters: &[u32], length| fault(&[filter(NBIT, parameters)], &[0xAB, 0xCD], length);
        assert_eq!(failing(&[8, 0, 2, 1, 2, 0, 12, 4], 4), "n-bit stream ends early");
        assert_eq!(failing(&[8, 0, 2, 1, 2, 0, 4, 4], 2), "n-bit stream holds more than the chunk does");
        assert_eq!(failing(&[8, 0, 2, 1, 2, 0, 13, 4], 4), "n-bit filter has invalid parameters");
        let nested = [&[0, 0, 2][..], &[2, 1].repeat(30_000), &[4, 1]].concat();
        assert_eq!(failing(&nested, 2), "n-bit filter has invalid parameters");
    }
}

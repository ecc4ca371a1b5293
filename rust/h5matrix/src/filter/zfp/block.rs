//! Turns the bits of one block into its values.

use std::num::Wrapping;
use std::ops::{Add, BitOr, BitXor, Shl, Shr, Sub};

use bytemuck::Pod;

use super::header::Header;
use super::planes::{self, Stream};
use super::{SIDE, order};

/// The integers in which values of one size are transformed. They also carry the bits of the floats of that size.
pub(super) trait Integer:
    Pod
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    const EXPONENT_BITS: u32;

    fn truncated(bits: u64) -> Self;

    /// The bits of the float that is this number times `factor`. Both are rounded to the float's type first.
    fn scaled(self, factor: f64) -> Self;
}

impl Integer for Wrapping<i32> {
    const EXPONENT_BITS: u32 = 8;

    fn truncated(bits: u64) -> Self {
        Self(bits as i32)
    }

    fn scaled(self, factor: f64) -> Self {
        bytemuck::cast(self.0 as f32 * factor as f32)
    }
}

impl Integer for Wrapping<i64> {
    const EXPONENT_BITS: u32 = 11;

    fn truncated(bits: u64) -> Self {
        Self(bits as i64)
    }

    fn scaled(self, factor: f64) -> Self {
        bytemuck::cast(self.0 as f64 * factor)
    }
}

/// What the integers of a block stand for.
enum Meaning {
    Themselves,
    /// Fractions of two to this power, with two bits to spare.
    Fractions(i32),
    /// The bits of floats, with the negative ones turned round so that they sort as integers.
    FloatBits,
}

#[inline(always)]
pub(super) fn decode<I: Integer, const N: usize, const GROUPS: usize>(
    stream: &mut Stream<'_>,
    header: &Header,
    values: &mut [I; N],
) {
    let (start, mode) = (stream.position, &header.mode);
    let meaning = if !header.is_float {
        Meaning::Themselves
    } else if stream.take(1) == 0 {
        values.fill(I::default());
        stream.position = start + mode.least_bits;
        return;
    } else if mode.is_reversible() && stream.take(1) == 1 {
        Meaning::FloatBits
    } else {
        let bias = (1 << (I::EXPONENT_BITS - 1)) - 1;
        Meaning::Fractions(stream.take(I::EXPONENT_BITS) as i32 - bias)
    };
    let precision = match meaning {
        _ if mode.is_reversible() => stream.take(I::BITS.ilog2()) as u32 + 1,
        Meaning::Fractions(exponent) => {
            let needed = exponent - mode.least_exponent + 2 * (header.rank as i32 + 1);
            needed.max(0).cast_unsigned().min(mode.most_planes)
        }
        _ => mode.most_planes,
    };
    // In the C library, a limit that the block has already passed wraps around and so limits nothing.
    let end = Some(start + mode.most_bits).filter(|&end| end >= stream.position).unwrap_or(u64::MAX);

    let mut bytes = [[0; GROUPS]; 8];
    let reached = planes::decode::<N, GROUPS>(stream, end, I::BITS.saturating_sub(precision)..I::BITS, &mut bytes);
    stream.position = stream.position.max(start + mode.least_bits);
    if reached.is_empty() {
        return values.fill(I::default());
    }

    let mut coefficients = [I::default(); N];
    let (low, high) = (reached.start as usize / 8, reached.end.div_ceil(8) as usize);
    for (groups, place) in bytes[low..high].iter().zip(low..) {
        let groups = groups.map(u64::to_le_bytes);
        for (coefficient, &byte) in coefficients.iter_mut().zip(groups.as_flattened()) {
            *coefficient = *coefficient | I::truncated(byte.into()) << (8 * place);
        }
    }
    // Coefficients are written in base -2, in which these bits count as negative.
    let negative = I::truncated(0xAAAA_AAAA_AAAA_AAAA);
    for (&coefficient, &place) in coefficients.iter().zip(order::of_block(N)) {
        values[usize::from(place) % N] = (coefficient ^ negative) - negative;
    }
    if mode.is_reversible() {
        along_every_axis(values, undo_differences);
    } else {
        along_every_axis(values, undo_lifting);
    }

    match meaning {
        Meaning::Themselves => {}
        Meaning::Fractions(exponent) => {
            let factor = power_of_two(exponent - (I::BITS as i32 - 2));
            values.iter_mut().for_each(|value| *value = value.scaled(factor));
        }
        Meaning::FloatBits => {
            let sign = I::BITS as usize - 1;
            // All bits but the sign are flipped, if that is set.
            values.iter_mut().for_each(|value| *value = *value ^ (*value >> sign) ^ (*value >> sign << sign));
        }
    }
}

/// Zero if the power is too small for a double. No exponent of a block makes it too large.
fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        -1022.. => f64::from_bits(((exponent + 1023) as u64) << 52),
        -1074.. => f64::from_bits(1 << (exponent + 1074)),
        _ => 0.0,
    }
}

/// Transforms every line of four values, along the slowest axis first.
#[inline(always)]
fn along_every_axis<I: Integer, const N: usize>(
    values: &mut [I; N],
    transform: impl Fn([I; SIDE]) -> [I; SIDE] + Copy,
) {
    along_axis::<I, 64>(values, transform);
    along_axis::<I, 16>(values, transform);
    along_axis::<I, 4>(values, transform);
    along_axis::<I, 1>(values, transform);
}

/// Does nothing to a block that is too small to have an axis with this stride.
#[inline(always)]
fn along_axis<I: Integer, const STRIDE: usize>(values: &mut [I], transform: impl Fn([I; SIDE]) -> [I; SIDE]) {
    for [x, y, z, w] in values.as_chunks_mut::<STRIDE>().0.as_chunks_mut::<SIDE>().0 {
        for at in 0..STRIDE {
            [x[at], y[at], z[at], w[at]] = transform([x[at], y[at], z[at], w[at]]);
        }
    }
}

/// The inverse of the lossy modes' transform, which is close to a cosine transform.
#[inline(always)]
fn undo_lifting<I: Integer>([x, y, z, w]: [I; SIDE]) -> [I; SIDE] {
    let y = y + (w >> 1);
    let w = w - (y >> 1);
    let (y, w) = (y + w, w - y);
    let (z, x) = (x + z, x - z);
    [x - w, z + y, z - y, x + w]
}

/// The reversible mode stores the first value, and its first, second and third differences.
#[inline(always)]
fn undo_differences<I: Integer>([x, y, z, w]: [I; SIDE]) -> [I; SIDE] {
    let (second, next_step) = (x + y, y + z);
    let third = second + next_step;
    [x, second, third, third + next_step + z + w]
}

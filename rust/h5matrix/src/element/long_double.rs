//! Turns C's `long double` into doubles: the 80-bit float of x86, and the 128-bit IEEE float of other processors.

use multiversion::multiversion;

use super::{ByteOrder, ElementType, FloatLayout, NumberEncoding, NumberLayout};

/// Converts elements, and tells whether it got them all right. It leaves rare values, such as subnormals, to the
/// exact route.
pub(super) type Narrow = fn(&[u8], Loss, &mut [f64]) -> bool;

/// What becomes of the bits that a double has no room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    RoundedToNearest,
    /// The last bit is set if any was dropped. Rounding that to a shorter float is as good as rounding once.
    RoundedToOdd,
    Refused,
}

impl Loss {
    pub(super) fn on_the_way_to(kind: ElementType) -> Self {
        match kind {
            ElementType::Float64 => Self::RoundedToNearest,
            ElementType::Float32 => Self::RoundedToOdd,
            _ => Self::Refused,
        }
    }
}

pub(crate) const X86: FloatLayout = FloatLayout { implied_one: false, ..FloatLayout::ieee(15, 64) };
pub(crate) const QUADRUPLE: FloatLayout = FloatLayout::ieee(15, 112);

pub(super) fn narrow_for(number: &NumberLayout) -> Option<Narrow> {
    let NumberEncoding::Float(float) = number.encoding else { return None };
    Some(match (float, number.size, number.order) {
        (X86, 12, ByteOrder::Little) => |stored, loss, out| narrow(stored, split_x86::<12>, loss, out),
        (X86, 16, ByteOrder::Little) => |stored, loss, out| narrow(stored, split_x86::<16>, loss, out),
        (QUADRUPLE, 16, ByteOrder::Little) => {
            |stored, loss, out| narrow(stored, |bytes| split_quadruple(u128::from_le_bytes(*bytes)), loss, out)
        }
        (QUADRUPLE, 16, ByteOrder::Big) => {
            |stored, loss, out| narrow(stored, |bytes| split_quadruple(u128::from_be_bytes(*bytes)), loss, out)
        }
        _ => return None,
    })
}

/// The sign and the exponent in 16 bits, and the mantissa with its leading one in 64.
#[inline(always)]
fn split_x86<const SIZE: usize>(bytes: &[u8; SIZE]) -> [u64; 2] {
    let mut padded = [0; 16];
    padded[..SIZE].copy_from_slice(bytes);
    let words = padded.as_chunks().0;
    [u64::from_le_bytes(words[1]) & 0xFFFF, u64::from_le_bytes(words[0])]
}

/// As [`split_x86`]. The mantissa's last bit also stands for all that follow it.
#[inline(always)]
fn split_quadruple(bits: u128) -> [u64; 2] {
    let (high, low) = ((bits >> 64) as u64, bits as u64);
    let leading = u64::from(high >> 48 & 0x7FFF != 0) << 63;
    [high >> 48, leading | high << 16 >> 1 | low >> 49 | u64::from(low << 15 != 0)]
}

#[multiversion(targets("x86_64+avx2"))]
fn narrow<const SIZE: usize, F: Fn(&[u8; SIZE]) -> [u64; 2]>(
    stored: &[u8],
    split: F,
    loss: Loss,
    out: &mut [f64],
) -> bool {
    // The dropped 11 bits are either carried into the last one that is kept, or only noted there.
    let [carries, notes, refuses] =
        [Loss::RoundedToNearest, Loss::RoundedToOdd, Loss::Refused].map(|which| u64::from(loss == which));
    let mut wrong = 0;
    for (element, out) in stored.as_chunks().0.iter().zip(out) {
        let [top, mantissa] = split(element);
        let (sign, exponent, kept, dropped) = (top >> 15 << 63, top & 0x7FFF, mantissa >> 11, mantissa & 0x7FF);
        let (carry, is_inexact) = ((dropped + 0x3FF + (kept & 1)) >> 11, (dropped + 0x7FF) >> 11);
        // The leading one, and a carry out of the rounding, add themselves to the exponent field.
        let field = exponent.wrapping_sub(16383 - 1022);
        let normal = sign | (field << 52).wrapping_add((kept + (carry & carries)) | (is_inexact & notes));
        let not_finite = if mantissa << 1 == 0 { sign | f64::INFINITY.to_bits() } else { 0x7FF8 << 48 };
        let (is_normal, is_zero) = ((field < 2045) & (mantissa >> 63 == 1), exponent | mantissa == 0);
        *out = f64::from_bits(match () {
            () if exponent == 0x7FFF => not_finite,
            () if is_zero => sign,
            () => normal,
        });
        wrong |= u64::from(!(is_normal | is_zero | (exponent == 0x7FFF))) | (is_inexact & refuses);
    }
    wrong == 0
}

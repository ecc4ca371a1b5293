//! Decodes a number of any layout without loss, and rounds it once to any other.
//!
//! This slow path handles the layouts that have no kernel, and the tests compare the kernels with it.

use std::fmt;
use std::mem::discriminant;

use super::{ByteOrder, ElementType, FloatLayout, NumberEncoding, NumberLayout};
use crate::error::{Result, ensure};

/// A stored number's value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Exact {
    /// `mantissa * 2^exponent`, negated if `negative`.
    Finite {
        negative: bool,
        mantissa: u128,
        exponent: i64,
    },
    Infinite {
        negative: bool,
    },
    NotANumber,
}

impl Exact {
    /// Refuses layouts whose parts exceed 128-bit arithmetic.
    pub(crate) fn check_decodable(number: &NumberLayout) -> Result<()> {
        let fits = match number.encoding {
            NumberEncoding::Float(float) => float.mantissa_bits < 128 && float.exponent_bits <= 32,
            _ => number.precision <= 128,
        };
        ensure!(fits, Unsupported, "numbers with {} bits of precision are not supported", number.precision);
        Ok(())
    }

    pub(crate) fn of_integer(value: i128) -> Self {
        Self::Finite { negative: value < 0, mantissa: value.unsigned_abs(), exponent: 0 }
    }

    pub(crate) fn of_f64(value: f64) -> Self {
        let (negative, bits) = (value.is_sign_negative(), value.abs().to_bits());
        let (biased, fraction) = ((bits >> 52) as i64, u128::from(bits & ((1 << 52) - 1)));
        match biased {
            0x7FF if fraction == 0 => Self::Infinite { negative },
            0x7FF => Self::NotANumber,
            0 => Self::Finite { negative, mantissa: fraction, exponent: -1074 },
            _ => Self::Finite { negative, mantissa: fraction | 1 << 52, exponent: biased - 1075 },
        }
    }

    /// `number` must have passed [`Exact::check_decodable`].
    pub(crate) fn decode(number: &NumberLayout, element: &[u8]) -> Self {
        if let NumberEncoding::Float(float) = number.encoding {
            return Self::decode_float(number, float, element);
        }
        let bits = number.bits(element, number.offset.into(), number.precision.into());
        let unused = 128 - number.precision;
        let signed = ((bits << unused) as i128) >> unused;
        let negative = number.encoding == NumberEncoding::Signed && signed < 0;
        Self::Finite { negative, mantissa: if negative { signed.unsigned_abs() } else { bits }, exponent: 0 }
    }

    fn decode_float(number: &NumberLayout, float: FloatLayout, element: &[u8]) -> Self {
        let negative = number.bits(element, float.sign_at.into(), 1) == 1;
        let biased = number.bits(element, float.exponent_at.into(), float.exponent_bits.into()) as i64;
        let stored = number.bits(element, float.mantissa_at.into(), float.mantissa_bits.into());
        let fraction_bits = float.mantissa_bits - u8::from(!float.implied_one);
        let all_ones = (1 << fraction_bits) - 1;
        if biased == (1 << float.exponent_bits) - 1 {
            // The Open Compute Project's 8-bit E4M3 and its 6- and 4-bit floats, like a VAX's, have no infinity.
            if float == FloatLayout::ieee(4, 3) {
                if stored == all_ones {
                    return Self::NotANumber;
                }
            } else if number.order != ByteOrder::Vax
                && ![(2, 3), (3, 2), (2, 1)].iter().any(|&(e, m)| float == FloatLayout::ieee(e, m))
            {
                return if stored & all_ones == 0 { Self::Infinite { negative } } else { Self::NotANumber };
            }
        }
        let leading = u128::from(float.implied_one && biased != 0) << fraction_bits;
        let exponent = biased.max(1) - i64::from(float.exponent_bias) - i64::from(fraction_bits);
        Self::Finite { negative, mantissa: stored | leading, exponent }
    }

    /// The value, if it is a whole number within `i128`.
    pub(crate) fn to_integer(self) -> Option<i128> {
        let Self::Finite { negative, mantissa, exponent } = self else { return None };
        let magnitude = match exponent {
            _ if mantissa == 0 => 0,
            0.. if exponent <= i64::from(mantissa.leading_zeros()) => mantissa << exponent,
            ..0 if -exponent <= i64::from(mantissa.trailing_zeros()) => mantissa >> -exponent,
            _ => return None,
        };
        if negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
    }

    /// The nearest `f64`, or `None` for a finite value beyond its range.
    pub(crate) fn to_f64(self) -> Option<f64> {
        self.round(FloatLayout::DOUBLE).map(f64::from_bits)
    }

    /// The bits of the nearest IEEE float, ties to even.
    pub(crate) fn round(self, target: FloatLayout) -> Option<u64> {
        let fraction_bits = i64::from(target.mantissa_bits);
        let infinity = ((1u64 << target.exponent_bits) - 1) << fraction_bits;
        let sign = |negative: bool| u64::from(negative) << target.sign_at;
        let (negative, mantissa, exponent) = match self {
            Self::NotANumber => return Some(infinity | 1 << (fraction_bits - 1)),
            Self::Infinite { negative } => return Some(sign(negative) | infinity),
            Self::Finite { negative, mantissa: 0, .. } => return Some(sign(negative)),
            Self::Finite { negative, mantissa, exponent } => (negative, mantissa, exponent),
        };
        let bias = i64::from(target.exponent_bias);
        let top = (exponent + i64::from(mantissa.ilog2())).max(1 - bias);
        if top > bias {
            return None;
        }
        let rounded = without_low_bits(mantissa, top - fraction_bits - exponent);
        // The leading one, and a carry out of the rounding, add themselves to the exponent field.
        let bits = (((top + bias - 1) as u64) << fraction_bits) + rounded as u64;
        (bits < infinity).then_some(sign(negative) | bits)
    }

    /// The inverse of [`Exact::decode`]. A float is rounded to nearest; `None` is a value that does not fit.
    pub(crate) fn encode(self, number: &NumberLayout, element: &mut [u8]) -> Option<()> {
        element[..number.size].fill(0);
        if let NumberEncoding::Float(float) = number.encoding {
            return self.encode_float(number, float, element);
        }
        let (value, precision) = (self.to_integer()?, number.precision);
        let fits = match number.encoding {
            NumberEncoding::Signed => matches!(value >> (precision - 1), -1 | 0),
            _ => value >= 0 && value >> precision.min(127) == 0,
        };
        fits.then(|| number.set_bits(element, number.offset.into(), precision.into(), value as u128))
    }

    fn encode_float(self, number: &NumberLayout, float: FloatLayout, element: &mut [u8]) -> Option<()> {
        let fraction_bits = float.mantissa_bits - u8::from(!float.implied_one);
        let (one, highest, bias) = (1u128 << fraction_bits, (1 << float.exponent_bits) - 1, float.exponent_bias.into());
        let (negative, biased, mantissa): (_, i64, _) = match self {
            Self::NotANumber if float == FloatLayout::ieee(4, 3) => (false, highest, one - 1),
            Self::NotANumber => (false, highest, one | one >> 1),
            Self::Infinite { negative } => (negative, highest, one),
            Self::Finite { negative, mantissa: 0, .. } => (negative, 0, 0),
            Self::Finite { negative, mantissa, exponent } => {
                let biased = (exponent + i64::from(mantissa.ilog2())).saturating_add(bias).max(1);
                let rounded = without_low_bits(mantissa, biased - bias - i64::from(fraction_bits) - exponent);
                match rounded >> fraction_bits {
                    0 => (negative, 0, rounded),
                    1 => (negative, biased, rounded),
                    _ => (negative, biased + 1, rounded >> 1),
                }
            }
        };
        number.set_bits(element, float.sign_at.into(), 1, negative.into());
        number.set_bits(element, float.exponent_at.into(), float.exponent_bits.into(), biased as u128);
        number.set_bits(element, float.mantissa_at.into(), float.mantissa_bits.into(), mantissa);
        // Only the decoder knows what the highest exponent means in this layout.
        let is_same_kind = || discriminant(&Self::decode_float(number, float, element)) == discriminant(&self);
        (biased < highest || biased == highest && is_same_kind()).then_some(())
    }

    /// Writes the value as `kind`, or gives `None` if it does not fit.
    pub(crate) fn store(self, kind: ElementType, out: &mut [u8]) -> Option<()> {
        macro_rules! integer {
            ($type:ty) => {
                out.copy_from_slice(&<$type>::try_from(self.to_integer()?).ok()?.to_ne_bytes())
            };
        }
        match kind {
            ElementType::Bool => out[0] = self.to_integer().filter(|value| (0..=1).contains(value))? as u8,
            ElementType::Int8 => integer!(i8),
            ElementType::Int16 => integer!(i16),
            ElementType::Int32 => integer!(i32),
            ElementType::Int64 => integer!(i64),
            ElementType::UInt8 => integer!(u8),
            ElementType::UInt16 => integer!(u16),
            ElementType::UInt32 => integer!(u32),
            ElementType::UInt64 => integer!(u64),
            ElementType::Float32 => out.copy_from_slice(&(self.round(FloatLayout::SINGLE)? as u32).to_ne_bytes()),
            ElementType::Float64 => out.copy_from_slice(&self.round(FloatLayout::DOUBLE)?.to_ne_bytes()),
        }
        Some(())
    }
}

/// `mantissa / 2^dropped`, rounded to nearest with ties to even.
fn without_low_bits(mantissa: u128, dropped: i64) -> u128 {
    match dropped {
        ..=0 => mantissa << -dropped,
        1..=128 => {
            let (kept, half) = (mantissa >> (dropped - 1) >> 1, 1u128 << (dropped - 1));
            let rest = mantissa & (half | (half - 1));
            kept + u128::from(rest > half || (rest == half && kept & 1 == 1))
        }
        _ => 0,
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.to_integer(), self.to_f64(), *self) {
            (Some(integer), _, _) if integer.unsigned_abs() <= 1 << 64 => write!(f, "{integer}"),
            (_, Some(float), _) => write!(f, "{float:?}"),
            (_, None, Self::Finite { negative, mantissa, exponent }) => {
                write!(f, "{}{mantissa} * 2^{exponent}", if negative { "-" } else { "" })
            }
            _ => Ok(()),
        }
    }
}

#[test]
fn encoding_is_the_inverse_of_decoding() {
    let explicit_one = FloatLayout { implied_one: false, ..FloatLayout::HALF };
    let floats =
        [FloatLayout::HALF, FloatLayout::BFLOAT16, FloatLayout::ieee(4, 3), FloatLayout::ieee(2, 1), explicit_one];
    let encodings =
        floats.map(NumberEncoding::Float).into_iter().chain([NumberEncoding::Signed, NumberEncoding::Unsigned]);
    for (encoding, order) in encodings.zip([ByteOrder::Little, ByteOrder::Big, ByteOrder::Vax].into_iter().cycle()) {
        let number = NumberLayout { size: 2, order, offset: 3, precision: 11, encoding };
        for bits in (0..=u16::MAX).step_by(3) {
            let (value, mut element) = (Exact::decode(&number, &bits.to_le_bytes()), [0xFF; 2]);
            value.encode(&number, &mut element).unwrap();
            assert_eq!(Exact::decode(&number, &element).round(FloatLayout::DOUBLE), value.round(FloatLayout::DOUBLE));
        }
        assert!(Exact::of_f64(1e39).encode(&number, &mut [0; 2]).is_none());
    }
}

#[test]
fn encoding_rounds_as_the_processor_does() {
    for step in 0..40_000u64 {
        let (value, mut element) = (f64::from_bits(0x3680_0000_0000_0000 + step * 0x75F3_1000_0000), [0; 4]);
        let encoded = Exact::of_f64(value).encode(&ElementType::Float32.number(), &mut element);
        assert_eq!(encoded.map(|()| f32::from_ne_bytes(element)), Some(value as f32).filter(|near| near.is_finite()));
    }
}

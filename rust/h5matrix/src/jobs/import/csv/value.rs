//! Turns the text of a number into each element type.

use super::spelling::Meaning;
use crate::element::Element;
use crate::jobs::import::digits::whole_number;

/// How a value differs from its text, beyond the rounding that any decimal fraction needs.
pub(super) enum Fit<T> {
    Good(T),
    /// An integer that a float does not hold.
    Rounded(T),
    None,
}

pub(super) trait Value: Element {
    const MISSING: Option<Self>;

    /// The number with which `text` starts and its length, if it is of the usual kind that needs no second look.
    fn plain(text: &[u8], delimiter: u8) -> Option<(Self, usize)>;

    /// Converts a number as Rust spells it.
    fn of(text: &str) -> Fit<Self>;

    fn of_meaning(meaning: &Meaning<'_>) -> Fit<Self> {
        match meaning {
            Meaning::Missing => Self::MISSING.map_or(Fit::None, Fit::Good),
            Meaning::Boolean(true) => Self::of("1"),
            Meaning::Boolean(false) => Self::of("0"),
            Meaning::Number(text, _) => Self::of(text),
            Meaning::Text => Fit::None,
        }
    }
}

/// The integer that `text` spells with digits alone.
pub(super) fn integer_literal(text: &str) -> Option<i128> {
    text.parse().ok()
}

/// Up to 18 digits, which cannot overflow, and their sign.
#[inline]
fn plain_integer(text: &[u8]) -> Option<(i64, usize)> {
    let start = usize::from(*text.first()? == b'-');
    let (mut magnitude, mut end) = (0i64, start);
    while let Some(digit) = text.get(end).filter(|byte| byte.is_ascii_digit() && end < 18) {
        (magnitude, end) = (magnitude * 10 + i64::from(digit - b'0'), end + 1);
    }
    (end > start).then_some((if start == 1 { -magnitude } else { magnitude }, end))
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Value for $type {
            const MISSING: Option<Self> = None;

            #[inline]
            fn plain(text: &[u8], _: u8) -> Option<(Self, usize)> {
                plain_integer(text).and_then(|(value, length)| Some((i128::from(value).try_into().ok()?, length)))
            }

            fn of(text: &str) -> Fit<Self> {
                whole_number(text).and_then(|value| value.try_into().ok()).map_or(Fit::None, Fit::Good)
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! floats {
    ($($type:ty: $bits:ty),*) => {$(
        impl Value for $type {
            const MISSING: Option<Self> = Some(Self::NAN);

            #[inline]
            fn plain(text: &[u8], delimiter: u8) -> Option<(Self, usize)> {
                // Most counts are one digit.
                if let [digit @ b'0'..=b'9', next, ..] = *text && next == delimiter {
                    return Some((Self::from(digit - b'0'), 1));
                }
                // The sign is taken without a branch, which the processor could not predict.
                let sign = usize::from(*text.first()? == b'-');
                let digits = text.get(sign..).filter(|digits| digits.first().is_some_and(u8::is_ascii_digit))?;
                let (magnitude, length) = fast_float2::parse_partial::<Self, _>(digits).ok()?;
                let value = Self::from_bits(magnitude.to_bits() | (sign as $bits) << (<$bits>::BITS - 1));
                (magnitude < (1u64 << Self::MANTISSA_DIGITS) as Self).then_some((value, sign + length))
            }

            fn of(text: &str) -> Fit<Self> {
                let Ok(value) = fast_float2::parse::<Self, _>(text) else { return Fit::None };
                match integer_literal(text) {
                    _ if value.is_infinite() && text.contains(|letter: char| letter.is_ascii_digit()) => Fit::None,
                    Some(integer) if value as i128 != integer => Fit::Rounded(value),
                    _ => Fit::Good(value),
                }
            }
        }
    )*};
}
floats!(f32: u32, f64: u64);

impl Value for bool {
    const MISSING: Option<Self> = None;

    #[inline]
    fn plain(text: &[u8], _: u8) -> Option<(Self, usize)> {
        plain_integer(text).filter(|(value, _)| matches!(value, 0 | 1)).map(|(value, length)| (value == 1, length))
    }

    fn of(text: &str) -> Fit<Self> {
        whole_number(text).filter(|value| matches!(value, 0 | 1)).map_or(Fit::None, |one| Fit::Good(one == 1))
    }
}

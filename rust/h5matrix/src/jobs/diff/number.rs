//! Compares two numbers of any layouts without rounding either.

use std::fmt;

use crate::element::{ElementType, Exact, NumberLayout};
use crate::error::{Result, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    pub(super) fn check(self) -> Result<()> {
        for value in [self.absolute, self.relative] {
            ensure!(value.is_finite() && value >= 0.0, InvalidArgument, "a tolerance cannot be {value}");
        }
        Ok(())
    }

    /// Whether a number may be `gap` away from `b`. A gap too small for a double is still not exact.
    #[inline]
    pub(super) fn allows(self, gap: f64, b: f64) -> bool {
        let most = self.absolute + self.relative * b.abs();
        gap <= most && gap.is_finite() && most > 0.0
    }
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
    /// Of a layout that no Rust type has, such as a long double.
    Other(Exact),
}

/// Reads the numbers of one layout.
#[derive(Clone, Copy)]
pub(super) struct NumberReader {
    pub layout: NumberLayout,
    kind: Option<ElementType>,
}

impl NumberReader {
    pub(super) fn new(layout: NumberLayout) -> Result<Self> {
        Exact::check_decodable(&layout).map(|()| Self { layout, kind: layout.element_type() })
    }

    /// Whether a conversion to doubles keeps every value.
    pub(super) fn fits_double(&self) -> bool {
        self.kind.is_some_and(|kind| kind.size() < 8 || kind == ElementType::Float64)
            || self.layout.narrow_float().is_some()
    }

    #[inline]
    pub(super) fn read(&self, element: &[u8]) -> Number {
        macro_rules! native {
            ($type:ty) => {{
                let mut bytes: [u8; size_of::<$type>()] = std::array::from_fn(|index| element[index]);
                if self.layout.is_swapped() {
                    bytes.reverse();
                }
                <$type>::from_ne_bytes(bytes)
            }};
        }
        match self.kind {
            Some(ElementType::Float64) => Number::Double(native!(f64)),
            Some(ElementType::Float32) => Number::Single(native!(f32)),
            Some(ElementType::Int64) => Number::Integer(native!(i64).into()),
            Some(ElementType::UInt64) => Number::Integer(native!(u64).into()),
            Some(ElementType::Int32) => Number::Integer(native!(i32).into()),
            Some(ElementType::UInt32) => Number::Integer(native!(u32).into()),
            Some(ElementType::Int16) => Number::Integer(native!(i16).into()),
            Some(ElementType::UInt16) => Number::Integer(native!(u16).into()),
            Some(ElementType::Int8) => Number::Integer(native!(i8).into()),
            Some(ElementType::UInt8 | ElementType::Bool) => Number::Integer(element[0].into()),
            None => Number::Other(Exact::decode(&self.layout, element)),
        }
    }
}

impl Number {
    fn exact(self) -> Exact {
        match self {
            Self::Integer(value) => Exact::of_integer(value),
            Self::Single(value) => Exact::of_f64(value.into()),
            Self::Double(value) => Exact::of_f64(value),
            Self::Other(exact) => exact,
        }
    }

    /// The double that has exactly this value, where that is quickly known.
    #[inline]
    fn as_double(self) -> Option<f64> {
        match self {
            Self::Integer(value) => i32::try_from(value).ok().map(f64::from),
            Self::Single(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            Self::Other(_) => None,
        }
    }

    /// The distance to `b`, unless the two count as equal. It is NaN if one of them is.
    #[inline]
    pub(super) fn gap(self, b: Self, tolerance: Tolerance) -> Option<f64> {
        let (gap, b) = match (self, b, self.as_double().zip(b.as_double())) {
            (Self::Integer(a), Self::Integer(b), _) => ((a != b).then(|| a.abs_diff(b) as f64)?, b as f64),
            (.., Some((a, b))) => return gap_of_doubles(a, b, tolerance),
            _ => (exact_gap(self.exact(), b.exact())?, b.exact().to_f64().unwrap_or(f64::MAX)),
        };
        (!tolerance.allows(gap, b)).then_some(gap)
    }

    /// Both as text. They get more digits if the usual ones would be the same.
    pub(super) fn show(numbers: [Self; 2]) -> [String; 2] {
        let in_full = |number: Self| match number.exact() {
            Exact::Finite { negative, mantissa: mantissa @ 1.., exponent } if matches!(number, Self::Other(_)) => {
                let (sign, zeros) = (if negative { "-" } else { "" }, mantissa.trailing_zeros());
                format!("{sign}{} * 2^{}", mantissa >> zeros, exponent + i64::from(zeros))
            }
            exact => exact.to_string(),
        };
        let texts = numbers.map(|number| number.to_string());
        if texts[0] == texts[1] { numbers.map(in_full) } else { texts }
    }
}

/// As [`Number::gap`].
#[inline]
pub(super) fn gap_of_doubles(a: f64, b: f64, tolerance: Tolerance) -> Option<f64> {
    let gap = (a - b).abs();
    (!(a == b || tolerance.allows(gap, b) || a.is_nan() && b.is_nan())).then_some(gap)
}

/// `None` if the two are the same number, or both NaN.
fn exact_gap(a: Exact, b: Exact) -> Option<f64> {
    // With the leading one in the highest bit, each number has one form, and the forms sort by magnitude.
    let normal = |mantissa: u128, exponent: i64| match mantissa.leading_zeros() {
        128 => (i64::MIN, 0),
        zeros => (exponent - i64::from(zeros), mantissa << zeros),
    };
    match (a, b) {
        (Exact::NotANumber, Exact::NotANumber) => None,
        (Exact::NotANumber, _) | (_, Exact::NotANumber) => Some(f64::NAN),
        (Exact::Infinite { negative: a }, Exact::Infinite { negative: b }) if a == b => None,
        (Exact::Infinite { .. }, _) | (_, Exact::Infinite { .. }) => Some(f64::INFINITY),
        (
            Exact::Finite { negative, mantissa, exponent },
            Exact::Finite { negative: b_is_negative, mantissa: b_mantissa, exponent: b_exponent },
        ) => {
            let (a, b) = (normal(mantissa, exponent), normal(b_mantissa, b_exponent));
            if a == b && (negative == b_is_negative || mantissa == 0) {
                return None;
            }
            let ((exponent, large), (small_exponent, small)) = (a.max(b), a.min(b));
            let shift = exponent.abs_diff(small_exponent);
            let small = if shift < 128 { small >> shift } else { 0 };
            let (mantissa, exponent) = match negative == b_is_negative {
                true => (large - small, exponent),
                false => (large / 2 + small / 2, exponent + 1),
            };
            Some(Exact::Finite { negative: false, mantissa, exponent }.to_f64().unwrap_or(f64::INFINITY))
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Other(exact) => write!(f, "{exact}"),
        }
    }
}

#[test]
fn the_exact_gap_agrees_with_the_processor() {
    let values = [0.0, -0.0, 1.0, -1.0, 1.5, 0.1, 3e300, -f64::MAX, f64::MAX, 5e-324, f64::INFINITY, f64::NAN];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        let (exact, plain) =
            (exact_gap(Exact::of_f64(a), Exact::of_f64(b)), gap_of_doubles(a, b, Tolerance::default()));
        assert_eq!(format!("{exact:?}"), format!("{plain:?}"), "{a} and {b}");
    }
}

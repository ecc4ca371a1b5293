//! Notices when an integer is read as a double that cannot hold it.

use std::sync::{Arc, OnceLock};

use super::{ElementType, Exact, NumberEncoding, NumberLayout};
use crate::error::{Result, bail};

/// What a read does about an integer that it has to round to a double.
#[derive(Clone, Default)]
pub(crate) enum Rounding {
    /// Nothing, since the caller asked for doubles.
    #[default]
    Allowed,
    Noted(RoundingWatch),
    Refused,
}

/// Keeps one of the integers that the reads of a matrix have rounded.
#[derive(Clone, Default)]
pub struct RoundingWatch(Arc<OnceLock<Exact>>);

impl RoundingWatch {
    /// One of the rounded integers as text, if there was any.
    pub fn example(&self) -> Option<String> {
        self.0.get().map(Exact::to_string)
    }
}

impl Rounding {
    /// Whether a conversion between these types can round an integer to a double.
    pub(crate) fn is_possible(from: NumberLayout, to: ElementType) -> bool {
        to == ElementType::Float64 && !from.is_float() && u32::from(from.precision) > f64::MANTISSA_DIGITS
    }

    /// Looks at stored integers that become doubles.
    pub(super) fn check_all(&self, number: NumberLayout, integers: &[u8]) -> Result<()> {
        match self {
            Self::Allowed => return Ok(()),
            Self::Noted(watch) if watch.0.get().is_some() => return Ok(()),
            _ => {}
        }
        let decode = |element| Exact::decode(&number, element);
        let rounded = if number.element_type().is_some() {
            let magnitude = |element: [u8; 8]| {
                let bits = u64::from_ne_bytes(element);
                let bits = if number.is_swapped() { bits.swap_bytes() } else { bits };
                if number.encoding == NumberEncoding::Signed { bits.cast_signed().unsigned_abs() } else { bits }
            };
            let mut elements = integers.as_chunks().0.iter();
            elements.find(|&&element| !fits_double(magnitude(element).into())).map(|element| decode(element))
        } else {
            integers.chunks_exact(number.size).map(decode).find(is_rounded)
        };
        rounded.map_or(Ok(()), |integer| self.check(integer))
    }

    /// Looks at one integer that becomes a double.
    pub(crate) fn check(&self, integer: Exact) -> Result<()> {
        match self {
            Self::Noted(watch) if is_rounded(&integer) => {
                watch.0.get_or_init(|| integer);
            }
            Self::Refused if is_rounded(&integer) => {
                bail!(Conversion, "the value {integer} does not fit float64 exactly")
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_rounded(integer: &Exact) -> bool {
    matches!(integer, &Exact::Finite { mantissa, .. } if !fits_double(mantissa))
}

fn fits_double(magnitude: u128) -> bool {
    magnitude >> f64::MANTISSA_DIGITS == 0 || magnitude >> magnitude.trailing_zeros() >> f64::MANTISSA_DIGITS == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::element::ByteOrder;

    #[test]
    fn only_integers_that_a_double_changes_are_refused() {
        for (shift, nudge, sign) in (0..=64).flat_map(|s| (-2..=2).flat_map(move |n| [(s, n, 1), (s, n, -1)])) {
            let value: i128 = sign * ((1 << shift) + nudge);
            let wide = NumberLayout { size: 16, precision: 128, ..ElementType::Int64.number() };
            let layouts = [
                i64::try_from(value).is_ok().then_some(ElementType::Int64.number()),
                u64::try_from(value).is_ok().then_some(ElementType::UInt64.number()),
                Some(wide),
            ];
            for number in layouts.into_iter().flatten() {
                let little = value.to_le_bytes()[..number.size].to_vec();
                let big = Vec::from_iter(little.iter().rev().copied());
                for (order, bytes) in [(ByteOrder::Little, little), (ByteOrder::Big, big)] {
                    let passes = Rounding::Refused.check_all(NumberLayout { order, ..number }, &bytes).is_ok();
                    assert_eq!(passes, value as f64 as i128 == value, "{value} in {number:?}, {order:?}");
                }
            }
        }
    }
}

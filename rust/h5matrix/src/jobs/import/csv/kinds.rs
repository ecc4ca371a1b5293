//! Chooses a type for values that are only text so far.

use super::spelling::Meaning;
use super::value::{Fit, Value, integer_literal};
use crate::element::ElementType;

/// The kinds of value that some cells have, from which their type follows.
#[derive(Clone, Copy, Default)]
pub(super) struct Kinds(u8);

impl Kinds {
    const MISSING: u8 = 1;
    const BOOLEAN: u8 = 2;
    const INTEGER: u8 = 4;
    const NEGATIVE: u8 = 8;
    const BEYOND_DOUBLES: u8 = 16;
    const BEYOND_INT64: u8 = 32;
    const FLOAT: u8 = 64;
    pub(super) const TEXT: Self = Self(128);

    pub(super) fn of(meaning: &Meaning<'_>) -> Self {
        let (text, nearest) = match meaning {
            Meaning::Missing => return Self(Self::MISSING),
            Meaning::Boolean(_) => return Self(Self::BOOLEAN),
            Meaning::Text => return Self::TEXT,
            Meaning::Number(text, nearest) => (text, *nearest),
        };
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        match integer_literal(text) {
            None if nearest.is_infinite() && matches!(f64::of(text), Fit::None) => Self::TEXT,
            None => Self(Self::FLOAT),
            Some(integer) => Self(
                flag(integer < 0, Self::NEGATIVE)
                    | flag(nearest as i128 != integer, Self::BEYOND_DOUBLES)
                    | flag(integer > i64::MAX.into(), Self::BEYOND_INT64)
                    | if (i64::MIN.into()..=u64::MAX.into()).contains(&integer) { Self::INTEGER } else { Self::FLOAT },
            ),
        }
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn has(self, flags: u8) -> bool {
        self.0 & flags != 0
    }

    pub(super) fn has_missing(self) -> bool {
        self.has(Self::MISSING)
    }

    pub(super) fn is_empty(self) -> bool {
        !self.has(!Self::MISSING)
    }

    /// The type in which these values are added to floats, unless they are text.
    pub(super) fn float_type(self) -> Option<ElementType> {
        (!self.has(Self::TEXT.0)).then_some(ElementType::Float64)
    }

    /// The narrowest of bool, int64, uint64 and float64 that holds each value exactly. Only the last holds missing
    /// values, unless they can be `masked`.
    pub(super) fn exact_type(self, masked: bool) -> Option<ElementType> {
        let needs_nan = self.has_missing() && !masked;
        if self.has(Self::TEXT.0) || (self.has(Self::BOOLEAN) && (needs_nan || self.has(Self::INTEGER | Self::FLOAT))) {
            None
        } else if self.has(Self::BOOLEAN) {
            Some(ElementType::Bool)
        } else if needs_nan
            || self.has(Self::FLOAT)
            || !self.has(Self::INTEGER)
            || (self.has(Self::NEGATIVE) && self.has(Self::BEYOND_INT64))
        {
            (!self.has(Self::BEYOND_DOUBLES)).then_some(ElementType::Float64)
        } else {
            Some(if self.has(Self::BEYOND_INT64) { ElementType::UInt64 } else { ElementType::Int64 })
        }
    }

    /// The type of a matrix that starts with these values. Integers may be followed by fractions, so they are doubles
    /// unless that would round them.
    pub(super) fn matrix_type(self) -> ElementType {
        let kind = self.exact_type(false).filter(|&kind| kind == ElementType::Bool || self.has(Self::BEYOND_DOUBLES));
        kind.unwrap_or(ElementType::Float64)
    }
}

//! The element types that memory can hold.

use std::fmt;

use super::{ByteOrder, FloatLayout, NumberEncoding, NumberLayout};

/// Names an [`Element`] type at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the primitive type that its name spells")]
pub enum ElementType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float32,
    Float64,
}

/// Evaluates an expression with `$T` standing for the Rust type of an [`ElementType`].
macro_rules! with_element {
    ($kind:expr, $T:ident => $body:expr) => {
        with_element!(@arms $kind, $T, $body, Bool bool, Int8 i8, Int16 i16, Int32 i32, Int64 i64,
            UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64, Float32 f32, Float64 f64)
    };
    (@arms $kind:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $kind {
            $($crate::element::ElementType::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;

impl ElementType {
    /// Every kind but `Bool`, which files know only as an enum.
    pub(crate) const NUMBERS: [Self; 10] = [
        Self::Float64,
        Self::Float32,
        Self::Int32,
        Self::Int64,
        Self::Int8,
        Self::Int16,
        Self::UInt8,
        Self::UInt16,
        Self::UInt32,
        Self::UInt64,
    ];

    /// The size of one element in bytes.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// The type of NumPy's sum or product of the two. It holds all their values, unless it is `Float64` and one of them
    /// is an integer of 64 bits.
    pub(crate) fn promoted(self, other: Self) -> Self {
        use ElementType::{Bool, Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64};
        use NumberEncoding::{Float, Signed, Unsigned};
        let holds = |wide: Self, narrow: Self| match (wide.number().encoding, narrow.number().encoding) {
            _ if wide == Bool || narrow == Bool => narrow == Bool,
            (Float(_), Float(_)) | (Signed, Signed) | (Unsigned, Unsigned) => wide.size() >= narrow.size(),
            (Float(_), _) | (Signed, Unsigned) => wide.size() > narrow.size(),
            _ => false,
        };
        let mut kinds = [Bool, UInt8, Int8, UInt16, Int16, UInt32, Int32, UInt64, Int64, Float32].into_iter();
        kinds.find(|&kind| holds(kind, self) && holds(kind, other)).unwrap_or(Float64)
    }

    /// The narrowest type that has NaN too.
    pub(crate) fn with_nan(self) -> Self {
        self.promoted(Self::Float32)
    }

    /// How this machine holds the type, in the terms of a file.
    pub(crate) fn number(self) -> NumberLayout {
        let encoding = match self {
            Self::Bool | Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => NumberEncoding::Signed,
            Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64 => NumberEncoding::Unsigned,
            Self::Float32 => NumberEncoding::Float(FloatLayout::SINGLE),
            Self::Float64 => NumberEncoding::Float(FloatLayout::DOUBLE),
        };
        NumberLayout {
            size: self.size(),
            order: ByteOrder::NATIVE,
            offset: 0,
            precision: 8 * self.size() as u16,
            encoding,
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::Int8 => "int8",
            Self::Int16 => "int16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::UInt8 => "uint8",
            Self::UInt16 => "uint16",
            Self::UInt32 => "uint32",
            Self::UInt64 => "uint64",
            Self::Float32 => "float32",
            Self::Float64 => "float64",
        })
    }
}

mod sealed {
    pub trait Sealed: bytemuck::Zeroable + bytemuck::NoUninit + bytemuck::CheckedBitPattern {
        /// The sum, unless it overflows. Callers' generic code sees the name, so it must not clash with theirs.
        fn h5matrix_sum(self, other: Self) -> Option<Self>;
    }
}

/// A type that arrays are read into and written from: the primitive integers, `f32`, `f64` and `bool`.
///
/// Any stored number can be read as any of these. A float target rounds to nearest, as it must for integers
/// beyond 2<sup>53</sup>, and a finite value too large for it is an error. An integer target refuses fractions,
/// NaN and values outside its range; `bool` takes 0 and 1. `T::default()` is zero. The trait is sealed, and the
/// supertraits of its seal are not part of the API.
pub trait Element: sealed::Sealed + Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static {
    /// The name of this type at run time.
    const TYPE: ElementType;
}

macro_rules! elements {
    ($($variant:ident $type:ty),* => $sum:expr) => {$(
        impl sealed::Sealed for $type {
            fn h5matrix_sum(self, other: Self) -> Option<Self> {
                let sum: fn(Self, Self) -> Option<Self> = $sum;
                sum(self, other)
            }
        }

        impl Element for $type {
            const TYPE: ElementType = ElementType::$variant;
        }
    )*};
}
elements!(Bool bool => |a, b| (!(a && b)).then_some(a || b));
elements!(Int8 i8, Int16 i16, Int32 i32, Int64 i64 => Self::checked_add);
elements!(UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64 => Self::checked_add);
elements!(Float32 f32, Float64 f64 => |a, b| {
    Some(a + b).filter(|sum| sum.is_finite() || !a.is_finite() || !b.is_finite())
});

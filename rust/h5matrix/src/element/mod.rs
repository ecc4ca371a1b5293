//! Numeric types in files and in memory, the conversion between them, and vector kernels.

mod conversion;
mod exact;
mod kernels;
mod kind;
mod number;
mod rounding;
mod transform;

pub(crate) use conversion::Conversion;
pub(crate) use exact::Exact;
pub(crate) use kernels::{count_non_zeros, swap_bytes};
pub(crate) use kind::with_element;
pub use kind::{Element, ElementType};
pub use number::{ByteOrder, FloatLayout, NumberEncoding, NumberLayout};
pub(crate) use rounding::Rounding;
pub use rounding::RoundingWatch;
pub(crate) use transform::{Field, Identity, Transform};

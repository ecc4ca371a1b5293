//! Numbers as files store them and as memory holds them, and the conversion between the two.
//!
//! A [`NumberLayout`] describes a stored number, and an [`ElementType`] one in memory. A [`Conversion`] goes from the
//! first to the second. It uses a *kernel*, a loop that the compiler vectorises, for the common types, and [`Exact`]
//! for all others.

mod conversion;
mod exact;
mod kernels;
mod kind;
mod long_double;
mod number;
mod rounding;
mod storing;
mod transform;

pub(crate) use conversion::Conversion;
pub(crate) use exact::Exact;
pub(crate) use kernels::{count_non_zeros, swap_bytes};
pub(crate) use kind::with_element;
pub use kind::{Element, ElementType};
pub(crate) use long_double::{QUADRUPLE, X86};
pub use number::{ByteOrder, FloatLayout, NumberEncoding, NumberLayout};
pub(crate) use rounding::Rounding;
pub use rounding::RoundingWatch;
pub(crate) use storing::StoredNumber;
pub(crate) use transform::{Field, Identity, Transform};

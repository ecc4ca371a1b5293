//! Loops over primitive numbers that the compiler vectorises, in versions that are chosen at run time.

use bytemuck::Pod;
use multiversion::multiversion;

use super::ElementType;

/// Converts native-endian elements and tells whether every one fitted.
pub(super) type Kernel = fn(&[u8], &mut [u8]) -> bool;

/// A `bool` in a buffer that may still hold anything.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Flag(u8);

// SAFETY: a transparent wrapper of `u8`, for which every bit pattern is valid.
unsafe impl bytemuck::Zeroable for Flag {}
// SAFETY: as above, and it has no padding.
unsafe impl Pod for Flag {}

trait Cast<T>: Pod {
    /// The converted value, and whether it is acceptable.
    fn cast(self) -> (T, bool);
}

macro_rules! casts {
    ([$($from:ty),*] => $targets:tt, |$value:ident: $S:ident -> $T:ident| $body:expr) => {
        $(casts!(@from $from => $targets, $value, $S, $T, $body);)*
    };
    (@from $from:ty => [$($to:ty),*], $value:ident, $S:ident, $T:ident, $body:expr) => {$(
        impl Cast<$to> for $from {
            #[inline(always)]
            #[allow(clippy::all, irrefutable_let_patterns, reason = "one body serves every pair of types")]
            fn cast(self) -> ($to, bool) {
                #[allow(dead_code)]
                type $S = $from;
                #[allow(dead_code)]
                type $T = $to;
                let $value = self;
                $body
            }
        }
    )*};
}

casts!([i8, i16, i32, i64, u8, u16, u32, u64] => [i8, i16, i32, i64, u8, u16, u32, u64],
    |value: S -> T| (value as T, T::try_from(value).is_ok()));
casts!([i8, i16, i32, i64, u8, u16, u32, u64] => [f32, f64], |value: S -> T| (value as T, true));
casts!([f32, f64] => [f32, f64],
    |value: S -> T| (value as T, size_of::<T>() >= size_of::<S>() || (value as T).is_finite() == value.is_finite()));
// As a float, the largest integer may round up to a power of two that does not fit. The second test refuses that value.
casts!([f32, f64] => [i8, i16, i32, i64, u8, u16, u32, u64],
    |value: S -> T| (value as T, (value as T as S == value) & (value < (T::MAX as u128 + 1) as S)));
casts!([i8, i16, i32, i64, u8, u16, u32, u64, f32, f64] => [Flag],
    |value: S -> T| (Flag(u8::from(value == 1 as S)), (value == 0 as S) | (value == 1 as S)));

#[multiversion(targets("x86_64+avx2"))]
fn cast_all<S: Cast<T>, T: Pod>(stored: &[u8], out: &mut [u8]) -> bool {
    let mut all_fit = true;
    for (from, to) in stored.chunks_exact(size_of::<S>()).zip(out.chunks_exact_mut(size_of::<T>())) {
        let (value, fits) = bytemuck::pod_read_unaligned::<S>(from).cast();
        to.copy_from_slice(bytemuck::bytes_of(&value));
        all_fit &= fits;
    }
    all_fit
}

pub(super) fn kernel(from: ElementType, to: ElementType) -> Kernel {
    macro_rules! from {
        ($S:ty) => {
            match to {
                ElementType::Bool => cast_all::<$S, Flag>,
                ElementType::Int8 => cast_all::<$S, i8>,
                ElementType::Int16 => cast_all::<$S, i16>,
                ElementType::Int32 => cast_all::<$S, i32>,
                ElementType::Int64 => cast_all::<$S, i64>,
                ElementType::UInt8 => cast_all::<$S, u8>,
                ElementType::UInt16 => cast_all::<$S, u16>,
                ElementType::UInt32 => cast_all::<$S, u32>,
                ElementType::UInt64 => cast_all::<$S, u64>,
                ElementType::Float32 => cast_all::<$S, f32>,
                ElementType::Float64 => cast_all::<$S, f64>,
            }
        };
    }
    match from {
        ElementType::Int8 => from!(i8),
        ElementType::Int16 => from!(i16),
        ElementType::Int32 => from!(i32),
        ElementType::Int64 => from!(i64),
        ElementType::Bool | ElementType::UInt8 => from!(u8),
        ElementType::UInt16 => from!(u16),
        ElementType::UInt32 => from!(u32),
        ElementType::UInt64 => from!(u64),
        ElementType::Float32 => from!(f32),
        ElementType::Float64 => from!(f64),
    }
}

/// A bfloat16 is the upper half of an `f32`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn widen_bfloat16(bits: &[u16], out: &mut [f32]) {
    for (float, &bits) in out.iter_mut().zip(bits) {
        *float = f32::from_bits(u32::from(bits) << 16);
    }
}

/// Reverses the bytes of each element of `size` bytes.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn swap_bytes(size: usize, elements: &mut [u8]) {
    macro_rules! swap {
        ($type:ty) => {
            for element in elements.as_chunks_mut().0 {
                *element = <$type>::from_ne_bytes(*element).swap_bytes().to_ne_bytes();
            }
        };
    }
    match size {
        2 => swap!(u16),
        4 => swap!(u32),
        8 => swap!(u64),
        _ => elements.chunks_exact_mut(size).for_each(<[u8]>::reverse),
    }
}

/// Counts the elements that are not zero. NaN counts, and -0.0 does not.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn count_non_zeros(kind: ElementType, elements: &[u8]) -> u64 {
    // The counter is as wide as an element, so that the loop vectorises well. It is emptied before it can overflow.
    macro_rules! count {
        ($type:ty, $shift:expr, $block:expr) => {{
            let mut total = 0;
            for block in elements.as_chunks().0.chunks($block) {
                let mut count: $type = 0;
                for element in block {
                    count = count.wrapping_add(<$type>::from(<$type>::from_ne_bytes(*element) << $shift != 0));
                }
                total += u64::from(count);
            }
            total
        }};
    }
    match kind {
        ElementType::Bool | ElementType::Int8 | ElementType::UInt8 => count!(u8, 0, 128),
        ElementType::Int16 | ElementType::UInt16 => count!(u16, 0, 1 << 15),
        ElementType::Int32 | ElementType::UInt32 => count!(u32, 0, 1 << 30),
        ElementType::Int64 | ElementType::UInt64 => count!(u64, 0, 1 << 30),
        ElementType::Float32 => count!(u32, 1, 1 << 30),
        ElementType::Float64 => count!(u64, 1, 1 << 30),
    }
}

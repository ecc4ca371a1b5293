//! Converts stored numbers to a Rust type. A value that does not fit is an error, whichever route is taken.

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::kernels::{Kernel, kernel, widen_bfloat16};
use super::long_double::{Loss, Narrow, narrow_for};
use super::transform::STACK_BYTES;
use super::{
    ByteOrder, ElementType, Exact, FloatLayout, NumberEncoding, NumberLayout, Rounding, Transform, swap_bytes,
};
use crate::error::{Result, error};

pub(crate) struct Conversion {
    from: NumberLayout,
    to: ElementType,
    route: Route,
    rounding: Rounding,
}

/// How a conversion is done, fastest first.
#[derive(Clone, Copy)]
enum Route {
    Copy,
    Direct(Kernel),
    Swapped(Kernel),
    /// Through `f32`, which holds both kinds of 16-bit float.
    Widened(fn(&[u16], &mut [f32]), Kernel),
    /// Long doubles, through `f64`.
    Narrowed(Narrow, Kernel),
    Exact,
}

impl Conversion {
    pub(crate) fn new(from: NumberLayout, to: ElementType) -> Result<Self> {
        Exact::check_decodable(&from)?;
        let is_16_bit =
            |layout| from.size == 2 && from.order != ByteOrder::Vax && from.encoding == NumberEncoding::Float(layout);
        let route = match from.element_type() {
            Some(kind) if from.is_swapped() => Route::Swapped(kernel(kind, to)),
            Some(kind) if kind == to => Route::Copy,
            Some(kind) => Route::Direct(kernel(kind, to)),
            None if is_16_bit(FloatLayout::HALF) => Route::Widened(
                |bits, out| bits.reinterpret_cast::<half::f16>().convert_to_f32_slice(out),
                kernel(ElementType::Float32, to),
            ),
            None if is_16_bit(FloatLayout::BFLOAT16) => {
                Route::Widened(widen_bfloat16, kernel(ElementType::Float32, to))
            }
            None => narrow_for(&from)
                .map_or(Route::Exact, |narrow| Route::Narrowed(narrow, kernel(ElementType::Float64, to))),
        };
        Ok(Self { from, to, route, rounding: Rounding::Allowed })
    }

    /// As [`Conversion::new`], for a read that may want to know of integers that are rounded to doubles.
    pub(crate) fn with_rounding(from: NumberLayout, to: ElementType, rounding: &Rounding) -> Result<Self> {
        let rounding = if Rounding::is_possible(from, to) { rounding.clone() } else { Rounding::Allowed };
        Ok(Self { rounding, ..Self::new(from, to)? })
    }

    /// Runs `step` on batches that were copied to the stack and put in this machine's byte order.
    fn in_batches(&self, stored: &[u8], out: &mut [u8], mut step: impl FnMut(&[u16], &mut [u8]) -> bool) -> bool {
        let mut batch = [0u16; STACK_BYTES / 2];
        let mut outs = out.chunks_mut(STACK_BYTES / self.from.size * self.to.size());
        stored.chunks(STACK_BYTES).zip(&mut outs).all(|(stored, out)| {
            let batch = &mut batch[..stored.len() / 2];
            bytemuck::cast_slice_mut(batch).copy_from_slice(stored);
            if self.from.is_swapped() {
                swap_bytes(self.from.size, bytemuck::cast_slice_mut(batch));
            }
            step(batch, out)
        })
    }

    /// A rare value sends only its own batch along the exact route.
    fn narrowed(&self, narrow: Narrow, kernel: Kernel, stored: &[u8], out: &mut [u8]) -> Result<()> {
        const BATCH: usize = 256;
        let (mut doubles, loss) = ([0.0; BATCH], Loss::on_the_way_to(self.to));
        for (stored, out) in stored.chunks(BATCH * self.from.size).zip(out.chunks_mut(BATCH * self.to.size())) {
            let doubles = &mut doubles[..stored.len() / self.from.size];
            if !(narrow(stored, loss, doubles) && kernel(bytemuck::cast_slice(doubles), out)) {
                self.exactly(stored, out)?;
            }
        }
        Ok(())
    }

    fn exactly(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        for (element, out) in stored.chunks_exact(self.from.size).zip(out.chunks_exact_mut(self.to.size())) {
            let value = Exact::decode(&self.from, element);
            let misfit = || error!(Conversion, "the value {value} does not fit {}", self.to);
            value.store(self.to, out).ok_or_else(|| misfit().with_misfit_of_sign(self.changes_only_sign()))?;
        }
        Ok(())
    }

    fn changes_only_sign(&self) -> bool {
        use ElementType::{Int8, Int16, UInt8, UInt16};
        matches!((self.from.holding_type(), self.to), (Int8, UInt8) | (UInt8, Int8) | (Int16, UInt16) | (UInt16, Int16))
    }
}

impl Transform for Conversion {
    fn input_size(&self) -> usize {
        self.from.size
    }

    fn output_size(&self) -> usize {
        self.to.size()
    }

    fn is_identity(&self) -> bool {
        matches!(self.route, Route::Copy)
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        self.rounding.check_all(self.from, stored)?;
        let done = match self.route {
            Route::Copy => {
                out.copy_from_slice(stored);
                true
            }
            Route::Direct(kernel) => kernel(stored, out),
            Route::Swapped(kernel) => {
                self.in_batches(stored, out, |batch, out| kernel(bytemuck::cast_slice(batch), out))
            }
            Route::Widened(widen, kernel) => {
                let mut floats = [0f32; STACK_BYTES / 2];
                self.in_batches(stored, out, |batch, out| {
                    widen(batch, &mut floats[..batch.len()]);
                    kernel(bytemuck::cast_slice(&floats[..batch.len()]), out)
                })
            }
            Route::Narrowed(narrow, kernel) => return self.narrowed(narrow, kernel, stored, out),
            Route::Exact => false,
        };
        // A kernel knows only that some value did not fit; the exact route names it.
        if done { Ok(()) } else { self.exactly(stored, out) }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;
    use crate::element::long_double::{QUADRUPLE, X86};
    use crate::element::{Element, count_non_zeros};

    fn number(size: usize, order: ByteOrder, precision: u16, encoding: NumberEncoding) -> NumberLayout {
        NumberLayout { size, order, offset: 0, precision, encoding }
    }

    fn convert<T: Element + bytemuck::Pod>(from: NumberLayout, stored: &[u8]) -> Result<T> {
        let mut out = T::zeroed();
        Conversion::new(from, T::TYPE)?.apply(stored, bytemuck::bytes_of_mut(&mut out)).map(|()| out)
    }

    /// Random bits, small numbers, and the neighbours of powers of two, in the layout of `from`.
    fn samples(from: NumberLayout, rng: &mut SmallRng) -> Vec<Vec<u8>> {
        let mut samples: Vec<Vec<u8>> = (0..300).map(|_| (0..from.size).map(|_| rng.random()).collect()).collect();
        let Some(kind) = from.element_type() else { return samples };
        for (shift, nudge, negative) in (0..66).flat_map(|s| [0, 1, 2].map(|n| [(s, n, false), (s, n, true)])).flatten()
        {
            let mut bytes = vec![0; from.size];
            let value = Exact::Finite { negative, mantissa: (1u128 << shift) + nudge - 1, exponent: 0 };
            if value.store(kind, &mut bytes).is_some() {
                if from.is_swapped() {
                    bytes.reverse();
                }
                samples.push(bytes);
            }
        }
        samples
    }

    #[test]
    fn every_kernel_agrees_with_the_exact_route() {
        let mut rng = SmallRng::seed_from_u64(1);
        let halves = [FloatLayout::HALF, FloatLayout::BFLOAT16]
            .map(|f| number(2, ByteOrder::Little, 16, NumberEncoding::Float(f)));
        for native in ElementType::NUMBERS.map(ElementType::number).into_iter().chain(halves) {
            for from in [ByteOrder::Little, ByteOrder::Big].map(|order| NumberLayout { order, ..native }) {
                let samples = samples(from, &mut rng);
                for to in ElementType::NUMBERS.into_iter().chain([ElementType::Bool]) {
                    let conversion = Conversion::new(from, to).unwrap();
                    let (mut stored, mut expected) = (Vec::new(), Vec::new());
                    for sample in &samples {
                        let (mut fast, mut slow) = (vec![0; to.size()], vec![0; to.size()]);
                        let fits = conversion.exactly(sample, &mut slow).is_ok();
                        assert_eq!(conversion.apply(sample, &mut fast).is_ok(), fits, "{from:?} {sample:?} {to}");
                        if fits && !matches!(Exact::decode(&from, sample), Exact::NotANumber) {
                            stored.extend(sample.repeat(9));
                            expected.extend(slow.repeat(9));
                        }
                    }
                    let mut out = vec![0; expected.len()];
                    conversion.apply(&stored, &mut out).unwrap();
                    assert!(out == expected, "{from:?} to {to}");
                    let is_zero = |element: &[u8]| Exact::decode(&to.number(), element).to_integer() == Some(0);
                    let non_zeros = out.chunks(to.size()).filter(|element| !is_zero(element)).count();
                    assert_eq!(count_non_zeros(to, &out), non_zeros as u64);
                }
            }
        }
    }

    #[test]
    fn long_doubles_agree_with_the_exact_route() {
        let mut rng = SmallRng::seed_from_u64(1);
        let layouts = [(X86, 12, ByteOrder::Little), (X86, 16, ByteOrder::Little)]
            .into_iter()
            .chain([ByteOrder::Little, ByteOrder::Big].map(|order| (QUADRUPLE, 16, order)));
        for (float, size, order) in layouts {
            let from = number(size, order, u16::from(float.sign_at) + 1, NumberEncoding::Float(float));
            let (narrow, bits) = (narrow_for(&from).unwrap(), u32::from(float.mantissa_bits));
            let mut fast_count = 0;
            for _ in 0..6000 {
                // Near the limits of each type, with mantissas that lie on a tie or next to one.
                let near = [-16383, -1074, -1022, -149, -126, 0, 0, 7, 31, 52, 63, 127, 1023, 16384];
                let exponent =
                    (16383 + near[rng.random_range(0..near.len())] + rng.random_range(-1..=1)).clamp(0, 0x7FFF);
                let kept = [0, 1, 8, 24, 25, 53, 54, bits][rng.random_range(0..8)];
                let mut mantissa = [rng.random::<u128>(), u128::MAX][rng.random_range(0..2)] >> (128 - bits);
                mantissa = (mantissa >> (bits - kept) << (bits - kept)) ^ u128::from(rng.random_bool(0.2));
                mantissa |= u128::from(float == X86 && exponent > 0 && rng.random_bool(0.95)) << 63;
                let sign_and_padding = rng.random::<u128>() << float.sign_at;
                let mut stored =
                    (sign_and_padding | (exponent as u128) << bits | mantissa).to_le_bytes()[..size].to_vec();
                if order == ByteOrder::Big {
                    stored.reverse();
                }
                fast_count += usize::from(narrow(&stored, Loss::RoundedToNearest, &mut [0.0]));
                for to in [ElementType::Float64, ElementType::Float32, ElementType::Int64, ElementType::UInt8] {
                    let conversion = Conversion::new(from, to).unwrap();
                    let (mut fast, mut slow) = (vec![0; 9 * to.size()], vec![0; to.size()]);
                    let fits = conversion.exactly(&stored, &mut slow).is_ok();
                    assert_eq!(conversion.apply(&stored.repeat(9), &mut fast).is_ok(), fits, "{stored:x?} to {to}");
                    assert!(!fits || fast == slow.repeat(9), "{stored:x?} to {to}");
                }
            }
            assert!(fast_count > 4000, "only {fast_count} values took the fast route");
        }
    }

    #[test]
    fn misfits_name_the_value() {
        let double = ElementType::Float64.number();
        let message = |value: f64| convert::<i32>(double, &value.to_ne_bytes()).unwrap_err().to_string();
        assert_eq!(message(1.5), "the value 1.5 does not fit int32");
        assert_eq!(message(f64::NAN), "the value NaN does not fit int32");
        assert_eq!(message(2147483648.0), "the value 2147483648 does not fit int32");
        let overflow = convert::<f32>(double, &1e300f64.to_ne_bytes()).unwrap_err();
        assert_eq!(overflow.to_string(), "the value 1e300 does not fit float32");
        assert_eq!(convert::<f32>(double, &f64::INFINITY.to_ne_bytes()).unwrap(), f32::INFINITY);
        assert!(convert::<f32>(double, &f64::NAN.to_ne_bytes()).unwrap().is_nan());
    }

    #[test]
    fn odd_layouts_decode() {
        let twelve_bits = NumberLayout { offset: 3, ..number(3, ByteOrder::Big, 12, NumberEncoding::Signed) };
        assert_eq!(convert::<i16>(twelve_bits, &[0xAA, 0xFF, 0xEF]).unwrap(), -3);
        let wide = number(16, ByteOrder::Little, 128, NumberEncoding::Unsigned);
        assert_eq!(convert::<f64>(wide, &[0xFF; 16]).unwrap(), 2f64.powi(128));

        let extended = |mantissa: u64, exponent: u16| {
            let bytes = [&mantissa.to_le_bytes()[..], &exponent.to_le_bytes(), &[0xEE; 6]].concat();
            convert::<f64>(number(16, ByteOrder::Little, 80, NumberEncoding::Float(X86)), &bytes).ok()
        };
        assert_eq!(extended(0xC000_0000_0000_0000, 0xC000), Some(-3.0));
        assert_eq!(extended(0x8000_0000_0000_0400, 0x3FFF), Some(1.0), "a tie goes to even");
        assert_eq!(extended(0x8000_0000_0000_0401, 0x3FFF), Some(1.0 + f64::EPSILON));
        assert_eq!(extended(0x8000_0000_0000_0000, 0x3FFF - 1074), Some(5e-324));
        assert_eq!(extended(0x8000_0000_0000_0000, 0x7FFF), Some(f64::INFINITY));
        assert_eq!(extended(0x8000_0000_0000_0000, 0x7FFE), None);

        let vax = FloatLayout { exponent_bias: 129, ..FloatLayout::SINGLE };
        assert_eq!(
            convert::<f32>(number(4, ByteOrder::Vax, 32, NumberEncoding::Float(vax)), &[0xC0, 0x40, 0, 0]).unwrap(),
            1.5
        );
        let e4m3 = number(1, ByteOrder::Little, 8, NumberEncoding::Float(FloatLayout::ieee(4, 3)));
        assert_eq!(convert::<f32>(e4m3, &[0x7E]).unwrap(), 448.0);
        assert!(convert::<f32>(e4m3, &[0x7F]).unwrap().is_nan());
    }
}

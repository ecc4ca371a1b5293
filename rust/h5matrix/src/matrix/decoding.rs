//! Applies a convention's rules to stored numbers: missing values become NaN, and the others are scaled and offset.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use crate::element::{Conversion, Element, ElementType, NumberEncoding, NumberLayout, Rounding, Transform};
use crate::error::Result;

/// How many values go through all steps together, on the stack.
pub(super) const BATCH: usize = 512;
/// Up to this many missing values get a vector pass each. More are searched for.
const MOST_PASSES: usize = 16;

/// Two of them compare by value only if they are of the same variant.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    /// The value that these bits have in `wide`, which is one of the [`widest`] types.
    pub(crate) fn from_bits(bits: u64, wide: ElementType) -> Self {
        match wide {
            ElementType::Float64 => Self::Float(f64::from_bits(bits)),
            ElementType::Int64 => Self::Integer(bits.cast_signed().into()),
            _ => Self::Integer(bits.into()),
        }
    }

    /// The value as one of `kind`, if that changes nothing.
    pub(crate) fn exactly(self, kind: ElementType) -> Option<Self> {
        let (float, bits) = (self.to_f64(), 8 * kind.size());
        let range = match kind.number().encoding {
            NumberEncoding::Float(_) => {
                let fits = kind == ElementType::Float64 || float.is_nan() || f64::from(float as f32) == float;
                return fits.then_some(Self::Float(float));
            }
            NumberEncoding::Signed => -(1 << (bits - 1))..1 << (bits - 1),
            NumberEncoding::Unsigned => 0..1 << bits,
        };
        let integer = match self {
            Self::Integer(integer) => integer,
            Self::Float(_) => (float.fract() == 0.0).then_some(float as i128)?,
        };
        range.contains(&integer).then_some(Self::Integer(integer))
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The lowest 64 bits of an integer.
    pub(super) fn to_bits(self) -> u64 {
        match self {
            Self::Integer(value) => value as u64,
            Self::Float(value) => value as i64 as u64,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Multiply,
    Add,
}

/// An operation whose result is rounded, or wraps around, as it would in the type `result`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub operation: Operation,
    pub operand: Scalar,
    pub result: ElementType,
}

/// The missing values and the bounds are values of `number`, and are tested before the steps.
#[derive(Clone, Debug)]
pub(super) struct Decoding {
    pub number: NumberLayout,
    pub missing: Vec<Scalar>,
    /// False if the missing values are only a default, which most datasets never use.
    pub expects_missing: bool,
    pub least: Option<Scalar>,
    pub greatest: Option<Scalar>,
    pub steps: Vec<Step>,
}

impl Decoding {
    /// Every number stands for itself.
    pub(super) fn plain(number: NumberLayout) -> Self {
        Self { number, missing: Vec::new(), expects_missing: true, least: None, greatest: None, steps: Vec::new() }
    }

    /// Integers outside these bounds are missing.
    pub(super) fn within(number: NumberLayout, bounds: [i64; 2]) -> Self {
        let [least, greatest] = bounds.map(|bound| Some(Scalar::Integer(bound.into())));
        Self { least, greatest, ..Self::plain(number) }
    }

    pub(super) fn is_plain(&self) -> bool {
        let masks_nothing = self.missing.iter().all(|value| value.to_f64().is_nan());
        masks_nothing && self.least.is_none() && self.greatest.is_none() && self.steps.is_empty()
    }

    /// The type of the results, where the stored numbers have the type `stored`.
    pub(super) fn element_type(&self, stored: ElementType) -> ElementType {
        let kind = self.steps.last().map_or(stored, |step| step.result);
        let masks = (self.expects_missing && !self.missing.is_empty()) || self.least.or(self.greatest).is_some();
        if masks { kind.with_nan() } else { kind }
    }

    /// The 64-bit type that holds the results.
    pub(super) fn wide_type(&self) -> ElementType {
        if self.is_plain() { widest(self.number) } else { ElementType::Float64 }
    }

    /// Calls `read` with the transform that gives values of `kind`.
    pub(super) fn with_transform<T>(
        &self,
        kind: ElementType,
        rounding: &Rounding,
        read: impl FnOnce(&dyn Transform) -> Result<T>,
    ) -> Result<T> {
        if self.is_plain() {
            return read(&Conversion::with_rounding(self.number, kind, rounding)?);
        }
        read(&*self.transform(kind, rounding)?)
    }

    /// As [`Decoding::with_transform`], for a caller that keeps the transform.
    pub(super) fn transform(&self, kind: ElementType, rounding: &Rounding) -> Result<Box<dyn Transform>> {
        // Doubles hold small integers exactly, and have vector instructions on more machines.
        let fits_doubles = self.number.size <= 4 && self.steps.iter().all(|step| step.result.number().is_float());
        Ok(match if fits_doubles { ElementType::Float64 } else { widest(self.number) } {
            _ if self.is_plain() => Box::new(Conversion::with_rounding(self.number, kind, rounding)?),
            ElementType::Float64 => {
                Box::new(self.decoder(kind, rounding, [f64::NEG_INFINITY, f64::INFINITY], Scalar::to_f64)?)
            }
            ElementType::Int64 => {
                Box::new(self.decoder(kind, rounding, [i64::MIN, i64::MAX], |value| value.to_bits() as i64)?)
            }
            _ => Box::new(self.decoder(kind, rounding, [u64::MIN, u64::MAX], Scalar::to_bits)?),
        })
    }

    fn decoder<T: Wide>(
        &self,
        kind: ElementType,
        rounding: &Rounding,
        all: [T; 2],
        convert: fn(Scalar) -> T,
    ) -> Result<Decoder<T>> {
        let mut missing =
            Vec::from_iter(self.missing.iter().filter(|value| !value.to_f64().is_nan()).map(|&v| convert(v)));
        missing.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        missing.dedup();
        let results = self.steps.iter().fold(T::TYPE, |wide, step| step.wide_type_after(wide));
        Ok(Decoder {
            widen: Conversion::new(self.number, T::TYPE)?,
            missing,
            bounds: [self.least.map_or(all[0], convert), self.greatest.map_or(all[1], convert)],
            steps: self.steps.clone(),
            delivery: Delivery::new(results, kind, rounding)?,
        })
    }
}

/// The 64-bit type that holds numbers like this one.
pub(crate) fn widest(number: NumberLayout) -> ElementType {
    match number.encoding {
        NumberEncoding::Signed => ElementType::Int64,
        NumberEncoding::Unsigned => ElementType::UInt64,
        NumberEncoding::Float(_) => ElementType::Float64,
    }
}

/// A 64-bit type in which the steps are computed.
trait Wide: Element + Pod + PartialOrd {}
impl<T: Element + Pod + PartialOrd> Wide for T {}

struct Decoder<T> {
    widen: Conversion,
    /// Sorted.
    missing: Vec<T>,
    bounds: [T; 2],
    steps: Vec<Step>,
    delivery: Delivery,
}

impl<T: Wide> Transform for Decoder<T> {
    fn input_size(&self) -> usize {
        self.widen.input_size()
    }

    fn output_size(&self) -> usize {
        self.delivery.kind.size()
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        let (mut words, mut marks) = ([0u64; BATCH], [0u8; BATCH]);
        for (stored, out) in stored.chunks(BATCH * self.input_size()).zip(out.chunks_mut(BATCH * self.output_size())) {
            let count = stored.len() / self.input_size();
            let (words, marks) = (&mut words[..count], &mut marks[..count]);
            self.widen.apply(stored, cast_slice_mut(words))?;
            mark(cast_slice(words), &self.missing, self.bounds, marks);
            let mut kind = T::TYPE;
            for step in &self.steps {
                compute(step, kind, words);
                kind = step.wide_type_after(kind);
            }
            self.delivery.apply(words, marks, out)?;
        }
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn mark<T: Wide>(values: &[T], missing: &[T], bounds: [T; 2], marks: &mut [u8]) {
    for (mark, value) in marks.iter_mut().zip(values) {
        *mark = u8::from(*value < bounds[0]) | u8::from(*value > bounds[1]);
    }
    if missing.len() > MOST_PASSES {
        for (mark, value) in marks.iter_mut().zip(values) {
            *mark |= u8::from(missing.get(missing.partition_point(|other| other < value)) == Some(value));
        }
        return;
    }
    for missing in missing {
        for (mark, value) in marks.iter_mut().zip(values) {
            *mark |= u8::from(value == missing);
        }
    }
}

impl Step {
    /// Floats stay in doubles, also once they are cut to whole numbers.
    fn wide_type_after(&self, wide: ElementType) -> ElementType {
        if wide == ElementType::Float64 { wide } else { widest(self.result.number()) }
    }
}

/// Steps in `f32` are computed in `f64` and then rounded. For one sum or product, that gives the same result.
#[multiversion(targets("x86_64+avx2"))]
fn compute(step: &Step, kind: ElementType, words: &mut [u64]) {
    if step.wide_type_after(kind) != ElementType::Float64 {
        let (operand, unused) = (step.operand.to_bits(), 64 - 8 * step.result.size());
        let is_signed = step.result.number().encoding == NumberEncoding::Signed;
        for word in words {
            let high = match step.operation {
                Operation::Multiply => word.wrapping_mul(operand) << unused,
                Operation::Add => word.wrapping_add(operand) << unused,
            };
            *word = if is_signed { (high as i64 >> unused) as u64 } else { high >> unused };
        }
        return;
    }
    match kind {
        ElementType::Int64 => words.iter_mut().for_each(|word| *word = (*word as i64 as f64).to_bits()),
        ElementType::UInt64 => words.iter_mut().for_each(|word| *word = (*word as f64).to_bits()),
        _ => {}
    }
    let (values, operand) = (cast_slice_mut::<u64, f64>(words), step.operand.to_f64());
    match step.operation {
        Operation::Multiply => values.iter_mut().for_each(|value| *value *= operand),
        Operation::Add => values.iter_mut().for_each(|value| *value += operand),
    }
    match step.result {
        ElementType::Float64 => {}
        ElementType::Float32 => values.iter_mut().for_each(|value| *value = f64::from(*value as f32)),
        _ => values.iter_mut().for_each(|value| *value = value.trunc() + 0.0),
    }
}

/// Converts 64-bit values to the type of the result, with NaN for those that are marked.
pub(super) struct Delivery {
    are_doubles: bool,
    kind: ElementType,
    values: Conversion,
    doubles: Conversion,
}

impl Delivery {
    pub(super) fn new(wide: ElementType, kind: ElementType, rounding: &Rounding) -> Result<Self> {
        Ok(Self {
            are_doubles: wide == ElementType::Float64,
            kind,
            values: Conversion::with_rounding(wide.number(), kind, rounding)?,
            doubles: Conversion::new(ElementType::Float64.number(), kind)?,
        })
    }

    /// A value that is marked as missing need not fit the result's type.
    pub(super) fn apply(&self, words: &mut [u64], marks: &[u8], out: &mut [u8]) -> Result<()> {
        let has_marks = marks.iter().fold(0, |any, mark| any | mark) != 0;
        if has_marks && self.are_doubles {
            overwrite(cast_slice_mut(words), marks, f64::NAN.to_ne_bytes());
        } else if has_marks {
            // An integer type refuses NaN here, and a float type takes every integer.
            let mut nan = [0; 8];
            self.doubles.apply(&f64::NAN.to_ne_bytes(), &mut nan[..self.kind.size()])?;
            // A missing value, such as netCDF's fill for int64, does not count as rounded.
            overwrite(cast_slice_mut(words), marks, [0; 8]);
            self.values.apply(cast_slice(words), out)?;
            match self.kind {
                ElementType::Float32 => overwrite(out, marks, f32::NAN.to_ne_bytes()),
                _ => overwrite(out, marks, nan),
            }
            return Ok(());
        }
        self.values.apply(cast_slice(words), out)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn overwrite<const SIZE: usize>(cells: &mut [u8], marks: &[u8], with: [u8; SIZE]) {
    for (cell, &mark) in cells.as_chunks_mut::<SIZE>().0.iter_mut().zip(marks) {
        *cell = if mark == 0 { *cell } else { with };
    }
}

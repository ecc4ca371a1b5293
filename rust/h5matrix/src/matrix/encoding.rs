//! The reverse of [`Decoding`]: turns values into the numbers that a convention reads as them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::decoding::{BATCH, Decoding, Operation, Scalar, widest};
use crate::element::{Conversion, ElementType, NumberEncoding, StoredNumber, Transform};
use crate::error::{Result, ensure, error};

/// Adding this to a whole number of at most [`LARGEST_QUICK_INTEGER`] leaves it in the lowest bits of the sum.
const INTEGER_BIAS: f64 = (3u64 << 51) as f64;
const LARGEST_QUICK_INTEGER: f64 = (1u64 << 50) as f64;

#[derive(Debug)]
pub(crate) struct ValueEncoding {
    decoding: Decoding,
    /// The type of the decoding's numbers, which may be unsigned where the dataset's are not.
    stored: StoredNumber,
    /// What is stored for NaN.
    blank: Option<Scalar>,
}

/// What has been stored as a blank that no attribute declares, such as netCDF's default fill value.
#[derive(Default)]
pub(crate) struct UndeclaredBlanks {
    pub has_nan: AtomicBool,
    /// Whether a number was given that equals the blank, and so will read as missing.
    pub has_number: AtomicBool,
}

impl ValueEncoding {
    /// Gives `None` for a type that cannot be written.
    pub(super) fn new(decoding: Decoding, blank: Option<Scalar>) -> Option<Self> {
        Some(Self { stored: StoredNumber::of(decoding.number)?, decoding, blank })
    }

    /// What refuses the values of the type `given` that cannot be stored.
    pub(crate) fn check_from(&self, given: ElementType) -> Result<Box<dyn Transform + '_>> {
        self.transform(given, None)
    }

    /// What turns values of the type `given` into stored numbers, and notes in `seen` which become an undeclared blank.
    pub(crate) fn transform_from<'a>(
        &'a self,
        given: ElementType,
        seen: &'a UndeclaredBlanks,
    ) -> Result<Box<dyn Transform + 'a>> {
        self.transform(given, Some(seen))
    }

    fn transform<'a>(
        &'a self,
        given: ElementType,
        seen: Option<&'a UndeclaredBlanks>,
    ) -> Result<Box<dyn Transform + 'a>> {
        let Decoding { least, greatest, steps, number, .. } = &self.decoding;
        let has_blanks = given.number().is_float() && self.blank.is_some_and(|blank| !blank.to_f64().is_nan());
        // A float takes NaN with or without a blank, so a check has nothing to learn from one.
        let minds_blanks = has_blanks && (seen.is_some() || !number.is_float());
        let narrow = self.stored.transform_from(widest(*number))?;
        if minds_blanks || least.is_some() || greatest.is_some() || !steps.is_empty() {
            return Ok(Box::new(self.encoder(given, narrow, seen)?));
        }
        let inner = self.stored.transform_from(given)?;
        let Some((blank, seen)) = self.watch(seen) else { return Ok(Box::new(inner)) };
        let mut element = vec![0; inner.output_size()];
        narrow.apply(&blank.to_bits().to_ne_bytes(), &mut element)?;
        Ok(Box::new(Watching { inner, element, is_seen: &seen.has_number }))
    }

    fn encoder<'a, N>(
        &'a self,
        given: ElementType,
        narrow: N,
        seen: Option<&'a UndeclaredBlanks>,
    ) -> Result<Encoder<'a, N>> {
        let wide = widest(given.number());
        Ok(Encoder {
            encoding: self,
            wide,
            widen: Conversion::new(given.number(), wide)?,
            to_doubles: Conversion::new(given.number(), ElementType::Float64)?,
            narrow,
            allows_padding: seen.is_some(),
            watch: self.watch(seen),
        })
    }

    /// The blank, if no attribute declares it.
    fn watch<'a>(&self, seen: Option<&'a UndeclaredBlanks>) -> Option<(Scalar, &'a UndeclaredBlanks)> {
        self.blank.filter(|_| !self.decoding.expects_missing).zip(seen)
    }

    fn encode(&self, value: Scalar) -> Result<Scalar> {
        let (Decoding { missing, least, greatest, steps, .. }, kind) = (&self.decoding, self.stored.kind);
        let (float, is_float) = (value.to_f64(), kind.number().is_float());
        if float.is_nan() {
            let none = || error!(Conversion, "the value NaN does not fit {kind}, and no fill value stands for it");
            return self.blank.or(is_float.then_some(value)).ok_or_else(none);
        }
        let scaled = if steps.is_empty() { "" } else { " once it is scaled and offset" };
        let code = self.unscaled(value).and_then(|code| match kind {
            ElementType::Float32 => Some(Scalar::Float((code.to_f64() as f32).into())),
            _ => code.exactly(kind),
        });
        let code = code.filter(|code| code.to_f64().is_finite() == float.is_finite());
        let code = code.ok_or_else(|| error!(Conversion, "the value {float:?} does not fit {kind}{scaled}"))?;
        let is_readable = match missing.contains(&code) {
            // Whoever gives the fill value itself means a missing value.
            true => steps.is_empty(),
            false => least.is_none_or(|least| least <= code) && greatest.is_none_or(|greatest| code <= greatest),
        };
        ensure!(is_readable, Conversion, "the value {float:?} would read as missing, since it is not valid{scaled}");
        Ok(code)
    }

    /// Undoes the steps. Gives `None` if one of them would wrap around when the number is read.
    fn unscaled(&self, value: Scalar) -> Option<Scalar> {
        if self.decoding.steps.is_empty() {
            return Some(value);
        }
        let mut value = value.to_f64();
        for step in self.decoding.steps.iter().rev() {
            if !step.result.number().is_float() {
                Scalar::Float(value.round_ties_even()).exactly(step.result)?;
            }
            match step.operation {
                Operation::Multiply => value /= step.operand.to_f64(),
                Operation::Add => value -= step.operand.to_f64(),
            }
        }
        Some(Scalar::Float(if self.decoding.number.is_float() { value } else { value.round_ties_even() }))
    }
}

/// The least and the greatest integer of `kind` that [`encode_all`] handles.
fn quick_range(kind: ElementType) -> [f64; 2] {
    let count = 2f64.powi(8 * kind.size() as i32);
    let least = if kind.number().encoding == NumberEncoding::Signed { -count / 2.0 } else { 0.0 };
    [least.max(-LARGEST_QUICK_INTEGER), (least + count - 1.0).min(LARGEST_QUICK_INTEGER)]
}

/// Whether all values but NaN pass the test with their codes. It does not stop early, so the compiler can vectorise it.
#[inline(always)]
fn all_numbers(values: &[f64], codes: &[f64], test: impl Fn(f64, f64) -> bool) -> bool {
    values.iter().zip(codes).fold(true, |all, (&value, &code)| all & (value.is_nan() | test(value, code)))
}

/// [`ValueEncoding::encode`] for a batch, in vector passes. It gives false, and leaves anything in `words`, if a value may
/// be refused or is an integer too large for this route.
#[multiversion(targets("x86_64+avx2"))]
fn encode_all(encoding: &ValueEncoding, values: &[f64], words: &mut [u64]) -> bool {
    let (Decoding { missing, least, greatest, steps, .. }, kind) = (&encoding.decoding, encoding.stored.kind);
    let (codes, is_float, mut fits) = (cast_slice_mut::<u64, f64>(words), kind.number().is_float(), true);
    codes.copy_from_slice(values);
    for step in steps.iter().rev() {
        if !step.result.number().is_float() {
            let [low, high] = quick_range(step.result);
            fits &= all_numbers(values, codes, |_, code| (low <= code) & (code <= high));
        }
        let operand = step.operand.to_f64();
        match step.operation {
            Operation::Multiply => codes.iter_mut().for_each(|code| *code /= operand),
            Operation::Add => codes.iter_mut().for_each(|code| *code -= operand),
        }
    }
    if is_float {
        if kind == ElementType::Float32 {
            codes.iter_mut().for_each(|code| *code = f64::from(*code as f32));
        }
        fits &= all_numbers(values, codes, |value, code| code.is_finite() == value.is_finite());
    } else {
        if !steps.is_empty() {
            codes.iter_mut().for_each(|code| *code = code.round_ties_even());
        }
        let [low, high] = quick_range(kind);
        fits &= all_numbers(values, codes, |_, code| (low <= code) & (code <= high) & (code.trunc() == code));
    }
    if least.is_some() || greatest.is_some() {
        let (low, high) =
            (least.map_or(f64::NEG_INFINITY, Scalar::to_f64), greatest.map_or(f64::INFINITY, Scalar::to_f64));
        // The fill value usually lies outside the valid range, and may be given itself.
        let fill = missing.first().map_or(f64::NAN, |fill| fill.to_f64());
        fits &= all_numbers(values, codes, |_, code| ((low <= code) & (code <= high)) | (code == fill));
    }
    if !steps.is_empty() {
        for missing in missing.iter().map(|missing| missing.to_f64()) {
            fits &= all_numbers(values, codes, |_, code| code != missing);
        }
    }
    if !is_float {
        for word in &mut *words {
            *word = (f64::from_bits(*word) + INTEGER_BIAS).to_bits().wrapping_sub(INTEGER_BIAS.to_bits());
        }
    }
    let pairs = words.iter_mut().zip(values);
    match encoding.blank.map(word_of) {
        Some(blank) => pairs.for_each(|(word, value)| *word = if value.is_nan() { blank } else { *word }),
        None if is_float => {
            pairs.for_each(|(word, value)| *word = if value.is_nan() { value.to_bits() } else { *word })
        }
        None => fits &= !values.iter().fold(false, |any, value| any | value.is_nan()),
    }
    fits
}

/// The bits of a code in the [`widest`] type of its kind.
fn word_of(code: Scalar) -> u64 {
    if let Scalar::Float(code) = code { code.to_bits() } else { code.to_bits() }
}

/// Whether NaN became this word, and whether a number did.
#[multiversion(targets("x86_64+avx2"))]
fn sources_of(blank: u64, values: &[f64], words: &[u64]) -> (bool, bool) {
    values.iter().zip(words).fold((false, false), |(nan, number), (value, &word)| {
        (nan | ((word == blank) & value.is_nan()), number | ((word == blank) & !value.is_nan()))
    })
}

struct Encoder<'a, N> {
    encoding: &'a ValueEncoding,
    /// The 64-bit type that `widen` gives.
    wide: ElementType,
    widen: Conversion,
    to_doubles: Conversion,
    narrow: N,
    /// The pipeline transforms the zeros that pad a chunk too, so for it zero must not be refused.
    allows_padding: bool,
    watch: Option<(Scalar, &'a UndeclaredBlanks)>,
}

impl<N> Encoder<'_, N> {
    /// The route for any value, which also names one that is refused.
    fn one_by_one(&self, given: &[u8], words: &mut [u64]) -> Result<()> {
        self.widen.apply(given, cast_slice_mut(words))?;
        let is_zero_padding = self.allows_padding && self.encoding.encode(Scalar::from_bits(0, self.wide)).is_err();
        for word in words.iter_mut().filter(|word| !is_zero_padding || **word != 0) {
            *word = word_of(self.encoding.encode(Scalar::from_bits(*word, self.wide))?);
        }
        Ok(())
    }
}

impl<N: Transform> Transform for Encoder<'_, N> {
    fn input_size(&self) -> usize {
        self.widen.input_size()
    }

    fn output_size(&self) -> usize {
        self.narrow.output_size()
    }

    fn apply(&self, given: &[u8], out: &mut [u8]) -> Result<()> {
        let (mut words, mut values) = ([0u64; BATCH], [0f64; BATCH]);
        for (given, out) in given.chunks(BATCH * self.input_size()).zip(out.chunks_mut(BATCH * self.output_size())) {
            let count = given.len() / self.input_size();
            let (words, values) = (&mut words[..count], &mut values[..count]);
            self.to_doubles.apply(given, cast_slice_mut(values))?;
            if !encode_all(self.encoding, values, words) {
                self.one_by_one(given, words)?;
            }
            if let Some((blank @ Scalar::Integer(_), seen)) = self.watch {
                let (has_nan, has_number) = sources_of(blank.to_bits(), values, words);
                if has_nan {
                    raise(&seen.has_nan);
                }
                if has_number {
                    raise(&seen.has_number);
                }
            }
            self.narrow.apply(cast_slice(words), out)?;
        }
        Ok(())
    }
}

/// Looks for one element among those that `inner` gives, while they are in the processor's cache.
struct Watching<'a, N> {
    inner: N,
    element: Vec<u8>,
    is_seen: &'a AtomicBool,
}

impl<N: Transform> Transform for Watching<'_, N> {
    fn input_size(&self) -> usize {
        self.inner.input_size()
    }

    fn output_size(&self) -> usize {
        self.inner.output_size()
    }

    fn apply(&self, given: &[u8], out: &mut [u8]) -> Result<()> {
        self.inner.apply(given, out)?;
        let is_found = match self.element.len() {
            2 => holds::<2>(out, &self.element),
            4 => holds::<4>(out, &self.element),
            _ => holds::<8>(out, &self.element),
        };
        if is_found {
            raise(self.is_seen);
        }
        Ok(())
    }
}

/// Threads that only read a flag do not contend for its cache line.
fn raise(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

/// A search that does not stop early is one that the compiler can vectorise.
fn holds<const SIZE: usize>(elements: &[u8], wanted: &[u8]) -> bool {
    let Ok(wanted) = <[u8; SIZE]>::try_from(wanted) else { return false };
    elements.as_chunks().0.iter().fold(false, |is_found, element| is_found | (*element == wanted))
}

#[cfg(test)]
mod tests {
    use super::super::decoding::Step;
    use super::*;

    /// Encodings of `kind` with every mix of a fill value, a valid range and steps.
    fn encodings(kind: ElementType) -> impl Iterator<Item = ValueEncoding> {
        let own = move |value: i128| Scalar::Integer(value).exactly(kind).unwrap();
        let step = |operation, operand, result| Step { operation, operand: Scalar::Float(operand), result };
        (0..12).map(move |mix| {
            let (fill, is_bounded) = ((mix & 1 == 1).then(|| own(120)), mix & 2 == 2);
            let result = if mix < 8 { ElementType::Float32 } else { ElementType::Int16 };
            let steps = [step(Operation::Multiply, 2.0, result), step(Operation::Add, -7.0, result)];
            let decoding = Decoding {
                missing: Vec::from_iter(fill),
                least: is_bounded.then(|| own(2)),
                greatest: is_bounded.then(|| own(100)),
                steps: if mix < 4 { Vec::new() } else { steps.into() },
                ..Decoding::plain(kind.number())
            };
            ValueEncoding::new(decoding, fill).unwrap()
        })
    }

    #[test]
    fn batches_agree_with_single_values() {
        let powers = [7, 8, 15, 16, 31, 32, 50, 51, 53, 63, 64, 128, 1023].map(|power| 2f64.powi(power));
        let mut values = vec![f64::NAN, f64::INFINITY, 0.1];
        values.extend((0..500).map(|half| f64::from(half) / 2.0));
        values.extend(powers.iter().flat_map(|power| [-1.0, -0.5, 0.0, 1.0].map(|nudge| power + nudge)));
        for encoding in ElementType::NUMBERS.into_iter().flat_map(encodings) {
            for value in values.iter().flat_map(|&value| [value, -value]) {
                let (mut word, single) = ([0], encoding.encode(Scalar::Float(value)).map(word_of).ok());
                if encode_all(&encoding, &[value], &mut word) {
                    assert_eq!(Some(word[0]), single, "{value} under {encoding:?}");
                } else {
                    assert!(single.is_none() || value.abs() > 30000.0, "{value} is slow under {encoding:?}");
                }
            }
        }
    }
}

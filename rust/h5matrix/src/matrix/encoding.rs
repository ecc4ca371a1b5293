//! The reverse of [`Decoding`]: turns values into the numbers that a convention reads as them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{cast_slice, cast_slice_mut};

use super::decoding::{BATCH, Decoding, Operation, Scalar, widest};
use crate::element::{Conversion, ElementType, StoredNumber, Transform};
use crate::error::{Result, ensure, error};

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
        let Decoding { least, greatest, steps, number, expects_missing, .. } = &self.decoding;
        let watch = self.blank.filter(|_| !expects_missing).zip(seen);
        let has_blanks = given.number().is_float() && self.blank.is_some_and(|blank| !blank.to_f64().is_nan());
        let (wide, narrow) = (widest(given.number()), self.stored.transform_from(widest(*number))?);
        if has_blanks || least.is_some() || greatest.is_some() || !steps.is_empty() {
            let (widen, allows_padding) = (Conversion::new(given.number(), wide)?, seen.is_some());
            return Ok(Box::new(Encoder { encoding: self, wide, widen, narrow, allows_padding, watch }));
        }
        let inner = self.stored.transform_from(given)?;
        let Some((blank, seen)) = watch else { return Ok(Box::new(inner)) };
        let mut element = vec![0; inner.output_size()];
        narrow.apply(&blank.to_bits().to_ne_bytes(), &mut element)?;
        Ok(Box::new(Watching { inner, element, is_seen: &seen.has_number }))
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

struct Encoder<'a, N> {
    encoding: &'a ValueEncoding,
    /// The 64-bit type that `widen` gives.
    wide: ElementType,
    widen: Conversion,
    narrow: N,
    /// The pipeline transforms the zeros that pad a chunk too, so for it zero must not be refused.
    allows_padding: bool,
    watch: Option<(Scalar, &'a UndeclaredBlanks)>,
}

impl<N: Transform> Transform for Encoder<'_, N> {
    fn input_size(&self) -> usize {
        self.widen.input_size()
    }

    fn output_size(&self) -> usize {
        self.narrow.output_size()
    }

    fn apply(&self, given: &[u8], out: &mut [u8]) -> Result<()> {
        let mut words = [0u64; BATCH];
        for (given, out) in given.chunks(BATCH * self.input_size()).zip(out.chunks_mut(BATCH * self.output_size())) {
            let words = &mut words[..given.len() / self.input_size()];
            self.widen.apply(given, cast_slice_mut(words))?;
            for word in &mut *words {
                let value = Scalar::from_bits(*word, self.wide);
                *word = match self.encoding.encode(value) {
                    Ok(Scalar::Float(code)) => code.to_bits(),
                    Ok(code) => {
                        if let Some((_, seen)) = self.watch.filter(|&(blank, _)| blank == code) {
                            raise(if value.to_f64().is_nan() { &seen.has_nan } else { &seen.has_number });
                        }
                        code.to_bits()
                    }
                    Err(_) if self.allows_padding && *word == 0 => 0,
                    Err(error) => return Err(error),
                };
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

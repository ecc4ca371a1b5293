//! The reverse of [`Decoding`]: turns values into the numbers that a convention reads as them.

use bytemuck::{cast_slice, cast_slice_mut};

use super::decoding::{BATCH, Decoding, Operation, Scalar, widest};
use crate::element::{Conversion, ElementType, StoredNumber, Transform};
use crate::error::{Result, ensure, error};

pub(crate) struct ValueEncoding {
    decoding: Decoding,
    /// The type of the decoding's numbers, which may be unsigned where the dataset's are not.
    stored: StoredNumber,
    /// What is stored for NaN.
    blank: Option<Scalar>,
}

impl ValueEncoding {
    /// Gives `None` for a type that cannot be written.
    pub(super) fn new(decoding: Decoding, blank: Option<Scalar>) -> Option<Self> {
        Some(Self { stored: StoredNumber::of(decoding.number)?, decoding, blank })
    }

    /// What turns values of the type `given` into stored numbers. The pipeline transforms the zeros that pad a chunk
    /// too, so for it zero must not be refused.
    pub(crate) fn transform_from(&self, given: ElementType, allows_padding: bool) -> Result<Box<dyn Transform + '_>> {
        let Decoding { least, greatest, steps, number, .. } = &self.decoding;
        let has_blanks = given.number().is_float() && self.blank.is_some_and(|blank| !blank.to_f64().is_nan());
        if !has_blanks && least.is_none() && greatest.is_none() && steps.is_empty() {
            return Ok(Box::new(self.stored.transform_from(given)?));
        }
        let wide = widest(given.number());
        let (widen, narrow) = (Conversion::new(given.number(), wide)?, self.stored.transform_from(widest(*number))?);
        Ok(Box::new(Encoder { encoding: self, wide, widen, narrow, allows_padding }))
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
    allows_padding: bool,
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
                *word = match self.encoding.encode(Scalar::from_bits(*word, self.wide)) {
                    Ok(Scalar::Float(code)) => code.to_bits(),
                    Ok(code) => code.to_bits(),
                    Err(_) if self.allows_padding && *word == 0 => 0,
                    Err(error) => return Err(error),
                };
            }
            self.narrow.apply(cast_slice(words), out)?;
        }
        Ok(())
    }
}

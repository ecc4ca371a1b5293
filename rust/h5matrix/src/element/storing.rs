//! Converts numbers in memory to those of a dataset, which may have been made on another machine or by another program.

use super::transform::STACK_BYTES;
use super::{Conversion, ElementType, Exact, FloatLayout, NumberEncoding, NumberLayout, Transform, swap_bytes};
use crate::error::{Result, error};

/// A type that numbers can be stored as.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StoredNumber {
    /// The type in memory that has the same values, or else the widest of their kind.
    pub kind: ElementType,
    form: Form,
    is_swapped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    /// The bits of `kind`.
    Primitive,
    NarrowFloat(FloatLayout),
    Other(NumberLayout),
}

impl From<ElementType> for StoredNumber {
    fn from(kind: ElementType) -> Self {
        Self { kind, form: Form::Primitive, is_swapped: false }
    }
}

impl StoredNumber {
    pub(crate) fn of(number: NumberLayout) -> Option<Self> {
        Exact::check_decodable(&number).ok()?;
        let (kind, form) = match (number.element_type(), number.narrow_float(), number.encoding) {
            (Some(kind), ..) => (kind, Form::Primitive),
            (_, Some(float), _) => (ElementType::Float64, Form::NarrowFloat(float)),
            (.., NumberEncoding::Float(_)) => (ElementType::Float64, Form::Other(number)),
            (.., NumberEncoding::Signed) => (ElementType::Int64, Form::Other(number)),
            (.., NumberEncoding::Unsigned) => (ElementType::UInt64, Form::Other(number)),
        };
        Some(Self { kind, form, is_swapped: number.is_swapped() && !matches!(form, Form::Other(_)) })
    }

    pub(crate) fn size(self) -> usize {
        match self.form {
            Form::Primitive => self.kind.size(),
            Form::NarrowFloat(_) => 2,
            Form::Other(number) => number.size,
        }
    }

    pub(crate) fn transform_from(self, given: ElementType) -> Result<Storing> {
        Ok(Storing { conversion: Conversion::new(given.number(), self.kind)?, given: given.number(), stored: self })
    }
}

pub(crate) struct Storing {
    conversion: Conversion,
    given: NumberLayout,
    stored: StoredNumber,
}

impl Storing {
    fn narrow(&self, layout: FloatLayout, given: &[u8], out: &mut [u8]) -> Result<()> {
        const BATCH: usize = STACK_BYTES / 8;
        let mut doubles = [0; STACK_BYTES];
        for (given, out) in given.chunks(BATCH * self.input_size()).zip(out.chunks_mut(BATCH * 2)) {
            let doubles = &mut doubles[..out.len() * 4];
            self.conversion.apply(given, doubles)?;
            for (double, out) in doubles.as_chunks().0.iter().zip(out.chunks_exact_mut(2)) {
                let value = Exact::of_f64(f64::from_ne_bytes(*double));
                let misfit = || error!(Conversion, "the value {value} does not fit a 16-bit float");
                out.copy_from_slice(&(value.round(layout).ok_or_else(misfit)? as u16).to_ne_bytes());
            }
        }
        Ok(())
    }

    fn exactly(&self, number: &NumberLayout, given: &[u8], out: &mut [u8]) -> Result<()> {
        given.chunks_exact(self.given.size).zip(out.chunks_exact_mut(number.size)).try_for_each(|(given, out)| {
            let value = Exact::decode(&self.given, given);
            let misfit = || error!(Conversion, "the value {value} does not fit the type's {} bits", number.precision);
            value.encode(number, out).ok_or_else(misfit)
        })
    }
}

impl Transform for Storing {
    fn input_size(&self) -> usize {
        self.given.size
    }

    fn output_size(&self) -> usize {
        self.stored.size()
    }

    fn is_identity(&self) -> bool {
        self.conversion.is_identity() && self.stored.form == Form::Primitive && !self.stored.is_swapped
    }

    fn apply(&self, given: &[u8], out: &mut [u8]) -> Result<()> {
        match &self.stored.form {
            Form::Primitive => self.conversion.apply(given, out)?,
            Form::NarrowFloat(layout) => self.narrow(*layout, given, out)?,
            Form::Other(number) => self.exactly(number, given, out)?,
        }
        if self.stored.is_swapped {
            swap_bytes(self.stored.size(), out);
        }
        Ok(())
    }
}

//! Converts numbers in memory to those of a dataset, which may have been made on another machine or by another program.

use super::transform::STACK_BYTES;
use super::{
    ByteOrder, Conversion, ElementType, Exact, FloatLayout, NumberEncoding, NumberLayout, Transform, swap_bytes,
};
use crate::error::{Result, error};

/// A type that numbers can be stored as.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StoredNumber {
    /// The type in memory that has the same values, or for a 16-bit float `f64`.
    pub kind: ElementType,
    narrow_float: Option<FloatLayout>,
    is_swapped: bool,
}

impl From<ElementType> for StoredNumber {
    fn from(kind: ElementType) -> Self {
        Self { kind, narrow_float: None, is_swapped: false }
    }
}

impl StoredNumber {
    pub(crate) fn of(number: NumberLayout) -> Option<Self> {
        let (kind, narrow_float) = match number.encoding {
            NumberEncoding::Float(float @ (FloatLayout::HALF | FloatLayout::BFLOAT16))
                if number.size == 2 && number.order != ByteOrder::Vax =>
            {
                (ElementType::Float64, Some(float))
            }
            _ => (number.element_type()?, None),
        };
        Some(Self { kind, narrow_float, is_swapped: number.is_swapped() })
    }

    pub(crate) fn size(self) -> usize {
        if self.narrow_float.is_some() { 2 } else { self.kind.size() }
    }

    pub(crate) fn transform_from(self, given: ElementType) -> Result<Storing> {
        Ok(Storing { conversion: Conversion::new(given.number(), self.kind)?, stored: self })
    }
}

pub(crate) struct Storing {
    conversion: Conversion,
    stored: StoredNumber,
}

impl Storing {
    fn narrow(&self, layout: FloatLayout, given: &[u8], out: &mut [u8]) -> Result<()> {
        const BATCH: usize = STACK_BYTES / 8;
        let mut doubles = [0; STACK_BYTES];
        for (given, out) in given.chunks(BATCH * self.input_size()).zip(out.chunks_mut(BATCH * 2)) {
            let doubles = &mut doubles[..out.len() * 4];
            self.conversion.apply(given, doubles)?;
            for (double, out) in doubles.chunks_exact(8).zip(out.chunks_exact_mut(2)) {
                let value = Exact::decode(&ElementType::Float64.number(), double);
                let misfit = || error!(Conversion, "the value {value} does not fit a 16-bit float");
                out.copy_from_slice(&(value.round(layout).ok_or_else(misfit)? as u16).to_ne_bytes());
            }
        }
        Ok(())
    }
}

impl Transform for Storing {
    fn input_size(&self) -> usize {
        self.conversion.input_size()
    }

    fn output_size(&self) -> usize {
        self.stored.size()
    }

    fn is_identity(&self) -> bool {
        self.conversion.is_identity() && self.stored.narrow_float.is_none() && !self.stored.is_swapped
    }

    fn apply(&self, given: &[u8], out: &mut [u8]) -> Result<()> {
        match self.stored.narrow_float {
            Some(layout) => self.narrow(layout, given, out)?,
            None => self.conversion.apply(given, out)?,
        }
        if self.stored.is_swapped {
            swap_bytes(self.stored.size(), out);
        }
        Ok(())
    }
}

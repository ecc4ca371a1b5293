//! The attributes that mask and scale a variable.

use super::layout::{FILL_VALUE, default_fill};
use crate::element::{ElementType, NumberEncoding, NumberLayout};
use crate::error::Result;
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::ValueEncoding;
use crate::matrix::conventions::Attributes;
use crate::matrix::decoding::{Decoding, Operation, Scalar, Step, widest};
use crate::object::SCALING_ATTRIBUTES;

pub(crate) const ATTRIBUTES: [&str; 8] =
    [FILL_VALUE, "missing_value", "valid_range", "valid_min", "valid_max", "scale_factor", "add_offset", "_Unsigned"];

/// The nearest of netCDF's types, for the numbers that only other writers add to such a file.
fn kind_of(number: NumberLayout) -> ElementType {
    number.element_type().unwrap_or(if number.is_float() && number.size < 4 {
        ElementType::Float32
    } else {
        widest(number)
    })
}

pub(super) fn decoding(variable: &dyn Attributes, datatype: &Datatype, stored: NumberLayout) -> Result<Decoding> {
    rules(variable, datatype, stored).map(|(decoding, _)| decoding)
}

/// How values are stored in a variable of this type.
pub(crate) fn encoding(variable: &dyn Attributes, datatype: &Datatype) -> Result<Option<ValueEncoding>> {
    let Some(stored) = datatype.number() else { return Ok(None) };
    rules(variable, datatype, stored).map(|(decoding, blank)| ValueEncoding::new(decoding, blank))
}

/// The variable's `_FillValue`, if its type `kind` holds that.
pub(crate) fn fill_value(variable: &dyn Attributes, kind: ElementType) -> Result<Option<Scalar>> {
    Ok(variable.numbers(FILL_VALUE)?.and_then(|(values, _)| values.first()?.exactly(kind)))
}

/// The stored number that netCDF gives beyond the end of a variable of `kind`.
pub(super) fn blank(variable: &dyn Attributes, kind: ElementType) -> Result<Scalar> {
    let of_bytes = if kind == ElementType::UInt8 { u8::MAX.into() } else { (i8::MIN + 1).into() };
    Ok(fill_value(variable, kind)?.or(default_fill(kind)).unwrap_or(Scalar::Integer(of_bytes)))
}

/// Whether the variable's values are floats before any is masked.
pub(super) fn gives_floats(variable: &dyn Attributes, datatype: &Datatype, stored: NumberLayout) -> Result<bool> {
    let steps = decoding(variable, datatype, stored)?.steps;
    Ok(steps.last().map_or(stored, |step| step.result.number()).is_float())
}

/// How the variable is read, and the number that is written for NaN.
fn rules(variable: &dyn Attributes, datatype: &Datatype, stored: NumberLayout) -> Result<(Decoding, Option<Scalar>)> {
    let is_unsigned = stored.encoding == NumberEncoding::Signed
        && matches!(variable.text("_Unsigned")?.as_deref(), Some("true" | "True"));
    let number = if is_unsigned { NumberLayout { encoding: NumberEncoding::Unsigned, ..stored } } else { stored };
    // The attributes have the variable's signed type, and are reinterpreted along with it.
    let as_read = |value| match value {
        Scalar::Integer(value) if is_unsigned && value < 0 => Scalar::Integer(value + (1 << stored.precision.min(64))),
        other => other,
    };
    let fitting = |name| -> Result<Vec<Scalar>> {
        let values = variable.numbers(name)?.map(|(values, _)| values).unwrap_or_default();
        let exact = values.into_iter().map(|value| value.exactly(kind_of(stored)).map(as_read));
        Ok(exact.collect::<Option<_>>().unwrap_or_default())
    };
    let (mut missing, others) = (fitting(FILL_VALUE)?, fitting("missing_value")?);
    let default = stored.element_type().and_then(default_fill).map(as_read);
    // Not every reader masks the default fill value, so a float keeps its NaN unless an attribute names a number.
    let blank = missing.first().or(others.first()).copied().or(default.filter(|_| !stored.is_float()));
    let expects_missing = !missing.is_empty() || !others.is_empty();
    if missing.is_empty() {
        missing.extend(default);
    }
    missing.extend(others);
    let (least, greatest) = match fitting("valid_range")?[..] {
        [least, greatest] => (Some(least), Some(greatest)),
        _ => (fitting("valid_min")?.first().copied(), fitting("valid_max")?.first().copied()),
    };
    let is_enum = matches!(datatype.type_class(), TypeClass::Enum { .. });
    let steps = if is_enum { Vec::new() } else { scaling(variable, kind_of(number))? };
    Ok((Decoding { number, missing, expects_missing, least, greatest, steps }, blank))
}

fn scaling(variable: &dyn Attributes, mut kind: ElementType) -> Result<Vec<Step>> {
    let mut operands = [None; 2];
    for (operand, name) in operands.iter_mut().zip(SCALING_ATTRIBUTES.map(|(name, _)| name)) {
        let single = variable.numbers(name)?.filter(|(values, _)| values.len() == 1);
        *operand = single.map(|(values, number)| (values[0], kind_of(number)));
        // If the scale or the offset is not a single number, both are ignored.
        if operand.is_none() && variable.has(name)? {
            return Ok(Vec::new());
        }
    }
    let [scale, offset] = operands;
    if scale.is_none_or(|(scale, _)| scale.to_f64() == 1.0) && offset.is_none_or(|(offset, _)| offset.to_f64() == 0.0) {
        // With both present, the values still take the type of the scale.
        let cast = |(operand, result)| Step { operation: Operation::Multiply, operand, result };
        return Ok(Vec::from_iter(scale.filter(|&(_, own)| offset.is_some() && own != kind).map(cast)));
    }
    let steps =
        [(Operation::Multiply, scale), (Operation::Add, offset)].into_iter().filter_map(|(operation, operand)| {
            let (operand, own) = operand?;
            kind = kind.promoted(own);
            Some(Step { operation, operand, result: kind })
        });
    Ok(steps.collect())
}

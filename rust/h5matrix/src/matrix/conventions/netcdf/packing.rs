//! The attributes that mask and scale a variable.

use crate::element::{ElementType, NumberEncoding, NumberLayout};
use crate::error::Result;
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::ValueEncoding;
use crate::matrix::conventions::Attributes;
use crate::matrix::decoding::{Decoding, Operation, Scalar, Step, widest};

pub(crate) const ATTRIBUTES: [&str; 8] =
    ["_FillValue", "missing_value", "valid_range", "valid_min", "valid_max", "scale_factor", "add_offset", "_Unsigned"];

/// `NC_FILL_FLOAT` and `NC_FILL_DOUBLE` are the same number.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

/// Bytes have no default fill value, since all their 256 values may be needed.
fn default_fill(kind: ElementType) -> Option<Scalar> {
    Some(Scalar::Integer(match kind {
        ElementType::Float32 | ElementType::Float64 => return Some(Scalar::Float(FLOAT_FILL)),
        ElementType::Bool | ElementType::Int8 | ElementType::UInt8 => return None,
        ElementType::Int16 => (i16::MIN + 1).into(),
        ElementType::Int32 => (i32::MIN + 1).into(),
        ElementType::Int64 => (i64::MIN + 2).into(),
        ElementType::UInt16 => u16::MAX.into(),
        ElementType::UInt32 => u32::MAX.into(),
        ElementType::UInt64 => (u64::MAX - 1).into(),
    }))
}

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
    let (mut missing, others) = (fitting("_FillValue")?, fitting("missing_value")?);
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
    for (operand, name) in operands.iter_mut().zip(["scale_factor", "add_offset"]) {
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

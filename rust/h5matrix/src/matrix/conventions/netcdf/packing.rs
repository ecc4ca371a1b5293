//! The attributes that mask and scale a variable.

use crate::element::{ElementType, NumberEncoding, NumberLayout};
use crate::error::Result;
use crate::format::datatype::TypeClass;
use crate::matrix::conventions::lookup::{has, text};
use crate::matrix::decoding::{Decoding, Operation, Scalar, Step, widest};
use crate::object::{Dataset, Value};

pub(super) const ATTRIBUTES: [&str; 8] =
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

/// An attribute's numbers and their type.
fn numbers(dataset: &Dataset, name: &str) -> Result<Option<(Vec<Scalar>, ElementType)>> {
    let Some(attribute) = dataset.find_attribute(name)? else { return Ok(None) };
    let Some(number) = attribute.datatype().number() else { return Ok(None) };
    let scalar = |value: &Value| value.as_integer().map(Scalar::Integer).or(value.as_f64().map(Scalar::Float));
    Ok(Some((attribute.read_values()?.iter().filter_map(scalar).collect(), kind_of(number))))
}

/// The value as one of `kind`, if that changes nothing.
fn exactly(value: Scalar, kind: ElementType) -> Option<Scalar> {
    let (float, bits) = (value.to_f64(), 8 * kind.size());
    let range = match kind.number().encoding {
        NumberEncoding::Float(_) => {
            let fits = kind == ElementType::Float64 || float.is_nan() || f64::from(float as f32) == float;
            return fits.then_some(Scalar::Float(float));
        }
        NumberEncoding::Signed => -(1 << (bits - 1))..1 << (bits - 1),
        NumberEncoding::Unsigned => 0..1 << bits,
    };
    let integer = match value {
        Scalar::Integer(integer) => integer,
        Scalar::Float(_) => (float.fract() == 0.0).then_some(float as i128)?,
    };
    range.contains(&integer).then_some(Scalar::Integer(integer))
}

/// The type of NumPy's sum or product of two types.
fn promoted(a: ElementType, b: ElementType) -> ElementType {
    use ElementType::{Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64};
    let holds = |wide: NumberLayout, narrow: NumberLayout| match (wide.encoding, narrow.encoding) {
        (NumberEncoding::Float(_), NumberEncoding::Float(_))
        | (NumberEncoding::Signed, NumberEncoding::Signed)
        | (NumberEncoding::Unsigned, NumberEncoding::Unsigned) => wide.size >= narrow.size,
        (NumberEncoding::Float(_), _) | (NumberEncoding::Signed, NumberEncoding::Unsigned) => wide.size > narrow.size,
        _ => false,
    };
    let holds_both = |kind: &ElementType| holds(kind.number(), a.number()) && holds(kind.number(), b.number());
    [UInt8, Int8, UInt16, Int16, UInt32, Int32, UInt64, Int64, Float32].into_iter().find(holds_both).unwrap_or(Float64)
}

pub(super) fn decoding(dataset: &Dataset) -> Result<Decoding> {
    let stored = dataset.number()?;
    let is_unsigned = stored.encoding == NumberEncoding::Signed
        && matches!(text(dataset, "_Unsigned")?.as_deref(), Some("true" | "True"));
    let number = if is_unsigned { NumberLayout { encoding: NumberEncoding::Unsigned, ..stored } } else { stored };
    // The attributes have the variable's signed type, and are reinterpreted along with it.
    let as_read = |value| match value {
        Scalar::Integer(value) if is_unsigned && value < 0 => Scalar::Integer(value + (1 << stored.precision.min(64))),
        other => other,
    };
    let fitting = |name| -> Result<Vec<Scalar>> {
        let values = numbers(dataset, name)?.map(|(values, _)| values).unwrap_or_default();
        let exact = values.into_iter().map(|value| exactly(value, kind_of(stored)).map(as_read));
        Ok(exact.collect::<Option<_>>().unwrap_or_default())
    };
    let mut missing = fitting("_FillValue")?;
    if missing.is_empty() {
        missing.extend(stored.element_type().and_then(default_fill).map(as_read));
    }
    missing.extend(fitting("missing_value")?);
    let (least, greatest) = match fitting("valid_range")?[..] {
        [least, greatest] => (Some(least), Some(greatest)),
        _ => (fitting("valid_min")?.first().copied(), fitting("valid_max")?.first().copied()),
    };
    let is_enum = matches!(dataset.datatype().type_class(), TypeClass::Enum { .. });
    let steps = if is_enum { Vec::new() } else { scaling(dataset, kind_of(number))? };
    Ok(Decoding { number, missing, least, greatest, steps })
}

fn scaling(dataset: &Dataset, mut kind: ElementType) -> Result<Vec<Step>> {
    let mut operands = [None; 2];
    for (operand, name) in operands.iter_mut().zip(["scale_factor", "add_offset"]) {
        *operand =
            numbers(dataset, name)?.filter(|(values, _)| values.len() == 1).map(|(values, kind)| (values[0], kind));
        // If the scale or the offset is not a single number, both are ignored.
        if operand.is_none() && has(dataset, name)? {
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
            kind = promoted(kind, own);
            Some(Step { operation, operand, result: kind })
        });
    Ok(steps.collect())
}

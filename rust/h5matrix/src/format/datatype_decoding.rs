//! Decodes the datatype message.

use super::datatype::{Datatype, Member, Padding, ReferenceFormat, StringFormat, TypeClass};
use super::{Cursor, Limits, element_count, text, until_zero};
use crate::element::{ByteOrder, Exact, FloatLayout, NumberEncoding, NumberLayout};
use crate::error::Result;

/// The limit on `depth` bounds the recursion here, and in all other code that handles nested types.
pub(super) fn decode(cursor: &mut Cursor<'_>, limits: &Limits, depth: usize) -> Result<Datatype> {
    limits.check_type_depth(depth)?;
    let (first, bits, size) = (cursor.u8()?, cursor.uint(3)? as u32, cursor.u32()? as usize);
    let version = first >> 4;
    if !(1..=5).contains(&version) {
        return Err(cursor.unsupported(format_args!("version {version}")));
    }
    cursor.require(size > 0, "its elements have no size")?;
    let address_size = cursor.sizes.address;
    let class = match first & 15 {
        class @ (0 | 1 | 2 | 4) => decode_number(cursor, class, bits, size)?,
        3 => TypeClass::FixedString(string_format(bits)),
        5 => TypeClass::Opaque(text(until_zero(cursor.take(bits as usize & 0xFF)?))),
        6 => TypeClass::Compound(
            (0..bits & 0xFFFF).map(|_| decode_member(cursor, version, size, limits, depth)).collect::<Result<_>>()?,
        ),
        7 => TypeClass::Reference(match bits & 15 {
            0 => ReferenceFormat::Object,
            1 => ReferenceFormat::Region,
            2..=4 => ReferenceFormat::Revised,
            other => return Err(cursor.unsupported(format_args!("reference type {other}"))),
        }),
        8 => decode_enum(cursor, version, bits as usize & 0xFFFF, size, limits, depth)?,
        9 => {
            cursor.require(size >= 8 + address_size, "it is too small for a variable-length value")?;
            let base = decode(cursor, limits, depth + 1)?;
            if bits & 15 == 1 { TypeClass::VariableString(string_format(bits >> 4)) } else { TypeClass::Sequence(base) }
        }
        10 => {
            let rank = usize::from(cursor.u8()?);
            limits.check_rank(rank)?;
            cursor.skip(if version < 3 { 3 } else { 0 })?;
            let shape = (0..rank).map(|_| cursor.uint(4)).collect::<Result<_>>()?;
            cursor.skip(if version < 3 { 4 * rank } else { 0 })?;
            let base = decode(cursor, limits, depth + 1)?;
            let array = array_of(cursor, base, shape)?;
            cursor.require(array.size() <= size, "an array is smaller than its entries")?;
            return Ok(array.padded_to(size));
        }
        11 if bits & 7 == 1 => {
            let base = decode(cursor, limits, depth + 1)?;
            cursor.require(base.number().is_some() && size / 2 >= base.size(), "a complex number has invalid parts")?;
            TypeClass::Complex(base)
        }
        11 => return Err(cursor.unsupported("a complex number that is not a real and an imaginary part")),
        other => return Err(cursor.unsupported(format_args!("type class {other}"))),
    };
    Ok(Datatype::new(size, class))
}

fn string_format(bits: u32) -> StringFormat {
    let padding = match bits & 15 {
        1 => Padding::Zeros,
        2 => Padding::Spaces,
        _ => Padding::Terminated,
    };
    StringFormat { padding, is_utf8: bits >> 4 & 15 == 1 }
}

fn decode_number(cursor: &mut Cursor<'_>, class: u8, bits: u32, size: usize) -> Result<TypeClass> {
    let order = match bits & 0x41 {
        0x41 if class == 1 => ByteOrder::Vax,
        1 | 0x41 => ByteOrder::Big,
        _ => ByteOrder::Little,
    };
    let (offset, precision) = (if class == 2 { 0 } else { cursor.u16()? }, cursor.u16()?);
    let encoding = match class {
        1 => NumberEncoding::Float(FloatLayout {
            sign_at: (bits >> 8) as u8,
            exponent_at: cursor.u8()?,
            exponent_bits: cursor.u8()?,
            mantissa_at: cursor.u8()?,
            mantissa_bits: cursor.u8()?,
            exponent_bias: cursor.u32()?,
            implied_one: bits >> 4 & 3 == 2,
        }),
        0 if bits & 8 != 0 => NumberEncoding::Signed,
        2 => NumberEncoding::Signed,
        _ => NumberEncoding::Unsigned,
    };
    let number = NumberLayout { size, order, offset, precision, encoding };
    cursor.require(number.is_consistent(), "the bits of a number do not fit its size")?;
    Ok(match class {
        0 => TypeClass::Integer(number),
        1 => TypeClass::Float(number),
        2 => TypeClass::Time(number),
        _ => TypeClass::BitField(number),
    })
}

fn decode_name(cursor: &mut Cursor<'_>, version: u8) -> Result<String> {
    let start = cursor.position();
    let name = text(cursor.c_string()?);
    if version < 3 {
        cursor.pad_from(start)?;
    }
    Ok(name)
}

fn decode_member(cursor: &mut Cursor<'_>, version: u8, size: usize, limits: &Limits, depth: usize) -> Result<Member> {
    let name = decode_name(cursor, version)?;
    let offset = cursor.uint(if version < 3 { 4 } else { super::width_for(size as u64) })? as usize;
    // Before there were array types, a member could have up to four axes of its own.
    let mut shape = Vec::new();
    if version == 1 {
        let rank = cursor.u8()?;
        cursor.skip(11)?;
        shape = (0..4).map(|_| cursor.uint(4)).collect::<Result<_>>()?;
        shape.truncate(rank.into());
    }
    let mut datatype = decode(cursor, limits, depth + 1 + usize::from(!shape.is_empty()))?;
    if !shape.is_empty() {
        datatype = array_of(cursor, datatype, shape)?;
    }
    cursor.require(
        offset.checked_add(datatype.size()).is_some_and(|end| end <= size),
        "a member lies outside its compound",
    )?;
    Ok(Member { name, offset, datatype })
}

fn array_of(cursor: &Cursor<'_>, base: Datatype, shape: Vec<u64>) -> Result<Datatype> {
    let size = element_count(&shape).and_then(|count| u32::try_from(count.checked_mul(base.size() as u64)?).ok());
    match size {
        Some(size @ 1..) => Ok(Datatype::new(size as usize, TypeClass::Array { base, shape })),
        _ => Err(cursor.corrupt("an array has an invalid shape")),
    }
}

fn decode_enum(
    cursor: &mut Cursor<'_>,
    version: u8,
    count: usize,
    size: usize,
    limits: &Limits,
    depth: usize,
) -> Result<TypeClass> {
    let base = decode(cursor, limits, depth + 1)?;
    let number = base.number().filter(|number| !number.is_float() && number.size == size);
    let number = number.ok_or_else(|| cursor.corrupt("an enum is not based on an integer of its size"))?;
    Exact::check_decodable(&number)?;
    let mut members = (0..count).map(|_| Ok((decode_name(cursor, version)?, 0))).collect::<Result<Vec<_>>>()?;
    for (_, value) in &mut members {
        let exact = Exact::decode(&number, cursor.take(size)?);
        *value = exact.to_integer().ok_or_else(|| cursor.unsupported("an enum value beyond 127 bits"))?;
    }
    Ok(TypeClass::Enum { base, members })
}

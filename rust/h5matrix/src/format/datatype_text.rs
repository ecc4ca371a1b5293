//! Describes a type on one line, in the terms of `h5ls` that do not depend on the machine.

use std::fmt;

use super::datatype::{Datatype, Padding, ReferenceFormat, StringFormat, TypeClass};
use crate::element::{ByteOrder, FloatLayout, NumberEncoding, NumberLayout};

impl fmt::Display for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.type_class() {
            TypeClass::Integer(number) if number.encoding == NumberEncoding::Unsigned => {
                spell(f, number, "unsigned integer")
            }
            TypeClass::Integer(number) => spell(f, number, "integer"),
            TypeClass::Float(number) => match (number.size, number.encoding) {
                (2, NumberEncoding::Float(FloatLayout::BFLOAT16)) => spell(f, number, "bfloat16 float"),
                (2, NumberEncoding::Float(FloatLayout::HALF))
                | (4, NumberEncoding::Float(FloatLayout::SINGLE))
                | (8, NumberEncoding::Float(FloatLayout::DOUBLE)) => {
                    spell(f.write_str("IEEE ").map(|()| f)?, number, "float")
                }
                _ => spell(f, number, "floating-point"),
            },
            TypeClass::BitField(number) => spell(f, number, "bitfield"),
            TypeClass::Time(number) => spell(f, number, "time"),
            TypeClass::FixedString(format) => write!(f, "{}-byte {format}", self.size()),
            TypeClass::VariableString(format) => write!(f, "variable-length {format}"),
            TypeClass::Opaque(_) => write!(f, "{}-byte opaque type", self.size()),
            TypeClass::Compound(members) => {
                f.write_str("struct {")?;
                for (index, member) in members.iter().enumerate() {
                    write!(f, "{}{:?}: {}", if index == 0 { "" } else { ", " }, member.name, member.datatype)?;
                }
                f.write_str("}")
            }
            TypeClass::Reference(ReferenceFormat::Object) => f.write_str("object reference"),
            TypeClass::Reference(ReferenceFormat::Region) => f.write_str("dataset region reference"),
            TypeClass::Reference(ReferenceFormat::Revised) => f.write_str("standard reference"),
            TypeClass::Enum { base, .. } => write!(f, "enum {base}"),
            TypeClass::Sequence(base) => write!(f, "variable length of {base}"),
            TypeClass::Array { base, shape } => {
                write!(f, "[{}] {base}", shape.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
            }
            TypeClass::Complex(base) => write!(f, "complex number of {base}"),
        }
    }
}

fn spell(f: &mut fmt::Formatter<'_>, number: &NumberLayout, noun: &str) -> fmt::Result {
    let order = match number.order {
        _ if number.size == 1 => "",
        ByteOrder::Little => " little-endian",
        ByteOrder::Big => " big-endian",
        ByteOrder::Vax => " mixed-endian",
    };
    write!(f, "{}-bit{order} {noun}", 8 * number.size as u64)?;
    if u64::from(number.precision) != 8 * number.size as u64 {
        write!(f, " ({} bits of precision beginning at bit {})", number.precision, number.offset)?;
    }
    Ok(())
}

impl fmt::Display for StringFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let padding = match self.padding {
            Padding::Terminated => "null-terminated",
            Padding::Zeros => "null-padded",
            Padding::Spaces => "space-padded",
        };
        write!(f, "{padding} {} string", if self.is_utf8 { "UTF-8" } else { "ASCII" })
    }
}

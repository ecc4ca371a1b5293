//! Describes a datatype to Java.

use h5matrix::{Datatype, FloatLayout, Member, NumberEncoding, NumberLayout, TypeClass};

use crate::codec::unlisted;
use crate::wire;

/// The recursion is as deep as the type, which the library limits.
impl From<&Datatype> for wire::Datatype {
    fn from(datatype: &Datatype) -> Self {
        Self {
            size: datatype.size() as u64,
            committed_at: datatype.committed_at(),
            text: datatype.to_string(),
            type_class: datatype.type_class().into(),
        }
    }
}

impl From<&TypeClass> for wire::TypeClass {
    fn from(class: &TypeClass) -> Self {
        let boxed = |base: &Datatype| Box::new(base.into());
        match class {
            TypeClass::Integer(number) | TypeClass::Float(number) => match &number.encoding {
                NumberEncoding::Signed => Self::OfInteger { layout: number.into(), is_signed: true },
                NumberEncoding::Unsigned => Self::OfInteger { layout: number.into(), is_signed: false },
                NumberEncoding::Float(fields) => Self::OfFloat { layout: number.into(), fields: fields.into() },
                _ => unlisted(),
            },
            TypeClass::BitField(number) => Self::OfBitField { layout: number.into() },
            TypeClass::Time(number) => Self::OfTime { layout: number.into() },
            TypeClass::FixedString(text) => Self::OfFixedString { padding: text.padding, is_utf8: text.is_utf8 },
            TypeClass::VariableString(text) => Self::OfVariableString { padding: text.padding, is_utf8: text.is_utf8 },
            TypeClass::Opaque(tag) => Self::OfOpaque { tag: tag.clone() },
            TypeClass::Compound(members) => Self::OfCompound { members: members.iter().map(Into::into).collect() },
            TypeClass::Reference(format) => Self::OfReference { format: *format },
            TypeClass::Enum { base, members, .. } => {
                let member = |(name, value): &(String, i128)| wire::EnumMember { name: name.clone(), value: *value };
                Self::OfEnum { base: boxed(base), members: members.iter().map(member).collect() }
            }
            TypeClass::Sequence(base) => Self::OfSequence { base: boxed(base) },
            TypeClass::Array { base, shape, .. } => Self::OfArray { base: boxed(base), shape: shape.clone() },
            TypeClass::Complex(base) => Self::OfComplex { base: boxed(base) },
            _ => unlisted(),
        }
    }
}

impl From<&Member> for wire::Member {
    fn from(member: &Member) -> Self {
        Self { name: member.name.clone(), offset: member.offset as u64, datatype: (&member.datatype).into() }
    }
}

impl From<&NumberLayout> for wire::NumberLayout {
    fn from(number: &NumberLayout) -> Self {
        Self { order: number.order, offset: number.offset.into(), precision: number.precision.into() }
    }
}

impl From<&FloatLayout> for wire::FloatLayout {
    fn from(fields: &FloatLayout) -> Self {
        Self {
            sign_at: fields.sign_at.into(),
            exponent_at: fields.exponent_at.into(),
            exponent_bits: fields.exponent_bits.into(),
            exponent_bias: fields.exponent_bias.into(),
            mantissa_at: fields.mantissa_at.into(),
            mantissa_bits: fields.mantissa_bits.into(),
            implied_one: fields.implied_one,
        }
    }
}

//! Describes a datatype to Java, and takes one from it.

use h5matrix::{Datatype, FloatLayout, Member, NumberEncoding, NumberLayout, TypeClass, internal};
use jni::Env;

use crate::codec::{ByteArray, Decode, Decoder, unlisted};
use crate::failure::Result;
use crate::wire::{self, NewType};

pub(crate) struct GivenType(pub Datatype);

impl Decode for GivenType {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        Ok(Self(internal::decode_datatype(&decoder.byte_array()?)?))
    }
}

pub(crate) fn new_datatype(_: &mut Env, recipe: NewType) -> Result<wire::Datatype> {
    let size = |bytes: u64| bytes.try_into().unwrap_or(usize::MAX);
    let datatype = match recipe {
        NewType::Of { element_type } => Datatype::of(element_type),
        NewType::Float16 => Datatype::float16(),
        NewType::Bfloat16 => Datatype::bfloat16(),
        NewType::BitField { bytes } => Datatype::bit_field(bytes as usize)?,
        NewType::VariableString => Datatype::string(),
        NewType::FixedString { bytes } => Datatype::fixed_string(size(bytes))?,
        NewType::Opaque { bytes, tag } => Datatype::opaque(size(bytes), &tag)?,
        NewType::Reference { format } => Datatype::reference(format),
        NewType::Enumeration { base, names, values } => {
            Datatype::enumeration(&base.0, names.into_iter().zip(values.into_iter().map(i128::from)))?
        }
        NewType::Compound { names, types } => {
            Datatype::compound(names.into_iter().zip(types.into_iter().map(|given| given.0)))?
        }
        NewType::Array { base, shape } => Datatype::array(&base.0, &shape)?,
        NewType::Sequence { base } => Datatype::sequence(&base.0)?,
        NewType::Complex { part } => Datatype::complex(&part.0)?,
        NewType::WithByteOrder { base, order } => base.0.with_byte_order(order)?,
        NewType::WithPadding { base, padding } => base.0.with_padding(padding)?,
        NewType::Ascii { base } => base.0.ascii()?,
    };
    Ok((&datatype).into())
}

/// The recursion is as deep as the type, which the library limits.
impl From<&Datatype> for wire::Datatype {
    fn from(datatype: &Datatype) -> Self {
        Self {
            size: datatype.size() as u64,
            committed_at: datatype.committed_at(),
            text: datatype.to_string(),
            type_class: datatype.type_class().into(),
            message: ByteArray(internal::encode_datatype(datatype)),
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

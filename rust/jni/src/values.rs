//! Elements of any type. They go to Java without tags, since `io.h5matrix.ValueReader` reads them by their datatype.
//! Only the types that exact values may give as bytes have a flag for that.
//! They come from `io.h5matrix.ValueEncoder` with tags, so that the library is the one to refuse what does not fit.

use std::ops::Range;

use h5matrix::{Reference, Region, Spacing, Value, internal};

use crate::codec::{Decode, Decoder, Encode, Encoder, unknown_tag, unlisted};
use crate::failure::Result;
use crate::wire;

pub(crate) struct GivenValue(pub Value);

/// Java limits how deep values nest, and so this recursion.
impl Decode for GivenValue {
    fn decode(decoder: &mut Decoder) -> Result<Self> {
        let value = match decoder.tag()? {
            0 => Value::Integer(decoder.next()?),
            1 => Value::Float(decoder.next()?),
            2 => decoder.next().map(|wire::ComplexValue { real, imaginary }| Value::Complex(real, imaginary))?,
            3 => Value::String(decoder.next()?),
            4 => decoder.next().map(|wire::EnumValue { value, name }| internal::enum_value(value, name))?,
            5 => Value::Opaque(decoder.byte_array()?),
            6 => {
                let (names, values): (Vec<String>, Vec<Self>) = (decoder.next()?, decoder.next()?);
                Value::compound(names.into_iter().zip(values.into_iter().map(Value::from)))
            }
            7 => decoder.next::<Vec<Self>>()?.into(),
            8 => Value::Reference(decoder.next::<bool>()?.then(|| decode_reference(decoder)).transpose()?),
            tag => return Err(unknown_tag("Value", tag)),
        };
        Ok(Self(value))
    }
}

impl From<GivenValue> for Value {
    fn from(given: GivenValue) -> Self {
        given.0
    }
}

fn decode_reference(decoder: &mut Decoder) -> Result<Reference> {
    let wire::ReferenceTarget { address, file, region, attribute } = decoder.next()?;
    let mut reference = internal::reference_to(address, decoder.next()?);
    (reference.file, reference.region, reference.attribute) = (file, region.map(Into::into), attribute);
    Ok(reference)
}

impl Encode for Value {
    fn encode(&self, encoder: &mut Encoder) {
        if matches!(self, Self::Float(_) | Self::Complex(..) | Self::String(_) | Self::Opaque(_)) {
            matches!(self, Self::Opaque(_)).encode(encoder);
        }
        match self {
            Self::Integer(value) => value.encode(encoder),
            Self::Float(value) => value.encode(encoder),
            Self::Complex(real, imaginary) => wire::ComplexValue { real: *real, imaginary: *imaginary }.encode(encoder),
            Self::String(text) => text.encode(encoder),
            Self::Enum { value, name, .. } => wire::EnumValue { value: *value, name: name.clone() }.encode(encoder),
            Self::Opaque(bytes) => encoder.byte_array(bytes),
            Self::Compound(members) => members.iter().for_each(|(_, member)| member.encode(encoder)),
            Self::List(entries) => entries.encode(encoder),
            Self::Reference(reference) => reference.as_ref().map(wire::ReferenceTarget::from).encode(encoder),
            _ => unlisted(),
        }
    }
}

impl From<&Reference> for wire::ReferenceTarget {
    fn from(reference: &Reference) -> Self {
        let Reference { address, file, region, attribute, .. } = reference.clone();
        Self { address, file, region: region.map(Into::into), attribute }
    }
}

impl From<Region> for wire::Region {
    fn from(region: Region) -> Self {
        let range = |Range { start, end }| wire::Range { start, end };
        let block = |ranges: Vec<_>| ranges.into_iter().map(range).collect();
        let spacing = |Spacing { start, stride, count, length, .. }| wire::Spacing { start, stride, count, length };
        match region {
            Region::None => Self::None,
            Region::All => Self::All,
            Region::Points(points) => Self::Points { points },
            Region::Blocks(blocks) => Self::Blocks { blocks: blocks.into_iter().map(block).collect() },
            Region::Regular(axes) => Self::Regular { axes: axes.into_iter().map(spacing).collect() },
            _ => unlisted(),
        }
    }
}

impl From<wire::Region> for Region {
    fn from(region: wire::Region) -> Self {
        let block = |ranges: Vec<_>| ranges.into_iter().map(|wire::Range { start, end }| start..end).collect();
        let spacing = |wire::Spacing { start, stride, count, length }| internal::spacing(start, stride, count, length);
        match region {
            wire::Region::None => Self::None,
            wire::Region::All => Self::All,
            wire::Region::Points { points } => Self::Points(points),
            wire::Region::Blocks { blocks } => Self::Blocks(blocks.into_iter().map(block).collect()),
            wire::Region::Regular { axes } => Self::Regular(axes.into_iter().map(spacing).collect()),
        }
    }
}

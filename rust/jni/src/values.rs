//! Encodes elements of any type. They have no tags, since `io.h5matrix.ValueReader` reads them by their datatype.

use std::ops::Range;

use h5matrix::{Reference, Region, Spacing, Value};

use crate::codec::{Encode, Encoder, unlisted};
use crate::wire;

impl Encode for Value {
    fn encode(&self, encoder: &mut Encoder) {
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

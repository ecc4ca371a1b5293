//! The formats that OUT's ending names, and the element types that can be asked for.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use h5matrix::ElementType;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Flat(Flat),
    Hdf5(Container),
}

/// A format that is written as a stream of bytes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flat {
    Npy,
    Csv,
    MatrixMarket,
}

/// A kind of HDF5 file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Plain,
    AnnData,
    Matlab,
    NetCdf,
}

impl Format {
    pub(super) fn of(out: &Path) -> Option<Self> {
        Some(match &*out.extension()?.to_str()?.to_ascii_lowercase() {
            "npy" => Self::Flat(Flat::Npy),
            "csv" => Self::Flat(Flat::Csv),
            "mtx" => Self::Flat(Flat::MatrixMarket),
            "h5" | "hdf5" => Self::Hdf5(Container::Plain),
            "h5ad" => Self::Hdf5(Container::AnnData),
            "mat" => Self::Hdf5(Container::Matlab),
            "nc" => Self::Hdf5(Container::NetCdf),
            _ => return None,
        })
    }

    /// Whether the values keep their type unless another is asked for.
    pub(super) fn keeps_types(self) -> bool {
        matches!(self, Self::Hdf5(container) if container != Container::Plain)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Stored,
    Named(ElementType),
}

const TYPES: [(&str, Type); 12] = [
    ("stored", Type::Stored),
    ("float64", Type::Named(ElementType::Float64)),
    ("float32", Type::Named(ElementType::Float32)),
    ("int8", Type::Named(ElementType::Int8)),
    ("int16", Type::Named(ElementType::Int16)),
    ("int32", Type::Named(ElementType::Int32)),
    ("int64", Type::Named(ElementType::Int64)),
    ("uint8", Type::Named(ElementType::UInt8)),
    ("uint16", Type::Named(ElementType::UInt16)),
    ("uint32", Type::Named(ElementType::UInt32)),
    ("uint64", Type::Named(ElementType::UInt64)),
    ("bool", Type::Named(ElementType::Bool)),
];

impl Type {
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        let find = |given: String| TYPES.into_iter().find(|(name, _)| *name == given).map(|(_, kind)| kind);
        PossibleValuesParser::new(TYPES.map(|(name, _)| name)).try_map(move |given| find(given).ok_or("no such type"))
    }
}

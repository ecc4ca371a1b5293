//! The formats that OUT's ending names, and the element types that can be asked for.

use std::path::Path;

use clap::builder::TypedValueParser;
use h5matrix::{ElementType, ExportFormat};

use crate::choices::{ELEMENT_TYPES, one_of};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Flat(ExportFormat),
    Hdf5(Container),
}

/// A kind of HDF5 file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Plain,
    AnnData,
    Matlab,
    NetCdf,
}

const FORMATS: [(&str, Format); 8] = [
    ("csv", Format::Flat(ExportFormat::Csv)),
    ("tsv", Format::Flat(ExportFormat::Tsv)),
    ("npy", Format::Flat(ExportFormat::Npy)),
    ("mtx", Format::Flat(ExportFormat::MatrixMarket)),
    ("h5", Format::Hdf5(Container::Plain)),
    ("h5ad", Format::Hdf5(Container::AnnData)),
    ("mat", Format::Hdf5(Container::Matlab)),
    ("nc", Format::Hdf5(Container::NetCdf)),
];

pub(super) fn is_gzip(out: &Path) -> bool {
    out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"))
}

impl Format {
    pub(super) fn of(out: &Path) -> Option<Self> {
        let name = if is_gzip(out) { Path::new(out.file_stem()?) } else { out };
        let ending = name.extension()?.to_str()?.to_ascii_lowercase().replace("hdf5", "h5");
        FORMATS.into_iter().find(|(name, _)| *name == ending).map(|(_, format)| format)
    }

    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        one_of(&FORMATS)
    }

    /// Whether it is CSV or TSV.
    pub(super) fn is_delimited(self) -> bool {
        matches!(self, Self::Flat(ExportFormat::Csv | ExportFormat::Tsv))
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

impl Type {
    pub(super) fn parser() -> impl TypedValueParser<Value = Self> {
        let named = ELEMENT_TYPES.map(|(name, kind)| (name, Self::Named(kind)));
        one_of(&[&[("stored", Self::Stored)], &named[..]].concat())
    }
}

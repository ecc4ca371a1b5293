//! Arguments that take one of a few names.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use h5matrix::ElementType;

pub const ELEMENT_TYPES: [(&str, ElementType); 11] = [
    ("float64", ElementType::Float64),
    ("float32", ElementType::Float32),
    ("int8", ElementType::Int8),
    ("int16", ElementType::Int16),
    ("int32", ElementType::Int32),
    ("int64", ElementType::Int64),
    ("uint8", ElementType::UInt8),
    ("uint16", ElementType::UInt16),
    ("uint32", ElementType::UInt32),
    ("uint64", ElementType::UInt64),
    ("bool", ElementType::Bool),
];

/// Takes one of the names, and gives its value.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &[(&'static str, T)],
) -> impl TypedValueParser<Value = T> + use<T> {
    let (names, choices) = (PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)), choices.to_vec());
    names
        .try_map(move |given| choices.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or("unknown"))
}

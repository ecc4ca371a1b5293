//! Arguments that take one of a few names.

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Takes one of the names, and gives its value.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let find =
        |given: String| choices.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or("unknown");
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).try_map(find)
}

//! Vectors that describe the rows or the columns of a matrix.

use super::lookup::{all_of, check_length, collected, decoded, mapped, numbers_at};
use super::r;
use crate::element::{NumberEncoding, NumberLayout};
use crate::error::{Result, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::object::Dataset;
use crate::pipeline::Picks;

/// One value for each row or each column of a [`Matrix`](crate::Matrix), such as a column of AnnData's `obs`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Annotation {
    /// Floats, with NaN where one is missing.
    Floats(Vec<f64>),
    /// Integers. An unsigned one beyond `i64` is an error.
    Integers(Vec<Option<i64>>),
    /// Truth values.
    Booleans(Vec<Option<bool>>),
    /// Text.
    Strings(Vec<Option<String>>),
    /// Values from a fixed list.
    #[non_exhaustive]
    Categories {
        /// Positions in `labels`, or -1 where the value is missing.
        codes: Vec<i32>,
        /// Every category, used or not. Those that are not strings are spelled as text.
        labels: Vec<String>,
        /// Whether the order of the labels has a meaning.
        is_ordered: bool,
    },
}

impl Annotation {
    /// The values as text, which is empty where one is missing.
    fn into_names(self) -> Result<Vec<String>> {
        match self {
            Self::Floats(values) => mapped(values, float_text),
            Self::Integers(values) => mapped(values, |value| value.map_or(String::new(), |value| value.to_string())),
            Self::Booleans(values) => mapped(values, |value| value.map_or("", boolean_text).into()),
            Self::Strings(values) => mapped(values, Option::unwrap_or_default),
            Self::Categories { codes, labels, .. } => {
                mapped(codes, |code| usize::try_from(code).map_or(String::new(), |code| labels[code].clone()))
            }
        }
    }
}

pub(super) fn float_text(value: f64) -> String {
    format!("{value:?}").to_lowercase()
}

pub(super) fn boolean_text(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

/// The enum that h5py writes for `bool`, or PyTables' one-byte bit field.
fn is_boolean(datatype: &Datatype) -> bool {
    match datatype.type_class() {
        TypeClass::Enum { members, .. } => {
            members.iter().all(|(name, value)| matches!((&**name, value), ("FALSE", 0) | ("TRUE", 1)))
        }
        TypeClass::BitField(number) => number.size == 1,
        _ => false,
    }
}

/// The datasets behind an [`Annotation`].
pub(super) enum Series {
    Plain(Dataset),
    Masked { values: Dataset, mask: Dataset },
    Coded { codes: Dataset, categories: Box<Series>, is_ordered: bool },
}

impl Series {
    /// The dataset with an entry for each value.
    pub(super) fn entries(&self) -> &Dataset {
        let (Self::Plain(entries) | Self::Masked { values: entries, .. } | Self::Coded { codes: entries, .. }) = self;
        entries
    }

    /// The series must have `length` values.
    pub(super) fn read(&self, length: u64, picks: &Picks) -> Result<Annotation> {
        let read = || match self {
            Self::Plain(values) | Self::Masked { values, .. } => read_values(values, picks, &self.mask(length, picks)?),
            Self::Coded { codes, categories, is_ordered } => {
                let all = all_of(categories.entries());
                let labels = categories.names(all.len(), &all)?;
                let narrow = |code: i64| match decoded(code, &labels)? {
                    Some(_) => code.try_into().map_err(|_| error!(TooLarge, "there are more than 2^31 categories")),
                    None => Ok(-1),
                };
                let codes = collected(picks.len(), numbers_at(codes, picks)?.into_iter().map(narrow))?;
                Ok(Annotation::Categories { codes, labels, is_ordered: *is_ordered })
            }
        };
        check_length(self.entries(), length)?;
        read().map_err(|error| self.entries().blame(error))
    }

    /// The values as text. Unlike an annotation, text holds every unsigned integer.
    pub(super) fn names(&self, length: u64, picks: &Picks) -> Result<Vec<String>> {
        let values = self.entries();
        if matches!(self, Self::Coded { .. }) || !may_exceed_i64(values) {
            return self.read(length, picks)?.into_names();
        }
        check_length(values, length)?;
        let mut marks = self.mask(length, picks)?.into_iter();
        let name = |value: u64| if marks.next().unwrap_or(0) == 0 { value.to_string() } else { String::new() };
        mapped(numbers_at(values, picks)?, name)
    }

    /// Empty, unless the series has a mask.
    fn mask(&self, length: u64, picks: &Picks) -> Result<Vec<u8>> {
        let Self::Masked { mask, .. } = self else { return Ok(Vec::new()) };
        check_length(mask, length).and_then(|()| numbers_at(mask, picks))
    }
}

fn may_exceed_i64(dataset: &Dataset) -> bool {
    let is_wide = |number: NumberLayout| number.encoding == NumberEncoding::Unsigned && number.precision >= 64;
    dataset.datatype().number().is_some_and(is_wide) && !is_boolean(dataset.datatype())
}

/// `mask` is empty, or has an entry for each pick.
fn read_values(dataset: &Dataset, picks: &Picks, mask: &[u8]) -> Result<Annotation> {
    let mut marks = mask.iter();
    let mut is_present = || marks.next().is_none_or(|&mark| mark == 0);
    Ok(match dataset.datatype().number() {
        None => Annotation::Strings(mapped(dataset.strings_at(picks)?, |text| is_present().then_some(text))?),
        Some(number) if number.is_float() => {
            Annotation::Floats(mapped(
                numbers_at(dataset, picks)?,
                |value| if is_present() { value } else { f64::NAN },
            )?)
        }
        Some(_) if is_boolean(dataset.datatype()) => {
            Annotation::Booleans(mapped(numbers_at::<i16>(dataset, picks)?, |value| {
                is_present().then_some(value != 0)
            })?)
        }
        // What lies under the mask need not fit.
        Some(_) if may_exceed_i64(dataset) => {
            let signed = |value: u64| {
                i64::try_from(value).map_err(|_| error!(Conversion, "the value {value} does not fit int64"))
            };
            let values = numbers_at(dataset, picks)?.into_iter();
            let present = values.map(|value| is_present().then(|| signed(value)).transpose());
            Annotation::Integers(collected(picks.len(), present)?)
        }
        Some(_) => {
            let missing = r::not_available(dataset)?;
            let present = |value| (is_present() && Some(value) != missing).then_some(value);
            Annotation::Integers(mapped(numbers_at(dataset, picks)?, present)?)
        }
    })
}

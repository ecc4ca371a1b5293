//! Vectors that describe the rows or the columns of a matrix.

use std::borrow::Cow;
use std::sync::Arc;

use super::lookup::{Item, collected, mapped};
use super::r;
use crate::error::{Result, bail, error};
use crate::matrix::TableBlock;
use crate::matrix::table::{StoredColumn, with_numbers};
use crate::matrix::{Column, ColumnValues};
use crate::object::Dataset;
use crate::pipeline::{Picks, ReadOptions};

/// One value for each row or each column of a [`Matrix`](crate::Matrix), such as a column of AnnData's `obs`, in the
/// widest type of its kind. [`Matrix::row_table`](crate::Matrix::row_table) gives the same values in their own types.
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
    /// Reads the picked values of a column that must have `length` of them.
    pub(super) fn read(column: StoredColumn, length: u64, picks: &Picks) -> Result<Self> {
        read_as(column, length, picks, Self::of)
    }

    fn of(column: Column) -> Result<Self> {
        let (values, mask) = column.into_parts();
        let mask = mask.as_deref().unwrap_or_default();
        Ok(match values {
            ColumnValues::Bool(values) => Self::Booleans(unless_missing(values, mask, Ok)?),
            ColumnValues::Int8(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::Int16(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::Int32(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::Int64(values) => Self::Integers(unless_missing(values, mask, Ok)?),
            ColumnValues::UInt8(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::UInt16(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::UInt32(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::UInt64(values) => Self::Integers(unless_missing(values, mask, widened)?),
            ColumnValues::Float32(values) => Self::Floats(mapped(values, f64::from)?),
            ColumnValues::Float64(values) => Self::Floats(values),
            ColumnValues::Strings(values) => Self::Strings(unless_missing(values, mask, Ok)?),
            ColumnValues::Categories { codes, labels, is_ordered } => {
                Self::Categories { codes, labels: spelled(Arc::unwrap_or_clone(labels))?, is_ordered }
            }
            other => bail!(WrongType, "{} are not an annotation", other.type_name()),
        })
    }
}

fn widened<T: Copy + TryInto<i64> + std::fmt::Display>(value: T) -> Result<i64> {
    value.try_into().map_err(|_| error!(Conversion, "the value {value} does not fit int64"))
}

/// `mask` is empty, or has an entry for each value.
fn unless_missing<S, T: Item>(values: Vec<S>, mask: &[bool], convert: fn(S) -> Result<T>) -> Result<Vec<Option<T>>> {
    let mut marks = mask.iter();
    let present = |value| (marks.next() != Some(&true)).then(|| convert(value)).transpose();
    collected(values.len() as u64, values.into_iter().map(present))
}

/// The values as text, which is empty where one is missing, or `nan` in floats.
impl TableBlock {
    /// The same rows with an index of text, which `obs` and `var` must have.
    pub(crate) fn with_text_index(&self) -> Result<Cow<'_, Self>> {
        match self.index().filter(|(_, index)| !matches!(index.values(), ColumnValues::Strings(_))) {
            Some((name, index)) => self.clone().with_index(name, spelled(index.clone())?).map(Cow::Owned),
            None => Ok(Cow::Borrowed(self)),
        }
    }
}

fn spelled(column: Column) -> Result<Vec<String>> {
    let (values, mask) = column.into_parts();
    let mut marks = mask.iter().flatten();
    let mut present = |text: String| if marks.next() == Some(&true) { String::new() } else { text };
    match values {
        ColumnValues::Bool(values) => mapped(values, |value| present(boolean_text(value).into())),
        ColumnValues::Float32(values) => mapped(values, |value| float_text(value.into())),
        ColumnValues::Float64(values) => mapped(values, float_text),
        ColumnValues::Strings(values) => Ok(values),
        ColumnValues::Categories { codes, labels, .. } => {
            let labels = spelled(Arc::unwrap_or_clone(labels))?;
            mapped(codes, |code| usize::try_from(code).map_or(String::new(), |code| labels[code].clone()))
        }
        other => with_numbers!(other, values => mapped(values, |value| present(value.to_string())),
            other => Err(error!(WrongType, "{} are not names", other.type_name()))),
    }
}

/// The picked values of a column that must have `length` of them, as text. That holds every unsigned integer.
pub(super) fn read_names(column: StoredColumn, length: u64, picks: &Picks) -> Result<Vec<String>> {
    read_as(column, length, picks, spelled)
}

fn read_as<T>(column: StoredColumn, length: u64, picks: &Picks, convert: fn(Column) -> Result<T>) -> Result<T> {
    let column = column.of_length(length)?;
    let (read, dataset) = (column.read(picks, &ReadOptions::default())?, column.values.clone());
    // The labels can then be moved out of what was read.
    drop(column);
    convert(read).map_err(|error| dataset.blame(error))
}

/// A vector as a column. R's NA is a missing value.
pub(super) fn plain(values: Dataset) -> Result<StoredColumn> {
    r::column(values)
}

pub(super) fn float_text(value: f64) -> String {
    format!("{value:?}").to_lowercase()
}

pub(super) fn boolean_text(value: bool) -> &'static str {
    if value { "True" } else { "False" }
}

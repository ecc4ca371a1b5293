//! One column in memory.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::element::{Element, ElementType};
use crate::error::{Result, bail, ensure};
use crate::storage::memory::{reserve, zeroed};

/// NumPy's NaT.
pub(super) const NO_TIME: i64 = i64::MIN;

/// What one tick of a date or a duration stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is the unit that its name spells")]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

/// The values of a [`Column`], in their own type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the plain variants hold the type that their names spell")]
pub enum ColumnValues {
    Bool(Vec<bool>),
    Int8(Vec<i8>),
    Int16(Vec<i16>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    UInt8(Vec<u8>),
    UInt16(Vec<u16>),
    UInt32(Vec<u32>),
    UInt64(Vec<u64>),
    Float32(Vec<f32>),
    Float64(Vec<f64>),
    Strings(Vec<String>),
    /// Points in time.
    Dates {
        /// Counted from the start of 1970, with `i64::MIN` where a value is missing.
        ticks: Vec<i64>,
        unit: TimeUnit,
        /// Whether the times had a zone, and so are in UTC. Others are as a clock showed them.
        is_utc: bool,
    },
    /// Lengths of time.
    Durations {
        /// With `i64::MIN` where a value is missing.
        ticks: Vec<i64>,
        unit: TimeUnit,
    },
    /// Values from a list.
    Categories {
        /// Positions in `labels`, or -1 where the value is missing.
        codes: Vec<i32>,
        /// Every category, used or not. The blocks of one table share them.
        labels: Arc<Column>,
        /// Whether the order of the labels has a meaning.
        is_ordered: bool,
    },
}

/// Matches [`ColumnValues`], with one arm for the vectors of all [`Element`] types.
macro_rules! with_numbers {
    ($values:expr, $numbers:ident => $body:expr, $($other:pat => $rest:expr),+ $(,)?) => {
        with_numbers!(@arms $values, $numbers, $body, [$($other => $rest),+],
            Bool Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 Float32 Float64)
    };
    (@arms $values:expr, $numbers:ident, $body:expr, [$($other:pat => $rest:expr),+], $($variant:ident)*) => {
        match $values {
            $($crate::matrix::ColumnValues::$variant($numbers) => $body,)*
            $($other => $rest,)+
        }
    };
}
pub(crate) use with_numbers;

/// Evaluates an expression for the vector that has an entry for each row, whatever its type.
macro_rules! with_entries {
    ($values:expr, $entries:ident => $body:expr) => {
        with_numbers!($values, $entries => $body,
            ColumnValues::Strings($entries) => $body,
            ColumnValues::Dates { ticks: $entries, .. } | ColumnValues::Durations { ticks: $entries, .. } => $body,
            ColumnValues::Categories { codes: $entries, .. } => $body,
        )
    };
}

impl ColumnValues {
    pub(crate) fn zeroed(kind: ElementType, count: u64) -> Result<Self> {
        let mut values = Self::empty(kind);
        with_numbers!(&mut values, numbers => *numbers = zeroed(count)?, _ => {});
        Ok(values)
    }

    /// Numbers or booleans of `kind`, from their bytes in this machine's order.
    pub(crate) fn from_bytes(kind: ElementType, bytes: &[u8]) -> Result<Self> {
        fn fill<T: Element>(numbers: &mut [T], bytes: &[u8]) -> Result<()> {
            for (number, bytes) in numbers.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
                let Ok(value) = bytemuck::checked::try_pod_read_unaligned(bytes) else {
                    bail!(Conversion, "a boolean must be 0 or 1")
                };
                *number = value;
            }
            Ok(())
        }
        let mut values = Self::zeroed(kind, (bytes.len() / kind.size()) as u64)?;
        with_numbers!(&mut values, numbers => fill(numbers, bytes), _ => Ok(())).map(|()| values)
    }

    pub(crate) fn empty(kind: ElementType) -> Self {
        match kind {
            ElementType::Bool => Self::Bool(Vec::new()),
            ElementType::Int8 => Self::Int8(Vec::new()),
            ElementType::Int16 => Self::Int16(Vec::new()),
            ElementType::Int32 => Self::Int32(Vec::new()),
            ElementType::Int64 => Self::Int64(Vec::new()),
            ElementType::UInt8 => Self::UInt8(Vec::new()),
            ElementType::UInt16 => Self::UInt16(Vec::new()),
            ElementType::UInt32 => Self::UInt32(Vec::new()),
            ElementType::UInt64 => Self::UInt64(Vec::new()),
            ElementType::Float32 => Self::Float32(Vec::new()),
            ElementType::Float64 => Self::Float64(Vec::new()),
        }
    }

    /// The vector with an entry for each row, if its entries are `T`.
    pub(super) fn entries_mut<T: Any>(&mut self) -> Option<&mut Vec<T>> {
        self.any_entries_mut().downcast_mut()
    }

    fn any_entries_mut(&mut self) -> &mut dyn Any {
        with_entries!(self, entries => entries)
    }

    /// The type and the bytes of plain numbers or booleans.
    pub(crate) fn numbers(&self) -> Option<(ElementType, &[u8])> {
        fn bytes<T: Element>(numbers: &[T]) -> (ElementType, &[u8]) {
            (T::TYPE, bytemuck::cast_slice(numbers))
        }
        with_numbers!(self, numbers => Some(bytes(numbers)), _ => None)
    }

    /// What the values are, for an error.
    pub(crate) fn type_name(&self) -> String {
        match self {
            Self::Dates { .. } => "dates".into(),
            Self::Durations { .. } => "durations".into(),
            Self::Categories { labels, .. } => format!("categories of {}", labels.values.type_name()),
            _ => self.numbers().map_or("strings".into(), |(kind, _)| kind.to_string()),
        }
    }
}

/// The values of one column of a table, in their own type, and a mask of those that are missing.
///
/// It is made [`From`] a `Vec` of any [`Element`] or of strings. A `Vec` of `Option`s gives a column with a mask.
///
/// ```
/// use h5matrix::Column;
///
/// let counts = Column::from(vec![Some(3u16), None]);
/// assert_eq!(counts.as_slice::<u16>(), Some(&[3, 0][..]));
/// assert!(counts.is_missing(1));
/// let sizes = Column::categories(vec![1, 0, -1], vec!["small", "large"], true)?;
/// assert_eq!(sizes.mask(), Some(&[false, false, true][..]));
/// # Ok::<(), h5matrix::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    values: ColumnValues,
    mask: Option<Vec<bool>>,
}

impl Column {
    /// A column whose values are missing where `mask` is true. They are replaced there with zero, `false`, NaN or the
    /// empty string. Categories, dates and durations always get a mask, which agrees with their codes and ticks.
    pub fn new(mut values: ColumnValues, mut mask: Option<Vec<bool>>) -> Result<Self> {
        let length = with_entries!(&values, entries => entries.len());
        if let Some(marks) = mask.as_ref().map(Vec::len) {
            ensure!(marks == length, InvalidArgument, "there are {length} values, but the mask has {marks}");
        }
        match &values {
            ColumnValues::Dates { ticks, .. } | ColumnValues::Durations { ticks, .. } => {
                mark(&mut mask, ticks, |&ticks| ticks == NO_TIME)?;
            }
            ColumnValues::Categories { codes, labels, .. } => {
                let is_nested = matches!(labels.values, ColumnValues::Categories { .. });
                ensure!(!is_nested, InvalidArgument, "the labels of categories cannot be categories");
                mark(&mut mask, codes, |&code| code < 0)?;
            }
            _ => {}
        }
        blank(&mut values, mask.as_deref().unwrap_or_default());
        if let ColumnValues::Categories { codes, labels, .. } = &values
            && let Some(&code) = codes.iter().max().filter(|&&code| code >= 0 && code as usize >= labels.len())
        {
            bail!(InvalidArgument, "the code {code} is outside the {} categories", labels.len());
        }
        Ok(Self { values, mask })
    }

    /// A column of categories. Each code is a position in `labels`, or negative where the value is missing.
    pub fn categories(codes: Vec<i32>, labels: impl Into<Self>, is_ordered: bool) -> Result<Self> {
        Self::new(ColumnValues::Categories { codes, labels: Arc::new(labels.into()), is_ordered }, None)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        with_entries!(&self.values, entries => entries.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values, with a placeholder where one is missing.
    pub fn values(&self) -> &ColumnValues {
        &self.values
    }

    /// As [`Column::values`], without a copy.
    pub fn into_values(self) -> ColumnValues {
        self.values
    }

    /// The values, if they are plain numbers or booleans of exactly this type.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        let numbers: &dyn Any = with_numbers!(&self.values, numbers => numbers, _ => return None);
        numbers.downcast_ref::<Vec<T>>().map(Vec::as_slice)
    }

    /// True for each value that is missing. A column without a mask is of a type that has no missing values, such as
    /// pandas' `int32` as opposed to `Int32`. Floats seldom have a mask, since files keep NaN instead.
    pub fn mask(&self) -> Option<&[bool]> {
        self.mask.as_deref()
    }

    /// Whether the mask marks this row.
    pub fn is_missing(&self, row: usize) -> bool {
        self.mask().is_some_and(|mask| mask.get(row) == Some(&true))
    }

    pub(crate) fn into_parts(self) -> (ColumnValues, Option<Vec<bool>>) {
        (self.values, self.mask)
    }

    /// The first row whose value is missing.
    pub(crate) fn first_missing(&self) -> Option<usize> {
        self.mask()?.iter().position(|&is_missing| is_missing)
    }

    /// The same column with no rows.
    fn without_rows(&self) -> Self {
        let values = match &self.values {
            ColumnValues::Categories { labels, is_ordered, .. } => {
                ColumnValues::Categories { codes: Vec::new(), labels: Arc::clone(labels), is_ordered: *is_ordered }
            }
            &ColumnValues::Dates { unit, is_utc, .. } => ColumnValues::Dates { ticks: Vec::new(), unit, is_utc },
            &ColumnValues::Durations { unit, .. } => ColumnValues::Durations { ticks: Vec::new(), unit },
            other => other.numbers().map_or(ColumnValues::Strings(Vec::new()), |(kind, _)| ColumnValues::empty(kind)),
        };
        Self { values, mask: self.mask.as_ref().map(|_| Vec::new()) }
    }

    /// Copies these rows, which must exist.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self> {
        fn copy<T: Any + Clone>(from: &[T], rows: &[usize], to: Option<&mut Vec<T>>) -> Result<()> {
            let Some(to) = to else { return Ok(()) };
            reserve(to, rows.len() as u64).map(|()| to.extend(rows.iter().map(|&row| from[row].clone())))
        }
        let mut part = self.without_rows();
        with_entries!(&self.values, entries => copy(entries, rows, part.values.entries_mut()))?;
        copy(self.mask().unwrap_or_default(), rows, part.mask.as_mut()).map(|()| part)
    }

    /// Moves these rows out, and leaves placeholders.
    pub(super) fn take(&mut self, rows: Range<usize>) -> Result<Self> {
        fn take<T: Any + Default>(from: &mut [T], rows: &Range<usize>, to: Option<&mut Vec<T>>) -> Result<()> {
            let Some(to) = to else { return Ok(()) };
            reserve(to, rows.len() as u64).map(|()| to.extend(from[rows.clone()].iter_mut().map(std::mem::take)))
        }
        let mut part = self.without_rows();
        with_entries!(&mut self.values, entries => take(entries, &rows, part.values.entries_mut()))?;
        take(self.mask.as_deref_mut().unwrap_or_default(), &rows, part.mask.as_mut()).map(|()| part)
    }
}

/// Adds the entries that `is_missing` finds to the mask, which is made if there is none.
pub(super) fn mark<T>(mask: &mut Option<Vec<bool>>, entries: &[T], is_missing: impl Fn(&T) -> bool) -> Result<()> {
    let mask = match mask {
        Some(mask) => mask,
        none => none.insert(zeroed(entries.len() as u64)?),
    };
    mask.iter_mut().zip(entries).for_each(|(mark, entry)| *mark |= is_missing(entry));
    Ok(())
}

/// Puts the placeholder of their type where values are missing.
fn blank(values: &mut ColumnValues, mask: &[bool]) {
    fn fill<T: Clone>(entries: &mut [T], mask: &[bool], placeholder: T) {
        entries.iter_mut().zip(mask).filter(|pair| *pair.1).for_each(|(entry, _)| *entry = placeholder.clone());
    }
    match values {
        ColumnValues::Float32(numbers) => fill(numbers, mask, f32::NAN),
        ColumnValues::Float64(numbers) => fill(numbers, mask, f64::NAN),
        ColumnValues::Dates { ticks, .. } | ColumnValues::Durations { ticks, .. } => fill(ticks, mask, NO_TIME),
        ColumnValues::Categories { codes, .. } => fill(codes, mask, -1),
        other => with_entries!(other, entries => fill(entries, mask, Default::default())),
    }
}

/// What a column can be made of. No other crate can name it, so it is sealed.
pub trait Entry: Default {
    fn collect(entries: Vec<Self>) -> ColumnValues;
}

impl<T: Element> Entry for T {
    fn collect(entries: Vec<T>) -> ColumnValues {
        let mut values = ColumnValues::empty(T::TYPE);
        if let Some(numbers) = values.entries_mut() {
            *numbers = entries;
        }
        values
    }
}

impl Entry for String {
    fn collect(entries: Vec<Self>) -> ColumnValues {
        ColumnValues::Strings(entries)
    }
}

impl Entry for &str {
    fn collect(entries: Vec<Self>) -> ColumnValues {
        ColumnValues::Strings(entries.into_iter().map(String::from).collect())
    }
}

impl<T: Entry> From<Vec<T>> for Column {
    fn from(entries: Vec<T>) -> Self {
        Self { values: T::collect(entries), mask: None }
    }
}

impl<T: Entry> From<Vec<Option<T>>> for Column {
    fn from(entries: Vec<Option<T>>) -> Self {
        let mask = Vec::from_iter(entries.iter().map(Option::is_none));
        let mut values = T::collect(entries.into_iter().map(Option::unwrap_or_default).collect());
        blank(&mut values, &mask);
        Self { values, mask: Some(mask) }
    }
}

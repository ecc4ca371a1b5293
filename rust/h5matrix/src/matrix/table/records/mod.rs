//! Maps structs to rows through serde: a field for each column, by name.

mod de;
mod ser;
mod trace;

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Table, TableBlock};
use crate::error::{Error, Result, error};
use crate::storage::memory::reserve;

impl TableBlock {
    /// A block with a row for each struct, and a column for each field.
    ///
    /// A field is a number, a `bool`, a string, or an enum of plain variants, which gives categories, or a type
    /// that is serialized as one of these. An `Option` gives a column with a mask. The types are taken from `T`'s
    /// `Deserialize`, so they do not depend on the values, and no records give an empty block with the right columns.
    ///
    /// ```
    /// use h5matrix::TableBlock;
    ///
    /// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct Person {
    ///     name: String,
    ///     age: Option<u8>,
    /// }
    ///
    /// let people = [Person { name: "Ann".into(), age: None }];
    /// let block = TableBlock::from_records(&people)?;
    /// assert!(block.column("age")?.is_missing(0));
    /// assert_eq!(block.to_records::<Person>()?, people);
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    pub fn from_records<T: Serialize + DeserializeOwned>(records: &[T]) -> Result<Self> {
        let mut fields = trace::fields::<T>().map_err(|mismatch| mismatch.0)?;
        for (row, record) in records.iter().enumerate() {
            ser::push(&mut fields, record).map_err(|mismatch| mismatch.in_row(row))?;
        }
        Self::new(fields.into_iter().map(ser::Field::finish).collect::<Result<Vec<_>>>()?)
    }

    /// A struct for each row. Each field takes the column of its name, or the index if that has the name.
    ///
    /// Numbers must fit the field's type. Categories give their label, and dates and durations their ticks. A missing
    /// value needs an `Option`, in which NaN is `None` too.
    pub fn to_records<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let wanted = trace::names::<T>().map_err(|mismatch| mismatch.0)?;
        let index = |name: &str| self.index().filter(|index| index.0 == name).map(|index| index.1);
        let find = |&name: &&'static str| Some((name, self.column(name).ok().or_else(|| index(name))?));
        let (columns, mut records) = (Vec::from_iter(wanted.iter().filter_map(find)), Vec::new());
        reserve(&mut records, self.rows as u64)?;
        for row in 0..self.rows {
            records.push(de::record(&columns, row).map_err(|mismatch| mismatch.in_row(row))?);
        }
        Ok(records)
    }
}

impl Table {
    /// Reads a struct for each row, as [`TableBlock::to_records`] does. Only the columns that it has fields for are read.
    pub fn read_records<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let read = || {
            let (wanted, mut names) = (trace::names::<T>().map_err(|mismatch| mismatch.0)?, self.column_names());
            names.retain(|name| wanted.contains(&&**name));
            let table = self.select_columns(&names)?;
            let wants_index =
                names.len() < wanted.len() && self.index()?.is_some_and(|index| wanted.contains(&&*index.name));
            if wants_index { table } else { table.without_index() }.read()?.to_records()
        };
        read().map_err(|error| self.blame(error))
    }
}

/// Lets serde make errors, without its traits becoming a part of [`Error`].
#[derive(Debug)]
struct Mismatch(Error);

impl Mismatch {
    fn in_row(self, row: usize) -> Error {
        self.0.about(format_args!("row {row}"))
    }

    fn in_column(self, name: &str) -> Self {
        Self(super::in_column(name, self.0))
    }

    fn no_column(what: &str) -> Self {
        Self(error!(WrongType, "a column holds numbers, booleans, strings or plain enum variants, and not {what}"))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Mismatch {}

impl serde::ser::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(error!(Conversion, "{message}"))
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(error!(Conversion, "{message}"))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(error!(NotFound, "no column {field:?}"))
    }
}

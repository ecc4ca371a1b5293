//! Rows of a table in memory.

use std::ops::Range;

use super::Column;
use crate::error::{Error, Result, ensure, error};
use crate::object::list_names;

/// What AnnData calls an index that has no name.
pub(crate) const UNNAMED_INDEX: &str = "_index";

type Named = (String, Column);

/// Named columns of one length, and perhaps an index that names their rows. It is what a [`Table`](crate::Table) reads
/// and what [`Writer::write_table`](crate::Writer::write_table) writes.
///
/// ```
/// use h5matrix::{Column, TableBlock};
///
/// let block = TableBlock::new([("age", Column::from(vec![31u8, 47])), ("town", vec!["Oslo", "Lima"].into())])?
///     .with_index("person", vec!["ann", "bo"])?;
/// assert_eq!(block.column("age")?.as_slice(), Some(&[31u8, 47][..]));
/// # Ok::<(), h5matrix::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TableBlock {
    pub(super) rows: usize,
    pub(super) columns: Vec<(String, Column)>,
    pub(super) index: Option<(String, Column)>,
}

impl TableBlock {
    /// A block of these columns, which must be equally long.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column)>) -> Result<Self> {
        let columns = Vec::from_iter(columns.into_iter().map(|(name, column)| (name.into(), column)));
        let block = Self { rows: columns.first().map_or(0, |(_, first)| first.len()), columns, index: None };
        block.columns.iter().try_for_each(|(name, column)| block.check_length(name, column))?;
        Ok(block)
    }

    /// The same columns with this index. Like AnnData, call it `_index` if it has no name.
    pub fn with_index(mut self, name: &str, index: impl Into<Column>) -> Result<Self> {
        let index = index.into();
        if self.columns.is_empty() {
            self.rows = index.len();
        }
        self.check_length(name, &index)?;
        Ok(Self { index: Some((name.into(), index)), ..self })
    }

    fn check_length(&self, name: &str, column: &Column) -> Result<()> {
        let (own, rows) = (column.len(), self.rows);
        ensure!(own == rows, InvalidArgument, "column {name:?}: it has {own} rows, but the first has {rows}");
        Ok(())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns in order, with their names.
    pub fn columns(&self) -> &[(String, Column)] {
        &self.columns
    }

    /// As [`TableBlock::columns`], without a copy.
    pub fn into_columns(self) -> Vec<(String, Column)> {
        self.columns
    }

    /// The index and the columns.
    pub(crate) fn into_parts(self) -> (Option<Named>, Vec<Named>) {
        (self.index, self.columns)
    }

    /// The first column of this name.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let found = self.columns.iter().find(|(own, _)| own == name).map(|(_, column)| column);
        found.ok_or_else(|| no_column(name, self.columns.iter().map(|(name, _)| name)))
    }

    /// The index and its name, which is `_index` if it has none.
    pub fn index(&self) -> Option<(&str, &Column)> {
        self.index.as_ref().map(|(name, index)| (&**name, index))
    }

    /// Moves these rows out.
    pub(super) fn take(&mut self, rows: Range<usize>) -> Result<Self> {
        let take = |(name, column): &mut (String, Column)| Ok((name.clone(), column.take(rows.clone())?));
        let columns = self.columns.iter_mut().map(take).collect::<Result<_>>()?;
        Ok(Self { rows: rows.len(), columns, index: self.index.as_mut().map(take).transpose()? })
    }
}

pub(super) fn no_column<'a>(name: &str, names: impl ExactSizeIterator<Item = &'a String>) -> Error {
    match names.len() {
        0 => error!(NotFound, "no column {name:?}; there are none"),
        _ => error!(NotFound, "no column {name:?}; the columns are {}", list_names(names)),
    }
}

/// Puts the column's name in front of the cause. The file and the object stay as they are.
pub(crate) fn in_column(name: &str, error: Error) -> Error {
    error.about(format_args!("column {name:?}"))
}

//! What a file says about the rows and columns of a matrix.

use super::conventions::{self, Side};
use super::{Annotation, Convention, Matrix, Table};
use crate::error::{Result, error};
use crate::object::list_names;

impl Matrix {
    /// Whose rules make this matrix of what is stored.
    pub fn convention(&self) -> Convention {
        self.convention.map_or(Convention::Plain, |convention| conventions::refine(convention, self.object()))
    }

    /// A name for each row, where the file has them: in AnnData, 10x, BIOM, pandas and netCDF. They follow
    /// slices, selections and transposition. Each call reads them, so a fault in them never blocks the values.
    pub fn row_names(&self) -> Result<Option<Vec<String>>> {
        self.names(0)
    }

    /// A name for each column, like [`Matrix::row_names`]. The columns of records have their members' names.
    pub fn col_names(&self) -> Result<Option<Vec<String>>> {
        self.names(1)
    }

    /// The names that [`Matrix::row_annotation`] takes, in the file's order.
    pub fn row_annotation_names(&self) -> Result<Vec<String>> {
        self.annotation_names(0)
    }

    /// The names that [`Matrix::col_annotation`] takes, in the file's order.
    pub fn col_annotation_names(&self) -> Result<Vec<String>> {
        self.annotation_names(1)
    }

    /// A value for each row: for AnnData's `X` a column of `obs`, and for 10x a property of the features. Like the
    /// names, it follows slices, selections and transposition.
    ///
    /// ```no_run
    /// use h5matrix::{Annotation, File};
    ///
    /// let batch = File::open("cells.h5ad")?.matrix("/X")?.select_rows(&[7, 2])?;
    /// if let Annotation::Categories { codes, labels, .. } = batch.row_annotation("cell_type")? {
    ///     println!("{:?} have the codes {codes:?} of {labels:?}", batch.row_names()?);
    /// }
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    pub fn row_annotation(&self, name: &str) -> Result<Annotation> {
        self.annotation(0, name)
    }

    /// A value for each column, like [`Matrix::row_annotation`]: for AnnData's `X`, a column of `var`.
    pub fn col_annotation(&self, name: &str) -> Result<Annotation> {
        self.annotation(1, name)
    }

    /// The annotations of the rows as a table, whose columns keep their own types and whose index is the rows' names.
    /// It follows slices, selections and transposition, and is `None` if the rows have neither names nor annotations.
    pub fn row_table(&self) -> Result<Option<Table>> {
        self.table(0)
    }

    /// The annotations and the names of the columns, like [`Matrix::row_table`]. The table has a row for each column.
    pub fn col_table(&self) -> Result<Option<Table>> {
        self.table(1)
    }

    fn table(&self, axis: usize) -> Result<Option<Table>> {
        let table = self.ask(axis, |side| side.table(self.picks[axis].clone()))?;
        Ok(table.map(|table| table.with_options(self.options.clone())))
    }

    /// Asks about the store's axis behind one of this matrix. A raw matrix has no answers.
    fn ask<T: Default>(&self, axis: usize, question: impl FnOnce(&Side<'_>) -> Result<T>) -> Result<T> {
        let Some(convention) = self.convention else { return Ok(T::default()) };
        let axis = self.in_store_order([0, 1])[axis];
        let (extent, arrangement) = (self.store.shape()[axis], self.store.arrangement());
        let side = Side { convention, object: self.object(), axis, extent, arrangement };
        question(&side).map_err(|error| self.blame(error))
    }

    fn names(&self, axis: usize) -> Result<Option<Vec<String>>> {
        self.ask(axis, |side| side.names(&self.picks[axis]))
    }

    fn annotation_names(&self, axis: usize) -> Result<Vec<String>> {
        self.ask(axis, |side| side.annotation_names())
    }

    fn annotation(&self, axis: usize, name: &str) -> Result<Annotation> {
        let names = self.annotation_names(axis)?;
        let is_listed = names.iter().any(|listed| listed == name);
        let found = if is_listed { self.ask(axis, |side| side.annotation(name, &self.picks[axis]))? } else { None };
        found.ok_or_else(|| {
            let others = if names.is_empty() { "none".into() } else { list_names(names.iter()) };
            self.blame(error!(NotFound, "no annotation {name:?}; the {} have {others}", ["rows", "columns"][axis]))
        })
    }
}

//! What a file says about the rows and columns of a matrix.

use std::collections::HashSet;

use super::conventions::{self, Side};
use super::{Annotation, Convention, Matrix, Table};
use crate::error::{Result, error, unless_damaged};
use crate::object::{Dataset, list_names};
use crate::pipeline::Picks;

/// About how much memory the names of a band take.
const BAND_BYTES: u64 = 8 << 20;
/// The names of the first band, which tells how long they are.
const SAMPLE_NAMES: u64 = 256;

/// Goes through the names of a matrix's rows in bounded memory. It ends with the first error.
#[derive(Clone)]
pub(crate) struct NameBands {
    matrix: Matrix,
    /// Whether the rows have no names, and go by their numbers in the whole matrix.
    is_numbered: bool,
    next: u64,
    height: u64,
}

impl Iterator for NameBands {
    type Item = Result<Vec<String>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (start, rows) = (self.next, self.matrix.rows());
        self.next = start.saturating_add(self.height).min(rows);
        (start < rows).then(|| {
            let read = self.matrix.slice(start..self.next, ..).and_then(|band| {
                if self.is_numbered {
                    return Ok(band.picks[0].indices().map(|number| number.to_string()).collect());
                }
                band.row_names()?.ok_or_else(|| band.blame(error!(Stale, "the names vanished while they were read")))
            });
            let names = read.inspect_err(|_| self.next = rows)?;
            let bytes = names.iter().map(|name| 64 + name.len() as u64).sum::<u64>();
            self.height = (BAND_BYTES * names.len() as u64 / bytes.max(1)).max(1);
            Ok(names)
        })
    }
}

impl Matrix {
    /// Whose rules make this matrix of what is stored.
    ///
    /// An ordinary dataset belongs to AnnData or Loom by its place, which takes a look at the groups above it. If the
    /// source fails then, this logs a warning and gives the convention that the dataset has by itself.
    pub fn convention(&self) -> Convention {
        self.try_convention().unwrap_or_else(|error| {
            log::warn!("{error}, so the convention may be another");
            self.convention.unwrap_or(Convention::Plain)
        })
    }

    /// As [`Matrix::convention`], for what must not go on with a guess.
    pub(crate) fn try_convention(&self) -> Result<Convention> {
        self.convention.map_or(Ok(Convention::Plain), |convention| conventions::refine(convention, self.object()))
    }

    /// A name for each row, where the file has them: in AnnData, 10x, BIOM, pandas and netCDF, as a dimension scale of
    /// strings, or in a sparse group. They follow slices, selections and transposition. Each call reads them, so a fault
    /// in them never blocks the values.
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

    /// Whether its ecosystem has genes for rows and cells for columns, and it has not been transposed.
    pub(crate) fn has_genes_for_rows(&self) -> bool {
        let has_cells = || self.slice(..0, ..0).and_then(|corner| corner.col_names()).is_ok_and(|it| it.is_some());
        !self.is_transposed
            && match self.convention() {
                // HDF5Array stores any matrix as 10x does, but without barcodes.
                Convention::TenX => has_cells(),
                Convention::Loom => conventions::loom::is_layer(self.object()),
                _ => false,
            }
    }

    /// As [`Matrix::row_names`], a band at a time.
    pub(crate) fn row_name_bands(&self) -> Result<Option<NameBands>> {
        let bands = NameBands { matrix: self.clone(), is_numbered: false, next: 0, height: SAMPLE_NAMES };
        Ok(self.slice(..0, ..)?.row_names()?.map(|_| bands))
    }

    /// As [`Matrix::row_name_bands`], with numbers for rows that have no names.
    pub(crate) fn row_names_or_numbers(&self) -> Result<NameBands> {
        self.check_pass_over(1)?;
        let numbers = || NameBands { matrix: self.clone(), is_numbered: true, next: 0, height: SAMPLE_NAMES };
        Ok(self.row_name_bands()?.unwrap_or_else(numbers))
    }

    /// The table whose numeric columns this matrix is taken from, if there is one.
    pub(crate) fn whole_table(&self) -> Result<Option<Table>> {
        let may_be_one =
            matches!(self.convention, Some(Convention::Compound | Convention::AnnData | Convention::Pandas));
        unless_damaged((may_be_one && !self.is_sparse()).then(|| Table::open(self.object())).transpose())
    }

    /// Logs a warning if the matrix is taken from a table that has other columns too.
    pub(crate) fn warn_of_left_out_columns(&self) {
        let [rows, numeric] = self.store.shape();
        // A frame that is stored by columns has the shape of the store in reverse, and leaves nothing out.
        let leaves_out = |table: &Table| table.width() > numeric && table.rows() == rows;
        let Some(table) = self.whole_table().ok().flatten().filter(leaves_out) else { return };
        let whole =
            Self { picks: [0, numeric].map(|end| Picks::range(0..end).into()), is_transposed: false, ..self.clone() };
        let kept = HashSet::<String>::from_iter(whole.col_names().ok().flatten().unwrap_or_default());
        let mut others = table.column_names();
        others.retain(|name| !kept.contains(name));
        log::warn!(
            "{}: {}: the columns that are not numbers are left out: {}; CSV and TSV can hold the whole table",
            self.object().file().name(),
            self.object().path(),
            list_names(others.iter())
        );
    }

    /// The vector with the names of all stored rows, unless an ecosystem keeps them in its own way.
    pub(crate) fn own_row_names(&self) -> Result<Option<Dataset>> {
        self.ask(0, |side| side.own_names())
    }

    /// The name of the index that [`Matrix::own_row_names`] are.
    pub(crate) fn own_row_label(&self) -> Result<Option<String>> {
        self.ask(0, |side| side.own_label())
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

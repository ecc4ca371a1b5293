//! Describes the matrices and tables of a file, and reads hardly any of their values.

use std::collections::HashSet;

use super::conventions::suspicion::{Look, Suspect, Suspicion};
use super::conventions::{self, Listed, compound};
use super::open::listing;
use super::{Convention, Matrix, Table};
use crate::element::ElementType;
use crate::error::{ErrorKind, Result, unless_damaged};
use crate::object::{Dataset, File, Found, Object, ObjectKind, Walk, absolute, rebased};

/// What [`File::summaries`] tells about a matrix or a table. A data frame with numeric columns is both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The number of rows.
    pub rows: u64,
    /// The number of columns of the matrix, or of a table that is no matrix.
    pub cols: u64,
    /// The matrix's [element type](Matrix::element_type), or `None` for a table that is no matrix.
    pub element_type: Option<ElementType>,
    /// The number of columns that it has as a [table](File::table), if it is one.
    pub table_columns: Option<u64>,
    /// Whose rules apply.
    pub convention: Convention,
    /// Whether this is the matrix that the path `*` means, or the only table of a file without matrices.
    pub is_main: bool,
    /// The count of stored entries, zeros and repeats included, if the matrix is sparse.
    pub sparse_entries: Option<u64>,
    /// Whether the matrix is sparse and stored as CSC, and not as CSR.
    pub is_csc: bool,
    /// Whether the rows have names.
    pub has_row_names: bool,
    /// Whether the columns have names.
    pub has_col_names: bool,
    /// The dataset that holds the values, or one of those that do. It tells the stored type, the chunks and the filters.
    pub dataset: Option<Dataset>,
    /// The size of all its datasets before filters, with the indices and pointers of a sparse matrix.
    pub plain_bytes: u64,
    /// Their [size in storage](Dataset::stored_size).
    pub stored_bytes: u64,
    /// A convention that would change the values, and that the attributes or the first values show signs of. There is
    /// none if the file was opened with a convention.
    pub suspicion: Option<Suspicion>,
}

impl File {
    /// Describes each matrix and table at or below `path`, in the order of [`File::matrices`]. `/` gives all, and `*` the
    /// main matrix. What cannot be opened is listed with its error. This reads the indexes of chunks, and the first
    /// values of 32-bit integers for a [suspicion](Summary::suspicion), at most 32 MiB in all.
    ///
    /// ```no_run
    /// for (path, summary) in h5matrix::File::open("cells.h5ad")?.summaries("/")? {
    ///     let summary = summary?;
    ///     println!("{path}: {} x {} in {} bytes", summary.rows, summary.cols, summary.stored_bytes);
    /// }
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    pub fn summaries(&self, path: &str) -> Result<Vec<(String, Result<Summary>)>> {
        let main = self.main_matrix_path()?;
        let path = match (path, &main) {
            ("" | "*", Some(main)) => main.clone(),
            ("" | "*", None) => self.matrix(path)?.object().path().into(),
            _ => absolute(path),
        };
        let (start, mut listed, mut look) = (conventions::locate(self, &path), Vec::new(), Look::BRIEF);
        match &start {
            Ok(start) => {
                for (own_path, summary) in listing(start, |object| describe(object, &mut look)) {
                    match summary {
                        Err(error) if self.is_fault_of_source(&error) => return Err(error),
                        summary => listed.push((rebased(own_path, start.path(), &path), summary)),
                    }
                }
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return start.map(|_| listed),
        }
        // An ecosystem may spell a path differently from the file. If not, this tells why there is no matrix.
        if listed.is_empty() && !start.is_ok_and(|start| start.kind() == ObjectKind::Group) {
            let matrix = self.matrix(&path)?;
            listed.push((path, Summary::of_matrix(&matrix, None, &mut look)));
        }
        // A NeXus signal is often a link to a dataset that is listed under another path.
        let target = self.unless_unreadable(main.as_ref().map(|main| self.object(main)).transpose())?;
        let is_target = |summary: &Summary| {
            let both = summary.dataset.as_ref().zip(target.as_ref());
            both.is_some_and(|(a, b)| (a.file().name(), a.address()) == (b.file().name(), b.address()))
        };
        let by_path = listed.iter().position(|(path, _)| Some(path) == main.as_ref());
        let place = by_path.or_else(|| listed.iter().position(|(_, summary)| summary.as_ref().is_ok_and(is_target)));
        if let Some((_, Ok(summary))) = place.map(|place| &mut listed[place]) {
            summary.is_main = true;
        }
        Ok(listed)
    }
}

impl Table {
    /// The table that an object is, if any. Complex numbers are stored as records, but nobody thinks of them so.
    pub(crate) fn recognise(object: &Object) -> Result<Option<Self>> {
        if as_dataset(object.clone())?.is_some_and(|dataset| compound::is_complex(dataset.datatype())) {
            return Ok(None);
        }
        match Self::open(object) {
            Err(error) if matches!(error.kind(), ErrorKind::WrongKind | ErrorKind::WrongType) => Ok(None),
            opened => opened.map(Some),
        }
    }
}

fn as_dataset(object: Object) -> Result<Option<Dataset>> {
    unless_damaged((object.kind() == ObjectKind::Dataset).then(|| object.into_dataset()).transpose())
}

fn describe(object: &Object, look: &mut Look) -> Listed<Summary> {
    let (Listed { matrices, hides_members }, table) = (conventions::list(object), Table::recognise(object).transpose());
    let table = match table {
        Some(table) if matrices.is_empty() => {
            let summary = table.and_then(|table| Summary::of_table(&table.held_to_named()?, look));
            return Listed { matrices: vec![(object.path().into(), summary)], hides_members: true };
        }
        table => match object.file().unless_unreadable(table.transpose()) {
            Ok(table) => table,
            Err(error) => return Listed { matrices: vec![(object.path().into(), Err(error))], hides_members },
        },
    };
    let summarise = |(path, matrix): (String, Result<Matrix>)| {
        let summary = matrix.and_then(Matrix::held_to_named).and_then(|matrix| {
            // Octave's range is stored as a record, whose members are not the matrix's columns.
            match table.as_ref().filter(|_| path == object.path() && matrix.convention != Some(Convention::Octave)) {
                Some(table) if matrix.cols() == 0 => Summary::of_table(table, look),
                table => Summary::of_matrix(&matrix, table, look),
            }
        });
        (path, summary)
    };
    Listed { matrices: matrices.into_iter().map(summarise).collect(), hides_members }
}

impl Summary {
    fn of_matrix(matrix: &Matrix, table: Option<&Table>, look: &mut Look) -> Result<Self> {
        let (corner, datasets) = (matrix.slice(..0, ..0)?, matrix.store.datasets());
        let (plain_bytes, stored_bytes) = sizes(&datasets)?;
        let sparse_entries = matrix.sparse_arrays().map(|store| store.stored_entries());
        // MATLAB stores only the pointers of a matrix of zeros.
        let has_values = sparse_entries.is_none() || datasets.len() > 1;
        Ok(Self {
            rows: matrix.rows(),
            cols: matrix.cols(),
            element_type: Some(matrix.element_type()),
            table_columns: table.map(|table| table.column_names().len() as u64),
            convention: matrix.try_convention()?,
            is_main: false,
            sparse_entries,
            is_csc: matrix.is_sparse() && matrix.stored_order() == crate::pipeline::Order::Columns,
            has_row_names: are_there(corner.row_names())?,
            has_col_names: are_there(corner.col_names())?,
            dataset: datasets.first().filter(|_| has_values).map(|values| values.whole()),
            plain_bytes,
            stored_bytes,
            suspicion: look.at(Suspect { matrix: Some(matrix), table }),
        })
    }

    fn of_table(table: &Table, look: &mut Look) -> Result<Self> {
        let datasets = Walk::new(table.object()).map(|entry| match entry.found {
            Found::Object(object) => as_dataset(object),
            Found::Unreadable(error) | Found::Unlistable(error) => unless_damaged(Err(error)),
            _ => Ok(None),
        });
        let datasets = datasets.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        let (plain_bytes, stored_bytes) = sizes(&Vec::from_iter(&datasets))?;
        let cols = table.column_names().len() as u64;
        Ok(Self {
            rows: table.rows(),
            cols,
            element_type: None,
            table_columns: Some(cols),
            convention: table.convention(),
            is_main: false,
            sparse_entries: None,
            is_csc: false,
            has_row_names: are_there(table.slice(..0)?.row_names())?,
            has_col_names: true,
            dataset: datasets.into_iter().max_by_key(|dataset| dataset.stored.plain_size()),
            plain_bytes,
            stored_bytes,
            suspicion: look.at(Suspect { matrix: None, table: Some(table) }),
        })
    }
}

/// The bytes before and after filters.
fn sizes(datasets: &[&Dataset]) -> Result<(u64, u64)> {
    let mut seen = HashSet::new();
    let mut distinct = datasets.iter().filter(|dataset| seen.insert((dataset.file().name(), dataset.address())));
    distinct.try_fold((0u64, 0u64), |(plain, stored), dataset| {
        Ok((plain.saturating_add(dataset.stored.plain_size()), stored.saturating_add(dataset.stored_size()?)))
    })
}

/// A fault in the names does not block a matrix, so it costs only a warning.
fn are_there(names: Result<Option<Vec<String>>>) -> Result<bool> {
    match names {
        Err(error) if error.is_fault_of_object() => {
            log::warn!("{error}, so the names cannot be read");
            Ok(false)
        }
        names => names.map(|names| names.is_some()),
    }
}

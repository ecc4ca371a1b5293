//! Decides whether a path is exported to text as a table or as a matrix.

use super::ExportOptions;
use crate::error::{Error, ErrorKind, Result, unless_damaged};
use crate::matrix::conventions::compound;
use crate::matrix::{Matrix, Table};
use crate::object::File;

/// The table at `path`, if `matrix`, which is what [`File::matrix`] makes of that path, would not do it justice.
pub fn table_to_export(
    file: &File,
    path: &str,
    matrix: Result<&Matrix, &Error>,
    options: &ExportOptions,
) -> Result<Option<Table>> {
    let matrix = match matrix {
        Ok(matrix) => matrix,
        Err(error) if matches!(error.kind(), ErrorKind::WrongType | ErrorKind::WrongKind | ErrorKind::NotFound) => {
            return only_table(file, path);
        }
        Err(_) => return Ok(None),
    };
    let Some(table) = matrix.whole_table()? else { return Ok(None) };
    if table.width() > matrix.cols() {
        return readable_columns(&table).map(Some);
    }
    if !options.names && !options.keeps_type {
        return Ok(None);
    }
    let Some(like) = unless_damaged(table.without_index().slice(..0)?.read().map(Some))? else { return Ok(None) };
    // A matrix has the values of enums in place of their names, and one type for all columns.
    let kinds =
        Vec::from_iter(like.columns().iter().map(|(_, column)| column.values().numbers().map(|(kind, _)| kind)));
    let is_mixed = kinds.windows(2).any(|pair| pair[0] != pair[1]);
    Ok((kinds.contains(&None) || options.keeps_type && is_mixed).then_some(table))
}

/// For what is no matrix. Complex numbers are stored as records, but are no table either.
fn only_table(file: &File, path: &str) -> Result<Option<Table>> {
    let path = if matches!(path, "" | "*") { unless_damaged(file.main_path().map(Some))? } else { Some(path.into()) };
    let Some(path) = path else { return Ok(None) };
    if unless_damaged(file.dataset(&path).map(|dataset| compound::is_complex(dataset.datatype())))? {
        return Ok(None);
    }
    match file.table(&path) {
        // It is a table, but not of the convention that the caller has named.
        Err(error) if error.kind() == ErrorKind::InvalidArgument => Err(error),
        table => unless_damaged(table.map(Some)),
    }
}

/// Leaves out, with a warning, the columns of types that no table holds, so that they do not block the others.
fn readable_columns(table: &Table) -> Result<Table> {
    if check_types(table).is_ok() {
        return Ok(table.clone());
    }
    let mut places = Vec::new();
    for place in 0..table.width() {
        match check_types(&table.columns_at(&[place])?) {
            Err(error) if matches!(error.kind(), ErrorKind::WrongType | ErrorKind::Unsupported) => {
                log::warn!("{error}; the column is left out");
            }
            _ => places.push(place),
        }
    }
    table.columns_at(&places)
}

/// Only their rows tell what pickled columns hold. Those are in memory anyway.
fn check_types(table: &Table) -> Result<()> {
    let table = table.without_index();
    table.slice(..0)?.read()?;
    match &table.serialized_columns()?[..] {
        [] => Ok(()),
        places => table.columns_at(places)?.bands()?.try_for_each(|block| block.map(drop)),
    }
}

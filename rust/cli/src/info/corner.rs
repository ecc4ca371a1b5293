//! Reads the first rows and columns of a matrix or a table, with their names.

use h5matrix::{Element, ElementType, ErrorKind, File, Matrix, Result, Summary, Table, internal};

use crate::cells::{Cell, Cells};

const ROWS: u64 = 6;
const COLS: u64 = 6;

/// A table comes first, since its columns keep their types and have the text too.
pub(super) fn read(file: &File, path: &str, summary: &Summary) -> Result<Cells> {
    match summary.table_columns.map(|cols| of_table(&file.table(path)?, cols)) {
        Some(cells) if cells.is_ok() || summary.element_type.is_none() => cells,
        _ => of_matrix(&file.matrix(path)?, summary),
    }
}

fn of_table(table: &Table, cols: u64) -> Result<Cells> {
    let corner = internal::columns_at(table, &Vec::from_iter(0..cols.min(COLS)))?.slice(..table.rows().min(ROWS))?;
    Ok(Cells::of_block(&corner.read()?, 0))
}

fn of_matrix(matrix: &Matrix, summary: &Summary) -> Result<Cells> {
    let corner = &matrix.slice(..matrix.rows().min(ROWS), ..matrix.cols().min(COLS))?;
    let kind = matrix.element_type();
    let floats = || values(corner, |value| Cell::of_float(value, kind == ElementType::Float32));
    let rows = match kind {
        ElementType::Float32 | ElementType::Float64 => floats(),
        ElementType::UInt64 => values::<u64>(corner, |value| Cell::Integer(value.into())),
        _ => values::<i64>(corner, |value| Cell::Integer(value.into())),
    };
    // netCDF's integers can be missing without being declared so.
    let rows = rows.or_else(|error| if error.kind() == ErrorKind::Conversion { floats() } else { Err(error) })?;
    let names = |are_there: bool, read: fn(&Matrix) -> Result<Option<Vec<String>>>, count: u64| {
        let names = are_there.then(|| read(corner).inspect_err(|error| log::warn!("{error}")).ok());
        names.flatten().flatten().unwrap_or_else(|| (0..count).map(|index| index.to_string()).collect())
    };
    Ok(Cells {
        row_names: names(summary.has_row_names, Matrix::row_names, corner.rows()),
        col_names: names(summary.has_col_names, Matrix::col_names, corner.cols()),
        rows,
    })
}

fn values<T: Element>(corner: &Matrix, cell: impl Fn(T) -> Cell) -> Result<Vec<Vec<Cell>>> {
    Ok(corner.read::<T>()?.outer_iter().map(|row| row.iter().copied().map(&cell).collect()).collect())
}

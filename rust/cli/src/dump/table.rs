//! A compound dataset or a data frame as a table, with a line for each row.

use std::io::{self, Write};

use h5matrix::{Column, ColumnValues, Object, ObjectKind, Table, TableBlock, internal};

use super::Printer;
use crate::cells::{Cells, Grid};
use crate::terminal::counted;

/// About how many cells are measured before any of them is printed.
const BLOCK_CELLS: usize = 1 << 16;
/// So many bytes of a label count as a cell.
const CELL_BYTES: usize = 64;

/// The object as a table, unless that would hide its shape or lose a column of a type that tables lack.
pub(super) fn readable(object: &Object) -> Option<Table> {
    let table = internal::as_table(object).ok()??;
    let is_flat = object.kind() == ObjectKind::Group || object.clone().into_dataset().ok()?.shape().len() == 1;
    (is_flat && table.slice(..table.rows().min(1)).and_then(|first| first.read()).is_ok()).then_some(table)
}

/// What a row of such a block may take, in cells. Each row repeats the labels of its categories, however long.
fn cells_in_row(like: &TableBlock) -> usize {
    let longest_label = |column: &Column| match column.values() {
        ColumnValues::Categories { labels, .. } => match labels.values() {
            ColumnValues::Strings(labels) => labels.iter().map(String::len).max().unwrap_or(0),
            _ => 0,
        },
        _ => 0,
    };
    let columns = like.columns().iter().map(|(_, column)| column).chain(like.index().map(|(_, index)| index));
    (like.columns().len() + columns.map(longest_label).sum::<usize>() / CELL_BYTES).max(1)
}

impl Printer {
    pub(super) fn text_table(&mut self, table: &Table) -> io::Result<()> {
        let (rows, cols, shown) = (table.rows(), table.column_names().len(), table.rows().min(self.limit));
        writeln!(self.out, ", table of {} and {}", counted(rows, "row"), counted(cols as u64, "column"))?;
        let blocks = table.slice(..shown).and_then(|part| {
            let like = part.slice(..0)?.read()?;
            let blocks = part.blocks((BLOCK_CELLS / cells_in_row(&like)).max(1))?;
            // A pass over no rows has no block, which the header comes from.
            Ok((shown == 0).then_some(Ok(like)).into_iter().chain(blocks))
        });
        let blocks = match blocks {
            Ok(blocks) => blocks,
            Err(error) => return self.text_error(2, &error),
        };
        let (mut grid, mut first_row) = (Grid::default(), 0);
        for block in blocks {
            let cells = match block {
                Ok(block) => Cells::of_block(&block, first_row),
                Err(error) => return self.text_error(2, &error),
            };
            grid.print(&mut self.out, &cells.lines(first_row == 0, ToString::to_string))?;
            first_row += cells.rows.len() as u64;
        }
        if shown < rows { writeln!(self.out, "  and {} more", rows - shown) } else { Ok(()) }
    }
}

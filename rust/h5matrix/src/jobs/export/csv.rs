//! A matrix as CSV or TSV.

use super::cells::runs;
use super::number::Number;
use super::output::{CELL_BYTES, Output, PIECE_CELLS, Piece, parts_of};
use super::text::{look_like_values, push_cell, weight, write_header};
use crate::error::Result;
use crate::matrix::{Matrix, NameBands};

/// The most rows in a piece that has their names, which may be long.
const NAMED_ROWS: u64 = 4096;

pub(super) fn write<T: Number>(matrix: &Matrix, delimiter: u8, has_names: bool, output: &mut Output<'_>) -> Result<()> {
    let cols = matrix.cols();
    let bands = has_names.then(|| matrix.row_names_or_numbers()).transpose()?;
    if let Some(bands) = &bands {
        let header = matrix.transposed().row_names_or_numbers()?;
        // This also quotes a lone corner, whose empty line would be skipped.
        let is_quoted = look_like_values(header.clone())?;
        write_header(header, is_quoted, delimiter, output)?;
        if cols == 0 {
            return write_only_names(bands.clone(), output);
        }
    }
    let most = (if has_names { NAMED_ROWS.saturating_mul(cols) } else { u64::MAX }).min(PIECE_CELLS as u64);
    let mut all_names = parts_of(bands.into_iter().flatten(), |band| band);
    output.write(&mut runs::<T>(matrix, most as usize).map(|run| {
        let run = run?;
        let count = run.cells().len();
        let starting_rows = (run.col + count as u64).div_ceil(cols) - run.col.div_ceil(cols);
        let names = all_names.by_ref().take(starting_rows as usize).collect::<Result<Vec<_>>>()?;
        Ok(Piece::new(count * CELL_BYTES + weight(&names), move |out| {
            let (mut col, mut names) = (run.col, names.iter());
            for &value in run.cells() {
                if col == 0
                    && let Some(name) = names.next()
                {
                    push_cell(name, false, out);
                    out.push(delimiter);
                }
                value.push_text(out);
                col = if col + 1 == cols { 0 } else { col + 1 };
                out.push(if col == 0 { b'\n' } else { delimiter });
            }
            Ok(())
        }))
    }))
}

fn write_only_names(bands: NameBands, output: &mut Output<'_>) -> Result<()> {
    output.write(&mut bands.map(|band| {
        let names = band?;
        Ok(Piece::new(weight(&names), move |out| {
            for name in &names {
                push_cell(name, name.is_empty(), out);
                out.push(b'\n');
            }
            Ok(())
        }))
    }))
}

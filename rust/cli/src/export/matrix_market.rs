//! Matrix Market's coordinate format, which lists the non-zeros.

use std::io::{Seek, Write};

use h5matrix::Matrix;
use h5matrix::engine::{self, Order};

use super::number::Number;

pub(super) fn write<T: Number>(matrix: &Matrix, sink: &mut (impl Write + Seek)) -> h5matrix::Result<()> {
    // Entries may come in any order, so they come in the one that is stored.
    let by_columns = engine::stored_order(matrix) == Order::Columns;
    let lines = if by_columns { matrix.transposed() } else { matrix.clone() };
    sink.write_all(header::<T>(matrix, 0).as_bytes())?;
    let (mut count, mut text) = (0, Vec::new());
    for block in lines.csr_blocks::<T>().take(if lines.cols() > 0 { usize::MAX } else { 0 }) {
        let block = block?;
        let (indices, values) = (block.values.indices(), block.values.values());
        for (line, entries) in (block.first_row + 1..).zip(block.values.pointers().windows(2)) {
            for entry in entries[0]..entries[1] {
                let cell = u64::from(indices[entry]) + 1;
                let (row, col) = if by_columns { (cell, line) } else { (line, cell) };
                text.clear();
                write!(text, "{row} {col} ")?;
                values[entry].push_text(&mut text);
                text.push(b'\n');
                sink.write_all(&text)?;
            }
        }
        count += block.values.non_zeros();
    }
    sink.rewind()?;
    Ok(sink.write_all(header::<T>(matrix, count).as_bytes())?)
}

/// The count is known only at the end, so a blank comment keeps the header's length the same for any.
fn header<T: Number>(matrix: &Matrix, count: u64) -> String {
    let (rows, cols, spare) = (matrix.rows(), matrix.cols(), 20 - count.to_string().len());
    let field = if T::KIND == 'f' { "real" } else { "integer" };
    format!("%%MatrixMarket matrix coordinate {field} general\n%{:spare$}\n{rows} {cols} {count}\n", "")
}

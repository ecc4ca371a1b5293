//! Matrix Market's coordinate format, which lists the non-zeros.

use std::fs;
use std::io::{Seek, Write};
use std::ops::Range;
use std::sync::Arc;

use super::number::Number;
use super::output::{CELL_BYTES, Output, PIECE_CELLS, Piece, parts_of, ranges};
use crate::error::Result;
use crate::matrix::{CsrBlock, Matrix};
use crate::pipeline::Order;

/// The header has the count of non-zeros. If the output is `file`, that is put in at the end, which saves a pass.
pub(super) fn write<T: Number>(matrix: &Matrix, file: Option<&fs::File>, output: &mut Output<'_>) -> Result<()> {
    // Entries may come in any order, so they come in the one that is stored.
    let by_columns = matrix.stored_order() == Order::Columns;
    let lines = if by_columns { matrix.transposed() } else { matrix.clone() };
    let blocks = |done: u64, share: u64| {
        let options = lines.read_options().for_step(done, share, 1000);
        lines.with_options(options).csr_blocks::<T>().take(if lines.cols() > 0 { usize::MAX } else { 0 })
    };
    let (counted, done) = match file {
        Some(_) => (0, 0),
        None => (blocks(0, 300).map(|block| Ok(block?.values.non_zeros())).sum::<Result<u64>>()?, 300),
    };
    output.put(header::<T>(matrix, counted).as_bytes())?;
    let mut count = 0;
    output.write(&mut parts_of(blocks(done, 1000 - done), |block| {
        count += block.values.non_zeros();
        let block = Arc::new(block);
        ranges(block.values.values().len(), PIECE_CELLS).map(move |entries| {
            let block = Arc::clone(&block);
            Piece::new(2 * CELL_BYTES * entries.len(), move |out| {
                push_entries(&block, entries, by_columns, out);
                Ok(())
            })
        })
    }))?;
    let Some(mut file) = file else { return Ok(()) };
    file.rewind()?;
    Ok(file.write_all(header::<T>(matrix, count).as_bytes())?)
}

fn push_entries<T: Number>(block: &CsrBlock<T>, entries: Range<usize>, by_columns: bool, out: &mut Vec<u8>) {
    let (ends, indices, values) = (&block.values.pointers()[1..], block.values.indices(), block.values.values());
    let mut line = ends.partition_point(|&end| end <= entries.start);
    for entry in entries {
        while ends[line] <= entry {
            line += 1;
        }
        let (major, minor) = (block.first_row + line as u64 + 1, u64::from(indices[entry]) + 1);
        for index in if by_columns { [minor, major] } else { [major, minor] } {
            index.push_text(out);
            out.push(b' ');
        }
        values[entry].push_text(out);
        out.push(b'\n');
    }
}

/// A blank comment keeps the header's length the same for any count.
fn header<T: Number>(matrix: &Matrix, count: u64) -> String {
    let (rows, cols, spare) = (matrix.rows(), matrix.cols(), 20 - count.to_string().len());
    let field = if T::KIND == 'f' { "real" } else { "integer" };
    format!("%%MatrixMarket matrix coordinate {field} general\n%{:spare$}\n{rows} {cols} {count}\n", "")
}

//! A table as CSV or TSV, with each column in its own type.

use std::ops::Range;
use std::sync::Arc;

use super::ExportOptions;
use super::number::Number;
use super::output::{CELL_BYTES, Output, PIECE_CELLS, Piece, parts_of, ranges};
use super::text::{look_like_values, push_cell, write_header};
use crate::element::{Conversion, ElementType, Transform};
use crate::error::Result;
use crate::matrix::table::time_text::{Precision, precision, push_date, push_duration};
use crate::matrix::table::{in_column, with_numbers};
use crate::matrix::{Column, ColumnValues, Table, TableBlock};
use crate::storage::memory::zeroed;

/// Rows in memory, with their names as the first column if those are wanted.
struct Band {
    rows: usize,
    columns: Vec<(String, Column)>,
}

pub(super) fn write(table: &Table, delimiter: u8, options: &ExportOptions, output: &mut Output<'_>) -> Result<()> {
    let table = &if options.names { table.clone() } else { table.without_index() };
    let like = table.slice(..0)?.read()?;
    if like.columns().is_empty() && !options.names {
        return Ok(());
    }
    let precisions = &precisions(table, &like, options.names)?;
    if options.names {
        let header = || [Ok(table.column_names())].into_iter();
        write_header(header(), look_like_values(header())?, delimiter, output)?;
    }
    // Each row may repeat the longest label of its categories.
    let row_bytes = like.columns().iter().map(|(_, column)| column).chain(like.index().map(|(_, index)| index));
    let row_bytes = row_bytes.map(|column| CELL_BYTES + longest_label(column)).sum::<usize>() + CELL_BYTES;
    let height = (PIECE_CELLS * CELL_BYTES / row_bytes).max(1);

    let mut numbers = table.row_numbers();
    let bands = table.bands()?.map(|block| {
        let block = block?;
        let rows = block.rows();
        let (index, columns) = block.into_parts();
        let numbered = || (String::new(), Column::from(Vec::from_iter(numbers.by_ref().take(rows))));
        let names = options.names.then(|| index.unwrap_or_else(numbered));
        let columns = columns.into_iter().map(|(name, column)| match converted(column, options.stored_as) {
            Ok(column) => Ok((name, column)),
            Err(error) => Err(table.object().blame(in_column(&name, error))),
        });
        Ok(Band { rows, columns: names.map(Ok).into_iter().chain(columns).collect::<Result<_>>()? })
    });
    output.write(&mut parts_of(bands, |band| {
        let (share, band) = (band.text_bytes() / band.rows.max(1) + row_bytes, Arc::new(band));
        ranges(band.rows, height).map(move |rows| {
            let band = Arc::clone(&band);
            Piece::new(rows.len() * share, move |out| {
                band.push_rows(rows, precisions, delimiter, out).map_err(|error| table.object().blame(error))
            })
        })
    }))
}

/// One for each column of a [`Band`]. This reads the columns of dates.
fn precisions(table: &Table, like: &TableBlock, has_names: bool) -> Result<Vec<Precision>> {
    let has_dates = |column: &Column| matches!(column.values(), ColumnValues::Dates { .. });
    let mut of_index = like.index().and_then(|(_, index)| precision(index));
    let mut of_columns = Vec::from_iter(like.columns().iter().map(|(_, column)| precision(column)));
    let places = Vec::from_iter((0..).zip(like.columns()).filter(|(_, named)| has_dates(&named.1)).map(|(at, _)| at));
    let is_index_dated = like.index().is_some_and(|(_, index)| has_dates(index));
    if is_index_dated || !places.is_empty() {
        let dated = table.columns_at(&places)?.with_options(table.read_options().for_step(0, 0, table.rows()));
        for block in if is_index_dated { dated } else { dated.without_index() }.bands()? {
            let block = block?;
            of_index = of_index.max(block.index().and_then(|(_, index)| precision(index)));
            for (&place, (_, column)) in places.iter().zip(block.columns()) {
                of_columns[place as usize] = of_columns[place as usize].max(precision(column));
            }
        }
    }
    Ok(has_names.then_some(of_index).into_iter().chain(of_columns).collect())
}

fn strings(column: &Column) -> &[String] {
    match column.values() {
        ColumnValues::Strings(strings) => strings,
        _ => &[],
    }
}

fn longest_label(column: &Column) -> usize {
    match column.values() {
        ColumnValues::Categories { labels, .. } => strings(labels).iter().map(String::len).max().unwrap_or(0),
        _ => 0,
    }
}

/// The column with its numbers or booleans as `kind`.
fn converted(column: Column, kind: Option<ElementType>) -> Result<Column> {
    let (Some(kind), Some((own, bytes))) = (kind, column.values().numbers()) else { return Ok(column) };
    let mut mask = column.mask().map(<[bool]>::to_vec);
    let mut present = bytes.to_vec();
    // NaN is a missing value here, so it fits any type.
    for (row, number) in present.chunks_exact_mut(own.size()).enumerate().filter(|&(row, _)| is_missing(&column, row)) {
        mask.get_or_insert_with(|| vec![false; column.len()])[row] = true;
        number.fill(0);
    }
    let mut words = zeroed::<u64>(column.len() as u64)?;
    let numbers = &mut bytemuck::cast_slice_mut(&mut words)[..column.len() * kind.size()];
    Conversion::new(own.number(), kind)?.apply(&present, numbers)?;
    Column::new(ColumnValues::from_bytes(kind, numbers)?, mask)
}

fn is_missing(column: &Column, row: usize) -> bool {
    match column.values() {
        ColumnValues::Float32(numbers) => numbers[row].is_nan(),
        ColumnValues::Float64(numbers) => numbers[row].is_nan(),
        _ => column.is_missing(row),
    }
}

impl Band {
    fn text_bytes(&self) -> usize {
        self.columns.iter().flat_map(|(_, column)| strings(column)).map(String::len).sum()
    }

    fn push_rows(&self, rows: Range<usize>, precisions: &[Precision], delimiter: u8, out: &mut Vec<u8>) -> Result<()> {
        for row in rows {
            let start = out.len();
            for ((name, column), &precision) in self.columns.iter().zip(precisions) {
                push_value(column, row, precision, out).map_err(|error| in_column(name, error))?;
                out.push(delimiter);
            }
            out.pop();
            // An empty line would be skipped.
            out.extend(if out.len() == start { &b"\"\"\n"[..] } else { b"\n" });
        }
        Ok(())
    }
}

/// The labels of categories are no categories, so the recursion ends there.
fn push_value(column: &Column, row: usize, precision: Precision, out: &mut Vec<u8>) -> Result<()> {
    match column.values() {
        _ if is_missing(column, row) => {}
        ColumnValues::Bool(flags) => out.extend(if flags[row] { &b"True"[..] } else { b"False" }),
        ColumnValues::Float32(numbers) => push_float(numbers[row], out),
        ColumnValues::Float64(numbers) => push_float(numbers[row], out),
        ColumnValues::Strings(strings) => push_cell(&strings[row], strings[row].is_empty(), out),
        ColumnValues::Dates { ticks, unit, is_utc } => push_date(ticks[row], *unit, *is_utc, precision, out)?,
        ColumnValues::Durations { ticks, unit } => push_duration(ticks[row], *unit, out)?,
        ColumnValues::Categories { codes, labels, .. } => push_value(labels, codes[row] as usize, precision, out)?,
        integers => with_numbers!(integers, numbers => numbers[row].push_text(out), _ => {}),
    }
    Ok(())
}

/// A whole number keeps its point, so that the column is read back as floats.
fn push_float(value: impl Number, out: &mut Vec<u8>) {
    let start = out.len();
    value.push_text(out);
    if out[start..].iter().all(|&byte| byte.is_ascii_digit() || byte == b'-') {
        out.extend(b".0");
    }
}

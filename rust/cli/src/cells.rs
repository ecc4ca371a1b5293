//! Rows of a table or a matrix with their names, and how they are lined up for people.

use std::fmt;
use std::io::{self, Write};

use h5matrix::{Column, ColumnValues, TableBlock, internal};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::terminal::{Escaped, Stdout};

/// A longer cell pushes the rest of its line aside, and does not widen its column.
const WIDEST_COLUMN: usize = 48;

pub enum Cell {
    Missing,
    Bool(bool),
    Integer(i128),
    Single(f32),
    Double(f64),
    Text(String),
}

impl Cell {
    fn of(column: &Column, row: usize) -> Self {
        match column.values() {
            _ if column.is_missing(row) => Self::Missing,
            ColumnValues::Bool(values) => Self::Bool(values[row]),
            ColumnValues::Int8(values) => Self::Integer(values[row].into()),
            ColumnValues::Int16(values) => Self::Integer(values[row].into()),
            ColumnValues::Int32(values) => Self::Integer(values[row].into()),
            ColumnValues::Int64(values) => Self::Integer(values[row].into()),
            ColumnValues::UInt8(values) => Self::Integer(values[row].into()),
            ColumnValues::UInt16(values) => Self::Integer(values[row].into()),
            ColumnValues::UInt32(values) => Self::Integer(values[row].into()),
            ColumnValues::UInt64(values) => Self::Integer(values[row].into()),
            ColumnValues::Float32(values) => Self::Single(values[row]),
            ColumnValues::Float64(values) => Self::Double(values[row]),
            ColumnValues::Strings(values) => Self::Text(values[row].clone()),
            ColumnValues::Dates { ticks, unit, is_utc } => Self::Text(internal::date_text(ticks[row], *unit, *is_utc)),
            ColumnValues::Durations { ticks, unit } => Self::Text(internal::duration_text(ticks[row], *unit)),
            ColumnValues::Categories { codes, labels, .. } => Self::of(labels, codes[row] as usize),
            _ => Self::Missing,
        }
    }

    /// A float, with only the digits of a float32 if it is one of a matrix of them.
    pub fn of_float(value: f64, is_single: bool) -> Self {
        if is_single && f64::from(value as f32) == value { Self::Single(value as f32) } else { Self::Double(value) }
    }

    /// As `dump --json` spells elements.
    pub fn json(&self) -> serde_json::Value {
        match *self {
            Self::Missing => json!(null),
            Self::Bool(value) => json!(value),
            Self::Integer(value) => json!(value),
            Self::Single(value) => Self::Double(value.into()).json(),
            Self::Double(value) if value.is_finite() => json!(value),
            Self::Double(value) if value.is_nan() => json!("NaN"),
            Self::Double(value) => json!(if value > 0.0 { "Infinity" } else { "-Infinity" }),
            Self::Text(ref text) => json!(text),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("<NA>"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Single(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Text(text) if text.is_empty() => f.write_str("\"\""),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Neighbouring rows. Where the file has no names, numbers stand for them.
pub struct Cells {
    pub row_names: Vec<String>,
    pub col_names: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Cells {
    pub fn of_block(block: &TableBlock, first_row: u64) -> Self {
        let name = |row: usize| match block.index() {
            Some((_, index)) => Cell::of(index, row).to_string(),
            None => (first_row + row as u64).to_string(),
        };
        let cells = |row| block.columns().iter().map(|(_, column)| Cell::of(column, row)).collect();
        Self {
            row_names: (0..block.rows()).map(name).collect(),
            col_names: block.columns().iter().map(|(name, _)| name.clone()).collect(),
            rows: (0..block.rows()).map(cells).collect(),
        }
    }

    /// The text of each line, which starts with the name of its row.
    pub fn lines(&self, with_header: bool, spell: fn(&Cell) -> String) -> Vec<Vec<String>> {
        let header = with_header.then(|| [&[String::new()], &self.col_names[..]].concat());
        let line =
            |(name, row): (&String, &Vec<Cell>)| [name.clone()].into_iter().chain(row.iter().map(spell)).collect();
        header.into_iter().chain(self.row_names.iter().zip(&self.rows).map(line)).collect()
    }
}

/// Lines up cells in columns, which only widen from one block of lines to the next.
#[derive(Default)]
pub struct Grid {
    widths: Vec<usize>,
}

impl Grid {
    /// The first column is set to the left, and the others to the right.
    pub fn print(&mut self, out: &mut Stdout, lines: &[Vec<String>]) -> io::Result<()> {
        let escaped = |line: &Vec<String>| Vec::from_iter(line.iter().map(|text| Escaped(text).to_string()));
        let lines = Vec::from_iter(lines.iter().map(escaped));
        for line in &lines {
            self.widths.resize(self.widths.len().max(line.len()), 0);
            for (width, text) in self.widths.iter_mut().zip(line) {
                *width = text.width().min(WIDEST_COLUMN).max(*width);
            }
        }
        for line in &lines {
            for (column, (text, width)) in line.iter().zip(&self.widths).enumerate() {
                let gap = if line.len() > 1 { width.saturating_sub(text.width()) } else { 0 };
                if column == 0 { write!(out, "  {text}{:gap$}", "") } else { write!(out, "  {:gap$}{text}", "") }?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

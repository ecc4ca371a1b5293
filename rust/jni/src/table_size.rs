//! Refuses a table that Java could not take, before the memory and the time are spent on reading it.

use h5matrix::{ColumnValues, Error, ErrorKind, ReadOptions, Result, Table, TableBlock, internal};

use crate::java::java;
use crate::tables::columns_of;

/// The length in front of a string in a reply.
const LENGTH_BYTES: u64 = 4;
/// What `io.h5matrix.Decoder` reckons for the two objects of a string.
const STRING_OBJECT_BYTES: u64 = 48;
/// At most this many of the first rows tell whether the strings may be too long.
const SAMPLE_ROWS: u64 = 256;

/// Strings that look too long are measured in blocks, and only until they are known to be. Whatever passes is checked
/// again once it has been read.
pub(crate) fn check_table_size(table: &Table, options: &ReadOptions, threads: u32) -> Result<()> {
    let (rows, quiet) = (table.rows(), table.with_options(ReadOptions::default().threads(threads as usize)));
    let types = quiet.slice(..0)?.read()?;
    let widths = columns_of(&types).map(|(_, column)| width(column.values()));
    let strings = rows.saturating_mul(widths.clone().filter(Option::is_none).count() as u64);
    let numbers = rows.saturating_mul(widths.flatten().sum());
    let check = |text: u64| check_bytes(numbers, strings, text).map_err(|error| internal::blame(table.object(), error));
    check(0)?;
    let sample_rows = SAMPLE_ROWS.min(rows / 16);
    if strings == 0 || sample_rows == 0 {
        return Ok(());
    }
    let sample = quiet.slice(..sample_rows)?.read()?;
    if check(text_bytes(&sample).saturating_mul(rows) / sample_rows).is_ok() {
        return Ok(());
    }
    let mut text = 0;
    table.with_options(options.clone()).blocks(sample_rows as usize)?.try_for_each(|block| {
        text += text_bytes(&block?);
        check(text)
    })
}

/// The bytes of an element of the column's array. Strings have none.
fn width(values: &ColumnValues) -> Option<u64> {
    if let ColumnValues::Strings(_) = values {
        return None;
    }
    let code_or_tick = if let ColumnValues::Categories { .. } = values { size_of::<i32>() } else { size_of::<i64>() };
    Some(internal::bytes_of_column(values).map_or(code_or_tick, |(kind, _)| kind.size()) as u64)
}

fn text_bytes(block: &TableBlock) -> u64 {
    let strings = columns_of(block)
        .flat_map(|(_, column)| if let ColumnValues::Strings(strings) = column.values() { &strings[..] } else { &[] });
    strings.map(|string| string.len() as u64).sum()
}

/// These are the limits that the reply, `io.h5matrix.Decoder` and `io.h5matrix.Tables` enforce.
fn check_bytes(numbers: u64, strings: u64, text: u64) -> Result<()> {
    let (heap, reply) = (java().heap_bytes, strings.saturating_mul(LENGTH_BYTES).saturating_add(text));
    let objects = strings.saturating_mul(STRING_OBJECT_BYTES).saturating_add(reply);
    let (what, bytes, limit) = if numbers.max(objects) > heap / 2 {
        ("result", numbers.saturating_add(objects), "half")
    } else if reply > heap / 4 {
        ("text", reply, "a quarter")
    } else if reply > java().longest_reply as u64 {
        return Err(Error::new(ErrorKind::TooLarge, "the text is more than an array holds; read it in blocks"));
    } else {
        return Ok(());
    };
    let cause = format!(
        "the {what} takes at least {} MiB, more than {limit} of the Java heap's {} MiB; raise -Xmx, or read it in blocks",
        bytes >> 20,
        heap >> 20
    );
    Err(Error::new(ErrorKind::TooLarge, cause))
}

//! Goes through the rows of a block, and applies the rules for those that are empty, too short or too long.

use super::cells::{Cells, content_end};
use super::fault::{Fault, Shown};
use super::layout::Layout;
use crate::error::{Result, error};
use crate::jobs::formula::unescaped;
use crate::jobs::import::caller::Setting;

/// Padding turns a short line into any number of cells. A block may have this many more than it has bytes.
const MOST_PADDED_CELLS: u64 = 1 << 25;

/// Takes the cells of rows. Columns are counted without the row names.
pub(super) trait Collector {
    /// Takes up to `most` cells in a quicker way, and tells how many and whether they ended the record.
    #[inline]
    fn take_plain(&mut self, _: &mut Cells<'_>, _most: usize) -> (usize, bool) {
        (0, false)
    }

    fn take(&mut self, line: u64, column: usize, cell: &str) -> Result<()>;
}

/// What a block has besides its values.
#[derive(Default)]
pub(super) struct Rows {
    pub count: u64,
    pub names: Vec<String>,
    pub lines: u64,
    /// The rows of bare delimiters at its end that were left out unasked.
    pub dropped: u64,
}

/// Unless the caller has said what empty rows mean, only the last block may end with any.
pub(super) fn read(text: &[u8], layout: &Layout, collector: &mut impl Collector) -> Result<Rows, Fault> {
    let (mut cells, mut rows) = (Cells::new(text, layout.delimiter, layout.spelling.caller), Rows::default());
    let content_end = content_end(text, layout.delimiter).unwrap_or(0);
    let most_rows = (text.len() as u64 + MOST_PADDED_CELLS) / layout.cols().max(1) as u64;
    while !cells.is_done() {
        let (line, is_at_end) = (cells.line(), cells.position() >= content_end);
        if rows.count > most_rows {
            let error = error!(TooLarge, "padding the rows up to here takes more than {MOST_PADDED_CELLS} cells");
            return Err(Fault { line, column: 0, error });
        }
        let Some(has_delimiters) = cells.skip_empty_line() else {
            read_row(&mut cells, layout, &mut rows.names, collector)?;
            rows.count += 1;
            continue;
        };
        let could_be_row = has_delimiters || layout.width == 1;
        match layout.keeps_empty {
            _ if !could_be_row => {}
            Some(false) => {}
            None if is_at_end => rows.dropped += u64::from(has_delimiters),
            None if !has_delimiters => {
                let [keep, skip] = layout.spelling.options([true, false].map(Setting::KeepEmpty));
                let remedy = format!("pass {keep} if it is a missing value, or {skip} if it is no row");
                let error = error!(InvalidArgument, "the line is empty, and there is only one column; {remedy}");
                return Err(Fault { line, column: 0, error });
            }
            None | Some(true) => {
                rows.names.extend(layout.has_row_names.then(String::new));
                pad(line, 0, layout, collector)?;
                rows.count += 1;
            }
        }
    }
    Ok(Rows { lines: cells.line(), ..rows })
}

#[inline]
fn read_row(
    cells: &mut Cells<'_>,
    layout: &Layout,
    names: &mut Vec<String>,
    collector: &mut impl Collector,
) -> Result<(), Fault> {
    let (cols, offset) = (layout.cols(), usize::from(layout.has_row_names));
    let (mut filled, mut has_ended) = (0, false);
    if layout.has_row_names {
        let cell = cells.next()?;
        names.push(unescaped(cell.text).into());
        has_ended = cell.ends_record;
    }
    while !has_ended && filled < cols {
        let (count, ends_record) = collector.take_plain(cells, cols - filled);
        (filled, has_ended) = (filled + count, ends_record);
        if !has_ended && filled < cols {
            let line = cells.line();
            let cell = cells.next()?;
            collector.take(line, filled, cell.text).map_err(|error| Fault { line, column: offset + filled, error })?;
            (filled, has_ended) = (filled + 1, cell.ends_record);
        }
    }
    if !has_ended {
        return pass_empty_cells(cells, layout);
    }
    if filled == cols {
        return Ok(());
    }
    let (line, column, width) = (cells.line() - 1, offset + filled, layout.width);
    if !layout.pads_rows {
        let more = commas_in_numbers(layout);
        let remedy = format!("pass {} if the others are missing", layout.spelling.caller.spell(Setting::PadRows));
        let error = error!(Corrupt, "the row ends after {column} of {width} cells; {remedy}{more}");
        return Err(Fault { line, column, error });
    }
    pad(line, filled, layout, collector)
}

/// The advice that ends the error for a row of the wrong width, if commas may be the cause.
fn commas_in_numbers(layout: &Layout) -> String {
    if layout.delimiter != b',' {
        return String::new();
    }
    let [decimal, thousands] = layout.spelling.options([Setting::Decimal(','), Setting::Thousands(',')]);
    format!(". A number with a comma needs quotes, unless it is alone in its line, and {decimal} or {thousands}")
}

/// Fills a row with missing values, from the column `first` on.
fn pad(line: u64, first: usize, layout: &Layout, collector: &mut impl Collector) -> Result<(), Fault> {
    (first..layout.cols()).try_for_each(|at| {
        let column = at + usize::from(layout.has_row_names);
        collector.take(line, at, "").map_err(|error| Fault { line, column, error })
    })
}

/// Passes the rest of a row that has all its cells.
fn pass_empty_cells(cells: &mut Cells<'_>, layout: &Layout) -> Result<(), Fault> {
    let (width, mut column) = (layout.width, layout.width);
    loop {
        let line = cells.line();
        let cell = cells.next()?;
        if !cell.text.is_empty() {
            let more = commas_in_numbers(layout);
            let [skip, keep, pad] =
                layout.spelling.options([Setting::SkipLines(None), Setting::KeepEmpty(true), Setting::PadRows]);
            let error = error!(
                Corrupt,
                "{} lies beyond the {width} cells of a row; pass {skip} if the lines above are a title, {keep} if the \
                 column is empty there, or {pad} if they are too short{more}",
                Shown(cell.text)
            );
            return Err(Fault { line, column, error });
        }
        if cell.ends_record {
            return Ok(());
        }
        column += 1;
    }
}

//! How the rows are laid out, as the first records and the options tell.

use super::fault::{Fault, Shown};
use super::header::{Top, are_names};
use super::kinds::Kinds;
use super::options::CsvOptions;
use super::sample::{self, Record};
use super::spelling::{Spelling, is_zero_padded};
use super::start::Start;
use crate::element::ElementType;
use crate::error::{Result, bail, error};
use crate::jobs::formula::unescaped;
use crate::jobs::import::caller::Setting;
use crate::jobs::import::input::Input;

pub(super) struct Layout {
    pub delimiter: u8,
    pub spelling: Spelling,
    /// The cells of a row, with its name.
    pub width: usize,
    pub has_row_names: bool,
    pub pads_rows: bool,
    pub keeps_empty: Option<bool>,
    /// The lines before the rows.
    pub lines_before: u64,
    /// A later line that looks like the true header, counted from 0.
    pub later_header: Option<u64>,
    /// The first row's line, if nobody has said that it is no header.
    pub possible_header: Option<u64>,
    /// About the length of the longest row.
    pub row_bytes: usize,
    /// The type that suits the first rows, if they are a matrix.
    pub kind: ElementType,
}

pub(super) struct Header {
    /// The name of the column of row names, or nothing.
    pub corner: String,
    pub names: Vec<String>,
}

impl Layout {
    /// Leaves the input before the first row. `stored_names` are those of the columns that get more rows.
    pub(super) fn read(
        input: &mut Input<'_>,
        start: Start,
        spelling: Spelling,
        options: &CsvOptions,
        stored_names: Option<&[String]>,
    ) -> Result<(Self, Option<Header>)> {
        let (file, skipped) = (input.name(), start.skipped_lines);
        let text = input.peek(start.sample_bytes)?;
        let records = sample::records(text, &start, &spelling).map_err(|fault| fault.after(0))?;
        let Some((first, body)) = records.split_first() else { bail!(InvalidArgument, "it has no rows and no header") };
        let mut cells =
            sample::first_cells(text, start.delimiter, first.cells, &spelling).map_err(|fault| fault.after(skipped))?;
        let top = Top { first, cells: &cells, body, spelling: &spelling, options };
        let shape = Shape::of(&top, &records, &start, stored_names).map_err(|fault| fault.after(0))?;
        let Shape { has_header, is_short, has_row_names, width } = shape;
        let rows = &records[usize::from(has_header)..];
        if !has_header && first.cells > width && options.keep_empty.is_none() {
            let keep = spelling.caller.spell(Setting::KeepEmpty(true));
            log::warn!("{file}: column {} is empty and is left out; {keep} keeps it", width + 1);
        }
        let is_id = ["id", "index", "unnamed: 0"].iter().any(|label| label.eq_ignore_ascii_case(&cells[0]));
        if is_id && !has_row_names && !options.table && options.row_names.is_none() && !rows.is_empty() {
            let names = spelling.caller.spell(Setting::RowNames(true));
            log::warn!("{file}: the column {:?} is kept as values; {names} takes it as names", cells[0]);
        }
        let kinds = rows.iter().flat_map(|row| &row.tallies[usize::from(has_row_names)..]).map(|tally| tally.kinds);
        let (header_bytes, lines_before) = if has_header { first.end } else { (0, skipped) };
        let layout = Self {
            delimiter: start.delimiter,
            width,
            has_row_names,
            pads_rows: options.pad_rows,
            keeps_empty: options.keep_empty,
            lines_before,
            later_header: top.later_header().filter(|_| has_header && !options.table).map(|row| row.line),
            possible_header: (!has_header && options.header.is_none()).then_some(first.line),
            row_bytes: rows.iter().map(|row| row.bytes).max().unwrap_or(0),
            kind: kinds.fold(Kinds::default(), Kinds::with).matrix_type(),
            spelling,
        };
        input.skip(header_bytes);
        let header = has_header.then(|| {
            cells.resize(width - usize::from(is_short), String::new());
            cells.iter_mut().for_each(|name| drop(name.drain(..name.len() - unescaped(name).len())));
            Header { corner: if has_row_names && !is_short { cells.remove(0) } else { String::new() }, names: cells }
        });
        Ok((layout, header))
    }

    /// The cells of a row, without its name.
    pub(super) fn cols(&self) -> usize {
        self.width - usize::from(self.has_row_names)
    }
}

struct Shape {
    has_header: bool,
    /// Whether the header has no cell above the row names.
    is_short: bool,
    has_row_names: bool,
    width: usize,
}

impl Shape {
    fn of(top: &Top<'_>, records: &[Record], start: &Start, stored_names: Option<&[String]>) -> Result<Self, Fault> {
        let Top { first, body, options, cells, spelling } = *top;
        let repeats_names = stored_names.is_some_and(|names| {
            let given = cells[..first.width].iter().map(|cell| unescaped(cell));
            (0..2).any(|corner| given.clone().skip(corner).eq(names))
        });
        let has_header = (repeats_names && options.header.is_none()) || top.has_header()?;
        let rows = &records[usize::from(has_header)..];
        let widest = rows.iter().map(|row| row.width).max().unwrap_or(0);
        if has_header && options.header.is_none() && body.first().is_some_and(|next| next.width > first.cells + 1) {
            return Err(top.title());
        }
        let mut is_short = has_header && top.is_short() && options.row_names != Some(false);
        // Delimiters that end the header and the rows alike do not hide that it is short.
        if is_short && widest <= first.cells && widest != first.width + 1 {
            // Either the rows end with a delimiter, or their last column is empty.
            let could_be_r = are_names(rows) && !cells[0].is_empty() && widest == first.width;
            is_short = could_be_r && options.keep_empty.ok_or_else(|| last_column_in_doubt(&rows[0], spelling))?;
        }
        let corner = Some(&*cells[0]).filter(|_| has_header && !is_short);
        let has_row_names = top.has_row_names(rows, corner, start.delimiter)?;
        let most = match options.pad_rows && !has_header {
            true => rows.iter().map(|row| row.cells).max().unwrap_or(0),
            false => first.cells + usize::from(is_short),
        };
        let filled = widest.max(first.width + usize::from(is_short)).max(1);
        let width = if options.keep_empty == Some(true) { most } else { most.min(filled) };
        if !spelling.is_stated {
            check_points(rows, has_row_names, start.delimiter, spelling)?;
            if start.is_delimiter_inferred && start.delimiter == b',' && !has_header && !has_row_names && width == 2 {
                check_halves(rows, spelling)?;
            }
        }
        Ok(Self { has_header, is_short, has_row_names, width })
    }
}

fn last_column_in_doubt(row: &Record, spelling: &Spelling) -> Fault {
    let [skip, keep] = spelling.options([false, true].map(Setting::KeepEmpty));
    let error = error!(
        InvalidArgument,
        "each row has an empty cell beyond the header; pass {skip} if the rows only end with a delimiter, or \
         {keep} if it is a column and the header has no cell above the row names"
    );
    row.fault(row.cells - 1, error)
}

/// Semicolons are usual where points separate thousands, so there `1.234` needs a number like `1.5` beside it.
fn check_points(rows: &[Record], has_row_names: bool, delimiter: u8, spelling: &Spelling) -> Result<(), Fault> {
    let tallies = rows.iter().flat_map(|row| row.tallies[usize::from(has_row_names)..].iter().map(move |it| (row, it)));
    let is_in_doubt = delimiter == b';' && tallies.clone().all(|(_, tally)| tally.grouped == tally.fractions);
    let mut grouped = tallies.filter_map(|(row, tally)| Some((row, tally.first_grouped.as_ref()?)));
    let Some((row, (column, cell))) = grouped.next().filter(|_| is_in_doubt) else { return Ok(()) };
    let [decimal, thousands] = spelling.options([Setting::Decimal('.'), Setting::Thousands('.')]);
    let remedy = format!("pass {decimal} if the point is a decimal point, or {thousands} if it separates thousands");
    Err(row.fault(*column, error!(InvalidArgument, "{} can be read in two ways; {remedy}", Shown(cell))))
}

/// Two columns of integers may be one of numbers with a comma, which shows only in `1,05` or `-0,5`.
fn check_halves(rows: &[Record], spelling: &Spelling) -> Result<(), Fault> {
    let could_be_one = |row: &Record| {
        let [whole, rest] = &row.leading;
        whole.parse::<i64>().is_ok() && rest.bytes().all(|byte| byte.is_ascii_digit()) && !row.is_last_quoted
    };
    let is_odd = |row: &&Record| is_zero_padded(&row.leading[1]) || (row.leading[0] == "-0" && row.leading[1] != "0");
    let Some(row) = rows.iter().find(is_odd).filter(|_| rows.iter().all(could_be_one)) else { return Ok(()) };
    let [delimiter, decimal, thousands] =
        spelling.options([Setting::Delimiter(','), Setting::Decimal(','), Setting::Thousands(',')]);
    let remedy = format!("pass {delimiter} if they are two, and otherwise {decimal} or {thousands}");
    Err(row.fault(0, error!(InvalidArgument, "{} may be one number or two; {remedy}", Shown(&row.leading.join(",")))))
}

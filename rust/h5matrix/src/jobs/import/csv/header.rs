//! Decides whether the first line names the columns and whether the first column names the rows, or says what is in
//! doubt.

use std::ops::RangeInclusive;

use super::fault::{Fault, Shown};
use super::options::CsvOptions;
use super::sample::Record;
use super::spelling::{Look, Spelling, is_zero_padded};
use crate::error::error;
use crate::jobs::import::caller::Setting;

const YEARS: RangeInclusive<f64> = 1800.0..=2200.0;
/// What people call a column of row names.
const LABELS: [&str; 12] =
    ["id", "index", "name", "names", "row", "label", "gene", "sample", "country", "date", "time", "unnamed: 0"];

/// The first record, and some of those below it.
pub(super) struct Top<'a> {
    pub first: &'a Record,
    /// The text of the first record's cells.
    pub cells: &'a [String],
    pub body: &'a [Record],
    pub spelling: &'a Spelling,
    pub options: &'a CsvOptions,
}

impl Top<'_> {
    /// Whether every row has one cell more than the first line, as under a header of R's.
    pub(super) fn is_short(&self) -> bool {
        self.body.first().is_some_and(|next| next.cells == self.first.cells + 1)
            && self.body.iter().all(|row| row.cells > self.first.cells)
    }

    pub(super) fn has_header(&self) -> Result<bool, Fault> {
        let (first, corner) = (self.first, self.spelling.look(&self.cells[0]));
        if let Some(is_there) = self.options.header {
            return Ok(is_there);
        }
        // R and `export` quote names, but not values.
        let quotes_names = match self.body.first() {
            Some(next) => !next.is_last_quoted,
            None => corner == Look::Empty,
        };
        let has_names = first.first().names + first.rest().names > 0;
        let is_titled = corner == Look::Name && first.width == 1 && self.body.iter().any(|row| row.width > 1);
        if is_titled && !(self.is_short() && first.cells == 1 && self.later_header().is_none()) {
            return Err(self.title());
        }
        if (first.is_quoted_as_text && first.width > 0 && quotes_names) || (has_names && corner == Look::Empty) {
            return Ok(true);
        }
        let rows_have_names = self.options.row_names.unwrap_or_else(|| are_names(self.body));
        // A name beside numbers starts an ordinary row, if the rows below start so too.
        let is_named_row = corner == Look::Name && first.width > 1 && (rows_have_names || self.body.is_empty());
        let is_named_row = is_named_row || (self.options.row_names == Some(true) && first.width > 1);
        if first.rest().names > 0 || (corner == Look::Name && !is_named_row) {
            let is_figure = |cell: &String| self.spelling.look(cell) == Look::Figure;
            let Some(figure) = self.cells.iter().position(is_figure) else { return Ok(true) };
            let is_name = |&at: &usize| self.spelling.look(&self.cells[at]) == Look::Name;
            let column = (usize::from(first.rest().names > 0)..self.cells.len()).find(is_name).unwrap_or(0);
            let (name, figure) = (Shown(&self.cells[column]), Shown(&self.cells[figure]));
            let cause = format!("{name} is text, but {figure} in the same line looks like a number");
            return Err(self.doubt(column, &cause));
        }
        let start = usize::from(is_named_row || corner == Look::Empty);
        let lacks_name = rows_have_names && (corner == Look::Empty || self.is_short());
        let is_label = is_named_row && LABELS.iter().any(|label| label.eq_ignore_ascii_case(&self.cells[0]));
        if first.width > start && (lacks_name || is_label || self.looks_like_labels(start)) {
            let cause = format!("{} may start a header of numbers, or a row of values", Shown(&self.cells[start]));
            return Err(self.doubt(start, &cause));
        }
        Ok(false)
    }

    /// Whether the first line's numbers, from `start` on, are unlike the rows below in the way that labels are.
    fn looks_like_labels(&self, start: usize) -> bool {
        let cells = &self.cells[start..self.first.width];
        let Some(numbers) = cells.iter().map(|cell| self.spelling.number(cell)).collect::<Option<Vec<f64>>>() else {
            return false;
        };
        let mut below = self.body.iter().map(|row| self.spelling.number(&row.leading[start]).unwrap_or(f64::NAN));
        let has_gap_at_corner = self.cells[0].is_empty() && self.body.iter().all(|row| !row.leading[0].is_empty());
        if self.body.is_empty() || numbers.len() + start < 2 {
            return false;
        }
        let is_ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        let are_integers = cells.iter().all(|cell| cell.parse::<i64>().is_ok());
        let counts_from = |origin: u32| are_integers && (origin..).map(f64::from).zip(&numbers).all(|(a, &b)| a == b);
        let has_index_of_pandas = self.body.iter().zip(0u64..).all(|(row, at)| row.leading[0].parse() == Ok(at));
        let is_grid = self.body.len() > 1 && (has_index_of_pandas || (is_ordered && numbers.len() > 2));
        if has_gap_at_corner && (counts_from(0) || is_grid) {
            return true;
        }
        if !is_ordered || !are_integers {
            return false;
        }
        let goes_on = below.clone().next() == numbers.last().map(|last| last + 1.0);
        let are_bits = numbers.len() == 2 && below.clone().all(|number| number == 0.0 || number == 1.0);
        let are_positions = numbers.len() > 1 && (counts_from(0) || (start == 1 && counts_from(1)));
        let are_years = numbers.iter().all(|year| YEARS.contains(year)) && !below.all(|year| YEARS.contains(&year));
        let has_only_fractions = |row: &Record| row.rest().fractions + row.first().fractions >= numbers.len();
        let is_above_fractions = numbers.len() > 1
            && self.body.len() > 1
            && self.body.len() * numbers.len() >= 6
            && self.body.iter().all(has_only_fractions);
        (are_positions && !goes_on && !are_bits) || are_years || is_above_fractions
    }

    /// Whether the first column of `rows` is names. `corner` is the header's first cell, unless it lacks that one.
    pub(super) fn has_row_names(&self, rows: &[Record], corner: Option<&str>, delimiter: u8) -> Result<bool, Fault> {
        if let Some(are_there) = self.options.row_names {
            return Ok(are_there);
        }
        let is_short = corner.is_none() && rows.len() == self.body.len();
        if corner == Some("") && self.first.width > 1 {
            return Ok(true);
        }
        if !is_short && (self.options.table || rows.iter().all(|row| row.width < 2)) {
            return Ok(false);
        }
        let is_quoted = |row: &Record| row.is_first_quoted && !row.leading[0].contains(',');
        let is_counted = |(row, number): (&Record, u64)| row.leading[0].parse() == Ok(number);
        // With commas, numbers in rows that are too long may be the halves of a fraction.
        let has_numbers_of_r = is_short && delimiter != b',' && self.first.width > 1;
        if are_names(rows)
            || (rows.iter().all(is_quoted) && rows.iter().any(|row| !row.is_last_quoted))
            || (has_numbers_of_r && rows.iter().zip(1..).all(is_counted))
        {
            return Ok(true);
        }
        let doubt = match rows.iter().find(|row| is_zero_padded(&row.leading[0])) {
            _ if is_short => {
                let line = self.first.line + 1;
                let [names, comma, skip] = self.spelling.options([
                    Setting::RowNames(true),
                    Setting::Decimal(','),
                    Setting::SkipLines(Some(line)),
                ]);
                let cause = format!(
                    "each row has one cell more than line {line}; if the first column names the rows, pass {names}; if \
                     numbers have a decimal comma, pass {comma}; if that line is a title, pass {skip}"
                );
                Some((&rows[0], cause))
            }
            Some(row) if corner.is_some() => {
                let cell = Shown(&row.leading[0]);
                let [names, values] = self.spelling.options([true, false].map(Setting::RowNames));
                Some((row, format!("{cell} may be a name or a number; pass {names} or {values}")))
            }
            _ => None,
        };
        doubt.map_or(Ok(false), |(row, cause)| Err(row.fault(0, error!(InvalidArgument, "{cause}"))))
    }

    /// The last of the lines of names that follow the first, if values follow them.
    pub(super) fn later_header(&self) -> Option<&Record> {
        let is_heading = |row: &&Record| {
            row.first().figures + row.rest().figures == 0
                && (row.rest().names > 0 || (row.width == 1 && row.first().names > 0))
        };
        let count = self.body.iter().take_while(is_heading).count();
        self.body[..count].last().filter(|_| count < self.body.len())
    }

    /// The error for a first line that is too narrow for the rows.
    pub(super) fn title(&self) -> Fault {
        let widest = self.body.iter().map(|row| row.width).max().unwrap_or(0);
        let full = self.body.iter().find(|row| row.width > 1 && row.width + 1 >= widest);
        let lines = full.into_iter().chain(self.later_header()).map(|row| row.line).max().unwrap_or(1);
        let (text, width) = (Shown(&self.cells[0]), self.first.width);
        let [skip, no_header] = self.spelling.options([Setting::SkipLines(Some(lines)), Setting::HasHeader(false)]);
        self.first.fault(
            0,
            error!(
                InvalidArgument,
                "{text} looks like a title, since the rows below fill {widest} cells and this line {width}; pass \
                 {skip} to start below it, or {no_header} if it is a row"
            ),
        )
    }

    fn doubt(&self, column: usize, cause: &str) -> Fault {
        let lines = self.later_header().map_or(self.first.line + 1, |row| row.line);
        let [header, no_header, skip] = self.spelling.options([
            Setting::HasHeader(true),
            Setting::HasHeader(false),
            Setting::SkipLines(Some(lines)),
        ]);
        let remedy = format!("pass {header} or {no_header}, or {skip} if this is a title");
        self.first.fault(column, error!(InvalidArgument, "{cause}; {remedy}"))
    }
}

/// Whether the first column is plainly text. A long list of names may have a few that are digits.
pub(super) fn are_names(rows: &[Record]) -> bool {
    let names: usize = rows.iter().map(|row| row.first().names).sum();
    names > 0 && rows.iter().map(|row| row.first().figures).sum::<usize>() * 10 <= names
}

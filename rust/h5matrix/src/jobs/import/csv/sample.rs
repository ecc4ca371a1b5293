//! What the first records look like.

use super::cells::Cells;
use super::fault::Fault;
use super::kinds::Kinds;
use super::spelling::{Look, Meaning, Spelling, is_grouped};
use super::start::Start;
use crate::error::Error;

const MOST_RECORDS: usize = 1000;

/// A summary of a record that is not empty. Its size does not depend on the number of cells.
#[derive(Default)]
pub(super) struct Record {
    /// Counted from 0, at the start of the file.
    pub line: u64,
    pub bytes: usize,
    /// The position and the line at which the next record starts.
    pub end: (usize, u64),
    pub cells: usize,
    /// The cells without the empty ones at the end.
    pub width: usize,
    /// The text of the first two cells.
    pub leading: [String; 2],
    pub is_first_quoted: bool,
    pub is_last_quoted: bool,
    /// Whether every cell has quotes, and no number needs them.
    pub is_quoted_as_text: bool,
    /// Of the first cell, and of the others.
    pub tallies: [Tally; 2],
}

impl Record {
    pub(super) fn first(&self) -> &Tally {
        &self.tallies[0]
    }

    pub(super) fn rest(&self) -> &Tally {
        &self.tallies[1]
    }

    pub(super) fn fault(&self, column: usize, error: Error) -> Fault {
        Fault { line: self.line, column, error }
    }
}

/// How many cells there are of each kind.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub names: usize,
    pub figures: usize,
    /// The numbers that have a decimal point.
    pub fractions: usize,
    /// Those of them that could be integers with a point between their thousands.
    pub grouped: usize,
    /// The column and the text of the first of those.
    pub first_grouped: Option<(usize, String)>,
    pub kinds: Kinds,
}

impl Tally {
    fn add(&mut self, column: usize, cell: &str, spelling: &Spelling) {
        let meaning = spelling.meaning(cell);
        self.kinds = self.kinds.with(Kinds::of(&meaning));
        let look = Spelling::look_of(cell, &meaning);
        self.names += usize::from(look == Look::Name);
        self.figures += usize::from(look == Look::Figure);
        if matches!(meaning, Meaning::Number(text, _) if text.contains('.')) {
            self.fractions += 1;
            if is_grouped(cell, '.') {
                self.grouped += 1;
                self.first_grouped.get_or_insert_with(|| (column, cell.into()));
            }
        }
    }
}

/// Summarises the first records of `text` that are not empty.
pub(super) fn records(text: &[u8], start: &Start, spelling: &Spelling) -> Result<Vec<Record>, Fault> {
    let (mut cells, mut records) =
        (Cells::new(text, start.delimiter, spelling.caller).after(start.skipped_lines), Vec::new());
    while !cells.is_done() && records.len() < MOST_RECORDS {
        if cells.skip_empty_line().is_none() {
            records.push(record(&mut cells, spelling)?);
        }
    }
    Ok(records)
}

fn record(cells: &mut Cells<'_>, spelling: &Spelling) -> Result<Record, Fault> {
    let mut record = Record { line: cells.line(), is_quoted_as_text: true, ..Record::default() };
    let start = cells.position();
    // Empty cells count only if something follows them.
    let mut has_gap = false;
    loop {
        let (cell, column) = (cells.next()?, record.cells);
        record.cells += 1;
        if let Some(text) = record.leading.get_mut(column) {
            *text = cell.text.into();
        }
        if column == 0 {
            record.is_first_quoted = cell.is_quoted;
            record.tallies[0].add(column, cell.text, spelling);
        } else if cell.text.is_empty() {
            has_gap = true;
        } else {
            record.tallies[1].add(column, cell.text, spelling);
            if std::mem::take(&mut has_gap) {
                record.tallies[1].add(column, "", spelling);
            }
        }
        if !cell.text.is_empty() {
            (record.width, record.is_last_quoted) = (record.cells, cell.is_quoted);
            record.is_quoted_as_text &=
                cell.is_quoted && !(cell.text.contains(',') && spelling.look(cell.text) == Look::Figure);
        }
        if cell.ends_record {
            return Ok(Record { bytes: cells.position() - start, end: (cells.position(), cells.line()), ..record });
        }
    }
}

/// The cells of the first record that is not empty.
pub(super) fn first_cells(text: &[u8], delimiter: u8, count: usize, spelling: &Spelling) -> Result<Vec<String>, Fault> {
    let mut cells = Cells::new(text, delimiter, spelling.caller);
    while !cells.is_done() && cells.skip_empty_line().is_some() {}
    (0..count).map(|_| cells.next().map(|cell| cell.text.into())).collect()
}

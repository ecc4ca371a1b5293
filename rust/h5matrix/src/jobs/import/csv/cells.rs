//! Divides text into cells, and finds the places where it can be cut between records.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr_iter, memchr2, memchr2_iter, memrchr2};

use super::fault::Fault;
use super::value::Value;
use crate::error::{Error, error};
use crate::jobs::import::caller::{Caller, Setting};

/// A quote that is still open after this many bytes is a fault, and no reason to read on.
const LONGEST_CELL: usize = 16 << 20;

/// One cell, without its quotes and the spaces outside them.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
    pub ends_record: bool,
}

/// A cursor in whole records.
pub(super) struct Cells<'a> {
    text: &'a [u8],
    at: usize,
    line: u64,
    column: usize,
    delimiter: u8,
    /// It only ever gets cells that are not empty, so its state between them does not matter.
    reader: Reader,
    unquoted: Vec<u8>,
    caller: Caller,
}

impl<'a> Cells<'a> {
    pub(super) fn new(text: &'a [u8], delimiter: u8, caller: Caller) -> Self {
        let (mut reader, mut unquoted) = (ReaderBuilder::new().delimiter(delimiter).build(), vec![0; 256]);
        // A new reader would drop a byte order mark from whichever cell it gets first.
        reader.read_field(b"\n", &mut unquoted);
        Self { text, at: 0, line: 0, column: 0, delimiter, reader, unquoted, caller }
    }

    /// The same cursor, for text that follows `lines` lines.
    pub(super) fn after(self, lines: u64) -> Self {
        Self { line: lines, ..self }
    }

    pub(super) fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    pub(super) fn position(&self) -> usize {
        self.at
    }

    /// The line ends that have been passed.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// Passes the next line if it is empty, and tells whether it had delimiters.
    #[inline]
    pub(super) fn skip_empty_line(&mut self) -> Option<bool> {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|&&byte| byte == self.delimiter || matches!(byte, b' ' | b'\t')).count();
        if !matches!(rest.get(length), None | Some(b'\r' | b'\n')) {
            return None;
        }
        self.at += length;
        self.pass_separator();
        Some(self.delimiter != b' ' && rest[..length].contains(&self.delimiter))
    }

    /// Takes up to `most` cells for as long as they are plain numbers, and tells whether that ended the record. Nearly
    /// all of a matrix goes this way, on which the number's parser also finds the cell's end.
    #[inline]
    pub(super) fn plain_numbers<T: Value>(&mut self, most: usize, values: &mut Vec<T>) -> (usize, bool) {
        let (delimiter, mut rest, mut count, mut is_at_line_end) = (self.delimiter, &self.text[self.at..], 0, false);
        while count < most {
            let mut cell = rest;
            while let [b' ', after @ ..] = cell {
                cell = after;
            }
            let Some((value, length)) = T::plain(cell, delimiter) else { break };
            match &cell[length..] {
                [next, after @ ..] if *next == delimiter => rest = after,
                end @ [b'\r' | b'\n', ..] => (rest, is_at_line_end) = (end, true),
                _ => break,
            }
            values.push(value);
            count += 1;
            if is_at_line_end {
                break;
            }
        }
        (self.at, self.column) = (self.text.len() - rest.len(), self.column + count);
        (count, is_at_line_end && self.pass_separator())
    }

    pub(super) fn next(&mut self) -> Result<Cell<'_>, Fault> {
        let (text, delimiter, line, column) = (self.text, self.delimiter, self.line, self.column);
        let fault = |error: Error| Fault { line, column, error };
        self.at += text[self.at..].iter().take_while(|&&byte| is_padding(byte, delimiter)).count();
        if text.get(self.at).is_none_or(|&byte| is_separator(byte, delimiter)) {
            return Ok(Cell { ends_record: self.pass_separator(), ..Cell::default() });
        }
        let start = self.at;
        let written = self.read_field();
        let padding = text[start..self.at].iter().rev().take_while(|&&byte| is_padding(byte, delimiter)).count();
        let (raw, length) = (&text[start..self.at - padding], written - padding);
        let is_quoted = raw.starts_with(b"\"");
        if is_quoted {
            // The reader accepts anything, and so would join lines after a stray quote.
            let inner = raw[1..].strip_suffix(b"\"").map(|inner| (inner.len(), memchr_iter(b'"', inner).count()));
            if !inner.is_some_and(|(size, quotes)| quotes % 2 == 0 && size - quotes / 2 == length) {
                let cause = "the quote that opens this cell is not closed at its end; a quote inside must be doubled";
                return Err(fault(error!(Corrupt, "{cause}")));
            }
            self.line += line_ends(raw).count() as u64;
        }
        let ends_record = self.pass_separator();
        match str::from_utf8(&self.unquoted[..length]) {
            Ok(text) if !text.contains('\0') => Ok(Cell { text, is_quoted, ends_record }),
            Ok(_) => {
                let wide = self.caller.spell(Setting::Encoding("utf-16le"));
                Err(fault(error!(
                    Corrupt,
                    "there is a zero byte, so this is not text; for UTF-16 without a mark, pass {wide}"
                )))
            }
            Err(_) => {
                let western = self.caller.spell(Setting::Encoding("windows-1252"));
                Err(fault(error!(Corrupt, "the text is not UTF-8; name its encoding, such as {western}")))
            }
        }
    }

    /// Moves to the separator after the cell, and gives the length of its unquoted text.
    fn read_field(&mut self) -> usize {
        let mut length = 0;
        loop {
            let (result, read, written) = self.reader.read_field(&self.text[self.at..], &mut self.unquoted[length..]);
            (self.at, length) = (self.at + read, length + written);
            match result {
                ReadFieldResult::OutputFull => self.unquoted.resize(2 * length, 0),
                ReadFieldResult::Field { .. } => {
                    self.at -= 1;
                    return length;
                }
                ReadFieldResult::InputEmpty | ReadFieldResult::End => return length,
            }
        }
    }

    /// Passes a delimiter or a line end, and tells whether the record has ended.
    #[inline]
    fn pass_separator(&mut self) -> bool {
        let length = match self.text[self.at..] {
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => {
                (self.at, self.column) = (self.at + 1, self.column + 1);
                return false;
            }
        };
        (self.at, self.line, self.column) = (self.at + length, self.line + 1, 0);
        true
    }
}

fn is_padding(byte: u8, delimiter: u8) -> bool {
    byte == b' ' || (byte == b'\t' && delimiter != b'\t')
}

fn is_separator(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || matches!(byte, b'\r' | b'\n')
}

/// The position after each LF, CRLF and CR. A CR at the very end does not count, since an LF may follow.
pub(super) fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    let is_end = |&at: &usize| text[at] == b'\n' || text.get(at + 1).is_some_and(|&next| next != b'\n');
    memchr2_iter(b'\r', b'\n', text).filter(is_end).map(|at| at + 1)
}

/// The length of the complete records with which `text` starts, if there are any.
pub(super) fn records_end(text: &[u8], delimiter: u8) -> Option<usize> {
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let last_end = |from: usize, to: usize| memrchr2(b'\r', b'\n', &text[from..to]).map(|at| from + at + 1);
    let starts_cell = |at: usize| {
        let before = text[..at].iter().rfind(|&&byte| byte == delimiter || !is_padding(byte, delimiter));
        before.is_none_or(|&byte| is_separator(byte, delimiter))
    };
    let (mut quotes, mut closed_at, mut end) = (memchr_iter(b'"', text), 0, None);
    while let Some(open) = quotes.next() {
        // A doubled quote closes the cell and opens it again. One inside an unquoted cell is a letter like any other.
        if open == closed_at || starts_cell(open) {
            end = last_end(closed_at, open).or(end);
            match quotes.next() {
                Some(close) => closed_at = close + 1,
                None if text.len() - open > LONGEST_CELL => return Some(open + 1),
                None => return end,
            }
        }
    }
    last_end(closed_at, text.len()).or(end)
}

/// The length of whole records without the empty lines after them, even those that have delimiters.
pub(super) fn content_end(records: &[u8], delimiter: u8) -> Option<usize> {
    let last = records.iter().rposition(|&byte| !is_separator(byte, delimiter) && !is_padding(byte, delimiter))?;
    let Some(end) = memchr2(b'\r', b'\n', &records[last..]).map(|at| last + at) else { return Some(records.len()) };
    Some(end + if records[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    /// A cell's line and text, and whether it ends its record.
    type Found = (u64, String, bool);

    /// The cells and the line after them, or `None` after a fault.
    fn cells_of(text: &[u8], delimiter: u8, first_line: u64) -> Option<(Vec<Found>, u64)> {
        let (mut cells, mut found, mut is_in_record) = (Cells::new(text, delimiter, Caller::Rust), Vec::new(), false);
        while is_in_record || !cells.is_done() {
            let line = first_line + cells.line();
            let cell = cells.next().ok()?;
            is_in_record = !cell.ends_record;
            found.push((line, cell.text.into(), cell.ends_record));
        }
        Some((found, first_line + cells.line()))
    }

    #[test]
    fn a_cut_after_any_number_of_bytes_changes_no_cell_and_no_line_number() {
        let pieces = ["a", "\"", "\"\"", "\"x\r\n,y\"", ",", ",", " ", "\t", "\n", "\r", "\r\n", "\u{feff}"];
        let (mut random, mut cuts) = (SmallRng::seed_from_u64(1), 0);
        for delimiter in [b',', b'\t', b' '].into_iter().cycle().take(900) {
            let text = String::from_iter((0..10).map(|_| pieces[random.random_range(0..pieces.len())])).into_bytes();
            let Some(whole) = cells_of(&text, delimiter, 0) else { continue };
            let mut ends = Vec::from_iter((0..=text.len()).filter_map(|read| records_end(&text[..read], delimiter)));
            ends.extend(ends.clone().into_iter().filter_map(|end| content_end(&text[..end], delimiter)));
            ends.dedup();
            for end in ends {
                let (head, lines) = cells_of(&text[..end], delimiter, 0).unwrap();
                let (tail, lines) = cells_of(&text[end..], delimiter, lines).unwrap();
                assert_eq!(([head, tail].concat(), lines), whole, "{:?} at {end}", text.escape_ascii().to_string());
                cuts += 1;
            }
        }
        assert!(cuts > 1000, "{cuts}");
    }
}

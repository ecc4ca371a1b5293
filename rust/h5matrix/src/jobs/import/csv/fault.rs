//! What is wrong at a place in the text.

use std::fmt;

use crate::error::Error;

/// An error whose line is counted from the start of a block, since a thread does not know the lines before its own.
pub(super) struct Fault {
    /// Counted from 0, as the column is.
    pub line: u64,
    pub column: usize,
    pub error: Error,
}

impl Fault {
    /// The error with its place, for a block that follows `lines` lines.
    pub(super) fn after(self, lines: u64) -> Error {
        self.error.about(format_args!("line {}, column {}", lines + self.line + 1, self.column + 1))
    }
}

/// Shows the start of a cell, in quotes and with invisible characters escaped.
pub(super) struct Shown<'a>(pub &'a str);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(40) {
            Some((end, _)) => write!(f, "{:?}...", &self.0[..end]),
            None => write!(f, "{:?}", self.0),
        }
    }
}

//! What the caller can say about CSV and TSV, to settle what the text leaves in doubt.

use crate::jobs::ImportOptions;

/// `None` leaves a question to the text.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::jobs::import) struct CsvOptions {
    pub(super) encoding: Option<String>,
    pub(super) delimiter: Option<char>,
    pub(super) decimal: Option<char>,
    pub(super) thousands: Option<char>,
    pub(super) missing: Vec<String>,
    pub(super) skip_lines: u64,
    pub(super) header: Option<bool>,
    pub(super) row_names: Option<bool>,
    pub(super) keep_empty: Option<bool>,
    pub(super) pad_rows: bool,
    pub(in crate::jobs::import) table: bool,
}

/// Options for CSV and TSV. Where the text leaves something in doubt, the error names the one that settles it.
impl ImportOptions {
    /// The text's encoding, by a label such as `windows-1252`. The default is UTF-8. A byte order mark overrides both.
    pub fn encoding(mut self, label: &str) -> Self {
        self.csv.encoding = Some(label.into());
        self
    }

    /// The ASCII character between cells. A space stands for any number of spaces. The default is a tab for TSV, and
    /// for CSV whichever of comma, semicolon, tab and `|` divides the first lines.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.csv.delimiter = Some(delimiter);
        self
    }

    /// The decimal mark, `.` or `,`. The default is the point, unless that separates thousands.
    pub fn decimal(mut self, mark: char) -> Self {
        self.csv.decimal = Some(mark);
        self
    }

    /// The mark between thousands: `,`, `.`, `'` or a space, which stands for no-break spaces too.
    pub fn thousands(mut self, mark: char) -> Self {
        self.csv.thousands = Some(mark);
        self
    }

    /// What stands for a missing value, besides an empty cell, `NA` and `NaN`. A number does so in any spelling.
    pub fn missing(mut self, texts: &[impl AsRef<str>]) -> Self {
        self.csv.missing = texts.iter().map(|text| text.as_ref().into()).collect();
        self
    }

    /// Leaves out this many lines at the start, such as a title.
    pub fn skip_lines(mut self, count: u64) -> Self {
        self.csv.skip_lines = count;
        self
    }

    /// Whether the first line names the columns.
    pub fn has_header(mut self, is_there: bool) -> Self {
        self.csv.header = Some(is_there);
        self
    }

    /// Whether the first column names the rows.
    pub fn row_names(mut self, are_there: bool) -> Self {
        self.csv.row_names = Some(are_there);
        self
    }

    /// Whether empty rows, and empty columns at the end, hold missing values. By default those at the end are left
    /// out, and rows of bare delimiters between others are kept.
    pub fn keep_empty(mut self, keeps: bool) -> Self {
        self.csv.keep_empty = Some(keeps);
        self
    }

    /// Fills rows that are too short with missing values.
    pub fn pad_rows(mut self) -> Self {
        self.csv.pad_rows = true;
        self
    }

    /// Imports a [table](crate::Table), whose columns have their own types and may hold text. With row names it is an
    /// AnnData data frame, and otherwise a compound dataset.
    pub fn table(mut self) -> Self {
        self.csv.table = true;
        self
    }
}

//! The options of `import` that settle what a CSV or TSV file leaves in doubt.

use h5matrix::ImportOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "CSV and TSV")]
pub(super) struct Csv {
    /// The character between cells, or tab, or space for any number of spaces [default: found in the first lines]
    #[arg(long, value_name = "MARK", value_parser = mark)]
    delimiter: Option<char>,
    /// The decimal mark, . or ,
    #[arg(long, value_name = "MARK", value_parser = mark)]
    decimal: Option<char>,
    /// The mark between thousands: , . ' or space
    #[arg(long, value_name = "MARK", value_parser = mark)]
    thousands: Option<char>,
    /// Text that stands for a missing value, besides an empty cell, NA and NaN; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// Leave out the first N lines, such as a title
    #[arg(long, value_name = "N")]
    skip_lines: Option<u64>,
    /// The first line names the columns
    #[arg(long, conflicts_with = "no_header")]
    has_header: bool,
    /// The first line is a row
    #[arg(long)]
    no_header: bool,
    /// The first column names the rows
    #[arg(long, conflicts_with = "no_row_names")]
    row_names: bool,
    /// The first column holds values
    #[arg(long)]
    no_row_names: bool,
    /// Empty rows, and empty columns at the end, hold missing values
    #[arg(long, conflicts_with = "skip_empty")]
    keep_empty: bool,
    /// Leave out empty rows, and empty columns at the end
    #[arg(long)]
    skip_empty: bool,
    /// Fill rows that are too short with missing values
    #[arg(long)]
    pad_rows: bool,
    /// Import a table, whose columns have their own types and may hold text
    #[arg(long, conflicts_with_all = ["element_type", "sparse"])]
    table: bool,
    /// The encoding of text without a byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

fn mark(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "give one character, tab or space"),
    }
}

impl Csv {
    pub(super) fn apply(&self, options: ImportOptions) -> ImportOptions {
        let answer = |yes: bool, no: bool| (yes || no).then_some(yes).into_iter();
        let options = self.delimiter.into_iter().fold(options, ImportOptions::delimiter);
        let options = self.decimal.into_iter().fold(options, ImportOptions::decimal);
        let options = self.thousands.into_iter().fold(options, ImportOptions::thousands);
        let options = self.skip_lines.into_iter().fold(options, ImportOptions::skip_lines);
        let options = self.encoding.as_deref().into_iter().fold(options, ImportOptions::encoding);
        let options = answer(self.has_header, self.no_header).fold(options, ImportOptions::has_header);
        let options = answer(self.row_names, self.no_row_names).fold(options, ImportOptions::row_names);
        let options = answer(self.keep_empty, self.skip_empty).fold(options, ImportOptions::keep_empty);
        let options = if self.pad_rows { options.pad_rows() } else { options };
        let options = if self.table { options.table() } else { options };
        options.missing(&self.missing)
    }
}

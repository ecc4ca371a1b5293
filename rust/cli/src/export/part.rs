//! The rows and columns that are exported.

use std::ops::Bound;

use h5matrix::{Matrix, Table, internal};

type Span = (Bound<u64>, Bound<u64>);

#[derive(clap::Args)]
pub(super) struct Part {
    /// Swap rows and columns
    #[arg(long)]
    pub transpose: bool,
    /// Only the rows from A up to but without B, counted from 0 and after --transpose; either end may be left out
    #[arg(long, value_name = "A:B", value_parser = span, default_value = ":", hide_default_value = true)]
    rows: Span,
    /// The same for the columns
    #[arg(long, value_name = "A:B", value_parser = span, default_value = ":", hide_default_value = true)]
    cols: Span,
}

fn span(text: &str) -> Result<Span, String> {
    let (start, end) = text.split_once(':').ok_or("a range is A:B, A: or :B")?;
    let index = |text: &str| {
        let parsed = (!text.is_empty()).then(|| text.parse::<u64>()).transpose();
        parsed.map_err(|_| format!("{text:?} is not an index, which counts from 0"))
    };
    match (index(start)?, index(end)?) {
        (Some(start), Some(end)) if start > end => Err("the range ends before it starts".into()),
        (start, end) => Ok((Bound::Included(start.unwrap_or(0)), end.map_or(Bound::Unbounded, Bound::Excluded))),
    }
}

impl Part {
    pub(super) fn of(&self, whole: &Matrix) -> h5matrix::Result<Matrix> {
        if self.transpose { whole.transposed() } else { whole.clone() }.slice(self.rows, self.cols)
    }

    pub(super) fn of_table(&self, whole: &Table) -> h5matrix::Result<Table> {
        internal::slice_columns(&whole.slice(self.rows)?, self.cols)
    }
}

//! Streams a matrix or a table into CSV, TSV, `.npy` or Matrix Market.
//!
//! The calling thread reads blocks and cuts them into pieces. Any thread turns a piece into bytes, and the calling
//! thread writes those in order.

mod cells;
mod choice;
mod csv;
mod matrix_market;
mod npy;
mod number;
mod options;
mod output;
mod table;
mod text;

use std::fs;
use std::io::Write;

pub use self::choice::table_to_export;
pub use self::options::{ExportFormat, ExportOptions};
use self::output::Output;
use crate::element::{ElementType, FloatLayout, with_element};
use crate::error::{Result, error};
use crate::format::datatype::Datatype;
use crate::matrix::{Matrix, Table};

impl Matrix {
    /// Streams the matrix to `sink`, on all cores and in bounded memory, and flushes that. After a failure, the sink may
    /// have a part of it. Threads, progress and cancellation are those of [`Matrix::with_options`].
    ///
    /// Text has the fewest digits that read back the same, and `NaN`, `Infinity` and `-Infinity`. A name that a
    /// spreadsheet would take for a formula gets an apostrophe in front. Matrix Market starts with the count of
    /// non-zeros, so for it the matrix is read twice. A warning is logged if an integer is rounded to a double, or the
    /// matrix is only the numeric columns of a table.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{ExportOptions, File};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/data", &array![[1.5, 2.0], [3.0, 4.0]], &Default::default())?;
    /// # out.commit()?;
    /// let mut text = Vec::new();
    /// File::open(&path)?.matrix("/data")?.export(&mut text, &ExportOptions::default().names())?;
    /// assert_eq!(text, b"\"\",\"0\",\"1\"\n0,1.5,2\n1,3,4\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export(&self, mut sink: impl Write, options: &ExportOptions) -> Result<()> {
        self.export_to(&mut sink, None, options)
    }

    /// `file` is where `sink` writes, if that is an empty file.
    pub(crate) fn export_to(
        &self,
        sink: &mut dyn Write,
        file: Option<&fs::File>,
        options: &ExportOptions,
    ) -> Result<()> {
        options.check().map_err(|error| self.object().blame(error))?;
        if options.format != ExportFormat::MatrixMarket {
            // The zeros of a sparse matrix are written too, and very long rows do not come from a pass in blocks.
            self.check_pass_over(self.cols())?;
        }
        self.warn_of_left_out_columns();
        let keeps_type = options.keeps_type && options.stored_as.is_none();
        let kind = if keeps_type { self.type_to_keep()? } else { options.stored_as.unwrap_or(ElementType::Float64) };
        let keeps_rank = keeps_type && self.has_own_rank()?;
        let shape = if keeps_rank { self.array_shape() } else { vec![self.rows(), self.cols()] };
        let is_half = keeps_type && self.narrow_float() == Some(Datatype::narrow_float(FloatLayout::HALF));

        let mut output = Output::new(sink, options.gzip, self.read_options().threads);
        let (out, file) = (&mut output, file.filter(|_| options.gzip.is_none()));
        self.with_rounding_warning(|matrix| match (options.format.delimiter(), options.format) {
            (Some(delimiter), _) => with_element!(kind, T => csv::write::<T>(matrix, delimiter, options.names, out)),
            (_, ExportFormat::Npy) if is_half => npy::write_halves(matrix, &shape, out),
            (_, ExportFormat::Npy) => with_element!(kind, T => npy::write::<T>(matrix, &shape, out)),
            _ => with_element!(kind, T => matrix_market::write::<T>(matrix, file, out)),
        })?;
        output.finish()
    }
}

impl Table {
    /// Streams all columns to `sink` as CSV or TSV, like [`Matrix::export`], and in the form that pandas writes. Each
    /// keeps its type, unless the options [name one](ExportOptions::stored_as) for the numbers. Categories are their
    /// labels, and a missing value is an empty cell. With [names](ExportOptions::names), the index comes first.
    pub fn export(&self, mut sink: impl Write, options: &ExportOptions) -> Result<()> {
        let refusal = || error!(InvalidArgument, "only CSV and TSV can hold a table; export its matrix");
        let delimiter = options.check().and_then(|()| options.format.delimiter().ok_or_else(refusal));
        let delimiter = delimiter.map_err(|error| self.object().blame(error))?;
        let mut output = Output::new(&mut sink, options.gzip, self.read_options().threads);
        table::write(self, delimiter, options, &mut output)?;
        output.finish()
    }
}

//! What a caller can say about an export.

use crate::element::ElementType;
use crate::error::{Result, ensure};

/// A format that is written as a stream of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExportFormat {
    /// Text with commas between the cells.
    #[default]
    Csv,
    /// Text with tabs between the cells.
    Tsv,
    /// NumPy's `.npy`, in row order.
    Npy,
    /// Matrix Market's coordinates: the non-zeros, in the order in which they are stored.
    MatrixMarket,
}

impl ExportFormat {
    /// What stands between the cells, if they are text.
    pub(super) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv => Some(b','),
            Self::Tsv => Some(b'\t'),
            Self::Npy | Self::MatrixMarket => None,
        }
    }
}

/// How a matrix or a table is exported. By default it is CSV without names, and a matrix's values are doubles.
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    pub(super) format: ExportFormat,
    pub(super) names: bool,
    pub(super) keeps_type: bool,
    pub(super) stored_as: Option<ElementType>,
    pub(super) gzip: Option<u32>,
}

impl ExportOptions {
    /// Sets the format.
    pub fn format(self, format: ExportFormat) -> Self {
        Self { format, ..self }
    }

    /// Gives CSV and TSV a header, whose corner cell is empty, and a first column of row names, as pandas writes them.
    /// Rows and columns without names get their numbers in the whole matrix. A header that looks like values is quoted.
    pub fn names(self) -> Self {
        Self { names: true, ..self }
    }

    /// Writes a matrix in its own [element type](crate::Matrix::element_type). In `.npy`, float16 stays so, and whole
    /// rows of a plain dataset keep its rank. A type that is [named](ExportOptions::stored_as) comes first.
    pub fn keep_type(self) -> Self {
        Self { keeps_type: true, ..self }
    }

    /// Converts the numbers to this type, under the [rules of conversion](crate::Element).
    pub fn stored_as(self, kind: ElementType) -> Self {
        Self { stored_as: Some(kind), ..self }
    }

    /// Compresses the output with gzip, at a level from 0 to 9.
    pub fn gzip(self, level: u32) -> Self {
        Self { gzip: Some(level), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let level = self.gzip.unwrap_or(0);
        ensure!(level <= 9, InvalidArgument, "the gzip level is {level}, and must be from 0 to 9");
        ensure!(!self.names || self.format.delimiter().is_some(), InvalidArgument, "only CSV and TSV can hold names");
        Ok(())
    }
}

//! What a caller can say about an import.

use std::ops::ControlFlow;

use super::csv::CsvOptions;
use super::{Caller, ImportFormat};
use crate::pipeline::ReadOptions;
use crate::writer::WriteOptions;

/// How a file is [imported](crate::import).
///
/// ```
/// use h5matrix::{ElementType, ImportOptions, WriteOptions};
///
/// let options = ImportOptions::default().append().storage(WriteOptions::default().stored_as(ElementType::Float32));
/// ```
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub(super) format: Option<ImportFormat>,
    pub(super) appends: bool,
    pub(super) storage: WriteOptions,
    /// Holds only the callback for progress.
    pub(super) reading: ReadOptions,
    pub(super) csv: CsvOptions,
    pub(super) caller: Caller,
}

impl ImportOptions {
    pub(crate) fn for_caller(caller: Caller) -> Self {
        Self { caller, ..Self::default() }
    }

    /// Names the format. Otherwise the first bytes or the ending tell it, and text without an ending is CSV.
    pub fn format(self, format: ImportFormat) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Adds the rows to the dataset or CSR group at the path, which keeps its type and its storage. If there is none,
    /// it is created. The columns must be as many, and have the same names where both sides have any.
    pub fn append(self) -> Self {
        Self { appends: true, ..self }
    }

    /// Sets the filters, chunks and [type](WriteOptions::stored_as) of what is created, whether it is
    /// [sparse](WriteOptions::sparse) or [replaces](WriteOptions::replace) what has its name, and the
    /// [threads](WriteOptions::threads) of the import.
    pub fn storage(self, storage: WriteOptions) -> Self {
        Self { storage, ..self }
    }

    /// Calls `progress` now and then, on the calling thread, with the work done and its total, which is the size of
    /// the file. For a stream it gets the bytes read, and 0. If it breaks, the import ends with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn progress(self, progress: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { reading: self.reading.progress(progress), ..self }
    }
}

//! Whole jobs, such as the command's, that are built on reading and writing.

mod diff;
pub(crate) mod export;
mod formula;
mod import;
mod repack;

pub use diff::{DiffOptions, Difference, DifferenceKind, diff};
pub use export::{ExportFormat, ExportOptions};
pub use import::{Caller, ImportFormat, ImportOptions, import, import_from};
pub use repack::{RepackOptions, Repacked, repack};

//! Whole jobs, such as the command's, that are built on reading and writing.

// Import.
mod import;
pub use import::{ImportFormat, ImportOptions, import, import_from};

// Export.
pub(crate) mod export;
mod formula;
pub use export::{ExportFormat, ExportOptions};

// Comparing.
mod diff;
pub use diff::{DiffOptions, Difference, DifferenceKind, diff};

// Repacking.
mod repack;
pub use repack::{RepackOptions, Repacked, repack};

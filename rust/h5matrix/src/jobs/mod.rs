//! Whole jobs, such as the command's, that are built on reading and writing.

// Import.

// Export.
pub(crate) mod export;
mod formula;
pub use export::{ExportFormat, ExportOptions};

// Comparing.

// Repacking.

// Describing matrices.

//! Whole jobs, such as the command's, that are built on reading and writing.

// Import.

// Export.
mod formula;

// Comparing.

// Repacking.

// Describing matrices.

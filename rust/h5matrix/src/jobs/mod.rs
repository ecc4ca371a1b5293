//! Whole jobs, such as the command's, that are built on reading and writing.

// Import.

// Export.

// Comparing.

// Repacking.

// Describing matrices.

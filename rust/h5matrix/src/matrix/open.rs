//! Finds the matrix at a path.

use super::Matrix;
use super::dense::DenseStore;
use crate::error::Result;
use crate::object::{Dataset, File};

impl File {
    /// The matrix at `path`. It reads no values.
    pub fn matrix(&self, path: &str) -> Result<Matrix> {
        self.raw_matrix(path)
    }

    /// The dataset at `path` as a matrix, exactly as it is stored.
    pub fn raw_matrix(&self, path: &str) -> Result<Matrix> {
        self.dataset(path)?.as_matrix()
    }
}

impl Dataset {
    /// The stored numbers as a matrix. A scalar is one cell, a vector one column, and beyond rank 2 the axes after
    /// the first are joined in row order.
    pub fn as_matrix(&self) -> Result<Matrix> {
        Ok(Matrix::new(DenseStore::new(self.clone())?).with_options(self.options.clone()))
    }
}

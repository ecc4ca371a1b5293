//! Finds the matrix at a path.

use super::Matrix;
use super::dense::DenseStore;
use crate::error::{ErrorKind, Result, error};
use crate::object::{Dataset, File, Found, ObjectKind, list_names};

impl File {
    /// The matrix at `path`, or with `*` the file's only one. It reads no values.
    pub fn matrix(&self, path: &str) -> Result<Matrix> {
        self.raw_matrix(path)
    }

    /// The dataset at `path` as a matrix, exactly as it is stored.
    pub fn raw_matrix(&self, path: &str) -> Result<Matrix> {
        if path == "*" { self.only_matrix() } else { self.dataset(path)?.as_matrix() }
    }

    fn only_matrix(&self) -> Result<Matrix> {
        let mut matrices = Vec::new();
        for entry in self.root().walk() {
            let object = match entry.found {
                Found::Object(object) if object.kind() == ObjectKind::Dataset => object,
                // What cannot be read may be a matrix too, so no other is known to be the only one.
                Found::Unreadable(error) | Found::Unlistable(error) => return Err(error),
                _ => continue,
            };
            match object.into_dataset()?.as_matrix() {
                Err(error) if error.kind() == ErrorKind::WrongType => {}
                other => matrices.push(other?),
            }
        }
        let refusal = match &matrices[..] {
            [only] => return Ok(only.clone()),
            [] => error!(NotFound, "the file holds no matrix; {}", self.root().describe_members()),
            several => {
                let paths = list_names(several.iter().map(|matrix| matrix.object().path()));
                error!(InvalidArgument, "the file holds several matrices, so name one of {paths}")
            }
        };
        Err(refusal.in_file(self.name()))
    }
}

impl Dataset {
    /// The stored numbers as a matrix. A scalar is one cell, a vector one column, and beyond rank 2 the axes after
    /// the first are joined in row order.
    pub fn as_matrix(&self) -> Result<Matrix> {
        Ok(Matrix::new(DenseStore::new(self.clone())?).with_options(self.options.clone()))
    }
}

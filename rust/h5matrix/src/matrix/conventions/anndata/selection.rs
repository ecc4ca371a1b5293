//! The cells and genes that a matrix has picked from its AnnData, and the same of the matrices beside it.

use std::sync::Arc;

use crate::error::Result;
use crate::matrix::Matrix;
use crate::object::{Group, Object};
use crate::pipeline::{Picks, ReadOptions};

pub(crate) struct Selection {
    pub root: Group,
    /// The paths from there to the frames that describe the stored rows and columns.
    pub frames: [&'static str; 2],
    /// The stored shape, and what is taken of it.
    pub shape: [u64; 2],
    pub picks: [Arc<Picks>; 2],
    pub is_transposed: bool,
    pub options: ReadOptions,
}

impl Selection {
    /// Gives `None` unless the matrix is `X`, a layer or `raw/X` of an AnnData, or an AnnData without `X`.
    pub(crate) fn of(matrix: &Matrix) -> Result<Option<Self>> {
        let place = matrix.convention.map(|_| super::place_of_matrix(matrix.object())).transpose()?.flatten();
        let Some(super::Place { root, frames: [Some(obs), Some(var)], .. }) = place else { return Ok(None) };
        Ok((obs != var).then(|| Self {
            root,
            frames: [obs, var],
            shape: matrix.store.shape(),
            picks: matrix.in_store_order(matrix.picks.clone()),
            is_transposed: matrix.is_transposed,
            options: matrix.options.clone(),
        }))
    }
}

/// A sparse group or a dataset of numbers as it is stored.
pub(crate) fn stored_matrix(object: &Object) -> Result<Matrix> {
    let sparse = super::as_group(object).map(|group| super::group(&group)).transpose();
    match sparse.map_err(|error| object.blame(error))?.flatten() {
        Some(matrix) => Ok(matrix),
        None => object.clone().into_dataset()?.as_matrix(),
    }
}

/// Takes the picks from the first axes of a whole matrix, which must have them.
pub(crate) fn picked(mut matrix: Matrix, picks: &[Arc<Picks>]) -> Matrix {
    matrix.picks.iter_mut().zip(picks).for_each(|(own, picks)| *own = Arc::clone(picks));
    matrix
}

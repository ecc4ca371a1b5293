//! Arrays of programs that keep them column by column, and so store them with their dimensions reversed.

use super::Convention;
use super::lookup::{all_of, numbers_at};
use crate::error::{Result, bail, ensure};
use crate::format::{MAX_RANK, element_count};
use crate::matrix::Matrix;
use crate::matrix::dense::{DenseStore, EmptyStore};
use crate::object::{Dataset, Object};

/// The program's `A(:,:)`.
pub(super) fn dense(convention: Convention, dataset: Dataset) -> Result<Matrix> {
    let row_axes = match dataset.shape().len() {
        // Octave takes a vector for a row, and MATLAB for a column.
        1 if convention == Convention::Octave => 1,
        rank => rank.saturating_sub(1),
    };
    Ok(convention.matrix(DenseStore { row_axes, ..DenseStore::new(dataset)? }).transposed())
}

/// An array without elements stores its dimensions in their place, in the program's own order.
pub(super) fn empty(convention: Convention, object: &Object, dimensions: &Dataset) -> Result<Matrix> {
    let rank = dimensions.element_count();
    ensure!(rank <= MAX_RANK as u64, Corrupt, "an empty {convention} array has {rank} dimensions");
    let dimensions = numbers_at::<u64>(dimensions, &all_of(dimensions))?;
    let cols = element_count(dimensions.get(1..).unwrap_or_default());
    match (dimensions.first(), cols) {
        (Some(&rows), Some(cols)) if dimensions.contains(&0) && rows <= i64::MAX as u64 => {
            Ok(convention.matrix(EmptyStore { object: object.clone(), shape: [rows, cols], refusal: None }))
        }
        _ => bail!(Corrupt, "an empty {convention} array has the dimensions {dimensions:?}"),
    }
}

//! MATLAB 7.3, which stores arrays column by column and so with their dimensions reversed.

use super::compound::{complex_refused, is_complex};
use super::lookup::{all_of, extents, flag, has, has_member, numbers_at, text};
use super::{Attributes, Convention};
use crate::error::{Result, bail, ensure};
use crate::format::{MAX_RANK, element_count};
use crate::matrix::dense::{DenseStore, EmptyStore};
use crate::matrix::sparse::SparseStore;
use crate::matrix::{Matrix, Scalar};
use crate::object::{Dataset, Group, Object};

const NUMERIC_CLASSES: [&str; 12] = [
    "double",
    "single",
    "logical",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    // The `[]` that empty cells share.
    "canonical empty",
];

/// Whether the object is from MATLAB. One that is not an array of numbers is refused.
fn is_numeric(object: &Object) -> Result<bool> {
    let Some(class) = text(object, "MATLAB_class")? else { return Ok(false) };
    ensure!(!has(object, "MATLAB_object_decode")?, WrongType, "a MATLAB object of the class {class:?} is not a matrix");
    ensure!(NUMERIC_CLASSES.contains(&&*class), WrongType, "the MATLAB class {class:?} is not a matrix of numbers");
    Ok(true)
}

pub(super) fn dense(dataset: &Dataset) -> Result<Option<Matrix>> {
    if !is_numeric(dataset)? {
        return Ok(None);
    }
    if flag(dataset, "MATLAB_empty")? {
        return Ok(Some(
            Convention::Matlab.matrix(EmptyStore { object: (**dataset).clone(), shape: empty_shape(dataset)? }),
        ));
    }
    if is_complex(dataset.datatype()) {
        return Err(complex_refused());
    }
    let store = DenseStore { row_axes: dataset.shape().len().saturating_sub(1), ..DenseStore::new(dataset.clone())? };
    Ok(Some(Convention::Matlab.matrix(store).transposed()))
}

/// Whether a dataset that is to be changed is from MATLAB, and so is transposed.
pub(crate) fn is_transposed(dataset: &dyn Attributes) -> Result<bool> {
    let is_set = |(values, _): (Vec<Scalar>, _)| values.first().is_some_and(|flag| flag.to_f64() != 0.0);
    let is_empty = dataset.numbers("MATLAB_empty")?.is_some_and(is_set);
    ensure!(!is_empty, InvalidArgument, "an empty MATLAB array stores its dimensions in place of values");
    dataset.has("MATLAB_class")
}

/// The values of an empty array are its dimensions, in MATLAB's order.
fn empty_shape(dataset: &Dataset) -> Result<[u64; 2]> {
    let rank = dataset.element_count();
    ensure!(rank <= MAX_RANK as u64, Corrupt, "an empty MATLAB array has {rank} dimensions");
    let dimensions = numbers_at::<u64>(dataset, &all_of(dataset))?;
    let cols = element_count(dimensions.get(1..).unwrap_or_default());
    match (dimensions.first(), cols) {
        (Some(&rows), Some(cols)) if dimensions.contains(&0) && rows <= i64::MAX as u64 => Ok([rows, cols]),
        _ => bail!(Corrupt, "an empty MATLAB array has the dimensions {dimensions:?}"),
    }
}

pub(super) fn group(group: &Group) -> Result<Option<Matrix>> {
    if is_struct(group) {
        bail!(WrongType, "the MATLAB class \"struct\" is not a matrix of numbers; {}", group.describe_members());
    }
    if !(is_numeric(group)? | has(group, "MATLAB_sparse")?) {
        return Ok(None);
    }
    let ([rows], pointers) = (extents(group, "MATLAB_sparse")?, group.dataset("jc")?);
    let has_entries = has_member(group, "ir")? || has_member(group, "data")?;
    let entries = if has_entries { Some((group.dataset("ir")?, group.dataset("data")?)) } else { None };
    if entries.as_ref().is_some_and(|(_, values)| is_complex(values.datatype())) {
        return Err(complex_refused());
    }
    let shape = [rows, pointers.element_count().saturating_sub(1)];
    Ok(Some(Convention::Matlab.matrix(SparseStore::new((**group).clone(), shape, 1, pointers, entries)?)))
}

/// A struct is no matrix, but its fields may be.
pub(super) fn is_struct(object: &Object) -> bool {
    text(object, "MATLAB_class").is_ok_and(|class| class.as_deref() == Some("struct"))
}

/// The groups that hold the content of cells and objects.
pub(super) fn is_internal(object: &Object) -> bool {
    matches!(object.path(), "/#refs#" | "/#subsystem#")
}

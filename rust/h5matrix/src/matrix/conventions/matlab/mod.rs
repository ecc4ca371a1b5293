//! MATLAB 7.3, which stores arrays column by column and so with their dimensions reversed.

pub(crate) mod layout;

use self::layout::{CLASS, CONTENTS, EMPTY, OBJECT_DECODE, SHARED_EMPTY_CLASS, SPARSE, SPARSE_ARRAYS, SUBSYSTEM};
use super::compound::{complex_refused, is_complex};
use super::lookup::{extents, flag, has, has_member, text};
use super::{Attributes, Convention, Listed, Rules, Unmarked, column_major};
use crate::error::{Result, bail, ensure};
use crate::format::listings::Members;
use crate::matrix::sparse::SparseStore;
use crate::matrix::{Matrix, Scalar};
use crate::object::{Dataset, Group, Object, ObjectKind};

pub(super) const RULES: Rules =
    Rules { convention: Convention::Matlab, dataset: dense, group, list, unmarked: Unmarked::Reversed, ..Rules::PLAIN };

/// Whether the object is from MATLAB. One that is not an array of numbers is refused.
fn is_numeric(object: &Object) -> Result<bool> {
    let Some(class) = text(object, CLASS)? else { return Ok(false) };
    ensure!(!has(object, OBJECT_DECODE)?, WrongType, "a MATLAB object of the class {class:?} is not a matrix");
    let holds_numbers = layout::type_of(&class).is_some() || class == SHARED_EMPTY_CLASS;
    ensure!(holds_numbers, WrongType, "the MATLAB class {class:?} is not a matrix of numbers");
    Ok(true)
}

fn dense(dataset: &Dataset) -> Result<Option<Matrix>> {
    if !is_numeric(dataset)? {
        return Ok(None);
    }
    let matrix = if flag(dataset, EMPTY)? {
        column_major::empty(Convention::Matlab, dataset, dataset)?
    } else if is_complex(dataset.datatype()) {
        return Err(complex_refused());
    } else {
        column_major::dense(Convention::Matlab, dataset.clone())?
    };
    with_class(matrix).map(Some)
}

fn with_class(matrix: Matrix) -> Result<Matrix> {
    Ok(Matrix { class: text(matrix.object(), CLASS)?.and_then(|class| layout::type_of(&class)), ..matrix })
}

/// Whether a dataset that is to be changed is from MATLAB, and so is transposed.
pub(crate) fn is_transposed(dataset: &dyn Attributes) -> Result<bool> {
    let is_set = |(values, _): (Vec<Scalar>, _)| values.first().is_some_and(|flag| flag.to_f64() != 0.0);
    let is_empty = dataset.numbers(EMPTY)?.is_some_and(is_set);
    ensure!(!is_empty, InvalidArgument, "an empty MATLAB array stores its dimensions in place of values");
    dataset.has(CLASS)
}

fn group(group: &Group) -> Result<Option<Matrix>> {
    if is_struct(group)? {
        bail!(WrongType, "the MATLAB class \"struct\" is not a matrix of numbers; {}", group.describe_members());
    }
    if !(is_numeric(group)? | has(group, SPARSE)?) {
        return Ok(None);
    }
    group.prefetch(SPARSE_ARRAYS, Members::None);
    let [indices, values, pointers] = SPARSE_ARRAYS;
    let ([rows], pointers) = (extents(group, SPARSE)?, group.dataset(pointers)?);
    let has_entries = has_member(group, indices)? || has_member(group, values)?;
    let entries = if has_entries { Some((group.dataset(indices)?, group.dataset(values)?)) } else { None };
    if entries.as_ref().is_some_and(|(_, values)| is_complex(values.datatype())) {
        return Err(complex_refused());
    }
    let shape = [rows, pointers.element_count().saturating_sub(1)];
    with_class(Convention::Matlab.matrix(SparseStore::new((**group).clone(), shape, 1, pointers, entries)?)).map(Some)
}

fn is_struct(object: &Object) -> Result<bool> {
    Ok(object.kind() == ObjectKind::Group && text(object, CLASS)?.as_deref() == Some(layout::STRUCT_CLASS))
}

fn list(object: &Object) -> Result<Option<Listed>> {
    // These groups hold the content of cells and objects.
    if matches!(object.path().strip_prefix('/'), Some(CONTENTS | SUBSYSTEM)) {
        return Ok(Some(Listed::hidden()));
    }
    // A struct is no matrix, but its fields may be.
    Ok(is_struct(object)?.then(Listed::passed_over))
}

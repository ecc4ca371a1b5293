//! The variables of Octave's `save -hdf5` and `save -float-hdf5`.

pub(crate) mod layout;
mod paths;
mod range;

use self::layout::{CELL_DIMENSIONS, EMPTY, Form, SPARSE_ARRAYS, SPARSE_COUNTS, TYPE, VALUE, VARIABLE};
use self::range::RangeStore;
use super::lookup::{all_of, as_group, group_at, has, has_attributes, numbers_at, split_path};
use super::{Attributes, Convention, Listed, Rules, Unmarked, column_major};
use crate::element::ElementType;
use crate::error::{Error, ErrorKind, Result, bail, ensure, error, unless_damaged};
use crate::format::listings::Members;
use crate::matrix::Matrix;
use crate::matrix::sparse::SparseStore;
use crate::object::{Dataset, Group, Object};

pub(super) const RULES: Rules = Rules {
    convention: Convention::Octave,
    dataset: |dataset| by_value(dataset),
    // Only a dataset that is named as a value costs a look at its group.
    takes_bare_numbers: true,
    group,
    locate: paths::locate,
    list,
    unmarked: Unmarked::Reversed,
    ..Rules::PLAIN
};

fn is_variable(group: &Group) -> Result<bool> {
    Ok(has_attributes(group) && unless_damaged(has(group, VARIABLE))?)
}

/// Refuses to change the matrix of a group, or of the value in it, if the group is a variable.
pub(crate) fn check_changeable(group: &dyn Attributes) -> Result<()> {
    ensure!(!group.has(VARIABLE)?, Unsupported, "an Octave variable cannot be changed; export it, and change the copy");
    Ok(())
}

/// The variable whose value lies at this path of the object's file.
fn owner(object: &Object, path: &str) -> Result<Option<Group>> {
    let (above, name) = split_path(path);
    if name != VALUE || !above.starts_with('/') {
        return Ok(None);
    }
    let Some(group) = group_at(object.file(), above)? else { return Ok(None) };
    Ok(is_variable(&group)?.then_some(group))
}

/// A part that is missing or of the wrong kind is a fault of the file, and not of the caller's path.
fn damaged(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::WrongKind | ErrorKind::WrongType => {
            let part = error.object().map(|path| format!("{path}: ")).unwrap_or_default();
            error!(Corrupt, "the Octave variable is damaged: {part}{}", error.reason())
        }
        _ => error,
    }
}

fn type_name(variable: &Group) -> Result<String> {
    variable.prefetch([TYPE, VALUE], Members::None);
    let read = || {
        let name = variable.dataset(TYPE)?;
        ensure!(name.element_count() == 1, WrongType, "its type has {} names", name.element_count());
        Ok(name.read_strings()?.concat())
    };
    read().map_err(|error| variable.blame(damaged(error)))
}

/// The group with the fields or the elements of a struct or a cell array, if the variable is one and has any.
fn contents(variable: &Group) -> Result<Option<Group>> {
    let has_contents = layout::holds_variables(&type_name(variable)?) && !has(variable, EMPTY)?;
    has_contents.then(|| variable.group(VALUE).map_err(|error| variable.blame(damaged(error)))).transpose()
}

fn group(group: &Group) -> Result<Option<Matrix>> {
    if !is_variable(group)? {
        return by_value(group);
    }
    let name = type_name(group)?;
    if let Some(matrix) = numbers(group, &name)? {
        return Ok(Some(matrix));
    }
    let hint = contents(group)?.map(|contents| format!("; {}", paths::describe(&contents))).unwrap_or_default();
    bail!(WrongType, "the Octave type {name:?} is not a matrix of real numbers{hint}")
}

/// The value of a numeric variable stands for the variable. That of any other is left to be read as it is stored.
fn by_value(value: &Object) -> Result<Option<Matrix>> {
    owner(value, value.path())?.map_or(Ok(None), |variable| numbers(&variable, &type_name(&variable)?))
}

fn numbers(variable: &Group, type_name: &str) -> Result<Option<Matrix>> {
    let Some((form, class)) = layout::numeric(type_name) else { return Ok(None) };
    let value = || variable.dataset(VALUE);
    let open = || match form {
        Form::Array | Form::Sparse if has(variable, EMPTY)? => {
            column_major::empty(Convention::Octave, variable, &value()?)
        }
        Form::Scalar | Form::Array => {
            let value = value()?;
            let (count, is_float) = (value.element_count(), value.number()?.is_float());
            ensure!(form == Form::Array || count == 1, Corrupt, "an Octave scalar has {count} values");
            // Octave would round these. It stores a logical scalar as a double, though.
            let is_integer = class != ElementType::Bool && !class.number().is_float();
            ensure!(!(is_integer && is_float), Corrupt, "an Octave {type_name} is stored as floats");
            column_major::dense(Convention::Octave, value)
        }
        Form::Sparse => sparse(variable),
        Form::Range | Form::OldRange => Ok(Convention::Octave.matrix(RangeStore::new(variable, &value()?, form)?)),
    };
    Ok(Some(Matrix { class: Some(class), ..open().map_err(damaged)? }))
}

fn sparse(variable: &Group) -> Result<Matrix> {
    let value = variable.group(VALUE)?;
    value.prefetch(SPARSE_COUNTS.into_iter().chain(SPARSE_ARRAYS), Members::None);
    let [rows, cols, entries] = SPARSE_COUNTS.map(|name| {
        let count = value.dataset(name)?;
        ensure!(count.element_count() == 1, Corrupt, "{name:?} of an Octave sparse matrix is not one number");
        Ok(numbers_at::<u64>(&count, &all_of(&count))?[0])
    });
    let [pointers, indices, values]: [Result<Dataset>; 3] = SPARSE_ARRAYS.map(|name| value.dataset(name));
    let store = SparseStore::new((**variable).clone(), [rows?, cols?], 1, pointers?, Some((indices?, values?)))?;
    let (stated, stored) = (entries?, store.stored_entries());
    ensure!(stated == stored, Corrupt, "an Octave sparse matrix states {stated} entries, but stores {stored}");
    Ok(Convention::Octave.matrix(store))
}

fn list(object: &Object) -> Result<Option<Listed>> {
    let Some(variable) = as_group(object) else {
        let (contents, name) = split_path(object.path());
        return Ok((name == CELL_DIMENSIONS && owner(object, contents)?.is_some()).then(Listed::hidden));
    };
    if !is_variable(&variable)? {
        return Ok(None);
    }
    let opened = type_name(&variable).and_then(|name| numbers(&variable, &name));
    let listed = |matrix: Result<Matrix>| {
        paths::natural(object).map(|path| Listed::one(path, matrix.map_err(|error| object.blame(error))))
    };
    Ok(Some(match opened.transpose() {
        Some(matrix) => listed(matrix)?,
        None => match contents(&variable) {
            Ok(Some(_)) => Listed::passed_over(),
            Ok(None) => Listed::hidden(),
            Err(error) => listed(Err(error))?,
        },
    }))
}

//! What Octave's `save -hdf5` puts into a file.
//!
//! A variable is a group with the name of its type and its value. The value of a struct or a cell array is a group of
//! further variables. Diagonal and permutation matrices and lazy indices are saved as full matrices.

use crate::element::ElementType;

/// The attribute that makes a group a variable.
pub(super) const VARIABLE: &str = "OCTAVE_NEW_FORMAT";
/// The attribute of a variable without elements, whose value holds its dimensions instead.
pub(super) const EMPTY: &str = "OCTAVE_EMPTY_MATRIX";

pub(super) const TYPE: &str = "type";
pub(crate) const VALUE: &str = "value";

/// The dataset beside the elements of a cell array that holds its dimensions.
pub(super) const CELL_DIMENSIONS: &str = "dims";

/// The counts of the rows, the columns and the entries of a sparse matrix.
pub(super) const SPARSE_COUNTS: [&str; 3] = ["nr", "nc", "nz"];
/// Its pointers, indices and values, as CSC.
pub(super) const SPARSE_ARRAYS: [&str; 3] = ["cidx", "ridx", "data"];

/// The members of the record that a range is.
pub(super) const RANGE_MEMBERS: [&str; 3] = ["base", "limit", "increment"];
/// The attribute with the count of a range's elements. The oldest files lack it.
pub(super) const RANGE_COUNT: &str = "OCTAVE_RANGE_NELEM";

/// How a variable's value is stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Scalar,
    Array,
    Sparse,
    /// A range from Octave 7 or later.
    Range,
    /// A range from Octave 6 or earlier, which is expanded by slightly different rules.
    OldRange,
}

/// The form and the class of a type whose elements are real numbers or logicals.
pub(super) fn numeric(type_name: &str) -> Option<(Form, ElementType)> {
    use ElementType::{Bool, Float32, Float64};
    Some(match type_name {
        "scalar" | "magic_int" | "magic_uint" => (Form::Scalar, Float64),
        "matrix" | "null_matrix" => (Form::Array, Float64),
        "float scalar" => (Form::Scalar, Float32),
        "float matrix" => (Form::Array, Float32),
        "bool" => (Form::Scalar, Bool),
        "bool matrix" => (Form::Array, Bool),
        "sparse matrix" => (Form::Sparse, Float64),
        "sparse bool matrix" => (Form::Sparse, Bool),
        "double_range" => (Form::Range, Float64),
        "range" => (Form::OldRange, Float64),
        _ => {
            let (class, form) = match type_name.split_once(' ')? {
                (class, "scalar") => (class, Form::Scalar),
                (class, "matrix") => (class, Form::Array),
                _ => return None,
            };
            let mut integers = ElementType::NUMBERS.into_iter().filter(|kind| !kind.number().is_float());
            (form, integers.find(|kind| kind.to_string() == class)?)
        }
    })
}

/// Whether a type's value is a group of further variables. A struct array has a cell array for each field.
pub(super) fn holds_variables(type_name: &str) -> bool {
    matches!(type_name, "scalar struct" | "struct" | "cell")
}

/// The names that the element of a cell array at this position may have. All are padded to the digits of their count.
pub(super) fn element_names(position: u64) -> impl Iterator<Item = String> {
    (position.to_string().len()..=u64::MAX.ilog10() as usize).map(move |digits| format!("_{position:0digits$}"))
}

/// The position of the element of a cell array that has this name.
pub(super) fn element_position(name: &str) -> Option<u64> {
    name.strip_prefix('_')?.parse().ok()
}

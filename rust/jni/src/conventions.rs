//! What the conventions of AnnData, 10x and others add: the list of matrices, and labels for rows and columns.

use h5matrix::{Annotation, Convention, File, Matrix};
use jni::Env;

use crate::codec::{Bits, Reply, unlisted};
use crate::failure::Result;
use crate::handles::Handle;
use crate::wire;

pub(crate) fn matrices(env: &mut Env, handle: Handle) -> Result<Reply<Vec<String>>> {
    let file = handle.get::<File>(env)?;
    Reply::from_iter(h5matrix::internal::matrix_paths(&file)?).about(&file.root())
}

pub(crate) fn convention(env: &mut Env, handle: Handle) -> Result<Convention> {
    Ok(handle.get::<Matrix>(env)?.convention())
}

pub(crate) fn names(env: &mut Env, handle: Handle, of_columns: bool) -> Result<Reply<Option<Vec<String>>>> {
    let matrix = handle.get::<Matrix>(env)?;
    let names = if of_columns { matrix.col_names() } else { matrix.row_names() }?;
    Reply::from(names).about(matrix.object())
}

pub(crate) fn annotation_names(env: &mut Env, handle: Handle, of_columns: bool) -> Result<Reply<Vec<String>>> {
    let matrix = handle.get::<Matrix>(env)?;
    let names = if of_columns { matrix.col_annotation_names() } else { matrix.row_annotation_names() }?;
    Reply::from(names).about(matrix.object())
}

pub(crate) fn annotation(
    env: &mut Env,
    handle: Handle,
    name: String,
    of_columns: bool,
) -> Result<Reply<wire::Annotation>> {
    let matrix = handle.get::<Matrix>(env)?;
    let annotation = if of_columns { matrix.col_annotation(&name) } else { matrix.row_annotation(&name) }?;
    Reply::from(wire::Annotation::from(annotation)).about(matrix.object())
}

impl From<Annotation> for wire::Annotation {
    fn from(annotation: Annotation) -> Self {
        match annotation {
            Annotation::Floats(values) => Self::OfFloats { values },
            Annotation::Integers(all) => Self::OfIntegers { missing: Bits::of_missing(&all), values: filled(all) },
            Annotation::Booleans(all) => Self::OfBooleans { missing: Bits::of_missing(&all), values: filled(all) },
            Annotation::Strings(all) => Self::OfStrings { missing: Bits::of_missing(&all), values: filled(all) },
            Annotation::Categories { codes, labels, is_ordered, .. } => {
                Self::OfCategories { codes, labels, is_ordered }
            }
            _ => unlisted(),
        }
    }
}

/// Puts zero, `false` or the empty string where a value is missing.
fn filled<T: Default>(values: Vec<Option<T>>) -> Vec<T> {
    values.into_iter().map(Option::unwrap_or_default).collect()
}

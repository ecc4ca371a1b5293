//! The names of rows and columns where no ecosystem has a place for them: a vector of strings for each axis.
//!
//! A dataset has them as dimension scales, and a sparse group as members. The scale's own name is that of the index.

use super::annotation::plain;
use super::lookup::{as_group, has_attributes, member, split_path, text};
use super::netcdf::{is_scale, try_is_dimension};
use super::r::dimnames;
use super::{Convention, Side};
use crate::error::{Result, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::object::{Dataset, Object, ObjectKind, Value};
use crate::pipeline::Picks;

/// The members of a sparse group, by axis.
pub(crate) const MEMBERS: [&str; 2] = ["row_names", "col_names"];

/// Where the names of the dataset at `path` are written. Readers go by the attachment, and not by this path.
pub(crate) fn beside(path: &str, axis: usize) -> String {
    format!("{}_{}", path.trim_end_matches('/'), MEMBERS[axis])
}

/// Whether `path` is one that [`beside`] gives.
pub(crate) fn is_beside(path: &str) -> bool {
    (0..MEMBERS.len()).any(|axis| path.ends_with(&beside("", axis)))
}

/// Where a dataset's names lie by default: ours, and the dimnames of R's HDF5Array.
pub(crate) fn usual_paths(path: &str) -> [String; 3] {
    let (group, name) = split_path(path.trim_end_matches('/'));
    [beside(path, 0), beside(path, 1), format!("{group}/.{name}_dimnames")]
}

/// The addresses of the dimension scales of one axis.
pub(super) fn attached(dataset: &Object, axis: usize) -> Result<Vec<u64>> {
    let list = if has_attributes(dataset) { unless_damaged(dataset.find_attribute("DIMENSION_LIST"))? } else { None };
    let axes = list.map_or(Ok(Vec::new()), |list| unless_damaged(list.read_values()))?;
    let Some(Value::List(scales)) = axes.get(axis) else { return Ok(Vec::new()) };
    let address = |scale: &Value| match scale {
        Value::Reference(Some(scale)) => Some(scale.address),
        _ => None,
    };
    Ok(scales.iter().filter_map(address).collect())
}

fn as_strings(object: Object) -> Result<Option<Dataset>> {
    let is_text = |vector: &Dataset| {
        vector.shape().len() == 1
            && matches!(vector.datatype().type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_))
    };
    Ok((object.kind() == ObjectKind::Dataset).then(|| object.into_dataset()).transpose()?.filter(is_text))
}

/// The names that lie [`beside`] a dataset and are attached to it. They go where the dataset goes.
pub(crate) fn companion(dataset: &Object, axis: usize) -> Result<Option<Dataset>> {
    let scales = attached(dataset, axis)?;
    if scales.is_empty() || axis >= MEMBERS.len() {
        return Ok(None);
    }
    let found = unless_damaged(dataset.file().object(&beside(dataset.path(), axis)).map(Some))?;
    found.filter(|found| scales.contains(&found.address())).map_or(Ok(None), as_strings)
}

/// Whether a dataset has dimension scales, and each is a [`companion`] that netCDF has not made a dimension, or
/// among HDF5Array's dimnames.
pub(super) fn has_only_companions(dataset: &Dataset) -> Result<bool> {
    let mut has_any = false;
    for axis in 0..dataset.shape().len() {
        let is_named = || companion(dataset, axis)?.map_or(Ok(false), |names| Ok(!try_is_dimension(&*names)?));
        match attached(dataset, axis)?.len() {
            0 => {}
            1 if axis < MEMBERS.len() && unless_damaged(is_named())? => has_any = true,
            1 if dimnames::in_usual_place(dataset, axis)?.is_some() => has_any = true,
            _ => return Ok(false),
        }
    }
    Ok(has_any)
}

/// The vectors of strings that are attached to an axis, without a walk through the file if there is a companion.
fn scales(dataset: &Object, axis: usize) -> Result<Vec<Dataset>> {
    if let Some(companion) = companion(dataset, axis)? {
        return Ok(vec![companion]);
    }
    // libhdf5 deletes a scale without telling its users, so one may be gone.
    let open = |address| {
        let scale = dataset.file().follow_address(None, address)?;
        if scale.path().starts_with('/') && is_scale(&scale)? { as_strings(scale) } else { Ok(None) }
    };
    attached(dataset, axis)?.into_iter().filter_map(|address| unless_damaged(open(address)).transpose()).collect()
}

/// The vector that names one axis. One of another length is left out, since its names may belong to other rows.
pub(super) fn vector(side: &Side<'_>) -> Result<Option<Dataset>> {
    let Side { convention, object, axis, extent, .. } = *side;
    let vectors = match (as_group(object), convention) {
        (Some(group), Convention::AnnData) if member(&group, "indptr")?.is_some() => {
            Vec::from_iter(member(&group, MEMBERS[axis])?.map_or(Ok(None), as_strings)?)
        }
        (None, Convention::Plain | Convention::R | Convention::Compound) => {
            // Beyond these ranks, several axes make the rows or the columns.
            let dataset = object.clone().into_dataset()?;
            match (dataset.shape().len(), axis, convention) {
                (1, 0, _) | (2.., 0, Convention::Plain | Convention::R) | (2, 1, Convention::Plain | Convention::R) => {
                    match dimnames::of(&dataset)? {
                        Some(mut vectors) => Vec::from_iter(vectors.swap_remove(axis)),
                        None => scales(object, axis)?,
                    }
                }
                _ => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    let fitting = vectors.iter().find(|vector| vector.element_count() == extent);
    if let (None, Some(misfit)) = (fitting, vectors.first()) {
        let (file, count, lines) = (object.file().name(), misfit.element_count(), ["rows", "columns"][axis]);
        let (path, vector) = (object.path(), misfit.path());
        log::warn!("{file}: {path}: {vector} has {count} names for {extent} {lines}, so they are left out");
    }
    Ok(fitting.cloned())
}

pub(super) fn read(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    let Some(vector) = vector(side)? else { return Ok(None) };
    let are_floats = vector.datatype().number().is_some_and(|number| number.is_float());
    let mut names = side.names_in(Some(plain(vector)?), picks)?;
    // Only R has numbers here, and it spells a whole one without a fraction.
    for name in names.iter_mut().flatten().filter(|name| are_floats && name.ends_with(".0")) {
        name.truncate(name.len() - 2);
    }
    Ok(names)
}

/// The name of the index, if the vector has one that a data frame could store its index under.
pub(super) fn label(side: &Side<'_>, vector: &Dataset) -> Result<Option<String>> {
    let name = match side.object.clone().into_dataset() {
        Ok(dataset) if dimnames::of(&dataset)?.is_some() => dimnames::label(&dataset, side.axis)?,
        _ => text(vector, "NAME")?,
    };
    Ok(name.filter(|name| !matches!(&**name, "" | ".") && !name.contains('/')))
}

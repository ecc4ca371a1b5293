//! The `dimnames` of R's package HDF5Array: dimension scales that are called so.
//!
//! R's dimensions are the dataset's axes in reverse order, but HDF5Array attaches the scales and labels in R's order.
//! So the names of the first axis are attached to the last.

use crate::error::{Result, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::matrix::conventions::lookup::{has_attributes, split_path, text};
use crate::matrix::conventions::names::{attached, companion};
use crate::matrix::conventions::netcdf::is_scale;
use crate::object::{Dataset, Object, ObjectKind};

const SCALE_NAME: &str = "dimnames";

/// Whether an object holds the names along one of R's dimensions. They may be numbers.
pub(in crate::matrix::conventions) fn is_vector(object: &Object) -> Result<bool> {
    Ok(object.kind() == ObjectKind::Dataset
        && has_attributes(object)
        && text(object, "NAME")?.as_deref() == Some(SCALE_NAME)
        && is_scale(object)?)
}

/// The vector for one of R's dimensions, if it is where HDF5Array puts it by default. That spares a walk.
pub(in crate::matrix::conventions) fn in_usual_place(dataset: &Dataset, dimension: usize) -> Result<Option<Object>> {
    let (group, name) = split_path(dataset.path());
    let digits = dataset.shape().len().to_string().len();
    let path = format!("{group}/.{name}_dimnames/{:0digits$}", dimension + 1);
    let scales = attached(dataset, dimension)?;
    Ok(unless_damaged(dataset.file().object(&path).map(Some))?.filter(|found| scales.contains(&found.address())))
}

fn along(dataset: &Dataset, dimension: usize) -> Result<Option<Dataset>> {
    let scales = attached(dataset, dimension)?;
    // Our own names have the name of their index, which may be any.
    if scales.is_empty() || companion(dataset, dimension)?.is_some() {
        return Ok(None);
    }
    let usual = in_usual_place(dataset, dimension)?;
    for address in scales {
        let open = || {
            let scale = match usual.as_ref().filter(|usual| usual.address() == address) {
                Some(usual) => usual.clone(),
                None => dataset.file().follow_address(None, address)?,
            };
            (scale.path().starts_with('/') && is_vector(&scale)?).then(|| scale.into_dataset()).transpose()
        };
        if let Some(vector) = unless_damaged(open())?.filter(holds_names) {
            return Ok(Some(vector));
        }
    }
    Ok(None)
}

fn holds_names(vector: &Dataset) -> bool {
    let datatype = vector.datatype();
    let is_text = matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_));
    vector.shape().len() == 1 && (is_text || datatype.number().is_some())
}

/// The vector for each axis, unless the dataset has no dimnames.
pub(in crate::matrix::conventions) fn of(dataset: &Dataset) -> Result<Option<Vec<Option<Dataset>>>> {
    let shape = dataset.shape();
    let vectors = (0..shape.len()).rev().map(|dimension| along(dataset, dimension)).collect::<Result<Vec<_>>>()?;
    let fits = |(vector, &extent): (&Option<Dataset>, &u64)| vector.as_ref().is_none_or(|it| it.shape() == [extent]);
    // Another program may use the same name for scales that are attached in the ordinary way.
    let is_ordinary = vectors.iter().rev().zip(shape).all(fits) && !vectors.iter().zip(shape).all(fits);
    Ok((vectors.iter().any(Option::is_some) && !is_ordinary).then_some(vectors))
}

/// What R calls an axis of a dataset that has dimnames.
pub(in crate::matrix::conventions) fn label(dataset: &Dataset, axis: usize) -> Result<Option<String>> {
    let labels = unless_damaged(dataset.find_attribute("DIMENSION_LABELS"))?;
    let labels = labels.map_or(Ok(Vec::new()), |labels| unless_damaged(labels.read_strings()))?;
    Ok(labels.into_iter().rev().nth(axis))
}

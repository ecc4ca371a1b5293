//! The dimensions of variables. No file records the length of an unlimited one: it is that of its longest variable.

use std::collections::HashMap;

use super::layout::{AXIS_IDS, DIMENSION_ID};
use super::{Facts, datasets, is_placeholder};
use crate::error::Result;
use crate::matrix::conventions::Attributes;
use crate::object::{Dataset, File, Object, Value};

pub(crate) fn is_scale(dataset: &dyn Attributes) -> Result<bool> {
    Ok(dataset.text("CLASS")?.as_deref() == Some("DIMENSION_SCALE"))
}

fn values(object: &Object, attribute: &str) -> Vec<Value> {
    let attribute = object.find_attribute(attribute).ok().flatten();
    attribute.and_then(|attribute| attribute.read_values().ok()).unwrap_or_default()
}

fn numbers_of(datasets: impl Iterator<Item = Object>) -> HashMap<i128, u64> {
    let scales = datasets.filter(|dataset| is_scale(dataset).unwrap_or(false));
    scales.filter_map(|scale| Some((values(&scale, DIMENSION_ID).first()?.as_integer()?, scale.address()))).collect()
}

/// For each axis, the address of its dimension. A variable points to its dimensions, lists their numbers, or is one
/// itself.
fn dimensions_of(variable: &Dataset) -> Vec<Option<u64>> {
    let (attached, numbers) = (values(variable, "DIMENSION_LIST"), values(variable, AXIS_IDS));
    let file = variable.file();
    let numbered = || file.memo::<Facts>().numbered.get_or_init(|| numbers_of(datasets(file)));
    let dimension = |axis: usize| match attached.get(axis) {
        Some(Value::List(scales)) if !scales.is_empty() => match &scales[0] {
            Value::Reference(Some(scale)) => Some(scale.address),
            _ => None,
        },
        _ if axis == 0 && is_scale(&**variable).unwrap_or(false) => Some(variable.address()),
        _ => numbers.get(axis)?.as_integer().and_then(|number| numbered().get(&number).copied()),
    };
    (0..variable.shape().len()).map(dimension).collect()
}

/// For each axis, its dimension scale. libhdf5 deletes a scale without telling its users, so one may be gone.
pub(super) fn scales_of(variable: &Dataset) -> Vec<Option<Dataset>> {
    let open = |address| variable.file().follow_address(None, address).and_then(Object::into_dataset).ok();
    let is_linked = |scale: &Dataset| scale.path().starts_with('/') && is_scale(&**scale).unwrap_or(false);
    dimensions_of(variable).into_iter().map(|address| open(address?).filter(is_linked)).collect()
}

/// By address: the shapes of the variables that are shorter than their dimensions.
pub(super) fn padded_shapes(file: &File) -> HashMap<u64, Vec<u64>> {
    let mut variables = Vec::from_iter(
        datasets(file)
            .filter_map(|object| object.into_dataset().ok())
            .filter(|found| found.max_shape().contains(&None)),
    );
    variables.retain(|dataset| !is_placeholder(&**dataset));

    let unlimited = |variable: &Dataset| {
        let axes = dimensions_of(variable).into_iter().zip(variable.max_shape());
        Vec::from_iter(axes.map(|(dimension, most)| dimension.filter(|_| most.is_none())))
    };
    let dimensions = Vec::from_iter(variables.iter().map(unlimited));
    let mut lengths = HashMap::<u64, u64>::new();
    for (variable, dimensions) in variables.iter().zip(&dimensions) {
        for (dimension, &extent) in dimensions.iter().zip(variable.shape()) {
            if let Some(dimension) = dimension {
                lengths.entry(*dimension).and_modify(|length| *length = extent.max(*length)).or_insert(extent);
            }
        }
    }
    let padded = variables.iter().zip(&dimensions).filter_map(|(variable, dimensions)| {
        let axes = dimensions.iter().zip(variable.shape());
        let shape = Vec::from_iter(axes.map(|(dimension, &extent)| dimension.map_or(extent, |key| lengths[&key])));
        (shape != variable.shape()).then(|| (variable.address(), shape))
    });
    padded.collect()
}

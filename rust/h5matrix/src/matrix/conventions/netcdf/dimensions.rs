//! The lengths of unlimited dimensions. No file records them: each is that of the longest variable along it.

use std::collections::HashMap;

use super::{datasets, is_placeholder};
use crate::error::Result;
use crate::matrix::conventions::Attributes;
use crate::object::{Dataset, File, Object, Value};

pub(super) fn is_scale(dataset: &dyn Attributes) -> Result<bool> {
    Ok(dataset.text("CLASS")?.as_deref() == Some("DIMENSION_SCALE"))
}

fn values(object: &Object, attribute: &str) -> Vec<Value> {
    let attribute = object.find_attribute(attribute).ok().flatten();
    attribute.and_then(|attribute| attribute.read_values().ok()).unwrap_or_default()
}

/// For each unlimited axis, the address of its dimension. A variable points to its dimensions, lists their
/// numbers, or is one itself.
fn dimensions_of(variable: &Dataset, numbered: &HashMap<i128, u64>) -> Vec<Option<u64>> {
    let (attached, numbers) = (values(variable, "DIMENSION_LIST"), values(variable, "_Netcdf4Coordinates"));
    let dimension = |axis: usize| match attached.get(axis) {
        Some(Value::List(scales)) if !scales.is_empty() => match &scales[0] {
            Value::Reference(Some(scale)) => Some(scale.address),
            _ => None,
        },
        _ if axis == 0 && is_scale(&**variable).unwrap_or(false) => Some(variable.address()),
        _ => numbered.get(&numbers.get(axis)?.as_integer()?).copied(),
    };
    variable.max_shape().iter().enumerate().map(|(axis, most)| most.is_none().then(|| dimension(axis))?).collect()
}

/// By address: the shapes of the variables that are shorter than their dimensions.
pub(super) fn padded_shapes(file: &File) -> HashMap<u64, Vec<u64>> {
    let mut variables = Vec::from_iter(
        datasets(file)
            .filter_map(|object| object.into_dataset().ok())
            .filter(|found| found.max_shape().contains(&None)),
    );
    let scales = variables.iter().filter(|&dataset| is_scale(&**dataset).unwrap_or(false));
    let numbered = scales
        .filter_map(|scale| Some((values(scale, "_Netcdf4Dimid").first()?.as_integer()?, scale.address())))
        .collect();
    variables.retain(|dataset| !is_placeholder(&**dataset));

    let dimensions = Vec::from_iter(variables.iter().map(|variable| dimensions_of(variable, &numbered)));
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

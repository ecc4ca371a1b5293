//! The dimensions of variables. No file records the length of an unlimited one: it is that of its longest variable.

use std::collections::HashMap;

use super::layout::{AXIS_IDS, DIMENSION_ID};
use super::{Facts, datasets, try_is_placeholder};
use crate::error::{Result, get_or_try_init, unless_damaged};
use crate::matrix::conventions::Attributes;
use crate::object::{Dataset, File, Object, Value};

pub(crate) fn is_scale(dataset: &dyn Attributes) -> Result<bool> {
    Ok(dataset.text("CLASS")?.as_deref() == Some("DIMENSION_SCALE"))
}

fn values(object: &Object, attribute: &str) -> Result<Vec<Value>> {
    let found = unless_damaged(object.find_attribute(attribute))?;
    found.map_or(Ok(Vec::new()), |attribute| unless_damaged(attribute.read_values()))
}

/// By their numbers: the addresses of the dimensions.
fn numbered(file: &File) -> Result<HashMap<i128, u64>> {
    let mut addresses = HashMap::new();
    for dataset in datasets(file) {
        let dataset = dataset?;
        if unless_damaged(is_scale(&dataset))? {
            let number = values(&dataset, DIMENSION_ID)?.first().and_then(Value::as_integer);
            addresses.extend(number.map(|number| (number, dataset.address())));
        }
    }
    Ok(addresses)
}

/// For each axis, the address of its dimension. A variable points to its dimensions, lists their numbers, or is one
/// itself.
fn dimensions_of(variable: &Dataset) -> Result<Vec<Option<u64>>> {
    let (attached, numbers) = (values(variable, "DIMENSION_LIST")?, values(variable, AXIS_IDS)?);
    let file = variable.file();
    let with_number = |number| {
        get_or_try_init(&file.memo::<Facts>().numbered, || numbered(file)).map(|known| known.get(&number).copied())
    };
    let dimension = |axis: usize| match attached.get(axis) {
        Some(Value::List(scales)) if !scales.is_empty() => match &scales[0] {
            Value::Reference(Some(scale)) => Ok(Some(scale.address)),
            _ => Ok(None),
        },
        _ if axis == 0 && unless_damaged(is_scale(&**variable))? => Ok(Some(variable.address())),
        _ => numbers.get(axis).and_then(Value::as_integer).map_or(Ok(None), with_number),
    };
    (0..variable.shape().len()).map(dimension).collect()
}

/// For each axis, its dimension scale. libhdf5 deletes a scale without telling its users, so one may be gone.
pub(super) fn scales_of(variable: &Dataset) -> Result<Vec<Option<Dataset>>> {
    let open = |address| {
        let scale = variable.file().follow_address(None, address)?.into_dataset()?;
        Ok((scale.path().starts_with('/') && is_scale(&*scale)?).then_some(scale))
    };
    dimensions_of(variable)?.into_iter().map(|address| unless_damaged(address.map_or(Ok(None), open))).collect()
}

/// By address: the shapes of the variables that are shorter than their dimensions.
pub(super) fn padded_shapes(file: &File) -> Result<HashMap<u64, Vec<u64>>> {
    let mut variables = Vec::new();
    for object in datasets(file) {
        if let Some(dataset) = unless_damaged(object?.into_dataset().map(Some))?
            && dataset.max_shape().contains(&None)
            && !try_is_placeholder(&*dataset)?
        {
            variables.push(dataset);
        }
    }

    let unlimited = |variable: &Dataset| {
        let axes = dimensions_of(variable)?.into_iter().zip(variable.max_shape());
        Ok(Vec::from_iter(axes.map(|(dimension, most)| dimension.filter(|_| most.is_none()))))
    };
    let dimensions = variables.iter().map(unlimited).collect::<Result<Vec<_>>>()?;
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
    Ok(padded.collect())
}

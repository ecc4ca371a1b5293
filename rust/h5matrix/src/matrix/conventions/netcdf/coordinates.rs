//! The coordinates of a matrix's rows and columns, as their names.

use super::NetCdfVariable;
use super::packing::gives_floats;
use super::variable::{NamedAxis, picks_of};
use crate::element::{Element, ElementType};
use crate::error::{Result, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::matrix::Matrix;
use crate::matrix::arranged::Arrangement;
use crate::matrix::conventions::Side;
use crate::matrix::conventions::annotation::float_text;
use crate::matrix::conventions::lookup::collected;
use crate::object::Object;
use crate::pipeline::Picks;

/// The dimensions that make a store's rows, those that make its columns, and those of which it has one index.
pub(super) fn axes_of(
    object: &Object,
    arrangement: Option<&Arrangement>,
) -> Result<([Vec<NamedAxis>; 2], Vec<NamedAxis>)> {
    let (variable, arrangement) = NetCdfVariable::behind(object, arrangement)?;
    let sides = arrangement.sides.map(|side| side.into_iter().map(|axis| variable.axes[axis].clone()).collect());
    Ok((sides, variable.axes.into_iter().filter(|axis| axis.is_fixed).collect()))
}

/// A coordinate variable of numbers or strings.
pub(super) fn usable_coordinates(axis: &NamedAxis) -> Result<Option<NetCdfVariable>> {
    Ok(axis.coordinates()?.filter(|variable| {
        let datatype = variable.dataset().datatype();
        datatype.number().is_some()
            || matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_))
    }))
}

/// Where the picks of a side lie along one of its axes.
pub(super) fn positions(axes: &[NamedAxis], axis: usize, picks: &Picks) -> Result<Picks> {
    if axes.len() == 1 {
        return Ok(picks.clone());
    }
    let inner = axes[axis + 1..].iter().map(|axis| axis.cut.count).product::<u64>();
    picks_of(picks.len(), picks.indices().map(|index| index / inner % axes[axis].cut.count))
}

/// The names of the picked rows or columns, if all their dimensions have coordinates.
pub(super) fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    if side.object.clone().into_dataset()?.is_null() {
        return Ok(None);
    }
    let axes = &axes_of(side.object, side.arrangement)?.0[side.axis];
    let Some(variables) = axes.iter().map(usable_coordinates).collect::<Result<Option<Vec<_>>>>()? else {
        return Ok(None);
    };
    let labels = |(axis, variable)| labels(variable, &positions(axes, axis, picks)?);
    let mut labels = variables.iter().enumerate().map(labels).collect::<Result<Vec<_>>>()?;
    if labels.len() < 2 {
        return Ok(labels.pop());
    }
    let tuple = |at: usize| Ok(format!("({})", Vec::from_iter(labels.iter().map(|all| &*all[at])).join(", ")));
    collected(picks.len(), (0..picks.len() as usize).map(tuple)).map(Some)
}

fn labels(variable: &NetCdfVariable, positions: &Picks) -> Result<Vec<String>> {
    fn spelled<T: Element>(column: &Matrix, spell: fn(T) -> String) -> Result<Vec<String>> {
        collected(column.rows(), column.read::<T>()?.into_iter().map(spell).map(Ok))
    }
    let dataset = variable.dataset();
    let Some(number) = dataset.datatype().number() else { return variable.strings_at(positions) };
    let (column, is_float) = (&variable.column(positions)?, gives_floats(&**dataset, dataset.datatype(), number)?);
    match column.element_type() {
        ElementType::Float32 if is_float => spelled::<f32>(column, |value| format!("{value:?}").to_lowercase()),
        _ if is_float => spelled(column, float_text),
        // Only doubles tell which integers are missing.
        _ => spelled::<i64>(column, |value| value.to_string())
            .or_else(|error| {
                unless_damaged(Err(error)).and_then(|()| spelled::<u64>(column, |value| value.to_string()))
            })
            .or_else(|error| {
                unless_damaged(Err(error))
                    .and_then(|()| spelled::<f64>(column, |value| value.to_string().to_lowercase()))
            }),
    }
}

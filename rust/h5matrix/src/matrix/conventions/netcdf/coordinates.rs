//! The coordinates of a matrix's rows and columns: as their names, and as what a new file needs to describe them.

use std::sync::Arc;

use super::packing::{blank, gives_floats};
use super::variable::{NamedAxis, picks_of};
use super::{NetCdfDimension, NetCdfVariable};
use crate::element::{Element, ElementType};
use crate::error::Result;
use crate::format::datatype::TypeClass;
use crate::matrix::Matrix;
use crate::matrix::arranged::{ArrangedStore, Arrangement};
use crate::matrix::conventions::annotation::float_text;
use crate::matrix::conventions::lookup::collected;
use crate::matrix::dense::DenseStore;
use crate::pipeline::Picks;

/// The dimensions that make a matrix's rows, those that make its columns, and those of which it has one index.
fn axes_of(matrix: &Matrix) -> Result<([Vec<NamedAxis>; 2], Vec<NamedAxis>)> {
    let (variable, arrangement) = NetCdfVariable::behind(matrix)?;
    let sides = arrangement.sides.map(|side| side.into_iter().map(|axis| variable.axes[axis].clone()).collect());
    Ok((matrix.in_store_order(sides), variable.axes.into_iter().filter(|axis| axis.is_fixed).collect()))
}

/// A coordinate variable of numbers or strings.
fn usable_coordinates(axis: &NamedAxis) -> Option<NetCdfVariable> {
    axis.coordinates().filter(|variable| {
        let datatype = variable.dataset().datatype();
        datatype.number().is_some()
            || matches!(datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_))
    })
}

/// Where the picks of a side lie along one of its axes.
fn positions(axes: &[NamedAxis], axis: usize, picks: &Picks) -> Result<Picks> {
    if axes.len() == 1 {
        return Ok(picks.clone());
    }
    let inner = axes[axis + 1..].iter().map(|axis| axis.cut.count).product::<u64>();
    picks_of(picks.len(), picks.indices().map(|index| index / inner % axes[axis].cut.count))
}

/// The names of the rows (side 0) or columns, if all their dimensions have coordinates.
pub(in crate::matrix) fn names(matrix: &Matrix, side: usize) -> Result<Option<Vec<String>>> {
    if matrix.object().clone().into_dataset()?.is_null() {
        return Ok(None);
    }
    let (axes, picks) = (&axes_of(matrix)?.0[side], &matrix.picks[side]);
    let Some(variables) = axes.iter().map(usable_coordinates).collect::<Option<Vec<_>>>() else { return Ok(None) };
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
            .or_else(|_| spelled::<u64>(column, |value| value.to_string()))
            .or_else(|_| spelled::<f64>(column, |value| value.to_string().to_lowercase())),
    }
}

/// What describes a matrix of a netCDF variable, as far as the matrix reaches.
#[derive(Default)]
pub(crate) struct Extract {
    /// Those of the rows, and those of the columns.
    pub dimensions: [Vec<NetCdfDimension>; 2],
    pub coordinates: Vec<Coordinates>,
}

/// A part of a coordinate variable.
pub(crate) struct Coordinates {
    pub name: String,
    /// The dimension along which it lies, unless it is a scalar.
    pub dimension: Option<NetCdfDimension>,
    pub variable: NetCdfVariable,
    pub positions: Picks,
}

impl Extract {
    /// For an array that has no dimensions of its own. Where several axes make the columns, their names are numbered.
    pub(crate) fn plain(shape: &[u64], [of_rows, of_cols]: &[String; 2]) -> Self {
        let mut dimensions = shape.iter().enumerate().map(|(axis, &length)| {
            let name = match axis {
                0 => of_rows.clone(),
                _ if shape.len() == 2 => of_cols.clone(),
                _ => format!("{of_cols}{axis}"),
            };
            NetCdfDimension { name, length, is_unlimited: false }
        });
        Self { dimensions: [Vec::from_iter(dimensions.next()), dimensions.collect()], coordinates: Vec::new() }
    }

    /// Rows or columns that are no rectangle of their dimensions get one of the `spare` names instead.
    pub(crate) fn of(matrix: &Matrix, spare: &[String; 2]) -> Result<Self> {
        let ((sides, fixed), mut extract) = (axes_of(matrix)?, Self::default());
        let mut seen = Vec::<(&NamedAxis, Picks)>::new();
        for (side, axes) in sides.iter().enumerate() {
            let picks = &*matrix.picks[side];
            let Some(rectangle) = rectangle(axes, picks) else {
                let dimension = NetCdfDimension { name: spare[side].clone(), length: picks.len(), is_unlimited: false };
                for (number, axis) in axes.iter().enumerate() {
                    extract.add(&axis.name, axis, Some(&dimension), positions(axes, number, picks)?);
                }
                extract.dimensions[side].push(dimension);
                continue;
            };
            for (axis, picks) in axes.iter().zip(rectangle) {
                let mut dimension = NetCdfDimension { length: picks.len(), ..axis.dimension() };
                let first = seen.iter().find(|(other, _)| other.name == axis.name);
                // A variable can have a dimension twice, and the matrix other parts of each.
                if first.is_some_and(|(other, taken)| other.cut != axis.cut || !taken.runs().eq(picks.runs())) {
                    dimension.name = format!("{}_{}", axis.name, seen.len());
                }
                extract.add(&dimension.name, axis, Some(&dimension), picks.clone());
                extract.dimensions[side].push(dimension);
                seen.push((axis, picks));
            }
        }
        fixed.iter().for_each(|axis| extract.add(&axis.name, axis, None, Picks::range(0..1)));
        // Only the dimension's own coordinates may have its name.
        let dimensions = extract.dimensions.concat();
        extract.coordinates.retain(|coordinates| {
            dimensions
                .iter()
                .all(|other| other.name != coordinates.name || coordinates.dimension.as_ref() == Some(other))
        });
        Ok(extract)
    }

    fn add(&mut self, name: &str, axis: &NamedAxis, dimension: Option<&NetCdfDimension>, positions: Picks) {
        let is_new = self.coordinates.iter().all(|other| other.name != name);
        if let Some(variable) = usable_coordinates(axis).filter(|_| is_new) {
            self.coordinates.push(Coordinates {
                name: name.into(),
                dimension: dimension.cloned(),
                variable,
                positions,
            });
        }
    }
}

/// The positions along each axis, if the picks are all their combinations.
fn rectangle(axes: &[NamedAxis], picks: &Picks) -> Option<Vec<Picks>> {
    let Some((first, inner)) = axes.split_first() else { return (picks.len() == 1).then(Vec::new) };
    let outer = match inner.iter().map(|axis| axis.cut.count).product::<u64>() {
        0 => Picks::range(0..first.cut.count),
        1 => picks.clone(),
        line => {
            let range = picks.as_range().filter(|range| range.start % line == 0 && range.end % line == 0)?;
            Picks::range(range.start / line..range.end / line)
        }
    };
    Some([outer].into_iter().chain(inner.iter().map(|axis| Picks::range(0..axis.cut.count))).collect())
}

/// The same cells as they are stored, with the fill value as padding, if they are in one of netCDF's own types.
pub(crate) fn as_stored(matrix: &Matrix) -> Result<Option<Matrix>> {
    let dataset = matrix.object().clone().into_dataset()?;
    let kind = match dataset.datatype().type_class() {
        TypeClass::Integer(number) | TypeClass::Float(number) => number.element_type(),
        _ => None,
    };
    let Some(kind) = kind else { return Ok(None) };
    let arrangement = matrix.store.arrangement().cloned().unwrap_or_else(|| Arrangement::of(dataset.shape()));
    let blank = blank(&*dataset, kind)?;
    let store = Arc::new(ArrangedStore::new(DenseStore::new(dataset)?, arrangement, blank)?);
    Ok(Some(Matrix { store, convention: None, ..matrix.clone() }))
}

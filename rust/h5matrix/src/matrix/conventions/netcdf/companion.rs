//! The part of a variable that goes with a matrix, such as its coordinates, their bounds or its grid mapping.

use std::sync::Arc;

use super::extract::{Taken, as_stored};
use super::fingerprints::Fingerprints;
use super::variable::NamedAxis;
use super::{NetCdfDimension, NetCdfVariable};
use crate::error::{Result, ensure};
use crate::format::datatype::TypeClass;
use crate::format::element_count;
use crate::matrix::Matrix;
use crate::object::Object;
use crate::pipeline::Picks;
use crate::storage::memory::{reserve, zeroed};

pub(crate) struct Companion {
    pub name: String,
    pub dimensions: Vec<NetCdfDimension>,
    pub content: Content,
    /// What has its attributes.
    pub source: Option<Object>,
}

/// In row order.
pub(crate) enum Content {
    /// With a row for each index of the first dimension.
    Numbers(Matrix),
    Strings(Vec<String>),
    /// netCDF's `char`, with a string for each.
    Characters(Vec<String>),
}

/// A new dimension, and for each axis that runs along it, the position at each of its indices.
struct Along {
    dimension: NetCdfDimension,
    axes: Vec<(usize, Picks)>,
}

impl Companion {
    /// Names as the coordinates of a dimension.
    pub(crate) fn of_names(dimension: &NetCdfDimension, names: Vec<String>) -> Self {
        let (name, dimensions) = (dimension.name.clone(), vec![dimension.clone()]);
        Self { name, dimensions, content: Content::Strings(names), source: None }
    }

    /// `shared` says for each axis what the matrix takes from it. An axis that the matrix lacks stays whole.
    pub(super) fn of(name: &str, mut variable: NetCdfVariable, shared: &[Option<&Taken>]) -> Result<Self> {
        let extents = Vec::from_iter(variable.axes.iter().map(|axis| axis.cut.extent.max(1)));
        ensure!(element_count(&extents).is_some(), TooLarge, "the shape {extents:?} has too many elements");
        let mut groups = Vec::<Along>::new();
        for (number, (axis, taken)) in variable.axes.iter_mut().zip(shared).enumerate() {
            let (dimension, positions) = match taken {
                Some(taken) => {
                    *axis = taken.axis.clone();
                    (taken.dimension.clone(), taken.positions.clone())
                }
                None => (Some(axis.dimension()), Picks::range(0..axis.cut.count)),
            };
            let Some(dimension) = dimension else { continue };
            match groups.iter_mut().find(|group| group.dimension == dimension) {
                Some(group) => group.axes.push((number, positions)),
                None => groups.push(Along { dimension, axes: vec![(number, positions)] }),
            }
        }
        let (datatype, axes) = (variable.dataset().datatype(), &variable.axes);
        let content = if datatype.number().is_some() {
            let sides = <[_; 2]>::from(groups.split_at(groups.len().min(1)));
            let mut matrix = variable.arranged(sides.map(axes_in))?;
            for (picks, side) in matrix.picks.iter_mut().zip(sides) {
                *picks = Arc::new(combined(side, &axes_in(side), axes)?);
            }
            Content::Numbers(matrix)
        } else {
            let strings = variable.strings_at(&combined(&groups, &Vec::from_iter(0..axes.len()), axes)?)?;
            let is_char = matches!(datatype.type_class(), TypeClass::FixedString(_)) && datatype.size() == 1;
            if is_char { Content::Characters(strings) } else { Content::Strings(strings) }
        };
        let dimensions = groups.into_iter().map(|group| group.dimension).collect();
        Ok(Self { name: name.into(), dimensions, content, source: Some((**variable.dataset()).clone()) })
    }

    pub(crate) fn shape(&self) -> Vec<u64> {
        self.dimensions.iter().map(|dimension| dimension.length).collect()
    }

    /// Whether it is the coordinate variable of its dimension.
    pub(crate) fn is_coordinate(&self) -> bool {
        matches!(&self.dimensions[..], [only] if only.name == self.name)
    }

    pub(crate) fn fingerprints(&self) -> Result<Fingerprints> {
        match &self.content {
            Content::Numbers(matrix) => {
                Fingerprints::of_matrix(&self.shape(), as_stored(matrix)?.as_ref().unwrap_or(matrix))
            }
            Content::Strings(all) | Content::Characters(all) => Fingerprints::of_strings(&self.shape(), all),
        }
    }
}

fn axes_in(groups: &[Along]) -> Vec<usize> {
    groups.iter().flat_map(|group| &group.axes).map(|&(axis, _)| axis).collect()
}

/// For each combination of the indices of these dimensions, its position in the array whose axes are `order`.
fn combined(groups: &[Along], order: &[usize], axes: &[NamedAxis]) -> Result<Picks> {
    let count = |order: &[usize]| order.iter().map(|&axis| axes[axis].cut.count).product::<u64>();
    let is_whole = |group: &Along| match &group.axes[..] {
        [(axis, picks)] => picks.as_range() == Some(0..axes[*axis].cut.count),
        _ => false,
    };
    match groups {
        [Along { axes, .. }] if axes.len() == 1 => return Ok(axes[0].1.clone()),
        _ if groups.iter().all(is_whole) => return Ok(Picks::range(0..count(order))),
        _ => {}
    }
    let mut all = vec![0];
    for group in groups {
        let (mut offsets, mut next) = (zeroed::<u64>(group.dimension.length)?, Vec::new());
        for (axis, picks) in &group.axes {
            let stride = count(order.rsplit(|other| other == axis).next().unwrap_or_default());
            offsets.iter_mut().zip(picks.indices()).for_each(|(offset, index)| *offset += index * stride);
        }
        reserve(&mut next, group.dimension.length.saturating_mul(all.len() as u64))?;
        next.extend(all.iter().flat_map(|start| offsets.iter().map(move |offset| start + offset)));
        all = next;
    }
    Ok(Picks::of_indices(all))
}

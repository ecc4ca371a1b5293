//! What a new file needs to describe a matrix: its dimensions, and the parts of the variables that go with it.

use std::sync::Arc;

use super::companion::Companion;
use super::coordinates::{axes_of, positions, usable_coordinates};
use super::packing::blank;
use super::variable::NamedAxis;
use super::{NetCdfDimension, NetCdfVariable, stored_variable};
use crate::error::{ErrorKind, Result, ensure};
use crate::format::datatype::TypeClass;
use crate::matrix::Matrix;
use crate::matrix::arranged::{ArrangedStore, Arrangement};
use crate::matrix::conventions::lookup::split_path;
use crate::matrix::dense::DenseStore;
use crate::object::{Dataset, File, Object, join};
use crate::pipeline::Picks;

/// What describes a matrix, as far as the matrix reaches.
#[derive(Default)]
pub(crate) struct Extract {
    /// Those of the rows, and those of the columns.
    pub dimensions: [Vec<NetCdfDimension>; 2],
    taken: Vec<Taken>,
}

/// What the matrix takes from one dimension of its variable.
pub(super) struct Taken {
    /// The name for its coordinates.
    name: String,
    pub axis: NamedAxis,
    /// The new dimension, unless only one index is selected.
    pub dimension: Option<NetCdfDimension>,
    /// For each index of the new dimension, the position along the axis.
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
        Self { dimensions: [Vec::from_iter(dimensions.next()), dimensions.collect()], taken: Vec::new() }
    }

    /// Rows or columns that are no rectangle of their dimensions get one of the `spare` names instead.
    pub(crate) fn of(matrix: &Matrix, spare: &[String; 2]) -> Result<Self> {
        let ((sides, fixed), mut extract) = (axes_of(matrix.object(), matrix.store.arrangement())?, Self::default());
        for (side, axes) in matrix.in_store_order(sides).into_iter().enumerate() {
            let picks = &*matrix.picks[side];
            let Some(rectangle) = rectangle(&axes, picks) else {
                let dimension = NetCdfDimension { name: spare[side].clone(), length: picks.len(), is_unlimited: false };
                for (number, axis) in axes.iter().enumerate() {
                    extract.take(&axis.name, axis, Some(&dimension), positions(&axes, number, picks)?);
                }
                extract.dimensions[side].push(dimension);
                continue;
            };
            for (axis, picks) in axes.iter().zip(rectangle) {
                let mut dimension = NetCdfDimension { length: picks.len(), ..axis.dimension() };
                let first = extract.taken.iter().find(|other| other.is_coordinate() && other.name == axis.name);
                // A variable can have a dimension twice, and the matrix other parts of each.
                if first.is_some_and(|other| other.axis.cut != axis.cut || !other.positions.runs().eq(picks.runs())) {
                    dimension.name = format!("{}_{}", axis.name, extract.taken.len());
                }
                extract.take(&dimension.name, axis, Some(&dimension), picks);
                extract.dimensions[side].push(dimension);
            }
        }
        fixed.iter().for_each(|axis| extract.take(&axis.name, axis, None, Picks::range(0..1)));
        Ok(extract)
    }

    fn take(&mut self, name: &str, axis: &NamedAxis, dimension: Option<&NetCdfDimension>, positions: Picks) {
        self.taken.push(Taken { name: name.into(), axis: axis.clone(), dimension: dimension.cloned(), positions });
    }

    fn has_dimension(&self, name: &str) -> bool {
        self.dimensions.iter().flatten().any(|dimension| dimension.name == name)
    }

    /// The coordinates of the variable's dimensions.
    pub(crate) fn coordinates(&self) -> Result<Vec<Companion>> {
        let mut all = Vec::<Companion>::new();
        // Only a dimension's own coordinates may have its name.
        for taken in self.taken.iter().filter(|taken| taken.is_coordinate() || !self.has_dimension(&taken.name)) {
            let is_new = all.iter().all(|other| other.name != taken.name);
            if let Some(variable) = usable_coordinates(&taken.axis)?.filter(|_| is_new) {
                all.push(Companion::of(&taken.name, variable, &[Some(taken)])?);
            }
        }
        Ok(all)
    }

    /// The variable that an attribute of `user` names, if it exists. It is cut as the matrix is, along the dimensions
    /// that they share.
    pub(crate) fn linked(&self, user: &Object, reference: &str) -> Result<Option<Companion>> {
        let Some(dataset) = find(user.file(), split_path(user.path()).0, reference)? else { return Ok(None) };
        let variable = NetCdfVariable::new(dataset)?;
        let scale = |axis: &NamedAxis| axis.scale.as_ref().map(|scale| scale.address());
        let mut shared = Vec::new();
        for (number, axis) in variable.axes.iter().enumerate() {
            let mut alike = self.taken.iter().filter(|taken| scale(&taken.axis) == scale(axis));
            let taken = alike.next();
            let fits = taken.map_or(!self.has_dimension(&axis.name), |taken| {
                taken.axis.cut.extent == axis.cut.extent && alike.all(|other| other.dimension == taken.dimension)
            });
            let is_repeated = variable.axes[..number].iter().any(|other| other.name == axis.name);
            ensure!(
                fits && !is_repeated && axis.scale.is_some(),
                InvalidArgument,
                "it is not clear which part of its dimension {:?} goes with the matrix",
                axis.name
            );
            shared.push(taken);
        }
        Companion::of(split_path(reference).1, variable, &shared).map(Some)
    }
}

impl Taken {
    fn is_coordinate(&self) -> bool {
        self.dimension.as_ref().is_some_and(|dimension| dimension.name == self.name)
    }
}

/// The CF conventions look for a name in the user's group, and then in those above.
pub(super) fn find(file: &File, group: &str, mut reference: &str) -> Result<Option<Dataset>> {
    let mut group = if reference.starts_with('/') { "" } else { group };
    while let Some(rest) = reference.strip_prefix("../") {
        (group, reference) = (split_path(group).0, rest);
    }
    loop {
        match file.dataset(&join(group, reference)).and_then(|dataset| stored_variable(&dataset)) {
            Ok(dataset) => return Ok(Some(dataset)),
            Err(error)
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::WrongKind | ErrorKind::WrongType) =>
            {
                return Err(error);
            }
            Err(_) if group.is_empty() => return Ok(None),
            Err(_) => group = split_path(group).0,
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

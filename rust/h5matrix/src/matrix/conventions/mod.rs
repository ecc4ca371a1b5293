//! How each ecosystem keeps its matrices, and their names, in a file.
//!
//! Each submodule recognises one layout, and builds a [`Store`](super::store::Store) for it. This file tries them in
//! turn, and passes questions about names and annotations to the one that matched.

pub(crate) mod anndata;
mod annotation;
mod attributes;
mod biom;
pub(crate) mod compound;
mod lookup;
pub(crate) mod matlab;
pub(crate) mod names;
pub(crate) mod netcdf;
mod pandas;
mod pickle;
pub(crate) mod r;
mod tables;
mod ten_x;

use std::fmt;

pub use annotation::Annotation;
pub(crate) use attributes::Attributes;
use lookup::as_group;
pub(super) use lookup::check_length;
pub(super) use tables::table;

use super::Matrix;
use super::arranged::Arrangement;
use super::dense::DenseStore;
use super::store::Store;
use super::table::StoredColumn;
use crate::error::{ErrorKind, Result};
use crate::object::{Dataset, File, Group, Object, ObjectKind};
use crate::pipeline::Picks;

/// Gives the matrix of a dataset that follows its convention.
type Recogniser = fn(&Dataset) -> Result<Option<Matrix>>;

/// Whose rules make a [`Matrix`] of what is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convention {
    /// A dataset of numbers, as it is stored.
    Plain,
    /// A dataset of records, with a column for each number in them.
    Compound,
    /// A matrix, dataframe or column of AnnData.
    AnnData,
    /// The counts of 10x Genomics, features by barcodes.
    TenX,
    /// A BIOM table, observations by samples.
    Biom,
    /// A dense or sparse array of MATLAB 7.3.
    Matlab,
    /// A netCDF-4 variable, masked and scaled.
    NetCdf,
    /// Integers from R, whose NA is NaN.
    R,
    /// The numeric columns of a pandas frame or series.
    Pandas,
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain",
            Self::Compound => "compound",
            Self::AnnData => "AnnData",
            Self::TenX => "10x",
            Self::Biom => "BIOM",
            Self::Matlab => "MATLAB",
            Self::NetCdf => "netCDF",
            Self::R => "R",
            Self::Pandas => "pandas",
        })
    }
}

impl Convention {
    fn matrix(self, store: impl Store + 'static) -> Matrix {
        Matrix { convention: Some(self), ..Matrix::new(store) }
    }
}

/// The matrix at a path, which its ecosystem may spell differently from the file.
pub(super) fn open(file: &File, path: &str) -> Result<Matrix> {
    match file.object(path) {
        Ok(object) => {
            if let Some(group) = as_group(&object)
                && let Some(matrix) =
                    of_group(&group)?.map_or_else(|| anndata::without_x(&object), |own| Ok(Some(own)))?
            {
                return Ok(matrix);
            }
            of_dataset(object.into_dataset()?)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => anndata::in_records(file, path).unwrap_or(Err(error)),
        Err(error) => Err(error),
    }
}

/// The matrix that an object is, or `None` for a committed type or an ordinary group.
fn recognise(object: &Object) -> Result<Option<Matrix>> {
    match object.kind() {
        ObjectKind::Dataset => of_dataset(object.clone().into_dataset()?).map(Some),
        ObjectKind::Group => of_group(&object.clone().into_group()?),
        ObjectKind::Datatype => Ok(None),
    }
}

fn of_dataset(dataset: Dataset) -> Result<Matrix> {
    let conventions: &[Recogniser] = match lookup::has_attributes(&dataset) || dataset.datatype().number().is_none() {
        true => &[matlab::dense, netcdf::variable, anndata::dataset, r::integers, compound::records],
        false => &[netcdf::variable],
    };
    for convention in conventions {
        if let Some(matrix) = convention(&dataset).map_err(|error| dataset.blame(error))? {
            return Ok(matrix);
        }
    }
    Ok(Convention::Plain.matrix(DenseStore::new(dataset)?))
}

fn of_group(group: &Group) -> Result<Option<Matrix>> {
    let conventions = [matlab::group, anndata::group, pandas::frame, biom::table, ten_x::counts];
    conventions
        .iter()
        .find_map(|convention| convention(group).transpose())
        .transpose()
        .map_err(|error| group.blame(error))
}

/// The matrices that one object adds to the list of a file's matrices.
pub(super) struct Listed<T = Matrix> {
    pub matrices: Vec<(String, Result<T>)>,
    pub hides_members: bool,
}

pub(super) fn list(object: &Object) -> Listed {
    let tests = [matlab::is_internal, anndata::is_annotation, biom::is_metadata, compound::is_index];
    if tests.iter().any(|is_left_out| is_left_out(object)) {
        return Listed { matrices: Vec::new(), hides_members: true };
    }
    if let Some(matrices) = anndata::list_records(object) {
        return Listed { matrices, hides_members: true };
    }
    match recognise(object).transpose() {
        None => Listed { matrices: Vec::new(), hides_members: false },
        // The object itself is not a matrix, so it is left out. If a part of it has the wrong type, that is reported.
        Some(Err(error)) if error.kind() == ErrorKind::WrongType && error.object() == Some(object.path()) => {
            Listed { matrices: Vec::new(), hides_members: !matlab::is_struct(object) }
        }
        Some(matrix) => Listed {
            // A netCDF placeholder opens the variable of the same name, which is listed under its own path.
            matrices: Vec::from_iter((!netcdf::is_placeholder(object)).then(|| (netcdf::path(object), matrix))),
            hides_members: true,
        },
    }
}

/// The path of the matrix that an ecosystem means by the file itself.
pub(super) fn main_path(file: &File) -> Result<Option<String>> {
    let root = file.root();
    let conventions = [anndata::main_path, biom::main_path, ten_x::main_path];
    conventions.iter().find_map(|convention| convention(&root).transpose()).transpose()
}

/// AnnData's dense matrices are ordinary datasets, and can be recognised only by their path.
pub(super) fn refine(convention: Convention, object: &Object) -> Convention {
    let is_ordinary = matches!(convention, Convention::Plain | Convention::Compound | Convention::R);
    if is_ordinary && anndata::holds(object) { Convention::AnnData } else { convention }
}

/// One axis of a store.
pub(super) struct Side<'a> {
    pub convention: Convention,
    pub object: &'a Object,
    pub axis: usize,
    pub extent: u64,
    /// Which part of the dataset the store is, and which of its axes make the rows, unless it is all as it is stored.
    pub arrangement: Option<&'a Arrangement>,
}

impl Side<'_> {
    pub(super) fn names(&self, picks: &Picks) -> Result<Option<Vec<String>>> {
        let series = match self.convention {
            Convention::Pandas => return pandas::names(self, picks),
            Convention::NetCdf => return netcdf::names(self, picks),
            Convention::Compound if self.axis == 1 => return compound::names(self.object, picks),
            Convention::AnnData if self.axis == 1 && anndata::is_frame(self.object)? => {
                return anndata::column_names(self.object, picks).map(Some);
            }
            Convention::TenX => ten_x::names(self)?,
            Convention::Biom => biom::names(self)?,
            _ => match anndata::frame_of(self)? {
                Some(frame) => Some(frame.index()?.1),
                None => names::vector(self)?.map(annotation::plain).transpose()?,
            },
        };
        series.map(|series| annotation::read_names(series, self.extent, picks)).transpose()
    }

    /// The vector that holds the names, if they belong to this matrix alone and not to an AnnData around it.
    pub(super) fn own_names(&self) -> Result<Option<Dataset>> {
        if anndata::frame_of(self)?.is_some() { Ok(None) } else { names::vector(self) }
    }

    /// The name of the index that [`Side::own_names`] are.
    pub(super) fn own_label(&self) -> Result<Option<String>> {
        self.own_names()?.map_or(Ok(None), |vector| names::label(&vector))
    }

    pub(super) fn annotation_names(&self) -> Result<Vec<String>> {
        match self.convention {
            Convention::TenX => Ok(ten_x::annotations(self)?.into_iter().map(|(name, _)| name).collect()),
            _ => anndata::frame_of(self)?.map_or(Ok(Vec::new()), |frame| frame.names()),
        }
    }

    /// `name` is one of [`Side::annotation_names`].
    pub(super) fn annotation(&self, name: &str, picks: &Picks) -> Result<Option<Annotation>> {
        self.column(name)?.map(|column| Annotation::read(column, self.extent, picks)).transpose()
    }

    fn column(&self, name: &str) -> Result<Option<StoredColumn>> {
        match self.convention {
            Convention::TenX => {
                let found = ten_x::annotations(self)?.into_iter().find(|found| found.0 == name);
                found.map(|found| annotation::plain(found.1)).transpose()
            }
            _ => anndata::frame_of(self)?.map(|frame| frame.column(name)).transpose(),
        }
    }
}

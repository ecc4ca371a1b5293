//! How each ecosystem keeps its matrices, and their names, in a file.
//!
//! Each ecosystem's submodule states its [`Rules`], which recognise its layout and build a [`Store`] for it. This file
//! tries them in turn, and passes questions about names and annotations to the ones that matched.

pub(crate) mod anndata;
mod annotation;
mod attributes;
mod biom;
mod column_major;
pub(crate) mod compound;
mod cooler;
mod h5io;
mod keras;
mod lookup;
pub(crate) mod loom;
pub(crate) mod matlab;
mod named;
pub(crate) mod names;
pub(crate) mod netcdf;
mod nexus;
pub(crate) mod octave;
mod pandas;
mod pickle;
pub(crate) mod r;
mod rules;
pub(crate) mod seurat;
mod sparse_groups;
pub(crate) mod suspicion;
mod tables;
mod ten_x;

pub use annotation::Annotation;
pub(crate) use attributes::Attributes;
use lookup::as_group;
pub(super) use lookup::check_length;
use rules::{Rules, Unmarked, first};
pub(super) use tables::table;

use super::Matrix;
use super::arranged::Arrangement;
use super::store::Store;
use super::table::StoredColumn;
use crate::error::{ErrorKind, Result, unless_damaged};
pub use crate::object::Convention;
use crate::object::{Dataset, File, Group, Object, ObjectKind};
use crate::pipeline::Picks;

impl Convention {
    fn matrix(self, store: impl Store + 'static) -> Matrix {
        Matrix { convention: Some(self), ..Matrix::new(store) }
    }
}

/// The object at a path, in the file's spelling or in its ecosystem's.
pub(super) fn locate(file: &File, path: &str) -> Result<Object> {
    file.object(path).or_else(|error| match error.kind() {
        ErrorKind::NotFound => first(|rules| (rules.locate)(file, path))?.ok_or(error),
        _ => Err(error),
    })
}

/// The matrix at a path, which its ecosystem may spell differently from the file.
pub(super) fn open(file: &File, path: &str) -> Result<Matrix> {
    match locate(file, path) {
        Ok(object) => {
            if let Some(group) = as_group(&object) {
                if let Some(matrix) = of_group(&group)? {
                    return Ok(matrix);
                }
                if let Some(matrix) = first(|rules| (rules.stands_for)(&group))? {
                    return Ok(matrix);
                }
            }
            of_dataset(object.into_dataset()?)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => first(|rules| (rules.part)(file, path))?.ok_or(error),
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
    let is_bare = !lookup::has_attributes(&dataset) && dataset.datatype().number().is_some();
    let found = first(|rules| if is_bare && !rules.takes_bare_numbers { Ok(None) } else { (rules.dataset)(&dataset) });
    match found.map_err(|error| dataset.blame(error))? {
        Some(matrix) => Ok(matrix),
        None => named::unmarked(dataset),
    }
}

fn of_group(group: &Group) -> Result<Option<Matrix>> {
    first(|rules| (rules.group)(group)).map_err(|error| group.blame(error))
}

/// The matrices that one object adds to the list of a file's matrices.
pub(super) struct Listed<T = Matrix> {
    pub matrices: Vec<(String, Result<T>)>,
    pub hides_members: bool,
}

impl Listed {
    /// Leaves out an object with all that is below it.
    fn hidden() -> Self {
        Self { matrices: Vec::new(), hides_members: true }
    }

    /// Leaves out an object, but not its members.
    pub fn passed_over() -> Self {
        Self { matrices: Vec::new(), hides_members: false }
    }

    /// One matrix, whose members are its parts.
    pub fn one(path: impl Into<String>, matrix: Result<Matrix>) -> Self {
        Self { matrices: vec![(path.into(), matrix)], hides_members: true }
    }

    /// The matrix that an object is, if any, under this path.
    fn recognised(object: &Object, path: &str) -> Result<Self> {
        Ok(match recognise(object).transpose() {
            None => Self::passed_over(),
            // The object itself is not a matrix, so it is left out. If a part of it has the wrong type, that is reported.
            Some(Err(error)) if error.kind() == ErrorKind::WrongType && error.object() == Some(object.path()) => {
                Self::hidden()
            }
            Some(Err(error)) if object.file().is_fault_of_source(&error) => return Err(error),
            Some(Err(_)) if unless_damaged(sparse_groups::is_ambiguous(object))? => Self::passed_over(),
            Some(matrix) => {
                Self { hides_members: !unless_damaged(sparse_groups::holds_more(object))?, ..Self::one(path, matrix) }
            }
        })
    }
}

pub(super) fn list(object: &Object) -> Listed {
    first(|rules| unless_damaged((rules.list)(object)))
        .and_then(|listed| listed.map_or_else(|| Listed::recognised(object, object.path()), Ok))
        .unwrap_or_else(|error| Listed::one(object.path(), Err(object.blame(error))))
}

/// The path of the matrix that an ecosystem means by the file itself.
pub(super) fn main_path(file: &File) -> Result<Option<String>> {
    let root = file.root();
    first(|rules| (rules.main_path)(&root))
}

/// The path of the matrix that an ecosystem prefers to the file's others, or to the only one that it holds itself.
pub(super) fn default_path(file: &File, only: Option<&str>) -> Result<Option<String>> {
    let root = file.root();
    first(|rules| (rules.default_path)(&root, only))
}

/// The convention of an object that was opened under this one, which for an ordinary dataset follows from its path.
pub(super) fn refine(convention: Convention, object: &Object) -> Result<Convention> {
    let found = unless_damaged(Rules::of(convention, object).map(|rules| Some(rules.convention)))?;
    Ok(found.filter(|&found| found != Convention::Plain).unwrap_or(convention))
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
    fn rules(&self) -> Result<&'static Rules> {
        Rules::of(self.convention, self.object)
    }

    pub(super) fn names(&self, picks: &Picks) -> Result<Option<Vec<String>>> {
        (self.rules()?.names)(self, picks)
    }

    /// Reads the names from a column that has one for each position of the axis.
    fn names_in(&self, column: Option<StoredColumn>, picks: &Picks) -> Result<Option<Vec<String>>> {
        column.map(|column| annotation::read_names(column, self.extent, picks)).transpose()
    }

    /// The vector that holds the names, if they belong to this matrix alone and not to an AnnData around it.
    pub(super) fn own_names(&self) -> Result<Option<Dataset>> {
        if anndata::frame_of(self)?.is_some() { Ok(None) } else { names::vector(self) }
    }

    /// The name of the index that [`Side::own_names`] are.
    pub(super) fn own_label(&self) -> Result<Option<String>> {
        self.own_names()?.map_or(Ok(None), |vector| names::label(self, &vector))
    }

    pub(super) fn annotation_names(&self) -> Result<Vec<String>> {
        (self.rules()?.annotation_names)(self)
    }

    /// `name` is one of [`Side::annotation_names`].
    pub(super) fn annotation(&self, name: &str, picks: &Picks) -> Result<Option<Annotation>> {
        self.column(name)?.map(|column| Annotation::read(column, self.extent, picks)).transpose()
    }

    fn column(&self, name: &str) -> Result<Option<StoredColumn>> {
        (self.rules()?.annotation)(self, name)
    }
}

//! The questions that every convention answers, and the list of the conventions.

use super::{
    Convention, Listed, Side, anndata, biom, compound, cooler, keras, loom, matlab, names, netcdf, nexus, octave,
    pandas, r, seurat, sparse_groups, ten_x,
};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::table::StoredColumn;
use crate::object::{Dataset, File, Group, Object};
use crate::pipeline::Picks;

/// In the order in which they are asked. The first that has an answer decides.
pub(super) static ALL: &[Rules] = &[
    matlab::RULES,
    octave::RULES,
    nexus::RULES,
    seurat::RULES,
    netcdf::RULES,
    anndata::RULES,
    r::RULES,
    keras::RULES,
    compound::RULES,
    pandas::RULES,
    biom::RULES,
    loom::RULES,
    cooler::RULES,
    ten_x::RULES,
    sparse_groups::RULES,
];

/// The names at some positions of an axis, if it has names.
type Names = fn(&Side<'_>, &Picks) -> Result<Option<Vec<String>>>;

/// What becomes of a dataset without marks if the caller names a convention.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unmarked {
    /// The convention is known by its marks alone.
    Refused,
    /// [`Rules::dataset`] takes the name for a mark.
    Recognised,
    /// It is read with its axes reversed.
    Reversed,
}

/// One convention. It states only where it differs from [`Rules::PLAIN`].
pub(super) struct Rules {
    pub convention: Convention,
    /// The matrix of a dataset that follows the convention. It is an error if it does, but is no matrix.
    pub dataset: fn(&Dataset) -> Result<Option<Matrix>>,
    /// Whether `dataset` is also asked about numbers that have no attributes, which most conventions can pass over.
    pub takes_bare_numbers: bool,
    /// As `dataset`, for a group.
    pub group: fn(&Group) -> Result<Option<Matrix>>,
    /// The matrix that a group stands for when its own path is opened, although it is not listed as one.
    pub stands_for: fn(&Group) -> Result<Option<Matrix>>,
    /// Whether an ordinary dataset belongs to the convention because of where it lies. Opening does not ask this.
    pub holds: fn(&Object) -> Result<bool>,
    /// The object at a path that the file lacks, if the ecosystem spells its path so.
    pub locate: fn(&File, &str) -> Result<Option<Object>>,
    /// The matrix at a path that leads to no object, but to a part of one.
    pub part: fn(&File, &str) -> Result<Option<Matrix>>,
    /// What an object adds to the list of a file's matrices, unless that is simply the matrix that it is. Damage counts
    /// as no answer, and any other error is listed.
    pub list: fn(&Object) -> Result<Option<Listed>>,
    /// The path of the matrix that is meant by the file itself, given its root.
    pub main_path: fn(&Group) -> Result<Option<String>>,
    /// As `main_path`, but asked after a listing, with the path of the file's only matrix if it has just one.
    pub default_path: fn(&Group, Option<&str>) -> Result<Option<String>>,
    pub names: Names,
    pub annotation_names: fn(&Side<'_>) -> Result<Vec<String>>,
    /// One of the annotations that `annotation_names` lists.
    pub annotation: fn(&Side<'_>, &str) -> Result<Option<StoredColumn>>,
    pub unmarked: Unmarked,
    /// Whether its matrices and tables have R's NA if the caller names R, and yet keep this convention.
    pub heeds_r: bool,
    /// Looks for signs of the convention in what has no marks of it.
    pub suspect: super::suspicion::Search,
}

impl Rules {
    pub const PLAIN: Self = Self {
        convention: Convention::Plain,
        dataset: |_| Ok(None),
        takes_bare_numbers: false,
        group: |_| Ok(None),
        stands_for: |_| Ok(None),
        holds: |_| Ok(false),
        locate: |_, _| Ok(None),
        part: |_, _| Ok(None),
        list: |_| Ok(None),
        main_path: |_| Ok(None),
        default_path: |_, _| Ok(None),
        names: names::read,
        annotation_names: |_| Ok(Vec::new()),
        annotation: |_, _| Ok(None),
        unmarked: Unmarked::Refused,
        heeds_r: false,
        suspect: |_, _| Ok(None),
    };

    /// The rules for an object that was opened under this convention. An ordinary one may lie in another's place for it.
    pub fn of(convention: Convention, object: &Object) -> Result<&'static Self> {
        if matches!(convention, Convention::Plain | Convention::Compound | Convention::R)
            && let Some(holder) = first(|rules| Ok((rules.holds)(object)?.then_some(rules)))?
        {
            return Ok(holder);
        }
        Ok(Self::named(convention))
    }

    pub fn named(convention: Convention) -> &'static Self {
        ALL.iter().find(|rules| rules.convention == convention).unwrap_or(&Self::PLAIN)
    }
}

/// The first answer that any convention has.
pub(super) fn first<T>(mut question: impl FnMut(&'static Rules) -> Result<Option<T>>) -> Result<Option<T>> {
    ALL.iter().find_map(|rules| question(rules).transpose()).transpose()
}

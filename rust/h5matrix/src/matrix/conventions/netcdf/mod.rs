//! netCDF-4 variables, with the values that netCDF4-python gives them.

mod companion;
mod coordinates;
mod dimensions;
mod extract;
mod fingerprints;
pub(crate) mod layout;
mod main_variable;
mod packing;
mod suspicion;
mod variable;

use std::collections::HashMap;
use std::sync::OnceLock;

pub(crate) use self::companion::{Companion, Content};
pub(crate) use self::dimensions::is_scale;
pub(crate) use self::extract::{Extract, as_stored};
pub(crate) use self::fingerprints::Fingerprints;
use self::layout::{AXIS_IDS, CLASSIC_MARK, DIMENSION_ID, PROPERTIES};
pub(crate) use self::layout::{DISPLACED, PLACEHOLDER};
pub(crate) use self::packing::{ATTRIBUTES as PACKING_ATTRIBUTES, encoding, fill_value};
pub use self::variable::{NetCdfDimension, NetCdfVariable};
use super::lookup::{has_attributes, has_member, member, split_path};
use super::names::{has_only_companions, usual_paths};
use super::{Attributes, Convention, Listed, Rules, Unmarked};
use crate::error::{Result, bail, get_or_try_init, unless_damaged};
use crate::format::Description;
use crate::matrix::arranged::{ArrangedStore, Arrangement};
use crate::matrix::dense::DenseStore;
use crate::matrix::{Matrix, Scalar};
use crate::object::{Dataset, File, Object, ObjectKind, join};

pub(super) const RULES: Rules = Rules {
    convention: Convention::NetCdf,
    dataset: variable,
    takes_bare_numbers: true,
    list,
    default_path: |root, only| if only.is_some() { Ok(None) } else { main_variable::path(root) },
    names: coordinates::names,
    suspect: suspicion::signs,
    unmarked: Unmarked::Recognised,
    ..Rules::PLAIN
};

const ROOT_MARKS: [&str; 2] = [PROPERTIES, CLASSIC_MARK];

/// What is found out about a file once.
#[derive(Default)]
struct Facts {
    says_so: OnceLock<bool>,
    has_dimensions: OnceLock<bool>,
    /// By address: the shapes of the variables that are shorter than an unlimited dimension.
    padded_shapes: OnceLock<HashMap<u64, Vec<u64>>>,
    /// By their numbers: the addresses of the dimensions.
    numbered: OnceLock<HashMap<i128, u64>>,
}

fn datasets(file: &File) -> impl Iterator<Item = Result<Object>> {
    file.readable_objects().filter(|found| !found.as_ref().is_ok_and(|object| object.kind() != ObjectKind::Dataset))
}

pub(crate) fn is_placeholder(dataset: &dyn Attributes) -> bool {
    try_is_placeholder(dataset).unwrap_or(false)
}

pub(crate) fn try_is_placeholder(dataset: &dyn Attributes) -> Result<bool> {
    Ok(unless_damaged(dataset.text("NAME"))?.is_some_and(|name| name.starts_with(PLACEHOLDER)))
}

pub(crate) fn is_dimension(dataset: &dyn Attributes) -> bool {
    try_is_dimension(dataset).unwrap_or(false)
}

pub(super) fn try_is_dimension(dataset: &dyn Attributes) -> Result<bool> {
    Ok(unless_damaged(dataset.has(DIMENSION_ID))? || try_is_placeholder(dataset)?)
}

/// Whether the root says that the file is netCDF's.
pub(crate) fn says_so(root: &dyn Attributes) -> bool {
    root.has_any(&ROOT_MARKS).unwrap_or(false)
}

/// Whether a dataset is a variable in a file that does not say so. Older files show only on their dimensions what they
/// are. Searching for those takes a walk through the file, which is spared where the dataset has no dimensions, or is
/// a scalar that would read the same either way.
///
/// Dimension scales and the attributes of the CF conventions are enough without any mark, as in NASA's products. They are
/// not if the dataset `has_names` at their [`usual_paths`], since those are no dimensions.
pub(crate) fn is_older_variable(
    dataset: &dyn Attributes,
    description: &Description,
    has_names: impl FnOnce() -> Result<bool>,
    has_dimensions: impl FnOnce() -> Result<bool>,
) -> Result<bool> {
    let may_be_one = match description.space.shape[..] {
        [] => description.fill.is_some() || dataset.has_any(&packing::ATTRIBUTES)?,
        _ if dataset.has("DIMENSION_LIST")? && dataset.has("scale_factor")? => return Ok(true),
        _ if dataset.has("DIMENSION_LIST")? || is_scale(dataset)? => {
            if dataset.has_any(&packing::ATTRIBUTES)? && !has_names()? {
                return Ok(true);
            }
            true
        }
        _ => dataset.has_any(&[DIMENSION_ID, AXIS_IDS])?,
    };
    Ok(may_be_one && has_dimensions()?)
}

fn is_variable(dataset: &Dataset) -> Result<bool> {
    let (file, facts) = (dataset.file(), dataset.file().memo::<Facts>());
    if file.assumptions().convention == Some(Convention::NetCdf)
        || *get_or_try_init(&facts.says_so, || unless_damaged(file.root().has_any(&ROOT_MARKS)))?
    {
        return Ok(true);
    }
    let search = || {
        let mut answers = datasets(file).map(|other| try_is_dimension(&other?));
        answers.find(|answer| !matches!(answer, Ok(false))).unwrap_or(Ok(false))
    };
    let has_dimensions = || {
        // Names of rows and columns alone are no sign of netCDF, so they cost no walk.
        let has_signs = dataset.has_any(&packing::ATTRIBUTES)? || dataset.has_any(&[DIMENSION_ID, AXIS_IDS])?;
        Ok((has_signs || !has_only_companions(dataset)?) && *get_or_try_init(&facts.has_dimensions, search)?)
    };
    let has_names = || {
        let group = file.group(split_path(dataset.path()).0)?;
        let paths = usual_paths(dataset.path());
        paths.iter().try_fold(false, |any, path| Ok(any || has_member(&group, split_path(path).1)?))
    };
    Ok((dataset.shape().is_empty() || has_attributes(dataset))
        && is_older_variable(&**dataset, &dataset.stored, || unless_damaged(has_names()), has_dimensions)?)
}

fn variable(dataset: &Dataset) -> Result<Option<Matrix>> {
    if dataset.datatype().number().is_none() || !is_variable(dataset)? {
        return Ok(None);
    }
    if try_is_placeholder(&**dataset)? {
        return super::of_dataset(stored_variable(dataset)?).map(Some);
    }
    matrix_of(dataset.clone(), Arrangement::of(&padded_shape(dataset)?)).map(Some)
}

/// The dataset of the variable that has this one's name, which is another if this is only a dimension.
pub(crate) fn stored_variable(dataset: &Dataset) -> Result<Dataset> {
    if !try_is_placeholder(&**dataset)? {
        return Ok(dataset.clone());
    }
    let (parent, name) = split_path(dataset.path());
    match member(&dataset.file().group(parent)?, &[DISPLACED, name].concat())? {
        Some(displaced) if !try_is_placeholder(&displaced)? => displaced.into_dataset(),
        _ => bail!(WrongType, "this is a netCDF dimension without a variable, so it has no values"),
    }
}

/// The lengths of a variable's dimensions.
fn padded_shape(dataset: &Dataset) -> Result<Vec<u64>> {
    let (file, is_unlimited) = (dataset.file(), dataset.max_shape().contains(&None));
    let shapes = || get_or_try_init(&file.memo::<Facts>().padded_shapes, || dimensions::padded_shapes(file));
    Ok(is_unlimited
        .then(shapes)
        .transpose()?
        .and_then(|shapes| shapes.get(&dataset.address()).cloned())
        // The file may have grown since the shapes were found.
        .filter(|shape| shape.len() == dataset.shape().len() && shape.iter().zip(dataset.shape()).all(|(a, b)| a >= b))
        .unwrap_or_else(|| dataset.shape().to_vec()))
}

fn matrix_of(dataset: Dataset, arrangement: Arrangement) -> Result<Matrix> {
    let is_as_stored = arrangement == Arrangement::of(dataset.shape());
    let decoding = packing::decoding(&*dataset, dataset.datatype(), dataset.number()?)?;
    let store = DenseStore { decoding, ..DenseStore::new(dataset)? };
    Ok(match is_as_stored {
        true => Convention::NetCdf.matrix(store),
        false => Convention::NetCdf.matrix(ArrangedStore::new(store, arrangement, Scalar::Float(f64::NAN))?),
    })
}

/// A placeholder opens the variable that it has displaced, so that is listed once, under the placeholder's path.
fn list(object: &Object) -> Result<Option<Listed>> {
    if object.kind() == ObjectKind::Dataset && try_is_placeholder(object)? {
        return Ok(Some(Listed::hidden()));
    }
    let (parent, name) = split_path(object.path());
    let Some(shown) = name.strip_prefix(DISPLACED).map(|name| join(parent, name)) else { return Ok(None) };
    try_is_placeholder(&object.file().object(&shown)?)?.then(|| Listed::recognised(object, &shown)).transpose()
}

//! R's integers and logicals, as rhdf5 writes them.

mod suspicion;

use super::{Attributes, Convention, Rules};
use crate::element::ElementType;
use crate::error::Result;
use crate::format::datatype::Datatype;
use crate::matrix::decoding::{Decoding, Scalar};
use crate::matrix::dense::DenseStore;
use crate::matrix::{Matrix, ValueEncoding};
use crate::object::Dataset;

pub(super) const RULES: Rules =
    Rules { convention: Convention::R, dataset: integers, suspect: suspicion::signs, ..Rules::PLAIN };

/// The value that stands for NA in a dataset, if one does.
pub(super) fn not_available(dataset: &Dataset) -> Result<Option<i64>> {
    not_available_in(&**dataset, dataset.datatype())
}

fn not_available_in(dataset: &dyn Attributes, datatype: &Datatype) -> Result<Option<i64>> {
    let smallest = match datatype.number().and_then(|number| number.element_type()) {
        Some(ElementType::Int8) if dataset.text("storage.mode")?.as_deref() == Some("logical") => i8::MIN.into(),
        Some(ElementType::Int32) => i32::MIN.into(),
        Some(ElementType::Int64) => i64::MIN,
        _ => return Ok(None),
    };
    Ok(dataset.has("rhdf5-NA.OK")?.then_some(smallest))
}

/// Stores NaN as NA, if the dataset is from R.
pub(crate) fn encoding(dataset: &dyn Attributes, datatype: &Datatype) -> Result<Option<ValueEncoding>> {
    let blank = not_available_in(dataset, datatype)?.map(|smallest| Scalar::Integer(smallest.into()));
    Ok(blank.and_then(|_| ValueEncoding::new(Decoding::plain(datatype.number()?), blank)))
}

/// A dataset's numbers, with NaN for NA if it is from R.
pub(super) fn store(dataset: &Dataset) -> Result<DenseStore> {
    let mut store = DenseStore::new(dataset.clone())?;
    store.decoding.missing.extend(not_available(dataset)?.map(|smallest| Scalar::Integer(smallest.into())));
    Ok(store)
}

fn integers(dataset: &Dataset) -> Result<Option<Matrix>> {
    not_available(dataset)?.map(|_| Ok(Convention::R.matrix(store(dataset)?))).transpose()
}

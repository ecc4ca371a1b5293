//! R's integers and logicals, as rhdf5 writes them.

use super::Convention;
use super::lookup::{has, text};
use crate::element::ElementType;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::decoding::Scalar;
use crate::matrix::dense::DenseStore;
use crate::object::Dataset;

/// The value that stands for NA in a dataset, if one does.
pub(super) fn not_available(dataset: &Dataset) -> Result<Option<i64>> {
    let smallest = match dataset.datatype().number().and_then(|number| number.element_type()) {
        Some(ElementType::Int8) if text(dataset, "storage.mode")?.as_deref() == Some("logical") => i8::MIN.into(),
        Some(ElementType::Int32) => i32::MIN.into(),
        Some(ElementType::Int64) => i64::MIN,
        _ => return Ok(None),
    };
    Ok(has(dataset, "rhdf5-NA.OK")?.then_some(smallest))
}

/// A dataset's numbers, with NaN for NA if it is from R.
pub(super) fn store(dataset: &Dataset) -> Result<DenseStore> {
    let mut store = DenseStore::new(dataset.clone())?;
    store.decoding.missing.extend(not_available(dataset)?.map(|smallest| Scalar::Integer(smallest.into())));
    Ok(store)
}

pub(super) fn integers(dataset: &Dataset) -> Result<Option<Matrix>> {
    not_available(dataset)?.map(|_| Ok(Convention::R.matrix(store(dataset)?))).transpose()
}

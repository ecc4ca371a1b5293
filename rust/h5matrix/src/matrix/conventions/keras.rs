//! The bfloat16 weights of Keras 3. h5py does not know that type, and stores its bytes as opaque.

use super::lookup::{has_attributes, text};
use super::{Convention, Rules, Unmarked};
use crate::element::{ByteOrder, FloatLayout, NumberEncoding, NumberLayout};
use crate::error::Result;
use crate::format::datatype::{Datatype, TypeClass};
use crate::matrix::Matrix;
use crate::matrix::dense::DenseStore;
use crate::object::Dataset;

pub(super) const RULES: Rules =
    Rules { convention: Convention::Keras, dataset: weights, unmarked: Unmarked::Recognised, ..Rules::PLAIN };

/// The file does not record the byte order, and the machines that Keras runs on are little-endian.
const BFLOAT16: NumberLayout = NumberLayout {
    size: 2,
    order: ByteOrder::Little,
    offset: 0,
    precision: 16,
    encoding: NumberEncoding::Float(FloatLayout::BFLOAT16),
};

fn weights(dataset: &Dataset) -> Result<Option<Matrix>> {
    if !matches!(dataset.datatype().type_class(), TypeClass::Opaque(_)) || dataset.datatype().size() != BFLOAT16.size {
        return Ok(None);
    }
    let is_bfloat16 = match if has_attributes(dataset) { text(dataset, "dtype")? } else { None } {
        Some(name) => name == "bfloat16",
        // Keras's legacy format has no such attribute.
        None => dataset.file().assumptions().convention == Some(Convention::Keras),
    };
    let numbers = || DenseStore::new(dataset.part(0, Datatype::new(BFLOAT16.size, TypeClass::Float(BFLOAT16))));
    is_bfloat16.then(|| Ok(Convention::Keras.matrix(numbers()?))).transpose()
}

//! Tells whether two variables hold the same values, without keeping those.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use crate::element::{Conversion, ElementType, Transform, with_element};
use crate::error::Result;
use crate::matrix::dense::DenseStore;
use crate::matrix::{Matrix, Scalar, widest};
use crate::object::Dataset;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Borrowed, InputArray, Picks, for_elements};
use crate::storage::memory::zeroed;

/// A hash for each index of a variable's first dimension. Equal numbers of different types have the same.
pub(crate) struct Fingerprints {
    shape: Vec<u64>,
    records: Vec<u64>,
}

impl Fingerprints {
    fn new(shape: &[u64]) -> Result<Self> {
        Ok(Self { shape: shape.to_vec(), records: zeroed(shape.first().copied().unwrap_or(1))? })
    }

    pub(crate) fn of_strings(shape: &[u64], strings: &[impl AsRef<str>]) -> Result<Self> {
        let mut all = Self::new(shape)?;
        (0..).zip(strings).for_each(|(position, string)| all.add(position, string.as_ref()));
        Ok(all)
    }

    /// Those that the values have once they are stored as `kind`.
    pub(crate) fn of_array(array: &InputArray<'_>, kind: ElementType) -> Result<Self> {
        let mut all = Self::new(array.shape())?;
        all.add_numbers(0, &array.with_rank(array.shape().len().max(1)), kind).map(|()| all)
    }

    /// The cells of the matrix in row order are the elements of `shape`.
    pub(super) fn of_matrix(shape: &[u64], matrix: &Matrix) -> Result<Self> {
        let (mut all, kind) = (Self::new(shape)?, matrix.type_to_keep()?);
        with_element!(kind, T => matrix.row_blocks::<T>().try_for_each(|block| {
            let block = block?;
            let first = block.first_row * matrix.cols();
            Borrowed::with_view(block.values.view(), |rows| all.add_numbers(first, rows, kind))
        }))?;
        Ok(all)
    }

    /// Those of as much of a dataset as `self` covers, or `None` if its records are of another shape or type.
    pub(crate) fn alike_in(&self, dataset: &Dataset) -> Result<Option<Self>> {
        let mut shape = dataset.shape().to_vec();
        if dataset.is_null() || shape.get(1..) != self.shape.get(1..) {
            return Ok(None);
        }
        shape.iter_mut().zip(&self.shape).take(1).for_each(|(own, most)| *own = (*own).min(*most));
        if dataset.datatype().number().is_some() {
            let rows = shape.first().copied().unwrap_or(1);
            return Self::of_matrix(&shape, &Matrix::new(DenseStore::new(dataset.clone())?).slice(..rows, ..)?)
                .map(Some);
        }
        Self::of_strings(&shape, &dataset.strings_at(&Picks::range(0..shape.iter().product()))?).map(Some)
    }

    /// How `other` differs, unless it starts with the same values.
    pub(crate) fn difference(&self, other: &Self) -> Option<String> {
        if self.shape.get(1..) != other.shape.get(1..) {
            return Some("another shape".into());
        }
        match self.records.iter().zip(&other.records).position(|(own, other)| own != other) {
            Some(_) if self.shape.is_empty() => Some("another value".into()),
            Some(index) => Some(format!("another value at index {index}")),
            None => (other.records.len() < self.records.len()).then(|| "fewer values".into()),
        }
    }

    fn add_numbers(&mut self, first: u64, array: &InputArray<'_>, kind: ElementType) -> Result<()> {
        let (wide, all) = (widest(kind.number()), Mutex::new(self));
        let widen = Conversion::new(kind.number(), wide)?;
        for_elements(array, kind, 1, &|start, elements| {
            let (mut words, mut all) = (zeroed::<u64>((elements.len() / kind.size()) as u64)?, lock(&all));
            widen.apply(elements, bytemuck::cast_slice_mut(&mut words))?;
            for (position, word) in (first + start..).zip(words) {
                let value = Scalar::from_bits(word, wide);
                match value.exactly(ElementType::Int64).or(value.exactly(ElementType::UInt64)).unwrap_or(value) {
                    Scalar::Integer(integer) => all.add(position, integer),
                    Scalar::Float(float) => all.add(position, (!float.is_nan()).then_some(float.to_bits())),
                }
            }
            Ok(())
        })
    }

    /// The elements may come in any order.
    fn add(&mut self, position: u64, value: impl Hash) {
        let (width, mut hasher) = (self.shape.iter().skip(1).product::<u64>().max(1), DefaultHasher::new());
        (position % width, value).hash(&mut hasher);
        if let Some(record) = self.records.get_mut((position / width) as usize) {
            *record = record.wrapping_add(hasher.finish());
        }
    }
}

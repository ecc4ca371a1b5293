//! A matrix that is stored as CSR or CSC, in three datasets.

use super::bands::{Bands, RARELY_PICKED};
use super::lines::check_line_length;
use super::pointers::Pointers;
use super::triangle::Triangle;
use crate::element::{Element, ElementType, with_element};
use crate::error::{Result, error};
use crate::matrix::conventions::r;
use crate::matrix::decoding::{Decoding, widest};
use crate::matrix::store::{DenseTarget, Store};
use crate::object::{Dataset, Layout, Object, Upcoming};
use crate::pipeline::{Picks, ReadOptions};

pub(in crate::matrix) struct SparseStore {
    object: Object,
    shape: [u64; 2],
    /// The axis whose indices are the lines: 0 for CSR.
    pub(super) major_axis: usize,
    pub(super) pointers: Pointers,
    /// The indices and the values. MATLAB leaves both out of a matrix of zeros.
    pub(super) entries: Option<(Dataset, Dataset)>,
    /// Is there if the lines are the upper triangle of a symmetric matrix.
    pub(super) triangle: Option<Triangle>,
    /// What the values stand for, if any may be missing.
    decoding: Option<Decoding>,
}

impl SparseStore {
    pub(in crate::matrix) fn new(
        object: Object,
        shape: [u64; 2],
        major_axis: usize,
        pointers: Dataset,
        entries: Option<(Dataset, Dataset)>,
    ) -> Result<Self> {
        pointers.number()?;
        let (lines, found) = (shape[major_axis], pointers.element_count());
        if lines.checked_add(1) != Some(found) {
            let name = ["rows", "columns"][major_axis];
            return Err(pointers.blame(error!(
                Corrupt,
                "there are {found} pointers, but {lines} {name} need {}",
                u128::from(lines) + 1
            )));
        }
        let mut count = 0;
        if let Some((indices, values)) = &entries {
            indices.number().and(values.number())?;
            count = indices.element_count();
            if values.element_count() != count {
                let found = values.element_count();
                return Err(values.blame(error!(
                    Corrupt,
                    "there are {found} values, but {} has {count} indices",
                    indices.path()
                )));
            }
        }
        check_line_length(shape[1 - major_axis]).map_err(|error| object.blame(error))?;
        let decoding = entries.as_ref().map(|(_, values)| r::decoding(values)).transpose()?.filter(|it| !it.is_plain());
        Ok(Self {
            object,
            shape,
            major_axis,
            pointers: Pointers::new(pointers, count),
            entries,
            triangle: None,
            decoding,
        })
    }

    /// Replaces the content of `numbers` with the values at these positions.
    pub(super) fn values_into<T: Element>(
        &self,
        positions: &Picks,
        numbers: &mut Vec<T>,
        options: &ReadOptions,
    ) -> Result<()> {
        let Some((_, values)) = &self.entries else { return Ok(()) };
        let Some(decoding) = &self.decoding else { return values.numbers_into(positions, numbers, options) };
        decoding.with_transform(T::TYPE, &options.rounding, |transform| {
            // SAFETY: a decoding ends with a conversion to `T::TYPE`, which gives valid values of `T`.
            unsafe { values.transformed_into(positions, transform, numbers, options) }
        })
    }

    pub(in crate::matrix) fn stored_entries(&self) -> u64 {
        self.entries.as_ref().map_or(0, |(indices, _)| indices.element_count())
    }

    pub(in crate::matrix) fn has_only_vectors(&self) -> bool {
        self.datasets().iter().all(|array| array.shape().len() == 1)
    }

    /// The 64-bit type that suits the values and their sums.
    pub(super) fn sum_type(&self) -> ElementType {
        let number = self.entries.as_ref().and_then(|(_, values)| values.datatype().number());
        number.filter(|number| number.precision <= 64 && self.decoding.is_none()).map_or(ElementType::Float64, widest)
    }

    pub(super) fn line_length(&self) -> u64 {
        self.shape[1 - self.major_axis]
    }

    pub(super) fn takes_whole_lines(&self, picks: [&Picks; 2]) -> bool {
        picks[1 - self.major_axis].as_range() == Some(0..self.line_length())
    }

    fn entry_arrays(&self) -> impl Iterator<Item = &Dataset> {
        self.entries.iter().flat_map(|(indices, values)| [indices, values])
    }

    /// How many entries are decoded together.
    pub(super) fn entries_per_chunk(&self) -> u64 {
        let filtered = self.entry_arrays().filter(|array| !array.filters().is_empty());
        filtered.filter_map(|array| Some(array.chunk_shape()?.iter().product())).max().unwrap_or(1)
    }

    pub(super) fn is_slow(&self) -> bool {
        self.entry_arrays().any(|array| array.container().medium.profile.is_slow())
    }

    /// The reads of the entries at these positions, if `cells` of each line are picked.
    pub(super) fn upcoming_entries(&self, positions: &Picks, cells: u64) -> Vec<Upcoming> {
        let arrays = if cells <= self.line_length() / RARELY_PICKED as u64 { 1 } else { 2 };
        self.entry_arrays().take(arrays).filter_map(|array| Upcoming::flat(array, positions)).collect()
    }

    /// Whether threads of the pool may each read a part of the arrays. A virtual dataset does not tell its chunks.
    pub(super) fn allows_any_thread(&self) -> bool {
        let mut arrays = self.entry_arrays().chain([&self.pointers.dataset]);
        arrays.all(|array| !array.container().medium.profile.is_slow() && array.layout() != Layout::Virtual)
    }
}

impl Store for SparseStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        self.shape
    }

    fn datasets(&self) -> Vec<&Dataset> {
        self.entries.iter().flat_map(|(indices, values)| [values, indices]).chain([&self.pointers.dataset]).collect()
    }

    fn grain(&self, axis: usize) -> u64 {
        if axis == self.major_axis { 1 } else { self.shape[axis].max(1) }
    }

    /// A cell counts as lying at the first value of its line.
    fn offsets_of(&self, cells: &[[u64; 2]]) -> Result<Vec<Option<u64>>> {
        let Some((_, values)) = &self.entries else { return Ok(vec![None; cells.len()]) };
        let first_entry = |cell: &[u64; 2]| self.pointers.start_of(cell[self.major_axis]);
        values.offsets_of(&cells.iter().map(first_entry).collect::<Result<Vec<_>>>()?)
    }

    fn element_type(&self, _: &Picks) -> ElementType {
        let stored = self.entries.as_ref().and_then(|(_, values)| values.datatype().element_type());
        let stored = stored.unwrap_or(ElementType::Float64);
        self.decoding.as_ref().map_or(stored, |decoding| decoding.element_type(stored))
    }

    fn as_sparse(&self) -> Option<&SparseStore> {
        Some(self)
    }

    fn upcoming(&self, picks: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        let positions = self.pointers.entries_of(picks[self.major_axis], 1, &mut Vec::new())?;
        Ok(self.upcoming_entries(&positions, picks[1 - self.major_axis].len()))
    }

    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let strides = [target.strides[self.major_axis], target.strides[1 - self.major_axis]];
        let (bands, length) = (Bands::new(self, picks, target.options)?, picks[1 - self.major_axis].len());
        with_element!(target.kind, T => bands.spread::<T>(length, &DenseTarget { strides, ..*target }))
    }
}

//! A matrix that is stored as CSR or CSC, in three datasets.

use super::lines::{Lines, Picker, check_line_length};
use super::pointers::Pointers;
use crate::element::{Element, ElementType, with_element};
use crate::error::{Result, error};
use crate::matrix::decoding::widest;
use crate::matrix::store::{DenseTarget, Store};
use crate::object::{Dataset, Object};
use crate::pipeline::{Picks, ReadOptions};
use crate::storage::memory::reserve;

/// How many entries are held at once by a read that goes band by band.
pub(super) const BAND_ENTRIES: usize = 2 << 20;

pub(in crate::matrix) struct SparseStore {
    object: Object,
    shape: [u64; 2],
    /// The axis whose indices are the lines: 0 for CSR.
    pub(super) major_axis: usize,
    pointers: Pointers,
    /// The indices and the values. MATLAB leaves both out of a matrix of zeros.
    entries: Option<(Dataset, Dataset)>,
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
        Ok(Self { object, shape, major_axis, pointers: Pointers::new(pointers, count), entries })
    }

    pub(super) fn stored_entries(&self) -> u64 {
        self.entries.as_ref().map_or(0, |(indices, _)| indices.element_count())
    }

    /// The 64-bit type that suits the values and their sums.
    pub(super) fn sum_type(&self) -> ElementType {
        let number = self.entries.as_ref().and_then(|(_, values)| values.datatype().number());
        number.filter(|number| number.precision <= 64).map_or(ElementType::Float64, widest)
    }

    /// How many entries these lines hold, zeros and repeats included.
    pub(super) fn entries_in(&self, lines: &Picks, threads: usize) -> Result<u64> {
        Ok(self.pointers.entries_of(lines, threads)?.0.len())
    }

    /// Where each of these lines would start if they were stored one after the other, and where the last would end.
    pub(super) fn pointers_of(&self, lines: &Picks, threads: usize) -> Result<Vec<usize>> {
        Ok(self.pointers.entries_of(lines, threads)?.1)
    }

    /// How many entries are decoded together.
    pub(super) fn entries_per_chunk(&self) -> u64 {
        let arrays = self.entries.iter().flat_map(|(indices, values)| [indices, values]);
        let filtered = arrays.filter(|array| !array.filters().is_empty());
        filtered.filter_map(|array| Some(array.chunk_shape()?.iter().product())).max().unwrap_or(1)
    }

    pub(super) fn takes_whole_lines(&self, picks: [&Picks; 2]) -> bool {
        picks[1 - self.major_axis].as_range() == Some(0..self.shape[1 - self.major_axis])
    }

    /// Gives the picked lines to `take` in order, in bands of about `band_entries` stored entries.
    pub(super) fn read_bands<T: Element>(
        &self,
        picks: [&Picks; 2],
        band_entries: usize,
        options: &ReadOptions,
        take: &mut dyn FnMut(Lines<T>) -> Result<()>,
    ) -> Result<()> {
        let (lines, cells) = (picks[self.major_axis], picks[1 - self.major_axis]);
        check_line_length(cells.len())?;
        let picker = (!self.takes_whole_lines(picks)).then(|| Picker::new(cells)).transpose()?;
        let (positions, pointers) = self.pointers.entries_of(lines, options.threads)?;
        // Lines out of order would have each band decode the same chunks again.
        let band_entries = if lines.is_ascending() { band_entries } else { usize::MAX };
        let (mut start, count, total) = (0, pointers.len() - 1, positions.len());
        while start < count {
            let first = pointers[start];
            let end =
                (pointers.partition_point(|&pointer| pointer - pointer.min(first) <= band_entries) - 1).max(start + 1);
            let own = positions.slice(first as u64..pointers[end] as u64);
            let options = options.for_step(first as u64, own.len(), total);
            let mut own_pointers = Vec::new();
            reserve(&mut own_pointers, (end + 1 - start) as u64)?;
            own_pointers.extend(pointers[start..=end].iter().map(|pointer| pointer - first));
            let band = match (self.read_band(own_pointers, &own, &options), &picker) {
                // The fault may lie in a cell that is not picked.
                (Err(error), Some(picker)) if error.is_in_content() => {
                    let options = options.for_step(1, 0, 1);
                    let (pointers, picked) = self.picked_entries(&pointers[start..=end], &own, picker, &options)?;
                    self.read_band(pointers, &picked, &options)?
                }
                (band, _) => band?,
            };
            match &picker {
                None => take(band)?,
                Some(picker) => band.pick(picker, options.threads)?.into_iter().try_for_each(&mut *take)?,
            }
            start = end;
        }
        options.report(total, total)
    }

    /// Of the entries at `positions`, which `pointers` divide into lines, those that `picker` takes, and the pointers
    /// into them. An entry whose index is out of range may belong to any cell, so it stays.
    fn picked_entries(
        &self,
        pointers: &[usize],
        positions: &Picks,
        picker: &Picker,
        options: &ReadOptions,
    ) -> Result<(Vec<usize>, Picks)> {
        let indices: Vec<u32> = match &self.entries {
            Some((indices, _)) => indices.whole_numbers_at(positions, options)?,
            None => Vec::new(),
        };
        let (mut picked, mut picked_pointers) = (Picks::default(), vec![0]);
        reserve(&mut picked_pointers, pointers.len() as u64)?;
        let mut entries = positions.indices().zip(indices);
        for ends in pointers.windows(2) {
            for (position, index) in entries.by_ref().take(ends[1] - ends[0]) {
                if picker.takes(index) || u64::from(index) >= self.shape[1 - self.major_axis] {
                    picked.push(position, 1, 1);
                }
            }
            picked_pointers.push(picked.len() as usize);
        }
        Ok((picked_pointers, picked))
    }

    fn read_band<T: Element>(
        &self,
        pointers: Vec<usize>,
        positions: &Picks,
        options: &ReadOptions,
    ) -> Result<Lines<T>> {
        let Some((indices, values)) = &self.entries else { return Ok(Lines { pointers, ..Lines::empty() }) };
        let count = positions.len();
        let mut band = Lines {
            pointers,
            indices: indices.whole_numbers_at(positions, &options.for_step(0, count, 2 * count))?,
            values: values.numbers_at(positions, &options.for_step(count, count, 2 * count))?,
        };
        let stored = values.number()?;
        if band.needs_exact_sums(stored) {
            band.add_exactly(stored, &values.bytes_at(positions)?, &options.rounding)?;
        }
        let (length, name) = (self.shape[1 - self.major_axis], ["columns", "rows"][self.major_axis]);
        band.normalise(length, options.threads, |entry| {
            let position = positions.slice(entry..entry + 1).indices().next().unwrap_or_default();
            indices.blame(error!(
                Corrupt,
                "index {position} is {}, outside the {length} {name}",
                indices.show_element(position)
            ))
        })?;
        Ok(band)
    }
}

impl Store for SparseStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        self.shape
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

    fn as_sparse(&self) -> Option<&SparseStore> {
        Some(self)
    }

    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let strides = [target.strides[self.major_axis], target.strides[1 - self.major_axis]];
        let (length, mut origin, mut non_zeros) = (picks[1 - self.major_axis].len(), target.origin, 0);
        with_element!(target.kind, T => self.read_bands::<T>(picks, BAND_ENTRIES, target.options, &mut |band| {
            band.spread(length, &DenseTarget { origin, strides, ..*target })?;
            origin += band.count() as i64 * strides[0];
            non_zeros += band.values.len() as u64;
            Ok(())
        }))?;
        Ok(non_zeros)
    }
}

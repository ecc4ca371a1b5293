//! Reads chosen elements of a dataset as a flat vector, by their positions in row order, which must exist.

use std::ops::Range;
use std::sync::Arc;

use super::Dataset;
use crate::element::{Conversion, Element, Identity, Transform};
use crate::error::Result;
use crate::format::row_strides;
use crate::object::Value;
use crate::pipeline::{Axis, Memory, Picks, ReadOptions, Request};
use crate::storage::memory::{resize, zeroed};

/// Converts to an unsigned integer, and gives its largest value for what does not fit. The caller's range check
/// then finds the position, which a failed conversion could not tell.
struct Saturating(Conversion);

impl Transform for Saturating {
    fn input_size(&self) -> usize {
        self.0.input_size()
    }

    fn output_size(&self) -> usize {
        self.0.output_size()
    }

    fn is_identity(&self) -> bool {
        self.0.is_identity()
    }

    fn apply(&self, stored: &[u8], out: &mut [u8]) -> Result<()> {
        if self.0.apply(stored, out).is_err() {
            for (stored, out) in stored.chunks_exact(self.input_size()).zip(out.chunks_exact_mut(self.output_size())) {
                self.0.apply(stored, out).unwrap_or_else(|_| out.fill(0xFF));
            }
        }
        Ok(())
    }
}

impl Dataset {
    pub(crate) fn numbers_at<T: Element>(&self, positions: &Picks, options: &ReadOptions) -> Result<Vec<T>> {
        let mut numbers = Vec::new();
        self.numbers_into(positions, &mut numbers, options).map(|()| numbers)
    }

    /// Replaces the content of `numbers`, and reuses its memory.
    pub(crate) fn numbers_into<T: Element>(
        &self,
        positions: &Picks,
        numbers: &mut Vec<T>,
        options: &ReadOptions,
    ) -> Result<()> {
        let conversion =
            Conversion::with_rounding(self.number()?, T::TYPE, &options.rounding).map_err(|error| self.blame(error))?;
        // SAFETY: a conversion to `T::TYPE` gives valid values of `T`.
        unsafe { self.transformed_into(positions, &conversion, numbers, options) }
    }

    /// As [`Dataset::numbers_into`], through any transform.
    ///
    /// # Safety
    ///
    /// The transform must give valid values of `T`.
    pub(crate) unsafe fn transformed_into<T: Element>(
        &self,
        positions: &Picks,
        transform: &dyn Transform,
        numbers: &mut Vec<T>,
        options: &ReadOptions,
    ) -> Result<()> {
        let is_zeroed = resize(numbers, positions.len()).map_err(|error| self.blame(error))?;
        let mut view = ndarray::aview_mut1(numbers);
        // SAFETY: the caller vouches for the values, and a slice has no gaps.
        self.read_flat(positions, transform, unsafe { Memory::of_view(&mut view, 1) }.0.zeroed(is_zeroed), options)
    }

    /// For indices and pointers: what is negative, fractional or too large becomes the largest value of `T`.
    pub(crate) fn whole_numbers_into<T: Element + bytemuck::Pod + Into<u64>>(
        &self,
        positions: &Picks,
        numbers: &mut Vec<T>,
        options: &ReadOptions,
    ) -> Result<()> {
        let conversion = Conversion::new(self.number()?, T::TYPE).map_err(|error| self.blame(error))?;
        let is_zeroed = resize(numbers, positions.len()).map_err(|error| self.blame(error))?;
        let memory = Memory::of_bytes(bytemuck::cast_slice_mut(numbers), size_of::<T>()).zeroed(is_zeroed);
        self.read_flat(positions, &Saturating(conversion), memory, options)
    }

    /// The stored bytes.
    pub(crate) fn bytes_at(&self, positions: &Picks) -> Result<Vec<u8>> {
        let size = self.datatype().size();
        let mut bytes = zeroed(positions.len().saturating_mul(size as u64)).map_err(|error| self.blame(error))?;
        self.read_flat(positions, &Identity(size), Memory::of_bytes(&mut bytes, size).zeroed(true), &self.options)?;
        Ok(bytes)
    }

    /// The stored bytes of the picks from each axis, in row order. With `swaps`, the first two axes change places.
    pub(crate) fn bytes_of_picks(&self, picks: &[Arc<Picks>], swaps: bool) -> Result<Vec<u8>> {
        let (size, mut order) = (self.datatype().size(), Vec::from_iter(0..picks.len()));
        if swaps {
            order.swap(0, 1);
        }
        let shape = Vec::from_iter(order.iter().map(|&axis| picks[axis].len()));
        let length = shape.iter().fold(size as u64, |length, &extent| length.saturating_mul(extent));
        let (mut bytes, strides) = (zeroed(length).map_err(|error| self.blame(error))?, row_strides(&shape));
        let axes =
            Vec::from_iter(picks.iter().zip(order).map(|(picks, at)| Axis::new(1, &**picks, strides[at] as i64)));
        let (transform, destination) = (&Identity(size), &Memory::of_bytes(&mut bytes, size).zeroed(true));
        self.run(&Request { axes: &axes, transform, destination, origin: 0, counts: None, options: &self.options })?;
        Ok(bytes)
    }

    /// Refuses a pass over more bytes than the file can account for.
    pub(crate) fn check_pass(&self, bytes: u64) -> Result<()> {
        self.check_pass_through(bytes, || vec![self])
    }

    /// Reads the stored bytes of as many leading `positions` as form a box, that is, a range on each axis.
    ///
    /// The plan for a flat range has an entry for every row of every chunk. For narrow chunks, that would take many
    /// times the memory of the elements.
    pub(super) fn bytes_of_box(&self, positions: Range<u64>) -> Result<Vec<u8>> {
        let (size, strides) = (self.datatype().size(), row_strides(self.shape()));
        // The axes before the first whose step fits take one index, and those after it are whole.
        let mut count = None;
        let pick = |(&extent, &stride): (&u64, &u64)| {
            let (index, steps) = (positions.start / stride % extent, (positions.end - positions.start) / stride);
            let steps = if positions.start.is_multiple_of(stride) { steps.min(extent - index) } else { 0 };
            count = count.or((steps > 0).then_some(steps * stride));
            Picks::range(index..index + steps.max(1))
        };
        let picks: Vec<_> = self.shape().iter().zip(&strides).map(pick).collect();
        let axes: Vec<_> =
            picks.iter().zip(&strides).map(|(picks, &stride)| Axis::new(1, picks, stride as i64)).collect();
        let mut bytes = zeroed(count.unwrap_or(1).saturating_mul(size as u64))?;
        let (transform, destination) = (&Identity(size), &Memory::of_bytes(&mut bytes, size).zeroed(true));
        self.run(&Request { axes: &axes, transform, destination, origin: 0, counts: None, options: &self.options })?;
        Ok(bytes)
    }

    fn read_flat(
        &self,
        positions: &Picks,
        transform: &dyn Transform,
        memory: Memory<'_>,
        options: &ReadOptions,
    ) -> Result<()> {
        let axes = &[Axis::new(self.shape().len(), positions, 1)];
        self.run(&Request { axes, transform, destination: &memory, origin: 0, counts: None, options }).map(drop)
    }

    /// One number as text, for an error about it.
    pub(crate) fn show_element(&self, position: u64) -> String {
        match self.values_in(position..position + 1).ok().and_then(|mut values| values.next()) {
            Some(Ok(Value::Float(value))) => format!("{value:?}"),
            Some(Ok(Value::Integer(value) | Value::Enum { value, .. })) => value.to_string(),
            _ => "unreadable".into(),
        }
    }
}

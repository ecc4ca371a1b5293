//! Writes a sparse matrix as AnnData does: a group of three arrays, with the shape in an attribute.

use std::sync::Arc;

use ndarray::ArrayView1;

use super::matrices::{Parts, packed};
use super::{Slot, WriteOptions, Writer};
use crate::element::{Element, ElementType};
use crate::error::{Result, ensure};
use crate::matrix::sparse::Lines;
use crate::object::join;
use crate::pipeline::{Borrowed, Order};
use crate::storage::memory::reserve;

/// The entries in a chunk: few enough that reading scattered rows decodes little else.
const CHUNK_ENTRIES: usize = 32 << 10;

/// SciPy and the JVM hold indices in 32 bits where they fit.
fn index_kind(largest: u64) -> ElementType {
    if largest <= i32::MAX as u64 { ElementType::Int32 } else { ElementType::Int64 }
}

fn append<T: Element>(slot: &Slot, values: &[T]) -> Result<()> {
    Borrowed::with_view(ArrayView1::from(values), |block| slot.append(block))
}

impl Writer {
    pub(super) fn write_sparse_group<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        options: &WriteOptions,
        bands: &mut Parts<'_, Lines<T>>,
    ) -> Result<()> {
        let for_values = packed(T::TYPE, &options.for_parts(), &mut |take| {
            bands(&mut |band| Borrowed::with_view(ArrayView1::from(&band.values), &mut *take))
        });
        let for_values = for_values.map_err(|error| self.blame(path, error))?;
        self.new_group(path, options)?;
        let filled = self.fill_sparse_group(path, shape, order, [&for_values, &options.for_parts()], bands);
        filled.map_err(|error| self.spoil(path, error))
    }

    fn fill_sparse_group<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        [for_values, for_indices]: [&WriteOptions; 2],
        bands: &mut Parts<'_, Lines<T>>,
    ) -> Result<()> {
        let (encoding, count, length) = match order {
            Order::Rows => ("csr_matrix", shape[0], shape[1]),
            Order::Columns => ("csc_matrix", shape[1], shape[0]),
        };
        self.attribute(path, "encoding-type", encoding)?;
        self.attribute(path, "encoding-version", "0.1.0")?;
        self.attribute(path, "shape", &shape.map(|extent| extent as i64)[..])?;

        // Indices rise slowly, which shuffling always turns into long runs.
        let for_indices = if for_indices.pack { for_indices.clone().shuffle() } else { for_indices.clone() };
        let index_options = |largest| for_indices.clone().stored_as(index_kind(largest));
        let start = |writer: &mut Self, entries: usize| {
            let chunks = [entries.clamp(1, CHUNK_ENTRIES) as u64];
            let indices = writer.start_rows(
                &join(path, "indices"),
                ElementType::UInt32,
                None,
                &[],
                &index_options(length).chunks(&chunks),
            )?;
            Ok::<_, crate::Error>([
                indices,
                writer.start_rows(&join(path, "data"), T::TYPE, None, &[], &for_values.clone().chunks(&chunks))?,
            ])
        };
        // The first entries are held back, so that a small matrix gets chunks no larger than itself.
        let (mut pointers, mut held, mut slots) = (vec![0u64], Lines::empty(), None::<[Arc<Slot>; 2]>);
        let pass_on = |[indices, values]: &[Arc<Slot>; 2], lines: &Lines<T>| {
            append(indices, &lines.indices).and_then(|()| append(values, &lines.values))
        };
        bands(&mut |band| {
            let before = pointers[pointers.len() - 1];
            reserve(&mut pointers, band.count() as u64)?;
            pointers.extend(band.pointers[1..].iter().map(|&pointer| before + pointer as u64));
            if slots.is_none() && held.values.len() + band.values.len() < CHUNK_ENTRIES {
                held.indices.extend(&band.indices);
                held.values.extend(&band.values);
                return Ok(());
            }
            if slots.is_none() {
                pass_on(slots.insert(start(self, CHUNK_ENTRIES)?), &held)?;
            }
            slots.iter().try_for_each(|slots| pass_on(slots, band))
        })?;
        if slots.is_none() {
            pass_on(&start(self, held.values.len())?, &held)?;
        }
        let (given, entries) = (pointers.len() as u64 - 1, pointers[pointers.len() - 1]);
        ensure!(given == count, InvalidArgument, "{given} rows or columns were given instead of {count}");
        Borrowed::with_view(ArrayView1::from(&pointers), |block| {
            self.write_dataset(&join(path, "indptr"), block, &index_options(entries))
        })
    }
}

//! Writes a sparse matrix as AnnData does: a group of three arrays, with the shape in an attribute.

use std::sync::Arc;

use ndarray::ArrayView1;

use super::{Parts, packed};
use crate::element::{Element, ElementType};
use crate::error::{Result, ensure};
use crate::format::attribute::AttributeMessage;
use crate::matrix::sparse::Lines;
use crate::object::join;
use crate::pipeline::{Borrowed, Order};
use crate::storage::memory::reserve;
use crate::writer::attribute::encode_attribute;
use crate::writer::dataset::Filling;
use crate::writer::{AttributeValue, OpenDataset, WriteOptions, Writer};

const ARRAYS: [&str; 3] = ["indices", "data", "indptr"];

/// The entries in a chunk: few enough that reading scattered rows decodes little else.
const CHUNK_ENTRIES: usize = 32 << 10;

/// SciPy and the JVM hold indices in 32 bits where they fit.
fn index_kind(largest: u64) -> ElementType {
    if largest <= i32::MAX as u64 { ElementType::Int32 } else { ElementType::Int64 }
}

fn append<T: Element>(dataset: &OpenDataset, values: &[T]) -> Result<()> {
    Borrowed::with_view(ArrayView1::from(values), |array| dataset.append_to_draft(array))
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
        let for_parts = options.for_parts();
        self.check_request(path, &[0], &for_parts)?;
        let mut write = || {
            let for_values = packed(T::TYPE, &for_parts, |statistics| {
                bands(&mut |band| {
                    Borrowed::with_view(ArrayView1::from(&band.values), |values| {
                        statistics.add(values, options.threads)
                    })
                })
            })?;
            let attributes = self.encode_sparse_attributes(path, shape, order)?;
            let arrays = self.draft_sparse_arrays(path, shape, order, [&for_values, &for_parts], bands)?;
            self.new_group(path, options)?;
            self.fill_sparse_group(path, attributes, &arrays).map_err(|error| self.shared.spoil(path, error))
        };
        write().map_err(|error| self.blame(path, error))
    }

    /// This writes nothing. It can fail only if the new group has replaced a link on the way to itself.
    fn fill_sparse_group(
        &mut self,
        path: &str,
        attributes: Vec<AttributeMessage>,
        arrays: &[Arc<OpenDataset>; 3],
    ) -> Result<()> {
        let (group, plain) = (self.tree.find(path)?, WriteOptions::default());
        attributes.into_iter().for_each(|attribute| self.tree.set_attribute(group, attribute));
        ARRAYS.iter().zip(arrays).try_for_each(|(name, draft)| self.link_draft(&join(path, name), draft, &plain))
    }

    fn encode_sparse_attributes(&mut self, path: &str, shape: [u64; 2], order: Order) -> Result<Vec<AttributeMessage>> {
        let attributes: [(&str, AttributeValue); 3] = [
            ("encoding-type", if order == Order::Rows { "csr_matrix" } else { "csc_matrix" }.into()),
            ("encoding-version", "0.1.0".into()),
            ("shape", shape.map(|extent| extent as i64).into()),
        ];
        self.change(path, |writer, output| {
            let encode = |(name, value)| encode_attribute(&mut writer.heap, output, name, value);
            attributes.into_iter().map(encode).collect()
        })
    }

    /// Gives the drafts of the [`ARRAYS`].
    fn draft_sparse_arrays<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        [for_values, for_indices]: [&WriteOptions; 2],
        bands: &mut Parts<'_, Lines<T>>,
    ) -> Result<[Arc<OpenDataset>; 3]> {
        let [count, length] = if order == Order::Rows { shape } else { [shape[1], shape[0]] };
        let [indices_path, values_path, pointers_path] = ARRAYS.map(|name| join(path, name));

        // Indices rise slowly, which shuffling always turns into long runs.
        let for_indices = if for_indices.pack { for_indices.clone().shuffle() } else { for_indices.clone() };
        let index_options = |largest| for_indices.clone().stored_as(index_kind(largest));
        let start = |writer: &mut Self, entries: usize| {
            let chunks = [entries.clamp(1, CHUNK_ENTRIES) as u64];
            let mut start = |path, kind, options: WriteOptions| {
                writer.draft(path, kind, &[0], Filling::OpenEndedRows, &options.chunks(&chunks), None)
            };
            let indices = start(&indices_path, ElementType::UInt32, index_options(length))?;
            Ok::<_, crate::Error>([indices, start(&values_path, T::TYPE, for_values.clone())?])
        };
        // The first entries are held back, so that a small matrix gets chunks no larger than itself.
        let (mut pointers, mut held, mut arrays) = (vec![0u64], Lines::empty(), None::<[Arc<OpenDataset>; 2]>);
        let pass_on = |[indices, values]: &[Arc<OpenDataset>; 2], lines: &Lines<T>| {
            append(indices, &lines.indices).and_then(|()| append(values, &lines.values))
        };
        bands(&mut |band| {
            let before = pointers[pointers.len() - 1];
            reserve(&mut pointers, band.count() as u64)?;
            pointers.extend(band.pointers[1..].iter().map(|&pointer| before + pointer as u64));
            if arrays.is_none() && held.values.len() + band.values.len() < CHUNK_ENTRIES {
                held.indices.extend(&band.indices);
                held.values.extend(&band.values);
                return Ok(());
            }
            if arrays.is_none() {
                pass_on(arrays.insert(start(self, CHUNK_ENTRIES)?), &held)?;
            }
            arrays.iter().try_for_each(|arrays| pass_on(arrays, band))
        })?;
        let [indices, values] = match arrays {
            Some(arrays) => arrays,
            None => start(self, held.values.len()).and_then(|arrays| pass_on(&arrays, &held).map(|()| arrays))?,
        };
        indices.await_rows()?;
        values.await_rows()?;
        let (given, entries) = (pointers.len() as u64 - 1, pointers[pointers.len() - 1]);
        ensure!(given == count, InvalidArgument, "{given} rows or columns were given instead of {count}");
        let pointers = Borrowed::with_view(ArrayView1::from(&pointers), |array| {
            self.draft(&pointers_path, array.kind, array.shape(), Filling::Tiles, &index_options(entries), Some(array))
        })?;
        Ok([indices, values, pointers])
    }
}

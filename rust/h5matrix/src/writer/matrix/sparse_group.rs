//! Writes a sparse matrix as AnnData does: a group of three arrays, with the shape in an attribute.

use std::sync::Arc;

use super::sparse_rows::{End, OpenGroup};
use super::{Parts, packed, with_vector};
use crate::element::{Element, ElementType};
use crate::error::{Result, bail, ensure};
use crate::format::attribute::AttributeMessage;
use crate::matrix::conventions::anndata::layout::{
    ENCODING_TYPE, ENCODING_VERSION, Encoding, SHAPES, SPARSE_ARRAYS as ARRAYS,
};
use crate::matrix::sparse::{Lines, check_line_length};
use crate::object::join;
use crate::pipeline::Order;
use crate::storage::memory::reserve;
use crate::writer::attribute::encode_attribute;
use crate::writer::dataset::Filling;
use crate::writer::{AttributeValue, OpenDataset, WriteOptions, Writer};

/// The entries in a chunk: few enough that reading scattered rows decodes little else.
const CHUNK_ENTRIES: usize = 32 << 10;
/// The pointers in a chunk of a matrix that is expected to grow.
const CHUNK_POINTERS: u64 = 8 << 10;

/// SciPy and the JVM hold indices in 32 bits where they fit.
fn index_kind(largest: u64) -> ElementType {
    if largest <= i32::MAX as u64 { ElementType::Int32 } else { ElementType::Int64 }
}

/// The options for indices or pointers up to `largest`.
fn for_counts(options: &WriteOptions, largest: u64) -> WriteOptions {
    let options = options.for_parts().stored_as(options.index_type.unwrap_or(index_kind(largest)));
    // They rise slowly, which shuffling always turns into long runs.
    if options.pack { options.shuffle() } else { options }
}

/// The options for the pointers of a CSR matrix that may get this many rows.
fn for_growing_pointers(options: &WriteOptions, rows: Option<u64>, cols: u64) -> WriteOptions {
    for_counts(options, rows.unwrap_or(u64::MAX).saturating_mul(cols)).chunks(&[CHUNK_POINTERS]).max_shape(&[None])
}

fn append<T: Element>(dataset: &OpenDataset, values: &[T]) -> Result<()> {
    with_vector(values, |array| dataset.append_to_draft(array))
}

impl Writer {
    /// Starts a CSR group that is given in rows.
    pub(super) fn start_sparse_rows(
        &mut self,
        path: &str,
        kind: ElementType,
        declared_rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Arc<OpenGroup>> {
        self.check_request(path, &[0], &options.for_parts())?;
        let mut start = || {
            let &[cols] = row_shape else {
                bail!(InvalidArgument, "only a matrix can be sparse, not rows of the shape {row_shape:?}")
            };
            check_line_length(cols)?;
            let attributes = self.encode_sparse_attributes(path, [0, cols], Order::Rows)?;
            let for_entries = [for_counts(options, cols), options.for_parts()];
            let [indices, values] = self.draft_entries(path, kind, CHUNK_ENTRIES, for_entries)?;
            let (length, filling) = match declared_rows {
                Some(rows) => (rows.saturating_add(1), Filling::DeclaredRows),
                None => (0, Filling::OpenEndedRows),
            };
            let most_rows = options.max_shape.as_ref().map_or(declared_rows, |most| most.first().copied().flatten());
            let for_pointers = for_growing_pointers(options, most_rows.map(|most| most.max(length)), cols);
            let pointers =
                self.draft(&join(path, ARRAYS[2]), ElementType::UInt64, &[length], filling, &for_pointers, None)?;
            append(&pointers, &[0u64])?;
            let arrays = [indices, values, pointers];
            let node = self.link_sparse_group(path, options, attributes, &arrays)?;
            let (shared, end) = (Arc::clone(&self.shared), End { rows: 0, entries: 0 }.into());
            Ok(self.track(node, OpenGroup { shared, path: path.into(), arrays, cols, declared_rows, end }))
        };
        start().map_err(|error| self.blame(path, error))
    }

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
                bands(&mut |band| with_vector(&band.values, |values| statistics.add(values, options.threads)))
            })?;
            let attributes = self.encode_sparse_attributes(path, shape, order)?;
            let arrays = self.draft_sparse_arrays(path, shape, order, [&for_values, options], bands)?;
            let node = self.link_sparse_group(path, options, attributes, &arrays)?;
            if order == Order::Rows {
                // Until the commit, its last pointer cannot be read from the file.
                let (shared, end) =
                    (Arc::clone(&self.shared), End { rows: shape[0], entries: arrays[0].rows() }.into());
                self.track(
                    node,
                    OpenGroup { shared, path: path.into(), arrays, cols: shape[1], declared_rows: None, end },
                );
            }
            Ok(())
        };
        write().map_err(|error| self.blame(path, error))
    }

    /// Gives the node of the new group.
    fn link_sparse_group(
        &mut self,
        path: &str,
        options: &WriteOptions,
        attributes: Vec<AttributeMessage>,
        arrays: &[Arc<OpenDataset>; 3],
    ) -> Result<usize> {
        self.new_group(path, options)?;
        // This writes nothing. It can fail only if the new group has replaced a link on the way to itself.
        let fill = || {
            let (group, plain) = (self.tree.find(path)?, WriteOptions::default());
            attributes.into_iter().for_each(|attribute| self.tree.set_attribute(group, attribute));
            ARRAYS
                .iter()
                .zip(arrays)
                .try_for_each(|(name, draft)| self.link_draft(&join(path, name), draft, &plain))?;
            Ok(group)
        };
        fill().map_err(|error| self.shared.spoil(path, error))
    }

    fn encode_sparse_attributes(&mut self, path: &str, shape: [u64; 2], order: Order) -> Result<Vec<AttributeMessage>> {
        let encoding = if order == Order::Rows { Encoding::Csr } else { Encoding::Csc };
        let attributes: [(&str, AttributeValue); 3] = [
            (ENCODING_TYPE, encoding.name().into()),
            (ENCODING_VERSION, encoding.version().into()),
            (SHAPES[0], shape.map(|extent| extent as i64).into()),
        ];
        self.change(path, |writer, output| {
            let encode = |(name, value)| encode_attribute(&mut writer.heap, output, name, value);
            attributes.into_iter().map(encode).collect()
        })
    }

    /// Starts the indices and the values with this many entries in a chunk.
    fn draft_entries(
        &mut self,
        path: &str,
        kind: ElementType,
        entries: usize,
        [for_indices, for_values]: [WriteOptions; 2],
    ) -> Result<[Arc<OpenDataset>; 2]> {
        let mut start = |name, kind, options: WriteOptions| {
            self.draft(&join(path, name), kind, &[0], Filling::OpenEndedRows, &options.chunks(&[entries as u64]), None)
        };
        Ok([start(ARRAYS[0], ElementType::UInt32, for_indices)?, start(ARRAYS[1], kind, for_values)?])
    }

    /// Gives the drafts of the [`ARRAYS`].
    pub(in crate::writer) fn draft_sparse_arrays<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        [for_values, options]: [&WriteOptions; 2],
        bands: &mut Parts<'_, Lines<T>>,
    ) -> Result<[Arc<OpenDataset>; 3]> {
        let [count, length] = if order == Order::Rows { shape } else { [shape[1], shape[0]] };
        let most_rows = options.max_shape.as_ref().and_then(|most| most.first().copied());
        let most_rows = most_rows.filter(|most| order == Order::Rows && most.is_none_or(|most| most > count));
        let start = |writer: &mut Self, entries: usize| {
            let entries = if entries == 0 || most_rows.is_some() { CHUNK_ENTRIES } else { entries };
            writer.draft_entries(path, T::TYPE, entries, [for_counts(options, length), for_values.clone()])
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
        let for_pointers = match (most_rows, order) {
            (Some(rows), _) => for_growing_pointers(options, rows, length),
            (None, Order::Rows) => for_counts(options, entries).max_shape(&[None]),
            (None, Order::Columns) => for_counts(options, entries),
        };
        let pointers = with_vector(&pointers, |array| {
            self.draft(&join(path, ARRAYS[2]), array.kind, array.shape(), Filling::Tiles, &for_pointers, Some(array))
        })?;
        Ok([indices, values, pointers])
    }
}

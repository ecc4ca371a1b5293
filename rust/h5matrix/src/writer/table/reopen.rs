//! Finds the parts of an AnnData frame that the file has, or that this writer has made.

use std::sync::Arc;

use super::dictionary::Dictionary;
use super::frame::OpenFrame;
use super::frame_column::{Companion, FrameColumn};
use crate::element::{Conversion, Transform};
use crate::error::{ErrorKind, Result, bail, ensure, error};
use crate::format::Description;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::anndata::layout::{
    CATEGORIES, CODES, COLUMN_ORDER, Encoding, INDEX, MASK, ORDERED, VALUES,
};
use crate::matrix::table::{in_column, kind_of};
use crate::matrix::{Column, ColumnValues, Scalar};
use crate::object::{join, strings};
use crate::pipeline::parallel::lock;
use crate::storage::memory::zeroed;
use crate::writer::dataset::StoredVector;
use crate::writer::tree::{AttributesOf, Body};
use crate::writer::{OpenDataset, ValueWriter, Writer};

const REMEDY: &str = "to add rows, copy the table with a maximum shape that is unlimited, or stream it";

/// The length of a column.
pub(super) struct Extent {
    pub rows: u64,
    pub can_grow: bool,
}

enum Shape {
    Array,
    Nullable,
    Categorical { is_ordered: bool },
}

impl Writer {
    /// The name of a frame's index, and those of its columns.
    pub(in crate::writer) fn frame_names(&mut self, frame: &str) -> Result<(String, Vec<String>)> {
        self.change(frame, |writer, output| {
            let node = writer.tree.find(frame)?;
            writer.read_back(node, output)?;
            let attributes = AttributesOf(&writer.tree, node);
            let Some(index) = attributes.text(INDEX)?.filter(|_| writer.tree.nodes[node].is_group()) else {
                bail!(WrongKind, "this is not a data frame of AnnData 0.7 or later")
            };
            Ok((index, attributes.texts(COLUMN_ORDER)?))
        })
    }

    fn column_shape(&mut self, path: &str) -> Result<Shape> {
        self.change(path, |writer, output| {
            let node = writer.tree.find(path)?;
            if !writer.tree.nodes[node].is_group() {
                return Ok(Shape::Array);
            }
            writer.read_back(node, output)?;
            let attributes = AttributesOf(&writer.tree, node);
            match Encoding::of(&attributes)? {
                Some(Encoding::NullableInteger | Encoding::NullableBoolean | Encoding::NullableString) => {
                    Ok(Shape::Nullable)
                }
                Some(Encoding::Categorical) => {
                    let flags = attributes.numbers(ORDERED)?.map(|(flags, _)| flags).unwrap_or_default();
                    Ok(Shape::Categorical { is_ordered: matches!(flags[..], [Scalar::Integer(flag)] if flag != 0) })
                }
                _ => bail!(Unsupported, "this group is neither a nullable column nor a categorical one"),
            }
        })
    }

    pub(super) fn column_extent(&mut self, column: &str) -> Result<Extent> {
        let path = &match self.column_shape(column)? {
            Shape::Array => column.into(),
            Shape::Nullable => join(column, VALUES),
            Shape::Categorical { .. } => join(column, CODES),
        };
        self.change(path, |writer, _| {
            let node = writer.tree.find(path)?;
            let extents = match writer.open_dataset(node) {
                Some(open) => Some((open.shape(), open.description.space.max_shape.clone())),
                None => writer.tree.dataspace(node).map(|space| (space.shape, space.max_shape)),
            };
            match extents.as_ref().map(|(shape, most)| (&shape[..], &most[..])) {
                Some((&[rows], &[most])) => Ok(Extent { rows, can_grow: most.is_none() }),
                _ => bail!(Corrupt, "a column of a data frame must be a vector"),
            }
        })
    }

    /// The dataset of this node, if this writer has it open.
    pub(super) fn open_dataset(&self, node: usize) -> Option<Arc<OpenDataset>> {
        match &self.tree.nodes[node].body {
            Body::Open(dataset) => Some(Arc::clone(dataset)),
            Body::Stored(header) => self.open.get(&header.address).cloned(),
            _ => None,
        }
    }

    pub(super) fn reopen_frame(&mut self, path: &str) -> Result<OpenFrame> {
        let shared = Arc::clone(&self.shared);
        let _between_appends = lock(&shared.frame_rows);
        let (index, order) = self.frame_names(path)?;
        let mut members = Vec::<(String, FrameColumn)>::new();
        for name in [&index].into_iter().chain(order.iter().filter(|name| **name != index)) {
            let column = self.reopen_column(&join(path, name)).map_err(|error| in_column(name, error))?;
            let rows = members.first().map_or(&column, |(_, index)| index).entries.rows();
            let mask = if let Companion::Mask(mask) = &column.companion { mask.rows() } else { rows };
            let is_even = column.entries.rows() == rows && mask == rows;
            ensure!(is_even, Corrupt, "column {name:?}: it does not have the {rows} rows of the index");
            members.push((name.clone(), column));
        }
        // An array that had two names would get each row twice.
        let mut arrays = Vec::from_iter(
            members.iter().flat_map(|(_, column)| column.arrays()).map(|array| Arc::as_ptr(array.dataset())),
        );
        arrays.sort_unstable();
        ensure!(
            arrays.windows(2).all(|pair| pair[0] != pair[1]),
            Unsupported,
            "two of its columns share an array; {REMEDY}"
        );
        let mut frame = OpenFrame::of(self, path, members, order);
        frame.mark_linked(self);
        Ok(frame)
    }

    fn reopen_column(&mut self, path: &str) -> Result<FrameColumn> {
        Ok(match self.column_shape(path)? {
            Shape::Array => {
                let is_coded = self.change(path, |writer, _| {
                    let node = writer.tree.find(path)?;
                    AttributesOf(&writer.tree, node).has(CATEGORIES)
                })?;
                ensure!(!is_coded, Unsupported, "the categories of AnnData 0.7 are not extended; {REMEDY}");
                FrameColumn { entries: self.reopen_vector(path)?, companion: Companion::None }
            }
            Shape::Nullable => FrameColumn {
                entries: self.reopen_vector(&join(path, VALUES))?,
                companion: Companion::Mask(self.reopen_vector(&join(path, MASK))?),
            },
            Shape::Categorical { is_ordered } => FrameColumn {
                entries: self.reopen_vector(&join(path, CODES))?,
                companion: Companion::Labels { array: self.reopen_labels(&join(path, CATEGORIES))?, is_ordered },
            },
        })
    }

    fn reopen_vector(&mut self, path: &str) -> Result<ValueWriter> {
        let array = self.extend_values(path).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => self.blame(path, error!(InvalidArgument, "this array cannot grow; {REMEDY}")),
            _ => error,
        })?;
        if array.shape().len() != 1 {
            return Err(array.dataset().blame(error!(Corrupt, "a column of a data frame must be a vector")));
        }
        Ok(array)
    }

    /// Also reads the labels, unless this writer knows them.
    fn reopen_labels(&mut self, path: &str) -> Result<ValueWriter> {
        let array = self.reopen_vector(path)?;
        let dataset = Arc::clone(array.dataset());
        let mut dictionary = lock(&dataset.frame.dictionary);
        if dictionary.is_none() {
            *dictionary = Some(self.change(path, |writer, _| {
                let node = writer.tree.find(path)?;
                let Some(header) = writer.tree.nodes[node].header().filter(|_| !dataset.is_changed()) else {
                    bail!(
                        InvalidArgument,
                        "these labels were written on their own; make a checkpoint before they are extended"
                    )
                };
                let file = writer.tree.file()?;
                let description = &Description::decode(file, header)?;
                Dictionary::of(read_labels(&StoredVector { file, address: header.address, description })?)
            })?);
        }
        Ok(array)
    }
}

fn read_labels(vector: &StoredVector<'_>) -> Result<Column> {
    let (file, Description { space, datatype, .. }) = (vector.file, vector.description);
    let (count, element_size) = (space.count(), datatype.size());
    file.meter("the labels")
        .allocate(usize::try_from(count.saturating_mul(element_size as u64 + 64)).unwrap_or(usize::MAX))?;
    let elements = vector.read(0..count)?;
    let Some((number, kind)) = datatype.number().zip(kind_of(datatype)) else {
        return strings(file, datatype, &elements).map(Column::from);
    };
    ensure!(number.size == element_size, Unsupported, "the padding in {datatype} is not supported");
    let mut bytes = zeroed(count * kind.size() as u64)?;
    Conversion::new(number, kind)?.apply(&elements, &mut bytes)?;
    Column::new(ColumnValues::from_bytes(kind, &bytes)?, None)
}

//! What a row or tile writer gives its values to: a dataset or a CSR group.

use std::sync::Arc;

use super::sparse_rows::OpenGroup;
use super::{RowSource, Rows, with_vector};
use crate::element::{Element, ElementType, Transform, with_element};
use crate::error::{Error, ErrorKind, Result, error};
use crate::format::datatype::Datatype;
use crate::matrix::ValueEncoding;
use crate::pipeline::InputArray;
use crate::writer::{OpenDataset, WriteOptions, Writer};

#[derive(Clone)]
pub(crate) struct OpenMatrix(pub(super) Form);

#[derive(Clone)]
pub(super) enum Form {
    /// With the rules of its convention, if values are not stored as they are.
    Dense(Arc<OpenDataset>, Option<Arc<ValueEncoding>>),
    Sparse(Arc<OpenGroup>),
}

impl From<Arc<OpenDataset>> for OpenMatrix {
    fn from(dataset: Arc<OpenDataset>) -> Self {
        Self(Form::Dense(dataset, None))
    }
}

pub(super) fn no_tiles() -> Error {
    error!(Unsupported, "a sparse matrix takes no tiles, since every later entry would move; write it again instead")
}

impl Writer {
    /// Starts a dataset or a CSR group that is given in rows.
    pub(crate) fn start_matrix(
        &mut self,
        path: &str,
        kind: ElementType,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<OpenMatrix> {
        match options.sparse {
            true => self.start_sparse_rows(path, kind, rows, row_shape, options).map(Form::Sparse).map(OpenMatrix),
            false => self.start_rows(path, kind, rows, row_shape, options).map(OpenMatrix::from),
        }
    }
}

impl OpenMatrix {
    pub(in crate::writer) fn encoded(dataset: Arc<OpenDataset>, encoding: Option<Arc<ValueEncoding>>) -> Self {
        Self(Form::Dense(dataset, encoding))
    }

    /// The shape with the rows so far.
    pub(crate) fn shape(&self) -> Vec<u64> {
        match &self.0 {
            Form::Dense(dataset, _) => dataset.shape(),
            Form::Sparse(group) => vec![group.rows(), group.cols],
        }
    }

    pub(crate) fn rows(&self) -> u64 {
        match &self.0 {
            Form::Dense(dataset, _) => dataset.rows(),
            Form::Sparse(group) => group.rows(),
        }
    }

    pub(crate) fn is_sparse(&self) -> bool {
        matches!(self.0, Form::Sparse(_))
    }

    /// Whether values are stored under the rules of a convention, and not as they are.
    pub(crate) fn is_encoded(&self) -> bool {
        self.encoding().is_some()
    }

    /// The type in which the values are stored.
    pub(crate) fn datatype(&self) -> &Datatype {
        match &self.0 {
            Form::Dense(dataset, _) => &dataset.description.datatype,
            Form::Sparse(group) => &group.arrays[1].description.datatype,
        }
    }

    pub(crate) fn chunk_shape(&self) -> Option<&[u64]> {
        self.dataset().ok()?.chunk_shape()
    }

    /// The dataset, for a call that gives it tiles.
    pub(crate) fn dataset(&self) -> Result<&OpenDataset> {
        match &self.0 {
            Form::Dense(dataset, _) => Ok(dataset),
            Form::Sparse(group) => Err(group.blame(no_tiles())),
        }
    }

    /// Appends rows, which have the matrix's rank.
    pub(crate) fn append(&self, rows: &InputArray<'_>) -> Result<()> {
        match &self.0 {
            Form::Dense(dataset, _) => {
                self.check(rows).and_then(|()| dataset.append_through(rows, &*self.storing(rows)?))
            }
            Form::Sparse(group) => {
                with_element!(rows.kind, T => group.append::<T>(&mut |take| take(Rows::Dense(rows))))
            }
        }
    }

    /// Appends all rows of a source, which is first gone through to refuse any that do not fit.
    pub(crate) fn append_blocks<T: Element>(&self, source: &mut RowSource<'_, T>) -> Result<()> {
        let dataset = match &self.0 {
            Form::Dense(dataset, _) => dataset,
            Form::Sparse(group) => return group.append(source),
        };
        let (shape, mut count) = (dataset.shape(), 0u64);
        let Some((&before, row_shape)) = shape.split_first() else {
            return Err(dataset.blame(Error::new(ErrorKind::InvalidArgument, "a scalar takes no rows")));
        };
        let cols = row_shape.iter().product();
        let mut append = || {
            source(&mut |rows| {
                rows.of_width(cols)?.with_cells(|cells| {
                    count = count.saturating_add(cells.shape()[0]);
                    match rows {
                        Rows::Dense(_) => self.check(cells),
                        Rows::Sparse(block) => {
                            with_vector(block.values(), |values| self.check(values)).and_then(|()| {
                                let has_zeros = block.non_zeros() < cells.count();
                                with_vector(&[T::zeroed()][..has_zeros.into()], |zero| self.check(zero))
                            })
                        }
                    }
                })
            })?;
            dataset.check_room(count)?;
            let appended = source(&mut |rows| {
                rows.of_width(cols)?.with_cells(|cells| {
                    dataset.append_through(&cells.with_row_shape(row_shape), &*self.storing(cells)?)
                })
            });
            appended.map_err(|error| if dataset.shape()[0] == before { error } else { dataset.spoil(error) })
        };
        append().map_err(|error| dataset.blame(error))
    }

    pub(crate) fn write_tile(&self, corner: &[u64], tile: &InputArray<'_>) -> Result<()> {
        self.check(tile)?;
        self.dataset()?.write_tile(corner, tile, &*self.storing(tile)?)
    }

    /// Refuses values that the dataset cannot hold, before any of them is written.
    fn check(&self, values: &InputArray<'_>) -> Result<()> {
        match self.encoding() {
            Some(encoding) => self.dataset()?.check_values_through(values, &*encoding.check_from(values.kind)?),
            None => self.dataset()?.check_values(values),
        }
    }

    fn storing(&self, values: &InputArray<'_>) -> Result<Box<dyn Transform + '_>> {
        self.dataset()?.storing(values, self.encoding())
    }

    fn encoding(&self) -> Option<&ValueEncoding> {
        match &self.0 {
            Form::Dense(_, encoding) => encoding.as_deref(),
            Form::Sparse(_) => None,
        }
    }
}

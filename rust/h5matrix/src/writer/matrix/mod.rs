//! Writes dense, sparse and unread matrices in whichever form the options ask for, and adds to stored ones.

mod open;
mod reopen;
mod sequential;
mod sparse_commit;
mod sparse_group;
mod sparse_rows;
mod unread;

use std::sync::Arc;

use ndarray::ArrayView1;

pub(crate) use self::open::OpenMatrix;
pub(super) use self::reopen::{extent_of, stated_shape};
pub use self::sequential::{Sequential, SequentialTarget};
pub(super) use self::sparse_commit::TrackedGroup;
use super::dataset::{Filling, Statistics};
use super::{OpenDataset, WriteOptions, Writer};
use crate::element::{Element, ElementType, with_element};
use crate::error::{Result, bail, ensure};
use crate::matrix::sparse::{Collector, Lines, check_line_length};
use crate::matrix::{CscArray, CsrArray};
use crate::pipeline::{Borrowed, InputArray, Order, for_elements};

/// How many cells of a dense array are searched for non-zeros at once.
const BAND_CELLS: u64 = 4 << 20;

/// Gives all parts of something, in order, to its argument. Packing calls it twice.
pub(super) type Parts<'a, P> = dyn FnMut(&mut dyn FnMut(&P) -> Result<()>) -> Result<()> + 'a;

/// A block of whole rows, in whichever form the caller has it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Rows<'a, T> {
    /// Every cell, as an array of rank 2.
    Dense(&'a InputArray<'a>),
    /// The non-zeros.
    Sparse(&'a CsrArray<T>),
}

/// A function that passes all rows of a matrix, block by block and in order, to its argument.
///
/// It must give the same rows each time that it is called, because [packing](WriteOptions::pack) looks at the values
/// before it writes them. Each block is used up when the argument returns, so its memory can be used for the next.
pub type RowSource<'a, T> = dyn FnMut(&mut dyn FnMut(Rows<'_, T>) -> Result<()>) -> Result<()> + 'a;

impl Writer {
    /// Writes a CSR matrix as an ordinary dense dataset, or with [`WriteOptions::sparse`] as a group of CSR arrays.
    /// If this fails, the matrix is left out and the writer can still be used.
    ///
    /// ```
    /// use h5matrix::{CsrArray, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let x = CsrArray::from_parts(2, 1000, vec![0, 1, 2], vec![7, 999], vec![1.0, 2.0])?;
    /// let mut out = Writer::create(&path)?;
    /// out.write_csr("/X", &x, &WriteOptions::default().sparse().gzip(4))?;
    /// out.commit()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_csr<T: Element>(&mut self, path: &str, matrix: &CsrArray<T>, options: &WriteOptions) -> Result<()> {
        self.write_whole_lines(path, matrix.shape, Order::Rows, &matrix.lines, options)
    }

    /// Writes a CSC matrix as an ordinary dense dataset, or with [`WriteOptions::sparse`] as a group of CSC arrays.
    pub fn write_csc<T: Element>(&mut self, path: &str, matrix: &CscArray<T>, options: &WriteOptions) -> Result<()> {
        self.write_whole_lines(path, matrix.shape, Order::Columns, &matrix.lines, options)
    }

    fn write_whole_lines<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        lines: &Lines<T>,
        options: &WriteOptions,
    ) -> Result<()> {
        if options.sparse {
            return self.write_sparse_group(path, shape, order, options, &mut |take| take(lines));
        }
        let cells = lines.as_cells(shape[usize::from(order == Order::Rows)]);
        let cells = InputArray::new(&cells, T::TYPE, &shape, order);
        self.write_dense(path, &cells, options, |statistics| add_lines(statistics, &cells, lines, options))
    }

    /// With [`Order::Columns`], the source gives the rows of the transposed matrix.
    pub(crate) fn write_rows<T: Element>(
        &mut self,
        path: &str,
        shape: [u64; 2],
        order: Order,
        options: &WriteOptions,
        source: &mut RowSource<'_, T>,
    ) -> Result<()> {
        let [count, length] = if order == Order::Rows { shape } else { [shape[1], shape[0]] };
        if order == Order::Rows && !options.sparse {
            let checked: &mut RowSource<'_, T> = &mut |take| source(&mut |rows| take(rows.of_width(length)?));
            return self.write_dense_rows(path, &shape, options, checked);
        }
        let bands: &mut Parts<'_, Lines<T>> =
            &mut |take| source(&mut |rows| rows.of_width(length)?.give_lines(options.threads, take));
        if options.sparse {
            return self.write_sparse_group(path, shape, order, options, bands);
        }
        self.check_request(path, &shape, options)?;
        // Every row needs every column.
        let mut all = Lines::empty();
        let gathered = bands(&mut |band| all.append(band.clone())).and_then(|()| {
            ensure!(
                all.count() as u64 == count,
                InvalidArgument,
                "{} columns were given instead of {count}",
                all.count()
            );
            Ok(())
        });
        gathered.map_err(|error| self.blame(path, error))?;
        self.write_whole_lines(path, shape, order, &all, options)
    }

    pub(crate) fn write_array(&mut self, path: &str, array: &InputArray<'_>, options: &WriteOptions) -> Result<()> {
        if options.sparse {
            return with_element!(array.kind, T => self.write_non_zeros::<T>(path, array, options));
        }
        self.write_dense(path, array, options, |statistics| statistics.add(array, options.threads))
    }

    fn write_dense(
        &mut self,
        path: &str,
        array: &InputArray<'_>,
        options: &WriteOptions,
        survey: impl FnOnce(&mut Statistics) -> Result<()>,
    ) -> Result<()> {
        if options.pack {
            self.check_request(path, array.shape(), options)?;
        }
        let options = packed(array.kind, options, survey).map_err(|error| self.blame(path, error))?;
        self.write_dataset(path, array, &options)
    }

    fn write_non_zeros<T: Element>(
        &mut self,
        path: &str,
        array: &InputArray<'_>,
        options: &WriteOptions,
    ) -> Result<()> {
        let shape = || {
            ensure!(
                array.shape().len() == 2,
                InvalidArgument,
                "only a matrix can be sparse, not the shape {:?}",
                array.shape()
            );
            check_line_length(array.shape()[1]).map(|()| [array.shape()[0], array.shape()[1]])
        };
        let shape = shape().map_err(|error| self.blame(path, error))?;
        self.write_sparse_group::<T>(path, shape, Order::Rows, options, &mut |take| {
            give_non_zeros(array, options.threads, take)
        })
    }

    /// The source has a column for each element of a row of `shape`.
    fn write_dense_rows<T: Element>(
        &mut self,
        path: &str,
        shape: &[u64],
        options: &WriteOptions,
        source: &mut RowSource<'_, T>,
    ) -> Result<()> {
        let kind = T::TYPE;
        if shape.contains(&0) {
            return self.start_tiles(path, kind, shape, options).map(drop);
        }
        self.check_request(path, shape, options)?;
        let mut write = || {
            let options = packed(kind, options, |statistics| {
                source(&mut |rows| {
                    rows.with_cells(|cells| match rows {
                        Rows::Dense(_) => statistics.add(cells, options.threads),
                        Rows::Sparse(block) => add_lines(statistics, cells, &block.lines, options),
                    })
                })
            })?;
            // Space is set aside only once there is something to write.
            let mut draft = None::<Arc<OpenDataset>>;
            source(&mut |rows| {
                let draft = match &mut draft {
                    Some(draft) => draft,
                    None => draft.insert(self.draft(path, kind, shape, Filling::DeclaredRows, &options, None)?),
                };
                rows.with_cells(|cells| draft.append_to_draft(&cells.with_row_shape(&shape[1..])))
            })?;
            let given = draft.as_ref().map_or(0, |draft| draft.rows());
            match draft {
                Some(draft) if given == shape[0] => {
                    draft.await_rows().and_then(|()| self.link_draft(path, &draft, &options))
                }
                _ => bail!(InvalidArgument, "only {given} of the {} rows were given", shape[0]),
            }
        };
        write().map_err(|error| self.blame(path, error))
    }
}

impl<T: Element> Rows<'_, T> {
    fn with_cells(self, work: impl FnOnce(&InputArray<'_>) -> Result<()>) -> Result<()> {
        match self {
            Self::Dense(block) => work(block),
            Self::Sparse(block) => {
                work(&InputArray::new(&block.lines.as_cells(block.shape[1]), T::TYPE, &block.shape, Order::Rows))
            }
        }
    }

    pub(super) fn give_lines(self, threads: usize, take: &mut dyn FnMut(&Lines<T>) -> Result<()>) -> Result<()> {
        match self {
            Self::Dense(block) => give_non_zeros(block, threads, take),
            Self::Sparse(block) => take(&block.lines),
        }
    }

    fn of_width(self, cols: u64) -> Result<Self> {
        let shape = match &self {
            Self::Dense(block) => block.shape(),
            Self::Sparse(block) => &block.shape[..],
        };
        ensure!(
            shape.get(1..) == Some(&[cols]),
            InvalidArgument,
            "a block of the shape {shape:?} does not hold rows of {cols} cells"
        );
        Ok(self)
    }
}

fn give_non_zeros<T: Element>(
    block: &InputArray<'_>,
    threads: usize,
    take: &mut dyn FnMut(&Lines<T>) -> Result<()>,
) -> Result<()> {
    let (rows, cols) = (block.shape()[0], block.shape()[1]);
    check_line_length(cols)?;
    let height = (BAND_CELLS / cols.max(1)).max(1);
    for top in (0..rows).step_by(height as usize) {
        let (band, collector) = (block.rows(top..rows.min(top + height)), Collector::<T>::new(cols));
        for_elements(&band, T::TYPE, threads, &|position, cells| collector.add(position, cells))?;
        take(&collector.into_lines(band.shape()[0], threads)?)?;
    }
    Ok(())
}

fn with_vector<T: Element, R>(values: &[T], work: impl FnOnce(&InputArray<'_>) -> R) -> R {
    Borrowed::with_view(ArrayView1::from(values), work)
}

/// `cells` are the same as `lines`.
fn add_lines<T: Element>(
    statistics: &mut Statistics,
    cells: &InputArray<'_>,
    lines: &Lines<T>,
    options: &WriteOptions,
) -> Result<()> {
    with_vector(&lines.values, |entries| statistics.add_sparse(cells, entries, options.threads))
}

/// The options with what packing leaves open decided from the values, which `survey` adds to the statistics.
fn packed(
    kind: ElementType,
    options: &WriteOptions,
    survey: impl FnOnce(&mut Statistics) -> Result<()>,
) -> Result<WriteOptions> {
    if !options.pack {
        return Ok(options.clone());
    }
    let mut statistics = Statistics::new(kind);
    survey(&mut statistics)?;
    statistics.decide(options)
}

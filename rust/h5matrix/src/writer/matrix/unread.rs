//! Writes a matrix that is still in a file, a part at a time.

use ndarray::ArrayView2;

use super::Rows;
use crate::element::{Element, ElementType, Rounding, with_element};
use crate::error::{ErrorKind, Result};
use crate::format::Description;
use crate::matrix::Matrix;
use crate::pipeline::{Borrowed, InputArray, Order};
use crate::storage::memory::reserve;
use crate::writer::dataset::{Filling, describe};
use crate::writer::{WriteOptions, Writer};

impl Writer {
    /// Streams a matrix of another file into this one, in bounded memory, dense unless it is written
    /// [sparse](WriteOptions::sparse). If this fails, the matrix is left out and the writer can still be used.
    ///
    /// The values are doubles, unless they [keep their type](WriteOptions::keep_type), are
    /// [stored as](WriteOptions::stored_as) another, or are [packed](WriteOptions::pack), which reads them at least
    /// twice. If an integer is rounded to a double that was not asked for, that logs a warning. Shuffled rows of chunked
    /// storage pass through a temporary file beside this one, if they exceed 16 MiB.
    pub fn write_matrix(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        if !options.keeps_names {
            return self.write_values_of(path, matrix, options);
        }
        self.atomically(|writer| {
            if options.replace || writer.replaces {
                writer.delete_names(path)?;
            }
            writer.write_values_of(path, matrix, options)?;
            writer.copy_names(path, matrix, options)
        })
    }

    fn write_values_of(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        if let Some(stored) = options.stored_as {
            return with_element!(matrix.type_to_read_for(stored), T => self.write_matrix_as::<T>(path, matrix, options));
        }
        if options.pack && !options.keeps_type {
            // Only the values tell which type holds them all: columns may differ in type, and a missing value is NaN.
            let exact = matrix.with_rounding(Rounding::Refused);
            for write in [Self::write_matrix_as::<f64>, Self::write_matrix_as::<i64>, Self::write_matrix_as::<u64>] {
                match write(self, path, &exact, options) {
                    Err(error) if error.kind() == ErrorKind::Conversion => {}
                    outcome => return outcome,
                }
            }
        }
        self.check_path(path, options)?;
        let kind = if options.keeps_type { matrix.type_to_keep()? } else { ElementType::Float64 };
        // SciPy has no sparse matrices of 16-bit floats.
        let options = &match matrix.narrow_float().filter(|_| options.keeps_type && !options.sparse) {
            Some(narrow) => options.clone().datatype(&narrow),
            None => options.clone().stored_as(kind),
        };
        matrix
            .with_rounding_warning(|matrix| with_element!(kind, T => self.write_matrix_as::<T>(path, matrix, options)))
    }

    pub(in crate::writer) fn write_matrix_as<T: Element>(
        &mut self,
        path: &str,
        matrix: &Matrix,
        options: &WriteOptions,
    ) -> Result<()> {
        // Packing need not look at the zeros of a sparse matrix, even if it writes a dense one.
        if !(options.sparse || (options.pack && matrix.is_sparse())) {
            return self.write_cells::<T>(path, matrix, &options.shape_for(matrix), options);
        }
        if !options.sparse {
            // The writer still goes through every chunk, however empty.
            matrix.check_pass_over(matrix.cols())?;
        }
        let order = if options.sparse && matrix.is_sparse() { matrix.stored_order() } else { Order::Rows };
        let lines = if order == Order::Rows { matrix.clone() } else { matrix.transposed() };
        let (folder, keeps_zeros) = (self.shared.folder.clone(), options.sparse && options.keeps_zeros);
        self.write_rows(path, [matrix.rows(), matrix.cols()], order, options, &mut |take| {
            lines.copy_lines::<T>(&folder, keeps_zeros, &mut |block| take(Rows::Sparse(block)))
        })
    }

    /// The cells of the matrix in row order are the elements of `shape`, and each index of its first axis has whole rows.
    pub(in crate::writer) fn write_cells<T: Element>(
        &mut self,
        path: &str,
        matrix: &Matrix,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<()> {
        if shape.is_empty() {
            return self.write(path, &ndarray::arr0(matrix.read::<T>()?[[0, 0]]), options);
        }
        if shape == [matrix.rows(), matrix.cols()] && !shape.contains(&0) && !options.pack {
            let planned = self.plan(path, T::TYPE, shape, options)?;
            if let Some(width) = matrix.strip_width(planned.chunk_shape().map_or(1, |chunks| chunks[1]), T::TYPE) {
                return self.write_reversed::<T>(path, &matrix.transposed(), &shape[..1], width, options);
            }
        }
        let folder = self.shared.folder.clone();
        self.write_dense_rows::<T>(path, shape, options, &mut |take| {
            let mut take = |block: &InputArray<'_>| take(Rows::Dense(block));
            matrix.copy_rows::<T>(&folder, &mut in_records(shape[1..].iter().product(), &mut take))
        })
    }

    /// The description that a dataset would get.
    fn plan(&mut self, path: &str, kind: ElementType, shape: &[u64], options: &WriteOptions) -> Result<Description> {
        self.check_path(path, options)?;
        describe(options.datatype_for(kind), shape, false, options).map_err(|error| self.blame(path, error))
    }

    /// Writes a matrix whose rows have `row_shape` with all its axes reversed, `height` rows at a time.
    pub(in crate::writer) fn write_reversed<T: Element>(
        &mut self,
        path: &str,
        matrix: &Matrix,
        row_shape: &[u64],
        height: u64,
        options: &WriteOptions,
    ) -> Result<()> {
        matrix.check_pass_over(matrix.cols())?;
        let shape = Vec::from_iter(row_shape.iter().rev().copied().chain([matrix.rows()]));
        let draft = self.draft(path, T::TYPE, &shape, Filling::Tiles, options, None)?;
        for block in matrix.row_blocks::<T>().height(height) {
            let block = block?;
            let corner = Vec::from_iter(row_shape.iter().map(|_| 0).chain([block.first_row]));
            Borrowed::with_view(block.values.view(), |rows| {
                draft.write_tile_to_draft(&corner, &rows.with_row_shape(row_shape).reversed())
            })?;
        }
        self.link_draft(path, &draft, options)
    }
}

/// Passes blocks of rows on as whole records of `width` cells, each of which may take several rows.
fn in_records<T: Element>(
    width: u64,
    take: &mut dyn FnMut(&InputArray<'_>) -> Result<()>,
) -> impl FnMut(ArrayView2<'_, T>) -> Result<()> {
    let mut held = Vec::<T>::new();
    move |block| {
        if block.ncols() as u64 == width {
            return Borrowed::with_view(block, &mut *take);
        }
        reserve(&mut held, block.len() as u64)?;
        held.extend(block);
        let shape = [held.len() as u64 / width, width];
        let count = (shape[0] * width) as usize;
        if count > 0 {
            let cells = Borrowed::of_bytes(bytemuck::cast_slice(&held[..count]), size_of::<T>());
            take(&InputArray::new(&cells, T::TYPE, &shape, Order::Rows))?;
            held.drain(..count);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis};

    use super::*;
    use crate::object::File;

    fn file_of(folder: &tempfile::TempDir, name: &str, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<File> {
        let mut out = Writer::create(folder.path().join(name))?;
        write(&mut out)?;
        out.commit_without_sync().and_then(|()| File::open(folder.path().join(name)))
    }

    #[test]
    fn only_what_would_take_several_passes_goes_in_strips() -> Result<()> {
        let (folder, plain) = (tempfile::tempdir()?, WriteOptions::default());
        let file = file_of(&folder, "in.h5", |out| {
            out.tiles::<f64>("rows", &[1 << 20, 100], &plain.clone().gzip(1))?;
            out.tiles::<f64>("squares", &[1 << 14, 1 << 14], &plain.clone().chunks(&[128, 128])).map(drop)
        })?;
        let (rows, squares) = (file.matrix("rows")?, file.matrix("squares")?);
        assert!(rows.transposed().strip_width(1000, f64::TYPE).is_some_and(|width| width % 1000 == 0));
        assert_eq!(rows.transposed().strip_width(1 << 20, f64::TYPE), None);
        for matrix in [rows.slice(..1000, ..)?.transposed(), rows, squares.transposed()] {
            assert_eq!(matrix.strip_width(1, f64::TYPE), None);
        }
        Ok(())
    }

    #[test]
    fn a_record_is_put_together_from_several_blocks() -> Result<()> {
        let (rows, mut records) = (Array2::from_shape_fn((6, 2), |(row, col)| (2 * row + col) as u8), Vec::new());
        let mut take = |block: &InputArray<'_>| {
            let mut cells = vec![0; block.count() as usize];
            crate::pipeline::gather_all(block, u8::TYPE, &mut cells).map(|()| records.push(cells))
        };
        rows.axis_chunks_iter(Axis(0), 2).try_for_each(in_records(6, &mut take))?;
        assert_eq!(records, [[0, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11]]);
        Ok(())
    }

    #[test]
    fn strips_and_sparse_selections_keep_large_integers() -> Result<()> {
        let values = Array2::from_shape_fn((50, 7), |(row, col)| (i64::MAX - row as i64) * ((row + col) % 2) as i64);
        let (folder, plain) = (tempfile::tempdir()?, WriteOptions::default().keep_type());
        let input = file_of(&folder, "in.h5", |out| {
            out.write("dense", &values, &plain).and_then(|()| out.write("csr", &values, &plain.clone().sparse()))
        })?;
        let (dense, picked) = (input.matrix("dense")?, input.matrix("csr")?.select_rows(&[9, 2, 9])?);
        let file = file_of(&folder, "out.h5", |out| {
            out.write_reversed::<i64>("contiguous", &dense, &[7], 16, &plain)?;
            out.write_reversed::<i64>("chunked", &dense, &[7], 16, &plain.clone().chunks(&[3, 8]).gzip(1))?;
            out.write_matrix("csc", &picked.select_cols(&[6, 1])?.transposed(), &plain.clone().sparse())
        })?;
        for path in ["contiguous", "chunked"] {
            assert_eq!(file.matrix(path)?.read::<i64>()?, values.t());
        }
        let csc = file.matrix("csc")?;
        assert_eq!((csc.stored_order(), csc.element_type()), (Order::Columns, ElementType::Int64));
        assert_eq!(csc.read::<i64>()?, values.select(Axis(0), &[9, 2, 9]).select(Axis(1), &[6, 1]).t());
        Ok(())
    }
}

//! Writes an AnnData whose `X` is a matrix of an open file.

use super::options_for;
use super::subset::Subset;
use crate::error::Result;
use crate::matrix::conventions::anndata::layout::{Encoding, FRAMES};
use crate::matrix::conventions::anndata::selection::Selection;
use crate::matrix::{Matrix, Table};
use crate::object::join;
use crate::writer::{TableFormat, WriteOptions, Writer};

impl Writer {
    /// Writes an AnnData at `path`, which is `/` for an `.h5ad` file, in bounded memory. Its `X` is the matrix, in its
    /// own type and sparse if that is, and `obs` and `var` have its names and annotations. If this fails, nothing is
    /// added and the writer can still be used.
    ///
    /// If the matrix is `X`, a layer or `raw/X` of an AnnData, all other parts come along with the same rows and
    /// columns, as in Python's `adata[rows, cols].copy()`. What cannot be subset is left out with a warning. An
    /// AnnData without `X` is subset through the matrix at its own path, and the result has no `X` either. The layers
    /// and embeddings of a Loom file come along too. Rows stay rows, so transpose that to get cells in `obs`.
    ///
    /// The filters of the options apply to all parts, and the rest to `X`.
    ///
    /// ```no_run
    /// use h5matrix::{File, WriteOptions, Writer};
    ///
    /// let cells = File::open("cells.h5ad")?.matrix("/X")?.select_rows(&[7, 2, 40])?;
    /// let mut out = Writer::create("three.h5ad")?;
    /// out.write_anndata("/", &cells, &WriteOptions::default().gzip(4))?;
    /// out.commit()?;
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    pub fn write_anndata(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        self.start_anndata(path, options, |writer| {
            if let Some(selection) = Selection::of(matrix)? {
                return Subset::new(writer, path, selection, options).write(matrix);
            }
            let sides = [(matrix.row_table()?, matrix.rows()), (matrix.col_table()?, matrix.cols())];
            for (name, (table, rows)) in FRAMES.into_iter().zip(sides) {
                let table = table.unwrap_or_else(|| Table::numbered(matrix.object(), rows));
                writer.copy_table(
                    &join(path, name),
                    &table,
                    TableFormat::AnnData,
                    &options_for(name, &[rows], options),
                )?;
            }
            writer.write_loom_parts(path, matrix, options)?;
            writer.write_element(&join(path, "X"), matrix, options)?;
            if matrix.has_genes_for_rows() {
                let file = &writer.shared.name;
                log::warn!("{file}: obs has the genes and var the cells; transpose the matrix to get cells in obs");
            }
            Ok(())
        })
    }

    /// Writes a matrix in its own type and form, unless the options ask for others, and marks its encoding.
    pub(super) fn write_element(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let mut options = options.clone();
        options.keeps_type |= !options.pack;
        options.sparse |= matrix.is_sparse();
        (options.keeps_zeros, options.keeps_names) = (true, false);
        self.write_matrix(path, matrix, &options)?;
        if options.sparse { Ok(()) } else { self.mark_encoding(path, Encoding::Array) }
    }
}

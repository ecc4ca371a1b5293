//! Adds parts to an AnnData, each checked against its cells and genes.

use std::borrow::Cow;

use ndarray::{AsArray, Dimension};

use super::arrays::encoding_for;
use super::shapes::Shaped;
use crate::element::Element;
use crate::error::{Result, bail, ensure};
use crate::format::datatype::Datatype;
use crate::matrix::conventions::anndata::layout::{Encoding, MAPPINGS};
use crate::matrix::{CscArray, CsrArray, Matrix, TableBlock};
use crate::object::join;
use crate::writer::tree::{AttributesOf, names};
use crate::writer::{TableFormat, WriteOptions, Writer};

/// Adds parts to an AnnData. It comes from [`Writer::anndata`] or [`Writer::create_anndata`], and the writer commits.
///
/// A part is named by its path within the AnnData, which says what shape it must have:
///
/// | name | shape |
/// |---|---|
/// | `X`, `layers/NAME` | cells by genes |
/// | `obsm/NAME`, `varm/NAME` | a row for each cell, or for each gene |
/// | `obsp/NAME`, `varp/NAME` | cells by cells, or genes by genes |
/// | `raw/X` | a row for each cell; if there is no `raw`, this makes one whose genes are numbered |
/// | `raw/var`, `raw/varm/NAME` | a row for each gene of `raw` |
/// | `uns/NAME`, `uns/NAME/NAME` and so on | any |
///
/// A name that is taken needs [`WriteOptions::replace`]. A call that fails adds nothing.
///
/// ```no_run
/// use h5matrix::ndarray::Array2;
/// use h5matrix::{WriteOptions, Writer};
///
/// let mut out = Writer::append("cells.h5ad")?;
/// out.anndata("/")?.write("obsm/X_umap", &Array2::<f32>::zeros((2700, 2)), &WriteOptions::default())?;
/// out.commit()?;
/// # Ok::<(), h5matrix::Error>(())
/// ```
#[derive(Debug)]
pub struct AnnDataWriter<'w> {
    writer: &'w mut Writer,
    root: String,
}

impl<'w> AnnDataWriter<'w> {
    pub(super) fn new(writer: &'w mut Writer, root: &str) -> Self {
        Self { writer, root: root.into() }
    }

    /// Writes an array in its own type. It is stored as CSR if the options say [sparse](WriteOptions::sparse). In `uns`,
    /// an array without axes is a number.
    pub fn write<'a, T: Element, D: Dimension>(
        &mut self,
        name: &str,
        array: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        let array = array.into();
        let shape = Vec::from_iter(array.shape().iter().map(|&extent| extent as u64));
        self.add_numbers(name, &shape, |writer, path| writer.write(path, array, options))
    }

    /// Writes a matrix as CSR.
    pub fn write_csr<T: Element>(&mut self, name: &str, matrix: &CsrArray<T>, options: &WriteOptions) -> Result<()> {
        self.add_numbers(name, &matrix.shape, |writer, path| writer.write_csr(path, matrix, &options.clone().sparse()))
    }

    /// Writes a matrix as CSC.
    pub fn write_csc<T: Element>(&mut self, name: &str, matrix: &CscArray<T>, options: &WriteOptions) -> Result<()> {
        self.add_numbers(name, &matrix.shape, |writer, path| writer.write_csc(path, matrix, &options.clone().sparse()))
    }

    /// Streams a matrix of an open file, in its own type, and sparse if it is.
    pub fn write_matrix(&mut self, name: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let shaped = Shaped::array(&[matrix.rows(), matrix.cols()]);
        self.add(name, &shaped, |writer, path| writer.write_element(path, matrix, options))
    }

    /// Writes a data frame in `obsm`, `varm` or `uns`, or in place of `obs`, `var` or `raw/var`. A frame in `obsm` must have
    /// the names of `obs` as its index, and one in `varm` those of `var`.
    pub fn write_table(&mut self, name: &str, table: &TableBlock, options: &WriteOptions) -> Result<()> {
        let shaped = Shaped { shape: vec![table.rows() as u64], encoding: Encoding::Frame };
        self.add(name, &shaped, |writer, path| {
            let table = if names(name)[0] == "uns" { Cow::Borrowed(table) } else { table.with_text_index()? };
            writer.write_table(path, &table, TableFormat::AnnData, options)
        })
    }

    /// Writes a list of strings, such as the colours of a column's categories in `uns`.
    pub fn write_strings(&mut self, name: &str, strings: &[impl AsRef<str>], options: &WriteOptions) -> Result<()> {
        self.add(name, &Shaped::array(&[strings.len() as u64]), |writer, path| {
            writer.write_strings(path, strings, options)?;
            writer.mark_encoding(path, Encoding::StringArray)
        })
    }

    /// Writes one string in `uns`.
    pub fn write_text(&mut self, name: &str, text: &str, options: &WriteOptions) -> Result<()> {
        self.add(name, &Shaped::array(&[]), |writer, path| {
            writer.write_values(path, &Datatype::string(), &[], [text], options)?;
            writer.mark_encoding(path, Encoding::String)
        })
    }

    /// Has `write` store numbers of this shape at the path that it is given, as a dataset or as a sparse group.
    pub(crate) fn add_numbers(
        &mut self,
        name: &str,
        shape: &[u64],
        write: impl FnOnce(&mut Writer, &str) -> Result<()>,
    ) -> Result<()> {
        self.add(name, &Shaped::array(shape), |writer, path| {
            write(writer, path)?;
            writer.mark_numbers(path, shape)
        })
    }

    fn add(&mut self, name: &str, shaped: &Shaped, write: impl FnOnce(&mut Writer, &str) -> Result<()>) -> Result<()> {
        let (root, part) = (self.root.as_str(), names(name));
        let path = join(root, &part.join("/"));
        let (anndata, starts_raw) = self.writer.change(&path, |writer, output| {
            match part[..] {
                ["obs" | "var", _, ..] => bail!(InvalidArgument, "a column is added to its data frame with add_column"),
                ["X" | "obs" | "var"] | ["raw", "X" | "var"] | ["raw", "varm", _] | ["uns", _, ..] => {}
                [mapping, _] if MAPPINGS.contains(&mapping) => {}
                _ => bail!(
                    InvalidArgument,
                    "a part is X, or has a name in uns or in one of raw, {}",
                    MAPPINGS.join(", ")
                ),
            }
            let root = writer.tree.find(root)?;
            let starts_raw = part[0] == "raw" && !writer.inspect(output).has_raw(root)?;
            if starts_raw {
                ensure!(part[1] == "X", NotFound, "the AnnData has no raw; writing raw/X makes one");
                let has_old = writer.tree.follow(root, "raw.X")?.is_some();
                ensure!(!has_old, Unsupported, "raw is stored as before anndata 0.7; write the AnnData again first");
            }
            let mut group = root;
            for name in &part[..if starts_raw { 0 } else { part.len() - 1 }] {
                let Some(next) = writer.tree.follow(group, name)? else { break };
                writer.read_back(next, output)?;
                let encoding = Encoding::of(&AttributesOf(&writer.tree, next))?;
                let takes_entries = matches!(encoding, None | Some(Encoding::Dict | Encoding::Raw));
                ensure!(takes_entries && writer.tree.nodes[next].is_group(), WrongKind, "{name:?} is not a dictionary");
                group = next;
            }
            writer.inspect(output).check_arrival(root, &part, shaped).map(|()| (root, starts_raw))
        })?;
        self.writer.atomically(|writer| {
            if starts_raw {
                writer.start_raw(&join(root, "raw"), shaped.shape[1])?;
            }
            writer.make_dicts_above(root, &part)?;
            write(writer, &path)?;
            writer.change(&path, |writer, output| {
                let node = writer.tree.find(&path)?;
                writer.inspect(output).check_names_of(anndata, &part, node)
            })
        })
    }
}

impl Writer {
    /// Gives a dataset of numbers its encoding. A sparse group has one already.
    pub(crate) fn mark_numbers(&mut self, path: &str, shape: &[u64]) -> Result<()> {
        match self.tree.has_group(path) {
            true => Ok(()),
            false => self.mark_encoding(path, encoding_for(&Datatype::of(f64::TYPE), shape)),
        }
    }
}

//! Writes an AnnData, adds to one, and keeps it loadable when the file is changed.

mod arrays;
mod from_loom;
mod from_matrix;
mod guard;
mod mudata;
mod parts;
mod row_names;
mod shapes;
mod subset;
mod uns;

pub use self::parts::AnnDataWriter;
pub(super) use self::row_names::GivenNames;
use super::tree::{IF_TAKEN, ROOT, names};
use super::{TableFormat, WriteOptions, Writer};
use crate::error::{Result, ensure};
use crate::matrix::conventions::anndata::layout::{
    ENCODING_TYPE, ENCODING_VERSION, Encoding, FRAMES, MAPPINGS, frames_for, is_slot,
};
use crate::matrix::table::UNNAMED_INDEX;
use crate::matrix::{Column, TableBlock};
use crate::object::join;
use crate::storage::memory::{check_fits, reserve};

/// About what a name that is a number takes in memory.
const NAME_BYTES: usize = 64;

impl Writer {
    /// Starts an AnnData of this many cells and genes at `path`, which is `/` for an `.h5ad` file. The tables `obs` and
    /// `var` have a row for each of them, and their index has the names. Without a table or an index, the names are
    /// the numbers from 0. `X` and the rest are then added through the result.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{Column, TableBlock, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("cells.h5ad");
    /// let obs = TableBlock::new([("depth", Column::from(vec![7i32, 9]))])?.with_index("_index", vec!["c1", "c2"])?;
    /// let (mut out, options) = (Writer::create(&path)?, WriteOptions::default().gzip(4));
    /// let mut cells = out.create_anndata("/", [2, 3], Some(&obs), None, &options)?;
    /// cells.write("X", &array![[1f32, 0.0, 2.0], [0.0, 5.0, 0.0]], &options)?;
    /// out.commit()?;
    /// assert_eq!(h5matrix::File::open(&path)?.matrix("*")?.row_names()?.unwrap(), ["c1", "c2"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn create_anndata(
        &mut self,
        path: &str,
        shape: [u64; 2],
        obs: Option<&TableBlock>,
        var: Option<&TableBlock>,
        options: &WriteOptions,
    ) -> Result<AnnDataWriter<'_>> {
        self.start_anndata(path, options, |writer| {
            for ((name, table), length) in FRAMES.into_iter().zip([obs, var]).zip(shape) {
                let (frame, options) = (join(path, name), options_for(name, &[length], options));
                writer.write_frame(&frame, length, table, &options).map_err(|error| writer.blame(&frame, error))?;
            }
            Ok(())
        })?;
        Ok(AnnDataWriter::new(self, path))
    }

    /// Opens the AnnData at `path`, which is `/` in an `.h5ad` file, to add layers, embeddings and other parts to it.
    /// [`Writer::add_column`] adds to its `obs` and `var`.
    pub fn anndata(&mut self, path: &str) -> Result<AnnDataWriter<'_>> {
        self.change(path, |writer, output| {
            let node = writer.tree.lookup(path)?;
            let is_anndata = node.map_or(Ok(false), |node| writer.inspect(output).is_anndata(node))?;
            ensure!(is_anndata, WrongKind, "this is not an AnnData, which has the data frames obs and var");
            Ok(())
        })?;
        Ok(AnnDataWriter::new(self, path))
    }

    /// Sets the two attributes by which anndata knows what the object at `path` is.
    pub(crate) fn mark_encoding(&mut self, path: &str, encoding: Encoding) -> Result<()> {
        self.attribute(path, ENCODING_TYPE, encoding.name())?;
        self.attribute(path, ENCODING_VERSION, encoding.version())
    }

    /// Makes the groups of an AnnData, and has `fill` write the rest. If that fails, nothing is added or replaced.
    fn start_anndata(
        &mut self,
        path: &str,
        options: &WriteOptions,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.atomically(|writer| {
            if path.starts_with('/') && names(path).is_empty() {
                writer.clear_root(options.replace || writer.replaces)?;
            } else {
                writer.new_group(path, options)?;
            }
            writer.mark_encoding(path, Encoding::AnnData)?;
            MAPPINGS.iter().chain(&["uns"]).try_for_each(|name| writer.new_dict(&join(path, name)))?;
            fill(writer).map_err(|error| writer.blame(path, error))
        })
    }

    /// The root cannot be replaced, so the parts of any earlier AnnData go one by one.
    fn clear_root(&mut self, may_replace: bool) -> Result<()> {
        self.change("/", |writer, _| {
            for (name, _) in writer.tree.members(ROOT)? {
                if let Some(name) = str::from_utf8(&name).ok().filter(|name| is_slot(name)) {
                    ensure!(may_replace, AlreadyExists, "the name {name:?} is taken; {IF_TAKEN}");
                    writer.tree.delete(name)?;
                }
            }
            Ok(())
        })
    }

    fn new_dict(&mut self, path: &str) -> Result<()> {
        self.new_group(path, &WriteOptions::default())?;
        self.mark_encoding(path, Encoding::Dict)
    }

    /// Makes the missing groups on the way from `root` to its `part`.
    fn make_dicts_above(&mut self, root: &str, part: &[&str]) -> Result<()> {
        let mut path = root.to_owned();
        for name in &part[..part.len().saturating_sub(1)] {
            path = join(&path, name);
            if !self.contains(&path)? {
                self.new_dict(&path)?;
            }
        }
        Ok(())
    }

    /// Makes the group `raw` for this many genes, whose names are numbers. It takes the place of Python's `None`.
    fn start_raw(&mut self, path: &str, genes: u64) -> Result<()> {
        self.new_group(path, &WriteOptions::default().replace())?;
        self.mark_encoding(path, Encoding::Raw)?;
        self.new_dict(&join(path, "varm"))?;
        self.write_frame(&join(path, "var"), genes, None, &WriteOptions::default())
    }

    fn write_frame(&mut self, path: &str, rows: u64, table: Option<&TableBlock>, options: &WriteOptions) -> Result<()> {
        let Some(table) = table.filter(|table| table.index().is_some() || !table.columns().is_empty()) else {
            let mut numbers = Vec::new();
            check_fits(rows, NAME_BYTES).and_then(|()| reserve(&mut numbers, rows))?;
            numbers.extend((0..rows).map(|number| number.to_string()));
            let table = TableBlock::new([] as [(&str, Column); 0])?.with_index(UNNAMED_INDEX, numbers)?;
            return self.write_table(path, &table, TableFormat::AnnData, options);
        };
        ensure!(
            table.rows() as u64 == rows,
            InvalidArgument,
            "it has {} rows, but the shape needs {rows}",
            table.rows()
        );
        self.write_table(path, &*table.with_text_index()?, TableFormat::AnnData, options)
    }
}

/// The options for a part of this shape, given those for `X`. It gets the filters, and can take more cells if `X` can.
fn options_for(part: &str, shape: &[u64], of_x: &WriteOptions) -> WriteOptions {
    let has_rows_of_cells = matches!(frames_for(&names(part)), Some([Some("obs"), other]) if other != Some("obs"));
    match (of_x.max_shape.as_deref(), shape) {
        (Some([most_rows, ..]), [_, rest @ ..]) if has_rows_of_cells => of_x
            .filters_only()
            .max_shape(&Vec::from_iter([*most_rows].into_iter().chain(rest.iter().copied().map(Some)))),
        _ => of_x.filters_only(),
    }
}

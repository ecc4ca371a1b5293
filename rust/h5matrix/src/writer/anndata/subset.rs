//! Writes all parts of an AnnData for some of its cells and genes, as anndata's `adata[rows, cols].copy()` has them.

use std::sync::Arc;

use super::arrays::{is_ordinary, picked_shape, stored_exactly_as_read};
use super::options_for;
use super::uns::KeptCategories;
use crate::error::{Error, Result, error, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::matrix::conventions::anndata::layout::{
    COLUMN_ORDER, Encoding, FRAMES, MAPPINGS, OLD_GRAPHS, frames_for, is_slot,
};
use crate::matrix::conventions::anndata::selection::{Selection, picked, stored_matrix};
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, Group, Object, ObjectKind, join};
use crate::pipeline::{Picks, ReadOptions};
use crate::writer::{TableFormat, WriteOptions, Writer};

pub(super) struct Subset<'a> {
    pub writer: &'a mut Writer,
    /// The path of the new AnnData.
    pub root: &'a str,
    pub source: Group,
    /// The options for `X`.
    pub options: &'a WriteOptions,
    /// For all but `X`, whose progress is the only one that is counted.
    pub reading: ReadOptions,
    /// The cells, and the genes of the matrix.
    axes: [Axis; 2],
    is_transposed: bool,
}

/// What is taken of the rows of one frame of the source, and so of all that is aligned with it.
#[derive(Clone)]
pub(super) struct Axis {
    frame: &'static str,
    length: u64,
    pub picks: Arc<Picks>,
}

impl<'a> Subset<'a> {
    pub(super) fn new(writer: &'a mut Writer, root: &'a str, selection: Selection, options: &'a WriteOptions) -> Self {
        let Selection { root: source, frames, shape, picks, is_transposed, options: reading } = selection;
        let reading = reading.for_step(0, 0, picks[0].len().saturating_mul(picks[1].len()));
        let axes =
            [0, 1].map(|axis| Axis { frame: frames[axis], length: shape[axis], picks: Arc::clone(&picks[axis]) });
        Self { writer, root, source, options, reading, axes, is_transposed }
    }

    pub(super) fn write(mut self, matrix: &Matrix) -> Result<()> {
        let (axes, mut kept) = (self.axes.clone(), Vec::new());
        for (axis, name) in axes.iter().zip(FRAMES) {
            let frame = self.source.object(axis.frame)?;
            kept.extend(self.write_frame(&frame, Some(axis), self.oriented(name))?);
        }
        // With raw's genes for columns, the result is that of anndata's `raw.to_adata()`.
        let is_raw = axes[1].frame != FRAMES[1];
        for mapping in MAPPINGS {
            let stored = match mapping {
                "layers" | "varp" if is_raw => continue,
                "varm" => format!("{}m", axes[1].frame),
                _ => mapping.into(),
            };
            let frames = frames_for(&[mapping, ""]).unwrap_or_default().into_iter().flatten();
            let own = Vec::from_iter(frames.map(|frame| axes[usize::from(frame != FRAMES[0])].clone()));
            self.write_mapping(&stored, &own, self.oriented(mapping))?;
        }
        let graphs = self.write_old_graphs()?;
        if !is_raw {
            self.write_raw()?;
        }
        self.write_uns(&kept, &graphs)?;
        for link in self.source.links()?.iter().filter(|link| !is_slot(&link.name)) {
            self.leave_out(&join(self.source.path(), &link.name), "it is no part of an AnnData");
        }
        // The matrix of an AnnData without X is that AnnData itself.
        if matrix.object().path() == self.source.path() { Ok(()) } else { self.write_x(matrix) }
    }

    fn write_x(&mut self, matrix: &Matrix) -> Result<()> {
        let (path, options) = (join(self.root, "X"), self.options);
        let is_converted = options.stored_as.is_some() || options.sparse || options.pack;
        match matrix.object().clone().into_dataset() {
            Ok(dataset) if dataset.shape().len() != 2 => {
                Err(dataset.blame(error!(WrongType, "X needs two axes, and this has the shape {:?}", dataset.shape())))
            }
            Ok(dataset) if !is_converted && !stored_exactly_as_read(dataset.datatype()) => {
                // The matrix of records or arrays has other rows and columns than its dataset.
                self.check_shape(&dataset, dataset.shape(), &self.axes)?;
                let (dataset, picks) = (dataset.with_options(self.for_one_pass()), picks_of(&self.axes));
                self.writer.write_picked(&path, &dataset, &picks, self.is_transposed, options)
            }
            _ => self.writer.write_element(&path, matrix, options),
        }
    }

    /// The chunk cache would only fill up.
    fn for_one_pass(&self) -> ReadOptions {
        self.reading.clone().bypassing_cache()
    }

    /// The name that a part has in the result.
    fn oriented(&self, name: &'static str) -> &'static str {
        let pairs = [FRAMES, ["obsm", "varm"], ["obsp", "varp"]];
        let pair = pairs.into_iter().find(|pair| self.is_transposed && pair.contains(&name));
        pair.map_or(name, |pair| pair[usize::from(pair[0] == name)])
    }

    /// The part of the source at this path, unless it has none or Python's `None` there.
    pub(super) fn find(&self, path: &str) -> Result<Option<Object>> {
        let mut object = (*self.source).clone();
        for name in path.split('/') {
            match object.into_group() {
                Ok(group) if group.stored_link(name.as_bytes())?.is_some() => object = group.object(name)?,
                _ => return Ok(None),
            }
        }
        Ok((Encoding::of(&object)? != Some(Encoding::Null)).then_some(object))
    }

    fn leave_out(&self, path: &str, reason: &str) {
        log::warn!("{}: {path} is left out of {}, since {reason}", self.source.file().name(), self.writer.shared.name);
    }

    /// Writes the members of the mapping at `stored` into the group `part`.
    fn write_mapping(&mut self, stored: &str, axes: &[Axis], part: &str) -> Result<()> {
        let Some(mapping) = self.find(stored)? else { return Ok(()) };
        if mapping.kind() == ObjectKind::Group {
            let group = mapping.into_group()?;
            return group.links()?.iter().try_for_each(|link| {
                self.write_aligned(&group.object(&format!("./{}", link.name))?, axes, &join(part, &link.name))
            });
        }
        // Before 0.7 it was a vector of records, with a member for each matrix.
        let records = mapping.into_dataset()?;
        let TypeClass::Compound(members) = records.datatype().type_class() else {
            return Err(records.blame(error!(WrongType, "it must be a group, or a dataset of records")));
        };
        members
            .iter()
            .try_for_each(|member| self.write_dense(&records.member(&member.name)?, axes, &join(part, &member.name)))
    }

    /// Gives the names in `uns/neighbors` of the graphs that it has moved.
    fn write_old_graphs(&mut self) -> Result<Vec<&'static str>> {
        let mut moved = Vec::new();
        for name in OLD_GRAPHS {
            let Some(graph) = self.find(&format!("uns/neighbors/{name}"))? else { continue };
            let is_dense = unless_damaged(graph.clone().into_dataset().map(|dataset| dataset.shape().len() == 2))?;
            if is_dense || matches!(Encoding::of(&graph)?, Some(Encoding::Csr | Encoding::Csc)) {
                let part = join(self.oriented("obsp"), name);
                let path = join(self.root, &part);
                if self.writer.contains(&path)? {
                    self.writer.change(&path, |writer, _| writer.tree.delete(&path))?;
                }
                self.write_aligned(&graph, &[self.axes[0].clone(), self.axes[0].clone()], &part)?;
                moved.push(name);
            }
        }
        Ok(moved)
    }

    /// raw keeps all of its genes.
    fn write_raw(&mut self) -> Result<()> {
        for (x, frame) in [("raw/X", "raw/var"), ("raw.X", "raw.var")] {
            let Some(x) = self.find(x)? else { continue };
            if self.is_transposed {
                self.leave_out(x.path(), "raw has no place in a transposed AnnData");
                return Ok(());
            }
            let (var, path) = (self.source.object(frame)?, join(self.root, "raw"));
            let length = Table::open(&var)?.rows();
            let genes = Axis { frame, length, picks: Picks::range(0..length).into() };
            self.writer.new_dict(&join(&path, "varm"))?;
            self.writer.mark_encoding(&path, Encoding::Raw)?;
            self.write_frame(&var, None, "raw/var")?;
            self.write_mapping(&format!("{frame}m"), std::slice::from_ref(&genes), "raw/varm")?;
            return self.write_aligned(&x, &[self.axes[0].clone(), genes], "raw/X");
        }
        Ok(())
    }

    /// Writes an element whose first axes are these as `part`.
    pub(super) fn write_aligned(&mut self, element: &Object, axes: &[Axis], part: &str) -> Result<()> {
        match (Encoding::of(element)?, axes) {
            _ if element.kind() == ObjectKind::Dataset => {
                self.write_dense(&element.clone().into_dataset()?, axes, part)
            }
            (Some(Encoding::Csr | Encoding::Csc), _) => self.write_numbers(stored_matrix(element)?, axes, part),
            (Some(Encoding::Frame), [] | [_]) => self.write_frame(element, axes.first(), part).map(drop),
            (Some(Encoding::Awkward), _) => {
                self.leave_out(element.path(), "an awkward array cannot be subset");
                Ok(())
            }
            _ => Err(element.blame(error!(Unsupported, "only arrays, sparse matrices and data frames can be subset"))),
        }
    }

    fn write_dense(&mut self, dataset: &Dataset, axes: &[Axis], part: &str) -> Result<()> {
        if dataset.shape().len() == 2 && stored_exactly_as_read(dataset.datatype()) {
            return self.write_numbers(dataset.as_matrix()?, axes, part);
        }
        self.check_shape(dataset, dataset.shape(), axes)?;
        let (dataset, picks, swaps) = (dataset.with_options(self.for_one_pass()), picks_of(axes), self.swaps(axes));
        let options = options_for(part, &picked_shape(&dataset, &picks, swaps), self.options);
        self.writer.write_picked(&join(self.root, part), &dataset, &picks, swaps, &options)
    }

    fn write_numbers(&mut self, whole: Matrix, axes: &[Axis], part: &str) -> Result<()> {
        self.check_shape(whole.object(), &[whole.rows(), whole.cols()], axes)?;
        let matrix = picked(whole, &picks_of(axes)).with_options(self.reading.clone());
        let matrix = if self.swaps(axes) { matrix.transposed() } else { matrix };
        let options = options_for(part, &[matrix.rows(), matrix.cols()], self.options);
        self.writer.write_element(&join(self.root, part), &matrix, &options)
    }

    /// Only what has both cells and genes is transposed with `X`.
    fn swaps(&self, axes: &[Axis]) -> bool {
        self.is_transposed && matches!(axes, [rows, cols] if rows.frame != cols.frame)
    }

    fn check_shape(&self, element: &Object, shape: &[u64], axes: &[Axis]) -> Result<()> {
        let wrong = |Axis { frame, length, .. }: &Axis| -> Error {
            element.blame(error!(Corrupt, "its shape {shape:?} does not fit the {length} rows that {frame} must have"))
        };
        let misfit = axes.iter().enumerate().find(|(index, axis)| shape.get(*index) != Some(&axis.length));
        misfit.map_or(Ok(()), |(_, axis)| Err(wrong(axis)))
    }

    /// Without an axis it is written whole. With one it loses its unused categories, as in anndata.
    fn write_frame(&mut self, frame: &Object, axis: Option<&Axis>, part: &str) -> Result<Vec<KeptCategories>> {
        let (mut table, path) = (Table::open(frame)?.with_options(self.for_one_pass()), join(self.root, part));
        let (rows, drops_categories) = (table.rows(), axis.is_some());
        let axis =
            axis.cloned().unwrap_or_else(|| Axis { frame: "it", length: rows, picks: Picks::range(0..rows).into() });
        self.check_shape(frame, &[rows], std::slice::from_ref(&axis))?;
        // A table would widen 16-bit floats and has no complex numbers, so such columns are written as arrays.
        let (order, mut ordinary, mut unusual) = (table.column_names(), Vec::new(), Vec::new());
        for name in &order {
            match frame.clone().into_group().and_then(|group| group.dataset(&format!("./{name}"))) {
                Ok(column) if !is_ordinary(column.datatype()) => unusual.push((name, column)),
                _ => ordinary.push(name.as_str()),
            }
        }
        table = table.select_columns(&ordinary)?.pick(&axis.picks)?;
        let mut kept = Vec::new();
        if drops_categories {
            let (reduced, columns) = table.without_unused_categories()?;
            let has_them_in_uns = frame.kind() == ObjectKind::Dataset;
            kept.extend(columns.into_iter().map(|(column, is_kept)| KeptCategories {
                column,
                is_kept,
                has_them_in_uns,
            }));
            table = reduced;
        }
        let options = options_for(part, &[table.rows()], self.options);
        self.writer.copy_table(&path, &table, TableFormat::AnnData, &options)?;
        for (name, column) in &unusual {
            self.write_dense(column, std::slice::from_ref(&axis), &join(part, name))?;
        }
        if !unusual.is_empty() {
            self.writer.attribute(&path, COLUMN_ORDER, &order)?;
        }
        Ok(kept)
    }
}

fn picks_of(axes: &[Axis]) -> Vec<Arc<Picks>> {
    axes.iter().map(|axis| Arc::clone(&axis.picks)).collect()
}

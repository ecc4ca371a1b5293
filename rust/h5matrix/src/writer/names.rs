//! Writes the names of a matrix's rows and columns, and keeps them with it when it is moved or deleted.

use super::tree::{AttributesOf, ROOT};
use super::{ValueWriter, WriteOptions, Writer, scales};
use crate::error::Result;
use crate::format::datatype::Datatype;
use crate::matrix::Matrix;
use crate::matrix::conventions::names::{MEMBERS, beside};
use crate::matrix::conventions::netcdf;
use crate::object::join;

/// The names in a chunk of a vector that grows. They are few, so that a small matrix stays small.
const CHUNK_NAMES: u64 = 1024;

/// Takes the names of one axis, in order.
pub(crate) struct NameWriter(ValueWriter);

impl NameWriter {
    pub(crate) fn append(&mut self, names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Result<()> {
        let datatype = self.0.datatype();
        self.0.append_encoded(names.len() as u64, |encoder, elements| {
            let mut places = names.zip(elements.chunks_exact_mut(datatype.size()));
            places.try_for_each(|(name, element)| encoder.string(datatype, name.as_ref(), element))
        })
    }
}

impl Writer {
    /// Starts names for the matrix at `path`, which need not exist yet. Without a count, they can always be extended.
    pub(crate) fn draft_names(&mut self, path: &str, count: Option<u64>, options: &WriteOptions) -> Result<NameWriter> {
        let options = options.filters_only();
        let options = if count.is_none() { options.chunks(&[CHUNK_NAMES]) } else { options };
        self.draft_values_of(path, &Datatype::string(), count, &[], &options).map(NameWriter)
    }

    /// Gives the names to an axis of the dataset or sparse group at `path`. `label` names the index, or is empty.
    pub(crate) fn link_names(&mut self, path: &str, axis: usize, mut names: NameWriter, label: &str) -> Result<()> {
        if self.leaves_out_names(path, axis)? {
            return Ok(());
        }
        let is_group = self.change(path, |writer, _| Ok(writer.tree.has_group(path)))?;
        let vector = if is_group { join(path, MEMBERS[axis]) } else { beside(path, axis) };
        self.atomically(|writer| {
            writer.link_values(&vector, &mut names.0, &WriteOptions::default())?;
            writer.make_scale(&vector, label)?;
            if is_group { Ok(()) } else { writer.attach_scale(path, axis, &vector) }
        })
    }

    /// Opens the names of the rows of a matrix in this file to add to them, if it has names of its own.
    pub(crate) fn extend_row_names(&mut self, matrix: &Matrix) -> Result<Option<NameWriter>> {
        matrix.own_row_names()?.map(|vector| self.extend_values(vector.path()).map(NameWriter)).transpose()
    }

    /// Gives the matrix at `path` the names that `matrix` has.
    pub(super) fn copy_names(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let can_grow = options.sparse || options.max_shape.is_some();
        for (axis, lines) in [matrix.clone(), matrix.transposed()].iter().enumerate() {
            let Some(mut bands) = lines.row_name_bands()? else { continue };
            let mut names = self.draft_names(path, (axis == 1 || !can_grow).then(|| lines.rows()), options)?;
            bands.try_for_each(|band| names.append(band?.iter()))?;
            self.link_names(path, axis, names, &lines.own_row_label()?.unwrap_or_default())?;
        }
        Ok(())
    }

    /// Whether the matrix at `path` cannot keep names that it is given. A warning then says why.
    pub(crate) fn leaves_out_names(&mut self, path: &str, axis: usize) -> Result<bool> {
        let Some(cause) = self.objection_to_names(path)? else { return Ok(false) };
        let lines = ["rows", "columns"][axis];
        log::warn!("{}: {path}: the names of its {lines} are not kept, since {cause}", self.shared.name);
        Ok(true)
    }

    /// Why a matrix at `path` cannot have names of its own, if it cannot.
    pub(super) fn objection_to_names(&mut self, path: &str) -> Result<Option<&'static str>> {
        self.change(path, |writer, output| {
            Ok(if netcdf::says_so(&AttributesOf(&writer.tree, ROOT)) {
                Some("netCDF would take them for dimensions")
            } else if writer.is_in_loom(path) {
                Some("a Loom file has its names in row_attrs and col_attrs")
            } else {
                writer.is_aligned_in_anndata(output, path).then_some("an AnnData has its names in obs and var")
            })
        })
    }

    /// Deletes the names beside the dataset at `path`, which is about to be deleted or replaced. They stay if another
    /// link leads to it.
    pub(crate) fn delete_names(&mut self, path: &str) -> Result<()> {
        for axis in self.companions(path, true)? {
            self.delete_link(&beside(path, axis))?;
        }
        Ok(())
    }

    /// Has `change` move the object at `path` to `new_path`, and moves the names beside it too.
    pub(super) fn keeping_names(
        &mut self,
        path: &str,
        new_path: &str,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let is_same = |writer: &mut Self, other: &str| {
            let tree = &mut writer.tree;
            matches!((tree.link_at(new_path), tree.link_at(other)), (Ok(a), Ok(b)) if (a.0, &a.1) == (b.0, &b.1))
        };
        let mut axes = self.companions(path, false)?;
        axes.retain(|&axis| !is_same(self, &beside(path, axis)));
        self.atomically(|writer| {
            if writer.replaces && !is_same(writer, path) {
                writer.delete_names(new_path)?;
            }
            change(writer)?;
            // Names that cannot follow are still attached.
            if axes.is_empty() || writer.objection_to_names(new_path)?.is_some() {
                return Ok(());
            }
            axes.iter().try_for_each(|&axis| writer.rename_link(&beside(path, axis), &beside(new_path, axis)))
        })
    }

    /// The axes for which the dataset at `path` has names beside it that nothing else uses.
    fn companions(&mut self, path: &str, needs_only_link: bool) -> Result<Vec<usize>> {
        self.change(path, |writer, output| {
            // A path that cannot be followed is left to the call to refuse.
            let mut node_at = |path: &str| match writer.tree.link_at(path) {
                Ok((_, _, member)) => writer.tree.node_of(&member),
                Err(_) => Ok(None),
            };
            let (Some(user), vectors) = (node_at(path)?, [node_at(&beside(path, 0))?, node_at(&beside(path, 1))?])
            else {
                return Ok(Vec::new());
            };
            let node = &writer.tree.nodes[user];
            let has_other_links = node.gained_links > 0 || node.header().is_some_and(|header| header.link_count > 1);
            if vectors == [None; 2] || needs_only_link && has_other_links {
                return Ok(Vec::new());
            }
            writer.read_copies_back(output)?;
            let serves =
                |axis: &usize| vectors[*axis].is_some_and(|scale| scales::serves_only(&writer.tree, scale, user));
            Ok((0..vectors.len()).filter(serves).collect())
        })
    }
}

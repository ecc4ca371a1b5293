//! Holds the names of the data frames in `obsm` and `varm` against those of `obs` and `var`, as anndata does when it loads.
//!
//! Names that a writer was given cannot be read back before the commit, so it keeps a digest of them.

use std::hash::BuildHasher;

use super::shapes::Inspector;
use crate::error::{Result, ensure};
use crate::format::data_layout::DataLayout;
use crate::format::datatype::TypeClass;
use crate::format::{Description, text};
use crate::matrix::conventions::anndata::layout::{Encoding, VALUES};
use crate::object::strings;
use crate::pipeline::parallel::lock;
use crate::writer::dataset::StoredVector;

/// What is kept of the last names that an index was given.
#[derive(Clone, Copy, Default)]
pub(in crate::writer) struct GivenNames {
    rows: u64,
    /// The row after them.
    end: u64,
    digest: u64,
}

impl GivenNames {
    /// Adds the names of the rows from `first` on.
    pub(in crate::writer) fn add(&mut self, first: u64, names: &[String]) {
        let (Self { rows, digest, .. }, count) = (self.ending_at(first), names.len() as u64);
        *self = Self { rows: rows + count, end: first + count, digest: digest.wrapping_add(digest_of(first, names)) };
    }

    /// None of them count if other calls have added rows since.
    fn ending_at(self, row: u64) -> Self {
        if self.end == row { self } else { Self::default() }
    }
}

/// Stands for the names of the rows from `first` on. The digests of different rows add up to that of all.
fn digest_of(first: u64, names: &[String]) -> u64 {
    let hasher = foldhash::quality::FixedState::default();
    (first..).zip(names).fold(0, |sum, named| sum.wrapping_add(hasher.hash_one(named)))
}

/// The index of a frame: the first rows as the file has them, and the last as they were given to this writer.
struct Index {
    node: usize,
    rows: u64,
    given: GivenNames,
    is_nullable: bool,
    is_committed: bool,
}

impl Inspector<'_> {
    /// Refuses a frame whose names differ from those of the frame at the path `axis` from `root`.
    pub(super) fn check_names(&mut self, root: usize, axis: &str, frame: usize) -> Result<()> {
        let Some(owner) = self.find(root, axis)? else { return Ok(()) };
        ensure!(!self.names_differ([frame, owner])?, InvalidArgument, "its index does not have the names of {axis}");
        Ok(())
    }

    /// Refuses new names for the frame `axis` that a data frame beside it does not have.
    pub(super) fn check_names_beside(&mut self, root: usize, axis: &str, frame: usize) -> Result<()> {
        let Some(mapping) = self.find(root, &format!("{axis}m"))? else { return Ok(()) };
        for (name, member) in self.writer.tree.members(mapping)? {
            ensure!(
                !self.names_differ([member, frame])?,
                InvalidArgument,
                "the data frame {axis}m/{} has other names; delete it first, and then write it with the new ones",
                text(&name)
            );
        }
        Ok(())
    }

    /// Frames of different lengths are left to the check of shapes.
    fn names_differ(&mut self, frames: [usize; 2]) -> Result<bool> {
        let Some(one) = self.index_of(frames[0])? else { return Ok(false) };
        let Some(other) = self.index_of(frames[1])?.filter(|other| other.rows == one.rows) else { return Ok(false) };
        // pandas takes no such two for equal.
        ensure!(
            one.is_nullable == other.is_nullable,
            InvalidArgument,
            "a data frame in obsm or varm must have a mask on its index if obs or var has one, and none otherwise"
        );
        if self.trusts_file && one.is_committed && other.is_committed && one.given.rows == other.given.rows {
            return Ok(one.given.digest != other.given.digest);
        }
        Ok(self.digest(&one)?.zip(self.digest(&other)?).is_some_and(|(one, other)| one != other))
    }

    /// Gives `None` for what is no frame of today, or has no index.
    fn index_of(&mut self, frame: usize) -> Result<Option<Index>> {
        if self.encoding(frame)? != Some(Encoding::Frame) {
            return Ok(None);
        }
        let Ok((name, _)) = self.names_in(frame) else { return Ok(None) };
        let Some(column) = self.find(frame, &name)? else { return Ok(None) };
        let is_nullable = self.encoding(column)? == Some(Encoding::NullableString);
        let Some(node) = (if is_nullable { self.find(column, VALUES)? } else { Some(column) }) else { return Ok(None) };
        let Ok(&[rows]) = self.dataset_shape(node).as_deref() else { return Ok(None) };
        let (tree, given) = (&self.writer.tree, self.open_dataset(node).map(|open| *lock(&open.frame.names)));
        let is_committed = tree.nodes[node].header().is_some_and(|header| tree.is_committed(header));
        Ok(Some(Index { node, rows, given: given.unwrap_or_default().ending_at(rows), is_nullable, is_committed }))
    }

    /// Gives `None` unless all names are text, and were either given with their frame or can be read.
    fn digest(&self, index: &Index) -> Result<Option<u64>> {
        let (given, rows) = (index.given.digest, index.rows - index.given.rows);
        if rows == 0 {
            return Ok(Some(given));
        }
        let tree = &self.writer.tree;
        let Some(header) = tree.nodes[index.node].header() else { return Ok(None) };
        let (file, vector) = (tree.file()?, Description::decode(tree.file()?, header)?);
        let is_text = matches!(vector.datatype.type_class(), TypeClass::FixedString(_) | TypeClass::VariableString(_));
        let is_stored =
            matches!(vector.layout, DataLayout::Chunked(_) | DataLayout::Contiguous { address: Some(_), .. });
        if !is_text || !is_stored || vector.external.is_some() || rows > vector.space.count() {
            return Ok(None);
        }
        let mut digest = given;
        StoredVector { file, address: header.address, description: &vector }.in_bands(rows, |first, band| {
            strings(file, &vector.datatype, band).map(|names| digest = digest.wrapping_add(digest_of(first, &names)))
        })?;
        Ok(Some(digest))
    }
}

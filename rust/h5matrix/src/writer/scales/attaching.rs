//! Makes dimension scales, and attaches them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use super::attributes::{CLASS, Dimensions, SCALES, is_about_dimensions};
use super::{join_family, rewrite};
use crate::error::{Result, bail, ensure};
use crate::matrix::conventions::Attributes;
use crate::pipeline::Output;
use crate::writer::Writer;
use crate::writer::tree::{AttributesOf, Body, Tree};

/// A scale for one axis of a dataset, by their nodes.
pub(in crate::writer) struct Attachment {
    pub user: usize,
    axis: usize,
    pub scale: usize,
}

impl Writer {
    /// Makes the dataset at `path` a dimension scale, such as the coordinates along an axis. `name` is the scale's own
    /// name, apart from its path, and may be empty.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("out.h5");
    /// let mut out = Writer::create(&path)?;
    /// out.write("/depth", &[0.5, 1.5], &WriteOptions::default())?;
    /// out.write("/salinity", &array![[35.1, 35.4]], &WriteOptions::default())?;
    /// out.make_scale("/depth", "depth")?;
    /// out.attach_scale("/salinity", 1, "/depth")?;
    /// out.commit()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn make_scale(&mut self, path: &str, name: &str) -> Result<()> {
        self.change(path, |writer, output| {
            ensure!(!name.contains('\0'), InvalidArgument, "a name cannot hold a zero byte");
            let (tree, heap) = (&mut writer.tree, &mut writer.heap);
            let (node, _) = dataset_at(tree, path)?;
            let has_scales = AttributesOf(tree, node).has(SCALES)? || tree.attachments.iter().any(|it| it.user == node);
            ensure!(!has_scales, InvalidArgument, "a dataset that has dimension scales cannot be one");
            let is_taken = AttributesOf(tree, node).has(CLASS)? && !is_scale(tree, node)?;
            ensure!(!is_taken, AlreadyExists, "its attribute {CLASS:?} says that it is something else");
            let name = (!name.is_empty()).then(|| name.to_owned().into());
            let new = Dimensions { is_scale: true, name, ..Dimensions::default() };
            rewrite(tree, node, [&Dimensions::default(), &new], heap, output)
        })
    }

    /// Attaches the [dimension scale](Writer::make_scale) at `scale` to an axis of the dataset at `path`. An axis can
    /// have several, of any length. One that it has already stays as it is.
    pub fn attach_scale(&mut self, path: &str, axis: usize, scale: &str) -> Result<()> {
        let scale = self.change(scale, |writer, _| {
            let (node, _) = dataset_at(&mut writer.tree, scale)?;
            ensure!(is_scale(&writer.tree, node)?, WrongKind, "this is not a dimension scale; make it one first");
            Ok(node)
        })?;
        self.change(path, |writer, _| {
            let (user, rank) = dataset_at(&mut writer.tree, path)?;
            ensure!(axis < rank, OutOfRange, "it has no axis {axis}, since its rank is {rank}");
            ensure!(!is_scale(&writer.tree, user)?, InvalidArgument, "a dimension scale cannot have scales of its own");
            writer.tree.attachments.push(Attachment { user, axis, scale });
            Ok(())
        })
    }

    /// Records the attachments on both sides. It waits for the commit, so that each list is written once, and after
    /// copies and replacements have had their effect on it.
    pub(in crate::writer) fn settle_attachments(&mut self, mut output: &Output) -> Result<()> {
        if self.tree.attachments.is_empty() {
            return Ok(());
        }
        self.show_heap(output)?;
        let (tree, mut changes) = (&mut self.tree, BTreeMap::new());
        for Attachment { user, axis, scale } in std::mem::take(&mut tree.attachments) {
            let space_of = |node: usize| tree.dataspace(node).filter(|_| !tree.nodes[node].is_orphan());
            let Some(space) = space_of(user) else { continue };
            if space_of(scale).is_none() || !is_scale(tree, scale)? {
                let path = tree.nodes[user].path.as_deref().unwrap_or_default();
                log::warn!("{}: {path}: the scale for axis {axis} was deleted or replaced", self.shared.name);
                continue;
            }
            let mut addresses = [0; 2];
            for (node, address) in [user, scale].into_iter().zip(&mut addresses) {
                *address = tree.nodes[node].address.get_or_reserve(&mut output)?;
                if let Entry::Vacant(entry) = changes.entry(node) {
                    let old = Dimensions::decode(tree.file()?, &tree.attributes(node)?);
                    entry.insert([old.clone(), old]);
                }
            }
            changes.entry(user).and_modify(|[_, new]| {
                let axes = new.scales.get_or_insert_default();
                axes.resize(space.shape.len(), Vec::new());
                if !axes[axis].contains(&addresses[1]) {
                    axes[axis].push(addresses[1]);
                }
            });
            changes.entry(scale).and_modify(|[_, new]| new.users.push((addresses[0], axis as i32)));
        }
        for (node, [old, mut new]) in changes {
            let mut seen = HashSet::new();
            new.users.retain(|user| seen.insert(*user));
            rewrite(tree, node, [&old, &new], &mut self.heap, output)?;
        }
        join_family(tree);
        Ok(())
    }
}

/// The node of the dataset at `path`, and its rank.
fn dataset_at(tree: &mut Tree, path: &str) -> Result<(usize, usize)> {
    let node = tree.find(path)?;
    match (&tree.nodes[node].body, tree.dataspace(node)) {
        (Body::Open(dataset), _) => Ok((node, dataset.description.space.shape.len())),
        (_, Some(space)) => Ok((node, space.shape.len())),
        _ => bail!(WrongKind, "this is not a dataset"),
    }
}

pub(super) fn is_scale(tree: &Tree, node: usize) -> Result<bool> {
    Ok(AttributesOf(tree, node).find(CLASS)?.as_ref().is_some_and(is_about_dimensions))
}

/// Whether `scale` is attached to `user` and to nothing else, and is no dimension of netCDF.
pub(in crate::writer) fn serves_only(tree: &Tree, scale: usize, user: usize) -> bool {
    let (stored, address) = (Dimensions::of(tree, scale), |node: usize| tree.nodes[node].address.get());
    let is_copy = |node: usize| tree.nodes[node].header().is_some_and(|header| !tree.is_committed(header));
    // Only the commit leads the attachments of copies to each other.
    if is_copy(scale) && is_copy(user) {
        return stored.is_scale && stored.id.is_none() && stored.users.len() == 1;
    }
    let pending = tree.attachments.iter().filter(|it| it.scale == scale).map(|it| it.user == user);
    let uses = Vec::from_iter(pending.chain(stored.users.iter().map(|&(listed, _)| Some(listed) == address(user))));
    stored.id.is_none() && !uses.is_empty() && !uses.contains(&false)
}

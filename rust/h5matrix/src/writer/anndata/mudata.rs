//! Keeps a MuData in step with its modalities. The container has a row for each of their cells and features, in its
//! frames, maps and masks. Only mudata itself joins those anew, so what would need that is refused.

use super::shapes::Inspector;
use crate::error::{Result, ensure};
use crate::format::text;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::anndata::layout::{
    ENCODING_TYPE, Encoding, FRAMES, MAPS, MODALITIES, is_slot, is_slot_of_mudata,
};
use crate::object::join;
use crate::pipeline::Output;
use crate::writer::Writer;
use crate::writer::tree::{ROOT, names};

/// Whether this member of a MuData holds its modalities, or says where their rows are.
pub(super) fn is_of_modalities(name: &str) -> bool {
    name == MODALITIES || MAPS.contains(&name)
}

impl Inspector<'_> {
    /// The first versions do not say what they are.
    pub(super) fn is_mudata(&mut self, node: usize) -> Result<bool> {
        let has = |name: &str| self.writer.tree.member(node, name.as_bytes()).map(|member| member.is_some());
        if !has(MODALITIES)? || !has(FRAMES[0])? || !has(FRAMES[1])? {
            return Ok(false);
        }
        let says_anndata = self.attributes(node)?.text(ENCODING_TYPE)?.as_deref() == Some(Encoding::AnnData.name());
        Ok(!says_anndata && self.has_frames(node)?)
    }

    fn mudata_at(&mut self, names: &[&str]) -> Option<usize> {
        self.find(ROOT, &names.join("/")).ok()?.filter(|&node| self.is_mudata(node).unwrap_or(false))
    }

    /// Whether the AnnData at this node, which has been changed, is a modality.
    pub(super) fn is_modality(&mut self, node: usize) -> bool {
        let path = self.writer.tree.nodes[node].path.clone().unwrap_or_default();
        matches!(&names(&path)[..], [container @ .., MODALITIES, _] if self.mudata_at(container).is_some())
    }

    /// Refuses to take this part from the group `root`, or to give it one, if that is a MuData.
    pub(super) fn check_modalities_stay(&mut self, root: usize, part: &[&str]) -> Result<()> {
        ensure!(
            !is_of_modalities(part[0]) || part.len() > 2 || !self.is_mudata(root)?,
            InvalidArgument,
            "a MuData lists the rows of each modality under its name; add, delete or rename one with mudata"
        );
        Ok(())
    }

    /// Warns if the change to the group at `path` is one that the MuData above it does not follow.
    pub(super) fn warn_of_changed_modalities(&mut self, node: usize, path: &str) {
        let names = names(path);
        let (container, are_frames) = match &names[..] {
            [container @ .., MODALITIES] => (container, false),
            [container @ .., MODALITIES, _] => (container, true),
            _ => return,
        };
        let Some(root) = self.mudata_at(container) else { return };
        let tree = &self.writer.tree;
        // Whoever writes the container too has given it its rows.
        if ![root, node].iter().all(|&node| tree.nodes[node].header().is_some_and(|header| tree.is_committed(header))) {
            return;
        }
        for name in tree.nodes[node].links.keys().map(|name| text(name)) {
            if !are_frames || FRAMES.contains(&&*name) {
                log::warn!(
                    "{}: {}: the MuData's own obs, var and list of modalities stay as they were, so mudata may leave \
                     this out or fail if it has new names",
                    self.writer.shared.name,
                    join(path, &name)
                );
            }
        }
    }
}

impl Writer {
    /// Refuses to add rows to what has one for each cell or feature of a MuData, or of one of its modalities.
    pub(in crate::writer) fn check_growth_in_mudata(&mut self, output: &Output, path: &str) -> Result<()> {
        let (names, mut inspector) = (names(path), self.inspect(output));
        let is_aligned = |depth: usize| match names[depth..] {
            [MODALITIES, _, name, ..] => is_slot(name) && name != "uns",
            [name, _, ..] => MAPS.contains(&name) || is_slot_of_mudata(name) && name != "uns",
            _ => false,
        };
        ensure!(
            !(0..names.len()).any(|depth| is_aligned(depth) && inspector.mudata_at(&names[..depth]).is_some()),
            InvalidArgument,
            "a MuData lists the rows of all its modalities, so they cannot grow; export the modality to an .h5ad first"
        );
        Ok(())
    }
}

//! At a commit, gives each CSR group that has gained rows its new shape, in one switch with its arrays.

use std::collections::HashMap;
use std::sync::Arc;

use super::sparse_rows::OpenGroup;
use crate::error::{Result, error};
use crate::matrix::conventions::anndata::layout::SHAPES;
use crate::pipeline::Output;
use crate::writer::Writer;
use crate::writer::attribute::encode_attribute;
use crate::writer::tree::Body;

pub(in crate::writer) struct TrackedGroup {
    pub(super) open: Arc<OpenGroup>,
    anchor: Anchor,
    /// The rows that the group's attribute states.
    stated_rows: u64,
}

/// The nodes are numbered anew after each checkpoint, by which time every group has an address.
#[derive(Clone, Copy)]
enum Anchor {
    Node(usize),
    Address(u64),
}

impl Writer {
    /// `open` must have the rows that the attribute of `node` states.
    pub(super) fn track(&mut self, node: usize, open: OpenGroup) -> Arc<OpenGroup> {
        let (stated_rows, open) = (open.rows(), Arc::new(open));
        self.sparse_groups.push(TrackedGroup { open: Arc::clone(&open), anchor: Anchor::Node(node), stated_rows });
        open
    }

    pub(in crate::writer) fn open_sparse_groups(&self) -> Vec<Arc<OpenGroup>> {
        self.sparse_groups.iter().map(|group| Arc::clone(&group.open)).collect()
    }

    /// The rows that the commit will state for the group `node`, if it takes rows.
    pub(in crate::writer) fn rows_of_open_group(&self, node: usize) -> Option<u64> {
        let is_it = |group: &&TrackedGroup| match group.anchor {
            Anchor::Node(own) => own == node,
            Anchor::Address(address) => self.tree.nodes[node].address.get() == Some(address),
        };
        self.sparse_groups.iter().rfind(is_it).map(|group| group.open.rows())
    }

    pub(in crate::writer) fn settle_sparse_groups(&mut self, output: &Output, is_last: bool) -> Result<()> {
        let mut families = HashMap::new();
        for mut group in std::mem::take(&mut self.sparse_groups) {
            let (open, rows) = (&group.open, group.open.rows());
            let node = match group.anchor {
                Anchor::Node(node) => node,
                Anchor::Address(address) => self.tree.load(address).map_err(|error| open.blame(error))?,
            };
            if self.tree.nodes[node].is_orphan() || matches!(self.tree.nodes[node].body, Body::Discarded) {
                continue;
            }
            if let Some(declared) = open.declared_rows.filter(|&declared| is_last && declared != rows) {
                return Err(open.blame(error!(InvalidArgument, "only {rows} of the {declared} rows were given")));
            }
            if rows != group.stated_rows {
                self.state_shape(node, [rows, open.cols], output).map_err(|error| open.blame(error))?;
                self.tree.nodes[node].path = Some(open.path.clone());
                let family = self.tree.nodes[node].address.get();
                families.extend(open.arrays.iter().map(|array| (Arc::as_ptr(array), family)));
            }
            (group.anchor, group.stated_rows) = (Anchor::Node(node), rows);
            self.sparse_groups.push(group);
        }
        for (&address, dataset) in &self.open {
            if let Some(&family) = families.get(&Arc::as_ptr(dataset)) {
                let node = self.tree.load(address)?;
                self.tree.nodes[node].family = family;
            }
        }
        Ok(())
    }

    fn state_shape(&mut self, node: usize, shape: [u64; 2], output: &Output) -> Result<()> {
        for old in self.tree.attributes(node)? {
            if let Some(name) = SHAPES.into_iter().find(|&name| old.name == name) {
                let new = encode_attribute(&mut self.heap, output, name, shape.map(|extent| extent as i64).into())?;
                self.tree.set_attribute(node, new);
            }
        }
        Ok(())
    }

    /// After a checkpoint, keeps the groups that can still be given rows.
    pub(in crate::writer) fn go_on_with_sparse_groups(&mut self) {
        self.sparse_groups.retain_mut(|TrackedGroup { open, anchor, .. }| {
            if let Anchor::Node(node) = *anchor {
                let Some(address) = self.tree.nodes[node].address.get() else { return false };
                *anchor = Anchor::Address(address);
            }
            // The list has one reference, and the commit that holds the group another.
            Arc::strong_count(open) > 2 || open.declared_rows.is_some_and(|declared| declared != open.rows())
        });
    }
}

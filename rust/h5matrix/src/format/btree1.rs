//! Version 1 B-trees, which index old-style groups and the chunks of old-style datasets.

use std::collections::HashSet;

use bytes::Bytes;

use super::{Container, Cost, Sizes, Space};
use crate::error::{Result, ensure};

const WHAT: &str = "B-tree node";

/// What a tree indexes, and so what its keys are.
#[derive(Clone, Copy)]
pub(crate) struct Tree {
    pub node_type: u8,
    pub key_size: usize,
}

/// Child `i` holds what lies between keys `i` and `i + 1`.
pub(crate) struct Node<'a> {
    file: &'a Container,
    address: u64,
    key_size: usize,
    entries: Bytes,
    pub level: u8,
    pub children: usize,
    pub siblings: [Option<u64>; 2],
}

impl Node<'_> {
    pub(crate) fn key(&self, index: usize) -> &[u8] {
        &self.entries[index * (self.key_size + self.file.sizes().address)..][..self.key_size]
    }

    pub(crate) fn child(&self, index: usize) -> Result<u64> {
        let start = index * (self.key_size + self.file.sizes().address) + self.key_size;
        self.file.cursor(&self.entries[start..], WHAT, self.address).address()
    }

    /// Adds the nodes below that `enter` accepts, the last one first, each with this node's level.
    fn enter(
        &self,
        mut enter: impl FnMut(&[u8], Option<&[u8]>) -> Result<bool>,
        pending: &mut Vec<(u64, Option<u8>)>,
    ) -> Result<()> {
        for index in (0..if self.level == 0 { 0 } else { self.children }).rev() {
            if enter(self.key(index), (index + 1 < self.children).then(|| self.key(index + 1)))? {
                pending.push((self.child(index)?, Some(self.level)));
            }
        }
        Ok(())
    }
}

impl Tree {
    /// Reads a node. Levels must fall by one from the parent's, which rules out cycles.
    pub(crate) fn node<'a>(&self, file: &'a Container, address: u64, parent_level: Option<u8>) -> Result<Node<'a>> {
        let header_length = 8 + 2 * file.sizes().address as u64;
        let header = file.read(address, header_length, WHAT)?;
        let mut cursor = file.cursor(&header, WHAT, address);
        cursor.signature(b"TREE")?;
        let (node_type, level, children) = (cursor.u8()?, cursor.u8()?, usize::from(cursor.u16()?));
        cursor.require(node_type == self.node_type, "it belongs to another kind of tree")?;
        cursor.require(
            parent_level.is_none_or(|parent| level.checked_add(1) == Some(parent)),
            "it is on the wrong level",
        )?;
        let siblings = [cursor.optional_address()?, cursor.optional_address()?];
        let length = children * (self.key_size + file.sizes().address) + self.key_size;
        let entries = file.read(address + header_length, length as u64, WHAT)?;
        Ok(Node { file, address, key_size: self.key_size, entries, level, children, siblings })
    }

    /// Calls `leaf` with each key and child of the lowest level, in order. Subtrees are entered only if `enter`
    /// accepts their first key and that of their right neighbour.
    pub(crate) fn walk(
        &self,
        file: &Container,
        root: u64,
        mut enter: impl FnMut(&[u8], Option<&[u8]>) -> Result<bool>,
        mut leaf: impl FnMut(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        let (mut seen, meter) = (HashSet::new(), file.meter("the nodes of a B-tree"));
        let mut pending = vec![(root, None)];
        while let Some(next @ (address, parent_level)) = pending.pop() {
            if !pending.is_empty() {
                file.look_ahead([next].into_iter().chain(pending.iter().rev().copied()), |&(address, above), more| {
                    let node = self.node(file, address, above)?;
                    node.enter(&mut enter, more).map(|()| more.reverse())
                });
            }
            ensure!(
                parent_level.is_none() || seen.insert(address),
                Corrupt,
                "{WHAT} at byte {address}: it has two parents"
            );
            let node = self.node(file, address, parent_level)?;
            meter
                .charge(Cost::Structure, node.entries.len() as u64)
                .map_err(|error| error.within(format_args!("{WHAT} at byte {address}")))?;
            if node.level == 0 {
                (0..node.children).try_for_each(|index| leaf(node.key(index), node.child(index)?))?;
                continue;
            }
            node.enter(&mut enter, &mut pending)?;
        }
        Ok(())
    }

    /// Whether the key that describes a child is the one on its left.
    pub(super) fn keys_lead(&self) -> bool {
        self.node_type == 1
    }

    /// libhdf5 always reads, and later fills, nodes of the full size.
    pub(super) fn node_size(&self, sizes: Sizes, rank: u16) -> u64 {
        (8 + 2 * sizes.address + 2 * usize::from(rank) * (self.key_size + sizes.address) + self.key_size) as u64
    }

    /// The part of a node that is in use. There is one key more than there are children.
    pub(super) fn encode_node<'k>(
        &self,
        space: &dyn Space,
        level: u8,
        [left, right]: [Option<u64>; 2],
        keys: impl Iterator<Item = &'k [u8]>,
        mut children: impl ExactSizeIterator<Item = u64>,
    ) -> Vec<u8> {
        let mut out = space.encoder();
        out.put(b"TREE").put(&[self.node_type, level]).u16(children.len() as u16).address(left).address(right);
        for key in keys {
            out.put(key);
            children.next().map(|child| out.address(child));
        }
        out.finish()
    }

    /// Writes a tree over `children` and gives its root. `keys` holds one key more than there are children.
    pub(crate) fn write(
        &self,
        space: &mut dyn Space,
        rank: u16,
        mut keys: Vec<u8>,
        mut children: Vec<u64>,
    ) -> Result<u64> {
        let (capacity, node_size) = (2 * usize::from(rank), self.node_size(space.sizes(), rank));
        let mut level = 0;
        loop {
            let count = children.len().div_ceil(capacity).max(1);
            let first = space.reserve(count as u64 * node_size)?;
            let address_of = |node: usize| (node < count).then(|| first + node as u64 * node_size);
            let key = |index: usize| &keys[index * self.key_size..][..self.key_size];
            let (mut parent_keys, mut parent_children) = (Vec::new(), Vec::new());
            for (node, address) in (0..count).map_while(address_of).enumerate() {
                let held = node * capacity..children.len().min((node + 1) * capacity);
                let (siblings, keys) =
                    ([node.wrapping_sub(1), node + 1].map(address_of), (held.start..=held.end).map(key));
                let mut bytes = self.encode_node(space, level, siblings, keys, children[held.clone()].iter().copied());
                bytes.resize(node_size as usize, 0);
                space.fill(address, &bytes)?;
                parent_keys.extend_from_slice(key(held.start));
                parent_children.push(address);
            }
            if count == 1 {
                return Ok(first);
            }
            parent_keys.extend_from_slice(key(children.len()));
            (keys, children, level) = (parent_keys, parent_children, level + 1);
        }
    }
}

//! Inserts records into a stored version 2 B-tree, and removes them.
//!
//! The nodes on the way to each record are loaded and changed in memory. Nodes have no pointers to their siblings, so
//! the result can be written over them or as a copy that shares all other nodes.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::btree2::{BTree2, NODE, Pointer, Shape};
use super::{Container, Edit, Space, partition_point};
use crate::error::{Result, ensure};

/// No file could hold a deeper tree whose nodes are filled as they must be.
const MOST_DEPTH: usize = 24;

/// How a record compares with the one that is sought.
pub(super) type Seek<'a> = &'a dyn Fn(&[u8]) -> Result<Ordering>;

#[derive(Default)]
struct Node {
    /// Where it is stored, unless it is new.
    address: Option<u64>,
    records: Vec<Vec<u8>>,
    children: Vec<Child>,
}

enum Child {
    Stored(Pointer),
    Loaded(Node),
}

pub(super) struct Editor {
    address: u64,
    nodes: Nodes,
    root: Node,
    depth: usize,
}

struct Nodes {
    shape: Shape,
    loaded: HashSet<u64>,
}

impl Editor {
    /// Gives `None` for a tree with other settings than libhdf5 and this library use.
    pub(super) fn open(file: &Container, address: u64, record_type: u8, record_size: usize) -> Result<Option<Self>> {
        let tree = BTree2::open(file, address, record_type, 1)?;
        let (shape, depth) = (Shape::usual(file.sizes(), record_type, record_size), tree.depth);
        if !tree.shape.has_settings_of(&shape) || depth > MOST_DEPTH {
            return Ok(None);
        }
        let mut nodes = Nodes { shape, loaded: HashSet::new() };
        Ok(Some(match tree.root {
            Some(root) => Self { address, root: nodes.read(file, root, depth)?, nodes, depth },
            None => Self { address, root: Node::default(), nodes, depth: 0 },
        }))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.root.records.is_empty()
    }

    /// Says whether the record was inserted, which it is not if the tree has its equal.
    pub(super) fn insert(&mut self, file: &Container, record: &[u8], seek: Seek<'_>) -> Result<bool> {
        let is_inserted = self.nodes.insert(file, &mut self.root, self.depth, record, seek)?;
        self.balance_root(file).map(|()| is_inserted)
    }

    pub(super) fn remove(&mut self, file: &Container, seek: Seek<'_>) -> Result<Option<Vec<u8>>> {
        let removed = self.nodes.remove(file, &mut self.root, self.depth, Some(seek))?;
        self.balance_root(file).map(|()| removed)
    }

    fn balance_root(&mut self, file: &Container) -> Result<()> {
        if self.root.records.len() > self.nodes.shape.capacity(self.depth) {
            let old = std::mem::take(&mut self.root);
            self.root.adopt_halves(0, old, None);
            self.depth += 1;
        } else if self.is_empty() && self.depth > 0 {
            self.depth -= 1;
            self.root = self.nodes.take(file, self.root.children.remove(0), self.depth)?;
        }
        Ok(())
    }

    /// Writes the new nodes, and lists the edits of the stored ones. The tree must not be empty.
    pub(super) fn write_in_place(&self, space: &mut dyn Space, edits: &mut Vec<Edit>) -> Result<()> {
        let root = self.write_node(&self.root, self.depth, &mut |stored, bytes| match stored {
            Some(address) => {
                edits.push(Edit { address, bytes });
                Ok(address)
            }
            None => self.nodes.shape.place_node(space, bytes),
        })?;
        edits.push(Edit { address: self.address, bytes: self.nodes.shape.encode_header(root, self.depth) });
        Ok(())
    }

    /// Leaves the stored tree as it is, and gives the address of the changed one, which must not be empty.
    pub(super) fn write_copy(&self, space: &mut dyn Space) -> Result<u64> {
        let root =
            self.write_node(&self.root, self.depth, &mut |_, bytes| self.nodes.shape.place_node(space, bytes))?;
        space.place(&self.nodes.shape.encode_header(root, self.depth))
    }

    fn write_node(
        &self,
        node: &Node,
        depth: usize,
        store: &mut dyn FnMut(Option<u64>, Vec<u8>) -> Result<u64>,
    ) -> Result<Pointer> {
        let pointer = |child: &Child| match child {
            Child::Stored(pointer) => Ok(*pointer),
            Child::Loaded(child) => self.write_node(child, depth - 1, store),
        };
        let children = node.children.iter().map(pointer).collect::<Result<Vec<_>>>()?;
        let address = store(node.address, self.nodes.shape.encode_node(depth, &node.records, &children))?;
        Ok(Pointer::to(address, node.records.len(), &children))
    }
}

impl Nodes {
    fn read(&mut self, file: &Container, pointer: Pointer, depth: usize) -> Result<Node> {
        let address = pointer.address;
        ensure!(self.loaded.insert(address), Corrupt, "{NODE} at byte {address}: it has two parents");
        ensure!(pointer.count > 0, Corrupt, "{NODE} at byte {address}: it is empty");
        file.range(address, self.shape.node_size.into()).map_err(|error| error.within(NODE))?;
        let (records, children) = self.shape.read_node(file, pointer, depth)?;
        Ok(Node {
            address: Some(address),
            records: records.chunks_exact(self.shape.record_size).map(<[u8]>::to_vec).collect(),
            children: children.into_iter().map(Child::Stored).collect(),
        })
    }

    fn take(&mut self, file: &Container, child: Child, depth: usize) -> Result<Node> {
        match child {
            Child::Stored(pointer) => self.read(file, pointer, depth),
            Child::Loaded(node) => Ok(node),
        }
    }

    fn insert(&mut self, file: &Container, node: &mut Node, depth: usize, new: &[u8], seek: Seek<'_>) -> Result<bool> {
        let (at, is_found) = node.search(seek)?;
        if is_found {
            return Ok(false);
        } else if depth == 0 {
            node.records.insert(at, new.to_vec());
            return Ok(true);
        }
        let mut child = self.take(file, node.children.remove(at), depth - 1)?;
        let is_inserted = self.insert(file, &mut child, depth - 1, new, seek)?;
        self.put_back(file, node, at, child, depth - 1).map(|()| is_inserted)
    }

    /// Without `seek`, the last record is removed.
    fn remove(
        &mut self,
        file: &Container,
        node: &mut Node,
        depth: usize,
        seek: Option<Seek<'_>>,
    ) -> Result<Option<Vec<u8>>> {
        let (at, is_found) = seek.map_or(Ok((node.records.len(), false)), |seek| node.search(seek))?;
        if depth == 0 {
            return Ok(if seek.is_none() { node.records.pop() } else { is_found.then(|| node.records.remove(at)) });
        }
        let mut child = self.take(file, node.children.remove(at), depth - 1)?;
        let mut removed = self.remove(file, &mut child, depth - 1, seek.filter(|_| !is_found))?;
        if is_found {
            // The record before it takes its place.
            removed = removed.map(|before| std::mem::replace(&mut node.records[at], before));
        }
        self.put_back(file, node, at, child, depth - 1).map(|()| removed)
    }

    /// Gives `parent` its child of this depth again, joined with a sibling if it is too empty and split if too full.
    fn put_back(
        &mut self,
        file: &Container,
        parent: &mut Node,
        mut at: usize,
        mut child: Node,
        depth: usize,
    ) -> Result<()> {
        let mut spare_address = None;
        if child.records.len() < self.shape.fewest(depth) {
            let (is_first, before) = (at == 0, at.saturating_sub(1));
            let sibling = self.take(file, parent.children.remove(before), depth)?;
            let (mut left, mut right) = if is_first { (child, sibling) } else { (sibling, child) };
            left.records.push(parent.records.remove(before));
            left.records.append(&mut right.records);
            left.children.append(&mut right.children);
            (at, child, spare_address) = (before, left, right.address);
        }
        if child.records.len() > self.shape.capacity(depth) {
            parent.adopt_halves(at, child, spare_address);
        } else {
            parent.children.insert(at, Child::Loaded(child));
        }
        Ok(())
    }
}

impl Node {
    /// The place of the first record that does not precede the sought one, and whether it is that one.
    fn search(&self, seek: Seek<'_>) -> Result<(usize, bool)> {
        let at = partition_point(self.records.len(), |at| Ok(seek(&self.records[at])?.is_lt()))?;
        Ok((at, self.records.get(at).map(|record| seek(record)).transpose()?.is_some_and(Ordering::is_eq)))
    }

    /// Inserts the halves of `left` as children, and the record between them. The right half goes to `address`.
    fn adopt_halves(&mut self, at: usize, mut left: Self, address: Option<u64>) {
        let kept = left.records.len() / 2;
        let children = left.children.split_off(left.children.len().min(kept + 1));
        let right = Self { address, records: left.records.split_off(kept + 1), children };
        self.records.splice(at..at, left.records.pop());
        self.children.splice(at..at, [left, right].map(Child::Loaded));
    }
}

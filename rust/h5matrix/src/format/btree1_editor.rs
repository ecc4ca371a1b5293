//! Changes a version 1 B-tree in place, reading and writing only the nodes on the way to what changes.
//!
//! Each child has a key of its own: the one on its left in a tree of chunks, and the one on its right in a group. That
//! leaves one more key in each node, called its *bound* here, which repeats a key of the neighbouring node. libhdf5
//! keeps bounds true through pointers between siblings. So a node cannot simply be copied elsewhere: its siblings would
//! go on pointing to the original.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::btree1::Tree;
use super::change::{Revision, is_in_one_page};
use super::{Container, Edit, Space, partition_point};
use crate::error::{Result, ensure};

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Bytes,
    pub child: u64,
}

/// What the lowest nodes of a tree point to.
pub(super) trait Contents {
    type Change;

    fn compare(&self, key: &[u8], change: &Self::Change) -> Result<Ordering>;

    /// Whether the entries of a node are sorted, and lie on the right side of the key that its parent has for it. Keys
    /// move up the tree as it changes, where a wrong one would hide its neighbours.
    fn are_in_order(&self, entries: &[Entry], in_parent: Option<&Entry>) -> Result<bool>;

    /// The entries that take the place of `entry` once the changes next to it are made. `is_last` says whether it is
    /// the last of the whole tree.
    fn merge(
        &mut self,
        space: &mut dyn Space,
        entry: Option<&Entry>,
        changes: &[Self::Change],
        is_last: bool,
    ) -> Result<Vec<Entry>>;

    /// The bound of the whole tree, given the key nearest to it.
    fn outer_bound(&self, key: &[u8]) -> Bytes;

    /// Turns a bound into one that no key can pass, and which so never needs to be updated.
    fn open_bound(&self, bound: &[u8]) -> Bytes;
}

#[derive(Clone)]
struct Node {
    level: u8,
    entries: Vec<Entry>,
    bound: Bytes,
    siblings: [Option<u64>; 2],
    /// Its bytes in the file, unless it is new.
    stored: Option<Vec<u8>>,
    /// Whether its entries may have changed.
    is_touched: bool,
}

impl Node {
    fn encode(&self, tree: Tree, space: &dyn Space) -> Vec<u8> {
        let (own, bound) = (self.entries.iter().map(|entry| &entry.key[..]), Some(&self.bound[..]));
        let keys = bound.filter(|_| !tree.keys_lead()).into_iter().chain(own).chain(bound.filter(|_| tree.keys_lead()));
        tree.encode_node(space, self.level, self.siblings, keys, self.entries.iter().map(|entry| entry.child))
    }

    /// The first entry for side 0, and the last for side 1.
    fn edge(&self, side: usize) -> Option<&Entry> {
        if side == 0 { self.entries.first() } else { self.entries.last() }
    }

    fn set_bound(&mut self, tree: Tree, key: &Bytes) {
        // A chunk's key starts with its size and mask, which mean nothing in a bound.
        let start = if tree.keys_lead() { 8 } else { 0 };
        if self.bound[start..] != key[start..] {
            self.bound = key.clone();
        }
    }
}

/// Copies of the nodes that change, and of those above them, which stand in for the tree while it is edited.
///
/// The copies have no siblings, and the nodes next to them point to the originals, which libhdf5 never frees since
/// they are not in its tree. No bound along those gaps needs updating. So libhdf5 can go on changing this tree too.
pub(super) struct StandIn {
    tree: Tree,
    rank: u16,
    /// By the address of the original. Children come before their parents.
    nodes: Vec<(u64, Node)>,
}

impl StandIn {
    /// Gives the root.
    pub(super) fn write(self, space: &mut dyn Space, original_root: u64) -> Result<u64> {
        let mut copies = BTreeMap::new();
        for (original, mut node) in self.nodes {
            for entry in node.entries.iter_mut().filter(|_| node.level > 0) {
                entry.child = copies.get(&entry.child).copied().unwrap_or(entry.child);
            }
            let address = space.reserve(self.tree.node_size(space.sizes(), self.rank))?;
            space.fill(address, &node.encode(self.tree, space))?;
            copies.insert(original, address);
        }
        Ok(copies.get(&original_root).copied().unwrap_or(original_root))
    }
}

pub(super) struct Editor<'a, C> {
    tree: Tree,
    rank: u16,
    file: &'a Container,
    space: &'a mut dyn Space,
    contents: &'a mut C,
    nodes: BTreeMap<u64, Node>,
}

/// Cuts `items` into the fewest parts of at most `capacity`. At the end of a tree, where more will be appended, the
/// parts are full. Elsewhere they are even.
pub(super) fn split<T>(items: &[T], capacity: usize, is_last: bool) -> impl Iterator<Item = &[T]> {
    items.chunks(if is_last { capacity } else { items.len().div_ceil(items.len().div_ceil(capacity).max(1)).max(1) })
}

impl<'a, C: Contents> Editor<'a, C> {
    pub(super) fn new(
        tree: Tree,
        rank: u16,
        file: &'a Container,
        space: &'a mut dyn Space,
        contents: &'a mut C,
    ) -> Self {
        Self { tree, rank, file, space, contents, nodes: BTreeMap::new() }
    }

    /// Makes the changes, which are sorted. The root keeps its address.
    pub(super) fn run(mut self, root: u64, changes: &[C::Change], revision: &mut Revision) -> Result<StandIn> {
        let (mut level, mut entries) = (self.load(root, None)?.level, self.change(root, None, changes, true)?);
        while entries.len() > 2 * usize::from(self.rank) {
            ensure!(level < u8::MAX, Corrupt, "B-tree node at byte {root}: it is too deep");
            (entries, level) = (self.pack(level, &entries, None, true)?, level + 1);
        }
        let node = self.load(root, None)?;
        (node.level, node.entries) = (if entries.is_empty() { 0 } else { level }, entries);

        let touched = self.nodes.iter().filter(|(_, node)| node.is_touched).map(|(&address, _)| address).collect();
        let (tree, bound_side) = (self.tree, usize::from(self.tree.keys_lead()));
        for (pair, key) in self.neighbours(&touched)? {
            self.load(pair[0], None)?.siblings[1] = Some(pair[1]);
            self.load(pair[1], None)?.siblings[0] = Some(pair[0]);
            self.load(pair[1 - bound_side], None)?.set_bound(tree, &key);
        }
        self.close_side(root, 0)?;
        self.close_side(root, 1)?;
        self.finish(revision)
    }

    fn load(&mut self, address: u64, parent_level: Option<u8>) -> Result<&mut Node> {
        let (tree, file) = (self.tree, self.file);
        let node = match self.nodes.entry(address) {
            std::collections::btree_map::Entry::Occupied(loaded) => loaded.into_mut(),
            std::collections::btree_map::Entry::Vacant(vacant) => {
                file.range(address, tree.node_size(file.sizes(), self.rank))?;
                let stored = tree.node(file, address, parent_level)?;
                let (count, key) = (stored.children, |index| Bytes::copy_from_slice(stored.key(index)));
                ensure!(count <= 2 * usize::from(self.rank), Corrupt, "B-tree node at byte {address}: it is overfull");
                let (first_key, bound) = if tree.keys_lead() { (0, key(count)) } else { (1, key(0)) };
                let entry = |index| Ok(Entry { key: key(first_key + index), child: stored.child(index)? });
                let (level, siblings, entries) = (stored.level, stored.siblings, (0..count).map(entry));
                let entries = entries.collect::<Result<_>>()?;
                let node = Node { level, entries, bound, siblings, stored: None, is_touched: false };
                vacant.insert(Node { stored: Some(node.encode(tree, self.space)), ..node })
            }
        };
        let is_on_level = parent_level.is_none_or(|parent| node.level.checked_add(1) == Some(parent));
        ensure!(is_on_level, Corrupt, "B-tree node at byte {address}: it is on the wrong level");
        Ok(node)
    }

    /// Gives the new entries of a node, which may be too many for it. The depth is at most 256.
    fn change(
        &mut self,
        address: u64,
        parent: Option<(u8, &Entry)>,
        mut rest: &[C::Change],
        is_last: bool,
    ) -> Result<Vec<Entry>> {
        let (parent_level, in_parent) = parent.unzip();
        let node = self.load(address, parent_level)?;
        let (level, entries) = (node.level, node.entries.clone());
        node.is_touched = true;
        let is_sorted = self.contents.are_in_order(&entries, in_parent)?;
        ensure!(is_sorted, Corrupt, "B-tree node at byte {address}: its keys are out of order");
        // A child that is changed through one entry would be wrong for the other.
        let has_twins = level > 0 && BTreeSet::from_iter(entries.iter().map(|entry| entry.child)).len() < entries.len();
        ensure!(!has_twins, Corrupt, "B-tree node at byte {address}: it has a child twice");
        if entries.is_empty() {
            ensure!(level == 0, Corrupt, "B-tree node at byte {address}: it has no children");
            return self.contents.merge(self.space, None, rest, is_last);
        }
        let mut result = Vec::<Entry>::new();
        for (index, entry) in entries.iter().enumerate() {
            let count = match entries.get(index + 1) {
                None => rest.len(),
                Some(next) => partition_point(rest.len(), |at| match self.tree.keys_lead() {
                    true => self.contents.compare(&next.key, &rest[at]).map(Ordering::is_gt),
                    false => self.contents.compare(&entry.key, &rest[at]).map(Ordering::is_ge),
                })?,
            };
            let (changes, is_last) = (&rest[..count], is_last && index + 1 == entries.len());
            rest = &rest[count..];
            if changes.is_empty() {
                result.push(entry.clone());
            } else if level == 0 {
                result.extend(self.contents.merge(self.space, Some(entry), changes, is_last)?);
            } else {
                let below = self.change(entry.child, Some((level, entry)), changes, is_last)?;
                if below.is_empty() {
                    self.nodes.remove(&entry.child);
                    // The node before it gets a new neighbour.
                    if let Some(before) = result.last() {
                        self.load(before.child, Some(level))?.is_touched = true;
                    }
                }
                result.extend(self.pack(level - 1, &below, Some(entry.child), is_last)?);
            }
        }
        Ok(result)
    }

    /// Puts entries into nodes, of which the first is at `first` if that is given. Gives the entries for their parent.
    fn pack(&mut self, level: u8, entries: &[Entry], mut first: Option<u64>, is_last: bool) -> Result<Vec<Entry>> {
        let pack_one = |part: &[Entry]| {
            let size = self.tree.node_size(self.space.sizes(), self.rank);
            let child = first.take().map_or_else(|| self.space.reserve(size), Ok)?;
            let bound = vec![0; self.tree.key_size].into();
            let new = Node { level, entries: Vec::new(), bound, siblings: [None; 2], stored: None, is_touched: true };
            self.nodes.entry(child).or_insert(new).entries = part.to_vec();
            Ok(Entry { key: part[if self.tree.keys_lead() { 0 } else { part.len() - 1 }].key.clone(), child })
        };
        split(entries, 2 * usize::from(self.rank), is_last).map(pack_one).collect()
    }

    /// The pairs of nodes that are next to each other on one level and include one of `chosen`, each with the key
    /// between them. The parent of a chosen node must be chosen too. There may be more pairs.
    fn neighbours(&mut self, chosen: &BTreeSet<u64>) -> Result<Vec<([u64; 2], Bytes)>> {
        let mut pairs = Vec::new();
        for &parent in chosen {
            let Node { level: level @ 1.., entries, .. } = self.load(parent, None)? else { continue };
            let (level, entries) = (*level, entries.clone());
            for both in entries.windows(2).filter(|both| both.iter().any(|entry| chosen.contains(&entry.child))) {
                let key = &both[usize::from(self.tree.keys_lead())].key;
                let (left, right) =
                    (self.side(both[0].child, Some(level), 1)?, self.side(both[1].child, Some(level), 0)?);
                pairs.extend(left.into_iter().zip(right).map(|pair| (pair.into(), key.clone())));
            }
        }
        Ok(pairs)
    }

    /// The nodes along one side of a subtree, from the top down.
    fn side(&mut self, mut address: u64, mut parent_level: Option<u8>, side: usize) -> Result<Vec<u64>> {
        let mut nodes = Vec::new();
        loop {
            nodes.push(address);
            let node = self.load(address, parent_level)?;
            let Some(entry) = node.edge(side).filter(|_| node.level > 0) else { return Ok(nodes) };
            (address, parent_level) = (entry.child, Some(node.level));
        }
    }

    /// The nodes along a side of the whole tree have no sibling there, and on one side share its bound.
    fn close_side(&mut self, root: u64, side: usize) -> Result<()> {
        let (tree, addresses) = (self.tree, self.side(root, None, side)?);
        let lowest = &self.nodes[&addresses[addresses.len() - 1]];
        let is_stale = lowest.is_touched || !tree.keys_lead();
        let bound = match lowest.edge(side) {
            Some(entry) if is_stale => self.contents.outer_bound(&entry.key),
            _ => lowest.bound.clone(),
        };
        for address in addresses {
            let node = self.load(address, None)?;
            node.siblings[side] = None;
            if side == usize::from(tree.keys_lead()) {
                node.set_bound(tree, &bound);
            }
        }
        Ok(())
    }

    fn finish(mut self, revision: &mut Revision) -> Result<StandIn> {
        let mut copied = BTreeSet::new();
        for (&address, node) in &self.nodes {
            let bytes = node.encode(self.tree, self.space);
            match &node.stored {
                Some(stored) if *stored == bytes => continue,
                Some(_) => revision.edits.push(Edit { address, bytes }),
                None => self.space.fill(address, &bytes)?,
            }
            copied.insert(address);
        }
        let base = self.file.superblock.base;
        loop {
            let nodes = self.copy_with_ancestors(&mut copied);
            let (detached, count) = (self.detach_neighbours(&copied)?, copied.len());
            // A neighbour whose bound crosses a page cannot be changed safely, so it is copied too.
            copied
                .extend(detached.iter().filter(|(_, edit)| !is_in_one_page(base, edit.range())).map(|(node, _)| node));
            if copied.len() == count {
                revision.detached.extend(detached.into_iter().map(|(_, edit)| edit));
                return Ok(StandIn { tree: self.tree, rank: self.rank, nodes });
            }
        }
    }

    fn copy_with_ancestors(&self, copied: &mut BTreeSet<u64>) -> Vec<(u64, Node)> {
        let (mut by_level, mut copies) = (Vec::from_iter(&self.nodes), Vec::new());
        by_level.sort_by_key(|(_, node)| node.level);
        for (&address, node) in by_level {
            let is_ancestor = node.level > 0 && node.entries.iter().any(|entry| copied.contains(&entry.child));
            if is_ancestor || copied.contains(&address) {
                let bound = self.contents.open_bound(&node.bound);
                copies.push((address, Node { bound, siblings: [None; 2], stored: None, ..node.clone() }));
                copied.insert(address);
            }
        }
        copies
    }

    /// The nodes whose bound faces a copied node, each with the edit that opens that bound.
    fn detach_neighbours(&mut self, copied: &BTreeSet<u64>) -> Result<Vec<(u64, Edit)>> {
        let (bound_side, mut edits) = (usize::from(self.tree.keys_lead()), Vec::new());
        for (pair, _) in self.neighbours(copied)? {
            let (address, faced) = (pair[1 - bound_side], pair[bound_side]);
            if copied.contains(&faced) && !copied.contains(&address) {
                let node = &self.nodes[&address];
                let open = Node { bound: self.contents.open_bound(&node.bound), ..node.clone() };
                let edit = Edit { address, bytes: open.encode(self.tree, self.space) };
                let changed = edit.differences(&node.encode(self.tree, self.space), usize::MAX).pop();
                edits.extend(changed.map(|edit| (address, edit)));
            }
        }
        Ok(edits)
    }
}

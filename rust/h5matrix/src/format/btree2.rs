//! Version 2 B-trees, which index dense groups and attributes, huge heap objects, and chunks.

use std::collections::HashSet;

use bytes::Bytes;

use super::{Container, Encoder, Sizes, Space, width_for};
use crate::error::{Result, ensure};

const HEADER: &str = "version 2 B-tree header";
pub(super) const NODE: &str = "version 2 B-tree node";
/// A node's signature, version, type and checksum.
const NODE_OVERHEAD: u64 = 10;
const NEW_NODE_SIZE: u32 = 512;
const DEEPEST: usize = 64;
/// How full a node is, in percent, when libhdf5 splits it and when it merges it with a neighbour.
const SPLIT_AND_MERGE: [u8; 2] = [100, 40];

/// The numbers of the kinds of record.
pub(crate) mod record {
    pub const HUGE_OBJECT: u8 = 1;
    pub const FILTERED_HUGE_OBJECT: u8 = 2;
    pub const DIRECT_HUGE_OBJECT: u8 = 3;
    pub const LINK_NAME: u8 = 5;
    pub const LINK_ORDER: u8 = 6;
    pub const ATTRIBUTE_NAME: u8 = 8;
    pub const ATTRIBUTE_ORDER: u8 = 9;
    pub const CHUNK: u8 = 10;
    pub const FILTERED_CHUNK: u8 = 11;
}

pub(crate) struct BTree2<'a> {
    file: &'a Container,
    pub(super) shape: Shape,
    pub(super) root: Option<Pointer>,
    pub(super) depth: usize,
}

/// What the layout of a tree's nodes follows from.
pub(super) struct Shape {
    sizes: Sizes,
    record_type: u8,
    pub record_size: usize,
    pub node_size: u32,
    split_and_merge: [u8; 2],
    /// From the leaves up.
    levels: Vec<Level>,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub address: u64,
    /// The node's own records.
    pub count: u64,
    /// Its own and all below it.
    pub total: u64,
}

impl Pointer {
    pub(super) fn to(address: u64, count: usize, children: &[Self]) -> Self {
        let count = count as u64;
        Self { address, count, total: children.iter().fold(count, |sum, child| sum.saturating_add(child.total)) }
    }
}

#[derive(Clone, Copy)]
struct Level {
    capacity: u64,
    /// The width of the count of all records below each of this level's children.
    total_width: usize,
    /// The most records in a node and all below it.
    total: u64,
}

/// The levels from the leaves up.
fn levels(sizes: Sizes, node_size: u32, record_size: u64) -> impl Iterator<Item = Level> {
    let room = u64::from(node_size).saturating_sub(NODE_OVERHEAD);
    let leaf = Level { capacity: room / record_size, total_width: 0, total: room / record_size };
    let mut is_above_leaves = true;
    std::iter::successors(Some(leaf), move |below| {
        let total_width = if std::mem::take(&mut is_above_leaves) { 0 } else { width_for(below.total) };
        let pointer = (sizes.address + width_for(leaf.capacity) + total_width) as u64;
        let capacity = room.saturating_sub(pointer) / (record_size + pointer);
        Some(Level { capacity, total_width, total: below.total.saturating_mul(capacity + 1).saturating_add(capacity) })
    })
}

impl Shape {
    fn new(sizes: Sizes, record_type: u8, record_size: usize, node_size: u32, depth: usize) -> Self {
        let levels = levels(sizes, node_size, record_size as u64).take(depth + 1).collect();
        Self { sizes, record_type, record_size, node_size, split_and_merge: SPLIT_AND_MERGE, levels }
    }

    /// The shape that libhdf5 gives the indexes of groups, attributes and heaps, with levels for any depth.
    pub(super) fn usual(sizes: Sizes, record_type: u8, record_size: usize) -> Self {
        Self::new(sizes, record_type, record_size, NEW_NODE_SIZE, DEEPEST)
    }

    pub(super) fn has_settings_of(&self, other: &Self) -> bool {
        let settings = |shape: &Self| (shape.record_size, shape.node_size, shape.split_and_merge);
        settings(self) == settings(other)
    }

    pub(super) fn capacity(&self, depth: usize) -> usize {
        self.levels[depth].capacity as usize
    }

    /// libhdf5 can delete only from nodes that are no emptier than its merging leaves them. The root is exempt.
    pub(super) fn fewest(&self, depth: usize) -> usize {
        (self.capacity(depth) * usize::from(self.split_and_merge[1]) / 100).max(1)
    }

    /// The width of a child's count of records.
    fn count_width(&self) -> usize {
        width_for(self.levels[0].capacity)
    }

    /// Gives a node's records, one after the other, and its children.
    pub(super) fn read_node(&self, file: &Container, node: Pointer, depth: usize) -> Result<(Bytes, Vec<Pointer>)> {
        let (Pointer { address, count, .. }, level) = (node, self.levels[depth]);
        ensure!(count <= level.capacity, Corrupt, "{NODE} at byte {address}: it has too many records");
        let children = if depth == 0 { 0 } else { count + 1 };
        let pointer = (self.sizes.address + self.count_width() + level.total_width) as u64;
        let bytes = file.read_checked(address, 6 + count * self.record_size as u64 + children * pointer, NODE)?;
        let mut cursor = file.cursor(&bytes, NODE, address);
        cursor.signature(if depth == 0 { b"BTLF" } else { b"BTIN" })?;
        cursor.version(0..=0)?;
        let record_type = cursor.u8()?;
        cursor.require(record_type == self.record_type, "it holds another kind of record")?;

        let records = bytes.slice_ref(cursor.take(count as usize * self.record_size)?);
        let child = |_| {
            let (address, count) = (cursor.address()?, cursor.uint(self.count_width())?);
            Ok(Pointer { address, count, total: cursor.uint(level.total_width)?.max(count) })
        };
        Ok((records, (0..children).map(child).collect::<Result<_>>()?))
    }

    pub(super) fn encode_node(&self, depth: usize, records: &[Vec<u8>], children: &[Pointer]) -> Vec<u8> {
        let mut out = Encoder::new(self.sizes);
        out.put(if depth == 0 { b"BTLF" } else { b"BTIN" }).put(&[0, self.record_type]).put(&records.concat());
        for child in children {
            out.address(child.address).uint(child.count, self.count_width());
            out.uint(child.total, self.levels[depth].total_width);
        }
        out.checksum().finish()
    }

    /// Gives an encoded node the room to grow.
    pub(super) fn place_node(&self, space: &mut dyn Space, mut bytes: Vec<u8>) -> Result<u64> {
        bytes.resize(self.node_size as usize, 0);
        space.place(&bytes)
    }

    pub(super) fn encode_header(&self, root: Pointer, depth: usize) -> Vec<u8> {
        let mut out = Encoder::new(self.sizes);
        out.put(b"BTHD").put(&[0, self.record_type]).u32(self.node_size).u16(self.record_size as u16).u16(depth as u16);
        out.put(&self.split_and_merge).address(root.address).u16(root.count as u16).length(root.total);
        out.checksum().finish()
    }

    /// Writes a node and all below it. Children share the records evenly, so that none has too few.
    fn write_subtree(&self, space: &mut dyn Space, depth: usize, records: &[Vec<u8>]) -> Result<Pointer> {
        let (mut own, mut children, mut rest) = (Vec::new(), Vec::new(), records);
        if let Some(below) = depth.checked_sub(1) {
            for remaining in (1..=(records.len() + 1).div_ceil(self.levels[below].total as usize + 1)).rev() {
                let (held, after) = rest.split_at((rest.len() + 1) / remaining - 1);
                children.push(self.write_subtree(space, below, held)?);
                own.extend(after.first().cloned());
                rest = after.get(1..).unwrap_or_default();
            }
        }
        let own = if depth == 0 { records } else { &own };
        Ok(Pointer::to(self.place_node(space, self.encode_node(depth, own, &children))?, own.len(), &children))
    }
}

impl<'a> BTree2<'a> {
    /// `smallest_record` is the size that the caller relies on.
    pub(crate) fn open(file: &'a Container, address: u64, record_type: u8, smallest_record: usize) -> Result<Self> {
        let sizes = file.sizes();
        let header = file.read_checked(address, (18 + sizes.address + sizes.length) as u64, HEADER)?;
        let mut cursor = file.cursor(&header, HEADER, address);
        cursor.signature(b"BTHD")?;
        cursor.version(0..=0)?;
        let (found_type, node_size) = (cursor.u8()?, cursor.u32()?);
        let (record_size, depth) = (usize::from(cursor.u16()?), usize::from(cursor.u16()?));
        cursor.require(found_type == record_type, "it holds another kind of record")?;
        cursor.require(record_size >= smallest_record.max(1) && depth <= DEEPEST, "its sizes are invalid")?;
        let split_and_merge = [cursor.u8()?, cursor.u8()?];
        let (root, count) = (cursor.optional_address()?, cursor.u16()?.into());
        let total = cursor.length()?;
        let shape = Shape { split_and_merge, ..Shape::new(sizes, record_type, record_size, node_size, depth) };
        Ok(Self { file, shape, root: root.map(|address| Pointer { address, count, total }), depth })
    }

    pub(crate) fn record_size(&self) -> usize {
        self.shape.record_size
    }

    /// Calls `visit` with the records of every node entered, in no particular order. A subtree is entered if
    /// `enter` accepts the records on either side of it.
    pub(crate) fn walk(
        &self,
        mut enter: impl FnMut(Option<&[u8]>, Option<&[u8]>) -> Result<bool>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let mut pending = Vec::from_iter(self.root.map(|root| (root, self.depth)));
        let mut add_children = |records: &[u8], children: Vec<Pointer>, depth: usize, pending: &mut Vec<_>| {
            let (mut records, mut left) = (records.chunks_exact(self.shape.record_size), None);
            for child in children {
                let right = records.next();
                if enter(left, right)? {
                    pending.push((child, depth - 1));
                }
                left = right;
            }
            Ok(())
        };
        while let Some(next @ (node, depth)) = pending.pop() {
            ensure!(seen.insert(node.address), Corrupt, "{NODE} at byte {}: it has two parents", node.address);
            if !pending.is_empty() {
                let upcoming = [next].into_iter().chain(pending.iter().rev().copied());
                self.file.look_ahead(upcoming, |&(node, depth), more| {
                    let (records, children) = self.shape.read_node(self.file, node, depth)?;
                    add_children(&records, children, depth, more).map(|()| more.reverse())
                });
            }
            let (records, children) = self.shape.read_node(self.file, node, depth)?;
            records.chunks_exact(self.shape.record_size).try_for_each(&mut visit)?;
            add_children(&records, children, depth, &mut pending)?;
        }
        Ok(())
    }

    /// Calls `visit` with the records whose `key`, by which the tree is ordered, is `wanted`; or with all.
    pub(crate) fn matching(
        &self,
        wanted: Option<u64>,
        key: impl Fn(&[u8]) -> Result<u64>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(wanted) = wanted else { return self.walk(|_, _| Ok(true), visit) };
        self.walk(
            |left, right| Ok((left.map_or(Ok(0), &key)?..=right.map_or(Ok(u64::MAX), &key)?).contains(&wanted)),
            |record| if key(record)? == wanted { visit(record) } else { Ok(()) },
        )
    }
}

/// Writes a tree of `records`, which are sorted and not empty, and gives its header's address.
pub(crate) fn write(space: &mut dyn Space, record_type: u8, records: &[Vec<u8>]) -> Result<u64> {
    let shape = Shape::usual(space.sizes(), record_type, records[0].len());
    let depth = shape.levels.iter().take_while(|level| level.total < records.len() as u64).count();
    let root = shape.write_subtree(space, depth, records)?;
    space.place(&shape.encode_header(root, depth))
}

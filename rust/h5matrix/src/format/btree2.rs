//! Version 2 B-trees, which index dense groups and attributes, huge heap objects, and chunks.

use std::collections::HashSet;

use super::{Container, Sizes, Space, width_for};
use crate::error::{Result, ensure};

const HEADER: &str = "version 2 B-tree header";
const NODE: &str = "version 2 B-tree node";
/// A node's signature, version, type and checksum.
const NODE_OVERHEAD: u64 = 10;
const NEW_NODE_SIZE: u32 = 512;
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
    record_type: u8,
    pub record_size: usize,
    /// The root's address and its count of records.
    root: Option<(u64, u64)>,
    /// The width of a child's count of records.
    count_width: usize,
    /// From the leaves up.
    levels: Vec<Level>,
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

impl<'a> BTree2<'a> {
    /// `smallest_record` is the size that the caller relies on.
    pub(crate) fn open(file: &'a Container, address: u64, record_type: u8, smallest_record: usize) -> Result<Self> {
        let sizes = file.sizes();
        let header = file.read_checked(address, (18 + sizes.address + sizes.length) as u64, HEADER)?;
        let mut cursor = file.cursor(&header, HEADER, address);
        cursor.signature(b"BTHD")?;
        cursor.version(0..=0)?;
        let (found_type, node_size, record_size, depth) = (cursor.u8()?, cursor.u32()?, cursor.u16()?, cursor.u16()?);
        cursor.require(found_type == record_type, "it holds another kind of record")?;
        cursor.require(usize::from(record_size) >= smallest_record.max(1) && depth <= 64, "its sizes are invalid")?;
        cursor.skip(2)?;
        let root = cursor.optional_address()?.zip(Some(cursor.u16()?.into()));

        let levels: Vec<_> = levels(sizes, node_size, record_size.into()).take(usize::from(depth) + 1).collect();
        let count_width = width_for(levels[0].capacity);
        Ok(Self { file, record_type, record_size: record_size.into(), root, count_width, levels })
    }

    /// Calls `visit` with the records of every node entered, in no particular order. A subtree is entered if
    /// `enter` accepts the records on either side of it.
    pub(crate) fn walk(
        &self,
        mut enter: impl FnMut(Option<&[u8]>, Option<&[u8]>) -> Result<bool>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let mut pending = Vec::from_iter(self.root.map(|(address, count)| (address, count, self.levels.len() - 1)));
        while let Some((address, count, depth)) = pending.pop() {
            let level = self.levels[depth];
            ensure!(seen.insert(address), Corrupt, "{NODE} at byte {address}: it has two parents");
            ensure!(count <= level.capacity, Corrupt, "{NODE} at byte {address}: it has too many records");
            let children = if depth == 0 { 0 } else { count + 1 };
            let pointer = (self.file.sizes().address + self.count_width + level.total_width) as u64;
            let node =
                self.file.read_checked(address, 6 + count * self.record_size as u64 + children * pointer, NODE)?;
            let mut cursor = self.file.cursor(&node, NODE, address);
            cursor.signature(if depth == 0 { b"BTLF" } else { b"BTIN" })?;
            cursor.version(0..=0)?;
            let record_type = cursor.u8()?;
            cursor.require(record_type == self.record_type, "it holds another kind of record")?;

            let mut records = cursor.take(count as usize * self.record_size)?.chunks_exact(self.record_size);
            records.clone().try_for_each(&mut visit)?;
            let mut left = None;
            for _ in 0..children {
                let child = (cursor.address()?, cursor.uint(self.count_width)?, depth - 1);
                cursor.skip(level.total_width)?;
                let right = records.next();
                if enter(left, right)? {
                    pending.push(child);
                }
                left = right;
            }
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
    let (record_size, count) = (records[0].len() as u64, records.len() as u64);
    let all_levels = || levels(space.sizes(), NEW_NODE_SIZE, record_size);
    let depth = all_levels().take_while(|level| level.total < count).count();
    let levels: Vec<_> = all_levels().take(depth + 1).collect();
    let (root, root_count) = write_node(space, record_type, &levels, records)?;
    let mut out = space.encoder();
    out.put(b"BTHD").put(&[0, record_type]).u32(NEW_NODE_SIZE).u16(record_size as u16).u16(depth as u16);
    space.place(&out.put(&SPLIT_AND_MERGE).address(root).u16(root_count as u16).length(count).checksum().bytes)
}

/// Writes a node of the last of `levels`, and gives its address and its own count of records. Children share the
/// records evenly, since libhdf5 can delete only from nodes that are no emptier than its merging leaves them.
fn write_node(space: &mut dyn Space, record_type: u8, levels: &[Level], records: &[Vec<u8>]) -> Result<(u64, u64)> {
    let (mut out, mut pointers) = (space.encoder(), space.encoder());
    let mut count = records.len();
    if let [.., below, level] = levels {
        out.put(b"BTIN").put(&[0, record_type]);
        let children = (count + 1).div_ceil(below.total as usize + 1);
        let mut rest = records;
        for remaining in (1..=children).rev() {
            let (held, after) = rest.split_at((rest.len() + 1) / remaining - 1);
            let (address, own) = write_node(space, record_type, &levels[..levels.len() - 1], held)?;
            pointers.address(address).uint(own, width_for(levels[0].capacity));
            pointers.uint(held.len() as u64, level.total_width);
            if let Some((separator, after)) = after.split_first() {
                out.put(separator);
                rest = after;
            }
        }
        count = children - 1;
    } else {
        out.put(b"BTLF").put(&[0, record_type]).put(&records.concat());
    }
    Ok((space.place(&out.put(&pointers.bytes).checksum().pad_to(NEW_NODE_SIZE as usize).bytes)?, count as u64))
}

//! Version 2 B-trees, which index dense groups and attributes, huge heap objects, and chunks.

use std::collections::HashSet;

use super::{Container, width_for};
use crate::error::{Result, ensure};

const HEADER: &str = "version 2 B-tree header";
const NODE: &str = "version 2 B-tree node";
/// A node's signature, version, type and checksum.
const NODE_OVERHEAD: u64 = 10;

/// The numbers of the kinds of record.
pub(crate) mod record {
    pub const HUGE_OBJECT: u8 = 1;
    pub const FILTERED_HUGE_OBJECT: u8 = 2;
    pub const LINK_NAME: u8 = 5;
    pub const ATTRIBUTE_NAME: u8 = 8;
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

        let room = u64::from(node_size).saturating_sub(NODE_OVERHEAD);
        let mut total = room / u64::from(record_size);
        let count_width = width_for(total);
        let mut levels = vec![Level { capacity: total, total_width: 0 }];
        for level in 1..=depth {
            let total_width = if level > 1 { width_for(total) } else { 0 };
            let pointer = (sizes.address + count_width + total_width) as u64;
            let capacity = room.saturating_sub(pointer) / (u64::from(record_size) + pointer);
            total = total.saturating_mul(capacity + 1).saturating_add(capacity);
            levels.push(Level { capacity, total_width });
        }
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

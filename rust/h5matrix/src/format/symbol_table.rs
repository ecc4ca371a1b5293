//! Old-style groups: the symbol table message, and the nodes of entries under its B-tree.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;

use super::btree1::{Node, Tree};
use super::link::{Link, Target};
use super::local_heap::{LocalHeap, NewLocalHeap};
use super::object_header::{Message, ObjectHeader, kind};
use super::superblock::NodeRanks;
use super::{Container, Cursor, Encoder, Sizes, Space, partition_point};
use crate::error::{Result, bail, ensure};
use crate::storage::memory::reserve;
use crate::storage::mutex::lock;

pub(super) const NODE: &str = "symbol table node";
const CACHES_TABLE: u32 = 1;
const SOFT_LINK: u32 = 2;
const SCRATCH_PAD: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SymbolTable {
    pub btree: u64,
    pub heap: u64,
}

/// The node in which a search ended. Programs tend to ask for a neighbouring name next.
pub(super) struct Leaf {
    table: SymbolTable,
    heap: LocalHeap,
    address: u64,
    entries: Bytes,
}

impl Leaf {
    fn find(&self, file: &Container, name: &[u8]) -> Result<Option<Link>> {
        let size = entry_size(file.sizes());
        let entry = |index: usize| file.cursor(&self.entries[index * size..][..size], NODE, self.address);
        let count = self.entries.len() / size;
        let index = partition_point(count, |index| self.heap.precedes(file, entry(index).length()?, name))?;
        let link = (index < count).then(|| decode_entry(file, &mut entry(index), &self.heap)).transpose()?;
        Ok(link.filter(|link| link.name == name))
    }
}

pub(super) fn entry_size(sizes: Sizes) -> usize {
    sizes.length + sizes.address + 8 + SCRATCH_PAD
}

pub(super) fn tree(sizes: Sizes) -> Tree {
    Tree { node_type: 0, key_size: sizes.length }
}

impl SymbolTable {
    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self { btree: cursor.address()?, heap: cursor.address()? })
    }

    pub(crate) fn encode(&self, sizes: Sizes) -> Vec<u8> {
        Encoder::new(sizes).address(self.btree).address(self.heap).finish()
    }

    pub(crate) fn links(&self, file: &Container) -> Result<Vec<Link>> {
        // The names are often far from the tree.
        file.prefetch([true, false], |&is_heap, _| match is_heap {
            true => LocalHeap::open(file, self.heap)?.expect(file),
            false => tree(file.sizes()).node(file, self.btree, None).map(drop),
        });
        let (heap, mut links) = (LocalHeap::open(file, self.heap)?, Vec::new());
        let (mut seen, mut nodes, meter) = (HashSet::new(), Vec::new(), file.meter("the links"));
        let add_node = |_: &[u8], address: u64| {
            ensure!(seen.insert(address), Corrupt, "{NODE} at byte {address}: it has two parents");
            reserve(&mut nodes, 1).map(|()| nodes.push(address))
        };
        // A fault in the tree is reported after any in the nodes that come before it.
        let walked = tree(file.sizes()).walk(file, self.btree, |_, _| Ok(true), add_node);
        for (position, &address) in nodes.iter().enumerate() {
            file.look_ahead(&nodes[position..], |&&address, _| {
                let entries = read_node(file, address)?;
                for entry in entries.chunks_exact(entry_size(file.sizes())).filter(|_| !heap.is_held()) {
                    _ = decode_entry(file, &mut file.cursor(entry, NODE, address), &heap);
                }
                Ok(())
            });
            for entry in read_node(file, address)?.chunks_exact(entry_size(file.sizes())) {
                let link = decode_entry(file, &mut file.cursor(entry, NODE, address), &heap)?;
                meter.allocate(link.weight()).and(reserve(&mut links, 1))?;
                links.push(link);
            }
        }
        walked.map(|()| links)
    }

    pub(crate) fn find(&self, file: &Container, name: &[u8]) -> Result<Option<Link>> {
        let last_leaf = || lock(&file.last_leaf);
        let last = last_leaf().clone().filter(|leaf| leaf.table == *self);
        if let Some(Ok(Some(link))) = last.map(|leaf| leaf.find(file, name)) {
            return Ok(Some(link));
        }
        let heap = LocalHeap::open(file, self.heap)?;
        let Some(address) = self.search(file, &heap, name, |_, _| ())? else { return Ok(None) };
        let leaf = Arc::new(Leaf { table: *self, heap, address, entries: read_node(file, address)? });
        *last_leaf() = Some(Arc::clone(&leaf));
        leaf.find(file, name)
    }

    /// The node of entries in which `name` belongs. `passed` is given each node of the tree on the way, and the index of
    /// the child that is taken.
    fn search(
        &self,
        file: &Container,
        heap: &LocalHeap,
        name: &[u8],
        mut passed: impl FnMut(&Node, usize),
    ) -> Result<Option<u64>> {
        let precedes = |key: &[u8]| heap.precedes(file, file.cursor(key, NODE, self.btree).length()?, name);
        let (mut address, mut level) = (self.btree, None);
        while level != Some(0) {
            let node = tree(file.sizes()).node(file, address, level)?;
            // The key to a child's right is the last name in it.
            let Some(last) = node.children.checked_sub(1) else { return Ok(None) };
            let index = partition_point(last, |child| precedes(node.key(child + 1)))?;
            passed(&node, index);
            (address, level) = (node.child(index)?, Some(node.level));
        }
        Ok(Some(address))
    }

    /// The nearest name on one `side` of the node of entries in which `name` belongs.
    pub(super) fn name_beside(
        &self,
        file: &Container,
        heap: &LocalHeap,
        name: &[u8],
        side: Ordering,
    ) -> Result<Option<Bytes>> {
        let mut beside = None;
        self.search(file, heap, name, |node, index| {
            if let Some(index) = index.checked_add_signed(side as isize).filter(|&index| index < node.children) {
                beside = Some((node.child(index), node.level));
            }
        })?;
        let Some((child, mut level)) = beside else { return Ok(None) };
        let nearest = |count: usize| if side.is_lt() { (0..count).next_back() } else { (0..count).next() };
        let mut address = child?;
        while level > 0 {
            let node = tree(file.sizes()).node(file, address, Some(level))?;
            let Some(index) = nearest(node.children) else { return Ok(None) };
            (address, level) = (node.child(index)?, node.level);
        }
        let (entries, size) = (read_node(file, address)?, entry_size(file.sizes()));
        let name_at = |index| heap.string(file, file.cursor(&entries[index * size..], NODE, address).length()?);
        nearest(entries.len() / size).map(name_at).transpose()
    }

    /// Makes `header` that of an old-style group with these links, which are sorted by name, and no others.
    pub(crate) fn store(
        space: &mut dyn Space,
        header: &mut ObjectHeader,
        ranks: NodeRanks,
        links: &[Link],
    ) -> Result<Self> {
        let table = Self::write(space, ranks, links)?;
        header.remove(&[kind::SYMBOL_TABLE]);
        header.messages.insert(0, Message::new(kind::SYMBOL_TABLE, 0, table.encode(space.sizes())));
        Ok(table)
    }

    fn write(space: &mut dyn Space, ranks: NodeRanks, links: &[Link]) -> Result<Self> {
        let sizes = space.sizes();
        let (mut heap, mut keys, mut nodes) = (NewLocalHeap::new(), space.encoder(), Vec::new());
        keys.length(0);
        for links in links.chunks(2 * usize::from(ranks.symbol_leaf)) {
            let encode = |link: &Link| encode_entry(sizes, heap.add(&link.name), &link.target, |path| heap.add(path));
            let entries = links.iter().map(encode).collect::<Result<Vec<_>>>()?;
            keys.put(&entries[entries.len() - 1][..sizes.length]);
            nodes.push(write_node(space, ranks, &entries)?);
        }
        let btree = tree(sizes).write(space, ranks.group_tree, keys.finish(), nodes)?;
        Ok(Self { btree, heap: heap.write(space)? })
    }
}

/// `name` is an offset in the heap, and `store` puts a soft link's path there.
pub(super) fn encode_entry(
    sizes: Sizes,
    name: u64,
    target: &Target,
    store: impl FnOnce(&[u8]) -> u64,
) -> Result<Vec<u8>> {
    let mut out = Encoder::new(sizes);
    match target {
        Target::Hard(address) => out.length(name).address(*address),
        Target::Soft(path) => out.length(name).address(None).u32(SOFT_LINK).zeros(4).u32(store(path) as u32),
        _ => bail!(Unsupported, "an old-style group holds only hard and soft links"),
    };
    Ok(out.pad_to(entry_size(sizes)).finish())
}

pub(super) fn write_node(space: &mut dyn Space, ranks: NodeRanks, entries: &[Vec<u8>]) -> Result<u64> {
    let (mut out, size) = (space.encoder(), 8 + 2 * usize::from(ranks.symbol_leaf) * entry_size(space.sizes()));
    out.put(b"SNOD").put(&[1, 0]).u16(entries.len() as u16).put(&entries.concat());
    space.place(&out.pad_to(size).bytes)
}

/// The entries of a node.
pub(super) fn read_node(file: &Container, address: u64) -> Result<Bytes> {
    let header = file.read(address, 8, NODE)?;
    let mut cursor = file.cursor(&header, NODE, address);
    cursor.signature(b"SNOD")?;
    cursor.version(1..=1)?;
    cursor.skip(1)?;
    file.read(address + 8, u64::from(cursor.u16()?) * entry_size(file.sizes()) as u64, NODE)
}

fn decode_entry(file: &Container, cursor: &mut Cursor<'_>, heap: &LocalHeap) -> Result<Link> {
    let (name, address, cache) = (heap.string(file, cursor.length()?)?, cursor.optional_address()?, cursor.u32()?);
    cursor.skip(4)?;
    let target = match address {
        _ if cache == SOFT_LINK => Target::Soft(heap.string(file, cursor.u32()?.into())?),
        Some(address) => Target::Hard(address),
        None => return Err(cursor.corrupt("an entry has no address")),
    };
    Ok(Link::new(name, target))
}

/// The superblock's entry repeats the root's table, which some readers look for nowhere else.
pub(super) fn encode_root_entry(out: &mut Encoder, root: u64, table: Option<SymbolTable>) {
    let end = out.bytes.len() + entry_size(out.sizes);
    out.length(0).address(root);
    if let Some(table) = table {
        out.u32(CACHES_TABLE).zeros(4).address(table.btree).address(table.heap);
    }
    out.pad_to(end);
}

//! Old-style groups: the symbol table message, and the nodes of entries under its B-tree.

use std::collections::HashSet;
use std::sync::Arc;

use super::btree1::Tree;
use super::link::{Link, Target};
use super::local_heap::{LocalHeap, NewLocalHeap};
use super::object_header::{Message, ObjectHeader, kind};
use super::superblock::NodeRanks;
use super::{Container, Cursor, Edit, Encoder, Sizes, Space};
use crate::error::{Result, bail, ensure};
use crate::storage::memory::reserve;
use crate::storage::mutex::lock;

const NODE: &str = "symbol table node";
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
    entries: bytes::Bytes,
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

fn tree(sizes: Sizes) -> Tree {
    Tree { node_type: 0, key_size: sizes.length }
}

impl SymbolTable {
    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(Self { btree: cursor.address()?, heap: cursor.address()? })
    }

    pub(crate) fn encode(&self, sizes: Sizes) -> Vec<u8> {
        Encoder::new(sizes).address(self.btree).address(self.heap).finish()
    }

    /// Calls `visit` with each entry and its address.
    fn each_entry(&self, file: &Container, mut visit: impl FnMut(&mut Cursor<'_>, u64) -> Result<()>) -> Result<()> {
        let (mut seen, size) = (HashSet::new(), entry_size(file.sizes()));
        tree(file.sizes()).walk(
            file,
            self.btree,
            |_, _| Ok(true),
            |_, address| {
                ensure!(seen.insert(address), Corrupt, "{NODE} at byte {address}: it has two parents");
                for (index, entry) in read_node(file, address)?.chunks_exact(size).enumerate() {
                    visit(&mut file.cursor(entry, NODE, address), address + (8 + index * size) as u64)?;
                }
                Ok(())
            },
        )
    }

    pub(crate) fn links(&self, file: &Container) -> Result<Vec<Link>> {
        let (heap, mut links) = (LocalHeap::open(file, self.heap)?, Vec::new());
        let meter = file.meter("the links");
        self.each_entry(file, |entry, _| {
            let link = decode_entry(file, entry, &heap)?;
            meter.allocate(link.weight()).and(reserve(&mut links, 1)).map(|()| links.push(link))
        })?;
        Ok(links)
    }

    /// An entry may cache the symbol table of the group that it names. Gives the writes that clear that for `groups`.
    pub(crate) fn forget_copies(&self, file: &Container, groups: &HashSet<u64>) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        self.each_entry(file, |entry, address| {
            entry.length()?;
            if entry.optional_address()?.is_some_and(|group| groups.contains(&group)) && entry.u32()? == CACHES_TABLE {
                edits.push(set_copy(file.sizes(), address, None));
            }
            Ok(())
        })?;
        Ok(edits)
    }

    pub(crate) fn find(&self, file: &Container, name: &[u8]) -> Result<Option<Link>> {
        let last_leaf = || lock(&file.last_leaf);
        let last = last_leaf().clone().filter(|leaf| leaf.table == *self);
        if let Some(Ok(Some(link))) = last.map(|leaf| leaf.find(file, name)) {
            return Ok(Some(link));
        }
        let heap = LocalHeap::open(file, self.heap)?;
        let precedes = |key: &[u8]| heap.precedes(file, file.cursor(key, NODE, self.btree).length()?, name);
        let (mut address, mut level) = (self.btree, None);
        while level != Some(0) {
            let node = tree(file.sizes()).node(file, address, level)?;
            // The key to a child's right is the last name in it.
            let Some(last) = node.children.checked_sub(1) else { return Ok(None) };
            (address, level) =
                (node.child(partition_point(last, |child| precedes(node.key(child + 1)))?)?, Some(node.level));
        }
        let leaf = Arc::new(Leaf { table: *self, heap, address, entries: read_node(file, address)? });
        *last_leaf() = Some(Arc::clone(&leaf));
        leaf.find(file, name)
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
        let capacity = 2 * usize::from(ranks.symbol_leaf);
        let (mut heap, mut keys, mut nodes) = (NewLocalHeap::new(), space.encoder(), Vec::new());
        keys.length(0);
        for links in links.chunks(capacity) {
            let mut out = space.encoder();
            out.put(b"SNOD").put(&[1, 0]).u16(links.len() as u16);
            let mut name = 0;
            for link in links {
                name = heap.add(&link.name);
                out.length(name);
                match &link.target {
                    Target::Hard(address) => out.address(*address).zeros(8 + SCRATCH_PAD),
                    Target::Soft(path) => {
                        out.address(None).u32(SOFT_LINK).zeros(4).u32(heap.add(path) as u32).zeros(SCRATCH_PAD - 4)
                    }
                    _ => bail!(Unsupported, "an old-style group holds only hard and soft links"),
                };
            }
            keys.length(name);
            nodes.push(space.place(&out.pad_to(8 + capacity * entry_size(sizes)).bytes)?);
        }
        let btree = tree(sizes).write(space, ranks.group_tree, keys.finish(), nodes)?;
        Ok(Self { btree, heap: heap.write(space)? })
    }
}

/// The first index below `count` for which `precedes` fails, or `count`.
fn partition_point(count: usize, precedes: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if precedes(middle)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

/// The entries of a node.
fn read_node(file: &Container, address: u64) -> Result<bytes::Bytes> {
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
    let (end, copy) = (out.bytes.len() + entry_size(out.sizes), set_copy(out.sizes, 0, table));
    out.length(0).address(root).put(&copy.bytes).pad_to(end);
}

/// The write that sets the symbol table that the entry at `entry` caches, or clears it.
pub(super) fn set_copy(sizes: Sizes, entry: u64, table: Option<SymbolTable>) -> Edit {
    let bytes = match table.filter(|_| 2 * sizes.address <= SCRATCH_PAD) {
        Some(table) => Encoder::new(sizes).u32(CACHES_TABLE).zeros(4).put(&table.encode(sizes)).finish(),
        None => vec![0],
    };
    Edit { address: entry + (sizes.length + sizes.address) as u64, bytes }
}

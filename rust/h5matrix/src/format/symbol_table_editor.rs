//! Adds, replaces and removes the links of an old-style group.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use bytes::Bytes;

use super::btree1_editor::{Contents, Editor, Entry, split};
use super::change::Revision;
use super::link::{Link, Target};
use super::local_heap::{HeapAddition, LocalHeap, padded_length};
use super::object_header::kind;
use super::superblock::NodeRanks;
use super::symbol_table::{NODE, SymbolTable, encode_entry, entry_size, read_node, tree, write_node};
use super::{Container, Space};
use crate::error::{Result, ensure};

/// A name, and the link that it is to have, if any.
pub(crate) type LinkChange = (Bytes, Option<Link>);

struct Symbols<'a> {
    file: &'a Container,
    table: SymbolTable,
    ranks: NodeRanks,
    heap: &'a LocalHeap,
    added: HeapAddition,
}

impl Symbols<'_> {
    /// An entry and a key both start with the offset of a name.
    fn name_offset(&self, entry: &[u8]) -> Result<u64> {
        self.file.cursor(entry, NODE, 0).length()
    }

    fn name(&self, entry: &[u8]) -> Result<Bytes> {
        self.heap.string(self.file, self.name_offset(entry)?)
    }

    /// No checksum guards names and keys. A wrong last name would become the node's key and hide other names, and a
    /// wrong key sends changes to a node beside the one that has their names.
    fn check_order(&self, Entry { key, child }: &Entry, stored: &[u8], changes: &[LinkChange]) -> Result<()> {
        let entries = stored.chunks_exact(entry_size(self.file.sizes()));
        let names = entries.map(|entry| self.name(entry)).collect::<Result<Vec<_>>>()?;
        let is_sorted = names.iter().chain([&self.name(key)?]).is_sorted();
        ensure!(is_sorted, Corrupt, "{NODE} at byte {child}: its names are out of order");
        for (side, outermost, change) in
            [(Less, names.first(), changes.first()), (Greater, names.last(), changes.last())]
        {
            if let Some((name, _)) = change.filter(|(name, _)| outermost.is_none_or(|own| name.cmp(own) == side)) {
                let beside = self.table.name_beside(self.file, self.heap, name, side)?;
                let is_in_place = beside.is_none_or(|beside| beside.cmp(name) == side);
                ensure!(is_in_place, Corrupt, "{NODE} at byte {child}: the keys that lead to it are out of order");
            }
        }
        Ok(())
    }
}

impl Contents for Symbols<'_> {
    type Change = LinkChange;

    fn compare(&self, key: &[u8], (name, _): &LinkChange) -> Result<Ordering> {
        Ok(self.name(key)?.cmp(name))
    }

    fn are_in_order(&self, entries: &[Entry], in_parent: Option<&Entry>) -> Result<bool> {
        let names = entries.iter().chain(in_parent).map(|entry| self.name(&entry.key));
        Ok(names.collect::<Result<Vec<_>>>()?.is_sorted())
    }

    /// The nodes of symbols have no siblings, so they are written anew.
    fn merge(
        &mut self,
        space: &mut dyn Space,
        entry: Option<&Entry>,
        changes: &[LinkChange],
        is_last: bool,
    ) -> Result<Vec<Entry>> {
        let sizes = space.sizes();
        let stored = entry.map_or(Ok(Bytes::new()), |entry| read_node(self.file, entry.child))?;
        entry.map_or(Ok(()), |entry| self.check_order(entry, &stored, changes))?;
        let (mut old, mut merged) = (stored.chunks_exact(entry_size(sizes)).peekable(), Vec::new());
        for change @ (name, link) in changes {
            let mut replaced = None;
            while let Some(&next) = old.peek() {
                match self.compare(next, change)? {
                    Less => merged.push(next.to_vec()),
                    Equal => replaced = Some(self.name_offset(next)?),
                    Greater => break,
                }
                old.next();
            }
            if let Some(link) = link {
                let name = replaced.unwrap_or_else(|| self.added.add(name));
                merged.push(encode_entry(sizes, name, &link.target, |path| self.added.add(path))?);
            }
        }
        merged.extend(old.map(<[u8]>::to_vec));
        let write = |entries: &[Vec<u8>]| {
            let key = Bytes::copy_from_slice(&entries[entries.len() - 1][..sizes.length]);
            Ok(Entry { key, child: write_node(space, self.ranks, entries)? })
        };
        split(&merged, 2 * usize::from(self.ranks.symbol_leaf), is_last).map(write).collect()
    }

    fn outer_bound(&self, key: &[u8]) -> Bytes {
        self.open_bound(key)
    }

    /// A heap starts with the empty name.
    fn open_bound(&self, bound: &[u8]) -> Bytes {
        vec![0; bound.len()].into()
    }
}

impl SymbolTable {
    /// Makes the changes, which are sorted by name. The table keeps its addresses, of which other groups and the
    /// superblock may hold copies. Names that are removed stay in the heap.
    pub(crate) fn revise(
        self,
        file: &Container,
        space: &mut dyn Space,
        ranks: NodeRanks,
        changes: &[LinkChange],
        revision: &mut Revision,
    ) -> Result<()> {
        let heap = LocalHeap::open(file, self.heap)?;
        let most_bytes = changes.iter().filter_map(|(_, link)| link.as_ref()).map(|link| match &link.target {
            Target::Soft(path) => padded_length(&link.name) + padded_length(path),
            _ => padded_length(&link.name),
        });
        let mut symbols =
            Symbols { file, table: self, ranks, heap: &heap, added: heap.addition(file, most_bytes.sum())? };
        let editor = Editor::new(tree(file.sizes()), ranks.group_tree, file, space, &mut symbols);
        let tree = editor.run(self.btree, changes, revision)?;
        let moved_heap = symbols.added.finish(&heap, file, space, revision)?;
        revision.stand_in(move |scaffold, header| {
            let heap = moved_heap.map_or(Ok(self.heap), |header| scaffold.space.place(&header))?;
            let table = Self { btree: tree.write(scaffold.space, self.btree)?, heap };
            header.set(kind::SYMBOL_TABLE, table.encode(scaffold.space.sizes()));
            Ok(())
        });
        Ok(())
    }
}

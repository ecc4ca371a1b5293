//! Where the links or attributes of an object are once they have outgrown its header: a fractal heap of their messages,
//! a B-tree that indexes their names, and perhaps one that indexes their creation order.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use super::btree2::{self, BTree2};
use super::btree2_editor::Editor;
use super::change::Revision;
use super::fractal_heap::FractalHeap;
use super::fractal_heap_writer::HeapWriter;
use super::link_info::CreationOrder;
use super::object_header::ObjectHeader;
use super::{Container, Sizes, Space, lookup3};
use crate::error::Result;
use crate::storage::memory::reserve;

/// A link or an attribute.
pub(super) trait Member: Sized {
    /// The kind of the message that leads to the storage, its name, and the width of its counter.
    const INFO: (u16, &str, usize);
    /// libhdf5 takes this length of the heap's IDs for granted.
    const ID_LENGTH: usize;
    /// The index of names, which is ordered by their hashes and then by the names, and that of the creation order.
    const INDEXES: [Index; 2];

    fn name(&self) -> &Bytes;

    fn order(&self) -> u64;

    /// What the heap holds, which is nothing for a shared message.
    fn heap_object(&self, sizes: Sizes) -> Option<Bytes>;

    /// The record for each index, given the ID of the heap object.
    fn records(&self, id: Option<&[u8]>, sizes: Sizes) -> Result<[Vec<u8>; 2]>;

    /// Reads the member that a record of the index of names leads to.
    fn load(heap: &FractalHeap<'_>, record: &[u8]) -> Result<Self>;
}

pub(super) struct Index {
    pub record_type: u8,
    pub record_size: usize,
    /// The bytes of a record by which the index is ordered.
    pub key: Range<usize>,
}

impl Index {
    fn key(&self, record: &[u8]) -> u64 {
        LittleEndian::read_uint(&record[self.key.clone()], self.key.len())
    }

    fn edit(&self, file: &Container, address: u64) -> Result<Option<Editor>> {
        Editor::open(file, address, self.record_type, self.record_size)
    }
}

#[derive(Clone, Copy)]
pub(super) struct DenseStorage {
    pub heap: u64,
    pub name_index: u64,
    pub order_index: Option<u64>,
}

impl DenseStorage {
    pub(super) fn of<M: Member>(file: &Container, header: &ObjectHeader) -> Result<Option<Self>> {
        let (kind, what, counter_width) = M::INFO;
        let found = header.decode(file, kind, what, |cursor| {
            let order = CreationOrder::decode(cursor, counter_width)?;
            let Some(heap) = cursor.optional_address()? else { return Ok(None) };
            let name_index = cursor.address()?;
            Ok(Some(Self { heap, name_index, order_index: cursor.address().ok().filter(|_| order.is_indexed) }))
        });
        found.map(Option::flatten)
    }

    /// Calls `visit` with all records of the index of names, or with those that have the hash of `name`.
    pub(super) fn visit<M: Member>(
        self,
        file: &Container,
        name: Option<&[u8]>,
        mut visit: impl FnMut(&FractalHeap<'_>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (heap, [names, _]) = (FractalHeap::open(file, self.heap)?, M::INDEXES);
        let tree = BTree2::open(file, self.name_index, names.record_type, names.key.end)?;
        if name.is_some() || !file.prefetches() {
            let hash = name.map(|name| lookup3(name).into());
            return tree.matching(hash, |record| Ok(names.key(record)), |record| visit(&heap, record));
        }
        // All records are needed to know which blocks of the heap to fetch together. A fault in the tree is reported
        // after any in the records that come before it.
        let (mut records, size) = (Vec::new(), tree.record_size());
        let meter = file.meter("the records of an index");
        let keep = |record: &[u8]| {
            meter.allocate(size).and(reserve(&mut records, size as u64)).map(|()| records.extend_from_slice(record))
        };
        let walked = tree.walk(|_, _| Ok(true), keep);
        for start in (0..records.len()).step_by(size) {
            file.look_ahead(records[start..].chunks_exact(size), |record, _| M::load(&heap, record).map(drop));
            visit(&heap, &records[start..][..size])?;
        }
        walked
    }

    /// `members` must not be empty.
    pub(super) fn write<M: Member>(space: &mut dyn Space, order: CreationOrder, members: &[M]) -> Result<Self> {
        let sizes = space.sizes();
        let objects = Vec::from_iter(members.iter().map(|member| member.heap_object(sizes)));
        let mut heap = HeapWriter::create(space, M::ID_LENGTH, objects.iter().flatten().map(Bytes::len))?;
        let records = add_to_heap(&mut heap, members, &objects, sizes)?;
        let heap = heap.write()?;
        let mut write_index = |number: usize| {
            let index = &M::INDEXES[number];
            let entries = members.iter().zip(&records).map(|(member, both)| (member.name(), &both[number]));
            let mut entries = Vec::from_iter(entries.map(|(name, record)| (index.key(record), name, record)));
            entries.sort_unstable();
            btree2::write(space, index.record_type, &Vec::from_iter(entries.into_iter().map(|entry| entry.2.clone())))
        };
        Ok(Self {
            heap,
            name_index: write_index(0)?,
            order_index: order.is_indexed.then(|| write_index(1)).transpose()?,
        })
    }

    /// Removes the members with these names, as far as there are any, and adds others, whose names must be among them.
    /// `order` already counts those. Changes nothing and says so if the storage must be written anew instead: if it
    /// ends up empty, is too unusual to edit, or has indexes that disagree.
    pub(super) fn revise<M: Member>(
        self,
        (file, space): (&Container, &mut dyn Space),
        (header, order): (&mut ObjectHeader, CreationOrder),
        (removed, added): (&[&Bytes], &[M]),
        revision: &mut Revision,
    ) -> Result<bool> {
        let (sizes, heap) = (file.sizes(), FractalHeap::open(file, self.heap)?);
        let Some(mut indexes) = Indexes::open::<M>(file, self, order)? else { return Ok(false) };
        for name in removed {
            if !indexes.remove::<M>(&heap, name)? {
                return Ok(false);
            }
        }
        if !added.is_empty() {
            let objects = Vec::from_iter(added.iter().map(|member| member.heap_object(sizes)));
            let bytes = objects.iter().flatten().map(|object| object.len() as u64).sum();
            let Some(mut writer) = HeapWriter::open(space, &heap, M::ID_LENGTH, bytes)? else { return Ok(false) };
            for (member, records) in added.iter().zip(add_to_heap(&mut writer, added, &objects, sizes)?) {
                if !indexes.insert(&heap, member, records)? {
                    return Ok(false);
                }
            }
            writer.revise(&heap, revision)?;
        } else if indexes.trees().any(Editor::is_empty) {
            return Ok(false);
        }

        indexes.trees().try_for_each(|tree| tree.write_in_place(space, &mut revision.edits))?;
        let (kind, _, counter_width) = M::INFO;
        header.set(kind, order.encode(space, counter_width, Some(self)));
        revision.stand_in(move |scaffold, header| {
            let name_index = indexes.by_name.write_copy(scaffold.space)?;
            let order_index = indexes.by_order.map(|tree| tree.write_copy(scaffold.space)).transpose()?;
            header
                .set(kind, order.encode(scaffold.space, counter_width, Some(Self { name_index, order_index, ..self })));
            Ok(())
        });
        Ok(true)
    }
}

/// Gives the records of each member.
fn add_to_heap<M: Member>(
    heap: &mut HeapWriter<'_>,
    members: &[M],
    objects: &[Option<Bytes>],
    sizes: Sizes,
) -> Result<Vec<[Vec<u8>; 2]>> {
    let add = |(member, object): (&M, &Option<Bytes>)| {
        member.records(object.as_ref().map(|object| heap.add(object)).transpose()?.as_deref(), sizes)
    };
    members.iter().zip(objects).map(add).collect()
}

/// The indexes of a storage that is being changed. Their methods say whether the two agree.
struct Indexes {
    by_name: Editor,
    by_order: Option<Editor>,
    /// By record, for the members that the stored heap does not have yet.
    new_names: HashMap<Vec<u8>, Bytes>,
}

impl Indexes {
    fn open<M: Member>(file: &Container, storage: DenseStorage, order: CreationOrder) -> Result<Option<Self>> {
        let [names, orders] = M::INDEXES;
        let by_order = storage.order_index.map(|address| orders.edit(file, address)).transpose()?.flatten();
        let by_name = names.edit(file, storage.name_index)?.filter(|_| by_order.is_some() == order.is_indexed);
        Ok(by_name.map(|by_name| Self { by_name, by_order, new_names: HashMap::new() }))
    }

    fn trees(&self) -> impl Iterator<Item = &Editor> {
        std::iter::once(&self.by_name).chain(&self.by_order)
    }

    fn remove<M: Member>(&mut self, heap: &FractalHeap<'_>, name: &Bytes) -> Result<bool> {
        let removed = self.by_name.remove(heap.file, &seek_name::<M>(heap, &self.new_names, name))?;
        let Some((record, by_order)) = removed.zip(self.by_order.as_mut()) else { return Ok(true) };
        Ok(by_order.remove(heap.file, &seek_order(&M::load(heap, &record)?))?.is_some())
    }

    fn insert<M: Member>(&mut self, heap: &FractalHeap<'_>, member: &M, records: [Vec<u8>; 2]) -> Result<bool> {
        let [of_name, of_order] = records;
        let is_new = self.by_name.insert(heap.file, &of_name, &seek_name::<M>(heap, &self.new_names, member.name()))?;
        self.new_names.insert(of_name, member.name().clone());
        let Some(by_order) = &mut self.by_order else { return Ok(is_new) };
        Ok(is_new && by_order.insert(heap.file, &of_order, &seek_order(member))?)
    }
}

fn seek_name<M: Member>(
    heap: &FractalHeap<'_>,
    new_names: &HashMap<Vec<u8>, Bytes>,
    name: &Bytes,
) -> impl Fn(&[u8]) -> Result<Ordering> {
    let hash = u64::from(lookup3(name));
    move |record| match M::INDEXES[0].key(record).cmp(&hash) {
        Ordering::Equal => match new_names.get(record) {
            Some(new) => Ok(new.cmp(name)),
            None => Ok(M::load(heap, record)?.name().cmp(name)),
        },
        unequal => Ok(unequal),
    }
}

fn seek_order<M: Member>(member: &M) -> impl Fn(&[u8]) -> Result<Ordering> {
    |record| Ok(M::INDEXES[1].key(record).cmp(&member.order()))
}

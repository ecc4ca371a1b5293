//! The global heap, which holds variable-length values, region references and virtual mappings.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::datatype::{Datatype, TypeClass};
use super::{Container, Cost, Cursor, Encoder, MAX_METADATA, Meter, Sizes, Space};
use crate::error::{Result, ensure, error};

const WHAT: &str = "global heap collection";
/// libhdf5 makes a collection this large only for a single value, so a valid file has it loaded about once.
const LARGE_COLLECTION: usize = 1 << 20;
const SMALLEST_COLLECTION: usize = 4096;
/// Collections grow to this size, at which even empty objects do not run out of 16-bit indices.
const FULL_COLLECTION: usize = 256 << 10;
/// Of an element with more variable-length values than this, only the first ones are fetched ahead.
const MOST_POINTERS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HeapId {
    pub collection: u64,
    pub index: u32,
}

impl HeapId {
    /// `None` stands for a value that was never written.
    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Option<Self>> {
        let (collection, index) = (cursor.optional_address()?, cursor.u32()?);
        Ok(collection.filter(|&address| address != 0).map(|collection| Self { collection, index }))
    }

    pub(crate) fn encode(self, out: &mut Encoder) -> &mut Encoder {
        out.address(self.collection).u32(self.index)
    }

    /// Makes `element`, which holds zeros, point to this object and its `count` entries.
    pub(crate) fn put_element(self, count: u32, sizes: Sizes, element: &mut [u8]) {
        let width = sizes.address.min(8);
        element[..4].copy_from_slice(&count.to_le_bytes());
        element[4..][..width].copy_from_slice(&self.collection.to_le_bytes()[..width]);
        element[4 + sizes.address..][..4].copy_from_slice(&self.index.to_le_bytes());
    }

    /// The object that a variable-length element points to, and the number of its entries, unless it is empty.
    pub(crate) fn of_element(file: &Container, element: &[u8]) -> Result<Option<(Self, u32)>> {
        let mut cursor = file.cursor(element, "variable-length value", 0);
        let count = cursor.u32()?;
        Ok(Self::decode(&mut cursor)?.filter(|_| count > 0).map(|id| (id, count)))
    }

    pub(crate) fn read(self, file: &Container) -> Result<Bytes> {
        let (collection, range) = self.look_up(file, &mut 0)?;
        Ok(collection.bytes.slice(range))
    }

    /// Reads a variable-length value of `length` bytes, and charges for it.
    pub(crate) fn read_value(self, file: &Container, length: u64, meter: &Meter) -> Result<Bytes> {
        let mut reader = HeapReader::new(file, meter);
        reader.locate(self, length).map(|(bytes, range)| bytes.slice(range))
    }

    /// Sets `loaded` to the size of the collection, unless that was in the cache.
    fn look_up(self, file: &Container, loaded: &mut usize) -> Result<(Arc<Collection>, Range<usize>)> {
        file.retrying(Some(self.collection), || {
            let load = || Collection::read(file, self.collection).inspect(|(_, size)| *loaded = *size);
            let collection = file.collections.get_or_load(self.collection, load)?;
            match collection.find(self) {
                Some(range) => Ok((collection, range)),
                None => Err(error!(Corrupt, "{WHAT} at byte {}: it has no object {}", self.collection, self.index)),
            }
        })
    }
}

/// Reads variable-length values, and charges for them. It holds on to the collection of the last one.
pub(crate) struct HeapReader<'a> {
    file: &'a Container,
    meter: &'a Meter,
    held: Option<Arc<Collection>>,
}

impl<'a> HeapReader<'a> {
    pub(crate) fn new(file: &'a Container, meter: &'a Meter) -> Self {
        Self { file, meter, held: None }
    }

    pub(crate) fn value(&mut self, id: HeapId, length: u64) -> Result<&[u8]> {
        self.locate(id, length).map(|(bytes, range)| &bytes[range])
    }

    fn locate(&mut self, id: HeapId, length: u64) -> Result<(&Bytes, Range<usize>)> {
        let mut loaded = 0;
        let (collection, range) = match self.held.take().and_then(|held| held.find(id).map(|range| (held, range))) {
            Some(found) => found,
            None => id.look_up(self.file, &mut loaded)?,
        };
        if loaded > LARGE_COLLECTION {
            self.meter.charge(Cost::HeapLoads, loaded as u64)?;
        }
        let stored = range.len() as u64;
        ensure!(stored >= length, Corrupt, "a variable-length value has only {stored} of its {length} bytes");
        self.meter.charge(Cost::HeapValues, length)?;
        Ok((&self.held.insert(collection).bytes, range.start..range.start + length as usize))
    }
}

/// For a loop over stored elements of a slow source: fetches the collections that they point to in batches.
#[derive(Default)]
pub(crate) struct HeapOutlook {
    element_size: usize,
    /// The offset of each variable-length value in an element, and the collection that it was last seen to point to.
    /// There are none for a local file.
    pointers: Vec<(usize, u64)>,
}

impl HeapOutlook {
    pub(crate) fn new(file: &Container, datatype: &Datatype) -> Self {
        let mut offsets = Vec::new();
        if file.prefetches() {
            find_pointers(datatype, 0, &mut offsets);
        }
        Self::with_pointers(datatype.size(), offsets)
    }

    pub(crate) fn with_pointers(element_size: usize, offsets: impl IntoIterator<Item = usize>) -> Self {
        Self { element_size, pointers: offsets.into_iter().map(|offset| (offset, 0)).collect() }
    }

    /// Call this before the first of the `elements` is decoded.
    #[inline]
    pub(crate) fn before(&mut self, file: &Container, elements: &[u8]) {
        for index in 0..self.pointers.len() {
            let (offset, last) = self.pointers[index];
            if let Some(collection) = collection_at(file, elements, offset).filter(|&collection| collection != last) {
                self.pointers[index].1 = collection;
                look_ahead(file, [collection].into_iter().chain(self.collections(file, elements)));
            }
        }
    }

    /// In a step of a prefetch: asks for what the first of the `elements` points to.
    pub(super) fn rehearse_first(&self, file: &Container, elements: &[u8]) {
        let first = &elements[..self.element_size.min(elements.len())];
        self.collections(file, first).for_each(|collection| _ = Collection::expect(file, collection));
    }

    fn collections(&self, file: &Container, elements: &[u8]) -> impl Iterator<Item = u64> {
        elements.chunks_exact(self.element_size.max(1)).flat_map(move |element| {
            self.pointers.iter().filter_map(move |&(offset, _)| collection_at(file, element, offset))
        })
    }
}

#[inline]
fn collection_at(file: &Container, element: &[u8], offset: usize) -> Option<u64> {
    HeapId::of_element(file, element.get(offset..)?).ok()?.map(|(id, _)| id.collection)
}

/// The recursion is as deep as the type, which is limited.
fn find_pointers(datatype: &Datatype, start: usize, offsets: &mut Vec<usize>) {
    match datatype.type_class() {
        _ if offsets.len() >= MOST_POINTERS => {}
        TypeClass::VariableString(_) | TypeClass::Sequence(_) => offsets.push(start),
        TypeClass::Compound(members) => {
            members.iter().for_each(|member| find_pointers(&member.datatype, start + member.offset, offsets));
        }
        TypeClass::Array { base, shape } => {
            let (first, count) = (offsets.len(), shape.iter().product::<u64>() as usize);
            find_pointers(base, start, offsets);
            let in_entry = offsets.split_off(first);
            let entries = (0..if in_entry.is_empty() { 0 } else { count }).map(|entry| entry * base.size());
            offsets.extend(entries.flat_map(|entry| in_entry.iter().map(move |at| entry + at)).take(MOST_POINTERS));
        }
        _ => {}
    }
}

/// If the first of these collections is not at hand, fetches it with as many of the others as fit in a batch.
pub(crate) fn look_ahead(file: &Container, collections: impl Iterator<Item = u64>) {
    let (mut last, mut seen) = (0, foldhash::HashSet::default());
    let distinct = collections.filter(|&next| std::mem::replace(&mut last, next) != next && seen.insert(next));
    file.look_ahead(distinct, |&address, _| Collection::expect(file, address));
}

pub(super) struct Collection {
    address: u64,
    bytes: Bytes,
    /// The index of each object and its place in `bytes`, sorted by index.
    objects: Vec<(u16, Range<usize>)>,
}

/// The size of the header of a collection, and of each object in it.
fn header_size(length_size: usize) -> usize {
    (8 + length_size).next_multiple_of(8)
}

impl Collection {
    fn read_length(file: &Container, address: u64) -> Result<u64> {
        let header = file.read(address, header_size(file.sizes().length) as u64, WHAT)?;
        let mut cursor = file.cursor(&header, WHAT, address);
        cursor.signature(b"GCOL")?;
        cursor.version(1..=1)?;
        cursor.skip(3)?;
        cursor.length()
    }

    /// Neighbouring collections arrive whole with their headers, since a batch also takes the gaps between those.
    fn expect(file: &Container, address: u64) -> Result<()> {
        if file.collections.contains(&address) {
            return Ok(());
        }
        file.expect(address, Self::read_length(file, address)?)
    }

    fn read(file: &Container, address: u64) -> Result<(Arc<Self>, usize)> {
        let header_size = header_size(file.sizes().length);
        let bytes = file.read(address, Self::read_length(file, address)?, WHAT)?;
        let mut cursor = file.cursor(&bytes, WHAT, address);
        cursor.skip(header_size)?;
        let mut objects = Vec::new();
        while cursor.rest().len() >= header_size {
            let index = cursor.u16()?;
            // Object 0 is the free space, which comes last.
            if index == 0 {
                break;
            }
            cursor.skip(6)?;
            let length = cursor.length()?;
            cursor.pad_from(0)?;
            let start = bytes.len() - cursor.rest().len();
            objects.push((index, start..start + cursor.take(length.try_into().unwrap_or(usize::MAX))?.len()));
            if cursor.pad_from(0).is_err() {
                break;
            }
        }
        objects.sort_by_key(|(index, _)| *index);
        let size = bytes.len() + size_of_val(objects.as_slice());
        Ok((Arc::new(Self { address, bytes, objects }), size))
    }

    fn find(&self, id: HeapId) -> Option<Range<usize>> {
        let is_it = |(index, _): &&(u16, _)| u32::from(*index) == id.index;
        let search = || self.objects.get(self.objects.partition_point(|(index, _)| u32::from(*index) < id.index));
        // Objects are numbered from 1, and seldom have gaps.
        let found =
            self.objects.get((id.index as usize).wrapping_sub(1)).filter(is_it).or_else(|| search().filter(is_it));
        found.filter(|_| self.address == id.collection).map(|(_, range)| range.clone())
    }
}

/// The collection being filled. A failed write leaves it as it was, so earlier objects are not lost.
#[derive(Default)]
pub(crate) struct NewGlobalHeap {
    address: u64,
    size: usize,
    count: u16,
    bytes: Vec<u8>,
}

impl NewGlobalHeap {
    pub(crate) fn add(&mut self, space: &mut dyn Space, object: &[u8]) -> Result<HeapId> {
        let header_size = header_size(space.sizes().length);
        let needed = header_size + object.len().next_multiple_of(8);
        if self.bytes.len() + needed > self.size {
            let size = (2 * self.size).clamp(SMALLEST_COLLECTION, FULL_COLLECTION).max(header_size + needed);
            ensure!(size as u64 <= MAX_METADATA, TooLarge, "a value of {} bytes exceeds 1 GiB", object.len());
            self.flush(space)?;
            let bytes = space.encoder().put(b"GCOL").u32(1).length(size as u64).pad_to(header_size).finish();
            *self = Self { address: space.reserve(size as u64)?, size, count: 0, bytes };
        }
        self.count += 1;
        let mut out = Encoder { bytes: std::mem::take(&mut self.bytes), sizes: space.sizes() };
        let start = out.bytes.len();
        out.u16(self.count).zeros(6).length(object.len() as u64).pad_to(start + header_size).padded(object);
        self.bytes = out.finish();
        Ok(HeapId { collection: self.address, index: self.count.into() })
    }

    /// Adds the `count` entries of a variable-length value, and appends to `out` the element that points to them.
    pub(crate) fn add_sequence(
        &mut self,
        space: &mut dyn Space,
        count: u32,
        entries: &[u8],
        out: &mut Encoder,
    ) -> Result<()> {
        self.add(space, entries)?.encode(out.u32(count));
        Ok(())
    }

    /// Writes the collection as it is so far.
    pub(crate) fn flush(&self, space: &mut dyn Space) -> Result<()> {
        if self.size == 0 {
            return Ok(());
        }
        let (mut out, free) = (space.encoder(), self.size - self.bytes.len());
        out.put(&self.bytes);
        if free >= header_size(space.sizes().length) {
            out.zeros(8).length(free as u64);
        }
        space.fill(self.address, &out.pad_to(self.size).bytes)
    }
}

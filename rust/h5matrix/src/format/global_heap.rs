//! The global heap, which holds variable-length values, region references and virtual mappings.

use std::io::{self, Read, Write};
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

    /// Whether a variable-length element has no value at all, as opposed to an empty one.
    pub(crate) fn is_null(file: &Container, element: &[u8]) -> bool {
        let mut cursor = file.cursor(element, "variable-length value", 0);
        matches!(cursor.u32().and_then(|_| Self::decode(&mut cursor)), Ok(None))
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
pub(crate) struct HeapPrefetch {
    element_size: usize,
    /// The offset of each variable-length value in an element, and the collection that it was last seen to point to.
    /// There are none for a local file.
    pointers: Vec<(usize, u64)>,
}

impl HeapPrefetch {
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
    /// Room for the header, and the objects.
    bytes: Vec<u8>,
}

impl NewGlobalHeap {
    pub(crate) fn add(&mut self, space: &mut dyn Space, object: &[u8]) -> Result<HeapId> {
        let sizes = space.sizes();
        if let Some(size) =
            self.next_size(object, (2 * self.size).clamp(SMALLEST_COLLECTION, FULL_COLLECTION), sizes)?
        {
            self.flush(space)?;
            *self = Self::at(space.reserve(size as u64)?, size, sizes);
        }
        Ok(self.push(object, sizes))
    }

    /// The size of the collection that must be started for `object`, unless this one has room for it.
    fn next_size(&self, object: &[u8], usual: usize, sizes: Sizes) -> Result<Option<usize>> {
        let header_size = header_size(sizes.length);
        let needed = header_size + object.len().next_multiple_of(8);
        let size = usual.max(header_size + needed);
        ensure!(size as u64 <= MAX_METADATA, TooLarge, "a value of {} bytes exceeds 1 GiB", object.len());
        Ok((self.bytes.len() + needed > self.size).then_some(size))
    }

    fn at(address: u64, size: usize, sizes: Sizes) -> Self {
        Self { address, size, count: 0, bytes: vec![0; header_size(sizes.length)] }
    }

    fn push(&mut self, object: &[u8], sizes: Sizes) -> HeapId {
        self.count += 1;
        let mut out = Encoder { bytes: std::mem::take(&mut self.bytes), sizes };
        let end_of_header = out.bytes.len() + header_size(sizes.length);
        out.u16(self.count).zeros(6).length(object.len() as u64).pad_to(end_of_header).padded(object);
        self.bytes = out.finish();
        HeapId { collection: self.address, index: self.count.into() }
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
        if self.size == 0 { Ok(()) } else { space.fill(self.address, &self.encode(space.sizes())) }
    }

    fn encode(&self, sizes: Sizes) -> Vec<u8> {
        let (mut out, header_size, free) =
            (Encoder::new(sizes), header_size(sizes.length), self.size - self.bytes.len());
        out.put(b"GCOL").u32(1).length(self.size as u64).pad_to(header_size).put(&self.bytes[header_size..]);
        if free >= header_size {
            out.zeros(8).length(free as u64);
        }
        out.pad_to(self.size).finish()
    }
}

/// Collections that fill given addresses of another file, and go to a stream one after the other. Each is cut to the
/// size of its objects, so their lengths alone say how much room is enough.
pub(crate) struct HeapStream {
    stream: Box<dyn Write + Send>,
    /// The addresses whose bytes the stream has not been given.
    room: Range<u64>,
    open: NewGlobalHeap,
}

impl HeapStream {
    const SIZES: Sizes = Sizes::USUAL;

    /// Enough room for objects of these lengths, in any order. That for several lists may be added up.
    pub(crate) fn room_for(lengths: &[u64]) -> u64 {
        let (header, smallest) = (header_size(Self::SIZES.length) as u64, SMALLEST_COLLECTION as u64);
        // Only a large object ends a collection that is less than half full, and that one may need padding.
        let with_padding = |size: u64| if size > FULL_COLLECTION as u64 / 2 { size + smallest } else { size };
        let sizes = lengths.iter().map(|&length| with_padding(header + length.min(MAX_METADATA).next_multiple_of(8)));
        match sizes.sum() {
            0 => 0,
            // The rest is for the headers of the other collections, and for the padding of the last.
            total => total + total.div_ceil(smallest) + smallest,
        }
    }

    pub(crate) fn new(stream: Box<dyn Write + Send>, room: Range<u64>) -> Self {
        Self { stream, room, open: NewGlobalHeap::default() }
    }

    pub(crate) fn add(&mut self, object: &[u8]) -> Result<HeapId> {
        if let Some(size) = self.open.next_size(object, FULL_COLLECTION, Self::SIZES)? {
            self.send()?;
            self.open = NewGlobalHeap::at(self.room.start, size, Self::SIZES);
        }
        Ok(self.open.push(object, Self::SIZES))
    }

    fn send(&mut self) -> Result<()> {
        if self.open.count == 0 {
            return Ok(());
        }
        self.open.size = self.open.bytes.len().max(SMALLEST_COLLECTION);
        let end = self.room.start + self.open.size as u64;
        ensure!(end <= self.room.end, OutOfRange, "the strings are longer than when they were measured");
        self.stream.write_all(&self.open.encode(Self::SIZES))?;
        (self.room.start, self.open) = (end, NewGlobalHeap::default());
        Ok(())
    }

    /// Sends the last collection, and zeros for the room that is left.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.send()?;
        io::copy(&mut io::repeat(0).take(self.room.end - self.room.start), &mut self.stream)?;
        self.room.start = self.room.end;
        Ok(self.stream.flush()?)
    }
}

#[test]
fn a_stream_of_collections_fits_the_room_for_its_objects() {
    let (half, full) = (FULL_COLLECTION as u64 / 2, FULL_COLLECTION as u64);
    let cases = [(vec![0], 1), (vec![0], 40_000), (vec![1, full], 5), (vec![half - 24], 9), (vec![half - 15, 3], 9)];
    for (pattern, times) in cases {
        let lengths = pattern.repeat(times);
        let fits = |room| {
            let mut heap = HeapStream::new(Box::new(io::sink()), 2048..2048 + room);
            lengths.iter().all(|&length| heap.add(&vec![1; length as usize]).is_ok()) && heap.finish().is_ok()
        };
        assert!(fits(HeapStream::room_for(&lengths)), "{pattern:?}");
        assert!(!fits(lengths.iter().sum()), "{pattern:?}");
    }
}

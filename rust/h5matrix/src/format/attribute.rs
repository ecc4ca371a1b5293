//! The attribute message, versions 1 to 3, in an object's header or in its dense storage.

use std::collections::HashMap;

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use super::btree2::record;
use super::change::Revision;
use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::dense_storage::{DenseStorage, Index, Member};
use super::fractal_heap::FractalHeap;
use super::global_heap::HeapPrefetch;
use super::link_info::CreationOrder;
use super::object_header::{MAX_MESSAGE, Message, ObjectHeader, flag, kind};
use super::shared_message::{self, IN_HEAP};
use super::{Container, Encoder, MAX_METADATA, Meter, Sizes, Space, lookup3, until_zero};
use crate::error::{Result, ensure};

/// A version 1 header counts its messages in 16 bits, and needs room for some that are no attributes.
const MOST_IN_OLD_HEADER: usize = 0xFF00;
/// A change may write all of a header anew. So if more bytes of attributes than this stay, they become dense.
const MOST_REWRITTEN: usize = 4096;
/// Attributes that take more than this are not fetched with their object, in case they are never asked for.
const MOST_PREFETCHED: u64 = 64 << 10;
/// How many creation numbers an object's attributes can use.
const NUMBERS: u64 = 0xFFFF;

/// An attribute whose type and shape are still encoded, so that its name can be listed even if they are damaged.
#[derive(Clone, Debug)]
pub(crate) struct AttributeMessage {
    pub name: Bytes,
    pub datatype: Message,
    pub dataspace: Message,
    /// The elements, and perhaps padding.
    pub data: Bytes,
    /// Whether the name is declared to be UTF-8 rather than ASCII.
    pub is_utf8: bool,
    /// The message as the object stores it, which may be a pointer to a shared message.
    pub stored: Message,
}

impl AttributeMessage {
    fn decode(file: &Container, stored: &Message, meter: &Meter) -> Result<Self> {
        let shared_message::Resolved { message, weight, .. } = shared_message::resolve(file, stored)?;
        meter.allocate(weight + 2 * size_of::<Self>())?;
        let mut cursor = message.cursor(file.sizes(), "attribute message");
        let (version, flags) = (cursor.version(1..=3)?, cursor.u8()?);
        let lengths = [cursor.u16()?, cursor.u16()?, cursor.u16()?];
        let is_utf8 = version == 3 && cursor.u8()? == 1;
        let mut field = |index: usize, kind: u16, shared_bit: u8| {
            let address = message.address + cursor.position() as u64;
            let data = message.data.slice_ref(cursor.take(lengths[index].into())?);
            if version == 1 {
                cursor.pad_from(0)?;
            }
            let flags = if version > 1 && flags & shared_bit != 0 { flag::SHARED } else { 0 };
            Ok::<_, crate::Error>(Message { address, ..Message::new(kind, flags, data) })
        };
        let (name, datatype, dataspace) =
            (field(0, kind::NIL, 0)?.data, field(1, kind::DATATYPE, 1)?, field(2, kind::DATASPACE, 2)?);
        Ok(Self {
            name: name.slice_ref(until_zero(&name)),
            datatype,
            dataspace,
            data: message.data.slice_ref(cursor.rest()),
            is_utf8,
            stored: stored.clone(),
        })
    }

    /// Encodes an attribute in the oldest version that holds it.
    pub(crate) fn new(name: Bytes, is_utf8: bool, datatype: Message, dataspace: Vec<u8>, data: &[u8]) -> Result<Self> {
        let version = if is_utf8 { 3 } else { 1 + u8::from(datatype.is_shared()) };
        let fields = [&[&name[..], &[0]].concat(), &datatype.data[..], &dataspace];
        ensure!(fields.iter().all(|field| field.len() <= 0xFFFF), TooLarge, "its name or type exceeds 64 KiB");
        ensure!(
            data.len() as u64 <= MAX_METADATA - (1 << 20),
            TooLarge,
            "its {} bytes exceed the limit of almost 1 GiB",
            data.len()
        );
        let mut out = Encoder::new(Sizes::USUAL);
        out.put(&[version, datatype.is_shared().into()]);
        for field in fields {
            out.u16(field.len() as u16);
        }
        out.uint(1, is_utf8.into());
        for field in fields {
            out.put(field).zeros(if version == 1 { field.len().wrapping_neg() % 8 } else { 0 });
        }
        let stored = Message::new(kind::ATTRIBUTE, 0, out.put(data).finish());
        let (data, dataspace) =
            (stored.data.slice(stored.data.len() - data.len()..), Message::new(kind::DATASPACE, 0, dataspace));
        Ok(Self { name, datatype, dataspace, data, is_utf8, stored })
    }

    /// Drops the padding that a version 1 header adds: in a heap, libhdf5 expects the exact length.
    pub(crate) fn without_padding(mut self, file: &Container) -> Self {
        if let (false, Ok((_, _, elements))) = (self.stored.is_shared(), self.content(file)) {
            self.stored.data.truncate(self.stored.data.len() - (self.data.len() - elements.len()));
            self.data = elements;
        }
        self
    }

    /// The type, the shape, and exactly the bytes of the elements.
    pub(crate) fn content(&self, file: &Container) -> Result<(Datatype, Dataspace, Bytes)> {
        let datatype = Datatype::read(file, &self.datatype)?;
        let dataspace = shared_message::resolve(file, &self.dataspace)?.message;
        let dataspace = Dataspace::decode(&mut dataspace.cursor(file.sizes(), "dataspace message"), &file.limits)?;
        let length = dataspace.count().saturating_mul(datatype.size() as u64);
        ensure!(length <= self.data.len() as u64, Corrupt, "it has only {} of its {length} bytes", self.data.len());
        Ok((datatype, dataspace, self.data.slice(..length as usize)))
    }
}

/// The attributes of an object, or only those with this name.
pub(crate) fn attributes(
    file: &Container,
    header: &ObjectHeader,
    name: Option<&[u8]>,
) -> Result<Vec<AttributeMessage>> {
    let (mut found, meter) = (Vec::new(), file.meter("the attributes"));
    let mut add = |message: &Message| {
        let attribute = AttributeMessage::decode(file, message, &meter)?;
        if name.is_none_or(|name| attribute.name == name) {
            found.push(attribute);
        }
        Ok(())
    };
    match DenseStorage::of::<AttributeMessage>(file, header)? {
        None => header.all(kind::ATTRIBUTE).try_for_each(add)?,
        Some(dense) => dense.visit::<AttributeMessage>(file, name, |heap, record| add(&message_of(heap, record)?))?,
    }
    Ok(found)
}

/// In a step of a prefetch: reads an object's attributes with their types and text, unless they are large.
pub(super) fn rehearse(file: &Container, header: &ObjectHeader) -> Result<()> {
    if let Some(dense) = DenseStorage::of::<AttributeMessage>(file, header)?
        && FractalHeap::open(file, dense.heap)?.stated_bytes > MOST_PREFETCHED
    {
        return Ok(());
    }
    for (datatype, _, data) in attributes(file, header, None)?.iter().filter_map(|each| each.content(file).ok()) {
        HeapPrefetch::new(file, &datatype).rehearse_first(file, &data);
    }
    Ok(())
}

/// The attributes that have any of these sorted names. No others are read from dense storage.
pub(crate) fn named(file: &Container, header: &ObjectHeader, names: &[&Bytes]) -> Result<Vec<AttributeMessage>> {
    let mut found = Vec::new();
    if DenseStorage::of::<AttributeMessage>(file, header)?.is_some() {
        for name in names {
            found.append(&mut attributes(file, header, Some(name))?);
        }
    } else {
        found = attributes(file, header, None)?;
        found.retain(|attribute| names.binary_search(&&attribute.name).is_ok());
    }
    Ok(found)
}

/// The order of an object's attributes.
pub(crate) fn creation_order(header: &ObjectHeader, sizes: Sizes) -> Result<CreationOrder> {
    match header.find(kind::ATTRIBUTE_INFO) {
        Some(info) => CreationOrder::decode(&mut info.cursor(sizes, "attribute info message"), 2),
        None => Ok(header.attribute_order()),
    }
}

/// Gives these attributes the next creation numbers.
pub(crate) fn number(order: &mut CreationOrder, attributes: &mut [AttributeMessage]) {
    attributes.iter_mut().for_each(|attribute| attribute.stored.order = order.take().unwrap_or(0) as u16);
}

/// Gives `header` these attributes and no others. It becomes version 2 if version 1 cannot hold them.
pub(crate) fn store(
    space: &mut dyn Space,
    header: &mut ObjectHeader,
    order: CreationOrder,
    attributes: &[AttributeMessage],
) -> Result<()> {
    let most = if header.version == 1 { MOST_IN_OLD_HEADER } else { header.most_compact_attributes().into() };
    store_up_to(most, space, header, order, attributes)
}

/// More attributes than `most_compact` become dense.
fn store_up_to(
    most_compact: usize,
    space: &mut dyn Space,
    header: &mut ObjectHeader,
    order: CreationOrder,
    attributes: &[AttributeMessage],
) -> Result<()> {
    ensure!(order.next.is_none_or(|next| next <= NUMBERS), TooLarge, "the object has run out of attribute numbers");
    header.remove(&[kind::ATTRIBUTE, kind::ATTRIBUTE_INFO]);
    let mut dense = None;
    if attributes.len() <= most_compact && attributes.iter().all(|each| each.stored.data.len() <= MAX_MESSAGE) {
        header.messages.extend(attributes.iter().map(|attribute| attribute.stored.clone()));
    } else {
        header.version = 2;
        dense = Some(DenseStorage::write(space, order, attributes)?);
    }
    if attributes.iter().any(|attribute| Datatype::needs_checksum(&attribute.datatype)) {
        header.version = 2;
    }
    if header.version == 2 && (!attributes.is_empty() || order.next.is_some_and(|next| next > 0)) {
        header.messages.push(Message::new(kind::ATTRIBUTE_INFO, flag::UNSHARABLE, order.encode(space, 2, dense)));
    }
    Ok(())
}

/// Removes the attributes with these sorted names from a stored object, as far as it has them, and adds others, whose
/// names must be among them.
pub(crate) fn revise(
    (file, space): (&Container, &mut dyn Space),
    header: &mut ObjectHeader,
    (names, mut added): (&[&Bytes], Vec<AttributeMessage>),
    revision: &mut Revision,
) -> Result<()> {
    let mut order = creation_order(header, file.sizes())?;
    number(&mut order, &mut added);
    let has_run_out = order.next.is_some_and(|next| next > NUMBERS);
    if let Some(dense) = DenseStorage::of::<AttributeMessage>(file, header)?.filter(|_| !has_run_out)
        && dense.revise((file, space), (header, order), (names, &added), revision)?
    {
        return Ok(());
    }

    let old = attributes(file, header, None)?;
    let places = HashMap::<_, _>::from_iter(old.iter().zip(0..).map(|(old, place)| (old.name.clone(), place)));
    let kept = old.into_iter().filter(|old| names.binary_search(&&old.name).is_err());
    let mut all = Vec::from_iter(kept.map(|old| old.without_padding(file)));
    let kept_bytes: usize = all.iter().map(|attribute| attribute.stored.data.len()).sum();
    all.sort_by_key(|attribute| attribute.stored.order);
    all.append(&mut added);
    if has_run_out {
        // Each replacement uses up a number, so the numbers start over.
        order.next = Some(0);
        number(&mut order, &mut all);
    }
    // An attribute that keeps its place and its length is simply overwritten.
    all.sort_by_key(|attribute| places.get(&attribute.name).copied().unwrap_or(usize::MAX));
    if kept_bytes > MOST_REWRITTEN {
        store_up_to(0, space, header, order, &all)
    } else {
        store(space, header, order, &all)
    }
}

/// The message that a record of the index of names stands for.
fn message_of(heap: &FractalHeap<'_>, record: &[u8]) -> Result<Message> {
    let (id, flags, order) = (&record[..8], record[8] & flag::SHARED, LittleEndian::read_u16(&record[9..]));
    let data = if flags == 0 { heap.get(id)? } else { [&IN_HEAP, id].concat().into() };
    Ok(Message { kind: kind::ATTRIBUTE, flags, data, address: heap.address, order })
}

/// A record is a heap ID, the message's flags, its creation number and, in the index of names, the hash of its name.
impl Member for AttributeMessage {
    const INFO: (u16, &str, usize) = (kind::ATTRIBUTE_INFO, "attribute info message", 2);
    const ID_LENGTH: usize = 8;
    const INDEXES: [Index; 2] = [
        Index { record_type: record::ATTRIBUTE_NAME, record_size: 17, key: 13..17 },
        Index { record_type: record::ATTRIBUTE_ORDER, record_size: 13, key: 9..13 },
    ];

    fn name(&self) -> &Bytes {
        &self.name
    }

    fn order(&self) -> u64 {
        self.stored.order.into()
    }

    fn heap_object(&self, _: Sizes) -> Option<Bytes> {
        (!self.stored.is_shared()).then(|| self.stored.data.clone())
    }

    fn records(&self, id: Option<&[u8]>, sizes: Sizes) -> Result<[Vec<u8>; 2]> {
        let Self { name, stored, .. } = self;
        let id = id.or_else(|| stored.data.strip_prefix(&IN_HEAP)?.get(..Self::ID_LENGTH));
        let invalid = || stored.cursor(sizes, "attribute").corrupt("its pointer to a shared message is invalid");
        let mut record = Encoder::new(sizes);
        record.put(id.ok_or_else(invalid)?).u8(stored.flags & flag::SHARED).u32(stored.order.into());
        Ok([[&record.bytes[..], &lookup3(name).to_le_bytes()].concat(), record.finish()])
    }

    fn load(heap: &FractalHeap<'_>, record: &[u8]) -> Result<Self> {
        Self::decode(heap.file, &message_of(heap, record)?, &heap.file.meter("an attribute"))
    }
}

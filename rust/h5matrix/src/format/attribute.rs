//! The attribute message, versions 1 to 3, in an object's header or in its dense storage.

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use super::btree2::{self, BTree2, record};
use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::fractal_heap::{self, ATTRIBUTE_ID, FractalHeap};
use super::link_info::{CreationOrder, DenseStorage};
use super::object_header::{MAX_MESSAGE, Message, ObjectHeader, flag, kind};
use super::shared_message::{self, IN_HEAP};
use super::{Container, Encoder, MAX_METADATA, Meter, Sizes, Space, lookup3, until_zero};
use crate::error::{Result, ensure};

/// A version 1 header counts its messages in 16 bits, and needs room for some that are no attributes.
const MOST_IN_OLD_HEADER: usize = 0xFF00;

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
    let dense = header
        .decode(file, kind::ATTRIBUTE_INFO, "attribute info message", |cursor| DenseStorage::decode(cursor, 2))?;
    match dense.flatten() {
        None => header.all(kind::ATTRIBUTE).try_for_each(add)?,
        Some(dense) => {
            // A record is a heap ID, the message's flags, its creation order and the hash of its name.
            let heap = FractalHeap::open(file, dense.heap)?;
            BTree2::open(file, dense.name_index, record::ATTRIBUTE_NAME, 17)?.matching(
                name.map(|name| lookup3(name).into()),
                |record| Ok(LittleEndian::read_u32(&record[13..]).into()),
                |record| {
                    let (id, flags) = (&record[..8], record[8] & flag::SHARED);
                    let data = if flags == 0 { heap.get(id)? } else { [&IN_HEAP, id].concat().into() };
                    let order = LittleEndian::read_u16(&record[9..]);
                    add(&Message { kind: kind::ATTRIBUTE, flags, data, address: dense.heap, order })
                },
            )?;
        }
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

/// Gives `header` these attributes and no others. It becomes version 2 if version 1 cannot hold them.
pub(crate) fn store(
    space: &mut dyn Space,
    header: &mut ObjectHeader,
    order: CreationOrder,
    attributes: &[AttributeMessage],
) -> Result<()> {
    ensure!(order.next.is_none_or(|next| next <= 0xFFFF), TooLarge, "the object has run out of attribute numbers");
    header.remove(&[kind::ATTRIBUTE, kind::ATTRIBUTE_INFO]);
    let most = if header.version == 1 { MOST_IN_OLD_HEADER } else { header.most_compact_attributes().into() };
    let mut dense = [None; 3];
    if attributes.len() <= most && attributes.iter().all(|attribute| attribute.stored.data.len() <= MAX_MESSAGE) {
        header.messages.extend(attributes.iter().map(|attribute| attribute.stored.clone()));
    } else {
        header.version = 2;
        dense = write_dense(space, order, attributes)?;
    }
    if header.version == 2 && (!attributes.is_empty() || order.next.is_some_and(|next| next > 0)) {
        header.messages.push(Message::new(kind::ATTRIBUTE_INFO, flag::UNSHARABLE, order.encode(space, 2, dense)));
    }
    Ok(())
}

fn write_dense(space: &mut dyn Space, order: CreationOrder, all: &[AttributeMessage]) -> Result<[Option<u64>; 3]> {
    let own = all.iter().filter(|attribute| !attribute.stored.is_shared()).map(|attribute| &attribute.stored.data[..]);
    let (heap, ids) = fractal_heap::write(space, ATTRIBUTE_ID, &own.collect::<Vec<_>>())?;
    let (mut ids, mut entries) = (ids.into_iter(), Vec::new());
    for AttributeMessage { name, stored, .. } in all {
        let mut record = space.encoder();
        if stored.is_shared() {
            let id = stored.data.strip_prefix(&IN_HEAP).and_then(|id| id.get(..ATTRIBUTE_ID));
            record.put(id.ok_or_else(|| {
                stored.cursor(space.sizes(), "attribute").corrupt("its pointer to a shared message is invalid")
            })?);
        } else {
            record.put(&ids.next().unwrap_or_default());
        }
        record.u8(stored.flags & flag::SHARED).u32(stored.order.into());
        entries.push((lookup3(name), name, stored.order, record.finish()));
    }
    entries.sort_unstable();
    let records: Vec<_> = entries.iter().map(|(hash, _, _, start)| [start, &hash.to_le_bytes()[..]].concat()).collect();
    let by_name = btree2::write(space, record::ATTRIBUTE_NAME, &records)?;
    entries.sort_by_key(|&(_, _, order, _)| order);
    let records: Vec<_> = entries.into_iter().map(|(.., record)| record).collect();
    let by_order = order.is_indexed.then(|| btree2::write(space, record::ATTRIBUTE_ORDER, &records)).transpose()?;
    Ok([Some(heap), Some(by_name), by_order])
}

//! The attribute message, versions 1 to 3, in an object's header or in its dense storage.

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use super::btree2::{BTree2, record};
use super::dataspace::Dataspace;
use super::datatype::Datatype;
use super::fractal_heap::FractalHeap;
use super::link_info::DenseStorage;
use super::object_header::{Message, ObjectHeader, flag, kind};
use super::{Container, lookup3, shared_message, until_zero};
use crate::error::{Result, ensure};

/// An attribute whose type and shape are still encoded, so that a fault in them spares its name.
#[derive(Clone, Debug)]
pub(crate) struct AttributeMessage {
    pub name: Bytes,
    pub datatype: Message,
    pub dataspace: Message,
    /// The elements, and perhaps padding.
    pub data: Bytes,
}

impl AttributeMessage {
    fn decode(file: &Container, message: &Message) -> Result<Self> {
        let message = shared_message::resolve(file, message)?.message;
        let mut cursor = message.cursor(file.sizes(), "attribute message");
        let (version, flags) = (cursor.version(1..=3)?, cursor.u8()?);
        let lengths = [cursor.u16()?, cursor.u16()?, cursor.u16()?];
        cursor.skip(usize::from(version == 3))?;
        let mut field = |index: usize, kind: u16, shared_bit: u8| {
            let address = message.address + cursor.position() as u64;
            let data = message.data.slice_ref(cursor.take(lengths[index].into())?);
            if version == 1 {
                cursor.pad_from(0)?;
            }
            let flags = if version > 1 && flags & shared_bit != 0 { flag::SHARED } else { 0 };
            Ok::<_, crate::Error>(Message { kind, flags, data, address })
        };
        let (name, datatype, dataspace) =
            (field(0, kind::NIL, 0)?.data, field(1, kind::DATATYPE, 1)?, field(2, kind::DATASPACE, 2)?);
        Ok(Self {
            name: name.slice_ref(until_zero(&name)),
            datatype,
            dataspace,
            data: message.data.slice_ref(cursor.rest()),
        })
    }

    /// The type, the shape, and exactly the bytes of the elements.
    pub(crate) fn content(&self, file: &Container) -> Result<(Datatype, Dataspace, Bytes)> {
        let datatype = Datatype::read(file, &self.datatype)?;
        let dataspace = shared_message::resolve(file, &self.dataspace)?.message;
        let dataspace = Dataspace::decode(&mut dataspace.cursor(file.sizes(), "dataspace message"))?;
        let length = dataspace.count().saturating_mul(datatype.size() as u64);
        ensure!(length <= self.data.len() as u64, Corrupt, "it has {} of its {length} bytes", self.data.len());
        Ok((datatype, dataspace, self.data.slice(..length as usize)))
    }
}

/// The attributes of an object, or only those with this name.
pub(crate) fn attributes(
    file: &Container,
    header: &ObjectHeader,
    name: Option<&[u8]>,
) -> Result<Vec<AttributeMessage>> {
    let mut found = Vec::new();
    let mut add = |message: &Message| {
        let attribute = AttributeMessage::decode(file, message)?;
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
                |record| match record[8] & flag::SHARED {
                    0 => add(&Message {
                        kind: kind::ATTRIBUTE,
                        flags: 0,
                        data: heap.get(&record[..8])?,
                        address: dense.heap,
                    }),
                    _ => add(&shared_message::from_heap(file, kind::ATTRIBUTE, &record[..8])?),
                },
            )?;
        }
    }
    Ok(found)
}

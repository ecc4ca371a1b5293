//! The links of a new-style group: messages in its header, or a heap and an index that its link info names.

use byteorder::{ByteOrder, LittleEndian};

use super::btree2::{BTree2, record};
use super::fractal_heap::FractalHeap;
use super::link::Link;
use super::object_header::{ObjectHeader, kind};
use super::{Container, Cursor, lookup3};
use crate::error::Result;

/// Where the links or attributes of an object are once they have outgrown its header.
pub(crate) struct DenseStorage {
    pub heap: u64,
    pub name_index: u64,
}

impl DenseStorage {
    /// Decodes a link info or attribute info message, which differ in the width of their creation counter.
    pub(crate) fn decode(cursor: &mut Cursor<'_>, counter_width: usize) -> Result<Option<Self>> {
        cursor.version(0..=0)?;
        let is_counted = cursor.u8()? & 1 != 0;
        cursor.skip(if is_counted { counter_width } else { 0 })?;
        let Some(heap) = cursor.optional_address()? else { return Ok(None) };
        Ok(Some(Self { heap, name_index: cursor.address()? }))
    }
}

/// The links of the group, or only those with this name.
pub(crate) fn links(file: &Container, header: &ObjectHeader, name: Option<&[u8]>) -> Result<Vec<Link>> {
    let mut links = Vec::new();
    let mut add = |message: &bytes::Bytes, address: u64| {
        let link = Link::decode(message, &mut file.cursor(message, "link message", address))?;
        if name.is_none_or(|name| link.name == name) {
            links.push(link);
        }
        Ok(())
    };
    match header.decode(file, kind::LINK_INFO, "link info message", |cursor| DenseStorage::decode(cursor, 8))?.flatten()
    {
        None => header.all(kind::LINK).try_for_each(|message| add(&message.data, message.address))?,
        Some(dense) => {
            let heap = FractalHeap::open(file, dense.heap)?;
            BTree2::open(file, dense.name_index, record::LINK_NAME, 5)?.matching(
                name.map(|name| lookup3(name).into()),
                |record| Ok(LittleEndian::read_u32(record).into()),
                |record| add(&heap.get(&record[4..])?, dense.heap),
            )?;
        }
    }
    Ok(links)
}

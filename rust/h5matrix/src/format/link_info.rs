//! The links of a new-style group: messages in its header, or a heap and an index that its link info names.

use byteorder::{ByteOrder, LittleEndian};

use super::btree2::{self, BTree2, record};
use super::fractal_heap::{self, FractalHeap};
use super::link::Link;
use super::object_header::{MAX_MESSAGE, Message, ObjectHeader, flag, kind};
use super::{Container, Cursor, Sizes, Space, lookup3};
use crate::error::Result;
use crate::storage::memory::reserve;

/// How many links or attributes a header holds, unless the object says otherwise.
pub(super) const USUAL_MOST_COMPACT: u16 = 8;

/// How an object keeps track of the order in which its links or attributes were created.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CreationOrder {
    /// The number for the next one, if the order is tracked.
    pub next: Option<u64>,
    pub is_indexed: bool,
}

impl CreationOrder {
    /// Decodes the start of a link info or attribute info message, which differ in the width of their counter.
    pub(super) fn decode(cursor: &mut Cursor<'_>, counter_width: usize) -> Result<Self> {
        cursor.version(0..=0)?;
        let flags = cursor.u8()?;
        let next = (flags & 1 != 0).then(|| cursor.uint(counter_width)).transpose()?;
        Ok(Self { next, is_indexed: flags & 3 == 3 })
    }

    /// The order of a group's links.
    pub(crate) fn of_links(header: &ObjectHeader, sizes: Sizes) -> Result<Self> {
        let decode = |message: &Message| Self::decode(&mut message.cursor(sizes, "link info message"), 8);
        header.find(kind::LINK_INFO).map_or(Ok(Self::default()), decode)
    }

    /// Takes the creation number for a new link or attribute.
    pub(crate) fn take(&mut self) -> Option<u64> {
        self.next.inspect(|next| self.next = Some(next.saturating_add(1)))
    }

    /// A link info or attribute info message. `dense` is the heap, the index of names and the index of the order.
    pub(super) fn encode(self, space: &dyn Space, counter_width: usize, dense: [Option<u64>; 3]) -> Vec<u8> {
        let mut out = space.encoder();
        out.put(&[0, u8::from(self.next.is_some()) | u8::from(self.is_indexed) << 1]);
        if let Some(next) = self.next {
            out.uint(next, counter_width);
        }
        for &address in &dense[..2 + usize::from(self.is_indexed)] {
            out.address(address);
        }
        out.finish()
    }
}

/// Where the links or attributes of an object are once they have outgrown its header.
pub(crate) struct DenseStorage {
    pub heap: u64,
    pub name_index: u64,
}

impl DenseStorage {
    pub(crate) fn decode(cursor: &mut Cursor<'_>, counter_width: usize) -> Result<Option<Self>> {
        CreationOrder::decode(cursor, counter_width)?;
        let Some(heap) = cursor.optional_address()? else { return Ok(None) };
        Ok(Some(Self { heap, name_index: cursor.address()? }))
    }
}

/// The links of the group, or only those with this name.
pub(crate) fn links(file: &Container, header: &ObjectHeader, name: Option<&[u8]>) -> Result<Vec<Link>> {
    let (mut links, meter) = (Vec::new(), file.meter("the links"));
    let mut add = |message: &bytes::Bytes, address: u64| {
        let link = Link::decode(message, &mut file.cursor(message, "link message", address))?;
        if name.is_none_or(|name| link.name == name) {
            meter.allocate(link.weight()).and(reserve(&mut links, 1))?;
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

/// Makes `header` that of a new-style group with these links and no others.
pub(crate) fn store(
    space: &mut dyn Space,
    header: &mut ObjectHeader,
    order: CreationOrder,
    links: &[Link],
) -> Result<()> {
    let sizes = space.sizes();
    let mut most_compact = USUAL_MOST_COMPACT;
    if let Some(info) = header.find(kind::GROUP_INFO) {
        let mut cursor = info.cursor(sizes, "group info message");
        cursor.version(0..=0)?;
        if cursor.u8()? & 1 != 0 {
            most_compact = cursor.u16()?;
        }
    } else {
        header.messages.insert(0, Message::new(kind::GROUP_INFO, flag::CONSTANT, vec![0, 0]));
    }
    header.remove(&[kind::LINK_INFO, kind::LINK, kind::SYMBOL_TABLE]);

    let messages: Vec<_> = links.iter().map(|link| link.encode(sizes)).collect();
    let mut dense = [None; 3];
    if links.len() <= most_compact.into() && messages.iter().all(|message| message.len() <= MAX_MESSAGE) {
        header.messages.extend(messages.into_iter().map(|message| Message::new(kind::LINK, 0, message)));
    } else {
        let objects: Vec<_> = messages.iter().map(Vec::as_slice).collect();
        let (heap, ids) = fractal_heap::write(space, fractal_heap::LINK_ID, &objects)?;
        let mut index = |record_type: u8, key_width: usize, key: fn(&Link) -> u64| {
            let mut entries: Vec<_> = links.iter().zip(&ids).map(|(link, id)| (key(link), &link.name, id)).collect();
            entries.sort_unstable();
            let records = entries.iter().map(|(key, _, id)| [&key.to_le_bytes()[..key_width], id].concat());
            btree2::write(space, record_type, &records.collect::<Vec<_>>())
        };
        let by_name = index(record::LINK_NAME, 4, |link| lookup3(&link.name).into())?;
        let by_order = order.is_indexed.then(|| index(record::LINK_ORDER, 8, |link| link.order.unwrap_or(0)));
        dense = [Some(heap), Some(by_name), by_order.transpose()?];
    }
    header.messages.insert(0, Message::new(kind::LINK_INFO, 0, order.encode(space, 8, dense)));
    Ok(())
}

//! The links of a new-style group: messages in its header, or a heap and an index that its link info names.

use bytes::Bytes;

use super::btree2::record;
use super::dense_storage::{DenseStorage, Index, Member};
use super::fractal_heap::FractalHeap;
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

    /// A link info or attribute info message.
    pub(super) fn encode(self, space: &dyn Space, counter_width: usize, dense: Option<DenseStorage>) -> Vec<u8> {
        let mut out = space.encoder();
        out.put(&[0, u8::from(self.next.is_some()) | u8::from(self.is_indexed) << 1]);
        if let Some(next) = self.next {
            out.uint(next, counter_width);
        }
        let addresses = dense.map_or([None; 3], |dense| [Some(dense.heap), Some(dense.name_index), dense.order_index]);
        for &address in &addresses[..2 + usize::from(self.is_indexed)] {
            out.address(address);
        }
        out.finish()
    }
}

/// A record is the hash of the name or the creation number, and then a heap ID.
impl Member for Link {
    const INFO: (u16, &str, usize) = (kind::LINK_INFO, "link info message", 8);
    const ID_LENGTH: usize = 7;
    const INDEXES: [Index; 2] = [
        Index { record_type: record::LINK_NAME, record_size: 11, key: 0..4 },
        Index { record_type: record::LINK_ORDER, record_size: 15, key: 0..8 },
    ];

    fn name(&self) -> &Bytes {
        &self.name
    }

    fn order(&self) -> u64 {
        self.order.unwrap_or(0)
    }

    fn heap_object(&self, sizes: Sizes) -> Option<Bytes> {
        Some(self.encode(sizes).into())
    }

    fn records(&self, id: Option<&[u8]>, _: Sizes) -> Result<[Vec<u8>; 2]> {
        let keys = [&lookup3(&self.name).to_le_bytes()[..], &self.order().to_le_bytes()];
        Ok(keys.map(|key| [key, id.unwrap_or_default()].concat()))
    }

    fn load(heap: &FractalHeap<'_>, record: &[u8]) -> Result<Self> {
        let message = heap.get(&record[4..])?;
        Self::decode(&message, &mut heap.file.cursor(&message, "link message", heap.address))
    }
}

/// The links of the group, or only those with this name.
pub(crate) fn links(file: &Container, header: &ObjectHeader, name: Option<&[u8]>) -> Result<Vec<Link>> {
    let (mut links, meter) = (Vec::new(), file.meter("the links"));
    let mut add = |link: Link| {
        if name.is_none_or(|name| link.name == name) {
            meter.allocate(link.weight()).and(reserve(&mut links, 1))?;
            links.push(link);
        }
        Ok(())
    };
    let decode = |message: &Message| Link::decode(&message.data, &mut message.cursor(file.sizes(), "link message"));
    match DenseStorage::of::<Link>(file, header)? {
        None => header.all(kind::LINK).try_for_each(|message| add(decode(message)?))?,
        Some(dense) => dense.visit::<Link>(file, name, |heap, record| add(Link::load(heap, record)?))?,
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

    let messages = links.iter().map(|link| Message::new(kind::LINK, 0, link.encode(sizes)));
    let mut dense = None;
    if links.len() <= most_compact.into() && messages.clone().all(|message| message.data.len() <= MAX_MESSAGE) {
        header.messages.extend(messages);
    } else {
        dense = Some(DenseStorage::write(space, order, links)?);
    }
    header.messages.insert(0, Message::new(kind::LINK_INFO, 0, order.encode(space, 8, dense)));
    Ok(())
}

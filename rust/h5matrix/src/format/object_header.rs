//! Object headers, versions 1 and 2: the list of messages that makes up a group, dataset or type.

use std::collections::HashSet;

use bytes::Bytes;

use super::datatype::Datatype;
use super::link_info::{CreationOrder, USUAL_MOST_COMPACT};
use super::listings::Listings;
use super::{Container, Cost, Cursor, Encoder, MAX_METADATA, Sizes, Space, checksum, shared_message, width_for};
use crate::error::{Result, bail, ensure};
use crate::storage::memory::{copied, reserve};

/// The numbers of the messages.
pub(crate) mod kind {
    pub const NIL: u16 = 0x00;
    pub const DATASPACE: u16 = 0x01;
    pub const LINK_INFO: u16 = 0x02;
    pub const DATATYPE: u16 = 0x03;
    pub const OLD_FILL_VALUE: u16 = 0x04;
    pub const FILL_VALUE: u16 = 0x05;
    pub const LINK: u16 = 0x06;
    pub const EXTERNAL_FILES: u16 = 0x07;
    pub const DATA_LAYOUT: u16 = 0x08;
    pub const GROUP_INFO: u16 = 0x0A;
    pub const FILTER_PIPELINE: u16 = 0x0B;
    pub const ATTRIBUTE: u16 = 0x0C;
    pub const COMMENT: u16 = 0x0D;
    pub const OLD_MODIFICATION_TIME: u16 = 0x0E;
    pub const SHARED_MESSAGE_TABLE: u16 = 0x0F;
    pub const CONTINUATION: u16 = 0x10;
    pub const SYMBOL_TABLE: u16 = 0x11;
    pub const MODIFICATION_TIME: u16 = 0x12;
    pub const BTREE_RANKS: u16 = 0x13;
    pub const DRIVER_INFO: u16 = 0x14;
    pub const ATTRIBUTE_INFO: u16 = 0x15;
    pub const REFERENCE_COUNT: u16 = 0x16;
    pub const FILE_SPACE_INFO: u16 = 0x17;
    pub const CACHE_IMAGE: u16 = 0x18;
    pub const LAST_KNOWN: u16 = CACHE_IMAGE;
}

/// The flags of a message.
pub(crate) mod flag {
    pub const CONSTANT: u8 = 0x01;
    pub const SHARED: u8 = 0x02;
    pub const UNSHARABLE: u8 = 0x04;
    pub const FAIL_IF_UNKNOWN_TO_WRITER: u8 = 0x08;
    pub const MARK_IF_UNKNOWN: u8 = 0x10;
    pub const WAS_UNKNOWN: u8 = 0x20;
    pub const SHARABLE: u8 = 0x40;
    pub const FAIL_IF_UNKNOWN: u8 = 0x80;
}

/// The largest message that either version of the header can hold.
pub(crate) const MAX_MESSAGE: usize = 0xFFF8;
const WHAT: &str = "object header";
/// A user block is a multiple of this, so addresses and offsets agree on where sectors end.
pub(super) const SECTOR: u64 = 512;
const SIZE_WIDTH: u8 = 0x03;
const TRACKS_CREATION_ORDER: u8 = 0x04;
const INDEXES_CREATION_ORDER: u8 = 0x08;
const HAS_PHASE_CHANGE: u8 = 0x10;
const HAS_TIMES: u8 = 0x20;

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub kind: u16,
    pub flags: u8,
    pub data: Bytes,
    /// Where `data` is in the file.
    pub address: u64,
    /// An attribute's place in the order of creation, where that is tracked.
    pub order: u16,
}

impl Message {
    pub(crate) fn new(kind: u16, flags: u8, data: impl Into<Bytes>) -> Self {
        Self { kind, flags, data: data.into(), address: 0, order: 0 }
    }

    pub(super) fn continuation(sizes: Sizes, (address, length): (u64, u64)) -> Self {
        Self::new(kind::CONTINUATION, 0, Encoder::new(sizes).address(address).length(length).finish())
    }

    pub(crate) fn cursor(&self, sizes: Sizes, what: &'static str) -> Cursor<'_> {
        Cursor::new(&self.data, sizes, what, self.address)
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.flags & flag::SHARED != 0
    }

    /// Whether the message is unknown, and only a writer that knows it may change its object.
    pub(super) fn forbids_writing(&self) -> bool {
        self.kind > kind::LAST_KNOWN && self.flags & flag::FAIL_IF_UNKNOWN_TO_WRITER != 0
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ObjectHeader {
    pub address: u64,
    pub version: u8,
    /// The flags of a version 2 header.
    pub flags: u8,
    /// The optional fields that those flags announce: times, and the thresholds for dense attributes.
    pub(super) settings: Bytes,
    /// The length of the first block, with its prefix and checksum.
    pub first_length: u64,
    /// The address and the length of each later block.
    pub(super) continuations: Vec<(u64, u64)>,
    pub link_count: u32,
    /// Without padding and continuations.
    pub messages: Vec<Message>,
}

impl ObjectHeader {
    /// A version 1 header that is not in a file yet.
    pub(crate) fn new(messages: Vec<Message>) -> Self {
        let (settings, continuations) = (Bytes::new(), Vec::new());
        Self { address: 0, version: 1, flags: 0, settings, first_length: 0, continuations, link_count: 1, messages }
    }

    /// The address and the length of each block.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (u64, u64)> {
        [(self.address, self.first_length)].into_iter().chain(self.continuations.iter().copied())
    }

    pub(crate) fn read(file: &Container, address: u64) -> Result<Self> {
        if let Some(listings) = Listings::of(file) {
            listings.before_opening(file, address);
        }
        file.retrying(Some(address), || Self::look(file, address))
    }

    fn look(file: &Container, address: u64) -> Result<Self> {
        let start = file.read_start(address, 40, WHAT)?;
        let mut cursor = file.cursor(&start, WHAT, address);
        let mut header = Self { address, ..Self::new(Vec::with_capacity(6)) };
        let mut continuations = Vec::new();
        if start.starts_with(b"OHDR") {
            cursor.skip(4)?;
            (header.version, header.flags) = (cursor.version(2..=2)?, cursor.u8()?);
            let (times, phase_change) = (header.flags & HAS_TIMES != 0, header.flags & HAS_PHASE_CHANGE != 0);
            header.settings =
                Bytes::copy_from_slice(cursor.take(16 * usize::from(times) + 4 * usize::from(phase_change))?);
            let length = cursor.uint(1 << (header.flags & SIZE_WIDTH))?;
            header.first_length = length.saturating_add(cursor.position() as u64 + 4);
            header.read_checked_block(file, address, cursor.position(), length, &mut continuations)?;
        } else {
            cursor.require(start.first() == Some(&1), "there is no object header here")?;
            cursor.skip(4)?;
            header.link_count = cursor.u32()?;
            header.first_length = 16 + u64::from(cursor.u32()?);
            let block = file.read(address, header.first_length, WHAT)?;
            cursor.require(block[8..12] == start[8..12], "it changed while it was read")?;
            header.decode_block(file, &block[16..], address + 16, &mut continuations)?;
        }

        let (mut seen, mut total, mut next) = (HashSet::new(), 0u64, 0);
        let meter = file.meter("its continuations");
        while let Some(&(at, length)) = continuations.get(next) {
            next += 1;
            total = total.saturating_add(length);
            cursor.require(at != address && seen.insert(at), "its continuations form a cycle")?;
            meter.charge(Cost::Structure, length).map_err(|error| cursor.corrupt(error))?;
            file.limits.check_metadata(format_args!("{WHAT} at byte {address}"), total)?;
            if next < continuations.len() {
                file.look_ahead(&continuations[next - 1..], |&&(at, length), _| file.expect(at, length));
            }
            if header.version == 1 {
                header.decode_block(file, &file.read(at, length, WHAT)?, at, &mut continuations)?;
            } else {
                file.cursor(&file.read(at, 4, WHAT)?, "object header continuation", at).signature(b"OCHK")?;
                header.read_checked_block(file, at, 4, length.saturating_sub(8), &mut continuations)?;
            }
        }
        if let Some(message) = header.find(kind::REFERENCE_COUNT) {
            let mut cursor = message.cursor(file.sizes(), "reference count message");
            cursor.version(0..=0)?;
            header.link_count = cursor.u32()?;
        }
        Ok(Self { continuations, ..header })
    }

    fn read_checked_block(
        &mut self,
        file: &Container,
        address: u64,
        prefix: usize,
        length: u64,
        continuations: &mut Vec<(u64, u64)>,
    ) -> Result<()> {
        let block = file.read(address, length.saturating_add(prefix as u64 + 4), WHAT)?;
        checksum::verify(&block, WHAT, address)?;
        self.decode_block(file, &block[prefix..block.len() - 4], address + prefix as u64, continuations)
    }

    fn decode_block(
        &mut self,
        file: &Container,
        block: &[u8],
        address: u64,
        continuations: &mut Vec<(u64, u64)>,
    ) -> Result<()> {
        let (kind_width, prefix) = match self.version {
            1 => (2, 8),
            _ => (1, if self.flags & TRACKS_CREATION_ORDER != 0 { 6 } else { 4 }),
        };
        // Without this copy, an open object would keep a whole page of the cache allocated.
        let block = &Bytes::from(copied(block)?);
        let mut cursor = file.cursor(block, WHAT, self.address);
        while cursor.rest().len() >= prefix {
            let (kind, length, flags) = (cursor.uint(kind_width)? as u16, cursor.u16()?, cursor.u8()?);
            let order = if prefix == 6 { cursor.u16()? } else { cursor.skip(prefix - kind_width - 3).map(|()| 0)? };
            let at = address + cursor.position() as u64;
            let data = cursor.take(length.into())?;
            match kind {
                kind::NIL => {}
                kind::CONTINUATION => {
                    let mut cursor = file.cursor(data, "continuation message", at);
                    continuations.push((cursor.address()?, cursor.length()?));
                }
                _ if kind > kind::LAST_KNOWN && flags & flag::FAIL_IF_UNKNOWN != 0 => {
                    bail!(Unsupported, "{WHAT} at byte {}: it needs the unknown message {kind}", self.address)
                }
                _ => {
                    reserve(&mut self.messages, 1)?;
                    self.messages.push(Message { kind, flags, data: block.slice_ref(data), address: at, order });
                }
            }
        }
        Ok(())
    }

    pub(crate) fn find(&self, kind: u16) -> Option<&Message> {
        self.messages.iter().find(|message| message.kind == kind)
    }

    pub(crate) fn all(&self, kind: u16) -> impl Iterator<Item = &Message> {
        self.messages.iter().filter(move |message| message.kind == kind)
    }

    /// Decodes the message of this kind, from wherever it is shared.
    pub(crate) fn decode<T>(
        &self,
        file: &Container,
        kind: u16,
        what: &'static str,
        decode: impl FnOnce(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(message) = self.find(kind) else { return Ok(None) };
        decode(&mut shared_message::resolve(file, message)?.message.cursor(file.sizes(), what)).map(Some)
    }

    /// Gives the message of this kind other content, which is its own even if the old was shared.
    pub(crate) fn set(&mut self, kind: u16, data: impl Into<Bytes>) {
        if let Some(message) = self.messages.iter_mut().find(|message| message.kind == kind) {
            (message.flags, message.data) = (message.flags & !(flag::SHARED | flag::SHARABLE), data.into());
        }
    }

    pub(crate) fn remove(&mut self, kinds: &[u16]) {
        self.messages.retain(|message| !kinds.contains(&message.kind));
    }

    /// The order of attributes as the flags have it, before the first is created.
    pub(super) fn attribute_order(&self) -> CreationOrder {
        let is_tracked = self.flags & TRACKS_CREATION_ORDER != 0;
        CreationOrder {
            next: is_tracked.then_some(0),
            is_indexed: is_tracked && self.flags & INDEXES_CREATION_ORDER != 0,
        }
    }

    pub(super) fn most_compact_attributes(&self) -> u16 {
        match self.settings.last_chunk() {
            Some(&[low, high, _, _]) if self.flags & HAS_PHASE_CHANGE != 0 => u16::from_le_bytes([low, high]),
            _ => USUAL_MOST_COMPACT,
        }
    }

    /// A new header of the oldest version that suits its messages. With `is_ordered`, it tracks the order in which
    /// attributes are created.
    pub(crate) fn ordered_if(is_ordered: bool, messages: Vec<Message>) -> Self {
        let mut plain = Self::new(messages);
        plain.version = plain.oldest_version_for_type();
        if is_ordered {
            Self { version: 2, flags: TRACKS_CREATION_ORDER | INDEXES_CREATION_ORDER, ..plain }
        } else {
            plain
        }
    }

    fn oldest_version_for_type(&self) -> u8 {
        1 + u8::from(self.find(kind::DATATYPE).is_some_and(Datatype::needs_checksum))
    }

    /// A header without messages, of the oldest version that has this one's settings for attributes and suits its type.
    pub(crate) fn emptied(&self) -> Self {
        match self.flags & (TRACKS_CREATION_ORDER | HAS_PHASE_CHANGE) {
            0 => Self { version: self.oldest_version_for_type(), ..Self::new(Vec::new()) },
            _ => Self { version: 2, flags: self.flags, settings: self.settings.clone(), ..Self::new(Vec::new()) },
        }
    }

    /// A copy for a writer to change. The flags of an unknown message may forbid that, or ask that it be marked.
    pub(crate) fn to_change(&self) -> Result<Self> {
        let mut header = self.clone();
        for message in header.messages.iter_mut().filter(|message| message.kind > kind::LAST_KNOWN) {
            let (address, kind) = (self.address, message.kind);
            ensure!(
                !message.forbids_writing(),
                Unsupported,
                "{WHAT} at byte {address}: the unknown message {kind} forbids changing it"
            );
            if message.flags & flag::MARK_IF_UNKNOWN != 0 {
                message.flags |= flag::WAS_UNKNOWN;
            }
        }
        Ok(header)
    }

    /// The greatest length of the first block that [`ObjectHeader::write_continued`] gives.
    pub(crate) fn longest_start(sizes: Sizes) -> u64 {
        (40 + sizes.address + sizes.length) as u64
    }

    /// Writes all messages to a continuation block, and gives a first block that holds only the pointer to it.
    pub(crate) fn write_continued(&self, space: &mut dyn Space) -> Result<Vec<u8>> {
        let messages = self.messages_with_room(space.sizes());
        let block = self.continuation_block(space.sizes(), &messages)?;
        let pointer = Message::continuation(space.sizes(), (space.place(&block)?, block.len() as u64));
        self.first_block(space.sizes(), &[pointer], messages.len() + 1)
    }

    pub(super) fn continuation_block(&self, sizes: Sizes, messages: &[Message]) -> Result<Vec<u8>> {
        let body = self.encode_messages(messages)?;
        Ok(if self.version == 1 { body } else { Encoder::new(sizes).put(b"OCHK").put(&body).checksum().finish() })
    }

    /// Writes the header in one block, and gives its address.
    pub(crate) fn write(&self, space: &mut dyn Space) -> Result<u64> {
        let (sizes, messages) = (space.sizes(), self.messages_with_room(space.sizes()));
        let block = self.first_block(sizes, &messages, messages.len())?;
        // The start, which is overwritten when the object is added to, is kept within one sector.
        let start = Self::longest_start(sizes).next_multiple_of(8);
        let room = space.reserve(block.len() as u64 + start)?;
        let address = if room % SECTOR + start > SECTOR { room.next_multiple_of(SECTOR) } else { room };
        space.fill(address, &block).map(|()| address)
    }

    pub(super) fn messages_to_write(&self) -> Vec<Message> {
        let mut messages: Vec<_> = self.messages.iter().filter(|m| m.kind != kind::REFERENCE_COUNT).cloned().collect();
        if self.version == 2 && self.link_count > 1 {
            let count = [&[0], &self.link_count.to_le_bytes()[..]].concat();
            messages.push(Message::new(kind::REFERENCE_COUNT, flag::UNSHARABLE, count));
        }
        messages
    }

    /// To add to a header, libhdf5 needs a message that is large enough to be replaced by a continuation.
    pub(super) fn messages_with_room(&self, sizes: Sizes) -> Vec<Message> {
        let (mut messages, pointer) = (self.messages_to_write(), sizes.address + sizes.length);
        if messages.iter().all(|message| message.data.len() < pointer) {
            messages.push(Message::new(kind::NIL, 0, vec![0; pointer]));
        }
        messages
    }

    /// `total` counts the messages of all blocks.
    pub(super) fn first_block(&self, sizes: Sizes, messages: &[Message], total: usize) -> Result<Vec<u8>> {
        let (body, mut out) = (self.encode_messages(messages)?, Encoder::new(sizes));
        if self.version == 1 {
            ensure!(total <= 0xFFFF, TooLarge, "{total} messages do not fit in one object header");
            out.put(&[1, 0]).u16(total as u16).u32(self.link_count).u32(body.len() as u32).zeros(4);
            return Ok(out.put(&body).finish());
        }
        let width = width_for(body.len() as u64).next_power_of_two();
        out.put(b"OHDR").put(&[2, self.flags & !SIZE_WIDTH | width.ilog2() as u8]).put(&self.settings);
        Ok(out.uint(body.len() as u64, width).put(&body).checksum().finish())
    }

    pub(super) fn encode_messages(&self, messages: &[Message]) -> Result<Vec<u8>> {
        let mut out = Encoder::new(Sizes::USUAL);
        for Message { kind, flags, data, order, .. } in messages {
            let length = data.len().next_multiple_of(if self.version == 1 { 8 } else { 1 });
            ensure!(length <= 0xFFFF, TooLarge, "a message of {length} bytes does not fit in an object header");
            if self.version == 1 {
                out.u16(*kind).u16(length as u16).u8(*flags).zeros(3).padded(data);
            } else {
                let order_width = if self.flags & TRACKS_CREATION_ORDER != 0 { 2 } else { 0 };
                // An unknown message from version 1 may have a wider number, and must not become a known one.
                out.u8((*kind).min(u8::MAX.into()) as u8)
                    .u16(length as u16)
                    .u8(*flags)
                    .uint((*order).into(), order_width)
                    .put(data);
            }
        }
        ensure!(out.bytes.len() as u64 <= MAX_METADATA, TooLarge, "an object header would exceed 1 GiB");
        Ok(out.finish())
    }
}

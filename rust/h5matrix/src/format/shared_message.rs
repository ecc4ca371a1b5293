//! Messages that are kept elsewhere: in a committed type's header, or in the file's heap of shared messages.

use std::borrow::Cow;

use super::fractal_heap::FractalHeap;
use super::object_header::{Message, ObjectHeader, kind};
use super::{Container, Encoder, Sizes};
use crate::error::{Result, error};
use crate::storage::memory::copied;

/// How a pointer into the heap of shared messages starts. The heap ID follows.
pub(super) const IN_HEAP: [u8; 2] = [3, 1];

pub(crate) struct Resolved<'a> {
    pub message: Cow<'a, Message>,
    /// The object that holds the message, if it is a committed type.
    pub owner: Option<u64>,
    /// An estimate of the bytes that were read for it and that it keeps allocated.
    pub weight: usize,
}

/// The message itself, or the one that it points to.
pub(crate) fn resolve<'a>(file: &Container, message: &'a Message) -> Result<Resolved<'a>> {
    if !message.is_shared() {
        return Ok(Resolved { message: Cow::Borrowed(message), owner: None, weight: 0 });
    }
    let mut cursor = message.cursor(file.sizes(), "shared message");
    let (version, place) = (cursor.version(1..=3)?, cursor.u8()?);
    if [version, place] == IN_HEAP {
        let message = from_heap(file, message.kind, cursor.take(8)?)?;
        return Ok(Resolved { weight: message.data.len(), message: Cow::Owned(message), owner: None });
    }
    cursor.skip(if version == 1 { 6 + file.sizes().length } else { 0 })?;
    let owner = ObjectHeader::read(file, cursor.address()?)?;
    let target = owner.find(message.kind).filter(|target| !target.is_shared());
    let target = target.ok_or_else(|| cursor.corrupt("the object that it points to lacks the message"))?;
    let weight = owner.messages.iter().map(|message| 8 + message.data.len()).sum();
    Ok(Resolved { message: Cow::Owned(target.detached()?), owner: Some(owner.address), weight })
}

/// A pointer to the committed type at `address`.
pub(crate) fn encode_committed(sizes: Sizes, address: u64) -> Vec<u8> {
    Encoder::new(sizes).put(&[2, 2]).address(address).finish()
}

fn from_heap(file: &Container, message_kind: u16, id: &[u8]) -> Result<Message> {
    let missing = || error!(Corrupt, "a message is shared, but the file has no heap for its kind");
    let extension = ObjectHeader::read(file, file.superblock.extension.ok_or_else(missing)?)?;
    let pointer = extension.find(kind::SHARED_MESSAGE_TABLE).ok_or_else(missing)?;
    let mut cursor = pointer.cursor(file.sizes(), "shared message table message");
    cursor.version(0..=0)?;
    let (address, count) = (cursor.address()?, cursor.u8()?);

    const WHAT: &str = "shared message table";
    let entry_size = 14 + 2 * file.sizes().address as u64;
    let table = file.read_checked(address, 4 + u64::from(count) * entry_size, WHAT)?;
    let mut cursor = file.cursor(&table, WHAT, address);
    cursor.signature(b"SMTB")?;
    let indexed_as = if message_kind == kind::OLD_FILL_VALUE { kind::FILL_VALUE } else { message_kind };
    for _ in 0..count {
        cursor.skip(2)?;
        let kinds = cursor.u16()?;
        cursor.skip(10 + file.sizes().address)?;
        let heap = cursor.optional_address()?;
        if kinds.checked_shr(indexed_as.into()).is_some_and(|bits| bits & 1 == 1) {
            let address = heap.ok_or_else(missing)?;
            let data = FractalHeap::open(file, address)?.get(id)?;
            return Message { address, ..Message::new(message_kind, 0, data) }.detached();
        }
    }
    Err(missing())
}

impl Message {
    /// Copies the message, so that it does not keep the whole block around it allocated.
    fn detached(&self) -> Result<Self> {
        Ok(Self { data: copied(&self.data)?.into(), ..self.clone() })
    }
}

//! Changes an object header that is in the file. It never moves, since links and references hold its address.

use crate::error::{Result, ensure};
use crate::format::link_info::CreationOrder;
use crate::format::object_header::{Message, ObjectHeader, SECTOR, flag, kind};
use crate::format::{Container, Edit, Encoder, Sizes, Space};

/// The address and the length of a continuation block.
type Block = (u64, u64);

impl ObjectHeader {
    /// The edits that turn this header into `new`. If each message keeps its length, it is overwritten where it is.
    pub(crate) fn edits_to(&self, new: &Self, file: &Container, space: &mut dyn Space) -> Result<Vec<Edit>> {
        if let Some(edits) = self.overwrite_messages(new, file)? {
            return Ok(edits);
        }
        Ok(vec![match self.relay(space.sizes()) {
            Some(_) => self.redirect(space.sizes(), new.write_block(space)?)?,
            None => self.start_with(new.write_continued(space)?)?,
        }])
    }

    fn overwrite_messages(&self, new: &Self, file: &Container) -> Result<Option<Vec<Edit>>> {
        let (messages, mut edits) = (new.messages_to_write(), Vec::new());
        if new.version != self.version || messages.len() != self.messages.len() {
            return Ok(None);
        }
        for (old, new) in self.messages.iter().zip(&messages) {
            let [before, bytes] = [old, new].map(|message| self.encode_messages(std::slice::from_ref(message)));
            let (before, bytes) = (before?, bytes?);
            let is_padded = self.version == 2 || old.data.len().is_multiple_of(8);
            if bytes.len() != before.len() || !is_padded {
                return Ok(None);
            } else if bytes != before {
                edits.push(Edit { address: old.address - (bytes.len() - old.data.len()) as u64, bytes });
            }
        }
        if self.version == 2 {
            return self.with_checksums(edits, file).map(Some);
        } else if new.link_count != self.link_count {
            edits.push(Edit { address: self.address + 4, bytes: new.link_count.to_le_bytes().into() });
        }
        Ok(Some(edits))
    }

    /// Turns edits of messages into edits of the whole blocks that hold them.
    fn with_checksums(&self, edits: Vec<Edit>, file: &Container) -> Result<Vec<Edit>> {
        let mut changed = Vec::new();
        for (address, length) in self.blocks() {
            if edits.iter().any(|edit| (address..address + length).contains(&edit.address)) {
                let mut bytes = file.read(address, length - 4, "object header")?.to_vec();
                edits.iter().for_each(|edit| edit.apply_to(address, &mut bytes));
                changed.push(Edit { address, bytes: Encoder { bytes, sizes: file.sizes() }.checksum().finish() });
            }
        }
        Ok(changed)
    }

    /// Writes all messages to a continuation block of version 2. That version needs no count of the messages, and keeps
    /// the count of links in a message, so one pointer decides all of the header.
    pub(crate) fn write_block(&self, space: &mut dyn Space) -> Result<Block> {
        let mut header = Self { version: 2, ..self.clone() };
        if self.find(kind::ATTRIBUTE).is_some() && self.find(kind::ATTRIBUTE_INFO).is_none() {
            let info = CreationOrder::encode(self.attribute_order(), space, 2, None);
            header.messages.push(Message::new(kind::ATTRIBUTE_INFO, flag::UNSHARABLE, info));
        }
        let block = header.continuation_block(space.sizes(), &header.messages_with_room(space.sizes()))?;
        Ok((space.place(&block)?, block.len() as u64))
    }

    /// A continuation block of version 2 that holds only a pointer to `block`.
    pub(crate) fn pointer_block(&self, sizes: Sizes, block: Block) -> Result<Vec<u8>> {
        self.emptied_as_version_2().continuation_block(sizes, &[Message::continuation(sizes, block)])
    }

    /// The one write that leaves this header with only the messages of `block`, which has version 2.
    pub(crate) fn redirect(&self, sizes: Sizes, block: Block) -> Result<Edit> {
        match self.relay(sizes) {
            Some(address) => Ok(Edit { address, bytes: self.pointer_block(sizes, block)? }),
            None => self.start_pointing_to(sizes, block),
        }
    }

    /// As [`ObjectHeader::edits_to`], but by way of a *relay*: a pointer block that lies within one sector. Later
    /// changes overwrite that, which helps if the start of the header crosses a page.
    pub(crate) fn edit_with_relay(&self, new: &Self, space: &mut dyn Space) -> Result<Edit> {
        let relay = self.pointer_block(space.sizes(), new.write_block(space)?)?;
        let length = relay.len() as u64;
        let room = space.reserve(2 * length)?;
        let address = if room % SECTOR + length > SECTOR { room.next_multiple_of(SECTOR) } else { room };
        space.fill(address, &relay)?;
        self.start_pointing_to(space.sizes(), (address, length))
    }

    fn relay(&self, sizes: Sizes) -> Option<u64> {
        let [(address, length), _] = self.continuations[..] else { return None };
        let is_before_messages = |message: &Message| {
            !(address..address + length).contains(&message.address)
                && !(self.address..self.address + self.first_length).contains(&message.address)
        };
        let is_relay = self.version == 2
            && self.pointer_block(sizes, (0, 0)).is_ok_and(|block| block.len() as u64 == length)
            && address % SECTOR + length <= SECTOR
            && self.messages.iter().all(is_before_messages);
        is_relay.then_some(address)
    }

    fn emptied_as_version_2(&self) -> Self {
        Self { version: 2, flags: self.flags, settings: self.settings.clone(), ..Self::new(Vec::new()) }
    }

    fn start_pointing_to(&self, sizes: Sizes, block: Block) -> Result<Edit> {
        self.start_with(self.emptied_as_version_2().first_block(sizes, &[Message::continuation(sizes, block)], 1)?)
    }

    fn start_with(&self, bytes: Vec<u8>) -> Result<Edit> {
        let fits = bytes.len() as u64 <= self.first_length;
        ensure!(fits, Unsupported, "the object header at byte {} is too short to be continued", self.address);
        Ok(Edit { address: self.address, bytes })
    }
}

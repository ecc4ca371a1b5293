//! The local heap, which holds the names in an old-style group.

use bytes::Bytes;

use super::change::Revision;
use super::{Container, Edit, Encoder, Sizes, Space, until_zero};
use crate::error::{Result, bail};

const WHAT: &str = "local heap";
/// In place of the offset of a free block: there is none.
const NO_FREE_BLOCK: u64 = 1;
/// A heap up to this long is read whole. A look-up in a larger group reads only the names that it compares.
const WHOLE_BYTES: u64 = 1 << 20;
/// How many free blocks are looked at before the heap counts as full.
const MOST_FREE_BLOCKS: usize = 64;
/// A new heap longer than this gets room to grow, so that the first name added to it does not cost a copy of it.
const SMALL_BYTES: usize = 16 << 10;

pub(crate) struct LocalHeap {
    address: u64,
    first_free: Option<u64>,
    data: u64,
    length: u64,
    whole: Option<Bytes>,
}

impl LocalHeap {
    pub(crate) fn open(file: &Container, address: u64) -> Result<Self> {
        let header = file.read(address, (8 + 2 * file.sizes().length + file.sizes().address) as u64, WHAT)?;
        let mut cursor = file.cursor(&header, WHAT, address);
        cursor.signature(b"HEAP")?;
        cursor.version(0..=0)?;
        cursor.skip(3)?;
        let length = cursor.length()?;
        let first_free = cursor.optional(file.sizes().length).ok().flatten();
        let data = cursor.address()?;
        // If the heap is truncated, the names that remain can still be read one by one.
        let is_whole = length <= WHOLE_BYTES && file.range(data, length).is_ok();
        let whole = is_whole.then(|| file.read_once(data, length, WHAT, Ok)).transpose()?;
        Ok(Self { address, first_free, data, length, whole })
    }

    pub(super) fn is_held(&self) -> bool {
        self.whole.is_some()
    }

    /// In a step of a prefetch: asks for all the names.
    pub(super) fn expect(&self, file: &Container) -> Result<()> {
        if self.is_held() { Ok(()) } else { file.expect(self.data, self.length) }
    }

    fn held(&self, offset: u64) -> Option<&[u8]> {
        let rest = self.whole.as_ref()?.get(usize::try_from(offset).ok()?..)?;
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
    }

    /// Whether the string at `offset` sorts before `name`.
    pub(crate) fn precedes(&self, file: &Container, offset: u64, name: &[u8]) -> Result<bool> {
        self.held(offset).map_or_else(|| Ok(*self.string(file, offset)? < *name), |held| Ok(held < name))
    }

    pub(crate) fn string(&self, file: &Container, offset: u64) -> Result<Bytes> {
        if let (Some(whole), Some(held)) = (&self.whole, self.held(offset)) {
            return Ok(whole.slice_ref(held));
        }
        let available = self.length.saturating_sub(offset);
        let mut guess = 64;
        loop {
            let mut bytes = file.read(self.data.saturating_add(offset), guess.min(available), WHAT)?;
            let length = until_zero(&bytes).len();
            if length < bytes.len() {
                bytes.truncate(length);
                return Ok(bytes);
            }
            if guess >= available {
                bail!(Corrupt, "{WHAT} at byte {}: the name at {offset} has no end", self.data);
            }
            guess *= 16;
        }
    }

    /// Finds room for strings of at most `bytes` in all.
    pub(super) fn addition(&self, file: &Container, bytes: u64) -> Result<HeapAddition> {
        file.range(self.data, self.length).map_err(|error| error.within(WHAT))?;
        let (mut next, smallest) = (self.first_free, smallest_free_block(file.sizes()) as u64);
        for _ in 0..MOST_FREE_BLOCKS {
            let is_block = |&offset: &u64| offset > NO_FREE_BLOCK && offset.saturating_add(smallest) <= self.length;
            let Some(offset) = next.filter(is_block) else { break };
            let block = file.read(self.data.saturating_add(offset), 2 * file.sizes().length as u64, WHAT)?;
            let mut cursor = file.cursor(&block, WHAT, self.address);
            next = cursor.optional(file.sizes().length)?;
            let end = offset.saturating_add(cursor.length()?);
            // No checksum guards a block's length, and with a wrong one it would cover names that are in use.
            let is_blank = || {
                let wanted = file.read(self.data.saturating_add(end - bytes - 1), bytes + 1, WHAT);
                wanted.map(|wanted| wanted.iter().all(|&byte| byte == 0))
            };
            if end <= self.length && end - offset >= bytes + smallest && is_blank()? {
                return Ok(HeapAddition { free_block: Some(offset), position: end, strings: Vec::new() });
            }
        }
        Ok(HeapAddition { free_block: None, position: self.length.next_multiple_of(8), strings: Vec::new() })
    }
}

/// What a string takes in a heap.
pub(super) fn padded_length(string: &[u8]) -> u64 {
    (string.len() as u64 + 1).next_multiple_of(8)
}

fn smallest_free_block(sizes: Sizes) -> usize {
    (2 * sizes.length).next_multiple_of(8)
}

/// The start of a free block that is the only one.
fn free_block(sizes: Sizes, length: u64) -> Vec<u8> {
    Encoder::new(sizes).length(NO_FREE_BLOCK).length(length).finish()
}

fn encode_header(sizes: Sizes, length: u64, first_free: u64, data: u64) -> Vec<u8> {
    Encoder::new(sizes).put(b"HEAP").zeros(4).length(length).length(first_free).address(data).finish()
}

/// Strings that are added to a stored heap. They are taken from the end of a free block, so that only its length
/// changes. If none has room, the heap's data is moved to a place twice as large.
pub(super) struct HeapAddition {
    free_block: Option<u64>,
    /// The end of the free block, or of the used data.
    position: u64,
    /// With their offsets in place of addresses.
    strings: Vec<Edit>,
}

impl HeapAddition {
    pub(super) fn add(&mut self, string: &[u8]) -> u64 {
        let (length, mut bytes) = (padded_length(string), string.to_vec());
        bytes.resize(length as usize, 0);
        let before = self.position;
        self.position = if self.free_block.is_some() { before - length } else { before + length };
        self.strings.push(Edit { address: before.min(self.position), bytes });
        before.min(self.position)
    }

    /// Gives the heap's new header, if that changes.
    pub(super) fn finish(
        self,
        heap: &LocalHeap,
        file: &Container,
        space: &mut dyn Space,
        revision: &mut Revision,
    ) -> Result<Option<Vec<u8>>> {
        let (sizes, mut strings) = (file.sizes(), self.strings);
        if strings.is_empty() {
            return Ok(None);
        }
        strings.sort_by_key(|string| string.address);
        let (start, added) = (strings[0].address, Vec::from_iter(strings.into_iter().flat_map(|string| string.bytes)));
        if let Some(block) = self.free_block {
            let bytes = space.encoder().length(start - block).finish();
            revision.prepared.push(Edit { address: heap.data + block + sizes.length as u64, bytes });
            revision.unused.push(Edit { address: heap.data + start, bytes: added });
            return Ok(None);
        }
        let (old, length) = (file.read(heap.data, heap.length, WHAT)?, (2 * self.position).max(256));
        let data = space.reserve(length)?;
        space.fill(data, &old)?;
        space.fill(data + start, &[added, free_block(sizes, length - self.position)].concat())?;
        let header = encode_header(sizes, length, self.position, data);
        revision.edits.push(Edit { address: heap.address, bytes: header.clone() });
        Ok(Some(header))
    }
}

/// A heap being filled. It starts with the empty name, which a group's B-tree uses as its first key.
pub(crate) struct NewLocalHeap(Vec<u8>);

impl NewLocalHeap {
    pub(crate) fn new() -> Self {
        Self(vec![0; 8])
    }

    pub(crate) fn add(&mut self, string: &[u8]) -> u64 {
        let offset = self.0.len();
        self.0.extend_from_slice(string);
        self.0.resize((self.0.len() + 1).next_multiple_of(8), 0);
        offset as u64
    }

    pub(crate) fn write(self, space: &mut dyn Space) -> Result<u64> {
        let (sizes, used) = (space.sizes(), self.0.len());
        // Some readers insist on a free block, so the heap ends with at least the smallest one.
        let free = if used > SMALL_BYTES { used / 64 * 8 } else { smallest_free_block(sizes) };
        let header_length = (8 + 2 * sizes.length + sizes.address).next_multiple_of(8);
        let address = space.reserve((header_length + used + free) as u64)?;
        let mut out = space.encoder();
        out.put(&encode_header(sizes, (used + free) as u64, used as u64, address + header_length as u64));
        out.pad_to(header_length).put(&self.0).put(&free_block(sizes, free as u64));
        space.fill(address, &out.pad_to(header_length + used + free).bytes).map(|()| address)
    }
}

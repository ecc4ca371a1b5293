//! The local heap, which holds the names in an old-style group.

use bytes::Bytes;

use super::{Container, Space, until_zero};
use crate::error::{Result, bail};

const WHAT: &str = "local heap";
/// In place of the offset of a free block: there is none.
const NO_FREE_BLOCK: u64 = 1;
/// A heap up to this long is read whole. A look-up in a larger group reads only the names that it compares.
const WHOLE_BYTES: u64 = 1 << 20;

pub(crate) struct LocalHeap {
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
        cursor.skip(file.sizes().length)?;
        let data = cursor.address()?;
        // If the heap is truncated, the names that remain can still be read one by one.
        let is_whole = length <= WHOLE_BYTES && file.range(data, length).is_ok();
        let whole = is_whole.then(|| file.read_once(data, length, WHAT, Ok)).transpose()?;
        Ok(Self { data, length, whole })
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
        // Some readers insist on a free block, so the heap ends with the smallest one.
        let mut free = space.encoder();
        let free_length = (2 * space.sizes().length).next_multiple_of(8);
        free.length(NO_FREE_BLOCK).length(free_length as u64).pad_to(free_length);
        let length = (self.0.len() + free_length) as u64;

        let header_length = (8 + 2 * space.sizes().length + space.sizes().address).next_multiple_of(8);
        let address = space.reserve(header_length as u64 + length)?;
        let mut out = space.encoder();
        out.put(b"HEAP").zeros(4).length(length).length(self.0.len() as u64).address(address + header_length as u64);
        out.pad_to(header_length).put(&self.0).put(&free.bytes);
        space.fill(address, &out.bytes).map(|()| address)
    }
}

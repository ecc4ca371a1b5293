//! The external data files message: raw files that hold a contiguous dataset's bytes.

use bytes::Bytes;

use super::local_heap::{LocalHeap, NewLocalHeap};
use super::object_header::Message;
use super::{Container, Cursor, Space};
use crate::error::{Result, ensure};

#[derive(Clone, Debug)]
pub(crate) struct ExternalFile {
    pub name: Bytes,
    pub offset: u64,
    pub length: u64,
}

/// Each file's name, offset and length. The last may have no limit.
fn slots(file: &Container, cursor: &mut Cursor<'_>) -> Result<Vec<(Bytes, u64, Option<u64>)>> {
    cursor.version(1..=1)?;
    cursor.skip(5)?;
    let count = cursor.u16()?;
    let names = LocalHeap::open(file, cursor.address()?)?;
    let meter = file.meter("the names of the external files");
    let slot = |_| {
        let name = names.string(file, cursor.length()?)?;
        meter.allocate(4 * name.len())?;
        Ok((name, cursor.length()?, cursor.optional(cursor.sizes.length)?))
    };
    (0..count).map(slot).collect()
}

pub(crate) fn decode(file: &Container, cursor: &mut Cursor<'_>) -> Result<Vec<ExternalFile>> {
    let slots = slots(file, cursor)?.into_iter();
    Ok(slots.map(|(name, offset, length)| ExternalFile { name, offset, length: length.unwrap_or(u64::MAX) }).collect())
}

/// Encodes the message for a copy in another file, and writes its heap of names there.
pub(crate) fn copy(file: &Container, message: &Message, space: &mut dyn Space) -> Result<Vec<u8>> {
    let slots = slots(file, &mut message.cursor(file.sizes(), "external files message"))?;
    let (mut names, mut list, sizes) = (NewLocalHeap::new(), space.encoder(), space.sizes());
    for (name, offset, length) in &slots {
        let fits = sizes.holds_length(length.unwrap_or(0).max(*offset));
        ensure!(fits, TooLarge, "the external storage is too long for this file's {}-byte lengths", sizes.length);
        list.length(names.add(name)).length(*offset).optional(*length, sizes.length);
    }
    let (count, heap) = (slots.len() as u16, names.write(space)?);
    Ok(space.encoder().u32(1).u16(count).u16(count).address(heap).put(&list.bytes).finish())
}

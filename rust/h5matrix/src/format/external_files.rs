//! The external data files message: raw files that hold a contiguous dataset's bytes.

use super::local_heap::LocalHeap;
use super::{Container, Cursor, text};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct ExternalFile {
    pub name: String,
    pub offset: u64,
    pub length: u64,
}

pub(crate) fn decode(file: &Container, cursor: &mut Cursor<'_>) -> Result<Vec<ExternalFile>> {
    cursor.version(1..=1)?;
    cursor.skip(5)?;
    let count = cursor.u16()?;
    let names = LocalHeap::open(file, cursor.address()?)?;
    (0..count)
        .map(|_| {
            let (name, offset) = (text(&names.string(cursor.length()?)?), cursor.length()?);
            Ok(ExternalFile { name, offset, length: cursor.optional(cursor.sizes.length)?.unwrap_or(u64::MAX) })
        })
        .collect()
}

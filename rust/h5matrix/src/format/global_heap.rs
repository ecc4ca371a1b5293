//! The global heap, which holds variable-length values, region references and virtual mappings.

use std::sync::Arc;

use bytes::Bytes;

use super::{Container, Cursor};
use crate::error::{Result, error};

const WHAT: &str = "global heap collection";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HeapId {
    pub collection: u64,
    pub index: u32,
}

impl HeapId {
    /// `None` stands for a value that was never written.
    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Option<Self>> {
        let (collection, index) = (cursor.optional_address()?, cursor.u32()?);
        Ok(collection.filter(|&address| address != 0).map(|collection| Self { collection, index }))
    }

    pub(crate) fn read(self, file: &Container) -> Result<Bytes> {
        let collection = file.collections.get_or_load(self.collection, || Collection::read(file, self.collection))?;
        match collection.0.binary_search_by_key(&self.index, |(index, _)| (*index).into()) {
            Ok(found) => Ok(collection.0[found].1.clone()),
            Err(_) => Err(error!(Corrupt, "{WHAT} at byte {}: it has no object {}", self.collection, self.index)),
        }
    }
}

/// The objects of one collection, sorted by index.
pub(super) struct Collection(Vec<(u16, Bytes)>);

/// The size of the header of a collection, and of each object in it.
fn header_size(length_size: usize) -> usize {
    (8 + length_size).next_multiple_of(8)
}

impl Collection {
    fn read(file: &Container, address: u64) -> Result<(Arc<Self>, usize)> {
        let header_size = header_size(file.sizes().length);
        let header = file.read(address, header_size as u64, WHAT)?;
        let mut cursor = file.cursor(&header, WHAT, address);
        cursor.signature(b"GCOL")?;
        cursor.version(1..=1)?;
        cursor.skip(3)?;
        let bytes = file.read(address, cursor.length()?, WHAT)?;

        let mut cursor = file.cursor(&bytes, WHAT, address);
        cursor.skip(header_size)?;
        let mut objects = Vec::new();
        while cursor.rest().len() >= header_size {
            let index = cursor.u16()?;
            // Object 0 is the free space, which comes last.
            if index == 0 {
                break;
            }
            cursor.skip(6)?;
            let length = cursor.length()?;
            cursor.pad_from(0)?;
            objects.push((index, bytes.slice_ref(cursor.take(length.try_into().unwrap_or(usize::MAX))?)));
            if cursor.pad_from(0).is_err() {
                break;
            }
        }
        objects.sort_by_key(|(index, _)| *index);
        let size = bytes.len() + size_of_val(objects.as_slice());
        Ok((Arc::new(Self(objects)), size))
    }
}

//! The metadata cache image: one block with structures that libhdf5 never wrote to their own addresses.

use bytes::Bytes;

use super::Container;
use super::object_header::{ObjectHeader, kind};
use crate::error::Result;

const WHAT: &str = "metadata cache image";

/// The structures with their addresses, sorted and disjoint.
#[derive(Default)]
pub(super) struct CacheImage(Vec<(u64, Bytes)>);

impl CacheImage {
    pub(super) fn read(file: &Container) -> Result<Self> {
        // Most files can be read without their superblock extension, so damage to it is not reported here.
        let extension = match file.superblock.extension.map(|address| ObjectHeader::read(file, address)) {
            Some(Err(error)) if !error.is_fault_of_object() => return Err(error),
            read => read.and_then(Result::ok),
        };
        let Some(message) = extension.as_ref().and_then(|header| header.find(kind::CACHE_IMAGE)) else {
            return Ok(Self::default());
        };
        let mut cursor = message.cursor(file.sizes(), "cache image message");
        cursor.version(0..=0)?;
        let Some(address) = cursor.optional_address()? else { return Ok(Self::default()) };
        let block = file.read_checked(address, cursor.length()?.saturating_sub(4), WHAT)?;

        let mut cursor = file.cursor(&block, WHAT, address);
        cursor.signature(b"MDCI")?;
        cursor.version(0..=0)?;
        cursor.skip(1 + file.sizes().length)?;
        let mut entries = Vec::new();
        for _ in 0..cursor.u32()? {
            // What is skipped is the state of libhdf5's cache: ages, and the order in which to flush.
            cursor.skip(8)?;
            let parents = usize::from(cursor.u16()?);
            cursor.skip(4)?;
            let (start, length) = (cursor.address()?, cursor.length()?);
            cursor.skip(parents * file.sizes().address)?;
            file.range(start, length).map_err(|error| error.within(WHAT))?;
            entries.push((start, block.slice_ref(cursor.take(length.try_into().unwrap_or(usize::MAX))?)));
        }
        entries.sort_unstable_by_key(|(start, _)| *start);
        cursor.require(entries.windows(2).all(|pair| end(&pair[0]) <= pair[1].0), "its entries overlap")?;
        Ok(Self(entries))
    }

    /// Replaces those of the bytes `stored` at `address` of which the image has a newer version.
    #[inline]
    pub(super) fn overlay(&self, address: u64, stored: Bytes) -> Bytes {
        let limit = address + stored.len() as u64;
        let entries = &self.0[self.0.partition_point(|entry| end(entry) <= address)..];
        let entries = &entries[..entries.partition_point(|(start, _)| *start < limit)];
        if entries.is_empty() {
            return stored;
        }
        let mut bytes = Vec::from(stored);
        for entry @ (start, image) in entries {
            let (from, to) = (address.max(*start), limit.min(end(entry)));
            bytes[(from - address) as usize..(to - address) as usize]
                .copy_from_slice(&image[(from - start) as usize..(to - start) as usize]);
        }
        bytes.into()
    }
}

fn end((start, image): &(u64, Bytes)) -> u64 {
    start + image.len() as u64
}
